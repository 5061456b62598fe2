"""The grammar of compounds, hydrates and mixtures, on plain text."""

import itertools
import math
import re
from typing import NamedTuple

from matlens.chemistry.formulas.advice import Misspelling
from matlens.chemistry.formulas.brackets import (
    Terms,
    Unit,
    are_shares,
    as_atomic_shares,
    multiplied_out,
    shared_site_fault,
    with_shared_sites,
    without_inner_percent,
)
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.errors import FormulaError

Amounts = dict[str, float]

MAX_DEPTH = 20
NUMBER = r"(?:[0-9]+/[0-9]+|(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
_TOKEN = re.compile(rf"[A-Z][a-z]?|{NUMBER}|\S")
_SIMPLE_TERM = re.compile(r"([A-Z][a-z]?)((?:0|[1-9][0-9]*)(?:\.[0-9]+)?)? ?")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_SOLVENT = r"(?:[HD]2O|NH3|HCl|\([HD]2O\))(?=$|[ .·)\]])"
_SOLVATE = re.compile(rf"(?<=[A-Za-z)\]])([0-9./]*)( ?- ?| |)([0-9./]*) ?(?={_SOLVENT})")
_OXIDE_STOP = re.compile(r"O(?:[1-9][0-9]*)?\.[0-9]+(?:[A-Z][a-z]?[0-9]*)+?O(?![a-z])")
_ELEMENTS = re.compile(r"[A-Z][a-z]?")
_ANION = r"(?:O|S|Se|Te|F|Cl|Br|I)"
_ENDS_IN_ANION = re.compile(rf"(?:{_ANION}|N|C|P|As|Sb)[0-9.]*$")
# What may follow a compound and still be part of it: LaFeAs O, GaAs0.5 P0.5, UO2 (NO3)2.
_TAIL = re.compile(
    rf"(?:{_ANION}|OH|\(OH\)|[HD]2O|NH3|HCl)[0-9.]*|[A-Z][a-z]?[0-9]*\.[0-9]+|[(\[].*[)\]][0-9.]+"
)
_NEXT_SHARE = re.compile(rf"(?<=[A-Za-z0-9)\]])[,;]? (?=({NUMBER}) ?[A-Z(])")


class _Part(NamedTuple):
    """One compound of a mixture."""

    units: list[Unit]
    coefficient: float | None
    bracketed: bool  # Written as (GeTe)0.85, which states a share too.


def read_mixture(text: str) -> Amounts:
    """The amounts in a compound, a hydrate or a mixture of compounds."""
    return add_up(read_terms(text))


def read_terms(text: str) -> Terms:
    """The elements and amounts of `read_mixture` in the order written, with any repeats."""
    if " " in text:
        text = _join_shares(text)
        _refuse_spaced_compounds(text)
    terms = _simple_terms(text)
    if terms is None:
        reader = _Reader(_TOKEN.findall(_spell_out(text)))
        terms = reader.mixture(depth=0).terms
        reader.expect("")
    return terms


def add_up(terms: Terms) -> Amounts:
    """The total of each element, in order of appearance."""
    amounts: Amounts = {}
    for symbol, amount in terms:
        amounts[symbol] = amounts.get(symbol, 0.0) + amount
    return amounts


def read_number(text: str) -> float:
    """The value of text that matches `NUMBER`."""
    if re.match(r"0[0-9]", text):
        raise FormulaError(
            f"amount {text} has a leading zero. Is a decimal point missing (0.{text[1:]}), "
            f"or is the zero a letter O (O{text[1:]})?",
            "amount has a leading zero",
        )
    above, _, below = text.partition("/")
    if below and not float(below):
        raise FormulaError(f"malformed number {text}: it divides by zero.", "malformed number")
    return float(above) / float(below) if below else float(above)


def unstated_basis(text: str) -> FormulaError:
    """The error for an alloy whose percentages could be by weight or by atoms."""
    cause = "weight or atomic percent not stated"
    return Misspelling(cause, cause, "Write {}.", f"{text} (wt%)", f"{text} (at%)")


def _join_shares(text: str) -> str:
    """Put hyphens in a list such as 70SiO2, 30Na2O, whose shares show it to be a whole."""
    if first := re.match(NUMBER, text):
        total = sum(map(read_number, [first[0], *_NEXT_SHARE.findall(text)]))
        if math.isclose(total, 1) or math.isclose(total, 100):
            return _NEXT_SHARE.sub("-", text)
    return text


