"""Forests and boosted trees as flat arrays."""

from typing import Literal

import numpy as np

from matlens.records import record


@record("trees")
class Trees:
    """Nodes of many trees. A row goes to ``left`` when ``float32(x[feature]) <= threshold``.

    Attributes
    ----------
    roots : int32 array (trees,)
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
    combine: Literal["mean", "median", "sum"] = "mean"
    offset: float = 0.0
