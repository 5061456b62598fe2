"""An active-set solver for support vector regression and LASSO that can start from a neighbour.

It minimises ``½βᵀKβ − yᵀβ + ε‖β‖₁`` subject to ``|β| ≤ C`` and, given an intercept, ``Σβ = 0``.
A row is *pinned* (β is 0 or ±C) or *free*. The free rows take Newton steps through the Cholesky
factor ``RᵀR`` of their part of K, which is updated as rows come and go.
"""

from typing import NamedTuple

import numpy as np

from matlens.compiling import compiled

# Callers add this to K's diagonal, so that equal rows can be free together.
JITTER = 1e-10
# The C of a problem without bounds, such as LASSO.
NO_BOUND = 1e30
_HUGE = 1e300

_loop = compiled(fastmath=True)
# An unsigned index skips the test for a negative one, which keeps a loop from vectorising.
_index = np.uint64


class Workspace(NamedTuple):
    """Scratch arrays. The first seven go by position among the free rows, the rest by row."""

    factor: np.ndarray
    reciprocals: np.ndarray  # of the factor's diagonal
    free: np.ndarray
    signs: np.ndarray
    ones: np.ndarray  # R⁻ᵀ1
    pull: np.ndarray  # R⁻ᵀ(residual − intercept − ε·sign)
    step: np.ndarray
    residuals: np.ndarray  # y − K·counted
    counted: np.ndarray
    changed: np.ndarray
    closed: np.ndarray  # held out, or free already


def workspace(rows: int) -> Workspace:
    """Scratch arrays for a problem of ``rows`` rows."""
    reciprocals, signs, ones, pull, step, residuals, counted = np.zeros((7, rows))
    free, changed = np.zeros((2, rows), np.int64)
    # An odd width keeps the rows from competing for the same cache lines.
    factor, closed = np.empty((rows, rows | 1)), np.zeros(rows, bool)
    return Workspace(
        factor, reciprocals, free, signs, ones, pull, step, residuals, counted, changed, closed
    )


@_loop
def solve(
    K: np.ndarray,
    y: np.ndarray,
    held_out: np.ndarray,
    C: float,
    epsilon: float,
    with_intercept: bool | np.bool_,
    beta: np.ndarray,
    work: Workspace,
) -> float:
    """Turn ``beta``, any start within ±C, into the solution, and return the intercept.

    Rows that are ``held_out`` get β = 0. Afterwards ``work.residuals`` is ``y − Kβ`` for all rows.
    """
    size, excess, tolerance = _start(K, y, held_out, C, epsilon, beta, work)
    intercept, excess = 0.0, excess if with_intercept else 0.0
    for _ in range(1000 + 100 * len(y)):
        size, shift, excess = _descend(beta, C, with_intercept, size, excess, work)
        _update_residuals(K, beta, work)
        rising, up, falling, down = _worst_rows(beta, C, epsilon, work)
        centred = with_intercept and size == 0 and excess == 0
        intercept = (up - down) / 2 if centred else intercept + shift
        if excess == 0 and max(up - intercept, down + intercept) <= tolerance:
            last = work.free[0]
            if size != 1 or not with_intercept or 1e-9 < abs(beta[last]) / C < 1 - 1e-9:
                break
            # A lone free row at a bound leaves the intercept a range. Like libsvm, take its middle.
            beta[last] = C * np.rint(beta[last] / C)
            size, work.closed[last] = 0, False
            continue
        if excess < 0 or (excess == 0 and up - intercept > down + intercept):
            row, sign = rising, 1.0 if beta[rising] >= 0 else -1.0
        else:
            row, sign = falling, -1.0 if beta[falling] <= 0 else 1.0
        _append(K, row, sign, work.residuals[row] - intercept - epsilon * sign, size, work)
        size += 1
    return intercept


