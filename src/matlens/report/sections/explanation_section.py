"""The charts that explain the compact model, and one prediction of any model."""

from dataclasses import replace
from functools import partial

import numpy as np

from matlens.explain.rules.sentences import outcome_name
from matlens.models.compact.explanation import Evidence
from matlens.models.model import Explanation
from matlens.report.contributions import contribution_table
from matlens.report.decades import all_in_decades
from matlens.report.figures import explanation_plots as figures
from matlens.report.figures.chart import Chart, shown_unit, with_unit
from matlens.tables.inputs.target import Target
from matlens.wording import amount


def explanation_charts(evidence: Evidence, target: Target) -> list[Chart]:
    """Importance, beeswarm, dependence, interactions (of trees), ablation and four importances."""
    tables = all_in_decades(evidence.tables, target)
    evidence, unit = (
        replace(evidence, tables=tables),
        "probability" if target.classify else shown_unit(target),
    )
    kind = "exact" if evidence.exact else "approximate (sampled)"
    charts = [
        Chart(
            "shapley-importance",
            "How much each descriptor matters",
            f"The mean size of each descriptor's {kind} Shapley value: how far it moves a "
            "prediction from the mean. The colour says which way the prediction goes as it rises.",
            tables["shapley_importance"],
            partial(figures.importance_figure, unit=unit),
        ),
        Chart(
            "shapley-beeswarm",
            "What each descriptor does, row by row",
            "Each point is one row. Points right of the line raise its prediction, and points left "
            "of it lower it. Yellow marks the descriptor's high values, and purple its low ones.",
            tables["shapley"],
            partial(figures.beeswarm_figure, unit=unit),
        ),
        Chart(
            "dependence",
            "How the leading descriptors act",
            "Each row's contribution against the descriptor's value. Vertical scatter means that "
            "the effect depends on other descriptors; the one that accounts for most of it gives "
            "the colour.",
            tables["dependence"],
            partial(figures.dependence_figure, unit=unit),
        ),
    ]
    if "interactions" in tables:
        caption = (
            "Mean sizes of exact Shapley interaction values. The diagonal holds each descriptor's "
            "effect alone; a cell below it holds half of what a pair adds together."
        ) + f" They explain {evidence.interactions_of}." * bool(evidence.interactions_of)
        title = "Which descriptors act together"
        draw = partial(figures.interaction_figure, unit=shown_unit(target))
        charts.append(Chart("interactions", title, caption, tables["interactions"], draw))
    return [*charts, _ablation_chart(evidence, target), _importances_chart(evidence)]


def contribution_chart(explanation: Explanation, row: int, target: Target, subject: str) -> Chart:
    """The waterfall of one prediction, of the material named ``subject``."""
    label = f"{subject}: {outcome_name(target) if target.classify else target.feature.label}"
    return Chart(
        f"contributions-{row + 1}",
        f"The prediction for {subject}",
        f"From the mean prediction, each bar adds one {'' if explanation.exact else 'approximate '}"
        "Shapley value. Together they reach the prediction.",
        contribution_table(explanation, row),
        partial(figures.contribution_figure, label=label),
    )


def _ablation_chart(evidence: Evidence, target: Target) -> Chart:
    table, unit = evidence.tables["ablation"], shown_unit(target)
    name, column = ("Brier score", "brier") if target.classify else ("MAE", "mae")
    return Chart(
        "ablation",
        "What is lost without each descriptor",
        "The learner is refitted without one descriptor and scored on held-out rows. With all, "
        f"its {name} is {amount(table[column].iloc[0], unit)}. Lines are 95% intervals; a grey bar "
        "means that the other descriptors make up for the loss. These refits are lighter than the "
        "model and reuse the descriptors chosen on all rows, so compare them only with each other.",
        table,
        partial(figures.ablation_figure, loss=with_unit(name, unit)),
    )


def _importances_chart(evidence: Evidence) -> Chart:
    matrix = evidence.tables["importance_agreement"].drop(columns="method").to_numpy(float)
    pairs = matrix[np.triu_indices(len(matrix), 1)]
    caption = (
        "Impurity counts what a descriptor's splits gain in training"
        f"{'' if 'interactions' in evidence.tables else ' (in a forest grown for the purpose)'}, "
        "permutation the harm of shuffling it, Shapley its share of the predictions, and "
        "drop-column the harm of refitting without it."
    )
    if len(evidence.tables["importances"]) > 2 and np.isfinite(pairs).all():
        caption += (
            f" The methods' rankings correlate from {pairs.min():.2f} to {pairs.max():.2f} "
            "(Spearman; 1 is full agreement)."
        ).replace(" -", " −")
    table = evidence.tables["importances"]
    return Chart(
        "importances", "Four measures of importance", caption, table, figures.importances_figure
    )
