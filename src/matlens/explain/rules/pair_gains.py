"""The best two thresholds for each pair of columns, from cumulative counts."""

import numpy as np

from matlens.compiling import compiled

# The bin of an unknown value; every other bin is lower.
UNKNOWN = 15
# Unsigned indices need no test for wrapping round.
_ONE, _TWO = np.uint64(1), np.uint64(2)


@compiled()
def _tally(bins: np.ndarray, weights: np.ndarray, weighted: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each column: both sums by bin, its heaviest bin, and the other rows with their count."""
    totals, unusual = np.zeros((len(bins), UNKNOWN + 1, 2)), np.empty(bins.shape, np.uint32)
    usual, counts = np.zeros(len(bins), np.int64), np.zeros(len(bins), np.int64)
    for column in range(len(bins)):
        for row in range(len(weights)):
            totals[column, bins[column, row], 0] += weights[row]
            totals[column, bins[column, row], 1] += weighted[row]
        for place in range(UNKNOWN + 1):
            if totals[column, place, 0] > totals[column, usual[column], 0]:
                usual[column] = place
        count = 0
        for row in range(len(weights)):
            unusual[column, count] = row
            count += bins[column, row] != usual[column]
        counts[column] = count
    return totals, usual, unusual, counts


@compiled()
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
    totals, usual, unusual, counts = _tally(bins, weights, weighted)
    cells, width = table.reshape(-1), np.uint64(2 * (UNKNOWN + 1))
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        last_a, last_b = cuts[a], cuts[b]
        table.fill(0.0)
        # Most elements are absent from most rows, so one column's commonest bin is not counted
        # but taken as what is left of the other's totals.
        sparse, other = (a, b) if counts[a] <= counts[b] else (b, a)
        step, other_step = (width, _TWO) if sparse == a else (_TWO, width)
        sparse_bins, other_bins = bins[sparse], bins[other]
        for row in unusual[sparse, : counts[sparse]]:
            cell = sparse_bins[row] * step + other_bins[row] * other_step
            cells[cell] += weights[row]
            cells[cell + _ONE] += weighted[row]
        for j in range(cuts[other] + 1):
            for k in range(2):
                first, rest = j * np.int64(other_step) + k, totals[other, j, k]
                for i in range(UNKNOWN + 1):
                    rest -= cells[first + i * np.int64(step)]
                cells[first + usual[sparse] * np.int64(step)] = rest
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
