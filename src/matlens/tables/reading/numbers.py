"""Numbers as people type them, read a column at a time.

A comma or a point before exactly three digits may mark decimals or thousands. The other cells of
the column settle which, then the other columns; failing that, the cell is not read.
"""

import re
import unicodedata
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matlens.errors import quoted
from matlens.tables.inputs.units import UNIT, unit_of
from matlens.tables.reading.durations import CLOCK, TIME_UNIT, clock_reading, time_unit

# Na, Nd and NaN are formulas, and "none" is a label, so letter case matters.
BLANK_WORDS = (
    *("", "-", "--", "---", "–", "—", "?", "NA", "N/A", "n/a", "N.A.", "n.a.", "#N/A", "<NA>"),
    *("nan", "null", "NULL", "Null", "n.d.", "N.D.", "NaT"),
)
_NO_NUMBER = {"", ".", "nan", "na", "n/a", "n.a", "nd", "n/d", "none", "missing", "unknown", "tbd"}
SPACES = "\0 \t\r\n\u00a0\u2009\u202f\u3000\u200b\u200e\u200f\ufeff"
_PLAIN = r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?"
_DOUBTFUL = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_POWER = r"[eEdD](?P<exponent>[-+]?[0-9]+)| ?[x×*·] ?10(?:\^\{?|(?=[-+]))(?P<power>[-+]?[0-9]+)\}?"
_PLUS_MINUS = r" ?\(?(?:±|\+/?-) ?"
_DECORATED = re.compile(
    r"(?:'|~|≈|ca\.? |about |approx\.? )? ?"
    r"(?P<sign>[-+]?) ?(?P<digits>[0-9.,](?:[0-9.,]|[ '’](?=[0-9]{3}))*)"
    rf"(?:\([0-9]{{1,2}}\))?(?:{_POWER})?"
    rf"(?:{_PLUS_MINUS}{_PLAIN} ?%?\)?| \([0-9]*[.,][0-9]+\))? ?(?P<unit>{UNIT}|{TIME_UNIT})?"
)
_FOOTNOTE_MARK = re.compile(r" ?(?:[*†‡§]+|[ªᵃᵇᶜᵈᵉᶠᵍ]|\[(?:[0-9][-–0-9, ]*|[a-z])\])$")
_PUNCTUATION = re.compile(r"(?<=.) ?[;,；]+$|(?<=[^0-9.])\.$")
_GROUPED = re.compile(r"([1-9][0-9]{0,2}([., '’])(?:[0-9]{2,3}\2)*[0-9]{3})(?:(?!\2)([.,][0-9]*))?")
BOUND = re.compile(
    r"(?:[<>≤≥⩽⩾]=?|(?i:below|above|over|under|less than|more than))\s*(?=[-−+.0-9])"
)
_LONGEST, _FIRST_CELLS = 100, 1000


def trimmed(cells: pa.Array) -> pa.Array:
    """The cells without the spaces and invisible characters at their ends."""
    return pc.utf8_trim(cells, SPACES)


def nulled(cells: pa.Array) -> pa.Array:
    """The cells with null for each empty one."""
    has_none = pc.min(pc.binary_length(cells)).as_py()
    return cells if has_none else pc.if_else(pc.equal(cells, ""), None, cells)


def mask(flags: pa.Array) -> np.ndarray:
    """Arrow's booleans as a writable NumPy array."""
    return np.array(flags.to_numpy(zero_copy_only=False), dtype=bool)


def blank_cells(cells: pa.Array) -> np.ndarray:
    """Which trimmed cells are empty, or say that they are."""
    return mask(pc.is_in(cells, pa.array(BLANK_WORDS, cells.type)))


class Unreadable(str):
    """A cell's text and why it is no number. Out of its table, 1.200 might pass for one."""

    reason: str

    def __new__(cls, text: str, reason: str = "") -> Self:
        cell = super().__new__(cls, text)
        cell.reason = reason
        return cell


