"""Exact Shapley values of the learners that have them."""

import numpy as np

from matlens.explain.shapley.kernel_values import kernel_shapley
from matlens.explain.shapley.tree_values import tree_shapley
from matlens.learners.kernels.machines import KernelMachine
from matlens.learners.trees.nodes import Trees


def exact_shapley(
    learner: object, X: np.ndarray, background: np.ndarray | None = None
) -> np.ndarray | None:
    """Shapley values (rows, features), or None where no exact routine fits, as for a median.

    With a ``background`` they are interventional. Without one, trees use their training counts
    and a kernel machine uses ``X``.
    """
    if isinstance(learner, KernelMachine):
        reference = X if background is None else background
        return kernel_shapley(learner, np.asarray(X, float), np.asarray(reference, float))
    if isinstance(learner, Trees) and learner.combine != "median":
        return tree_shapley(learner, X, background)
    return None
