"""Fitting the compact model."""

from dataclasses import replace
from functools import partial

import numpy as np

from matlens.learners.normalisation import fit_normalised
from matlens.learners.preparation import column_medians, fill_missing
from matlens.learners.trees.forests import grow_forest
from matlens.learners.trees.nodes import Trees
from matlens.models.compact.details import describe
from matlens.models.compact.predictor import CompactPredictor, predict_with_spread, read_terms
from matlens.models.contract import Fit, HeldOut, Settings
from matlens.parallel import map_threads, row_blocks
from matlens.selection.choice import constant_error, difference, race
from matlens.selection.contenders import (
    GAUSSIAN_PROCESS,
    LEARNERS,
    MEAN_TREES,
    MEDIAN_TREES,
    ROUGH_PROCESS,
    Fitted,
    check_options,
    suitable_learners,
)
from matlens.selection.pools import Pool, Table
from matlens.selection.recurring.descriptors import MOST_DESCRIPTORS, recurring_descriptors
from matlens.selection.recurring.subset import recurring_subset
from matlens.selection.sweep import Choice, Sweep
from matlens.tables.inputs.samples import Samples
from matlens.validation.calibration import Platt, fit_platt
from matlens.validation.splits import fold_pairs, group_folds, sample_rows
from matlens.wording import counted

_FINAL_TREES = {"quick": 64, "normal": 128, "thorough": 256}
_CHEAP_TREES = 32
_SPREAD_ROWS = 10_000
_FOLDS, _TRIAL_TREES = {"quick": 3, "normal": 4, "thorough": 8}, 24
# Up to this many rows the choice of descriptors flatters the error, so each inner fold repeats it.
_NESTED_ROWS, _NESTED_HALVES = 1200, 128
_LEAST_GAIN = 0.03
_RECURRING = "recurring"
_TREES = (MEAN_TREES, MEDIAN_TREES)
# The judge that chose the columns is much like a process, so they flatter one. And the smooth
# process strays further on new chemistry than the rough. For values each must win by this factor.
_PROCESSES, _MARGIN = (ROUGH_PROCESS, GAUSSIAN_PROCESS), 0.94
# Beyond this many rows the forest is halved, and a twentieth of the groups calibrates it.
_LARGE_TABLE = 20_000
_BLOCK_ROWS = 4096
# A forest keeps its exact Shapley values unless calibration lowers its Brier score by this share.
_CALIBRATION_GAIN = 0.02


def fit_compact(
    samples: Samples,
    y: np.ndarray,
    groups: np.ndarray,
    settings: Settings,
    max_features: int = MOST_DESCRIPTORS,
    learner: str | None = None,
) -> Fit:
    """Choose at most ``max_features`` descriptors, and fit ``learner`` or the best one to them."""
    check_options(max_features, learner, len(y), settings.classify)
    found = recurring_descriptors(
        samples,
        y,
        groups,
        settings.classify,
        settings.effort,
        settings.seed,
        max_features,
        settings.work,
    )
    rows, columns = found.rows, found.subset.columns
    terms, sampled = (columns, found.bases[columns], found.factors[columns]), len(rows) < len(y)
    sweep = _inner_sweep(found.table, columns, settings, nested=False)
    choice = Choice(_RECURRING, learner or "", len(columns))
    choice = choice if learner else _best_learner(sweep, choice, len(y))
    name = choice.learner
    X = _read_in_blocks(samples, terms) if sampled else found.table.X[:, columns]
    trees = _FINAL_TREES[settings.effort] // (2 if len(y) > _LARGE_TABLE else 1)
    held_out = HeldOut(rows[:0], *np.zeros((2, 0)))
    if settings.final or settings.classify:
        if len(y) <= _NESTED_ROWS:
            sweep = _inner_sweep(found.table, columns, settings, nested=True)
        spare = _spare_groups(name, X, y, groups, settings) if len(y) > _LARGE_TABLE else None
        held_out = spare or _inner_folds(sweep, choice, rows, y, settings)
    fills = column_medians(X)
    X = fill_missing(X, fills)
    predictor = CompactPredictor(
        tuple(found.features[column] for column in columns),
        *terms,
        fills,
        name,
        _fit_learner(name, X, y, groups, settings, trees),
        _calibration(name, held_out.predictions, y[held_out.rows]) if settings.classify else None,
        None if settings.classify else grow_spread_trees(name, X, y, settings),
        -np.inf if settings.classify or settings.log or y.min() < 0 else 0.0,
    )
    if not settings.final:
        return Fit(predictor, held_out, {"method": f"is {LEARNERS[name].words}"})
    held_out = replace(held_out, predictions=np.maximum(held_out.predictions, predictor.floor))
    if predictor.calibration:
        held_out = replace(held_out, predictions=predictor.calibration.apply(held_out.predictions))
    beats_constant = sweep.losses([choice]).mean() < (1 - _LEAST_GAIN) * constant_error(sweep)
    details = describe(found, name, bool(beats_constant))
    note = (
        f"The compact model's descriptors and learner were chosen on {counted(len(rows), 'row')} "
        "drawn at random; it was then fitted on all."
    )
    return Fit(predictor, held_out, details, (note,) if sampled else (), found.drivers())


