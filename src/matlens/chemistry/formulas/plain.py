"""The compiled path for plain formulas: symbols, decimals, spaces and brackets.

It gives the same bits as the full grammar, and declines whatever that might read otherwise.
"""

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.formulas.brackets import SHARE_TOLERANCE
from matlens.chemistry.symbols import ATOMIC_NUMBERS, ELEMENT_SLOTS
from matlens.compiling import compiled

_SPACE, _STOP, _ZERO, _NINE, _OPEN, _CLOSE, _SQUARE_OPEN, _SQUARE_CLOSE = b" .09()[]"
_A, _Z, _SMALL_A, _SMALL_Z = b"AZaz"
_C, _H, _I, _N, _O, _Y, _TWO, _THREE = b"CHINOY23"
_OXYGEN, _PRASEODYMIUM, _ACTINIUM = 8, 59, 89
# S, Se, Te, Cl, Br and I.
_SITE_ANIONS = (16, 34, 52, 17, 35, 53)
_MAX_DEPTH = 8
# Whole numbers of this many digits are exact, so one division rounds as float() does.
_MAX_DIGITS = 15

# Atomic numbers by capital letter and small letter; column 0 is for no small letter.
_NUMBERS = np.zeros((26, 27), np.uint8)
for _symbol, _number in ATOMIC_NUMBERS.items():
    _NUMBERS[ord(_symbol[0]) - _A, ord(_symbol[1]) - _SMALL_A + 1 if _symbol[1:] else 0] = _number
# Po4 and No3 are nearly always phosphate and nitrate, mistyped.
_NUMBERS[np.isin(_NUMBERS, [ATOMIC_NUMBERS["Po"], ATOMIC_NUMBERS["No"]])] = 0


def parse_plain(texts: list[str], max_length: int) -> Compositions:
    """The compositions of plain formulas; all zeros for any other text."""
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    # One byte a character, and a gap after each text so that looking ahead needs no bounds.
    joined = ("\0\0".join(texts) + "\0\0").encode("ascii", "replace")
    data = np.frombuffer(bytearray(joined), np.uint8)
    return Compositions(*_parse_all(data, lengths, max_length, _NUMBERS))


