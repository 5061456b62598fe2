"""Compositions given as one column per element or oxide, in atomic or weight percent."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.elements import element_table
from matlens.chemistry.formulas.parsing import parse_formula
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.errors import MatlensError, quoted
from matlens.spelling import option
from matlens.storage.records import record
from matlens.tables.inputs.columns import find_column
from matlens.tables.inputs.element_headers import (
    BASES,
    Basis,
    Header,
    is_doubtful,
    is_foreign,
    read_headers,
)
from matlens.tables.reading.cells import as_texts, to_numbers
from matlens.tables.reading.numbers import trimmed

_BALANCE = re.compile(r"(?i)(?:bal|balance|rem|remainder|rest|base)\.?")
_TRACE = re.compile(r"(?i)< ?0[.,][0-9]+|tr\.?|trace")
# Rounded figures and unlisted traces keep a row from adding up exactly.
TOLERANCE = 0.03


@record("element_columns")
class ElementColumns:
    """How to read a composition from several columns.

    Attributes
    ----------
    amount_columns, symbols : the headers, and the element or compound of each
    scales : what one unit of each column is as a share of the whole, such as 0.01 for percent
    balance : the element that makes up what a row leaves over, if there is one
    balance_column : a column that names that element row by row, if there is one
    masses : by atomic number, if the shares are of weight; None if they are of atoms
    adds_up : whether a row must come to 100%; molar ratios such as 1:1:0.5 need not
    passed_over : symbols that headed other columns of the training table, such as a hardness H
    """

    amount_columns: tuple[str, ...]
    symbols: tuple[str, ...]
    scales: tuple[float, ...]
    balance: str | None
    balance_column: str | None
    masses: np.ndarray | None
    adds_up: bool
    passed_over: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that is read."""
        return (*self.amount_columns, *filter(None, [self.balance_column]))

    @property
    def measure(self) -> str:
        """What the amounts are, such as "weight percent"."""
        size = "ratios" if not self.adds_up else "fractions" if 1.0 in self.scales else "percent"
        if self.masses is not None:
            return f"weight {size}"
        if size == "ratios" or not set(self.symbols) <= set(ATOMIC_NUMBERS):
            return f"molar {size}"
        return "atom fractions" if size == "fractions" else "atomic percent"

    def describe(self, basis_given: bool) -> str:
        """A sentence that says how the columns were read."""
        text = f"The composition is {', '.join(self.symbols)}, read as {self.measure}"
        if self.balance_column or self.balance:
            text += f", with {self.balance or 'the element that each row names'} as the balance"
        if not (basis_given or any(header.basis for header in read_headers(self.amount_columns))):
            text += (
                ". That basis was assumed: if the amounts are by weight, give "
                f"{option('basis', 'weight')}"
            )
        return f"{text}."

    def appears_in(self, frame: pd.DataFrame) -> bool:
        """Whether a table has one of these headers, or most of these elements under others."""
        found = {header.symbol for header in read_headers(frame)} & set(self.symbols)
        return bool(set(self.columns) & set(frame)) or 2 * len(found) > len(self.symbols)

    def passing_over(self, frame: pd.DataFrame) -> Self:
        """A copy that never takes the other columns of this training table for elements."""
        known = read_headers(self.amount_columns)
        others = {h.symbol for h in read_headers(frame) if not is_foreign(h, known)}
        return replace(self, passed_over=tuple(sorted(others - set(self.symbols))))

    def with_new_elements(self, frame: pd.DataFrame) -> Self:
        """A copy that also reads further elements, whose headers have the form of a known one.

        Left out, an addition would pass for more of the balance element.
        """
        known = read_headers(self.amount_columns)
        scales = {(h.basis, h.unit): scale for h, scale in zip(known, self.scales, strict=True)}
        takes_compounds = any(header.is_compound for header in known)
        new = {
            header.symbol: header
            for header in read_headers(frame)
            if (takes_compounds or not header.is_compound)
            and header.symbol not in (*self.symbols, *self.passed_over)
            and not is_foreign(header, known)
            and (header.basis, header.unit) in scales
            and _holds_amounts(frame[header.column])
        }
        return replace(
            self,
            amount_columns=(*self.amount_columns, *(header.column for header in new.values())),
            symbols=(*self.symbols, *new),
            scales=(*self.scales, *(scales[h.basis, h.unit] for h in new.values())),
        )

    def read(self, frame: pd.DataFrame) -> tuple[Compositions, dict[int, str]]:
        """Each row's composition, and the reason for each row that has none (all zeros)."""
        names = [find_column(frame.columns, name, "element") for name in self.amount_columns]
        amounts, is_balance, reasons = read_amounts(frame[names])
        balances = np.full(len(frame), self.balance or "", dtype=object)
        if self.balance_column:
            named = _symbols_in(frame[find_column(frame.columns, self.balance_column, "balance")])
            balances = np.where(named != "", named, balances)
        symbols = [*self.symbols, *sorted(set(balances) - {"", *self.symbols})]
        padding = ((0, 0), (0, len(symbols) - len(self.symbols)))
        shares, is_balance = np.pad(amounts * self.scales, padding), np.pad(is_balance, padding)
        is_open = (shares == 0) & ~is_balance.any(axis=1, keepdims=True)
        is_balance |= is_open & (balances[:, None] == np.array(symbols, dtype=object))
        totals = shares.sum(axis=1)
        reasons = self._faults(totals, is_balance.sum(axis=1)) | reasons
        shares += is_balance * np.maximum(0, 1 - totals)[:, None]
        shares[list(reasons)] = 0
        return self._compositions(symbols, shares), reasons

    def _compositions(self, substances: list[str], shares: np.ndarray) -> Compositions:
        parts = [
            (place, ATOMIC_NUMBERS[symbol], count)
            for place, substance in enumerate(substances)
            for symbol, count in parse_formula(substance).items()
        ]
        places, numbers, counts = map(np.array, zip(*parts, strict=True))
        if self.masses is not None:
            shares = shares / np.bincount(places, counts * self.masses[numbers])
        amounts = shares[:, places] * counts
        return Compositions.from_arrays(np.broadcast_to(numbers, amounts.shape), amounts)

    def _faults(self, totals: np.ndarray, balances: np.ndarray) -> dict[int, str]:
        wrong = (totals > 1 + TOLERANCE) | ((totals < 1 - TOLERANCE) & (balances == 0))
        faults = {
            int(row): f"wrong total: the elements add up to {100 * totals[row]:.4g}%, not 100%. "
            "Check the row. An element that makes up the rest can have 'bal.' in its cell."
            for row in (wrong & self.adds_up).nonzero()[0]
        }
        for row in ((totals == 0) & (balances == 0)).nonzero()[0]:
            faults[int(row)] = "missing composition: every element's cell is blank or zero."
        for row in (balances > 1).nonzero()[0]:
            faults[int(row)] = "several elements are marked as the balance. Only one can be."
        return faults