def refit_learner(
    predictor: CompactPredictor, X: np.ndarray, y: np.ndarray, settings: Settings
) -> CompactPredictor:
    """The predictor with a cheap learner of its kind, to `evaluate` on columns like ``X``'s."""
    name, groups = predictor.learner_name, np.arange(len(y))
    return replace(predictor, learner=_fit_learner(name, X, y, groups, settings, _CHEAP_TREES))


def _inner_sweep(table: Table, columns: np.ndarray, settings: Settings, nested: bool) -> Sweep:
    """Inner folds on these ``columns`` or, if ``nested``, on as many that each fold chooses."""
    halves = 2 * round(settings.work * _NESTED_HALVES / 2)

    def prepare(part: Table) -> Pool:
        own = recurring_subset(part, len(columns), halves).columns if nested else columns
        return Pool(part.X[:, own], part.y, part.groups, part.obscurity[own], columns=own)

    pairs = fold_pairs(
        group_folds(table.groups, settings.folds(_FOLDS[settings.effort]), table.seed)
    )
    in_order = {_RECURRING: lambda pool: np.arange(len(pool.columns))}
    trees = _CHEAP_TREES if len(table.y) <= _NESTED_ROWS else _TRIAL_TREES
    return Sweep(table, pairs, prepare, in_order, trees)


def _best_learner(sweep: Sweep, choice: Choice, rows: int) -> Choice:
    """Extra trees or a Gaussian process, unless another wins clearly on a large table."""
    classify, large = sweep.table.classify, rows > _NESTED_ROWS
    entries = {name: choice._replace(learner=name) for name in suitable_learners(rows, classify)}

    def errors(rivals: list[Choice], folds: int | None = None) -> np.ndarray:
        return np.asarray(np.nansum(sweep.losses(rivals, folds) * sweep.table.weights(), axis=1))

    def leader(rivals: list[Choice]) -> Choice:
        """On a large table, those that trail after half the folds run no further."""
        return rivals[errors(rivals, len(sweep.pairs) // 2 if large else None).argmin()]

    best = race(sweep, [entries.pop(name) for name in _TREES if name in entries])[0]
    for process in (entries[name] for name in _PROCESSES if name in entries):
        if leader([best, process]) == process:
            ours, theirs = errors([best, process])
            best = process if theirs < (1 if classify else _MARGIN) * ours else best
    other = leader([best, *entries.values()]) if large else best
    return other if other != best and difference(sweep, other, best).upper < 0 else best


def _fit_learner(
    name: str, X: np.ndarray, y: np.ndarray, groups: np.ndarray, settings: Settings, trees: int
) -> Fitted:
    def fit(X: np.ndarray, y: np.ndarray) -> Fitted:
        return LEARNERS[name].fit(X, y, groups, settings.seed, trees)

    if settings.classify:
        # No finite table justifies certainty.
        return fit(X, (y * len(y) + 1) / (len(y) + 2))
    return fit_normalised(fit, X, y, settings.log)


def grow_spread_trees(name: str, X: np.ndarray, y: np.ndarray, settings: Settings) -> Trees | None:
    """Trees that measure uncertainty for a learner that is no forest."""
    if LEARNERS[name].forest:
        return None
    rows = sample_rows(len(y), _SPREAD_ROWS, settings.seed)
    grow = partial(grow_forest, trees=_CHEAP_TREES, seed=settings.seed)
    return fit_normalised(grow, X[rows], y[rows], settings.log)


def _calibration(name: str, outputs: np.ndarray, y: np.ndarray) -> Platt | None:
    platt = fit_platt(outputs, y)
    before, after = (np.mean((values - y) ** 2) for values in (outputs, platt.apply(outputs)))
    return None if LEARNERS[name].forest and after > (1 - _CALIBRATION_GAIN) * before else platt


def _read_in_blocks(samples: Samples, terms: tuple[np.ndarray, ...]) -> np.ndarray:
    """`read_terms`, without ever holding all of the matrix."""
    blocks = row_blocks(len(samples), _BLOCK_ROWS)
    return np.concatenate(map_threads(lambda rows: read_terms(samples.take(rows), *terms), blocks))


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
    return predict_with_spread(learner, grow_spread_trees(name, known, y, settings), held)


def _inner_folds(
    sweep: Sweep, choice: Choice, rows: np.ndarray, y: np.ndarray, settings: Settings
) -> HeldOut:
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
