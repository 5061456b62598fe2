"""What enumerated spaces share: any formula can be made from its number, without text."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.formulas.parsing import parse_many
from matlens.chemistry.parts.species import Species, Terms
from matlens.errors import MatlensError, quoted
from matlens.planning.spaces.substances import ELEMENTS, Substances
from matlens.spelling import option

MAX_CANDIDATES = 10**9
DEFAULT_STEP = "0.05"
# Amounts are rounded before they are scored, so that their text reads back as the same numbers.
DECIMALS = 8
_SMALLEST_STEP = Fraction(1, 10**6)


class Points(NamedTuple):
    """Places in a space: whole-number ``choices`` of element and real ``free`` amounts."""

    choices: np.ndarray
    free: np.ndarray

    def take(self, rows: np.ndarray) -> "Points":
        return Points(self.choices[rows], self.free[rows])


@dataclass(frozen=True)
class Mixtures:
    """Codes of ``substances`` and their amounts, (rows, terms), in the order to be written."""

    codes: np.ndarray
    amounts: np.ndarray
    substances: Substances = ELEMENTS

    def compositions(self) -> Compositions:
        return self.substances.compositions(self.codes, self.amounts)

    def terms(self, species: Species | None) -> Terms | None:
        """The formulas as written, for a model that has sites."""
        if species is None or self.substances.is_blend:
            return None
        codes = np.array([species.codes.get(name, 0) for name in self.substances.names], np.uint8)
        is_known = ((codes[self.codes] > 0) | (self.amounts == 0)).all(axis=1, keepdims=True)
        return Terms(codes[self.codes], self.amounts * is_known)

    def formulas(self) -> np.ndarray:
        """Text that `parse_formula` reads back as `compositions`."""
        if self.substances.is_blend:
            percent = 100 * (self.amounts / self.amounts.sum(axis=1, keepdims=True))
            texts = replace(self, amounts=percent.round(DECIMALS))._written("{amount}{name}-")
            texts += " (wt%)" if self.substances.by_weight else " (mol%)"
            pure, places = np.nonzero(percent == 100)
            texts[pure] = np.array(self.substances.names, dtype=object)[self.codes[pure, places]]
            return texts
        texts = self._written("{name}{count}")
        read, meant = parse_many(texts, self.substances.define)[0], self.compositions()
        both = Compositions.concatenate([read, meant])
        elements, fractions = (np.split(part, 2) for part in (both.elements, both.fractions))
        # The atoms of molecular ions may be added up in another order.
        differ = abs(fractions[0] - fractions[1]) > 1e-14 * bool(self.substances.others)
        misread = ((elements[0] != elements[1]) | differ).any(axis=1)
        # Ca1.5H2O would pass for a hydrate, and other programs take NaN for a blank.
        misread |= texts == "NaN"
        others = Mixtures(self.codes[misread], self.amounts[misread], self.substances)
        texts[misread] = others._written("{name}{amount} ")
        return texts

    def _written(self, form: str) -> np.ndarray:
        """Each term in this form, where ``count`` is the amount unless that is one."""
        terms, names = [], pa.array(self.substances.names)
        for codes, amounts in zip(self.codes.T, self.amounts.T, strict=True):
            places, distinct = pd.factorize(amounts)
            numbers = [np.format_float_positional(amount, trim="-") for amount in distinct]
            before, after = (
                pa.array([side.format(amount=n, count=n * (n != "1")) for n in numbers], "string")
                for side in form.split("{name}")
            )
            parts = before.take(places), names.take(codes), after.take(places)
            terms.append(pc.if_else(amounts > 0, pc.binary_join_element_wise(*parts, ""), ""))
        joined = pc.ascii_rtrim(pc.binary_join_element_wise(*terms, ""), " -")
        return np.array(joined.to_pylist(), dtype=object)


def rounded(free: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Free amounts to two digits beyond the first of their step. Fixed ones stay as they are."""
    scales = 10.0 ** (2 - np.floor(np.log10(np.where(steps > 0, steps, 1.0)) + 1e-9))
    return np.where(steps > 0, np.rint(free * scales) / scales, free)


def read_step(step: float | str | None) -> Fraction:
    """A step such as 0.05 or 1/12."""
    text = DEFAULT_STEP if step is None else str(step)
    try:
        above, _, below = text.partition("/")
        value = Fraction(float(above) / float(below or 1)).limit_denominator(10**DECIMALS)
    except (ValueError, ArithmeticError):
        value = Fraction(0)
    if not _SMALLEST_STEP <= value <= 1:
        raise MatlensError(
            f"{option('step')} is {quoted(text)}. Use a number from 0.000001 to 1, such as 0.05 "
            "or 1/12."
        )
    return value


def check_size(size: int, what: str, limit: int, remedy: str) -> None:
    """Refuse a space that is too large, before any of it is made."""
    if size > limit:
        shown = f"{size:,}" if size < 10**15 else f"over 1e{int((size.bit_length() - 1) * 0.30102)}"
        raise MatlensError(f"That is {shown} {what}, and the limit is {limit:,}. {remedy}")
