"""The one splitter: rows fall into groups, and whole groups into folds."""

import heapq
from typing import Literal

import numpy as np
import pandas as pd

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.identity import compound_fractions
from matlens.chemistry.parts.part import member_codes, of_kind
from matlens.chemistry.symbols import ELEMENT_SLOTS, SYMBOLS
from matlens.errors import MatlensError
from matlens.spelling import option
from matlens.storage.records import record
from matlens.tables.inputs.samples import Samples, equal_rows
from matlens.tables.reading.cells import label_texts
from matlens.wording import counted, listed

SplitKind = Literal["system", "composition", "element", "cluster", "random"]
# Each fold's training rows and held-out rows.
Pairs = list[tuple[np.ndarray, np.ndarray]]
TRACE_FRACTION = 0.02
_GROUPS_PER_FOLD = 3
_CLUSTERS_PER_FOLD = 6
_DESCRIPTIONS = {
    "system": "chemical systems",
    "composition": "compositions",
    "element": "elements",
    "cluster": "clusters of compositions",
    "random": "random rows",
    "inputs": "rows (identical inputs kept together)",
}


@record("grouping")
class Grouping:
    """A group number per row. ``unseen`` completes "validated on unseen ..."."""

    kind: str
    groups: np.ndarray
    unseen: str
    note: str = ""


def canonical_order(samples: Samples, y: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """The rows in an order that depends on what they hold, and not on where they stood.

    They are sorted by value, which no change of unit alters, and then shuffled in a fixed way, so
    that a row's place says nothing about it.
    """
    members = member_codes(samples.parts, len(samples))
    keys = [members, samples.categories, samples.unlisted, samples.numbers]
    last = [y] if groups is None else [groups, y]
    if (compositions := samples.compositions) is not None:
        keys = [compositions.elements, compositions.fractions.round(9), *keys]
        last.append(compositions.fractions)
    table = np.nan_to_num(np.column_stack([*keys, *last]), nan=np.inf)
    ranks = np.unique(table, axis=0, return_inverse=True)[1].ravel()
    return np.argsort(ranks, kind="stable")[np.random.default_rng(0).permutation(len(y))]


def default_groups(samples: Samples, folds: int = 5) -> np.ndarray:
    """The groups that ``groups=None`` stands for."""
    return make_grouping(samples, None, folds).groups


def make_grouping(samples: Samples, kind: SplitKind | None, folds: int) -> Grouping:
    """Group rows by ``kind``. None means chemical systems, or clusters if those are too few."""
    compositions = samples.compositions
    if kind == "random":
        return _grouping(kind, np.arange(len(samples)))
    if compositions is None:
        if kind == "cluster":
            return Grouping(kind, _input_clusters(samples, folds), "clusters of inputs")
        if parts := of_kind(samples.parts, "column"):
            roles = samples.layout.roles
            labels = samples.categories[:, np.isin(roles.label_columns, roles.parts)]
            groups = equal_rows(np.hstack([labels, member_codes(parts, len(samples))]))
            sizes, names = np.bincount(groups), listed([part.name for part in parts], 9)
            suits = len(sizes) >= folds and 3 * sizes.max() <= len(samples)
            if kind == "system" or (kind is None and suits):
                return Grouping("system", groups, f"choices of {names}")
        if kind is None:
            return _grouping("inputs", samples.identities())
        raise MatlensError(
            f"The split {kind!r} needs a formula, and this table has none. Leave out "
            f"{option('split')}, or name a column of groups with {option('group')}."
        )
    if kind == "composition":
        return _grouping(kind, composition_groups(compositions))
    if kind == "element":
        return _grouping(kind, _rarest_elements(compositions))
    if kind == "cluster":
        return _grouping(kind, _clusters(compositions.dense(), folds))
    systems = system_groups(compositions, samples.dopant_elements)
    sizes = np.bincount(systems)
    if kind or (len(sizes) >= _GROUPS_PER_FOLD * folds and 3 * sizes.max() <= len(samples)):
        return _grouping("system", systems)
    reason = (
        f"One chemical system holds {sizes.max() / len(samples):.0%} of the rows"
        if len(sizes) >= _GROUPS_PER_FOLD * folds
        else f"The table has only {counted(len(sizes), 'chemical system')}"
    )
    clusters = _clusters(compositions.dense(), folds)
    if clusters.max() + 1 < folds:
        note = f"{reason} and under {folds} compositions, so folds hold out conditions instead."
        return _grouping("inputs", samples.identities(), note)
    return _grouping("cluster", clusters, f"{reason}, so folds hold clusters of compositions.")


def system_groups(compositions: Compositions, dopants: np.ndarray | None = None) -> np.ndarray:
    """Number each row's set of elements, traces left out, in the order of the sorted symbols.

    The composition of a doped row is its host. A dopant that the host's formula repeats as a
    minor element is left out too, where ``dopants`` (rows, slots) gives their atomic numbers.
    """
    main = compositions.fractions >= TRACE_FRACTION - 1e-12
    if dopants is not None:
        repeated = (compositions.elements[:, :, None] == dopants[:, None, :]).any(axis=2)
        main &= ~(repeated & (compositions.fractions < 0.1))
    alphabetical = np.argsort(np.argsort(SYMBOLS)).astype(np.uint8)
    keys = np.sort(np.where(main, alphabetical[compositions.elements], ELEMENT_SLOTS), axis=1)
    return equal_rows(keys % ELEMENT_SLOTS)


def composition_groups(compositions: Compositions) -> np.ndarray:
    """Number the distinct compositions."""
    return equal_rows(np.hstack([compositions.elements, compound_fractions(compositions)]))


def label_groups(labels: pd.Series) -> np.ndarray:
    """Number the distinct labels of a column."""
    return np.asarray(pd.factorize(label_texts(labels), sort=True)[0])


def group_folds(groups: np.ndarray, folds: int, seed: int | None = 0) -> np.ndarray:
    """A fold number per row; fewer than ``folds`` where the groups are fewer.

    Groups go by falling size to the lightest fold. The seed orders groups of equal size;
    None takes them in sorted order.
    """
    _, codes, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    count = len(sizes)
    order = np.arange(count) if seed is None else np.random.default_rng(seed).permutation(count)
    order = order[np.argsort(-sizes[order], kind="stable")]
    loads = [(0, fold) for fold in range(folds)]
    fold_of_group = np.empty(count, dtype=np.int64)
    for group, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        load, fold = loads[0]
        fold_of_group[group] = fold
        heapq.heapreplace(loads, (load + size, fold))
    return np.asarray(fold_of_group[codes])


def fold_pairs(fold_numbers: np.ndarray) -> Pairs:
    """The training rows and the held-out rows of each fold."""
    return [
        (np.flatnonzero(fold_numbers != fold), np.flatnonzero(fold_numbers == fold))
        for fold in np.unique(fold_numbers)
    ]


def element_folds(
    compositions: Compositions, groups: np.ndarray, fold_numbers: np.ndarray
) -> Pairs:
    """`fold_pairs` for the element split: training lacks every element that is held out."""
    pairs = []
    for train, test in fold_pairs(fold_numbers):
        free = ~np.isin(compositions.elements[train], groups[test]).any(axis=1)
        pairs.append((train[free], test))
    return pairs


def sampled_pairs(pairs: Pairs, rows: np.ndarray) -> Pairs:
    """The folds as positions in a sample of ``rows``, bar those left with an empty side."""
    places = [
        (np.flatnonzero(np.isin(rows, train)), np.flatnonzero(np.isin(rows, test)))
        for train, test in pairs
    ]
    return [(train, test) for train, test in places if len(train) and len(test)]


def sample_rows(rows: int, limit: int, seed: int = 0) -> np.ndarray:
    """All row numbers, or a rising random sample of ``limit`` of them."""
    if rows <= limit:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, limit, replace=False))


