"""Saving a model, and opening one from its file or its study's folder."""

import json
from pathlib import Path

from matlens.errors import MatlensError
from matlens.models.kinds import KINDS, import_kinds
from matlens.models.model import Model
from matlens.storage.file_format import DAMAGE, check_format, read_file, write_file
from matlens.storage.protection import RESULTS, check_output, saved_results
from matlens.storage.safe_writing import behind_links, replacing, user_path
from matlens.tables.writing.formats import names_table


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
    if len(folders := target_folders(path)) > 1:
        raise MatlensError(
            f"{path} holds a study of each of several targets. Name one, such as {folders[0]}."
        )
    if path.is_dir():
        path = _recommended(path)
    if not path.exists():
        raise MatlensError(f"There is no model at {path}. Give a .matlens file or a study folder.")
    return read_file(path, Model, import_kinds)


def load_models(path: str | Path) -> list[Model]:
    """`load_model`, or for a study of several targets each one's recommended model."""
    return [load_model(folder) for folder in target_folders(user_path(path))]


def target_folders(path: Path) -> list[Path]:
    """The folder of each target, in a study of several; or else the path itself."""
    names = saved_results(path).get("targets", {}).values()
    return [path / Path(name).name for name in names] or [path]


def _recommended(folder: Path) -> Path:
    try:
        results = json.loads((folder / RESULTS).read_bytes())
        check_format(results["format"], folder)
        return folder / f"{KINDS[results['recommended']].name}.matlens"
    except MatlensError:
        raise
    except DAMAGE as error:
        raise MatlensError(
            f"{folder} is not a finished study: its results.json is missing or damaged. "
            "Run `matlens fit` again, or name a .matlens file."
        ) from error
