"""Figures of the band-gap paper's analysis, from the tables of `selection.guided.analysis`."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from matlens.report.figures.chart import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    add_legend,
    named_lines,
    new_figure,
    plain,
    size_axis,
    with_unit,
)

_SIGNS = {1: ("more raises it", ORANGE), -1: ("more lowers it", BLUE), 0: ("sign varies", GREY)}
_MEASURES = {
    "permutation": ("Rise in RMSE\nwhen shuffled", "sign"),
    "shapley": ("Mean absolute\nShapley value", "sign"),
    "coefficient": ("Size of LASSO's\ncoefficient", "lasso_sign"),
}


def elimination_figure(steps: pd.DataFrame, full_rmse: float, label: str) -> Figure:
    """The error after each step of `eliminate`, and the largest variance inflation factor."""
    names = [
        f"{plain(step.dropped, 44)}\n{plain(f'like {step.kept}', 44)}"
        for step in steps.itertuples()
    ]
    figure, (errors, factors) = named_lines(names, 0.46, 2, size=8, width_ratios=[3, 2])
    errors.axvline(full_rmse, color=GREY, linewidth=1, linestyle="--", label="none removed")
    for accepted, part in steps.groupby("accepted"):
        style = {"color": BLUE if accepted else RED, "marker": "o" if accepted else "X"}
        name = "removed" if accepted else "put back: significantly worse"
        errors.errorbar(part["rmse"], part.index, xerr=part["rmse_sd"], ls="", label=name, **style)
        factors.plot(part["max_vif"], part.index, linestyle="", **style)
    errors.set_xlabel(plain(label, 30))
    # The limits come first: factors that are all the same give a logarithmic axis none of its own.
    factors.set_xlim(0.8, max(20, 2 * steps["max_vif"].max()))
    factors.set(xscale="log", xlabel="Largest variance\ninflation factor")
    add_legend(figure)
    return figure


def ranking_figure(table: pd.DataFrame, unit: str) -> Figure:
    """Permutation and Shapley importance and LASSO's coefficients, coloured by steady sign."""
    figure, panels = named_lines([plain(name, 40) for name in table["feature"]], 0.3, 3, size=8)
    for panel, (measure, (name, sign)) in zip(panels, _MEASURES.items(), strict=True):
        colours = [_SIGNS[value][1] for value in table[sign]]
        spread = {"xerr": table[f"{measure}_sd"], "error_kw": {"linewidth": 0.8}}
        panel.barh(range(len(table)), table[measure], 0.7, color=colours, **spread)
        panel.set_xlabel(with_unit(name, plain(unit, 14)), fontsize=9)
        panel.locator_params(axis="x", nbins=3)
    keys = [Patch(label=name, color=colour) for name, colour in _SIGNS.values()]
    add_legend(figure, keys)
    return figure


def size_figure(data: pd.DataFrame, label: str) -> Figure:
    """Error against size for the ``series`` "guided", "lasso" and "random"."""
    titles = {"rmse": "Held-out rows", "test_rmse": "Test table"}
    titles = {column: title for column, title in titles.items() if column in data}
    figure, panels = new_figure(1, len(titles), width=3.5 + 2 * len(titles), squeeze=False)
    guided, lasso, random = (data[data["series"] == s] for s in ("guided", "lasso", "random"))
    for panel, (column, title) in zip(panels[0], titles.items(), strict=True):
        if len(random):
            style = {"color": GREY, "fillstyle": "none", "label": "random sets"}
            panel.plot(random["features"], random[column], "o", markersize=4, **style)
        panel.plot(lasso["features"], lasso[column], "s--", color=ORANGE, ms=3.5, label="LASSO")
        spread = guided[f"{column}_sd"]
        panel.errorbar(
            guided["features"], guided[column], spread, fmt="o-", ms=4, label="leading descriptors"
        )
        chosen = guided[guided["chosen"].astype(bool)]
        panel.plot(
            chosen["features"], chosen[column], "*", color=RED, ms=13, label="chosen size", zorder=5
        )
        panel.set_title(title, fontsize=10)
        size_axis(panel)
    panels[0, 0].set_ylabel(plain(label, 32))
    add_legend(figure)
    return figure


def overfitting_figure(data: pd.DataFrame, unit: str) -> Figure:
    """The generalisation ``gap``, the spreads and LASSO's ``nonzero`` count against size."""
    figure, (gap, spread, count) = new_figure(1, 3, height=3.1)
    gap.plot(data["features"], data["gap"], "o-", ms=4)
    gap.set_ylabel(with_unit("Generalisation gap", plain(unit, 14)))
    for column, name, colour in (
        ("spread", "held-out rows", BLUE),
        ("test_spread", "test table", GREEN),
    ):
        if column in data:
            spread.plot(data["features"], data[column], "o-", ms=4, color=colour, label=name)
    spread.set(ylabel=with_unit("Spread across splits", plain(unit, 14)), ylim=0)
    count.axline((0, 0), slope=1, color=GREY, linewidth=1, linestyle=":")
    count.plot(data["features"], data["nonzero"], "s-", ms=3.5, color=ORANGE)
    count.set_ylabel("Kept by LASSO")
    for panel in (gap, spread, count):
        size_axis(panel)
    add_legend(figure)
    return figure


def shift_figure(table: pd.DataFrame) -> Figure:
    """Bars for `feature_shift`."""
    figure, axes = named_lines([plain(name, 40) for name in table["feature"]], 0.26, size=8)
    axes.barh(table.index, table["distance"], 0.7, color=np.where(table["shifted"], RED, GREY))
    axes.set(xlabel="Kolmogorov–Smirnov distance", xlim=(0, 1))
    return figure


def difference_figure(sizes: pd.DataFrame, label: str) -> Figure:
    """The test table's RMSE less the full model's, with its interval, against size."""
    figure, axes = new_figure(width=5.5, height=3.0)
    axes.axhline(0, color=GREY, linewidth=1)
    axes.vlines(sizes["features"], sizes["test_lower"], sizes["test_upper"], color=BLUE)
    axes.plot(sizes["features"], sizes["test_difference"], "o", ms=4)
    axes.set_ylabel(plain(f"Change in {label}", 28))
    size_axis(axes)
    return figure


def subsampling_figure(table: pd.DataFrame, label: str) -> Figure:
    """A line for each model of `subsampling`."""
    figure, axes = new_figure(width=5.5, height=3.0)
    nudge = 0.01 * np.ptp(table["rows"].to_numpy())
    for place, (size, part) in enumerate(table.groupby("features")):
        name = f"{size} descriptor{'s' * (size != 1)}"
        rows = part["rows"] + nudge * place
        axes.errorbar(rows, part["rmse"], part["rmse_sd"], fmt="o-", ms=4, label=name)
    axes.set(xlabel="Rows drawn from the test table", ylabel=plain(label, 28))
    axes.set_xticks(table["rows"].unique())
    add_legend(figure, columns=2)
    return figure


def cancellation_figure(data: pd.DataFrame) -> Figure:
    """Two descriptors against each other, and then their Shapley values."""
    figure, panels = new_figure(1, 2)
    for panel, (first, second) in zip(panels, (data.columns[:2], data.columns[2:]), strict=True):
        panel.plot(data[first], data[second], ".", alpha=0.4, rasterized=True)
        panel.set(xlabel=plain(first, 36), ylabel=plain(second, 36))
    return figure
