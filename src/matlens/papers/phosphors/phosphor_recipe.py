"""Stable descriptors of the emission wavelength of phosphors, and how far they carry."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.model_selection import train_test_split

from matlens.learners.network import fit_network
from matlens.learners.preparation import column_medians, fill_missing
from matlens.learners.trees.boosting import fit_boosting
from matlens.learners.trees.forests import grow_forest
from matlens.learners.trees.nodes import Trees
from matlens.papers.phosphors import interpretation as explanations
from matlens.papers.phosphors import ranker_sweep as sweeps
from matlens.papers.phosphors.pool import EXCITATION, SEVEN, Phosphors, load_phosphors
from matlens.papers.phosphors.ranker_sweep import BOOSTING, FOREST, SEED, fold_scores, random_folds
from matlens.papers.reproduction import Comparison, Reproduction
from matlens.parallel import Progress
from matlens.report.figures.chart import Chart, new_figure
from matlens.report.figures.validation_plots import (
    parity_figure,
    range_error_figure,
    residual_figure,
)
from matlens.selection.trials import Fitter, Trials
from matlens.validation.breakdowns import error_by_range
from matlens.validation.scores import scores
from matlens.validation.splits import Pairs, fold_pairs, group_folds

NETWORK = "neural network"
TREES: dict[str, Callable[[np.ndarray, np.ndarray], Trees]] = {
    FOREST: partial(grow_forest, kind="random", seed=SEED),
    BOOSTING: partial(fit_boosting, seed=SEED),
}
LEARNERS: dict[str, Fitter] = {**TREES, NETWORK: partial(fit_network, seed=SEED, steps=2000)}
_LABEL = "emission (nm)"
# Where ultraviolet, violet, blue, green, yellow to orange, red and infrared begin, in nm.
_REGIONS = np.array([0, 380, 450, 495, 570, 620, 750])
_SHARES = (0.1, 0.2, 0.4, 0.6, 0.8, 1.0)
_SCORES = (
    "R², ten folds",
    "MAE, ten folds",
    "RMSE, ten folds",
    "R², pooled",
    "Spread of residuals",
    "MAE, ten folds of the 80%",
    "R², the 20% test part",
)
_PUBLISHED = {
    FOREST: ("0.931", "7.78", "22.55", "0.935", "22.89", "", "0.919"),
    BOOSTING: ("0.887", "17.8", "29.6", "0.891", "29.63", "", "0.902"),
}


def reproduce(progress: Progress | None = None) -> Reproduction:
    """Follow the paper's protocol, set its figures beside ours, and then hold out hosts."""
    tell = progress or (lambda *_: None)
    tell("Ranking in ten folds", 0.0)
    data = load_phosphors()
    sweep, errors = sweeps.rank_folds(data), {}
    for done, learner in zip((0.1, 0.4), TREES, strict=True):
        tell(f"Error against size: {learner}", done)
        errors[learner] = sweeps.score_sizes(sweep, learner)
    tell("The three learners", 0.7)
    X, y = data.X[:, : len(SEVEN)], data.y
    held_out = pd.DataFrame(
        {name: predict(fit, X, y, sweep.pairs) for name, fit in LEARNERS.items()}
    )
    tell("Explaining", 0.8)
    filled = fill_missing(X, column_medians(X))
    explained = {n: explanations.explain(fit, filled, y, sweep.pairs) for n, fit in TREES.items()}
    tell("Unseen hosts", 0.9)
    regions = error_by_range(y, held_out[list(TREES)].sub(y, axis=0).abs(), _REGIONS)
    curve = _learning_curve(X, y)
    comparisons = [
        sweeps.recurrence(sweep),
        _learners(X, y, held_out),
        sweeps.subsets(sweep, errors[FOREST]),
        explanations.ablations(explained),
        explanations.effects(explained),
        Comparison("Error by spectral region", regions.round(1), "MAE in nm on the random folds."),
        Comparison("Learning curve", curve.round(3), "The forest, within the 80% training part."),
        beyond_the_paper(data),
    ]
    charts = [*sweeps.sweep_charts(sweep, errors), *_error_charts(held_out, y, regions, curve)]
    for learner, found in explained.items():
        charts += explanations.explanation_charts(learner, found)
    title = (
        "From Explainable Machine Learning to Physics-Guided Design Rules for Inorganic Phosphors"
    )
    return Reproduction(title, comparisons, charts)


def predict(fit: Fitter, X: np.ndarray, y: np.ndarray, pairs: Pairs) -> np.ndarray:
    """Each held-out row's prediction; gaps are filled from the training rows."""
    trial, predictions = Trials(X, y, pairs, fit)[range(X.shape[1])], np.full(len(y), np.nan)
    for (_, test), values in zip(pairs, trial.predictions, strict=True):
        predictions[test] = values
    return predictions


def host_folds(data: Phosphors) -> Pairs:
    """Ten folds of whole host systems."""
    return fold_pairs(group_folds(data.hosts, 10, seed=None))


