"""The band-gap paper's splits, learner and steps, on any table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.model_selection import train_test_split

from matlens.learners.kernels.machines import KernelMachine
from matlens.learners.kernels.svr import fit_paper_svr
from matlens.selection.guided.analysis import Analysis, select
from matlens.selection.narrowing import decade, narrow
from matlens.selection.pools import Table
from matlens.selection.trials import Trials
from matlens.validation.splits import Pairs

SPLITS = 20
# The most rows and columns. The paper's table has 270 and 18.
_LIMITS = {"quick": (300, 18), "normal": (400, 18), "thorough": (1000, 30)}


@dataclass(frozen=True)
class GuidedRun:
    """A ``selection`` among some ``rows`` and ``columns`` of a ``table``, with its ``trials``."""

    table: Table
    rows: np.ndarray
    columns: np.ndarray
    names: list[str]
    trials: Trials
    selection: Analysis

    @property
    def chosen(self) -> np.ndarray:
        """The table's columns that stay, by falling importance."""
        return np.asarray(self.columns[self.selection.chosen])

    def fit(self, X: np.ndarray, y: np.ndarray) -> KernelMachine:
        """The paper's learner. Its folds are runs of rows, so these are shuffled, as in a split."""
        order = np.random.default_rng(self.table.seed).permutation(len(y))
        return _fit_svr(X[order], y[order], decade(self.trials.y))


def run_guided(
    table: Table,
    names: Sequence[str],
    effort: str = "normal",
    most: int | None = None,
    splits: int = SPLITS,
) -> GuidedRun:
    """Eliminate, rank, and keep at most ``most`` columns. ``table.y`` is in its own unit."""
    part, rows, columns = narrow(table, *_LIMITS[effort])
    names, fit = [names[column] for column in columns], partial(_fit_svr, scale=decade(part.y))
    trials = Trials(part.X, part.y, paper_splits(len(rows), table.seed, splits), fit)
    selection = select(trials, names, table.seed)
    selection = replace(selection, size=min(selection.size, most or selection.size))
    return GuidedRun(table, rows, columns, names, trials, selection)


def paper_splits(rows: int, seed: int = 0, count: int = SPLITS) -> Pairs:
    """Random splits that each hold out a quarter. Those of seed 0 are the paper's."""
    split = partial(train_test_split, np.arange(rows), test_size=0.25)
    return [tuple(split(random_state=(seed * count + n) % 2**32)) for n in range(count)]


def _fit_svr(X: np.ndarray, y: np.ndarray, scale: float) -> KernelMachine:
    found = fit_paper_svr(X, y / scale)
    return replace(
        found, coefficients=scale * found.coefficients, intercept=scale * found.intercept
    )
