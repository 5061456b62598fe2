import io
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from PIL import Image

import matlens
from matlens.models.kinds import KINDS
from matlens.report.figures.chart import Chart, house_style
from matlens.report.figures.rendering import render
from matlens.report.figures.validation_plots import named_parity_figure, parity_figure


def test_a_users_matplotlibrc_changes_no_saved_figure():
    data = pd.DataFrame({"measured": [1.0, 2.0, 3.0], "compact": [1.1, 1.8, 3.2]})
    chart = Chart("parity", "", "", data, lambda data: parity_figure(data, r"gap_% \input{x}"))
    expected = render(chart)
    with mpl.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        assert render(chart) == expected
        # Where nothing is forked, figures are drawn on threads.
        with ThreadPoolExecutor(3) as threads:
            assert list(threads.map(render, [chart] * 3)) == [expected] * 3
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


def test_recorded_ticks_and_texts_land_where_matplotlib_puts_them():
    def draw(data):
        figure = named_parity_figure(data, "gap (eV)", log=True)
        figure.axes[0].bar(3, 20, 0.5, label="a bar that the frame cuts")
        figure.axes[0].set_ylim(1, 10)
        figure.axes[0].legend()
        return figure

    values = np.random.default_rng(0).lognormal(1, 0.5, (500, 2))
    data = pd.DataFrame(values, columns=["measured", "law"]).assign(material="GaAs")
    chart = Chart("parity", "", "", data, draw)
    files, usual = render(chart), io.BytesIO()
    with house_style():
        chart.figure().savefig(usual, dpi=300)
    ours, theirs = (Image.open(file) for file in (io.BytesIO(files["png"]), usual))
    assert round(ours.info["dpi"][0]) == 300
    blurred = [np.asarray(image.convert("L").reduce(16), float) for image in (ours, theirs)]
    assert abs(blurred[0] - blurred[1]).max() < 40
    # Text that follows a crowd of points must not become part of its bitmap.
    assert b"<!-- Law -->" in files["svg"]


def test_four_panels_keep_their_ticks_apart():
    values = np.linspace(1000, 3200, 9)
    figure = parity_figure(pd.DataFrame(dict.fromkeys(["measured", *KINDS], values)), "strength")
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
    assert not any(first.padded(2).overlaps(second) for first, second in combinations(boxes, 2))
