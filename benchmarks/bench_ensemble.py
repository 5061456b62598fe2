"""The default ensemble against Magpie features with a random forest, and its tree grower.

Parts: matbench, speed, phosphors, intervals, small, trees. The intervals part reads
MPEA_dataset.csv from the folder MATLENS_DATA.
"""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import magpie, matbench, print_table, run_parts, timed
from sklearn import datasets, ensemble, linear_model
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from matlens import EnsembleClassifier, EnsembleRegressor
from matlens.learners.trees.boosting import fit_boosting
from matlens.learners.trees.forests import grow_forest
from matlens.papers.phosphors.phosphor_recipe import host_folds
from matlens.papers.phosphors.pool import load_phosphors
from matlens.parallel import available_cores, cores
from matlens.tables.datasets.catalogue import load_dataset
from matlens.tables.inputs.encoding import make_samples
from matlens.validation.intervals import conformal_quantile
from matlens.validation.scores import class_cut, scores
from matlens.validation.splits import default_groups, fold_pairs, group_folds

MEASURES = {
    "expt-gap": ["mae"],
    "expt-is-metal": ["roc_auc", "balanced_accuracy"],
    "glass": ["roc_auc", "balanced_accuracy"],
    "steels": ["mae"],
}


def random_forest(classify):
    kind = ensemble.RandomForestClassifier if classify else ensemble.RandomForestRegressor
    return kind(100, n_jobs=available_cores(), random_state=0)


def mean_scores(model, X, y, folds, classify):
    """Scores averaged over the folds, as MatBench reports them."""
    by_fold = []
    for train, test in folds:
        model.fit(X[train], y[train])
        predictions = model.predict_proba(X[test])[:, 1] if classify else model.predict(X[test])
        by_fold.append(scores(y[test], predictions, classify, class_cut(y[train])))
    return pd.DataFrame(by_fold).mean()


def accuracy():
    rows = []
    for name, measures in MEASURES.items():
        formulas, y, folds = matbench(name)
        classify = "roc_auc" in measures
        model = EnsembleClassifier() if classify else EnsembleRegressor()
        ours = mean_scores(model, formulas, y, folds, classify)
        features, _ = magpie(formulas, available_cores())
        peer = mean_scores(random_forest(classify), features, y, folds, classify)
        rows += [
            {"Task": name, "Measure": m, "Ensemble": ours[m], "Magpie + random forest": peer[m]}
            for m in measures
        ]
    print_table("MatBench, official folds", rows)


def speed():
    formulas, y, [(train, test), *_] = matbench("expt-gap")

    def ours():
        return EnsembleRegressor().fit(formulas[train], y[train]).predict(formulas[test])

    # The second run has its loops compiled and its element table read.
    _, seconds = timed(ours, repeats=2)
    features, featurising = magpie(formulas, available_cores())
    forest = random_forest(False)
    _, fitting = timed(lambda: forest.fit(features[train], y[train]).predict(features[test]))
    row = {
        "Cores": available_cores(),
        "Ensemble (s)": seconds,
        "Magpie (s)": featurising,
        "Random forest (s)": fitting,
        "Ours over theirs": seconds / (featurising + fitting),
    }
    print_table("Fit and predict one expt_gap fold, from formulas", [row])


def phosphors():
    frame, data = load_dataset("phosphors")
    dopant = {key: getattr(data, key) for key in ("dopant", "dopant_charge", "dopant_amount")}
    X, y = frame[[data.formula, *data.features, *dopant.values()]], frame[data.target].to_numpy()
    splits = {
        "random": KFold(10, shuffle=True, random_state=42).split(X),
        "host": host_folds(load_phosphors()),
    }
    rows = []
    for name, folds in splits.items():
        predictions = np.empty(len(y))
        for train, test in folds:
            model = EnsembleRegressor(formula=data.formula, **dopant).fit(X.iloc[train], y[train])
            predictions[test] = model.predict(X.iloc[test])
        found = scores(y, predictions, False)
        rows.append({"Folds": name, "MAE (nm)": found["mae"], "R²": found["r2"]})
    print_table("Phosphor emission, 10 folds", rows)


def interval_row(name, X, y):
    """Each model calibrates on its own inner folds. The constant width knows the test errors."""
    predictions, ends = np.empty(len(y)), np.empty((len(y), 2))
    for train, test in fold_pairs(group_folds(default_groups(make_samples(X)), 5)):
        model = EnsembleRegressor().fit(X.iloc[train], y[train])
        predictions[test] = model.predict(X.iloc[test])
        ends[test] = model.predict_interval(X.iloc[test])
    half, width = conformal_quantile(abs(predictions - y)), np.ptp(ends, axis=1).mean()
    return {
        "Target": name,
        "Coverage": np.mean((ends[:, 0] <= y) & (y <= ends[:, 1])),
        "Mean width": width,
        "Constant width": 2 * half,
        "Narrower by": 1 - width / (2 * half),
        "Than one cut off at zero": 1 - width / np.mean(half + np.minimum(predictions, half)),
    }


