"""The ensemble and the compact model on MatBench and the phosphors, beside their peers.

Parts: matbench, speed, phosphors, small.
"""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from common import magpie, matbench, print_table, run_parts, timed
from sklearn import datasets, ensemble, linear_model
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from matlens import CompactClassifier, CompactRegressor, EnsembleClassifier, EnsembleRegressor
from matlens.forking import map_processes
from matlens.papers.phosphors.phosphor_recipe import host_folds
from matlens.papers.phosphors.pool import load_phosphors
from matlens.parallel import available_cores, cores
from matlens.tables.datasets.catalogue import load_dataset
from matlens.validation.scores import class_cut, scores

REGRESSORS = {"Ensemble": EnsembleRegressor, "Compact": CompactRegressor}
CLASSIFIERS = {"Ensemble": EnsembleClassifier, "Compact": CompactClassifier}
MEASURES = {
    "expt-gap": ["mae"],
    "expt-is-metal": ["roc_auc", "balanced_accuracy"],
    "glass": ["roc_auc", "balanced_accuracy"],
    "steels": ["mae"],
}


def random_forest(classify, jobs=1):
    kind = ensemble.RandomForestClassifier if classify else ensemble.RandomForestRegressor
    return kind(100, n_jobs=jobs, random_state=0)


def fold_scores(model, X, y, classify, fold):
    train, test = fold
    model = clone(model).fit(X[train], y[train])
    predictions = model.predict_proba(X[test])[:, 1] if classify else model.predict(X[test])
    return scores(y[test], predictions, classify, class_cut(y[train]) if classify else 0.5)


def mean_scores(model, X, y, folds, classify):
    """Scores averaged over the folds, as MatBench reports them."""
    with cores(None):
        by_fold = map_processes(partial(fold_scores, model, X, y, classify), folds)
    return pd.DataFrame(by_fold).mean()


def accuracy():
    rows = []
    for name, measures in MEASURES.items():
        formulas, y, folds = matbench(name)
        classify = "roc_auc" in measures
        found = {
            kind: mean_scores(model(), formulas, y, folds, classify)
            for kind, model in (CLASSIFIERS if classify else REGRESSORS).items()
        }
        features, _ = magpie(formulas, available_cores())
        found["Magpie + random forest"] = mean_scores(
            random_forest(classify), features, y, folds, classify
        )
        rows += [
            {"Task": name, "Measure": m} | {who: each[m] for who, each in found.items()}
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
    forest = random_forest(False, available_cores())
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
        "random": list(KFold(10, shuffle=True, random_state=42).split(X)),
        "host": host_folds(load_phosphors()),
    }

    def misses(model, fold):
        fitted = model(formula=data.formula, **dopant).fit(X.iloc[fold[0]], y[fold[0]])
        return abs(fitted.predict(X.iloc[fold[1]]) - y[fold[1]])

    rows = []
    for (kind, model), (name, folds) in product(REGRESSORS.items(), splits.items()):
        with cores(None):
            error = np.concatenate(map_processes(partial(misses, model), folds)).mean()
        rows.append({"Model": kind, "Folds": name, "MAE (nm)": error})
    print_table("Phosphor emission, 10 folds", rows)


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


if __name__ == "__main__":
    run_parts(matbench=accuracy, speed=speed, phosphors=phosphors, small=small)
