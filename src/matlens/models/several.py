"""Several models' answers in one table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from matlens.models.model import Model


def prefixes(models: Sequence[Model]) -> list[str]:
    """The shortest names that tell the models apart: their targets, kinds or positions."""
    if len(models) == 1:
        return [""]
    targets = [model.target.feature.name for model in models]
    kinds = [f"{target}_{model.kind}" for target, model in zip(targets, models, strict=True)]
    numbered = [f"{target}_{number}" for number, target in enumerate(targets, 1)]
    names = next(names for names in (targets, kinds, numbered) if len(set(names)) == len(models))
    return [f"{name}_" for name in names]


def joined(tables: Sequence[pd.DataFrame], names: Sequence[str]) -> pd.DataFrame:
    """Each model's columns under its prefix, then whether a row is in the domain of all."""
    parts = [table.add_prefix(name) for table, name in zip(tables, names, strict=True)]
    inside = np.logical_and.reduce([table["in_domain"] for table in tables])
    return pd.concat(parts, axis=1).assign(in_domain=inside)
