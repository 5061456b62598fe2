"""What a study says about the compact model: importances and interactions."""

from typing import cast

import numpy as np
import pandas as pd

from matlens.explain.importances import agreement, importance_shares, refitted_importances
from matlens.explain.shapley.sampling import enumerates, sampled_shapley
from matlens.explain.shapley.summaries import (
    dependence_table,
    importance_table,
    interaction_table,
    shapley_table,
)
from matlens.explain.shapley.tree_values import tree_interactions
from matlens.learners.normalisation import Normalisation
from matlens.learners.trees.forests import grow_forest
from matlens.learners.trees.nodes import Trees, impurity_importance
from matlens.models.compact.predictor import CompactPredictor
from matlens.models.contract import Settings
from matlens.models.model import Model
from matlens.storage.records import record
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import Pairs, sample_rows, sampled_pairs

_SHAPLEY_ROWS = {"quick": 150, "normal": 300, "thorough": 1000}
_REFIT_ROWS = {"quick": 600, "normal": 1500, "thorough": 5000}
# A summary averages over rows, so each row can do with fewer predictions than it gets alone.
_EVALUATIONS = 512


@record("explanation_evidence")
class Evidence:
    """The explanation of a compact model.

    Attributes
    ----------
    tables
        ``shapley``, ``shapley_importance``, ``dependence``, ``ablation``, ``importances`` and
        ``importance_agreement``; for trees also ``interactions``.
    exact
        Whether the Shapley values are exact rather than sampled.
    interactions_of
        What the interaction values add up to where that is not the prediction, else empty.
    notes
        Sentences that a reader must see.
    """

    tables: dict[str, pd.DataFrame]
    exact: bool
    interactions_of: str
    notes: tuple[str, ...]


def explain_compact(
    model: Model,
    samples: Samples,
    measured: np.ndarray,
    groups: np.ndarray,
    pairs: Pairs,
    settings: Settings,
) -> Evidence:
    """Explain ``model``, with refits on the study's folds, ``pairs``."""
    predictor, y = cast(CompactPredictor, model.predictor), model.target.to_fitted(measured)
    names, learner = [f.label for f in predictor.features], predictor.learner
    shown = sample_rows(len(y), _SHAPLEY_ROWS[settings.effort], settings.seed)
    X = predictor.inputs(samples.take(shown))
    contributions, exact = _contributions(model, X, settings.seed)
    tables = {
        "shapley": shapley_table(names, X, contributions),
        "shapley_importance": importance_table(names, X, contributions),
        "dependence": dependence_table(names, X, contributions),
    }
    if isinstance(learner, Trees) and len(names) > 1:
        tables["interactions"] = interaction_table(names, tree_interactions(learner, X))
    for name in ("shapley", "dependence"):
        tables[name] = tables[name].assign(row=shown[tables[name]["row"]])
    shapley = abs(contributions).mean(axis=0)
    tables |= _importances(predictor, samples, y, groups, pairs, shapley, settings)
    return Evidence(tables, exact, _raw_output(model, learner), _notes(len(y), settings))


def _contributions(model: Model, X: np.ndarray, seed: int) -> tuple[np.ndarray, bool]:
    """Shapley values, and whether they are exact.

    They are of the logarithm where that was fitted, or the largest rows would swamp the summary.
    """
    values = model.predictor.exact_shapley(X, model.background)
    if values is not None:
        return values, True
    values = sampled_shapley(model.predictor.evaluate, X, model.background, seed, _EVALUATIONS)
    return values, enumerates(X.shape[1], len(model.background), _EVALUATIONS)


def _importances(
    predictor: CompactPredictor,
    samples: Samples,
    y: np.ndarray,
    groups: np.ndarray,
    pairs: Pairs,
    shapley: np.ndarray,
    settings: Settings,
) -> dict[str, pd.DataFrame]:
    """The ablation, and four importances side by side."""
    from matlens.models.compact.training import refit_learner

    rows = sample_rows(len(y), _REFIT_ROWS[settings.effort], settings.seed)
    X, y = predictor.inputs(samples.take(rows)), y[rows]
    names = [feature.label for feature in predictor.features]
    ablation, permutation = refitted_importances(
        lambda X, y: refit_learner(predictor, X, y, settings).evaluate,
        X,
        y,
        groups[rows],
        sampled_pairs(pairs, rows),
        names,
        settings.classify,
        settings.seed,
    )
    trees = predictor.learner
    if not isinstance(trees, Trees):
        unit_free = Normalisation.of(y, settings.log).apply(y)
        trees = grow_forest(X, unit_free, trees=50, seed=settings.seed)
    shares = importance_shares(
        names,
        {
            "impurity": impurity_importance(trees, len(names)),
            "permutation": permutation,
            "Shapley": shapley,
            "drop-column": ablation["rise"].to_numpy()[1:],
        },
    )
    return {"ablation": ablation, "importances": shares, "importance_agreement": agreement(shares)}


def _raw_output(model: Model, learner: object) -> str:
    """What a tree learner's interaction values add up to, where that is not the prediction."""
    if model.target.classify:
        return "the trees' score before it becomes a probability"
    of_median = isinstance(learner, Trees) and learner.combine == "median"
    parts = ["the mean of the trees, not the median that is predicted"] * of_median
    return ", and ".join(parts + ["the logarithm of the target"] * model.target.log)


def _notes(rows: int, settings: Settings) -> tuple[str, ...]:
    limits = {
        "Shapley values": _SHAPLEY_ROWS[settings.effort],
        "ablation and permutation": _REFIT_ROWS[settings.effort],
    }
    sampled = [f"{limit:,} for {name}" for name, limit in limits.items() if limit < rows]
    note = f"The compact model is explained on random samples of the rows: {', '.join(sampled)}."
    return (note,) if sampled else ()
