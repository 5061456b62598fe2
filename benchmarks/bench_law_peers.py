"""The law's search beside TorchSisso and Operon, in CPU seconds of one thread."""

import json
import os
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import HERE, PEER_PYTHON, print_table, run_parts, timed

import matlens
from matlens.models.law.products import Factors, Residual, best_products, best_subsets
from matlens.models.law.quantities import Quantities
from matlens.models.law.vocabulary import Vocabulary
from matlens.parallel import cores
from matlens.tables.inputs.encoding import make_samples

DATA = Path(os.environ["MATLENS_DATA"])
# The members that a default search pairs, and the terms that TorchSisso keeps in each round.
PAIRED, KEPT = 400, 20
cpu_timed = partial(timed, clock=time.process_time)


def peer(name, **arrays):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "job.npz", **arrays)
        command = [PEER_PYTHON, HERE / "law_peers.py", name, path]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def tables():
    """Each table's training inputs and target, then any test inputs and target."""
    octets = pd.read_csv(DATA / "octet_binaries.csv").select_dtypes("number")
    yield "Octets", octets.drop(columns="dE (eV)"), octets["dE (eV)"], None, None
    files = ("perovskite_gaps_train_518.xlsx", "perovskite_gaps_test_92.xlsx")
    train, test = (matlens.read_table(DATA / name) for name in files)
    columns = ["FA", "MA", "Cs", "Pb", "Sn", "Br", "Cl", "I"]
    yield "Perovskite gaps", train[columns], train["Bg"], test[columns], test["bg"]
    train, test = (pd.read_csv(DATA / name) for name in ("gw270_with_formulas.csv", "gw_ood40.csv"))
    columns = train.select_dtypes("number").columns.intersection(test.columns).drop("gap_g0w0")
    yield "G₀W₀ gaps", train[columns], train["gap_g0w0"], test[columns], test["gap_g0w0"]


def three_terms(pool, y):
    """SISSO's task, by the law's own scoring and choosing. Returns the training RMSE.

    Each round screens the pool and all its products of two, then chooses among all that were kept.
    """
    ones, kept, chosen = np.ones(len(y)), [], np.empty((0, len(y)))
    factors = Factors.of(np.vstack([ones, pool]), np.ones(len(pool) + 1))
    plain = Residual(chosen, y, ones)
    for size in (1, 2, 3):
        places = best_products(Residual(chosen, y, ones), factors, factors, KEPT)
        kept += [factors.values[a] * factors.values[b] for a, b in places]
        columns, each = np.array(kept, float), np.ones(len(kept), int)
        chosen = columns[list(best_subsets(plain, columns, each, each, size, size, 24)[-1][0])]
    return np.sqrt(np.mean(Residual(chosen, y, ones).outside(y) ** 2))


def sisso():
    """Both start from one array, the factors that a law's search multiplies, and end with a fit."""
    lines = []
    for name, X, y, *_ in tables():
        with cores(1), np.errstate(all="ignore"):
            quantities, y = Quantities(make_samples(X), None), y.to_numpy()
            vocabulary = Vocabulary(quantities.features, quantities.columns, len(y))
            pool = vocabulary.members.values[:PAIRED]
            error, seconds = cpu_timed(partial(three_terms, pool, y), 3)
        found = peer("sisso", pool=pool.T, y=y, kept=KEPT)
        lines.append(
            {
                "Table": name,
                "Terms": found["terms"],
                "matlens (s)": seconds,
                "TorchSisso (s)": found["seconds"],
                "Ratio": found["seconds"] / seconds,
                "Training RMSE": error,
                "TorchSisso's": found["rmse"],
            }
        )
    print_table("One search of three terms on an equal pool", lines)


def operon():
    lines = []
    for name, X, y, new, measured in list(tables())[1:]:
        model, seconds = cpu_timed(partial(matlens.LawRegressor(n_jobs=1).fit, X, y), 2)
        error = np.sqrt(np.mean((model.predict(new) - measured) ** 2))
        arrays = dict(zip(("X", "y", "new", "measured"), (X, y, new, measured), strict=True))
        found = peer("operon", **{k: v.to_numpy(float) for k, v in arrays.items()}, enough=error)
        lines.append(
            {"Table": name, "Test RMSE": error, "matlens (s)": seconds}
            | {f"Operon's {key}": value for key, value in found.items()}
            | {"Ratio": found["seconds"] / seconds}
        )
    print_table("A default fit, against Operon's first run that tests as well", lines)


if __name__ == "__main__":
    run_parts(sisso=sisso, operon=operon)
