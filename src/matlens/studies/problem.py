"""From a user's table to the rows, inputs and folds of a study."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from matlens.errors import FormulaError, MatlensError
from matlens.spelling import option
from matlens.studies.options import Options
from matlens.tables.audit.outliers import wild_rows
from matlens.tables.inputs.columns import find_column
from matlens.tables.inputs.encoding import (
    Problems,
    check_inputs_vary,
    encode,
    learn_samples,
    unused_dopants,
)
from matlens.tables.inputs.part_columns import holds_substances
from matlens.tables.inputs.roles import Roles, as_list, find_formula_column, study_roles
from matlens.tables.inputs.samples import Layout, Samples
from matlens.tables.inputs.target import FEWEST_PER_CLASS, TOO_RARE, Target, find_target
from matlens.tables.opening import Table
from matlens.tables.reading.body import NOT_DATA
from matlens.tables.reading.cells import is_blank
from matlens.validation.splits import (
    Grouping,
    Pairs,
    canonical_order,
    element_folds,
    fold_pairs,
    group_folds,
    label_groups,
    make_grouping,
)

FEWEST_ROWS = 10
MOST_UNREADABLE = 0.2
BLANK_TARGET = "the target is blank"


@dataclass(frozen=True)
class Rows:
    """A table's usable rows, and the ``line`` and ``reason`` of each of the others.

    ``measured`` and ``sides`` are as `Target.read` gives them.
    """

    frame: pd.DataFrame
    lines: np.ndarray
    samples: Samples
    measured: np.ndarray
    sides: np.ndarray
    excluded: pd.DataFrame

    def reordered(self, order: np.ndarray) -> "Rows":
        """The same rows in another order."""
        frame, samples = self.frame.iloc[order].reset_index(drop=True), self.samples.take(order)
        measured, sides = self.measured[order], self.sides[order]
        return Rows(frame, self.lines[order], samples, measured, sides, self.excluded)


@dataclass(frozen=True)
class Problem:
    """Everything that the fits depend on. ``pairs`` are each fold's training and held-out rows.

    ``order`` is the rows' `canonical_order`.
    """

    rows: Rows
    target: Target
    grouping: Grouping
    folds: np.ndarray
    pairs: Pairs
    unused: list[str]
    test: Rows | None
    order: np.ndarray

    def in_canonical_order(self) -> "Problem":
        """The problem that any order of the table's rows comes to."""
        order, places = self.order, np.argsort(self.order)
        return replace(
            self,
            rows=self.rows.reordered(order),
            grouping=replace(self.grouping, groups=self.grouping.groups[order]),
            folds=self.folds[order],
            pairs=[(np.sort(places[train]), np.sort(places[test])) for train, test in self.pairs],
            order=np.arange(len(order)),
        )

    def by_class(self) -> list["Problem"]:
        """The two-class problem of each of several classes against the rest; or else this alone."""
        return [
            replace(
                self,
                rows=replace(self.rows, measured=1.0 * (self.rows.measured == place)),
                target=self.target.against_rest(place),
                test=self.test and replace(self.test, measured=1.0 * (self.test.measured == place)),
            )
            for place in range(len(self.target.multiclass))
        ] or [self]

    @property
    def y(self) -> np.ndarray:
        """The target as models fit it."""
        return self.target.to_fitted(self.rows.measured)


def pose_problem(table: Table, options: Options, test: Table | None) -> Problem:
    """Choose the inputs, set aside rows that cannot be used, and make the folds."""
    options = with_dataset_columns(options, table)
    problem = unsplit_problem(table, options, test)
    grouping = group_rows(problem.rows, problem.order, options)
    return with_folds(problem, grouping, group_folds(grouping.groups, options.folds, options.seed))


def unsplit_problem(table: Table, options: Options, test: Table | None) -> Problem:
    """The problem before `with_folds`: all of its rows are one group, and none is held out."""
    frame = table.source.sound_rows()
    header = target_header(frame, options)
    group = None if options.group is None else find_column(frame.columns, options.group, "group")
    if group == header:
        raise MatlensError(
            f"{header!r} is both the target and the {option('group')}. Choose another group."
        )
    target = find_target(frame[header], options.log_target, options.positive, options.task)
    if table.dataset and header == table.dataset.target:
        target = replace(target, feature=replace(target.feature, unit=table.dataset.unit))
    labelled = frame[~is_blank(frame[header])]
    roles = input_roles(labelled, header, group, options)
    rows = _usable_rows(table, target, roles, None, group)
    # A class may have lost rows that cannot be read.
    if (narrower := target.without_rare(rows.measured)) is not target:
        target, rows = narrower, _usable_rows(table, narrower, roles, None, group)
    _check_size(rows, target)
    check_inputs_vary(rows.samples)
    unused = [name for name in frame if name not in {header, group, *roles.columns}]
    test_rows = _test_rows(test, target, rows.samples.layout) if test else None
    whole = Grouping("random", np.zeros(len(rows.lines), int), "rows")
    return Problem(
        rows, target, whole, whole.groups, [], unused, test_rows, row_order(rows, options)
    )


