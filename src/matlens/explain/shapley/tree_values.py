"""Exact Shapley values and interactions of trees.

A leaf is a product game that depends on a row only through the tests that the row passes. So rows
are merged twice: into classes that a bundle of neighbouring leaves cannot tell apart, and for each
leaf into patterns. One game is solved for each pattern, and the results are handed back up.
"""

from typing import Any

import numpy as np

from matlens.compiling import compiled
from matlens.explain.shapley.games import quadratures, rule_of, with_main_effects
from matlens.explain.shapley.leaf_games import (
    KEY_BITS,
    Request,
    beta_integrals,
    result_count,
    solve_leaf,
    sum_across_leaves,
)
from matlens.explain.shapley.leaves import Leaves, list_leaves
from matlens.explain.shapley.merging import add_rows, merge_keys
from matlens.learners.simd import DOUBLE_WIDTH, padded
from matlens.learners.trees.nodes import Trees
from matlens.parallel import map_threads, row_blocks

# Tests in a bundle beyond those of its first leaf.
_BUNDLE_TESTS = 30
_DENSE_FEATURES = 12
# Merging so few rows costs more than it saves.
_FEW_ROWS = 24
# Fixed, so that sums do not depend on the number of cores.
_TREE_BATCHES = 8
_BLOCK_ROWS, _BLOCK_CELLS = 4096, 2**21


def tree_shapley(trees: Trees, X: np.ndarray, background: np.ndarray | None = None) -> np.ndarray:
    """Shapley values (rows, features) of the trees' sum, or else of their mean.

    Absent features follow the rows of ``background``, or else the training counts.
    """
    return _explain(trees, X, background, False)


def tree_interactions(
    trees: Trees, X: np.ndarray, background: np.ndarray | None = None
) -> np.ndarray:
    """Shapley interaction values (rows, features, features) of the game of `tree_shapley`.

    As in shap, a pair's effect is shared between its two cells, and the diagonal holds the rest
    of each feature's Shapley value.
    """
    first, second = np.indices((X.shape[1],) * 2)
    later = np.maximum(first, second)
    cells = later * (later + 1) // 2 + np.minimum(first, second)
    results = _explain(trees, X, background, True)
    return with_main_effects(results[:, cells] / 2, results[:, cells.diagonal()])


