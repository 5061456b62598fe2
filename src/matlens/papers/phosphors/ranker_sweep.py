"""The phosphor paper's sweep of rankers, folds and sizes, and what it found."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from matlens.learners.kernels.racing import consecutive_folds
from matlens.learners.trees.boosting import fit_boosting
from matlens.learners.trees.forests import grow_forest
from matlens.papers.phosphors.pool import NAMES, SEVEN, Phosphors
from matlens.papers.reproduction import Comparison
from matlens.report.figures.chart import Chart
from matlens.report.figures.stability_plots import consensus_chart, ranker_figure, stability_chart
from matlens.selection.choice import best_larger, choose, difference, error_table
from matlens.selection.contenders import Learner
from matlens.selection.pools import GIVEN, Pool, Table, make_pool
from matlens.selection.rankers.twelve import twelve_rankers
from matlens.selection.stability import consensus_table
from matlens.selection.sweep import Choice, Sweep
from matlens.validation.scores import scores
from matlens.validation.splits import Pairs

SEED = 42
FOREST, BOOSTING = "random forest", "gradient boosting"
SIZES = (1, 2, 3, 4, 5, 7, 10, 14, 20, 24, 30, 46)
SWEEP_TREES = 30
_MOST_DESCRIPTORS = 10
_PEARSON, _WELCH = "Pearson correlation", "Welch's t"
# Of twelve rankers, in the order of `SEVEN`.
_PUBLISHED_VOTES = (12, 7, 8, 5, 4, 4, 5)
_LEARNERS = {
    FOREST: Learner(
        FOREST,
        lambda X, y, _, seed, trees: grow_forest(X, y, kind="random", trees=trees, seed=seed),
    ),
    BOOSTING: Learner(BOOSTING, lambda X, y, _, seed, trees: fit_boosting(X, y, seed=seed)),
}


def random_folds(rows: int) -> Pairs:
    """The paper's ten shuffled folds."""
    return list(KFold(10, shuffle=True, random_state=SEED).split(np.arange(rows)))


def fold_scores(y: np.ndarray, predictions: np.ndarray, pairs: Pairs) -> dict[str, float]:
    """The mean of each fold's scores, as the paper reports them."""
    folds = pd.DataFrame([scores(y[test], predictions[test], False) for _, test in pairs])
    return {str(name): float(value) for name, value in folds.mean().items()}


def rank_folds(data: Phosphors) -> Sweep:
    """Rank the 46 descriptors in twelve ways in each of the paper's folds."""
    rows, obscurity = np.arange(len(data.y)), np.full(len(NAMES), GIVEN)
    table = Table(data.X, data.y, rows, obscurity, seed=SEED)
    return Sweep(table, random_folds(len(rows)), _prepare, twelve_rankers(), SWEEP_TREES, _LEARNERS)


def score_sizes(sweep: Sweep, learner: str) -> pd.DataFrame:
    """The `error_table` of every ranker at `SIZES`, with the folds' mean scores."""
    choices = [Choice(ranker, learner, size) for ranker in sweep.rankings for size in SIZES]
    means = [fold_scores(sweep.table.y, line, sweep.pairs) for line in sweep.predictions(choices)]
    return error_table(sweep, choices, _MOST_DESCRIPTORS).join(pd.DataFrame(means))


def recurrence(sweep: Sweep) -> Comparison:
    """How often the paper's seven descriptors lead."""
    shares = consensus_table(sweep.rankings, len(SEVEN), NAMES).set_index("descriptor")
    shares = shares.reindex(SEVEN, fill_value=0.0)
    folds = (len(sweep.pairs) * shares).round().astype(int)
    table = {
        "Descriptor": SEVEN,
        "Folds, paper": 10,
        "Folds, Pearson": folds[_PEARSON].to_numpy(),
        "Folds, ANOVA F": folds["ANOVA F"].to_numpy(),
        "Rankers, paper": _PUBLISHED_VOTES,
        "Rankers, ours": (shares > 0.5).sum(axis=1).to_numpy(),
    }
    note = (
        "Folds, of 10, in which the descriptor is among the first seven. We count a ranker, of 12, "
        "when that holds in most folds; the paper counts each at a size of its own."
    )
    return Comparison("The seven descriptors", pd.DataFrame(table), note)


def subsets(sweep: Sweep, errors: pd.DataFrame) -> Comparison:
    """The paper's Table 6, and the subset that weighs best here."""
    seven, ours = Choice(_PEARSON, FOREST, 7), choose(sweep, errors, _MOST_DESCRIPTORS)
    published = {
        seven: ("0.931", "7.78", ""),
        Choice(_WELCH, FOREST, 20): ("0.935", "7.80", ""),
        Choice(_WELCH, FOREST, 24): ("0.934", "7.77", "-0.33 to 0.40"),
    }
    lines, found = [], errors.set_index(list(Choice._fields))
    for choice in dict.fromkeys([*published, ours, best_larger(errors, ours) or ours]):
        r2, mae, interval = published.get(choice, ("", "", ""))
        own, change = found.loc[choice], difference(sweep, choice, seven)
        lines.append(
            {
                "Subset": f"{choice.ranker}, {choice.size}",
                "Same in all folds": "yes" if own["recurs"] else "no",
                "R², paper": r2,
                "R², ours": f"{own['r2']:.3f}",
                "MAE, paper": mae,
                "MAE, ours": f"{own['mae']:.2f}",
                "MAE less the seven's, paper": interval,
                "The same, ours": f"{change.lower:.2f} to {change.upper:.2f}" * (choice != seven),
            }
        )
    note = (
        f"Forests of {SWEEP_TREES} trees; errors in nm, with paired bootstrap 95% intervals. "
        f"Weighing error, stability and size, matlens would take the first {ours.size} of "
        f"{ours.ranker}; the last line is the best larger subset."
    )
    return Comparison("Seven descriptors against more", pd.DataFrame(lines), note)


def sweep_charts(sweep: Sweep, errors: dict[str, pd.DataFrame]) -> list[Chart]:
    """Consensus, stability at every size, and each learner's error against size."""
    folds = len(sweep.pairs)
    panels = {"r2": "R²", "mae": "MAE (nm)", "rmse": "RMSE (nm)", "stability": "Stability"}
    return [
        consensus_chart(consensus_table(sweep.rankings, len(SEVEN), NAMES), len(SEVEN), folds),
        stability_chart(sweep.stability(range(1, len(NAMES) + 1)), folds, _PEARSON),
        *(
            Chart(
                f"size-{learner.replace(' ', '-')}",
                f"Error against size: {learner}",
                "Each ranker's first descriptors, scored on ten random folds that each rank for "
                "themselves. The black line is the ranker that the paper chose.",
                table,
                partial(ranker_figure, panels=panels, chosen=_PEARSON),
            )
            for learner, table in errors.items()
        ),
    ]


def _prepare(table: Table) -> Pool:
    """The pool is already pruned. The sequential selectors score three runs of consecutive rows."""
    return replace(make_pool(table), groups=consecutive_folds(len(table.y), 3))
