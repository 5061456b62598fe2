"""The files that an output must never replace: inputs, studies, their tables, models, devices."""

import hashlib
import json
import os
import stat
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from matlens.errors import MatlensError
from matlens.storage.safe_writing import behind_links, user_path

RESULTS = "results.json"
# A table's ``name`` as it was typed, and its ``sha256``.
TableMark = dict[str, str]


def check_output(
    out: Path,
    inputs: Iterable[str | Path] = (),
    tables: Sequence[TableMark] = (),
    *,
    is_model: bool = False,
) -> None:
    """Refuse a path that cannot be written, or whose file must be kept.

    ``inputs`` are what the command reads; any that is no path is passed over. ``tables`` are those
    that its models were fitted on. Only a model may replace a model.
    """
    # Unlike Path.exists, this is false for a formula too long to be a file's name.
    sources = [Path(source) for source in inputs if os.path.exists(source)]  # noqa: PTH110
    fault = _unwritable(out)
    if not fault and out.exists():
        fault = _in_use(out, sources, tables)
        if not (fault or is_model) and _holds_model(out):
            fault = "would overwrite a saved model"
    if fault:
        raise MatlensError(f"{out} {fault}. Name another file.")


def saved_results(folder: Path) -> dict[str, Any]:
    """The results.json that matlens wrote in a folder; empty if there is none."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        if (folder / RESULTS).is_file():
            results = json.loads((folder / RESULTS).read_bytes())
            if results["matlens"] and all(isinstance(name, str) for name in results["files"]):
                return dict(results)
    return {}


def saved_targets(results: dict[str, Any]) -> list[str]:
    """The headers that a study predicts."""
    return [results["target"]["column"]] if "target" in results else [*results.get("targets", ())]


def table_marks(results: dict[str, Any]) -> list[TableMark]:
    """The tables that a study was fitted and tested on."""
    return [results[key] for key in ("input", "test_input") if results.get(key)]


def _unwritable(out: Path) -> str:
    folder = behind_links(out).parent
    with suppress(FileNotFoundError, NotADirectoryError):
        status = out.stat()
        if stat.S_ISDIR(status.st_mode):
            return "is a folder"
        if not stat.S_ISREG(status.st_mode) or _is_own_stream(status):
            return "is a device or a pipe, not a file"
        if not os.access(out, os.W_OK):
            return "is read-only"
    if not folder.is_dir():
        return "is in a folder that does not exist"
    return "" if os.access(folder, os.W_OK) else "is in a read-only folder"


def _is_own_stream(status: os.stat_result) -> bool:
    """/dev/stdout looks like a plain file when the shell sends the output to one."""
    with suppress(OSError):
        return any(os.path.samestat(status, os.fstat(stream)) for stream in (1, 2))
    return False


def _in_use(out: Path, sources: list[Path], tables: Sequence[TableMark]) -> str:
    if any(map(out.samefile, sources)):
        return "would overwrite an input"
    with out.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()

    def is_among(marks: Sequence[TableMark], near: list[Path]) -> bool:
        # A table that has moved keeps its content, and one that was edited keeps its name. The
        # name was typed in a folder that is not recorded: this one, or one above the study.
        bases = {Path.cwd(), *(base for path in near for base in behind_links(path).parents)}
        return any(
            mark["sha256"] == digest or _is_one_of(out, bases, [user_path(mark["name"])])
            for mark in marks
        )

    for folder in _folders_around(out, sources):
        if results := saved_results(folder):
            owner = f"the {results['matlens']} in {folder}"
            if _is_one_of(out, [folder], [RESULTS, *results["files"]]):
                return f"would overwrite a file of {owner}"
            if is_among(table_marks(results), [folder]):
                return f"would overwrite the table of {owner}"
    return "would overwrite the model's own table" if is_among(tables, sources) else ""


def _folders_around(out: Path, sources: list[Path]) -> list[Path]:
    """Where a study with a claim on ``out`` may be: among the inputs, above it or beside it."""
    places = [out.absolute(), behind_links(out)]
    folders = [source if source.is_dir() else behind_links(source).parent for source in sources]
    folders += [folder for place in places for folder in place.parents]
    for parent in {Path.cwd(), *(place.parent for place in places)}:
        folders += sorted(parent.glob("*/"))
    return list(dict.fromkeys(folders))


def _is_one_of(out: Path, folders: Iterable[Path], names: Sequence[str | Path]) -> bool:
    paths = (folder / name for folder in folders for name in names)
    return any(os.path.exists(path) and out.samefile(path) for path in paths)  # noqa: PTH110


def _holds_model(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return {"header.json", "content.json"} <= set(archive.namelist())
    return False
