"""The parts that every screen is made of. Text is always set as text, never as markup."""

import json
import tempfile
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from nicegui import events, html, run, ui

from matlens.app.jobs import Job, explained
from matlens.app.workspace import keep_upload
from matlens.errors import MatlensError
from matlens.tables.reading.limits import LIMITS

_POLL_SECONDS = 0.25


def address(path: str, **query: str) -> str:
    """A link within the page."""
    return f"{path}?{urlencode(query)}"


def box(classes: str = "stack") -> ui.element:
    """A container, styled by style.css."""
    return html.div().classes(classes)


def text(words: str, classes: str = "") -> ui.label:
    """A paragraph."""
    return ui.label(words).classes(classes)


def link(words: str, target: str, classes: str = "", **attributes: Any) -> ui.element:
    """A link. With the class ``button`` it looks like one."""
    return html.a(words, href=target, **attributes).classes(classes)


def button(words: str, action: Callable[..., Any] | None, main: bool = False) -> ui.element:
    """A button. A screen has one ``main`` one."""
    made = html.button(words, type="button").classes("button main" if main else "button")
    return made.on("click", action, args=[]) if action else made


def folded(title: str, is_open: bool = False) -> ui.element:
    """A container that shows only its title until it is asked."""
    with html.details(open=is_open):
        html.summary(title)
        return box()


def notice(words: str, kind: str = "", title: str = "") -> ui.element:
    """Something to be seen: plain, a ``warning`` or an ``error``."""
    with box(f"notice {kind}").props("role=alert" if kind == "error" else "") as made:
        if title:
            html.strong(title)
        text(words)
    return made


def waiting(words: str) -> ui.element:
    """Say what is being done."""
    return text(words, "waiting").props("role=status")


def command_line(command: str) -> None:
    """The command that repeats a result, to copy."""
    with box("command"):
        text("The command that repeats this", "muted")
        copy = f"(e) => navigator.clipboard.writeText({json.dumps(command)})"
        button("Copy", None).on("click", js_handler=copy + ".then(() => e.target.append(' ✓'))")
        with html.code():
            # A line would otherwise break within an option, after its hyphens.
            for word in command.split(" "):
                html.span(f"{word} ")


def tabs(targets: Mapping[str, str], current: str) -> None:
    """Links to sister screens, by title."""
    with html.nav().classes("tabs"):
        for title, target in targets.items():
            link(title, target).props("aria-current=page" if title == current else "")


def drop_zone(invitation: str, received: Callable[[str], Any]) -> ui.upload:
    """Takes a file, keeps it among the uploads, and gives its path to ``received``."""

    async def keep(event: events.UploadEventArguments) -> None:
        with tempfile.TemporaryDirectory() as folder:
            try:
                await event.file.save(draft := Path(folder, "upload"))
                path = await run.io_bound(keep_upload, draft, event.file.name)
            except (MatlensError, OSError) as error:
                refuse(str(explained(error)))
                return
        status.clear()
        received(path)

    def receiving() -> None:
        with status.clear():
            waiting("Receiving the file…")

    def refuse(words: str) -> None:
        with status.clear():
            notice(words, "error")

    limit = f"{LIMITS['bytes'] // 10**6} MB"
    too_large = f"The limit is one file of {limit}. Save only the rows and columns that you need."
    upload = ui.upload(on_upload=keep, auto_upload=True, max_file_size=LIMITS["bytes"])
    upload.on_rejected(lambda: refuse(too_large)).classes("drop")
    upload.on_begin_upload(receiving)
    upload.on("failed", lambda: refuse("The file did not arrive. Try again."), args=[])
    uploader = f"getElement({upload.id}).$refs.qRef"
    # A reset from the server could overtake the upload's answer, and so abort it.
    upload.on("finish", js_handler=f"() => {uploader}.reset()")
    with upload.add_slot("header"):
        html.strong(invitation)
        text("Excel, CSV, Parquet or JSON", "muted")
        button("Choose a file", None).on("click", js_handler=f"() => {uploader}.pickFiles()")
        ui.element("q-uploader-add-trigger").classes("hidden")
    status = box()
    return upload


def progress_panel(job: Job, ended: Callable[[], Any]) -> None:
    """A job's progress, with the time left and a way to cancel it."""

    def refresh() -> None:
        if not job.running:
            timer.cancel()
            ended()
            return
        # Without a value, the bar only shows that work goes on.
        bar.props["value"] = job.done or None
        step.text = f"Finished: {job.step}" if job.done else job.step
        left.text = f"{job.done:.0%} · {time_left(job)}" if job.done else "Working…"

    with box("progress"):
        left, bar = text("", "strong"), html.progress(max=1).props('aria-label="Progress"')
        step = text("", "muted")
        button("Cancel", job.cancel)
    timer = ui.timer(_POLL_SECONDS, refresh)


def time_left(job: Job) -> str:
    """In words, no more exactly than it is known."""
    if job.done >= 1:
        return "finishing"
    if (seconds := job.seconds_left) < 3:
        return "a little time left"
    if seconds < 100:
        return f"about {5 * round(seconds / 5)} seconds left"
    return f"about {round(seconds / 60)} minutes left"


class Latest:
    """Runs an action for the latest of a burst of requests, one run at a time."""

    def __init__(self, action: Callable[[], Awaitable[None]]) -> None:
        self._action, self._busy = action, False
        self.outdated = False

    async def __call__(self) -> None:
        self.outdated = True
        if self._busy:
            return
        self._busy = True
        try:
            while self.outdated:
                self.outdated = False
                await self._action()
        finally:
            self._busy = False
