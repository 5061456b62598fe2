"""Design rules: effects that the final model shows, every fold repeats and the data bear out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from matlens.explain.effects import Change, DescriptorModel, Effect, Estimate, HeldOutRows
from matlens.explain.wording import Finding, Rule, category_context, range_context, word_rule
from matlens.parallel import map_threads
from matlens.tables.samples import Samples
from matlens.tables.target import Target
from matlens.validation.significance import paired_bootstrap
from matlens.validation.splits import sample_rows

RULE_ROWS = 2500
_FEWEST_ROWS, _FEWEST_FOLDS = 15, 2
_AGREEING_SHARE = 0.9
# The chance that luck alone yields a rule, however many descriptors and contexts were on offer.
_CHANCE = 0.05
# The chance of calling an effect different in a context where it is not.
_CONTEXT_CHANCE = 0.01
# Of the target's standard deviation.
_LEAST_SIZE = 0.05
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
        Each row's position in ``folds``. At most `RULE_ROWS` rows are used.
    """
    rows = sample_rows(len(y), RULE_ROWS, seed)
    samples, codes = samples.take(rows), np.unique(groups[rows], return_inverse=True)[1]
    table = HeldOutRows(final, folds, samples, y[rows], codes, fold_numbers[rows])
    if not final.features or not _has_skill(table, seed):
        return ()
    known, contexts = _known_cells(samples, final), _contexts(samples, table)
    # The descriptors were picked from all on offer for how well they fit these same rows.
    offered = len(samples.layout.features)
    main = [each for column in range(len(known.T)) for each in _main_effects(table, known, column)]
    kept = _confirm(table, known, main, _CHANCE / (offered + len(main)))
    screened = _screen_interactions(table, known, contexts)
    chance = _CHANCE / (offered + len(contexts) * len(known.T))
    kept += _distinct(_confirm(table, known, screened, chance))
    return tuple(word_rule(_finding(table, *pair), target) for pair in kept)


def _has_skill(table: HeldOutRows, seed: int) -> bool:
    """Whether the folds' held-out predictions rise and fall with the measurements."""
    agreement = (table.y - table.y.mean()) * (table.predictions - table.predictions.mean())
    return paired_bootstrap(agreement, np.zeros(len(agreement)), table.groups, seed).lower > 0


def _known_cells(samples: Samples, model: DescriptorModel) -> np.ndarray:
    """Which of the model's inputs were given, not filled in: (rows, features)."""
    columns = {feature.name: column for column, feature in enumerate(samples.layout.features)}
    return ~np.isnan(samples.matrix[:, [columns[feature.name] for feature in model.features]])


def _contexts(samples: Samples, table: HeldOutRows) -> list[_Context]:
    """The commonest labels, and both halves of each numeric descriptor."""
    labels = [
        _Context(category_context(category.name, level), codes == code)
        for category, codes in zip(samples.layout.categories, samples.categories.T, strict=True)
        for code, level in enumerate(category.levels)
    ]
    contexts = sorted(labels, key=lambda context: -context.rows.sum())[:_MOST_LEVELS]
    known = _known_cells(samples, table.final)
    for column, feature in enumerate(table.final.features):
        values, given = table.X[:, column], known[:, column]
        if feature.kind != "category" and len(np.unique(values[given])) > 1:
            contexts += [
                _Context(text, given & rows, column)
                for text, rows in range_context(feature, values, given)
            ]
    return [c for c in contexts if _FEWEST_ROWS <= c.rows.sum() <= len(table.y) - _FEWEST_ROWS]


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
        if shift and rest / shift < 2 / 3
    ]
    found.sort(
        key=lambda each: (
            -min(abs(each.shift - each.elsewhere), abs(each.shift)) * each.change.rows.sum() ** 0.5
        )
    )
    labelled = [each for each in found if each.context and each.context.column < 0]
    ranged = [each for each in found if each not in labelled]
    return labelled[:_TESTED_PER_KIND] + ranged[:_TESTED_PER_KIND]


def _confirm(
    table: HeldOutRows, known: np.ndarray, candidates: list[_Candidate], chance: float
) -> list[tuple[_Candidate, Effect]]:
    """The candidates that hold, by falling size."""

    def confirmed(candidate: _Candidate) -> Effect | None:
        effect, sign = table.effect(candidate.change), np.sign(candidate.shift)
        holds = (
            _folds_agree(sign * effect.by_fold)
            and sign * effect.support.value > effect.support.margin(chance)
            and sign * effect.size.value > effect.size.margin(_CHANCE)
            and sign * effect.size.value > _LEAST_SIZE * table.y.std()
        )
        if holds and candidate.context:
            holds = _stands_out(effect, table.effect(_elsewhere(candidate.change, known)), sign)
        return effect if holds else None

    effects = zip(candidates, map_threads(confirmed, candidates), strict=True)
    pairs = [(candidate, effect) for candidate, effect in effects if effect]
    return sorted(pairs, key=lambda pair: -abs(pair[1].size.value))


def _folds_agree(shifts: np.ndarray) -> bool:
    """Whether nearly every fold that has rows to judge by finds a positive shift."""
    return bool(
        (shifts > 0).sum() >= max(_FEWEST_FOLDS, _AGREEING_SHARE * np.isfinite(shifts).sum())
    )


def _stands_out(inside: Effect, outside: Effect, sign: float) -> bool:
    """Whether an effect is stronger than in the other rows, or opposite to theirs."""
    if not np.isfinite(outside.size.error):
        # The descriptor does not vary there by itself.
        return True
    gap = Estimate(
        inside.size.value - outside.size.value,
        float(np.hypot(inside.size.error, outside.size.error)),
        min(inside.size.freedom, outside.size.freedom),
    )
    return sign * gap.value > gap.margin(_CONTEXT_CHANCE)


def _distinct(pairs: list[tuple[_Candidate, Effect]]) -> list[tuple[_Candidate, Effect]]:
    """The strongest interactions, none of them twice. A label reads better than a range."""
    kept: list[tuple[_Candidate, Effect]] = []
    for pair in sorted(pairs, key=lambda pair: _context_column(pair[0]) >= 0):
        if not any(_repeats(pair, earlier) for earlier in kept):
            kept.append(pair)
    return sorted(kept[:_MOST_INTERACTIONS], key=lambda pair: -abs(pair[1].size.value))


def _context_column(candidate: _Candidate) -> int:
    return candidate.context.column if candidate.context else -1


def _repeats(pair: tuple[_Candidate, Effect], earlier: tuple[_Candidate, Effect]) -> bool:
    """The same two descriptors the other way round, or the same effect in much the same rows."""
    first, second = pair[0], earlier[0]
    if first.change.column != second.change.column:
        columns = first.change.column, second.change.column
        return columns == (_context_column(second), _context_column(first))
    rows, others = first.change.rows, second.change.rows
    overlap = (rows & others).sum() / min(rows.sum(), others.sum())
    return bool(first.shift * second.shift > 0 and overlap > 2 / 3)


def _finding(table: HeldOutRows, candidate: _Candidate, effect: Effect) -> Finding:
    change = candidate.change
    return Finding(
        feature=table.final.features[change.column],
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
