"""Predicting a file, screening a space and choosing the next batch: each a form and a job."""

import base64
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nicegui import html

from matlens.app import widgets
from matlens.app.controls import Form, ask_library, filled
from matlens.app.grid import grid
from matlens.app.jobs import Job
from matlens.app.option_words import READING, Control, PageSpelling
from matlens.app.predict_tab import condition_controls
from matlens.app.widgets import address, box, button, folded, link, notice, text
from matlens.app.workspace import Values, Workspace
from matlens.errors import MatlensError
from matlens.models.model import Model
from matlens.models.queries import commonest_elements, typical_inputs
from matlens.planning.suggestions.campaign import Campaign
from matlens.planning.suggestions.logbook import Logbook
from matlens.planning.suggestions.outcomes import class_labels, holds_classes
from matlens.tables.inputs.columns import find_column
from matlens.tables.opening import open_table
from matlens.wording import counted

# Each target's classes; none for a number.
Aimed = dict[str, Sequence[Any]]
_ONLY_FOR_FITS = {"model", "method", "effort", "max_terms", "max_variables", "max_features"}
_ONLY_FOR_FITS |= {"split", "group", "folds", "test"}
_RESULT = re.compile(r"_(?=prediction|lower|upper|probability|measured)|(?<=probability)_")
_FILTERS = ("require", "ban", "neutral")
# Each source of candidates, with its own options.
_SOURCES = {
    "blank": ("Rows with no result yet", ()),
    "vary": ("Variations on the best so far", ()),
    "elements": ("Mixtures of elements", ("elements", "min_elements", "max_elements", "step")),
    "template": ("A template with free amounts", ("template", "step")),
    "candidates": ("The rows of a file", ()),
    "conditions": ("Combinations of the conditions", ()),
}
_AIMS = {"max": "As high as can be", "min": "As low as can be", "near": "Near a value"}
_AIMS |= {"range": "Within a range"}


class _Results:
    """The right side: the latest job of one form, which outlasts the page that started it.

    ``arguments`` are the keywords that the command takes by position.
    """

    def __init__(
        self,
        workspace: Workspace,
        function: str,
        owner: str,
        arguments: Sequence[str],
        request: Callable[[], dict[str, Any]],
    ) -> None:
        self._workspace, self._function, self._arguments = workspace, function, arguments
        self._key, self._request = f"{owner}/{function}", request
        self.values = workspace.form(function, owner)

    def show(self, invitation: str, download: str) -> None:
        """Put it on the page. ``download`` names the files that it offers."""
        self._box, self._invitation, self._download = box(), invitation, download
        self._refresh()

    def start(self) -> None:
        """Run what the form now asks for."""
        self.run(self._request())

    def run(self, keywords: dict[str, Any]) -> None:
        """Run a job in place of the last."""
        if earlier := self._workspace.jobs.get(self._key):
            earlier.cancel()
        self._workspace.jobs[self._key] = Job(self._function, keywords, PageSpelling())
        self._refresh()

    def _refresh(self) -> None:
        job = self._workspace.jobs.get(self._key)
        with self._box.clear():
            if job is None or job.cancelled:
                text(self._invitation, "empty")
            elif job.running:
                widgets.progress_panel(job, self._refresh)
            elif job.error:
                Form(self.values, self.start).trouble(job.error)
            else:
                self._show_outcome(job)

    def _show_outcome(self, job: Job) -> None:
        outcome = job.result
        with box("line spread"):
            html.h2(counted(len(outcome.table), "row") if len(outcome.table) else "Nothing to list")
            for ending, words in {"xlsx": "Download as a workbook", "csv": "As CSV"}.items():
                target = address("/result", job=self._key, ending=ending)
                if len(outcome.table):
                    link(words, target, "button", download=f"{self._download}.{ending}")
        if outcome.notes:
            notice(" ".join(outcome.notes), "small")
        if len(outcome.table):
            # A row's note and its measured value say the same.
            said = outcome.table.filter(regex="in_domain$|in_training$").columns
            shown = outcome.table.drop(columns=said).dropna(axis=1, how="all")
            # With a space, a header can take two lines.
            grid(shown.rename(columns=lambda name: _RESULT.sub(" ", str(name))))
        if outcome.figure:
            picture = f"data:image/svg+xml;base64,{base64.b64encode(outcome.figure).decode()}"
            html.img(src=picture, alt="A figure of this result")
        options = dict(job.keywords)
        arguments = [options.pop(name) for name in self._arguments]
        widgets.command_line(self._workspace.command(self._function, arguments, options))