@dataclass(frozen=True)
class TypedNumbers:
    """A column of text, read as far as each cell allows by itself.

    Attributes
    ----------
    values : every mark taken as decimal; NaN where blank or unreadable
    reasons : why a cell is unreadable, by position
    plain : each readable cell as a plain number, with its own decimal mark
    is_stored : which cells were numbers already, so that their marks neither doubt nor prove
    """

    cells: pa.Array
    values: np.ndarray
    reasons: dict[int, str]
    plain: pa.Array
    has_commas: bool
    is_stored: np.ndarray | bool = False

    @classmethod
    def read(cls, cells: pa.Array, header: str) -> Self:
        """Read text cells. The header may state their unit."""
        if (values := _all_plain(cells)) is not None:
            return cls(cells, values, {}, cells, False)
        if (values := _all_plain(pc.replace_substring(cells, ",", "."))) is not None:
            return cls(cells, values, {}, cells, True)
        cells = trimmed(cells)
        is_plain = mask(pc.match_substring_regex(cells, f"^{_PLAIN}$"))
        plain, reasons = _tidy_cells(cells, ~is_plain, header, bool(is_plain.any()))
        values = _floats(pc.replace_substring(plain, ",", "."))
        for row in np.isinf(values).nonzero()[0]:
            values[row], reasons[int(row)] = np.nan, f"{quoted(cells[row])} is too large a number"
        return cls(cells, values, reasons, plain, bool(mask(pc.match_substring(plain, ",")).any()))

    @cached_property
    def _marked(self) -> dict[str, tuple[np.ndarray, bool]]:
        """For each mark, the rows where it may mark thousands, and if any proves it decimal."""
        lengths, found = pc.binary_length(self.plain).to_numpy(), {}
        for mark in ".," if self.has_commas else ".":
            places = np.where(self.is_stored, -1, pc.find_substring(self.plain, mark).to_numpy())
            rows = np.flatnonzero((places > 0) & (lengths - places == 4))
            rows = rows[mask(pc.match_substring_regex(self.plain.take(rows), _DOUBTFUL))]
            found[mark] = rows, bool((places >= 0).sum() > rows.size)
        return found

    @cached_property
    def _starts_with_proof(self) -> bool:
        """Whether a long column has only points, which its first cells prove decimal."""
        if self.has_commas or len(self.plain) <= _FIRST_CELLS:
            return False
        stored = np.broadcast_to(self.is_stored, len(self.plain))[:_FIRST_CELLS]
        return bool(replace(self, plain=self.plain[:_FIRST_CELLS], is_stored=stored).marks)

    @property
    def marks(self) -> frozenset[str]:
        """The decimal marks that some cell proves."""
        if self._starts_with_proof:
            return frozenset(".")
        return frozenset(mark for mark, (_, is_proved) in self._marked.items() if is_proved)

    def settle(
        self, table_marks: frozenset[str] = frozenset(), semicolons: bool = False
    ) -> tuple[np.ndarray, dict[int, str]]:
        """The values and the reasons, given the decimal marks of the table's other columns."""
        if self._starts_with_proof or not (
            self.has_commas or semicolons or "," in table_marks or (abs(self.values) >= 100).any()
        ):
            return self.values, self.reasons
        values, reasons = self.values.copy(), dict(self.reasons)
        for mark, (rows, _) in self._marked.items():
            meaning = self._meaning(mark, table_marks, semicolons) if rows.size else "decimals"
            if meaning == "thousands":
                values[rows] = np.round(values[rows] * 1000)
            elif meaning is None:
                for row in rows.tolist():
                    small, large = f"{values[row]:.4f}", f"{values[row] * 1000:.0f}"
                    reasons[row] = (
                        f"{quoted(self.cells[row])} is ambiguous: it may be {float(small):g} or "
                        f"{large}. Write it as {small} or as {large}"
                    )
                values[rows] = np.nan
        return values, reasons

    def _meaning(self, mark: str, table_marks: frozenset[str], semicolons: bool) -> str | None:
        sure = abs(
            np.delete(self.values, np.concatenate([rows for rows, _ in self._marked.values()]))
        )
        sure = sure[sure > 0]
        # 1,200 beside 950 is in thousands; beside nothing larger than 3.5 it may well be a slip.
        large = sure.size > 0 and sure.max() >= 100
        marks = self.marks or table_marks
        if mark == "." and large and not self.marks and marks != {","}:
            # Decimals would have been stored as numbers too, or written as briefly as 950 is.
            is_padded = pc.any(pc.ends_with(self.plain.take(self._marked[mark][0]), "0")).as_py()
            if is_padded or np.isfinite(self.values[self.is_stored]).any():
                return None
        if mark in marks:
            return "decimals" if mark == "." or len(marks) == 1 else "thousands" if large else None
        if marks:
            return "thousands" if large or not sure.size or not self.marks else None
        if mark == ".":
            return None if semicolons and large else "decimals"
        return "decimals" if semicolons and not large else "thousands" if large else None


def _floats(cells: pa.Array) -> np.ndarray:
    """Plain numbers, and NaN for empty cells."""
    return np.array(pc.cast(nulled(cells), pa.float64()).to_numpy(zero_copy_only=False))


def _all_plain(cells: pa.Array) -> np.ndarray | None:
    """The values of a column that holds nothing but plain numbers and empty cells."""
    try:
        # A failed cast is slow, so most text is caught by its first cells.
        _floats(cells[:8])
        values = _floats(cells)
    except pa.ArrowInvalid:
        return None
    return None if np.isinf(values).any() else values


