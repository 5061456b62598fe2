"""Saving a figure in the format that its file's name asks for."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from matlens.cli.terminal import caution, say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DOTS_PER_INCH = 200


def save_figure(draw: Callable[[], "Figure"], path: Path) -> None:
    """Draw and write a figure. An earlier file stays whole if this fails."""
    from matlens.report.figures.chart import house_style
    from matlens.report.figures.fonts import figure_texts, font_notes, lend_fonts
    from matlens.storage.safe_writing import replacing

    with house_style(), replacing(path) as file:
        figure = lend_fonts(draw())
        figure.savefig(file, format=path.suffix.lower()[1:], dpi=_DOTS_PER_INCH)
    say(f"Saved {path}.")
    caution(font_notes(figure_texts(figure)))
