"""Laws: their accuracy on five tables, the recovery of planted ones, and their memory."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_table, run_parts, timed
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict

import matlens
from matlens.tables.inputs.encoding import make_samples
from matlens.validation.splits import default_groups, fold_pairs, group_folds

DATA = Path(os.environ.get("MATLENS_DATA", "."))
WIDE_TABLE = """
import resource, time, numpy as np, matlens
X = np.random.default_rng(0).uniform(1, 5, (5000, 500))
y = X[:, 7] * X[:, 123] * np.random.default_rng(1).normal(1, 0.02, 5000)
model, start = matlens.LawRegressor(), time.process_time()
model.fit(X, y)
seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
print(f"{peak / 1024:.0f} MB at the peak, {seconds:.1f} CPU seconds: {model.statement()}")
"""


def rmse(predictions, y):
    return float(np.sqrt(np.mean((predictions - np.asarray(y)) ** 2)))


def row(name, model, X, y, score):
    """A line of the table. ``score`` gets the law that was fitted to all training rows."""
    model, seconds = timed(lambda: model.fit(X, y), clock=time.process_time)
    law = model.statement().replace("|", r"\|")
    return {"Table": name, "Score": score(model), "CPU seconds of a fit": seconds, "Law": law}


def octets():
    X = pd.read_csv(DATA / "octet_binaries.csv")
    y, folds = X.pop("dE (eV)"), KFold(10, shuffle=True, random_state=0)

    def score(model):
        return rmse(cross_val_predict(model, X, y, cv=folds), y)

    return row("Octets, RMSE in 10 folds", matlens.LawRegressor(), X, y, score)


def gaps(name, train, test, columns, y, measured):
    def score(model):
        return rmse(model.predict(test[columns]), measured)

    return row(f"{name}, test RMSE", matlens.LawRegressor(), train[columns], y, score)


def perovskite_gaps():
    files = ("perovskite_gaps_train_518.xlsx", "perovskite_gaps_test_92.xlsx")
    train, test = (matlens.read_table(DATA / name) for name in files)
    columns = ["FA", "MA", "Cs", "Pb", "Sn", "Br", "Cl", "I"]
    return gaps("Perovskite gaps", train, test, columns, train["Bg"], test["bg"])


def gw_gaps():
    train, test = (pd.read_csv(DATA / name) for name in ("gw270_with_formulas.csv", "gw_ood40.csv"))
    columns = ["formula", "gap_pbe", "gap_mbj", "vol", "cohesive"]
    return gaps("G₀W₀ gaps", train, test, columns, train["gap_g0w0"], test["gap_g0w0"])


def stability():
    table = pd.read_csv(DATA / "perovskite_stability.csv")
    X, y = table[["nA", "nB", "nX", "rA (Ang)", "rB (Ang)", "rX (Ang)"]], table["exp_label"]

    def score(model):
        draws = (StratifiedKFold(5, shuffle=True, random_state=seed) for seed in range(4))
        hits = (cross_val_predict(model, X, y, cv=folds) == y for folds in draws)
        return ", ".join(f"{np.mean(draw):.3f}" for draw in hits)

    return row(
        "Perovskite stability, accuracy in four draws of 5 folds",
        matlens.LawClassifier(),
        X,
        y,
        score,
    )


def stability_from_formulas():
    table = pd.read_csv(DATA / "perovskite_stability.csv")
    train, test = table[table["is_train"] == 1], table[table["is_train"] != 1]
    return row(
        "The same from ABX3 alone, test accuracy",
        matlens.LawClassifier(),
        train[["ABX3"]],
        train["exp_label"],
        lambda model: model.score(test[["ABX3"]], test["exp_label"]),
    )


def yield_strength():
    columns = ["FORMULA", r"PROPERTY: Test temperature ($^\circ$C)", "PROPERTY: YS (MPa)"]
    X = pd.read_csv(DATA / "MPEA_dataset.csv")[columns].dropna()
    y, folds = X.pop(columns[-1]), fold_pairs(group_folds(default_groups(make_samples(X)), 5))

    def score(model):
        law, ensemble = (
            np.mean(abs(cross_val_predict(each, X, y, cv=folds) - y))
            for each in (model, matlens.EnsembleRegressor())
        )
        return f"{law / ensemble:.3f} ({law:.0f} and {ensemble:.0f} MPa)"

    return row("MPEA yield strength, MAE over the ensemble's", matlens.LawRegressor(), X, y, score)


def accuracy():
    tables = octets, perovskite_gaps, gw_gaps, stability, stability_from_formulas, yield_strength
    print_table("Laws at default settings", [table() for table in tables])


def memory():
    print("\n### A product among 500 columns of 5,000 rows\n", flush=True)
    subprocess.run([sys.executable, "-c", WIDE_TABLE], check=True)


if __name__ == "__main__":
    # A child's peak memory starts from its parent's, so that part goes first.
    run_parts(memory=memory, accuracy=accuracy)
