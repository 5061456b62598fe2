"""Forests and boosted trees as flat arrays."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from matlens.compiling import compiled
from matlens.errors import MatlensError
from matlens.parallel import map_threads, row_blocks
from matlens.storage.records import record

Combine = Literal["mean", "median", "sum"]

# Enough rows to pay for bringing a tree into the cache.
_BLOCK_ROWS = 1024


@record("trees")
class Trees:
    """Nodes of many trees. A row goes to ``left`` when ``float32(x[feature]) <= threshold``.

    Attributes
    ----------
    roots : int32 array (trees,)
        Rising; a tree's nodes lie between its root and the next.
    feature : int32 array (nodes,)
        -1 at a leaf.
    threshold : float32 array (nodes,)
    left : int32 array (nodes,)
        The right child is ``left + 1``. Children come after their parent.
    value : float64 array (nodes,)
        The output at a leaf.
    weight : float32 array (nodes,)
        Training rows that reached the node.
    combine, offset
        The prediction is ``offset`` plus the mean, median or sum over the trees.
    """

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    value: np.ndarray
    weight: np.ndarray
    combine: Combine = "mean"
    offset: float = 0.0

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Predictions, (rows,), for ``X`` of shape (rows, features) with no gaps."""
        return self.summarise(X, self.combined)

    def combined(self, outputs: np.ndarray) -> np.ndarray:
        """Predictions, given `per_tree`."""
        return self.offset + _COMBINERS[self.combine](outputs)

    def per_tree(self, X: np.ndarray) -> np.ndarray:
        """Each tree's output, (rows, trees), without ``offset``."""
        return self.summarise(X, lambda outputs: outputs)

    def summarise(self, X: np.ndarray, summary: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """``summary`` of `per_tree`, taken block by block so that memory stays small."""
        X = np.asarray(X)
        if X.ndim != 2 or X.shape[1] < self._columns_needed:
            raise MatlensError(
                f"The trees read {self._columns_needed} columns, but the input has shape "
                f"{X.shape}. Pass the columns that they were grown on."
            )

        def summarise_block(rows: slice) -> np.ndarray:
            block = np.require(X[rows], np.float32, ["C", "W"])
            return summary(
                _descend(self.roots, self.feature, self.threshold, self.left, self.value, block)
            )

        blocks = row_blocks(len(X), _BLOCK_ROWS) or [slice(0)]
        return np.concatenate(map_threads(summarise_block, blocks))

    def first(self, count: int) -> Self:
        """The first ``count`` trees."""
        end = self.roots[count] if count < len(self.roots) else len(self.feature)
        names = ("feature", "threshold", "left", "value", "weight")
        nodes = {name: getattr(self, name)[:end] for name in names}
        return replace(self, roots=self.roots[:count], **nodes)

    @cached_property
    def _columns_needed(self) -> int:
        """Also checks the links, which compiled code follows blindly and a file may have lost."""
        nodes = len(self.feature)
        arrays = (self.threshold, self.left, self.value, self.weight)
        if any(array.shape != (nodes,) for array in arrays) or not _links_hold(
            self.roots, self.feature, self.left
        ):
            raise MatlensError("The model's trees are damaged. Fit the model again.")
        return int(self.feature.max(initial=-1)) + 1


def _row_medians(outputs: np.ndarray) -> np.ndarray:
    """The median of each row; NumPy's vectorised sort is quicker than its selection."""
    ordered, count = np.sort(outputs, axis=1), outputs.shape[1]
    return (ordered[:, (count - 1) // 2] + ordered[:, count // 2]) / 2


_COMBINERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "mean": lambda outputs: outputs.mean(axis=1),
    "median": _row_medians,
    "sum": lambda outputs: outputs.sum(axis=1),
}


def join_trees(parts: Sequence[Trees], combine: Combine = "mean", offset: float = 0.0) -> Trees:
    """The trees of all ``parts`` in one set of arrays."""
    starts = np.cumsum([0] + [len(part.feature) for part in parts[:-1]]).tolist()
    placed = list(zip(parts, starts, strict=True))
    return Trees(
        np.concatenate([part.roots + start for part, start in placed]),
        np.concatenate([part.feature for part in parts]),
        np.concatenate([part.threshold for part in parts]),
        np.concatenate([(part.left + start) * (part.feature >= 0) for part, start in placed]),
        np.concatenate([part.value for part in parts]),
        np.concatenate([part.weight for part in parts]),
        combine,
        offset,
    )


def impurity_importance(trees: Trees, n_features: int) -> np.ndarray:
    """Each feature's share of the squared error that the splits remove, (n_features,).

    As in scikit-learn, the trees of a forest count equally, and boosted ones by their gains.
    """
    gains = _split_gains(trees.feature, trees.left, trees.value, trees.weight)
    if trees.combine != "sum":
        totals = np.add.reduceat(gains, trees.roots)
        gains /= np.repeat(np.where(totals > 0, totals, 1), np.diff([*trees.roots, len(gains)]))
    shares = np.bincount(trees.feature + 1, gains, n_features + 1)[1:]
    return shares / (shares.sum() or 1.0)


@compiled()
def _descend(
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
    X: np.ndarray,
) -> np.ndarray:
    outputs = np.empty((len(X), len(roots)))
    leaves, moving = np.empty(len(X), np.uint32), np.empty(len(X), np.uint32)
    for tree in range(len(roots)):
        find_leaves(feature, threshold, left, np.int64(roots[tree]), X, leaves, moving)
        for row in range(len(X)):
            outputs[row, tree] = value[leaves[row]]
    return outputs


@compiled()
def find_leaves(
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    root: np.int64,
    X: np.ndarray,
    leaves: np.ndarray,
    moving: np.ndarray,
) -> None:
    """Fill ``leaves`` with each row's leaf; ``moving`` is room for as many row numbers.

    All rows step down together, so that no step waits on a guessed branch. Unsigned indices spare
    numba's test for negative ones.
    """
    for row in range(len(X)):
        moving[row], leaves[row] = row, root
    count = np.uint64(len(X) if feature[root] >= 0 else 0)
    while count:
        kept = np.uint64(0)
        for place in range(count):
            at = moving[place]
            node = leaves[at]
            goes_right = X[at, np.uint32(feature[node])] > threshold[node]
            child = np.uint32(left[node] + goes_right)
            leaves[at], moving[kept] = child, at
            kept += np.uint64(feature[child] >= 0)
        count = kept


@compiled()
def _links_hold(roots: np.ndarray, feature: np.ndarray, left: np.ndarray) -> bool:
    sound = True
    for root in roots:
        sound &= 0 <= root < len(feature)
    for node in range(len(feature)):
        sound &= (feature[node] < 0) | ((node < left[node]) & (left[node] < len(feature) - 1))
    return sound


@compiled()
def _split_gains(
    feature: np.ndarray, left: np.ndarray, value: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    means, gains = value.copy(), np.zeros(len(value))
    for node in range(len(value) - 1, -1, -1):
        if feature[node] >= 0:
            child = left[node]
            low, high = np.float64(weight[child]), np.float64(weight[child + 1])
            if low + high > 0:
                means[node] = (low * means[child] + high * means[child + 1]) / (low + high)
                gains[node] = low * high / (low + high) * (means[child] - means[child + 1]) ** 2
    return gains
