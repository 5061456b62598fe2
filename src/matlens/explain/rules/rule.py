"""A design rule as data, and the rows that meet it."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, Literal

import numpy as np
import pandas as pd

from matlens.parallel import map_threads, row_blocks
from matlens.storage.records import record
from matlens.tables.inputs.samples import Layout, Samples

# A weighted mean that should be 7 may be 7.000000000000001.
ROUNDING = 1e-9
_BLOCK_ROWS = 4096


@record("condition")
class Condition:
    """A threshold on a descriptor or a column, or one label of a column."""

    descriptor: str
    relation: Literal["<=", ">", "is"]
    value: float | str

    def holds(self, values: np.ndarray) -> np.ndarray:
        """Whether each of its column's values meets it. NaN never does, and a label is 0 or 1."""
        if isinstance(self.value, str):
            return np.asarray(values == 1)
        limit = self.value + ROUNDING * abs(self.value)
        return values > limit if self.relation == ">" else values <= limit

    @property
    def key(self) -> tuple[str, Any]:
        """Its entry in `column_keys`."""
        return self.descriptor, self.value if self.relation == "is" else None

    def position(self, layout: Layout) -> int:
        """Its column of `Samples.matrix`."""
        return column_keys(layout).index(self.key)


@record("rule")
class Rule:
    """Compounds that meet all ``conditions`` are higher or lower, or more often of class ``label``.

    Attributes
    ----------
    claim : the rule with its held-out score
    remarks : its example, its exception and where it holds
    scores : the numbers in those sentences, by name
    points : what its figure shows
    """

    claim: str
    remarks: str
    conditions: tuple[Condition, ...]
    label: Any
    scores: dict[str, float]
    points: pd.DataFrame

    @property
    def text(self) -> str:
        """All that is said of it."""
        return f"{self.claim} {self.remarks}".strip()

    def summary(self) -> dict[str, Any]:
        """Its entry in results.json."""
        conditions = [asdict(condition) for condition in self.conditions]
        return {"text": self.text, "conditions": conditions, "class": self.label, **self.scores}


def rules_table(rules: Sequence[Rule]) -> pd.DataFrame:
    """A line for each rule: its number, its text, its class and its scores."""
    lines = [{"rule": number, **rule.summary()} for number, rule in enumerate(rules, 1)]
    table = pd.DataFrame(lines) if lines else pd.DataFrame(columns=["rule", "text", "conditions"])
    return table.drop(columns="conditions")


def column_keys(layout: Layout) -> list[tuple[str, Any]]:
    """For each column of `Samples.matrix`, what a `Condition` calls it, and its label or None."""
    labels = [(category.name, level) for category in layout.categories for level in category.levels]
    numbers = layout.features[: len(layout.features) - len(labels)]
    # A user's column goes by its header, unless a descriptor has that name.
    names = [f.name if f.key in layout.descriptor_names else f.key for f in numbers]
    return [*((name, None) for name in names), *labels]


def inputs(samples: Samples, columns: np.ndarray) -> np.ndarray:
    """Some columns of `Samples.matrix`, unknown where a label is blank or a dopant absent."""
    blocks = row_blocks(len(samples), _BLOCK_ROWS)
    X = np.vstack(map_threads(lambda rows: samples.take(rows).matrix[:, columns], blocks))
    layout = samples.layout
    blank = (samples.categories < 0) & ~samples.unlisted
    categories = [category.name for category in layout.categories]
    for place, feature in enumerate(layout.features[column] for column in columns):
        if feature.kind == "category":
            X[blank[:, categories.index(feature.family)], place] = np.nan
        elif feature.kind == "dopant":
            X[samples.dopant_elements[:, feature.dopant] == 0, place] = np.nan
    return X


def meets(conditions: Sequence[Condition], samples: Samples) -> np.ndarray:
    """Which rows meet all the conditions."""
    met = np.ones(len(samples), bool)
    if conditions and len(samples):
        X = inputs(samples, np.array([each.position(samples.layout) for each in conditions]))
        for condition, values in zip(conditions, X.T, strict=True):
            met &= condition.holds(values)
    return met
