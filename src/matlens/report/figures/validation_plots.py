"""Figures of how well models predict. Each takes a table and returns a matplotlib figure."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from matlens.models.kinds import KINDS
from matlens.report.figures.chart import (
    BLUE,
    DIVERGING,
    GREY,
    RED,
    add_legend,
    new_figure,
    plain,
)
from matlens.report.figures.point_names import label_points
from matlens.validation.scores import credit_bounds
from matlens.wording import amount

_MOST_VECTOR_POINTS = 400
_MOST_NUMBERED, _MOST_NAMED = 12, 5
_COLOURS = {name: kind.colour for name, kind in KINDS.items()} | {"baseline": GREY}
_MARKERS = {name: kind.marker for name, kind in KINDS.items()} | {"baseline": "x"}


def parity_figure(data: pd.DataFrame, label: str, log: bool = False) -> Figure:
    """A panel for each column other than ``measured`` and any ``bound``, against the first."""
    data, sides = _without_bounds(data)
    figure, panels = _panels(data, f"Measured {label}", f"Predicted {label}")
    ends = data.to_numpy().min(), data.to_numpy().max()
    for name, panel in panels.items():
        panel.plot(ends, ends, color=GREY, linewidth=1)
        _points(panel, data["measured"], data[name], sides, name, log)
    if sides.any():
        add_legend(figure)
    return figure


def named_parity_figure(data: pd.DataFrame, label: str, log: bool = False) -> Figure:
    """`parity_figure` of one model, with each ``material`` that it errs on most named once."""
    figure = parity_figure(data.drop(columns="material"), label, log)
    figure.set_size_inches(5.6, 3.9)
    points = data.iloc[:, :2].assign(material=data["material"])
    measured, predicted = (np.log if log else np.asarray)(points.iloc[:, :2].to_numpy()).T
    credited = credit_bounds(measured, _without_bounds(data)[1], predicted)
    worst = points.iloc[np.argsort(-abs(credited - measured), kind="stable")]
    named = worst.drop_duplicates("material").head(_MOST_NAMED)
    label_points(figure.axes[0], named.itertuples(index=False))
    return figure


def residual_figure(data: pd.DataFrame, label: str, log: bool = False) -> Figure:
    """A panel for each column other than ``measured``: its error against its prediction."""
    data, sides = _without_bounds(data)
    error = "Predicted ÷ measured" if log else "Predicted − measured"
    figure, panels = _panels(data, f"Predicted {label}", error)
    for name, panel in panels.items():
        panel.axhline(float(log), color=GREY, linewidth=1)
        measured = data["measured"].to_numpy()
        credited = credit_bounds(measured, sides, data[name].to_numpy())
        errors = credited / measured if log else credited - measured
        _points(panel, data[name], errors, sides, name, log)
    return figure


def roc_figure(data: pd.DataFrame) -> Figure:
    """A curve for each column of probabilities, given the classes in ``measured``."""
    figure, axes = new_figure(width=5.0, height=3.6)
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle=":")
    for name in data.columns.drop("measured"):
        counts = data["measured"].groupby(-data[name]).agg(["sum", "size"]).cumsum()
        hits, alarms = np.r_[0, counts["sum"]], np.r_[0, counts["size"] - counts["sum"]]
        axes.plot(alarms / max(alarms[-1], 1), hits / max(hits[-1], 1), **_series(name))
    axes.set(xlabel="Share of negatives called positive", ylabel="Share of positives found")
    axes.legend(frameon=False, loc="lower right")
    return figure


def reliability_figure(data: pd.DataFrame) -> Figure:
    """The ``observed`` share against the ``probability`` given, for each ``model``."""
    figure, axes = new_figure(width=5.0, height=3.6)
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=1, linestyle=":")
    for name, bins in data.groupby("model", sort=False):
        axes.plot(bins["probability"], bins["observed"], marker=_MARKERS[name], **_series(name))
    axes.set(xlabel="Probability given", ylabel="Share that were positive")
    add_legend(figure)
    return figure


def range_error_figure(data: pd.DataFrame, label: str, error_label: str) -> Figure:
    """Bars of each further column's error in the ranges ``lowest`` to ``highest`` of ``rows``."""
    figure, axes = new_figure()
    names = data.columns.drop(["lowest", "highest", "rows"])
    width = 0.8 / len(names)
    for place, name in enumerate(names):
        centres = np.arange(len(data)) + (place - (len(names) - 1) / 2) * width
        axes.bar(centres, data[name], width, **_series(name))
    ranges = [
        plain(amount(low) + f" to {amount(high)}" * (high > low), 14) + f"\n{rows:,} rows"
        for low, high, rows in zip(data["lowest"], data["highest"], data["rows"], strict=True)
    ]
    axes.set_xticks(range(len(data)), ranges, fontsize=8)
    axes.set(xlabel=plain(f"Measured {label}"), ylabel=plain(error_label, 32))
    add_legend(figure)
    return figure


