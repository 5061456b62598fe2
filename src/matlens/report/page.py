"""A page of sections, as one HTML file with its figures and their data beside it."""

import base64
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from matlens import __version__
from matlens.forking import map_processes
from matlens.report.figures.chart import Chart
from matlens.report.figures.rendering import render
from matlens.tables.writing.csv_text import write_csv
from matlens.wording import amount

_MOST_TABLE_ROWS, _MOST_CELL_CHARACTERS = 20, 300


@dataclass(frozen=True)
class Table:
    """Rows under a caption. The page shows the first few; tables/``name``.csv has them all."""

    caption: str
    rows: pd.DataFrame
    name: str = ""


@dataclass(frozen=True)
class Bullets:
    """A list of sentences."""

    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    """Text to be copied."""

    text: str


@dataclass(frozen=True)
class Links:
    """Texts that lead to files beside the page."""

    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Folded:
    """Further evidence, hidden under its title until the reader asks for it."""

    title: str
    blocks: Sequence["Block"]


# Plain text is a paragraph.
Block = str | Table | Bullets | Code | Links | Folded | Chart


# The content of files in tables/, by name.
Files = dict[str, str | bytes | pd.DataFrame]


def unfolded(blocks: Iterable[Block]) -> Iterator[Block]:
    """Every block, with the folded ones opened."""
    for block in blocks:
        yield from unfolded(block.blocks) if isinstance(block, Folded) else [block]


def fold_after(blocks: Sequence[Block], figures: int, title: str) -> list[Block]:
    """The blocks before any more than so many ``figures``, and the rest folded away."""
    places = [place for place, block in enumerate(blocks) if isinstance(block, Chart)]
    if len(places) <= figures:
        return list(blocks)
    return [*blocks[: places[figures]], Folded(title, blocks[places[figures] :])]


@dataclass(frozen=True)
class Section:
    """A heading and what stands under it."""

    title: str
    blocks: Sequence[Block]

    @property
    def anchor(self) -> str:
        """The target of its link in the contents."""
        return re.sub(r"\W+", "-", self.title.casefold())


@dataclass(frozen=True)
class Page:
    """``answers`` are the questions and answers of the first screen; ``scores`` follows them."""

    title: str
    subtitle: str
    sections: Sequence[Section]
    answers: Sequence[tuple[str, str]] = ()
    scores: Table | None = None

    @property
    def charts(self) -> dict[str, Chart]:
        """Every figure, by name."""
        return {block.name: block for block in self._blocks() if isinstance(block, Chart)}

    def summary_html(self) -> str:
        """The first screen alone, for a notebook."""
        return _templates().get_template("summary.html").render(page=self)

    def save(self, folder: Path, further: Callable[[], None] = lambda: None) -> None:
        """Write report.html, figures/ and tables/. ``further`` adds to the tables."""
        for name in ("figures", "tables"):
            (folder / name).mkdir(exist_ok=True)

        def save_tables() -> None:
            for block in [*self._blocks(), self.scores]:
                if isinstance(block, Table) and block.name:
                    write_csv(block.rows, folder / "tables" / f"{block.name}.csv")
            further()

        figures = folder / "figures"
        drawings = [partial(_save_chart, figures, chart) for chart in self.charts.values()]
        writers: list[Callable[[], None]] = [save_tables, *drawings]
        map_processes(lambda write: write(), writers)
        images = {
            name: base64.b64encode((figures / f"{name}.svg").read_bytes()).decode()
            for name in self.charts
        }
        template = _templates().get_template("report.html")
        html = template.render(page=self, images=images, version=__version__)
        (folder / "report.html").write_text(html, encoding="utf-8")

    def _blocks(self) -> list[Block]:
        return [block for section in self.sections for block in unfolded(section.blocks)]


def _save_chart(folder: Path, chart: Chart) -> None:
    for ending, content in render(chart).items():
        (folder / f"{chart.name}.{ending}").write_bytes(content)
    write_csv(with_labels(chart.data), folder / f"{chart.name}.csv")


def with_labels(data: pd.DataFrame) -> pd.DataFrame:
    """A table whose index, if it holds labels, has become a column."""
    return data if pd.api.types.is_integer_dtype(data.index) else data.reset_index()


def _cell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        return "" if np.isnan(value) else amount(value).replace("-", "−")
    text = "" if value is None else str(value)
    return text if len(text) <= _MOST_CELL_CHARACTERS else text[:_MOST_CELL_CHARACTERS] + "…"


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("matlens.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"cell": _cell, "kind": lambda block: type(block).__name__}
    templates.globals["most_rows"] = _MOST_TABLE_ROWS
    return templates
