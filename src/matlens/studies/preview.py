"""How a table would be read for a study, found without fitting anything."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.symbols import SYMBOLS
from matlens.studies.options import Options
from matlens.studies.problem import Problem
from matlens.studies.steps import audit_rows
from matlens.studies.targets import pose_problems
from matlens.tables.audit.findings import Finding
from matlens.tables.inputs.encoding import beside
from matlens.tables.opening import Table, open_table


@dataclass(frozen=True)
class Preview:
    """One target's rows.

    Attributes
    ----------
    rows : the first usable rows: ``line``, the chemistry as typed and as understood, the target
        and the other inputs
    excluded : the first other rows: ``line``, ``reason``, and the same columns as typed
    notes : sentences on what was assumed
    """

    problem: Problem
    rows: pd.DataFrame
    excluded: pd.DataFrame
    notes: list[str]
    findings: tuple[Finding, ...]


def preview_study(
    table: Table, most_rows: int, test: str | None = None, **keywords: Any
) -> list[Preview]:
    """A preview for each target. It takes the keywords of a study, and fails just as that would."""
    options = Options(**keywords)
    tested = None if test is None else open_table(test, encoding=options.encoding)
    problems = pose_problems(table, options, tested)
    return [_preview(table, options, problem, most_rows) for problem in problems]


def _preview(table: Table, options: Options, problem: Problem, most_rows: int) -> Preview:
    rows, layout = problem.rows, problem.rows.samples.layout
    chemistry = layout.roles.composition_columns
    columns = list(dict.fromkeys([*chemistry, problem.target.feature.key, *layout.roles.columns]))
    shown = rows.frame[columns].head(most_rows).reset_index(drop=True)
    known = pd.DataFrame({"line": rows.lines[:most_rows]})
    if (compositions := rows.samples.take(slice(most_rows)).compositions) is not None:
        known["read as (atomic %)"] = percentages(compositions)
    both = beside(shown, known)
    typed = list(both)[: len(columns)]
    # One column for each element would push the rest out of sight.
    before = 1 if len(chemistry) == 1 else 0
    order = ["line", *typed[:before], *known.columns[1:], *typed[len(chemistry) :]]
    order += typed[before : len(chemistry)]
    left_out = rows.excluded.head(most_rows)
    cells = table.source.text[columns].set_axis(table.source.lines).loc[left_out["line"]]
    excluded = beside(cells.reset_index(drop=True), left_out)
    notes = [*layout.describe(options.basis is not None), problem.grouping.note]
    return Preview(
        problem,
        both[order],
        excluded[[*left_out, *list(excluded)[: len(columns)]]],
        [note for note in notes if note],
        audit_rows(problem),
    )


def percentages(compositions: Compositions) -> list[str]:
    """Each row in atomic percent, as in "Ga 50, As 50"."""
    rows = zip(compositions.elements.tolist(), compositions.fractions.tolist(), strict=True)
    return [
        ", ".join(f"{SYMBOLS[z]} {100 * share:.3g}" for z, share in zip(*row, strict=True) if z)
        for row in rows
    ]
