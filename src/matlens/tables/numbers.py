"""Numbers as people type them, read a column at a time.

A comma or a point before exactly three digits may mark decimals or thousands. The other cells of
the column settle which, then the other columns; failing that, the cell is not read.
"""

import re
import unicodedata
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matlens.errors import quoted
from matlens.tables.units import unit_of

# Na, Nd and NaN are formulas, and "none" is a label, so letter case matters.
BLANK_WORDS = (
    *("", "-", "--", "---", "–", "—", "?", "NA", "N/A", "n/a", "N.A.", "n.a.", "#N/A", "<NA>"),
    *("nan", "null", "NULL", "Null", "n.d.", "N.D.", "NaT"),
)
_NO_NUMBER = {"", ".", "nan", "na", "n/a", "n.a", "nd", "n/d", "none", "missing", "unknown", "tbd"}
_SPACES = "\0 \t\r\n\u00a0\u2009\u202f\u3000\u200b\u200e\u200f\ufeff"
_PLAIN = r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?"
_DOUBTFUL = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_UNIT = (
    r"%|°[CF]?|K|[mk]?eV|[kMG]?Pa|[nμmc]m|Å|HV|[nμm]s|ppm|g/cm3|[km]?J/(?:mol|g|kg)|W/m ?K|S/c?m"
    r"|(?:wt|at|mol)\.? ?%|eV/atom|ksi"
)
_DECORATED = re.compile(
    r"(?:'|~|≈|ca\.? )? ?(?P<sign>[-+]?) ?(?P<digits>[0-9.,](?:[0-9.,]|[ '’](?=[0-9]{3}))*)"
    r"(?:\([0-9]{1,2}\))?"
    r"(?:[eEdD](?P<exponent>[-+]?[0-9]+)| ?[x×*·] ?10(?:\^\{?|(?=[-+]))(?P<power>[-+]?[0-9]+)\}?)?"
    rf"(?: ?\(?(?:±|\+/?-) ?{_PLAIN} ?%?\)?)? ?(?P<unit>{_UNIT})?"
)
_GROUPED = re.compile(r"([1-9][0-9]{0,2}([., '’])(?:[0-9]{2,3}\2)*[0-9]{3})(?:(?!\2)([.,][0-9]*))?")
_LONGEST = 100


def trimmed(cells: pa.Array) -> pa.Array:
    """The cells without the spaces and invisible characters at their ends."""
    return pc.utf8_trim(cells, _SPACES)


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
    doubtful : for "." and ",", the positions where it may mark thousands instead
    marks : the decimal marks that some cell proves
    """

    cells: pa.Array
    values: np.ndarray
    reasons: dict[int, str]
    doubtful: dict[str, np.ndarray]
    marks: frozenset[str]

    @classmethod
    def read(cls, cells: pa.Array, header: str, beside_numbers: bool = False) -> Self:
        """Read trimmed text cells, whose column may hold real numbers as well."""
        plain = mask(pc.match_substring_regex(cells, f"^{_PLAIN}$"))
        odd = ~plain & ~blank_cells(cells)
        tidy, reasons = _tidy_cells(cells, odd, header, beside_numbers or bool(plain.any()))
        readable = plain | (odd & mask(pc.not_equal(tidy, "")))
        pointed = pc.if_else(pa.array(readable), pc.replace_substring(tidy, ",", "."), None)
        values = np.array(pc.cast(pointed, pa.float64()).to_numpy(zero_copy_only=False))
        for row in np.isinf(values).nonzero()[0]:
            values[row], reasons[int(row)] = np.nan, f"{quoted(cells[row])} is too large a number"
        unsure = mask(pc.match_substring_regex(tidy, _DOUBTFUL))
        holds = {mark: readable & mask(pc.match_substring(tidy, mark)) for mark in ".,"}
        doubtful = {mark: (rows & unsure).nonzero()[0] for mark, rows in holds.items()}
        marks = frozenset(mark for mark, rows in holds.items() if (rows & ~unsure).any())
        return cls(cells, values, reasons, doubtful, marks)

    def settle(
        self, table_marks: frozenset[str] = frozenset(), semicolons: bool = False
    ) -> tuple[np.ndarray, dict[int, str]]:
        """The values and the reasons, given the decimal marks of the table's other columns."""
        values, reasons = self.values.copy(), dict(self.reasons)
        for mark, rows in self.doubtful.items():
            meaning = self._meaning(mark, table_marks, semicolons) if rows.size else "decimals"
            if meaning == "thousands":
                values[rows] = np.round(values[rows] * 1000)
            elif meaning is None:
                for row in rows.tolist():
                    reasons[row] = (
                        f"{quoted(self.cells[row])} is ambiguous: it may be {values[row]:.6g} or "
                        f"{values[row] * 1000:.0f}. Write it without a thousands separator, and "
                        "with a point for decimals"
                    )
                values[rows] = np.nan
        return values, reasons

    def _meaning(self, mark: str, table_marks: frozenset[str], semicolons: bool) -> str | None:
        sure = abs(np.delete(self.values, np.concatenate(list(self.doubtful.values()))))
        sure = sure[sure > 0]
        # 1,200 beside 950 is in thousands; beside nothing larger than 3.5 it may well be a slip.
        large = sure.size > 0 and sure.max() >= 100
        marks = self.marks or table_marks
        if mark in marks:
            return "decimals" if mark == "." or len(marks) == 1 else "thousands" if large else None
        if marks:
            return "thousands" if large or not sure.size or not self.marks else None
        if mark == ".":
            return None if semicolons and large else "decimals"
        return "decimals" if semicolons and not large else "thousands" if large else None


