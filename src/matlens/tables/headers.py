"""Finding the table in a grid: its header, its rows and its columns."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from matlens.errors import MatlensError, quoted
from matlens.tables.columns import formula_columns
from matlens.tables.grids import Grid
from matlens.tables.numbers import mask, trimmed
from matlens.tables.units import unit_of

_HEAD_ROWS = 100
_NUMBER = re.compile(r"[-+−<>~]? ?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?(?: ?±.*| ?%)?")
_UNIT = re.compile(
    r"[(\[].{1,20}[)\]]|(?:[mk]?eV|[kMG]Pa|K|°C|[nµμm]m|Å|g|W|S|HV|h|s|min|ppm|(?:wt|at)?\.?%)(?:/.*)?"
)
_FORMULA_HEADER = re.compile(
    r"(?i)(?:chemical |pretty_)?formula|composition|compound|material|host"
)
_FOOTER = re.compile(r"(?i)```|(?:(?:grand )?total|sum|mean|average|median|std|st\.? ?dev)[.:]?")


@dataclass(frozen=True)
class Body:
    """The rows beneath a header, by column name, and the reason for each that is out of step."""

    columns: dict[str, pa.Array]
    lines: np.ndarray
    faults: dict[int, str]


def find_body(grid: Grid) -> Body:
    """Leave out titles, blank rows and columns, units, repeats of the header, and totals."""
    tidy = [trimmed(column) for column in grid.columns]
    used = np.zeros(len(grid.lines), dtype=bool)
    for column in tidy:
        used |= mask(pc.not_equal(column, ""))
    rows = used.nonzero()[0]
    if not rows.size:
        raise MatlensError("the file is empty. It needs a header, then one row per material.")
    head = [
        list(row)
        for row in zip(*(c.take(rows[:_HEAD_ROWS]).to_pylist() for c in tidy), strict=True)
    ]
    at = _header_position(head, rows)
    names, header_rows = _names(head[at:], int(grid.lines[rows[at]]))
    body = rows[at + header_rows :]
    for heading in head[at : at + header_rows]:
        body = _without_repeats(body, tidy, heading)
    while body.size and _is_footer(tidy, body[-1]):
        body = body[:-1]
    faults = _overflowing(grid, tidy, rows[at], body)
    sound = np.delete(body, list(faults))
    kept = [
        place
        for place, name in enumerate(names)
        if name or pc.any(pc.not_equal(tidy[place].take(sound), "")).as_py()
    ]
    whole = body.size > 0 and body[-1] - body[0] + 1 == body.size
    columns = [
        grid.columns[place].slice(body[0], body.size) if whole else grid.columns[place].take(body)
        for place in kept
    ]
    labels = [names[place] or f"Unnamed: {place}" for place in kept]
    return Body(name_columns(labels, columns), grid.lines[body], faults)


def name_columns(names: list[str], columns: list[pa.Array]) -> dict[str, pa.Array]:
    """Columns by tidy name. A copy is dropped; namesakes that differ become "gap #1", "gap #2"."""
    namesakes: dict[str, list[pa.Array]] = {}
    distinct = []
    for typed, column in zip(names, columns, strict=True):
        name = " ".join(re.sub("[\u200b\ufeff]", "", typed).split())
        if not any(column.equals(other) for other in namesakes.setdefault(name, [])):
            namesakes[name].append(column)
            distinct.append((name, len(namesakes[name]), column))
    return {
        name if len(namesakes[name]) == 1 else f"{name} #{number}": column
        for name, number, column in distinct
    }


def _header_position(head: list[list[str]], rows: np.ndarray) -> int:
    """The fullest row above the first row of data."""
    filled = [sum(map(bool, row)) for row in head]
    usual = Counter(filled[len(filled) // 2 :]).most_common(1)[0][0]
    wide = [
        at for at, row in enumerate(head) if 2 * filled[at] >= usual and not _is_note(row, usual)
    ] or [0]
    data = next((at for at in wide[1:] if any(map(_NUMBER.fullmatch, head[at]))), len(head))
    above = [at for at in wide if at < data]
    # Among equals, a title or a block of notes has a blank line beneath it.
    gaps = np.append(np.diff(rows[: len(head)]) > 1, False)[: min(data - 1, 10)]
    likelihood = [
        any(map(_FORMULA_HEADER.fullmatch, row)) - row[0].startswith("#") for row in head[:data]
    ]
    return max(above, key=lambda at: (filled[at], likelihood[at], not gaps[at:].any(), -at))


def _is_note(row: list[str], usual: int) -> bool:
    first = next(cell for cell in row if cell)
    is_short = sum(map(bool, row)) < usual
    return first.endswith(":") or (first.startswith("#") and (is_short or len(first) > 20))


def _is_footer(tidy: list[pa.Array], row: int) -> bool:
    """Whether a last row sums up the others, and would pass for a material without a formula."""
    column = next(column for column in tidy if column[row].as_py())
    label = column[row].as_py()
    return bool(_FOOTER.fullmatch(label)) and pc.index(column, label, start=1).as_py() == row


def _names(head: list[list[str]], line: int) -> tuple[list[str], int]:
    """The column names, and how many rows they take."""
    header, *rows = head
    if len(header) == 1 and formula_columns(pd.DataFrame({"formula": header})):
        return ["formula"], 0
    cells = [cell for cell in header if cell]
    numbers = [cell for cell in cells if _NUMBER.fullmatch(cell)]
    others = pd.DataFrame([[cell for cell in cells if cell not in numbers][:2]], dtype=object)
    decimals_only = others.empty and not all(cell.isdigit() for cell in numbers)
    if numbers and (decimals_only or formula_columns(others)):
        raise MatlensError(
            f"line {line} holds data ({quoted(', '.join(cells))}) where the header should be. "
            "Add a first row that names the columns."
        )
    header = [re.sub(r"^'(?='*[-=+@])|^# (?=\w)(?!of\b)", "", name) for name in header]
    if len(rows) < 2 or not _is_units(rows):
        return header, 1
    units = [unit.strip("()[]").removeprefix("-") for unit in rows[0]]
    pairs = zip(header, units, strict=True)
    return [
        f"{name} ({unit})" if unit and not unit_of(name)[1] else name for name, unit in pairs
    ], 2


def _is_units(rows: list[list[str]]) -> bool:
    """Whether the first row has only units. K and W are elements too, but not above numbers."""
    first, *rest = rows
    over_numbers = [any(_NUMBER.fullmatch(row[at]) for row in rest) for at in range(len(first))]
    if not any(unit and numeric for unit, numeric in zip(first, over_numbers, strict=True)):
        return False
    return all(
        cell in ("", "-", "[-]", "(-)") or (numeric and _UNIT.fullmatch(cell))
        for cell, numeric in zip(first, over_numbers, strict=True)
    )


def _without_repeats(body: np.ndarray, tidy: list[pa.Array], heading: list[str]) -> np.ndarray:
    repeats = body
    for column, name in zip(tidy, heading, strict=True):
        if name and repeats.size:
            same = pc.equal(pc.utf8_lower(column.take(repeats)), pc.utf8_lower(pa.scalar(name)))
            repeats = repeats[mask(same)]
    return body[~np.isin(body, repeats)]


def _overflowing(grid: Grid, tidy: list[pa.Array], header: int, body: np.ndarray) -> dict[int, str]:
    """Rows with more cells than the header, whose values may have slid into the wrong columns."""
    if grid.field_counts is None:
        return {}
    width = grid.field_counts[header]
    beyond = np.zeros(body.size, dtype=bool)
    for column in tidy[width:]:
        beyond |= mask(pc.not_equal(column.take(body), ""))
    faults = {
        int(at): f"{grid.field_counts[body[at]]} cells under {width} headers; "
        f"quote any cell that holds {grid.delimiter!r}"
        for at in beyond.nonzero()[0]
    }
    if 2 * len(faults) > body.size:
        at, fault = min(faults.items())
        raise MatlensError(f"line {grid.lines[body[at]]} has {fault}, and name every column.")
    return faults
