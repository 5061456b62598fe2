"""Direct gaps of III–V alloys at 300 K, computed from published bowing parameters.

The parameters are those of Vurgaftman, Meyer and Ram-Mohan, J. Appl. Phys. 89, 5815 (2001).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from matlens.chemistry.formulas.parsing import parse_formula
from matlens.tables.datasets.catalogue import BUNDLED
from matlens.tables.reading.reader import read_table


@dataclass(frozen=True)
class Ternary:
    """The alloys between two binary compounds; x is the share of ``end_a``. Energies are in eV."""

    end_a: str
    end_b: str
    gap_a: float
    gap_b: float
    bowing: float
    bowing_slope: float

    def direct_gap(self, x: np.ndarray) -> np.ndarray:
        """The direct gap at each x."""
        bowing = self.bowing + self.bowing_slope * x
        return x * self.gap_a + (1 - x) * self.gap_b - x * (1 - x) * bowing

    def formula(self, x: float) -> str:
        """The alloy at x, such as Al0.3Ga0.7As."""
        sites = zip(parse_formula(self.end_a), parse_formula(self.end_b), strict=True)
        return "".join(
            a if a == b or x == 1 else b if x == 0 else f"{a}{x:.6g}{b}{1 - x:.6g}"
            for a, b in sites
        )


def ternaries() -> dict[str, Ternary]:
    """The 18 ternary systems of Al, Ga and In with P, As and Sb, by names such as AlGaAs."""
    table = read_table(BUNDLED / "iii_v_gaps.csv").set_index("material")
    gaps = table["direct_gap_300K_eV"]
    alloys = table.loc[table["kind"] == "ternary", "end_A":"bowing_slope_xA_eV"].itertuples()
    return {name: Ternary(a, b, gaps[a], gaps[b], *bowing) for name, a, b, *bowing in alloys}


def alloy_gaps() -> pd.DataFrame:
    """The formula and gap of each binary, and of each ternary in steps of a tenth."""
    shares = np.arange(11) / 10
    gaps = {
        ternary.formula(x): round(float(gap), 4)
        for ternary in ternaries().values()
        for x, gap in zip(shares, ternary.direct_gap(shares), strict=True)
    }
    return pd.DataFrame({"formula": list(gaps), "gap": list(gaps.values())})
