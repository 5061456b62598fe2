"""What all kinds of model have in common.

Each kind has a `Predictor`, which is saved and imports nothing slow, and a function
``fit(samples, y, groups, settings) -> Fit``. The target arrives as floats: 0 and 1 for
classes, and already as a logarithm where ``settings.log`` says so. A fit must not depend on the
target's unit: see `matlens.learners.normalisation`.
"""

from typing import Any, Literal, Protocol, Self

import numpy as np
import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.storage.records import record
from matlens.tables.inputs.samples import Layout, Samples
from matlens.tables.inputs.target import Target

Effort = Literal["quick", "normal", "thorough"]
# Explanations start from this many training rows.
BACKGROUND_ROWS = 100


@record("settings")
class Settings:
    """What a fit depends on besides its rows. Effort counts work, never seconds.

    ``multiclass`` names three or more classes. No kind sees them: see `matlens.models.fitting`.
    ``method`` is a key of `METHODS` or empty, and ``limits`` has each `Kind.limit` that was set.
    ``work`` is the share of the effort to spend, for a kind that can spend less. A fit that
    is not ``final`` is only asked for its predictor, and for the ``method`` among its details.
    """

    classify: bool = False
    effort: Effort = "normal"
    seed: int = 0
    log: bool = False
    target_name: str = ""
    multiclass: tuple[str, ...] = ()
    method: str = ""
    limits: tuple[tuple[str, int], ...] = ()
    work: float = 1.0
    target_unit: str = ""
    final: bool = True

    def folds(self, at_full_work: int) -> int:
        """How many inner folds its ``work`` allows."""
        return max(min(at_full_work, 3), round(self.work * at_full_work))

    @classmethod
    def of(cls, target: Target, effort: Effort, seed: int) -> Self:
        """The settings for a fit to ``target``."""
        name, unit = target.feature.name, target.feature.unit
        log, classes = target.log, target.multiclass
        return cls(target.classify, effort, seed, log, name, classes, target_unit=unit)


class Predictor(Protocol):
    """A fitted function from samples to a value, or to the positive class's probability."""

    @property
    def features(self) -> tuple[Feature, ...]:
        """The columns of `inputs`."""

    def inputs(self, samples: Samples) -> np.ndarray:
        """The descriptors or variables that the model uses, (rows, features), with no gaps."""

    def sources(self, layout: Layout) -> set[str]:
        """The headers of the table's columns that it reads."""

    def evaluate(self, inputs: np.ndarray) -> np.ndarray:
        """Predictions, (rows,)."""

    def estimate(self, samples: Samples, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A regression's predictions, and how unsure each is, roughly in the target's unit."""

    def exact_shapley(self, inputs: np.ndarray, background: np.ndarray) -> np.ndarray | None:
        """Interventional Shapley values of `evaluate`, or None where no exact routine fits."""
        return None

    def summary(self, log: bool) -> dict[str, Any]:
        """What results.json says of it. ``log`` tells whether the logarithm was fitted."""
        return {}

    def written_out(self, log: bool) -> list[str]:
        """Lines that state it in full beside an explanation; none if it has no closed form."""
        return []


@record("held_out")
class HeldOut:
    """Predictions for ``rows`` by models that saw none of their groups; calibrates intervals."""

    rows: np.ndarray
    predictions: np.ndarray
    spreads: np.ndarray


@record("fit")
class Fit:
    """A fitted predictor, and what was found on the way.

    ``details`` holds plain values and DataFrames for the report. ``notes`` are sentences that
    the report must show, such as that a step worked on a sample of the rows. ``drivers`` are
    given where `Kind.drivers` says so.
    """

    predictor: Predictor
    held_out: HeldOut
    details: dict[str, Any]
    notes: tuple[str, ...] = ()
    drivers: pd.DataFrame | None = None