def beyond_the_paper(data: Phosphors) -> Comparison:
    """The paper's forest on unseen hosts, and without the excitation wavelength."""
    X, y, ions = data.X[:, : len(SEVEN)], data.y, data.samples.categories[:, 0]
    columns = {"Model": [f"The {FOREST}", "Without the excitation", "The median per activator ion"]}
    for name, pairs in (("random folds", random_folds(len(y))), ("unseen hosts", host_folds(data))):
        medians = np.empty(len(y))
        for train, test in pairs:
            by_ion = pd.Series(y[train]).groupby(ions[train]).median()
            medians[test] = by_ion.reindex(ions[test]).fillna(np.median(y[train]))
        runs = [
            predict(TREES[FOREST], X, y, pairs),
            predict(TREES[FOREST], np.delete(X, SEVEN.index(EXCITATION), axis=1), y, pairs),
            medians,
        ]
        found = [scores(y, predictions, False) for predictions in runs]
        columns[f"MAE, {name}"] = [f"{line['mae']:.1f}" for line in found]
        columns[f"R², {name}"] = [f"{line['r2']:.3f}" for line in found]
    note = (
        "Pooled scores, with errors in nm; the paper reports none on unseen hosts. In random folds "
        "most held-out rows have a twin in training, from the same concentration series."
    )
    return Comparison("Unseen hosts, and no excitation wavelength", pd.DataFrame(columns), note)


def _split(rows: int) -> list[np.ndarray]:
    return list(train_test_split(np.arange(rows), test_size=0.2, random_state=SEED))


def _learners(X: np.ndarray, y: np.ndarray, held_out: pd.DataFrame) -> Comparison:
    (train, test), columns = _split(len(y)), {"Score": _SCORES}
    for name, fit in LEARNERS.items():
        predictions, inner = held_out[name].to_numpy(), random_folds(len(train))
        means = fold_scores(y, predictions, random_folds(len(y)))
        within = fold_scores(y[train], predict(fit, X[train], y[train], inner), inner)
        tested = scores(y[test], predict(fit, X, y, [(train, test)])[test], False)
        if name in _PUBLISHED:
            columns[f"{name.capitalize()}, paper"] = _PUBLISHED[name]
        columns[f"{name.capitalize()}, ours"] = (
            f"{means['r2']:.3f}",
            f"{means['mae']:.2f}",
            f"{means['rmse']:.2f}",
            f"{scores(y, predictions, False)['r2']:.3f}",
            f"{np.std(y - predictions):.2f}",
            f"{within['mae']:.2f}",
            f"{tested['r2']:.3f}",
        )
    note = (
        "Errors in nm. The paper says that its folds lie within the 80% training part, but its "
        "figures match folds of all rows. Its text gives neither the network's form nor its scores."
    )
    return Comparison("The three learners on the seven descriptors", pd.DataFrame(columns), note)


def _learning_curve(X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    part, lines = _split(len(y))[0], []
    for share in _SHARES:
        # The training part is already shuffled.
        pairs = [(part[a[: round(share * len(a))]], part[b]) for a, b in random_folds(len(part))]
        line: dict[str, float] = {"Training rows": len(pairs[0][0])}
        trials = Trials(X, y, pairs, TREES[FOREST])
        predictions = trials.predict(trials[range(X.shape[1])], X)
        for side, name in enumerate(("training", "held out")):
            sides = [pair[side] for pair in pairs]
            found = [scores(y[r], p[r], False) for r, p in zip(sides, predictions, strict=True)]
            means = pd.DataFrame(found).mean()
            line |= {f"R², {name}": means["r2"], f"MAE, {name}": means["mae"]}
        lines.append(line)
    return pd.DataFrame(lines)


def _error_charts(
    held_out: pd.DataFrame, y: np.ndarray, regions: pd.DataFrame, curve: pd.DataFrame
) -> list[Chart]:
    rows = held_out.assign(measured=y)
    return [
        Chart(
            "parity",
            "Predicted against measured",
            "Each row's prediction from the random fold that held it out; the line is exact.",
            rows,
            partial(parity_figure, label=_LABEL),
        ),
        Chart(
            "residuals",
            "Residuals",
            "The errors of those predictions. Slanting streaks are rows that share a sharp line.",
            rows,
            partial(residual_figure, label=_LABEL),
        ),
        Chart(
            "spectral-regions",
            "Error by spectral region",
            "From the ultraviolet to the infrared. Regions with few rows have the largest errors.",
            regions,
            partial(range_error_figure, label=_LABEL, error_label="MAE (nm)"),
        ),
        Chart(
            "learning-curve",
            "Learning curve",
            "The forest's scores on its own training rows and on held-out ones, in ten random "
            "folds. While the held-out line still moves, more rows would help.",
            curve,
            _learning_figure,
        ),
    ]


def _learning_figure(curve: pd.DataFrame) -> Figure:
    figure, panels = new_figure(1, 2, height=2.9)
    for panel, score, label in zip(panels, ("R²", "MAE"), ("R²", "MAE (nm)"), strict=True):
        for side in ("training", "held out"):
            panel.plot(curve["Training rows"], curve[f"{score}, {side}"], "o-", label=side)
        panel.set(xlabel="Training rows", ylabel=label)
    panels[1].legend(frameon=False)
    return figure
