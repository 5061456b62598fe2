"""Figures of an equation: typeset, on the periodic table, on its front, and as gate and scale."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.markers import TICKDOWN
from matplotlib.ticker import MaxNLocator

from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.models.equation.predictor import WEAK_SUPPORT
from matlens.report.figures.chart import (
    BLUE,
    DIVERGING,
    GREEN,
    GREY,
    RED,
    SEQUENTIAL,
    WIDTH,
    new_figure,
    plain,
)
from matlens.report.figures.fonts import in_one_font

_PERIOD_STARTS = (1, 3, 11, 19, 37, 55, 87, 119)
_GROUPS, _MOST_POINTS = 18, 1500
_SQUARE = 0.475 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


def typeset_figure(lines: pd.DataFrame) -> Figure:
    """Lines of ``latex``, one under another."""
    heights = 0.42 + 0.16 * lines["latex"].str.count(r"\\frac").clip(upper=3).to_numpy()
    figure = Figure(figsize=(WIDTH, heights.sum() + 0.1))
    middles = 1 - (heights.cumsum() - heights / 2 + 0.05) / (heights.sum() + 0.1)
    for line, middle in zip(lines["latex"], middles, strict=True):
        shown, family = in_one_font("$" + line.replace(r"\frac", r"\dfrac") + "$")
        text = figure.text(0.02, middle, shown, va="center", size=14, math_fontfamily="cm")
        text.set_fontfamily(family)
        text.set_fontsize(14 * min(1.0, 0.96 * figure.bbox.width / text.get_window_extent().width))
    return figure


def periodic_figure(tables: pd.DataFrame) -> Figure:
    """A periodic table for each column besides ``element`` and ``training rows``."""
    names = list(tables.columns.drop(["element", "training rows"]))
    across = min(len(names), 2)
    down = -(-len(names) // across)
    places = np.array([_place(ATOMIC_NUMBERS[symbol]) for symbol in tables["element"]])
    # Periods beneath the last element that was seen would only take room.
    periods = max(places[tables["training rows"] > 0, 0].max() + 1, 3)
    tables, places = tables[places[:, 0] < periods], places[places[:, 0] < periods]
    width, height = _GROUPS + 0.75, periods + 0.5
    figure = Figure(figsize=(WIDTH, WIDTH * down * height / (across * width)))
    # One panel holds them all, as a panel and a colour bar for each would take a second to draw.
    axes = figure.add_axes((0, 0, 1, 1))
    for number, name in enumerate(names):
        row, column = divmod(number, across)
        corner = np.array([column * width + 0.875, row * height + 0.75])
        _draw_table(axes, tables, name, places[:, ::-1] + corner, corner, 11 if across == 1 else 7)
    axes.set(xlim=(0, across * width), ylim=(down * height, 0), xticks=[], yticks=[])
    axes.set_axis_off()
    return figure


def _place(number: int) -> tuple[int, int]:
    """An element's row and column, with the f block in two rows beneath a blank one."""
    period = int(np.searchsorted(_PERIOD_STARTS, number, side="right")) - 1
    offset = number - _PERIOD_STARTS[period]
    if period >= 5 and 2 <= offset <= 16:
        return period + 3, offset
    from_the_right = _GROUPS + number - _PERIOD_STARTS[period + 1]
    return period, offset if offset < 1 + (period > 0) else from_the_right


def _draw_table(
    axes: Any, tables: pd.DataFrame, name: str, places: np.ndarray, corner: np.ndarray, size: int
) -> None:
    weights, support = tables[name].to_numpy(), tables["training rows"].to_numpy()
    seen = support > 0
    middle = np.median(weights[seen])
    reach = np.quantile(abs(weights[seen] - middle), 0.95) or 1.0
    scale = ScalarMappable(Normalize(middle - reach, middle + reach), colormaps[DIVERGING])
    colours = scale.to_rgba(weights)
    colours[~seen] = 0.93, 0.93, 0.93, 1
    axes.add_collection(PolyCollection(places[:, None] + _SQUARE, facecolors=colours, linewidths=0))
    for symbol, place, weight in zip(
        tables["element"][seen], places[seen], weights[seen], strict=True
    ):
        ink = "white" if abs(weight - middle) > 0.6 * reach else "black"
        axes.text(*place, symbol, ha="center", va="center_baseline", size=size, color=ink)
    weak = places[seen & (support < WEAK_SUPPORT)] + (0.33, -0.33)
    marks = {"markersize": size / 2, "color": "black", "markeredgecolor": "white", "mew": 0.4}
    axes.plot(*weak.T, "o", **marks)
    left, top = corner
    axes.text(left + 3, top + 0.6, plain(name), ha="center", va="center", size=13, weight="bold")
    ends, bar = scale.get_clim(), (left + 4.7, left + 10.8)
    shades = {"cmap": DIVERGING, "aspect": "auto", "interpolation": "none"}
    axes.imshow([np.arange(64)], extent=(*bar, top + 0.75, top + 0.3), **shades)
    ticks = [tick for tick in MaxNLocator(3).tick_values(*ends) if ends[0] <= tick <= ends[1]]
    spots = np.interp(ticks, ends, bar)
    axes.plot(spots, np.full(len(spots), top + 0.75), "k", ls="", marker=TICKDOWN, markersize=2)
    for tick, spot in zip(ticks, spots, strict=True):
        axes.text(spot, top + 1, f"{tick:z.6g}".replace("-", "−"), ha="center", va="top", size=7)


