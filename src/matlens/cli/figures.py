"""Saving a figure in the format that its file's name asks for."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from matlens.cli.terminal import say

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DOTS_PER_INCH = 200


def save_figure(draw: Callable[[], "Figure"], path: Path) -> None:
    """Draw and write a figure. An earlier file stays whole if this fails."""
    from matlens.files import replacing
    from matlens.report.chart import house_style

    with house_style(), replacing(path) as file:
        draw().savefig(file, format=path.suffix.lower()[1:], dpi=_DOTS_PER_INCH)
    say(f"Saved {path}.")