@_loop
def _start(
    K: np.ndarray,
    y: np.ndarray,
    held_out: np.ndarray,
    C: float,
    epsilon: float,
    beta: np.ndarray,
    work: Workspace,
) -> tuple[int, float, float]:
    """Factorise for ``beta``. Returns the count of free rows, Σβ and the tolerance."""
    excess = total = scale = 0.0
    for row in range(len(y)):
        work.residuals[row], work.counted[row], work.closed[row] = y[row], 0.0, held_out[row]
        beta[row] = 0.0 if held_out[row] else beta[row]
        excess, total, scale = excess + beta[row], total + abs(beta[row]), scale + abs(y[row])
    _update_residuals(K, beta, work)
    size = np.int64(0)
    for row in range(len(y)):
        if 0 < abs(beta[row]) < C:
            sign = 1.0 if beta[row] > 0 else -1.0
            _append(K, row, sign, work.residuals[row] - epsilon * sign, int(size), work)
            size += 1
    return int(size), excess if abs(excess) > 1e-14 * total else 0.0, 1e-7 * scale / len(y)


@_loop
def _descend(
    beta: np.ndarray,
    C: float,
    with_intercept: bool | np.bool_,
    size: int,
    excess: float,
    work: Workspace,
) -> tuple[int, float, float]:
    """Move the free rows to their optimum, pinning those that meet a bound on the way.

    Returns the count of free rows, the change in the intercept and what is left of Σβ.
    """
    pull, step, shift = work.pull, work.step, 0.0
    while size:
        if with_intercept:
            along, length = excess, 0.0
            for j in range(size):
                along += work.ones[j] * pull[j]
                length += work.ones[j] ** 2
            shift += along / length
            for j in range(size):
                pull[j] -= along / length * work.ones[j]
        _solve_upper(size, work)
        if size == 1 and with_intercept:
            step[0] = -excess
        share, blocking, end = 1.0, size, 0.0
        for j in range(size):
            edge = work.signs[j] * C * (step[j] * work.signs[j] > 0)
            room = abs(edge - beta[_index(work.free[j])])
            if room < share * abs(step[j]):
                share, blocking, end = room / abs(step[j]), j, edge
        for j in range(size):
            beta[_index(work.free[j])] += share * step[j]
            pull[j] *= 1 - share
        excess *= 1 - share
        if blocking == size:
            break
        beta[work.free[blocking]] = end
        _delete(blocking, size, work)
        size -= 1
    return size, shift, excess


@_loop
def _worst_rows(
    beta: np.ndarray, C: float, epsilon: float, work: Workspace
) -> tuple[int, float, int, float]:
    """The pinned row whose β most wants to rise and by what slope; then the same for falling."""
    up = down = -_HUGE
    rising = falling = 0
    for row in range(len(beta)):
        value, residual = beta[row], work.residuals[row]
        upward = residual - (epsilon if value >= 0 else -epsilon)
        downward = -residual - (epsilon if value <= 0 else -epsilon)
        if (upward > up) & (value < C) & (not work.closed[row]):
            up, rising = upward, row
        if (downward > down) & (value > -C) & (not work.closed[row]):
            down, falling = downward, row
    return rising, up, falling, down


@_loop
def _update_residuals(K: np.ndarray, beta: np.ndarray, work: Workspace) -> None:
    changed, counted, count = work.changed, work.counted, 0
    for row in range(len(beta)):
        changed[_index(count)] = row
        count += beta[row] != counted[row]
    # Four rows a pass save stores. The last pass repeats a row, whose change is by then zero.
    for at in range(0, count, 4):
        a, b = changed[at], changed[min(at + 1, count - 1)]
        c, d = changed[min(at + 2, count - 1)], changed[min(at + 3, count - 1)]
        by_a, counted[a] = beta[a] - counted[a], beta[a]
        by_b, counted[b] = beta[b] - counted[b], beta[b]
        by_c, counted[c] = beta[c] - counted[c], beta[c]
        by_d, counted[d] = beta[d] - counted[d], beta[d]
        for i in range(len(beta)):
            work.residuals[i] -= by_a * K[a, i] + by_b * K[b, i] + by_c * K[c, i] + by_d * K[d, i]


