"""Shapley values of our models and of scikit-learn's, by shap's conventions."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, preprocessing, svm
from sklearn.base import OneToOneFeatureMixin
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, validate_data

from matlens.errors import MatlensError
from matlens.estimators.base import ModelEstimator
from matlens.estimators.transformer import Descriptors
from matlens.explain.shapley.games import pairs_from_coalitions, with_main_effects
from matlens.explain.shapley.kernel_values import kernel_shapley, kernel_worths
from matlens.explain.shapley.sampling import enumerates, sampled_shapley, sampled_worths
from matlens.explain.shapley.tree_values import tree_interactions, tree_shapley
from matlens.learners.kernels.machines import KernelMachine, machine_from_sklearn
from matlens.learners.trees.importing import SKLEARN_TREES, trees_from_sklearn
from matlens.learners.trees.nodes import Trees
from matlens.parallel import cores, map_threads, row_blocks

# Interactions of anything but trees need a table of all coalitions.
_MOST_PAIRED_FEATURES = 14
_BOOSTED_CLASSIFIERS = (
    ensemble.GradientBoostingClassifier,
    ensemble.HistGradientBoostingClassifier,
)


def shapley_values(model: Any, X: Any, background: Any = None) -> np.ndarray:
    """What each feature adds to each prediction, beyond the mean prediction.

    Parameters
    ----------
    model
        A fitted matlens estimator, or scikit-learn's support vector regression (RBF or linear),
        tree, forest or gradient boosting. It may end a Pipeline whose other steps scale, fill or
        select columns, or are `Descriptors`. A classifier is explained as the probability of its
        positive class; one of ours with more classes, as each class's, along a last axis.
    X
        Rows to explain, as for ``model.predict``.
    background : optional
        Rows like ``X`` that absent features are taken from. Without it, scikit-learn's trees use
        their training counts, our models their stored background, and the others ``X``.

    Returns
    -------
    array (rows, features)
        Columns follow ``features_`` for our models, and else the last step's inputs. Medians,
        blends and boosted classifiers with many features are sampled, with a warning: their
        values are approximate, but still sum exactly.
    """
    model, X, background = _last_step(model, X, background)
    with cores(None):
        if isinstance(model, ModelEstimator):
            reference = None if background is None else model.encode(background)
            explanation = model.model_.explain(model.encode(X), reference)
            return _labelled(explanation.contributions, explanation.exact)
        learner, X = _learner(model), _matrix(model, X, "X")
        if background is not None:
            background = _matrix(model, background, "background")
        if isinstance(learner, Trees):
            return tree_shapley(learner, X, background)
        return _against(learner, X, X if background is None else background)


def shapley_interactions(model: Any, X: Any) -> np.ndarray:
    """`shapley_values` split among pairs of features, (rows, features, features).

    A pair's effect is shared between its two cells, and the diagonal holds the main effects, so
    a sum over the last axis gives ``shapley_values(model, X)``. Forests and boosted regressors may
    have any number of features; other models at most 14.
    """
    model, X, _ = _last_step(model, X, None)
    with cores(None):
        if isinstance(model, ModelEstimator):
            return _own_interactions(model, X)
        learner, X = _learner(model), _matrix(model, X, "X")
        if isinstance(learner, Trees):
            return tree_interactions(learner, X)
        return with_main_effects(_pairs(learner, X, X), _against(learner, X, X))


def _own_interactions(estimator: ModelEstimator, X: Any) -> np.ndarray:
    samples, model = estimator.encode(X), estimator.model_
    if model.target.multiclass:
        found = model.explain(samples)

        def of_class(place: int) -> np.ndarray:
            pairs = _pairs(
                lambda rows: model.evaluate(rows)[:, place], found.values, model.background
            )
            return with_main_effects(pairs, found.contributions[..., place])

        return _labelled(np.stack([*map(of_class, range(len(found.base)))], axis=-1), found.exact)
    inputs, learner = model.predictor.inputs(samples), getattr(model.predictor, "learner", None)
    routine = model.predictor.exact_shapley(inputs, model.background)
    if model.target.log or routine is None or not isinstance(learner, Trees | KernelMachine):
        learner = model.evaluate
    if isinstance(learner, Trees):
        return tree_interactions(learner, inputs, model.background)
    pairs, explanation = _pairs(learner, inputs, model.background), model.explain(samples)
    return _labelled(with_main_effects(pairs, explanation.contributions), explanation.exact)


def _against(learner: Any, X: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Interventional values of what `_learner` gives, trees apart."""
    if isinstance(learner, np.ndarray):
        return np.asarray((X - background.mean(axis=0)) * learner)
    if isinstance(learner, KernelMachine):
        return kernel_shapley(learner, X, background)
    exact = enumerates(X.shape[1], len(background))
    return _labelled(sampled_shapley(learner, X, background), exact)


