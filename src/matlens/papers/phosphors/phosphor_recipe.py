"""Stable descriptors of the emission wavelength of phosphors, and how far they carry."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.model_selection import train_test_split

from matlens.papers.phosphors import interpretation as explanations
from matlens.papers.phosphors import ranker_sweep as sweeps
from matlens.papers.phosphors.design_rules import TARGET, design_rules
from matlens.papers.phosphors.pool import EXCITATION, NAMES, SEVEN, Phosphors, load_phosphors
from matlens.papers.reproduction import Comparison, Reproduction
from matlens.parallel import Progress
from matlens.report.figures.chart import Chart, new_figure
from matlens.report.figures.stability_plots import ranker_charts
from matlens.report.figures.validation_plots import range_error_figure
from matlens.report.sections.sweep_section import TUNING, sweep_charts
from matlens.selection.reproducible.fold_agreement import SEED, random_folds
from matlens.selection.reproducible.sweep_tables import sweep_evidence
from matlens.selection.reproducible.tuning import (
    BOOSTING,
    FOREST,
    Tuned,
    fold_scores,
    held_out,
    tune,
)
from matlens.selection.trials import Fitter, Trials
from matlens.validation.breakdowns import error_by_range
from matlens.validation.scores import scores
from matlens.validation.splits import Pairs, fold_pairs, group_folds

_OURS, _THEIRS = "ours, tuned", "the paper's seven, untuned"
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
    tell("Ranking, choosing and tuning", 0.0)
    data = load_phosphors()
    run, y = sweeps.follow_method(data), data.y
    tell("Error against size", 0.2)
    evidence, pairs = sweep_evidence(run, with_boosting=True), run.sweep.pairs
    tell("Explaining", 0.6)
    names = {_OURS: [run.names[place] for place in run.places], _THEIRS: list(SEVEN)}
    inputs = {which: data.X[:, [NAMES.index(name) for name in own]] for which, own in names.items()}
    untuned = tune(inputs[_THEIRS], y, pairs, SEED, most=1)
    models = {(_OURS, tuned.learner): run.best(tuned.learner) for tuned in run.tuned}
    models |= {(_THEIRS, tuned.learner): tuned for tuned in untuned}
    explained = {
        (which, learner): explanations.explain(tuned, inputs[which], y, pairs, names[which])
        for (which, learner), tuned in models.items()
        if learner in _PUBLISHED
    }
    tell("Unseen hosts and design rules", 0.85)
    errors = evidence["predictions"][list(_PUBLISHED)].sub(y, axis=0).abs()
    regions, forest = error_by_range(y, errors, _REGIONS), run.best(FOREST).fit
    curve = _learning_curve(forest, inputs[_OURS], y)
    comparisons = [
        sweeps.recurrence(run),
        Comparison("Tuning (§2.5)", evidence["tuning"].round(3), TUNING),
        _learners(inputs, y, models),
        *sweeps.subsets(run, evidence["subsets"]),
        explanations.ablations(explained),
        explanations.effects(explained),
        Comparison("Error by spectral region", regions.round(1), "MAE in nm on the random folds."),
        Comparison("Learning curve", curve.round(3), "The forest, within the 80% training part."),
        beyond_the_paper(data, forest, names[_OURS]),
        *design_rules(data, models[_THEIRS, FOREST].fit, host_folds(data)),
    ]
    charts = [
        *ranker_charts(evidence),
        *sweep_charts(evidence, TARGET),
        *_error_charts(regions, curve),
    ]
    for learner in _PUBLISHED:
        charts += explanations.explanation_charts(learner, explained[_OURS, learner])
    title = (
        "From Explainable Machine Learning to Physics-Guided Design Rules for Inorganic Phosphors"
    )
    return Reproduction(title, comparisons, charts)


def host_folds(data: Phosphors) -> Pairs:
    """Ten folds of whole host systems."""
    return fold_pairs(group_folds(data.hosts, 10, seed=None))


def beyond_the_paper(data: Phosphors, forest: Fitter, names: list[str]) -> Comparison:
    """The forest on unseen hosts, and without the excitation wavelength."""
    y, ions = data.y, data.samples.categories[:, 0]
    chosen = [NAMES.index(name) for name in names]
    intrinsic = [column for column in chosen if NAMES[column] != EXCITATION]
    columns = {"Model": [f"The {FOREST}", "Without the excitation", "The median per activator ion"]}
    for name, pairs in (("random folds", random_folds(len(y))), ("unseen hosts", host_folds(data))):
        medians = np.empty(len(y))
        for train, test in pairs:
            by_ion = pd.Series(y[train]).groupby(ions[train]).median()
            medians[test] = by_ion.reindex(ions[test]).fillna(np.median(y[train]))
        runs = [
            held_out(forest, data.X[:, chosen], y, pairs),
            held_out(forest, data.X[:, intrinsic], y, pairs),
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


def _learners(
    inputs: dict[str, np.ndarray], y: np.ndarray, models: dict[tuple[str, str], Tuned]
) -> Comparison:
    train, test = _split(len(y))
    lines = [("as published", learner, *figures) for learner, figures in _PUBLISHED.items()]
    for (which, learner), tuned in models.items():
        X, inner = inputs[which], random_folds(len(train))
        within = fold_scores(y[train], held_out(tuned.fit, X[train], y[train], inner), inner)
        tested = scores(y[test], held_out(tuned.fit, X, y, [(train, test)])[test], False)
        figures = (
            f"{tuned.scores['r2']:.3f}",
            f"{tuned.scores['mae']:.2f}",
            f"{tuned.scores['rmse']:.2f}",
            f"{scores(y, tuned.predictions, False)['r2']:.3f}",
            f"{np.std(y - tuned.predictions):.2f}",
            f"{within['mae']:.2f}",
            f"{tested['r2']:.3f}",
        )
        lines.append((which, learner, *figures))
    note = (
        "Errors in nm. The paper says that its folds lie within the 80% training part, but its "
        "figures match folds of all rows, so here the 20% had a part in the choices. Its text "
        "gives neither the network's form nor its scores."
    )
    table = pd.DataFrame(
        sorted(lines, key=lambda line: line[1]), columns=["Descriptors", "Learner", *_SCORES]
    )
    return Comparison("The three learners", table, note)


def _learning_curve(forest: Fitter, X: np.ndarray, y: np.ndarray) -> pd.DataFrame:
    part, lines = _split(len(y))[0], []
    for share in _SHARES:
        # The training part is already shuffled.
        pairs = [(part[a[: round(share * len(a))]], part[b]) for a, b in random_folds(len(part))]
        line: dict[str, float] = {"Training rows": len(pairs[0][0])}
        trials = Trials(X, y, pairs, forest)
        predictions = trials.predict(trials[range(X.shape[1])], X)
        for side, name in enumerate(("training", "held out")):
            sides = [pair[side] for pair in pairs]
            found = [scores(y[r], p[r], False) for r, p in zip(sides, predictions, strict=True)]
            means = pd.DataFrame(found).mean()
            line |= {f"R², {name}": means["r2"], f"MAE, {name}": means["mae"]}
        lines.append(line)
    return pd.DataFrame(lines)


def _error_charts(regions: pd.DataFrame, curve: pd.DataFrame) -> list[Chart]:
    return [
        Chart(
            "spectral-regions",
            "Error by spectral region",
            "From the ultraviolet to the infrared. Regions with few rows have the largest errors.",
            regions,
            partial(range_error_figure, label=TARGET.feature.label, error_label="MAE (nm)"),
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
