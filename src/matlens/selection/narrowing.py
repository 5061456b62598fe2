"""A wide table, cut down to as many candidate columns as a paper started from."""

from dataclasses import replace

import numpy as np
import pandas as pd

from matlens.learners.normalisation import Normalisation
from matlens.learners.trees.forests import grow_forest
from matlens.learners.trees.nodes import impurity_importance
from matlens.selection.pools import NEAR_COPY, Table, make_pool
from matlens.selection.rankers.paths import forward_order
from matlens.validation.splits import sample_rows


def narrow(table: Table, most_rows: int, most_columns: int) -> tuple[Table, np.ndarray, np.ndarray]:
    """A part of the table, with its rows and its columns in the whole.

    Of too many columns, near-copies go first. Forward selection and a forest then pick by turns.
    """
    rows = sample_rows(len(table.y), most_rows, table.seed)
    table = table.take(rows)
    # Centring serves a target and its logarithm alike.
    pool = make_pool(replace(table, y=Normalisation.of(table.y, log=True).apply(table.y)))
    if len(pool.columns) > most_columns:
        pool = pool.distinct(NEAR_COPY)
    columns = pool.columns
    if len(columns) > most_columns:
        trees = grow_forest(pool.X, pool.y, trees=30, seed=pool.seed, feature_share=0.3, min_leaf=2)
        by_forest = np.argsort(-impurity_importance(trees, len(columns)), kind="stable")
        forward = forward_order(pool.X, pool.y, pool.groups, most_columns)
        by_turns = np.column_stack([forward, by_forest[:most_columns]])
        columns = np.sort(columns[pd.unique(by_turns.ravel())[:most_columns]])
    return replace(table, X=table.X[:, columns], obscurity=table.obscurity[columns]), rows, columns


def decade(y: np.ndarray) -> float:
    """The power of ten that brings the standard deviation of ``y`` to between 1 and 10.

    A paper's settings are in the unit of its own target; this carries them to another.
    """
    return float(10 ** np.floor(np.log10(y.std()))) if np.ptp(y) else 1.0
