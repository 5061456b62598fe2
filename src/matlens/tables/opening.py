"""A table from wherever the user has it: a file, a public data set or a DataFrame."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from matlens.errors import MatlensError
from matlens.storage.safe_writing import user_path
from matlens.tables.datasets.catalogue import Dataset, dataset_path, find_dataset, load_dataset
from matlens.tables.inputs.columns import formula_columns
from matlens.tables.inputs.encoding import as_frame, from_arrow
from matlens.tables.reading.column_types import Source
from matlens.tables.reading.reader import read_source

TableLike: TypeAlias = str | os.PathLike[str] | pd.DataFrame


@dataclass(frozen=True)
class Table:
    """``name`` is as the user gave it. A table without a ``path`` came as a DataFrame."""

    name: str
    source: Source
    path: Path | None = None
    dataset: Dataset | None = None

    def sha256(self) -> str:
        """The hash of the file, or of the DataFrame as CSV."""
        if self.path is None:
            return hashlib.sha256(self.source.frame.to_csv(index=False).encode()).hexdigest()
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def open_table(table: TableLike, sheet: str | None = None, encoding: str | None = None) -> Table:
    """Read a table. A file comes before a data set of the same name."""
    if not isinstance(table, str | os.PathLike):
        try:
            frame = pd.DataFrame(from_arrow(table))
        except (TypeError, ValueError) as error:
            raise MatlensError(
                f"The table is a {type(table).__name__} that pandas cannot take ({error}). Give a "
                "path or a DataFrame."
            ) from None
        return Table("DataFrame", frame_source(_with_indexed_formulas(frame)))
    name, path = os.fspath(table), user_path(table)
    if not path.is_file() and find_dataset(name):
        frame, dataset = load_dataset(name)
        return Table(dataset.name, frame_source(frame), dataset_path(dataset), dataset)
    return Table(name, read_source(name, sheet, encoding), path)


def _with_indexed_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """The table's columns; an index of formulas becomes one, if no other holds them."""
    frame, index = as_frame(table), as_frame(table.index.to_frame())
    found = formula_columns(index)
    if len(found) == 1 and not formula_columns(frame):
        name = "formula" if table.index.names == [None] else found[0]
        return as_frame(pd.concat([index[found[0]].rename(name), frame], axis=1))
    return frame


def frame_source(frame: pd.DataFrame) -> Source:
    """Rows numbered as if saved under a header line."""
    return Source(frame, np.arange(len(frame)) + 2, frame)