def with_dataset_columns(options: Options, table: Table) -> Options:
    """A public data set knows its columns; the user's own choices come first."""
    if table.dataset is None:
        return options
    dataset = table.dataset
    taken = [
        find_column(table.source.frame.columns, name, "target or ignored")
        for name in [*as_list(options.target), *as_list(options.ignore)]
    ]
    known = {
        "feature": [name for name in dataset.features if name not in taken],
        **{name: getattr(dataset, name) for name in ("target", "formula")},
        **{name: getattr(dataset, name) for name in ("dopant", "dopant_charge", "dopant_amount")},
        **dataset.options,
    }
    return replace(options, **{k: v for k, v in known.items() if not getattr(options, k)})


def target_header(frame: pd.DataFrame, options: Options) -> str:
    if options.target is not None:
        return find_column(frame.columns, options.target, "target")
    if frame.shape[1] == 2:
        outcomes = [
            name for name in frame if name not in find_formula_column(frame, options.define)
        ]
        if len(outcomes) == 1:
            return str(outcomes[0])
    shown = ", ".join(map(repr, frame.columns[:30])) + ", …" * (frame.shape[1] > 30)
    raise MatlensError(
        f"Name the column to predict with {option('target')}. The columns are {shown}.",
        target=frame.columns,
    )


def input_roles(frame: pd.DataFrame, target: str, group: str | None, options: Options) -> Roles:
    ignored = [find_column(frame.columns, name, "ignored") for name in as_list(options.ignore)]
    named = {}
    for role in ("formula", "feature", "dopant", "dopant_charge", "dopant_amount"):
        for name in as_list(getattr(options, role)):
            named[find_column(frame.columns, name, role.replace("_", " "))] = role
    for name, role in named.items():
        if name == target or name in ignored:
            other = "the target" if name == target else f"in {option('ignore')}"
            raise MatlensError(
                f"{name!r} is both {other} and a {option(role)}. Leave out one of the two."
            )
    # A column of groups is an input only if it is named, or holds formulas or a part.
    kept = [*named, *find_formula_column(frame[[group]])] if group else []
    barred = (
        [group]
        if group and group not in kept and not holds_substances(frame[group], options.define)
        else []
    )
    return study_roles(
        frame.drop(columns=[target, *ignored, *barred]),
        formula=options.formula,
        feature=options.feature,
        all_columns=options.all_columns,
        dopant=options.dopant,
        dopant_charge=options.dopant_charge,
        dopant_amount=options.dopant_amount,
        basis=options.basis,
        balance=options.balance,
        define=options.define,
        pair=options.pair,
    )


def _usable_rows(
    table: Table, target: Target, roles: Roles, layout: Layout | None, group: str | None = None
) -> Rows:
    frame, lines, faults = table.source.sound_rows(), table.source.lines, table.source.faults
    # Until the end, rows are counted among the sound ones.
    places, frame = frame.index.to_numpy(), frame.reset_index(drop=True)
    column = frame[find_column(frame.columns, target.feature.key, "target")]
    measured, sides, reasons = target.read(column)
    labelled = np.union1d(np.flatnonzero(~np.isnan(measured)), list(reasons)).astype(int)

    def read(rows: np.ndarray) -> tuple[pd.DataFrame, Samples, Problems]:
        part = frame.iloc[rows].reset_index(drop=True)
        return part, *(learn_samples(part, roles) if layout is None else encode(part, layout))

    part, samples, found = read(labelled)
    problems: Problems = {row: MatlensError(reason) for row, reason in reasons.items()}
    problems |= {int(labelled[row]): error for row, error in found.items()}
    for row in labelled[is_blank(part[group])].tolist() if group else []:
        problems.setdefault(row, MatlensError(f"{group}: the group is blank. Fill it in."))
    readable = np.flatnonzero(~np.isin(labelled, list(problems)))
    wild = wild_rows(samples.take(readable), measured[labelled[readable]], target.feature.key)
    problems |= {int(labelled[readable[row]]): MatlensError(why) for row, why in wild.items()}
    used = np.setdiff1d(labelled, list(problems))
    # Totals, comments, placeholders, rare classes and co-doped rows are left out, however many.
    expected = {places[row] for row in unused_dopants(frame, roles)}
    expected |= {places[row] for row, reason in reasons.items() if TOO_RARE in reason}
    expected |= set(places[labelled[readable[list(wild)]]])
    expected |= {row for row, fault in faults.items() if fault.startswith(NOT_DATA)}
    problems = {int(places[row]): error for row, error in problems.items()}
    problems |= {row: MatlensError(fault) for row, fault in faults.items()}
    unreadable = {row: error for row, error in problems.items() if row not in expected}
    if len(unreadable) > MOST_UNREADABLE * (count := len(labelled) + len(faults)):
        message = commonest_causes(table.name, unreadable, lines, count)
        if layout is None and roles.formula and not len(used):
            message += f"\nIf {roles.formula!r} holds no formulas, name it with {option('ignore')}."
        raise MatlensError(message)
    if 0 < len(used) < len(labelled):
        part, samples, _ = read(used)
    left_out = np.delete(np.arange(len(lines)), places[used])
    reason = [str(problems.get(row, BLANK_TARGET)) for row in left_out.tolist()]
    excluded = pd.DataFrame({"line": lines[left_out], "reason": pd.Series(reason, dtype=object)})
    return Rows(part, lines[places[used]], samples, measured[used], sides[used], excluded)


