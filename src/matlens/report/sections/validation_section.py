"""The report's evidence that the models work."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from matlens.explain.rules.stating import row_names
from matlens.report.decades import all_in_decades
from matlens.report.figures import validation_plots as charts
from matlens.report.figures.chart import Chart, loss_label
from matlens.report.page import Block, Table
from matlens.report.results import Results
from matlens.report.sections.answers import random_split_sentence
from matlens.report.sections.classes_section import class_score_table, confusion_chart
from matlens.validation.breakdowns import confusion_counts
from matlens.validation.splits import sample_rows

_MOST_POINTS = 10_000
_MOST_ELEMENTS = 24


def validation_blocks(results: Results) -> list[Block]:
    """How all models did on held-out groups."""
    tables = all_in_decades(results.tables, results.target)
    results, validation = replace(results, tables=tables), results.summary["validation"]
    error = loss_label(results.target, of_values="Mean absolute error")
    blocks: list[Block] = [
        f"Every prediction here is for {validation['held_out']} that the model had not seen: the "
        f"{validation['groups']:,} groups were dealt into {validation['folds']} folds, and all "
        f"choices were made again inside each. {random_split_sentence(results)}",
        *(
            [class_score_table(results, [*results.summary["models"], "baseline"])]
            if results.target.multiclass
            else _prediction_charts(results, results.predictions, "", "held-out rows")
        ),
        _comparisons(results, error),
    ]
    if "reliability" in tables:
        caption = (
            "Rows are binned by the probability that they were given. Points on the diagonal mean "
            "that, say, 70% comes true seven times in ten. Sparse bins stray by chance."
        )
        draw = charts.reliability_figure
        blocks.append(Chart("reliability", "Calibration", caption, tables["reliability"], draw))
    if "error_by_range" in tables:
        caption = (
            "Rows are divided by their measured value. Tall bars at the ends mean that extreme "
            "values, often the interesting ones, are pulled towards the middle."
        )
        ranges = partial(
            charts.range_error_figure, label=results.target.feature.label, error_label=error
        )
        blocks.append(
            Chart("error_by_range", "Error by range", caption, tables["error_by_range"], ranges)
        )
    if "error_by_element" in tables:
        blocks.append(_element_chart(results, error))
    caption = (
        "One quick forest on all descriptors, trained on a growing share of the groups. A line "
        "that is still falling at the right means that more data would help. The diamond is the "
        "same forest on random folds; its distance below the line is how much those flatter."
    )
    learning = partial(charts.learning_figure, error_label=error)
    blocks.append(
        Chart("learning_curve", "Learning curve", caption, tables["learning_curve"], learning)
    )
    return blocks


def test_table_blocks(results: Results) -> list[Block]:
    """How the final models did on the test table."""
    if "test_predictions" not in results.tables:
        return []
    tested = results.tables["test_predictions"]
    return [
        f"The final models predicted the {len(tested):,} usable rows of the test table, which no "
        f"choice had seen. {tested['in_domain'].sum():,} of them are in the models' domain.",
        *_prediction_charts(results, tested, "test_", "test rows")[:1],
    ]


def overview_blocks(results: Results) -> list[Block]:
    """The recommended model alone on held-out groups, with its worst compounds named."""
    kind, target = results.summary["recommended"], results.target
    unseen = f"unseen {results.summary['validation']['held_out']}"
    if target.multiclass:
        matrix = _prediction_charts(results, results.predictions, "", unseen)
        return [*matrix, class_score_table(results, [kind])]
    first = _prediction_charts(results, results.predictions, "recommended_", unseen)[0]
    data = first.data.filter(["measured", kind, "bound"])
    if target.classify:
        return [replace(first, data=data)]
    names = row_names(results.samples, results.training.formulas, results.predictions["row"])
    named = replace(
        first,
        caption=f"{first.caption} The largest errors are named.",
        data=data.assign(material=names[data.index]),
        draw=partial(charts.named_parity_figure, label=target.feature.label, log=target.log),
    )
    return [named]


def _prediction_charts(
    results: Results, table: pd.DataFrame, prefix: str, rows: str
) -> list[Chart]:
    target = results.target
    if names := target.multiclass:
        kind = results.summary["recommended"]
        counts = confusion_counts(table, [kind], target.labels(np.arange(len(names))))
        return [confusion_chart(counts, kind, f"{prefix}confusion", rows)]
    data = table.filter(["measured", *results.summary["models"], "bound"])
    sampled = f" A sample of {_MOST_POINTS:,} rows is drawn." * (len(data) > _MOST_POINTS)
    data = data.iloc[sample_rows(len(data), _MOST_POINTS)]
    if "bound" in data:
        sampled += (
            " Triangles are bounds, drawn at their limits; on the right side they have no error."
        )
    if target.classes is not None:
        caption = (
            f"Each curve lowers the probability needed to call a row “{target.classes[1]}”. The "
            f"nearer the top left, the better; the dotted line is guessing.{sampled}"
        )
        return [Chart(f"{prefix}roc", f"ROC curves for {rows}", caption, data, charts.roc_figure)]
    return [
        Chart(
            f"{prefix}parity",
            f"Predicted against measured, for {rows}",
            f"Each point is a row. The nearer the diagonal, the better the prediction.{sampled}",
            data,
            partial(charts.parity_figure, label=target.feature.label, log=target.log),
        ),
        Chart(
            f"{prefix}residuals",
            f"Residuals of {rows}",
            "Points above the line are overestimates. A tilt shows bias, and a funnel shows errors "
            f"that grow with the value.{sampled}",
            data,
            partial(charts.residual_figure, label=target.feature.label, log=target.log),
        ),
    ]


def _comparisons(results: Results, label: str) -> Table:
    pairs, beats = results.tables["comparisons"], results.summary["beats_baseline"]
    verdicts = [
        f"{pair.model if pair.upper < 0 else pair.other} is better"
        if pair.lower > 0 or (pair.upper < 0 and (beats or pair.other != "baseline"))
        else "too close to call"
        for pair in pairs.itertuples()
    ]
    rows = pd.DataFrame(
        {
            "Comparison": pairs["model"].str.title() + " less " + pairs["other"],
            "Difference": pairs["difference"],
            "95% interval from": pairs["lower"],
            "To": pairs["upper"],
            "Verdict": verdicts,
        }
    )
    caption = f"{label}: differences between models, with intervals from resampling whole groups."
    return Table(caption, rows, "model_differences")


def _element_chart(results: Results, error: str) -> Chart:
    kinds, recommended = list(results.summary["models"]), results.summary["recommended"]
    table = results.tables["error_by_element"][["element", "rows", *kinds]]
    common = table[table["rows"] >= min(5, table["rows"].median())]
    return Chart(
        "error_by_element",
        "Error by element",
        f"The elements on whose compounds the {recommended} model errs most, the worst at the "
        "left. Trust predictions less where they hold those; the rarest elements are not shown.",
        common.nlargest(_MOST_ELEMENTS, recommended),
        partial(charts.element_error_figure, error_label=error),
    )