def _pairs(learner: Any, X: np.ndarray, background: np.ndarray) -> np.ndarray:
    features = X.shape[1]
    if isinstance(learner, np.ndarray):
        return np.zeros((len(X), features, features))
    if features > _MOST_PAIRED_FEATURES:
        raise MatlensError(
            f"This model has {features} features, and interactions need a forest, boosted "
            f"regression trees or at most {_MOST_PAIRED_FEATURES} features. "
            "Use shapley_values, or the compact model."
        )
    worths, size = (
        (kernel_worths, 256) if isinstance(learner, KernelMachine) else (sampled_worths, 1)
    )
    parts = map_threads(
        lambda rows: pairs_from_coalitions(worths(learner, X[rows], background)),
        row_blocks(len(X), size),
    )
    return np.concatenate(parts)


def _last_step(model: Any, X: Any, background: Any) -> tuple[Any, Any, Any]:
    """The estimator inside any searches and pipelines, and the tables as it receives them."""
    try:
        check_is_fitted(model)
    except NotFittedError as error:
        raise MatlensError(f"This {type(model).__name__} is not fitted. Call fit first.") from error
    except TypeError as error:
        raise _unsupported(f"a {type(model).__name__}") from error
    if hasattr(model, "best_estimator_") and not hasattr(model, "machine_"):
        return _last_step(model.best_estimator_, X, background)
    if not isinstance(model, Pipeline):
        return model, X, background
    for name, step in model.steps[:-1]:
        if step not in (None, "passthrough"):
            _check_step(name, step)
            X = step.transform(X)
            background = None if background is None else step.transform(background)
    return _last_step(model[-1], X, background)


def _check_step(name: str, step: Any) -> None:
    """Refuse a step after which a column no longer stands for one named input."""
    keeps_columns = isinstance(step, OneToOneFeatureMixin | SelectorMixin | SimpleImputer)
    if isinstance(step, preprocessing.Normalizer) or not (
        keeps_columns or isinstance(step, Descriptors)
    ):
        raise MatlensError(
            f"The pipeline's step {name!r} ({type(step).__name__}) may mix columns. "
            "Explain the last step on its own inputs: pass model[-1] and model[:-1].transform(X)."
        )


def _learner(model: Any) -> Any:
    """`Trees`, a `KernelMachine`, a linear model's slopes, or a function to sample."""
    if hasattr(model, "machine_"):
        return model.machine_
    if isinstance(model, svm.LinearSVR):
        return np.ravel(model.coef_)
    if isinstance(model, svm.SVR | svm.NuSVR):
        return np.ravel(model.coef_) if model.kernel == "linear" else machine_from_sklearn(model)
    if isinstance(model, SKLEARN_TREES):
        return trees_from_sklearn(model)
    if not isinstance(model, _BOOSTED_CLASSIFIERS):
        raise _unsupported(f"a {type(model).__name__}")
    if len(model.classes_) != 2:
        raise MatlensError(f"The model has {len(model.classes_)} classes. Explain one with two.")
    names = getattr(model, "feature_names_in_", None)
    return lambda X: model.predict_proba(pd.DataFrame(X, columns=names))[:, 1]


def _matrix(model: Any, table: Any, name: str) -> np.ndarray:
    """Finite numbers in the columns that ``model`` was fitted on."""
    try:
        return np.asarray(validate_data(model, table, reset=False, dtype=np.float64))
    except (TypeError, ValueError) as error:
        reason = str(error).split("\n")[0]
        raise MatlensError(
            f"{name} does not fit the model: {reason} "
            "Give rows of finite numbers, in the columns and order that it was fitted on."
        ) from error


def _labelled(values: np.ndarray, exact: bool) -> np.ndarray:
    if not exact:
        warnings.warn(
            "No exact routine fits this model: these Shapley values are approximate, from seeded "
            "sampling. Each row still sums to its prediction less the mean prediction.",
            stacklevel=3,
        )
    return values


def _unsupported(what: str) -> MatlensError:
    return MatlensError(
        f"Shapley values are not available for {what}. Pass a fitted matlens estimator, or "
        "scikit-learn's SVR, decision tree, random forest, extra trees or gradient boosting."
    )
