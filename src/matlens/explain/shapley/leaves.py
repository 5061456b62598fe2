"""Trees as lists of leaves, each with the tests that a row must pass to reach it."""

from typing import NamedTuple

import numpy as np

from matlens.compiling import compiled
from matlens.learners.trees.nodes import Trees


class Leaves(NamedTuple):
    """Leaves from left to right. Leaf ``i`` has the tests ``tests[starts[i]:starts[i + 1]]``.

    Test ``k`` is ``low[k] < x[feature[k]] <= high[k]``: all that a path asks of one feature.
    ``share[k]`` is the product of the shares of training rows that took those turns.
    """

    value: np.ndarray
    starts: np.ndarray
    tests: np.ndarray
    feature: np.ndarray
    low: np.ndarray
    high: np.ndarray
    share: np.ndarray


def list_leaves(trees: Trees, part: slice) -> Leaves:
    """The leaves of some consecutive trees, valued as parts of the sum, or else of the mean."""
    first, end = np.append(trees.roots, len(trees.feature))[[part.start, part.stop]].tolist()
    feature, threshold, left, value, weight = (
        array[first:end].copy()
        for array in (trees.feature, trees.threshold, trees.left, trees.value, trees.weight)
    )
    roots, columns = trees.roots[part] - first, int(feature.max(initial=0)) + 1
    order, *rest = _trace_paths(roots, feature, threshold, left - first, weight, columns)
    return Leaves(value[order] / (1 if trees.combine == "sum" else len(trees.roots)), *rest)


@compiled()
def _trace_paths(
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    weight: np.ndarray,
    columns: int,
) -> tuple[np.ndarray, ...]:
    """A test is numbered as the node that it leads to, and includes its feature's earlier tests."""
    nodes = len(feature)
    tested, parent = np.zeros(nodes, np.int32), np.full(nodes, -1, np.int32)
    low, high, share = np.empty(nodes, np.float32), np.empty(nodes, np.float32), np.empty(nodes)
    sizes, total = np.zeros(nodes, np.int64), 0
    for node in range(nodes):
        if feature[node] < 0:
            total += sizes[node]
            continue
        earlier = node
        while parent[earlier] >= 0 and tested[earlier] != feature[node]:
            earlier = parent[earlier]
        fresh = parent[earlier] < 0
        for child in range(left[node], left[node] + 2):
            tested[child], parent[child], sizes[child] = feature[node], node, sizes[node] + fresh
            low[child], high[child] = (-np.inf, np.inf) if fresh else (low[earlier], high[earlier])
            rows = np.float64(weight[left[node]]) + np.float64(weight[left[node] + 1])
            share[child] = (1.0 if fresh else share[earlier]) * (
                weight[child] / rows if rows else 0.5
            )
        high[left[node]] = min(high[left[node]], threshold[node])
        low[left[node] + 1] = max(low[left[node] + 1], threshold[node])
    order = _left_to_right(roots, feature, left)
    starts, tests = np.zeros(len(order) + 1, np.int64), np.empty(total, np.int32)
    seen_by = np.full(columns, -1, np.int32)
    for leaf in range(len(order)):
        node, count = order[leaf], starts[leaf]
        while parent[node] >= 0:
            if seen_by[tested[node]] != leaf:
                seen_by[tested[node]], tests[count] = leaf, node
                count += 1
            node = parent[node]
        starts[leaf + 1] = count
    return order, starts, tests, tested, low, high, share


@compiled()
def _left_to_right(roots: np.ndarray, feature: np.ndarray, left: np.ndarray) -> np.ndarray:
    order, stack, count = np.empty(len(feature), np.int64), np.empty(len(feature), np.int64), 0
    for root in roots:
        stack[0], top = root, 1
        while top:
            node = stack[top - 1]
            if feature[node] < 0:
                order[count] = node
                count, top = count + 1, top - 1
            else:
                stack[top - 1], stack[top] = left[node] + 1, left[node]
                top += 1
    return order[:count]
