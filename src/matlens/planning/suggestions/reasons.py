"""The columns beside each suggestion: what to expect, why it is there, and what to beware of."""

from typing import Any

import numpy as np
import pandas as pd

from matlens.chemistry.symbols import SYMBOLS
from matlens.planning.suggestions.advisor import Advisor, Forecast
from matlens.planning.suggestions.geometry import distances
from matlens.planning.suggestions.logbook import Logbook
from matlens.tables.inputs.samples import Samples
from matlens.tables.inputs.target import Target
from matlens.tables.reading.bound_cells import bound_signs
from matlens.wording import listed

_ENDS = ("prediction", "lower", "upper")
_DEVIATIONS_FOR_90 = 1.645
_RISKY = 0.75


def advised_columns(
    logbook: Logbook, advisor: Advisor, samples: Samples, forecast: Forecast
) -> pd.DataFrame:
    aims, means = advisor.aims, forecast.means
    reach = _DEVIATIONS_FOR_90 * advisor.spreads(forecast)
    columns: dict[str, Any] = {}
    estimates = []
    for n, (result, prefix) in enumerate(zip(logbook.results, _prefixes(logbook), strict=True)):
        ends = result.target.to_shown(means[:, n] + np.outer([0, -1, 1], reach[:, n]))
        estimates.append(ends.clip(0) if np.nanmin(result.values) >= 0 else ends)
        shown = list(estimates[-1])
        if result.target.classes:
            labels = [result.target.classes[int(share > 0.5)] for share in ends[0]]
            shown = [labels, np.nan, np.nan]
        columns |= dict(zip([prefix + end for end in _ENDS], shown, strict=True))
    if aims.score:
        columns |= dict(zip(_ENDS, aims.score.estimate(estimates), strict=True))
    chance = advisor.chance(forecast).round(2)
    nearest = np.flatnonzero(logbook.evidence.measured)[
        distances(forecast.points, advisor.points).argmin(axis=1)
    ]
    # The best so far is a high bar, and most that clear it had less than an even chance.
    is_likely = chance >= (0.25 if advisor.front.merits.size else 0.5)
    why = [
        f"{'likely improvement' if likely else 'exploration'}; nearest measured: "
        f"{logbook.name(place)} ({_results(logbook, place)})"
        for likely, place in zip(is_likely, nearest, strict=True)
    ]
    notes = _cautions(logbook, samples, forecast)
    return pd.DataFrame(columns | {"chance": chance, "why": why, "note": notes})


def starting_columns(logbook: Logbook, count: int, has_score: bool) -> pd.DataFrame:
    """The same columns for a starting design, of which nothing is predicted."""
    prefixes = dict.fromkeys([*_prefixes(logbook), *[""] * has_score])
    names = [*(prefix + end for prefix in prefixes for end in _ENDS), "chance"]
    why = "starting design: spread out, away from what was tried"
    return pd.DataFrame(np.nan, range(count), names).assign(why=why, note="")


def _prefixes(logbook: Logbook) -> list[str]:
    features = [result.target.feature for result in logbook.results]
    names = [feature.name for feature in features]
    names = names if len(set(names)) == len(names) else [feature.key for feature in features]
    return [f"{name}_" for name in names] if len(names) > 1 else [""]


def _results(logbook: Logbook, place: int) -> str:
    evidence = logbook.evidence
    cells = zip(logbook.results, evidence.values[place], evidence.sides[place], strict=True)
    return ", ".join(_result(r.target, v, side) for r, v, side in cells if not np.isnan(v))


def _result(target: Target, value: float, side: float) -> str:
    if target.classes:
        return str(target.classes[int(value > 0.5)])
    shown = f"{bound_signs(np.array(int(side)))}{target.to_shown(np.array(value)):.4g}"
    return f"{target.feature.name} {shown} {target.feature.unit}".rstrip()


def _cautions(logbook: Logbook, samples: Samples, forecast: Forecast) -> list[str]:
    """What no measured row can speak for."""
    known, layout = logbook.samples.take(logbook.evidence.measured), samples.layout
    notes: list[list[str]] = [[] for _ in range(len(samples))]
    if samples.compositions is not None and known.compositions is not None:
        is_new = known.compositions.element_counts() == 0
        for note, elements in zip(notes, samples.compositions.elements.tolist(), strict=True):
            if new := [SYMBOLS[z] for z in elements if z and is_new[z]]:
                note.append(f"no measured row has {listed(new)}")
    for feature, values, tried in zip(
        layout.numbers, samples.numbers.T, known.numbers.T, strict=True
    ):
        low, high = np.fmin.reduce(tried), np.fmax.reduce(tried)
        for row in np.flatnonzero((values < low) | (values > high)):
            notes[row].append(f"{feature.name} is outside the measured {low:g} to {high:g}")
    for n, category in enumerate(layout.categories):
        is_new = ~np.isin(samples.categories[:, n], known.categories[:, n])
        for row in np.flatnonzero(samples.unlisted[:, n] | is_new):
            notes[row].append(f"no measured row has this {category.name}")
    for row in np.flatnonzero(forecast.success < _RISKY):
        notes[row].append("near a failed row")
    return ["; ".join(note) for note in notes]
