"""Formulas such as La2-xSrxCuO4, whose variables have their values in columns."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from matlens.chemistry.formulas.definitions import Define
from matlens.chemistry.formulas.parsing import parse_many
from matlens.tables.reading.cells import holds_numbers, to_numbers

# Such as x, x value, x (Sr) or Sr content (x). A percentage is not what a formula's x stands for.
_HEADER = re.compile(r"(?:[^%]*\s)??\(?([xyzδX]|delta)\)?(?: value| \([^%]*\))?")
_LETTERS = {"X": "x", "delta": "δ"}


def find_variables(frame: pd.DataFrame) -> dict[str, str]:
    """The header of each letter that has one column of numbers."""
    found: dict[str, list[str]] = {}
    for name, column in frame.items():
        if (match := _HEADER.fullmatch(name.strip())) and holds_numbers(column):
            found.setdefault(_LETTERS.get(match[1], match[1]), []).append(name)
    return {letter: names[0] for letter, names in found.items() if len(names) == 1}


def with_variables(
    cells: pd.Series, frame: pd.DataFrame, variables: Mapping[str, str], define: Define
) -> pd.Series:
    """The cells, with "(x=0.15)" after each formula that needs it."""
    values = {key: to_numbers(frame[name])[0] for key, name in variables.items() if name in frame}
    if not values or cells.dtype.kind != "O":
        return cells
    typed = cells.tolist()
    texts = [t for t in dict.fromkeys(c for c in typed if isinstance(c, str)) if "=" not in t]
    letters = {text: [key for key in values if re.search(f"(?<!D){key}", text)] for text in texts}
    texts = [text for text in texts if letters[text]]
    unread = {texts[place] for place in parse_many(texts, define)[1]}
    for row, cell in enumerate(typed):
        if isinstance(cell, str) and cell in unread:
            known = [key for key in letters[cell] if not np.isnan(values[key][row])]
            stated = (f"{k}={np.format_float_positional(values[k][row], trim='-')}" for k in known)
            typed[row] = f"{cell.strip()} ({', '.join(stated)})" if known else cell
    return pd.Series(typed, cells.index, object, cells.name) if unread else cells
