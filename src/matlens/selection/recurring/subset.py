"""From the votes of the halves to the few columns that a model keeps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from matlens.learners.trees.forests import grow_forest
from matlens.learners.trees.nodes import impurity_importance
from matlens.selection.labels import without_aliases
from matlens.selection.pools import GIVEN, NEAR_COPY, STAND_IN, Pool, Table, make_pool
from matlens.selection.rankers.twelve import falling
from matlens.selection.recurring.smoother import Smoothed, Smoother
from matlens.selection.recurring.votes import count_votes, draw_halves, half_slopes
from matlens.selection.redundancy import pearson, ranks
from matlens.tables.inputs.samples import equal_rows

# A group with a larger share of the rows is too much to hold out at once.
_LARGEST_GROUP = 0.05
# What a point of obscurity leaves of a column's gain when the halves vote.
_DISCOUNT = 0.8
# A column outside the leaders of the vote must promise this share of the error, over the number
# of groups, and one among them less.
_LEADERS, _OUTSIDER_PRICE = 20, 10.0
# Each column must remove this share of the error, times log(candidates) / rows.
_SIZE_COST = 1.3
# Merits this close to the best may change places with the seed, so the error decides among them.
_TIE = 0.85
_REFUSALS, _PAIR_TREES = 3, 12
# A near-copy takes the place of a more familiar column where it removes this share of the error.
# Only a law in very few columns can tell them apart.
_CLEAR_GAIN, _LAW_SIZE, _COPIES = 0.1, 4, 4
# A half is said to choose this many leaders of its own vote.
_FIRST_PLACES = 10


@dataclass(frozen=True)
class Subset:
    """The ``columns`` of a table that were kept, in the order of their entry.

    Attributes
    ----------
    errors
        In standard deviations of the target: with no column, at each size up to that of
        ``columns``, and with the best column that was refused, if any.
    recurrence
        For the candidates, by falling vote: the share of halves that choose each, or a stand-in.
    helps
        False where no column lowered the error, and the leader of the vote stands in.
    slopes : array (halves, columns)
        Of a linear regression on the kept columns, in standard deviations per typical deviation.
    """

    columns: np.ndarray
    errors: np.ndarray
    recurrence: pd.Series
    helps: bool
    slopes: np.ndarray


def recurring_subset(table: Table, most: int, halves: int) -> Subset:
    """Keep at most ``most`` columns. The table's seed draws the ``halves`` of the groups."""
    whole = make_pool(replace(table, groups=_small_groups(table)))
    whole = whole.keep(without_aliases(whole))
    distinct = np.flatnonzero(np.isin(whole.columns, whole.distinct(NEAR_COPY).columns))
    # Halfway to ranks: neither a few extreme rows nor a crowd of close ones set a column's scale.
    points = (np.clip(whole.X, -3, 3) + np.sqrt(12) * (ranks(whole.X) / len(whole.y) - 0.5)) / 2
    y, alike, random = whole.standard_target(), pearson(whole.X), np.random.default_rng(table.seed)
    drawn = draw_halves(whole.groups, whole.weights(), halves, random)
    discounts = _DISCOUNT ** whole.obscurity[distinct]
    votes = count_votes(points[:, distinct], y, discounts, drawn, random)
    smoother = Smoother(whole.X, points, y, whole.groups, whole.weights())
    fit, errors = _walk(smoother, whole, abs(alike), distinct, votes.mean(axis=0), most)
    if not (helps := bool(fit.columns)):
        fit = smoother.extended(fit, distinct[votes.sum(axis=0).argmax()], 1)
        errors = [errors[0], fit.error]
    kept = fit.columns
    chosen = votes >= np.sort(votes, axis=1)[:, -_FIRST_PLACES:][:, :1]
    shown = pd.unique(np.r_[distinct[falling(votes.mean(axis=0))], kept])
    stand_ins = (abs(alike[np.ix_(distinct, shown)]) >= STAND_IN).astype(np.float32)
    recurrence = (chosen.astype(np.float32) @ stand_ins > 0).mean(axis=0)
    typical = abs(points[:, kept] - points[:, kept].mean(axis=0)).mean(axis=0)
    return Subset(
        whole.columns[kept],
        np.array(errors),
        pd.Series(recurrence, whole.columns[shown]),
        helps,
        half_slopes(points[:, kept], y, drawn) * typical,
    )


def _small_groups(table: Table) -> np.ndarray:
    """The groups, with each large one split into its distinct rows."""
    _, codes, sizes = np.unique(table.groups, return_inverse=True, return_counts=True)
    large = sizes[codes] > max(1, _LARGEST_GROUP * len(codes))
    if large.any():
        rows = np.nan_to_num(table.X[large], nan=np.inf)
        # In order of appearance, which no unit changes.
        codes[large] = len(sizes) + pd.factorize(equal_rows(rows))[0]
    return codes


