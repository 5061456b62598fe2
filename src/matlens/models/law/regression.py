"""Fitting a law's constants to rows, and judging the result on groups left out."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from matlens.models.law.terms import Term, inner_constants, with_constant
from matlens.models.law.vocabulary import Vocabulary
from matlens.validation.scores import class_cut

# However long the table, a part of a law must gain as if it had no more rows than this.
# A label tells less than a value does.
_MOST_VALUES, _MOST_LABELS = 400, 600
# Terms whose variance the others inflate more than so many times cancel each other, at a charge.
_FREE_INFLATION, _CANCELLING = 20, 3.0
# Errors count by their square up to about this many mean errors, and then by their size.
_ROBUST = 1.5
# The share of labels that are taken to be drawn at random, and so to follow no law.
_STRAYS, _TEMPERINGS = 0.02, np.geomspace(0.1, 1, 40)
# Errors under this share of the target's deviation are all as good as exact.
_EXACT = 1e-6
# In deviance: two standard errors.
_IDLE_INTERCEPT = 4.0
_REWEIGHTINGS, _ROUGH_REWEIGHTINGS, _NEWTON_STEPS = 12, 2, 8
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
        # The rows of one group err together, so they count for more than one row, but not for all.
        independent = np.cbrt(len(rows) ** 2 * len(self._starts))
        self.evidence = 1 / (1 / independent + 1 / (_MOST_LABELS if classify else _MOST_VALUES))
        self._stray_chances = _STRAYS * np.where(self.y, self.y.mean(), 1 - self.y.mean())
        self._exact = (_EXACT * self.y.std()) ** 2 + 1e-300

    def columns(self, terms: Sequence[Term]) -> np.ndarray:
        """The terms' values, (terms, rows)."""
        values = np.array([self.vocabulary.values(term) for term in terms])
        return values.reshape(len(terms), self.vocabulary.rows).take(self.rows, axis=1)

    def linearised(self, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, Any]:
        """The targets and weights of the least squares that stand for the loss near ``outputs``.

        Last comes that loss: the deviance of a row, on average, for each line of outputs.
        """
        if self.classify:
            signs = 2 * self.y - 1
            chances = 1 / (1 + np.exp(-signs * outputs.clip(-500, 500)))
            likelihoods = (1 - _STRAYS) * chances + self._stray_chances
            misses = (1 - _STRAYS) * chances / likelihoods * (1 - chances)
            weights = np.maximum(chances * misses, _LEAST_WEIGHT)
            loss = -2 / len(self.y) * np.log(likelihoods).sum(axis=-1)
            return outputs + signs * misses / weights, weights, loss
        met = self.floored and (self.y == 0) & (outputs < 0)
        targets = np.where(met, outputs, self.y) if self.floored else self.y
        errors = abs(targets - outputs)
        # The pseudo-Huber loss.
        scale = _ROBUST / len(self.y) * errors.sum(axis=-1) + 1e-150
        sizes = np.sqrt(1 + np.square(errors / scale[..., None]))
        loss = np.log(2 * scale**2 * (sizes.sum(axis=-1) / len(self.y) - 1) + self._exact)
        return targets, np.where(met, _LEAST_WEIGHT, 1 / sizes) if self.floored else 1 / sizes, loss

    def solve(self, terms: tuple[Term, ...], start: np.ndarray | None = None) -> Solution:
        """Fit the coefficients, from outputs near the answer if any are known."""
        return self.solve_all([terms], np.zeros(len(self.y)) if start is None else start)[0]

    def solve_all(
        self, laws: Sequence[tuple[Term, ...]], start: np.ndarray, roughly: bool = False
    ) -> list[Solution]:
        """`solve` several laws side by side. Solved ``roughly``, they can still be ranked."""
        distinct = list(dict.fromkeys(term for terms in laws for term in terms))
        lines, means, factors = _standardised(self.columns(distinct))
        # The intercept is the first line. The last, of zeros, fills up the shorter laws.
        places = {term: at for at, term in enumerate(distinct, 1)}
        longest = max(map(len, laws))
        chosen = np.array(
            [[0, *map(places.get, law), *[-1] * (longest - len(law))] for law in laws]
        )
        design = lines[chosen]
        ridge = np.eye(longest + 1) * (_LOGISTIC_RIDGE if self.classify else 1e-10)
        # From confident log-odds, Newton's method overshoots.
        targets, weights, loss = self.linearised(
            (start.clip(-4, 4) if self.classify else start)[None]
        )
        # Log-odds settle slowly where a term parts the classes well.
        for _ in range(_ROUGH_REWEIGHTINGS if roughly and not self.classify else _REWEIGHTINGS):
            weighted, before, fitted = design * weights[:, None], loss, (targets, weights)
            inverse = np.linalg.inv(weighted @ design.swapaxes(1, 2) + ridge)
            slopes = (inverse @ (weighted @ targets[..., None]))[..., 0]
            outputs = (slopes[:, None] @ design)[:, 0]
            targets, weights, loss = self.linearised(outputs)
            if not (abs(before - loss) > 0.1 / self.evidence).any():
                break
        targets, weights = fitted
        unseen = outputs - self._own_share(design, inverse, weights, targets - outputs)
        inflations = inverse.diagonal(0, 1, 2) * weights.sum(axis=1)[:, None] * (chosen > 0)
        scores = _CANCELLING * np.log(np.maximum(inflations / _FREE_INFLATION, 1)).sum(axis=1)
        scores += [sum(map(self.vocabulary.charge, terms)) for terms in laws]
        scores = np.fmin(scores + self.evidence * self.linearised(unseen)[2], np.inf)
        slopes *= factors[chosen]
        slopes[:, 0] -= (slopes * means[chosen]).sum(axis=1)
        return [
            Solution(terms, own[: len(terms) + 1], *rest)
            for terms, own, *rest in zip(laws, slopes, outputs, unseen, loss, scores, strict=True)
        ]

    def _own_share(
        self, design: np.ndarray, inverse: np.ndarray, weights: np.ndarray, errors: np.ndarray
    ) -> np.ndarray:
        """How far each row's own group has drawn its output; exact for a group of one row."""
        sums = partial(np.add.reduceat, indices=self._starts, axis=-1)
        pulls = inverse @ sums(design * (weights * errors)[:, None])
        shifts = np.einsum("lkr,lkr->lr", design, pulls.take(self._groups, axis=2))
        own, whole = sums(weights * shifts * shifts), sums(weights * shifts * errors)
        leverages = np.minimum(own / np.maximum(whole, 1e-300), 0.999)
        return np.asarray(shifts / (1 - leverages.take(self._groups, axis=1)))

    def calibrated(self, law: Solution) -> Solution:
        """Log-odds drawn towards the cut until stray labels are allowed for. No call changes."""
        if not self.classify or not law.terms:
            return law
        cut = class_cut(self.y)
        pivot = np.log(cut / (1 - cut))
        trials = pivot + _TEMPERINGS[:, None] * (law.unseen - pivot)
        share = _TEMPERINGS[np.logaddexp(0, (1 - 2 * self.y) * trials).sum(axis=1).argmin()]
        coefficients = share * law.coefficients
        coefficients[0] += (1 - share) * pivot
        return law._replace(coefficients=coefficients)

    def through_origin(self, solution: Solution, columns: np.ndarray) -> np.ndarray:
        """The coefficients refitted with an intercept of zero, if that fits nearly as well."""
        sizes = abs(columns).max(axis=1)
        slopes = np.linalg.lstsq(columns.T / sizes, self.y)[0] / sizes
        lost = len(self.y) * (self.linearised(slopes @ columns)[2] - solution.loss)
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
            design, _, factors = _standardised(np.vstack([own, self.columns(nudged) - own[owners]]))
            targets, weights, _ = self.linearised(solution.outputs)
            normal = (design * weights) @ design.T + 1e-9 * np.eye(len(design))
            slopes = factors * np.linalg.solve(normal, (design * weights) @ targets)
            steps = slopes[1 + len(terms) : -1] / solution.coefficients[1:][owners] * nudges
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


def _standardised(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Ones, each line less its mean and times a factor, and zeros; those means and factors."""
    lines = np.zeros((len(columns) + 2, columns.shape[1]))
    lines[1:-1] = columns
    means = lines.sum(axis=1) / columns.shape[1]
    lines -= means[:, None]
    lines[0] = 1.0
    scales = np.sqrt(np.einsum("ij,ij->i", lines, lines) / columns.shape[1])
    usable = np.isfinite(scales) & (scales > 1e-12 * abs(means))
    lines[~usable], means[~usable] = 0.0, 0.0
    factors = usable / np.where(usable, scales, 1.0)
    return lines * factors[:, None], means, factors
