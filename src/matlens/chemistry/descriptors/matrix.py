"""The descriptor matrix of compositions."""

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.descriptors.dopants import dopant_descriptors, host_descriptors
from matlens.chemistry.descriptors.electrons import electron_descriptors
from matlens.chemistry.descriptors.feature import Feature
from matlens.chemistry.descriptors.ions import (
    Columns,
    Ions,
    family_descriptors,
    ion_descriptors,
    packing_descriptors,
    runner_up_descriptors,
)
from matlens.chemistry.elements import ElementTable
from matlens.chemistry.rounding import unrounded
from matlens.chemistry.symbols import ELEMENT_SLOTS, SYMBOLS
from matlens.compiling import compiled

# In the order of `_summarise`.
_STATISTICS = (
    "mean {}",
    "spread of {}",
    "lowest {}",
    "highest {}",
    "range of {}",
    "{} of the main element",
    "{} of the most electronegative element",
    "{} of the least electronegative element",
)


def descriptor_features(
    table: ElementTable, elements: np.ndarray, dopant_slots: int
) -> tuple[Feature, ...]:
    """The columns that `write_descriptors` fills, given the elements whose fractions count."""
    properties = list(zip(table.names, table.units, strict=True))[: table.summarised]
    nothing = Ions(Compositions.from_amounts([]), table)
    no_dopants = np.zeros((0, dopant_slots), np.uint8)
    return (
        *(
            Feature(pattern.format(name), unit, "composition", family=name)
            for pattern in _STATISTICS
            for name, unit in properties
        ),
        *(
            Feature(f"atom fraction of {SYMBOLS[z]}", "", "fraction", family="atom fractions")
            for z in elements
        ),
        *(
            Feature(*key, "composition")
            for key in _host_columns(nothing, np.zeros(0), dopant_slots)
        ),
        *(
            Feature(*key, "dopant")
            for key in _dopant_columns(nothing, no_dopants, no_dopants * 1.0)
        ),
    )


def write_descriptors(
    compositions: Compositions,
    dopant_elements: np.ndarray,
    dopant_charges: np.ndarray,
    table: ElementTable,
    elements: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill the first columns of ``out``, a contiguous array of zeros with a line per row.

    ``dopant_elements`` and ``dopant_charges`` have the shape (rows, dopant slots).
    """
    start = len(_STATISTICS) * table.summarised
    fraction_columns = np.full(ELEMENT_SLOTS, -1)
    fraction_columns[elements] = start + np.arange(len(elements))
    # Means and spreads are smooth in the amounts. Counts, ranks and charges are not.
    whole, atoms = unrounded(compositions)
    _summarise(
        compositions.elements,
        compositions.fractions,
        whole.fractions,
        np.ascontiguousarray(table.values[:, : table.summarised]),
        table.column("electronegativity"),
        fraction_columns,
        out,
    )
    ions = Ions(whole, table)
    columns = [
        *_host_columns(ions, atoms, dopant_elements.shape[1]).values(),
        *_dopant_columns(ions, dopant_elements, dopant_charges).values(),
    ]
    start += len(elements)
    out[:, start : start + len(columns)] = np.array(columns).T


def _host_columns(ions: Ions, atoms: np.ndarray, dopant_slots: int) -> Columns:
    columns = ion_descriptors(ions) | electron_descriptors(ions, atoms)
    columns |= family_descriptors(ions) | packing_descriptors(ions) | runner_up_descriptors(ions)
    return columns | (host_descriptors(ions) if dopant_slots else {})


def _dopant_columns(ions: Ions, elements: np.ndarray, charges: np.ndarray) -> Columns:
    columns: Columns = {}
    for slot in range(elements.shape[1]):
        columns |= dopant_descriptors(ions, elements[:, slot], charges[:, slot], slot)
    return columns


@compiled()
def _summarise(
    elements: np.ndarray,
    fractions: np.ndarray,
    whole_fractions: np.ndarray,
    values: np.ndarray,
    electronegativity: np.ndarray,
    fraction_columns: np.ndarray,
    out: np.ndarray,
) -> None:
    count = values.shape[1]
    for row in range(len(elements)):
        present, shares, line = elements[row], fractions[row], out[row]
        size, main_share, most, least = 0, 0.0, present[0], present[0]
        while size < len(present) and present[size] > 0:
            z = present[size]
            main_share = max(main_share, whole_fractions[row, size])
            most = z if electronegativity[z] > electronegativity[most] else most
            least = z if electronegativity[z] < electronegativity[least] else least
            if fraction_columns[z] >= 0:
                line[fraction_columns[z]] = shares[size]
            size += 1
        for p in range(count):
            lowest = highest = values[present[0], p]
            mean, variance, main, ties = 0.0, 0.0, 0.0, 0
            for slot in range(size):
                value = values[present[slot], p]
                mean += shares[slot] * value
                lowest, highest = min(lowest, value), max(highest, value)
                # Equally abundant elements share the part of the main one.
                if whole_fractions[row, slot] > main_share - 1e-9:
                    main, ties = main + value, ties + 1
            # Rounding must not give a spread to equal values.
            mean = min(max(mean, lowest), highest)
            for slot in range(size):
                variance += shares[slot] * (values[present[slot], p] - mean) ** 2
            line[p], line[count + p] = mean, np.sqrt(variance)
            line[2 * count + p], line[3 * count + p] = lowest, highest
            line[4 * count + p], line[5 * count + p] = highest - lowest, main / max(ties, 1)
            line[6 * count + p], line[7 * count + p] = values[most, p], values[least, p]
