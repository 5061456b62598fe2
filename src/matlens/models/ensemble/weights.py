"""How much each member of a blend counts, from its outputs on held-out rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from matlens.validation.scores import roc_auc

# The pull of the weights towards the prior ones counts as much as this many groups.
_PRIOR_GROUPS = 20.0
# A member with less weight is not worth its time. The first always stays.
_LEAST_WEIGHT = 0.06
_MOST_EMPHASIS = 4.0


@dataclass(frozen=True)
class BlendScorer:
    """Held-out targets, which outputs (values, or log odds for classes) are measured against.

    Rows are either of groups that training lacked or ``familiar``. A model meets both kinds, but
    errs much less on the second, so their errors are scaled up by ``emphasis`` to have a say.
    """

    y: np.ndarray
    classify: bool
    groups: int
    emphasis: np.ndarray

    @classmethod
    def of(
        cls,
        y: np.ndarray,
        classify: bool,
        groups: np.ndarray,
        familiar: np.ndarray,
        reference: np.ndarray,
    ) -> Self:
        """A scorer for which the ``reference`` outputs err as much in all on either kind of row."""
        misses, emphasis = abs((expit(reference) if classify else reference) - y), np.ones(len(y))
        if 0 < familiar.sum() < len(y) and misses[familiar].any():
            ratio = misses[~familiar].sum() / misses[familiar].sum()
            emphasis[familiar] = np.clip(ratio, 1, _MOST_EMPHASIS)
        return cls(y, classify, len(np.unique(groups)), emphasis / emphasis.sum())

    def error(self, outputs: np.ndarray) -> float:
        """The mean absolute error or, for classes, one less the ROC AUC."""
        if not self.classify:
            return float(self.emphasis @ abs(outputs - self.y))
        # Rows of one class tell no outputs apart.
        return float(1 - np.nan_to_num(roc_auc(self.y, outputs)))

    def weights(self, outputs: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """A share for each column of ``outputs``: those that err least, drawn towards ``prior``."""
        fit = self._log_odds_weights if self.classify else self._value_weights
        weights = fit(outputs, prior, _PRIOR_GROUPS / (self.groups + 30))
        weights[1:] *= weights[1:] >= _LEAST_WEIGHT * weights.sum()
        return np.asarray(weights / weights.sum())

    def _value_weights(self, outputs: np.ndarray, prior: np.ndarray, pull: float) -> np.ndarray:
        misses = outputs - self.y[:, None]
        sizes = self.emphasis @ abs(misses)
        misses /= max(sizes.min(), 1e-6 * sizes.max()) or 1.0

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            blended, away = misses @ weights, weights - prior
            smooth = np.hypot(blended, 0.02)
            slopes = (self.emphasis * blended / smooth) @ misses
            return self.emphasis @ smooth + pull * away @ away, slopes + 2 * pull * away

        whole = {"type": "eq", "fun": lambda weights: weights.sum() - 1, "jac": np.ones_like}
        found = minimize(loss, prior, jac=True, bounds=_bounds(prior), constraints=whole)
        return np.asarray(found.x)

    def _log_odds_weights(self, outputs: np.ndarray, prior: np.ndarray, pull: float) -> np.ndarray:
        """Logistic regression. Its scale and intercept are left to the later calibration."""
        terms = np.column_stack([outputs, np.ones(len(outputs))])

        def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
            logits, weights = terms @ line, line[:-1]
            away = weights - prior * weights.sum()
            value = self.emphasis @ (np.logaddexp(0, logits) - self.y * logits)
            slopes = (self.emphasis * (expit(logits) - self.y)) @ terms
            slopes[:-1] += 2 * pull * (away - prior @ away)
            return value + pull * away @ away, slopes

        bounds = [*_bounds(prior), (-10.0, 10.0)]
        return np.asarray(minimize(loss, [*prior, 0.0], jac=True, bounds=bounds).x[:-1])


def _bounds(prior: np.ndarray) -> list[tuple[float, float]]:
    return [(_LEAST_WEIGHT, 1.0)] + [(0.0, 1.0)] * (len(prior) - 1)
