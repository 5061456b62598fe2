"""Figures of a screen: a curve for one free amount, a map for two, and a Pareto front.

Each takes rows with the ``model`` and its axis ``label``, a ``formula``, the predicted ``value``
with ``lower`` and ``upper``, ``in_domain`` and ``measured``. Curves and maps also take ``series``,
``x`` (and ``y``), and ``best``, which marks the rows to star.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.tri import Triangulation

from matlens.report.figures.chart import BLUE, GREY, PALETTE, RED, SEQUENTIAL, new_figure, plain

_MOST_BANDS = 3
_MOST_NAMES = 8
_MAP_COLUMNS = 2
_HEIGHT = math.sqrt(3) / 2
_DOT: dict[str, Any] = {"marker": "o", "markersize": 5, "markeredgecolor": "k", "linestyle": "none"}
_STAR: dict[str, Any] = _DOT | {"marker": "*", "markersize": 13}


def curve_figure(data: pd.DataFrame, amount: str, title: str) -> Figure:
    """Each model's predictions against one amount, dotted outside its domain."""
    models = data.groupby("model", sort=False)
    figure, axes = new_figure(
        len(models), height=1.6 + 2.4 * len(models), sharex=True, squeeze=False
    )
    names = list(data["series"].unique())
    banded = len(names) <= _MOST_BANDS and (data["lower"] < data["upper"]).any()
    for panel, (_, rows) in zip(axes[:, 0], models, strict=True):
        for name, series in rows.groupby("series", sort=False):
            _draw_curve(panel, series.sort_values("x"), PALETTE[names.index(name)], banded)
        panel.set_ylabel(plain(rows["label"].iloc[0], 30))
    axes[-1, 0].set_xlabel(plain(amount))
    axes[0, 0].set_title(plain(title, 80), fontsize=11)
    keys: list[Any] = [
        Line2D([], [], color=c, label=plain(n, 40))
        for n, c in zip(names, PALETTE, strict=False)
        if n
    ]
    keys += [Patch(color=GREY, alpha=0.25, linewidth=0, label="90% interval")] * int(banded)
    outside = Line2D([], [], color=GREY, linestyle=":", label="outside the domain")
    _legend(figure, data, outside, keys)
    return figure


