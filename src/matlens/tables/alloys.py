"""Compositions given as one column per element or oxide, in atomic or weight percent."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.elements import element_table
from matlens.chemistry.formula_percent import ATOMIC_WORDS, WEIGHT_WORDS
from matlens.chemistry.formulas import parse_formula
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.errors import MatlensError, quoted
from matlens.records import record
from matlens.tables.cells import as_texts, to_numbers
from matlens.tables.columns import find_column
from matlens.tables.numbers import trimmed

Basis = Literal["atomic", "weight"]

_BASES: tuple[Basis, ...] = ("atomic", "weight")
_UNIT = re.compile(
    rf"(?i)(?:content|in)?%?(?:(?P<weight>{WEIGHT_WORDS})|(?P<atomic>{ATOMIC_WORDS}|a(?=ppm)|x))?"
    r"(?:(?P<ppm>ppm)|(?P<percent>%|pct|percent)|(?P<fraction>frac|fraction))?"
)
# What glasses and slags are made of; CO2 and H2O rather head the columns of a gas.
_COMPOUND = r"(?:[A-Z][a-z]|[BKPUVWY](?=[2-9]|(?:Cl|[OF][2-9])))[2-9]?(?:O|F|Cl|S)[2-9]?|SO3"
_SUBSTANCE = re.compile(
    rf"(?<![A-Za-z0-9])(?![Aa][Tt]\b)(?:(?P<compound>{_COMPOUND})|[A-Za-z]{{1,2}})(?![A-Za-z0-9])"
)
_BALANCE = re.compile(r"(?i)(?:bal|balance|rem|remainder|rest|base)\.?")
_TRACE = re.compile(r"(?i)< ?0[.,][0-9]+|tr\.?|trace")
# A row number, numbers of fluid flow, a roughness, and critical, melting and boiling points.
_OTHER_MEANINGS = ("No", "Re", "Pr", "Sc", "Ra", "Tc", "Tm", "Tb")
# Rounded figures and unlisted traces keep a row from adding up exactly.
_TOLERANCE = 0.03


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

    def appears_in(self, frame: pd.DataFrame) -> bool:
        """Whether a table has one of these headers, or most of these elements under others."""
        found = {header.symbol for header in _read_headers(frame)} & set(self.symbols)
        return bool(set(self.columns) & set(frame)) or 2 * len(found) > len(self.symbols)

    def passing_over(self, frame: pd.DataFrame) -> Self:
        """A copy that never takes the other columns of this training table for elements."""
        others = {header.symbol for header in _read_headers(frame)} - set(self.symbols)
        return replace(self, passed_over=tuple(sorted(others)))

    def with_new_elements(self, frame: pd.DataFrame) -> Self:
        """A copy that also reads further elements, whose headers have the form of a known one.

        Left out, an addition would pass for more of the balance element.
        """
        known = zip(_read_headers(self.amount_columns), self.scales, strict=True)
        scales = {(header.basis, header.unit): scale for header, scale in known}
        takes_compounds = not set(self.symbols) <= set(ATOMIC_NUMBERS)
        new = {
            header.symbol: header
            for header in _read_headers(frame)
            if (takes_compounds or header.symbol in ATOMIC_NUMBERS)
            and header.symbol not in (*self.symbols, *self.passed_over, "No")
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
        amounts, is_balance, reasons = _read_cells(frame[names])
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
        wrong = (totals > 1 + _TOLERANCE) | ((totals < 1 - _TOLERANCE) & (balances == 0))
        faults = {
            int(row): f"wrong total: the elements add up to {100 * totals[row]:.4g}%, not 100%. "
            "Check the row, or name the element that makes up the rest with --balance."
            for row in (wrong & self.adds_up).nonzero()[0]
        }
        for row in ((totals == 0) & (balances == 0)).nonzero()[0]:
            faults[int(row)] = "missing composition: every element's cell is blank or zero."
        for row in (balances > 1).nonzero()[0]:
            faults[int(row)] = "several elements are marked as the balance. Only one can be."
        return faults


class _Header(NamedTuple):
    column: str
    symbol: str
    basis: Basis | None
    unit: str  # ppm, percent, fraction, or empty


def find_element_columns(
    frame: pd.DataFrame, basis: Basis | None = None, balance: str | None = None
) -> ElementColumns | None:
    """The columns that give a composition element by element, or None if there are none.

    Parameters
    ----------
    basis : "atomic" or "weight", optional
        Needed where the headers do not say which the percentages are.
    balance : element symbol, optional
        Needed where the rows come to less than 100% and no cell says "bal.".
    """
    if basis not in (None, *_BASES):
        raise MatlensError(f"--basis is atomic or weight, not {quoted(basis)}.")
    if balance is not None and (balance := balance.strip().capitalize()) not in ATOMIC_NUMBERS:
        raise MatlensError(f"--balance needs an element symbol such as Fe, not {quoted(balance)}.")
    asked = bool(basis or balance)
    headers = _element_headers(frame, asked)
    if not headers:
        if asked:
            raise MatlensError(
                "--basis and --balance need one column per element, with headers such as 'Fe' or "
                "'Cr (wt%)', and the table has none."
            )
        return None
    amounts, is_balance, _ = _read_cells(frame[[header.column for header in headers]])
    balance_column = _balance_column(frame)
    named_balance = bool(balance or balance_column)
    whole = _whole(headers, amounts, named_balance or bool(is_balance.any()))
    basis = _settle_basis(headers, basis, in_percent=whole == 100)
    scales = tuple(1e-6 if header.unit == "ppm" else 1 / (whole or 1) for header in headers)
    totals = (amounts @ scales)[~is_balance.any(axis=1) & amounts.any(axis=1)]
    if whole and not named_balance and 2 * (totals < 1 - _TOLERANCE).sum() > len(frame):
        raise MatlensError(
            f"The columns {_listed(headers)} add up to about {100 * np.median(totals):.3g}%. Name "
            "the element that makes up the rest, as in --balance Fe"
            + ("." if basis else ", and give --basis atomic or --basis weight.")
        )
    if basis is None:
        raise MatlensError(
            f"The columns {_listed(headers)} give a composition, but weight or atomic percent is "
            "not stated. Give --basis weight or --basis atomic, or headers such as 'Cr (wt%)'."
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


def _read_header(column: str) -> _Header | None:
    """Read "Fe", "Cr (wt%)", "Ni_at%", "wt% C", "x_Cu" or "SiO2"; "V (mV)" is no element."""
    text = unicodedata.normalize("NFKC", column)
    for found in _SUBSTANCE.finditer(text):
        symbol = found["compound"] or found[0].capitalize()
        rest = re.sub(r"[\s_.,/()\[\]-]", "", text[: found.start()] + text[found.end() :])
        unit = _UNIT.fullmatch(rest)
        if unit and re.sub("(?<=.)[A-Z0-9].*", "", symbol) in ATOMIC_NUMBERS:
            basis = next((basis for basis in _BASES if unit[basis]), None)
            scale = next((name for name in ("ppm", "percent", "fraction") if unit[name]), "")
            return _Header(column, symbol, basis, "percent" if "%" in rest else scale)
    return None


def _read_headers(names: Iterable[Any]) -> list[_Header]:
    return [header for name in names if (header := _read_header(str(name)))]


def _element_headers(frame: pd.DataFrame, asked: bool) -> list[_Header]:
    """The headers that name elements, less those that are some other V, H, P or Y."""
    headers = [header for header in _read_headers(frame) if _holds_amounts(frame[header.column])]
    compounds = [header for header in headers if header.symbol not in ATOMIC_NUMBERS]
    if len(compounds) < max(2, len(headers) / 3):
        # Beside elements, NaCl is more likely the solution that they were tested in.
        headers = [header for header in headers if header not in compounds]
    elif not asked:
        # Oxides are sound numeric inputs too, so they are a composition only beyond doubt.
        whole = _adding_up(frame, [header for header in headers if header.basis])
        return whole if set(compounds) <= set(whole) else []
    stated = [header for header in headers if header.basis or header.unit]
    # Impurities in ppm are no composition by themselves.
    if sum(header.unit != "ppm" for header in stated) >= 2 or (stated and asked):
        # Beside "Cr (wt%)", a bare "V" may be something else, but a bare "Fe" is still iron.
        return _one_basis([h for h in headers if h in stated or _is_surely_element(h)])
    headers = [header for header in headers if header.symbol != "No"]
    if len(headers) < (1 if asked else 2):
        return []
    named = asked or sum(map(_is_surely_element, headers)) >= 3
    return _adding_up(frame, headers) or (_plausible(frame, headers) if named else [])


def _is_surely_element(header: _Header) -> bool:
    return len(header.symbol) > 1 and header.symbol not in _OTHER_MEANINGS


def _plausible(frame: pd.DataFrame, headers: list[_Header]) -> list[_Header]:
    """Without the columns whose values cannot be percentages, such as a hardness H."""
    return [h for h in headers if np.median(_read_cells(frame[[h.column]])[0]) <= 100]


def _one_basis(headers: list[_Header]) -> list[_Header]:
    """Tables may list each element twice, by weight and by atoms. Either will do."""
    atomic = [header for header in headers if header.basis == "atomic"]
    by_weight = {header.symbol for header in headers if header.basis == "weight"}
    return atomic if atomic and by_weight == {header.symbol for header in atomic} else headers


def _holds_amounts(column: pd.Series) -> bool:
    return 2 * len(_read_cells(column.to_frame())[2]) < len(column)


def _adding_up(frame: pd.DataFrame, headers: list[_Header]) -> list[_Header]:
    """The headers whose cells add up to the whole, leaving out a few doubtful ones if need be."""
    headers = _plausible(frame, headers)
    amounts, is_balance, _ = _read_cells(frame[[header.column for header in headers]].head(2000))
    if is_balance.any():
        return headers
    kept = list(range(len(headers)))
    unsure = [place for place in kept if not _is_surely_element(headers[place])]
    choices = [
        kept,
        *([p for p in kept if p not in (a, b)] for a in unsure for b in unsure if a <= b),
    ]
    choices = sorted((choice for choice in choices if len(choice) > 1), key=len, reverse=True)
    for tolerance in (1e-3, _TOLERANCE):
        for choice in choices:
            totals = amounts[:, choice].sum(axis=1)
            if any((abs(totals / whole - 1) <= tolerance).mean() > 0.8 for whole in (1, 100)):
                return [headers[place] for place in choice]
    return []


def _whole(headers: list[_Header], amounts: np.ndarray, has_balance: bool) -> float | None:
    """What a row adds up to: 100, 1, or None for molar ratios."""
    units = {header.unit for header in headers}
    totals = amounts[:, [header.unit != "ppm" for header in headers]].sum(axis=1)
    usual = float(np.median(totals)) if totals.size else 0.0
    if "percent" not in units and "fraction" in units:
        return 1.0
    if not has_balance and abs(usual - 1) <= _TOLERANCE and totals.max() <= 1 + _TOLERANCE:
        return 1.0 if "percent" not in units or totals.min() > 1 - _TOLERANCE else 100.0
    if "percent" in units or has_balance or usual > 15:
        return 100.0
    # Ratios are mostly ones and halves; the minor elements of a steel are not.
    return None if (np.isin(amounts, (0.5, 1, 1.5, 2)).sum(axis=1) >= 2).mean() > 0.8 else 100.0


def _settle_basis(headers: list[_Header], given: Basis | None, in_percent: bool) -> Basis | None:
    stated = {header.basis for header in headers if header.basis}
    if len(stated | {given} - {None}) > 1:
        raise MatlensError(
            f"The columns {_listed(headers)}{' and --basis' if given else ''} mix weight and "
            "atomic percent. Use one of them, and leave out the other columns with --ignore."
        )
    if stated or given:
        return given or stated.pop()
    return None if in_percent else "atomic"


def _read_cells(cells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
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


def _listed(headers: list[_Header]) -> str:
    return ", ".join(repr(h.column) for h in headers[:6]) + (", ..." if len(headers) > 6 else "")