def find_element_columns(
    frame: pd.DataFrame,
    basis: Basis | None = None,
    balance: str | None = None,
    features: Collection[str] = (),
) -> ElementColumns | None:
    """The columns that give a composition element by element, or None if there are none.

    Parameters
    ----------
    basis : "atomic" or "weight", optional
        Needed where the headers do not say which the percentages are.
    balance : element symbol, optional
        Needed where the rows come to less than 100% and no cell says "bal.".
    features : headers, optional
        Columns named as further inputs. Where it is in doubt, such a column is no element.
    """
    if basis not in (None, *BASES):
        raise MatlensError(f"{option('basis')} is atomic or weight, not {quoted(basis)}.")
    if balance is not None and (balance := balance.strip().capitalize()) not in ATOMIC_NUMBERS:
        raise MatlensError(
            f"{option('balance')} needs an element symbol such as Fe, not {quoted(balance)}."
        )
    asked = bool(basis or balance)
    headers = _element_headers(frame, asked, features)
    if not headers:
        if asked:
            raise MatlensError(
                f"{option('basis')} and {option('balance')} need one column per element, with "
                "headers such as 'Fe' or 'Cr (wt%)', and the table has none."
            )
        return None
    amounts, is_balance, _ = read_amounts(frame[[header.column for header in headers]])
    balance_column = _balance_column(frame)
    named_balance = bool(balance or balance_column)
    whole = _whole(headers, amounts, named_balance or bool(is_balance.any()))
    basis = _settle_basis(headers, basis, whole)
    scales = tuple(1e-6 if header.unit == "ppm" else 1 / (whole or 1) for header in headers)
    totals = (amounts @ scales)[~is_balance.any(axis=1) & amounts.any(axis=1)]
    if whole and not named_balance and 2 * (totals < 1 - TOLERANCE).sum() > len(frame):
        remedy, asks = _remedy_for_rest(headers, basis)
        raise MatlensError(
            f"The columns {_listed(headers)} add up to about {100 * np.median(totals):.3g}%. "
            + remedy,
            **asks,
        )
    if basis is None:
        raise MatlensError(
            f"The columns {_listed(headers)} give a composition, but do not say whether by weight "
            f"or by atoms (moles). Give {option('basis', 'weight')} or "
            f"{option('basis', 'atomic')}.",
            basis=BASES,
        )
    columns, symbols = tuple(h.column for h in headers), tuple(h.symbol for h in headers)
    masses = element_table().column("atomic mass").copy() if basis == "weight" else None
    adds_up = whole is not None
    return ElementColumns(columns, symbols, scales, balance, balance_column, masses, adds_up)


