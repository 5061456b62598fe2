"""What every figure shares: its description, size and colours."""

import textwrap
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator

from matlens.report.figures.fonts import lend_fonts
from matlens.tables.inputs.target import Target
from matlens.wording import RAISED

# Okabe and Ito's colours, which stay apart for colour-blind readers.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#777777", "#000000")
BLUE, ORANGE, GREEN, RED, GREY = *PALETTE[:4], PALETTE[6]
SEQUENTIAL, DIVERGING = "viridis", "RdBu_r"
WIDTH = 7.5
# Unhinted text has one width in every format. No title here needs to be moved clear of ticks.
_HOUSE_STYLE = {"svg.hashsalt": "matlens", "text.hinting": "no_hinting", "axes.titley": 1.0}
# matplotlib has one set of settings for all threads.
_DRAWING = threading.RLock()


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
        figure = lend_fonts(self.draw(self.data))
        for axis in (axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)):
            if axis.get_scale() == "log":
                axis.set_major_formatter(_PlainLogFormatter())
                axis.set_minor_formatter(_PlainLogFormatter())
        for axis in (panel.xaxis for panel in figure.axes):
            # A multiplier such as 1e−10 stands where a wide label would.
            (formatter := axis.get_major_formatter()).set_locs(list(axis.get_majorticklocs()))
            axis.labelpad += 10 * bool(formatter.get_offset())
        return figure


class _PlainLogFormatter(LogFormatter):
    """Writes 0.2, 300 and 2×10⁻⁵. The usual labels are mathtext, which is slow to typeset."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        if not super().__call__(x, pos):
            return ""
        if all(1e-3 <= end < 1e4 for end in self.axis.get_view_interval()):  # type: ignore[union-attr]
            return f"{x:g}"
        digits, power = f"{x:e}".split("e")
        times = f"{float(digits):g}×" * (float(digits) != 1)
        return f"{times}10{str(int(power)).translate(RAISED)}"


@contextmanager
def house_style() -> Iterator[None]:
    """For figures that are saved. A user's matplotlibrc could crowd them, or run labels as TeX."""
    with _DRAWING, style.context(["default", _HOUSE_STYLE]), warnings.catch_warnings():
        # `font_notes` says this once, and with the remedy.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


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


def named_lines(
    names: list[str], line_height: float, panels: int = 1, size: int = 9, **options: Any
) -> tuple[Figure, Any]:
    """`new_figure` with a line for each name, from the top down, shared by its ``panels``."""
    tallest = max((name.count("\n") + 1 for name in names), default=1)
    height = 1.2 + max(line_height, 0.15 * tallest) * len(names)
    figure, axes = new_figure(1, panels, height=height, sharey=True, **options)
    figure.axes[0].set_yticks(range(len(names)), names, fontsize=size)
    figure.axes[0].set_ylim(len(names) - 0.5, -0.5)
    return figure, axes


def add_legend(figure: Figure, keys: list[Any] | None = None, columns: int = 5) -> None:
    """A legend above the figure, of ``keys`` or else of each label that its panels have."""
    if keys is None:
        labelled = [zip(*panel.get_legend_handles_labels(), strict=True) for panel in figure.axes]
        keys = list({label: key for pairs in labelled for key, label in pairs}.values())
    figure.legend(
        handles=keys, loc="outside upper center", ncols=columns, frameon=False, fontsize=9
    )


def size_axis(panel: Any) -> None:
    """Make the horizontal axis a count of descriptors."""
    panel.set_xlabel("Descriptors")
    panel.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))


def shown_unit(target: Target) -> str:
    """The unit of errors and effects, once they are `in_decades`."""
    return "" if target.classify else "decades" if target.log else target.feature.unit


def loss_label(target: Target, of_classes: str = "Brier score", of_values: str = "MAE") -> str:
    """The name of an error `in_decades`, with its unit."""
    return of_classes if target.classify else with_unit(of_values, shown_unit(target))


def with_unit(text: str, unit: str) -> str:
    """Such as "MAE (eV)"."""
    return f"{text} ({unit})" if unit else text


def plain(text: object, width: int = 60) -> str:
    """A user's text for a label: wrapped at ``width``, and never read as mathtext."""
    lines = textwrap.wrap(str(text), width, max_lines=3, placeholder="…") or [""]
    # A legend drops labels that start with an underscore.
    return "\n".join(lines).replace("$", r"\$").lstrip("_")
