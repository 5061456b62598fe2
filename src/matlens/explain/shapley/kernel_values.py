"""Exact interventional Shapley values of kernel machines."""

from typing import Any

import numpy as np

from matlens.compiling import compiled
from matlens.explain.shapley.games import (
    add_product_games,
    quadratures,
    rule_of,
    shapley_from_coalitions,
)
from matlens.learners.kernels.machines import KernelMachine
from matlens.parallel import map_threads, row_blocks

_MOST_TABULATED_FEATURES = 13
_TABULATED_ROWS, _TABULATED_SUPPORT = 256, 16
_DIRECT_ROWS, _BACKGROUND_ROWS = 32, 128
# Games solved side by side: enough to fill vector loops, few enough to stay in the cache.
_GAMES = 128
_ROUNDING = 1e-16


def kernel_shapley(machine: KernelMachine, X: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Shapley values (rows, features) of ``machine`` against the rows of ``background``."""
    features = X.shape[1]
    if features <= _MOST_TABULATED_FEATURES and 2**features <= len(background) * features**2:
        explain, size = _from_coalitions, _TABULATED_ROWS
    else:
        explain, size = _from_games, _DIRECT_ROWS
    parts = map_threads(
        lambda rows: explain(machine, X[rows], background), row_blocks(len(X), size)
    )
    trend = 0.0 if machine.slopes is None else (X - background.mean(axis=0)) * machine.slopes
    return np.concatenate([np.empty((0, features)), *parts]) + trend


def _factors(machine: KernelMachine, support: slice, X: np.ndarray) -> np.ndarray:
    """The kernel of each feature alone, (rows, features, support vectors)."""
    distances = np.subtract(X[:, :, None], machine.support[support].T, order="C")
    (np.square if machine.power == 2 else np.abs)(distances, out=distances)
    distances *= -machine.rates[:, None]
    return np.asarray(np.exp(distances, out=distances))


def _from_games(machine: KernelMachine, X: np.ndarray, background: np.ndarray) -> np.ndarray:
    """One product game for each row, background row and support vector."""
    values, rules = np.zeros(X.shape), quadratures(X.shape[1])
    for support in row_blocks(len(machine.support), _GAMES):
        present = _factors(machine, support, X)
        worth = machine.coefficients[support] / len(background)
        for rows in row_blocks(len(background), _BACKGROUND_ROWS):
            absent = _factors(machine, support, background[rows])
            values += _sum_games(present, absent, worth, rules)
    return values


@compiled()
def _sum_games(
    present: np.ndarray, absent: np.ndarray, worth: np.ndarray, rules: np.ndarray
) -> np.ndarray:
    rows, features, games = present.shape
    values, work = np.zeros((rows, features)), np.empty((2, games))
    # A literal would compile the core a second time.
    pairs: Any = np.bool_(False)
    for row in range(rows):
        out = np.zeros((features, games))
        for other in range(len(absent)):
            rule = rule_of(rules, _nodes_needed(present[row], absent[other], work[0]))
            add_product_games(present[row], absent[other], worth, rule, pairs, work, out)
        for feature in range(features):
            for game in range(games):
                values[row, feature] += out[feature, game]
    return values


@compiled()
def _nodes_needed(present: np.ndarray, absent: np.ndarray, gaps: np.ndarray) -> int:
    """The fewest nodes whose error is below rounding; wide kernels need only a few.

    No factor exceeds 1, so with ``g = Σⱼ |present[j] − absent[j]|`` the integrand's k-th derivative
    is at most ``(g / d)ᵏ d! / (d − k)!`` for ``d`` features (Maclaurin's inequality), and ``n``
    nodes err by at most ``4 (g / 4d)²ⁿ C(d, 2n)``.
    """
    features, games = present.shape
    for game in range(games):
        gaps[game] = 0
    for feature in range(features):
        for game in range(games):
            gaps[game] += abs(present[feature, game] - absent[feature, game])
    widest = 0.0
    for game in range(games):
        widest = max(widest, gaps[game])
    nodes, error = 0, 4.0
    while 2 * nodes < features and error > _ROUNDING:
        nodes += 1
        for order in (2 * nodes - 1, 2 * nodes):
            error *= widest / (4 * features) * (features - order + 1) / order
    return nodes


def _from_coalitions(machine: KernelMachine, X: np.ndarray, background: np.ndarray) -> np.ndarray:
    return shapley_from_coalitions(kernel_worths(machine, X, background))


def kernel_worths(machine: KernelMachine, X: np.ndarray, background: np.ndarray) -> np.ndarray:
    """The worth of every coalition, at a cost of rows plus background rows, not their product.

    The trend, in which no pair interacts, is left out.

    A coalition's term is the row's factors inside it times the background's mean product of the
    factors outside it. That mean serves every row, and is a matrix product of two half tables.
    """
    half = X.shape[1] // 2
    worths = np.zeros((len(X), 2 ** X.shape[1]))
    for support in row_blocks(len(machine.support), _TABULATED_SUPPORT):
        absent = _factors(machine, support, background).T
        first, second = _products_outside(absent[:, :half]), _products_outside(absent[:, half:])
        means = (second @ first.transpose(0, 2, 1)).reshape(len(absent), -1)
        means *= machine.coefficients[support, None] / len(background)
        _add_worths(_factors(machine, support, X), means, worths)
    return worths


def _products_outside(factors: np.ndarray) -> np.ndarray:
    """From (support, features, rows), the product outside each coalition: (support, 2ᶠ, rows)."""
    support, features, rows = factors.shape
    factors, products = np.ascontiguousarray(factors), np.empty((support, 2**features, rows))
    products[:, -1] = 1
    for feature in range(features):
        done = 2**feature
        np.multiply(
            products[:, -done:], factors[:, feature, None], out=products[:, -2 * done : -done]
        )
    return products


@compiled(fastmath={"contract"})
def _add_worths(present: np.ndarray, means: np.ndarray, worths: np.ndarray) -> None:
    rows, features, support = present.shape
    half = np.uint64(worths.shape[1] // 2)
    inside = np.ones(half)
    for row in range(rows):
        for vector in range(support):
            for feature in range(features - 1):
                factor, done = present[row, feature, vector], 1 << feature
                without, with_feature = inside[:done], inside[done:]
                for coalition in range(done):
                    with_feature[coalition] = without[coalition] * factor
            factor = present[row, features - 1, vector]
            for coalition in range(half):
                worths[row, coalition] += inside[coalition] * means[vector, coalition]
            upper_worths, upper_means = worths[row, half:], means[vector, half:]
            for coalition in range(half):
                upper_worths[coalition] += factor * inside[coalition] * upper_means[coalition]