def _refuse_spaced_compounds(text: str) -> None:
    """Spaces may part the elements of one compound, but two compounds need their shares."""
    if alloy := re.fullmatch(r"([A-Z][a-z]?|WC) ((?:[5-9]|[1-9][0-9])[0-9.]*[A-Z][a-z]?)", text):
        raise unstated_basis(f"{alloy[1]}-{alloy[2]}")
    for word, following in itertools.pairwise(text.split(" ")):
        own, others = _ELEMENTS.findall(word), _ELEMENTS.findall(following)
        if len(own) < 2 or not re.match(r"\(?[A-Z]", following) or _TAIL.fullmatch(following):
            continue
        repeats = len(others) > 1 and (set(own) & set(others)) - set("CHNO")
        if (repeats or _ENDS_IN_ANION.search(word)) and word[-1] not in "·+-,.":
            raise FormulaError(
                f"{following} may be a note, or a second compound with amounts missing. Remove "
                "it, or write one formula with no space, or give shares, as in '0.7TiO2-0.3SiO2'.",
                "mixture without amounts",
            )


def _simple_terms(text: str) -> Terms | None:
    """Distinct elements with amounts and nothing else, which is what most formulas are."""
    found = _SIMPLE_TERM.findall(text)
    terms = [(symbol, float(amount or 1)) for symbol, amount in found if symbol in ATOMIC_NUMBERS]
    if sum(len(symbol) + len(amount) for symbol, amount in found) + text.count(" ") != len(text):
        return None
    simple = len(dict(terms)) == len(found) > 0 and not ("H" in text and "." in text)
    return terms if simple else None


def _spell_out(text: str) -> str:
    """Settle what full stops, spaces, commas and bracketed numbers stand for."""
    text = _SOLVATE.sub(_solvate_dot, text)
    if _OXIDE_STOP.search(text):
        raise FormulaError(
            "a full stop may be a decimal point or may join two oxides. Join compounds with '·' "
            "or '*', as in 'Al2O3*2SiO2', or write oxygen once.",
            "ambiguous full stop",
        )
    if re.fullmatch(r"[A-Z][a-z]?(?: [0-9.]+[A-Z][a-z]?){2,}", text):
        raise unstated_basis(text.replace(" ", "-"))
    text = re.sub(r"(?<=[A-Za-z0-9)\]])\. ?(?=[A-Z(\[])", "·", text)
    text = re.sub(r"(\.[0-9]+)\([0-9]{1,2}\)", r"\1", text)  # A refinement's uncertainty.
    text = re.sub(rf"(?<=[A-Za-z)])\((?![0-9]{{3}})({NUMBER})\)", r"\1 ", text)
    text = re.sub(r"\([^()]*(?:,|[A-Za-z]/)[^()]*\)", _shared_site, text)
    note = re.fullmatch(r"[^ ]*[^ ·+-] \(([^ .()]+)\)", text)
    if note and not re.fullmatch(r"OH|[A-Z][a-z]?[0-9]?O[0-9]", note[1]):
        raise FormulaError(
            f"({note[1]}) may be a note, a dopant with its amount missing, or part of the formula. "
            "Remove it, or write its elements into the formula with their amounts.",
            "note in brackets",
        )
    return text


def _solvate_dot(found: re.Match[str]) -> str:
    """Put a dot between an amount and the count of water molecules that follows it."""
    amount, gap, count = found.groups()
    if gap and (count or "-" in gap):
        is_mixture = "-" in gap and found.string[0] in "0123456789("
        return found[0] if is_mixture else f"{amount.rstrip('.')}·{count}"
    pieces = amount.split(".")
    if len(pieces) == 1 or (pieces[0] == "0" and len(pieces) == 2):
        return found[0]
    if len(pieces) == 2 or (len(pieces) == 3 and pieces[1] in ("0", "") and pieces[0] != "0"):
        return f"{pieces[0]}·{'.'.join(pieces[1:])}"
    if len(pieces) == 3 and not pieces[0]:
        return f"·{pieces[1]}.{pieces[2]}"
    raise FormulaError(
        f"in {amount}, either full stop may be the hydrate's dot. Write that one as '·' or '*'.",
        "ambiguous full stop",
    )


def _shared_site(found: re.Match[str]) -> str:
    members = found[0][1:-1].split(",")
    if all(re.fullmatch(rf" ?[A-Z][a-z]? ?{NUMBER} ?", member) for member in members):
        return found[0].replace(",", " ")
    raise shared_site_fault(found[0])