def _walk(
    smoother: Smoother,
    pool: Pool,
    alike: np.ndarray,
    candidates: np.ndarray,
    votes: np.ndarray,
    most: int,
) -> tuple[Smoothed, list[float]]:
    """Add columns while they lower the error, favouring those with most votes.

    The result is the last fit, and the errors that `Subset` describes.
    """
    order = falling(votes)
    candidates, support = candidates[order], votes[order] / (votes.max() or 1.0) + 1e-3
    # A soft place in the vote, so that a near-tie moves no price by a whole step.
    places = (1 / (1 + (support / support[:, None]) ** 8)).sum(axis=0) - 0.5
    prices = np.minimum(1, (places / _LEADERS) ** 2) * _OUTSIDER_PRICE / len(np.unique(pool.groups))
    cost = _SIZE_COST * np.log(len(candidates) + 1) / len(pool.y)
    fit, free = smoother.constant(), np.ones(len(candidates), bool)
    errors = [fit.error]
    while len(fit.columns) < most:
        free &= (alike[fit.columns][:, candidates] < STAND_IN).all(axis=0)
        gains, rates = np.zeros((2, len(candidates)))
        gains[free], rates[free] = smoother.promise(fit, candidates[free])
        merits, refused = np.where(gains > prices, support**2, 1) * (gains - prices), []
        leading = [place for place in falling(merits) if free[place]][:_REFUSALS]
        for best, extended in _in_turn(smoother, fit, leading, candidates, rates, merits):
            free[best], added = False, [extended]
            if np.log(fit.error / added[0].error) > cost + prices[best] / 2:
                break
            refused.append(added[0].error)
        else:
            others = candidates[(alike[fit.columns][:, candidates] < STAND_IN).all(axis=0)]
            added = _pair(smoother, fit, others, pool.seed) if len(fit.columns) + 1 < most else []
            if not added or np.log(fit.error / added[-1].error) < 2 * (cost + _CLEAR_GAIN):
                return fit, errors + sorted(refused)[:1]
        errors += [step.error for step in added]
        fit = _with_best_copies(smoother, added[-1], alike, pool.obscurity != GIVEN)
        # A newcomer may make an earlier column needless, or only have let the rates tune longer.
        for column in fit.columns:
            fit = smoother.without(fit, column, cost / 2)
        errors = [*errors[: len(fit.columns)], fit.error]
    return fit, errors


def _in_turn(
    smoother: Smoother,
    fit: Smoothed,
    places: list[int],
    columns: np.ndarray,
    rates: np.ndarray,
    merits: np.ndarray,
) -> Iterator[tuple[int, Smoothed]]:
    """Each of ``places``, which come by falling merit, and the fit with its column."""
    tried = ((place, smoother.extended(fit, columns[place], rates[place])) for place in places)
    tied = sum(merits[place] > _TIE * merits[places[0]] for place in places)
    yield from sorted(islice(tried, tied), key=lambda pair: pair[1].error)
    yield from tried


def _pair(smoother: Smoother, fit: Smoothed, others: np.ndarray, seed: int) -> list[Smoothed]:
    """The fits with one and both of the columns that trees like most for what ``fit`` misses.

    This finds two columns of which neither matters alone.
    """
    if len(others) < 2:
        return []
    forest = grow_forest(
        smoother.X, fit.misses, trees=_PAIR_TREES, seed=seed, columns=others, min_leaf=5
    )
    first, second = others[falling(impurity_importance(forest, smoother.X.shape[1])[others])[:2]]
    with_first = smoother.extended(fit, first, 2)
    return [with_first, smoother.extended(with_first, second, 2)]


def _with_best_copies(
    smoother: Smoother, fit: Smoothed, alike: np.ndarray, computed: np.ndarray
) -> Smoothed:
    for column in fit.columns if 1 < len(fit.columns) <= _LAW_SIZE else ():
        others = [other for other in fit.columns if other != column]
        usable = computed & (alike[column] >= NEAR_COPY) & (alike[others] < STAND_IN).all(axis=0)
        copies = [copy for copy in falling(alike[column]) if usable[copy] and copy != column]
        tried = [smoother.replaced(fit, column, copy) for copy in copies[:_COPIES]]
        best = min(tried, key=lambda other: other.error, default=fit)
        fit = best if best.error < (1 - _CLEAR_GAIN) * fit.error else fit
    return fit
