"""Saving a figure in the format that its file's name asks for."""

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


def save_figure(figure: "Figure", path: Path) -> None:
    """Write a figure. An earlier file stays whole if this fails."""
    from matlens.files import replacing

    with replacing(path) as file:
        figure.savefig(file, format=path.suffix.lower()[1:], dpi=_DOTS_PER_INCH)
