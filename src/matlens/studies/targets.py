"""Several targets of one table: a problem for each, all on the same folds."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from matlens.errors import MatlensError
from matlens.spelling import option
from matlens.studies.options import Options
from matlens.studies.problem import (
    Problem,
    group_rows,
    pose_problem,
    row_order,
    unsplit_problem,
    with_dataset_columns,
    with_folds,
)
from matlens.tables.inputs.columns import find_column
from matlens.tables.inputs.encoding import learn_samples
from matlens.tables.inputs.roles import as_list
from matlens.tables.inputs.target import may_be_codes
from matlens.tables.inputs.units import unit_of
from matlens.tables.opening import Table
from matlens.tables.reading.cells import to_numbers
from matlens.validation.splits import group_folds

MAX_TARGETS = 20


def pose_problems(table: Table, options: Options, test: Table | None) -> list[Problem]:
    """A problem for each target. No target is an input to another."""
    columns = table.source.frame.columns
    headers = list(
        dict.fromkeys(find_column(columns, n, "target") for n in as_list(options.target))
    )
    if len(headers) < 2:
        return [pose_problem(table, replace(options, target=next(iter(headers), None)), test)]
    if len(headers) > MAX_TARGETS:
        raise MatlensError(
            f"{len(headers)} targets are over the limit of {MAX_TARGETS}. Name fewer."
        )
    for name in as_list(options.feature):
        if (header := find_column(columns, name, "feature")) in headers:
            raise MatlensError(
                f"{header!r} is both a target and a {option('feature')}. Leave out one of the two."
            )
    problems = []
    for header in headers:
        others = [other for other in headers if other != header]
        own = replace(options, target=header, ignore=[*as_list(options.ignore), *others])
        numbers = to_numbers(table.source.sound_rows()[header])[0]
        # Only a few whole numbers can be either classes or values.
        if not may_be_codes(numbers[~np.isnan(numbers)]):
            own = replace(own, task=None)
        try:
            problem = unsplit_problem(table, with_dataset_columns(own, table), test)
        except MatlensError as error:
            raise MatlensError(f"For the target {header!r}: {error}", **error.asks) from error
        problems.append(replace(problem, unused=[n for n in problem.unused if n not in others]))
    return _on_shared_folds(problems, options)


def folder_names(headers: Iterable[str]) -> dict[str, str]:
    """A folder for each target's study, distinct also where letter case is not."""
    taken, names = {"figures", "tables"}, {}
    for header in headers:
        stem = name = "-".join(re.findall(r"\w+", unit_of(header)[0]))[:50] or "target"
        while name.casefold() in taken:
            name = f"{stem}-{len(taken) - 1}" if name == stem else f"{name}x"
        taken.add(name.casefold())
        names[header] = name
    return names


def _on_shared_folds(problems: list[Problem], options: Options) -> list[Problem]:
    """Group the rows that any target uses, so that a row has one fold for all."""
    parts = [problem.rows for problem in problems]
    lines, first = np.unique(np.hstack([rows.lines for rows in parts]), return_index=True)
    frame = pd.concat([rows.frame for rows in parts]).iloc[first].reset_index(drop=True)
    union = replace(
        parts[0],
        frame=frame,
        lines=lines,
        samples=learn_samples(frame, parts[0].samples.layout.roles)[0],
        measured=np.hstack([rows.measured for rows in parts])[first],
        sides=np.hstack([rows.sides for rows in parts])[first],
    )
    grouping = group_rows(union, row_order(union, options), options)
    groups = [grouping.groups[np.searchsorted(lines, rows.lines)] for rows in parts]
    # A row weighs once for each target that has it.
    folds = group_folds(np.hstack(groups), options.folds, options.seed)
    folds_by_target = np.split(folds, np.cumsum([len(own) for own in groups])[:-1])
    return [
        with_folds(problem, replace(grouping, groups=own_groups), own_folds)
        for problem, own_groups, own_folds in zip(problems, groups, folds_by_target, strict=True)
    ]
