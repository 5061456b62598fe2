"""The candidate columns of some training rows, made ready for ranking."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from matlens.chemistry.descriptors.feature import Feature
from matlens.learners.preparation import column_medians, fill_missing, standard_scale
from matlens.selection.redundancy import drop_near_copies, pearson
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import sample_rows

# The obscurity of the user's own columns; computed descriptors start at zero.
GIVEN = -1
NEAR_COPY = 0.95
# A little lower, so that a column that was only just dropped counts too.
STAND_IN = NEAR_COPY - 0.05
_EXACT_COPY = 1 - 1e-9
# A descriptor is all but constant when fewer rows than this share differ from its median.
_LEAST_VARYING = 0.01


@dataclass(frozen=True)
class Table:
    """Rows to select from.

    Attributes
    ----------
    X : array (rows, columns), which may have gaps
    y, groups : arrays (rows,)
        For classes, ``y`` is 0 or 1.
    obscurity : array (columns,)
        How hard each column is to read. Where the data cannot decide, this does.
    """

    X: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    obscurity: np.ndarray
    classify: bool = False
    seed: int = 0

    def weights(self) -> np.ndarray:
        """Each row's worth as evidence: the rows of a group largely repeat each other."""
        _, codes, sizes = np.unique(self.groups, return_inverse=True, return_counts=True)
        return np.asarray(np.sqrt(sizes.min() / sizes)[codes])

    def take(self, rows: np.ndarray) -> Self:
        """The given rows."""
        return replace(self, X=self.X[rows], y=self.y[rows], groups=self.groups[rows])


@dataclass(frozen=True, kw_only=True)
class Pool(Table):
    """A table whose columns are filled and standardised. ``columns`` numbers them in the source."""

    columns: np.ndarray

    def keep(self, places: np.ndarray) -> Self:
        """The columns at these places, in this order."""
        X = np.ascontiguousarray(self.X[:, places])
        return replace(self, X=X, obscurity=self.obscurity[places], columns=self.columns[places])

    def sample(self, limit: int) -> Self:
        """At most ``limit`` of the rows."""
        return (
            self if len(self.y) <= limit else self.take(sample_rows(len(self.y), limit, self.seed))
        )

    def standard_target(self) -> np.ndarray:
        """``y`` with mean 0 and variance 1."""
        return np.asarray((self.y - self.y.mean()) / (self.y.std() or 1.0))

    def distinct(self, near_copy: float | None) -> Self:
        """Without near-copies. Of two, the more readable stays, else the one more like the target.

        The user's own columns go only as exact copies: what two similar measurements disagree on
        is often the signal.
        """
        if near_copy is None or not len(places := _distinct(self, near_copy)):
            return self
        return self.keep(places)


def obscurities(features: Iterable[Feature]) -> np.ndarray:
    """`GIVEN` for the user's numbers, or each feature's own obscurity."""
    return np.array([f.obscurity + GIVEN * (f.kind in ("column", "condition")) for f in features])


def search_table(
    samples: Samples, y: np.ndarray, groups: np.ndarray, classify: bool, seed: int
) -> Table:
    """The rows as a search takes them. A regression's errors are in standard deviations."""
    if not classify:
        # Rounding makes every later tie fall the same way in any unit.
        y = ((y - np.median(y)) / (y.std() or 1.0)).astype(np.float32).astype(float)
    if len(np.unique(groups)) < 2:
        groups = np.arange(len(y))
    return Table(samples.matrix, y, groups, obscurities(samples.layout.features), classify, seed)


def make_pool(table: Table) -> Pool:
    """Fill and scale, and drop constant columns, by these rows alone."""
    medians = column_medians(table.X)
    X = fill_missing(table.X, medians)
    given, varying = table.obscurity == GIVEN, (medians != X).mean(axis=0)
    columns = np.flatnonzero(varying > np.where(given, 0, _LEAST_VARYING))
    if not len(columns):
        columns = varying.argmax(keepdims=True)
    X = X[:, columns]
    means, scales = standard_scale(X)
    # Rounding makes every later tie fall the same way in any unit.
    X = np.ascontiguousarray((X - means) / scales, np.float32).astype(float)
    obscurity = table.obscurity[columns]
    return Pool(X, table.y, table.groups, obscurity, table.classify, table.seed, columns=columns)


def _distinct(pool: Pool, near_copy: float) -> np.ndarray:
    """Go from the most readable columns to the least, adding those unlike the ones kept."""
    kept, rest = np.flatnonzero(pool.obscurity == GIVEN), np.flatnonzero(pool.obscurity != GIVEN)
    if len(kept):
        kept = kept[drop_near_copies(pool.X[:, kept], pool.y, _EXACT_COPY)]
    if len(rest):
        copies = abs(pearson(pool.X)) >= near_copy
        for level in np.unique(pool.obscurity[rest]):
            new = rest[(pool.obscurity[rest] == level) & ~copies[rest][:, kept].any(axis=1)]
            kept = np.union1d(kept, new[drop_near_copies(pool.X[:, new], pool.y, near_copy)])
    return kept
