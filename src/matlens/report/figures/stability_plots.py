"""Figures of how firm a choice of descriptors is."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from matlens.report.decades import in_decades
from matlens.report.figures.chart import (
    BLUE,
    GREY,
    PALETTE,
    RED,
    Chart,
    loss_label,
    new_figure,
    plain,
    size_axis,
)
from matlens.tables.inputs.target import Target

_MOST_DESCRIPTORS = 20
# With subsets of equal size, the four measures left out equal Nogueira's.
_MEASURES = {name: name for name in ("Nogueira", "Jaccard", "Dice", "Hamming")}
_COLOURS, _DASHES = PALETTE[:6], ("-", "--", ":")


def stability_charts(details: Mapping[str, Any], target: Target) -> list[Chart]:
    """How often each descriptor recurs, and error against size, from a compact fit's details."""
    size = len(details["descriptors"])
    size_chart = Chart(
        "compact-size",
        "How many descriptors are needed",
        "The error on held-out groups as descriptors join; the star marks the size that was kept. "
        "These errors guided the choice and come from a lighter learner, so compare them only with "
        "each other.",
        in_decades("compact_errors", details["errors"], target),
        partial(size_figure, label=loss_label(target), chosen=size),
    )
    recurrence_chart = Chart(
        "compact-recurrence",
        "Which descriptors recur",
        "The share of random halves of the groups that put a descriptor, or a near-copy, among "
        "their first ten. Blue: kept, in the order of entry. Grey: the leading rivals, which added "
        "little to those.",
        details["recurrence"],
        recurrence_figure,
    )
    return [chart for chart in (recurrence_chart, size_chart) if len(chart.data)]


def ranker_charts(analysis: Mapping[str, pd.DataFrame]) -> list[Chart]:
    """How far rankers and folds agree, for an analysis that compares rankers."""
    if "consensus" not in analysis:
        return []
    size, folds, chosen = analysis["setup"].iloc[0][["size", "folds", "ranker"]]
    consensus = Chart(
        "consensus",
        "Which descriptors the rankers agree on",
        f"The share of {folds} folds in which each ranker puts a descriptor among its first "
        f"{size}. A dark row is a descriptor that matters however it is judged. A pale one may "
        "have lost its place to a similar descriptor.",
        analysis["consensus"],
        consensus_figure,
    )
    stability = Chart(
        "stability",
        "How far the folds agree",
        f"Agreement between the subsets that {folds} folds choose: 1 means that they are the same. "
        "Nogueira's measure is 0 for chance; the Kuncheva, Pearson, Spearman and Kendall measures "
        "equal it when subsets have one size. A stable ranker need not be an accurate one.",
        analysis["stability"],
        partial(ranker_figure, panels=_MEASURES, chosen=chosen),
    )
    return [consensus, stability]


def size_figure(errors: pd.DataFrame, label: str, chosen: int) -> Figure:
    """``error`` against ``size``."""
    figure, axes = new_figure(height=2.7)
    axes.plot(errors["size"], errors["error"], "o-", color=BLUE, markersize=4)
    at = np.interp(chosen, errors["size"], errors["error"])
    axes.plot(chosen, at, "*", color=RED, markersize=13)
    axes.set_ylabel(plain(label, 28))
    axes.set_ylim(bottom=0)
    size_axis(axes)
    return figure


def recurrence_figure(shares: pd.DataFrame) -> Figure:
    """A bar for each ``descriptor``'s ``share``, coloured where it was ``kept``."""
    figure, axes = new_figure(height=0.8 + 0.22 * len(shares))
    places = np.arange(len(shares))
    axes.barh(places, 100 * shares["share"], color=np.where(shares["kept"], BLUE, GREY))
    axes.set_yticks(places, [plain(name, 64) for name in shares["descriptor"]], fontsize=8)
    axes.set(xlabel="Halves that choose it (%)", xlim=(0, 100), ylim=(len(shares) - 0.4, -0.6))
    return figure


def ranker_figure(table: pd.DataFrame, panels: Mapping[str, str], chosen: str = "") -> Figure:
    """A line per ``ranker`` against ``size``, in a panel for each column that ``panels`` labels."""
    figure, axes = new_figure((len(panels) + 1) // 2, 2, height=4.6, sharex=True, squeeze=False)
    for number, (ranker, lines) in enumerate(table.groupby("ranker", sort=False)):
        dash, colour = divmod(number, len(_COLOURS))
        style: dict[str, Any] = {"color": _COLOURS[colour], "ls": _DASHES[dash % 3], "lw": 1.1}
        if ranker == chosen:
            style = {"color": "black", "lw": 2.2, "zorder": 3}
        for panel, column in zip(axes.flat, panels, strict=True):
            panel.plot(lines["size"], lines[column], label=ranker, **style)
    for panel, label in zip(axes.flat, panels.values(), strict=True):
        panel.set_ylabel(plain(label, 24))
    for panel in axes[-1]:
        size_axis(panel)
    handles, names = axes[0, 0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside right center", frameon=False, fontsize=8)
    return figure


def consensus_figure(consensus: pd.DataFrame) -> Figure:
    """The first lines of a `consensus_table`, as shades."""
    shares = consensus.set_index("descriptor").head(_MOST_DESCRIPTORS)
    figure, axes = new_figure(height=1.9 + 0.2 * len(shares))
    mesh = axes.pcolormesh(shares.to_numpy(float), cmap="Blues", vmin=0, vmax=1, rasterized=True)
    names = [plain(name, 64) for name in shares.index]
    axes.set_yticks(np.arange(len(shares)) + 0.5, names, fontsize=8)
    places = np.arange(shares.shape[1]) + 0.5
    axes.set_xticks(
        places, shares.columns, fontsize=8, rotation=45, ha="right", rotation_mode="anchor"
    )
    axes.invert_yaxis()
    axes.tick_params(length=2, color=GREY)
    figure.colorbar(mesh, label="Share of folds", ticks=[0, 0.5, 1], aspect=30)
    return figure
