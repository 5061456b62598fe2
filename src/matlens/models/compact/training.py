"""Fitting the compact model."""

from dataclasses import replace
from functools import partial

import numpy as np

from matlens.learners.normalisation import fit_normalised
from matlens.learners.preparation import column_medians, fill_missing
from matlens.learners.trees.forests import grow_forest
from matlens.learners.trees.nodes import Trees
from matlens.models.compact.details import describe
from matlens.models.compact.predictor import CompactPredictor, predict_with_spread
from matlens.models.contract import Effort, Fit, HeldOut, Settings
from matlens.parallel import map_threads, row_blocks
from matlens.selection.contenders import LEARNERS, Fitted, suitable_learners
from matlens.selection.inner_search import Plan, Selection, race_winner, search, search_table
from matlens.tables.audit.findings import counted
from matlens.tables.inputs.samples import Samples
from matlens.validation.calibration import Platt, fit_platt
from matlens.validation.splits import group_folds, sample_rows

_SEARCH_ROWS = {"quick": 2500, "normal": 5000, "thorough": 15_000}
_FINAL_TREES = {"quick": 64, "normal": 128, "thorough": 256}
_CHEAP_TREES = 32
_SPREAD_ROWS = 10_000
_ROWS_PER_FEATURE = 4
# Kernels suit small tables, and elimination by held-out error needs more than a few rows.
_SMALL_TABLE, _MEDIUM_TABLE = 400, 1200
# Beyond this many rows the forest is halved, and a twentieth of the groups calibrates it.
_LARGE_TABLE = 20_000
_BLOCK_ROWS = 4096
# A forest keeps its exact Shapley values unless calibration lowers its Brier score by this share.
_CALIBRATION_GAIN = 0.02


def fit_compact(
    samples: Samples, y: np.ndarray, groups: np.ndarray, settings: Settings, max_features: int = 10
) -> Fit:
    """Choose at most ``max_features`` descriptors and a learner on inner folds, and fit it."""
    rows = sample_rows(len(y), _SEARCH_ROWS[settings.effort], settings.seed)
    sampled, features = len(rows) < len(y), samples.layout.features
    searched = samples.take(rows) if sampled else samples
    table = search_table(searched, y[rows], groups[rows], settings.classify, settings.seed)
    finalists = partial(race_winner, learners=suitable_learners(len(y), settings.classify))
    selection = search(table, _plan(len(y), settings.effort, max_features), finalists)
    columns, name = selection.columns, selection.choice.learner
    X = _read_columns(samples, columns) if sampled else table.X[:, columns]
    trees = _FINAL_TREES[settings.effort] // (2 if len(y) > _LARGE_TABLE else 1)
    held_out = _spare_groups(name, X, y, groups, settings) if len(y) > _LARGE_TABLE else None
    held_out = held_out or _inner_folds(selection, rows, y, settings)
    fills = column_medians(X)
    X = fill_missing(X, fills)
    predictor = CompactPredictor(
        tuple(features[column] for column in columns),
        columns,
        fills,
        name,
        _fit_learner(name, X, y, groups, settings, trees),
        _calibration(name, held_out.predictions, y[held_out.rows]) if settings.classify else None,
        None if settings.classify else _spread_trees(name, X, y, settings),
        -np.inf if settings.classify or settings.log or y.min() < 0 else 0.0,
    )
    held_out = replace(held_out, predictions=np.maximum(held_out.predictions, predictor.floor))
    if predictor.calibration:
        held_out = replace(held_out, predictions=predictor.calibration.apply(held_out.predictions))
    details = describe(selection, features, 1.0 if settings.classify else float(y[rows].std()))
    note = (
        f"The compact model's descriptors and learner were chosen on {counted(len(rows), 'row')} "
        "drawn at random; it was then fitted on all."
    )
    return Fit(predictor, held_out, details, (note,) if sampled else ())


def refit_learner(
    predictor: CompactPredictor, X: np.ndarray, y: np.ndarray, settings: Settings
) -> CompactPredictor:
    """The predictor with a cheap learner of its kind, to `evaluate` on columns like ``X``'s."""
    name, groups = predictor.learner_name, np.arange(len(y))
    return replace(predictor, learner=_fit_learner(name, X, y, groups, settings, _CHEAP_TREES))


