"""Save a sample of every record type of a new file format. A released one is never remade."""

import dataclasses
import json
import shutil
import tempfile
import zipfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import matlens
from matlens.models.ensemble import blending, members
from matlens.models.kinds import KINDS
from matlens.storage.file_format import FORMAT
from matlens.storage.records import _CLASSES, map_records, read_plain

TARGET, CONDITIONS = "made-up emission (nm)", ["temperature (K)", "route"]
ROLES = {"formula": "host", "dopant": "ion", "dopant_charge": "charge", "dopant_amount": "amount"}
# Only checkpoints hold these, and no checkpoint outlives a change of the source.
UNSAVED = {"fit", "fold_result", "settings", "grouping", "difference"}


def phosphors():
    rng = np.random.default_rng(0)
    hosts = [a + b for a in ("Ca", "Sr", "Ba") for b in ("Al2O4", "SiO3", "S", "F2", "WO4")]
    rows = [(host, *ion) for host in hosts for ion in (("Eu", 2), ("Ce", 3))]
    table = pd.DataFrame(rows, columns=["host", "ion", "charge"])
    table["amount"] = rng.choice([0.01, 0.05], len(table))
    kelvin = table["temperature (K)"] = rng.integers(80, 400, len(table)) * 1.0
    route = table["route"] = rng.choice(["solid state", "sol-gel"], len(table))
    chemistry = 160 * (table["ion"] == "Eu") + 90 * table["host"].str.endswith("S")
    noise = rng.normal(0, 3, len(table))
    table[TARGET] = (400 + chemistry + kelvin / 10 + 25 * (route == "sol-gel") + noise).round()
    table.loc[3, "temperature (K)"], table.loc[7, "host"] = np.nan, "SiOx"
    return table


def save_study(folder, table, target, **options):
    """All that opening a study reads. Its pages, figures and tables are made again from that."""
    with tempfile.TemporaryDirectory() as whole:
        matlens.study(table, target, out=whole, effort="quick", folds=3, **options)
        drawn = shutil.ignore_patterns("figures", "tables", "*.html", "*.py", "*.tex", ".*")
        shutil.copytree(whole, folder, ignore=drawn)


def save_phosphors(folder):
    """A whole study, and a classifier of each kind."""
    table = phosphors()
    save_study(folder, table, TARGET, feature=CONDITIONS, test=table[:5], **ROLES)
    X = table.drop(index=7)
    colours = np.where(X.pop(TARGET) > 530, "green", "blue")
    for kind in KINDS.values():
        model = getattr(matlens, kind.classifier)(effort="quick", **ROLES).fit(X, colours)
        model.save(folder / f"{kind.name}-classes.matlens")
    # The rare class has no model of its own.
    shades = ["red", *np.where(X["route"] == "sol-gel", colours, "white")[1:]]
    model = matlens.EnsembleClassifier(effort="quick", **ROLES).fit(X, shades)
    model.save(folder / "several-classes.matlens")
    strangers = [
        ("Y3Al5O12", "Ce", 3, 0.02, 300, "sol-gel"),
        ("Ca0.5Sr0.5S", "Eu", 2, 0.03, 900, "melt"),
    ]
    save_answers(folder, pd.concat([X[:5], pd.DataFrame(strangers, columns=X.columns)]))


