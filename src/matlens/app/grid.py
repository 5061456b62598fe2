"""A DataFrame on the page."""

from typing import Any

import numpy as np
import pandas as pd
from nicegui import ui

from matlens.app.widgets import text

MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 500, 40, 300
_LONG_TEXT = 40


def cell_text(value: Any, figures: int = 4) -> str:
    """A value as it is shown."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float | np.floating):
        is_large = 10**figures <= abs(value) < 1e9
        return f"{value:{'.0f' if is_large else f'.{figures}g'}}".replace("-", "−")
    words = str(value)
    return words if len(words) <= _MOST_CHARACTERS else words[:_MOST_CHARACTERS] + "…"


def grid(frame: pd.DataFrame, per_page: int = 10, total: int = 0, figures: int = 4) -> None:
    """The first rows and columns, a page at a time. ``total`` counts rows beyond the frame too."""
    shown = frame.iloc[:MOST_ROWS, :_MOST_COLUMNS]
    lines = [[cell_text(cell, figures) for cell in row] for row in shown.itertuples(index=False)]
    columns = [
        {
            "name": str(place),
            "field": str(place),
            "label": str(header),
            "align": "right" if column.dtype.kind in "iuf" else "left",
            "classes": "prose" * any(" " in line[place][_LONG_TEXT:] for line in lines),
        }
        for place, (header, column) in enumerate(shown.items())
    ]
    rows = [{"id": n, **{str(p): cell for p, cell in enumerate(r)}} for n, r in enumerate(lines)]
    table = ui.table(columns=columns, rows=rows, pagination=per_page).props("flat dense")
    table.props.update({"rows-per-page-options": [per_page], "hide-bottom": len(rows) <= per_page})
    if (total := max(total, len(frame))) > len(shown):
        text(f"The first {len(shown):,} of {total:,} rows are shown.", "muted small")
    if frame.shape[1] > _MOST_COLUMNS:
        text(f"The first {_MOST_COLUMNS} of {frame.shape[1]:,} columns are shown.", "muted small")
