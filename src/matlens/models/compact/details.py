"""What the report says about the compact model's search."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.selection.choice import constant_error
from matlens.selection.contenders import LEARNERS
from matlens.selection.inner_search import Selection
from matlens.selection.summary import selection_tables
from matlens.tables.audit.findings import counted, listed

_LEAST_GAIN = 0.03


def describe(selection: Selection, features: Sequence[Feature], scale: float) -> dict[str, Any]:
    """The choice, its `selection_tables`, and sentences.

    ``method`` completes "The compact model …". ``scale`` turns the search's errors into the
    fitted target's unit.
    """
    sweep, choice = selection.sweep, selection.choice
    tables = selection_tables(selection, [feature.name for feature in features], scale)
    folds, rankers = len(sweep.pairs), len(sweep.rankings)
    size = counted(len(selection.columns), "descriptor")
    method = (
        f"is {LEARNERS[choice.learner].words} on {size} out of {len(features):,}, found by "
        f"{choice.ranker}. The learner, the ranker (one of {rankers}) and the size were chosen on "
        f"{folds} inner folds of whole groups"
    )
    summary = [_recurrence(tables["descriptors"], folds), *_larger(tables, choice.size)]
    if dropped := choice.size - len(selection.columns):
        summary.append(
            f"The best size was {choice.size}; {counted(dropped, 'descriptor')} that neither "
            "recurred nor clearly lowered the error then had to go."
        )
    if sweep.losses([choice]).mean() >= (1 - _LEAST_GAIN) * constant_error(sweep):
        summary = [
            "On those folds it was little or no better than a constant: ignore its descriptors."
        ]
    headers = {
        "folds": f"folds that chose it (of {folds})",
        "folds_with_stand_ins": "it or a near-copy",
        "rankers": f"rankers that chose it (of {rankers})",
        "stand_ins": "near-copies (correlation)",
    }
    tables["descriptors"] = tables["descriptors"].rename(columns=headers)
    return {**choice._asdict(), "folds": folds, "method": method, "summary": summary, **tables}


def _recurrence(descriptors: pd.DataFrame, folds: int) -> str:
    steady = descriptors["descriptor"][descriptors["folds_with_stand_ins"] == folds].tolist()
    if not steady:
        return (
            "No descriptor was chosen in every inner fold, so read these as one workable set "
            "among many."
        )
    rest = "" if len(steady) == len(descriptors) else " Other rows might replace the rest."
    return f"Every inner fold chose {listed(steady, 10)}, or a near-copy.{rest}"


def _larger(tables: dict[str, pd.DataFrame], size: int) -> list[str]:
    if tables["larger"].empty:
        return []
    larger, errors = tables["larger"].iloc[0], tables["errors"]
    own = errors["error"][errors["size"] == size].iloc[0] or 1.0
    change, low, high = (-larger[key] / own for key in ("excess", "upper", "lower"))
    verdict = "a real gain" if high < 0 else "a real loss" if low > 0 else "no clear gain"
    return [
        f"The best larger subset, of {larger['size']}, changes the error on those folds by "
        f"{change:+.0%} (95% interval {low:+.0%} to {high:+.0%}): {verdict}.".replace("-", "−")
    ]
