"""Formulas as scientists write them: each is read rightly, or refused with the cause."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.formulas.advice import with_working_advice
from matlens.chemistry.formulas.faults import GLUED_ALLOY_NAMES, explain, refuse_names
from matlens.chemistry.formulas.markup import plain_text, without_labels
from matlens.chemistry.formulas.percentages import read_percentages
from matlens.chemistry.formulas.syntax import Amounts, read_mixture
from matlens.chemistry.formulas.variables import with_values
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.errors import FormulaError, quoted

MAX_LENGTH = 1000
# Fewer formulas are not worth loading numba for.
_COMPILED_FROM = 1000


def parse_formula(text: Any) -> dict[str, float]:
    """The amount of each element in a formula.

    Parameters
    ----------
    text : str, pymatgen Composition or mapping
        A formula, hydrate, mixture, alloy or doped host; see docs/inputs.md.

    Returns
    -------
    dict
        Amounts by element symbol, as written. Weight percent is turned into atomic percent.

    Raises
    ------
    FormulaError
        If the text does not fix a composition.

    Examples
    --------
    >>> parse_formula("CuSO4·5H2O")
    {'Cu': 1.0, 'S': 1.0, 'O': 9.0, 'H': 10.0}
    """
    try:
        return _read(text)
    except FormulaError as error:
        advised = with_working_advice(error, _read)
        raise FormulaError(f"{quoted(text)}: {advised}", error.cause) from None


def parse_many(values: Iterable[Any]) -> tuple[Compositions, dict[int, FormulaError]]:
    """Read a column of formulas.

    Returns
    -------
    compositions : Compositions
        One row per value; all zeros where the value could not be read.
    errors : dict
        The error of each such row, by position.
    """
    items = values.tolist() if hasattr(values, "tolist") else list(values)
    if len(items) < _COMPILED_FROM:
        return _parse_each(items)
    from matlens.chemistry.formulas.plain import parse_plain

    texts = [item if type(item) is str and item not in GLUED_ALLOY_NAMES else "" for item in items]
    plain = parse_plain(texts, MAX_LENGTH)
    rows = np.flatnonzero(plain.elements[:, 0] == 0)
    others, errors = _parse_each([items[row] for row in rows.tolist()])
    if len(rows):
        order = np.arange(len(items))
        order[rows] = len(items) + np.arange(len(rows))
        plain = Compositions.concatenate([plain, others]).take(order)
    return plain, {int(rows[at]): error for at, error in errors.items()}


def _parse_each(items: list[Any]) -> tuple[Compositions, dict[int, FormulaError]]:
    places: dict[Any, int] = {}
    distinct: list[Amounts] = []
    faults: dict[int, FormulaError] = {}
    order = []
    for item in items:
        place = places.setdefault(item if isinstance(item, str) else id(item), len(places))
        if place == len(distinct):
            try:
                distinct.append(parse_formula(item))
            except FormulaError as error:
                distinct.append({})
                faults[place] = FormulaError(str(error), error.cause)  # Without its frames.
        order.append(place)
    errors = {row: faults[place] for row, place in enumerate(order) if place in faults}
    return Compositions.from_amounts(distinct).take(np.array(order, dtype=np.intp)), errors


def _read(value: Any) -> Amounts:
    amounts = _read_mapping(value) if isinstance(value, Mapping) else _read_text(_as_text(value))
    if not 0 < sum(amounts.values()) < math.inf:
        raise FormulaError("the amounts are all zero, or too large.", "malformed number")
    return {symbol: amount for symbol, amount in amounts.items() if amount > 0}


def _as_text(value: Any) -> str:
    if isinstance(value, float) and math.isnan(value):
        return ""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _read_text(typed: str) -> Amounts:
    if len(typed) > MAX_LENGTH:
        raise FormulaError(f"too long; the limit is {MAX_LENGTH:,} characters.", "too long")
    text = with_values(without_labels(plain_text(typed)))
    refuse_names(text)
    try:
        return read_percentages(text) or read_mixture(text)
    except FormulaError as error:
        raise explain(text) or error from None


def _read_mapping(mapping: Mapping[Any, Any]) -> Amounts:
    amounts: Amounts = {}
    for key, amount in mapping.items():
        # pymatgen's keys are elements or ions, and both have a symbol.
        symbol = str(getattr(key, "symbol", key))
        symbol = "H" if symbol in ("D", "T") else symbol
        if symbol not in ATOMIC_NUMBERS:
            raise FormulaError(f"{symbol} is not an element from H to Lr.", "not an element")
        if not isinstance(amount, Real) or not float(amount) >= 0:
            raise FormulaError(
                f"the amount of {symbol} must be a number, zero or more.", "malformed number"
            )
        amounts[symbol] = amounts.get(symbol, 0.0) + float(amount)
    return amounts
