"""The band-gap paper's method from end to end: eliminate, rank, choose a size, tabulate."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from matlens.learners.lasso import Lasso
from matlens.learners.preparation import median_filled
from matlens.selection.guided.elimination import eliminate
from matlens.selection.guided.importance_ranking import (
    Importances,
    importances,
    steady_signs,
)
from matlens.selection.guided.shift import feature_shift, subsampling
from matlens.selection.guided.size_curve import Test, choose_size, size_curve
from matlens.selection.redundancy import pearson, spearman
from matlens.selection.trials import Trials


@dataclass(frozen=True)
class Analysis:
    """The steps of the elimination, the importances of what it left, and the chosen size."""

    steps: pd.DataFrame
    importances: Importances
    size: int

    @property
    def chosen(self) -> list[int]:
        """The columns of the compact model, by falling importance."""
        return self.importances.ranking[: self.size]


def select(
    trials: Trials, names: Sequence[str], seed: int = 0, by_inflation: bool = False
) -> Analysis:
    """Choose among all the columns of ``trials``. See `eliminate` for ``by_inflation``."""
    left, steps = eliminate(trials, names, by_inflation)
    found = importances(trials, left, seed=seed)
    return Analysis(steps, found, choose_size(trials, found.ranking, trials[range(len(names))]))


def tabulate(
    trials: Trials,
    lasso_trials: Trials,
    selection: Analysis,
    names: Sequence[str],
    sizes: Sequence[int],
    test: Test | None = None,
) -> dict[str, pd.DataFrame]:
    """The evidence for a selection, at ``sizes`` and for all columns, beside LASSO's."""
    ranking = selection.importances.ranking
    subsets = _leading(ranking, sizes, len(names))
    curve = size_curve(trials, subsets, names, test)
    coefficients = lasso_table(lasso_trials, ranking, names)
    lasso_subsets = _leading(coefficients.index.tolist(), sizes, len(names))
    nonzero = [
        (_coefficients(lasso_trials, columns) != 0).sum(axis=1).mean() for columns in lasso_subsets
    ]
    tables = {
        "correlations": correlation_table(trials.X, trials.y, names),
        "elimination": selection.steps,
        "importances": importance_table(selection.importances, names),
        "sizes": curve.assign(chosen=curve["features"] == selection.size),
        "lasso_ranking": coefficients.reset_index(drop=True),
        "lasso_sizes": size_curve(lasso_trials, lasso_subsets, names, test).assign(nonzero=nonzero),
    }
    if test is not None:
        compared = [s for s in subsets[:-1] if 0 <= len(s) - selection.size <= 2] + subsets[-1:]
        tables["shift"] = feature_shift(trials.X, test[0], names)
        tables["subsampling"] = subsampling(trials, compared, test)
    return tables


def importance_table(found: Importances, names: Sequence[str]) -> pd.DataFrame:
    """Means and standard deviations over the splits, by rank; ``sign`` is 0 where they disagree."""
    measures = {"permutation": found.permutation, "shapley": found.shapley}
    table = _over_splits(found.columns, names, measures, found.directions)
    return table.loc[found.ranking].reset_index(drop=True)


def lasso_table(lasso_trials: Trials, columns: Sequence[int], names: Sequence[str]) -> pd.DataFrame:
    """The sizes of LASSO's standardised coefficients, falling, indexed by column number."""
    columns = sorted(columns)
    coefficients = _coefficients(lasso_trials, columns)
    table = _over_splits(columns, names, {"coefficient": abs(coefficients)}, coefficients)
    return table.sort_values("coefficient", ascending=False, kind="stable")


def _over_splits(
    columns: list[int], names: Sequence[str], measures: dict[str, np.ndarray], signs: np.ndarray
) -> pd.DataFrame:
    table = pd.DataFrame(
        {"number": np.add(columns, 1), "feature": np.take(names, columns)}, columns
    )
    for name, values in measures.items():
        table[name], table[f"{name}_sd"] = values.mean(axis=0), values.std(axis=0)
    return table.assign(sign=steady_signs(signs))


def _coefficients(lasso_trials: Trials, columns: list[int]) -> np.ndarray:
    models = cast(list[Lasso], lasso_trials[columns].models)
    return np.array([model.coefficients for model in models])


def _leading(ranking: list[int], sizes: Sequence[int], total: int) -> list[list[int]]:
    return [*(ranking[:size] for size in sizes if size < total), list(range(total))]


def correlation_table(X: np.ndarray, y: np.ndarray, names: Sequence[str]) -> pd.DataFrame:
    """Pearson's below the diagonal and Spearman's above; the target comes last."""
    X = np.column_stack([median_filled(X), y])
    matrix = np.tril(pearson(X)) + np.triu(spearman(X), 1)
    return pd.DataFrame(matrix, [*names, "target"], [str(n + 1) for n in range(len(matrix))])
