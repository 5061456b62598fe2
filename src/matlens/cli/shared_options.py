"""Options that several commands take, each declared once with its help.

Their names are Python's keywords, so ``**vars(options)`` passes them on.
"""

from dataclasses import dataclass, is_dataclass
from typing import Annotated, Any, Literal

from cyclopts import Parameter

# Each field becomes an option of the command itself.
_inline = Parameter(name="*")


def keywords(parameters: dict[str, Any], *kept_back: str) -> dict[str, Any]:
    """A command's ``locals()`` as Python's keywords, with each group of options spread out."""
    spread: dict[str, Any] = {}
    for name, value in parameters.items():
        spread |= vars(value) if is_dataclass(value) else {name: value}
    return {name: value for name, value in spread.items() if name not in kept_back}


@_inline
@dataclass(frozen=True)
class Reading:
    """How to read a table's file."""

    sheet: str | None = None
    """The sheet of a workbook."""
    encoding: str | None = None
    """A text table's encoding, such as cp1251 or shift_jis, if it is read wrongly."""


@_inline
@dataclass(frozen=True)
class Chemistry:
    """The columns that say what a row is made of."""

    formula: str | None = None
    """The column of formulas (of hosts, with --dopant); by default found by its content."""
    dopant: list[str] | None = None
    """The column of dopant elements. Repeat the dopant options for a co-dopant."""
    dopant_charge: list[str] | None = None
    """The column of the dopant's charge."""
    dopant_amount: list[str] | None = None
    """The column of the dopant's concentration."""
    basis: Literal["atomic", "weight"] | None = None
    """For one column per element, or pairs: what the percentages are of."""
    balance: str | None = None
    """For one column per element: the element that makes up the rest."""
    pair: list[tuple[str, str]] | None = None
    """NAMES AMOUNTS: a column of elements or compounds, then of their amounts. Repeat for each."""
    define: list[str] | None = None
    """NAME=FORMULA: a short name of your own, which the model keeps. Repeat for each."""


@_inline
@dataclass(frozen=True)
class Features:
    """The other columns that a model learns from."""

    feature: list[str] | None = None
    """A further input, of numbers or labels. Repeat for each."""
    all_columns: bool = False
    """Use every numeric column as an input, except identifiers."""
    ignore: list[str] | None = None
    """A column that is never an input. Repeat for each."""


@_inline
@dataclass(frozen=True)
class Spaces:
    """Where candidates come from."""

    candidates: str | None = None
    """A table of candidates."""
    template: str | None = None
    """Free amounts and choices, as in 'Ga{x}In{1-x}As' or '{Ca,Sr,Ba}{Ti,Zr}O3'."""
    elements: str | None = None
    """Mix these, as in Ga,In,As,P or SiO2,Na2O,CaO."""
    min_elements: int | None = None
    """The fewest elements in a mixture; 1 by default."""
    max_elements: int | None = None
    """The most; 3 by default."""
    step: str | None = None
    """The grid of free amounts or shares; 0.05 by default. It may be such as 1/12."""
    set: list[str] | None = None
    """Fix or sweep a condition, dopant or free amount: T=300, ion=Eu2+,Ce3+ or x=0:0.3:0.01."""


@_inline
@dataclass(frozen=True)
class Goals:
    """What makes a candidate good."""

    maximize: bool = False
    """The highest prediction, or probability, first."""
    minimize: bool = False
    """The lowest first."""
    near: float | None = None
    """The nearest to this value first."""
    between: tuple[float, float] | None = None
    """LOW HIGH: only predictions in this range, the nearest to its middle first."""
    goal: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None
    """One for each of several models, in order: max, min, a value, LOW:HIGH, LOW: or :HIGH."""
    score: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """Rank by arithmetic on the targets, such as "YS / density"; by default the highest first."""


@_inline
@dataclass(frozen=True)
class Filters:
    """Which formulas may be candidates."""

    neutral: bool = False
    """Only formulas whose ordinary oxidation states balance. Metals pass."""
    require: list[str] | None = None
    """Elements that every candidate must have, as in Li,O."""
    ban: list[str] | None = None
    """Elements that none may have."""
