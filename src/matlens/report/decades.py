"""Models fit a natural logarithm, but figures and tables give errors and effects to base 10."""

import math
import re
from collections.abc import Mapping

import pandas as pd

from matlens.tables.inputs.target import Target

_CURVE = r"(training_|test_)?(rmse|rmse_sd|mae|difference|lower|upper|gap|spread)"
# The columns that hold errors or effects, by the name of their file in tables/.
_COLUMNS = {
    "comparisons": "difference|lower|upper",
    "error_by_range": "(?!lowest|highest|rows).*",
    "error_by_element": "(?!element|rows).*",
    "learning_curve": "error",
    "drivers": "importance",
    "shapley": "contribution",
    "dependence": "contribution",
    "shapley_importance": "importance",
    "interactions": "strength",
    "ablation": "mae|rmse|rise|lower|upper",
    "law_front": "error",
    "equation_front": "error",
    "compact_descriptors": "(permutation|Shapley) importance",
    "compact_errors": "error|standard_error",
    "compact_larger": "excess|lower|upper",
    "ensemble_members": "error",
    "analysis_elimination": "rmse.*",
    "analysis_importances": "(permutation|shapley)(_sd)?",
    "analysis_lasso_ranking": "coefficient(_sd)?",
    "analysis_sizes": _CURVE,
    "analysis_lasso_sizes": _CURVE,
    "analysis_controls": _CURVE,
    "analysis_subsampling": _CURVE,
    "analysis_ties": "RMSE.*",
    "analysis_cancellation": "Shapley value of .*",
    "analysis_errors": "mae|rmse",
    "analysis_subsets": "Δ?(MAE|RMSE)",
    "analysis_tuning": "MAE|RMSE",
    "analysis_pairs": "contribution",
}
_PREDICTIONS = ("analysis_predictions", "analysis_test_predictions")


def in_decades(name: str, table: pd.DataFrame, target: Target) -> pd.DataFrame:
    """The table as it is shown: errors and effects to base 10, and predictions in their unit."""
    if target.log and name in _PREDICTIONS:
        return table.apply(target.to_shown)
    if not target.log or name not in _COLUMNS:
        return table
    columns = [column for column in table if re.fullmatch(_COLUMNS[name], column)]
    return table.assign(**{column: table[column].map(_decades) for column in columns})


def all_in_decades(
    tables: Mapping[str, pd.DataFrame], target: Target, prefix: str = ""
) -> dict[str, pd.DataFrame]:
    """`in_decades` of each table, whose file's name is its own after ``prefix``."""
    return {name: in_decades(prefix + name, table, target) for name, table in tables.items()}


def _decades(cell: float | str) -> float | str:
    """A number, or an interval as text."""
    if isinstance(cell, str):
        return cell and " to ".join(f"{_decades(float(end)):.2g}" for end in cell.split(" to "))
    return cell / math.log(10)
