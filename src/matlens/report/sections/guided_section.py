"""The charts of the band-gap paper's analysis, for a study and for the reproduction."""

from functools import partial
from typing import Any

import pandas as pd

from matlens.report.figures import guided_plots as figures
from matlens.report.figures.chart import Chart, shown_unit, with_unit
from matlens.report.figures.validation_plots import (
    correlation_figure,
    parity_figure,
    residual_figure,
)
from matlens.report.page import Block, Table
from matlens.tables.inputs.target import Target
from matlens.wording import amount, counted

Evidence = dict[str, pd.DataFrame]
_USELESS_R2 = 0.1


def guided_charts(evidence: Evidence, target: Target) -> list[Chart]:
    """The charts of `guided_evidence`, `in_decades`."""
    unit = shown_unit(target)
    label = "Root Brier score" if target.classify else with_unit("RMSE", unit)
    charts = [_correlation_chart(evidence)]
    if len(steps := evidence["elimination"]):
        caption = (
            "From the top, each line removes one of the two most alike descriptors, until the "
            "error is significantly worse than with all (paired t-test, p < 0.01). Lines are "
            "standard deviations across the splits. A variance inflation factor above 10 means "
            "that some descriptor is still nearly a linear mix of the others."
        )
        title, full = (
            "Correlated descriptors, removed one by one",
            evidence["sizes"]["rmse"].iloc[-1],
        )
        draw = partial(figures.elimination_figure, full_rmse=full, label=label)
        charts.append(Chart("guided-elimination", title, caption, steps, draw))
    title, importances = "The remaining descriptors, ranked", evidence["importances"]
    charts.append(
        ranking_chart("guided-ranking", title, importances, evidence["lasso_ranking"], unit)
    )
    if len(evidence["sizes"]) > 1:
        caption = (
            "Left: held-out error less training error. Middle: how much one row's prediction "
            "varies with the choice of training rows. Lower is steadier in both. Right: the "
            "coefficients that LASSO leaves non-zero; on the dotted line it removes nothing by "
            "itself."
        )
        data = evidence["sizes"].filter(["features", "gap", "spread", "test_spread"])
        data = data.assign(nonzero=evidence["lasso_sizes"]["nonzero"])
        draw = partial(figures.overfitting_figure, unit=unit)
        cost = Chart("guided-overfitting", "What more descriptors cost", caption, data, draw)
        charts += [_size_chart(evidence, label, unit), cost]
    if "shift" in evidence:
        charts += _test_charts(evidence, label)
    if "cancellation" in evidence:
        charts.append(_cancellation_chart(evidence["cancellation"]))
    return charts + ([] if target.classify else _prediction_charts(evidence, target))


def guided_blocks(evidence: Evidence, target: Target) -> list[Block]:
    """The charts, and whether the rule for ties matters."""
    caption = (
        "Where the error cannot tell which of two correlated descriptors to remove, a rule "
        "decides. The model follows the first; the second shows what hangs on that."
    )
    ties = [Table(caption, evidence["ties"])] if "ties" in evidence else []
    return [*guided_charts(evidence, target), *ties]


def ranking_chart(
    name: str, title: str, importances: pd.DataFrame, lasso: pd.DataFrame, unit: str
) -> Chart:
    """An `importance_table` beside the `lasso_table` of the same columns."""
    return Chart(
        name,
        title,
        "Descriptors are ranked by the mean of the first two panels; the third is a linear "
        "cross-check, per standard deviation. A bar is coloured where the effect has the same sign "
        "in every split. Lines are standard deviations across the splits.",
        importances.merge(lasso.rename(columns={"sign": "lasso_sign"}), on=["number", "feature"]),
        partial(figures.ranking_figure, unit=unit),
    )


def _correlation_chart(evidence: Evidence) -> Chart:
    setup = evidence["setup"].iloc[0]
    caption = "Strong colours mark descriptors that repeat each other, or that follow the target."
    if setup["columns"] < setup["table_columns"]:
        caption += (
            f" These {setup['columns']} are the most promising of {setup['table_columns']}, once "
            "constants and near-copies are gone."
        )
    if setup["rows"] < setup["table_rows"]:
        caption += (
            f" The analysis uses a random sample of {setup['rows']:,} of the "
            f"{setup['table_rows']:,} rows."
        )
    title = "How the analysed descriptors correlate"
    return Chart(
        "guided-correlations", title, caption, evidence["correlations"], correlation_figure
    )


