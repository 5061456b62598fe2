"""Fitting the ensemble: the most accurate model on offer."""

from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.learners.normalisation import Normalisation
from matlens.learners.preparation import column_medians
from matlens.models.contract import Fit, HeldOut, Predictor, Settings
from matlens.models.ensemble.blending import fit_blend, is_familiar
from matlens.models.ensemble.gate import fit_gated, has_mass_at_zero
from matlens.models.ensemble.members import BUDGETS, Budget, Task, Views, leading_columns
from matlens.models.ensemble.predictor import Ensemble, Inputs
from matlens.models.law.predictor import LawPredictor
from matlens.models.law.training import fit_law, rough_error
from matlens.parallel import map_threads, row_blocks
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import Pairs, default_groups, group_folds, sample_rows
from matlens.wording import listed

_INNER_FOLDS = 5
_BLOCK_ROWS = 4096
# Only trees read a table larger than this, and they need no more than single precision.
_DOUBLE_PRECISION_ROWS = 10_000
_SCOUT_ROWS = 12_000
_LARGE_TABLE_DESCRIPTORS = 96
# How many times its training range an input is extrapolated.
_REACH = 10
_LAW_TERMS, _CLEARLY_BETTER = 4, 0.75
_TEACHER = Budget(rows=20_000, held_rows=40, kernel_rows=600, trees=30, rounds=100, nodes=400_000)


def fit_ensemble(samples: Samples, y: np.ndarray, groups: np.ndarray, settings: Settings) -> Fit:
    """Fit forests, boosting and kernel models, and blend them on inner folds of whole groups.

    ``details["members"]`` lists what was tried: each ``member``, the ``part`` that it predicts
    ("value", "class" or "not zero"), its ``error`` on the inner folds and its ``weight``.
    """
    budget = BUDGETS[settings.effort].scaled(settings.work)
    fit = _fit(samples, y, groups, settings, budget)
    if settings.classify or len(samples.layout.roles.numbers) < 2:
        return fit
    # Trees miss a pure product of columns. Where a law does clearly better, its terms join them.
    unit_free = Normalisation.of(y, settings.log).apply(y)
    to_beat = _CLEARLY_BETTER * cast(Ensemble, fit.predictor).typical_error
    if rough_error(samples, unit_free, _LAW_TERMS) > to_beat:
        return fit
    quick = Settings(effort="quick", work=0.5)
    law = cast(LawPredictor, fit_law(samples, unit_free, groups, quick, _LAW_TERMS).predictor)
    if not law.equation.terms or law.equation.error > to_beat:
        return fit
    return _fit(samples, y, groups, settings, budget, replace(law, front=(law.equation,), chosen=0))


