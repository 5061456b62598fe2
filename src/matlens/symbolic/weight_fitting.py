"""Fitting the weights and constants of a compiled tree to rows."""

from dataclasses import dataclass

import numpy as np

from matlens.learners.simd import WIDTH
from matlens.symbolic import interpreter as kernels
from matlens.symbolic.interpreter import BATCH, Loss, Rows, Tape
from matlens.symbolic.space import Program, Space

_NO_GRADIENT = np.empty(0, np.float32)
# The first step of L-BFGS has length one; this makes it a cautious one.
_FIRST_STEP = 0.01
_FRESH_RATE = 0.2
_GLANCE = 2 * BATCH


@dataclass(frozen=True)
class Objective:
    """A loss over some rows, with a prior of the given strength on the tables."""

    space: Space
    rows: Rows
    loss: Loss
    prior: float = 0.0

    def descend(self, program: Program, steps: int, rate: float, first_batch: int) -> None:
        """Improve the parameters by stochastic gradient steps."""
        problem = program.tape, self.rows, self.loss, self.space.basis, program.parameters
        kernels.descend(*problem, program.strides, rate, self.prior, steps, first_batch)

    def fit_afresh(self, program: Program, steps: int, seed: int) -> None:
        """Race four starts for a few steps each, and take the best through ``steps`` more.

        The first start is the present parameters, the second is positive, and two have any sign.
        """
        starts = [program, *self.space.random_starts(program, seed)]
        for start in starts:
            self.descend(start, steps // 5, _FRESH_RATE, seed)
        errors = [self.measure(start, _GLANCE) for start in starts]
        best = starts[int(np.argmin(errors))].parameters.copy()
        # Some forms, such as nested exponentials, diverge at the rate that suits most.
        for rate in (_FRESH_RATE, _FRESH_RATE / 5):
            program.parameters[:] = best
            self.descend(program, steps, rate, seed + steps)
            if self.measure(program, _GLANCE) < min(errors):
                return

    def measure(self, program: Program, limit: int = 2**31) -> float:
        """The mean loss of up to ``limit`` rows, without the prior; infinite if it overflows."""
        problem = program.tape, self.rows, self.loss, self.space.basis, program.parameters
        return kernels.mean_loss(*problem, min(limit, len(self.rows.targets)), _NO_GRADIENT)  # type: ignore[no-any-return]

    def value_and_gradient(self, tape: Tape, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss of all rows plus the prior's penalty, and its gradient."""
        basis, narrow = self.space.basis, parameters.astype(np.float32)
        gradient, count = np.zeros_like(narrow), len(self.rows.targets)
        value = kernels.mean_loss(tape, self.rows, self.loss, basis, narrow, count, gradient)
        pull = np.zeros(len(parameters))
        pull[: basis.precisions.size * WIDTH] = (
            self.prior * np.outer(basis.precisions, tape.tightness).ravel()
        )
        return value + pull @ parameters**2 / 2, gradient + pull * parameters

    def converge(self, program: Program, evaluations: int) -> None:
        """Settle the parameters by L-BFGS on all rows."""
        from scipy.optimize import minimize

        start, free = program.parameters.astype(float), np.flatnonzero(program.strides)
        strides, best = _FIRST_STEP * program.strides[free].astype(float), np.inf

        def objective(move: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal best
            parameters = start.copy()
            parameters[free] += move * strides
            value, gradient = self.value_and_gradient(program.tape, parameters)
            if not np.isfinite(value + gradient.sum()):
                return 1e30, np.zeros(len(free))
            if value < best:
                best, program.parameters[:] = value, parameters
            return value, gradient[free] * strides

        options = {"maxfun": evaluations, "ftol": 0, "gtol": 1e-9}
        minimize(objective, np.zeros(len(free)), jac=True, method="L-BFGS-B", options=options)
