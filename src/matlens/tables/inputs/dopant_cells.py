"""Reading the columns that give a dopant."""

import re
import unicodedata

import numpy as np
import pandas as pd

from matlens.chemistry.elements import MAX_CHARGE
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.tables.reading.cells import is_blank, to_numbers

_CHARGE = r"(?P<before>[+-]?)(?P<size>\d(?:\.\d+)?)?(?P<after>[+-]?)"
_ION = re.compile(rf"(?P<symbol>[A-Z][a-z]?){_CHARGE}")
_UNDOPED = {"none", "undoped", "0", "-"}


def read_dopant(
    element: pd.Series, charge: pd.Series, amount: pd.Series | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, dict[int, str]]:
    """Atomic numbers, charges and amounts (all zero where undoped), and each bad row's reason."""
    pairs = pd.MultiIndex.from_arrays([_texts(element), _texts(charge)])
    codes, distinct = pairs.factorize()
    ions = [_read_ion(*pair) for pair in distinct]
    elements = np.array([ion[0] for ion in ions], dtype=np.uint8)[codes]
    charges = np.array([ion[1] for ion in ions], dtype=float)[codes]
    faulty = np.array([bool(ion[2]) for ion in ions], dtype=bool)[codes]
    problems = {int(row): f"{element.name}: {ions[codes[row]][2]}" for row in faulty.nonzero()[0]}
    amounts = np.zeros(len(element))
    if amount is not None:
        amounts, unreadable = to_numbers(amount)
        unreadable |= {
            int(row): "an amount cannot be negative" for row in (amounts < 0).nonzero()[0]
        }
        problems = {row: f"{amount.name}: {why}" for row, why in unreadable.items()} | problems
    return elements, charges, np.where(elements > 0, amounts, 0.0), problems


def names_dopant(column: pd.Series) -> np.ndarray:
    """Which cells name some dopant."""
    return np.array([bool(text) and text.casefold() not in _UNDOPED for text in _texts(column)])


def _texts(column: pd.Series) -> list[str]:
    return [
        "" if blank else re.sub(r"[\s^{}$()]", "", unicodedata.normalize("NFKC", str(cell)))
        for cell, blank in zip(column, is_blank(column), strict=True)
    ]


def _read_ion(text: str, charge_text: str) -> tuple[int, float, str]:
    if not text or text.casefold() in _UNDOPED:
        return 0, 0.0, ""
    ion = _ION.fullmatch(text.replace("−", "-"))
    if ion is None or ion["symbol"] not in ATOMIC_NUMBERS:
        return 0, 0.0, (
            f"{text!r} is not one element. Write a symbol such as Eu, "
            "and give a co-dopant columns of its own."
        )  # fmt: skip
    stated = re.fullmatch(_CHARGE, charge_text.replace("−", "-"))
    charges = {_charge(match) for match in (ion, stated) if match} - {None}
    if stated is None or len(charges) != 1 or abs(charge := charges.pop() or 0.0) > MAX_CHARGE:
        return 0, 0.0, (
            f"the dopant {text} has the charge {charge_text!r}. Give it one charge, such as 3."
            if charge_text
            else f"the dopant {text} has no charge. Give it one, such as 3."
        )  # fmt: skip
    return ATOMIC_NUMBERS[ion["symbol"]], charge, ""


def _charge(match: re.Match[str]) -> float | None:
    sign = match["before"] + match["after"]
    if not sign and not match["size"]:
        return None
    return float(match["size"] or 1) * (-1 if "-" in sign else 1)
