"""The one spreadsheet of a campaign: what was measured, what is under way, and what is untried."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from matlens.chemistry.identity import compound_keys, fingerprint
from matlens.chemistry.parts.part import of_kind
from matlens.errors import MatlensError
from matlens.planning.suggestions.advisor import FEWEST_MEASURED, Evidence
from matlens.planning.suggestions.geometry import Inputs, with_smooth_descriptors
from matlens.planning.suggestions.outcomes import Results
from matlens.studies.options import Options
from matlens.studies.problem import MOST_UNREADABLE, commonest_causes, input_roles
from matlens.tables.inputs.columns import input_column, is_identifier
from matlens.tables.inputs.encoding import encode, formula_cells, label_texts, learn_samples
from matlens.tables.inputs.roles import Roles, as_list
from matlens.tables.inputs.samples import Category, Layout, Samples
from matlens.tables.opening import Table
from matlens.tables.reading.cells import holds_numbers, is_blank
from matlens.wording import counted

_MOST_FAULTS = 5


@dataclass(frozen=True)
class Logbook:
    """A table, read. Rows are positions in it.

    Attributes
    ----------
    untried : the rows whose every target is blank
    rows, samples, keys, evidence : of each distinct row that was tried, in the order of its key
    notes : how the table was read
    labels : the index of a table that came as a DataFrame
    """

    table: Table
    results: Sequence[Results]
    untried: np.ndarray
    rows: np.ndarray
    samples: Samples
    keys: np.ndarray
    evidence: Evidence
    notes: list[str]
    labels: pd.Index | None = None

    def name(self, place: int) -> str:
        """What to call one of ``rows``: its formula if it has one, and its line."""
        source, row = self.table.source, self.rows[place]
        where = f"line {source.lines[row]}" if self.labels is None else f"row {self.labels[row]}"
        cells = formula_cells(source.frame.iloc[[row]], self.samples.layout.roles)
        return where if cells is None else f"{str(cells.iloc[0]).strip()}, {where}"


def read_logbook(
    table: Table, results: Sequence[Results], options: Options, listed: pd.DataFrame | None
) -> Logbook:
    """``listed`` is a separate table of candidates, if there is one."""
    source = table.source
    frame = source.sound_rows().reindex(source.frame.index)
    is_sound = ~np.isin(np.arange(len(frame)), list(source.faults))
    is_untried = np.logical_and.reduce([result.blank for result in results])
    has_result = np.logical_or.reduce([np.isfinite(result.values) for result in results])
    untried, tried = (np.flatnonzero(is_sound & rows) for rows in (is_untried, ~is_untried))
    headers = [result.target.feature.key for result in results]
    upcoming = frame.iloc[untried] if listed is None else listed
    whole = frame[is_sound]
    if listed is not None:
        whole = pd.concat([whole, listed[listed.columns.intersection(frame.columns)]])
    if not len(whole):
        raise MatlensError(
            f"{table.name} has no rows. Add one to show what the columns hold; its target may be "
            "blank."
        )
    whole = whole.reset_index(drop=True)
    roles = _roles(whole, upcoming, headers, options)
    # Only what was tried decides how rows are described, so that no candidate affects another.
    known = frame.iloc[tried].reset_index(drop=True)
    can_learn = has_result.sum() >= FEWEST_MEASURED
    samples, problems = learn_samples(known if can_learn else whole, roles)
    if samples.unlisted.any() or not can_learn:
        every = _with_every_label(samples, known if can_learn else whole)
        samples, problems = encode(known, every.layout)
    faults = {int(tried[row]): error for row, error in problems.items()}
    if len(faults) > max(1, MOST_UNREADABLE * len(tried)):
        raise MatlensError(commonest_causes(table.name, faults, source.lines, len(tried)))
    readable = np.setdiff1d(np.arange(len(tried)), list(problems))
    tried, samples = tried[readable], samples.take(readable)
    keys, firsts, groups = np.unique(row_keys(samples), return_index=True, return_inverse=True)
    samples = with_smooth_descriptors(samples.take(firsts))
    evidence = _merged(Inputs.of(samples), results, tried, groups)
    unusable = {**source.faults, **{row: str(error) for row, error in faults.items()}}
    for header, result in zip(headers, results, strict=True):
        unusable = {row: f"{header}: {why}" for row, why in result.faults.items()} | unusable
    notes = [
        _census(evidence, int(has_result[tried].sum())),
        _inputs_sentence(samples.layout, options),
    ]
    notes += [
        f"Line {source.lines[row]} gives no result: {unusable[row].rstrip('.')}."
        for row in sorted(unusable)[:_MOST_FAULTS]
    ]
    if len(unusable) > _MOST_FAULTS:
        notes.append(f"Nor do {counted(len(unusable) - _MOST_FAULTS, 'other line')}.")
    return Logbook(table, results, untried, tried[firsts], samples, keys, evidence, notes)


def row_keys(samples: Samples) -> np.ndarray:
    """A number per row that is equal for one recipe, even with 0.1 + 0.2 written for 0.3."""
    made_of = [part.members for part in of_kind(samples.parts, "column", "dopant")]
    made_of += [] if samples.compositions is None else [samples.compositions]
    numbers = samples.numbers.astype(np.float32).astype(float)
    return fingerprint(numbers, samples.categories, samples.unlisted, *map(compound_keys, made_of))


def _roles(
    frame: pd.DataFrame, upcoming: pd.DataFrame, targets: list[str], options: Options
) -> Roles:
    """A study's inputs, but that rows yet to be made show what is known beforehand.

    With no formula, a column that they leave blank is a result, and labels that they have count.
    """
    named = as_list(options.feature)
    ignored = [*as_list(options.ignore), *targets[1:]]
    roles = input_roles(frame, targets[0], None, replace(options, ignore=ignored))
    if not len(upcoming) or (roles.has_composition and not options.all_columns):
        return roles
    settled = {input_column(frame.columns, name) for name in [*named, *ignored, *targets]}
    found = {n: input_column(upcoming.columns, n) for n in frame if n not in settled}
    blanks = {n: np.ones(1) if c is None else is_blank(upcoming[c]) for n, c in found.items()}
    later = [name for name in roles.numbers if name in blanks and blanks[name].all()]
    labels = [
        name
        for name, blank in blanks.items()
        if not (roles.has_composition or blank.any() or name in roles.columns)
        and _holds_labels(frame[name])
    ]
    if not labels and len(later) in (0, len(roles.columns)):
        return roles
    chosen = replace(options, feature=[*named, *labels], ignore=[*ignored, *later])
    return input_roles(frame, targets[0], None, chosen)


def _holds_labels(column: pd.Series) -> bool:
    if holds_numbers(column) or is_identifier(str(column.name), column):
        return False
    return not is_blank(column).any() and 1 < column.nunique() <= len(column) / 2


def _with_every_label(samples: Samples, frame: pd.DataFrame) -> Samples:
    """A label that was tried once must still be told from one that never was."""
    layout = samples.layout
    own = [
        Category(category.name, tuple(sorted(set(label_texts(frame[header])) - {""})))
        for header, category in zip(layout.roles.categories, layout.categories, strict=False)
    ]
    categories = (*own, *layout.categories[len(own) :])
    return replace(samples, layout=replace(layout, categories=categories))


def _merged(
    inputs: Inputs, results: Sequence[Results], rows: np.ndarray, groups: np.ndarray
) -> Evidence:
    """Repeats become their mean, which is a bound only if they all are."""

    def sums(table: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(groups, np.nan_to_num(v), len(inputs)) for v in table])

    values = np.array([result.values[rows] for result in results])
    counts = sums(np.isfinite(values))
    means = np.where(counts > 0, sums(values) / np.maximum(counts, 1), np.nan)
    sides = np.trunc(sums(np.array([r.sides[rows] for r in results])) / np.maximum(counts, 1))
    squares = np.nansum((values.T - means[groups]) ** 2, axis=0)
    scatter = np.sqrt(squares / np.maximum((counts - 1).clip(0).sum(axis=0), 1))
    failed = np.asarray(sums(np.array([result.failed[rows] for result in results])).any(axis=1))
    return Evidence(inputs, means, sides, counts, scatter, failed & ~counts.any(axis=1))


def _census(evidence: Evidence, results: int) -> str:
    measured, failed = int(evidence.measured.sum()), int(evidence.failed.sum())
    others = {
        "more that repeat them": results - measured,
        "given as a bound": int(evidence.sides.any(axis=1).sum()),
        "pending or unreadable": len(evidence.failed) - measured - failed,
        "failed": failed,
    }
    rest = "".join(f"; {count:,} {what}" for what, count in others.items() if count)
    return f"The table has {counted(measured, 'measured row')}{rest}."


def _inputs_sentence(layout: Layout, options: Options) -> str:
    names = [*filter(None, [layout.roles.formula]), *layout.roles.conditions]
    heading = "Other inputs" if layout.roles.alloy or layout.roles.recipe else "Inputs"
    listed = [f"{heading}: {', '.join(names)}."] if names else []
    return " ".join([*layout.describe(options.basis is not None), *listed])