def _plan(rows: int, effort: Effort, wanted: int) -> Plan:
    wanted = min(wanted, max(2, rows // _ROWS_PER_FEATURE))
    small, medium = rows <= _SMALL_TABLE, rows <= _MEDIUM_TABLE
    if effort == "thorough":
        return Plan(wanted, 10 if medium else 5, 48, 3000, 400, 2500)
    # Beside the final fit of a large table, a fuller search costs little.
    if effort == "quick" and rows <= _LARGE_TABLE:
        return Plan(wanted, 3, 16, 400, 160 * medium, 0)
    folds, kernel_rows = 5 if small else 4 if medium else 3, 250 if medium else 128
    return Plan(wanted, folds, 24, 800, kernel_rows, 0 if small else 1200)


def _fit_learner(
    name: str, X: np.ndarray, y: np.ndarray, groups: np.ndarray, settings: Settings, trees: int
) -> Fitted:
    def fit(X: np.ndarray, y: np.ndarray) -> Fitted:
        return LEARNERS[name].fit(X, y, groups, settings.seed, trees)

    if settings.classify:
        # No finite table justifies certainty.
        return fit(X, (y * len(y) + 1) / (len(y) + 2))
    return fit_normalised(fit, X, y, settings.log)


def _spread_trees(name: str, X: np.ndarray, y: np.ndarray, settings: Settings) -> Trees | None:
    if LEARNERS[name].forest:
        return None
    rows = sample_rows(len(y), _SPREAD_ROWS, settings.seed)
    grow = partial(grow_forest, trees=_CHEAP_TREES, seed=settings.seed)
    return fit_normalised(grow, X[rows], y[rows], settings.log)


def _calibration(name: str, outputs: np.ndarray, y: np.ndarray) -> Platt | None:
    platt = fit_platt(outputs, y)
    before, after = (np.mean((values - y) ** 2) for values in (outputs, platt.apply(outputs)))
    return None if LEARNERS[name].forest and after > (1 - _CALIBRATION_GAIN) * before else platt


def _read_columns(samples: Samples, columns: np.ndarray) -> np.ndarray:
    """Some columns of the matrix, without ever holding all of it."""
    blocks = row_blocks(len(samples), _BLOCK_ROWS)
    return np.concatenate(map_threads(lambda rows: samples.take(rows).matrix[:, columns], blocks))


def _held_out(
    name: str,
    known: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray,
    held: np.ndarray,
    settings: Settings,
) -> tuple[np.ndarray, np.ndarray]:
    """Outputs and spreads for the rows ``held``, from a cheap fit to the rows ``known``."""
    learner = _fit_learner(name, known, y, groups, settings, _CHEAP_TREES)
    if settings.classify:
        return learner.predict(held), np.zeros(len(held))
    return predict_with_spread(learner, _spread_trees(name, known, y, settings), held)


def _inner_folds(
    selection: Selection, rows: np.ndarray, y: np.ndarray, settings: Settings
) -> HeldOut:
    """Each inner fold with the descriptors that its own training rows chose."""
    sweep, choice = selection.sweep, selection.choice
    predictions, spreads = np.zeros((2, len(rows)))

    def fill(fold: int) -> None:
        (train, test), (known, held) = sweep.pairs[fold], sweep.inputs(choice, fold)
        predictions[test], spreads[test] = _held_out(
            choice.learner, known, y[rows[train]], sweep.table.groups[train], held, settings
        )

    map_threads(fill, range(len(sweep.pairs)))
    return HeldOut(rows, predictions, spreads)


def _spare_groups(
    name: str, X: np.ndarray, y: np.ndarray, groups: np.ndarray, settings: Settings
) -> HeldOut | None:
    """Inner folds of a small sample would overstate the errors of a fit to all rows."""
    folds = group_folds(groups, 20, settings.seed)
    spare = folds == folds.max()
    if folds.max() < 19 or spare.sum() < 500:
        return None
    X = fill_missing(X, column_medians(X[~spare]))
    found = _held_out(name, X[~spare], y[~spare], groups[~spare], X[spare], settings)
    return HeldOut(np.flatnonzero(spare), *found)
