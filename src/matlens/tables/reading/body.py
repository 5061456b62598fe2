"""The table within a grid: its named columns, its rows, and the rows that cannot be trusted."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matlens.errors import MatlensError, quoted
from matlens.tables.reading.column_types import Source, typed_source
from matlens.tables.reading.grids import Grid
from matlens.tables.reading.headers import Row, find_header, has_number
from matlens.tables.reading.numbers import SPACES, trimmed

NOT_DATA = "not a row of data"
_HEAD_ROWS, _FOOT_ROWS = 200, 20
_SUMMARY = re.compile(
    r"(?i)(?:(?:grand |sub-?)?totals?|sum|mean|average|avg|median|min(?:imum)?|max(?:imum)?|count"
    r"|s\.?d|std|st(?:d|andard)?\.? ?dev(?:iation)?)[.:]?(?: ?[(±].*| values?)?"
)
_FOOTNOTE = re.compile(r"[*†‡]+ ?[A-Za-z]+ |(?i:notes?|sources?):")
# Not "#12", which names a sample, or "#N/A".
_COMMENT = r"^#(?:\s|#|[A-Za-z][a-z]|[0-9]*\.)"


def find_body(grid: Grid, data_only: bool) -> Source:
    """Leave out titles, blank rows and columns, ruled lines, and repeats of the header.

    With ``data_only``, totals and comments are left out too; otherwise they are faults.
    """
    is_kept = np.ones(len(grid.lines), dtype=bool)
    is_kept[grid.rows_where([_is_rule] * len(grid.columns))] = False
    head = is_kept.nonzero()[0][:_HEAD_ROWS]
    if not head.size:
        raise MatlensError("the file is empty. It needs a header, then one row per material.")
    names, taken = find_header(_cells(grid, head), grid.lines[head].tolist())
    is_kept[: head[taken[-1]] + 1 if taken else head[taken.start]] = False
    repeats, faults = _later_headers(grid, _cells(grid, head[taken]), is_kept)
    is_kept[repeats] = False
    first = next(place for place, name in enumerate(names) if name)
    remarks = _remarks(grid, is_kept, first)
    is_kept[list(remarks)] = False
    if grid.delimiter:
        faults |= _out_of_step(grid, grid.widths[head[taken]].max(initial=1), is_kept)
    is_sound = is_kept.copy()
    is_sound[list(faults)] = False
    is_kept[list(remarks)] = not data_only
    rows = is_kept.nonzero()[0]
    is_run = rows.size > 0 and rows[-1] - rows[0] + 1 == rows.size
    columns = {
        place: (
            name or f"Unnamed: {place}",
            cells.slice(rows[0], rows.size) if is_run else cells.take(rows),
        )
        for place, (name, cells) in enumerate(zip(names, grid.columns, strict=True))
        if name or not pc.all(_is_rule(cells.filter(is_sound)), min_count=0).as_py()
    }
    places = name_columns(columns)
    reasons = {
        int(rows.searchsorted(r)): why for r, why in (faults | remarks).items() if is_kept[r]
    }
    stored = {name: grid.stored[place][rows] for name, place in places.items() if grid.stored}
    named = {name: columns[place][1] for name, place in places.items()}
    return typed_source(named, grid.lines[rows], reasons, stored, grid.delimiter == ";")


def name_columns(columns: dict[int, tuple[str, pa.Array]]) -> dict[str, int]:
    """Places by tidy name. A copy is dropped; namesakes that differ become "gap #1", "gap #2"."""
    namesakes: dict[str, list[pa.Array]] = {}
    distinct = []
    for place, (typed, column) in columns.items():
        name = " ".join(re.sub("[\u200b\ufeff]", "", typed).split())
        if not any(column.equals(other) for other in namesakes.setdefault(name, [])):
            namesakes[name].append(column)
            distinct.append((name, len(namesakes[name]), place))
    return {
        name if len(namesakes[name]) == 1 else f"{name} #{number}": place
        for name, number, place in distinct
    }


def _cells(grid: Grid, rows: np.ndarray) -> list[Row]:
    columns = (trimmed(column.take(rows)).to_pylist() for column in grid.columns)
    return [list(row) for row in zip(*columns, strict=True)]


def _is_rule(cells: pa.Array) -> pa.Array:
    """Which cells are empty, or draw a line. One dash stands for a value."""
    is_empty = pc.equal(pc.binary_length(pc.utf8_ltrim(cells, SPACES + "-=:`")), 0)
    return pc.and_not(is_empty, pc.equal(cells, "-"))


def _is_among(texts: Row) -> Callable[[pa.Array], pa.Array]:
    wanted = pc.ascii_lower(pa.array(texts, pa.large_string()))
    return lambda cells: pc.is_in(pc.ascii_lower(trimmed(cells)), wanted)


def _later_headers(
    grid: Grid, header: list[Row], is_kept: np.ndarray
) -> tuple[np.ndarray, dict[int, str]]:
    """The repeats of the header, and the rows from a different header on, with the reason."""
    repeats, others = [np.zeros(0, int)], []
    for heading in header:
        first = next(place for place, name in enumerate(heading) if name)
        rows = grid.rows_where([_is_among([*filter(None, heading)])], first)
        rows = rows[is_kept[rows]]
        part = Grid([column.take(rows) for column in grid.columns], rows)
        same = rows[
            part.rows_where([_is_among([name]) if name else pc.is_valid for name in heading])
        ]
        repeats.append(same)
        rest = np.setdiff1d(rows, same)[:_HEAD_ROWS] if len(header) == 1 else rows[:0]
        names = {name.casefold() for name in heading if name}
        # One name in another letter case is not enough: GaP is no gap.
        others += [
            row
            for row, cells in zip(rest, _cells(grid, rest), strict=True)
            if not has_number(cells)
            and sum(map(bool, cells)) > 1
            and (cells[first] in heading or sum(cell.casefold() in names for cell in cells) > 1)
        ]
    faults: dict[int, str] = {}
    for start in others:
        end = min(repeats[-1][repeats[-1] > start], default=len(is_kept))
        faults |= dict.fromkeys(
            range(start, end),
            f"another table: line {grid.lines[start]} is a different header. Keep one table to a "
            "file or sheet.",
        )
    return np.concatenate(repeats), faults


def _remarks(grid: Grid, is_kept: np.ndarray, first: int) -> dict[int, str]:
    """Comments, closing totals and footnotes, which could pass for materials without a formula."""
    labels, kinds = grid.columns[first], {}
    marked = grid.rows_where([lambda cells: pc.starts_with(cells, "#")], first)
    marked = marked[is_kept[marked]]
    if 2 * marked.size < is_kept.sum():
        texts = zip(marked.tolist(), labels.take(marked).to_pylist(), strict=True)
        kinds = {row: "a comment" for row, text in texts if re.match(_COMMENT, text)}
    foot = is_kept.nonzero()[0][: -_FOOT_ROWS - 1 : -1]
    for row, cells in zip(foot.tolist(), _cells(grid, foot), strict=True):
        place, label = next((place, cell) for place, cell in enumerate(cells) if cell)
        # "Average" may be one of a column's grades.
        if _SUMMARY.fullmatch(label) and _occurs_once(grid.columns[place], row, is_kept):
            kinds[row] = f"a summary ({quoted(label)})"
        elif _FOOTNOTE.match(label) and not has_number(cells):
            kinds[row] = "a footnote"
        elif has_number(cells) and row not in kinds:
            break
    return {row: f"{NOT_DATA}: {kind}" for row, kind in kinds.items()}


def _occurs_once(column: pa.Array, row: int, is_kept: np.ndarray) -> bool:
    return bool(pc.sum(pc.equal(column, column[row]).filter(is_kept)).as_py() == 1)


def _out_of_step(grid: Grid, width: int, is_kept: np.ndarray) -> dict[int, str]:
    """Rows whose values may have slid into the wrong columns."""
    is_spaced = grid.delimiter == " "
    is_odd = is_kept & (grid.widths != width if is_spaced else grid.widths > width)
    if not is_odd.any():
        return {}
    if not is_spaced:
        is_odd[grid.rows_where([_is_rule] * len(grid.columns), width)] = False
    remedy = (
        "line the cells up beneath their headers"
        if is_spaced
        else f"quote any cell that holds {grid.delimiter!r}"
    )
    faults = {
        row: f"the row is out of step: {grid.widths[row]} cells under {width} headers; {remedy}"
        for row in is_odd.nonzero()[0].tolist()
    }
    if 2 * len(faults) > is_kept.sum():
        row, fault = min(faults.items())
        raise MatlensError(f"on line {grid.lines[row]} {fault}, and name every column.")
    return faults
