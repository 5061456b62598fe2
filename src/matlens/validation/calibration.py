"""Turning scores into probabilities that mean what they say."""

import numpy as np

from matlens.storage.records import record


@record("platt")
class Platt:
    """``logistic(slope · score + intercept)``."""

    slope: float
    intercept: float

    def apply(self, scores: np.ndarray) -> np.ndarray:
        """Probabilities of the positive class."""
        return np.asarray(0.5 + 0.5 * np.tanh(0.5 * (self.slope * scores + self.intercept)))


def fit_platt(scores: np.ndarray, y: np.ndarray) -> Platt:
    """Fit on held-out scores and their classes (0 or 1). The slope is never negative."""
    from scipy.optimize import minimize

    positives, negatives = (y == 1).sum(), (y != 1).sum()
    # Platt's softened classes keep the slope finite when the scores separate them.
    soft = np.where(y == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    centre, scale = scores.mean(), scores.std() or 1.0
    standard = (scores - centre) / scale

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        logits = line[0] * standard + line[1]
        errors = Platt(*line).apply(standard) - soft
        value = np.mean(np.logaddexp(0, logits) - soft * logits)
        return float(value), np.array([np.mean(errors * standard), errors.mean()])

    slope, intercept = minimize(loss, [1.0, 0.0], jac=True, bounds=[(0, None), (None, None)]).x
    return Platt(float(slope / scale), float(intercept - slope * centre / scale))
