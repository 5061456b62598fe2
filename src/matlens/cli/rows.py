"""The rows that a command is asked about: a table or formulas, with ``--set`` conditions."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from matlens.errors import MatlensError
from matlens.models.model import Model
from matlens.tables.columns import find_column
from matlens.tables.datasets import find_dataset
from matlens.tables.opening import frame_source, open_table
from matlens.tables.reading import Source

_TABLE_ENDING = re.compile(r"(?i)\.(?:[ct]sv|txt|dat|xls[xmb]?|ods|jsonl?|parquet|gz)$")


def read_settings(settings: Sequence[str], conditions: list[str]) -> dict[str, str]:
    """``COL=VALUE`` texts, by the model's own name for each column."""
    values = {}
    for setting in settings:
        name, equals, value = setting.rpartition("=")
        if not equals:
            raise MatlensError(f"--set {setting!r} has no value. Write it as --set COL=VALUE.")
        if not conditions:
            raise MatlensError(f"--set {setting!r}: this model takes only a formula. Leave it out.")
        values[find_column(conditions, name, "--set")] = value
    return values


def read_rows(
    model: Model, items: Sequence[str], settings: Sequence[str], sheet: str | None
) -> Source:
    """One table, or formulas, with a constant column for each setting."""
    conditions = model.layout.roles.conditions
    values = read_settings(settings, conditions)
    if len(items) == 1 and _names_table(items[0]):
        source = open_table(items[0], sheet).source
    elif items and not model.layout.roles.has_composition:
        raise MatlensError(f"There is no table {items[0]!r}, and this model takes no formula.")
    elif items:
        source = frame_source(pd.DataFrame({"formula": pd.Series(items, dtype=object)}))
    elif values and not model.layout.roles.has_composition:
        source = frame_source(pd.DataFrame(index=range(1)))
    else:
        raise MatlensError("Give a table, or one or more formulas, after the model.")
    columns: dict[str, str] = {}
    missing: list[str] = []
    for name in conditions:
        try:
            header = find_column(source.frame.columns, name, "input")
        except MatlensError:
            header = name
            missing += [] if name in values else [name]
        columns |= {header: values[name]} if name in values else {}
    if missing:
        raise MatlensError(
            f"The model also needs {', '.join(map(repr, missing))}. Give a table that has each "
            f"as a column, or set a value, as in --set '{missing[0]}=VALUE'."
        )
    return replace(source, frame=source.frame.assign(**columns), text=source.text.assign(**columns))


def _names_table(text: str) -> bool:
    # Unlike Path.exists, this is false for a formula too long to be a file's name.
    exists = os.path.exists(text)  # noqa: PTH110
    return exists or bool(_TABLE_ENDING.search(text) or find_dataset(text))
