"""A study: its progress while it runs, and then its report, its uses and its files."""

from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from nicegui import html, ui

from matlens.app import widgets
from matlens.app.controls import ask_library
from matlens.app.planning_tabs import file_tab, next_batch_tab, screen_tab
from matlens.app.predict_tab import predict_tab
from matlens.app.widgets import address, box, button, folded, link, notice, text
from matlens.app.workspace import Workspace, inside
from matlens.errors import MatlensError, quoted
from matlens.models.file import load_models, target_folders
from matlens.models.model import Model
from matlens.storage.protection import RESULTS, saved_results, saved_targets

_TABS = {
    "report": "Report",
    "predict": "Predict",
    "file": "Predict a file",
    "screen": "Screen",
    "next": "Next batch",
    "downloads": "Downloads",
}
# The report flows with the page, so that there is one thing to scroll.
_FIT_FRAME = """({target: frame}) => {
    const page = frame.contentDocument.documentElement;
    frame.contentDocument.body.style.maxWidth = "none";
    new ResizeObserver(() => frame.style.height = `${page.offsetHeight + 1}px`).observe(page);
}"""


async def show(workspace: Workspace, name: str, tab: str, ready: Callable[[], None]) -> None:
    """The screen of the study in the folder ``name``."""
    folder = inside(name)
    if name in workspace.unfinished():
        ready()
        _unfinished(workspace, name)
        return
    if (results := workspace.studies().get(name)) is None:
        raise MatlensError(f"There is no study {quoted(name)} in this folder.")
    models = await ask_library(_models, name, (folder / RESULTS).stat().st_mtime_ns)
    ready()
    table = results["input"]["name"]
    with box("heading slim"):
        html.h1(name)
        text(f"Predicts {', '.join(saved_targets(results))}, from {Path(table).name}", "muted")
    here = partial(address, "/study", name=name)
    widgets.tabs({title: here(tab=key) for key, title in _TABS.items()}, _TABS.get(tab, "Report"))
    match tab:
        case "predict":
            await predict_tab(workspace, name, models)
        case "file":
            file_tab(workspace, name, models)
        case "screen":
            screen_tab(workspace, name, models)
        case "next":
            options = results["options"] | {"target": saved_targets(results)}
            await next_batch_tab(workspace, name, table, options)
        case "downloads":
            _downloads(folder, results)
        case _:
            report = html.iframe(src=_file(folder / "report.html"), title="The report")
            report.classes("report").on("load", js_handler=_FIT_FRAME)


@lru_cache(maxsize=2)
def _models(name: str, changed: int) -> list[Model]:
    return load_models(name)


def _unfinished(workspace: Workspace, name: str) -> None:
    run, job = workspace.unfinished()[name], workspace.jobs.get(name)

    def resume() -> None:
        workspace.fit(name, run["table"], run["options"])
        ui.navigate.reload()

    def forget() -> None:
        workspace.unfinished().pop(name, None)
        ui.navigate.to("/")

    with box("narrow stack"):
        if job and job.running:
            with box("heading"):
                html.h1(f"Fitting {name}")
                text("Each model is fitted several times, and scored on rows it has not seen.")
            widgets.progress_panel(job, ui.navigate.reload)
            text(
                "You may close this page: the fit goes on while matlens runs. The first fit after "
                "installing takes about half a minute longer.",
                "muted",
            )
        else:
            html.h1(f"{name} is not finished")
            if job and job.error:
                notice(str(job.error), "error")
            text("The steps that were done are kept. Resume to do the rest.")
            with box("line"):
                button("Resume", resume, main=True)
                link("Change the choices", address("/table", name=run["table"]), "button")
                button("Remove from the list", forget)
        options = {**run["options"], "out": name}
        widgets.command_line(workspace.command("fit", [run["table"]], options))


def _file(path: Path) -> str:
    return f"/files/{quote(path.as_posix())}"


def _downloads(folder: Path, results: dict[str, Any]) -> None:
    text(f"All of these are already in the folder {folder.absolute()}.", "muted")
    for own in dict.fromkeys([folder, *target_folders(folder)]):
        summary = saved_results(own)
        # Each target of several has a list of its own.
        names = [Path(name) for name in summary.get("files", [])]
        files = [own / name for name in names if name.parent.name in ("", "figures", "tables")]
        files = [path for path in files if own in path.parents[:2]]
        if own != folder or "targets" in results:
            html.h2("Overview" if own == folder else summary["target"]["column"])
        about = {"report.html": "The report, as one file to send on"}
        for kind in summary.get("models", {}):
            about[f"{kind}.matlens"] = f"The {kind} model" + ", recommended" * (
                kind == summary["recommended"]
            )
            about[f"{kind}.xlsx"] = f"The {kind} as a calculator, with live formulas"
        about["predictions.csv"] = "Each row's prediction when it was held out"
        with box("entries spread"):
            for path in (p for name in about for p in files if p.name == name):
                with link("", _file(path), download=path.name):
                    html.span(path.name)
                    html.small(about[path.name])
        for title in ("figures", "tables"):
            _by_stem(title.title(), [path for path in files if path.parent.name == title])
    widgets.command_line(results["command"])


def _by_stem(title: str, files: list[Path]) -> None:
    stems = dict.fromkeys(path.stem for path in files)
    if stems:
        with folded(f"{title} ({len(stems)})"), box("files"):
            for stem in stems:
                with box("line"):
                    text(stem.replace("_", " ").replace("-", " "))
                    for path in (path for path in files if path.stem == stem):
                        link(path.suffix[1:].upper(), _file(path), download=path.name)
