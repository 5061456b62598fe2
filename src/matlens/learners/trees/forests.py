"""Extra trees and random forests."""

from typing import Literal

import numpy as np
from numba import njit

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
from matlens.learners.trees.nodes import Trees, join_trees
from matlens.parallel import map_threads, row_blocks

# Rows times trees in one thread's task: large enough to hide the cost of a call.
_BATCH_WORK = 30_000


def grow_forest(
    X: np.ndarray,
    y: np.ndarray,
    *,
    kind: Literal["extra", "random"] = "extra",
    trees: int = 100,
    seed: int = 0,
    feature_share: float = 1.0,
    columns: np.ndarray | None = None,
    min_leaf: int = 1,
    combine: Literal["mean", "median"] = "mean",
) -> Trees:
    """Grow a forest by least squares. For two classes, pass 0 and 1 and get probabilities.

    Parameters
    ----------
    X : array (rows, features), with no gaps
    y : array (rows,)
    kind
        Extra trees see every row and cut each column at random. A random forest's trees see a
        bootstrap sample and seek each column's best cut.
    feature_share
        The share of the columns that a node tries, on average.
    columns
        The columns to use; all by default. One that is listed twice is tried twice as often.
    min_leaf
        The fewest rows in a leaf.
    """
    X, y = checked_table(X, y)
    random = np.random.default_rng(seed)
    distinct, twin = _distinct_rows(X.view(np.uint32))
    table = lay_out(X, distinct, columns, kind == "random", random)
    rules = Rules(kind == "random", float(feature_share), float(min_leaf), len(X), 0.0)
    seeds = random.integers(2**64, size=trees, dtype=np.uint64)

    def grow_batch(batch: slice) -> Trees:
        nodes = Nodes.empty(2 * len(distinct) * len(seeds[batch]))
        return nodes.trees(_grow_trees(table, twin, y, rules, seeds[batch], nodes))

    batches = row_blocks(trees, max(1, _BATCH_WORK // len(X)))
    return join_trees(map_threads(grow_batch, batches), combine)


@compiled()
def _distinct_rows(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first of each set of equal rows, and each row's place among those, by hashing."""
    slots = np.empty(2 * len(bits), np.int64)
    slots[:] = -1
    distinct, twin, count = np.empty(len(bits), np.int64), np.empty(len(bits), np.int64), 0
    for row in range(len(bits)):
        state, slot = np.uint64(0), 0
        for word in bits[row]:
            state, slot = draw(state + word, len(slots))
        while slots[slot] >= 0 and _differ(bits[row], bits[distinct[slots[slot]]]):
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            slots[slot], distinct[count] = count, row
            count += 1
        twin[row] = slots[slot]
    return distinct[:count], twin


@njit(inline="always")
def _differ(first: np.ndarray, second: np.ndarray) -> bool:
    column = 0
    while column < len(first) and first[column] == second[column]:
        column += 1
    return column < len(first)


@compiled()
def _grow_trees(
    columns: Columns, twin: np.ndarray, y: np.ndarray, rules: Rules, seeds: np.ndarray, nodes: Nodes
) -> np.ndarray:
    """Equal rows never part, so each set of them is grown as one weighted row."""
    size = columns.values.shape[1]
    targets, weights, rows = np.empty(size), np.empty(size), np.empty(size, np.uint32)
    bounds = np.zeros(len(seeds) + 1, np.int32)
    for tree in range(len(seeds)):
        state = seeds[tree]
        for merged in range(size):
            targets[merged] = weights[merged] = 0
        for row in range(len(y)):
            if rules.best_cuts:
                state, row = draw(state, len(y))
            merged = twin[row]
            weights[merged] += 1
            targets[merged] += (y[row] - targets[merged]) / weights[merged]
        count = 0
        for merged in range(size):
            rows[count] = merged
            count += weights[merged] > 0
        root = np.int64(bounds[tree])
        bounds[tree + 1] = grow_tree(
            columns, rows[:count], targets, weights, rules, state, nodes, root
        )
    return bounds