@compiled()
def _parse_all(
    data: np.ndarray, lengths: np.ndarray, max_length: int, numbers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    # There are never more elements than characters.
    found, shares = np.empty(data.size, np.uint8), np.empty(data.size)
    ends = np.zeros(lengths.size + 1, np.int64)
    atoms, amounts = np.empty(max_length, np.uint8), np.empty(max_length)
    # For each open bracket: its first term and its place; and the sum of the amounts in it.
    groups, sums = np.empty((_MAX_DEPTH, 2), np.int64), np.empty(_MAX_DEPTH + 1)
    totals = np.zeros(ELEMENT_SLOTS)
    start, width = 0, 1
    for row in range(lengths.size):
        count = 0
        if 0 < lengths[row] <= max_length:
            end = start + lengths[row]
            count = _read_terms(data, start, end, numbers, atoms, amounts, groups, sums)
        ends[row + 1] = _add_up(atoms, amounts, count, totals, found, shares, ends[row])
        width = max(width, ends[row + 1] - ends[row])
        start += lengths[row] + 2
    elements = np.zeros((lengths.size, width), np.uint8)
    fractions = np.zeros((lengths.size, width))
    for row in range(lengths.size):
        for at in range(ends[row], ends[row + 1]):
            elements[row, at - ends[row]] = found[at]
            fractions[row, at - ends[row]] = shares[at]
    return elements, fractions


@compiled()
def _read_terms(
    data: np.ndarray,
    start: int,
    end: int,
    numbers: np.ndarray,
    atoms: np.ndarray,
    amounts: np.ndarray,
    groups: np.ndarray,
    sums: np.ndarray,
) -> int:
    """Fill ``atoms`` and ``amounts`` and return their count, or 0 to decline."""
    at, count, depth = start, 0, 0
    if data[end - 1] == _SPACE or (data[end - 1] == _Y and data[end - 2] == _O):
        return 0
    is_formula = loose = decimal_oxygen = False
    words, last_bracket, sums[0] = 1, -1, 0.0
    while at < end:
        byte, first, opened = data[at], count, -1
        if _A <= byte <= _Z:
            second = data[at + 1] - _SMALL_A + 1 if _SMALL_A <= data[at + 1] <= _SMALL_Z else 0
            atom = numbers[byte - _A, second]
            if atom == 0 or (atom == _OXYGEN and decimal_oxygen) or (loose and _solvent(data, at)):
                return 0
            # CI is a slip for Cl, and OAc an acetate.
            if (byte == _C and data[at + 1] == _I) or (atom == _ACTINIUM and data[at - 1] == _O):
                return 0
            atoms[count], amounts[count] = atom, 1.0
            count += 1
            is_formula |= second > 0
            at += 2 if second else 1
        elif byte in (_OPEN, _SQUARE_OPEN) and depth < _MAX_DEPTH:
            groups[depth, 0], groups[depth, 1] = count, at
            depth += 1
            sums[depth], last_bracket = 0.0, at
            at += 1
            continue
        elif byte in (_CLOSE, _SQUARE_CLOSE) and depth > 0:
            depth -= 1
            first, opened = groups[depth, 0], groups[depth, 1]
            if first == count or (data[opened] == _OPEN) != (byte == _CLOSE):
                return 0
            if last_bracket > opened and _is_whole(sums[depth + 1]):
                return 0
            # A list of bare symbols may share a site, or be an abbreviation.
            bare = 0
            for term in range(first, count):
                bare += amounts[term] == 1
            if bare > 2 or (bare == 2 and _may_be_site(data, at, end, atoms[first])):
                return 0
            # (OPr) and (Ac) are ligands.
            if atoms[count - 1] in (_PRASEODYMIUM, _ACTINIUM) and data[at - 1] >= _SMALL_A:
                return 0
            at += 1
        else:
            return 0
        spaced = data[at] == _SPACE
        digits = at + 1 if spaced else at
        at, amount, decimal = _read_amount(data, digits)
        if amount < 0 or (spaced and at > digits and at < end and data[at] != _SPACE):
            return 0
        # Brackets with no count may hold a label or a dopant, unlike (Zr0.5Ti0.5).
        if opened >= 0 and at == digits and not (count - first > 1 and 0 < amounts[count - 1] < 1):
            return 0
        for term in range(first, count):
            amounts[term] *= amount
        sums[depth] += amount
        if at > digits and data[at] == _SPACE:
            is_formula = spaced = True
            at += 1
        words += data[at - 1] == _SPACE
        loose |= spaced or decimal
        decimal_oxygen |= decimal and atoms[count - 1] == _OXYGEN
    # Words of several elements may be separate compounds.
    if 1 < words < count or (last_bracket >= 0 and _is_whole(sums[0])):
        return 0
    # Unbroken capitals, and a lone element, may be names: YBCO, Al6061.
    return count if depth == 0 and is_formula and count > 1 else 0


@compiled(inline="always")
def _is_whole(total: float) -> bool:
    """Whether amounts with this sum may be shares, as in (NiCoV)90Al10."""
    return min(abs(total - 1), abs(total / 100 - 1)) < 2 * SHARE_TOLERANCE


@compiled(inline="always")
def _may_be_site(data: np.ndarray, bracket: int, end: int, first: int) -> bool:
    """Whether two symbols may share a site, by their ``first`` and what follows their bracket."""
    after, count, _ = _read_amount(data, bracket + 1)
    return first != _OXYGEN and (after < end or count >= 12 or first in _SITE_ANIONS)


@compiled(inline="always")
def _solvent(data: np.ndarray, at: int) -> bool:
    """Whether H2O, HCl or NH3 may start here."""
    if data[at] == _N:
        return data[at + 1] == _H and data[at + 2] == _THREE
    return data[at] == _H and (data[at + 1] == _C or (data[at + 1] == _TWO and data[at + 2] == _O))


@compiled(inline="always")
def _read_amount(data: np.ndarray, start: int) -> tuple[int, float, bool]:
    """Where the amount ends, its value (1 if absent, -1 to decline) and whether it has decimals."""
    at, whole, scale = start, 0.0, 1.0
    while _ZERO <= data[at] <= _NINE:
        whole = 10 * whole + (data[at] - _ZERO)
        at += 1
    if at == start:
        return at, 1.0, False
    leading_zero = data[start] == _ZERO and at > start + 1
    if data[at] == _STOP and _ZERO <= data[at + 1] <= _NINE:
        at += 1
        while _ZERO <= data[at] <= _NINE:
            whole = 10 * whole + (data[at] - _ZERO)
            scale *= 10
            at += 1
    if leading_zero or at - start > _MAX_DIGITS:
        return at, -1.0, False
    return at, whole / scale, scale > 1


@compiled(inline="always")
def _add_up(
    atoms: np.ndarray,
    amounts: np.ndarray,
    count: int,
    totals: np.ndarray,
    found: np.ndarray,
    shares: np.ndarray,
    start: int,
) -> int:
    """Append the distinct elements, rising, with their atom fractions; return the new end."""
    end = start
    for term in range(count):
        atom = atoms[term]
        if amounts[term] > 0 and totals[atom] == 0:
            at = end
            while at > start and found[at - 1] > atom:
                found[at] = found[at - 1]
                at -= 1
            found[at] = atom
            end += 1
        totals[atom] += amounts[term]
    total = 0.0
    for at in range(start, end):
        total += totals[found[at]]
    for at in range(start, end):
        shares[at] = totals[found[at]] / total
        totals[found[at]] = 0.0
    return end
