from itertools import combinations
from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text

import matlens
from matlens.report.figures.chart import Chart
from matlens.report.figures.validation_plots import parity_figure
from matlens.report.page import render


def test_a_users_matplotlibrc_changes_no_saved_figure():
    data = pd.DataFrame({"measured": [1.0, 2.0, 3.0], "compact": [1.1, 1.8, 3.2]})
    chart = Chart("parity", "", "", data, lambda data: parity_figure(data, r"gap_% \input{x}"))
    expected = render(chart)
    with mpl.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        assert render(chart) == expected
        assert mpl.rcParams["font.size"] == 30


def test_no_label_overlaps_another_or_leaves_its_figure(monkeypatch):
    study = matlens.load_study(Path(__file__).parents[1] / "saved" / "format-1")
    draw, boxes = Text.draw, {}

    def draw_and_measure(text, renderer):
        draw(text, renderer)
        # The box of slanted text is far larger than its letters.
        if text.get_visible() and text.get_text().strip() and text.get_rotation() % 90 == 0:
            boxes[text] = text.get_window_extent(renderer).padded(-1.5)

    monkeypatch.setattr(Text, "draw", draw_and_measure)
    for name in study.figures:
        boxes.clear()
        figure = study.figure(name)
        FigureCanvasAgg(figure).draw()
        assert boxes, name
        for text, box in boxes.items():
            assert figure.bbox.count_contains(box.corners()) == 4, (name, text)
        for first, second in combinations(boxes, 2):
            assert not boxes[first].overlaps(boxes[second]), (name, first, second)
