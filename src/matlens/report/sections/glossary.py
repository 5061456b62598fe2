"""A definition of each descriptor that a page names."""

import re
from collections.abc import Iterable, Iterator

import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.report.figures.chart import Chart
from matlens.report.page import Block, Bullets, Code, Folded, Table, unfolded, with_labels


def glossary_blocks(features: Iterable[Feature], blocks: Iterable[Block]) -> list[Block]:
    """The definitions of those ``features`` whose names occur in ``blocks``."""
    defined = {feature.name: feature for feature in features if feature.definition}
    names = "|".join(map(re.escape, sorted(defined, key=len, reverse=True)))
    text = "\n".join(text for block in unfolded(blocks) for text in _texts(block))
    used = set(re.findall(rf"(?<![\w/'’])(?:{names})(?![\w/])", text)) & set(defined)
    entries = [f"{defined[name].label}: {defined[name].definition}" for name in used]
    return [Folded("Glossary", [Bullets(sorted(entries, key=str.casefold))])] if used else []


def _texts(block: Block) -> Iterator[str]:
    match block:
        case str(text) | Code(text):
            yield text
        case Bullets(items):
            yield from items
        case Table(caption, table) | Chart(caption=caption, data=table):
            yield caption
            for header, column in with_labels(table).items():
                yield str(header)
                if not pd.api.types.is_numeric_dtype(column):
                    yield from map(str, column.unique())