def commonest_causes(name: str, problems: Problems, lines: np.ndarray, labelled: int) -> str:
    causes = {
        row: error.cause if isinstance(error, FormulaError) else str(error).partition(":")[0]
        for row, error in sorted(problems.items())
    }
    first_rows = {cause: row for row, cause in reversed(causes.items())}
    examples = [
        f"  {count} like line {lines[first_rows[cause]]}: {problems[first_rows[cause]]}"
        for cause, count in Counter(causes.values()).most_common(5)
    ]
    return (
        f"{name}: {len(problems)} of the {labelled} rows that have a target cannot be read, which "
        "is over a fifth. Mend or delete them. The commonest causes:\n" + "\n".join(examples)
    )


def _test_rows(test: Table, target: Target, layout: Layout) -> Rows:
    try:
        rows = _usable_rows(test, target, layout.roles, layout)
    except MatlensError as error:
        raise MatlensError(f"In the test table: {error}", **error.asks) from error
    if not len(rows.measured):
        raise MatlensError(f"The test table {test.name} has no usable row with a target.")
    return rows


def _check_size(rows: Rows, target: Target) -> None:
    count, header = len(rows.measured), target.feature.key
    if count < FEWEST_ROWS:
        raise MatlensError(
            f"Too few rows: {count} can be used ({len(rows.excluded)} left out), and a study needs "
            f"at least {FEWEST_ROWS}. Add rows that have a value of {header!r}."
        )
    values, sizes = np.unique(rows.measured, return_counts=True)
    if len(values) == 1 or (target.classify and sizes.min() < FEWEST_PER_CLASS):
        fault = (
            f"nearly one class: each needs at least {FEWEST_PER_CLASS} rows"
            if target.classify
            else f"constant, at {values[0]:g}"
        )
        raise MatlensError(f"In the usable rows the target {header!r} is {fault}. Add other rows.")
    if rows.samples.identities().max() == 0:
        raise MatlensError(
            f"Every row has the same inputs. Name the columns that vary with {option('feature')}."
        )


def row_order(rows: Rows, options: Options) -> np.ndarray:
    """Their `canonical_order`."""
    return canonical_order(rows.samples, rows.measured, _named_groups(rows, options)[1])


def group_rows(rows: Rows, order: np.ndarray, options: Options) -> Grouping:
    """The rows' groups, as they are found in that ``order``."""
    grouping = _grouping(rows.reordered(order), options)
    return replace(grouping, groups=grouping.groups[np.argsort(order)])


def _named_groups(rows: Rows, options: Options) -> tuple[str | None, np.ndarray | None]:
    if options.group is None:
        return None, None
    header = find_column(rows.frame, options.group, "group")
    return header, label_groups(rows.frame[header])


def _grouping(rows: Rows, options: Options) -> Grouping:
    group, codes = _named_groups(rows, options)
    if codes is None:
        grouping = make_grouping(rows.samples, options.split, options.folds)
    else:
        grouping = Grouping("group", codes, f"values of {group}")
    count = len(np.unique(grouping.groups))
    if count < options.folds:
        formula = rows.samples.layout.roles.formula
        remedy = f"Use {option('folds', count)}, or" if count > 1 else "Use"
        held = f"only {count} {grouping.unseen}" if count > 1 else f"no two {grouping.unseen}"
        raise MatlensError(
            f"There are {held} to hold out, too few for {options.folds} folds. {remedy} another "
            f"{option('split')} or {option('group')}."
            + (f" The column of formulas is {formula!r}." if formula else "")
        )
    return grouping


def with_folds(problem: Problem, grouping: Grouping, folds: np.ndarray) -> Problem:
    """The problem split so. Every fold must leave something to learn."""
    rows, target, compositions = problem.rows, problem.target, problem.rows.samples.compositions
    if grouping.kind == "element" and compositions is not None:
        pairs = element_folds(compositions, grouping.groups, folds)
    else:
        pairs = fold_pairs(folds)
    for fold, (train, _) in enumerate(pairs, 1):
        if len(train) < FEWEST_ROWS // 2 or np.ptp(rows.measured[train]) == 0:
            left = f"only {len(train)} rows" if len(train) < FEWEST_ROWS // 2 else "one value"
            raise MatlensError(
                f"Holding out the {grouping.unseen} of fold {fold} leaves {left} of "
                f"{target.feature.key!r} to learn from. Use more {option('folds')} or another "
                f"{option('split')}."
            )
    return replace(problem, grouping=grouping, folds=folds, pairs=pairs)
