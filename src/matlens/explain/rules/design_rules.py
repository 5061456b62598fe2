"""Design rules: effects that the final model shows, every fold repeats and the data bear out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from matlens.explain.rules.effects import Change, DescriptorModel, Effect, Estimate, HeldOutRows
from matlens.explain.rules.sentences import (
    Finding,
    Rule,
    category_context,
    range_context,
    word_rule,
)
from matlens.parallel import map_threads
from matlens.tables.inputs.samples import Samples
from matlens.tables.inputs.target import Target
from matlens.validation.significance import paired_bootstrap
from matlens.validation.splits import sample_rows

RULE_ROWS = 2500
_FEWEST_ROWS, _FEWEST_FOLDS = 15, 2
_AGREEING_SHARE = 0.9
# The share of one family of rules that luck may yield: main effects, by label, or by range.
_CHANCE = 0.05
# Of the target's standard deviation.
_LEAST_SIZE = 0.05
# The share of a stated effect that the models themselves must show.
_LEAST_LEARNED = 1 / 3
# The share that must be the descriptor's own, not that of the others that move with it.
_LEAST_OWN = 1 / 5
# An effect belongs to a context if the other rows show less than this share of it.
_WEAKER = 2 / 3
_SCREENING_ROWS = 48
_MOST_LEVELS, _TESTED_PER_KIND, _MOST_INTERACTIONS = 8, 8, 5


@dataclass(frozen=True, eq=False)
class _Context:
    """Some of the rows. ``column`` is the descriptor that picks them, or -1 for a category."""

    text: str
    rows: np.ndarray
    column: int = -1


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A change with the final model's ``shift``; in a context, also its shift ``elsewhere``."""

    change: Change
    shift: float
    context: _Context | None = None
    elsewhere: float = 0.0


_Confirmed = tuple[_Candidate, Effect]


def find_rules(
    final: DescriptorModel,
    folds: Sequence[DescriptorModel],
    samples: Samples,
    y: np.ndarray,
    groups: np.ndarray,
    fold_numbers: np.ndarray,
    target: Target,
    seed: int = 0,
) -> tuple[Rule, ...]:
    """Main effects, then the strongest interactions, each kind by falling size.

    Parameters
    ----------
    final, folds
        The model of all rows, and for each fold the model that did not see its rows.
    y : array (rows,)
        The target on the fitted scale.
    fold_numbers : int array (rows,)
        Each row's position in ``folds``, or -1. At most `RULE_ROWS` rows are used.
    """
    rows = np.flatnonzero(fold_numbers >= 0)
    rows = rows[sample_rows(len(rows), RULE_ROWS, seed)]
    samples, codes = samples.take(rows), np.unique(groups[rows], return_inverse=True)[1]
    table = HeldOutRows(final, folds, samples, y[rows], codes, fold_numbers[rows])
    if not final.features or not _has_skill(table, seed):
        return ()
    known = _known_cells(samples, final)
    main = [each for column in range(len(known.T)) for each in _main_effects(table, known, column)]
    # The descriptors were picked from all on offer for how well they fit these same rows.
    effects = _distinct(_confirm(table, known, main, len(samples.layout.features) + len(main)))
    interactions = []
    # A label reads better than a range, so it comes first where both say the same.
    for family in (_label_contexts(samples), _range_contexts(table, known)):
        screened = _screen_interactions(table, known, family)
        interactions += _confirm(table, known, screened, len(family) * len(known.T))
    return tuple(
        word_rule(_finding(table, *pair), target)
        for kept in (effects, _distinct(interactions)[:_MOST_INTERACTIONS])
        for pair in sorted(kept, key=lambda pair: -abs(pair[1].size.value))
    )


def _has_skill(table: HeldOutRows, seed: int) -> bool:
    """Whether the folds' held-out predictions rise and fall with the measurements."""
    agreement = (table.y - table.y.mean()) * (table.predictions - table.predictions.mean())
    return paired_bootstrap(agreement, np.zeros(len(agreement)), table.groups, seed).lower > 0


def _known_cells(samples: Samples, model: DescriptorModel) -> np.ndarray:
    """Which of the model's inputs were given, not filled in: (rows, features)."""
    columns = {feature.name: column for column, feature in enumerate(samples.layout.features)}
    known = ~np.isnan(samples.matrix[:, [columns[feature.name] for feature in model.features]])
    for column, feature in enumerate(model.features):
        if feature.kind == "dopant":
            # The zeros of an undoped row are no radius or charge.
            known[:, column] &= samples.dopant_elements[:, feature.dopant] > 0
    return known


