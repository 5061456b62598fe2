"""One target's forecast: the mean of a Gaussian process and of trees on the descriptors."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from matlens.learners.censoring import mean_beyond
from matlens.learners.preparation import column_medians, fill_missing
from matlens.learners.trees.forests import grow_forest
from matlens.learners.trees.nodes import Trees
from matlens.planning.suggestions.geometry import Inputs
from matlens.planning.suggestions.process import Process
from matlens.validation.splits import sample_rows

_TREES = 40
# The process costs the square of its rows for each candidate; the trees see every row.
_PROCESS_ROWS = 500


@dataclass(frozen=True)
class Surrogate:
    """Both learners fit ``(y - centre) / unit``. ``noise`` is a measurement's deviation."""

    process: Process
    trees: Trees
    fills: np.ndarray
    centre: float
    unit: float
    noise: float

    @classmethod
    def fit(
        cls,
        inputs: Inputs,
        points: np.ndarray,
        y: np.ndarray,
        sides: np.ndarray,
        repeats: np.ndarray,
        leaders: np.ndarray,
        seed: int,
    ) -> Self:
        """``sides`` are -1 where the truth is below ``y``, and 1 where it is above.

        ``leaders`` are the rows from the best down, of which the process always sees the first.
        """
        centre, unit = float(y.mean()), float(y.std()) or 1.0
        # Rounding errors, which differ with the unit, would break ties in the trees.
        y = ((y - centre) / unit).round(9)

        def process_of(rows: np.ndarray) -> Process:
            best, rest = np.split(rows, [_PROCESS_ROWS // 2])
            rows = np.sort(np.append(best, rest[sample_rows(len(rest), _PROCESS_ROWS // 2)]))
            return Process.fit(points[rows], y[rows], repeats[rows])

        if sides.any() and len(np.unique(y[sides == 0])) > 1:
            # Each bound becomes what the plain results lead one to expect on that side of it.
            plain = process_of(leaders[sides[leaders] == 0])
            loadings = plain.loadings(points)
            spreads = np.sqrt(plain.signal * (plain.unknown(loadings) + plain.noise))
            y = np.where(sides == 0, y, mean_beyond(y, sides, plain.mean(loadings), spreads))
        process = process_of(leaders)
        descriptors = inputs.matrix
        fills = column_medians(descriptors[sample_rows(len(y), _PROCESS_ROWS)]).astype(np.float32)
        trees = grow_forest(fill_missing(descriptors, fills), y, trees=_TREES, seed=seed)
        noise = unit * (process.signal * process.noise) ** 0.5
        return cls(process, trees, fills, centre, unit, noise)

    def forecast(self, inputs: Inputs, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's mean and deviation, without the noise of measuring."""
        process, loadings = self.process, self.process.loadings(points)
        outputs = self.trees.per_tree(fill_missing(inputs.matrix, self.fills))
        means = (process.mean(loadings) + 2 * outputs.mean(axis=1)) / 3
        deviations = (np.sqrt(process.signal * process.unknown(loadings)) + outputs.std(axis=1)) / 2
        return self.centre + self.unit * means, self.unit * np.maximum(deviations, 1e-6)
