"""Descriptors of the elements that come second."""

import numpy as np

from matlens.chemistry.descriptors.family import Columns, Descriptor, Materials
from matlens.chemistry.elements import property_in_words

_PROPERTIES = (
    "electronegativity",
    "group",
    "period",
    "ionisation energy",
    "covalent radius",
    "Mendeleev number",
    "melting point",
)


def second_element_descriptors(materials: Materials) -> Columns:
    """The second element by amount and by electronegativity, which means and extremes hide.

    In a pure element that is the element itself.
    """
    ions = materials.ions
    table, rows = ions.table, np.arange(len(ions.fractions))
    columns: Columns = {}
    # Rounding makes equal amounts tie, whatever the scale of the formula.
    rankings = {
        "abundant": ions.fractions.round(9),
        "electronegative": ions.of("electronegativity"),
    }
    for quality, keys in rankings.items():
        first = keys.argmax(axis=1)
        keys[rows, first] = 0
        second = np.where(keys.any(axis=1), keys.argmax(axis=1), first)
        which, elements = f"second most {quality} element", ions.elements[rows, second]
        name, definition = f"fraction of the {which}", f"The {which}'s atom fraction."
        columns[Descriptor(name, definition, "", "one element")] = ions.fractions[rows, second]
        for of in _PROPERTIES:
            name, definition = f"{of} of the {which}", f"The {which}'s {property_in_words(of)}."
            descriptor = Descriptor(name, definition, table.unit(of), "one element", of)
            columns[descriptor] = table.column(of)[elements]
    return columns
