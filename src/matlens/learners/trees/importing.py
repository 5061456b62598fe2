"""Other libraries' trees as `Trees`."""

from typing import Any

import numpy as np
from sklearn import ensemble, tree
from sklearn.base import is_classifier
from sklearn.dummy import DummyRegressor
from sklearn.utils.validation import check_is_fitted

from matlens.errors import MatlensError
from matlens.learners.trees.nodes import Trees, join_trees

_SINGLE = (tree.DecisionTreeRegressor, tree.DecisionTreeClassifier)
_FORESTS = (
    ensemble.RandomForestRegressor,
    ensemble.RandomForestClassifier,
    ensemble.ExtraTreesRegressor,
    ensemble.ExtraTreesClassifier,
)
SKLEARN_TREES = (
    *_SINGLE,
    *_FORESTS,
    ensemble.GradientBoostingRegressor,
    ensemble.HistGradientBoostingRegressor,
)


def trees_from_sklearn(model: Any) -> Trees:
    """Trees that predict as a fitted model of `SKLEARN_TREES` does, on rows with no gaps.

    A two-class tree or forest gives the probability of its second class. A model whose output
    is not a mean or a sum of trees, such as a boosted classifier, raises `MatlensError`.
    """
    if not isinstance(model, SKLEARN_TREES):
        raise _refusal(model, "is not a tree, a forest or a boosted regressor")
    check_is_fitted(model)
    if getattr(model, "n_outputs_", 1) != 1:
        raise _refusal(model, f"has {model.n_outputs_} targets, not one")
    if is_classifier(model) and len(model.classes_) != 2:
        raise _refusal(model, f"has {len(model.classes_)} classes, not two")
    if isinstance(model, _SINGLE):
        return _from_tree(model.tree_)
    if isinstance(model, _FORESTS):
        return join_trees([_from_tree(member.tree_) for member in model.estimators_])
    if isinstance(model, ensemble.GradientBoostingRegressor):
        return _from_gradient_boosting(model)
    return _from_histogram_boosting(model)


def _linked_tree(
    feature: np.ndarray,
    threshold: np.ndarray,
    children: np.ndarray,
    value: np.ndarray,
    weight: np.ndarray,
) -> Trees:
    """One tree from nodes that name both ``children`` (nodes, 2); ``feature`` < 0 at leaves.

    The root comes first, and each node that splits comes before any such node beneath it.
    """
    splits = feature >= 0
    order = np.concatenate([[0], children[splits].ravel()]).astype(np.intp)
    left = (2 * np.cumsum(splits) - 1) * splits
    return Trees(
        np.zeros(1, np.int32),
        np.where(splits, feature, -1)[order].astype(np.int32),
        threshold[order].astype(np.float32),
        left[order].astype(np.int32),
        value[order].astype(np.float64),
        weight[order].astype(np.float32),
    )


def _round_down(thresholds: np.ndarray) -> np.ndarray:
    """Float32 thresholds that split float32 inputs exactly as the float64 ones do."""
    nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


def _from_tree(nodes: Any, scale: float = 1.0) -> Trees:
    return _linked_tree(
        nodes.feature,
        _round_down(nodes.threshold),
        np.column_stack([nodes.children_left, nodes.children_right]),
        scale * nodes.value[:, 0, -1],
        nodes.weighted_n_node_samples,
    )


def _from_gradient_boosting(model: Any) -> Trees:
    if isinstance(model.init_, DummyRegressor):
        offset = float(model.init_.constant_.item())
    elif model.init_ == "zero":
        offset = 0.0
    else:
        raise _refusal(model, f"starts from a {type(model.init_).__name__}, not a constant")
    parts = [_from_tree(member.tree_, model.learning_rate) for member in model.estimators_[:, 0]]
    return join_trees(parts, "sum", offset)


def _from_histogram_boosting(model: Any) -> Trees:
    if model.loss in ("poisson", "gamma"):
        raise _refusal(model, f"has the loss {model.loss!r}, whose trees add up to a logarithm")
    if model.is_categorical_ is not None:
        raise _refusal(model, "splits on categories")
    # scikit-learn has no public view of these trees. They compare in float64, and a threshold may
    # equal a training value, so it is rounded as the inputs are: to the nearest float32.
    parts = [
        _linked_tree(
            np.where(nodes["is_leaf"], -1, nodes["feature_idx"].astype(int)),
            nodes["num_threshold"],
            np.column_stack([nodes["left"], nodes["right"]]),
            nodes["value"],
            nodes["count"],
        )
        for nodes in (predictor.nodes for (predictor,) in model._predictors)
    ]
    return join_trees(parts, "sum", float(model._baseline_prediction.item()))


def _refusal(model: Any, reason: str) -> MatlensError:
    return MatlensError(
        f"This {type(model).__name__} {reason}, so it cannot be read as plain trees. "
        "Explain it with a background table instead."
    )
