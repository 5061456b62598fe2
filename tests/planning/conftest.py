import itertools

import numpy as np
import pandas as pd
import pytest

import matlens
from matlens.tables.datasets.catalogue import load_dataset


@pytest.fixture(scope="session")
def alloys():
    frame, dataset = load_dataset("example-alloys")
    return frame[[dataset.formula]], frame[dataset.target]


@pytest.fixture(scope="session")
def equation(alloys):
    return matlens.EquationRegressor(effort="quick").fit(*alloys)


@pytest.fixture(scope="session")
def mass(alloys):
    """A second property, which falls as the gap rises, with conditions of its own."""
    masses = {"Al": 27, "Ga": 70, "In": 115, "N": 14, "P": 31, "As": 75, "Sb": 122}
    formulas = alloys[0].iloc[:, 0]
    weights = [sum(masses[e] * n for e, n in matlens.parse_formula(f).items()) for f in formulas]
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "compound": formulas,
            "T (K)": rng.choice([100.0, 300.0, 500.0], len(formulas)),
            "form": rng.choice(["bulk", "film, thin"], len(formulas)),
        }
    )
    y = (weights - X["T (K)"] / 20).rename("mass (u)")
    return matlens.CompactRegressor(effort="quick").fit(X, y)


@pytest.fixture(scope="session")
def is_wide(alloys):
    X, y = alloys
    return matlens.CompactClassifier(effort="quick").fit(X, (y > 1.5).rename("wide"))


@pytest.fixture(scope="session")
def doped():
    hosts = [f"{a}{b}O3" for a in ("Ca", "Sr", "Ba", "Mg") for b in ("Ti", "Zr", "Si")]
    rows = itertools.product(hosts, [("Eu", 2), ("Eu", 3), ("Ce", 3)], [0.01, 0.05])
    X = pd.DataFrame(
        [(host, *ion, amount) for host, ion, amount in rows if (host, ion[0]) != ("BaZrO3", "Ce")],
        columns=["host", "ion", "charge", "amount"],
    )
    y = 300 + 100 * X["charge"] - 150 * (X["ion"] == "Ce") + X["host"].map(hosts.index)
    columns = {"dopant": "ion", "dopant_charge": "charge", "dopant_amount": "amount"}
    return matlens.CompactRegressor(effort="quick", **columns).fit(X, y.rename("peak (nm)"))


@pytest.fixture(scope="session")
def files(tmp_path_factory, equation, mass, is_wide):
    folder = tmp_path_factory.mktemp("models")
    models = {"equation": equation, "mass": mass, "is_wide": is_wide}
    for name, model in models.items():
        model.save(folder / f"{name}.matlens")
    return {name: str(folder / f"{name}.matlens") for name in models}
