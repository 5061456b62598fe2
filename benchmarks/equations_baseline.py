"""The plain way to fit a form: NumPy, one matrix product, and SciPy's L-BFGS-B from four starts."""

import numpy as np
from scipy.optimize import minimize

from matlens.symbolic.expressions import FUNCTIONS, SLOPES, Table, constants, differentiate, tables
from matlens.symbolic.guards import EXP_CEILING, floor_of

SMOOTHING, EVALUATIONS = 0.02, 100
# Huang and Chen's Eq. 5, over the means "0", "1" and "2".
GLASS = ("exp", ("/", ("-", "1", ("exp", ("*", "0", ("min", "0", "2")))), ("exp", "1")))


def fit_plainly(tree, fractions, y, rng):
    """The mean absolute error of ``max(0, tree)`` at the best of four starts, two positive."""
    leaves, count = tables(tree), len(constants(tree))
    size = len(leaves) * fractions.shape[1]

    def forward(parameters):
        variables = parameters[:size].reshape(len(leaves), -1) @ fractions.T
        gradients = np.zeros_like(variables), np.zeros(count)
        values = dict(zip(leaves, enumerate(variables), strict=True))
        return *_pass(tree, values, enumerate(parameters[size:]), gradients), gradients

    def objective(parameters):
        output, backward, (by_variable, by_constant) = forward(parameters)
        error = np.maximum(output, 0) - y
        slope = np.clip(error / SMOOTHING, -1, 1)
        backward(slope * (output > 0) / len(y))
        loss = np.mean(slope * (error - slope * SMOOTHING / 2))
        return loss, np.append(by_variable @ fractions, by_constant)

    errors = []
    with np.errstate(all="ignore"):
        for least in (-1, -1, 0, 0):
            start = rng.uniform(least, 1, size + count)
            options = {"maxfun": EVALUATIONS}
            best = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
            errors.append(np.mean(abs(np.maximum(forward(best)[0], 0) - y)))
    return np.nanmin(errors)


def refit_glass_equation(rows, test, seed):
    """What the paper's own form predicts, at the best of four starts, two positive."""
    seen, rng = rows.samples.compositions.element_counts() > 0, np.random.default_rng(seed)
    fractions = rows.samples.compositions.dense()[:, seen]

    def evaluate(weights, fractions):
        means = weights.reshape(3, -1) @ fractions.T
        return differentiate(GLASS, dict(zip("012", means, strict=True)))

    def objective(weights):
        values, slopes = evaluate(weights, fractions)
        errors, by_mean = values - rows.y, np.nan_to_num([slopes[name] for name in "012"])
        return np.mean(errors**2), (2 * errors * by_mean @ fractions).ravel() / len(errors)

    with np.errstate(all="ignore"):
        starts = [rng.uniform(least, 1, 3 * seen.sum()) for least in (-1, -1, 0, 0)]
        options = {"jac": True, "method": "L-BFGS-B", "options": {"maxfun": 1500}}
        fits = [minimize(objective, start, **options) for start in starts]
        best = fits[np.nanargmin([fit.fun for fit in fits])].x
        values = evaluate(best, test.compositions.dense()[:, seen])[0]
    return values.clip(0, 1), {"Variables": 3, "Weights": len(best)}


def _pass(node, variables, numbers, gradients):
    """A node's value, and a function that passes an adjoint from it down to the leaves."""
    if not isinstance(node, tuple):
        is_table = isinstance(node, Table)
        place, value = variables[node] if is_table else next(numbers)

        def collect(adjoint):
            gradients[not is_table][place] += adjoint if is_table else adjoint.sum()

        return value, collect
    values, backwards = zip(
        *(_pass(c, variables, numbers, gradients) for c in node[1:]), strict=True
    )
    last = values[-1]
    if floor := floor_of(node):
        last = np.maximum(last, floor)
    elif node[0] == "exp":
        last = np.minimum(last, EXP_CEILING)
    result = FUNCTIONS[node[0]](*values[:-1], last)

    def backward(adjoint):
        slopes = list(SLOPES[node[0]](result, *values[:-1], last))
        if last is not values[-1]:
            slopes[-1] = slopes[-1] * (last == values[-1])
        for slope, further in zip(slopes, backwards, strict=True):
            further(adjoint * slope)

    return result, backward
