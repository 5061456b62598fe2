"""Which of a table's columns are inputs, and what each is."""

import re
from collections.abc import Sequence
from dataclasses import field, replace
from itertools import zip_longest

import pandas as pd

from matlens.chemistry.formulas.definitions import Define, formulas_by_name
from matlens.chemistry.formulas.parsing import parse_many
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.errors import MatlensError
from matlens.spelling import option
from matlens.storage.records import record
from matlens.tables.inputs.columns import find_column, formula_columns, is_identifier
from matlens.tables.inputs.element_columns import ElementColumns, find_element_columns
from matlens.tables.inputs.element_headers import Basis
from matlens.tables.inputs.pairs import (
    PairColumns,
    Pairs,
    find_parts,
    named_pairs,
    pair_composition,
)
from matlens.tables.inputs.part_columns import holds_substances
from matlens.tables.inputs.site_columns import SiteColumns, find_site_columns
from matlens.tables.inputs.units import UNIT, unit_of
from matlens.tables.inputs.variable_columns import find_variables, with_variables
from matlens.tables.reading.cells import as_texts, holds_numbers, is_blank, to_numbers

Names = str | Sequence[str] | None
_FORMULA_HEADER = re.compile(r"formula|composition|compound|\bhost\b|^material$", re.IGNORECASE)
_DOPANT_HEADER = re.compile(r"dop(ant|ing|ed)|activator|sensiti[sz]er", re.IGNORECASE)

# Such as 2,000, 10-20, <5, 2:20:00, 1 h 30 min or 0.5C; but 316L, 4H and 6061-T6 are labels.
_QUANTITY = re.compile(
    r"[-+−~≈<>≤≥=.\s]*\d(?:[^A-Za-z]|to)*"
    r"(?:(?:(?<=[\s°])[A-Za-z]|[a-zCMVAWK]|[A-Z][A-Za-z])[A-Za-z]{0,6}(?:[/^\d\s:.-].*)?)?"
)


@record("dopant_columns")
class DopantColumns:
    """The headers that give one dopant."""

    element: str
    charge: str
    amount: str | None = None


@record("roles")
class Roles:
    """Input columns by role.

    ``other_dopants`` name further dopants that the model does not use: a row that has one
    must not pass for a row that has none. ``define`` has the formulas of the user's short names,
    and ``variables`` the column of each letter in the formulas, such as x. A ``recipe`` writes
    each row's formula from other columns. ``parts`` are the categories that name substances.
    """

    formula: str | None = None
    alloy: ElementColumns | None = None
    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    dopants: tuple[DopantColumns, ...] = ()
    other_dopants: tuple[str, ...] = ()
    define: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    recipe: SiteColumns | PairColumns | None = None
    parts: tuple[str, ...] = ()

    @property
    def has_composition(self) -> bool:
        """Whether rows have a formula, in one column or in several."""
        return bool(self.composition_columns)

    @property
    def conditions(self) -> list[str]:
        """The inputs other than the composition."""
        dopants = [name for d in self.dopants for name in (d.element, d.charge, d.amount) if name]
        return [*self.numbers, *self.categories, *dopants]

    @property
    def composition_columns(self) -> list[str]:
        """The formula's column, or the columns that stand for it."""
        several = self.alloy or self.recipe
        return [*several.columns] if several else [] if self.formula is None else [self.formula]

    @property
    def columns(self) -> list[str]:
        """Every input."""
        return [*dict.fromkeys([*self.composition_columns, *self.conditions])]

    @property
    def number_columns(self) -> list[str]:
        """The header behind each of a layout's numbers."""
        return [*self.numbers, *(n for d in self.dopants for n in (d.charge, d.amount) if n)]

    @property
    def label_columns(self) -> list[str]:
        """The header behind each of a layout's categories."""
        return [*self.categories, *(dopant.element for dopant in self.dopants)]


def as_list(names: Names) -> list[str]:
    """One name, several or none, as a list."""
    return [] if names is None else [names] if isinstance(names, str | int) else list(names)


def all_column_roles(
    frame: pd.DataFrame,
    formula: str | None = None,
    dopant: Names = None,
    dopant_charge: Names = None,
    dopant_amount: Names = None,
    define: Define = None,
    pair: Pairs = None,
) -> Roles:
    """Roles for an estimator's X, in which every column is an input."""
    dopants = _dopant_columns(frame, dopant, dopant_charge, dopant_amount)
    rest = frame.drop(columns=Roles(dopants=dopants).columns)
    taken, implied, _ = _material(rest, Roles(formula, dopants=dopants), [], define, pair)
    formula = taken.formula
    # A column that spells the same formulas again would only add thousands of labels.
    others = formula_columns(rest.drop(columns=formula), define) if formula else []
    repeats = [name for name in others if _agree(rest[[formula, name]].head(500), define)]
    inputs = [name for name in rest if name in implied or name not in [*taken.columns, *repeats]]
    return _with_inputs(taken, rest, inputs, define)