def _label_contexts(samples: Samples) -> list[_Context]:
    """The commonest labels."""
    labels = [
        _Context(category_context(category.name, level), codes == code)
        for category, codes in zip(samples.layout.categories, samples.categories.T, strict=True)
        for code, level in enumerate(category.levels)
        if _FEWEST_ROWS <= (codes == code).sum() <= len(codes) - _FEWEST_ROWS
    ]
    return sorted(labels, key=lambda context: -context.rows.sum())[:_MOST_LEVELS]


def _range_contexts(table: HeldOutRows, known: np.ndarray) -> list[_Context]:
    """Both halves of each descriptor that can be cut near its middle."""
    contexts = []
    for column, feature in enumerate(table.final.features):
        values, given = table.X[:, column], known[:, column]
        if feature.kind != "category" and len(np.unique(values[given])) > 1:
            sides = [
                _Context(t, given & rows, column)
                for t, rows in range_context(feature, values, given)
            ]
            if min(side.rows.sum() for side in sides) >= max(_FEWEST_ROWS, given.sum() / 5):
                contexts += sides
    return contexts


def _quantiles(values: np.ndarray, *shares: float) -> list[float]:
    """Quantiles that are values of the table, so that a count stays whole."""
    return list(np.quantile(values, shares, method="inverted_cdf").tolist())


def _typical_change(table: HeldOutRows, column: int, rows: np.ndarray) -> Change | None:
    """From the lower to the upper quartile, or further out where most rows share one value."""
    for tail in (0.25, 0.1, 0.03) if rows.sum() >= _FEWEST_ROWS else ():
        start, end = _quantiles(table.X[rows, column], tail, 1 - tail)
        if start < end:
            return Change(column, start, end, rows)
    return None


def _final_shifts(table: HeldOutRows, changes: Sequence[Change]) -> list[float]:
    """The final model's mean shift for each change, on a few of its rows."""
    if not changes:
        return []
    blocks = []
    for change in changes:
        rows = np.flatnonzero(change.rows)
        block = np.tile(
            table.X[np.resize(rows[sample_rows(len(rows), _SCREENING_ROWS)], _SCREENING_ROWS)],
            (2, 1, 1),
        )
        block[:, :, change.column] = [[change.start], [change.end]]
        blocks.append(block)
    predictions = table.final.evaluate(np.reshape(blocks, (-1, table.X.shape[1])))
    ends = predictions.reshape(len(changes), 2, -1).mean(axis=2)
    return list((ends[:, 1] - ends[:, 0]).tolist())


def _main_effects(table: HeldOutRows, known: np.ndarray, column: int) -> list[_Candidate]:
    """One change across the middle of the range, or one on each side of a peak or a dip."""
    whole = _typical_change(table, column, known[:, column])
    if whole is None:
        return []
    values = table.X[:, column]
    low, middle, high = _quantiles(values[whole.rows], 0.1, 0.5, 0.9)
    halves = [
        Change(column, low, middle, whole.rows & (values <= middle)),
        Change(column, middle, high, whole.rows & (values >= middle)),
    ]
    across, *sides = _final_shifts(table, [whole, *halves])
    if sides[0] * sides[1] < 0 and min(map(abs, sides)) > abs(across) / 2:
        return [_Candidate(*pair) for pair in zip(halves, sides, strict=True)]
    return [_Candidate(whole, across)]


def _elsewhere(change: Change, known: np.ndarray) -> Change:
    return replace(change, rows=known[:, change.column] & ~change.rows)


def _screen_interactions(
    table: HeldOutRows, known: np.ndarray, contexts: list[_Context]
) -> list[_Candidate]:
    """The changes whose effect in a context stands out most in the final model."""

    def candidates(column: int) -> Iterator[tuple[Change, _Context]]:
        for context in contexts:
            change = _typical_change(table, column, context.rows & known[:, column])
            if change and context.column != column and _elsewhere(change, known).rows.any():
                yield change, context

    pairs = [pair for column in range(len(known.T)) for pair in candidates(column)]
    inside = _final_shifts(table, [change for change, _ in pairs])
    outside = _final_shifts(table, [_elsewhere(change, known) for change, _ in pairs])
    found = [
        _Candidate(change, shift, context, rest)
        for (change, context), shift, rest in zip(pairs, inside, outside, strict=True)
        if shift and rest / shift < _WEAKER
    ]
    found.sort(
        key=lambda each: (
            -min(abs(each.shift - each.elsewhere), abs(each.shift)) * each.change.rows.sum() ** 0.5
        )
    )
    return found[:_TESTED_PER_KIND]


