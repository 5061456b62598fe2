"""The figures that belong to the band-gap paper alone."""

import pandas as pd
from matplotlib.figure import Figure

from matlens.report.figures.chart import BLUE, GREY, ORANGE, add_legend, new_figure


def period_residual_figure(data: pd.DataFrame) -> Figure:
    """Fig. S10: the residuals ``without`` and ``with`` σ(p), against its value ``spread``."""
    figure, (residuals, change) = new_figure(1, 2, sharex=True)
    data = data.assign(change=data["with"] - data["without"])
    means = data.groupby((data["spread"] / 0.25).round()).mean()
    for panel, column, colour, name in (
        (residuals, "without", ORANGE, "without σ(p)"),
        (residuals, "with", BLUE, "with σ(p)"),
        (change, "change", GREY, None),
    ):
        panel.plot(data["spread"], data[column], ".", color=colour, alpha=0.15, rasterized=True)
        style = {"color": colour, "markeredgecolor": "black", "label": name, "zorder": 3}
        panel.plot(means["spread"], means[column], "o-", **style)
        panel.axhline(0, color=GREY, linewidth=1)
        panel.set_xlabel("σ(p), the spread of the period")
    residuals.set_ylabel("Predicted − measured (eV)")
    change.set_ylabel("Change on adding σ(p) (eV)")
    add_legend(figure)
    return figure