def file_tab(workspace: Workspace, study: str, models: list[Model]) -> None:
    """Predict each row of a file."""

    def request() -> dict[str, Any]:
        rows = {"model": study, "rows": results.values["candidates"]}
        return rows | filled(results.values, READING) | conditions()

    def again() -> None:
        if results.values.get("candidates"):
            results.start()

    results = _Results(workspace, "predict", study, ("model", "rows"), request)
    with box("sides"):
        with box():
            _file_field(results.values, results.start)
            controls = condition_controls(models)
            with folded("Conditions that the file lacks") if controls else box():
                conditions = _conditions(workspace.form("predict", study, "all"), controls)
                if controls:
                    button("Predict again", again)
        needs = ["a formula"] * any(model.needs_composition for model in models) + [*controls]
        results.show(
            f"Drop a table whose rows each have {', '.join(needs)}. Every row comes back with its "
            "prediction beside it.",
            "predictions",
        )


def screen_tab(workspace: Workspace, study: str, models: list[Model]) -> None:
    """Rank a space of candidates by the study's models."""

    def request() -> dict[str, Any]:
        rest = filled(results.values, more)
        return {"model": study, **space(), **conditions(), **goals(), **rest}

    results = _Results(workspace, "screen", study, ["model"], request)
    has_formulas = any(model.layout.roles.has_composition for model in models)
    more = ["top", "rank_by", "spacing", "extrapolate", *(_FILTERS if has_formulas else ())]
    with box("sides"):
        with box():
            targets: Aimed = {m.target.feature.label: m.target.classes or () for m in models}
            goals = _goals(results.values, targets)
            sources = ["elements", "template"] if has_formulas else ["conditions"]
            if "elements" not in results.values and (common := commonest_elements(models[0])):
                results.values.update(elements=", ".join(common), max_elements=len(common))
            space = _space(results.values, [*sources, "candidates"])
            controls = {
                name: replace(control, many=True, blank="")
                if control.choices
                else replace(control, blank="300, or 300,600, or 300:900:100")
                for name, control in condition_controls(models).items()
            }
            settings = workspace.form("screen", study, "set")
            for name, value in typical_inputs(models)[1].items():
                if name in controls:
                    settings.setdefault(name, [value] if controls[name].many else value)
            conditions = _conditions(settings, controls)
            button("Screen", results.start, main=True)
            with folded("More options"):
                Form(results.values).add(*more)
        results.show(
            "Say what you are looking for and where to look, then press “Screen”. The best "
            "candidates will be listed here.",
            "shortlist",
        )


async def next_batch_tab(
    workspace: Workspace, owner: str, table: str, options: Mapping[str, Any]
) -> None:
    """Choose what to make next, from the table as it is now. ``options`` are a study's."""
    inputs = {name: value for name, value in options.items() if name not in _ONLY_FOR_FITS}
    message = widgets.waiting("Reading the table…")
    try:
        targets, logbook = await ask_library(_read_campaign, workspace.table(table), inputs)
    except MatlensError as error:
        notice(str(error), "error", "The next batch is chosen from the table, which cannot be used")
        text("Bring the table and check its columns; its own screen has “Next batch” too.")
        link("Bring a table", "/", "button")
        return
    finally:
        message.delete()
    roles = logbook.samples.layout.roles

    def request() -> dict[str, Any]:
        rest = filled(results.values, ["batch", *more])
        return {"table": table, **inputs, **goals(), **space(), **conditions(), **rest}

    def replay() -> None:
        batch = filled(results.values, ["batch"])
        results.run({"table": table, **inputs, **goals(), **batch, "replay": True})

    results = _Results(workspace, "suggest", owner, ["table"], request)
    more = ["limit", *(_FILTERS if roles.has_composition else ())]
    sources = ["blank"] * bool(len(logbook.untried)) + ["vary"]
    sources += ["elements", "template"] if roles.has_composition else ["conditions"]
    with box("sides"):
        with box():
            goals = _goals(results.values, targets)
            space = _space(results.values, [*sources, "candidates"])
            Form(results.values).add("batch")
            button("Suggest", results.start, main=True)
            with folded("Conditions and limits"):
                controls = {name: Control(name, "Not fixed") for name in roles.conditions}
                conditions = _conditions(workspace.form("suggest", owner, "set"), controls)
                Form(results.values).add(*more)
            with folded("Would this have helped?"):
                text("See how soon it would have found your best rows, against random choice.")
                button("Replay my table", replay)
        results.show(
            "Say what you are looking for, and press “Suggest”. Make those samples, add their "
            "results to your table, and bring it again for the batch after that.",
            "next-batch",
        )


