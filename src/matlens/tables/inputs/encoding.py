"""From a table to `Samples`."""

import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.descriptors.dopants import dopant_role, ion_label
from matlens.chemistry.descriptors.feature import Feature
from matlens.chemistry.descriptors.matrix import offered_names
from matlens.chemistry.elements import element_table
from matlens.chemistry.formulas.parsing import parse_many
from matlens.chemistry.parts.part import Part
from matlens.chemistry.parts.species import known_species
from matlens.errors import FormulaError, MatlensError
from matlens.spelling import option
from matlens.tables.inputs.columns import find_column, input_column, is_condition
from matlens.tables.inputs.dopant_cells import names_dopant, read_dopant
from matlens.tables.inputs.formula_parts import formula_parts, with_formula_parts
from matlens.tables.inputs.part_columns import column_part, part_labels
from matlens.tables.inputs.roles import Roles, all_column_roles, find_formula_column
from matlens.tables.inputs.samples import Category, Layout, Samples
from matlens.tables.inputs.temperatures import find_temperature
from matlens.tables.inputs.units import unit_of
from matlens.tables.inputs.variable_columns import with_variables
from matlens.tables.reading.cells import label_texts, to_numbers
from matlens.tables.reading.numbers import Unreadable

# Rarer labels count as unseen.
MAX_LEVELS = 100
# Among more labels than this, one that a single row has is a name or a date, not a kind.
_FEW_LEVELS = 10
# A column is one of names if it has this many rows without a level for each row with one.
_MOST_UNLISTED = 4
# Trees compare in single precision, and squares of larger values overflow it.
MAX_MAGNITUDE = 1e36
Problems = dict[int, MatlensError]


def from_arrow(X: Any) -> Any:
    """A table of polars, pyarrow or the like as a DataFrame with its names; else ``X`` itself."""
    is_table = hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns")
    return pa.table(X).to_pandas() if is_table and not isinstance(X, pd.DataFrame) else X


def as_frame(X: Any) -> pd.DataFrame:
    """Formulas, a DataFrame or a 2-D array, as a DataFrame with text headers and a plain index."""
    X = from_arrow(X)
    if not isinstance(X, pd.DataFrame):
        X = [X] if isinstance(X, str | Mapping) else X
        if is_formula_list(X):
            return pd.DataFrame({"formula": pd.Series(list(X), dtype=object)})
        X = pd.DataFrame(X if isinstance(X, np.ndarray) else list(X)).add_prefix("x")
    frame = X.rename(columns=str).reset_index(drop=True)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise MatlensError(f"Two columns are called {repeated!r}. Rename one.")
    return frame


def is_formula_list(X: Any) -> bool:
    """Whether ``X`` is a flat sequence of formulas, as text or as compositions."""
    if getattr(X, "ndim", 1) != 1 or not hasattr(X, "__iter__"):
        return False
    return any(
        isinstance(item, str) or hasattr(item, "get_el_amt_dict") or type(item) is dict
        for item in X
    )


