"""The mean, spread and extremes of each element property."""

import numpy as np

from matlens.chemistry.descriptors.family import Descriptor, Family, Materials
from matlens.chemistry.descriptors.feature import Feature
from matlens.chemistry.elements import property_in_words
from matlens.compiling import compiled

# Each statistic, with its descriptors' name and definition, in the order of `_summarise`.
_STATISTICS = (
    ("mean", "mean {}", "The mean over all atoms of the {}."),
    ("spread", "spread of {}", "The standard deviation over all atoms of the {}."),
    ("lowest", "lowest {}", "Among the elements, the lowest {}."),
    ("highest", "highest {}", "Among the elements, the highest {}."),
    ("range", "range of {}", "Among the elements, the highest less the lowest {}."),
    ("one element", "{} of the main element", "The most abundant element's {}."),
    *(
        ("one element", f"{{}} of the {which} element", f"The {which} element's {{}}.")
        for which in ("most electronegative", "least electronegative")
    ),
)


class PropertyStatistics(Family):
    """Each statistic of each property that the element table marks as summarised."""

    def features(self, materials: Materials) -> list[Feature]:
        table, features = materials.table, []
        for statistic, name, definition in _STATISTICS:
            for of in table.names[: table.summarised]:
                words = name.format(of), definition.format(property_in_words(of))
                descriptor = Descriptor(*words, table.unit(of), statistic, of, group=of)
                features.append(descriptor.feature("property statistics"))
        return features

    def write(self, materials: Materials, places: np.ndarray, out: np.ndarray) -> None:
        """Means and spreads are smooth, so they keep the amounts as typed."""
        table = materials.table
        _summarise(
            materials.compositions.elements,
            materials.compositions.fractions,
            materials.formula_units[0].fractions,
            np.ascontiguousarray(table.values[:, : table.summarised]),
            table.column("electronegativity"),
            places,
            out,
        )


@compiled()
def _summarise(
    elements: np.ndarray,
    fractions: np.ndarray,
    whole_fractions: np.ndarray,
    values: np.ndarray,
    electronegativity: np.ndarray,
    places: np.ndarray,
    out: np.ndarray,
) -> None:
    count, line = values.shape[1], np.empty(len(places))
    for row in range(len(elements)):
        present, shares = elements[row], fractions[row]
        size, main_share, most, least = 0, 0.0, present[0], present[0]
        while size < len(present) and present[size] > 0:
            z = present[size]
            main_share = max(main_share, whole_fractions[row, size])
            most = z if electronegativity[z] > electronegativity[most] else most
            least = z if electronegativity[z] < electronegativity[least] else least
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
        for column, place in enumerate(places):
            if place >= 0:
                out[row, place] = line[column]