def element_error_figure(data: pd.DataFrame, error_label: str) -> Figure:
    """Each further column's error for each ``element``, found in so many ``rows``."""
    figure, axes = new_figure()
    for name in data.columns.drop(["element", "rows"]):
        axes.plot(range(len(data)), data[name], _MARKERS[name], markersize=5, **_series(name))
    labels = [
        f"{element}\n{rows if rows < 1000 else f'{rows / 1000:.0f}k'}"
        for element, rows in zip(data["element"], data["rows"], strict=True)
    ]
    axes.set_xticks(range(len(data)), labels, fontsize=8)
    axes.set(xlabel="Element, and the rows that hold it", ylabel=plain(error_label, 32), ylim=0)
    add_legend(figure)
    return figure


def learning_figure(data: pd.DataFrame, error_label: str) -> Figure:
    """``error`` against ``training_rows``, for the study's ``split`` and for a random one."""
    figure, axes = new_figure(width=5.5, height=3.2)
    for split, style, colour, name in (
        ("study", "o-", BLUE, "The study's folds"),
        ("random", "D", RED, "Random folds"),
    ):
        rows = data[data["split"] == split]
        axes.plot(rows["training_rows"], rows["error"], style, color=colour, label=name)
    axes.set(xlabel="Training rows", ylabel=plain(error_label, 30), xlim=0)
    axes.set_ylim(0, 1.1 * data["error"].max() or 1)
    add_legend(figure)
    return figure


def correlation_figure(data: pd.DataFrame) -> Figure:
    """A square table of correlations, labelled by its index; numbers stand for the columns."""
    count = len(data)
    figure, axes = new_figure(height=float(np.clip(1.2 + 0.34 * count, 2.6, 7.5)))
    mesh = axes.pcolormesh(data.to_numpy(), cmap=DIVERGING, vmin=-1, vmax=1)
    centres = np.arange(count) + 0.5
    names = [f"{plain(name, 48)}  {number}" for number, name in enumerate(data.index, 1)]
    axes.set_yticks(centres, names, fontsize=8)
    axes.set_xticks(centres, range(1, count + 1), fontsize=8)
    axes.invert_yaxis()
    for (row, column), value in np.ndenumerate(data.to_numpy()):
        if count <= _MOST_NUMBERED and row != column and np.isfinite(value):
            text = f"{value:.2f}".replace("0.", ".").replace("-", "−")
            style = {"color": "white" if abs(value) > 0.6 else "black", "in_layout": False}
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=7, **style)
    figure.colorbar(mesh, label="Pearson below, Spearman above", ticks=[-1, 0, 1])
    return figure


def _without_bounds(data: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The table less any column ``bound``, and each row's side."""
    signs = np.broadcast_to(data.get("bound", ""), len(data))
    return data.drop(columns="bound", errors="ignore"), 1 * (signs == ">") - (signs == "<")


def _panels(data: pd.DataFrame, across: str, up: str) -> tuple[Figure, dict[str, Axes]]:
    names = data.columns.drop("measured")
    width = min(1.6 + 2.6 * len(names), 7.5)
    figure, axes = new_figure(
        1, len(names), width=width, height=3.1, sharex=True, sharey=True, squeeze=False
    )
    for name, panel in zip(names, axes[0], strict=True):
        panel.set_title(_series(name)["label"], fontsize=10)
        if len(names) > 2:
            panel.locator_params(axis="x", nbins=3)
    figure.supxlabel(plain(across, 45), fontsize=10)
    axes[0, 0].set_ylabel(plain(up, 30))
    return figure, dict(zip(names, axes[0], strict=True))


def _points(
    panel: Axes, x: pd.Series, y: pd.Series | np.ndarray, sides: np.ndarray, name: str, log: bool
) -> None:
    many = len(x) > _MOST_VECTOR_POINTS
    size, alpha = (3, min(0.6, max(0.2, 800 / len(x)))) if many else (4.5, 0.7)
    colour = _COLOURS.get(name, BLUE)
    style: dict[str, Any] = {"ms": size, "mew": 0, "alpha": alpha, "rasterized": many}
    panel.plot(x[sides == 0], y[sides == 0], "o", color=colour, **style)
    style["ms"] = size + 1
    for side, marker, label in ((-1, "<", "Below a limit"), (1, ">", "Above a limit")):
        if (own := sides == side).any():
            panel.plot(x[own], y[own], marker, color="black", label=label, **style)
    if log:
        panel.set(xscale="log", yscale="log")
        for axis in (panel.xaxis, panel.yaxis):
            low, high = axis.get_view_interval()
            if high > 100 * low:
                axis.set_minor_locator(NullLocator())


def _series(name: str) -> dict[str, str]:
    known = name in _COLOURS
    colour = {"color": _COLOURS[name]} if known else {}
    return {"label": name.title() if known else plain(name, 30), **colour}
