"""Users' paths, and writing a file so that it is either whole or as it was."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


def user_path(path: str | os.PathLike[str]) -> Path:
    """A path as typed in Python, where no shell has expanded its ``~``."""
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path's own raises on "~$draft.xlsx")


def behind_links(path: Path) -> Path:
    """Where a path leads. Unlike ``resolve``, a loop of links fails only when it is opened."""
    return Path(os.path.realpath(path))


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that replaces the one that ``path`` leads to, if the block ends without an error."""
    path = behind_links(path)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("xb") as file:
            inherit_access(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def inherit_access(earlier: Path, new: Path) -> None:
    """Give a file the mode and group of the one that it will replace, if there is one."""
    if earlier.exists():
        # Only a member may choose the group, and Windows has none.
        with suppress(OSError, AttributeError):
            os.chown(new, -1, earlier.stat().st_gid)
        shutil.copymode(earlier, new)