def _balance_column(frame: pd.DataFrame) -> str | None:
    names = [
        name
        for name in frame
        if _BALANCE.fullmatch(re.sub(r"(?i)[ _](element|metal)$", "", str(name)))
    ]
    return next((name for name in names if (_symbols_in(frame[name]) != "").any()), None)


def _symbols_in(column: pd.Series) -> np.ndarray:
    """Each cell's element symbol, or "" where it holds none."""
    texts = trimmed(as_texts(column)).to_pylist()
    return np.array([text if text in ATOMIC_NUMBERS else "" for text in texts], dtype=object)


def _element_headers(frame: pd.DataFrame, asked: bool, features: Collection[str]) -> list[Header]:
    """The headers that name elements or oxides, less those that are some other V, P, TE or RA."""
    headers = [header for header in read_headers(frame) if _holds_amounts(frame[header.column])]
    headers = _one_basis([h for h in headers if h.is_stated or _may_be_share(frame[h.column])])
    compounds = [header for header in headers if header.is_compound and not header.is_volatile]
    if len(compounds) < max(2, sum(not header.is_volatile for header in headers) / 3):
        # Beside elements, NaCl is more likely the solution that they were tested in.
        headers, compounds = [header for header in headers if not header.is_compound], []
    likely = [header for header in headers if not is_foreign(header, headers)]
    if whole := _adding_up(frame, likely) or _adding_up(frame, headers):
        return whole
    likely = [header for header in likely if not header.is_volatile]
    # A few oxides that make no whole are sound numeric inputs.
    if not asked and (compounds or not _suggest_composition(frame, likely)):
        return []
    doubtful = [header for header in likely if is_doubtful(header, likely)]
    if unsettled := [header for header in doubtful if header.column not in features]:
        column, symbol = unsettled[0].column, unsettled[0].symbol
        like = next((h for h in likely if h.is_unmistakable and h not in doubtful), None)
        renamed = like.column.replace(like.typed, symbol, 1) if like else symbol
        raise MatlensError(
            f"The column {column!r} may be the element {symbol} or another quantity. If it is the "
            f"element, rename it {renamed!r}. If not, write its name out in words."
        )
    return [header for header in likely if header not in doubtful]


def _suggest_composition(frame: pd.DataFrame, headers: list[Header]) -> bool:
    """Whether headers that do not add up are elements all the same."""
    # Impurities in ppm are no composition by themselves.
    shares = [h for h in headers if (h.basis or h.unit) and h.unit != "ppm"]
    has_balance = bool(read_amounts(frame[[h.column for h in headers]].head(2000))[1].any())
    symbols = [h for h in headers if h.is_unmistakable or h.symbol == "C"]
    return len(shares) >= 2 or len(symbols) >= 3 or (has_balance and len(headers) >= 2)


def _may_be_share(column: pd.Series) -> bool:
    """Whether the values can be percentages, as those of a hardness H cannot."""
    return bool(np.median(read_amounts(column.to_frame())[0]) <= 100)


def _one_basis(headers: list[Header]) -> list[Header]:
    """Tables may list each element twice, by weight and by atoms. Either will do."""
    atomic = [header for header in headers if header.basis == "atomic"]
    by_weight = {header.symbol for header in headers if header.basis == "weight"}
    return atomic if atomic and by_weight == {header.symbol for header in atomic} else headers


def _holds_amounts(column: pd.Series) -> bool:
    """Whether it is not mostly words. A range or a bound is an amount, though a faulty one."""
    faulty = column.iloc[list(read_amounts(column.to_frame())[2])]
    words = sum(text[:1].isalpha() for text in trimmed(as_texts(faulty)).to_pylist())
    return 2 * words < len(column)


