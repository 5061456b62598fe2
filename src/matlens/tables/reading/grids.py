"""A file's cells as text, before any header is known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from matlens.tables.reading.limits import check_shape
from matlens.tables.reading.numbers import mask


@dataclass(frozen=True)
class Grid:
    """Columns of text, and the line on which each row starts.

    ``widths`` is the number of cells typed in each row, where rows of text can differ in that.
    ``stored`` says, by column, which cells a workbook holds as numbers and not as text.
    """

    columns: list[pa.Array]
    lines: np.ndarray
    delimiter: str = ""
    widths: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    stored: list[np.ndarray] = field(default_factory=list)

    def rows_where(
        self, tests: Sequence[Callable[[pa.Array], pa.Array]], start: int = 0
    ) -> np.ndarray:
        """The rows whose cells, from column ``start`` on, each pass their test."""
        rows = np.arange(len(self.lines))
        for column, test in zip(self.columns[start:], tests, strict=False):
            rows = rows[mask(test(column if len(rows) == len(column) else column.take(rows)))]
        return rows


def columns_of(rows: Sequence[Sequence[str]], width: int = 0) -> list[pa.Array]:
    """Rows of any lengths as columns, at least ``width`` of them."""
    width = max(width, max(map(len, rows), default=0))
    check_shape(len(rows), width)
    table = pa.array(rows, pa.large_list(pa.large_string()))
    starts, counts = table.offsets.to_numpy()[:-1], pc.list_value_length(table).to_numpy()
    return [
        table.values.take(pa.array(starts + place, mask=counts <= place)).fill_null("")
        for place in range(width)
    ]
