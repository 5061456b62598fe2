"""The small figure of a design rule."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from matlens.explain.rules.rule import Condition
from matlens.report.figures.chart import (
    GREY,
    ORANGE,
    PALETTE,
    RED,
    SEQUENTIAL,
    new_figure,
    plain,
)
from matlens.report.figures.point_names import label_points
from matlens.tables.inputs.target import Target

# A descriptor's label, and the conditions on it.
Axis = tuple[str, Sequence[Condition]]


def rule_figure(points: pd.DataFrame, axes: Sequence[Axis], target: Target) -> Figure:
    """A `Rule`'s points: a map of two descriptors, or the target against one or against a label."""
    figure, panel = new_figure(width=6.5, height=2.1)
    points, axes = points.copy(), list(axes)
    for place, (label, conditions) in enumerate(axes):
        values = points[column := ("first", "second")[place]]
        points[column] = _pulled_in(values, [float(each.value) for each in conditions])
        axes[place] = (
            label + ", far ones at the edge" * (not values.equals(points[column])),
            conditions,
        )
    jitter = np.random.default_rng(0).uniform(-0.28, 0.28, (2, len(points)))
    x = points["first"] if axes else points["meets"] + jitter[0]
    y = points["second"] if len(axes) == 2 else points["measured"] + target.classify * jitter[1]
    dots = {"s": 16 if len(points) < 200 else 8, "linewidths": 0, "rasterized": len(points) > 400}
    classes = [plain(name, 16) for name in target.classes or ()]
    if len(axes) < 2:
        panel.scatter(x, y, c=np.where(points["meets"], ORANGE, GREY), alpha=0.7, **dots)
        panel.set_ylabel(plain(target.feature.label, 24), fontsize=9)
        if classes:
            panel.set_yticks(range(len(classes)), classes)
        elif target.log:
            panel.set_yscale("log")
    elif classes:
        for place, name in enumerate(classes):
            rows, colour = points["measured"] == place, PALETTE[place % len(PALETTE)]
            panel.scatter(x[rows], y[rows], c=colour, label=name, **dots)
        figure.legend(loc="outside right center", frameon=False, fontsize=8, markerscale=1.5)
    else:
        norm = "log" if target.log else "linear"
        drawn = panel.scatter(x, y, c=points["measured"], cmap=SEQUENTIAL, norm=norm, **dots)
        bar = figure.colorbar(drawn, aspect=12, pad=0.02)
        bar.set_label(plain(target.feature.label, 24), fontsize=9)
        bar.ax.tick_params(labelsize=8)
    if axes:
        _draw_region(panel, axes)
    else:
        panel.set_xticks([0, 1], ["others", "those that meet the rule"])
    named = points["labelled"]
    panel.plot(x[named], y[named], "o", mfc="none", color="black", markersize=6)
    label_points(panel, zip(x[named], y[named], points["name"][named], strict=True))
    return figure


def _pulled_in(values: pd.Series, thresholds: list[float]) -> pd.Series:
    """A few far values, as of a ratio near its pole, must not crowd the rest into a corner."""
    ends = [*values.quantile([0.1, 0.9]), *thresholds]
    reach = 2 * (max(ends) - min(ends)) or np.inf
    return values.clip(min(ends) - reach, max(ends) + reach)


def _draw_region(panel: Any, axes: Sequence[Axis]) -> None:
    """Name the axes, mark their thresholds and shade what lies within."""
    limits = [panel.get_xlim(), panel.get_ylim()]
    ends, lines = [list(pair) for pair in limits], (panel.axvline, panel.axhline)
    for number, (label, conditions) in enumerate(axes):
        (panel.xaxis, panel.yaxis)[number].set_label_text(plain(label, (60, 24)[number]), size=9)
        for condition in conditions:
            ends[number][condition.relation == "<="] = condition.value
            lines[number](condition.value, color=RED, linewidth=1, linestyle="--")
    panel.fill_between(ends[0], *ends[1], color=ORANGE, alpha=0.12, linewidth=0, zorder=0)
    panel.set(xlim=limits[0], ylim=limits[1])
