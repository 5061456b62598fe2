"""The whole formula behind rounded amounts: Mg14.29Al28.57O57.14 is MgAl2O4."""

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.compiling import compiled

# A composition that needs this many atoms to come out whole is taken as a solid solution.
LARGEST_UNIT = 200
# What rounding to five, four and three digits does to an atom fraction.
_ERRORS = (5.01e-6, 5.01e-5, 5.01e-4)
# The largest formula of two elements that so many digits can vouch for.
_LARGEST_BINARIES = (LARGEST_UNIT, 70, 33)
# Electrons per atom that three digits leave over. A whole formula has none, or over 1/200.
_STRAY_ELECTRONS = 3e-3


def unrounded(compositions: Compositions) -> tuple[Compositions, np.ndarray]:
    """Each row as the whole formula that it is a rounding of, and that formula's atoms.

    A solid solution stays as it is, with `LARGEST_UNIT` atoms.
    """
    fractions, atoms = compositions.fractions.copy(), np.ones(len(compositions.fractions))
    _make_whole(fractions, atoms)
    return Compositions(compositions.elements, fractions), atoms


@compiled()
def stray_electrons(shares: np.ndarray) -> float:
    """The charge per atom that counts as none: never so much as the rarest element could give."""
    most = _STRAY_ELECTRONS
    for share in shares:
        if share > 0:
            most = min(most, 0.6 * share)
    return most


@compiled()
def _make_whole(fractions: np.ndarray, units: np.ndarray) -> None:
    for row in range(len(fractions)):
        count, least = 0, 1.0
        for share in fractions[row]:
            if share > 0:
                count, least = count + 1, min(least, share)
        if count == 0:
            continue
        shares = fractions[row, :count]
        # The most digits that agree decide, then the fewest atoms.
        unit, level = 0, len(_ERRORS)
        for atoms in range(max(1, int(0.8 / max(least, 1e-3))), LARGEST_UNIT + 1):
            # Three digits are often whole by accident: Ho0.105Co0.895 is Ho2Co17, not Ho21Co179.
            if atoms in (125, 200) and 0 < 7 * unit < atoms:
                continue
            for finer in range(level):
                if _rounds_to(shares, atoms, _ERRORS[finer], _LARGEST_BINARIES[finer]):
                    unit, level = atoms, finer
                    break
            if level == 0:
                break
        units[row] = unit or LARGEST_UNIT
        for slot in range(len(shares) if unit else 0):
            shares[slot] = np.rint(unit * shares[slot]) / unit


@compiled(forceinline=True)
def _rounds_to(shares: np.ndarray, atoms: int, error: float, largest_binary: int) -> bool:
    """Whether a whole formula of this size is within ``error`` of ``shares``, at some scale."""
    low, high, total, exact, close = 0.0, np.inf, 0.0, 0, 0
    for share in shares:
        count = np.rint(atoms * share)
        # Significant digits, as in AlO1.33, leave an error that grows with the amount.
        slack = error * max(atoms, 3 * count)
        miss = abs(count - atoms * share)
        if count == 0 or miss > 3 * slack:
            return False
        low, high = max(low, (count - slack) / share), min(high, (count + slack) / share)
        total += count
        exact += miss < 1e-9
        close += miss < 0.1 * error * atoms
    # Large formulas lie so close together that one would fit any amounts by chance. Elements
    # that fit far better than the rest are no evidence: Ti and O in Ba0.57Sr0.43TiO3.
    witnesses = len(shares) - (close if close > 1 else exact)
    chance = atoms * (atoms / largest_binary**2) ** max(witnesses - 1, 1)
    return low <= high and total == atoms and chance < 1.001
