"""Scoring every product of two sets of terms without making any, and choosing among terms."""

from typing import NamedTuple

import numpy as np

from matlens.parallel import row_blocks

# A candidate that the other terms explain to within this share would need constants that cancel.
_LEAST_NEW = 1e-4
_BLOCK_CELLS = 2**20
_TINY = 1e-13


class Residual:
    """What some terms and an intercept leave unexplained of a weighted least-squares problem."""

    def __init__(self, columns: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        self.roots = np.sqrt(weights)
        design = np.vstack([np.ones(len(targets)), np.nan_to_num(columns)]) * self.roots
        self.basis = np.linalg.qr(design.T)[0].T
        errors = self.outside(targets)
        self.squares = float(errors @ errors) + 1e-300
        self.direction = errors / np.sqrt(self.squares)

    def outside(self, columns: np.ndarray) -> np.ndarray:
        """The weighted part of each line that the terms cannot give."""
        weighted = columns * self.roots
        return np.asarray(weighted - (weighted @ self.basis.T) @ self.basis)

    def remains(self, columns: np.ndarray) -> np.ndarray:
        """The share of the squared error that is left once each line joins the terms."""
        centred = columns - columns.mean(axis=1, keepdims=True)
        new = self.outside(centred)
        sizes = np.einsum("ij,ij->i", new, new)
        is_new = sizes > _LEAST_NEW * (centred * centred) @ self.roots**2
        is_new &= sizes > 1e-20 * columns[:, 0] ** 2
        return np.where(is_new, 1 + _TINY - (new @ self.direction) ** 2 / sizes, np.inf)

    def remains_of_products(
        self, left: np.ndarray, right: np.ndarray, squares: np.ndarray
    ) -> np.ndarray:
        """`remains` of each product of a line of ``left`` and one of ``right``, in float32.

        With the residual r and the basis q, ab gains (Σ r·ab)² / (Σ a²b² − Σ_q (Σ q·ab)²),
        and each sum is a matrix product. ``squares`` is the square of ``right``.
        """
        weighted = (left * self.roots).astype(np.float32)
        directions = np.vstack([self.direction, self.basis]).astype(np.float32)
        stacked = (directions[:, None] * weighted).reshape(-1, left.shape[1])
        sums = np.square(stacked @ right.T).reshape(len(directions), len(left), len(right))
        whole = np.square(weighted) @ squares.T
        new = whole - sums[1:].sum(axis=0)
        # Below this, what is new is lost in rounding errors.
        return np.where(new > 1e-5 * whole, np.maximum(1 - sums[0] / new, 1e-6), np.inf)


def best_products(
    residual: Residual,
    left: tuple[np.ndarray, np.ndarray],
    right: tuple[np.ndarray, np.ndarray, np.ndarray],
    count: int,
    symmetric: bool = False,
) -> list[tuple[int, int]]:
    """The places of the ``count`` best products, best first, found block by block.

    ``left`` holds values and the factor by which each line's charge raises the error, and ``right``
    the same and the values' squares. With ``symmetric`` they are one set, and a pair counts once.
    """
    width = (len(residual.basis) + 1) * max(right[0].shape)
    scores, places = [np.empty(0)], [np.empty((0, 2), int)]
    for block in row_blocks(len(left[0]), int(np.clip(_BLOCK_CELLS // width, 1, 96))):
        start = block.start if symmetric else 0
        found = residual.remains_of_products(left[0][block], right[0][start:], right[2][start:])
        found *= left[1][block, None] * right[1][start:]
        if symmetric:
            found[np.tril_indices(len(found), -1)] = np.inf
        best = lowest(found.ravel(), count)
        scores.append(found.ravel()[best])
        places.append(np.add(np.transpose(np.divmod(best, found.shape[1])), (block.start, start)))
    return list(map(tuple, np.vstack(places)[lowest(np.concatenate(scores), count)].tolist()))


def lowest(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the lowest finite scores, in rising order."""
    some = np.argpartition(scores, count)[:count] if count < len(scores) else np.arange(len(scores))
    some = np.sort(some[np.isfinite(scores[some])])
    return np.asarray(some[np.argsort(scores[some], kind="stable")])


class _Beam(NamedTuple):
    """Subsets of candidates, each with what a further one would add."""

    members: list[tuple[int, ...]]
    bases: np.ndarray  # (subsets, most, rows): orthonormal, then zeros
    new: np.ndarray  # (subsets, candidates): the squared length of each outside the subset
    overlaps: np.ndarray  # (subsets, candidates): with the subset's residual
    errors: np.ndarray
    handicaps: np.ndarray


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
    is_usable = lengths > 1e-9 * abs(columns).max(axis=1, initial=0)
    units = np.where(is_usable[:, None], units / lengths[:, None], 0.0)
    start = np.zeros((1, most, units.shape[1])), 1.0 * is_usable[None]
    beams = [_Beam([()], *start, (units @ residual.direction)[None], np.ones(1), np.ones(1))]
    for total in range(1, most + 1):
        recent = beams[-int(sizes.max(initial=1)) :]
        members = [subset for beam in recent for subset in beam.members]
        bases, new, overlaps, errors, own = map(np.concatenate, list(zip(*recent, strict=True))[1:])
        room = total - np.array([sizes[list(subset)].sum() for subset in members], int)
        room[[len(subset) == most_members for subset in members]] = 0
        after = (errors[:, None] - overlaps**2 / new.clip(_TINY)).clip(_TINY)
        fits = (new > _LEAST_NEW) & (sizes == room[:, None])
        ranked = lowest(np.where(fits, after * own[:, None] * handicaps, np.inf).ravel(), 6 * width)
        # Subsets of equal error are one span, reached in another order or by other names.
        firsts = np.unique(np.log(after.ravel()[ranked]).round(8), return_index=True)[1]
        parents, added = np.divmod(ranked[np.sort(firsts)[:width]], max(len(units), 1))
        bases = bases[parents]
        inside = np.einsum("skr,sk->sr", bases, np.einsum("skr,sr->sk", bases, units[added]))
        bases[:, total - 1] = (units[added] - inside) / np.sqrt(new[parents, added])[:, None]
        shadows = bases[:, total - 1] @ units.T
        beams.append(
            _Beam(
                [(*members[p], a) for p, a in zip(parents.tolist(), added.tolist(), strict=True)],
                bases,
                new[parents] - shadows**2,
                overlaps[parents] - shadows * (bases[:, total - 1] @ residual.direction)[:, None],
                after[parents, added],
                own[parents] * handicaps[added],
            )
        )
    return [beam.members for beam in beams[1:]]
