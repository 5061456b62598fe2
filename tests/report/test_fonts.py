import io
import warnings

import pandas as pd
import pytest

from matlens.report.figures.chart import Chart, named_lines
from matlens.report.figures.equation_plots import typeset_figure
from matlens.report.figures.fonts import font_notes
from matlens.report.figures.guided_plots import elimination_figure


def draw_without_warning(make):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        make().savefig(io.BytesIO(), format="pdf")


# matplotlib ships a font with the first, which DejaVu Sans lacks.
@pytest.mark.parametrize("header", ["ℊ factor", "硬度"])
def test_a_header_is_drawn_in_a_font_that_has_it(header):
    if header == "硬度" and font_notes([header]):
        pytest.skip("needs a Chinese font")

    def draw(_):
        figure, axes = named_lines([header, "T"], 0.3)
        axes.set_xlabel(header)
        return figure

    draw_without_warning(Chart("name", "", "", pd.DataFrame(), draw).figure)


@pytest.mark.parametrize("word", ["温度", "твёрдость", "ℊ", "\U00016fe4"])
def test_an_equation_takes_words_of_any_script(word, caplog):
    lines = pd.DataFrame({"latex": [rf"y = \frac{{2 \text{{{word}}}}}{{x_{{1}}}}"]})
    draw_without_warning(Chart("name", "", "", lines, typeset_figure).figure)
    assert "does not have a glyph" not in caplog.text


def test_characters_that_no_font_has_are_named(monkeypatch):
    monkeypatch.setattr("matlens.report.figures.fonts._lender", lambda _: None)
    assert font_notes(["T (°C)", "Eu²⁺\nσ"]) == []
    assert "characters '硬度'" in font_notes(["硬度 (HV)", "度"])[0]


def test_inflation_factors_that_differ_by_rounding_give_no_warning():
    step = {"dropped": "a", "kept": "b", "accepted": True, "rmse": 1.0, "rmse_sd": 0.1}
    steps = pd.DataFrame([step | {"max_vif": factor} for factor in (1e6, 1e6 + 5e-10)])
    draw_without_warning(lambda: elimination_figure(steps, 1.0, "RMSE"))
