"""Design rules as sentences, in the user's units."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from matlens.explain.rules.cases import Cases
from matlens.explain.rules.contrasts import Contrast
from matlens.explain.rules.rule import Condition
from matlens.tables.inputs.target import Target
from matlens.wording import amount


def condition_words(cases: Cases, conditions: Sequence[Condition]) -> str:
    """What follows "with", such as "VEC ≤ 6.9 and no Cu" or "5 < VEC ≤ 7.5"."""
    thresholds = [each.descriptor for each in conditions if each.relation != "is"]
    if len(set(thresholds)) < len(thresholds):
        low, high = sorted(conditions, key=lambda each: each.value)
        return f"{_figure(float(low.value))} < {_words(cases, high)}"
    return " and ".join(_words(cases, condition) for condition in conditions)


def claim(
    cases: Cases,
    conditions: Sequence[Condition],
    label: Any,
    sign: int,
    found: Contrast,
    median: bool,
) -> str:
    """The rule, and what it comes to in all rows, with no full stop."""
    target, name = cases.target, cases.target.feature.name
    subject = f"{cases.noun.title()}s with {condition_words(cases, conditions)}"
    if target.classify:
        shares = f"{found.inside:.0%} against {found.outside:.0%}"
        return f"{subject} more often have {name} “{label}”: {shares}"
    centres = f"{measure(target, found.inside)} against {_signed(amount(found.outside))}"
    centre = "median" if median else "geometric mean" if target.log else "mean"
    way = "higher" if sign > 0 else "lower"
    return f"{subject} have {way} {name}: {centre} {centres}"


def held_out_sentence(target: Target, unseen: str, found: Contrast) -> str:
    """The change on held-out rows, with its interval."""
    figures = np.array([found.change, found.lower, found.upper])
    opening = f"On {unseen} that the search never saw"
    if target.log:
        change, lower, upper = (number(factor, factor / 10) for factor in figures)
        return f"{opening}, a factor of {change} ({lower} to {upper})."
    figures, unit = (100 * figures, "points") if target.classify else (figures, target.feature.unit)
    # Enough digits to show the interval's width.
    size = abs(figures).max()
    step = 1 if target.classify else np.clip(np.ptp(figures) / 2, size / 1000, size / 20)
    change, lower, upper = (number(figure, step, signed=True) for figure in figures)
    return f"{opening}, {_with_unit(change, unit)} ({lower} to {upper})."


def measure(target: Target, value: float) -> str:
    """A measured value with its unit, or a class."""
    if target.classes:
        return f"“{target.classes[int(value)]}”"
    return _with_unit(_signed(amount(value)), target.feature.unit)


def outcome_name(target: Target) -> str:
    """What a model of ``target`` predicts."""
    if target.classes is None:
        return target.feature.name
    return f"the probability that {target.feature.name} is {target.classes[1]}"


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


def _words(cases: Cases, condition: Condition) -> str:
    column = cases.column(condition)
    feature, values, above = cases.features[column], cases.X[:, column], condition.relation == ">"
    if isinstance(condition.value, str):
        return f"{feature.family} “{condition.value}”"
    if feature.kind != "fraction" and np.isin(values[~np.isnan(values)], (0, 1)).all():
        return f"“{feature.name}” {'true' if above else 'false'}"
    threshold = _with_unit(_figure(condition.value), feature.unit)
    if feature.kind == "fraction" and condition.value == 0 and not above:
        return f"{feature.name} = 0"
    return f"{feature.name} {'>' if above else '≤'} {threshold}"


def _figure(threshold: float) -> str:
    return _signed(f"{threshold:,.12g}")


def _signed(text: str) -> str:
    return "−" + text[1:] if text.startswith("-") else text


def _with_unit(text: str, unit: str) -> str:
    return f"{text}{unit}" if unit in ("", "%") else f"{text} {unit}"
