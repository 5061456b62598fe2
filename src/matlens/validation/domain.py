"""Whether a row resembles what a model was trained on."""

from collections.abc import Callable, Collection, Iterator
from functools import cache

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.elements import ElementTable
from matlens.chemistry.identity import compound_keys
from matlens.chemistry.symbols import ELEMENT_SLOTS, SYMBOLS
from matlens.compiling import compiled
from matlens.storage.records import record
from matlens.tables.inputs.samples import Samples
from matlens.validation.proportions import Proportions, fit_proportions
from matlens.validation.splits import composition_groups, sample_rows
from matlens.wording import counted

FEWEST_COMPOUNDS = 3
_AXES = (
    "electronegativity",
    "covalent radius",
    "Mendeleev number",
    "period",
    "valence d electrons",
    "melting point",
)
_REACH_QUANTILE = 0.99
_ROWS_FOR_REACH = 1000
# Among many columns a typical new row is the extreme of some, so wide tables get a margin.
_WIDE_TABLE, _WIDE_MARGIN = 20, 0.25
# An amount may pass its range by this share of the range, or of its top if that is more.
_AMOUNT_MARGIN, _LEAST_AMOUNT_MARGIN = 0.2, 0.05

# Which rows fail, and the reason for one of them.
Check = tuple[np.ndarray, Callable[[int], str]]


@record("chemical_space")
class ChemicalSpace:
    """The training compositions as points: means and spreads of a few element properties.

    ``reach`` is how far a held-out group can be from the rest, bar the farthest 1% of rows.
    ``element_counts`` are the distinct compounds with each element. ``amounts``, (2, elements),
    are its least and greatest atom fractions. ``repeated`` are the compounds that hold a rare
    element, but were measured often enough to be known themselves.
    """

    element_counts: np.ndarray
    axes: np.ndarray
    scales: np.ndarray
    points: np.ndarray
    reach: float
    proportions: Proportions
    amounts: np.ndarray
    repeated: Compositions

    def locate(self, compositions: Compositions) -> np.ndarray:
        """Coordinates of compositions."""
        return np.asarray(_moments(compositions, self.axes) / self.scales, dtype=np.float32)


@record("domain")
class Domain:
    """The ranges, labels and chemistry of the training rows.

    ``occupants`` are the species that each of a formula's parts has held, and 0 if a row lacked it.
    """

    lowest: np.ndarray
    highest: np.ndarray
    may_be_blank: np.ndarray
    label_counts: tuple[np.ndarray, ...]
    space: ChemicalSpace | None
    occupants: tuple[np.ndarray, ...]

    def contains(self, samples: Samples, unused: Collection[str] = ()) -> np.ndarray:
        """Whether each row is in the domain."""
        inside = np.ones(len(samples), bool)
        for failed, _ in self._checks(samples, unused):
            inside &= ~failed
        return inside

    def notes(self, samples: Samples, unused: Collection[str] = ()) -> np.ndarray:
        """Why each row is outside the domain; "" for one inside. ``unused`` inputs may be blank."""
        notes = np.full(len(samples), "", dtype=object)
        for failed, reason in self._checks(samples, unused):
            rows = failed.nonzero()[0]
            notes[rows[notes[rows] != ""]] += "; "
            notes[rows] += np.array([*map(reason, rows.tolist())], dtype=object)
        return notes

    def _checks(self, samples: Samples, unused: Collection[str]) -> Iterator[Check]:
        if self.space is not None and samples.compositions is not None:
            checks = [*_chemistry_checks(self.space, samples.compositions)]
            yield from checks
            passed = ~np.any([failed for failed, _ in checks], axis=0)
            yield from ((failed & passed, why) for failed, why in self._part_checks(samples))
        roles, labelled = samples.layout.roles, samples.unlisted | (samples.categories >= 0)
        for check, names, is_given in (
            (self._range_check, roles.number_columns, ~np.isnan(samples.numbers)),
            (self._label_check, roles.label_columns, labelled),
        ):
            for column, name in enumerate(names):
                failed, reason = check(samples, column)
                # That an input has no effect is known only where it was measured.
                yield failed & is_given[:, column] if name in unused else failed, reason

    def _part_checks(self, samples: Samples) -> Iterator[Check]:
        misfits, pattern = samples.misfits()
        if self.occupants and 0 not in self.occupants[0]:
            yield misfits, lambda row: f"it does not fit the training table's pattern, {pattern}"
        names = samples.layout.species.names if samples.layout.species else ()
        for part, seen in zip(samples.formula_parts, self.occupants, strict=True):
            strangers = (part.members.elements * ~np.isin(part.members.elements, seen)).max(axis=1)

            def reason(row: int, strangers: np.ndarray = strangers, name: str = part.name) -> str:
                return f"the {name} never has {names[strangers[row]]} in the training data"

            yield strangers > 0, reason

    def _range_check(self, samples: Samples, column: int) -> Check:
        values, name = samples.numbers[:, column], samples.layout.numbers[column].name
        low, high = self.lowest[column], self.highest[column]
        margin = (high - low) * (_WIDE_MARGIN if len(self.lowest) > _WIDE_TABLE else 1e-9)
        failed = (values < low - margin) | (values > high + margin)
        failed |= np.isnan(values) & ~self.may_be_blank[column]

        def reason(row: int) -> str:
            if np.isnan(values[row]):
                return f"{name} is blank, as it never was in training"
            return f"{name} {values[row]:g} is outside the training range, {low:g} to {high:g}"

        return failed, reason

    def _label_check(self, samples: Samples, column: int) -> Check:
        category, codes = samples.layout.categories[column], samples.categories[:, column]
        # The last count is that of blanks, whose code is -1.
        counts = np.where(samples.unlisted[:, column], 0, self.label_counts[column][codes])

        def reason(row: int) -> str:
            if samples.unlisted[row, column]:
                return f"this {category.name} is not in the training data"
            label = category.levels[codes[row]] if codes[row] >= 0 else "left blank"
            noun = "row" if self.space is None else "compound"
            return _rarity(f"{category.name} {label}", counts[row], noun)

        return counts < FEWEST_COMPOUNDS, reason