def fit_teacher(samples: Samples, y: np.ndarray, settings: Settings) -> Predictor:
    """A small ensemble that is quick to fit and to ask, for labelling made-up compositions."""
    groups = default_groups(samples)
    groups = groups if groups.any() else np.arange(len(y))
    if own := samples.formula_parts:
        # Made-up compositions keep no pattern, so the teacher must not lean on one.
        parts = (part.unknown(len(y)) if part in own else part for part in samples.parts)
        samples = replace(samples, parts=tuple(parts))
    # A pupil errs far more than its teacher. Only on many rows does a better teacher show.
    careful = settings.effort != "quick" and len(y) > _TEACHER.kernel_rows
    budget = _TEACHER.scaled(settings.work)
    if careful:
        budget = replace(budget, trees=2 * budget.trees, rounds=2 * budget.rounds)
    budget = replace(budget, held_rows=max(budget.held_rows, len(y) // 9))
    return _fit(samples, y, groups, settings, budget, gated=careful).predictor


def _fit(
    samples: Samples,
    y: np.ndarray,
    groups: np.ndarray,
    settings: Settings,
    budget: Budget,
    law: LawPredictor | None = None,
    gated: bool = True,
) -> Fit:
    rows, notes = sample_rows(len(y), budget.rows, settings.seed), []
    if len(rows) < len(y):
        notes.append(
            f"The ensemble was fitted on {len(rows):,} of {len(y):,} rows, drawn at random."
        )
        samples = samples.take(rows)
    unit = Normalisation.of(y, settings.log)
    y, groups = unit.apply(y[rows]), groups[rows]
    pairs = _inner_pairs(groups, budget, settings.seed)
    reader = _narrowed(_learn_inputs(samples), samples, y, pairs, settings.seed)
    if law:
        terms = [Feature(name) for name in law.term_columns(samples.take(slice(1)))]
        reader = replace(reader, features=(*reader.features, *terms), law=law)
    task = Task(_read_all(reader, samples), y, groups, settings.classify, settings.seed)
    views = Views.of(reader.features)
    low, high = task.X.min(axis=0), task.X.max(axis=0)
    bounds = np.array([low - _REACH * (high - low), high + _REACH * (high - low)], float)
    if gated and has_mass_at_zero(task, pairs):
        parts, gates = fit_gated(task, pairs, views, budget)
        final, *inner = map(partial(Ensemble, reader, bounds), parts["value"].blends, gates)
        notes.append(
            f"{np.mean(task.y == 0):.0%} of the values are exactly zero, so the ensemble first "
            "predicts whether a value is zero, and then its size."
        )
    else:
        blended = fit_blend(task, pairs, views, budget)
        parts = {"class" if task.classify else "value": blended}
        final, *inner = map(partial(Ensemble, reader, bounds), blended.blends)
    tried = [blended.members.assign(part=part) for part, blended in parts.items()]
    tried[0]["error"] *= unit.scale
    details = {"members": pd.concat(tried, ignore_index=True), "method": _method(tried[0], final)}
    final, held = _held_out(samples, task, pairs, final, inner)
    held = HeldOut(rows[held.rows], unit.restore(held.predictions), unit.scale * held.spreads)
    return Fit(replace(final, scale=unit.scale, offset=unit.offset), held, details, tuple(notes))


def _method(members: pd.DataFrame, ensemble: Ensemble) -> str:
    """The clause that follows "The ensemble" in a methods paragraph."""
    used = members[members["weight"] > 0].sort_values("weight", ascending=False, kind="stable")
    shares = [f"{row.member} ({row.weight:.0%})" for row in used.itertuples()]
    trend = "" if ensemble.blend.trend is None else ", fitted to the residuals of a linear trend"
    gate = "" if ensemble.gate is None else ", after a classifier for values that are exactly zero"
    if len(used) == 1:
        return f"uses {used['member'].item()} alone, as no blend did better{trend}{gate}"
    return f"is a blend of {listed(shares, len(shares))}{trend}{gate}"


def _learn_inputs(samples: Samples) -> Inputs:
    """Keep the columns that vary, and flag the gaps of those that have some."""
    layout = samples.layout
    features, start = layout.features, len(layout.descriptors)
    blocks = row_blocks(len(samples), _BLOCK_ROWS)

    def summary(rows: slice) -> np.ndarray:
        matrix = (samples if len(blocks) == 1 else samples.take(rows)).matrix
        return np.array([np.fmin.reduce(matrix), np.fmax.reduce(matrix), column_medians(matrix)])

    lows, highs, medians = np.stack(map_threads(summary, blocks), axis=1)
    low, high = np.fmin.reduce(lows), np.fmax.reduce(highs)
    # Descriptors that differ only by rounding are constant. A user's column has no known scale.
    noise = np.where(np.arange(len(features)) < start, 1e-9, 0.0)
    varies = high - low > noise
    # A column for each support as well would mostly tell which paper a row is from.
    varies[samples.described_labels()] = False
    columns = np.flatnonzero(varies) if varies.any() else np.zeros(1, np.intp)
    # A descriptor that is unknown, as an enthalpy can be, counts as typical.
    fills = np.where(np.arange(len(features)) < start, np.median(medians, axis=0), 0.0)
    fills[start : start + len(layout.numbers)] = column_medians(samples.numbers)
    blank = np.isnan(samples.numbers)
    gapped = start + np.flatnonzero(blank.any(axis=0) & ~blank.all(axis=0))
    flags = [
        Feature(f"{number.name} is blank", "", "category", family=number.name, dopant=number.dopant)
        for number in (features[column] for column in gapped)
    ]
    return Inputs((*(features[c] for c in columns), *flags), columns, fills[columns], gapped)


def _narrowed(reader: Inputs, samples: Samples, y: np.ndarray, pairs: Pairs, seed: int) -> Inputs:
    """For a large table, only the most useful descriptors: all would not fit the cache."""
    never_held = np.setdiff1d(np.arange(len(y)), np.concatenate([test for _, test in pairs]))
    described = reader.columns < len(samples.layout.descriptors)
    if len(never_held) < _SCOUT_ROWS or described.sum() <= _LARGE_TABLE_DESCRIPTORS:
        return reader
    rows = never_held[sample_rows(len(never_held), _SCOUT_ROWS, seed)]
    scouting = Task(reader.read(samples.take(rows)), y[rows], rows, False, seed)
    ranked, _ = leading_columns(scouting, len(reader.features))
    dropped = ranked[ranked < described.sum()][_LARGE_TABLE_DESCRIPTORS:]
    features = tuple(f for place, f in enumerate(reader.features) if place not in dropped)
    columns, fills = np.delete(reader.columns, dropped), np.delete(reader.fills, dropped)
    return Inputs(features, columns, fills, reader.gapped)


def _read_all(reader: Inputs, samples: Samples) -> np.ndarray:
    if len(samples) <= _DOUBLE_PRECISION_ROWS:
        return reader.read(samples)
    X = np.empty((len(samples), len(reader.features)), np.float32)

    def read_block(rows: slice) -> None:
        X[rows] = reader.read(samples.take(rows))

    map_threads(read_block, row_blocks(len(X), _BLOCK_ROWS))
    return X


def _inner_pairs(groups: np.ndarray, budget: Budget, seed: int) -> Pairs:
    """As many folds as it takes to hold out enough rows; of a large table, one thin fold.

    Each also holds out some rows of the groups that it trains on.
    """
    count = max(_INNER_FOLDS, len(groups) // (2 * budget.held_rows))
    folds = group_folds(groups, count, seed)
    random, pairs, held = np.random.default_rng(seed), [], 0
    # The first folds hold the largest groups, so the last say more about new ones.
    for fold in reversed(range(folds.max() + 1)):
        unseen = folds == fold
        others = random.permutation(np.flatnonzero(~unseen))
        spare = others[pd.Index(groups[others]).duplicated()]
        test = unseen.copy()
        test[spare[: min(len(spare) // 5, unseen.sum())]] = True
        pairs.append((np.flatnonzero(~test), np.flatnonzero(test)))
        held += unseen.sum()
        if held >= budget.held_rows:
            break
    return pairs


def _held_out(
    samples: Samples, task: Task, pairs: Pairs, final: Ensemble, inner: list[Ensemble]
) -> tuple[Ensemble, HeldOut]:
    """``final`` with its typical error, and the inner predictions for unseen groups."""
    tests = [test[~is_familiar(task, train, test)] for train, test in pairs]
    rows = np.concatenate(tests)

    def estimate(fold: int) -> tuple[np.ndarray, np.ndarray]:
        inputs = task.X[tests[fold]]
        if task.classify:
            return inner[fold].evaluate(inputs), np.zeros(len(inputs))
        return inner[fold].estimate(samples.take(tests[fold]), inputs)

    predictions, spreads = np.hstack(map_threads(estimate, range(len(tests))))
    error = float(abs(predictions - task.y[rows]).mean())
    # The inner models took the typical error for 1.
    spreads *= 1.0 if final.gate else np.sqrt(error)
    return replace(final, typical_error=error), HeldOut(rows, predictions, spreads)
