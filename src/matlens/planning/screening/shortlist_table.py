"""The table that a screen gives: each candidate, then every model's verdict on it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from matlens.chemistry.identity import compound_keys, fingerprint
from matlens.models.model import Model, TrainingRows
from matlens.planning.spaces.candidates import Views
from matlens.tables.inputs.encoding import beside
from matlens.tables.inputs.samples import Layout, Samples


class Tabulator:
    """Adds ``in_training`` and ``measured``, and names each model's columns apart.

    A candidate is in the training data if its compound and dopants are. It has a ``measured``
    value, the median of any repeats, if its conditions are the same too.
    """

    def __init__(self, models: Sequence[Model]) -> None:
        self.prefixes = _prefixes(models)
        self._compounds, self._measured = [], []
        for model in models:
            compounds, rows = _keys(model.training, model.layout)
            self._compounds.append(np.unique(compounds))
            medians = pd.Series(model.training.measured).groupby(rows).median()
            self._measured.append((medians.index.to_numpy(), medians.to_numpy()))

    def table(
        self, views: Views, inputs: pd.DataFrame, results: list[pd.DataFrame]
    ) -> pd.DataFrame:
        """One table from what `Candidates.describe` gives."""
        parts = []
        for number, (view, result) in enumerate(zip(views, results, strict=True)):
            compounds, rows = _keys(view, view.layout)
            known, medians = self._measured[number]
            places = _find(rows, known)
            marked = result.assign(
                in_training=_find(compounds, self._compounds[number]) >= 0,
                measured=np.where(places >= 0, medians[places], np.nan),
            )
            parts.append(marked.add_prefix(self.prefixes[number]))
        if len(parts) > 1:
            inside = np.logical_and.reduce([result["in_domain"] for result in results])
            parts.append(pd.DataFrame({"in_domain": inside}))
        return beside(inputs, pd.concat(parts, axis=1))


def _keys(rows: Samples | TrainingRows, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Fingerprints of each row's compound, and of all its inputs."""
    if rows.compositions is None:
        whole = fingerprint(rows.numbers, rows.categories)
        return whole, whole
    hosts = compound_keys(rows.compositions)
    ions = rows.categories[:, len(layout.roles.categories) :]
    return fingerprint(hosts, ions), fingerprint(hosts, rows.numbers, rows.categories)


def _find(keys: np.ndarray, rising: np.ndarray) -> np.ndarray:
    """Each key's place among sorted keys, or -1."""
    places = np.minimum(np.searchsorted(rising, keys), len(rising) - 1)
    return np.where(rising[places] == keys, places, -1)


def _prefixes(models: Sequence[Model]) -> list[str]:
    """The shortest names that tell the models apart: their targets, kinds or positions."""
    if len(models) == 1:
        return [""]
    targets = [model.target.feature.name for model in models]
    kinds = [f"{target}_{model.kind}" for target, model in zip(targets, models, strict=True)]
    numbered = [f"{target}_{number}" for number, target in enumerate(targets, 1)]
    names = next(names for names in (targets, kinds, numbered) if len(set(names)) == len(models))
    return [f"{name}_" for name in names]
