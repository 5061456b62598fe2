"""One prediction as steps from the mean prediction, for a terminal or a figure."""

import math

import numpy as np
import pandas as pd

from matlens.models.model import Explanation
from matlens.wording import amount

_MOST_STEPS = 10
# Among more features than this, an effect is spread too thinly to show without its group.
_MOST_APART = 20


def contribution_table(explanation: Explanation, row: int) -> pd.DataFrame:
    """Each ``step`` from the mean to a row's prediction, its ``contribution`` and the ``total``."""
    contributions, features = explanation.contributions[row], explanation.features
    groups: dict[str | int, list[int]] = {}
    for column, feature in enumerate(features):
        grouped = feature.group and len(features) > _MOST_APART
        groups.setdefault(feature.group if grouped else column, []).append(column)
    shown = sorted(groups.values(), key=lambda columns: -abs(contributions[columns].sum()))
    steps = [_step(explanation, row, columns) for columns in shown]
    if len(shown) > _MOST_STEPS:
        rest = [column for columns in shown[_MOST_STEPS - 1 :] for column in columns]
        shown[_MOST_STEPS - 1 :], steps[_MOST_STEPS - 1 :] = [rest], [f"{len(rest)} others"]
    changes = [contributions[columns].sum() for columns in shown]
    totals = explanation.base + np.cumsum([0, *changes, 0])
    return pd.DataFrame(
        {
            "step": ["mean prediction", *steps, "prediction"],
            "contribution": [np.nan, *changes, np.nan],
            "total": totals,
        }
    )


def common_format(table: pd.DataFrame) -> str:
    """One number of decimals for a `contribution_table`, so that it can be added up by eye."""
    size = table["total"].abs().max() or 1.0
    decimals = max(0, 3 - math.floor(math.log10(size)))
    return f".{decimals}f" if 1e-4 <= size < 1e9 else ".3e"


def _step(explanation: Explanation, row: int, columns: list[int]) -> str:
    feature, value = explanation.features[columns[0]], explanation.values[row, columns[0]]
    if len(columns) > 1:
        return f"{feature.group} ({len(columns)} descriptors)"
    if feature.kind == "category":
        return f"{feature.name}: {'yes' if value else 'no'}"
    return f"{feature.name} = {amount(value, feature.unit)}"