def _tidy_cells(
    cells: pa.Array, odd: np.ndarray, header: str, bare_numbers: bool
) -> tuple[pa.Array, dict[int, str]]:
    """The column with each odd cell as a plain number, or else empty and with a reason."""
    if not odd.any():
        return cells, {}
    texts = cells.filter(pa.array(odd)).to_pylist()
    read = {text: _tidy(text, header) for text in set(texts)}
    units = {unit for number, unit in read.values() if number}
    alike = len(units) == 1 and not bare_numbers
    faults = {unit: _unit_fault(unit, header, alike) for unit in units if unit}
    numbers, reasons = [], {}
    for row, text in zip(odd.nonzero()[0].tolist(), texts, strict=True):
        number, note = read[text]
        if number and faults.get(note):
            number, note = "", faults[note]
        if note and not number:
            reasons[row] = f"{quoted(text)} {note}"
        numbers.append(number)
    return pc.replace_with_mask(cells, pa.array(odd), pa.array(numbers, cells.type)), reasons


def _unit_fault(unit: str, header: str, alike: bool) -> str:
    """Why a cell's unit cannot be dropped, given the header and whether all cells have it."""
    # A header such as "d" or "h" is a unit of time only above durations.
    period = time_unit(unit) and time_unit(header)
    stated = period or unicodedata.normalize("NFKC", unit_of(header)[1])
    own, other = (re.sub("[ .]", "", text) for text in (unit, stated))
    # A bare % or ° may be short for wt% or °C.
    if own == other or (own in ("%", "°") and own in other):
        return ""
    is_short = any(mark in (own, other) and mark in own and mark in other for mark in "%°")
    if (re.fullmatch(UNIT, stated) or period) and not is_short:
        return f"is in {unit}, but the column is in {stated}. Convert it"
    return "" if alike else f"has a unit ({unit}) that other cells lack. Put it in the header"


def _tidy(typed: str, header: str) -> tuple[str, str]:
    """A plain number and its unit; or no number and the fault, which a blank has none of."""
    if typed in BLANK_WORDS or typed.casefold() in _NO_NUMBER:
        return "", ""
    text = _FOOTNOTE_MARK.sub("", _PUNCTUATION.sub("", typed[:_LONGEST]))
    if not text.isascii():
        # Brought down to the line, a raised 2 would pass for one more digit.
        text = re.sub("(?<=[0-9])(?=[⁻⁺⁰¹²³⁴-⁹])", "^", text)
        text = re.sub("[‐‑‒–—−]", "-", unicodedata.normalize("NFKC", text))
    text = " ".join(re.sub(r"^10\^", "1x10^", text).split())
    text = re.sub(rf"^\(([-+]?[0-9.,]+){_PLUS_MINUS}[0-9.,]+\)", r"\1", text)
    if re.fullmatch(rf"[-+]?[0-9.,]+{_PLUS_MINUS}0[.,][0-9]+[eE].*", text):
        return "", "is ambiguous: the power may be the value's too. Write it as 3.2e-3 ± 0.1e-3"
    if clock := CLOCK.fullmatch(text):
        return clock_reading(clock, header)
    found = _DECORATED.fullmatch(text) if len(typed) <= _LONGEST else None
    digits = _ungrouped(found["digits"]) if found else None
    if not found or digits is None:
        return "", _fault(text)
    power = found["exponent"] or found["power"]
    unit = found["unit"] or ""
    return found["sign"] + digits + (f"e{power}" if power else ""), time_unit(unit) or unit


def _ungrouped(digits: str) -> str | None:
    """Digits without thousands separators. A mark at the end records which one is decimal."""
    if re.fullmatch(_PLAIN, digits):
        return digits
    found = _GROUPED.fullmatch(digits)
    if not found:
        return None
    return found[1].replace(found[2], "") + (found[3] or {",": ".", ".": ","}.get(found[2], ""))


def _fault(text: str) -> str:
    if BOUND.match(text):
        return "is a bound, not a value"
    if re.fullmatch(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}(?:[ T].*)?|\d{1,2}[-. ]+[A-Z][a-z]{2}", text):
        return "is a date, not a number. A spreadsheet may have converted it"
    if re.fullmatch(rf"{_PLAIN} ?(?:-|~|to|\.\.+) ?{_PLAIN}", text):
        return "is a range, not a value"
    if re.fullmatch(r"(?i)[-+]?(?:inf|infinity|∞)", text):
        return "is infinite"
    return "is a spreadsheet error" if re.match(r"#[A-Z/0_]+[!?]", text) else "is not a number"
