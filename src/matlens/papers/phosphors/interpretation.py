"""What the phosphor paper's forest and boosted trees make of some descriptors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from matlens.explain.importances import importance_shares, refitted_importances
from matlens.explain.shapley.summaries import dependence_table, interaction_table, shapley_table
from matlens.explain.shapley.tree_values import tree_interactions
from matlens.learners.preparation import median_filled
from matlens.learners.trees.nodes import Trees, impurity_importance
from matlens.papers.phosphors.pool import EXCITATION, RADIUS, VALENCE
from matlens.papers.reproduction import Comparison
from matlens.report.figures import explanation_plots as figures
from matlens.report.figures.chart import Chart
from matlens.selection.reproducible.tuning import BOOSTING, FOREST, Tuned
from matlens.validation.splits import Pairs, sample_rows

_DRAWN_ROWS = 600
# R² and MAE without a descriptor; "" is with all seven.
_PUBLISHED_ABLATION = {
    FOREST: {"": (0.931, 7.8), RADIUS: (0.862, 12.9), VALENCE: (0.930, 7.8)},
    BOOSTING: {"": (0.887, 17.8), RADIUS: (0.745, 29.5), VALENCE: (0.888, 17.8)},
}
_PUBLISHED_EFFECTS = {FOREST: (57.3, 18.1, "0.63 to 0.78"), BOOSTING: (56.1, 16.1, "0.63 to 0.82")}


@dataclass(frozen=True)
class Explained:
    """One learner's interaction values for ``X``, whose columns are ``names``, and its tables."""

    names: Sequence[str]
    X: np.ndarray
    interactions: np.ndarray
    ablation: pd.DataFrame
    importances: pd.DataFrame


# By which descriptors they are, and by learner.
Explanations = dict[tuple[str, str], Explained]


def explain(
    tuned: Tuned, X: np.ndarray, y: np.ndarray, pairs: Pairs, names: Sequence[str]
) -> Explained:
    """Explain a fit to all rows, and refit in each fold without each descriptor."""
    X = median_filled(X)
    trees = tuned.fit(X, y)
    assert isinstance(trees, Trees)
    interactions = tree_interactions(trees, X)
    ablation, shuffled = refitted_importances(
        lambda X, y: tuned.fit(X, y).predict, X, y, np.arange(len(y)), pairs, names
    )
    importances = {
        "Impurity": impurity_importance(trees, len(names)),
        "Permutation": shuffled,
        "Shapley": abs(interactions.sum(axis=2)).mean(axis=0),
        "Drop-column": ablation["r2"].iloc[0] - ablation["r2"].to_numpy()[1:],
    }
    return Explained(names, X, interactions, ablation, importance_shares(names, importances))


def ablations(explained: Explanations) -> Comparison:
    """The paper's Figures 7 and S17."""
    lines = [
        {
            "Descriptors": which,
            "Learner": learner,
            "Without": removed or "nothing",
            "R², paper": f"{r2:.3f}",
            "R², ours": f"{own['r2']:.3f}",
            "MAE, paper": f"{mae:.1f}",
            "MAE, ours": f"{own['mae']:.1f}",
        }
        for (which, learner), found in explained.items()
        for removed, (r2, mae) in _PUBLISHED_ABLATION[learner].items()
        if removed in ("", *found.names)
        for own in [found.ablation.set_index("removed").loc[removed]]
    ]
    note = "Errors in nm. The paper averages R² over folds; ours is pooled, and a little higher."
    return Comparison("Ablations", pd.DataFrame(lines), note)


def effects(explained: Explanations) -> Comparison:
    """The paper's Figures 8 and 9."""
    lines = []
    for (which, learner), found in explained.items():
        names = list(found.names)
        strengths = pd.DataFrame(abs(found.interactions).mean(axis=0), names, names)
        first, second = np.unravel_index(np.triu(strengths, 1).argmax(), strengths.shape)
        alone, paired = strengths.reindex([RADIUS], columns=[RADIUS, EXCITATION]).iloc[0]
        shares = found.importances.set_index("feature").reindex([RADIUS]).iloc[0]
        main, pair, share = _PUBLISHED_EFFECTS[learner]
        findings = {
            "Main effect of the radius (nm)": (f"{main}", f"{alone:.1f}"),
            "Radius with excitation (nm)": (f"{pair}", f"{2 * paired:.1f}"),
            "Strongest pair": (f"{RADIUS}, {EXCITATION}", f"{names[first]}, {names[second]}"),
            "Radius's share of importance": (share, f"{shares.min():.2f} to {shares.max():.2f}"),
        }
        lines += [(which, learner, finding, *both) for finding, both in findings.items()]
    table = pd.DataFrame(lines, columns=["Descriptors", "Learner", "Finding", "Paper", "Ours"])
    note = (
        "Mean absolute Shapley interaction values; a pair counts both of its cells. The shares "
        "range over four kinds of importance."
    )
    return Comparison("Interactions and importances", table, note)


def explanation_charts(learner: str, found: Explained) -> list[Chart]:
    """Beeswarm, dependence, interactions, ablation and the four importances."""
    rows = sample_rows(len(found.X), _DRAWN_ROWS)
    drawn = found.names, found.X[rows], found.interactions[rows].sum(axis=2)

    def chart(title: str, text: str, data: pd.DataFrame, draw: Callable[..., Figure]) -> Chart:
        name = f"{title} {learner}".lower().replace(" ", "-")
        return Chart(name, f"{title}: {learner}", text, data, draw)

    return [
        chart(
            "Shapley values",
            f"Each point is one of {len(rows)} rows; yellow marks the descriptor's high values.",
            shapley_table(*drawn),
            partial(figures.beeswarm_figure, unit="nm"),
        ),
        chart(
            "Dependence",
            "Each row's Shapley value against the descriptor, coloured by its main partner.",
            dependence_table(*drawn),
            partial(figures.dependence_figure, unit="nm"),
        ),
        chart(
            "Interactions",
            "Mean sizes of Shapley interaction values, with main effects on the diagonal.",
            interaction_table(found.names, found.interactions),
            partial(figures.interaction_figure, unit="nm"),
        ),
        chart(
            "Ablation",
            "The rise in error on random folds without each descriptor, with 95% intervals.",
            found.ablation,
            partial(figures.ablation_figure, loss="MAE (nm)"),
        ),
        chart(
            "Importances",
            "Four kinds of importance, each as a share of its total.",
            found.importances,
            figures.importances_figure,
        ),
    ]
