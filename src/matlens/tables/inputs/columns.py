"""What a column's name and content say about it."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from matlens.chemistry.formulas.definitions import Define
from matlens.chemistry.formulas.parsing import parse_many, spelled_out
from matlens.errors import MatlensError, quoted
from matlens.spelling import option
from matlens.tables.inputs.units import unit_of
from matlens.tables.reading.cells import is_blank, to_numbers

_SAMPLE_ROWS = 200
_MOST_LISTED = 30
_IDENTIFIER = re.compile(
    r"(?i)(?:^|[^a-z])(?:id|identifier|uid|uuid|doi|issn|isbn|icsd|serial)(?:$|[^a-z])"
    r"|^(?:unnamed\b.*|index|idx|tag|#|no\.|nr\.?|s/n|row|ref\.?|reference|year|reference: .*)$"
    r"|^(?:sample|specimen|entry|record|row|line|run|batch|heat|exp(?:eriment)?|ref(?:erence)?\.?"
    r"|s\.?|sl\.?|sr\.?)[ _]?(?:no\.?|nr\.?|num(?:ber)?|#|index|code)$|(?-i:[a-z]I[dD]$)"
)
_CONDITION = re.compile(
    r"temp|pressure|excitation|time|duration|\brate|field|frequency|humidity|strain|load|"
    r"anneal|sinter|ag(e)?ing|process|\btest|voltage|\bph\b|^T$|^P$",
    re.IGNORECASE,
)
_COUNTER = re.compile(r"(?i)no|num|number|sample|specimen|entry|run|item|case|alloy|record|key")


def find_column(columns: Iterable[Any], name: Any, role: str) -> str:
    """The column that ``name`` means, forgiving spaces, letter case and a unit left out.

    ``role`` says what the column is for, such as "target", in the error that lists the nearest.
    """
    names = list(columns)
    if name in names:
        return name
    wanted = _folded(name)
    found = [column for column in names if _squeezed(column) == _squeezed(name)]
    found = found or [column for column in names if _folded(column) == wanted]
    found = found or [column for column in names if wanted in _short_forms(column)]
    if len(found) == 1:
        return found[0]
    if found:
        raise MatlensError(
            f"The {role} column {quoted(name)} could be {' or '.join(map(repr, found))}. "
            "Give one of those names."
        )
    forms = {form: column for column in names for form in [_folded(column), *_short_forms(column)]}
    nearest = difflib.get_close_matches(wanted, forms, n=1, cutoff=0.5)
    nearest = nearest or [form for form in forms if wanted in form]
    hint = f" Did you mean {forms[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(map(quoted, names[:_MOST_LISTED]))
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    raise MatlensError(
        f"The table has no {role} column {quoted(name)}.{hint} Its columns are {listed}{more}."
    )


def input_column(columns: Iterable[Any], name: str) -> str | None:
    """`find_column` for a model's input, which the table may lack."""
    try:
        return find_column(columns, name, "input")
    except MatlensError:
        return None


def check_conditions(columns: Sequence[Any], needed: Iterable[str]) -> None:
    """Refuse a table, with the columns that ``set`` added, that lacks a model's condition."""
    if missing := [name for name in dict.fromkeys(needed) if input_column(columns, name) is None]:
        example = option("set", {missing[0]: ...}, f"'{missing[0]}=VALUE'")
        raise MatlensError(
            f"The model also needs {', '.join(map(repr, missing))}. Give a table that has each "
            f"as a column, or set a value, as in {example}."
        )


def is_identifier(name: str, column: pd.Series) -> bool:
    """Whether a column numbers or names the rows, or their source, and measures nothing."""
    header = " ".join(str(name).split())
    if _IDENTIFIER.search(header):
        # Id is also a drain current, and ID/IG a Raman ratio; an identifier has no decimals.
        return not (to_numbers(column.head(_SAMPLE_ROWS))[0] % 1 > 0).any()
    if column.dtype.kind not in "iuf" or unit_of(header)[1]:
        return False
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if len(values) < 2 or (values[:_SAMPLE_ROWS] % 1 != 0).any():
        return False
    if _COUNTER.fullmatch(header):
        return bool(column.is_unique)
    # A real quantity seldom counts up by one from the first row to the last.
    return len(values) >= 20 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def is_condition(name: str) -> bool:
    """Whether a header names something that is set before a measurement, such as temperature."""
    return bool(_CONDITION.search(unit_of(name)[0].replace("_", " ")))


def formula_columns(frame: pd.DataFrame, define: Define = None) -> list[str]:
    """The columns that hold formulas, judged by a sample of their cells."""
    return [
        name
        for name, column in frame.items()
        if column.dtype.kind not in "biufcmM" and _holds_formulas(column, define)
    ]


def _holds_formulas(column: pd.Series, define: Define) -> bool:
    filled = column[column.notna()]
    cells = filled.iloc[np.linspace(0, len(filled) - 1, min(len(filled), _SAMPLE_ROWS), dtype=int)]
    cells = cells[~is_blank(cells)]
    texts = cells.map(str).to_numpy(dtype=object)
    compositions, errors = parse_many(cells, define)
    # A column of nothing but NaN is empty, not sodium nitride.
    compounds = set(texts[(compositions.elements > 0).sum(axis=1) > 1]) - {"NaN"}
    if not compounds or 2 * len(errors) > len(cells):
        return False
    # Codes such as S1P2, BC or CW spell elements too, but formulas soon show a small letter.
    sign = r"[A-Z][a-z]|O[0-9₀-₉]"
    looks_chemical = [text for text in compounds if re.search(sign, spelled_out(text, define))]
    if len(compounds) <= 3 and len(cells) > 10 * len(set(texts)):
        return len(looks_chemical) == len(compounds) and len(set(texts)) < 2 * len(compounds)
    return 2 * len(looks_chemical) >= len(compounds) and 10 * len(compounds) >= len(set(texts))


def _squeezed(name: Any) -> str:
    return re.sub(r"[\s\u200b\ufeff]", "", unicodedata.normalize("NFKC", str(name)))


def _folded(name: Any) -> str:
    return _squeezed(name).casefold().replace("_", "").removesuffix(".")


def _short_forms(column: Any) -> list[str]:
    bare, unit = unit_of(re.sub(r" #\d+$", "", str(column)))
    return [_folded(bare), _folded(f"{bare} ({unit})"), _folded(re.sub(r" #\d+$", "", str(column)))]
