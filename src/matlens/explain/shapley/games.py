"""Exact Shapley values of product games, and of games given as a table of all coalitions.

In a product game, ``v(S) = worth · Π_{j∈S} present[j] · Π_{j∉S} absent[j]``. A kernel's term and
a tree's leaf are both such games. With ``f_l(t) = t · present[l] + (1 − t) · absent[l]``,

    φ_j = worth · (present[j] − absent[j]) · ∫₀¹ Π_{l≠j} f_l(t) dt,

and the integrand is a polynomial, which Gauss–Legendre nodes integrate exactly.
"""

from functools import cache
from math import comb

import numpy as np
from numba import njit
from numba.extending import register_jitable

from matlens.compiling import compiled

# Keeps 0 / 0 out of a game that is worth nothing.
_TINY = 1e-150


@cache
def quadratures(players: int) -> np.ndarray:
    """The rules of 1, 2, ... nodes, end to end, up to one that is exact for so many players.

    Each line holds a node in [0, 1] and its weight.
    """
    rules = [np.polynomial.legendre.leggauss(nodes) for nodes in range(1, players // 2 + 2)]
    nodes, weights = np.concatenate(rules, axis=1)
    return np.column_stack([(nodes + 1) / 2, weights / 2])


@register_jitable
def rule_of(rules: np.ndarray, nodes: int) -> np.ndarray:
    """One rule of `quadratures`. It is exact for twice as many players as it has nodes."""
    return rules[nodes * (nodes - 1) // 2 : nodes * (nodes + 1) // 2]


@compiled(fastmath={"contract"})
def add_product_games(
    present: np.ndarray,
    absent: np.ndarray,
    worth: np.ndarray,
    rule: np.ndarray,
    pairs: bool,
    work: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add the Shapley values of ``len(worth)`` product games to the columns of ``out``.

    Parameters
    ----------
    present, absent : arrays (players, at least games), not negative
    rule : array from `rule_of`
    pairs
        Give Shapley interaction indices too. Row ``j (j + 1) / 2 + i`` of ``out`` then holds
        that of players ``i < j``, and for ``i = j`` the value of player ``j``.
    work : scratch array (2, at least games), and for ``pairs`` two more rows a player
    """
    players, games = len(present), len(worth)
    # The nodes t and 1 − t share their weight and, here, a pass and a division.
    for node in range((len(rule) + 1) // 2):
        t, weight = rule[node, 0], rule[node, 1] / (2 if 2 * node + 1 == len(rule) else 1)
        early, late = work[0, :games], work[1, :games]
        for game in range(games):
            early[game] = late[game] = weight * worth[game]
        for j in range(players):
            for game in range(games):
                _, first, second = _factors(present[j, game], absent[j, game], t)
                early[game] *= first
                late[game] *= second
        for j in range(players):
            own = j * (j + 3) // 2 if pairs else j
            for game in range(games):
                gain, first, second = _factors(present[j, game], absent[j, game], t)
                both = early[game] * second + late[game] * first
                out[own, game] += both * gain / (first * second)
            for game in range(games if pairs else 0):
                gain, first, second = _factors(present[j, game], absent[j, game], t)
                work[2 * j + 2, game], work[2 * j + 3, game] = gain / first, gain / second
            for i in range(j if pairs else 0):
                pair, ours, theirs = np.uint64(own - j + i), 2 * j + 2, 2 * i + 2
                for game in range(games):
                    first = early[game] * work[ours, game] * work[theirs, game]
                    second = late[game] * work[ours + 1, game] * work[theirs + 1, game]
                    out[pair, game] += first + second


@njit(inline="always", fastmath={"contract"})
def _factors(present: float, absent: float, t: float) -> tuple[float, float, float]:
    """A player's gain, and its factors at the nodes ``t`` and ``1 − t``."""
    gain = present - absent
    return gain, absent + t * gain + _TINY, present - t * gain + _TINY


@cache
def coalitions(players: int) -> np.ndarray:
    """Who is in each coalition, (2 ** players, players). Player j is bit j of its number."""
    return (np.arange(2**players)[:, None] >> np.arange(players)) & 1 == 1


def shapley_from_coalitions(worths: np.ndarray) -> np.ndarray:
    """Shapley values (rows, players) from the worths (rows, 2 ** players) of `coalitions`."""
    players = worths.shape[1].bit_length() - 1
    # Unlike BLAS, einsum rounds a row in the same way whichever rows are beside it.
    return np.asarray(np.einsum("rc,pc->rp", worths - worths[:, :1], _coalition_weights(players)))


def pairs_from_coalitions(worths: np.ndarray) -> np.ndarray:
    """Each pair's interaction, halved, (rows, players, players), with zeros on the diagonal."""
    rows, players = len(worths), worths.shape[1].bit_length() - 1
    pairs = np.zeros((rows, players, players))
    for player in range(players if players > 1 else 0):
        # A pair's index is one player's Shapley value in the game of what the other adds.
        halves = worths.reshape(rows, 2 ** (players - player - 1), 2, 2**player)
        added = (halves[:, :, 1] - halves[:, :, 0]).reshape(rows, 2 ** (players - 1))
        pairs[:, player, np.arange(players) != player] = shapley_from_coalitions(added) / 4
    return pairs + pairs.transpose(0, 2, 1)


def with_main_effects(pairs: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Set the diagonal of ``pairs`` so that each feature's cells sum to its Shapley value."""
    diagonal = np.arange(values.shape[1])
    pairs[:, diagonal, diagonal] += values - pairs.sum(axis=2)
    return pairs


@cache
def _coalition_weights(players: int) -> np.ndarray:
    members = coalitions(players).T
    sizes = members.sum(axis=0)
    joining = np.array([1 / (players * comb(players - 1, size)) for size in range(players)] + [0])
    return np.ascontiguousarray(np.where(members, joining[sizes - 1], -joining[sizes]))