def intervals():
    formulas, gaps, _ = matbench("expt-gap")
    alloys = pd.read_csv(Path(os.environ["MATLENS_DATA"]) / "MPEA_dataset.csv")
    alloys = alloys.rename(columns=lambda name: name.removeprefix("PROPERTY: "))
    alloys = alloys.dropna(subset="YS (MPa)")
    inputs = alloys.filter(regex="^(FORMULA|Processing method|Type of test|Test temperature)")
    rows = [
        interval_row("expt_gap (eV)", pd.DataFrame({"formula": formulas}), gaps),
        interval_row("MPEA yield strength (MPa)", inputs, alloys["YS (MPa)"].to_numpy()),
    ]
    print_table("90% intervals on held-out chemical systems", rows)


def numeric_tables():
    """Each table's inputs and target; 0 and 1 are classes."""
    random = np.random.default_rng(7)
    X, noise = random.normal(size=(1000, 10)), random.normal(size=1000)
    line = X @ random.normal(size=10) + noise
    return {
        "linear": (X, line),
        "steps": (X, 2.0 * (X[:, 0] > 0) + (X[:, 1] > -0.5) * (X[:, 2] > 0) + 0.1 * noise),
        "long tail": (X, np.exp(1.5 * X[:, 0] - 0.5 * X[:, 1] ** 2 + 0.2 * noise)),
        "Friedman 1": datasets.make_friedman1(1000, noise=1, random_state=7),
        "Friedman 2": datasets.make_friedman2(1000, noise=20, random_state=7),
        "diabetes": datasets.load_diabetes(return_X_y=True),
        "flat boundary": (X, 1 * (line > 0)),
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
    }


def small_peers(classify):
    if classify:
        boosting = ensemble.GradientBoostingClassifier(random_state=0)
        scaled = {"Linear": linear_model.LogisticRegression()}
    else:
        boosting = ensemble.GradientBoostingRegressor(random_state=0)
        kernel = ConstantKernel() * RBF(3.0) + WhiteKernel(0.1)
        scaled = {
            "Linear": linear_model.RidgeCV(np.logspace(-3, 3, 13)),
            "Gaussian process": GaussianProcessRegressor(kernel, normalize_y=True),
        }
    pipelines = {name: make_pipeline(StandardScaler(), model) for name, model in scaled.items()}
    return {"Random forest": random_forest(classify), "Boosting": boosting, **pipelines}


def small():
    rows = []
    for name, (X, y) in numeric_tables().items():
        classify = len(np.unique(y)) == 2
        ours = EnsembleClassifier() if classify else EnsembleRegressor()
        for size in (30, 100, 300):
            folds, errors = list(ShuffleSplit(3, train_size=size, random_state=0).split(X)), {}
            for who, model in {"Ensemble": ours, **small_peers(classify)}.items():
                found = mean_scores(model, X, y, folds, classify)
                errors[who] = 1 - found["roc_auc"] if classify else found["mae"]
            best = min(error for who, error in errors.items() if who != "Ensemble")
            rows.append({"Table": name, "Rows": size} | {w: e / best for w, e in errors.items()})
    print_table("Small numeric tables: MAE or 1 − ROC AUC, over that of the best peer", rows)


def tree_row(name, ours, peer, rows, columns, count):
    X, y = datasets.make_friedman1(rows + 2000, columns, noise=1.0, random_state=0)
    row = {"Learner": name, "Rows": rows, "Columns": columns, "Trees": count}
    fitters = {
        "Ours": (lambda: ours(X[:rows], y[:rows], count), 2),
        "scikit-learn": (lambda: peer(n_estimators=count).fit(X[:rows], y[:rows]), 1),
    }
    for who, (fit, repeats) in fitters.items():
        model, row[f"{who} (s)"] = timed(fit, repeats, time.process_time)
        row[f"{who}, MAE"] = abs(model.predict(X[rows:]) - y[rows:]).mean()
    return row | {"Speed-up": row["scikit-learn (s)"] / row["Ours (s)"]}


def trees():
    learners = {
        "extra trees": (lambda X, y, n: grow_forest(X, y, trees=n), ensemble.ExtraTreesRegressor),
        "random forest": (
            lambda X, y, n: grow_forest(X, y, trees=n, kind="random"),
            ensemble.RandomForestRegressor,
        ),
        "boosting": (
            lambda X, y, n: fit_boosting(X, y, rounds=n),
            ensemble.GradientBoostingRegressor,
        ),
    }
    sizes = [(20, 7, 100), (2000, 7, 100), (2000, 400, 15), (130_000, 7, 5)]
    with cores(1):
        rows = [tree_row(name, *pair, *size) for name, pair in learners.items() for size in sizes]
    print_table("Growing trees on one core, Friedman's first function", rows)


if __name__ == "__main__":
    run_parts(
        matbench=accuracy,
        speed=speed,
        phosphors=phosphors,
        intervals=intervals,
        small=small,
        trees=trees,
    )
