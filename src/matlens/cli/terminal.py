"""Messages and progress go to standard error, and data to standard output or a file."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matlens.progress import seconds_left

if TYPE_CHECKING:
    import pandas as pd
    from rich.console import Console

_SECONDS_BETWEEN_LINES = 5.0


@cache
def _console(stderr: bool) -> "Console":
    from rich.console import Console

    # Users' text stays text.
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(message: str = "", style: str | None = None, *, data: bool = False) -> None:
    """Show a message; with ``data``, as the command's output."""
    console = _console(not data)
    console.print(message, style=style, soft_wrap=not console.is_terminal)


def show_table(table: "pd.DataFrame | list[dict[str, Any]]", *, data: bool = False) -> None:
    """Show rows, with numbers at the right."""
    from rich import box
    from rich.table import Table

    rows = table if isinstance(table, list) else table.to_dict("records")
    shown = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for header, cell in (rows[0] if rows else {}).items():
        numeric = str(cell).lstrip("+-−")[:1].isdigit() and len(str(cell)) < 20
        shown.add_column(str(header), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        shown.add_row(*(_cell_text(cell) for cell in row.values()))
    console = _console(not data)
    if not console.is_terminal:
        console.width = 160
    console.print(shown)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return "" if cell != cell else f"{cell:.4g}"
    return "" if cell is None else str(cell)


def announce_compiling() -> None:
    """Say so, once, if numba has to compile."""
    from numba.core import event

    class Announcer(event.Listener):
        said, process = False, os.getpid()

        def on_start(self, _: object) -> None:
            if not self.said and os.getpid() == self.process:
                self.said = True
                say("Compiling fast code. This happens once per install, in about half a minute.")

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Announcer())


@contextmanager
def progress_display(title: str) -> Iterator[Callable[[str, float], None]]:
    """A function that shows a step and the share of the work done, with the time remaining."""
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console, start = _console(True), time.monotonic()
    columns = (BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    last_line = -float("inf")
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(title, total=1.0)

        def show(step: str, done: float) -> None:
            nonlocal last_line
            elapsed = time.monotonic() - start
            text = f"{done:4.0%}  {step}"
            if 0 < done < 1:
                text += f"; about {timedelta(seconds=round(seconds_left(elapsed, done)))} remaining"
            bar.update(task, completed=done, description=text)
            if not console.is_terminal and elapsed - last_line >= _SECONDS_BETWEEN_LINES:
                last_line = elapsed
                say(text)

        yield show


def emit_table(parts: "Iterable[pd.DataFrame]", out: Path | None) -> None:
    """Write tables with the same columns as one: to a file, or as CSV to standard output."""
    from matlens.tables.writing.formats import save_table, write_delimited

    if out:
        save_table(parts, out)
    else:
        write_delimited(parts, sys.stdout.buffer)
        sys.stdout.buffer.flush()


def caution(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        say(sentence, "yellow")
