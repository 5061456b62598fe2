"""Shannon's ionic radii at a site's coordination."""

import re
from functools import cache
from typing import Any

import numpy as np

from matlens.chemistry.elements import MAX_CHARGE, element_table
from matlens.chemistry.symbols import ELEMENT_SLOTS

_NUMERALS = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII")
# Shannon lists no Sn²⁺; this is the radius of Bartel et al. Hydride is about as large as oxide.
_UNLISTED = {("Sn", 2): 1.15, ("H", -1): 1.40}
# Each anion that Shannon lists is about this much larger than its atom, in Å.
_ANION_SWELLING = 0.8


@cache
def site_radii(coordination: int, is_anion: bool) -> np.ndarray:
    """Radii in Å by atomic number and size of charge, at the nearest listed coordination."""
    from pymatgen.core.periodic_table import Element

    radii = element_table().cation_radii.copy()
    for number in range(1, ELEMENT_SLOTS):
        listed = _listed(Element.from_Z(number), coordination)
        if is_anion:
            swollen = radii[number, 0] + _ANION_SWELLING
            radii[number] = next((listed[charge] for charge in listed if charge < 0), swollen)
        elif cations := [charge for charge in listed if charge > 0]:
            for charge in range(1, MAX_CHARGE + 1):
                nearest = min(cations, key=lambda known: abs(known - charge))
                # Along Shannon's series a radius shrinks by about 15% per electron lost.
                radii[number, charge] = listed[nearest] * 0.85 ** (charge - nearest)
    return radii


def _listed(element: Any, coordination: int) -> dict[int, float]:
    """The high-spin radius at each charge. That of H⁺ is negative."""
    radii = {charge: r for (symbol, charge), r in _UNLISTED.items() if symbol == element.symbol}
    for charge, shapes in (element.data.get("Shannon radii") or {}).items():
        distances = {
            shape: abs(_NUMERALS.index(numeral) + 1 - coordination)
            for shape in shapes
            if (numeral := re.sub("SQ|PY", "", shape)) in _NUMERALS
        }
        if charge and distances:
            spins = shapes[min(distances, key=distances.__getitem__)].values()
            radii[int(charge)] = max(0.1, *(spin["ionic_radius"] for spin in spins))
    return radii
