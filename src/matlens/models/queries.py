"""Asking a study's models about a user's rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from matlens.chemistry.symbols import SYMBOLS
from matlens.errors import MatlensError
from matlens.models.model import Explanation, Model
from matlens.models.several import joined, prefixes
from matlens.spelling import option
from matlens.tables.inputs.columns import check_conditions, input_column
from matlens.tables.inputs.encoding import beside, encode
from matlens.tables.inputs.samples import Samples
from matlens.tables.inputs.target import Target
from matlens.tables.opening import frame_source
from matlens.tables.reading.reader import Source


def formula_rows(formulas: Sequence[str]) -> Source:
    """A row for each formula; with none, one row that has no columns yet."""
    if not formulas:
        return frame_source(pd.DataFrame(index=range(1)))
    return frame_source(pd.DataFrame({"formula": pd.Series(formulas, dtype=object)}))


def read_settings(texts: Sequence[str], headers: Sequence[str], sweeps: bool) -> dict[str, str]:
    """Each ``COL=VALUE``. A name that is set twice ``sweeps`` over both, or keeps the last."""
    values: dict[str, str] = {}
    for text in texts:
        # A header and a label may both hold "=".
        names = [text[:place] for place, letter in enumerate(text) if letter == "="][::-1]
        if not names:
            raise MatlensError(
                f"{option('set')} {text!r} has no value. Write it as "
                f"{option('set', {'COL': ...}, 'COL=VALUE')}."
            )
        typed = next((name for name in names if input_column(headers, name)), names[0])
        name, value = typed.strip(), text[len(typed) + 1 :]
        values[name] = f"{values[name]},{value}" if sweeps and name in values else value
    return values


def with_conditions(models: Sequence[Model], source: Source, values: Mapping[str, str]) -> Source:
    """The rows with a constant column for each of ``values``. No model may then lack an input."""
    headers = list(source.frame)
    columns = {input_column(headers, name) or name: value for name, value in values.items()}
    needed = (name for model in models for name in model.conditions)
    check_conditions(list(dict.fromkeys([*headers, *columns])), needed)
    return replace(source, frame=source.frame.assign(**columns), text=source.text.assign(**columns))


def predicted_rows(models: Sequence[Model], source: Source) -> tuple[pd.DataFrame, list[str]]:
    """The rows as typed beside each model's predictions, and what must be said of them."""
    results = [model.predict_table(source.frame) for model in models]
    notes = [text for model in models for text in model.cautions]
    if unreadable := max(int(result["prediction"].isna().sum()) for result in results):
        notes.append(
            f"{unreadable} of {len(source.frame)} rows could not be read; their note says why."
        )
    return beside(source.text, joined(results, prefixes(models))), notes


def of_called(model: Model, explanation: Explanation, called: object) -> tuple[Explanation, Target]:
    """What is explained. Of several classes, that is the probability of the one that was called."""
    place = model.target.place_of(called) if model.target.multiclass else None
    if place is None:
        return explanation, model.target
    return explanation.of_class(place), model.target.against_rest(place)


def readable_samples(model: Model, frame: pd.DataFrame) -> Samples:
    """The rows as the model reads them. The first that it cannot read raises its own error."""
    samples, problems = encode(frame, model.layout, model.unused)
    if problems:
        raise problems[min(problems)]
    return samples


def typical_inputs(models: Sequence[Model]) -> tuple[str | None, dict[str, str]]:
    """A training row of middling value, as it could be typed: any formula, and its conditions."""
    training, roles = models[0].training, models[0].layout.roles
    is_full = ~np.isnan(training.numbers).any(axis=1) & (training.categories >= 0).all(axis=1)
    rows = np.flatnonzero(is_full | ~is_full.any())
    row = rows[np.argsort(training.measured[rows], kind="stable")[len(rows) // 2]]
    numbers = zip(roles.number_columns, training.numbers[row], strict=True)
    conditions = {name: "" if np.isnan(value) else f"{value:g}" for name, value in numbers}
    labels = zip(models[0].layout.categories, training.categories[row], strict=True)
    for name, (category, code) in zip(roles.label_columns, labels, strict=True):
        conditions[name] = [*category.levels, ""][code]
    return None if training.formulas is None else str(training.formulas[row]), conditions


def commonest_elements(model: Model) -> list[str]:
    """The five elements that most of its training rows have, by atomic number."""
    if (compositions := model.training.compositions) is None:
        return []
    numbers = pd.Series(compositions.elements[compositions.elements > 0]).value_counts().index
    return [SYMBOLS[number] for number in sorted(numbers[:5])]
