"""The page's addresses. Only the first screen is imported at the start, so that it comes soon."""

import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path
from threading import Lock
from types import ModuleType

from fastapi.responses import FileResponse, PlainTextResponse, Response
from nicegui import app, html, run, ui

from matlens.app.jobs import explained, stop_workers
from matlens.app.start_screen import start_screen
from matlens.app.widgets import box, link, notice, text, waiting
from matlens.app.workspace import Workspace, inside
from matlens.errors import MatlensError
from matlens.storage.protection import saved_results

# A study may come from a colleague, so its pages and figures may run nothing.
_INERT = {
    "content-security-policy": "sandbox allow-same-origin allow-downloads; default-src 'none'; "
    "img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'",
    "cache-control": "no-store",
}
_importing = Lock()


def add_routes(workspace: Workspace) -> None:
    """Make every screen and download known to the server."""
    app.on_shutdown(stop_workers)
    app.colors(primary="#0072b2")
    ui.add_css(Path(__file__).with_name("style.css").read_text(encoding="utf-8"), shared=True)

    @ui.page("/")
    async def start() -> None:
        with _frame():
            start_screen(workspace)
        await ui.context.client.connected()
        await run.io_bound(_screens, "table")

    @ui.page("/table")
    async def table(name: str = "", tab: str = "fit") -> None:
        await _show("table", workspace, name, tab)

    @ui.page("/study")
    async def study(name: str = "", tab: str = "report") -> None:
        await _show("study", workspace, name, tab)

    @app.get("/files/{study}/{name:path}")
    def study_file(study: str, name: str) -> Response:
        try:
            path = inside(name, inside(study))
        except MatlensError as error:
            return PlainTextResponse(str(error), 403)
        if not (saved_results(Path(study)) and path.is_file()):
            return PlainTextResponse("The study has no such file. Go back, and reload.", 404)
        return FileResponse(path, headers=_INERT)

    @app.get("/result")
    def result(job: str, ending: str) -> Response:
        from matlens.tables.writing.formats import save_table

        outcome = workspace.jobs[job].result if job in workspace.jobs else None
        if outcome is None or ending not in ("xlsx", "csv"):
            return PlainTextResponse("That result is gone. Go back, and make it again.", 404)
        with tempfile.TemporaryDirectory() as folder:
            try:
                save_table([outcome.table], path := Path(folder, f"result.{ending}"))
            except MatlensError as error:
                return PlainTextResponse(str(error), 422)
            return Response(path.read_bytes(), media_type="application/octet-stream")


@cache
def _screens(subject: str) -> ModuleType:
    # Two threads that import the same libraries may each meet the other's half-made modules.
    with _importing:
        return import_module(f"matlens.app.{subject}_screen")


def _frame() -> ui.element:
    with html.header().classes("top"):
        link("matlens", "/", "brand")
        text(f"Working in {Path.cwd()}", "muted place")
    return box("page")


async def _show(subject: str, workspace: Workspace, name: str, tab: str) -> None:
    ui.page_title(f"{Path(name).name} · matlens")
    with _frame():
        message = waiting(f"Opening {Path(name).name}…")
        await ui.context.client.connected()
        try:
            await (await run.io_bound(_screens, subject)).show(workspace, name, tab, message.delete)
        except Exception as error:
            if not message.is_deleted:
                message.delete()
            notice(str(explained(error)), "error")
            link("Back to the start", "/", "button")