def save_alloys(folder):
    """Element columns, a gate, and the learners that seldom win."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    headers = ["Cr (wt%)", "Ni (wt%)", "Mo (wt%)"]
    X = pd.DataFrame(rng.uniform(1, 20, (90, 3)).round(1), columns=headers)
    X["Fe (wt%)"] = (100 - X.sum(axis=1)).round(1)
    y = X["Cr (wt%)"] + X["Ni (wt%)"] - 20 + rng.normal(0, 0.5, len(X))
    study = matlens.study(X.assign(y=y), "y", model=["equation"], effort="quick", folds=2)
    study.model.save(folder / "element-columns.matlens")
    matlens.EnsembleRegressor(effort="quick").fit(X, y.clip(0)).save(folder / "gate.matlens")
    network = matlens.CompactRegressor(effort="quick", learner="neural network").fit(X, y)
    network.save(folder / "network.matlens")
    with patch.object(blending, "candidates", only_forests):
        matlens.EnsembleClassifier(effort="quick").fit(X, y > 0).save(folder / "oblique.matlens")
    save_answers(folder, X[:7])


def save_parts(folder):
    """Fractions by site, and pairs beside a column of supports."""
    rng = np.random.default_rng(0)
    a, x = rng.random((2, 40)).round(2)
    ions = pd.DataFrame({"FA": a, "Cs": 1 - a, "Pb": 1.0, "Br": x, "I": 1 - x})
    pairs = pd.DataFrame({"M1": rng.choice(["La", "Ce"], 40), "M1 mol%": 100 * x, "M2": "Ca"})
    pairs["M2 mol%"], pairs["Support"] = 100 * (1 - x), rng.choice(["SiO2", "MgO", "none"], 40)
    for name, X in (("sites", ions), ("pairs", pairs)):
        (folder / name).mkdir()
        matlens.EnsembleRegressor(effort="quick").fit(X, 1.5 + x).save(folder / name / "m.matlens")
        save_answers(folder / name, X[:5])


def save_targets(folder):
    """Alloys at a temperature: three classes, and a target with bounds that spans decades."""
    rng = np.random.default_rng(0)
    metals = ["Al", "Co", "Cr", "Fe", "Ni", "Ti", "V"]
    amounts = pd.DataFrame(
        rng.permuted(rng.integers(1, 9, (60, 7)) * [1, 1, 1, 1, 0, 0, 0], axis=1), columns=metals
    )
    shares = amounts.div(amounts.sum(axis=1), axis=0)
    X = pd.DataFrame(
        {
            "alloy": [
                "".join(f"{m}{n}" for m, n in row.items() if n) for _, row in amounts.iterrows()
            ]
        }
    )
    celsius = X["test temperature (°C)"] = rng.integers(20, 900, len(X))
    rate = np.exp(9 - 4000 / (celsius + 273) + 3 * shares["Al"] + rng.normal(0, 0.1, len(X)))
    late = shares["Co"] + shares["Ni"] + shares["Fe"]
    table = X.assign(
        rate=rate.round(3).astype(str).mask(rate < 0.2, "<0.2"),
        phase=pd.qcut(late, 3, ["BCC", "both", "FCC"]).astype(str),
    )
    options = {"feature": X.columns[1], "model": ["law", "compact"]}
    save_study(folder, table, ["rate", "phase"], **options)
    for target in ("rate", "phase"):
        save_answers(folder / target, X[:5])


def save_methods(folder):
    """A study by each paper that has evidence of its own."""
    X = pd.DataFrame(np.random.default_rng(0).random((40, 5)).round(2), columns=list("abcde"))
    for method in ("band-gap", "phosphors"):
        save_study(folder / method, X.assign(y=X["a"] + X["b"] ** 2), "y", method=method)
        save_answers(folder / method, X[:5])


def only_forests(*arguments):
    forest = members.candidates(*arguments)["extra trees"]
    return {"extra trees": forest, "oblique extra trees": members._fit_oblique_forest}


def save_answers(folder, rows):
    rows.to_csv(folder / "rows.csv", index=False)
    for path in folder.glob("*.matlens"):
        answers = matlens.load(path).predict_table(rows)
        answers.to_csv(path.with_suffix(".expected.csv"), index=False)


def save_sample(folder):
    save_phosphors(folder)
    save_alloys(folder / "alloys")
    save_parts(folder)
    save_targets(folder / "targets")
    save_methods(folder)
    sampled = set()
    for path in [*folder.rglob("evidence.zip"), *folder.rglob("*.matlens")]:
        with zipfile.ZipFile(path) as archive:
            map_records(read_plain(archive), lambda plain: sampled.add(plain.name))
    missing = _CLASSES.keys() - UNSAVED - sampled
    assert not missing, f"No sample holds {sorted(missing)}. Add a model that does."
    lines = [
        f'  "{name}": {json.dumps([field.name for field in dataclasses.fields(_CLASSES[name])])}'
        for name in sorted(sampled)
    ]
    (folder / "records.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    save_sample(Path(__file__).parent / f"format-{FORMAT}")
