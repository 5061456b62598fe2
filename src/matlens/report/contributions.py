"""One prediction as steps from the mean prediction, for a terminal or a figure."""

import numpy as np
import pandas as pd

from matlens.models.model import Explanation
from matlens.tables.findings import amount

_MOST_STEPS = 10


def contribution_table(explanation: Explanation, row: int) -> pd.DataFrame:
    """Each ``step`` from the mean to a row's prediction, its ``contribution`` and the ``total``."""
    contributions, values = explanation.contributions[row], explanation.values[row]
    order = np.argsort(-abs(contributions), kind="stable")
    shown, rest = np.split(order, [len(order) if len(order) <= _MOST_STEPS else _MOST_STEPS - 1])
    steps, changes = [], contributions[shown].tolist()
    for column in shown:
        feature, value = explanation.features[column], values[column]
        if feature.kind == "category":
            steps.append(f"{feature.name}: {'yes' if value else 'no'}")
        else:
            steps.append(f"{feature.name} = {amount(value, feature.unit)}")
    if len(rest):
        steps.append(f"{len(rest)} others")
        changes.append(contributions[rest].sum())
    totals = explanation.base + np.cumsum([0, *changes, 0])
    return pd.DataFrame(
        {
            "step": ["mean prediction", *steps, "prediction"],
            "contribution": [np.nan, *changes, np.nan],
            "total": totals,
        }
    )