def _read_campaign(table: str, options: dict[str, Any]) -> tuple[Aimed, Logbook]:
    frame = open_table(table, options.get("sheet"), options.get("encoding")).source.frame
    targets: Aimed = {}
    for header in options["target"]:
        column = frame[find_column(frame, header, "target")]
        task = options.get("task", "classes" if holds_classes(column, False) else "values")
        targets[header] = list(class_labels(column).values()) if task == "classes" else []
    goals = [str(classes[0]) if classes else "max" for classes in targets.values()]
    return targets, Campaign(table, goal=goals, **options).logbook


def _goals(values: Values, targets: Aimed) -> Callable[[], dict[str, Any]]:
    """Fields for each target's goal, and what reads them."""
    html.h3("What are you looking for?")
    readers = [_goal(values, name, classes) for name, classes in targets.items()]
    if len(targets) > 1:
        Form(values).add("score")

    def read() -> dict[str, Any]:
        goals = [reader() for reader in readers]
        if score := filled(values, ["score"]):
            return score | {"goal": [goal if ":" in goal else ":" for goal in goals]}
        return {"goal": goals}

    return read


def _goal(values: Values, name: str, classes: Sequence[Any]) -> Callable[[], str]:
    form, key = Form(values, lambda: show_ends()), f"{name}: "
    aims = {str(label): f"Likely to be {label}" for label in classes} or _AIMS
    if values.get(key + "aim") not in aims:
        values[key + "aim"] = next(iter(aims))
    form.field(key + "aim", Control(name, choices=aims))
    ends = box("pair")

    def show_ends() -> None:
        names = {"near": ["Value"], "range": ["From", "To"]}.get(values[key + "aim"], [])
        with ends.clear():
            for name in names:
                Form(values).field(key + name, Control(name))

    def read() -> str:
        aim, value, low, high = (values.get(key + n, "") for n in ("aim", "Value", "From", "To"))
        return str({"near": value, "range": f"{low}:{high}"}.get(aim, aim))

    show_ends()
    return read


def _space(values: Values, sources: list[str]) -> Callable[[], dict[str, Any]]:
    """Fields for where the candidates come from, and what reads them."""
    html.h3("Where to look")
    if values.get("source") not in sources:
        values["source"] = sources[0]
    choices = {source: _SOURCES[source][0] for source in sources}
    Form(values, lambda: show_fields()).field("source", Control("Candidates", choices=choices))
    fields = box("pair first-wide")

    def show_fields() -> None:
        with fields.clear():
            Form(values).add(*_SOURCES[values["source"]][1])
            if values["source"] == "candidates":
                with box():
                    _file_field(values, lambda: None)

    def read() -> dict[str, Any]:
        source = values["source"]
        if source == "candidates":
            return filled(values, [source, *READING])
        return {"vary": True} if source == "vary" else filled(values, _SOURCES[source][1])

    show_fields()
    return read


def _file_field(values: Values, received: Callable[[], Any]) -> None:
    def keep(path: str) -> None:
        values.update(candidates=path, sheet=None, encoding=None)
        name.text = Path(path).name
        received()

    widgets.drop_zone("Drop a table here", keep)
    name = text(Path(values.get("candidates", "")).name, "strong")


def _conditions(values: Values, controls: dict[str, Control]) -> Callable[[], dict[str, Any]]:
    """A field for each condition, and what reads them as the option ``set``."""
    for name, control in controls.items():
        Form(values).field(name, control)

    def read() -> dict[str, Any]:
        given = filled(values, controls).items()
        settings = {n: value if isinstance(value, str) else ",".join(value) for n, value in given}
        return {"set": settings} if settings else {}

    return read
