"""Gradient boosting."""

import dataclasses

import numpy as np

from matlens.compiling import compiled
from matlens.learners.trees.growth import (
    Columns,
    Nodes,
    Rules,
    checked_table,
    draw,
    grow_tree,
    lay_out,
)
from matlens.learners.trees.nodes import Trees, find_leaves

# The least curvature of the log loss: it bounds the step for a row that is surely misjudged.
_MIN_CURVATURE = 0.01


def fit_boosting(
    X: np.ndarray,
    y: np.ndarray,
    *,
    classify: bool = False,
    seed: int = 0,
    rounds: int = 100,
    rate: float = 0.1,
    depth: int = 3,
    feature_share: float = 1.0,
    row_share: float = 1.0,
    columns: np.ndarray | None = None,
    min_leaf: int = 1,
    best_cuts: bool = True,
    huber: float = np.inf,
) -> Trees:
    """Fit trees one after another to what the earlier ones left unexplained.

    The defaults are those of scikit-learn's ``GradientBoostingRegressor``.

    Parameters
    ----------
    X : array (rows, features), with no gaps
    y : array (rows,)
    classify
        Minimise the log loss of targets 0 and 1. The trees then add up to log odds.
    feature_share, row_share
        The share of the columns that a node tries, and of the rows that a tree sees.
    columns
        The columns to use; all by default. One that is listed twice is tried twice as often.
    min_leaf
        The least weight in a leaf: rows, counted for less where the loss is flat.
    best_cuts
        Seek each column's best cut. Random cuts are several times quicker, and smoother.
    huber
        Residuals beyond this many times their mean size count linearly, not squared.
    """
    X, y = checked_table(X, y)
    random = np.random.default_rng(seed)
    table = lay_out(X, np.arange(len(X)), columns, best_cuts, random)
    offset = float(np.log((y.sum() + 0.5) / ((1 - y).sum() + 0.5)) if classify else y.mean())
    rules = Rules(best_cuts, float(feature_share), float(min_leaf), depth, float(classify))
    seeds = random.integers(2**64, size=rounds, dtype=np.uint64)
    nodes = Nodes.empty(rounds * 2 * min(2**depth, len(X)))
    scores, sampled = np.full(len(y), offset), max(1, round(row_share * len(y)))
    bounds = _boost(
        table, X, y, scores, classify, float(huber), float(rate), sampled, rules, seeds, nodes
    )
    return dataclasses.replace(nodes.trees(bounds), combine="sum", offset=offset)


@compiled()
def _boost(
    columns: Columns,
    X: np.ndarray,
    y: np.ndarray,
    scores: np.ndarray,
    classify: bool,
    huber: float,
    rate: float,
    sampled: int,
    rules: Rules,
    seeds: np.ndarray,
    nodes: Nodes,
) -> np.ndarray:
    steps, weights = np.empty(len(y)), np.empty(len(y))
    rows = np.empty(len(y), np.uint32)
    bounds = np.zeros(len(seeds) + 1, np.int32)
    for tree in range(len(seeds)):
        state, count = seeds[tree], 0
        for row in range(len(y)):
            state, chance = draw(state, len(y) - row)
            rows[count] = row
            count += chance < sampled - count
        _newton_steps(y, scores, rows[:count], classify, huber, steps, weights)
        root = np.int64(bounds[tree])
        end = grow_tree(columns, rows[:count], steps, weights, rules, state, nodes, root)
        for node in range(root, end):
            nodes.value[node] *= rate * nodes.weight[node] / (nodes.weight[node] + rules.shrinkage)
        _add_tree(X, scores, nodes, root, end)
        bounds[tree + 1] = end
    return bounds


@compiled()
def _newton_steps(
    y: np.ndarray,
    scores: np.ndarray,
    rows: np.ndarray,
    classify: bool,
    huber: float,
    steps: np.ndarray,
    weights: np.ndarray,
) -> None:
    """The weighted least-squares problem that matches the loss around the present scores."""
    if classify:
        for row in rows:
            probability = 1 / (1 + np.exp(-scores[row]))
            curvature = max(probability * (1 - probability), _MIN_CURVATURE)
            steps[row], weights[row] = (y[row] - probability) / curvature, 4 * curvature
        return
    total = 0.0
    for row in rows:
        steps[row] = y[row] - scores[row]
        total += abs(steps[row])
    bend = huber * total / len(rows)
    for row in rows:
        weights[row] = bend / abs(steps[row]) if abs(steps[row]) > bend else 1.0


@compiled()
def _add_tree(
    X: np.ndarray, scores: np.ndarray, nodes: Nodes, root: np.int64, end: np.int64
) -> None:
    """Add a tree's outputs to ``scores``, and count all rows, sampled or not, at its nodes."""
    feature, threshold, left, value, weight = nodes
    leaves, moving = np.empty(len(X), np.uint32), np.empty(len(X), np.uint32)
    find_leaves(feature, threshold, left, root, X, leaves, moving)
    for node in range(root, end):
        weight[node] = 0
    for row in range(len(X)):
        scores[row] += value[leaves[row]]
        weight[leaves[row]] += 1
    for node in range(end - 1, root - 1, -1):
        if feature[node] >= 0:
            weight[node] = weight[left[node]] + weight[left[node] + 1]
