from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import matlens
from matlens.report.decades import in_decades
from matlens.report.overview import _with_target
from matlens.report.sections.validation_section import overview_blocks


@pytest.fixture(scope="module")
def study():
    return matlens.load_study(Path(__file__).parents[1] / "saved" / "format-1")


def test_errors_of_a_logarithm_are_in_decades_and_its_predictions_in_the_unit(study):
    target, decade = replace(study.evidence.target, log=True), np.log(10)
    subsets = pd.DataFrame({"R²": 0.9, "MAE": decade, "ΔMAE": ["", "-0.23 to 4.6"]})
    shown = in_decades("analysis_subsets", subsets, target)
    assert shown.to_numpy().tolist() == [[0.9, 1.0, ""], [0.9, 1.0, "-0.1 to 2"]]
    predictions = in_decades("analysis_predictions", pd.DataFrame({"measured": [decade]}), target)
    assert predictions["measured"][0] == pytest.approx(10)
    assert in_decades("analysis_subsets", subsets, study.evidence.target) is subsets


def test_the_parity_plot_names_the_dopant(study):
    (chart,) = overview_blocks(study.evidence)
    assert chart.data["material"].str.contains(r":[A-Z][a-z]?").all()


@pytest.mark.parametrize(("joint", "factor"), [(" − ", -1), (" + 2.5e+03 × ", 2500)])
def test_a_driver_that_is_a_difference_has_its_correlation(study, joint, factor):
    results = study.evidence
    table = pd.DataFrame(results.samples.matrix, columns=results.samples.layout.features)
    first, second = table.columns[table.nunique() > 5][:2]
    expected = (table[first] + factor * table[second]).corr(
        pd.Series(results.training.measured), "spearman"
    )
    assert _with_target(results, first.name + joint + second.name) == pytest.approx(expected)


def test_a_first_format_study_keeps_its_comparison_of_rankers(study):
    assert {"consensus", "stability", "compact-size"} <= set(study.figures)
    assert "compact-recurrence" not in study.figures
