"""Shapley values as tables, for figures and files."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

# From this size of `importance_table`'s trend on, a feature is said to act in one direction.
CLEAR_TREND = 0.5
_DEPENDENCE_BINS = 8


def shapley_table(names: Sequence[str], X: np.ndarray, contributions: np.ndarray) -> pd.DataFrame:
    """A line for each row and feature, the most important feature first.

    The columns are ``row``, ``feature``, ``value`` and ``contribution``.
    """
    order = _by_importance(contributions)
    return pd.DataFrame(
        {
            "row": np.tile(np.arange(len(X)), len(names)),
            "feature": np.repeat(np.array(names, object)[order], len(X)),
            "value": X.T[order].ravel(),
            "contribution": contributions.T[order].ravel(),
        }
    )


def importance_table(
    names: Sequence[str], X: np.ndarray, contributions: np.ndarray
) -> pd.DataFrame:
    """Each ``feature``'s mean absolute contribution, ``importance``, from the largest down.

    ``trend`` is the rank correlation of the feature's values with its contributions.
    """
    # Equal contributions must tie in any unit, whatever their rounding errors.
    shares = (contributions / (abs(contributions).max(initial=0) or 1.0)).round(8)
    with np.errstate(invalid="ignore", divide="ignore"):
        trends = pd.DataFrame(X).rank().corrwith(pd.DataFrame(shares).rank()).fillna(0)
    table = pd.DataFrame(
        {"feature": list(names), "importance": abs(contributions).mean(axis=0), "trend": trends}
    )
    return table.iloc[_by_importance(contributions)].reset_index(drop=True)


def dependence_table(
    names: Sequence[str], X: np.ndarray, contributions: np.ndarray, features: int = 4
) -> pd.DataFrame:
    """`shapley_table` for the leading features, with a ``partner`` and its ``partner_value``.

    The partner best accounts for the scatter of contributions among rows of similar value.
    """
    table = shapley_table(names, X, contributions).head(features * len(X))
    partners = [_partner(X, contributions, c) for c in _by_importance(contributions)[:features]]
    return table.assign(
        partner=np.repeat(np.array(names, object)[partners], len(X)),
        partner_value=X.T[partners].ravel(),
    )


def interaction_table(names: Sequence[str], interactions: np.ndarray) -> pd.DataFrame:
    """Mean absolute interaction values: ``first``, ``second`` and ``strength``, for all cells."""
    order = _by_importance(interactions.sum(axis=2))
    ordered = np.array(names, object)[order]
    return pd.DataFrame(
        {
            "first": np.repeat(ordered, len(names)),
            "second": np.tile(ordered, len(names)),
            "strength": abs(interactions).mean(axis=0)[np.ix_(order, order)].ravel(),
        }
    )


def _by_importance(contributions: np.ndarray) -> np.ndarray:
    return np.argsort(-abs(contributions).mean(axis=0), kind="stable")


def _partner(X: np.ndarray, contributions: np.ndarray, column: int) -> int:
    ranks = pd.DataFrame(X).rank(pct=True).to_numpy()
    bins, explained = np.floor(ranks[:, column] * _DEPENDENCE_BINS * 0.999), np.zeros(X.shape[1])
    for number in np.unique(bins):
        others, scatter = ranks[bins == number], contributions[bins == number, column]
        others = others - others.mean(axis=0)
        explained += (scatter @ others) ** 2 / ((others**2).sum(axis=0) + 1e-12)
    explained[column] = -1
    return int(explained.argmax())
