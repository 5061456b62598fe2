"""Formulas as scientists write them: each is read rightly, or refused with the cause."""

import math
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from numbers import Real
from typing import Any

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.formulas.advice import with_working_advice
from matlens.chemistry.formulas.brackets import Terms
from matlens.chemistry.formulas.definitions import Define, Definitions, formulas_by_name
from matlens.chemistry.formulas.faults import GLUED_ALLOY_NAMES, explain, refuse_names
from matlens.chemistry.formulas.markup import plain_text, without_labels
from matlens.chemistry.formulas.percentages import read_percentages, read_supported
from matlens.chemistry.formulas.short_names import MolecularIon, with_molecular_ions, written_out
from matlens.chemistry.formulas.syntax import Amounts, add_up, read_terms
from matlens.chemistry.formulas.variables import with_values
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.errors import FormulaError, quoted

MAX_LENGTH = 1000
# Fewer formulas are not worth loading numba for.
_COMPILED_FROM = 1000


def parse_formula(text: Any, define: Define = None) -> dict[str, float]:
    """The amount of each element in a formula.

    Parameters
    ----------
    text : str, pymatgen Composition or mapping
        A formula, hydrate, mixture, alloy or doped host; see docs/formulas.md.
    define : dict, optional
        Your own short names, as in ``{"PZT": "PbZr0.52Ti0.48O3"}``.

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
    return add_up(_advised(text, _definitions(define)))


def written_terms(value: Any, define: Define = None) -> Terms:
    """Names and amounts in the order written, with repeats. A molecular ion is one term.

    >>> written_terms("Cs0.2(CH3NH3)0.8PbI3")
    [('Cs', 0.2), ('MA', 0.8), ('Pb', 1.0), ('I', 3.0)]
    """
    names, typed = _definitions(define), _as_text(value)
    # Of isomers, the one that is named.
    ions = {name: ion for name, ion in names.ions.items() if name in typed} | names.ions
    return with_molecular_ions(_advised(value, names), ions)


def spelled_out(text: str, define: Define = None) -> str:
    """Plain text with formulas for its short names; as it is, if it cannot be read."""
    try:
        return _spelled_out(text, _definitions(define))
    except FormulaError:
        return text


def molecular_ions(define: Define = None) -> dict[str, MolecularIon]:
    """Those that `written_terms` can give, by name."""
    return _definitions(define).ions


def split_support(value: Any, define: Define = None) -> tuple[Amounts, Amounts] | None:
    """The Ru and the CeO2 of 2wt%Ru/CeO2, on one scale; None for any other value."""
    try:
        return read_supported(spelled_out(_as_text(value), define))
    except FormulaError:
        return None


def parse_many(
    values: Iterable[Any], define: Define = None
) -> tuple[Compositions, dict[int, FormulaError]]:
    """Read a column of formulas.

    Returns
    -------
    compositions : Compositions
        One row per value; all zeros where the value could not be read.
    errors : dict
        The error of each such row, by position.
    """
    items = values.tolist() if hasattr(values, "tolist") else list(values)
    names = _definitions(define)
    if len(items) < _COMPILED_FROM:
        return _parse_each(items, names)
    from matlens.chemistry.formulas.plain import parse_plain

    texts = [item if type(item) is str and item not in GLUED_ALLOY_NAMES else "" for item in items]
    if names.amounts:
        texts = [text if names.written_out(text) == text else "" for text in texts]
    plain = parse_plain(texts, MAX_LENGTH)
    rows = np.flatnonzero(plain.elements[:, 0] == 0)
    others, errors = _parse_each([items[row] for row in rows.tolist()], names)
    if len(rows):
        order = np.arange(len(items))
        order[rows] = len(items) + np.arange(len(rows))
        plain = Compositions.concatenate([plain, others]).take(order)
    return plain, {int(rows[at]): error for at, error in errors.items()}


def _parse_each(
    items: list[Any], names: Definitions
) -> tuple[Compositions, dict[int, FormulaError]]:
    places: dict[Any, int] = {}
    distinct: list[Amounts] = []
    faults: dict[int, FormulaError] = {}
    order = []
    for item in items:
        place = places.setdefault(item if isinstance(item, str) else id(item), len(places))
        if place == len(distinct):
            try:
                distinct.append(add_up(_advised(item, names)))
            except FormulaError as error:
                distinct.append({})
                faults[place] = FormulaError(str(error), error.cause)  # Without its frames.
        order.append(place)
    errors = {row: faults[place] for row, place in enumerate(order) if place in faults}
    return Compositions.from_amounts(distinct).take(np.array(order, dtype=np.intp)), errors


def _definitions(define: Define) -> Definitions:
    return _read_definitions(tuple(formulas_by_name(define).items()) if define else ())


@lru_cache(maxsize=16)
def _read_definitions(formulas: tuple[tuple[str, str], ...]) -> Definitions:
    return Definitions(dict(formulas), parse_formula)


def _advised(value: Any, names: Definitions) -> Terms:
    try:
        return _read(value, names)
    except FormulaError as error:
        advised = with_working_advice(error, partial(_read, names=names))
        raise FormulaError(f"{quoted(value)}: {advised}", error.cause) from None


def _read(value: Any, names: Definitions) -> Terms:
    is_mapping = isinstance(value, Mapping)
    terms = _read_mapping(value) if is_mapping else _read_text(_spelled_out(_as_text(value), names))
    if not 0 < sum(amount for _, amount in terms) < math.inf:
        raise FormulaError("the amounts are all zero, or too large.", "malformed number")
    return [term for term in terms if term[1] > 0]


def _as_text(value: Any) -> str:
    if isinstance(value, float) and math.isnan(value):
        return ""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _spelled_out(typed: str, names: Definitions) -> str:
    """Plain text, with formulas for short names and numbers for variables."""
    if len(typed) > MAX_LENGTH:
        raise FormulaError(f"too long; the limit is {MAX_LENGTH:,} characters.", "too long")
    return with_values(written_out(without_labels(names.written_out(plain_text(typed)))))


def _read_text(text: str) -> Terms:
    refuse_names(text)
    try:
        amounts = read_percentages(text)
        return [*amounts.items()] if amounts else read_terms(text)
    except FormulaError as error:
        raise explain(text) or error from None


def _read_mapping(mapping: Mapping[Any, Any]) -> Terms:
    terms = []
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
        terms.append((symbol, float(amount)))
    return terms
