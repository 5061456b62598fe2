"""What a reproduction returns."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from matlens.report.chart import Chart

# Told what is under way, how many steps are done and how many there are.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Comparison:
    """A table of the paper's figures beside ours. The index is not shown."""

    title: str
    table: pd.DataFrame
    note: str = ""


@dataclass(frozen=True)
class Reproduction:
    """A paper's results, made again."""

    title: str
    comparisons: list[Comparison]
    charts: list[Chart]
