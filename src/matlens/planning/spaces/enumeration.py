"""What enumerated spaces share: any formula can be made from its number, without text."""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.formulas.parsing import parse_many
from matlens.chemistry.symbols import SYMBOLS
from matlens.errors import MatlensError, quoted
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
    """Atomic numbers and amounts, (rows, terms), in the order in which a formula is written."""

    elements: np.ndarray
    amounts: np.ndarray

    def compositions(self) -> Compositions:
        return Compositions.from_arrays(self.elements, self.amounts)

    def formulas(self) -> np.ndarray:
        """Text that `parse_formula` reads back as `compositions`."""
        texts = self._written(spelled_out=False)
        read, meant = parse_many(texts)[0], self.compositions()
        both = Compositions.concatenate([read, meant])
        elements, fractions = (np.split(part, 2) for part in (both.elements, both.fractions))
        misread = ((elements[0] != elements[1]) | (fractions[0] != fractions[1])).any(axis=1)
        # Ca1.5H2O would pass for a hydrate, and other programs take NaN for a blank.
        misread |= texts == "NaN"
        texts[misread] = Mixtures(self.elements[misread], self.amounts[misread])._written(True)
        return texts

    def _written(self, spelled_out: bool) -> np.ndarray:
        terms = []
        for elements, amounts in zip(self.elements.T, self.amounts.T, strict=True):
            codes, distinct = pd.factorize(amounts)
            numbers = [np.format_float_positional(amount, trim="-") for amount in distinct]
            numbers = [f"{n} " if spelled_out else "" if n == "1" else n for n in numbers]
            symbols = pa.array(SYMBOLS).take(elements)
            term = pc.binary_join_element_wise(symbols, pa.array(numbers, "string").take(codes), "")
            terms.append(pc.if_else(amounts > 0, term, ""))
        joined = pc.ascii_rtrim(pc.binary_join_element_wise(*terms, ""), " ")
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
