"""The best two thresholds for each pair of columns, from cumulative counts."""

import numpy as np

from matlens.compiling import compiled

# The bin of an unknown value; every other bin is lower.
UNKNOWN = 15


@compiled(error_model="numpy")
def pair_gains(
    bins: np.ndarray,
    cuts: np.ndarray,
    only_above: np.ndarray,
    pairs: np.ndarray,
    weights: np.ndarray,
    weighted: np.ndarray,
    least: float,
    most_kept: float,
    either_sign: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The most variance that a quadrant explains among the rows where both columns are known.

    Parameters
    ----------
    bins : uint8 array (columns, rows)
        How many of its column's ``cuts`` each value is above.
    pairs : int array (pairs, 2)
    weighted : the target times the ``weights``
    least : the weight that must lie on each side
    most_kept : the share that a quadrant may hold of the rows that either threshold alone selects
    either_sign : whether a quadrant may be lower than the rest

    Returns
    -------
    gains : array (pairs,)
    choices : int array (pairs, 2, 2): for each of the two columns, its cut and whether above it
    """
    gains, choices = np.zeros(len(pairs)), np.zeros((len(pairs), 2, 2), np.int64)
    table = np.empty((UNKNOWN + 1, UNKNOWN + 1, 2))
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        last_a, last_b = cuts[a], cuts[b]
        table.fill(0.0)
        for row in range(len(weights)):
            table[bins[a, row], bins[b, row], 0] += weights[row]
            table[bins[a, row], bins[b, row], 1] += weighted[row]
        for i in range(last_a + 1):
            weight, total = 0.0, 0.0
            for j in range(last_b + 1):
                weight, total = weight + table[i, j, 0], total + table[i, j, 1]
                table[i, j, 0] = weight + (table[i - 1, j, 0] if i else 0.0)
                table[i, j, 1] = total + (table[i - 1, j, 1] if i else 0.0)
        whole, best = table[last_a, last_b, 0], 0.0
        mean = table[last_a, last_b, 1] / whole
        for i in range(last_a):
            for j in range(last_b):
                low, left, under = table[i, j, 0], table[i, last_b, 0], table[last_a, j, 0]
                low_sum = table[i, j, 1] - mean * low
                left_sum = table[i, last_b, 1] - mean * left
                under_sum = table[last_a, j, 1] - mean * under
                sizes = low, left - low, under - low, whole - left - under + low
                sums = (
                    low_sum,
                    left_sum - low_sum,
                    under_sum - low_sum,
                    low_sum - left_sum - under_sum,
                )
                for quadrant in range(4):
                    size, excess = sizes[quadrant], sums[quadrant]
                    # Ties go to the first, whatever their rounding errors.
                    if excess * excess * whole <= (1 + 1e-9) * best * size * (whole - size):
                        continue
                    above_a, above_b = quadrant // 2, quadrant % 2
                    alone = min(
                        whole - left if above_a else left, whole - under if above_b else under
                    )
                    if (
                        above_a >= only_above[a]
                        and above_b >= only_above[b]
                        and least <= size <= min(whole - least, most_kept * alone)
                        and (either_sign or excess > 0)
                    ):
                        best = excess * excess * whole / (size * (whole - size))
                        choices[pair, 0, 0], choices[pair, 0, 1] = i, above_a
                        choices[pair, 1, 0], choices[pair, 1, 1] = j, above_b
        gains[pair] = best
    return gains, choices
