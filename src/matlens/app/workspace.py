"""The folder where the page was started: its tables and studies, and what the page remembers."""

import filecmp
import os
import re
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from matlens.app.jobs import Job
from matlens.errors import MatlensError, quoted
from matlens.spelling import Spelling
from matlens.storage.protection import RESULTS, saved_results
from matlens.storage.safe_writing import behind_links
from matlens.tables.datasets.catalogue import DATASETS, find_dataset
from matlens.tables.naming import looks_like_table, study_folder

STATE, UPLOADS = ".matlens-app", "uploads"
EXAMPLES = {name: dataset for name, dataset in DATASETS.items() if not dataset.url}
# In UTF-8 a character may take four of the 255 bytes that a name has.
_LONGEST_NAME = 55

Command = Callable[[str, Sequence[str], Mapping[str, object]], str]
Values = MutableMapping[str, Any]


def inside(name: str | Path, folder: Path = Path()) -> Path:
    """``folder / name``, if that is within the folder even when links are followed."""
    path = folder / name
    if "\0" in str(name) or behind_links(folder) not in behind_links(path).parents:
        raise MatlensError(
            f"{quoted(name)} is outside {behind_links(folder)}, the folder that the page works in."
        )
    return path


def keep_upload(draft: Path, name: str) -> str:
    """Move a file into the uploads, under a harmless form of its name. Nothing is replaced."""
    harmless = re.sub(r"[^\w .()+-]", "_", re.split(r"[/\\]", name)[-1])[-_LONGEST_NAME:]
    stem, dot, ending = (harmless.strip(" .-") or "table").partition(".")
    inside(UPLOADS).mkdir(exist_ok=True)
    paths = (Path(UPLOADS, numbered + dot + ending) for numbered in _numbered(stem))
    path = next(p for p in paths if not os.path.lexists(p) or _has_content_of(p, draft))
    draft.replace(path)
    return path.as_posix()


def _has_content_of(path: Path, other: Path) -> bool:
    return path.is_file() and not path.is_symlink() and filecmp.cmp(path, other, shallow=False)


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))


def _newest_first(paths: list[Path]) -> list[Path]:
    within = [path for path in paths if Path.cwd() in behind_links(path).parents]
    return sorted(within, key=lambda path: -path.stat().st_mtime)


@dataclass
class Workspace:
    """``memory`` is saved as it changes. ``given`` is the table named at the start, if any.

    ``spelling`` and ``command`` are the command line's.
    """

    memory: Values
    given: str | None
    spelling: Spelling
    command: Command
    jobs: dict[str, Job] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.given and not (Path(self.given).is_file() or find_dataset(self.given)):
            raise MatlensError(f"There is no table {quoted(self.given)}. Check the path.")

    def form(self, *names: str) -> Values:
        """What was chosen on one screen, which stays through a reload or a restart."""
        values = self.memory
        for name in names:
            values.setdefault(name, {})
            values = values[name]
        return values

    def table(self, name: str) -> str:
        """The name, if the page may read that table."""
        if name != self.given and name not in EXAMPLES and not inside(name).is_file():
            raise MatlensError(f"There is no table {quoted(name)} in this folder. Bring it again.")
        return name

    def tables(self) -> list[Path]:
        """The tables in the folder, and those that were uploaded."""
        named = [path for path in Path().glob("[!.~]*") if looks_like_table(path.name)]
        return _newest_first([p for p in [*named, *Path(UPLOADS).glob("*")] if p.is_file()])

    def studies(self) -> dict[str, dict[str, Any]]:
        """The results.json of each finished study, by its folder."""
        folders = [path.parent for path in _newest_first(list(Path().glob(f"*/{RESULTS}")))]
        found = {folder.name: saved_results(folder) for folder in folders}
        return {name: found[name] for name in found if found[name].get("matlens") == "study"}

    def unfinished(self) -> Values:
        """The ``table`` and ``options`` of each fit that was started here, by its folder."""
        runs = self.form("runs")
        for name in list(runs):
            if saved_results(Path(name)) and not self.is_running(name):
                del runs[name]
        return runs

    def is_running(self, key: str) -> bool:
        """Whether there is a job of this name that has not ended."""
        return key in self.jobs and self.jobs[key].running

    def folder_for(self, table: str, options: Mapping[str, Any]) -> str:
        """Where a fit would go: where the same one was left unfinished, or else a new folder."""
        runs, run = self.unfinished(), {"table": table, "options": options}
        free = (n for n in _numbered(study_folder(table)) if not (n in runs or Path(n).exists()))
        return next((name for name in runs if runs[name] == run), None) or next(free)

    def fit(self, folder: str, table: str, options: Mapping[str, Any]) -> None:
        """Start a fit, or resume it."""
        if not self.is_running(folder):
            # What is remembered may have come with the folder, and must send no rows elsewhere.
            keywords = {**options, "table": table, "out": str(inside(folder)), "scheduler": None}
            self.unfinished()[folder] = {"table": table, "options": dict(options)}
            self.jobs[folder] = Job("fit", keywords, self.spelling)
