"""The charts of the phosphor paper's method, for a study and for the reproduction."""

from functools import partial

import pandas as pd

from matlens.report.figures.chart import Chart, shown_unit, with_unit
from matlens.report.figures.explanation_plots import dependence_figure
from matlens.report.figures.stability_plots import ranker_figure
from matlens.report.figures.validation_plots import (
    correlation_figure,
    parity_figure,
    residual_figure,
)
from matlens.report.page import Block, Table
from matlens.tables.inputs.target import Target

SUBSETS = (
    "The chosen subset, the best larger one, and the best larger one that all folds choose. Δ is "
    "the 95% interval of a subset's score less the first's, from 1,000 resamples of the rows."
)
TUNING = "Each learner and setting on the chosen descriptors and the random folds, the best first."


def sweep_blocks(evidence: dict[str, pd.DataFrame], target: Target) -> list[Block]:
    """The charts and tables of `sweep_evidence`."""
    tables = Table(SUBSETS, evidence["subsets"]), Table(TUNING, evidence["tuning"])
    return [*sweep_charts(evidence, target), *tables]


def sweep_charts(evidence: dict[str, pd.DataFrame], target: Target) -> list[Chart]:
    """Error against size, correlations, predictions and interactions."""
    setup, unit = evidence["setup"].iloc[0], shown_unit(target)
    errors = {name.lower(): with_unit(name, unit) for name in ("MAE", "RMSE")}
    panels = {"r2": "R²", **errors, "Nogueira": "Stability"}
    charts = [
        *(
            Chart(
                f"size-{learner.replace(' ', '-')}",
                f"Error against size: {learner}",
                "Each ranker's first descriptors, scored on random folds that each rank for "
                "themselves. The black line is the ranker that was chosen.",
                table,
                partial(ranker_figure, panels=panels, chosen=setup["ranker"]),
            )
            for learner, table in _by_learner(evidence["errors"])
        ),
        Chart(
            "chosen-correlations",
            "How the chosen descriptors correlate",
            "Strong colours mark descriptors that repeat each other, and so share their "
            "importance, or that follow the target.",
            evidence["correlations"],
            correlation_figure,
        ),
    ]
    drawn = {"parity": ("Predictions", parity_figure), "residuals": ("Residuals", residual_figure)}
    charts += [
        Chart(
            f"learners-{name}",
            f"{title} of the three learners",
            "Each at its best setting, for each row from the random fold that held it out.",
            evidence["predictions"],
            partial(draw, label=target.feature.label, log=target.log),
        )
        for name, (title, draw) in drawn.items()
        if not target.classify
    ]
    return charts + [
        Chart(
            f"pairs-{learner.replace(' ', '-')}",
            f"The strongest interactions: {learner}",
            "Each row's exact Shapley interaction value: what two descriptors add together, "
            "beyond what each adds alone. The second gives the colour.",
            table,
            partial(dependence_figure, unit=unit),
        )
        for learner, table in (_by_learner(evidence["pairs"]) if "pairs" in evidence else ())
    ]


def _by_learner(table: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    return [(str(name), part) for name, part in table.groupby("learner", sort=False)]
