"""A prediction as the user types, with its reasons and its measured neighbours."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from nicegui import background_tasks, html

from matlens.app import widgets
from matlens.app.controls import Form, ask_library
from matlens.app.grid import cell_text, grid
from matlens.app.option_words import Control
from matlens.app.widgets import Latest, box, notice, text
from matlens.app.workspace import Workspace
from matlens.errors import MatlensError
from matlens.models.model import Model
from matlens.models.neighbours import nearest_rows
from matlens.models.queries import (
    formula_rows,
    of_called,
    readable_samples,
    typical_inputs,
    with_conditions,
)
from matlens.report.contributions import common_format, contribution_table
from matlens.studies.preview import percentages
from matlens.tables.inputs.samples import Samples

_BY_WEIGHT = "By weight, write as in Fe-18Cr-8Ni (wt%)"


def condition_controls(models: list[Model]) -> dict[str, Control]:
    """A field for each input but the formula: a choice of labels, or else free text."""
    controls = {}
    for model in models:
        labels = zip(model.layout.roles.categories, model.layout.categories, strict=False)
        levels = {name: {level: level for level in known.levels} for name, known in labels}
        for name in model.conditions:
            controls[name] = Control(name, "Not given" * (name in levels), choices=levels.get(name))
    return controls


async def predict_tab(workspace: Workspace, study: str, models: list[Model]) -> None:
    """The prediction comes first, and the slower explanation follows it."""
    formula, conditions = typical_inputs(models)
    values = workspace.form("predict", study)
    values.setdefault("formula", formula)
    settings = workspace.form("predict", study, "set")
    controls, takes_formula = condition_controls(models), formula is not None
    for name in controls:
        settings.setdefault(name, conditions.get(name, ""))
    samples: list[Samples] = []

    async def answer() -> None:
        typed = [values["formula"].strip()] if takes_formula else []
        given = {name: settings[name] for name in controls}
        reasons.classes("stale")
        samples.clear()
        try:
            found = [] if typed == [""] else await ask_library(_assess, models, typed, given)
        except MatlensError as error:
            with verdicts.clear():
                notice(str(error), "warning", "No prediction yet")
        else:
            samples.extend(sample for sample, _ in found)
            with verdicts.clear():
                for model, (_, verdict) in zip(models, found, strict=False):
                    _show_verdict(model, verdict)
                if not found:
                    notice(f"Type a formula, such as {formula}.")
        read = samples[0].compositions if samples else None
        understood.text = "" if read is None else f"Read as {percentages(read)[0]} (atomic %)."
        with command.clear():
            if samples:
                options = {"set": given} if given else {}
                widgets.command_line(workspace.command("explain", [study, *typed], options))
        if not answering.outdated:
            background_tasks.create(explaining())

    async def explain() -> None:
        pairs = list(zip(models, samples, strict=False))
        try:
            found = [await ask_library(_reasons, *pair) for pair in pairs]
        except MatlensError as error:
            with reasons.clear().classes(remove="stale"):
                notice(str(error), "error")
            return
        if not explaining.outdated and not reasons.is_deleted:
            with reasons.clear().classes(remove="stale"):
                for model, parts in zip(models, found, strict=False):
                    _show_reasons(model, *parts, len(models) > 1)

    answering, explaining = Latest(answer), Latest(explain)
    with box("sides"):
        with box("stack pinned"):
            if takes_formula:
                hint = _BY_WEIGHT if models[0].layout.roles.alloy else ""
                field = Form(values, answering).field("formula", Control("Formula", hint=hint))
                field.classes("formula").props("autofocus")
            understood = text("", "muted small")
            for name, control in controls.items():
                Form(settings, answering).field(name, control)
        with box():
            verdicts, reasons, command = box("verdicts").props("role=status"), box(), box()
    with verdicts:
        widgets.waiting("Loading the model…")
    await answering()


def _assess(
    models: list[Model], formulas: list[str], conditions: Mapping[str, str]
) -> list[tuple[Samples, dict[Any, Any]]]:
    frame = with_conditions(models, formula_rows(formulas), conditions).frame
    pairs = [(model, readable_samples(model, frame)) for model in models]
    return [(sample, model.assess(sample).to_dict("records")[0]) for model, sample in pairs]


def _show_verdict(model: Model, verdict: dict[Any, Any]) -> None:
    feature, classes = model.target.feature, model.target.classes
    with box("verdict"):
        text(f"{feature.name}, by the {model.kind} model", "muted")
        if classes:
            text(str(verdict["prediction"]), "value")
            chances = {c: verdict.get(f"probability_{c}") for c in classes}
            chances = chances if len(classes) > 2 else {classes[1]: verdict["probability"]}
            text("Chance of " + ", ".join(f"{c}: {chance:.0%}" for c, chance in chances.items()))
        else:
            value, low, high = (cell_text(verdict[k], 3) for k in ("prediction", "lower", "upper"))
            text(f"{value} {feature.unit}", "value")
            text(f"90% interval: {low} to {high} {feature.unit}")
        if verdict["in_domain"]:
            text("Within the model's domain.", "inside")
        else:
            text(f"Outside the model's domain: {verdict['note']}.", "outside")
        for caution in model.cautions:
            text(caution, "outside")


def _reasons(model: Model, sample: Samples) -> tuple[pd.DataFrame, str, pd.DataFrame]:
    called = model.estimate(sample)["prediction"].iloc[0]
    explanation, target = of_called(model, model.explain(sample), called)
    subject = f"the chance of {target.classes[1]}" if target.classes else "the prediction"
    caption = (
        f"What moves {subject} from its mean, {cell_text(explanation.base, 3)} "
        f"({'exact' if explanation.exact else 'approximate'} Shapley values)."
    )
    nearest = nearest_rows(model, sample).drop(columns="row").round({"distance": 2})
    return contribution_table(explanation, 0), caption, nearest


def _show_reasons(
    model: Model, steps: pd.DataFrame, caption: str, nearest: pd.DataFrame, named: bool
) -> None:
    subject = f": {model.target.feature.name}" * named
    changes, form = steps.iloc[1:-1], common_format(steps)
    largest = np.abs(changes["contribution"]).max() or 1.0
    with box("heading"):
        html.h2(f"Why{subject}")
        text(caption, "muted small")
    with box("bars"):
        for step, change, _ in changes.itertuples(index=False):
            text(step)
            side = "up" if change > 0 else "down"
            with box("track"):
                box(side).style(f"width: {50 * abs(change) / largest:.1f}%")
            text(f"{change:+z{form}}".replace("-", "−"), "number")
    html.h2(f"Nearest measured{subject}")
    grid(nearest)
