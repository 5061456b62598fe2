"""A fitted kernel model: support vectors, a Gaussian process or kernel ridge."""

from typing import Literal

import numpy as np

from matlens.records import record


@record("kernel_machine")
class KernelMachine:
    """``intercept + Σᵢ coefficients[i] · exp(−Σⱼ rates[j] · |x[j] − support[i, j]| ** power)``.

    Scaling is folded into ``rates`` and ``coefficients``, so inputs and outputs are in their
    own units. Power 2 is the RBF kernel and power 1 the Laplacian.
    """

    support: np.ndarray
    coefficients: np.ndarray
    intercept: float
    rates: np.ndarray
    power: Literal[1, 2] = 2
