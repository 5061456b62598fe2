"""Which of a table's columns a fitted predictor reads."""

import numpy as np

from matlens.models.contract import Predictor
from matlens.tables.inputs.samples import Layout


def used_columns(predictor: Predictor, layout: Layout) -> set[str]:
    """The headers on which predictions depend."""
    used = predictor.sources(layout)
    for dopant in layout.roles.dopants:
        # An ion is read from both of its columns, and only a row that has one has an amount.
        if used & {dopant.element, dopant.charge, dopant.amount}:
            used |= {dopant.element, dopant.charge}
    return used


def matrix_sources(layout: Layout, positions: np.ndarray) -> set[str]:
    """The headers behind these columns of `Samples.matrix`."""
    roles = layout.roles
    host, ions = roles.composition_columns, [dopant.element for dopant in roles.dopants]
    sources = [host + ions if f.kind == "dopant" else host for f in layout.descriptors]
    sources += [[name] for name in roles.number_columns]
    for name, category in zip(roles.label_columns, layout.categories, strict=True):
        sources += [[name]] * len(category.levels)
    return {name for position in positions for name in sources[int(position)]}
