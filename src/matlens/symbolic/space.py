"""The translation of trees and rows into the arrays that the kernels take, and back."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from matlens.learners.simd import WIDTH, padded
from matlens.symbolic import interpreter as kernels
from matlens.symbolic.basis import find_coordinates
from matlens.symbolic.expressions import Table, Tree, map_leaves
from matlens.symbolic.guards import floor_of
from matlens.symbolic.interpreter import BATCH, BLOCK, Basis, Frames, Rows, Tape
from matlens.symbolic.points import Points

MAX_TABLES = WIDTH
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
    tables: list[Table]  # by position in a SIMD vector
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
        slots, rank = (padded(sum(map(len, runs))) for runs in (self._slots, shared))
        self.size = rank + slots
        self._places = [
            np.append(s, rank + own) for s, own in zip(shared, self._slots, strict=True)
        ]
        weights, precisions = np.zeros((slots, self.size)), np.zeros(self.size)
        members = max(map(len, similarities), default=0)
        shapes = (len(seen), members, self.size), (len(seen), self.size), self.size
        self._frames = frames = Frames(*(np.zeros(shape, np.float32) for shape in shapes))
        for number, (source, places) in enumerate(zip(self.sources, self._places, strict=True)):
            weights[np.ix_(self._slots[number], places)] = source.to_weights[source.seen]
            precisions[places], frames.variances[places] = source.precisions, source.variances
            frames.from_weights[number][: len(source.to_weights), places] = source.from_weights.T
            moves = abs(source.to_weights).max(axis=0) > 0
            frames.strides[number, places] = moves * 9 / np.sqrt(len(source.seen) + 8)
        parts = weights[:, :rank], weights[:, :rank].T, weights[:, rank:].diagonal(), precisions
        self.basis = Basis(*(np.array(part, np.float32, order="C") for part in parts))

    def pack(self, points: Points, weights: np.ndarray, rng: np.random.Generator) -> Rows:
        """Shuffle rows, which hold only members that this space has seen, for the kernels."""
        slots, amounts = [np.zeros((len(points), 0))], [np.zeros((len(points), 0))]
        for shares, source, own in zip(points.sources, self.sources, self._slots, strict=True):
            offsets = np.zeros(len(source.to_weights), np.uint16)
            offsets[source.seen] = own * WIDTH
            # Compositions end in padding, so they go last.
            slots.insert(0, offsets[shares.members])
            amounts.insert(0, shares.amounts)
        widths = (np.hstack(amounts) > 0).sum(axis=1)
        # Repeated rows fill the last batch; the repeats of a row share its weight.
        count = padded(len(points), BLOCK if len(points) < BATCH else BATCH)
        order = np.resize(rng.permutation(len(points)), count)
        order = order[np.lexsort((widths[order], np.arange(count) // BATCH))]
        shared = (weights / np.bincount(order))[order]
        columns = np.array([points.columns[name][order] for name in self.columns], np.float32)
        return Rows(
            np.ascontiguousarray(np.hstack(slots)[order], np.uint16),
            np.ascontiguousarray(np.hstack(amounts)[order], np.float32),
            widths[order].reshape(-1, WIDTH).max(axis=1).astype(np.int32),
            columns.reshape(len(self.columns), count),
            points.targets[order].astype(np.float32),
            (shared / shared.mean()).astype(np.float32),
        )

    def compile(self, tree: Tree) -> Program:
        """A tree's tape, with its present weights and constants as the parameters."""
        tape, tables, numbers = self._record(tree)
        weights = np.zeros((len(tables), self._frames.from_weights.shape[1] + 1), np.float32)
        for position, table in enumerate(tables):
            weights[position, : len(table.weights)] = table.weights
            weights[position, -1] = math.sqrt(max(table.softness - _LEAST_SOFTNESS, 1e-6))
        shape = self.size + len(numbers) // WIDTH + 2, WIDTH
        grid, strides = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        sources = np.array([table.source for table in tables], np.intp)
        kernels.encode(self._frames, tape, sources, weights, np.array(numbers), grid, strides)
        return Program(tree, tables, tape, grid.ravel(), strides.ravel())

    def _record(self, tree: Tree) -> tuple[Tape, list[Table], list[float]]:
        positions: dict[Table, int] = {}
        code: list[int] = []
        floors: list[float] = []
        numbers: list[float] = []

        def emit(node: Tree) -> int:
            if isinstance(node, Table):
                return positions.setdefault(node, len(positions))
            if isinstance(node, tuple):
                left = emit(node[1])
                code.extend((_OPERATIONS[node[0]], left, emit(node[2]) if len(node) > 2 else left))
            elif isinstance(node, str):
                code.extend((kernels.COLUMN, self.columns[node], 0))
            else:
                code.extend((kernels.CONSTANT, len(numbers), 0))
                numbers.append(node)
            floors.append(floor_of(node))
            return WIDTH + len(floors) - 1

        # The output is the last instruction's, so a lone table needs one.
        emit(("max", tree, tree) if isinstance(tree, Table) else tree)
        softness, tightness = np.zeros(WIDTH, np.float32), np.zeros(WIDTH, np.float32)
        softness[: len(positions)] = [table.softness and _LEAST_SOFTNESS for table in positions]
        instructions = np.array(code, np.int32).reshape(-1, 3), np.array(floors, np.float32)
        return Tape(*instructions, softness, tightness), list(positions), numbers

    def read(self, program: Program) -> Tree:
        """A program's tree with its present parameters."""
        grid = program.parameters.reshape(-1, WIDTH).astype(float)
        fitted: dict[Any, Tree] = {}
        for position, table in enumerate(program.tables):
            weights = (
                self.sources[table.source].to_weights @ grid[self._places[table.source], position]
            )
            softness = table.softness and _LEAST_SOFTNESS + float(grid[self.size, position]) ** 2
            fitted[table] = Table(table.source, weights, softness)
        numbers = iter(grid[self.size + 1 :].ravel().tolist())
        return map_leaves(
            program.tree,
            lambda leaf: next(numbers) if isinstance(leaf, float) else fitted.get(leaf, leaf),
        )

    def random_starts(self, program: Program, seed: int) -> list[Program]:
        """The program with constants and means of about one, and a little noise elsewhere.

        They are positive in the first of three starts, and of any sign in the others.
        """
        rng, rows = np.random.default_rng(seed), len(program.parameters) // WIDTH
        grids = (rng.random((3, rows, WIDTH), np.float32) - 0.5) / math.sqrt(self.size + 1)
        levels = [*(places[0] for places in self._places), *range(self.size + 1, rows)]
        grids[:, levels] = rng.uniform(-1.5, 1.5, (3, len(levels), WIDTH))
        grids[0, levels] = 0.9 + 0.4 * grids[0, levels]
        starts = grids.reshape(3, -1) * (program.strides > 0)
        return [program._replace(parameters=start) for start in starts]


def _consecutive(counts: list[int]) -> list[np.ndarray]:
    """Runs of the given lengths that together count up from zero."""
    return [np.arange(count) + sum(counts[:number]) for number, count in enumerate(counts)]