def _confirm(
    table: HeldOutRows, known: np.ndarray, candidates: list[_Candidate], tries: int
) -> list[_Confirmed]:
    """The candidates that hold, given so many ``tries``; those the final model leans on first."""

    def confirmed(candidate: _Candidate) -> Effect | None:
        effect, sign = table.effect(candidate.change), np.sign(candidate.shift)
        holds = (
            _folds_agree(sign * effect.by_fold)
            and sign * effect.support.value > 0
            and sign * effect.size.value > effect.size.margin(_CHANCE)
            and sign * effect.size.value > _LEAST_SIZE * table.y.std()
            and sign * np.nanmean(effect.by_fold) > _LEAST_LEARNED * abs(effect.size.value)
            and abs(candidate.shift) > _LEAST_OWN * abs(effect.size.value)
        )
        if holds and candidate.context:
            outside = table.effect(_elsewhere(candidate.change, known))
            holds = _stands_out(effect, outside, sign, candidate.context.column < 0)
        return effect if holds else None

    effects = zip(candidates, map_threads(confirmed, candidates), strict=True)
    pairs = [(candidate, effect) for candidate, effect in effects if effect]
    return _beyond_luck(sorted(pairs, key=lambda pair: -abs(pair[0].shift)), tries)


def _beyond_luck(pairs: list[_Confirmed], tries: int) -> list[_Confirmed]:
    """Benjamini and Hochberg's test: each distinct effect makes another less of a surprise."""
    chance = _CHANCE * len(_distinct(pairs)) / tries if pairs else 0.0
    kept = [pair for pair in pairs if abs(pair[1].support.value) > pair[1].support.margin(chance)]
    return pairs if len(kept) == len(pairs) else _beyond_luck(kept, tries)


def _folds_agree(shifts: np.ndarray) -> bool:
    """Whether nearly every fold that has rows to judge by finds a positive shift."""
    return bool(
        (shifts > 0).sum() >= max(_FEWEST_FOLDS, _AGREEING_SHARE * np.isfinite(shifts).sum())
    )


def _stands_out(inside: Effect, outside: Effect, sign: float, labelled: bool) -> bool:
    """Whether an effect is stronger than in the other rows, or opposite to theirs.

    Readers look for a label's own effect, so every fold's word is enough for that. A range is of
    interest only as an interaction, which the held-out rows must bear out.
    """
    gaps = inside.by_fold - outside.by_fold
    if labelled:
        return _folds_agree(sign * gaps) and outside.size.value / inside.size.value < _WEAKER
    gap = Estimate(
        inside.size.value - outside.size.value,
        float(np.hypot(inside.size.error, outside.size.error)),
        min(inside.size.freedom, outside.size.freedom),
    )
    return sign * gap.value > gap.margin(_CHANCE / _TESTED_PER_KIND)


def _distinct(pairs: list[_Confirmed]) -> list[_Confirmed]:
    """Leave out whatever repeats something earlier."""
    kept: list[_Confirmed] = []
    for pair in pairs:
        if not any(_repeats(pair, earlier) for earlier in kept):
            kept.append(pair)
    return kept


def _repeats(pair: _Confirmed, earlier: _Confirmed) -> bool:
    """One interaction the other way round, or the same or a tied effect in much the same rows."""
    (first, effect), (second, earlier_effect) = pair, earlier
    columns = first.change.column, second.change.column
    if (
        first.context
        and second.context
        and columns == (second.context.column, first.context.column)
    ):
        return True
    same = columns[0] == columns[1] and first.shift * second.shift > 0
    tied = columns[0] in earlier_effect.companions or columns[1] in effect.companions
    rows, others = first.change.rows, second.change.rows
    return bool((same or tied) and (rows & others).sum() > 2 / 3 * min(rows.sum(), others.sum()))


def _finding(table: HeldOutRows, candidate: _Candidate, effect: Effect) -> Finding:
    change, features = candidate.change, table.final.features
    siblings = table.siblings(change.column)
    return Finding(
        feature=features[change.column],
        companions=tuple(features[column] for column in effect.companions if not siblings[column]),
        context=candidate.context.text if candidate.context else "",
        start=change.start,
        end=change.end,
        size=effect.size.value,
        margin=effect.size.margin(_CHANCE),
        typical=float(np.median(table.y[change.rows])),
        rows=int(change.rows.sum()),
        agreeing_folds=int((effect.by_fold * effect.size.value > 0).sum()),
        folds=int(np.isfinite(effect.by_fold).sum()),
    )
