"""One compiled interpreter for every expression: its loss, its gradient and a descent.

Rows pass in blocks that fit the first-level cache. While element weights are gathered, the eight
items of a vector are the eight tables; while the tape runs, they are eight rows.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from matlens.compiling import compiled
from matlens.learners.adam import Adam, adam_step
from matlens.learners.simd import (
    WIDTH,
    broadcast,
    exp,
    extract,
    if_greater,
    item,
    load,
    log,
    maximum,
    minimum,
    sqrt,
    store,
    transpose,
)
from matlens.symbolic.guards import EXP_CEILING

BLOCK = 64
BATCH = 4 * BLOCK
ADD, SUBTRACT, MULTIPLY, DIVIDE, MAX, MIN, EXP, LOG, SQRT, CONSTANT, COLUMN = range(11)
_ADAM = Adam(momentum=0.8, square_momentum=0.98, epsilon=1e-16)
# One exploding batch would otherwise stall Adam for hundreds of steps.
_STEEPEST = 1.0

_kernel = compiled(error_model="numpy")
_helper: Any = njit(error_model="numpy")


class Rows(NamedTuple):
    """Rows padded to whole blocks, in random order but for sorting by width within a batch."""

    slots: np.ndarray  # uint16 (rows, width): where each element or category level is in a table
    amounts: np.ndarray  # float32 (rows, width)
    widths: np.ndarray  # int32 (rows / WIDTH,): slots in use in each eight rows
    columns: np.ndarray  # float32 (columns, rows)
    targets: np.ndarray  # float32 (rows,)
    weights: np.ndarray  # float32 (rows,), with a mean of one


class Loss(NamedTuple):
    """Log loss of a logit, or Huber's loss of a prediction held between two bounds."""

    classify: bool
    lower: float
    upper: float
    smoothing: float  # the error below which the loss is quadratic
    leak: float  # the share of its slope that a row keeps beyond a bound


class Tape(NamedTuple):
    """An expression in postfix order. Registers are the tables, then one per instruction."""

    code: np.ndarray  # int32 (instructions, 3): operation and two registers, or a leaf's number
    floors: np.ndarray  # float32 (instructions,): least divisor, or argument of log and sqrt
    softness: np.ndarray  # float32 (WIDTH,): the least δ of each spread, zero for a mean
    tightness: np.ndarray  # float32 (WIDTH,): scales the prior on each table


class Basis(NamedTuple):
    """Table weights are ``matrix @ shared coordinates + own * own coordinates``."""

    matrix: np.ndarray  # float32 (slots, shared), both multiples of WIDTH
    transposed: np.ndarray
    own: np.ndarray  # float32 (slots,)
    precisions: np.ndarray  # float32 (shared + slots,): of the prior on each coordinate


class Frames(NamedTuple):
    """For each source, how a table's weights become coordinates."""

    from_weights: np.ndarray  # float32 (sources, members, coordinates)
    strides: np.ndarray  # float32 (sources, coordinates): of a table that hardly varies
    variances: np.ndarray  # float32 (coordinates,): of the mean that a unit of each makes


class _Scratch(NamedTuple):
    tables: np.ndarray
    table_slopes: np.ndarray
    values: np.ndarray
    adjoints: np.ndarray
    means: np.ndarray
    tile: np.ndarray
    softness: np.ndarray
    softness_slopes: np.ndarray


@_helper
def _zeros(size: int) -> np.ndarray:
    return np.zeros(size, np.float32)


@_helper
def _make_scratch(tape: Tape, basis: Basis) -> _Scratch:
    weights, registers = len(basis.matrix) * WIDTH, (WIDTH + len(tape.code)) * BLOCK
    large = _zeros(weights), _zeros(weights), _zeros(registers), _zeros(registers)
    small = _zeros(BLOCK * WIDTH), _zeros(BLOCK * WIDTH), _zeros(WIDTH), _zeros(WIDTH)
    return _Scratch(*(large + small))


