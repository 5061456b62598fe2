"""Which of a table's columns a fitted predictor reads."""

import numpy as np

from matlens.chemistry.parts.part import of_kind
from matlens.tables.inputs.samples import Layout


def matrix_sources(layout: Layout, positions: np.ndarray) -> set[str]:
    """The headers behind these columns of `Samples.matrix`."""
    roles = layout.roles
    host, ions = roles.composition_columns, [dopant.element for dopant in roles.dopants]
    heat = [roles.numbers[layout.temperature.place]] if layout.temperature else []
    further = {"dopants": ions, "temperature": heat}
    names = (part.name for part in of_kind(layout.parts, "column"))
    own = {("parts", name): [header] for name, header in zip(names, roles.parts, strict=True)}
    sources = [
        own.get((feature.family, feature.group)) or host + further.get(feature.family, [])
        for feature in layout.descriptors
    ]
    sources += [[name] for name in roles.number_columns]
    for name, category in zip(roles.label_columns, layout.categories, strict=True):
        sources += [[name]] * len(category.levels)
    return {name for position in positions for name in sources[int(position)]}
