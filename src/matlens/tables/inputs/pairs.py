"""Pairs of columns that give a name and its amount, such as M1 and M1 mol%."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from matlens.chemistry.elements import element_table
from matlens.chemistry.formulas.definitions import Define
from matlens.chemistry.formulas.parsing import parse_formula
from matlens.chemistry.formulas.percentages import ATOMIC_WORDS, WEIGHT_WORDS
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.errors import MatlensError, quoted
from matlens.spelling import option
from matlens.storage.records import record
from matlens.tables.inputs.columns import find_column, formula_columns, input_column
from matlens.tables.inputs.element_columns import TOLERANCE
from matlens.tables.inputs.element_headers import BASES, Basis
from matlens.tables.inputs.part_columns import (
    ABSENT,
    PART_WORDS,
    holds_substances,
    is_part_header,
    part_labels,
    substance,
)
from matlens.tables.reading.cells import holds_numbers, to_numbers
from matlens.tables.reading.numbers import Unreadable

Pairs = Sequence[Sequence[str]] | None
_BASIS = re.compile(rf"(?i)(?P<weight>{WEIGHT_WORDS})|(?P<atomic>{ATOMIC_WORDS})")
_AMOUNT = re.compile(r"(?i)load(?:ing)?|amount|content|frac(?:tion)?|ratio|conc(?:entration)?|x")
_FILLER = re.compile(rf"(?i){PART_WORDS}|name|type|of|in|percent(?:age)?|pct|%|[0-9]+")
_MOST_COMPOUNDS = 50


@record("pair_columns")
class PairColumns:
    """How to write a formula from pairs.

    Attributes
    ----------
    masses : by atomic number, if the amounts are of weight; None if they are of moles
    whole : what a row's amounts add up to; None if they are loadings or ratios
    """

    name_columns: tuple[str, ...]
    amount_columns: tuple[str, ...]
    masses: np.ndarray | None
    whole: float | None

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that is read."""
        return (*self.name_columns, *self.amount_columns)

    def describe(self, basis_given: bool) -> str:
        """A sentence that says how the columns were read."""
        names = ", ".join(map(repr, self.name_columns))
        basis = "moles" if self.masses is None else "weight"
        text = f"The composition is what {names} name, with their amounts read by {basis}."
        if basis_given or _stated_bases(self.amount_columns):
            return text
        return f"{text} That was assumed: if they are by weight, give {option('basis', 'weight')}."

    def appears_in(self, frame: pd.DataFrame) -> bool:
        """Whether a table has one of the columns of names."""
        return any(input_column(frame.columns, name) for name in self.name_columns)

    def formulas(self, frame: pd.DataFrame, define: Define) -> list[str]:
        """Each row's formula, or an `Unreadable` with the reason why it has none."""
        rows: list[Counter[str]] = [Counter() for _ in range(len(frame))]
        totals, reasons = np.zeros(len(frame)), dict[int, str]()
        for pair in zip(self.name_columns, self.amount_columns, strict=True):
            names, amounts = (frame[find_column(frame.columns, name, "pair")] for name in pair)
            labels, values, faults = _read_pair(names, amounts, define)
            totals, reasons = totals + values, faults | reasons
            units = {label: self._unit(label, define) for label in set(labels[values > 0])}
            for row in np.flatnonzero(values).tolist():
                for name, count in units[labels[row]]:
                    rows[row][name] += count * values[row]
        for row in np.flatnonzero(totals == 0).tolist():
            reasons.setdefault(row, "missing composition: no pair has both a name and an amount.")
        for row in np.flatnonzero(abs(totals / (self.whole or np.nan) - 1) > TOLERANCE).tolist():
            wrong = f"wrong total: the amounts add up to {totals[row]:.4g}, not {self.whole:g}."
            reasons.setdefault(row, f"{wrong} Check the row.")
        return [
            Unreadable("", reasons[row])
            if row in reasons
            else " ".join(f"{name}{amount:.9g}" for name, amount in amounts.items())
            for row, amounts in enumerate(rows)
        ]

    def _unit(self, label: str, define: Define) -> list[tuple[str, float]]:
        """What one unit of amount holds."""
        terms = substance(label, define)
        if self.masses is None or not terms:
            return terms
        atoms = parse_formula(label, define).items()
        mass = sum(count * self.masses[ATOMIC_NUMBERS[symbol]] for symbol, count in atoms)
        return [(name, count / mass) for name, count in terms]


def as_pairs(pairs: Pairs) -> list[list[str]]:
    """One pair of headers, several or none, as a list."""
    given = [pairs] if pairs and isinstance(pairs[0], str) else pairs or []
    for pair in given:
        if isinstance(pair, str) or len(pair) != 2:
            raise MatlensError(
                f"{option('pair')} takes a column of names and a column of amounts, not "
                f"{quoted(pair)}."
            )
    return [[*map(str, pair)] for pair in given]


