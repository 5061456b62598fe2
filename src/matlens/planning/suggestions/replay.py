"""Would suggestions have helped? The measured rows are hidden, and asked for batch by batch."""

import math

import numpy as np
import pandas as pd
from scipy.special import gammaln

from matlens.errors import MatlensError
from matlens.parallel import Progress
from matlens.planning.pareto import undominated
from matlens.planning.suggestions.advisor import FEWEST_MEASURED, Advisor, Evidence, spread_out
from matlens.planning.suggestions.aims import Aims
from matlens.planning.suggestions.geometry import Geometry
from matlens.spelling import option
from matlens.wording import counted

STARTS, BEST_SHARE = 20, 0.05
_FIRST_ROWS, _BUDGET, _FEWEST_BATCHES = 10, 60, 10
_FEWEST_ROWS = 15


def replay(
    evidence: Evidence, aims: Aims, batch: int, seed: int, progress: Progress | None
) -> pd.DataFrame:
    """How many of the best rows are found after each number of experiments, and by chance."""
    pool = evidence.take(np.flatnonzero(evidence.measured))
    size = len(pool.values)
    if size < _FEWEST_ROWS:
        raise MatlensError(
            f"A replay needs {_FEWEST_ROWS} distinct measured rows, and the table has {size}. "
            f"Leave out {option('replay')} until it has more."
        )
    is_best, what = best_rows(pool, aims)
    best, first = int(is_best.sum()), min(_FIRST_ROWS, max(FEWEST_MEASURED, size // 4))
    if not 0 < best < size - first:
        raise MatlensError(
            f"{best} of the {size} measured rows {what}, which leaves nothing to search for. "
            f"Give another goal, or leave out {option('replay')}."
        )
    budget = min(size, max(_BUDGET, first + _FEWEST_BATCHES * batch))
    found = []
    for start in range(STARTS):
        rows = np.random.default_rng([seed, start]).choice(np.flatnonzero(~is_best), first, False)
        found.append(is_best[replayed_order(pool, aims, rows, batch, budget, seed)].cumsum())
        if progress:
            progress(f"{start + 1} of {STARTS} starts", (start + 1) / STARTS)
    # A batch is made as a whole, so nothing is found before its end.
    experiments = np.unique([*range(first, budget, batch), budget])
    counts, drawn, hidden = np.array(found)[:, experiments - 1], experiments - first, size - first
    low, high = np.quantile(counts, [0.1, 0.9], axis=0)
    table = pd.DataFrame(
        {
            "experiments": experiments,
            "found": counts.mean(axis=0),
            "found_lower": low,
            "found_upper": high,
            "found_at_random": drawn * best / hidden,
            "reached": (counts > 0).mean(axis=0),
            "reached_at_random": _chance_of_any(drawn, best, hidden),
        }
    )
    later = np.arange(0, hidden + batch, batch).clip(max=hidden)
    by_chance = first + later[np.argmax(_chance_of_any(later, best, hidden) >= 0.5)]
    needed = table.loc[table["reached"] >= 0.5, "experiments"].tolist()
    last = table.iloc[-1] if budget < size else table.iloc[len(table) // 2]
    table.attrs["best"] = best
    table.attrs["notes"] = [
        f"Replayed the {size:,} measured rows from {STARTS} random starts of {first} rows, in "
        f"batches of {batch}. The best are the {counted(best, 'row')} that {what}.",
        f"To reach one of the best, suggestions needed {needed[0] if needed else f'over {budget}'} "
        f"experiments, and random choice {by_chance:,} (medians, with the starting rows).",
        f"After {last['experiments']:.0f} experiments, suggestions had found {last['found']:.1f} "
        f"of the {best:,} on average, and random choice {last['found_at_random']:.1f}.",
    ]
    return table.round(3)


def replayed_order(
    pool: Evidence, aims: Aims, rows: np.ndarray, batch: int, budget: int, seed: int
) -> np.ndarray:
    """The ``rows`` to start from, and then each that is suggested, up to the budget."""
    while len(rows) < budget:
        known, count = pool.take(np.sort(rows)), min(batch, budget - len(rows))
        hidden = np.setdiff1d(np.arange(len(pool.values)), rows)
        if known.can_teach:
            advisor = Advisor(known, aims, seed)
            picks = advisor.choose(advisor.forecast(pool.inputs.take(hidden)), count)
        else:
            points = Geometry(pool.inputs).locate(pool.inputs)
            picks = spread_out(points[hidden], points[rows], count, seed)
        rows = np.append(rows, hidden[picks])
    return rows


def best_rows(pool: Evidence, aims: Aims) -> tuple[np.ndarray, str]:
    """Which rows a campaign is after, and how to say so."""
    values = aims.with_score(pool.values)
    met, merits = aims.are_met(values), aims.merits(values)
    if not aims.objectives or not met.any():
        return met, "meet the goal"
    if len(aims.objectives) > 1:
        front = np.flatnonzero(met)[undominated(-merits[met])]
        return np.isin(np.arange(len(met)), front), "make the Pareto front"
    bar = np.sort(merits[met, 0])[::-1][: math.ceil(BEST_SHARE * len(met))][-1]
    return met & (merits[:, 0] >= bar), f"make the top {BEST_SHARE:.0%}"


def _chance_of_any(drawn: np.ndarray, best: int, rows: int) -> np.ndarray:
    """That so many rows, drawn at random, hold one of the best."""
    left = rows - drawn
    none = gammaln(rows - best + 1) + gammaln(left + 1) - gammaln(rows + 1)
    return np.asarray(1 - np.exp(none - gammaln((left - best + 1).clip(0)))).round(9) + 0.0
