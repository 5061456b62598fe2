"""Which of a table's columns a fitted predictor reads."""

import numpy as np

from matlens.models.compact.predictor import CompactPredictor
from matlens.models.contract import Predictor
from matlens.models.ensemble.predictor import Ensemble
from matlens.models.equation.predictor import EquationPredictor
from matlens.tables.inputs.samples import Layout


def used_columns(predictor: Predictor, layout: Layout) -> set[str]:
    """The headers on which predictions depend."""
    roles = layout.roles
    if isinstance(predictor, EquationPredictor):
        headers = {"column": roles.number_columns, "category": roles.label_columns}
        sources = [
            roles.composition_columns if v.on_elements else [headers[v.kind][v.position]]
            for v in predictor.equation.variables
        ]
    elif isinstance(predictor, CompactPredictor):
        sources = _matrix_sources(layout, predictor.columns)
    else:
        assert isinstance(predictor, Ensemble)
        reader = predictor.reader
        sources = _matrix_sources(layout, np.append(reader.columns, reader.gapped))
    used = {name for names in sources for name in names}
    for dopant in roles.dopants:
        # An ion is read from both of its columns, and only a row that has one has an amount.
        if used & {dopant.element, dopant.charge, dopant.amount}:
            used |= {dopant.element, dopant.charge}
    return used


def _matrix_sources(layout: Layout, positions: np.ndarray) -> list[list[str]]:
    """The headers behind these columns of `Samples.matrix`."""
    roles = layout.roles
    host, ions = roles.composition_columns, [dopant.element for dopant in roles.dopants]
    sources = [host + ions if f.kind == "dopant" else host for f in layout.descriptors]
    sources += [[name] for name in roles.number_columns]
    for name, category in zip(roles.label_columns, layout.categories, strict=True):
        sources += [[name]] * len(category.levels)
    return [sources[int(position)] for position in positions]
