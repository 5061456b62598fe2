"""Three or more classes, as one two-class predictor for each class against the rest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from matlens.chemistry.descriptors.feature import Feature
from matlens.models.contract import Predictor
from matlens.storage.records import record
from matlens.tables.inputs.samples import Layout, Samples

# Where every part says "not mine", the classes are equally likely.
_LEAST_CHANCE = 1e-12


@record("absent_class")
class Absent(Predictor):
    """Stands for a class of which training had no row."""

    @property
    def features(self) -> tuple[Feature, ...]:
        return ()

    def inputs(self, samples: Samples) -> np.ndarray:
        return np.zeros((len(samples), 0))

    def sources(self, layout: Layout) -> set[str]:
        return set()

    def evaluate(self, inputs: np.ndarray) -> np.ndarray:
        return np.zeros(len(inputs))

    def estimate(self, samples: Samples, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.evaluate(inputs), self.evaluate(inputs)


@record("one_against_rest")
class OneAgainstRest:
    """A `Predictor` whose `evaluate` gives the probability of each class, (rows, classes).

    Each of ``parts`` reads its ``columns`` of the inputs, which ``features`` describes.
    """

    names: tuple[str, ...]
    parts: tuple[Predictor, ...]
    features: tuple[Feature, ...]
    columns: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, names: tuple[str, ...], parts: Sequence[Predictor]) -> Self:
        """Parts share a descriptor, but a variable that was learned belongs to its own class."""
        features: dict[str, Feature] = {}
        columns = []
        for name, part in zip(names, parts, strict=True):
            own = [
                replace(f, name=f"{f.name} of {name}") if f.kind == "variable" else f
                for f in part.features
            ]
            features |= {feature.name: feature for feature in own}
            places = {key: place for place, key in enumerate(features)}
            columns.append(np.array([places[feature.name] for feature in own], np.intp))
        return cls(names, tuple(parts), tuple(features.values()), tuple(columns))

    def inputs(self, samples: Samples) -> np.ndarray:
        inputs = np.zeros((len(samples), len(self.features)))
        for part, columns in zip(self.parts, self.columns, strict=True):
            inputs[:, columns] = part.inputs(samples)
        return inputs

    def sources(self, layout: Layout) -> set[str]:
        return {header for part in self.parts for header in part.sources(layout)}

    def evaluate(self, inputs: np.ndarray) -> np.ndarray:
        pairs = zip(self.parts, self.columns, strict=True)
        return adding_to_one([part.evaluate(inputs.take(columns, 1)) for part, columns in pairs])

    def estimate(self, samples: Samples, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.evaluate(inputs), np.zeros(len(inputs))

    def exact_shapley(self, inputs: np.ndarray, background: np.ndarray) -> None:
        """No exact routine fits a share of a sum."""

    def summary(self, log: bool) -> dict[str, Any]:
        """Each part's own under ``classes``; beside it their counts, lists and texts, joined."""
        each = {name: part.summary(log) for name, part in zip(self.names, self.parts, strict=True)}
        keys = dict.fromkeys(key for summary in each.values() for key in summary)
        joined = {k: _joined({name: s[k] for name, s in each.items() if k in s}) for k in keys}
        return {**joined, "classes": each}

    def written_out(self, log: bool) -> list[str]:
        lines = [
            f"{name}: {line}"
            for name, part in zip(self.names, self.parts, strict=True)
            for line in part.written_out(log)
        ]
        return lines and [*lines, "A class's probability is its share of the sum of these."]


def adding_to_one(chances: Sequence[np.ndarray]) -> np.ndarray:
    """Probabilities, (rows, classes), from each class's chance against the rest."""
    table = np.maximum(np.column_stack(chances), _LEAST_CHANCE)
    return np.asarray(table / table.sum(axis=1, keepdims=True))


def _joined(by_class: dict[str, Any]) -> Any:
    match values := list(by_class.values()):
        case [int(), *_]:
            return sum(values)
        case [str(), *_]:
            return "; ".join(f"{name}: {text}" for name, text in by_class.items())
        case [[str(), *_] | [], *_]:
            return list(dict.fromkeys(item for items in values for item in items))
    return by_class
