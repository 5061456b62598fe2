"""The table that a screen gives: each candidate, then every model's verdict on it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from matlens.chemistry.identity import compound_keys, fingerprint
from matlens.models.model import Model, TrainingRows
from matlens.models.several import joined, prefixes
from matlens.planning.score import Score
from matlens.planning.spaces.candidates import Described, Views
from matlens.tables.inputs.encoding import beside
from matlens.tables.inputs.samples import Layout, Samples


class Tabulator:
    """Adds ``in_training`` and ``measured``, and names each model's columns apart.

    A candidate is in the training data if its compound and dopants are. It has a ``measured``
    value, the median or the commonest class of any repeats, if its conditions are the same too.
    """

    def __init__(self, models: Sequence[Model], score: Score | None = None) -> None:
        self.prefixes, self._score = prefixes(models), score
        self._known = []
        for model in models:
            compounds, rows = _keys(model.training, model.layout)
            medians = pd.Series(model.training.measured).groupby(rows).median()
            if model.target.multiclass:
                pairs = pd.DataFrame({"row": rows, "place": model.training.measured})
                modes = pairs.value_counts().reset_index().drop_duplicates("row")
                medians = pd.Series(
                    model.target.labels(modes["place"].to_numpy()), modes["row"], object
                )
            self._known.append((np.unique(compounds), medians))

    def table(self, views: Views, described: Described) -> pd.DataFrame:
        (inputs, results), parts = described, []
        for view, result, (known, medians) in zip(views, results, self._known, strict=True):
            compounds, rows = _keys(view, view.layout)
            trained, measured = np.isin(compounds, known), medians.reindex(rows).to_numpy()
            parts.append(result.assign(in_training=trained, measured=measured))
        verdicts = joined(parts, self.prefixes)
        if self._score:
            score, lower, upper = self._score.estimate([_ends(result) for result in results])
            verdicts = verdicts.assign(score=score, score_lower=lower, score_upper=upper)
        return beside(inputs, verdicts)


def _ends(result: pd.DataFrame) -> np.ndarray:
    columns = ["prediction", "lower", "upper"] if "lower" in result else ["probability"] * 3
    return result[columns].to_numpy(float).T


def _keys(rows: Samples | TrainingRows, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Fingerprints of each row's compound, and of all its inputs."""
    if rows.compositions is None:
        whole = fingerprint(rows.numbers, rows.categories)
        return whole, whole
    hosts = compound_keys(rows.compositions)
    ions = rows.categories[:, len(layout.roles.categories) :]
    return fingerprint(hosts, ions), fingerprint(hosts, rows.numbers, rows.categories)