def study_roles(
    frame: pd.DataFrame,
    *,
    formula: str | None = None,
    feature: Names = None,
    all_columns: bool = False,
    dopant: Names = None,
    dopant_charge: Names = None,
    dopant_amount: Names = None,
    basis: Basis | None = None,
    balance: str | None = None,
    define: Define = None,
    pair: Pairs = None,
) -> Roles:
    """Roles for a study. ``frame`` holds only the columns that may be inputs.

    Beside a formula only the named columns are inputs, because real tables are full of other
    outcomes that would leak.
    """
    dopants = _dopant_columns(frame, dopant, dopant_charge, dopant_amount)
    named = [find_column(frame.columns, name, "feature") for name in as_list(feature)]
    rest = frame.drop(columns=Roles(dopants=dopants).columns)
    if formula is not None:
        if basis or balance:
            raise MatlensError(
                f"{option('basis')} and {option('balance')} are for one column per element, in "
                f"place of a formula. Leave them out, or leave out {option('formula')}."
            )
        formula = find_column(frame.columns, formula, "formula")
    given = Roles(formula, dopants=dopants)
    taken, implied, is_whole = _material(rest, given, named, define, pair, (basis, balance))
    if all_columns or not is_whole:
        named += [name for name, column in rest.items() if _is_measurement(name, column)]
    inputs = [*dict.fromkeys([*implied, *(name for name in named if name not in taken.columns)])]
    if not inputs and not taken.has_composition:
        raise MatlensError(
            "The table has no formula column and no numeric column to learn from. Name the "
            f"formula with {option('formula')}, or the inputs with {option('feature')}."
        )
    others = tuple(
        name
        for name, column in rest.items()
        if dopants and name not in [*inputs, *taken.columns] and _holds_dopants(name, column)
    )
    return _with_inputs(replace(taken, other_dopants=others), frame, inputs, define)


def find_formula_column(frame: pd.DataFrame, define: Define = None) -> list[str]:
    """The columns that hold formulas by their content, or failing that by their header."""
    return formula_columns(frame, define) or [
        name
        for name, column in frame.items()
        if _FORMULA_HEADER.search(name)
        and not is_blank(column).all()
        and not _holds_numbers(column)
    ]


def _material(
    frame: pd.DataFrame,
    given: Roles,
    named: list[str],
    define: Define,
    pair: Pairs,
    elements: tuple[Basis | None, str | None] | None = None,
) -> tuple[Roles, list[str], bool]:
    """The columns that say what a row is made of.

    ``elements`` are the basis and the balance, where there may be one column per element.

    Returns
    -------
    roles : ``given``, with the composition's columns and with the ``parts`` that were found
    implied : the parts and their amounts, which are inputs though nobody named them
    is_whole : whether they are so much of a material that other columns may be its outcomes
    """
    (basis, balance), pairs = elements or (None, None), named_pairs(frame, pair)
    parts, found = find_parts(frame.drop(columns=[*pairs]), define)
    formula, alloy = given.formula, None
    recipe: SiteColumns | PairColumns | None = None

    def formula_beside(others: list[str]) -> str | None:
        unnamed = _filled_in(frame, define).drop(columns=[*named, *others], errors="ignore")
        return _formula_column(unnamed, bool(given.dopants), define)

    if formula is not None:
        formula = find_column(frame.columns, formula, "formula")
    elif not (recipe := pair_composition(frame, pairs, basis, define)) and not (basis or balance):
        formula = formula_beside([*parts, *pairs])
    if formula is not None:
        parts = []
    elif not (pairs or balance):
        pairs, recipe = found, pair_composition(frame, found, basis, define)
    if formula is None and not pairs:
        recipe = None if balance or basis == "weight" else find_site_columns(frame, define)
        if elements and not recipe:
            alloy = find_element_columns(frame, basis, balance, named)
        # One compound alone is the material, whatever its header.
        if not (recipe or alloy) and len(parts) == 1 and (formula := formula_beside([])):
            parts = []
    roles = replace(given, formula=formula, alloy=alloy, recipe=recipe)
    parts = [name for name in dict.fromkeys([*pairs, *parts]) if name not in roles.columns]
    # Loadings say more than the composition that they make.
    loadings = [] if isinstance(recipe, PairColumns) and recipe.whole else pairs.values()
    implied = [*parts, *(name for name in loadings if frame[name].nunique() > 1)]
    is_whole = bool(roles.has_composition or pairs or formula_columns(frame[parts], define))
    return replace(roles, parts=tuple(parts)), implied, is_whole


