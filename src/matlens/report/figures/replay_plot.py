"""The figure of a replay: suggestions against random choice, experiment by experiment."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from matlens.report.figures.chart import BLUE, GREY, add_legend, new_figure


def replay_figure(table: pd.DataFrame) -> Figure:
    """Of the table that ``suggest`` gives with ``replay``."""
    figure, (found, reached) = new_figure(1, 2)
    experiments, band = table["experiments"], (table["found_lower"], table["found_upper"])
    for panel, column in ((found, "found"), (reached, "reached")):
        panel.plot(experiments, table[column], "o-", color=BLUE, ms=3.5, label="Suggestions")
        random = table[f"{column}_at_random"]
        panel.plot(experiments, random, "--", color=GREY, label="Random choice")
        panel.set_xlabel("Experiments, with the starting rows")
        panel.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    found.fill_between(experiments, *band, color=BLUE, alpha=0.15, lw=0, label="80% of starts")
    found.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    found.set_ylabel(f"Best rows found, of {table.attrs['best']:,}")
    reached.set(ylabel="Starts that have found one", ylim=(-0.03, 1.03))
    reached.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(figure)
    return figure
