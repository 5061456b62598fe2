"""Fitting the weights and constants of a tree to rows, through the compiled kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from matlens.learners.lanes import LANES
from matlens.symbolic import kernels
from matlens.symbolic.basis import Coordinates, find_coordinates
from matlens.symbolic.expressions import Table, Tree, map_leaves, tables
from matlens.symbolic.guards import floor_of
from matlens.symbolic.kernels import BATCH, BLOCK, Basis, Loss, Rows, Tape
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
_NO_GRADIENT = np.empty(0, np.float32)
TUNE = dict(floor=0.5, bias=1.5, const=2.0, cfloor=0.3)


class Program(NamedTuple):
    """A tree as the kernels take it. ``parameters`` is changed in place."""

    tree: Tree
    tape: Tape
    parameters: np.ndarray


class Space:
    """The coordinates of all sources side by side, and the translation of trees and rows into them.

    For each source, ``seen`` lists the members that any row may hold, and ``similarities`` is the
    prior covariance of all members.
    """

    def __init__(
        self, points: Points, seen: Sequence[np.ndarray], similarities: Sequence[np.ndarray]
    ) -> None:
        some = points.take(np.arange(0, len(points), 1 + len(points) // _COVARIANCE_ROWS))
        self.sources: list[Coordinates] = [
            find_coordinates(shares.dense(len(similarity)), members, similarity)
            for shares, members, similarity in zip(some.sources, seen, similarities, strict=True)
        ]
        ends = np.cumsum([0, *(len(source.seen) for source in self.sources)]).tolist()
        self.blocks = [slice(*pair) for pair in zip(ends, ends[1:], strict=False)]
        self.size = _round_up(ends[-1], LANES)
        self.columns = {name: number for number, name in enumerate(points.columns)}
        self.basis = self._join_sources()

    def _join_sources(self) -> Basis:
        matrix = np.zeros((self.size, self.size), np.float32)
        precisions = np.zeros(self.size, np.float32)
        spans = np.tile(np.array([self.size, 0], np.int32), (self.size // LANES, 1))
        for source, block in zip(self.sources, self.blocks, strict=True):
            matrix[block, block] = source.to_weights[source.seen]
            precisions[block] = source.precisions
            touched = spans[block.start // LANES : _round_up(block.stop, LANES) // LANES]
            touched[:, 0], touched[:, 1] = touched[:, 0].clip(max=block.start), block.stop
        return Basis(matrix, matrix.T.copy(), spans, precisions)

    def pack(self, points: Points, weights: np.ndarray, rng: np.random.Generator) -> Rows:
        """Shuffle rows, which hold only members that this space has seen, for the kernels."""
        slots, amounts = [np.zeros((len(points), 0))], [np.zeros((len(points), 0))]
        for shares, source, block in zip(points.sources, self.sources, self.blocks, strict=True):
            slot_of = np.zeros(len(source.to_weights), np.uint16)
            slot_of[source.seen] = np.arange(block.start, block.stop) * LANES
            # Compositions end in padding, so they go last.
            slots.insert(0, slot_of[shares.members])
            amounts.insert(0, shares.amounts)
        all_amounts = np.hstack(amounts)
        widths = (all_amounts > 0).sum(axis=1)
        # Repeated rows fill the last batch; the repeats of a row share its weight.
        count = _round_up(len(points), BLOCK if len(points) < BATCH else BATCH)
        order = np.resize(rng.permutation(len(points)), count)
        order = order[np.lexsort((widths[order], np.arange(count) // BATCH))]
        shared = (weights / np.bincount(order))[order]
        return Rows(
            np.ascontiguousarray(np.hstack(slots)[order], np.uint16),
            np.ascontiguousarray(all_amounts[order], np.float32),
            widths[order].reshape(-1, LANES).max(axis=1).astype(np.int32),
            np.array([points.columns[name][order] for name in self.columns], np.float32).reshape(
                len(self.columns), count
            ),
            points.targets[order].astype(np.float32),
            (shared / shared.mean()).astype(np.float32),
        )

    def compile(self, tree: Tree) -> Program:
        """A tree's tape, with its present weights and constants as the parameters."""
        lanes = {table: lane for lane, table in enumerate(tables(tree))}
        code: list[tuple[int, int, int]] = []
        floors: list[float] = []
        numbers: list[float] = []

        def emit(node: Tree) -> int:
            if isinstance(node, Table):
                return lanes[node]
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
        parameters = np.zeros(self.size * LANES + _round_up(len(numbers) + 1, LANES), np.float32)
        parameters[self.size * LANES :][: len(numbers)] = numbers
        softness = np.zeros(LANES, np.float32)
        for table, lane in lanes.items():
            source = self.sources[table.source]
            coordinates = source.from_weights @ table.weights[source.seen]
            parameters.reshape(-1, LANES)[self.blocks[table.source], lane] = coordinates
            softness[lane] = table.softness
        tape = Tape(np.array(code, np.int32), np.array(floors, np.float32), softness)
        return Program(tree, tape, parameters)

    def read(self, program: Program) -> Tree:
        """A program's tree with its present parameters."""
        grid = program.parameters.reshape(-1, LANES)
        fitted: dict[Any, Tree] = {
            table: Table(
                table.source,
                self.sources[table.source].to_weights @ grid[self.blocks[table.source], lane],
                table.softness,
            )
            for lane, table in enumerate(tables(program.tree))
        }
        numbers = iter(program.parameters[self.size * LANES :].tolist())
        return map_leaves(
            program.tree,
            lambda leaf: next(numbers) if isinstance(leaf, float) else fitted.get(leaf, leaf),
        )

    def step_sizes(self, program: Program) -> np.ndarray:
        """How far each parameter should move at a rate of one; zero for those not in use."""
        grid = program.parameters.reshape(-1, LANES)
        sizes = TUNE["const"] * (abs(grid) + TUNE["cfloor"])
        sizes[: self.size] = 0
        for lane, table in enumerate(tables(program.tree)):
            block = self.blocks[table.source]
            varying = grid[block, lane] * self.sources[table.source].spreads
            size = TUNE["floor"] + 0.5 * np.sqrt(varying @ varying)
            sizes[block, lane] = size * 9 / np.sqrt(block.stop - block.start + 8)
            sizes[block.start, lane] = size * TUNE["bias"]
        return sizes.ravel()


