"""What a report shows of three or more classes."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from matlens.models.model import Model
from matlens.report.figures.chart import Chart, new_figure, plain
from matlens.report.page import Block, Bullets, Folded, Table
from matlens.report.results import Results
from matlens.report.sections.by_kind import SECTIONS
from matlens.report.sections.model_sections import feature_names
from matlens.tables.inputs.target import Target

_MOST_NAME_CHARACTERS = 30


def class_prefixes(target: Target) -> list[str]:
    """What begins the names of each class's figures and files; for other targets, nothing."""
    return [
        f"class{place}_{re.sub(r'[^A-Za-z0-9]+', '-', name)[:_MOST_NAME_CHARACTERS].strip('-')}_"
        for place, name in enumerate(target.multiclass, 1)
    ] or [""]


def kind_blocks(results: Results, model: Model) -> list[Block]:
    """A kind's section. Of several classes: a line on each one's model, and the rest folded."""
    section, names = SECTIONS[model.kind], results.target.multiclass
    if not (names and (section.headline or section.in_methods)):
        return section.blocks(results, model)
    lines, folded = [], []
    parts = zip(
        names, class_prefixes(results.target), results.by_class(), model.by_class(), strict=True
    )
    for name, prefix, view, part in parts:
        line = section.headline(view, part) if section.headline else feature_names(part)
        lines.append(f"“{name}” — {line}")
        blocks = _with_prefix(section.blocks(view, part), prefix)
        folded.append(Folded(f"The {model.kind} model of “{name}” against the rest", blocks))
    opening = (
        f"The {model.kind} model has a model of each class against the rest. A class's probability "
        "is its share of their sum."
    )
    return [opening, Bullets(lines), *folded]


def _with_prefix(blocks: Sequence[Block], prefix: str) -> list[Block]:
    def renamed(block: Block) -> Block:
        if isinstance(block, Folded):
            return replace(block, blocks=_with_prefix(block.blocks, prefix))
        named = isinstance(block, Chart | Table) and block.name
        return replace(block, name=prefix + named) if named else block  # type: ignore[type-var]

    return [renamed(block) for block in blocks]


def confusion_chart(counts: pd.DataFrame, kind: str, name: str, rows: str) -> Chart:
    """A confusion matrix, from one model's `confusion_counts`."""
    caption = (
        f"What the {kind} model called the rows of each class. The diagonal is right; the shade is "
        "the share of the measured class."
    )
    own = counts.drop(columns="model")
    return Chart(name, f"Confusion matrix, for {rows}", caption, own, _confusion_figure)


def class_score_table(results: Results, kinds: Sequence[str]) -> Table:
    """These models' scores for each class."""
    caption = (
        "Scores for each class. Recall is the share of its rows that were found, precision the "
        "share of calls that were right, and ROC AUC is that of the class against the rest."
    )
    scores = results.tables["class_scores"]
    shown = scores[scores["model"].isin(kinds)].rename(columns=str.title)
    return Table(caption, shown.rename(columns={"Roc_Auc": "ROC AUC"}))


def _confusion_figure(data: pd.DataFrame) -> Figure:
    names = [plain(name, 16) for name in data["measured"].unique()]
    counts = data["rows"].to_numpy().reshape(len(names), -1)
    shares, side = (
        counts / counts.sum(axis=1, keepdims=True).clip(1),
        min(2.2 + 0.4 * len(names), 7.0),
    )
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
