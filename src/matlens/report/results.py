"""What a study found, as plain data."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from matlens.models.model import TrainingRows
from matlens.storage.records import record
from matlens.tables.audit.checks import Finding
from matlens.tables.inputs.samples import Samples
from matlens.tables.inputs.target import Target


@record("results")
class Results:
    """All that the report shows, apart from the models themselves.

    Attributes
    ----------
    summary : dict
        The content of results.json.
    samples, training
        The used rows; ``training`` has their formulas and measured values.
    predictions : DataFrame
        predictions.csv: ``row``, ``fold``, ``measured``, each model's and the baseline's
        out-of-fold prediction, and for a regression ``<model>_lower`` and ``<model>_upper``.
    excluded : DataFrame
        excluded.csv: ``line`` and ``reason``.
    tables : dict of DataFrame
        The evidence of validation, by the name of its file in tables/.
    details : dict
        Each model's ``Fit.details``; and, with a compact model, its ``"explanation"``. For
        several classes, ``"classes"`` lists the like of this for each.
    notes : tuple of str
        Sentences that a reader must see, such as that a step worked on a sample.
    """

    summary: dict[str, Any]
    target: Target
    samples: Samples
    training: TrainingRows
    groups: np.ndarray
    predictions: pd.DataFrame
    excluded: pd.DataFrame
    findings: tuple[Finding, ...]
    tables: dict[str, pd.DataFrame]
    details: dict[str, Any]
    notes: tuple[str, ...]

    def by_class(self) -> list["Results"]:
        """What describes each of `Model.by_class`. Scores and predictions stay the whole's."""
        drivers, models = self.tables["drivers"], self.summary["models"]
        return [
            replace(
                self,
                summary=self.summary
                | {"models": {k: m | m["classes"][name] for k, m in models.items()}},
                target=self.target.against_rest(place),
                training=replace(self.training, measured=1.0 * (self.training.measured == place)),
                tables={"drivers": drivers[drivers["class"] == name].drop(columns="class")},
                details=self.details["classes"][place],
            )
            for place, name in enumerate(self.target.multiclass)
        ] or [self]
