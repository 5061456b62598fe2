"""What a report shows of three or more classes."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from matlens.report.figures.chart import Chart, new_figure, plain
from matlens.report.page import Block, Table
from matlens.report.results import Results
from matlens.tables.inputs.target import Target

_MOST_NAME_CHARACTERS = 30


def class_prefixes(target: Target) -> list[str]:
    """What begins the names of each class's figures and files; for other targets, nothing."""
    return [
        f"class{place}_{re.sub(r'[^A-Za-z0-9]+', '-', name)[:_MOST_NAME_CHARACTERS].strip('-')}_"
        for place, name in enumerate(target.multiclass, 1)
    ] or [""]


def with_prefix(blocks: Sequence[Block], prefix: str) -> list[Block]:
    """The blocks, with names that no other class's have."""
    return [
        replace(block, name=prefix + block.name)
        if isinstance(block, Chart | Table) and block.name
        else block
        for block in blocks
    ]


def confusion_blocks(results: Results) -> list[Block]:
    """The confusion matrix of the recommended model, and every model's scores for each class."""
    kind, counts = results.summary["recommended"], results.tables["confusion"]
    caption = (
        f"What the {kind} model called the held-out rows of each class. The diagonal is right; the "
        "shade is the share of the measured class."
    )
    own = counts[counts["model"] == kind].drop(columns="model")
    scores = results.tables["class_scores"].rename(columns=str.title)
    scores = scores[scores["Model"] != "baseline"].rename(columns={"Roc_Auc": "ROC AUC"})
    explained = (
        "Scores for each class. Recall is the share of its rows that were found, precision the "
        "share of calls that were right, and ROC AUC is that of the class against the rest."
    )
    scores = scores.sort_values("Model", key=lambda models: models != kind, kind="stable")
    return [
        Chart("confusion", "Confusion matrix", caption, own, _confusion_figure),
        Table(explained, scores),
    ]


def _confusion_figure(data: pd.DataFrame) -> Figure:
    names = [plain(name, 16) for name in data["measured"].unique()]
    counts = data["rows"].to_numpy().reshape(len(names), -1)
    shares, side = counts / counts.sum(axis=1, keepdims=True), min(2.2 + 0.4 * len(names), 7.0)
    figure, axes = new_figure(width=side + 1.0, height=side)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column + 0.5, row + 0.5, count, ha="center", va="center", size=9, color=colour)
    places = np.arange(len(names)) + 0.5
    axes.set_xticks(places, names, rotation=90 * (len("".join(names)) > 7 * side))
    axes.set_yticks(places, names)
    axes.set(xlabel="Predicted", ylabel="Measured", ylim=(len(names), 0))
    return figure
