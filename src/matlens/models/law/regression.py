"""Fitting a law's constants to rows, and judging the result on groups left out."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from matlens.models.law.terms import Term, inner_constants, with_constant
from matlens.models.law.vocabulary import Vocabulary
from matlens.symbolic.expressions import FUNCTIONS

# However long the table, a part of a law must gain as if it had no more rows than this.
_MOST_EVIDENCE = 400
# Terms whose variance the others inflate more than so many times cancel each other, at a charge.
_FREE_INFLATION, _CANCELLING = 20, 3.0
# Errors count by their square up to about this many mean errors, and then by their size.
_ROBUST = 1.5
# Errors under this share of the target's deviation are all as good as exact.
_EXACT = 1e-6
# In deviance: two standard errors.
_IDLE_INTERCEPT = 4.0
_REWEIGHTINGS, _NEWTON_STEPS = 12, 8
# This keeps the log-odds finite where a term parts the classes perfectly.
_LOGISTIC_RIDGE, _LEAST_WEIGHT = 0.01, 1e-3


class Solution(NamedTuple):
    """Terms with their fitted constants. The lower ``score``, the better for its size."""

    terms: tuple[Term, ...]
    coefficients: np.ndarray  # the intercept first
    outputs: np.ndarray
    unseen: np.ndarray  # each row's output with its group left out
    loss: float
    score: float


class Regression:
    """Robust regression on some of a vocabulary's rows, or logistic regression for classes.

    With ``floored``, a row that measures zero is met by any output below zero.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        rows: np.ndarray,
        y: np.ndarray,
        groups: np.ndarray,
        classify: bool,
        floored: bool = False,
    ) -> None:
        self.vocabulary, self.classify = vocabulary, classify
        self.rows = rows[np.argsort(groups[rows], kind="stable")]
        self.y, self.floored = y[self.rows], floored and bool((y[rows] == 0).any())
        _, self._starts, self._groups = np.unique(groups[self.rows], True, True)
        self.evidence = 1 / (1 / len(rows) + 1 / _MOST_EVIDENCE)
        self._exact = (_EXACT * self.y.std()) ** 2 + 1e-300

    def columns(self, terms: Sequence[Term]) -> np.ndarray:
        """The terms' values, (terms, rows)."""
        values = [self.vocabulary.values(term) for term in terms]
        return np.reshape(values, (len(terms), self.vocabulary.rows))[:, self.rows]

    def linearised(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The targets and weights of the least squares that stand for the loss near ``outputs``."""
        if self.classify:
            chances = FUNCTIONS["logistic"](outputs)
            weights = np.maximum(chances * (1 - chances), _LEAST_WEIGHT)
            return outputs + (self.y - chances) / weights, weights
        met = self.floored & (self.y == 0) & (outputs < 0)
        targets = np.where(met, outputs, self.y)
        return targets, np.where(met, _LEAST_WEIGHT, 1 / _softened(targets - outputs)[0])

    def _loss(self, outputs: np.ndarray) -> float:
        """The deviance of a row, on average."""
        if self.classify:
            return float(2 * np.logaddexp(0, (1 - 2 * self.y) * outputs).mean())
        errors = self.y - (np.where(self.y, outputs, outputs.clip(0)) if self.floored else outputs)
        sizes, scale = _softened(errors)
        return float(np.log(2 * scale**2 * (sizes.sum() / len(sizes) - 1) + self._exact))

    def solve(self, terms: tuple[Term, ...], start: np.ndarray | None = None) -> Solution:
        """Fit the coefficients, from outputs near the answer if any are known."""
        design, to_raw = _standardised(self.columns(terms))
        ridge = np.eye(len(design)) * (_LOGISTIC_RIDGE if self.classify else 1e-10)
        outputs, loss = np.zeros(len(self.y)) if start is None else start, np.inf
        # From confident log-odds, Newton's method overshoots.
        outputs = outputs.clip(-4, 4) if self.classify else outputs
        for _ in range(_REWEIGHTINGS):
            targets, weights = self.linearised(outputs)
            weighted = design * weights
            inverse = np.linalg.inv(weighted @ design.T + ridge)
            slopes = inverse @ (weighted @ targets)
            outputs, before = slopes @ design, loss
            loss = self._loss(outputs)
            if abs(before - loss) < 0.1 / self.evidence:
                break
        unseen = outputs - self._own_share(design, inverse, weights, targets - outputs)
        inflations = inverse.diagonal()[1:] * weights.sum()
        charge = _CANCELLING * np.log(np.maximum(inflations / _FREE_INFLATION, 1)).sum()
        charge += sum(map(self.vocabulary.charge, terms))
        score = self.evidence * self._loss(unseen) + charge
        return Solution(terms, to_raw @ slopes, outputs, unseen, loss, np.fmin(score, np.inf))

    def _own_share(
        self, design: np.ndarray, inverse: np.ndarray, weights: np.ndarray, errors: np.ndarray
    ) -> np.ndarray:
        """How far each row's own group has drawn its output; exact for a group of one row."""
        pulls = np.add.reduceat(design * (weights * errors), self._starts, axis=1)
        shifts = ((inverse @ design) * pulls[:, self._groups]).sum(axis=0)
        own, whole = (np.add.reduceat(weights * shifts * v, self._starts) for v in (shifts, errors))
        leverages = (own / np.maximum(whole, 1e-300)).clip(0, 0.999)
        return np.asarray(shifts / (1 - leverages[self._groups]))

    def through_origin(self, solution: Solution, columns: np.ndarray) -> np.ndarray:
        """The coefficients refitted with an intercept of zero, if that fits nearly as well."""
        sizes = abs(columns).max(axis=1)
        slopes = np.linalg.lstsq(columns.T / sizes, self.y)[0] / sizes
        lost = len(self.y) * (self._loss(slopes @ columns) - solution.loss)
        return np.append(0.0, slopes) if lost < _IDLE_INTERCEPT else solution.coefficients

    def tune(self, solution: Solution) -> Solution:
        """Fit the constants inside terms by variable projection, with Gauss–Newton steps."""
        for _ in range(_NEWTON_STEPS):
            terms = solution.terms
            places = [(at, c) for at, term in enumerate(terms) for c in inner_constants(term)]
            if not places:
                break
            nudges = [1e-7 * (abs(c.value) or c.high - c.low) for _, c in places]
            nudged = [
                with_constant(terms[at], c, replace(c, value=c.value + nudge))
                for (at, c), nudge in zip(places, nudges, strict=True)
            ]
            own, owners = self.columns(terms), [at for at, _ in places]
            design, to_raw = _standardised(np.vstack([own, self.columns(nudged) - own[owners]]))
            targets, weights = self.linearised(solution.outputs)
            normal = (design * weights) @ design.T + 1e-9 * np.eye(len(design))
            slopes = to_raw @ np.linalg.solve(normal, (design * weights) @ targets)
            steps = slopes[1 + len(terms) :] / solution.coefficients[1:][owners] * nudges
            for share in (1.0, 0.25, 0.05):
                moved = list(terms)
                for (at, c), step in zip(places, np.nan_to_num(steps), strict=True):
                    value = float(min(max(c.value + share * step, c.low), c.high))
                    moved[at] = with_constant(moved[at], c, replace(c, value=value))
                if (trial := self.solve(tuple(moved), solution.outputs)).loss < solution.loss:
                    break
            else:
                break
            gain, solution = solution.loss - trial.loss, trial
            if gain * self.evidence < 0.1:
                break
        return solution


def _softened(errors: np.ndarray) -> tuple[np.ndarray, float]:
    """√(1 + (error/scale)²), as in the pseudo-Huber loss, and that scale."""
    scale = _ROBUST * float(abs(errors).sum()) / len(errors) + 1e-150
    return np.sqrt(1 + (errors / scale) ** 2), scale


def _standardised(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Ones, then each line centred and scaled; and the matrix that undoes this for their slopes."""
    means = columns.mean(axis=1)
    centred = columns - means[:, None]
    scales = np.sqrt((centred * centred).mean(axis=1))
    usable = np.isfinite(scales) & (scales > 1e-12 * abs(means))
    design, to_raw = np.ones((len(columns) + 1, columns.shape[1])), np.eye(len(columns) + 1)
    design[1:] = np.where(usable[:, None], centred / scales[:, None], 0.0)
    to_raw[1:, 1:] *= np.where(usable, 1 / scales, 0.0)
    to_raw[0, 1:] = np.where(usable, -means / scales, 0.0)
    return design, to_raw
