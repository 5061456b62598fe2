"""A part of a material is a composition with a name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.storage.records import record

# A site and a phase (a metal, or its support) come from the formula; the others have columns.
PartKind = Literal["site", "phase", "column", "dopant"]


@record("part")
class Part:
    """One part of many rows.

    Attributes
    ----------
    members : codes of `Species`, and their shares; all zeros where it is absent or unknown
    charges : array shaped like ``members.elements``
    amounts : array (rows,): how full a site is, or a phase's weight percent
    """

    name: str
    kind: PartKind
    members: Compositions
    charges: np.ndarray
    amounts: np.ndarray

    @classmethod
    def of_ions(cls, name: str, kind: PartKind, codes: np.ndarray, charges: np.ndarray) -> Self:
        """A part that is one ion in each row, or none where the code is zero."""
        members = Compositions(codes[:, None].astype(np.uint8), 1.0 * (codes[:, None] > 0))
        return cls(name, kind, members, charges[:, None], 1.0 * (codes > 0))

    @classmethod
    def concatenate(cls, blocks: Sequence[Self]) -> Self:
        """The rows of several."""
        members = Compositions.concatenate([block.members for block in blocks])
        charges = np.zeros(members.elements.shape)
        charges[members.elements > 0] = np.concatenate(
            [block.charges[block.members.elements > 0] for block in blocks]
        )
        amounts = np.concatenate([block.amounts for block in blocks])
        return replace(blocks[0], members=members, charges=charges, amounts=amounts)

    @property
    def is_known(self) -> np.ndarray:
        """Which rows have this part."""
        return np.asarray(self.members.elements[:, 0] > 0)

    def take(self, rows: np.ndarray | slice) -> Self:
        """The given rows."""
        arrays = self.charges[rows], self.amounts[rows]
        return type(self)(self.name, self.kind, self.members.take(rows), *arrays)

    def unknown(self, rows: int) -> Self:
        """So many rows that lack it."""
        return self.of_ions(self.name, self.kind, np.zeros(rows), np.zeros(rows))


def of_kind(parts: Sequence[Part], *kinds: PartKind) -> list[Part]:
    """The parts of these kinds."""
    return [part for part in parts if part.kind in kinds]


def member_codes(parts: Sequence[Part], rows: int) -> np.ndarray:
    """The species of these parts side by side, (rows, any)."""
    return np.hstack([np.zeros((rows, 0), np.uint8), *(part.members.elements for part in parts)])