def _filled_in(frame: pd.DataFrame, define: Define) -> pd.DataFrame:
    """The table with the values of its variables in any formulas that need them."""
    if not (variables := find_variables(frame)):
        return frame
    return frame.assign(
        **{n: with_variables(c, frame, variables, define) for n, c in frame.items()}
    )


def _with_inputs(roles: Roles, frame: pd.DataFrame, inputs: list[str], define: Define) -> Roles:
    if roles.dopants and not roles.has_composition:
        raise MatlensError(
            f"A dopant needs a host. Name the host's column with {option('formula')}."
        )
    parts = tuple(n for n in inputs if n in roles.parts or holds_substances(frame[n], define))
    numbers = tuple(name for name in inputs if name not in parts and _holds_numbers(frame[name]))
    categories = tuple(name for name in inputs if name not in set(numbers))
    for name in categories:
        if name not in parts and (fault := _quantity_fault(frame[name])):
            raise MatlensError(
                f"The input {name!r} holds quantities that cannot be read: {fault}. Write plain "
                "numbers, with any unit in the header, or leave the column out. If the cells "
                "are labels, start each with a word, as in 'type 3d'."
            )
    roles = replace(roles, numbers=numbers, categories=categories, parts=parts)
    roles = replace(roles, define=formulas_by_name(define))
    return replace(roles, variables=find_variables(frame)) if roles.formula else roles


def _formula_column(frame: pd.DataFrame, doped: bool, define: Define) -> str | None:
    found = find_formula_column(frame, define)
    hosts = [name for name in found if doped and "host" in name.casefold()]
    if len(hosts) == 1:
        return hosts[0]
    if len(found) > 1 and not _agree(frame[found].head(500), define):
        raise MatlensError(
            f"The columns {', '.join(map(repr, found))} hold formulas that differ. Name the one "
            f"to use, as in {option('formula', found[0], repr(found[0]))}.",
            formula=found,
        )
    return found[0] if found else None


def _agree(columns: pd.DataFrame, define: Define) -> bool:
    first, *others = (parse_many(column, define)[0].dense() for _, column in columns.items())
    return all(
        (abs(first - other)[first.any(axis=1) & other.any(axis=1)] < 1e-3).all() for other in others
    )


def _dopant_columns(
    frame: pd.DataFrame, dopant: Names, charge: Names, amount: Names
) -> tuple[DopantColumns, ...]:
    given = {"dopant": dopant, "dopant charge": charge, "dopant amount": amount}
    elements, charges, amounts = (
        [find_column(frame.columns, name, role) for name in as_list(given[role])] for role in given
    )
    if len(charges) != len(elements) or len(amounts) > len(elements):
        raise MatlensError(
            f"Got {len(elements)} {option('dopant')}, {len(charges)} {option('dopant_charge')} "
            f"and {len(amounts)} {option('dopant_amount')}. Give each dopant column one charge "
            "column and at most one amount."
        )
    return tuple(DopantColumns(*names) for names in zip_longest(elements, charges, amounts))


def _holds_numbers(column: pd.Series) -> bool:
    return not isinstance(column.dtype, pd.CategoricalDtype) and holds_numbers(column)


def _is_measurement(name: str, column: pd.Series) -> bool:
    """Whether a column that nobody named holds quantities, readable or not, that vary."""
    if not _holds_numbers(column):
        fault = _quantity_fault(column)
        # A date says when a row was made, which no new material has.
        if not fault or "is a date" in fault:
            return False
    return column.nunique(dropna=False) > 1 and not is_identifier(name, column)


def _quantity_fault(column: pd.Series) -> str:
    """Why a column that is meant as quantities has few numbers; "" if it is meant as labels."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return ""
    cells = column[~is_blank(column)].head(2000)
    reasons = to_numbers(cells)[1]
    texts = [text.strip() for text in as_texts(cells).to_pylist()]
    quantities = {
        text for row, text in enumerate(texts) if row not in reasons or _QUANTITY.fullmatch(text)
    }
    has_unit = re.fullmatch(UNIT, unit_of(str(column.name))[1])
    if not reasons or 2 * len(quantities) <= (0 if has_unit else len(set(texts))):
        return ""
    return reasons[min(reasons, key=lambda row: texts[row] not in quantities)].rstrip(".")


def _holds_dopants(name: str, column: pd.Series) -> bool:
    """Whether a column holds element symbols, and is either named for dopants or partly blank."""
    filled = column[~is_blank(column)].astype(str)
    symbols = filled.str.extract(r"^\s*([A-Z][a-z]?)(?![A-Za-z])")[0].isin(ATOMIC_NUMBERS)
    if _DOPANT_HEADER.search(name):
        return bool(symbols.any())
    return 0 < len(filled) < len(column) and bool(symbols.all()) and filled.str.len().max() > 1
