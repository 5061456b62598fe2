"""Whether the target is arithmetic on other columns, as yield is conversion × selectivity."""

from typing import cast

import numpy as np
import pandas as pd

from matlens.models.contract import Settings
from matlens.models.law.predictor import LawPredictor
from matlens.models.law.training import fit_law
from matlens.studies.problem import Problem
from matlens.tables.audit.findings import Finding, named
from matlens.tables.inputs.encoding import make_samples
from matlens.tables.reading.cells import holds_numbers, to_numbers
from matlens.wording import listed

_MOST_ROWS, _FEWEST_ROWS, _LEAST_FILLED = 200, 12, 0.5
# Rounding in a spreadsheet leaves errors below this share of the target's deviation.
_EXACT = 0.01


def find_arithmetic(problem: Problem) -> list[Finding]:
    """A finding if two or more other columns, inputs or not, give nine rows in ten exactly."""
    rows, target = problem.rows, problem.target
    inputs = rows.samples.layout.roles.numbers
    # The rows are in their canonical order, which is shuffled.
    measured = np.flatnonzero(rows.sides == 0)[:_MOST_ROWS]
    cells = rows.frame.iloc[measured][[*inputs, *problem.unused]]
    numbers = pd.DataFrame(
        {name: to_numbers(column)[0] for name, column in cells.items() if holds_numbers(column)}
    )
    filled = numbers.notna().mean()
    # The fullest columns, so long as half the rows have them all.
    ranked = numbers[
        filled[numbers.nunique() > 1].sort_values(ascending=False, kind="stable").index
    ]
    numbers = ranked.loc[:, ranked.notna().cummin(axis=1).mean() >= _LEAST_FILLED].dropna()
    y = rows.measured[measured[numbers.index]]
    if target.classify or numbers.shape[1] < 2 or len(y) < _FEWEST_ROWS or not np.ptp(y):
        return []
    samples = make_samples(numbers.reset_index(drop=True))
    settings = Settings(effort="quick", target_name=target.feature.name, work=0.5)
    law = cast(LawPredictor, fit_law(samples, y, np.arange(len(y)), settings, 3).predictor)
    used = [feature.key for feature in law.features]
    errors = abs(law.evaluate(law.inputs(samples)) - y)
    if len(used) < 2 or np.quantile(errors, 0.9) > _EXACT * y.std():
        return []
    is_given = set(used) <= set(inputs)
    text = (
        f"{target.feature.name} is simply arithmetic on {listed([*map(named, used)])}: "
        f"{law.statement()}. "
        + (
            "If it was worked out from them, the scores only show that the models found that sum."
            if is_given
            else "If those are results too, none of them may be an input."
        )
    )
    details = pd.DataFrame({"column": used, "is an input": [name in inputs for name in used]})
    return [Finding("arithmetic", "The target is arithmetic", text, details, is_given)]
