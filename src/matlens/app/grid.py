"""A DataFrame on the page."""

import re
from typing import Any

import numpy as np
import pandas as pd
from nicegui import ui

from matlens.app.widgets import text

MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1000, 40, 300
# The library's sentences about a row go under it, where they have the whole width.
_REMARK = re.compile(r"(?!input_)(.+_)?note|why|reason")
_ROW = """
<q-tr :props="props" :class="{remarked: props.row.remarks.length}">
  <q-td v-for="col in props.cols" :key="col.name" :props="props">{{ col.value }}</q-td>
</q-tr>
<tr v-if="props.row.remarks.length" class="remarks"><td :colspan="props.cols.length">
  <div v-for="remark in props.row.remarks">{{ remark }}</div>
</td></tr>
"""


def cell_text(value: Any, figures: int = 4) -> str:
    """A value as it is shown."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float | np.floating):
        is_large = 10**figures <= abs(float(value)) < 1e9
        return f"{value:{'.0f' if is_large else f'.{figures}g'}}".replace("-", "−")
    words = str(value)
    return words if len(words) <= _MOST_CHARACTERS else words[:_MOST_CHARACTERS] + "…"


def grid(frame: pd.DataFrame, per_page: int = 10, total: int = 0, figures: int = 4) -> None:
    """The first rows and columns, a page at a time. ``total`` counts rows beyond the frame too."""
    shown = frame.head(MOST_ROWS)
    columns: list[dict[str, str]] = []
    rows: list[dict[str, Any]] = [{"id": n, "remarks": []} for n in range(len(shown))]
    is_remark = [bool(_REMARK.fullmatch(str(header))) for header in shown]
    for place, (header, column) in enumerate(shown.items()):
        if is_remark[place]:
            for row, cell in zip(rows, column, strict=True):
                row["remarks"] += [words] if (words := cell_text(cell)) else []
        elif len(columns) < _MOST_COLUMNS:
            for row, cell in zip(rows, column, strict=True):
                row[str(place)] = cell_text(cell, figures)
            key = str(place)
            columns.append({"name": key, "field": key, "label": str(header), "align": "left"})
    table = ui.table(columns=columns, rows=rows, pagination=per_page).props("flat dense")
    table.props.update({"rows-per-page-options": [per_page], "hide-bottom": len(rows) <= per_page})
    table.add_slot("body", _ROW)
    if (total := max(total, len(frame))) > len(shown):
        text(f"The first {len(shown):,} of {total:,} rows are shown.", "muted small")
    if is_remark.count(False) > _MOST_COLUMNS:
        text(f"The first {_MOST_COLUMNS} of {frame.shape[1]:,} columns are shown.", "muted small")