def named_pairs(frame: pd.DataFrame, pairs: Pairs) -> dict[str, str]:
    """The column of amounts for each column of names, as the user gave them."""
    found = {}
    for pair in as_pairs(pairs):
        name, amount = (find_column(frame.columns, header, "pair") for header in pair)
        if not holds_numbers(frame[amount]):
            raise MatlensError(
                f"{amount!r} holds no amounts. In {option('pair')}, give the column of names "
                "first, and then that of their amounts."
            )
        found[name] = amount
    return found


def find_parts(frame: pd.DataFrame, define: Define) -> tuple[list[str], dict[str, str]]:
    """The columns that a header or an amount shows to be parts, and the amounts of those paired."""
    texts = [name for name, column in frame.items() if column.dtype.kind not in "biufcmM"]
    paired = _with_amounts(frame, texts)
    likely = [name for name in texts if name in paired or is_part_header(name)]
    parts = [name for name in likely if holds_substances(frame[name], define)]
    pairs = _with_amounts(frame, parts)
    # A catalyst's formula may stand beside its loading, and an "active material" may be any.
    whole = [
        name
        for name in formula_columns(frame[parts], define)
        if not (len(pairs) > 1 and name in pairs)
        and (not is_part_header(name) or frame[name].nunique() > _MOST_COMPOUNDS)
    ]
    return [n for n in parts if n not in whole], {n: pairs[n] for n in pairs if n not in whole}


def _with_amounts(frame: pd.DataFrame, names: list[str]) -> dict[str, str]:
    """The column of amounts for those ``names`` that have one: it repeats the name, or is next."""
    headers, found = list(frame), dict[str, str]()
    for name in names:
        own = {word for word in _words(name) if word not in ("name", "type", "of")}
        namesakes = [h for h in headers if own <= set(_words(h)) and _is_amount(h, own)]
        following = [h for h in headers[headers.index(name) + 1 :][:1] if _is_amount(h, set())]
        for amount in [*sorted(namesakes, key=lambda h: len(_words(h))), *following]:
            if amount not in [*names, *found.values()] and holds_numbers(frame[amount]):
                found[name] = amount
                break
    return found


def pair_composition(
    frame: pd.DataFrame, pairs: dict[str, str], basis: Basis | None, define: Define
) -> PairColumns | None:
    """The composition that several pairs make, unless many rows would be left without one."""
    if len(pairs) < 2:
        return None
    read = [_read_pair(frame[name], frame[amount], define) for name, amount in pairs.items()]
    totals = np.sum([values for _, values, _ in read], axis=0)
    whole = next((w for w in (100.0, 1.0) if (abs(totals / w - 1) <= TOLERANCE).mean() > 0.8), None)
    # Loadings stay inputs of their own, so no row need be lost for the sake of a composition.
    if whole is None and (any(faults for *_, faults in read) or not np.all(totals)):
        return None
    stated = _stated_bases([*pairs.values()]) | ({basis} if basis else set())
    listed = ", ".join(map(repr, pairs.values()))
    if len(stated) > 1:
        raise MatlensError(
            f"The amounts in {listed} are said to be both by weight and by moles. Convert them to "
            f"one of the two, and leave out {option('basis')}."
        )
    if not stated and whole == 100:
        raise MatlensError(
            f"The columns {listed} give a composition, but do not say whether by weight or by "
            f"moles. Add wt% or mol% to their headers, or give {option('basis', 'weight')} or "
            f"{option('basis', 'atomic')}.",
            basis=BASES,
        )
    masses = element_table().column("atomic mass").copy() if "weight" in stated else None
    return PairColumns((*pairs,), (*pairs.values(),), masses, whole)


def _read_pair(
    names: pd.Series, amounts: pd.Series, define: Define
) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
    """Each row's name, its amount (zero where it is absent), and each row's fault."""
    labels, (values, unreadable) = part_labels(names), to_numbers(amounts)
    is_named = (labels != ABSENT) & (values != 0)
    faults = {
        row: f"{amounts.name}: {unreadable.get(row, 'the amount is blank or negative.')}"
        for row in np.flatnonzero(is_named & ~(values > 0)).tolist()
    }
    unknown = [label for label in set(labels[is_named]) if not substance(label, define)]
    for row in np.flatnonzero(is_named & np.isin(labels, unknown)).tolist():
        faults[row] = (
            f"{names.name}: {quoted(labels[row])} is not an element or a compound. Write its "
            f"formula, or give that with {option('define')}."
        )
    return labels, np.where(is_named & (values > 0), values, 0.0), faults


def _words(header: str) -> list[str]:
    return re.findall(r"[a-z]+|[0-9]+|%", re.sub("(?<=[a-z])(?=[A-Z])", " ", header).casefold())


def _is_amount(header: str, own: set[str]) -> bool:
    """Whether a header says no more than how much there is. "Yield (%)" says more."""
    words = [word for word in _words(header) if word not in own]
    telling = [word for word in words if _AMOUNT.fullmatch(word) or _BASIS.fullmatch(word)]
    is_plain = all(word in telling or _FILLER.fullmatch(word) for word in words)
    return is_plain and bool(telling or (own and "%" in words))


def _stated_bases(headers: Sequence[str]) -> set[str]:
    words = [word for header in headers for word in _words(header)]
    return {str(found.lastgroup) for word in words if (found := _BASIS.fullmatch(word))}
