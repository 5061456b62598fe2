"""The tables behind the phosphor paper's figures."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from matlens.explain.shapley.tree_values import tree_interactions
from matlens.learners.preparation import median_filled
from matlens.learners.trees.nodes import Trees
from matlens.selection.guided.analysis import correlation_table
from matlens.selection.reproducible.fold_agreement import SIZES, SweepRun
from matlens.selection.reproducible.tuning import BOOSTING, FOREST, GRIDS, fold_scores
from matlens.selection.stability import consensus_table
from matlens.selection.sweep import Choice, Sweep
from matlens.validation.splits import sample_rows

_RESAMPLES, _DRAWN_ROWS, _PAIRS = 1000, 600, 2
_SCORES = {"r2": "R²", "mae": "MAE", "rmse": "RMSE"}


def sweep_evidence(run: SweepRun, with_boosting: bool) -> dict[str, pd.DataFrame]:
    """The tables that docs/methods/phosphors.md lists."""
    sweep, y, names = run.sweep, run.sweep.table.y, [run.names[place] for place in run.places]
    X = sweep.table.X[:, run.places]
    errors = pd.concat(size_errors(sweep, name) for name in (FOREST, BOOSTING)[: 1 + with_boosting])
    larger = errors[(errors["learner"] == FOREST) & (errors["size"] > run.choice.size)]
    leaders = pd.concat(part.nlargest(1, "r2") for part in (larger, larger[larger["recurs"]]))
    rivals = [Choice(*line) for line in leaders[list(Choice._fields)].itertuples(index=False)]
    tuning = [
        {
            "learner": tuned.learner,
            "setting": ", ".join(f"{k} {v}" for k, v in tuned.setting.items()),
        }
        | {label: tuned.scores[score] for score, label in _SCORES.items()}
        for tuned in run.tuned
    ]
    tables = {
        "setup": pd.DataFrame([{"folds": len(sweep.pairs), **run.choice._asdict()}]),
        "consensus": consensus_table(sweep.rankings, run.choice.size, run.names),
        "stability": sweep.stability(range(1, sweep.longest + 1)),
        "errors": errors.reset_index(drop=True),
        "subsets": subset_table(sweep, run.choice, rivals),
        "correlations": correlation_table(X, y, names),
        "tuning": pd.DataFrame(tuning),
        "predictions": pd.DataFrame({"measured": y} | {n: run.best(n).predictions for n in GRIDS}),
    }
    if len(names) > 1:
        X = median_filled(X)
        pairs = [
            _strongest_pairs(run.best(name).fit(X, y), X, names).assign(learner=name)
            for name in (FOREST, BOOSTING)
        ]
        tables["pairs"] = pd.concat(pairs, ignore_index=True)
    return tables


def subset_table(sweep: Sweep, chosen: Choice, others: Sequence[Choice]) -> pd.DataFrame:
    """The paper's Table 6: scores, and 95% intervals of each subset's less the ``chosen`` one's."""
    choices, y = list(dict.fromkeys([chosen, *others])), sweep.table.y
    predictions = sweep.predictions(choices)
    draws = np.random.default_rng(0).integers(len(y), size=(_RESAMPLES, len(y)))
    # A resample of equal values has no R², and no say in its interval.
    variances = np.where(np.ptp(y[draws], axis=1) > 0, y[draws].var(axis=1), np.nan)

    def resampled(errors: np.ndarray) -> np.ndarray:
        squares = (errors**2)[draws].mean(axis=1)
        return np.array([1 - squares / variances, abs(errors)[draws].mean(axis=1), squares**0.5])

    lines = []
    for choice, own in zip(choices, predictions, strict=True):
        recurs = sweep.stability([choice.size]).set_index("ranker")["recurs"][choice.ranker]
        line = {
            "subset": f"{choice.ranker}, {choice.size}",
            "same in all folds": "yes" if recurs else "no",
        }
        means = fold_scores(y, own, sweep.pairs)
        changes = resampled(own - y) - resampled(predictions[0] - y)
        ends = zip(_SCORES.values(), np.nanquantile(changes, [0.025, 0.975], axis=1).T, strict=True)
        lines.append(
            line
            | {label: means[score] for score, label in _SCORES.items()}
            | {f"Δ{label}": f"{a:.2g} to {b:.2g}" * (choice != chosen) for label, (a, b) in ends}
        )
    return pd.DataFrame(lines)


def size_errors(sweep: Sweep, learner: str) -> pd.DataFrame:
    """Each ranker at each size: the folds' mean scores, and their agreement."""
    sizes = sorted({min(size, sweep.longest) for size in SIZES})
    table = sweep.stability(sizes)[["ranker", "size", "Nogueira", "recurs"]]
    choices = [Choice(ranker, learner, size) for ranker, size in table.to_numpy()[:, :2]]
    means = [fold_scores(sweep.table.y, line, sweep.pairs) for line in sweep.predictions(choices)]
    return table.assign(learner=learner).join(pd.DataFrame(means)[list(_SCORES)])


def _strongest_pairs(trees: object, X: np.ndarray, names: list[str]) -> pd.DataFrame:
    """As a `dependence_table`, but of what the strongest pairs add together, row by row."""
    assert isinstance(trees, Trees)
    X = X[sample_rows(len(X), _DRAWN_ROWS)]
    values = tree_interactions(trees, X)
    strengths = abs(values).mean(axis=0)
    leading = np.argsort(-strengths.diagonal(), kind="stable")
    pairs = sorted(combinations(leading, 2), key=lambda pair: -strengths[pair])[:_PAIRS]
    return pd.concat(
        pd.DataFrame(
            {
                "feature": f"{names[first]} (pair {number})",
                "value": X[:, first],
                "contribution": 2 * values[:, first, second],
                "partner": names[second],
                "partner_value": X[:, second],
            }
        )
        for number, (first, second) in enumerate(pairs, 1)
    )
