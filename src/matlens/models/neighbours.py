"""The training rows most like a new one, with what was measured for them."""

from typing import Any

import numpy as np
import pandas as pd

from matlens.chemistry.identity import compound_fractions
from matlens.errors import MatlensError
from matlens.models.model import Model
from matlens.tables.inputs.encoding import beside
from matlens.tables.inputs.samples import Samples, equal_rows
from matlens.tables.reading.bound_cells import bound_signs

# Beside a formula, conditions matter, but less than which compound it is.
_CONDITION_WEIGHT = 0.1


def nearest_rows(model: Model, samples: Samples, count: int = 5) -> pd.DataFrame:
    """The ``count`` nearest training compounds of each sample, the nearest first.

    A compound (a host with its dopants) comes once, under its nearest conditions.

    Returns
    -------
    DataFrame
        The sample's ``row`` from 0; the neighbour's formula and conditions; ``measured``, the
        median of its ``repeats``, or for classes the commonest; and ``distance``, which is zero for
        equal inputs and about one for a step of a standard deviation in every respect.
    """
    if count < 1:
        raise MatlensError(f"The count of neighbours is {count}. Use 1 or more.")
    training = model.training
    numbers = np.nan_to_num(training.numbers, nan=np.inf)
    # The column of zeros serves a table that has only formulas.
    keys = np.column_stack([numbers, training.categories, np.zeros(len(numbers))])
    compounds = conditions = equal_rows(keys)
    if (hosts := training.compositions) is not None:
        ions = training.categories[:, len(model.layout.roles.categories) :]
        compounds = equal_rows(np.hstack([hosts.elements, compound_fractions(hosts), ions]))
    found: list[tuple[Any, ...]] = []
    for row in range(len(samples)):
        distances = _distances(model, samples.take(slice(row, row + 1)))
        least = np.full(compounds.max() + 1, np.inf)
        np.minimum.at(least, compounds, distances)
        for compound in np.argsort(least, kind="stable")[:count]:
            ties = np.flatnonzero((compounds == compound) & (distances == least[compound]))
            # 200 K and 400 K are equally near 300 K, but are not repeats.
            ties = ties[conditions[ties] == conditions[ties[0]]]
            found.append((row, ties[0], _typical(model, ties), len(ties), least[compound]))
    table = pd.DataFrame(found, columns=["row", "neighbour", "measured", "repeats", "distance"])
    table = beside(_described(model, table.pop("neighbour").to_numpy(int)), table)
    return table[["row", *table.columns.drop("row")]]


def _typical(model: Model, repeats: np.ndarray) -> Any:
    measured, sides = model.training.measured[repeats], model.training.sides[repeats]
    if model.target.classify:
        return model.target.labels(np.bincount(measured.astype(int)).argmax(0, keepdims=True))[0]
    median = np.median(measured)
    signs = set(bound_signs(sides[measured == median]))
    return f"{signs.pop()}{median:g}" if signs in ({"<"}, {">"}) else median


def _distances(model: Model, sample: Samples) -> np.ndarray:
    training, space, roles = model.training, model.domain.space, model.layout.roles
    labels = len(roles.categories)
    differs = training.categories != sample.categories
    gaps = np.hstack([_number_gaps(training.numbers, sample.numbers), differs[:, :labels]])
    # An input that the model does not ask for counts only where it was given.
    is_blank = np.append(np.isnan(sample.numbers), sample.categories[:, :labels] < 0)
    gaps = gaps[
        :, ~(is_blank & np.isin([*roles.number_columns, *roles.categories], [*model.unused]))
    ]
    squares = gaps.sum(axis=1) / max(gaps.shape[1], 1)
    if space is None or training.compositions is None or sample.compositions is None:
        return np.asarray(np.sqrt(squares))
    properties = ((space.points - space.locate(sample.compositions)) ** 2).mean(axis=1)
    # The share of atoms to replace puts the same elements before those that are merely like them.
    theirs = training.compositions
    shared = np.minimum(theirs.fractions, sample.compositions.dense()[0, theirs.elements])
    replaced = (1 - shared.sum(axis=1)).round(12)
    dopants = differs[:, labels:].sum(axis=1)
    return np.asarray(np.sqrt(properties + replaced**2 + dopants + _CONDITION_WEIGHT * squares))


def _number_gaps(training: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Squared differences in standard deviations; one where just one of the two is blank."""
    deviations = pd.DataFrame(training).std(ddof=0).to_numpy()
    gaps = ((training - numbers) / np.where(deviations > 0, deviations, np.inf)) ** 2
    return np.where(np.isnan(gaps), np.isnan(training) != np.isnan(numbers), gaps)


def _described(model: Model, rows: np.ndarray) -> pd.DataFrame:
    training, layout = model.training, model.layout
    columns = {} if training.formulas is None else {"formula": training.formulas[rows]}
    for category, codes in zip(layout.categories, training.categories[rows].T, strict=True):
        columns[category.name] = np.array([*category.levels, ""], dtype=object)[codes]
    # The ion's label already shows its charge.
    charges = {dopant.charge for dopant in layout.roles.dopants}
    numbers = zip(
        layout.roles.number_columns, layout.numbers, training.numbers[rows].T, strict=True
    )
    for header, feature, values in numbers:
        if header not in charges:
            columns[feature.label] = values
    return pd.DataFrame(columns)
