"""Naming a few points of a plot, so that no name covers another."""

from collections.abc import Iterable
from itertools import product

from matplotlib.axes import Axes

from matlens.report.figures.chart import plain

_LONGEST = 34
# Points across and up from the point, nearest first.
_OFFSETS = sorted(product((5, -5), (4, -4, 15, -15, 26, -26)), key=lambda offset: abs(offset[1]))


def label_points(panel: Axes, points: Iterable[tuple[float, float, str]]) -> None:
    """Write each text beside its point, if there is room. Call this last: it needs the layout."""
    figure = panel.figure.figure
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    frame, taken = panel.get_window_extent(), [text.get_window_extent() for text in panel.texts]
    for x, y, text in points:
        name = plain(text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…")
        for across, up in _OFFSETS:
            label = panel.annotate(
                name,
                (x, y),
                (across, up),
                textcoords="offset points",
                ha="left" if across > 0 else "right",
                va="bottom" if up > 0 else "top",
                size=8,
                in_layout=False,
                bbox={"boxstyle": "square,pad=0.1", "fc": "white", "lw": 0, "alpha": 0.7},
                arrowprops={"arrowstyle": "-", "lw": 0.5, "shrinkA": 0, "shrinkB": 2},
            )
            box = label.get_window_extent().padded(1)
            if frame.count_contains(box.corners()) == 4 and not box.count_overlaps(taken):
                taken.append(box)
                break
            label.remove()