def _explain(trees: Trees, X: np.ndarray, background: np.ndarray | None, pairs: bool) -> np.ndarray:
    """One row for each of ``X``, laid out as a column of `add_product_games`."""
    # The trees check the number of columns, and their own links.
    trees.per_tree(X[:0])
    others = X[:0] if background is None else background
    X, twins = np.unique(X.astype(np.float32), axis=0, return_inverse=True)
    width = result_count(X.shape[1], pairs)
    batches = row_blocks(len(trees.roots), -(-len(trees.roots) // _TREE_BATCHES))
    parts = map_threads(lambda batch: list_leaves(trees, batch), batches)
    players = max(int(np.diff(leaves.starts).max()) for leaves in parts)
    rules, integrals = quadratures(players), beta_integrals(players)

    if background is None and not pairs and len(X) <= _FEW_ROWS and width <= _DENSE_FEATURES:
        rule = rule_of(quadratures(width), (width + 1) // 2)
        values = map_threads(lambda leaves: sum_across_leaves(leaves, X, rule), parts)
        return np.sum(values, axis=(0, 3))[twins.ravel()]

    def explain(rows: slice) -> np.ndarray:
        # The background comes last, so that the sets which hold explained rows come first.
        columns = np.concatenate([X[rows], others], dtype=np.float32).T.copy()
        weights = np.repeat([0, 1 / max(len(others), 1)], [len(X[rows]), len(others)])
        request = Request(columns, len(X[rows]), weights, pairs, rules, integrals)
        first, *rest = map_threads(lambda leaves: _sum_leaves(leaves, request), parts)
        return np.asarray(sum(rest, first)[:, :width])

    blocks = row_blocks(len(X), max(1, min(_BLOCK_ROWS, _BLOCK_CELLS // width)))
    return np.concatenate([np.empty((0, width)), *map_threads(explain, blocks)])[twins.ravel()]


@compiled()
def _sum_leaves(leaves: Leaves, request: Request) -> np.ndarray:
    features, rows = request.columns.shape
    width = result_count(features, request.pairs)
    values = np.zeros((request.explained, padded(width, DOUBLE_WIDTH)))
    bit_of, place_of = np.full(len(leaves.feature), -1), np.empty(features, np.int64)
    bundle, keys = np.empty(features + KEY_BITS, np.int64), np.empty(rows, np.uint64)
    examples, classes = np.empty(rows, np.uint32), np.empty(rows, np.uint32)
    slots = np.empty(8 * rows, np.int32)
    # A literal would compile the callees a second time.
    first: Any = np.int64(0)
    while first < len(leaves.value):
        end, size = _gather_bundle(leaves, first, bit_of, bundle)
        _write_keys(leaves, bundle[:size], request.columns, keys)
        count = merge_keys(keys, ~np.uint64(0), slots, examples, classes)
        cells = _cells(_place_features(leaves, bundle[:size], place_of), request.pairs)
        merged = examples[:count], _set_weights(classes, count, request.weights), keys
        sums = _sum_bundle(leaves, first, end, request, merged, bit_of, place_of, len(cells))
        if len(cells) == width:
            add_rows(values, sums, classes)
        else:
            for row in range(len(values)):
                for cell in range(len(cells)):
                    values[row, cells[cell]] += sums[classes[row], cell]
        for test in bundle[:size]:
            bit_of[test] = -1
        first = end
    return values


@compiled()
def _sum_bundle(
    leaves: Leaves,
    first: int,
    end: int,
    request: Request,
    classes: tuple[np.ndarray, np.ndarray, np.ndarray],
    bit_of: np.ndarray,
    place_of: np.ndarray,
    width: int,
) -> np.ndarray:
    """The results of leaves ``first`` to ``end``, (classes, at least ``width``).

    ``classes`` holds a row and the background's weight for each class, and every row's key.
    """
    rows, weights, row_keys = classes
    keys, explained = np.empty(len(rows), np.uint64), 0
    for item in range(len(rows)):
        keys[item] = row_keys[rows[item]]
        explained += rows[item] < request.explained
    sums = np.zeros((explained, padded(width, DOUBLE_WIDTH)))
    slots = np.empty(8 * len(rows), np.int32)
    examples, patterns = np.empty(len(rows), np.uint32), np.empty(len(rows), np.uint32)
    for leaf in range(first, end):
        tests = leaves.tests[leaves.starts[leaf] : leaves.starts[leaf + 1]]
        mask, places = np.uint64(0), np.empty(len(tests), np.int64)
        for player in range(len(tests)):
            mask |= np.uint64(1) << np.uint64(bit_of[tests[player]] % KEY_BITS)
            places[player] = place_of[leaves.feature[tests[player]]]
        count = merge_keys(keys, mask, slots, examples, patterns)
        for pattern in range(count):
            examples[pattern] = rows[examples[pattern]]
        shares = _set_weights(patterns, count, weights)
        results = solve_leaf(leaves, leaf, request, examples[:count], shares)
        table, cells = np.zeros((count, sums.shape[1])), _cells(places, request.pairs)
        for cell in range(len(cells)):
            for pattern in range(count):
                table[pattern, cells[cell]] = results[cell, pattern]
        add_rows(sums, table, patterns)
    return sums


@compiled()
def _set_weights(sets: np.ndarray, count: int, weights: np.ndarray) -> np.ndarray:
    totals = np.zeros(count)
    for item in range(len(sets)):
        if weights[item]:
            totals[sets[item]] += weights[item]
    return totals


@compiled()
def _gather_bundle(
    leaves: Leaves, first: int, bit_of: np.ndarray, bundle: np.ndarray
) -> tuple[int, int]:
    """List and number the tests of the leaves from ``first`` on. Gives the end leaf and count."""
    own = leaves.starts[first + 1] - leaves.starts[first]
    limit, size = max(own, min(own + _BUNDLE_TESTS, KEY_BITS)), 0
    for leaf in range(first, len(leaves.value)):
        tests, fresh = leaves.tests[leaves.starts[leaf] : leaves.starts[leaf + 1]], 0
        for test in tests:
            fresh += bit_of[test] < 0
        if size + fresh > limit:
            return leaf, size
        for test in tests:
            if bit_of[test] < 0:
                bit_of[test], bundle[size] = size, test
                size += 1
    return len(leaves.value), size


@compiled()
def _write_keys(leaves: Leaves, bundle: np.ndarray, columns: np.ndarray, keys: np.ndarray) -> None:
    """One bit for each test that a row passes. With too many tests, no two keys are equal."""
    for row in range(len(keys)):
        keys[row] = row if len(bundle) > KEY_BITS else 0
    for place in range(len(bundle) if len(bundle) <= KEY_BITS else 0):
        test, bit = bundle[place], np.uint64(1) << np.uint64(place)
        low, high, column = leaves.low[test], leaves.high[test], columns[leaves.feature[test]]
        for row in range(len(keys)):
            keys[row] |= bit if (low < column[row]) & (column[row] <= high) else np.uint64(0)


@compiled()
def _place_features(leaves: Leaves, bundle: np.ndarray, place_of: np.ndarray) -> np.ndarray:
    """The features that a bundle tests. ``place_of`` receives their positions in that list."""
    features = len(place_of)
    for feature in range(features):
        # Whole short rows are added quicker than scattered cells.
        place_of[feature] = features <= _DENSE_FEATURES
    for test in bundle:
        place_of[leaves.feature[test]] = 1
    used, count = np.empty(features, np.int64), 0
    for feature in range(features):
        if place_of[feature]:
            place_of[feature], used[count] = count, feature
            count += 1
    return used[:count]


@compiled()
def _cells(places: np.ndarray, pairs: bool) -> np.ndarray:
    """Where the results of a game lie in a row in which its players have these places."""
    cells, count = np.empty(result_count(len(places), pairs), np.uint32), 0
    for j in range(len(places)):
        for i in range(0 if pairs else j, j + 1):
            early, late = min(places[i], places[j]), max(places[i], places[j])
            cells[count] = late * (late + 1) // 2 + early if pairs else late
            count += 1
    return cells
