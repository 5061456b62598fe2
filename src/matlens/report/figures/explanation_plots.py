"""Figures of Shapley values and importances, from the tables of `explain.shapley.summaries`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from matlens.explain.rules.sentences import number
from matlens.explain.shapley.summaries import CLEAR_TREND
from matlens.report.figures.chart import (
    BLUE,
    GREY,
    ORANGE,
    PALETTE,
    SEQUENTIAL,
    add_legend,
    named_lines,
    new_figure,
    plain,
    with_unit,
)

_TRENDS = {
    1: ("more raises it", ORANGE),
    -1: ("more lowers it", BLUE),
    0: ("no one direction", GREY),
}
_NAME_WIDTH = 36
_SWARM_POINTS = 3000
_RANK_COLOURS = {"cmap": SEQUENTIAL, "vmin": 0, "vmax": 1, "linewidths": 0, "rasterized": True}


def importance_figure(table: pd.DataFrame, unit: str = "") -> Figure:
    """Bars for `importance_table`, coloured by the direction of each feature's effect."""
    figure, axes = _feature_axes(table["feature"])
    trends = (np.sign(table["trend"]) * (table["trend"].abs() >= CLEAR_TREND)).astype(int)
    sizes, colours = table["importance"], [_TRENDS[trend][1] for trend in trends]
    texts = [number(size, size / 10) if size > 0 else "0" for size in sizes]
    axes.bar_label(
        axes.barh(range(len(table)), sizes, 0.7, color=colours), texts, padding=3, size=8
    )
    add_legend(figure, [Patch(label=n, color=c) for n, c in _TRENDS.values() if c in colours])
    axes.set_xlabel(_label("Mean absolute contribution", unit))
    axes.margins(x=0.1)
    return figure


def beeswarm_figure(table: pd.DataFrame, unit: str = "") -> Figure:
    """A point for each line of `shapley_table`, spread out where points crowd."""
    parts = [part for _, part in table.groupby("feature", sort=False)]
    figure, axes = _feature_axes(table["feature"].unique(), 0.4)
    width = np.ptp(table["contribution"].to_numpy()) / 80 or 1.0
    heights = [place + _swarm(part["contribution"], width) for place, part in enumerate(parts)]
    points = axes.scatter(
        pd.concat(part["contribution"] for part in parts),
        np.concatenate(heights),
        c=np.concatenate([_ranks(part["value"]) for part in parts]),
        s=10 if len(table) <= _SWARM_POINTS else 5,
        **_RANK_COLOURS,
    )
    axes.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    axes.set_xlabel(_label("Contribution to the prediction", unit))
    _rank_bar(figure, points, axes, "Its value")
    return figure