def _tidy_cells(
    cells: pa.Array, odd: np.ndarray, header: str, bare_numbers: bool
) -> tuple[pa.Array, dict[int, str]]:
    """The column with each odd cell as a plain number, or else empty and with a reason."""
    if not odd.any():
        return cells, {}
    texts = cells.filter(pa.array(odd)).to_pylist()
    read = {text: _tidy(text) for text in set(texts)}
    units = {unit for number, unit in read.values() if number}
    alike = len(units) == 1 and not bare_numbers
    faults = {unit: _unit_fault(unit, unit_of(header)[1], alike) for unit in units if unit}
    numbers, reasons = [], {}
    for row, text in zip(odd.nonzero()[0].tolist(), texts, strict=True):
        number, note = read[text]
        if number and faults.get(note):
            number, note = "", faults[note]
        if note and not number:
            reasons[row] = f"{quoted(text)} {note}"
        numbers.append(number)
    return pc.replace_with_mask(cells, pa.array(odd), pa.array(numbers, cells.type)), reasons


def _unit_fault(unit: str, stated: str, alike: bool) -> str:
    """Why a cell's unit cannot be dropped, given the header's and whether all cells have it."""
    stated = unicodedata.normalize("NFKC", stated)
    own, other = (re.sub("[ .]", "", text) for text in (unit, stated))
    if own == other:
        return ""
    # A bare % or ° may be short for wt% or °C.
    is_short = any(mark in (own, other) and mark in own and mark in other for mark in "%°")
    if re.fullmatch(_UNIT, stated) and not is_short:
        return f"is in {unit}, but the column is in {stated}. Convert it"
    return "" if alike else f"has a unit ({unit}) that other cells lack. Put it in the header"


def _tidy(typed: str) -> tuple[str, str]:
    """A plain number and its unit; or no number and the fault, which a blank has none of."""
    text = typed[:_LONGEST]
    if not text.isascii():
        text = re.sub("10(?=[⁻⁺⁰¹²³⁴-⁹])", "10^", text)
        text = re.sub("[‐‑‒–—−]", "-", unicodedata.normalize("NFKC", text))
    text = " ".join(re.sub(r"^10\^", "1x10^", text).split())
    if text.casefold() in _NO_NUMBER:
        return "", ""
    found = _DECORATED.fullmatch(text) if len(typed) <= _LONGEST else None
    digits = _ungrouped(found["digits"]) if found else None
    if not found or digits is None:
        return "", _fault(text)
    power = found["exponent"] or found["power"]
    return found["sign"] + digits + (f"e{power}" if power else ""), found["unit"] or ""


def _ungrouped(digits: str) -> str | None:
    """Digits without thousands separators. A mark at the end records which one is decimal."""
    if re.fullmatch(_PLAIN, digits):
        return digits
    found = _GROUPED.fullmatch(digits)
    if not found:
        return None
    return found[1].replace(found[2], "") + (found[3] or {",": ".", ".": ","}.get(found[2], ""))


def _fault(text: str) -> str:
    if re.match(r"(?:[<>≤≥⩽⩾]=?|(?i:below|above|over|under|less than|more than)) ?[-+.0-9]", text):
        return "is a bound, not a value"
    if re.fullmatch(r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}(?:[ T].*)?|\d{1,2}[-. ]+[A-Z][a-z]{2}", text):
        return "is a date, not a number. A spreadsheet may have converted it"
    if re.fullmatch(rf"{_PLAIN} ?(?:-|~|to|\.\.+) ?{_PLAIN}", text):
        return "is a range, not a value"
    if re.fullmatch(r"(?i)[-+]?(?:inf|infinity|∞)", text):
        return "is infinite"
    return "is a spreadsheet error" if re.match(r"#[A-Z/0]+[!?]", text) else "is not a number"
