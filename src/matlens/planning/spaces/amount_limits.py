"""The option ``limit``: bounds on an element or a condition, in the table's own terms."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.formulas.parsing import parse_formula
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.errors import MatlensError, quoted
from matlens.planning.goals import read_ends
from matlens.planning.spaces.substances import ELEMENTS
from matlens.spelling import option
from matlens.tables.inputs.columns import find_column, input_column
from matlens.tables.inputs.element_columns import ElementColumns
from matlens.tables.inputs.roles import Roles
from matlens.tables.inputs.samples import Samples
from matlens.tables.reading.cells import to_numbers

Range = tuple[float, float]
_SLACK = 1e-7


@dataclass(frozen=True)
class Limits:
    """Ranges of substances, as shares of the whole in the table's basis, and of numeric columns."""

    substances: dict[str, Range]
    columns: dict[str, Range]

    def passes(self, samples: Samples, written: Callable[[], pd.DataFrame]) -> np.ndarray:
        """``written`` gives the rows as typed, for columns that only go to make the formula."""
        roles, passed = samples.layout.roles, np.ones(len(samples), bool)
        values = dict(zip(roles.number_columns, samples.numbers.T, strict=False))
        if others := [name for name in self.columns if name not in values]:
            table = written()
            for name in others:
                cells = table[find_column(table.columns, name, option("limit"))]
                values[name] = np.nan_to_num(to_numbers(cells)[0])
        checks = [(values[name], ends) for name, ends in self.columns.items()]
        if self.substances and samples.compositions is not None:
            names, shares = table_shares(samples.compositions, roles.alloy)
            checks += [(shares[:, names.index(n)], ends) for n, ends in self.substances.items()]
        for found, (low, high) in checks:
            slack = _SLACK * abs(found) + 1e-12
            passed &= (low <= found + slack) & (found - slack <= high)
        return passed


def table_shares(
    compositions: Compositions, alloy: ElementColumns | None
) -> tuple[list[str], np.ndarray]:
    """Substances, and each row's share of each: by atoms, or as the table's columns give them."""
    names = list(alloy.symbols) if alloy else []
    covered = {symbol for name in names for symbol in parse_formula(name)}
    names += [symbol for symbol in ATOMIC_NUMBERS if symbol not in covered]
    substances = ELEMENTS.including(names, is_blend=True)
    by_weight = alloy is not None and alloy.masses is not None
    return names, substances.shares(compositions, substances.codes(names), by_weight)


def parse_limits(given: Mapping[str, Any] | Sequence[str] | str | None, roles: Roles) -> Limits:
    """From ``{"Al": (5, 35)}``, ``{"Al": "5:35"}`` or texts such as ``"Al=5:35"``."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        texts = [given] if isinstance(given, str) else given or []
        pairs = [(name.strip(), ends) for name, _, ends in (t.rpartition("=") for t in texts)]
    limits, alloy = Limits({}, {}), roles.alloy
    symbols = dict(zip(alloy.amount_columns, alloy.symbols, strict=True)) if alloy else {}
    scales = dict(zip(alloy.symbols, alloy.scales, strict=True)) if alloy and alloy.adds_up else {}
    known = [*symbols.values(), *ATOMIC_NUMBERS] if roles.has_composition else []
    numeric = [*roles.number_columns, *roles.variables.values()]
    numeric += roles.recipe.columns if roles.recipe else []
    numeric = [name for name in dict.fromkeys(numeric) if name not in roles.categories]
    for name, ends in pairs:
        low, high = _read_range(name, ends)
        column = input_column([*numeric, *symbols], name)
        if column in numeric and (column == name or name not in known):
            limits.columns[str(column)] = low, high
            continue
        substance = name if name in known else symbols.get(column or "")
        if substance is None or (
            alloy and substance not in table_shares(Compositions.from_amounts([]), alloy)[0]
        ):
            choices = [*(symbols.values() or ["an element"] * bool(known)), *numeric]
            raise MatlensError(
                f"{option('limit')} cannot bound {quoted(name)}. Name {', '.join(choices[:30])}."
            )
        scale = scales.get(substance, max(scales.values(), default=0.01))
        if max(end for end in (low, high, 0) if end < math.inf) * scale > 1 + _SLACK:
            raise MatlensError(
                f"{option('limit')} {name} is over the whole, which is {1 / scale:g} in "
                f"{measure(roles)}. Give it in that unit."
            )
        limits.substances[substance] = low * scale, high * scale
    return limits


def measure(roles: Roles) -> str:
    """What the limit of an element is given in."""
    return roles.alloy.measure.replace("ratios", "percent") if roles.alloy else "atomic percent"


def _read_range(name: str, ends: Any) -> Range:
    try:
        low, high = read_ends(ends.split(":") if isinstance(ends, str) else ends)
        if name and low <= high:
            return low, high
    except (TypeError, ValueError):
        pass
    raise MatlensError(
        f"{option('limit')} {quoted(f'{name}={ends}'.lstrip('='))} cannot be read. Give a name and "
        f"a range from low to high, as in {option('limit', {'Al': '5:35'})}, or with one end."
    )
