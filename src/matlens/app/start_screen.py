"""The first screen: bring a table, or open a study."""

from datetime import datetime
from pathlib import Path

from nicegui import html, ui

from matlens.app.widgets import address, box, button, drop_zone, folded, link, text
from matlens.app.workspace import EXAMPLES, Workspace
from matlens.storage.protection import RESULTS, saved_targets

_FIRST_EXAMPLES = ("example-hardness", "example-alloys", "example-phase")
_MOST_SHOWN = 5

# Where it leads, its title and a line about it.
Entry = tuple[str, str, str]


def start_screen(workspace: Workspace) -> None:
    """Three ways to bring a table, and the work that the folder already has."""
    with box("heading"):
        html.h1("Start with a table of samples")
        text(
            "One row for each sample: its formula, any conditions, and what you measured. "
            "Nothing leaves this computer.",
            "muted",
        )
    with box("halves"):
        with box():
            upload = drop_zone("Drop a file here", _open_table)
        _paste_box(upload)
    with box("halves"):
        with box():
            html.h2("Your studies")
            if not _entries(_studies(workspace)):
                text("None yet. Bring a table or try an example, and it will be here.", "muted")
            if tables := workspace.tables():
                html.h2("Your tables")
                _entries([(_table(t.as_posix()), t.name, _when(t)) for t in tables])
        with box():
            html.h2("Or try an example")
            names = dict.fromkeys([*_FIRST_EXAMPLES, *EXAMPLES])
            about = [(name, EXAMPLES[name]) for name in names]
            entries = [(_table(n), e.description, f"{e.rows:,} rows") for n, e in about]
            _entries(entries, len(_FIRST_EXAMPLES))


def _table(name: str) -> str:
    return address("/table", name=name)


def _open_table(name: str) -> None:
    ui.navigate.to(_table(name))


def _paste_box(upload: ui.upload) -> None:
    """The cells go as a file, since a socket's messages are too small for a large table."""
    with box("paste"):
        cells = html.textarea(placeholder="Or paste cells from Excel, with their headers")
        cells.props('aria-label="Paste cells" wrap=off spellcheck=false')
        send = f"""() => {{
            const cells = getHtmlElement({cells.id});
            if (!cells.value.trim()) return cells.focus();
            getElement({upload.id}).$refs.qRef.addFiles([new File([cells.value], "pasted.tsv")]);
        }}"""
        button("Read these cells", None).on("click", js_handler=send)


def _studies(workspace: Workspace) -> list[Entry]:
    entries = []
    for name in reversed(list(workspace.unfinished())):
        state = "Fitting now" if workspace.is_running(name) else "Not finished: open it to resume"
        entries.append((address("/study", name=name), name, state))
    for name, results in workspace.studies().items():
        about = f"{', '.join(saved_targets(results))} · {_when(Path(name, RESULTS))}"
        entries.append((address("/study", name=name), name, about))
    return entries


def _when(path: Path) -> str:
    return f"{datetime.fromtimestamp(path.stat().st_mtime):%d %b %Y, %H:%M}".lstrip("0")


def _entries(entries: list[Entry], most: int = _MOST_SHOWN) -> bool:
    def listing(part: list[Entry]) -> None:
        with box("entries"):
            for target, title, about in part:
                with link("", target):
                    html.span(title)
                    html.small(about)

    if entries:
        listing(entries[:most])
    if entries[most:]:
        with folded(f"{len(entries) - most} more"):
            listing(entries[most:])
    return bool(entries)
