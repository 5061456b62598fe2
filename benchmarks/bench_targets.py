"""Targets as they come: three classes, bounds, and two at once.

Parts: phases, classes_time, bounds, two_targets.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import magpie, print_table, run_parts, timed
from sklearn.ensemble import RandomForestClassifier

import matlens
from matlens.forking import map_processes
from matlens.models.kinds import KINDS
from matlens.tables.inputs.encoding import make_samples
from matlens.validation.scores import class_cut, scores
from matlens.validation.splits import default_groups, fold_pairs, group_folds

SHAPES = {
    "a plane": lambda a, b, c: 3 * a + 2 * b - c,
    "a product": lambda a, b, c: 4 * a * b + np.sin(3 * c),
    "a ridge": lambda a, b, c: 2 * np.sin(3 * a) - 4 * (b - 0.5) ** 2 + c,
}


def distinct_phases():
    table = pd.read_csv(Path(os.environ["MATLENS_DATA"]) / "MPEA_dataset.csv")
    table = table[["FORMULA", "PROPERTY: BCC/FCC/other"]].dropna().drop_duplicates()
    return table.set_axis(["formula", "phase"], axis=1).reset_index(drop=True)


def held_out_probabilities(model, X, y, folds):
    """Each row's probabilities, and the cuts of the rows that its model was trained on."""
    probabilities, cuts = np.zeros((2, len(y), 3))
    for train, test in folds:
        probabilities[test] = model.fit(X[train], y[train]).predict_proba(X[test])
        cuts[test] = class_cut(y[train], 3)
    return probabilities, cuts


def calibration_error(y, probabilities):
    """The mean gap between probability and outcome, in ten bins, over all classes."""
    gaps = (probabilities - np.eye(3)[y]).ravel()
    return abs(np.bincount((10 * probabilities.ravel()).astype(int), gaps)).sum() / len(gaps)


def phases():
    table = distinct_phases()
    formulas, y = table["formula"].to_numpy(object), pd.factorize(table["phase"], sort=True)[0]
    folds = fold_pairs(group_folds(default_groups(make_samples(table[["formula"]])), 5))
    ours = held_out_probabilities(matlens.EnsembleClassifier(), formulas, y, folds)
    forest = RandomForestClassifier(500, random_state=0, n_jobs=-1)
    features = magpie(formulas)[0]
    peer, cuts = held_out_probabilities(forest, features, y, folds)
    forest.set_params(class_weight="balanced")
    runs = {
        "Ensemble": ours,
        "Magpie + forest": (peer, 1.0),
        "with balanced class weights": (held_out_probabilities(forest, features, y, folds)[0], 1.0),
        "with our cut": (peer, cuts),
    }
    rows = [
        {"Model": name, **scores(y, p, True, cut), "calibration": calibration_error(y, p)}
        for name, (p, cut) in runs.items()
    ]
    print_table(f"Phases of {len(y)} alloys, on unseen systems", rows)


def classes_time():
    table, rows = distinct_phases(), []
    targets = {3: table["phase"], 2: table["phase"] == "other"}
    for kind in KINDS.values():
        model = getattr(matlens, kind.classifier)(n_jobs=1)
        # Compiling and importing are no part of either time.
        getattr(matlens, kind.classifier)(effort="quick").fit(
            table["formula"][::9], targets[2][::9]
        )
        seconds = {
            count: timed(partial(model.fit, table["formula"], y), clock=time.process_time)[1]
            for count, y in targets.items()
        }
        times = {f"{count} classes (s)": spent for count, spent in seconds.items()}
        rows.append({"Model": kind.name, **times, "Ratio": seconds[3] / seconds[2]})
    print_table("CPU time of one fit", rows)


def bound_biases(regressor, shape, seed):
    """The mean error on the fifth of new rows whose noiseless value is nearest the limit."""
    rng = np.random.default_rng(seed)
    X, new = rng.random((300, 5)), rng.random((4000, 5))
    y, truth = shape(*X.T[:3]) + rng.normal(0, 0.2, len(X)), shape(*new.T[:3])
    limit = np.quantile(y, 1 / 3)
    near = abs(truth - limit) < np.quantile(abs(truth - limit), 0.2)
    typed = np.where(y < limit, f"<{limit}", y.astype(str))
    tables = {
        "Dropped": (X[y >= limit], y[y >= limit]),
        "As bounds": (X, typed),
    }
    return {
        name: np.mean(regressor(effort="quick").fit(*table).predict(new[near]) - truth[near])
        for name, table in tables.items()
    }


def bounds():
    rows = []
    for kind in KINDS.values():
        regressor = getattr(matlens, kind.regressor)
        for name, shape in SHAPES.items():
            biases = pd.DataFrame(
                map_processes(partial(bound_biases, regressor, shape), range(3))
            ).mean()
            ratio = abs(biases["As bounds"] / biases["Dropped"])
            rows.append({"Model": kind.name, "Truth": name, **biases, "Ratio": ratio})
    print_table("Bias near the limit, where the lowest third is given as a bound", rows)


def two_targets():
    """Whole quick studies through the command line, on all cores."""
    table = Path(os.environ["MATLENS_DATA"]) / "rafm_steels.csv"
    command = [sys.executable, "-m", "matlens", "fit", table, "--effort", "quick", "--all-columns"]
    command += ["--basis", "weight", "--balance", "Fe"]

    def seconds(options):
        with tempfile.TemporaryDirectory() as folder:
            words = [*command, *options.split(), "--out", Path(folder) / "study"]
            return timed(partial(subprocess.run, words, check=True, capture_output=True))[1]

    both = seconds("--target UTS --target TE")
    apart = seconds("--target UTS --ignore TE") + seconds("--target TE --ignore UTS")
    row = {"Together (s)": both, "Apart (s)": apart, "Ratio": both / apart}
    print_table("Two targets of rafm_steels.csv", [row])


if __name__ == "__main__":
    run_parts(phases=phases, classes_time=classes_time, bounds=bounds, two_targets=two_targets)