def fit_domain(samples: Samples, groups: np.ndarray) -> Domain:
    """The domain of these training rows."""
    numbers, compositions = samples.numbers, samples.compositions
    compounds = (
        np.arange(len(samples)) if compositions is None else composition_groups(compositions)
    )
    counts = tuple(
        _compound_counts(codes[:, None], compounds, len(category.levels) + 1)
        for category, codes in zip(samples.layout.categories, samples.categories.T, strict=True)
    )
    return Domain(
        np.fmin.reduce(numbers, axis=0),
        np.fmax.reduce(numbers, axis=0),
        np.isnan(numbers).any(axis=0),
        counts,
        None if compositions is None else _space(compositions, samples.layout.elements, groups),
        tuple(
            np.union1d(codes[codes > 0], codes[:, 0])
            for codes in (part.members.elements for part in samples.formula_parts)
        ),
    )


def _compound_counts(codes: np.ndarray, compounds: np.ndarray, slots: int) -> np.ndarray:
    """How many distinct compounds have each of the ``codes``, (rows, any), which wrap around.

    What every compound has is not rare for want of other compounds, so there the rows count.
    """
    codes = codes.astype(np.int64) % slots
    counts = np.bincount(np.unique(compounds[:, None] * slots + codes) % slots, minlength=slots)
    return np.where(counts > compounds.max(), np.bincount(codes.ravel(), minlength=slots), counts)


def _space(compositions: Compositions, table: ElementTable, groups: np.ndarray) -> ChemicalSpace:
    axes = np.column_stack([table.column(name) / table.column(name)[1:].std() for name in _AXES])
    moments = _moments(compositions, axes)
    # An axis on which the table barely varies must not make every small change a far one.
    scales = np.maximum(moments.std(axis=0), max(0.2 * moments.std(axis=0).mean(), 1e-3))
    points = (moments / scales).astype(np.float32)
    rows = sample_rows(len(points), _ROWS_FOR_REACH)
    codes = np.unique(groups, return_inverse=True)[1].astype(np.int64)
    gaps = _nearest(points[rows], codes[rows], points, codes, 0.0)
    gaps = gaps[np.isfinite(gaps)]
    reach = max(float(np.quantile(gaps, _REACH_QUANTILE)) if len(gaps) else 0.0, 1e-3)
    compounds = composition_groups(compositions)
    counts = _compound_counts(compositions.elements, compounds, ELEMENT_SLOTS)
    _, firsts, repeats = np.unique(compounds, return_index=True, return_counts=True)
    distinct = compositions.take(firsts)
    is_repeated = (repeats >= FEWEST_COMPOUNDS) & _rare(distinct.elements, counts).any(axis=1)
    fractions, proportions = distinct.dense(), fit_proportions(compositions, groups)
    amounts = np.stack([fractions.min(axis=0), fractions.max(axis=0)])
    return ChemicalSpace(
        counts, axes, scales, points, reach, proportions, amounts, distinct.take(is_repeated)
    )


