"""Users' paths, and writing a file so that it is either whole or as it was."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


def user_path(path: str | os.PathLike[str]) -> Path:
    """A path as typed in Python, where no shell has expanded its ``~``."""
    return Path(os.path.expanduser(path))  # noqa: PTH111  (Path's own raises on "~$draft.xlsx")


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of ``path`` once the block has ended without an error."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.draft")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
