"""A small neural network: one hidden layer of tanh units.

scikit-learn's ``MLPRegressor`` takes 3 to 6 times as long, and every inner fold fits one.
"""

import numpy as np

from matlens.learners.adam import Adam, adam_step
from matlens.learners.preparation import standard_scale
from matlens.storage.records import record

_UNITS = 32
_STEPS = 400
_BATCH_ROWS = 256
_RATE = 0.03
_ADAM = Adam(momentum=0.9, square_momentum=0.99, epsilon=1e-12)
# The squared weights count as this many rows' squared standard errors.
_PENALTY = 0.2


@record("network")
class Network:
    """``tanh(X @ hidden_weights + hidden_biases) @ output_weights + output_bias``.

    Scaling is folded into the weights, so inputs and outputs are in their own units.
    """

    hidden_weights: np.ndarray
    hidden_biases: np.ndarray
    output_weights: np.ndarray
    output_bias: float

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Predictions, (rows,), for ``X`` without gaps."""
        # Unlike that of BLAS, einsum's rounding does not depend on the other rows.
        sums = np.einsum("ij,jk->ik", np.ascontiguousarray(X), self.hidden_weights)
        units = np.tanh(sums + self.hidden_biases)
        return np.asarray((units * self.output_weights).sum(axis=1) + self.output_bias)


def fit_network(X: np.ndarray, y: np.ndarray, seed: int = 0, steps: int = _STEPS) -> Network:
    """Minimise the squared error by Adam, on standardised inputs and target."""
    random = np.random.default_rng(seed)
    means, scales = standard_scale(X)
    inputs = np.column_stack([(X - means) / scales, np.ones(len(X))]).astype(np.float32)
    target = ((y - y.mean()) / (y.std() or 1.0)).astype(np.float32)
    # The hidden weights and biases by rows; the last two rows serve the output.
    weights = random.normal(0, inputs.shape[1] ** -0.5, (inputs.shape[1] + 2, _UNITS))
    weights[-2:] = 0
    weights = weights.astype(np.float32)
    mean, square = np.zeros_like(weights), np.zeros_like(weights)
    for step in range(1, steps + 1):
        rows = random.integers(len(y), size=_BATCH_ROWS) if len(y) > _BATCH_ROWS else slice(None)
        slope = _gradient(weights, inputs[rows], target[rows]) + _PENALTY / len(y) * weights
        unbiased = (1 - _ADAM.square_momentum**step) ** 0.5 / (1 - _ADAM.momentum**step)
        rate = _RATE * (1 - step / steps) * unbiased
        move, mean, square = adam_step(slope, mean, square, rate, _ADAM)
        weights -= move
    hidden, output = weights[:-2].astype(float), weights[-2:].astype(float) * y.std()
    slopes = hidden[:-1] / scales[:, None]
    return Network(slopes, hidden[-1] - means @ slopes, output[0], float(output[1, 0] + y.mean()))


def _gradient(weights: np.ndarray, inputs: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The slope of half the mean squared error in each weight."""
    units = np.tanh(inputs @ weights[:-2])
    errors = (units @ weights[-2] + weights[-1, 0] - target) / len(target)
    slope = np.zeros_like(weights)
    slope[:-2] = (inputs.T * errors) @ (1 - units * units) * weights[-2]
    slope[-2], slope[-1, 0] = errors @ units, errors.sum()
    return slope
