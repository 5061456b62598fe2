"""A figure as SVG, PDF and PNG, with the work that they share done once.

Most of matplotlib's time goes into placing ticks and texts, which it repeats for every format.
Here those are drawn once, in points, and the strokes are played back to each format.
"""

import io
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

from matplotlib.artist import Artist, allow_rasterization
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import FigureCanvasBase, GraphicsContextBase, RendererBase
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, TransformedBbox

from matlens.report.figures.chart import Chart, house_style

# In SVG and PDF the resolution is only that of crowds of points.
_FORMATS: dict[str, dict[str, Any]] = {
    "svg": {"dpi": 130, "metadata": {"Date": None}},
    "pdf": {"dpi": 130, "metadata": {"CreationDate": None}},
    "png": {"dpi": 300, "pil_kwargs": {"compress_level": 1, "compress_type": zlib.Z_RLE}},
}
_POINTS_PER_INCH = 72
# Draws with a renderer, its pen, and the transform from points to its pixels.
_Stroke = Callable[[RendererBase, GraphicsContextBase, Affine2D], None]
_Strokes = list[tuple[GraphicsContextBase, _Stroke]]


def render(chart: Chart) -> dict[str, bytes]:
    """A figure in each format, by its file's ending. Equal data gives equal bytes."""
    files = {ending: io.BytesIO() for ending in _FORMATS}
    with house_style():
        figure = chart.figure()
        _draw_once(figure)
        for ending, options in _FORMATS.items():
            figure.savefig(files[ending], format=ending, **options)
    return {ending: file.getvalue() for ending, file in files.items()}


def _draw_once(figure: Figure) -> None:
    """Lay the figure out, and turn all but its points, lines and images into recordings."""
    figure.set_dpi(_POINTS_PER_INCH)
    recorder = _Canvas(figure).get_renderer()
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    _record_within(figure, recorder)


def _record_within(parent: Figure | Axes, recorder: "_Recorder") -> None:
    for artist in parent.get_children():
        if isinstance(artist, Axes):
            locator: Any = artist.get_axes_locator()
            artist.apply_aspect(locator and locator(artist, recorder))
            _record_within(artist, recorder)
        elif isinstance(artist, Legend | Patch | Text) or (
            isinstance(artist, Axis) and artist.axes.axison
        ):
            # The wrapper ends the bitmap of any crowd of points that was drawn just before.
            play = allow_rasterization(partial(_play, recorder.record(artist)))
            artist.draw = partial(play, artist)  # type: ignore[method-assign]


def _play(strokes: _Strokes, artist: Artist, renderer: Any) -> None:
    scale = Affine2D().scale(renderer.points_to_pixels(1))
    for pen, stroke in strokes:
        own = renderer.new_gc()
        own.copy_properties(pen)
        if clip := pen.get_clip_rectangle():
            own.set_clip_rectangle(TransformedBbox(clip, scale))
        stroke(renderer, own, scale)
        own.restore()


class _Canvas(FigureCanvasBase):
    """Lets the layout measure each text with the recorder, which then knows its size."""

    def __init__(self, figure: Figure) -> None:
        super().__init__(figure)
        self._recorder = _Recorder()

    def get_renderer(self) -> "_Recorder":
        return self._recorder


class _Recorder(RendererBase):
    def flipy(self) -> bool:
        return False

    def record(self, artist: Artist) -> _Strokes:
        self._strokes: _Strokes = []
        artist.draw(self)
        return self._strokes

    def _keep(self, pen: GraphicsContextBase, stroke: _Stroke) -> None:
        kept = self.new_gc()
        kept.copy_properties(pen)
        if clip := pen.get_clip_rectangle():
            kept.set_clip_rectangle(clip.frozen())
        self._strokes.append((kept, stroke))

    def draw_path(self, gc: Any, path: Any, transform: Any, rgbFace: Any = None) -> None:
        place = transform.frozen()
        self._keep(gc, lambda to, pen, scale: to.draw_path(pen, path, place + scale, rgbFace))

    def draw_text(
        self, gc: Any, x: float, y: float, s: str, prop: Any, angle: float, ismath: Any = False,
        mtext: Any = None,
    ) -> None:  # fmt: skip
        def stroke(to: RendererBase, pen: GraphicsContextBase, scale: Affine2D) -> None:
            across, up = scale.transform((x, y))
            down = to.get_canvas_width_height()[1] - up
            to.draw_text(pen, across, down if to.flipy() else up, s, prop, angle)

        if ismath:
            # As outlines, which spares each format from parsing it again.
            super().draw_text(gc, x, y, s, prop, angle, ismath)
        else:
            self._keep(gc, stroke)
