"""How far the folds agree on which columns to keep."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

# For each ranker, each fold's column numbers, best first.
Rankings = Mapping[str, Sequence[np.ndarray]]
MEASURES = ("Jaccard", "Dice", "Hamming", "Kuncheva", "Pearson", "Spearman", "Kendall", "Nogueira")


def stability(chosen: np.ndarray) -> dict[str, np.ndarray]:
    """The eight `MEASURES` of 0/1 selections (..., folds, candidates); 1 is full agreement.

    All but Nogueira's are means over pairs of folds. On 0/1 vectors the three correlations are
    one number, which is also Kuncheva's index when all subsets have the same size.
    """
    chosen = chosen.astype(float)
    folds, candidates = chosen.shape[-2:]
    first, second = np.triu_indices(folds, 1)
    shared = (chosen @ np.swapaxes(chosen, -1, -2))[..., first, second]
    sizes = chosen.sum(axis=-1)
    a, b = sizes[..., first], sizes[..., second]
    excess = shared * candidates - a * b
    correlation = _ratio(excess, np.sqrt(a * (candidates - a) * b * (candidates - b)))
    pairwise = (
        shared / (a + b - shared),
        2 * shared / (a + b),
        1 - (a + b - 2 * shared) / candidates,
        _ratio(excess, np.minimum(a, b) * candidates - a * b),
        *[correlation] * 3,
    )
    share = sizes.mean(axis=-1) / candidates
    by_chance, variance = share * (1 - share), chosen.var(axis=-2, ddof=1).mean(axis=-1)
    values = [*(part.mean(axis=-1) for part in pairwise), _ratio(by_chance - variance, by_chance)]
    return dict(zip(MEASURES, values, strict=True))


def selections(orders: Sequence[np.ndarray], sizes: Iterable[int], candidates: int) -> np.ndarray:
    """Whether each fold keeps each column at each size, (sizes, folds, candidates)."""
    places = np.full((len(orders), candidates), np.inf)
    for fold, order in enumerate(orders):
        places[fold, order] = np.arange(len(order))
    return np.asarray(places < np.array(list(sizes))[:, None, None])


def stability_table(rankings: Rankings, sizes: Sequence[int], candidates: int) -> pd.DataFrame:
    """A line per ``ranker`` and ``size``: the `MEASURES`, and whether the subset ``recurs``."""
    chosen = np.concatenate([selections(orders, sizes, candidates) for orders in rankings.values()])
    return pd.DataFrame(
        {
            "ranker": np.repeat(list(rankings), len(sizes)),
            "size": np.tile(sizes, len(rankings)),
            **stability(chosen),
            "recurs": (chosen == chosen[:, :1]).all(axis=(1, 2)),
        }
    )


def consensus_table(rankings: Rankings, size: int, names: Sequence[str]) -> pd.DataFrame:
    """For each ``descriptor`` ever kept at this size, the share of folds in which each ranker does.

    The most widely kept come first.
    """
    shares = np.column_stack(
        [selections(orders, [size], len(names))[0].mean(axis=0) for orders in rankings.values()]
    )
    order = np.argsort(-shares.sum(axis=1), kind="stable")[: shares.any(axis=1).sum()]
    table = pd.DataFrame(shares[order], columns=list(rankings))
    table.insert(0, "descriptor", [names[column] for column in order])
    return table


def recurring_table(
    rankings: Rankings, measures: pd.DataFrame, names: Sequence[str]
) -> pd.DataFrame:
    """The ``descriptors`` of each subset that, by a `stability_table`, every fold keeps."""
    table = measures.loc[measures["recurs"], ["ranker", "size"]].reset_index(drop=True)
    subsets = [rankings[ranker][0][:size] for ranker, size in table.itertuples(index=False)]
    return table.assign(descriptors=["; ".join(names[i] for i in subset) for subset in subsets])


def _ratio(excess: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Folds that keep every candidate leave chance no room, and count as agreeing."""
    return np.asarray(np.divide(excess, room, out=np.ones_like(excess), where=room > 0))
