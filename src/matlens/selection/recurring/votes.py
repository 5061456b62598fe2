"""Forward regression on many random halves of the groups at once.

One forward selection turns on near-ties, so other rows give other columns. Here each step of each
half shares its vote among the leading columns and goes on with a random one of them, and the sum
over all halves hardly depends on the seed or on a few groups.
"""

import numpy as np

from matlens.parallel import map_threads, row_blocks

_STEPS = 8
# The k-th best column of a step gets a share of the vote that falls by this factor with k.
_FALL, _LEADERS = 0.75, 24
# Of a column's variance. It keeps what is left of a nearly explained column from looking strong.
_RIDGE = 0.1
_BLOCK_HALVES = 128


def draw_halves(
    groups: np.ndarray, weights: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """The rows' weights in ``count`` random halves of the groups; each line sums to 1."""
    codes = np.unique(groups, return_inverse=True)[1]
    drawn = random.random((count // 2, codes.max() + 1), np.float32) < 0.5
    # With each half comes the other, so that every group counts equally whatever the seed.
    drawn = np.vstack([drawn, ~drawn])
    drawn[~drawn.any(axis=1)] = True
    halves = drawn[:, codes] * weights.astype(np.float32)
    return np.asarray(halves / halves.sum(axis=1, keepdims=True))


def count_votes(
    X: np.ndarray,
    y: np.ndarray,
    discounts: np.ndarray,
    halves: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray:
    """Each half's votes, (halves, columns). A column's gain is ranked times its discount."""
    X, y, discounts = (np.ascontiguousarray(a, np.float32) for a in (X, y, discounts))
    shares = _FALL ** np.arange(min(_LEADERS, X.shape[1]))
    shares /= shares.sum()
    followed = random.choice(len(shares), (len(halves), _STEPS), p=shares)
    squares, lines = X**2, X.T.copy()

    def vote(block: slice) -> np.ndarray:
        weights = halves[block]
        each, means = np.arange(len(weights))[:, None], weights @ X
        variances = np.maximum(weights @ squares - means**2, 0)
        links = (weights * y) @ X - means * (weights @ y)[:, None]
        floors, votes = _RIDGE * variances + 1e-3, np.zeros_like(means)
        factors: list[np.ndarray] = []
        for places in followed[block].T:
            gains = links**2 / (variances + floors)
            leaders = _leaders(gains * discounts, len(shares))
            cells = leaders + each * X.shape[1]
            votes.ravel()[cells] += np.sqrt(gains.take(cells)) * shares
            # A step of a pivoted Cholesky factorisation takes the pick out of all other columns.
            pick = leaders[each, places[:, None]]
            shared = (weights * lines[pick[:, 0]]) @ X - means * means[each, pick]
            for factor in factors:
                shared -= factor * factor[each, pick]
            scale = np.sqrt(np.maximum(shared[each, pick], 1e-4))
            factors.append(shared / scale)
            links = links - factors[-1] * links[each, pick] / scale
            variances = np.maximum(variances - factors[-1] ** 2, 0)
        return votes

    return np.vstack(map_threads(vote, row_blocks(len(halves), _BLOCK_HALVES)))


def _leaders(gains: np.ndarray, count: int) -> np.ndarray:
    """The places of each line's largest gains, which are single floats and not negative."""
    # Their bits sort as they do. With its place in the last bits, a plain sort is twice as quick.
    mask = (1 << gains.shape[1].bit_length()) - 1
    keys = ~(gains.view(np.int32) | mask) | np.arange(gains.shape[1], dtype=np.int32)
    return np.asarray(np.sort(keys)[:, :count] & mask, np.intp)


def half_slopes(X: np.ndarray, y: np.ndarray, halves: np.ndarray) -> np.ndarray:
    """The slopes of a linear regression on all of ``X`` in each half, (halves, columns)."""
    table = np.column_stack([X, y]).astype(np.float32)
    count, means = table.shape[1], halves @ table
    products = halves @ (table[:, :, None] * table[:, None]).reshape(len(table), -1)
    moments = products.reshape(-1, count, count) - means[:, :, None] * means[:, None]
    grams = moments[:, :-1, :-1] + 1e-3 * np.eye(count - 1)
    return np.asarray(np.linalg.solve(grams, moments[:, :-1, -1:])[..., 0])
