"""One leaf's product game for several rows, by training counts or against a background."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from matlens.compiling import compiled
from matlens.explain.shapley.games import add_product_games, quadratures, rule_of
from matlens.explain.shapley.leaves import Leaves

KEY_BITS = 64
# Whole passes of an unrolled vector loop are quicker than a scalar remainder.
_PAD = 16
_LEAVES_AT_ONCE = 128


class Request(NamedTuple):
    """The rows to explain, and how.

    ``columns`` (features, rows) holds ``explained`` rows and then any background rows, whose
    ``weights`` sum to 1; the weights of the others are 0. ``rules`` come from `quadratures`, and
    ``integrals`` from `beta_integrals`.
    """

    columns: np.ndarray
    explained: int
    weights: np.ndarray
    pairs: bool
    rules: np.ndarray
    integrals: np.ndarray


def beta_integrals(players: int) -> np.ndarray:
    """``∫₀¹ tᵐ (1 − t)ⁿ dt`` at ``[m + 1, n + 1]``, for ``m + n <= players``."""
    nodes, weights = rule_of(quadratures(players), players // 2 + 1).T
    powers = np.arange(players + 1)[:, None]
    return np.pad(np.einsum("mq,nq->mn", weights * nodes**powers, (1 - nodes) ** powers), (1, 0))


@register_jitable
def result_count(players: int, pairs: bool) -> int:
    """How many results `add_product_games` gives for one game."""
    return players * (players + 1) // 2 if pairs else players


@compiled()
def solve_leaf(
    leaves: Leaves, leaf: int, request: Request, rows: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """A column of results for each of ``rows``, which stand for ``weights`` of the background."""
    tests = leaves.tests[leaves.starts[leaf] : leaves.starts[leaf + 1]]
    players, games = len(tests), -(-len(rows) // _PAD) * _PAD
    present = np.zeros((players, games))
    results = np.zeros((result_count(players, request.pairs), games))
    for player in range(players):
        test = tests[player]
        low, high = leaves.low[test], leaves.high[test]
        column = request.columns[leaves.feature[test]]
        for game in range(len(rows)):
            present[player, game] = (low < column[rows[game]]) & (column[rows[game]] <= high)
    if request.explained < len(request.weights):
        _add_background_games(present, leaves.value[leaf], request, rows, weights, results)
        return results
    absent, work, worth = (
        np.empty((players, games)),
        np.empty((2 * players + 2, games)),
        np.empty(games),
    )
    for game in range(games):
        worth[game] = leaves.value[leaf]
    for player in range(players):
        for game in range(games):
            absent[player, game] = leaves.share[tests[player]]
    rule = rule_of(request.rules, (players + 1) // 2)
    add_product_games(present, absent, worth, rule, request.pairs, work, results)
    return results


@compiled()
def sum_across_leaves(leaves: Leaves, X: np.ndarray, rule: np.ndarray) -> np.ndarray:
    """Values by training counts, as (rows, features, parts to be summed), for a few rows.

    Many leaves are solved side by side, with every feature as a player.
    """
    shape = (X.shape[1], _LEAVES_AT_ONCE)
    low, high, absent, present = np.empty(shape), np.empty(shape), np.empty(shape), np.empty(shape)
    work, sums = np.empty((2, shape[1])), np.zeros((len(X), shape[0], shape[1]))
    # A literal would compile the core a second time.
    pairs: Any = np.bool_(False)
    for first in range(0, len(leaves.value), _LEAVES_AT_ONCE):
        worth = leaves.value[first : first + _LEAVES_AT_ONCE]
        low[:], high[:], absent[:] = -np.inf, np.inf, 1.0
        for game in range(len(worth)):
            for at in range(leaves.starts[first + game], leaves.starts[first + game + 1]):
                test = leaves.tests[at]
                cell = leaves.feature[test], game
                low[cell], high[cell] = leaves.low[test], leaves.high[test]
                absent[cell] = leaves.share[test]
        for row in range(len(X)):
            for j in range(shape[0]):
                for game in range(shape[1]):
                    present[j, game] = (low[j, game] < X[row, j]) & (X[row, j] <= high[j, game])
            add_product_games(present, absent, worth, rule, pairs, work, sums[row])
    return sums


@compiled()
def _add_background_games(
    passed: np.ndarray,
    value: float,
    request: Request,
    rows: np.ndarray,
    weights: np.ndarray,
    results: np.ndarray,
) -> None:
    """Against a background row, every factor of the game is 0 or 1.

    The leaf is then reached only if no test fails for both rows, and the game's integral depends
    only on how many fail for each.
    """
    players, integrals = len(passed), request.integrals
    failed, failures = np.zeros(len(rows), np.uint64), np.zeros(len(rows), np.uint32)
    for player in range(players):
        bit = np.uint64(1) << np.uint64(player) if player < KEY_BITS else np.uint64(0)
        for game in range(len(rows)):
            failed[game] |= np.uint64(0) if passed[player, game] else bit
            failures[game] += passed[player, game] == 0
    partners = np.empty(len(rows), np.uint32)
    for game in range(len(rows)):
        if rows[game] >= request.explained:
            break
        count = 0
        for other in range(len(rows)):
            partners[np.uint32(count)] = other
            count += (failed[game] & failed[other] == 0) & (weights[other] > 0)
        for other in partners[:count]:
            worth = value * weights[other]
            for player in range(KEY_BITS, players):
                worth *= max(passed[player, game], passed[player, other])
            # Features that must come from the row, and from the background row.
            ours, theirs = failures[other] + 1, failures[game] + 1
            gain, loss = worth * integrals[ours - 1, theirs], worth * integrals[ours, theirs - 1]
            for j in range(players):
                own = j * (j + 3) // 2 if request.pairs else j
                results[own, game] += gain * (1 - passed[j, other]) - loss * (1 - passed[j, game])
            for j in range(players if request.pairs else 0):
                for i in range(j):
                    first = passed[i, game] - passed[i, other]
                    second = passed[j, game] - passed[j, other]
                    if first and second:
                        taken = (first > 0) + (second > 0)
                        integral = integrals[ours - taken, theirs - 2 + taken]
                        results[j * (j + 1) // 2 + i, game] += first * second * worth * integral