class _Reader:
    """Recursive descent: a mixture holds compounds, and a compound's brackets hold mixtures."""

    def __init__(self, tokens: list[str]) -> None:
        self.tokens = ["", *reversed(tokens)]

    def mixture(self, depth: int) -> Unit:
        if depth > MAX_DEPTH:
            raise FormulaError(
                f"brackets are nested too deeply; the limit is {MAX_DEPTH}.", "brackets too deep"
            )
        parts, joints = [self.part(depth)], set()
        while self.tokens[-1] in ("·", "-", "+"):
            joints.add(self.tokens.pop())
            parts.append(self.part(depth))
        _check_shares(parts, joints)
        if all(part.coefficient is None for part in parts) and "·" not in joints:
            # One compound, or brackets that carry their own shares: (GeTe)0.85-(AgSbTe2)0.15.
            units = [unit for part in parts for unit in part.units]
            units = _settled(units) if are_shares(units) or not joints else units
        else:
            units = [_joined(_settled(part.units), part.coefficient) for part in parts]
            units = without_inner_percent(units) if are_shares(units) else units
        return _joined(units)

    def part(self, depth: int) -> _Part:
        coefficient = self.number()
        units: list[Unit] = []
        shares = []
        while (token := self.tokens[-1]) in _CLOSERS or token in ATOMIC_NUMBERS or token == "D":
            self.tokens.pop()
            if token in _CLOSERS:
                unit = self.mixture(depth + 1)
                self.expect(_CLOSERS[token])
            else:
                unit = Unit([("H" if token == "D" else token, 1.0)])
            count = self.number()
            if token in _CLOSERS and count is None and units:
                _refuse_bare_element(unit.terms)
            units.append(unit if count is None else unit._replace(amount=count))
            shares.append(token in _CLOSERS and count is not None)
        if not units:
            raise _unexpected(self.tokens[-1])
        return _Part(units, coefficient, all(shares))

    def number(self) -> float | None:
        token = self.tokens[-1]
        return read_number(self.tokens.pop()) if token and token[-1] in "0123456789" else None

    def expect(self, token: str) -> None:
        if self.tokens[-1] != token:
            raise _unexpected(self.tokens[-1])
        self.tokens.pop()


def _settled(units: list[Unit]) -> list[Unit]:
    return as_atomic_shares(units) if are_shares(units) else with_shared_sites(units)


def _joined(units: list[Unit], count: float | None = None) -> Unit:
    """Several units as one. Brackets round a whole text change nothing in it."""
    lone = len(units) == 1 and units[0].amount == 1
    written = units[0].written if lone else sum(unit.amount for unit in units)
    return Unit(multiplied_out(units), 1.0 if count is None else count, written)


def _refuse_bare_element(unit: Terms) -> None:
    if len(unit) == 1 and unit[0][1] == 1:
        raise FormulaError(
            f"({unit[0][0]}) may be a label, or a dopant with its amount missing. Remove it, or "
            "give the amount, as in 'NaI:0.1%Tl'.",
            "dopant amount missing",
        )


def _check_shares(parts: list[_Part], joints: set[str]) -> None:
    """Refuse a mixture unless the text says how much there is of each compound."""
    if not joints:
        if parts[0].coefficient is not None:
            raise FormulaError(
                "a number comes first, but no second compound follows. Put each amount after its "
                "element, or join compounds with '-', as in '0.7BiFeO3-0.3BaTiO3'. Give a loading "
                "its unit, as in '2wt%Ru/CeO2'.",
                "number before the formula",
            )
    elif joints == {"·"}:
        counted = [part.units for part in parts[1:] if part.coefficient is not None]
        if any(len(multiplied_out(units)) == 1 for units in counted):
            raise FormulaError(
                "malformed number: a dot joins compounds, as in 'CuSO4·5H2O'. Write decimals with "
                "a full stop, and O as a letter.",
                "malformed number",
            )
    elif "·" in joints:
        raise FormulaError(
            "both '·' and '-' join compounds here. Put brackets round each hydrate.",
            "ambiguous mixture",
        )
    elif not all(part.coefficient is not None or part.bracketed for part in parts):
        raise FormulaError(
            "a mixture with amounts missing. Give each part its share, as in "
            "'0.7BiFeO3-0.3BaTiO3' or 'Ti-6Al-4V (wt%)'.",
            "mixture without amounts",
        )


def _unexpected(token: str) -> FormulaError:
    if not token:
        return FormulaError(
            "not a formula: it ends where an element should be. Leave out any charge or note.",
            "not a formula",
        )
    if token[-1] in ".0123456789":
        return FormulaError(
            f"malformed number at '{token}'. Give each element one amount, as in 'Fe0.5Ni0.5'.",
            "malformed number",
        )
    if token == "/":
        return FormulaError(
            "a mixture or layers with amounts missing. Give each part its share, as in "
            "'0.7TiO2-0.3SiO2' or '2wt%Ru/CeO2'.",
            "mixture without amounts",
        )
    return FormulaError(f"not a formula: {token!r} has no meaning there.", "not a formula")
