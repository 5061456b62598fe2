"""What a normal distribution says of a value that is known only to lie beyond a limit."""

import numpy as np
from scipy.special import log_ndtr


def mills_ratio(z: np.ndarray) -> np.ndarray:
    """The mean of a standard normal variable, given that it exceeds ``-z``."""
    return np.asarray(np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi))


def mean_beyond(
    limits: np.ndarray, sides: np.ndarray, means: np.ndarray, deviations: np.ndarray | float
) -> np.ndarray:
    """The mean of each distribution's part that lies on that side of its limit."""
    inside = (sides * (means - limits) / deviations).clip(-1e3, 1e3)
    return np.asarray(limits + sides * deviations * (inside + mills_ratio(inside)))
