"""Values that lie apart from all others, and the few of them that cannot be measurements."""

import numpy as np

from matlens.tables.inputs.samples import Samples

FEWEST_VALUES = 8
# More rows than this share are a population of their own.
MOST_OUTLIERS = 0.1
PLACEHOLDERS = (-99, *(sign * (10**digits - 1) for digits in range(3, 10) for sign in (1, -1)))
# A lone value is absurd at this many times the next in size. Inputs span decades by design.
_ABSURD_TARGET, _ABSURD_INPUT = 50.0, 500.0
# A long tail raises the bar, by this power of its own reach.
_TAIL_POWER = 2.5


def wild_rows(samples: Samples, measured: np.ndarray, name: str) -> dict[int, str]:
    """The rows that hold a wild value, in the target called ``name`` or an input, and why."""

    def reasons(column: str, values: np.ndarray, wild: np.ndarray) -> dict[int, str]:
        return {
            row: f"{column}: {values[row]:g} lies too far from all other values to be a "
            "measurement. Mend it, or leave the cell blank."
            for row in np.flatnonzero(wild).tolist()
        }

    found: dict[int, str] = {}
    for feature, values in zip(samples.layout.numbers, samples.numbers.T, strict=True):
        found |= reasons(feature.key, values, wild_values(values, is_input=True))
    # A code that many rows share says something, and a rare class must stay whole.
    if 2 * len(found) > len(measured) or len(np.unique(np.delete(measured, list(found)))) < 2:
        found = {}
    return found | reasons(name, measured, wild_values(measured))


def wild_values(values: np.ndarray, is_input: bool = False) -> np.ndarray:
    """True for placeholders such as -999, and for lone values of an absurd size.

    Far values that agree with each other are data, however far out they lie.
    """
    nines = np.isin(np.trunc(values), PLACEHOLDERS)
    wild = _lone_and_absurd(np.where(nines, np.nan, values), is_input)
    others = values[np.isfinite(values) & ~nines & ~wild]
    if not nines.any() or len(np.unique(others)) < 2:
        return wild
    low, high = others.min(), others.max()
    apart = (abs(values) > 2 * max(-low, high)) | ((values < 0) & (low >= 0))
    return np.asarray(wild | (nines & apart))


def _lone_and_absurd(values: np.ndarray, is_input: bool) -> np.ndarray:
    ordered, wild = ordered_values(values), np.zeros(len(values), bool)
    if len(ordered) < FEWEST_VALUES:
        return wild
    low, high = main_body(ordered, MOST_OUTLIERS, strict=True)
    body = abs(ordered[(low <= ordered) & (ordered <= high)])
    with np.errstate(over="ignore"):
        tail = (np.quantile(body, 0.9) / np.median(body)) ** _TAIL_POWER
    bar = max(_ABSURD_INPUT if is_input else _ABSURD_TARGET, tail)
    for side in (ordered[ordered > high], ordered[ordered < low]):
        # An exact repeat of a target is a code, not a second measurement; a setting does repeat.
        sizes = np.sort(abs(side if is_input else np.unique(side)))
        sizes = np.r_[body.max(), sizes[sizes > body.max()]]
        supported = sizes[_last_true(sizes[1:] / bar <= sizes[:-1])]
        wild |= np.isin(values, side[abs(side) > supported])
    return wild


def ordered_values(values: np.ndarray) -> np.ndarray:
    """The values in rising order, without blanks and zeros."""
    # Zero is the same in every unit, and often half of a table (metals have no gap).
    return np.sort(values[np.isfinite(values) & (values != 0)])


def main_body(ordered: np.ndarray, share: float, strict: bool) -> tuple[float, float]:
    """The range of the values once those beyond a wide gap at either end are left out.

    A gap, unlike a distance from the median, does not mistake a long tail for outliers. Values
    of one sign must be far out on a logarithmic scale too, and there they can be far too small.
    """
    if ordered[-1] < 0:
        low, high = main_body(-ordered[::-1], share, strict)
        return -high, -low
    widths = 5.0 if strict else 1.5
    tail = max(1, int(share * len(ordered)))
    start, stop = _beyond_gap(-ordered[::-1], tail, widths), _beyond_gap(ordered, tail, widths)
    if ordered[0] > 0 or ordered[start] > 0:
        positive = ordered[start:] if ordered[0] < 0 else ordered
        logs = np.log10(positive)
        spread = logs[-1 - tail] - logs[tail]
        decades = max(np.log10(30 if strict else 5), spread / 2)
        small = _far_too_small(positive, tail, max(decades, 1.3)) if spread < 1.5 else 0
        start = max(start, len(ordered) - len(positive) + small)
        large = _last_true(-np.diff(logs[: -tail - 2 : -1]) > (decades if strict else spread / 3))
        stop = min(stop, large)
    return float(ordered[start]), float(ordered[-1 - stop])


def _far_too_small(ordered: np.ndarray, tail: int, decades: float) -> int:
    """How many positive values lie decades below a body that itself keeps away from zero."""
    count = _last_true(np.diff(np.log10(ordered[: tail + 1])) > decades)
    # So many would lie beneath the body if values ran evenly down to zero.
    expected = len(ordered) / 2 * ordered[count] / ordered[len(ordered) // 2]
    is_clear = expected >= min(3 + count, len(ordered) / 8)
    return count if is_clear or ordered[count] > 300 * ordered[count - 1] else 0


def _beyond_gap(ordered: np.ndarray, tail: int, widths: float) -> int:
    """How many of the highest values lie beyond a gap that dwarfs the range beneath it."""
    top = ordered[: -tail - 2 : -1]
    beneath = top[1:] - ordered[tail]
    return _last_true((top[:-1] - top[1:] > widths * beneath) & (beneath > 0))


def _last_true(flags: np.ndarray) -> int:
    return int(flags.nonzero()[0].max(initial=-1)) + 1