def _grouping(kind: str, groups: np.ndarray, note: str = "") -> Grouping:
    return Grouping(kind, groups, _DESCRIPTIONS[kind], note)


def _rarest_elements(compositions: Compositions) -> np.ndarray:
    """Each row's rarest element, as an atomic number."""
    counts = np.where(
        compositions.elements > 0, compositions.element_counts()[compositions.elements], np.inf
    )
    rarest = compositions.elements[np.arange(len(compositions)), counts.argmin(axis=1)]
    return np.asarray(rarest, dtype=np.int64)


def _input_clusters(samples: Samples, folds: int) -> np.ndarray:
    from sklearn.preprocessing import scale

    return _clusters(np.nan_to_num(scale(samples.matrix)), folds)


def _clusters(points: np.ndarray, folds: int) -> np.ndarray:
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    _, first, codes = np.unique(equal_rows(points.round(6)), return_index=True, return_inverse=True)
    if len(first) <= _CLUSTERS_PER_FOLD * folds:
        return codes
    means = KMeans(_CLUSTERS_PER_FOLD * folds, n_init=1, random_state=0)
    # Sums over several threads are not repeatable.
    with threadpool_limits(1, user_api="openmp"):
        means.fit(points[first[sample_rows(len(first), 20_000)]])
        return np.asarray(means.predict(points[first])[codes], dtype=np.int64)