def map_figure(
    data: pd.DataFrame, amounts: Sequence[str], title: str, total: float | None
) -> Figure:
    """Predictions over two amounts: a ternary map if they share ``total``, otherwise a square."""
    models, count = data.groupby("model", sort=False), data["series"].nunique()
    columns = min(count, _MAP_COLUMNS)
    lines = math.ceil(count / columns)
    height = 0.9 + len(models) * lines * (5.0 if columns == 1 else 2.9)
    figure, axes = new_figure(len(models) * lines, columns, height=height, squeeze=False)
    for panels, (_, rows) in zip(axes.reshape(len(models), -1), models, strict=True):
        colours = ScalarMappable(Normalize(rows["value"].min(), rows["value"].max()), SEQUENTIAL)
        bar = figure.colorbar(colours, ax=list(panels), shrink=0.8 / lines, aspect=25)
        bar.set_label(plain(rows["label"].iloc[0], 40))
        for panel, (name, series) in zip(panels, rows.groupby("series", sort=False), strict=False):
            _draw_map(panel, series, colours, total)
            panel.set_title(plain(name, 90 // columns), fontsize=9)
            if total is None:
                panel.set(xlabel=plain(amounts[0]), ylabel=plain(amounts[1]))
            else:
                _draw_triangle(panel, series, amounts, total, 10 - columns)
        for panel in panels[count:]:
            panel.set_visible(False)
    figure.suptitle(plain(title, 80), fontsize=11)
    _legend(figure, data, Patch(fill=False, hatch="////", label="outside the domain"))
    return figure


def front_figure(data: pd.DataFrame) -> Figure:
    """Two models' predictions along their Pareto front, with 90% intervals."""
    figure, axes = new_figure(height=4.8)
    axes.set_title("Pareto front, with 90% intervals", fontsize=11)
    if data.empty:
        return figure
    first, second = (rows.reset_index() for _, rows in data.groupby("model", sort=False))
    faint = {"color": GREY, "alpha": 0.3, "linewidth": 0.8, "rasterized": len(first) > 500}
    axes.hlines(second["value"], first["lower"], first["upper"], **faint)
    axes.vlines(first["value"], second["lower"], second["upper"], **faint)
    axes.plot(first["value"], second["value"], color=BLUE, **_DOT)
    axes.set(xlabel=plain(first["label"][0]), ylabel=plain(second["label"][0], 40))
    places = np.column_stack([first["value"], second["value"]])
    scaled = places / np.diff([axes.get_xlim(), axes.get_ylim()]).ravel()
    named: list[int] = []
    for row in range(len(places)):
        # A name is about a quarter of the axes wide and a twentieth high.
        if (
            len(named) < _MOST_NAMES
            and (abs(scaled[named] - scaled[row]) > [0.25, 0.06]).any(1).all()
        ):
            named.append(row)
            offset = {"xytext": (5, 4), "textcoords": "offset points"}
            axes.annotate(plain(first["formula"][row], 30), places[row], fontsize=8, **offset)
    return figure


def _draw_curve(axes: Any, series: pd.DataFrame, colour: str, banded: bool) -> None:
    x, values = series["x"], series["value"]
    if banded:
        band = {"color": colour, "alpha": 0.15, "linewidth": 0, "rasterized": len(x) > 500}
        axes.fill_between(x, series["lower"], series["upper"], **band)
    axes.plot(x, values, ":", color=colour, linewidth=1.2)
    inside = series["in_domain"].to_numpy()
    alone = inside & ~np.append(inside[1:], False) & ~np.append(False, inside[:-1])
    axes.plot(x, values.where(inside), color=colour, marker=".", markevery=alone.tolist())
    axes.plot(x, series["measured"], color=colour, **_DOT)
    axes.plot(x[series["best"]], values[series["best"]], color=colour, zorder=3, **_STAR)


def _draw_map(
    axes: Any, series: pd.DataFrame, colours: ScalarMappable, total: float | None
) -> None:
    series = series.sort_values("best", ascending=False).drop_duplicates(["x", "y"])
    x, y = _projected(series["x"].to_numpy(), series["y"].to_numpy(), total)
    scale = {"norm": colours.norm, "cmap": colours.cmap}
    outside = ~series["in_domain"].to_numpy()
    if np.linalg.matrix_rank(np.column_stack([x - x[0], y - y[0]]), tol=1e-9) < 2:
        # Two amounts that are tied to each other give a line of points, and no triangles.
        axes.scatter(x, y, c=series["value"], marker="s", **scale)
        axes.plot(x[outside], y[outside], "x", color="white")
    else:
        mesh = Triangulation(x, y)
        axes.tripcolor(mesh, series["value"], shading="gouraud", rasterized=True, **scale)
        if outside.any():
            hatching = {"colors": [(1, 1, 1, 0.45)], "hatches": ["////"]}
            axes.tricontourf(mesh, outside * 1.0, levels=[0.5, 1.5], **hatching)
    known, best = series["measured"].notna().to_numpy(), series["best"].to_numpy()
    measured = series["measured"][known]
    # Marks on an edge are drawn whole. An empty set of those would upset the layout.
    whole = {"clip_on": False, "in_layout": False}
    axes.scatter(x[known], y[known], 30, measured, edgecolors="black", zorder=3, **whole, **scale)
    axes.plot(x[best], y[best], color=RED, zorder=4, **whole, **_STAR)
    axes.margins(0)


def _draw_triangle(
    axes: Any, series: pd.DataFrame, amounts: Sequence[str], total: float, size: int
) -> None:
    """The frame: x rises along the base to the right, and y up the right side to the top."""
    axes.set(aspect="equal", xlim=(-0.14, 1.14), ylim=(-0.2, _HEIGHT + 0.1))
    axes.set_axis_off()
    axes.plot([0, 1, 0.5, 0], [0, 0, _HEIGHT, 0], color="black", linewidth=0.8)
    for share in (0.2, 0.4, 0.6, 0.8):
        rest = 1 - share
        for x, y in (
            ((share, share), (0, rest)),
            ((0, rest), (share, share)),
            ((0, share), (share, 0)),
        ):
            axes.plot(*_projected(np.array(x), np.array(y), 1.0), color="white", alpha=0.4, lw=0.5)
        tick = f"{share * total:.3g}"
        axes.text(share - 0.015, -0.025, tick, ha="center", va="top", fontsize=size - 1)
        axes.text(1.035 - share / 2, share * _HEIGHT, tick, va="center", fontsize=size - 1)
    centred = {"ha": "center", "va": "center", "fontsize": size + 1}
    axes.text(0.5, -0.13, plain(amounts[0]) + " →", **centred)
    axes.text(0.94, 0.52, "← " + plain(amounts[1]), rotation=-60, **centred)
    corners = {(0, 0): (0.0, -0.13), (total, 0): (1.0, -0.13), (0, total): (0.5, _HEIGHT + 0.06)}
    for corner, place in corners.items():
        formulas = series["formula"][np.isclose(series[["x", "y"]], corner).all(axis=1)]
        if len(formulas):
            axes.text(*place, plain(formulas.iloc[0], 30), in_layout=False, **centred)


def _projected(x: np.ndarray, y: np.ndarray, total: float | None) -> tuple[np.ndarray, np.ndarray]:
    return (x, y) if total is None else ((x + y / 2) / total, y * _HEIGHT / total)


def _legend(figure: Figure, data: pd.DataFrame, outside: Any, keys: Sequence[Any] = ()) -> None:
    """A legend of ``keys``, and of the marks that the data has."""
    marks = [
        (outside, not data["in_domain"].all()),
        (Line2D([], [], color="white", label="measured", **_DOT), data["measured"].notna().any()),
        (Line2D([], [], color="white", label="top of the list", **_STAR), data["best"].any()),
    ]
    if keys := [*keys, *(key for key, is_drawn in marks if is_drawn)]:
        longest = max(len(line) for key in keys for line in str(key.get_label()).split("\n"))
        style = {"ncols": 4 if longest <= 20 else 2, "frameon": False, "fontsize": 9}
        figure.legend(handles=keys, loc="outside lower center", **style)
