"""Adam's update, for NumPy arrays and, inside kernels, for SIMD vectors."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable


class Adam(NamedTuple):
    """The decay of the two running means, and what is added to the second under its root."""

    momentum: float
    square_momentum: float
    epsilon: float


@register_jitable
def adam_step(slope: Any, mean: Any, square: Any, rate: Any, adam: Adam) -> tuple[Any, Any, Any]:
    """What to subtract from the parameters, and the new means of the slope and of its square.

    Any correction for the means' start at zero belongs in ``rate``.
    """
    mean = mean * adam.momentum + slope * (1 - adam.momentum)
    square = square * adam.square_momentum + slope * slope * (1 - adam.square_momentum)
    return mean * rate / np.sqrt(square + adam.epsilon), mean, square
