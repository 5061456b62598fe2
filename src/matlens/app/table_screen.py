"""A table before any fit: choose its columns, and see how it is read."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from nicegui import html, ui

from matlens.app import widgets
from matlens.app.controls import Form, ask_library, filled
from matlens.app.grid import MOST_ROWS, grid
from matlens.app.option_words import READING
from matlens.app.planning_tabs import next_batch_tab
from matlens.app.widgets import Latest, address, box, button, folded, link, notice, text
from matlens.app.workspace import Workspace
from matlens.errors import MatlensError
from matlens.studies.preview import Preview, preview_study
from matlens.tables.inputs.columns import formula_columns
from matlens.tables.opening import Table, open_table
from matlens.wording import counted

_PAIR = ("pair_names", "pair_amounts")
_MORE = {
    "The target": ("task", "log_target", "positive"),
    "The models": ("model", "method", "max_terms", "max_variables", "max_features"),
    "Validation": ("split", "group", "folds", "seed", "test"),
    "Formulas and text": ("formula", "basis", "balance", "define", "encoding"),
    "Dopants": ("dopant", "dopant_charge", "dopant_amount"),
    "Components in pairs of columns": _PAIR,
}
_OPTIONS = ("sheet", "effort", *(n for names in _MORE.values() if names != _PAIR for n in names))
# Typed numbers are shown whole.
_FIGURES = 7


async def show(workspace: Workspace, name: str, tab: str, ready: Callable[[], None]) -> None:
    """The screen of a table; or the question that must be answered before it can be read."""
    values = workspace.form("tables", workspace.table(name))
    reading = Form(values, ui.navigate.reload)
    try:
        table = await ask_library(_open, name, values.get("sheet"), values.get("encoding"))
    except MatlensError as error:
        ready()
        html.h1(Path(name).name)
        reading.trouble(error)
        with box("narrow stack"):
            reading.answered()
        link("Bring another table", "/")
        return
    ready()
    chooser = _Chooser(workspace, table)
    with box("heading"):
        html.h1(table.dataset.description if table.dataset else Path(name).name)
        rows, columns = table.source.frame.shape
        credit = f" · {table.dataset.credit}" if table.dataset else ""
        text(f"{counted(rows, 'row')}, {counted(columns, 'column')}{credit}", "muted")
    here = partial(address, "/table", name=name)
    titles = {"fit": "Check and fit", "next": "Next batch"}
    widgets.tabs({title: here(tab=key) for key, title in titles.items()}, titles.get(tab, ""))
    if tab != "next":
        await chooser.show()
    elif (options := chooser.options()).get("target"):
        await next_batch_tab(workspace, name, name, options)
    else:
        notice("First tick the column that you want to improve.")
        link("Choose the columns", here(), "button main")


def _open(name: str, sheet: str | None, encoding: str | None) -> Table:
    changed = Path(name).stat().st_mtime_ns if Path(name).is_file() else 0
    return _cached_table(name, sheet or None, encoding or None, changed)


@lru_cache(maxsize=1)
def _cached_table(name: str, sheet: str | None, encoding: str | None, changed: int) -> Table:
    return open_table(name, sheet, encoding)


class _Chooser:
    """The choices at the left, and at the right what the library makes of them.

    The form's ``inputs`` hold only the ticks that differ from what the library chose.
    """

    def __init__(self, workspace: Workspace, table: Table) -> None:
        self._workspace, self._table = workspace, table
        self._columns = list(table.source.frame)
        self._values = workspace.form("tables", table.name)
        self._values.setdefault("target", [table.dataset.target] if table.dataset else [])
        self._inputs = workspace.form("tables", table.name, "inputs")
        self._refresh = Latest(self._preview)
        others = [path.as_posix() for path in workspace.tables() if path != Path(table.name)]
        self._form = Form(self._values, self._refresh, self._columns, others)
        self._ticks: dict[str, tuple[ui.element, ui.element]] = {}
        self._used: set[str] = set()

    def options(self) -> dict[str, Any]:
        """The keywords of `matlens.study`."""
        targets = [name for name in self._values["target"] if name in self._columns]
        ticks = {n: on for n, on in self._inputs.items() if n in self._columns and n not in targets}
        added = [name for name in ticks if ticks[name]]
        if added and self._table.dataset:
            # Naming any input replaces those that a data set brings.
            own = self._table.dataset.features
            added += [name for name in own if name not in [*ticks, *targets]]
        named = {"target": targets, "feature": added, "ignore": [n for n in ticks if not ticks[n]]}
        pairs = zip(*(self._values.get(name) or [] for name in _PAIR), strict=False)
        named["pair"] = [list(pair) for pair in pairs]
        return filled(named, named) | filled(self._values, _OPTIONS)

    async def show(self) -> None:
        """Build both sides."""
        self._used = set(await ask_library(formula_columns, self._table.source.frame))
        with box("sides"):
            with box():
                self._answered = box()
                self._column_list()
                self._form.add("effort")
                self._fit = button("Fit models", self._start, main=True).props("disabled")
                self._more = folded("More options")
            self._result = box()
        self._asked: list[str] | None = None
        with self._result:
            widgets.waiting("Checking the rows…")
        await self._refresh()

    def _column_list(self) -> None:
        with box("columns"):
            for title in ("Column", "Predict", "Input"):
                text(title, "strong head")
            for name in self._columns:
                text(name)
                self._ticks[name] = (
                    self._tick(f"Predict {name}", partial(self._toggle_target, name)),
                    self._tick(f"Input {name}", partial(self._toggle_input, name)),
                )
        self._show_ticks()

    @staticmethod
    def _tick(label: str, action: Callable[[], Any]) -> ui.element:
        return html.input_(type="checkbox", **{"aria-label": label}).on("change", action, args=[])

    async def _toggle_target(self, name: str) -> None:
        targets = list(self._values["target"])
        self._values["target"] = [n for n in [*targets, name] if n != name or n not in targets]
        await self._refresh()

    async def _toggle_input(self, name: str) -> None:
        if name not in self._inputs:
            self._inputs[name] = name not in self._used
        elif self._inputs.pop(name):
            self._used.discard(name)
        else:
            self._used.add(name)
        await self._refresh()

    def _show_ticks(self) -> None:
        targets = self.options().get("target", [])
        for name, (predict, use) in self._ticks.items():
            # What is an input by default is known only once there is a target.
            is_open = bool(targets) and name not in targets
            is_input = is_open and self._inputs.get(name, name in self._used)
            for tick, state in (
                (predict, {"checked": name in targets}),
                (use, {"checked": is_input, "disabled": not is_open}),
            ):
                if any(tick.props.get(key) != value for key, value in state.items()):
                    tick.props.update(state)

    def _show_options(self) -> None:
        """Again only after a new answer, so that no field loses the keyboard."""
        if self._asked == list(self._values.get("asked", {})):
            return
        with self._answered.clear():
            self._asked = self._form.answered()
        with self._more.clear():
            for title, names in _MORE.items():
                with folded(title, bool(filled(self._values, set(names) - set(self._asked)))):
                    self._form.add(*(name for name in names if name not in self._asked))
        self._read_as = filled(self._values, READING)

    async def _preview(self) -> None:
        self._show_options()
        if filled(self._values, READING) != self._read_as:
            ui.navigate.reload()
            return
        self._show_ticks()
        self._fit.props("disabled")
        self._result.classes("stale")
        options = self.options()
        try:
            previews = await ask_library(partial(preview_study, self._table, MOST_ROWS, **options))
        except MatlensError as error:
            with self._result.clear().classes(remove="stale"):
                self._show_trouble(error)
            return
        if self._refresh.outdated:
            return
        self._values["target"] = [preview.problem.target.feature.key for preview in previews]
        self._used = {n for p in previews for n in p.problem.rows.samples.layout.roles.columns}
        self._show_ticks()
        self._fit.props(remove="disabled")
        with self._result.clear().classes(remove="stale"):
            for preview in previews:
                _show_preview(preview, len(previews) == 1)
            name, options = self._table.name, self.options()
            options["out"] = self._workspace.folder_for(name, options)
            widgets.command_line(self._workspace.command("fit", [name], options))

    def _show_trouble(self, error: MatlensError) -> None:
        if "target" in error.asks:
            with box("notice question"):
                html.h2("What do you want to predict?")
                text("Tick one column or more under “Predict”, at the left.")
        else:
            self._form.trouble(error)
        html.h2("The table as it was typed")
        grid(self._table.source.text)

    def _start(self) -> None:
        name, options = self._table.name, self.options()
        folder = self._workspace.folder_for(name, options)
        self._workspace.fit(folder, name, options)
        ui.navigate.to(address("/study", name=folder))


def _show_preview(preview: Preview, alone: bool) -> None:
    problem = preview.problem
    target, used, left = problem.target, len(problem.rows.lines), len(problem.rows.excluded)
    kind = f"one of {len(target.classes)} classes" if target.classes else "a number"
    share = f"{used:,} of {used + left:,}" if left else f"All {used:,}"
    with box("heading"):
        html.h2(f"{share} rows can be used for {target.feature.label}")
        text(
            f"It is predicted as {kind}{', by way of its logarithm' * target.log}, and checked on "
            f"{problem.grouping.unseen} that the models have not seen. {' '.join(preview.notes)}",
            "muted",
        )
    for finding in preview.findings:
        if finding.serious:
            notice(finding.text, "warning", finding.title)
    with box() if alone else folded("The rows as they were read"):
        grid(preview.rows, 8, used, _FIGURES)
    if left:
        with folded(f"{counted(left, 'row')} left out, and why", alone):
            grid(preview.excluded, 5, left, _FIGURES)
    if not preview.findings:
        text("The audit found nothing to mend.", "muted")
    for finding in preview.findings:
        with folded(f"Audit: {finding.title}"):
            text(finding.text)
            if len(finding.details):
                grid(finding.details, 5)
