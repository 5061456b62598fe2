"""The five features of Jihad et al., with which the paper compares its own."""

from functools import cache
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
from pymatgen.core import Element

from matlens.chemistry.formulas.parsing import parse_formula

_MOST_ATOMS = 30
_NUMBERS = np.arange(1, 84)


def jihad_features(table: pd.DataFrame) -> np.ndarray:
    """The PBE gap, mean |n|, mean χ, the least Δχ between cation and anion, and V^(−1/3).

    The anion is taken to be the most electronegative element.
    """
    if "formula" in table:
        compounds = [[Element(symbol) for symbol in parse_formula(f)] for f in table["formula"]]
    else:
        compounds = [recover_elements(row) for _, row in table.iterrows()]
    gaps = [np.ptp(sorted(element.X for element in elements)[-2:]) for elements in compounds]
    return np.column_stack([table[["gap_pbe", "valence", "EN"]], gaps, table["vol"] ** (-1 / 3)])


def recover_elements(row: pd.Series) -> list[Element]:
    """The two or three elements of a row of the paper's table, which has no formulas.

    Whole numbers of atoms must give the mean and spread of atomic number. Of the compounds that
    do, this is the nearest in those of mass, period and electronegativity.
    """
    given = row[["mass", "period", "EN", "mass_std", "period_std", "EN_std"]].to_numpy(float)
    moments = np.array([row["number"], row["number"] ** 2 + row["number_std"] ** 2])
    first, second = (grid.ravel() for grid in np.meshgrid(_NUMBERS, _NUMBERS))
    misfits = {}
    for atoms in range(2, _MOST_ATOMS + 1):
        total, squares = sums = np.rint(atoms * moments)
        if not np.allclose(sums, atoms * moments, rtol=0, atol=1e-3):
            continue
        for i, j in combinations_with_replacement(range(atoms // 2 + 1), 2):
            if (k := atoms - i - j) < j or not j or np.gcd.reduce([i, j, k]) > 1:
                continue
            third = (total - i * first - j * second) / k
            fits = abs(i * first**2 + j * second**2 + k * third**2 - squares) < 1e-6
            for trio in np.column_stack([first[fits], second[fits], third[fits]]):
                if not (trio % 1).any() and 1 <= trio[2] <= _NUMBERS[-1]:
                    numbers = np.repeat(trio.astype(int), [i, j, k])
                    values = _properties()[numbers - 1]
                    misfit = abs(np.r_[values.mean(axis=0), values.std(axis=0)] - given).sum()
                    misfits[tuple(numbers.tolist())] = misfit
        if min(misfits.values(), default=np.inf) < 0.1:
            break
    return [Element.from_Z(number) for number in set(min(misfits, key=misfits.__getitem__))]


@cache
def _properties() -> np.ndarray:
    """Mass, period and electronegativity, which is zero where pymatgen has none."""
    elements = map(Element.from_Z, _NUMBERS)
    return np.array([(e.atomic_mass, e.row, e.data.get("X", 0)) for e in elements], float)
