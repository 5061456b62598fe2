"""What the report says about the compact model's descriptors."""

from typing import Any

import numpy as np
import pandas as pd

from matlens.selection.contenders import LEARNERS
from matlens.selection.recurring.descriptors import RECURS, Descriptors
from matlens.selection.summary import stand_in_names, stand_ins
from matlens.wording import counted, listed

_RIVALS = 8


def describe(found: Descriptors, learner: str, beats_constant: bool) -> dict[str, Any]:
    """Sentences, and the tables ``descriptors``, ``recurrence`` and ``errors``.

    ``method`` completes "The compact model …".
    """
    subset, names = found.subset, np.array([feature.name for feature in found.features])
    columns, recurrence = subset.columns, subset.recurrence
    method = (
        f"is {LEARNERS[learner].words} on {counted(len(columns), 'descriptor')} out of "
        f"{len(names):,}. They were ranked by forward regression on {len(subset.slopes):,} random "
        "halves of the groups, and kept where they clearly lowered the error on held-out groups"
    )
    summary = _recurrence(names[columns], recurrence[columns].to_numpy())
    if not beats_constant:
        summary = "It was little or no better than a constant: ignore its descriptors."
    rising = (subset.slopes > 0).mean(axis=0)
    descriptors = {
        "descriptor": names[columns],
        "halves that choose it": [f"{share:.0%}" for share in recurrence[columns]],
        "halves with its sign": [
            f"{max(share, 1 - share):.0%} ({'+' if share > 0.5 else '−'})" for share in rising
        ],
        "near-copies (correlation)": stand_in_names(
            stand_ins(found.table, columns), names.tolist()
        ),
    }
    shown = recurrence[[*columns, *recurrence.drop(columns).index[:_RIVALS]]]
    shares = {"descriptor": names[shown.index], "share": shown, "kept": shown.index.isin(columns)}
    errors = subset.errors * found.table.y.std() * found.scale
    return {
        "learner": learner,
        "size": len(columns),
        "method": method,
        "summary": [summary],
        "descriptors": pd.DataFrame(descriptors),
        "recurrence": pd.DataFrame(shares).reset_index(drop=True),
        "errors": pd.DataFrame({"size": range(len(errors)), "error": errors}),
    }


def _recurrence(names: np.ndarray, shares: np.ndarray) -> str:
    steady = names[shares >= RECURS].tolist()
    if not steady:
        return "No descriptor recurs in most halves, so read these as one workable set among many."
    rest = " Other rows might replace the rest." * (len(steady) < len(names))
    return f"Most halves choose {listed(steady, 10)}, or a near-copy.{rest}"