def beside(typed: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """The rows as typed, then new columns. An input named like a result gets "input_" in front."""
    taken = {}
    for name in typed.columns.intersection(results.columns):
        taken[name] = f"input_{name}"
        while taken[name] in typed:
            taken[name] = f"input_{taken[name]}"
    return pd.concat([typed.rename(columns=taken), results], axis=1)


def make_samples(X: Any, *columns: Any, **named: Any) -> Samples:
    """Samples from formulas, a DataFrame or an array, with the roles of `all_column_roles`."""
    frame = as_frame(X)
    samples, problems = learn_samples(frame, all_column_roles(frame, *columns, **named))
    raise_first(problems)
    return samples


def raise_first(problems: Problems) -> None:
    """Stop at the first row that could not be read."""
    if problems:
        row, error = min(problems.items())
        more = f" {len(problems) - 1} more rows cannot be read." if len(problems) > 1 else ""
        message = f"Row {row} (counting from 0): {error}{more}"
        if isinstance(error, FormulaError):
            raise FormulaError(message, error.cause)
        raise MatlensError(message)


def learn_samples(frame: pd.DataFrame, roles: Roles) -> tuple[Samples, Problems]:
    """Encode a training table, taking the labels and elements of its layout from it."""
    numbers = [_number_feature(name) for name in roles.numbers]
    for slot, columns in enumerate(roles.dopants):
        role = dopant_role(slot)
        numbers.append(Feature(f"{role} charge", "", "dopant", dopant=slot))
        numbers += [Feature(f"{role} amount", "", "dopant", dopant=slot)] if columns.amount else []
    names = [feature.name for feature in numbers]
    # Headers that differ only in their units keep them.
    numbers = [replace(f, name=f.key, unit="") if names.count(f.name) > 1 else f for f in numbers]
    if roles.alloy:
        roles = replace(roles, alloy=roles.alloy.passing_over(frame))
    order = tuple(frame.columns[frame.columns.isin(roles.columns)])
    temperature = find_temperature(roles.numbers)
    layout = Layout(roles, tuple(numbers), (), element_table(), (), order, temperature)
    if roles.parts:
        layout = replace(layout, species=known_species(roles.define))
    return encode(frame, layout, learn=True)


def check_inputs_vary(samples: Samples) -> None:
    """Refuse a study in which some input could teach a model nothing."""
    roles, faults = samples.layout.roles, {}
    for name, values in zip(roles.numbers, samples.numbers.T, strict=False):
        if len(np.unique(values)) == 1:
            faults[name] = "is empty" if np.isnan(values[0]) else f"is constant, at {values[0]:g},"
    for place, name in enumerate(roles.categories):
        codes, unlisted = samples.categories[:, place], samples.unlisted[:, place]
        if name in roles.parts:
            continue
        if unlisted.sum() > _MOST_UNLISTED * (codes >= 0).sum():
            faults[name] = "has labels that seldom or never repeat, as names do,"
        elif len(np.unique(codes)) == 1:
            levels = samples.layout.categories[place].levels
            faults[name] = f"is constant, at {levels[0]!r}," if levels else "is empty"
    for name, fault in faults.items():
        raise MatlensError(
            f"The input {name!r} {fault} in the rows that can be used, so no model can learn from "
            f"it. Leave it out of {option('feature')}, or if it is not there, name it with "
            f"{option('ignore')}."
        )


def formula_cells(frame: pd.DataFrame, roles: Roles) -> pd.Series | None:
    """Each row's formula as text, if the model takes one and the table has or spells one."""
    others = frame.drop(columns=roles.conditions, errors="ignore")
    if roles.recipe and roles.recipe.appears_in(frame):
        return pd.Series(roles.recipe.formulas(frame, roles.define), frame.index, object)
    if not roles.has_composition or (roles.alloy and roles.alloy.appears_in(others)):
        return None
    name = roles.formula
    if name not in frame:
        found = find_formula_column(others, roles.define)
        name = found[0] if len(found) == 1 else input_column(frame.columns, name or "formula")
    if name is None:
        return None
    return with_variables(frame[name], frame, roles.variables, roles.define)


def encode(
    frame: pd.DataFrame, layout: Layout, unused: Collection[str] = (), learn: bool = False
) -> tuple[Samples, Problems]:
    """Encode rows for a fitted model. Rows with a problem hold placeholders.

    The inputs that the model leaves ``unused`` may be missing or unreadable.
    """
    roles, rows = layout.roles, len(frame)
    problems: Problems = {}

    def column(name: str) -> pd.Series:
        if name in unused and input_column(frame.columns, name) is None:
            return pd.Series(np.nan, frame.index)
        return frame[name if name in frame else find_column(frame.columns, name, "input")]

    is_needed = any(name not in unused for name in roles.composition_columns)
    compositions, cells = _compositions(frame, roles, problems, is_needed)
    if learn and compositions is not None:
        layout = with_formula_parts(layout, compositions, cells)
    numbers = [_numbers(column(n), {} if n in unused else problems) for n in roles.numbers]
    parts, labels = formula_parts(layout, compositions, cells, rows), []
    for name in roles.categories:
        is_named = name in roles.parts and input_column(frame.columns, name) is not None
        labels.append((unit_of(name)[0], (part_labels if is_named else label_texts)(column(name))))
        if name in roles.parts and layout.species:
            parts.append(column_part(*labels[-1], layout.species, roles.define))
    for slot, columns in enumerate(roles.dopants):
        elements, charges, amounts, reasons = read_dopant(
            column(columns.element),
            column(columns.charge),
            column(columns.amount) if columns.amount else None,
        )
        _note(problems, {} if columns.element in unused else reasons)
        ions, sizes = _ion_labels(elements, charges), [charges, amounts]
        parts.append(Part.of_ions(dopant_role(slot), "dopant", elements, charges))
        if input_column(frame.columns, columns.element) is None:
            # A dopant that was not asked for is unknown, not absent.
            ions[:], sizes = "", [np.full(rows, np.nan)] * 2
        numbers += sizes if columns.amount else sizes[:1]
        labels.append((dopant_role(slot), ions))
    _note(problems, unused_dopants(frame, roles))
    if learn:
        learned = (
            Category(name, _levels(texts, header in roles.parts or header not in roles.categories))
            for header, (name, texts) in zip(roles.label_columns, labels, strict=True)
        )
        layout = replace(layout, categories=tuple(learned))
    codes = [_codes(texts, c) for (_, texts), c in zip(labels, layout.categories, strict=True)]
    categories = _stack(codes, rows, np.int64)
    unlisted = _stack([texts != "" for _, texts in labels], rows, bool) & (categories < 0)
    values = _stack(numbers, rows, float)
    samples = Samples(layout, compositions, values, categories, unlisted, tuple(parts))
    if learn:
        names = offered_names(samples.materials, compositions is not None)
        layout = replace(layout, descriptor_names=names, parts=samples.materials.without_rows.parts)
        samples = replace(samples, layout=layout)
    return samples, problems


def unused_dopants(frame: pd.DataFrame, roles: Roles) -> dict[int, str]:
    """The rows that have a dopant in a column that the model does not use, with the reason."""
    remedy = f"To use it, repeat {option('dopant')} and {option('dopant_charge')} for that column."
    return {
        int(row): f"co-doped: {name!r} names a dopant that the model does not use. {remedy}"
        for name in roles.other_dopants
        if name in frame
        for row in names_dopant(frame[name]).nonzero()[0]
    }


def _stack(columns: list[np.ndarray], rows: int, dtype: Any) -> np.ndarray:
    return np.ascontiguousarray(np.array(columns, dtype=dtype).reshape(len(columns), rows).T)


def _note(problems: Problems, reasons: dict[int, str]) -> None:
    for row, reason in reasons.items():
        problems.setdefault(row, MatlensError(reason))


def _compositions(
    frame: pd.DataFrame, roles: Roles, problems: Problems, is_needed: bool
) -> tuple[Compositions | None, list[Any] | None]:
    """Each row's composition, and its formula where it is written out."""
    if (cells := formula_cells(frame, roles)) is not None:
        compositions, errors = parse_many(typed := cells.tolist(), roles.define)
        problems.update(errors)
        faulty = {row: cell for row in errors if isinstance(cell := typed[row], Unreadable)}
        problems.update({row: MatlensError(cell.reason) for row, cell in faulty.items()})
        return compositions, typed
    if roles.alloy is None or not roles.alloy.appears_in(frame):
        if is_needed:
            # This raises the error that lists the table's columns.
            find_column(frame.columns, roles.formula or "formula", "formula")
        return None, None
    compositions, reasons = roles.alloy.with_new_elements(frame).read(frame)
    _note(problems, reasons)
    return compositions, None


def bounded_numbers(column: pd.Series) -> tuple[np.ndarray, dict[int, str]]:
    """`to_numbers`, without the values that are too large to fit a model to."""
    values, reasons = to_numbers(column)
    huge = abs(values) > MAX_MAGNITUDE
    for row in huge.nonzero()[0]:
        reasons[int(row)] = f"{values[row]:g} is beyond ±{MAX_MAGNITUDE:g}. Use a larger unit."
    return np.where(huge, np.nan, values), reasons


def _numbers(column: pd.Series, problems: Problems) -> np.ndarray:
    values, reasons = bounded_numbers(column)
    _note(problems, {row: f"{column.name}: {reason}" for row, reason in reasons.items()})
    return values


def _number_feature(column: str) -> Feature:
    name, unit = unit_of(column)
    return Feature(name, unit, "condition" if is_condition(column) else "column", column)


def _ion_labels(elements: np.ndarray, charges: np.ndarray) -> np.ndarray:
    codes, ions = pd.MultiIndex.from_arrays([elements, charges]).factorize()
    return np.array([ion_label(*ion) if ion[0] else "none" for ion in ions], dtype=object)[codes]


def _levels(texts: np.ndarray, are_substances: bool) -> tuple[str, ...]:
    """The commonest spelling of each label that is worth a column."""
    counts = pd.Series(texts[texts != ""]).value_counts().sort_index()
    counts = counts.sort_values(ascending=False, kind="stable")
    labels = counts.groupby(counts.index.map(_folded), sort=False).agg(["idxmax", "sum"])
    if len(labels) > _FEW_LEVELS and not are_substances:
        labels = labels[labels["sum"] > 1]
    return tuple(sorted(labels["idxmax"][:MAX_LEVELS]))


def _codes(texts: np.ndarray, category: Category) -> np.ndarray:
    position = {_folded(level): code for code, level in enumerate(category.levels)}
    codes, distinct = pd.factorize(texts)
    return np.array([position.get(_folded(text), -1) for text in distinct], dtype=np.int64)[codes]


def _folded(label: str) -> str:
    """Cast and CAST are one label; short ones keep their case, for Co is not CO."""
    label = unicodedata.normalize("NFKC", label)
    return label.casefold().removesuffix(".") if len(label) > 2 else label
