"""Scoring every product of two sets of terms without making any, and choosing among terms."""

from typing import NamedTuple, Self

import numpy as np

from matlens.parallel import row_blocks

# A candidate that the other terms explain to within this share would need constants that cancel.
_LEAST_NEW = 1e-4
_BLOCK_CELLS = 2**20
_TINY = 1e-13


class Factors(NamedTuple):
    """Lines of values in float32, their squares, and the factor by which each raises the error."""

    values: np.ndarray
    squares: np.ndarray
    handicaps: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, handicaps: np.ndarray) -> Self:
        values = values.astype(np.float32, copy=False)
        return cls(values, np.square(values), handicaps.astype(np.float32))

    def take(self, lines: slice) -> Self:
        return type(self)(*(part[lines] for part in self))


class Residual:
    """What some terms and an intercept leave unexplained of a weighted least-squares problem."""

    def __init__(self, columns: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        self.weights, self.roots = weights, np.sqrt(weights)
        design = np.vstack([self.roots, columns * self.roots])
        self.basis = np.linalg.qr(design.T)[0].T
        errors = self.outside(targets)
        self.direction = errors / np.sqrt(errors @ errors + 1e-300)
        self._directions = np.vstack([self.direction, self.basis]) * self.roots

    def outside(self, columns: np.ndarray) -> np.ndarray:
        """The weighted part of each line that the terms cannot give."""
        weighted = columns * self.roots
        weighted -= (weighted @ self.basis.T) @ self.basis
        return np.asarray(weighted)

    def remains(self, columns: np.ndarray) -> np.ndarray:
        """The share of the squared error that is left once each line joins the terms."""
        shifted = columns - columns[:, :1]
        sums = np.square(self._directions @ shifted.T)
        varying = np.square(shifted, out=shifted) @ self.weights - sums[1]
        new = varying - sums[2:].sum(axis=0)
        is_new = (new > _LEAST_NEW * varying) & (new > 1e-20 * columns[:, 0] ** 2)
        return np.where(is_new, np.maximum(1 - sums[0] / new, _TINY), np.inf)

    def remains_of_products(self, left: Factors, right: Factors) -> np.ndarray:
        """`remains` of each product of a line of ``left`` and one of ``right``, in float32.

        With the residual r and the basis q, ab gains (Σ r·ab)² / (Σ a²b² − Σ_q (Σ q·ab)²),
        and each sum is a matrix product.
        """
        stacked = self._directions.astype(np.float32)[:, None] * left.values
        sums = np.square(stacked.reshape(-1, len(self.roots)) @ right.values.T)
        sums = sums.reshape(*stacked.shape[:2], len(right.values))
        whole = (left.squares * self.weights.astype(np.float32)) @ right.squares.T
        new = whole - sums[1:].sum(axis=0)
        # Below this, what is new is lost in rounding errors.
        return np.where(new > 1e-5 * whole, np.maximum(1 - sums[0] / new, 1e-6), np.inf)


def best_products(
    residual: Residual, left: Factors, right: Factors, count: int
) -> list[tuple[int, int]]:
    """The places of the ``count`` best products, best first, found block by block.

    Where ``left`` is ``right``, a pair counts once.
    """
    width = (len(residual.basis) + 1) * max(right.values.shape)
    scores, places = [np.empty(0)], [np.empty(0, int)]
    for block in row_blocks(len(left.values), min(_BLOCK_CELLS // width + 1, 96)):
        start = block.start if left is right else 0
        found = residual.remains_of_products(left.take(block), right.take(slice(start, None)))
        found *= left.handicaps[block, None] * right.handicaps[start:]
        if left is right:
            found[np.tri(len(found), found.shape[1], -1, dtype=bool)] = np.inf
        best = lowest(found.ravel(), count)
        scores.append(found.ravel()[best])
        lines, members = np.divmod(best, found.shape[1])
        places.append((block.start + lines) * len(right.values) + start + members)
    best = np.concatenate(places)[lowest(np.concatenate(scores), count)]
    return [divmod(place, len(right.values)) for place in best.tolist()]


def lowest(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the lowest finite scores, in rising order."""
    limit = np.partition(scores, count)[count] if count < len(scores) else np.inf
    some = (scores <= limit if limit < np.inf else scores < np.inf).nonzero()[0]
    return np.asarray(some[scores[some].argsort(kind="stable")[:count]])


class _Beam(NamedTuple):
    """Subsets of candidates, each with what a further one would add."""

    members: list[tuple[int, ...]]
    shadows: np.ndarray  # (subsets, most, candidates): on an orthonormal basis, then zeros
    new: np.ndarray  # (subsets, candidates): the squared length of each outside the subset
    overlaps: np.ndarray  # (subsets, candidates): with the subset's residual
    errors: np.ndarray
    handicaps: np.ndarray
    totals: np.ndarray  # of the members' sizes; out of reach for a subset that is full


def best_subsets(
    residual: Residual,
    columns: np.ndarray,
    handicaps: np.ndarray,
    sizes: np.ndarray,
    most: int,
    most_members: int,
    width: int,
) -> list[list[tuple[int, ...]]]:
    """For each total of ``sizes`` from 1 to ``most``, the best subsets of lines, by a beam search.

    A subset's score is its squared error times its members' ``handicaps``.
    """
    units = residual.outside(columns)
    lengths = np.sqrt(np.einsum("ij,ij->i", units, units))
    is_usable = lengths > 1e-9 * abs(columns[:, 0])
    units[~is_usable] = 0.0
    units /= np.where(is_usable, lengths, 1.0)[:, None]
    cosines, overlaps = units @ units.T, units @ residual.direction
    start = np.zeros((1, most, len(units))), 1.0 * is_usable[None], overlaps[None]
    beams = [_Beam([()], *start, np.ones(1), np.ones(1), np.zeros(1))]
    for total in range(1, most + 1):
        recent = beams[-int(sizes.max(initial=1)) :]
        members = [subset for beam in recent for subset in beam.members]
        shadows, new, overlaps, errors, own, totals = map(
            np.concatenate, list(zip(*recent, strict=True))[1:]
        )
        after = np.maximum(errors[:, None] - overlaps**2 / np.maximum(new, _TINY), _TINY)
        fits = (new > _LEAST_NEW) & (sizes == total - totals[:, None])
        ranked = lowest(np.where(fits, after * own[:, None] * handicaps, np.inf).ravel(), 6 * width)
        # Subsets of equal error are one span, reached in another order or by other names.
        firsts = np.unique(np.log(after.ravel()[ranked]).round(8), return_index=True)[1]
        parents, added = np.divmod(ranked[np.sort(firsts)[:width]], max(len(units), 1))
        inside, shadows = shadows[parents, :, added], shadows[parents]
        lengths = np.sqrt(new[parents, added])[:, None]
        shadows[:, total - 1] = last = (
            cosines[added] - (inside[:, None] @ shadows)[:, 0]
        ) / lengths
        members = [(*members[p], a) for p, a in zip(parents.tolist(), added.tolist(), strict=True)]
        beams.append(
            _Beam(
                members,
                shadows,
                new[parents] - last**2,
                overlaps[parents] - last * overlaps[parents, added, None] / lengths,
                after[parents, added],
                own[parents] * handicaps[added],
                np.array([total if len(subset) < most_members else most for subset in members]),
            )
        )
    return [beam.members for beam in beams[1:]]