@dataclass(frozen=True)
class Objective:
    """A loss over some rows, with a prior of the given strength on the tables."""

    space: Space
    rows: Rows
    loss: Loss
    prior: float = 0.0

    def descend(self, program: Program, steps: int, rate: float, first_batch: int) -> None:
        """Improve the parameters by stochastic gradient steps."""
        tape, basis, rates = program.tape, self.space.basis, self.space.step_sizes(program) * rate
        kernels.descend(
            tape,
            self.rows,
            self.loss,
            basis,
            program.parameters,
            rates,
            self.prior,
            steps,
            first_batch,
        )

    def fit_afresh(self, program: Program, steps: int, seed: int) -> None:
        """Race four starts for a few steps each, and take the best through ``steps`` more.

        The first start is the present parameters; one random start is positive, and two are not.
        """
        rng, starts = np.random.default_rng(seed), []
        used = self.space.step_sizes(program) > 0
        levels = np.ones_like(program.parameters, bool).reshape(-1, LANES)
        levels[: self.space.size] = self.space.basis.precisions[:, None] == 0
        noise = 0.3 / np.sqrt(self.space.size + 1)
        for least in (None, 0.3, -1.5, -1.5):
            start = program._replace(parameters=program.parameters.copy())
            if least is not None:
                drawn = np.where(
                    levels.ravel(),
                    rng.uniform(least, 1.5, used.size),
                    rng.normal(0, noise, used.size),
                )
                start.parameters[:] = drawn * used
            self.descend(start, steps // 4, TUNE["rfresh"], seed)
            starts.append((self.measure(start, 4 * BATCH), start.parameters))
        program.parameters[:] = min(starts, key=lambda start: start[0])[1]
        self.descend(program, steps, TUNE["rfresh"], seed + steps)

    def measure(self, program: Program, limit: int = 2**31) -> float:
        """The mean loss of up to ``limit`` rows, without the prior; infinite if it overflows."""
        count = min(limit, len(self.rows.targets))
        value = kernels.mean_loss(
            program.tape,
            self.rows,
            self.loss,
            self.space.basis,
            program.parameters,
            count,
            _NO_GRADIENT,
        )
        return value if np.isfinite(value + program.parameters.sum()) else np.inf

    def value_and_gradient(self, tape: Tape, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss of all rows plus the prior's penalty, and its gradient."""
        basis, narrow = self.space.basis, parameters.astype(np.float32)
        gradient = np.zeros_like(narrow)
        count = len(self.rows.targets)
        value = kernels.mean_loss(tape, self.rows, self.loss, basis, narrow, count, gradient)
        pull = np.zeros(len(parameters))
        pull[: basis.precisions.size * LANES] = self.prior * basis.precisions.repeat(LANES)
        return value + pull @ parameters**2 / 2, gradient + pull * parameters

    def converge(self, program: Program, evaluations: int) -> None:
        """Settle the parameters by L-BFGS on all rows."""
        from scipy.optimize import minimize

        sizes, start = self.space.step_sizes(program), program.parameters.astype(float)
        free = np.flatnonzero(sizes)
        best = np.inf

        def objective(move: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal best
            parameters = start.copy()
            parameters[free] += move * sizes[free] * 0.01
            value, gradient = self.value_and_gradient(program.tape, parameters)
            if not np.isfinite(value + gradient.sum()):
                return 1e30, np.zeros(len(free))
            if value < best:
                best, program.parameters[:] = value, parameters
            return value, gradient[free] * sizes[free] * 0.01

        options = {"maxfun": evaluations, "ftol": 0, "gtol": 1e-9}
        minimize(objective, np.zeros(len(free)), jac=True, method="L-BFGS-B", options=options)


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
