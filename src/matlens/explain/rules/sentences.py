"""Design rules as sentences, in the user's units."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from matlens.chemistry.descriptors.feature import Feature
from matlens.storage.records import record
from matlens.tables.audit.findings import listed
from matlens.tables.inputs.target import Target

# A "column" is one of the user's that is not known to be a condition.
RuleKind = Literal["material", "condition", "column"]


@dataclass(frozen=True)
class Finding:
    """An effect on the fitted scale, ``size ± margin``, where the target is ``typical``.

    ``companions`` change along with ``feature``, so that their effects cannot be told from its own.
    """

    feature: Feature
    companions: tuple[Feature, ...]
    context: str
    start: float
    end: float
    size: float
    margin: float
    typical: float
    rows: int
    agreeing_folds: int
    folds: int


@record("rule")
class Rule:
    """Raising ``feature`` from ``start`` to ``end`` goes with a shift of ``size`` in the target.

    ``lower`` and ``upper`` bound a 95% interval. ``unit`` is the target's, or percent for a log
    target, or percentage points for a probability. ``context`` is empty for a main effect.
    """

    sentence: str
    kind: RuleKind
    feature: str
    context: str
    start: float
    end: float
    size: float
    lower: float
    upper: float
    unit: str
    rows: int
    agreeing_folds: int
    folds: int


def word_rule(finding: Finding, target: Target) -> Rule:
    """State a finding as an association."""
    shifts, unit = finding.size + finding.margin * np.array([0, -1, 1]), target.feature.unit
    if target.classify:
        shifts, unit = np.clip(100 * shifts, -100, 100), "percentage points"
    elif target.log:
        shifts, unit = 100 * np.expm1(shifts), "%"
    size, lower, upper = shifts.tolist()
    # Enough digits to show the interval's width and that it leaves out zero.
    step = min(abs(size) / 10, abs(lower), abs(upper), max((upper - lower) / 2, abs(size) / 100))
    texts = [number(shift, step, signed=True) for shift in (size, lower, upper)]
    shift, ends = _with_unit(texts[0], unit), f"{texts[1]} to {texts[2]}{'%' * target.log}"
    if target.log and abs(finding.size) >= np.log(10):
        factors = np.exp(finding.size + finding.margin * np.array([0, -1, 1])).tolist()
        middle, low, high = (number(factor, factor / 10) for factor in factors)
        shift, ends = f"a factor of {middle}", f"factors of {low} to {high}"
    if target.log:
        plain = float(np.exp(finding.typical)) * size / 100
        typical = _with_unit(number(plain, abs(plain) / 10, signed=True), target.feature.unit)
        shift += f", or {typical} for a typical row"
    sentence = (
        f"{finding.context or 'On average'}, {_action(finding)} is associated with a shift in "
        f"{outcome_name(target)} of {shift} ({ends}; "
        f"{finding.rows:,} rows; same sign in {finding.agreeing_folds} of {finding.folds} folds)."
    )
    if finding.companions:
        names = listed([f"“{feature.name}”" for feature in finding.companions], 3)
        sentence += f" The shift includes that of {names}, which cannot be held fixed."
    return Rule(
        sentence,
        _kind(finding.feature),
        finding.feature.key,
        finding.context,
        finding.start,
        finding.end,
        size,
        lower,
        upper,
        unit,
        finding.rows,
        finding.agreeing_folds,
        finding.folds,
    )


def outcome_name(target: Target) -> str:
    """What a model of ``target`` predicts."""
    if target.classes is None:
        return target.feature.name
    return f"the probability that {target.feature.name} is {target.classes[1]}"


def category_context(category: str, level: str) -> str:
    """The opening of a rule for the rows with one label."""
    is_ion = category == "dopant" and level != "none"
    return f"For {level}" if is_ion else f"Where {category} is {level}"


def range_context(
    feature: Feature, values: np.ndarray, given: np.ndarray
) -> list[tuple[str, np.ndarray]]:
    """The openings and rows of rules for each half of a descriptor, cut at a round number."""
    distinct, counts = np.unique(values[given], return_counts=True)
    if distinct.tolist() == [0, 1]:
        return [(f"Where {_state(feature, flag)}", values == flag) for flag in (False, True)]
    below = np.abs(np.cumsum(counts[:-1]) - given.sum() / 2).argmin()
    low, high = distinct[below : below + 2]
    # Rounding may move the cut past a few rows, but past no large block of equal ones.
    few = counts[below : below + 2].max() <= 0.05 * given.sum()
    spread = np.subtract(*np.quantile(values[given], [0.75, 0.25])) / 10 if few else 0
    step = max((high - low) / 2, spread)
    cut = round(float(low + high) / 2, _decimals(step))
    opening, text = f"Where {_name(feature)} is", _with_unit(number(cut, step), feature.unit)
    return [(f"{opening} at most {text}", values <= cut), (f"{opening} over {text}", values > cut)]


def number(value: float, step: float, signed: bool = False) -> str:
    """``value`` rounded to the leading digit of ``step``, with a true minus sign."""
    decimals, sign = _decimals(step), "+" if signed else ""
    rounded = round(value, decimals) + 0.0
    if rounded and not 1e-4 <= abs(rounded) < 1e7:
        digits, power = f"{rounded:{sign}.{max(0, decimals - _decimals(abs(rounded)))}e}".split("e")
        text = f"{digits}e{int(power)}"
    else:
        text = f"{rounded:{sign},.{max(0, decimals) if rounded or decimals < 5 else 0}f}"
    return text.replace("-", "−")


def _decimals(step: float) -> int:
    return -int(np.floor(np.log10(step) + 1e-9))


def _with_unit(text: str, unit: str) -> str:
    return f"{text}{unit}" if unit in ("", "%") else f"{text} {unit}"


def _name(feature: Feature) -> str:
    return f"the condition {feature.name}" if feature.kind == "condition" else feature.name


def _state(feature: Feature, flag: bool) -> str:
    """A clause for one value of a feature that is 0 or 1, such as "dopant is not Eu²⁺"."""
    if " is " not in feature.name:
        return f"{_name(feature)} is {flag:d}"
    return feature.name if flag else feature.name.replace(" is ", " is not ", 1)


def _action(finding: Finding) -> str:
    feature, ends = finding.feature, (finding.start, finding.end)
    if ends == (0, 1) and " is " in feature.name:
        return f"“{feature.name}” being true rather than false"
    step = (finding.end - finding.start) / 10
    if all(end == round(end) for end in ends) and finding.end - finding.start < 1000:
        step = 1
    start, end = (number(end, step) for end in ends)
    return f"raising {_name(feature)} from {start} to {_with_unit(end, feature.unit)}"


def _kind(feature: Feature) -> RuleKind:
    if feature.kind == "condition":
        return "condition"
    is_given = feature.kind in ("column", "category") and feature.dopant is None
    return "column" if is_given else "material"
