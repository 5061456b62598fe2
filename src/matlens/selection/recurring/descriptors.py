"""The descriptors of a table that recur, and those of them that can be called its drivers."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.learners.preparation import median_filled
from matlens.selection.pools import Table, obscurities, search_table
from matlens.selection.recurring.differences import recast_near_copies
from matlens.selection.recurring.subset import Subset, recurring_subset
from matlens.selection.redundancy import pearson
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import sample_rows

MOST_DESCRIPTORS = 10
_SEARCH_ROWS = {"quick": 2500, "normal": 5000, "thorough": 10_000}
# The most halves to draw. A large table needs fewer, so their rows are bounded too.
_HALVES = {"quick": 1500, "normal": 7000, "thorough": 20_000}
_FEWEST_HALVES, _FULL_ROWS = 250, 300
_ROWS_PER_DESCRIPTOR = 4
# A driver is chosen by this share of the halves, and has one sign in this share.
RECURS, _KEEPS_SIGN, _MOST_DRIVERS = 0.6, 0.975, 3
# Two descriptors this alike are never said to pull in opposite ways.
_OPPOSABLE = 0.8


@dataclass(frozen=True)
class Descriptors:
    """A ``subset`` of the ``features`` of ``table``, which holds some ``rows`` of the samples.

    ``bases`` and ``factors`` are those of `recast_near_copies`. ``scale`` turns the table's
    target back into its unit.
    """

    rows: np.ndarray
    table: Table
    features: list[Feature]
    bases: np.ndarray
    factors: np.ndarray
    subset: Subset
    scale: float

    def drivers(self) -> pd.DataFrame:
        """The strongest kept descriptors that recur, with a sign that does.

        ``importance`` is how far a ``feature`` typically moves the target in a linear regression on
        all that were kept, and ``trend`` is +1 or −1.
        """
        columns, slopes = self.subset.columns, self.subset.slopes.mean(axis=0)
        signs, X = np.sign(slopes), self.table.X[:, columns]
        recurrence = self.subset.recurrence[columns].to_numpy()
        steady = (self.subset.slopes * signs > 0).mean(axis=0) >= _KEEPS_SIGN
        opposed = pearson(median_filled(X)) * np.outer(signs, signs) < -_OPPOSABLE
        named: list[int] = []
        for place in np.argsort(-abs(slopes), kind="stable"):
            if steady[place] and recurrence[place] >= RECURS and not opposed[place, named].any():
                named.append(place)
        named = named[: _MOST_DRIVERS * self.subset.helps]
        return pd.DataFrame(
            {
                "feature": pd.Series([self.features[c].name for c in columns[named]], dtype=str),
                "importance": abs(slopes[named]) * self.table.y.std() * self.scale,
                "trend": signs[named],
                "recurrence": recurrence[named],
            }
        )


def recurring_descriptors(
    samples: Samples,
    y: np.ndarray,
    groups: np.ndarray,
    classify: bool,
    effort: str,
    seed: int,
    most: int,
    work: float,
) -> Descriptors:
    """At most ``most`` descriptors, chosen on a sample of the rows if they are very many.

    ``work`` scales the number of halves.
    """
    rows = sample_rows(len(y), _SEARCH_ROWS[effort], seed)
    samples, y = samples.take(rows) if len(rows) < len(y) else samples, y[rows]
    table = search_table(samples, y, groups[rows], classify, seed)
    features, bases, factors = recast_near_copies(table.X, table.y, samples.layout.features)
    X = table.X - factors * table.X[:, bases] if factors.any() else table.X
    table = replace(table, X=X, obscurity=obscurities(features))
    halves = max(_FEWEST_HALVES, int(work * _HALVES[effort] * min(1, _FULL_ROWS / len(y))))
    subset = recurring_subset(table, min(most, max(2, len(y) // _ROWS_PER_DESCRIPTOR)), halves)
    scale = 1.0 if classify else float(y.std())
    return Descriptors(rows, table, features, bases, factors, subset, scale)
