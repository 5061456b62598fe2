"""A target's column in a campaign: results, bounds, words such as pending, and blanks."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.errors import MatlensError, quoted
from matlens.spelling import option
from matlens.tables.audit.outliers import PLACEHOLDERS, wild_values
from matlens.tables.inputs.encoding import bounded_numbers, label_texts
from matlens.tables.inputs.target import Target, class_keys, wants_logarithm
from matlens.tables.inputs.units import unit_of
from matlens.tables.reading.bound_cells import split_bounds
from matlens.tables.reading.cells import holds_numbers, is_blank, number_cells

_PENDING = re.compile(r"(?i)pending\b.*|running|planned|in progress")
_FAILED = re.compile(r"(?i)fail(?:ed|ure)\b.*")


@dataclass(frozen=True)
class Results:
    """One target, row by row.

    Attributes
    ----------
    target : for a class, ``classes`` are a name for all the others, and the one that is wanted
    values : as they are fitted, so 1 for the wanted class; NaN where there is no result
    sides : -1 where the truth is below the value, 1 where it is above, and else 0
    faults : why a cell cannot be read
    """

    target: Target
    values: np.ndarray
    sides: np.ndarray
    blank: np.ndarray
    failed: np.ndarray
    faults: dict[int, str]


def holds_classes(column: pd.Series, is_named: bool) -> bool:
    """Whether results are words, or 0 and 1. One word is a slip, unless a class `is_named`."""
    cells = _result_cells(column)[0].dropna()
    if not (len(cells) and holds_numbers(cells)):
        return is_named or cells.iloc[list(bounded_numbers(cells)[1])].nunique() > 1
    values = bounded_numbers(cells)[0]
    return set(np.unique(values[~np.isnan(values)])) == {0, 1}


def read_values(column: pd.Series, log: bool | None) -> Results:
    """Numbers and bounds. With ``log`` None, those that span decades are fitted as logarithms."""
    cells, sides, blank, failed = _result_cells(column)
    values, faults = bounded_numbers(cells)
    # A leap is what a campaign is for, so only codes such as -999 are set aside.
    for row in np.flatnonzero(np.isin(values, PLACEHOLDERS) & wild_values(values)).tolist():
        faults[row], values[row] = f"{values[row]:g} looks like a placeholder", np.nan
    known = values[~np.isnan(values)]
    if log and len(known) and not (known.min() >= 0 and known.any()):
        raise MatlensError(
            f"{column.name!r} has {known.min():g}, which has no logarithm. Leave out "
            f"{option('log_target')}."
        )
    target = Target(_feature(column), log=wants_logarithm(known) if log is None else log)
    if target.log and not known.all():
        # Among decades, a zero is a reading below all the others.
        sides[values == 0], values[values == 0] = -1, known[known > 0].min()
    return Results(target, target.to_fitted(values), sides, blank, failed, faults)


def class_labels(column: pd.Series) -> dict:
    """Each class that a row has come out as, by its key."""
    results = column[~is_blank(column) & ~_says(column, _PENDING)]
    return results.groupby(class_keys(results)).first().to_dict()


def read_class(column: pd.Series, wanted: object, reverse: bool) -> Results:
    """Whether each row is of the ``wanted`` class; by default the later of two, or the earlier."""
    _, _, blank, failed = _result_cells(column)
    keys, has_class = class_keys(column), ~blank & ~_says(column, _PENDING)
    labels = class_labels(column)
    if wanted is None and len(labels) != 2:
        raise MatlensError(
            f"{column.name!r} holds the classes {', '.join(map(quoted, [*labels.values()][:8]))}. "
            f"Name the one to make, as in {option('goal', str(labels[min(labels)]))}.",
            goal=list(labels.values()),
        )
    key = [*labels][not reverse] if wanted is None else class_keys(pd.Series([wanted]))[0]
    name, others = labels.get(key, wanted), [labels[other] for other in labels if other != key]
    if key not in labels and len(labels) > 1:
        raise MatlensError(
            f"No row of {column.name!r} is {quoted(wanted)}, so nothing says where to find it. Its "
            f"classes are {', '.join(map(quoted, others[:8]))}.",
            goal=others,
        )
    target = Target(_feature(column), (others[0] if len(others) == 1 else f"not {name}", name))
    values = np.where(has_class, keys == key, np.nan)
    return Results(target, values, np.zeros(len(values)), blank, failed & ~has_class, {})


def _feature(column: pd.Series) -> Feature:
    return Feature(*unit_of(str(column.name)), column=str(column.name))


def _result_cells(column: pd.Series) -> tuple[pd.Series, np.ndarray, np.ndarray, np.ndarray]:
    """The cells without words of state and signs of bounds; the sides; which are blank; failed."""
    blank, is_state = is_blank(column), _says(column, _PENDING) | (failed := _says(column, _FAILED))
    cells, sides = split_bounds(column.mask(blank | is_state))
    return cells, sides, blank, failed


def _says(column: pd.Series, words: re.Pattern[str]) -> np.ndarray:
    found = ~number_cells(column)
    found[found] = [bool(words.fullmatch(text)) for text in label_texts(column[found])]
    return np.asarray(found)