def _adding_up(frame: pd.DataFrame, headers: list[Header]) -> list[Header]:
    """The headers whose cells add up to the whole, leaving out a few doubtful ones if need be."""
    amounts, _, _ = read_amounts(frame[[header.column for header in headers]].head(2000))
    amounts[:, [header.unit == "ppm" for header in headers]] = 0
    kept = list(range(len(headers)))
    unsure = [
        place
        for place, h in enumerate(headers)
        if h.is_volatile
        or is_doubtful(h, headers)
        or not (h.is_unmistakable or h.is_stated or h.symbol == "C")
    ]
    choices = [
        kept,
        *([p for p in kept if p not in (a, b)] for a in unsure for b in unsure if a <= b),
    ]
    choices = sorted((choice for choice in choices if len(choice) > 1), key=len, reverse=True)
    for tolerance in (1e-3, TOLERANCE):
        for choice in choices:
            totals = amounts[:, choice].sum(axis=1)
            if any((abs(totals / whole - 1) <= tolerance).mean() > 0.8 for whole in (1, 100)):
                return [headers[place] for place in choice]
    return []


def _whole(headers: list[Header], amounts: np.ndarray, has_balance: bool) -> float | None:
    """What a row adds up to: 100, 1, or None for molar ratios."""
    units = {header.unit for header in headers}
    totals = amounts[:, [header.unit != "ppm" for header in headers]].sum(axis=1)
    usual = float(np.median(totals)) if totals.size else 0.0
    if "percent" not in units and "fraction" in units:
        return 1.0
    if not has_balance and abs(usual - 1) <= TOLERANCE and totals.max() <= 1 + TOLERANCE:
        return 1.0 if "percent" not in units or totals.min() > 1 - TOLERANCE else 100.0
    if "percent" in units or has_balance or usual > 15:
        return 100.0
    # Ratios are mostly ones and halves; the minor elements of a steel are not.
    return None if (np.isin(amounts, (0.5, 1, 1.5, 2)).sum(axis=1) >= 2).mean() > 0.8 else 100.0


def _settle_basis(headers: list[Header], given: Basis | None, whole: float | None) -> Basis | None:
    stated = {header.basis for header in headers if header.basis}
    if len(stated) > 1:
        raise MatlensError(
            f"The columns {_listed(headers)} mix weight and atomic percent. Convert them to one "
            "of the two."
        )
    if given and stated - {given}:
        raise MatlensError(
            f"The columns {_listed(headers)} and {option('basis')} mix weight and atomic percent. "
            f"Leave out {option('basis')}, as the headers state it."
        )
    if stated or given:
        return given or stated.pop()
    return None if whole == 100 or any(header.is_compound for header in headers) else "atomic"


def _remedy_for_rest(
    headers: list[Header], basis: Basis | None
) -> tuple[str, dict[str, list[str]]]:
    """What to do about rows that make no whole, and what that asks. Only an alloy has a balance."""
    symbols = {header.symbol for header in headers}
    if symbols & {"F", "Cl", "Br", "I"} or any(header.is_compound for header in headers):
        return "Add columns for the rest, or give each row's formula in a column of its own.", {}
    is_steel = "Fe" not in symbols and symbols & {"C", "Cr"}
    how = f", as in {option('balance', 'Fe')}" if is_steel else f" with {option('balance')}"
    also = "" if basis else f", and give {option('basis', 'atomic')} or {option('basis', 'weight')}"
    asks = {"balance": [symbol for symbol in ATOMIC_NUMBERS if symbol not in symbols]}
    asks |= {} if basis else {"basis": list(BASES)}
    return f"Name the element that makes up the rest{how}{also}.", asks


def read_amounts(cells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
    """Amounts with blanks as zero, the cells that say "bal.", and each unreadable row's reason."""
    amounts, is_balance = np.zeros(cells.shape), np.zeros(cells.shape, dtype=bool)
    reasons: dict[int, str] = {}
    for place, (name, column) in enumerate(cells.items()):
        values, faults = to_numbers(column)
        texts = trimmed(as_texts(column.iloc[list(faults)])).to_pylist()
        for (row, fault), text in zip(faults.items(), texts, strict=True):
            if _BALANCE.fullmatch(text):
                is_balance[row, place] = True
            elif not _TRACE.fullmatch(text):
                reasons.setdefault(row, f"{name}: {fault}")
        for row in (values < 0).nonzero()[0].tolist():
            reasons.setdefault(row, f"{name}: an amount cannot be negative ({values[row]:g})")
        amounts[:, place] = np.where(values > 0, values, 0.0)
    return amounts, is_balance, reasons


def _listed(headers: list[Header]) -> str:
    return ", ".join(repr(h.column) for h in headers[:6]) + (", ..." if len(headers) > 6 else "")
