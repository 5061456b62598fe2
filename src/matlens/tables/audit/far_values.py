"""Values far from all others, and those among them that another unit would explain."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.tables.audit.findings import MAX_DETAILS, Finding
from matlens.tables.audit.outliers import (
    FEWEST_VALUES,
    MOST_OUTLIERS,
    PLACEHOLDERS,
    main_body,
    ordered_values,
)
from matlens.tables.inputs.samples import Samples
from matlens.wording import amount, counted, listed

# One source may bring many slips.
_MOST_SLIPS = 0.3
# What a value in the wrong unit is multiplied by, likeliest first.
_FACTORS = (1e3, 1e-3, 1e6, 1e-6, 1e9, 1e-9, 100, 0.01, 10, 0.1)
_OTHER_UNITS = {
    "MPa": {1e-3: "GPa", 1e6: "Pa"},
    "GPa": {1e3: "MPa", 1e9: "Pa"},
    "eV": {1e3: "meV"},
    "meV": {1e-3: "eV"},
    "nm": {1e-3: "µm", 10: "Å"},
    "µm": {1e3: "nm", 1e-3: "mm"},
    "Å": {0.1: "nm", 100: "pm"},
    "g/cm³": {1e3: "kg/m³"},
    "%": {0.01: "fractions"},
}


class _Suspect(NamedTuple):
    row: int
    column: Feature
    value: float
    usual: float
    cause: str


def find_outliers(
    rows: pd.DataFrame, samples: Samples, y: np.ndarray | None, target: Feature
) -> list[Finding]:
    """Likely unit slips and other outliers, in the target (None for classes) and numeric inputs."""
    suspects = [] if y is None else _suspects(y, target)
    count = len(samples.layout.roles.numbers)
    for place, feature in enumerate(samples.layout.numbers[:count]):
        # Inputs are often long-tailed by design, so only the clearest cases count.
        suspects += _suspects(np.ascontiguousarray(samples.numbers[:, place]), feature, strict=True)
    by_cause = ([one for one in suspects if bool(one.cause) is known] for known in (True, False))
    return [_finding(found, rows, target) for found in by_cause if found]


def _finding(suspects: list[_Suspect], rows: pd.DataFrame, target: Feature) -> Finding:
    shown, first = suspects[:MAX_DETAILS], suspects[0]
    details = rows.iloc[[suspect.row for suspect in shown]].reset_index(drop=True)
    details["column"] = [suspect.column.label for suspect in shown]
    details[["value", "typical"]] = [(suspect.value, suspect.usual) for suspect in shown]
    kind, title, advice = "outlier", "Outliers", ""
    if first.cause:
        kind, title, advice = "unit_slip", "Likely unit slips", f"It may be {first.cause}. "
        details["may be"] = [suspect.cause for suspect in shown]
    unit, lines = first.column.unit, details["line"].astype(str).tolist()
    text = (
        f"On line {lines[0]}, {first.column.name} is {amount(first.value, unit)}, far from all "
        f"others (typically {amount(first.usual, unit)}). {advice}Check it against its source."
    )
    if len(suspects) > 1:
        more = counted(len(suspects) - 1, "more such value")
        text += f" See also {more}, on line {listed(list(dict.fromkeys(lines[1:])))}."
    return Finding(kind, title, text, details, bool(first.cause) and first.column is target)


def _suspects(values: np.ndarray, column: Feature, strict: bool = False) -> list[_Suspect]:
    ordered = ordered_values(values)
    if len(ordered) < FEWEST_VALUES or ordered[0] == ordered[-1]:
        return []
    if not strict and len(ordered) >= 3 * FEWEST_VALUES:
        slips = _outside(values, ordered, column, *main_body(ordered, _MOST_SLIPS, strict=True))
        if len(slips) > MOST_OUTLIERS * len(ordered) and all(slip.cause for slip in slips):
            return slips
    return _outside(values, ordered, column, *main_body(ordered, MOST_OUTLIERS, strict))


def _outside(
    values: np.ndarray, ordered: np.ndarray, column: Feature, low: float, high: float
) -> list[_Suspect]:
    body = ordered[ordered.searchsorted(low) : ordered.searchsorted(high, "right")]
    median = float(body[len(body) // 2])
    outside = np.flatnonzero(((values < low) | (values > high)) & (values != 0))
    outside = outside[np.argsort(-abs(values[outside] - median), kind="stable")]
    return [
        _Suspect(row, column, value, median, _cause(value, body, column.unit))
        for row, value in zip(outside.tolist(), values[outside].tolist(), strict=True)
    ]


def _cause(value: float, body: np.ndarray, unit: str) -> str:
    """The slip that would bring a value back among the others, or "" if none would."""
    if int(value) in PLACEHOLDERS:
        return "a placeholder for a missing value"
    low, high = body[0], body[-1]
    if unit in ("K", "°C") and low <= value + (273.15 if unit == "K" else -273.15) <= high:
        return "in °C" if unit == "K" else "in K"
    named = _OTHER_UNITS.get(unit, {})
    margin = 0.2 * min(abs(low), abs(high))
    for factor in (*named, *_FACTORS):
        if low - margin <= value / factor <= high + margin and not 0.1 < value / high < 5:
            if factor in named:
                return f"in {named[factor]}"
            size = "large" if factor > 1 else "small"
            return f"in another unit, {max(factor, 1 / factor):,.0f} times too {size}"
    return ""
