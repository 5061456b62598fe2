"""What a `Job` can run. Each function calls the library as its command does."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

import matlens
from matlens.errors import MatlensError
from matlens.models.file import load_models
from matlens.models.queries import predicted_rows, with_conditions
from matlens.parallel import Progress
from matlens.tables.opening import open_table


@dataclass(frozen=True)
class Outcome:
    """Rows to show and to download, what must be said of them, and perhaps a figure as SVG."""

    table: pd.DataFrame
    notes: list[str]
    figure: bytes = b""


def fit(**options: Any) -> None:
    """``matlens fit``. Its result is the folder."""
    matlens.study(**options)


def predict(
    model: str, rows: str, progress: Progress, set: dict[str, str] | None = None, **reading: Any
) -> Outcome:
    """``matlens predict``, for a table."""
    models, source = load_models(model), open_table(rows, **reading).source
    progress(f"Predicting {len(source.frame):,} rows", 0.0)
    return Outcome(*predicted_rows(models, with_conditions(models, source, set or {})))


def screen(model: str, progress: Progress, **options: Any) -> Outcome:
    """``matlens screen``, with its figure where the space has one."""
    from matlens.planning.screening.maps import figure_kind

    if "candidates" in options:
        reading = options.get("sheet"), options.get("encoding")
        options["candidates"] = open_table(options["candidates"], *reading).source
    search = matlens.Screen(model, **options)
    table = search.table(progress)
    try:
        figure_kind(search.judge)
    except MatlensError:
        return Outcome(table, search.notes())
    return Outcome(table, search.notes(), _svg(table, lambda _: search.figure()))


def suggest(**options: Any) -> Outcome:
    """``matlens suggest``, with the figure of a replay."""
    table = matlens.suggest(**options)
    if not options.get("replay"):
        return Outcome(table, table.attrs["notes"])
    from matlens.report.figures.replay_plot import replay_figure

    return Outcome(table, table.attrs["notes"], _svg(table, replay_figure))


def _svg(table: pd.DataFrame, draw: Callable[[pd.DataFrame], Any]) -> bytes:
    from matlens.report.figures.chart import Chart
    from matlens.report.figures.rendering import render

    return render(Chart("", "", "", table, draw))["svg"]