def front_figure(front: pd.DataFrame, label: str) -> Figure:
    """``error`` against ``nodes``, with each point's ``weights``, and a ring on the ``chosen``."""
    figure, axes = new_figure(height=3.2)
    axes.step(front["nodes"], front["error"], "o-", where="post", color=GREEN)
    chosen = front[front["chosen"]]
    axes.plot(chosen["nodes"], chosen["error"], "o", ms=13, mfc="none", color=RED, label="chosen")
    for row in front.itertuples():
        place = row.nodes, row.error
        axes.annotate(str(row.weights), place, (5, 7), textcoords="offset points", size=8)
    axes.set(xlabel="Nodes in the equation", ylabel=plain(label, 32))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.margins(0.08, 0.14)
    axes.legend(frameon=False)
    return figure


def resemblance_figure(table: pd.DataFrame) -> Figure:
    """A bar of ``correlation`` for each ``variable`` and ``property``."""
    figure, axes = new_figure(height=0.8 + 0.2 * len(table))
    places = np.arange(len(table)) + 0.5 * pd.factorize(table["variable"])[0]
    axes.barh(places, table["correlation"], color=np.where(table["correlation"] > 0, RED, BLUE))
    axes.set_yticks(places, table["variable"] + ": " + table["property"], size=8)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set(xlim=(-1, 1), ylim=(places[-1] + 1, -1), xlabel="Rank correlation over elements")
    return figure


def gate_figure(rows: pd.DataFrame, gate: str, scale: str, label: str) -> Figure:
    """``gate`` against ``scale``, coloured by ``measured``, with zeros in grey, and histograms."""
    figure, ((top, corner), (axes, side)) = new_figure(
        2, 2, height=4.6, sharex="col", sharey="row", width_ratios=(6, 1), height_ratios=(1, 5)
    )
    limits = {name: _central_range(rows[name]) for name in ("scale", "gate")}
    some = rows.iloc[:: 1 + len(rows) // _MOST_POINTS]
    zeros, others = some[some["measured"] == 0], some[some["measured"] != 0]
    axes.scatter(zeros["scale"], zeros["gate"], 9, "#bbbbbb", linewidths=0, rasterized=True)
    top_colour = others["measured"].quantile(0.98)
    dots = axes.scatter(
        *(others["scale"], others["gate"], 9, others["measured"]),
        **{"cmap": SEQUENTIAL, "vmax": top_colour, "linewidths": 0, "rasterized": True},
    )
    for is_zero, part in rows.groupby(rows["measured"] == 0):
        style = {"histtype": "stepfilled", "alpha": 0.6, "color": GREY if is_zero else GREEN}
        top.hist(part["scale"], 40, range=limits["scale"], **style)
        side.hist(part["gate"], 40, range=limits["gate"], orientation="horizontal", **style)
    axes.set(xlim=limits["scale"], xlabel=plain(f"Scale: {scale}", 70))
    axes.set(ylim=limits["gate"], ylabel=plain(f"Gate: {gate}", 40))
    for panel in (top, side, corner):
        panel.set_axis_off()
    figure.colorbar(dots, ax=side, label=plain(label, 40))
    return figure


def _central_range(values: pd.Series) -> tuple[float, float]:
    low, high = values.quantile([0.01, 0.99])
    margin = 0.05 * (high - low) or 1.0
    return low - margin, high + margin
