"""A study's folder: claimed by one run at a time, and changed only when all is written."""

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from matlens.errors import MatlensError
from matlens.spelling import option
from matlens.storage.protection import RESULTS, saved_results, saved_targets
from matlens.storage.safe_writing import behind_links, inherit_access

_WORK, _LOCK = ".matlens-work", ".matlens-lock"


class StudyFolder:
    """A claimed folder. Files that a study did not write are never touched."""

    def __init__(self, path: Path, content: str) -> None:
        self.path, self._content = path, content
        self.checkpoints = path / _WORK / "checkpoints"
        self.checkpoints.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def publishing(self, results: dict[str, Any]) -> Iterator[Path]:
        """An empty folder whose files, with ``results``, replace the earlier ones at the end."""
        draft = self.path / _WORK / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            yield draft
            self._check_free(write_results(draft, results, self._content))
        except BaseException:
            shutil.rmtree(draft, ignore_errors=True)
            raise
        # From this rename on the study counts as written: the next claim would finish the move.
        draft.rename(self.path / _WORK / "ready")
        self.move_in()

    def _check_free(self, files: list[str]) -> None:
        earlier = saved_results(self.path).get("files", [])
        for name in files:
            if name not in earlier and (self.path / name).exists():
                raise MatlensError(
                    f"The {self._content} would overwrite {self.path / name}, which it did not "
                    "write. Move that file and repeat the command; the finished work is kept."
                )

    def move_in(self) -> None:
        """Put a completely written study in place, if one is waiting."""
        ready = self.path / _WORK / "ready"
        if not (ready / RESULTS).exists():
            shutil.rmtree(ready, ignore_errors=True)
            return
        new = _listed_files(ready, self._content) or []
        for name in set(_listed_files(self.path, self._content) or []) - set(new):
            (self.path / name).unlink(missing_ok=True)
        for name in [*new, RESULTS]:
            if (ready / name).exists():
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                inherit_access(self.path / name, ready / name)
                (ready / name).replace(self.path / name)
        shutil.rmtree(ready)


def write_results(folder: Path, results: dict[str, Any], content: str = "study") -> list[str]:
    """Write results.json with the list of the folder's files, and give that list."""
    files = sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())
    text = json.dumps(results | {"matlens": content, "files": files})
    # JSON has no NaN: a score that the rows cannot give is null.
    plain = json.loads(text, parse_constant=lambda _: None)
    (folder / RESULTS).write_text(json.dumps(plain, indent=2) + "\n")
    return files


@contextmanager
def claim_folder(
    path: Path, inputs: Sequence[Path] = (), content: str = "study", targets: Sequence[str] = ()
) -> Iterator[StudyFolder]:
    """Take a folder that is new, empty, or of the same ``content`` and ``targets``.

    Success clears its checkpoints.
    """
    _check_replaceable(path, inputs, content)
    _check_targets(path, targets)
    behind_links(path).mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / _LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise MatlensError(
            f"Another run is using {path}. Wait for it to end, or choose another {option('out')}."
        ) from None
    try:
        folder = StudyFolder(path, content)
        folder.move_in()
        yield folder
        shutil.rmtree(path / _WORK)
    finally:
        lock.release()


def _check_replaceable(path: Path, inputs: Sequence[Path], content: str) -> None:
    if not path.exists():
        return
    if not path.is_dir():
        raise MatlensError(
            f"{path} is a file, and a study is a folder. Choose another {option('out')}."
        )
    listed = _listed_files(path, content)
    foreign = [entry for entry in path.iterdir() if entry.name not in (_WORK, _LOCK)]
    if listed is None and foreign and not (path / _WORK / "ready" / RESULTS).exists():
        raise MatlensError(
            f"{path} holds {foreign[0].name} and is not a {content}, so nothing was written. "
            f"Choose a new or empty folder with {option('out')}."
        )
    for table in inputs:
        if table.resolve() in {(path / name).resolve() for name in listed or []}:
            raise MatlensError(
                f"The study would overwrite its input {table}. Choose another {option('out')}."
            )


def _check_targets(path: Path, targets: Sequence[str]) -> None:
    for results in map(saved_results, (path, path / _WORK / "ready")):
        earlier = saved_targets(results)
        if targets and earlier and set(earlier) != set(targets):
            word = "-".join(re.findall(r"\w+", " ".join(targets)))[:80] or "other"
            old, new = (" and ".join(map(repr, names)) for names in (earlier, targets))
            beside = path if path.name not in ("", "..") else behind_links(path)
            other = beside.with_name(f"{beside.name.removesuffix('-study')}-{word}-study")
            raise MatlensError(
                f"{path} holds a study of {old}, which one of {new} would replace. "
                f"Keep both with {option('out', str(other))}, or delete that folder first."
            )


def _listed_files(path: Path, content: str) -> list[str] | None:
    """The files that the study in ``path`` wrote, or None if there is no study."""
    results = saved_results(path)
    if results.get("matlens") != content:
        return None
    # The list may come from a colleague, so it is believed only about this folder.
    return [n for n in results["files"] if behind_links(path) in behind_links(path / n).parents]
