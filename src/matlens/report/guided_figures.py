"""Figures of the band-gap paper's analysis, from the tables of `selection.analysis`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from matlens.report.chart import BLUE, GREEN, GREY, ORANGE, RED, new_figure, plain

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
    figure, (errors, factors) = _line_per_name(names, 2, 0.46, width_ratios=[3, 2])
    errors.axvline(full_rmse, color=GREY, linewidth=1, linestyle="--", label="none removed")
    for accepted, part in steps.groupby("accepted"):
        style = {"color": BLUE if accepted else RED, "marker": "o" if accepted else "X"}
        name = "removed" if accepted else "put back: significantly worse"
        errors.errorbar(part["rmse"], part.index, xerr=part["rmse_sd"], ls="", label=name, **style)
        factors.plot(part["max_vif"], part.index, linestyle="", **style)
    errors.set_xlabel(plain(label, 30))
    factors.set(xscale="log", xlabel="Largest variance\ninflation factor")
    factors.set_xlim(0.8, max(20, 2 * steps["max_vif"].max()))
    _legend(figure, errors)
    return figure


def ranking_figure(table: pd.DataFrame, unit: str) -> Figure:
    """Permutation and Shapley importance and LASSO's coefficients, coloured by steady sign."""
    figure, panels = _line_per_name([plain(name, 40) for name in table["feature"]], 3, 0.3)
    for panel, (measure, (name, sign)) in zip(panels, _MEASURES.items(), strict=True):
        colours = [_SIGNS[value][1] for value in table[sign]]
        spread = {"xerr": table[f"{measure}_sd"], "error_kw": {"linewidth": 0.8}}
        panel.barh(range(len(table)), table[measure], 0.7, color=colours, **spread)
        panel.set_xlabel(f"{name} ({plain(unit, 14)})" if unit else name, fontsize=9)
        panel.locator_params(axis="x", nbins=3)
    keys = [Patch(label=name, color=colour) for name, colour in _SIGNS.values()]
    figure.legend(handles=keys, loc="outside upper right", ncols=3, frameon=False, fontsize=9)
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
        _size_axis(panel)
    panels[0, 0].set_ylabel(plain(label, 32))
    _legend(figure, panels[0, 0])
    return figure


def overfitting_figure(data: pd.DataFrame, unit: str) -> Figure:
    """The generalisation ``gap``, the spreads and LASSO's ``nonzero`` count against size."""
    figure, (gap, spread, count) = new_figure(1, 3, height=3.1)
    suffix = f" ({plain(unit, 14)})" if unit else ""
    gap.plot(data["features"], data["gap"], "o-", ms=4)
    gap.set_ylabel(f"Generalisation gap{suffix}")
    for column, name, colour in (
        ("spread", "held-out rows", BLUE),
        ("test_spread", "test table", GREEN),
    ):
        if column in data:
            spread.plot(data["features"], data[column], "o-", ms=4, color=colour, label=name)
    spread.set(ylabel=f"Spread across splits{suffix}", ylim=0)
    count.axline((0, 0), slope=1, color=GREY, linewidth=1, linestyle=":")
    count.plot(data["features"], data["nonzero"], "s-", ms=3.5, color=ORANGE)
    count.set_ylabel("Kept by LASSO")
    for panel in (gap, spread, count):
        _size_axis(panel)
    _legend(figure, spread)
    return figure


def shift_figure(table: pd.DataFrame) -> Figure:
    """Bars for `feature_shift`."""
    figure, (axes,) = _line_per_name([plain(name, 40) for name in table["feature"]], 1, 0.26)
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
    _size_axis(axes)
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
    _legend(figure, axes, columns=2)
    return figure


def _line_per_name(
    names: list[str], panels: int, line_height: float, **options: Any
) -> tuple[Figure, Any]:
    tallest = max(name.count("\n") + 1 for name in names)
    height = 1.3 + max(line_height, 0.15 * tallest) * len(names)
    figure, axes = new_figure(1, panels, height=height, sharey=True, squeeze=False, **options)
    axes[0, 0].set_yticks(range(len(names)), names, fontsize=8)
    axes[0, 0].set_ylim(len(names) - 0.5, -0.5)
    return figure, axes[0]


def _size_axis(axes: Any) -> None:
    axes.set_xlabel("Descriptors")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))


def _legend(figure: Figure, axes: Any, columns: int = 4) -> None:
    keys = axes.get_legend_handles_labels()
    figure.legend(*keys, loc="outside upper center", ncols=columns, frameon=False, fontsize=9)
