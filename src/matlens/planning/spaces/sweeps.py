"""The option ``set``: one value, a list such as ``300,600``, or a range such as ``300:900:100``."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from matlens.errors import MatlensError, quoted
from matlens.planning.spaces.enumeration import check_size
from matlens.spelling import option
from matlens.tables.inputs.columns import find_column, input_column
from matlens.tables.inputs.dopant_cells import read_dopant
from matlens.tables.inputs.roles import DopantColumns
from matlens.tables.inputs.samples import Layout
from matlens.tables.reading.cells import to_numbers

MAX_SETTINGS = 2_000_000
_DEFAULT_INTERVALS = 10


def sweep_numbers(name: str, given: Any, step: float | None = None) -> np.ndarray:
    """The distinct values of a number. A range without a step takes ``step``, or ten of them."""
    is_range = isinstance(given, str) and ":" in given
    cells = given.split(":") if is_range else _items(given)
    values, reasons = to_numbers(pd.Series(cells, dtype=object, name=name))
    if not len(values) or not np.isfinite(values).all() or (is_range and len(values) > 3):
        raise MatlensError(
            f"{option('set')} {name}={quoted(given)} is not a number, a list such as 300,600 or a "
            "range such as 300:900:100 (first, last, step)"
            + (f": {next(iter(reasons.values()))}." if reasons else ".")
        )
    if not is_range:
        return np.asarray(pd.unique(values))
    first, last, *stated = values.tolist()
    step = stated[0] if stated else step or (last - first) / _DEFAULT_INTERVALS
    if not (last > first and step > 0):
        raise MatlensError(
            f"{option('set')} {name}={quoted(given)} is an empty range. Write first:last:step, "
            "with the last above the first and a step above zero."
        )
    count = int(min((last - first) / step + 1e-9, 1e300)) + 1
    check_size(count, f"values of {name}", MAX_SETTINGS, "Use a larger step.")
    # Rounding turns 0.30000000000000004 into the 0.3 that was meant.
    decimals = 13 - math.ceil(math.log10(max(abs(first), abs(last))))
    return np.asarray((first + step * np.arange(count)).round(min(decimals, 300)))


def condition_grid(settings: Mapping[str, Any], layouts: Sequence[Layout]) -> pd.DataFrame:
    """Every combination of the settings, under the models' own headers; one row if none."""
    known = list(dict.fromkeys(name for layout in layouts for name in layout.roles.conditions))
    if settings and not known:
        raise MatlensError(
            f"{option('set')} {quoted(next(iter(settings)))} is no free amount of a template, and "
            "the model takes only a formula. Leave it out."
        )
    spellings = _spellings(layouts)
    mains = [header for header in known if header not in spellings]
    given = {
        name if name in known else find_column(mains, name, option("set")): value
        for name, value in settings.items()
    }
    # Two spellings stay apart only if they are given different values.
    for other, main in spellings.items():
        if other in given and np.array_equal(given.setdefault(main, given[other]), given[other]):
            del given[other]
    axes = [_axis(name, given, layouts) for name in given]
    size = math.prod(map(len, axes))
    check_size(
        size, "combinations of conditions", MAX_SETTINGS, f"Give {option('set')} fewer values."
    )
    grid = pd.DataFrame(index=range(1))
    for axis in axes:
        grid = grid.merge(axis, how="cross")
    for pair in spellings.items():
        for wanting, having in (pair, pair[::-1]):
            if having in grid and wanting not in grid:
                grid[wanting] = grid[having]
    return grid


def without_respellings(grid: pd.DataFrame, layouts: Sequence[Layout]) -> pd.DataFrame:
    """`condition_grid` as it is shown: with each condition once."""
    pairs = [pair for pair in _spellings(layouts).items() if set(pair) <= set(grid)]
    return grid.drop(columns=[other for other, main in pairs if grid[other].equals(grid[main])])


def _spellings(layouts: Sequence[Layout]) -> dict[str, str]:
    """For a header that another model spells more fully, as "T (K)" for "t", that spelling."""
    headers = [layout.roles.conditions for layout in layouts]
    mains: list[str] = []
    spellings = {}
    for header in sorted(dict.fromkeys(chain(*headers)), key=len, reverse=True):
        others = [m for m in mains if not any(m in own and header in own for own in headers)]
        converse = next((main for main in others if input_column([header], main)), None)
        if main := input_column(others, header) or converse:
            spellings[header] = main
        else:
            mains.append(header)
    return spellings


def _axis(name: str, given: Mapping[str, Any], layouts: Sequence[Layout]) -> pd.DataFrame:
    layout = next(layout for layout in layouts if name in layout.roles.conditions)
    roles, value = layout.roles, given[name]
    if isinstance(value, str) and not value.strip():
        return pd.DataFrame({name: [None]})
    if name in roles.categories:
        # A label may have a comma of its own.
        levels = layout.categories[roles.categories.index(name)].levels
        is_label = isinstance(value, str) and value in levels
        return pd.DataFrame({name: [value] if is_label else _items(value)})
    for dopant in roles.dopants:
        if name == dopant.element:
            return _dopant_axis(_items(value), dopant, dopant.charge in given)
    return pd.DataFrame({name: sweep_numbers(name, value)})


def _dopant_axis(ions: list[Any], columns: DopantColumns, charge_is_set: bool) -> pd.DataFrame:
    """Ions such as Eu2+ fill the column of charges too."""
    axis = pd.DataFrame({columns.element: ions})
    if charge_is_set:
        return axis
    _, charges, _, faults = read_dopant(axis[columns.element], pd.Series([""] * len(ions)), None)
    if faults:
        raise MatlensError(f"{option('set')} {faults[min(faults)]} An ion is written as in Eu2+.")
    return axis.assign(**{columns.charge: charges})


def _items(given: Any) -> list[Any]:
    if isinstance(given, str):
        return list(dict.fromkeys(item.strip() for item in given.split(",")))
    return list(dict.fromkeys(given)) if np.iterable(given) else [given]
