"""Messages and progress go to standard error, and data to standard output or a file."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matlens.errors import MatlensError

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
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                say("Compiling fast code. This happens once per install, and takes about a minute.")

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
                text += f"; about {timedelta(seconds=round(elapsed * (1 / done - 1)))} remaining"
            bar.update(task, completed=done, description=text)
            if not console.is_terminal and elapsed - last_line >= _SECONDS_BETWEEN_LINES:
                last_line = elapsed
                say(text)

        yield show


def check_output(out: Path | None, inputs: Iterable[str | Path]) -> None:
    """Refuse to write over an input, or over anything but a file."""
    if out is None:
        return
    if out.is_dir() or not out.parent.is_dir():
        fault = "is a folder" if out.is_dir() else "is in a folder that does not exist"
        raise MatlensError(f"--out {out} {fault}. Name a file in an existing folder.")
    for path in map(Path, inputs):
        if out.exists() and _is_or_holds(path, out):
            raise MatlensError(f"--out {out} would overwrite an input. Name another file.")


def _is_or_holds(path: Path, out: Path) -> bool:
    from matlens.studies.folder import RESULTS, listed_files

    # A formula can be too long to be a file's name.
    if len(str(path)) > 4096 or len(path.name) > 255 or not path.exists():
        return False
    owned = [path / name for name in [RESULTS, *(listed_files(path) or [])]]
    return any(file.exists() and file.samefile(out) for file in [path, *owned])


def emit_csv(parts: "Sequence[pd.DataFrame] | Iterator[pd.DataFrame]", out: Path | None) -> None:
    """Write tables with the same columns as one CSV, to a file or to standard output."""
    from contextlib import nullcontext

    from matlens.files import replacing
    from matlens.tables.writing import write_csv

    with replacing(out) if out else nullcontext(sys.stdout.buffer) as binary:
        for number, part in enumerate(parts):
            write_csv(part, binary, header=number == 0)
        binary.flush()
