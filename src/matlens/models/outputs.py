"""Checking where a table or a figure is to go, before the work that makes it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from matlens.errors import MatlensError
from matlens.models.model import Model
from matlens.storage.protection import check_output
from matlens.tables.writing.formats import check_table_name

_FIGURES = (".png", ".svg", ".pdf")


def names_figure(path: Path) -> bool:
    """Whether a file's ending is that of a figure."""
    return path.suffix.lower() in _FIGURES


def check_table_output(
    out: Path | None, inputs: Iterable[str | Path], models: Sequence[Model] = (), others: str = ""
) -> None:
    """Refuse a file that must be kept, or a name that is no table's. ``others`` ends the advice."""
    if out:
        _check_place(out, inputs, models)
        check_table_name(out, others)


def check_figure_output(out: Path, inputs: Iterable[str | Path], models: Sequence[Model]) -> None:
    """Refuse a file that must be kept, or a name that is no figure's."""
    _check_place(out, inputs, models)
    if not names_figure(out):
        raise MatlensError(f"{out} names no figure. End it in .png, .svg or .pdf.")


def _check_place(out: Path, inputs: Iterable[str | Path], models: Sequence[Model]) -> None:
    check_output(out, inputs, [table for model in models for table in model.origin.tables])
