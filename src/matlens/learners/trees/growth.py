"""Growing one tree by weighted least squares, for forests and for boosting.

Columns are shuffled and stored in blocks of eight, which are scored together (see `simd`).
"""

# numba's stubs count the typing context of an intrinsic among its caller's arguments.
# mypy: disable-error-code="call-arg, var-annotated"

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from matlens.compiling import compiled
from matlens.errors import MatlensError
from matlens.learners.simd import WIDTH, broadcast, extract, if_greater, load, padded
from matlens.learners.trees.nodes import Trees

# SIMD vectors exist only in compiled code, so Python has no class for them.
Vector = Any

_MAX_BINS = 256
_UNIFORMS = 4096
_FLOAT32_LIMIT = 1e38
# Adding this to a float32 and taking it away again rounds to a whole number.
_ROUNDER = 2.0**23
# Steps run once a node or more. Inlining lets the compiler drop the counting of references to their
# arrays, which would cost more than their work does in a small node. A second `return` in a step
# brings it back.
_step: Any = njit(error_model="numpy", forceinline=True)


class Columns(NamedTuple):
    """A table laid out for growing.

    Attributes
    ----------
    values : float32 array (blocks, rows, WIDTH)
    keys : float32 array like ``values``
        What cuts are sought in: the values, or their ranks where the best cut is wanted.
    features : int32 array (blocks * WIDTH,)
        The table's column at each place.
    uniforms : float32 array
        Random numbers, which are read eight at a time from a random place.
    """

    values: np.ndarray
    keys: np.ndarray
    features: np.ndarray
    uniforms: np.ndarray


class Rules(NamedTuple):
    """How a tree grows.

    A node tries about ``feature_share`` of the columns, each at its best cut or at a random one.
    ``shrinkage`` is a weight added to each side of a cut, which holds back cuts of few rows.
    """

    best_cuts: bool
    feature_share: float
    min_leaf: float
    depth: int
    shrinkage: float


class Nodes(NamedTuple):
    """Room for trees: the arrays of `Trees`, being filled."""

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    value: np.ndarray
    weight: np.ndarray

    @classmethod
    def empty(cls, size: int) -> "Nodes":
        kinds = (np.int32, np.float32, np.int32, np.float64, np.float32)
        return cls(*(np.empty(size, kind) for kind in kinds))

    def trees(self, bounds: np.ndarray) -> Trees:
        """The trees that lie between successive ``bounds``."""
        feature, threshold, left, value, weight = (array[: bounds[-1]].copy() for array in self)
        return Trees(bounds[:-1], feature, threshold, left, value, weight)


