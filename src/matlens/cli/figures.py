"""Saving a figure in the format that its file's name asks for."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from matlens.errors import MatlensError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FORMATS = (".png", ".svg", ".pdf")
_DOTS_PER_INCH = 200


def names_figure(path: Path) -> bool:
    """Whether a file's ending is that of a figure."""
    return path.suffix.lower() in _FORMATS


def check_figure_name(path: Path, option: str, others: str = "") -> None:
    """Refuse an ending that is not a figure's."""
    if not names_figure(path):
        raise MatlensError(
            f"{option} {path} names no figure. End it in .png, .svg or .pdf{others}."
        )


def save_figure(draw: Callable[[], "Figure"], path: Path) -> None:
    """Draw and write a figure. An earlier file stays whole if this fails."""
    from matlens.files import replacing
    from matlens.report.chart import house_style

    with house_style(), replacing(path) as file:
        draw().savefig(file, format=path.suffix.lower()[1:], dpi=_DOTS_PER_INCH)
