"""What a selection found, as tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from matlens.learners.preparation import median_filled
from matlens.selection.choice import best_larger, difference
from matlens.selection.inner_search import Selection
from matlens.selection.pools import STAND_IN, Table
from matlens.selection.redundancy import similarity
from matlens.selection.stability import consensus_table, recurring_table, selections
from matlens.validation.splits import sample_rows

_SIMILARITY_ROWS = 500
_STAND_INS = 3


def selection_tables(
    selection: Selection, names: Sequence[str], scale: float
) -> dict[str, pd.DataFrame]:
    """The tables of a selection, with errors multiplied by ``scale``.

    descriptors
        Of each chosen column: in how many ``folds`` the winning ranker kept it, or else it or a
        stand-in; how many ``rankers`` kept it in most folds; and its ``stand_ins``.
    stability, consensus, recurring
        See `matlens.selection.stability`.
    errors
        See `matlens.selection.choice.error_table`.
    larger
        The best larger subset, if any, and by how much the chosen one's error exceeds its.
    """
    sweep, errors = selection.sweep, selection.errors
    measures = sweep.stability(range(1, errors["size"].max() + 1))
    return {
        "descriptors": _descriptor_table(selection, names),
        "stability": measures,
        "consensus": consensus_table(sweep.rankings, selection.choice.size, names),
        "recurring": recurring_table(sweep.rankings, measures, names),
        "errors": errors.assign(
            error=errors["error"] * scale, standard_error=errors["standard_error"] * scale
        ),
        "larger": _larger_table(selection, scale),
    }


def stand_ins(table: Table, columns: np.ndarray) -> np.ndarray:
    """The `similarity` of each of ``columns`` to every other column, chosen or not."""
    X = table.X[sample_rows(len(table.y), _SIMILARITY_ROWS)]
    alike = similarity(median_filled(X))
    np.fill_diagonal(alike, 0)
    return np.asarray(alike[columns])


def stand_in_names(alike: np.ndarray, names: Sequence[str]) -> list[str]:
    """For each line of `stand_ins`, the nearest that reach `STAND_IN`, as text."""
    nearest = np.argsort(-alike.round(9), axis=1, kind="stable")[:, :_STAND_INS]
    return [
        "; ".join(f"{names[i]} ({line[i]:.2f})" for i in near if line[i] >= STAND_IN)
        for line, near in zip(alike, nearest, strict=True)
    ]


def _descriptor_table(selection: Selection, names: Sequence[str]) -> pd.DataFrame:
    sweep, columns, choice = selection.sweep, selection.columns, selection.choice
    alike = stand_ins(sweep.table, columns)
    kept = {
        ranker: selections(orders, [choice.size], len(names))[0]
        for ranker, orders in sweep.rankings.items()
    }
    own = kept[choice.ranker]
    return pd.DataFrame(
        {
            "descriptor": [names[column] for column in columns],
            "folds": own[:, columns].sum(axis=0),
            "folds_with_stand_ins": (own[:, columns] | own @ (alike >= STAND_IN).T).sum(axis=0),
            "rankers": sum(folds[:, columns].mean(axis=0) > 0.5 for folds in kept.values()),
            "stand_ins": stand_in_names(alike, names),
        }
    )


def _larger_table(selection: Selection, scale: float) -> pd.DataFrame:
    headers = ["ranker", "size", "excess", "lower", "upper"]
    larger = best_larger(selection.errors, selection.choice)
    if larger is None:
        return pd.DataFrame(columns=headers)
    excess = difference(selection.sweep, selection.choice, larger)
    interval = scale * np.array([excess.mean, excess.lower, excess.upper])
    return pd.DataFrame([(larger.ranker, larger.size, *interval)], columns=headers)