@_helper
def _multiply(transposed: Any, source: Any, target: Any) -> None:
    """target = matrix @ source, eight rows at a time so that the sums do not wait on each other."""
    size = transposed.shape[1]
    for group in range(size // WIDTH):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = broadcast(0)
        for column in range(len(transposed)):
            vector, at = load(source, column * WIDTH), column * size + group * WIDTH
            s0 = s0 + vector * item(transposed, at)
            s1 = s1 + vector * item(transposed, at + 1)
            s2 = s2 + vector * item(transposed, at + 2)
            s3 = s3 + vector * item(transposed, at + 3)
            s4 = s4 + vector * item(transposed, at + 4)
            s5 = s5 + vector * item(transposed, at + 5)
            s6 = s6 + vector * item(transposed, at + 6)
            s7 = s7 + vector * item(transposed, at + 7)
        for row, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
            store(target, (group * WIDTH + row) * WIDTH, total)


@_helper
def _gather(rows: Rows, first: int, scratch: _Scratch) -> None:
    """Put each table's weighted mean or spread for a block of rows into its register."""
    tables, values, means, tile = scratch.tables, scratch.values, scratch.means, scratch.tile
    slots, amounts, stride = rows.slots, rows.amounts, rows.slots.shape[1]
    softness = scratch.softness
    is_spread = load(softness, 0)
    for row in range(0, BLOCK, 2):
        # Two rows at a time halve the cost of the short inner loop.
        mean = square = next_mean = next_square = broadcast(0)
        start = (first + row) * stride
        for at in range(start, start + item(rows.widths, (first + row) >> 3)):
            weight, other = load(tables, item(slots, at)), load(tables, item(slots, at + stride))
            part, next_part = weight * item(amounts, at), other * item(amounts, at + stride)
            mean, square = mean + part, square + part * weight
            next_mean, next_square = next_mean + next_part, next_square + next_part * other
        store(means, row * WIDTH, mean)
        store(tile, row * WIDTH, if_greater(is_spread, 0, square - mean * mean, mean))
        variance = next_square - next_mean * next_mean
        store(means, (row + 1) * WIDTH, next_mean)
        store(tile, (row + 1) * WIDTH, if_greater(is_spread, 0, variance, next_mean))
    for row in range(0, BLOCK, WIDTH):
        transpose(tile, row * WIDTH, WIDTH, values, row, BLOCK)
    for table in range(WIDTH):
        if softness[table] > 0:
            for at in range(table * BLOCK, (table + 1) * BLOCK, WIDTH):
                store(values, at, sqrt(maximum(0, load(values, at)) + softness[table]))


@_helper
def _scatter(rows: Rows, first: int, scratch: _Scratch) -> None:
    """Pass the adjoints of the tables' registers on to their weights."""
    tables, slopes, adjoints = scratch.tables, scratch.table_slopes, scratch.adjoints
    slots, amounts, stride = rows.slots, rows.amounts, rows.slots.shape[1]
    softness = scratch.softness
    for table in range(WIDTH):
        if softness[table] > 0:
            for at in range(table * BLOCK, (table + 1) * BLOCK, WIDTH):
                store(adjoints, at, load(adjoints, at) / load(scratch.values, at))
    for row in range(0, BLOCK, WIDTH):
        transpose(adjoints, row, BLOCK, scratch.tile, row * WIDTH, WIDTH)
    for at in range(0, WIDTH * BLOCK, WIDTH):
        store(adjoints, at, broadcast(0))
    is_spread, factors = load(softness, 0), load(scratch.softness_slopes, 0)
    for row in range(BLOCK):
        # A mean's slope is cᵢ; a spread's is cᵢ (wᵢ − mean) / spread.
        adjoint = load(scratch.tile, row * WIDTH)
        factor = if_greater(is_spread, 0, adjoint, 0)
        factors = factors + factor
        offset = adjoint - factor - factor * load(scratch.means, row * WIDTH)
        start = (first + row) * stride
        for at in range(start, start + item(rows.widths, (first + row) >> 3)):
            slot = item(slots, at)
            slope = (offset + factor * load(tables, slot)) * item(amounts, at)
            store(slopes, slot, load(slopes, slot) + slope)
    store(scratch.softness_slopes, 0, factors)


@_helper
def _forward(tape: Tape, columns: Any, first: int, values: Any) -> None:
    for step in range(len(tape.code)):
        operation, floor = item(tape.code, 3 * step), item(tape.floors, step)
        left, right = item(tape.code, 3 * step + 1), item(tape.code, 3 * step + 2)
        out = (WIDTH + step) * BLOCK
        if operation == CONSTANT:
            continue
        if operation == COLUMN:
            for i in range(0, BLOCK, WIDTH):
                store(values, out + i, load(columns, left * columns.shape[1] + first + i))
            continue
        for i in range(0, BLOCK, WIDTH):
            a, b = load(values, left * BLOCK + i), load(values, right * BLOCK + i)
            store(values, out + i, _apply(operation, a, b, floor))


@_helper
def _apply(operation: int, a: Any, b: Any, floor: float) -> Any:
    if operation == ADD:
        return a + b
    if operation == MULTIPLY:
        return a * b
    if operation == MAX:
        return maximum(a, b)
    if operation == MIN:
        return minimum(a, b)
    if operation == SUBTRACT:
        return a - b
    if operation == EXP:
        return exp(maximum(-3 * EXP_CEILING, minimum(EXP_CEILING, a)))
    if operation == DIVIDE:
        return a / maximum(floor, b)
    if operation == LOG:
        return log(maximum(floor, a))
    return sqrt(maximum(floor, a))


@_helper
def _pull_back(operation: int, a: Any, b: Any, result: Any, floor: float, adjoint: Any) -> Any:
    """The adjoints of an operation's two arguments."""
    zero = broadcast(0)
    if operation == ADD:
        return adjoint, adjoint
    if operation == MULTIPLY:
        return adjoint * b, adjoint * a
    if operation == MAX:
        return if_greater(a, b, adjoint, 0), if_greater(a, b, 0, adjoint)
    if operation == MIN:
        return if_greater(b, a, adjoint, 0), if_greater(b, a, 0, adjoint)
    if operation == SUBTRACT:
        return adjoint, 0 - adjoint
    if operation == EXP:
        return if_greater(a, EXP_CEILING, 0, adjoint * result), zero
    if operation == DIVIDE:
        share = adjoint / maximum(floor, b)
        return share, if_greater(b, floor, 0 - share * result, 0)
    return if_greater(a, floor, adjoint / (a if operation == LOG else 2 * result), 0), zero


@_helper
def _backward(tape: Tape, values: Any, adjoints: Any) -> None:
    """Clears each adjoint that it has used; those of constants add up over blocks."""
    for step in range(len(tape.code) - 1, -1, -1):
        operation, floor = item(tape.code, 3 * step), item(tape.floors, step)
        if operation >= CONSTANT:
            continue
        left, right = item(tape.code, 3 * step + 1) * BLOCK, item(tape.code, 3 * step + 2) * BLOCK
        out = (WIDTH + step) * BLOCK
        for i in range(0, BLOCK, WIDTH):
            a, b, result = load(values, left + i), load(values, right + i), load(values, out + i)
            to_a, to_b = _pull_back(operation, a, b, result, floor, load(adjoints, out + i))
            store(adjoints, out + i, broadcast(0))
            store(adjoints, left + i, load(adjoints, left + i) + to_a)
            store(adjoints, right + i, load(adjoints, right + i) + to_b)


@_helper
def _row_losses(loss: Loss, output: Any, target: Any) -> Any:
    """Each row's loss, and its slope with respect to the expression's output."""
    if loss.classify:
        odds = exp(maximum(-3 * EXP_CEILING, minimum(output, 0 - output)))
        probability = if_greater(output, 0, 1, odds) / (1 + odds)
        return maximum(0, output) - output * target + log(1 + odds), probability - target
    bounded = minimum(loss.upper, maximum(loss.lower, output))
    error = bounded - target
    slope = minimum(1, maximum(-1, error * (1 / loss.smoothing)))
    beyond = maximum(output - bounded, bounded - output)
    value = slope * (error - slope * (loss.smoothing / 2))
    return value, if_greater(beyond, 0, slope * loss.leak, slope)


@_helper
def _pass_rows(
    tape: Tape, rows: Rows, loss: Loss, start: int, stop: int, scratch: _Scratch, slopes: bool
) -> float:
    """The mean loss of a range of rows; its slopes are added to the scratch if asked for."""
    values, adjoints = scratch.values, scratch.adjoints
    out, share = (WIDTH + len(tape.code) - 1) * BLOCK, 1 / (stop - start)
    total, has_tables = 0.0, len(scratch.tables) > 0
    for first in range(start, stop, BLOCK):
        if has_tables:
            _gather(rows, first, scratch)
        _forward(tape, rows.columns, first, values)
        sums = broadcast(0)
        for i in range(0, BLOCK, WIDTH):
            value, slope = _row_losses(loss, load(values, out + i), load(rows.targets, first + i))
            weight = load(rows.weights, first + i) * share
            sums = sums + value * weight
            store(adjoints, out + i, slope * weight)
        total += _total(sums)
        if slopes:
            _backward(tape, values, adjoints)
            if has_tables:
                _scatter(rows, first, scratch)
    return total


@_helper
def _set_parameters(tape: Tape, basis: Basis, parameters: Any, scratch: _Scratch) -> None:
    """Turn parameters into tables, softness and constant registers, and clear their slopes."""
    own, roots = len(basis.transposed) * WIDTH, len(basis.precisions) * WIDTH
    _multiply(basis.transposed, parameters, scratch.tables)
    for at in range(0, len(scratch.tables), WIDTH):
        part = load(parameters, own + at) * item(basis.own, at >> 3)
        store(scratch.tables, at, load(scratch.tables, at) + part)
        store(scratch.table_slopes, at, broadcast(0))
    root, least = load(parameters, roots), load(tape.softness, 0)
    store(scratch.softness, 0, if_greater(least, 0, least + root * root, 0))
    store(scratch.softness_slopes, 0, broadcast(0))
    for step in range(len(tape.code)):
        if tape.code[step, 0] == CONSTANT:
            constant = broadcast(parameters[roots + WIDTH + tape.code[step, 1]])
            for at in range((WIDTH + step) * BLOCK, (WIDTH + step + 1) * BLOCK, WIDTH):
                store(scratch.values, at, constant)
                store(scratch.adjoints, at, broadcast(0))


@_helper
def _collect(tape: Tape, basis: Basis, parameters: Any, scratch: _Scratch, gradient: Any) -> None:
    """The gradient of the parameters, from the slopes that a pass has left in the scratch."""
    own, roots = len(basis.transposed) * WIDTH, len(basis.precisions) * WIDTH
    _multiply(basis.matrix, scratch.table_slopes, gradient)
    for at in range(0, len(scratch.tables), WIDTH):
        store(gradient, own + at, load(scratch.table_slopes, at) * item(basis.own, at >> 3))
    store(gradient, roots, load(scratch.softness_slopes, 0) * load(parameters, roots))
    for step in range(len(tape.code)):
        if tape.code[step, 0] == CONSTANT:
            sums = broadcast(0)
            for at in range((WIDTH + step) * BLOCK, (WIDTH + step + 1) * BLOCK, WIDTH):
                sums = sums + load(scratch.adjoints, at)
            gradient[roots + WIDTH + tape.code[step, 1]] = _total(sums)


@_helper
def _total(vector: Any) -> float:
    total = 0.0
    for number in range(WIDTH):
        total += extract(vector, number)
    return total


@_kernel
def mean_loss(
    tape: Tape, rows: Rows, loss: Loss, basis: Basis, parameters: Any, count: int, gradient: Any
) -> float:
    """The mean loss of the first ``count`` rows, a multiple of `BLOCK`, without the prior.

    It is infinite if anything overflows.
    ``parameters`` holds whole vectors: the coordinates with an item per table, the root of each
    spread's δ beyond its least, then the constants. ``gradient`` is like it, or is empty.
    """
    scratch, start = _make_scratch(tape, basis), np.int64(0)
    _set_parameters(tape, basis, parameters, scratch)
    value = _pass_rows(tape, rows, loss, start, count, scratch, len(gradient) > 0)
    if len(gradient):
        _collect(tape, basis, parameters, scratch, gradient)
    return value if value + abs(parameters.sum()) < 1e20 else np.inf


@_kernel
def descend(
    tape: Tape,
    rows: Rows,
    loss: Loss,
    basis: Basis,
    parameters: Any,
    strides: Any,
    rate: float,
    prior: float,
    steps: int,
    first_batch: int,
) -> None:
    """Move ``parameters`` by Adam, a batch a step, at a rate that falls linearly to zero."""
    scratch, size = _make_scratch(tape, basis), len(parameters)
    gradient, mean, square = _zeros(size), _zeros(size), _zeros(size)
    count, pull = len(rows.targets), load(tape.tightness, 0) * prior
    batches, fading, square_fading = (count + BATCH - 1) // BATCH, 1.0, 1.0
    for step in range(steps):
        start = (first_batch + step) % batches * BATCH
        stop = min(start + BATCH, count)
        _set_parameters(tape, basis, parameters, scratch)
        _pass_rows(tape, rows, loss, start, stop, scratch, np.bool_(True))
        _collect(tape, basis, parameters, scratch, gradient)
        fading, square_fading = fading * _ADAM.momentum, square_fading * _ADAM.square_momentum
        # A short warm-up keeps the first, blind steps from undoing inherited weights.
        pace = min((step + 1) / 10, 1 - step / steps) * np.sqrt(1 - square_fading) / (1 - fading)
        for at in range(0, size, WIDTH):
            position, slope = load(parameters, at), load(gradient, at)
            slope = minimum(_STEEPEST, maximum(-_STEEPEST, slope))
            if at < len(basis.precisions) * WIDTH:
                slope = slope + position * pull * item(basis.precisions, at >> 3)
            stride = load(strides, at) * (rate * pace)
            move, first, second = adam_step(slope, load(mean, at), load(square, at), stride, _ADAM)
            store(mean, at, first)
            store(square, at, second)
            store(parameters, at, position - move)


@_kernel
def encode(
    frames: Frames, tape: Tape, sources: Any, weights: Any, numbers: Any, grid: Any, strides: Any
) -> None:
    """Write tables and constants as parameters, with their strides and the tape's tightness.

    A table's last weight is followed by the root of its δ.
    """
    size = len(frames.variances)
    coordinates = _zeros(size)
    for table, source in enumerate(sources):
        for at in range(0, size, WIDTH):
            sums = broadcast(0)
            for member in range(weights.shape[1] - 1):
                row = (source * frames.from_weights.shape[1] + member) * size
                sums = sums + load(frames.from_weights, row + at) * weights[table, member]
            store(coordinates, at, sums)
        variance = 0.0
        for at in range(size):
            grid[at, table] = coordinates[at]
            variance += frames.variances[at] * coordinates[at] ** 2
        # Steps are in proportion to how much a variable varies, and to the size of a constant.
        for at in range(size):
            strides[at, table] = frames.strides[source, at] * (0.5 + 0.5 * np.sqrt(variance))
        if tape.softness[table]:
            grid[size, table], strides[size, table] = weights[table, -1], weights[table, -1] + 0.1
        # The prior follows each table's scale, so that it smooths a table rather than shrinks it.
        tape.tightness[table] = 1 / (0.3 + variance)
    for place, number in enumerate(numbers):
        cell = size + 1 + place // WIDTH, place % WIDTH
        grid[cell], strides[cell] = number, 2 * (abs(number) + 0.3)
