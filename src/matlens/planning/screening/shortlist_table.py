"""The table that a screen gives: each candidate, then every model's verdict on it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from matlens.chemistry.identity import compound_keys, fingerprint
from matlens.models.model import Model, TrainingRows
from matlens.planning.spaces.candidates import Described, Views
from matlens.tables.inputs.encoding import beside
from matlens.tables.inputs.samples import Layout, Samples


class Tabulator:
    """Adds ``in_training`` and ``measured``, and names each model's columns apart.

    A candidate is in the training data if its compound and dopants are. It has a ``measured``
    value, the median of any repeats, if its conditions are the same too.
    """

    def __init__(self, models: Sequence[Model]) -> None:
        self.prefixes = _prefixes(models)
        self._known = []
        for model in models:
            compounds, rows = row_keys(model.training, model.layout)
            medians = pd.Series(model.training.measured).groupby(rows).median()
            self._known.append((np.unique(compounds), medians))

    def table(self, views: Views, described: Described) -> pd.DataFrame:
        (inputs, results), parts = described, []
        for view, result, (known, medians), prefix in zip(
            views, results, self._known, self.prefixes, strict=True
        ):
            compounds, rows = row_keys(view, view.layout)
            trained, measured = np.isin(compounds, known), medians.reindex(rows).to_numpy()
            parts.append(result.assign(in_training=trained, measured=measured).add_prefix(prefix))
        if len(parts) > 1:
            inside = np.logical_and.reduce([result["in_domain"] for result in results])
            parts.append(pd.DataFrame({"in_domain": inside}))
        return beside(inputs, pd.concat(parts, axis=1))


def row_keys(rows: Samples | TrainingRows, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Fingerprints of each row's compound, and of all its inputs."""
    if rows.compositions is None:
        whole = fingerprint(rows.numbers, rows.categories)
        return whole, whole
    hosts = compound_keys(rows.compositions)
    ions = rows.categories[:, len(layout.roles.categories) :]
    return fingerprint(hosts, ions), fingerprint(hosts, rows.numbers, rows.categories)


def _prefixes(models: Sequence[Model]) -> list[str]:
    """The shortest names that tell the models apart: their targets, kinds or positions."""
    if len(models) == 1:
        return [""]
    targets = [model.target.feature.name for model in models]
    kinds = [f"{target}_{model.kind}" for target, model in zip(targets, models, strict=True)]
    numbered = [f"{target}_{number}" for number, target in enumerate(targets, 1)]
    names = next(names for names in (targets, kinds, numbered) if len(set(names)) == len(models))
    return [f"{name}_" for name in names]