def _size_chart(evidence: Evidence, label: str, unit: str) -> Chart:
    sizes, setup = evidence["sizes"], evidence["setup"].iloc[0]
    chosen, full = sizes[sizes["chosen"]].iloc[0], sizes.iloc[-1]
    caption = (
        f"The error of {setup['learner']} on the leading descriptors, with its standard deviation "
        f"across {setup['splits']} splits. The star marks the fewest that are not significantly "
        f"worse than all {full['features']}: {counted(chosen['features'], 'descriptor')}, with "
        f"{amount(chosen['rmse'], unit)} against {amount(full['rmse'], unit)}. LASSO follows its "
        "own ranking."
    )
    if chosen["r2"] < _USELESS_R2:
        caption += (
            " The starred model explains little of the held-out rows, so its size says little."
        )
    if len(evidence["controls"]):
        caption += " Each random set holds the first descriptor; a good ranking lies below most."
    series = {"guided": sizes, "lasso": evidence["lasso_sizes"], "random": evidence["controls"]}
    data = pd.concat([t.assign(series=name) for name, t in series.items() if len(t)])
    shown = data.filter(regex="^(series|features|added|members|chosen|(test_)?rmse(_sd)?)$")
    return Chart(
        "guided-size",
        "Error against the number of descriptors",
        caption,
        shown.reset_index(drop=True),
        partial(figures.size_figure, label=label),
    )


def _test_charts(evidence: Evidence, label: str) -> list[Chart]:
    shift, sizes = evidence["shift"], evidence["sizes"]
    charts = [
        Chart(
            "guided-shift",
            "How far the test table is from the training table",
            "The largest gap between the two tables' cumulative distributions: 0 is alike, and 1 "
            f"is no overlap. {shift['shifted'].sum()} of {len(shift)} differ at p < 0.01 (red).",
            shift,
            figures.shift_figure,
        ),
        Chart(
            "guided-test-differences",
            "Fewer descriptors on the test table",
            "The error on the test table, less that with all descriptors: below zero, the smaller "
            "model does better. Lines are 99% intervals across the splits; they leave out the luck "
            "of which rows the test table holds.",
            sizes.filter(regex="^(features|test_(difference|lower|upper|p))$").iloc[:-1],
            partial(figures.difference_figure, label=label),
        ),
        Chart(
            "guided-subsampling",
            "Whether the test table has rows enough",
            "The error on random parts of the test table, with its standard deviation. An order of "
            "models that holds from left to right does not hang on a few rows.",
            evidence["subsampling"],
            partial(figures.subsampling_figure, label=label),
        ),
    ]
    return [chart for chart in charts if len(chart.data)]


def _cancellation_chart(data: pd.DataFrame) -> Chart:
    matrix = data.corr().fillna(0).to_numpy()
    caption = (
        f"{data.columns[0]} and {data.columns[1]} correlate at {matrix[0, 1]:.3f}, and their "
        f"Shapley values in the model of all descriptors at {matrix[2, 3]:.2f}. Where the two "
        "signs differ, the effects cancel, and both look more important than they are. Each point "
        "is a held-out row in one split."
    ).replace(" -", " −")
    title = "Whether near-copies cancel"
    return Chart("guided-cancellation", title, caption, data, figures.cancellation_figure)


def _prediction_charts(evidence: Evidence, target: Target) -> list[Chart]:
    axes: dict[str, Any] = {"label": target.feature.label, "log": target.log}
    charts = [
        ("predictions", "residuals", "Residuals of held-out rows", residual_figure),
        ("test_predictions", "test-parity", "Predictions for the test table", parity_figure),
        ("test_predictions", "test-residuals", "Residuals on the test table", residual_figure),
    ]
    caption = (
        "With all the descriptors, and with the chosen ones. A row has a point for each split "
        "that predicts it, so a tall stack is an unsteady prediction."
    )
    return [
        Chart(f"guided-{name}", title, caption, evidence[table], partial(draw, **axes))
        for table, name, title, draw in charts
        if table in evidence
    ]