def dependence_figure(table: pd.DataFrame, unit: str = "") -> Figure:
    """A panel for each feature of `dependence_table`."""
    parts = [part for _, part in table.groupby("feature", sort=False)]
    columns = min(2, len(parts))
    rows = -(-len(parts) // columns)
    figure, grid = new_figure(rows, columns, height=0.3 + 2.6 * rows, sharey=True, squeeze=False)
    for axes, part in zip(grid.flat, parts, strict=False):
        colours = _ranks(part["partner_value"])
        points = axes.scatter(part["value"], part["contribution"], c=colours, s=14, **_RANK_COLOURS)
        axes.axhline(0, color=GREY, linewidth=0.8, zorder=0)
        axes.set_xlabel(plain(part["feature"].iloc[0], 42), fontsize=9)
        axes.set_title(plain(f"colour: {part['partner'].iloc[0]}", 50), fontsize=8, color=GREY)
    for axes in grid.flat[len(parts) :]:
        axes.remove()
    figure.set_layout_engine("constrained", hspace=0.08)
    figure.supylabel(_label("Contribution", unit), fontsize=10)
    _rank_bar(figure, points, figure.axes, "Colouring descriptor")
    return figure


def interaction_figure(table: pd.DataFrame, unit: str = "") -> Figure:
    """The lower triangle of `interaction_table`, with main effects on the diagonal."""
    names = table["first"].unique()
    strengths = table["strength"].to_numpy().reshape(len(names), -1)
    figure, axes = _feature_axes([f"{name}  [{n}]" for n, name in enumerate(names, 1)], 0.42)
    norm = PowerNorm(0.5, 0, strengths.max() or 1)
    shown = np.ma.masked_where(~np.tri(len(names), dtype=bool), strengths)
    places = np.arange(len(names))
    cells = axes.pcolormesh(places, places, shown, cmap="Blues", norm=norm, edgecolors="white")
    for row, column in zip(*np.tril_indices(len(names)), strict=True):
        value = strengths[row, column]
        style = {"color": "white" if norm(value) > 0.6 else "black", "fontsize": 8}
        text = number(value, (strengths.max() or 1) / 100)
        axes.text(column, row, text, ha="center", va="center", **style)
    axes.set_xticks(places, [f"[{place + 1}]" for place in places])
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    bar = figure.colorbar(cells, shrink=0.8)
    bar.set_label(_label("Mean absolute value", unit), labelpad=10)
    return figure


def ablation_figure(table: pd.DataFrame, loss: str = "MAE") -> Figure:
    """The rise in error, with its interval, for the ablation table of `refitted_importances`."""
    table = table.iloc[1:].sort_values("rise", ascending=False)
    figure, axes = _feature_axes(table["removed"])
    places = np.arange(len(table))
    axes.barh(places, table["rise"], 0.7, color=np.where(table["lower"] > 0, BLUE, "#BBBBBB"))
    axes.hlines(places, table["lower"], table["upper"], color="black", linewidth=1)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_xlabel(plain(f"Rise in {loss} without the descriptor"))
    return figure


def importances_figure(table: pd.DataFrame) -> Figure:
    """A bar for each feature and method of `importance_shares`."""
    figure, axes = _feature_axes(table["feature"], 0.45)
    methods = table.columns[1:]
    height = 0.8 / len(methods)
    for place, method in enumerate(methods):
        places = np.arange(len(table)) - 0.4 + (place + 0.5) * height
        axes.barh(places, 100 * table[method], height, label=method, color=PALETTE[place])
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_xlabel("Share of each method's total importance (%)")
    add_legend(figure)
    return figure


def contribution_figure(table: pd.DataFrame, label: str = "Prediction") -> Figure:
    """A waterfall from the mean prediction to one row's, for `contribution_table`."""
    figure, axes = _feature_axes(table["step"])
    steps, totals, last = table.iloc[1:-1], table["total"].to_numpy(), len(table) - 1
    digits = (np.ptp(totals) or abs(totals[0]) or 1) / 100
    changes = steps["contribution"].to_numpy()
    colours = np.where(changes > 0, ORANGE, BLUE)
    axes.barh(range(1, last), changes, 0.65, left=totals[:-2], color=colours)
    axes.vlines(totals[:-1], np.arange(last), np.arange(last) + 1, color=GREY, linewidth=0.8)
    axes.plot(totals[[0, -1]], [0, last], "o", color="black")
    texts = [number(totals[0], digits), *(number(c, digits, True) for c in changes)]
    ends = np.maximum(totals, np.append(totals[0], totals[:-1]))
    for place, text in enumerate([*texts, number(totals[-1], digits)]):
        offset = {"xytext": (6, 0), "textcoords": "offset points"}
        axes.annotate(text, (ends[place], place), va="center", fontsize=9, **offset)
    axes.use_sticky_edges = False
    axes.margins(x=0.15)
    axes.set_xlabel(plain(label))
    return figure


def _feature_axes(names: Any, row_height: float = 0.34) -> tuple[Figure, Any]:
    return named_lines([plain(name, _NAME_WIDTH) for name in names], row_height)


def _swarm(values: pd.Series, width: float) -> np.ndarray:
    """Offsets that stack points of nearly equal value, up and down by turns."""
    places = values.groupby(np.round(values / width)).cumcount().to_numpy()
    offsets = (places + 1) // 2 * (-1) ** places
    return np.asarray(offsets * min(0.07, 0.4 / max(offsets.max(), 1)))


def _ranks(values: pd.Series) -> np.ndarray:
    """Ranks from 0 to 1, so that a few extreme values do not wash out the colours."""
    ranks = values.rank().to_numpy()
    return np.asarray((ranks - ranks.min()) / (np.ptp(ranks) or 1))


def _rank_bar(figure: Figure, points: Any, axes: Any, label: str) -> None:
    bar = figure.colorbar(points, ax=axes, aspect=35, pad=0.02)
    bar.set_ticks([0, 1], labels=["low", "high"], fontsize=9)
    bar.set_label(label, fontsize=9, labelpad=0)


def _label(text: str, unit: str) -> str:
    return plain(with_unit(text, unit))