def _rare(elements: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.asarray((elements > 0) & (counts[elements] < FEWEST_COMPOUNDS))


def _amount_check(amounts: np.ndarray, compositions: Compositions, checked: np.ndarray) -> Check:
    (low, high), elements, fractions = amounts, compositions.elements, compositions.fractions
    margin = np.maximum(_AMOUNT_MARGIN * (high - low), _LEAST_AMOUNT_MARGIN * high)
    # Only an element that every training row has can be too scarce.
    needed = np.flatnonzero(low)
    numbers = np.hstack([elements, np.broadcast_to(needed, (len(elements), len(needed)))])
    shares = np.hstack([fractions, compositions.weighted_means(np.eye(len(low))[:, needed])])
    excess = np.maximum(shares - (high + margin)[numbers], (low - margin)[numbers] - shares)

    def reason(row: int) -> str:
        z, share = numbers[row, worst := excess[row].argmax()], shares[row, worst]
        return (
            f"{SYMBOLS[z]} at {100 * share:.3g} at.% is outside its training range, "
            f"{100 * low[z]:.3g} to {100 * high[z]:.3g} at.%"
        )

    return checked & (excess > 0).any(axis=1), reason


def _chemistry_checks(space: ChemicalSpace, compositions: Compositions) -> Iterator[Check]:
    elements, counts = compositions.elements, space.element_counts
    rare = _rare(elements, counts)
    has_rare = np.asarray(rare.any(axis=1))
    keys = compound_keys(compositions.take(has_rare))[:, 0]
    has_rare[has_rare] = ~np.isin(keys, compound_keys(space.repeated))

    @cache
    def rarities(numbers: bytes) -> str:
        return "; ".join(_rarity(SYMBOLS[z], counts[z], "compound") for z in numbers)

    rare_elements = elements * rare
    yield has_rare, lambda row: rarities(rare_elements[row].tobytes().replace(b"\0", b""))
    breaks = ~has_rare & (space.proportions.departures(compositions) > space.proportions.tolerance)
    yield breaks, lambda row: "it is far from the proportions that all training rows keep"
    exceeds, reason = _amount_check(space.amounts, compositions, ~has_rare)
    yield exceeds, reason
    far, unchecked = np.zeros(len(compositions), bool), ~(has_rare | breaks | exceeds)
    queries = space.locate(compositions.take(unchecked))
    strangers, members = np.ones(len(queries), np.int64), np.zeros(len(space.points), np.int64)
    far[unchecked] = _nearest(queries, strangers, space.points, members, space.reach) > space.reach
    yield far, lambda row: "the composition is far from every training row"


def _rarity(name: str, count: int, noun: str) -> str:
    if count == 0:
        return f"{name} is not in the training data"
    return f"{name} is in only {counted(count, f'training {noun}')}"


def _moments(compositions: Compositions, axes: np.ndarray) -> np.ndarray:
    means, squares = compositions.weighted_means(axes), compositions.weighted_means(axes**2)
    return np.hstack([means, np.sqrt(np.maximum(squares - means**2, 0.0))])


@compiled(fastmath={"reassoc", "contract"})
def _nearest(
    queries: np.ndarray,
    query_groups: np.ndarray,
    points: np.ndarray,
    point_groups: np.ndarray,
    enough: float,
) -> np.ndarray:
    """Distance to the nearest point of another group, or to any within ``enough``."""
    distances = np.empty(len(queries))
    point = 0
    for query in range(len(queries)):
        least = np.inf
        # Neighbouring rows are alike, so the search starts where the last one ended.
        for _ in range(len(points)):
            squared = np.float32(0.0)
            for axis in range(points.shape[1]):
                squared += (queries[query, axis] - points[point, axis]) ** 2
            if squared < least and point_groups[point] != query_groups[query]:
                least = float(squared)
                if least <= enough**2:
                    break
            point = point + 1 if point + 1 < len(points) else 0
        distances[query] = np.sqrt(least)
    return distances
