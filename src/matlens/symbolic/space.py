"""The translation of trees and rows into the arrays that the kernels take, and back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from matlens.learners.lanes import LANES
from matlens.symbolic import kernels
from matlens.symbolic.basis import find_coordinates
from matlens.symbolic.expressions import Table, Tree, map_leaves
from matlens.symbolic.guards import floor_of
from matlens.symbolic.kernels import BATCH, BLOCK, Basis, Rows, Tape
from matlens.symbolic.points import Points

MAX_TABLES = LANES
_OPERATIONS = {
    "+": kernels.ADD,
    "-": kernels.SUBTRACT,
    "*": kernels.MULTIPLY,
    "/": kernels.DIVIDE,
    "max": kernels.MAX,
    "min": kernels.MIN,
    "exp": kernels.EXP,
    "log": kernels.LOG,
    "sqrt": kernels.SQRT,
}
_COVARIANCE_ROWS = 8192
# This keeps a spread smooth, and clear of the rounding errors of float32.
_LEAST_SOFTNESS = 1e-4


class Program(NamedTuple):
    """A tree as the kernels take it. ``parameters`` is changed in place."""

    tree: Tree
    tables: list[Table]  # by lane
    tape: Tape
    parameters: np.ndarray
    strides: np.ndarray  # how far each parameter moves at a rate of one; zero if not in use


class Space:
    """The coordinates of all sources: first the shared ones of each, then their members' own.

    For each source, ``seen`` lists the members that any row may hold, and ``similarities`` is the
    prior covariance of all members. ``rank`` limits the shared coordinates of the elements.
    """

    def __init__(
        self,
        points: Points,
        seen: Sequence[np.ndarray],
        similarities: Sequence[np.ndarray],
        rank: int,
    ) -> None:
        some = points.take(np.arange(0, len(points), 1 + len(points) // _COVARIANCE_ROWS))
        # Labels are not alike, so they share only a constant.
        self.sources = [
            find_coordinates(shares.dense(len(alike)), members, alike, rank if alike.any() else 1)
            for shares, members, alike in zip(some.sources, seen, similarities, strict=True)
        ]
        self.columns = {name: number for number, name in enumerate(points.columns)}
        self._slots = _consecutive([len(source.seen) for source in self.sources])
        shared = _consecutive([len(s.precisions) - len(s.seen) for s in self.sources])
        slots, rank = (_round_up(sum(map(len, runs)), LANES) for runs in (self._slots, shared))
        self.size = rank + slots
        self._places = [
            np.append(s, rank + own) for s, own in zip(shared, self._slots, strict=True)
        ]
        weights, precisions = np.zeros((slots, self.size)), np.zeros(self.size)
        self._variances = np.zeros(self.size, np.float32)
        # The last column serves the lanes that hold no table.
        self._strides = np.zeros((self.size, len(seen) + 1), np.float32)
        for number, (source, places) in enumerate(zip(self.sources, self._places, strict=True)):
            weights[np.ix_(self._slots[number], places)] = source.to_weights[source.seen]
            precisions[places], self._variances[places] = source.precisions, source.variances
            moves = abs(source.to_weights).max(axis=0) > 0
            self._strides[places, number] = moves * 9 / np.sqrt(len(source.seen) + 8)
        parts = weights[:, :rank], weights[:, :rank].T, weights[:, rank:].diagonal(), precisions
        self.basis = Basis(*(np.array(part, np.float32, order="C") for part in parts))

    def pack(self, points: Points, weights: np.ndarray, rng: np.random.Generator) -> Rows:
        """Shuffle rows, which hold only members that this space has seen, for the kernels."""
        slots, amounts = [np.zeros((len(points), 0))], [np.zeros((len(points), 0))]
        for shares, source, own in zip(points.sources, self.sources, self._slots, strict=True):
            offsets = np.zeros(len(source.to_weights), np.uint16)
            offsets[source.seen] = own * LANES
            # Compositions end in padding, so they go last.
            slots.insert(0, offsets[shares.members])
            amounts.insert(0, shares.amounts)
        widths = (np.hstack(amounts) > 0).sum(axis=1)
        # Repeated rows fill the last batch; the repeats of a row share its weight.
        count = _round_up(len(points), BLOCK if len(points) < BATCH else BATCH)
        order = np.resize(rng.permutation(len(points)), count)
        order = order[np.lexsort((widths[order], np.arange(count) // BATCH))]
        shared = (weights / np.bincount(order))[order]
        columns = np.array([points.columns[name][order] for name in self.columns], np.float32)
        return Rows(
            np.ascontiguousarray(np.hstack(slots)[order], np.uint16),
            np.ascontiguousarray(np.hstack(amounts)[order], np.float32),
            widths[order].reshape(-1, LANES).max(axis=1).astype(np.int32),
            columns.reshape(len(self.columns), count),
            points.targets[order].astype(np.float32),
            (shared / shared.mean()).astype(np.float32),
        )

    def compile(self, tree: Tree) -> Program:
        """A tree's tape, with its present weights and constants as the parameters."""
        tape, tables, numbers = self._record(tree)
        grid = np.zeros((self.size + len(numbers) // LANES + 2, LANES), np.float32)
        sources = [-1] * LANES
        for lane, table in enumerate(tables):
            sources[lane] = source = table.source
            grid[self._places[source], lane] = self.sources[source].from_weights @ table.weights
            if table.softness:
                grid[self.size, lane] = np.sqrt(max(table.softness - _LEAST_SOFTNESS, 1e-6))
        # Steps are in proportion to how much a variable varies, and to the size of a constant.
        deviations = np.sqrt(self._variances @ grid[: self.size] ** 2)
        strides = np.zeros(grid.shape, np.float32)
        strides[: self.size] = self._strides[:, sources] * (0.5 + 0.5 * deviations)
        strides[self.size] = (grid[self.size] + 0.1) * (tape.softness > 0)
        used = slice((self.size + 1) * LANES, (self.size + 1) * LANES + len(numbers))
        grid.ravel()[used] = numbers
        strides.ravel()[used] = [2 * (abs(number) + 0.3) for number in numbers]
        # The prior follows each table's scale, so that it smooths a table rather than shrinks it.
        tape.tightness[:] = 1 / (0.3 + deviations**2)
        return Program(tree, tables, tape, grid.ravel(), strides.ravel())

    def _record(self, tree: Tree) -> tuple[Tape, list[Table], list[float]]:
        lanes: dict[Table, int] = {}
        code: list[tuple[int, int, int]] = []
        floors: list[float] = []
        numbers: list[float] = []

        def emit(node: Tree) -> int:
            if isinstance(node, Table):
                return lanes.setdefault(node, len(lanes))
            if isinstance(node, tuple):
                registers = [emit(child) for child in node[1:]]
                code.append((_OPERATIONS[node[0]], registers[0], registers[-1]))
            elif isinstance(node, str):
                code.append((kernels.COLUMN, self.columns[node], 0))
            else:
                code.append((kernels.CONSTANT, len(numbers), 0))
                numbers.append(node)
            floors.append(floor_of(node))
            return LANES + len(code) - 1

        # The output is the last instruction's, so a lone table needs one.
        emit(("max", tree, tree) if isinstance(tree, Table) else tree)
        softness = [_LEAST_SOFTNESS * bool(table.softness) for table in lanes] + [0.0] * (
            LANES - len(lanes)
        )
        reals = (np.array(values, np.float32) for values in (floors, softness, [1] * LANES))
        return Tape(np.array(code, np.int32), *reals), list(lanes), numbers

    def read(self, program: Program) -> Tree:
        """A program's tree with its present parameters."""
        grid = program.parameters.reshape(-1, LANES).astype(float)
        fitted: dict[Any, Tree] = {}
        for lane, table in enumerate(program.tables):
            weights = self.sources[table.source].to_weights @ grid[self._places[table.source], lane]
            softness = table.softness and _LEAST_SOFTNESS + float(grid[self.size, lane]) ** 2
            fitted[table] = Table(table.source, weights, softness)
        numbers = iter(grid[self.size + 1 :].ravel().tolist())
        return map_leaves(
            program.tree,
            lambda leaf: next(numbers) if isinstance(leaf, float) else fitted.get(leaf, leaf),
        )

    def random_start(self, program: Program, positive: bool, rng: np.random.Generator) -> Program:
        """The program with constants and means of about one, and a little noise elsewhere."""
        start = rng.normal(0, 0.3 / np.sqrt(self.size + 1), program.parameters.size)
        grid = start.reshape(-1, LANES)
        levels = [*(places[0] for places in self._places), *range(self.size + 1, len(grid))]
        grid[levels] = rng.uniform(0.3 if positive else -1.5, 1.5, (len(levels), LANES))
        return program._replace(parameters=(start * (program.strides > 0)).astype(np.float32))


def _consecutive(counts: list[int]) -> list[np.ndarray]:
    """Runs of the given lengths that together count up from zero."""
    return [np.arange(count) + sum(counts[:number]) for number, count in enumerate(counts)]


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