def checked_table(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """``X`` as float32 and ``y`` as float64, fit to hand to compiled code."""
    X, y = np.asarray(X), np.array(y, np.float64)
    if X.ndim != 2 or y.shape != (len(X),) or X.size == 0:
        raise MatlensError(
            f"Trees need a table and one target a row, but got shapes {X.shape} and {y.shape}."
        )
    if not (max(X.max(), -X.min()) < _FLOAT32_LIMIT and np.isfinite(y).all()):
        raise MatlensError(
            f"Trees need finite targets and inputs below {_FLOAT32_LIMIT:g} in size. "
            "Fill the missing values, or change the unit."
        )
    return np.require(X, np.float32, ["C", "W"]), y


def lay_out(
    X: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray | None,
    best_cuts: bool,
    random: np.random.Generator,
) -> Columns:
    """Part of a float32 table: the columns that vary, shuffled and padded to whole blocks."""
    chosen = np.arange(X.shape[1])[slice(None) if columns is None else columns]
    varying = random.permutation(chosen[(X[0] != X).any(axis=0)[chosen]])
    features = np.full(padded(max(1, len(varying))), -1, np.int32)
    features[: len(varying)] = varying
    values = _gather_blocks(X, rows, features)
    keys = values.copy() if best_cuts else values
    for place in range(len(varying) if best_cuts else 0):
        column = keys[place // WIDTH, :, place % WIDTH]
        column[:] = np.unique(column, return_inverse=True)[1]
    return Columns(values, keys, features, random.random(_UNIFORMS + 2 * WIDTH, np.float32))


@compiled()
def _gather_blocks(X: np.ndarray, rows: np.ndarray, features: np.ndarray) -> np.ndarray:
    values = np.empty((len(features) // WIDTH, len(rows), WIDTH), np.float32)
    for at, row in enumerate(rows):
        for block in range(len(values)):
            for index in range(WIDTH):
                column = features[block * WIDTH + index]
                values[block, at, index] = X[row, column] if column >= 0 else 0
    return values


@_step
def draw(state: np.uint64, limit: int) -> tuple[np.uint64, np.int64]:
    """The next state of Knuth's 64-bit congruential generator, and an integer below ``limit``."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, np.int64(((state >> np.uint64(32)) * np.uint64(limit)) >> np.uint64(32))


@compiled()
def grow_tree(
    columns: Columns,
    rows: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    rules: Rules,
    state: np.uint64,
    nodes: Nodes,
    root: np.int64,
) -> np.int64:
    """Grow a tree on ``rows`` (which are reordered) at ``root``, and return the next free node.

    ``targets`` and ``weights`` are by row of the table. Nodes get their weighted mean target.
    """
    values, keys, features, uniforms = columns
    feature, threshold, left, value, weight = nodes
    # A node's rows, in their order there: weight, and weighted distance from the node's mean.
    masses, pulls = np.empty(len(rows), np.float32), np.empty(len(rows), np.float32)
    histogram = np.empty((_MAX_BINS, 2, WIDTH), np.float32)
    blocks = np.empty(len(keys), np.int64)
    for block in range(len(keys)):
        blocks[block] = block
    waiting = np.empty((len(rows) + 1, 4), np.int64)
    waiting[0, 0], waiting[0, 1], waiting[0, 2], waiting[0, 3] = root, 0, len(rows), 0
    top, free = 0, root + 1
    while top >= 0:
        node, start, end, depth = waiting[top, 0], waiting[top, 1], waiting[top, 2], waiting[top, 3]
        top -= 1
        members = rows[start:end]
        mean, total, extent = _describe(members, targets, weights)
        feature[node], threshold[node], left[node] = -1, 0, 0
        value[node], weight[node] = mean, total
        if extent == 0 or depth == rules.depth or total < 2 * rules.min_leaf:
            continue
        per_extent = 1 / extent
        for at in range(len(members)):
            row = members[at]
            masses[at], pulls[at] = weights[row], weights[row] * (targets[row] - mean) * per_extent
        state, place, cut = _choose_cut(
            keys, uniforms, blocks, histogram, members, masses, pulls, total, rules, state
        )
        middle = _partition(keys, members, place, cut) if place >= 0 else 0
        if middle == 0 or middle == len(members):
            continue
        if rules.best_cuts:
            cut = _midpoint(values, members, place, middle)
        feature[node], threshold[node], left[node], value[node] = features[place], cut, free, 0
        for side in range(2):
            top += 1
            waiting[top, 0], waiting[top, 3] = free + side, depth + 1
            waiting[top, 1] = start + middle if side else start
            waiting[top, 2] = end if side else start + middle
        free += 2
    return free


@_step
def _describe(
    members: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[float, float, float]:
    """The mean target, total weight and range of targets. Equal targets give their exact value."""
    first = low = high = targets[members[0]]
    total = excess = 0.0
    for at in range(len(members)):
        target, mass = targets[members[at]], weights[members[at]]
        total += mass
        excess += mass * (target - first)
        low, high = min(low, target), max(high, target)
    return first + excess / total, total, high - low


@_step
def _choose_cut(
    keys: np.ndarray,
    uniforms: np.ndarray,
    blocks: np.ndarray,
    histogram: np.ndarray,
    members: np.ndarray,
    masses: np.ndarray,
    pulls: np.ndarray,
    total: float,
    rules: Rules,
    state: np.uint64,
) -> tuple[np.uint64, int, np.float32]:
    """The generator's state, the place of the winning column (-1 for none) and its cut."""
    wanted = min(max(int(np.ceil(rules.feature_share * len(blocks))), 1), len(blocks))
    column_share = rules.feature_share * len(blocks) / wanted
    best, best_cuts, best_blocks = broadcast(-1), broadcast(0), broadcast(0)
    winner, tried = 0, 0
    while tried < wanted or (tried < len(blocks) and extract(best, winner) <= 0):
        state, other = draw(state, len(blocks) - tried)
        block = blocks[tried + other]
        blocks[tried + other], blocks[tried] = blocks[tried], block
        state, offset = draw(state, _UNIFORMS)
        origin = block * keys.shape[1]
        low, high = _extremes(keys, origin, members)
        if rules.best_cuts:
            gains, cuts = _best_cuts(
                keys, origin, members, masses, pulls, total, rules, low, high, histogram
            )
        else:
            cuts = low + (high - low) * load(uniforms, offset)
            # Rounding may reach the highest value, which would cut nothing off.
            cuts = if_greater(high, cuts, cuts, low)
            gains = _gains_at(keys, origin, members, masses, pulls, total, rules, cuts)
        # Chance settles ties, and leaves out columns beyond the share unless no other can split.
        noise = load(uniforms, offset + WIDTH)
        gains = (gains + 1e-12) * if_greater(column_share, noise, noise * 1e-4 + 1, 1e-15)
        gains = if_greater(high, low, gains, -1)
        best_cuts = if_greater(gains, best, cuts, best_cuts)
        best_blocks = if_greater(gains, best, block, best_blocks)
        best = if_greater(gains, best, gains, best)
        tried += 1
        if tried >= wanted:
            winner = _argmax(best)
    place = int(extract(best_blocks, winner)) * WIDTH + winner if extract(best, winner) > 0 else -1
    return state, place, extract(best_cuts, winner)


@_step
def _argmax(vector: Vector) -> int:
    winner, highest = 0, extract(vector, 0)
    for index in range(1, WIDTH):
        winner = index if extract(vector, index) > highest else winner
        highest = max(highest, extract(vector, index))
    return winner


@_step
def _extremes(keys: np.ndarray, origin: int, members: np.ndarray) -> tuple[Vector, Vector]:
    low, high = broadcast(np.inf), broadcast(-np.inf)
    for at in range(len(members)):
        row = load(keys, (origin + members[at]) * WIDTH)
        low, high = if_greater(row, low, low, row), if_greater(high, row, high, row)
    return low, high


@_step
def _gains(mass: Vector, pull: Vector, total: float, rules: Rules) -> Vector:
    """The squared error removed by parting ``mass`` from the rest; -1 where a side is too light."""
    rest = total - mass
    gains = pull * pull * (total + 2 * rules.shrinkage)
    gains = gains / ((mass + rules.shrinkage) * (rest + rules.shrinkage))
    return if_greater(rules.min_leaf, if_greater(rest, mass, mass, rest), -1, gains)


@_step
def _gains_at(
    keys: np.ndarray,
    origin: int,
    members: np.ndarray,
    masses: np.ndarray,
    pulls: np.ndarray,
    total: float,
    rules: Rules,
    cuts: Vector,
) -> Vector:
    mass, pull = broadcast(0), broadcast(0)
    for at in range(len(members)):
        row = load(keys, (origin + members[at]) * WIDTH)
        mass = mass + if_greater(row, cuts, masses[at], 0)
        pull = pull + if_greater(row, cuts, pulls[at], 0)
    return _gains(mass, pull, total, rules)


@_step
def _best_cuts(
    ranks: np.ndarray,
    origin: int,
    members: np.ndarray,
    masses: np.ndarray,
    pulls: np.ndarray,
    total: float,
    rules: Rules,
    low: Vector,
    high: Vector,
    histogram: np.ndarray,
) -> tuple[Vector, Vector]:
    """Each column's best gain and cut, from a histogram over the node's own range of ranks."""
    bins = min(_MAX_BINS, 4 * len(members))
    for slot in range(bins):
        for index in range(WIDTH):
            histogram[slot, 0, index] = histogram[slot, 1, index] = 0
    # A bin holds a whole number of ranks, so no rank lies on an edge.
    edge, step = low - 0.5, (high - low + 1) / bins + 0.5 + _ROUNDER - _ROUNDER
    per_rank = 1 / step
    for at in range(len(members)):
        slots = (load(ranks, (origin + members[at]) * WIDTH) - edge) * per_rank
        slots = if_greater(bins - 1, slots, slots, bins - 1)
        row_mass, row_pull = masses[at], pulls[at]
        for index in range(WIDTH):
            into = np.uint32(extract(slots, index))
            histogram[into, 0, index] += row_mass
            histogram[into, 1, index] += row_pull
    mass, pull, best, best_slots = broadcast(0), broadcast(0), broadcast(-1), broadcast(0)
    for slot in range(bins - 1):
        mass = mass + load(histogram, 2 * slot * WIDTH)
        pull = pull + load(histogram, (2 * slot + 1) * WIDTH)
        gains = _gains(mass, pull, total, rules)
        best_slots = if_greater(gains, best, slot, best_slots)
        best = if_greater(gains, best, gains, best)
    return best, edge + step * (best_slots + 1)


@_step
def _partition(keys: np.ndarray, members: np.ndarray, place: int, cut: float) -> np.int64:
    """Move the members at or below ``cut`` to the front, without a branch, and count them."""
    block, index = np.uint64(place // WIDTH), np.uint64(place % WIDTH)
    middle = np.uint64(0)
    for at in range(len(members)):
        row = members[at]
        members[at], members[middle] = members[middle], row
        middle += np.uint64(keys[block, row, index] <= cut)
    return np.int64(middle)


@_step
def _midpoint(values: np.ndarray, members: np.ndarray, place: int, middle: int) -> np.float32:
    """Halfway across the gap between the two sides, in the column's own unit."""
    block, index = place // WIDTH, place % WIDTH
    below, above = np.float32(-np.inf), np.float32(np.inf)
    for at in range(middle):
        below = max(below, values[block, members[at], index])
    for at in range(middle, len(members)):
        above = min(above, values[block, members[at], index])
    halfway = np.float32((below + above) / 2)
    return halfway if halfway < above else below
