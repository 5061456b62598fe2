"""What a reproduction returns."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from matlens.report.figures.chart import Chart
from matlens.report.page import Page, Section, Table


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

    def save(self, folder: Path) -> None:
        """Write report.html, figures/ and tables/."""
        sections = [
            Section(c.title, [Table(c.note, c.table, _file_name(c.title))])
            for c in self.comparisons
        ]
        subtitle = "The paper's figures beside those that matlens computed"
        Page(self.title, subtitle, [*sections, Section("Figures", self.charts)]).save(folder)


def _file_name(title: str) -> str:
    return "_".join(re.findall("[a-z0-9]+", title.casefold()))[:80]
