"""What every figure shares: its description, size and colours."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW, GREY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#F0E442",
    "#777777",
)
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY, "#000000")
MODEL_COLOURS = {"equation": GREEN, "compact": BLUE, "ensemble": ORANGE, "baseline": GREY}
SEQUENTIAL, DIVERGING = "viridis", "RdBu_r"
WIDTH = 7.5


@dataclass(frozen=True)
class Chart:
    """A figure waiting to be drawn from ``data``, which is also saved beside it as CSV.

    ``name`` is a file name without its ending; ``caption`` says how to read the figure.
    """

    name: str
    title: str
    caption: str
    data: pd.DataFrame
    draw: Callable[[pd.DataFrame], Figure]

    def figure(self) -> Figure:
        """Draw it."""
        return self.draw(self.data)


def new_figure(
    rows: int = 1, columns: int = 1, *, height: float = 3.4, width: float = WIDTH, **options: Any
) -> tuple[Figure, Any]:
    """A figure in the house style and its axes, as from ``subplots``. Sizes are in inches."""
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for panel in figure.axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=9)
        panel.set_prop_cycle(color=PALETTE)
        panel.locator_params(nbins=5)
    return figure, axes


def plain(text: object, width: int = 60) -> str:
    """A user's text for a label: wrapped at ``width``, and never read as mathtext."""
    lines = textwrap.wrap(str(text), width, max_lines=3, placeholder="…") or [""]
    # A legend drops labels that start with an underscore.
    return "\n".join(lines).replace("$", r"\$").lstrip("_")
