"""The rows that a command is asked about: a table or formulas, with ``--set`` conditions."""

import os
from collections.abc import Sequence

from matlens.cli.shared_options import Reading
from matlens.errors import MatlensError
from matlens.models.model import Model
from matlens.models.queries import formula_rows, read_settings, with_conditions
from matlens.tables.datasets.catalogue import find_dataset
from matlens.tables.inputs.columns import find_column
from matlens.tables.naming import looks_like_table
from matlens.tables.opening import open_table
from matlens.tables.reading.reader import Source


def read_rows(
    models: Sequence[Model], items: Sequence[str], settings: Sequence[str], reading: Reading
) -> Source:
    """One table, or formulas, with a constant column for each setting."""
    conditions = list(dict.fromkeys(n for model in models for n in model.layout.roles.conditions))
    pairs = read_settings(settings, conditions, sweeps=False).items()
    if pairs and not conditions:
        raise MatlensError(f"--set {settings[0]!r}: this model takes only a formula. Leave it out.")
    values = {find_column(conditions, name, "--set"): value for name, value in pairs}
    if len(items) == 1 and _names_table(items[0]):
        source = open_table(items[0], **vars(reading)).source
    elif items and not any(model.layout.roles.has_composition for model in models):
        raise MatlensError(f"There is no table {items[0]!r}, and this model takes no formula.")
    elif items or (values and not any(model.needs_composition for model in models)):
        source = formula_rows(items)
    else:
        raise MatlensError("Give a table, or one or more formulas, after the model.")
    return with_conditions(models, source, values)


def _names_table(text: str) -> bool:
    # Unlike Path.exists, this is false for a formula too long to be a file's name.
    exists = os.path.exists(text)  # noqa: PTH110
    return exists or looks_like_table(text) or bool(find_dataset(text))