@_loop
def _append(K: np.ndarray, row: int, sign: float, pull: float, size: int, work: Workspace) -> None:
    """Free a row: the factor gains a column."""
    R, column = work.factor, work.step
    for j in range(size):
        column[j] = K[row, _index(work.free[j])]
    _solve_lower(size, work)
    pivot, one = K[row, row], 1.0
    for j in range(size):
        pivot -= column[j] * column[j]
        one -= column[j] * work.ones[j]
        pull -= column[j] * work.pull[j]
    for j in range(size):
        R[j, _index(size)] = column[j]
    root = np.sqrt(max(pivot, JITTER / 2))
    R[size, size], work.reciprocals[size] = root, 1 / root
    work.ones[size], work.pull[size] = one / root, pull / root
    work.free[size], work.signs[size], work.closed[row] = row, sign, True


@_loop
def _delete(position: int, size: int, work: Workspace) -> None:
    """Pin a row: the factor loses a column, and Givens rotations make it triangular again."""
    R, ones, pull, one = work.factor, work.ones, work.pull, _index(1)
    work.closed[work.free[position]] = False
    for above in range(position):
        for k in range(_index(position), _index(size - 1)):
            R[above, k] = R[above, k + one]
    for j in range(_index(position), _index(size - 1)):
        n = j + one
        root = np.sqrt(R[j, n] ** 2 + R[n, n] ** 2)
        cos, sin = R[j, n] / root, R[n, n] / root
        R[j, j], work.reciprocals[j] = root, 1 / root
        for k in range(n + one, _index(size)):
            upper, lower = R[j, k], R[n, k]
            R[j, k - one], R[n, k] = cos * upper + sin * lower, cos * lower - sin * upper
        ones[j], ones[n] = cos * ones[j] + sin * ones[n], cos * ones[n] - sin * ones[j]
        pull[j], pull[n] = cos * pull[j] + sin * pull[n], cos * pull[n] - sin * pull[j]
        work.free[j], work.signs[j] = work.free[n], work.signs[n]


@_loop
def _solve_lower(size: int, work: Workspace) -> None:
    """``step = R⁻ᵀ·step``, four rows a pass."""
    R, x, scale, whole = work.factor, work.step, work.reciprocals, size - size % 4
    for first in range(0, whole, 4):
        a, b, c, d = _index(first), _index(first + 1), _index(first + 2), _index(first + 3)
        x[a] = at_a = x[a] * scale[a]
        x[b] = at_b = (x[b] - at_a * R[a, b]) * scale[b]
        x[c] = at_c = (x[c] - at_a * R[a, c] - at_b * R[b, c]) * scale[c]
        x[d] = at_d = (x[d] - at_a * R[a, d] - at_b * R[b, d] - at_c * R[c, d]) * scale[d]
        for k in range(_index(first + 4), _index(size)):
            x[k] -= at_a * R[a, k] + at_b * R[b, k] + at_c * R[c, k] + at_d * R[d, k]
    for j in range(whole, size):
        for earlier in range(whole, j):
            x[j] -= x[earlier] * R[earlier, j]
        x[j] *= scale[j]


@_loop
def _solve_upper(size: int, work: Workspace) -> None:
    """``step = R⁻¹·pull``, four rows a pass."""
    R, x, scale, whole = work.factor, work.step, work.reciprocals, size - size % 4
    for j in range(size - 1, whole - 1, -1):
        total = work.pull[j]
        for later in range(j + 1, size):
            total -= R[j, later] * x[later]
        x[j] = total * scale[j]
    for first in range(whole - 4, -1, -4):
        a, b, c, d = _index(first), _index(first + 1), _index(first + 2), _index(first + 3)
        at_a, at_b, at_c, at_d = work.pull[a], work.pull[b], work.pull[c], work.pull[d]
        for k in range(_index(first + 4), _index(size)):
            at_a, at_b = at_a - R[a, k] * x[k], at_b - R[b, k] * x[k]
            at_c, at_d = at_c - R[c, k] * x[k], at_d - R[d, k] * x[k]
        x[d] = at_d * scale[d]
        x[c] = (at_c - R[c, d] * x[d]) * scale[c]
        x[b] = (at_b - R[b, d] * x[d] - R[b, c] * x[c]) * scale[b]
        x[a] = (at_a - R[a, d] * x[d] - R[a, c] * x[c] - R[a, b] * x[b]) * scale[a]
