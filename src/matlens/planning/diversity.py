"""Keeping a list from filling with one compound at many nearly equal ratios."""

from dataclasses import dataclass

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.identity import compound_keys, fingerprint, system_keys
from matlens.chemistry.parts.part import of_kind
from matlens.compiling import compiled
from matlens.planning.row_arrays import RowArrays
from matlens.planning.spaces.candidates import Candidates, Enumerated, Views
from matlens.tables.inputs.samples import Samples

_ROWS_FOR_EXTENT = 2000
_SAME_FRACTION = 1e-10


@dataclass(frozen=True)
class Places(RowArrays):
    """Candidates are alike if they share a family and every coordinate differs by under one.

    ``fractions`` and ``numbers``, (rows, any), are the coordinates.
    """

    families: np.ndarray
    fractions: np.ndarray
    numbers: np.ndarray

    def joined(self, others: "Places") -> "Places":
        width = max(self.fractions.shape[1], others.fractions.shape[1])
        padded = [
            np.pad(p.fractions, ((0, 0), (0, width - p.fractions.shape[1]))) for p in (self, others)
        ]
        families = np.concatenate([self.families, others.families])
        return Places(families, np.vstack(padded), np.vstack([self.numbers, others.numbers]))

    def admits(self, others: "Places", in_turn: bool) -> np.ndarray:
        """Which others are unlike all of these; ``in_turn``, and unlike each admitted before."""
        both = self.joined(others)
        families = np.unique(both.families, return_inverse=True)[1].astype(np.int64)
        coordinates = np.ascontiguousarray(np.hstack([both.fractions, both.numbers]))
        return _admit(families, coordinates, len(self), in_turn)[len(self) :]


class Spacing:
    """Gives candidates their `Places`.

    A family has the same elements, dopants and labels. Two of its members are alike if each atom
    fraction and each number differs by less than ``share`` of its extent over all candidates. With
    a share of zero only repeats are alike.

    On a grid, only the elements that a template chooses between define a family: otherwise the
    best compound would come again with a trace of every other element.
    """

    def __init__(self, candidates: Candidates, share: float) -> None:
        count = min(candidates.size, _ROWS_FOR_EXTENT)
        some = np.random.default_rng(0).choice(candidates.size, count, replace=False)
        views, readable = candidates.encode(np.append(some, [0, candidates.size - 1]))
        self._space = candidates.space if isinstance(candidates, Enumerated) else None
        self.share = share
        self._fraction_unit = share * (_extents(_compositions(views).dense()[readable]).max() or 1)
        extents = _extents(_numbers(views)[readable])
        self._number_units = share * np.where(extents > 0, extents, 1.0)
        self.nowhere = self.places(views).take(slice(0))

    def places(self, views: Views) -> Places:
        compositions, numbers = _compositions(views), _numbers(views)
        labels = [a for v in views for a in (v.categories, *_named(v))]
        if self.share == 0:
            keys = fingerprint(compound_keys(compositions), *labels, *(v.numbers for v in views))
            # A compound's key is rounded, so the fractions must still tell the finest steps apart.
            return Places(keys, compositions.fractions / _SAME_FRACTION, numbers[:, :0])
        if self._space is None:
            fractions, labels = compositions.fractions, [*labels, system_keys(compositions)]
        else:
            dense = compositions.dense()
            fractions = dense[:, self._space.elements]
            labels.append(dense[:, self._space.alternatives] > 0)
        return Places(
            fingerprint(np.isnan(numbers), *labels),
            fractions / self._fraction_unit,
            np.nan_to_num(numbers) / self._number_units,
        )


def _compositions(views: Views) -> Compositions:
    """Empty ones where no model takes a formula."""
    shape = len(views[0]), 1
    empty = Compositions(np.zeros(shape, np.uint8), np.zeros(shape))
    return next((view.compositions for view in views if view.compositions is not None), empty)


def _named(view: Samples) -> list[np.ndarray]:
    """What tells apart the dopants and other parts that columns name, listed in training or not."""
    parts = of_kind(view.parts, "column", "dopant")
    return [key for part in parts for key in (compound_keys(part.members), part.charges[:, :1])]


def _numbers(views: Views) -> np.ndarray:
    """The numeric inputs but for dopants' amounts: a series of those is one compound."""
    return np.hstack([view.numbers[:, : len(view.layout.roles.numbers)] for view in views])


def _extents(table: np.ndarray) -> np.ndarray:
    highest, lowest = (f.reduce(table, axis=0, initial=np.nan) for f in (np.fmax, np.fmin))
    return np.asarray(np.nan_to_num(highest - lowest))


@compiled()
def _admit(families: np.ndarray, coordinates: np.ndarray, held: int, in_turn: bool) -> np.ndarray:
    """Greedy thinning, in which each family's members are a linked list."""
    admitted = np.ones(len(families), np.bool_)
    latest, earlier = np.full(len(families), -1), np.full(len(families), -1)
    for row in range(len(families)):
        member = latest[families[row]] if row >= held else -1
        while member >= 0 and admitted[row]:
            admitted[row] = False
            for axis in range(coordinates.shape[1]):
                if abs(coordinates[row, axis] - coordinates[member, axis]) > 1 - 1e-6:
                    admitted[row] = True
                    break
            member = earlier[member]
        if row < held or (in_turn and admitted[row]):
            earlier[row], latest[families[row]] = latest[families[row]], row
    return admitted
