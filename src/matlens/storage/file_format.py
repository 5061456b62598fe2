"""The ``.matlens`` file: a zip of JSON and NumPy arrays. Opening one never runs code."""

import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, TypeVar

from matlens import __version__
from matlens.errors import MatlensError
from matlens.storage.migrations import migrate
from matlens.storage.records import build_records, read_header, read_plain, write_records

FORMAT = 2
Content = TypeVar("Content")
# What zipfile, json, NumPy and a record's constructor raise on bytes that they did not write.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    MemoryError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def write_file(file: IO[bytes], content: object, kinds: list[str]) -> None:
    """Write a record that holds parts of these kinds of model."""
    write_records(file, {"format": FORMAT, "kinds": kinds, "matlens": __version__}, content)


def read_file(
    path: Path, expected: type[Content], import_kinds: Callable[[list[str]], None]
) -> Content:
    """Read what `write_file` wrote, in this format or an earlier one.

    ``import_kinds`` makes the records of the file's kinds of model known.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            header = read_header(archive)
            check_format(header["format"], path)
            import_kinds(header["kinds"])
            content = build_records(migrate(read_plain(archive), header["format"], path))
            if not isinstance(content, expected):
                raise TypeError(f"it holds no {expected.__name__.lower()}")
            return content
    except MatlensError:
        raise
    except DAMAGE as error:
        raise MatlensError(
            f"{path} is damaged, truncated or not a matlens file ({error}). "
            "Copy it again, or repeat the fit."
        ) from error


def check_format(number: int, path: Path) -> None:
    """Refuse what a later release wrote."""
    if number > FORMAT:
        raise MatlensError(
            f"{path} has format {number}, newer than matlens {__version__} reads ({FORMAT}). "
            "Upgrade matlens."
        )
