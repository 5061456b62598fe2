"""The ``.matlens`` file: a zip of JSON and NumPy arrays. Opening one never runs code."""

import json
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import IO, TypeVar

from matlens import __version__
from matlens.errors import MatlensError
from matlens.models.model import MODEL_KINDS, Model
from matlens.models.origin import Origin
from matlens.storage.protection import check_output, saved_results
from matlens.storage.records import read_content, read_header, write_records
from matlens.storage.safe_writing import behind_links, replacing, user_path
from matlens.tables.writing.formats import names_table

FORMAT = 1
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


def save_model(model: Model, path: str | Path) -> None:
    """Write a model file. An earlier file stays whole if this fails."""
    path = user_path(path)
    check_output(path, tables=model.origin.tables, is_model=True)
    if any(name.suffix and names_table(name) for name in (path, behind_links(path))):
        raise MatlensError(f"{path} is named as a table. End a model's name in .matlens.")
    with replacing(path) as file:
        write_file(file, model, [model.kind])


def load_model(path: str | Path) -> Model:
    """Read a model file, or a study folder's recommended model."""
    path = user_path(path)
    if path.is_dir():
        path = _recommended(path)
    if not path.exists():
        raise MatlensError(f"There is no model at {path}. Give a .matlens file or a study folder.")
    model, real = read_file(path, Model), behind_links(path)
    # A model from the first release does not know its study, but may still lie in its folder.
    results = {} if model.origin.tables else saved_results(real.parent)
    if real.name in results.get("files", []):
        return replace(model, origin=Origin.of(results))
    return model


def write_file(file: IO[bytes], content: object, kinds: list[str]) -> None:
    """Write a record that holds parts of these kinds of model."""
    write_records(file, {"format": FORMAT, "kinds": kinds, "matlens": __version__}, content)


def read_file(path: Path, expected: type[Content]) -> Content:
    """Read what `write_file` wrote."""
    try:
        with zipfile.ZipFile(path) as archive:
            header = read_header(archive)
            check_format(header["format"], path)
            import_kinds(header["kinds"])
            content = read_content(archive)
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


def import_kinds(kinds: Iterable[str]) -> None:
    """Make the records of these kinds of model known, so that they can be read."""
    for kind in set(MODEL_KINDS) & set(kinds):
        import_module(f"matlens.models.{kind}.predictor")


def check_format(number: int, path: Path) -> None:
    """Refuse what a later release wrote."""
    if number > FORMAT:
        raise MatlensError(
            f"{path} has format {number}, newer than matlens {__version__} reads ({FORMAT}). "
            "Upgrade matlens."
        )


def _recommended(folder: Path) -> Path:
    try:
        results = json.loads((folder / "results.json").read_bytes())
        check_format(results["format"], folder)
        return folder / f"{MODEL_KINDS[MODEL_KINDS.index(results['recommended'])]}.matlens"
    except MatlensError:
        raise
    except DAMAGE as error:
        raise MatlensError(
            f"{folder} is not a finished study: its results.json is missing or damaged. "
            "Run `matlens fit` again, or name a .matlens file."
        ) from error
