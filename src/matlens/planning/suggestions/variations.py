"""Candidates around the best measured rows: other elements, amounts, conditions and labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.formulas.parsing import molecular_ions, written_terms
from matlens.chemistry.formulas.syntax import add_up
from matlens.chemistry.oxidation import oxidation_states
from matlens.chemistry.symbols import ATOMIC_NUMBERS, SYMBOLS
from matlens.planning.filters import Filters, is_neutral
from matlens.planning.spaces.amount_limits import Limits, Range, table_shares
from matlens.planning.spaces.enumeration import Mixtures
from matlens.planning.spaces.substances import Substances
from matlens.planning.suggestions.logbook import Logbook
from matlens.tables.inputs.element_columns import read_amounts
from matlens.tables.inputs.encoding import formula_cells
from matlens.tables.inputs.pairs import PairColumns
from matlens.tables.inputs.site_columns import SiteColumns
from matlens.tables.reading.cells import to_numbers
from matlens.validation.proportions import constant_combinations
from matlens.validation.splits import sample_rows

VARIATIONS, _PARENTS = 6000, 10
# The lengths of moves, as shares of a quantity's range in the table.
_MOVES = np.outer([1, -1], [0.05, 0.1, 0.2, 0.4]).ravel()
# An amount may pass the most that was tried by this share of it.
_HEADROOM = 0.25
_DECIMALS = 10
_OPEN = (-np.inf, np.inf)


@dataclass(frozen=True)
class Mixture:
    """Amounts that keep their sum. ``kin``, (parts, parts), says which may trade."""

    spans: np.ndarray
    steps: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    kin: np.ndarray

    @classmethod
    def of(cls, tried: np.ndarray, limits: list[Range], step: float | None) -> "Mixture":
        """``step`` is a share of the sum. By default each part has one that suits its range."""
        total, most = np.median(tried.sum(axis=1)), tried.max(axis=0)
        low, high = np.transpose(limits)
        most = np.where(np.isfinite(high), high, np.where(most > 0, most, total / 4))
        spans = np.maximum(np.minimum(np.ptp(tried, axis=0), most), most / 2) + 1e-12
        steps = np.minimum(_round_step(spans), _round_step(total / 4))
        steps = steps if step is None else np.full(len(most), step * total)
        highest = np.where(np.isfinite(high), high, np.maximum(most * (1 + _HEADROOM), low) + steps)
        return cls(spans, steps, low.clip(0), highest, ~np.eye(len(most), dtype=bool))

    def traded(self, amounts: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """In each row one part grows or shrinks against another, or takes half or all its place."""
        rows, noise = np.arange(len(amounts)), random.random((2, *amounts.shape))
        is_swap, by_largest, from_present = random.random((3, len(rows))) < [[0.3], [0.5], [0.7]]
        # A shift is mostly of what is there, and a substitution mostly brings in what is not.
        favoured = (amounts > 0) != is_swap[:, None]
        part = (noise[0] + favoured * from_present[:, None] + 2 * self.kin.any(axis=1)).argmax(
            axis=1
        )
        sizes = np.where((by_largest & ~is_swap)[:, None], amounts, noise[1] * (amounts > 0))
        other = (sizes * self.kin[part]).argmax(axis=1)
        has, given = amounts[rows, part], amounts[rows, other]
        shifts = random.choice(_MOVES, len(rows)) * self.spans[part]
        moves = np.where(is_swap, given * random.choice([0.5, 1], len(rows)), shifts)
        step = np.minimum(self.steps[part], self.steps[other])
        moves = np.sign(moves) * step * np.ceil(abs(moves) / step - 1e-9)
        moves = moves.clip(-has, given) * self.kin[part, other]
        moves *= has + moves <= np.maximum(self.highest[part], has)
        amounts = amounts.copy()
        amounts[rows, part] += moves
        amounts[rows, other] -= moves
        return amounts.round(_DECIMALS)

    def weighable(self, amounts: np.ndarray, total: float) -> np.ndarray:
        """Whole steps within the limits, where the largest part makes up the total."""
        fewest, most = np.ceil(self.lowest / self.steps - 1e-9), self.highest / self.steps + 1e-9
        amounts = np.rint(amounts / self.steps).clip(fewest, np.floor(most)) * self.steps
        amounts[np.arange(len(amounts)), amounts.argmax(axis=1)] += total - amounts.sum(axis=1)
        return np.asarray(amounts.round(_DECIMALS))


class Variations:
    """Each variation is one of the ``leaders``, changed in about two ways."""

    def __init__(
        self, logbook: Logbook, leaders: np.ndarray, limits: Limits, step: float | None, seed: int
    ) -> None:
        self._random, self._limits, self._step = np.random.default_rng(seed), limits, step
        self._samples, self._roles = logbook.samples, logbook.samples.layout.roles
        self._tried = logbook.table.source.frame.iloc[logbook.rows].reset_index(drop=True)
        self._parents = self._random.choice(leaders[:_PARENTS], VARIATIONS)
        things = 2 * self._roles.has_composition + len(self._roles.conditions)
        self._change_rate = min(0.7, 2 / things)

    def table(self, filters: Filters) -> pd.DataFrame:
        """The distinct variations, in the table's own columns."""
        roles, tried = self._roles, self._tried
        inputs = tried.columns[tried.columns.isin([*roles.columns, *roles.variables.values()])]
        table = tried.loc[self._parents, inputs].reset_index(drop=True)
        numbers = dict(zip(roles.number_columns, self._samples.numbers.T, strict=False))
        # Where columns fill in a formula's letters, it is they that vary.
        numbers |= {name: to_numbers(tried[name])[0] for name in roles.variables.values()}
        labels = [*roles.categories, *(roles.composition_columns if roles.variables else [])]
        ions = [[dopant.element, dopant.charge] for dopant in roles.dopants]
        if isinstance(recipe := roles.recipe, PairColumns):
            ions += map(list, zip(recipe.name_columns, recipe.amount_columns, strict=True))
        for names in [*([name] for name in labels), *ions]:
            kinds = tried[names].drop_duplicates().index
            donors = np.where(
                self._changes(), self._random.choice(kinds, VARIATIONS), self._parents
            )
            table[names] = tried.loc[donors, names].reset_index(drop=True)
            numbers = {name: values for name, values in numbers.items() if name not in names}
        headers, values = list(numbers), np.reshape([*numbers.values()], (-1, len(tried))).T
        for run in constant_sums(values):
            names = headers[run]
            limits = [self._limits.columns.get(name, _OPEN) for name in names]
            table[names] = self._mixed(np.nan_to_num(values[:, run]), limits)
            numbers = {name: values for name, values in numbers.items() if name not in names}
        for name, column in numbers.items():
            table[name] = self._shifted(column, self._limits.columns.get(name, _OPEN))
        if isinstance(recipe, SiteColumns):
            for names in ([*site] for site in recipe.headers if len(site) > 1):
                limits = [self._limits.columns.get(name, _OPEN) for name in names]
                table[names] = self._mixed(read_amounts(tried[names])[0], limits)
        elif roles.has_composition and not (recipe or roles.variables):
            table = table.assign(**self._compositions(filters))
        is_possible = table[[] if recipe else roles.composition_columns].notna().all(axis=1)
        return table[is_possible].drop_duplicates().reset_index(drop=True)

    def _changes(self, weight: float = 1.0) -> np.ndarray:
        return self._random.random(VARIATIONS) < weight * self._change_rate

    def _shifted(self, tried: np.ndarray, limit: Range) -> np.ndarray:
        """A condition, within its limit or else the range that was tried."""
        values, known = tried[self._parents], tried[~np.isnan(tried)]
        if not len(known):
            return values
        low, high = np.where(np.isfinite(limit), limit, np.clip([known.min(), known.max()], *limit))
        if low == high:
            return values.clip(low, high)
        step = float(_round_step(high - low))
        if (known % 1 == 0).all() and high - low >= 2:
            step = max(step, 1)
        moves = self._random.choice(_MOVES, VARIATIONS) * (high - low)
        moved = step * (np.rint(values / step) + np.sign(moves) * np.ceil(abs(moves) / step))
        rounded = moved.round(_DECIMALS - int(np.log10(step)))
        return np.asarray(np.where(self._changes(), rounded, values).clip(low, high))

    def _moved(self, mixture: Mixture, tried: np.ndarray) -> np.ndarray:
        amounts = tried[self._parents]
        for weight in (1.4, 0.7, 0.35):
            rows = self._changes(weight)
            amounts[rows] = mixture.traded(amounts[rows], self._random)
        return np.asarray(amounts)

    def _mixed(self, tried: np.ndarray, limits: list[Range]) -> np.ndarray:
        """Variations of amounts that any part may take from any other."""
        total = float(f"{np.median(tried.sum(axis=1)):.3g}")
        tried = tried * total / np.maximum(tried.sum(axis=1, keepdims=True), 1e-300)
        mixture = Mixture.of(tried, limits, self._step)
        amounts = mixture.weighable(self._moved(mixture, tried), total)
        # Where the largest part had too little to give, a row that is sound is repeated.
        return np.where(
            (amounts < 0).any(axis=1, keepdims=True),
            amounts[amounts.min(axis=1).argmax()],
            amounts + 0.0,
        )

    def _compositions(self, filters: Filters) -> dict[str, np.ndarray]:
        alloy, compositions = self._roles.alloy, self._samples.compositions
        assert compositions is not None
        names, shares = table_shares(compositions, alloy)
        limits = {SYMBOLS[z]: (1e-6, np.inf) for z in filters.required} | self._limits.substances
        limits |= {SYMBOLS[z]: (0.0, 0.0) for z in filters.banned}
        used = [n for n, name in enumerate(names) if shares[:, n].any() or name in limits]
        names, shares = [names[n] for n in used], shares[:, used]
        ranges = [limits.get(name, _OPEN) for name in names]
        if alloy:
            mixed = dict(zip(names, self._mixed(shares, ranges).T, strict=True))
            columns = zip(alloy.amount_columns, alloy.symbols, alloy.scales, strict=True)
            return {c: np.round(mixed.get(s, 0) / scale, _DECIMALS) for c, s, scale in columns}
        cells = formula_cells(self._tried, self._roles)
        assert cells is not None
        written = [add_up(written_terms(cell, self._roles.define)) for cell in cells]
        places = pd.DataFrame([{s: n / len(f) for n, s in enumerate(f)} for f in written]).mean()
        # A molecular ion moves whole, and trades as caesium or iodine would.
        ions = molecular_ions(self._roles.define)
        like = {n: "Cs" if ion.charge > 0 else "I" for n, ion in ions.items() if n in places}
        if like:
            names = [*like, *(name for name in names if name in places or name in limits)]
            stand_ins = [add_up([(like.get(n, n), a) for n, a in f.items()]) for f in written]
            compositions = Compositions.from_amounts(stand_ins)
        elements = np.array([ATOMIC_NUMBERS[like.get(name, name)] for name in names], np.uint8)
        kin = self._kin(elements, compositions, bool(like))
        if kin is None:
            amounts = (100 * self._mixed(shares, ranges)).round(_DECIMALS)
        else:
            tried = np.array([[formula.get(name, 0.0) for name in names] for formula in written])
            spans = np.where(np.ptp(tried, axis=0) > 0, np.ptp(tried, axis=0), 1.0).clip(max=1)
            steps = _round_step(spans) if self._step is None else np.full(len(names), self._step)
            amounts = self._moved(Mixture(spans, steps, 0 * spans, np.inf * spans, kin), tried)
        order = np.argsort(places.reindex(names).fillna(0).to_numpy(), kind="stable")
        substances = Substances(tuple(like), define=self._roles.define)
        codes, amounts = substances.codes(names)[order], amounts[:, order]
        mixtures = Mixtures(np.broadcast_to(codes, amounts.shape), amounts, substances)
        as_atoms = Mixtures(np.broadcast_to(elements[order], amounts.shape), amounts)
        formulas, table = mixtures.formulas(), self._samples.layout.elements
        if kin is not None and is_neutral(compositions, table).all():
            formulas[~is_neutral(as_atoms.compositions(), table)] = None
        return {str(cells.name): formulas}

    def _kin(
        self, elements: np.ndarray, compositions: Compositions, has_ions: bool
    ) -> np.ndarray | None:
        """Which elements of compounds may share a site; None for alloys, which have no sites.

        They have charges of one sign, and are of one group or trade places in the table.
        """
        layout = self._samples.layout
        compositions = compositions.take(sample_rows(len(compositions), VARIATIONS))
        groups, pulls = (layout.elements.column(name) for name in ("group", "electronegativity"))
        states = oxidation_states(compositions, layout.elements.ladders, pulls)[0]
        if states.any(axis=1).mean() <= 0.5 and not (layout.sites or has_ions):
            return None
        signs = np.bincount(compositions.elements.ravel(), np.sign(states).ravel(), len(groups))
        is_new = compositions.element_counts()[elements] == 0
        # An element that the table lacks goes by its place in the periodic table.
        is_anion = np.where(is_new, pulls[elements] > 2.05, signs[elements] < 0)
        kept = constant_combinations(compositions).directions[elements]
        trades = np.linalg.norm(kept[:, None] - kept, axis=2) < 0.1
        alike = trades | (groups[elements, None] == groups[elements])
        alike[is_new & (alike[:, ~is_new].sum(axis=1) == 0)] = True
        same_sign = is_anion[:, None] == is_anion
        return np.asarray((alike | alike.T) & same_sign & ~np.eye(len(elements), dtype=bool))


def constant_sums(table: np.ndarray) -> list[slice]:
    """The runs of neighbouring columns that are a mixture: they vary, and their sum does not."""
    table, runs, start = np.nan_to_num(table), list[slice](), 0
    while start < table.shape[1] - 1:
        rest = table[:, start:]
        sums, widest = rest.cumsum(axis=1), np.maximum.accumulate(np.ptp(rest, axis=0))
        strays = np.quantile(abs(sums - np.median(sums, axis=0)), 0.9, axis=0)
        is_whole = (strays < 0.03 * widest) & (strays <= 0.03 * np.median(sums, axis=0))
        is_whole &= np.minimum.accumulate(rest.min(axis=0)) >= 0
        is_whole[0] = False
        if is_whole.any() and np.ptp(rest[:, 0]):
            runs.append(
                slice(start, start + 1 + int(np.where(is_whole, strays.round(9), np.inf).argmin()))
            )
        start = max([start + 1, *(run.stop for run in runs)])
    return runs


def _round_step(spans: np.ndarray | float) -> np.ndarray:
    """The largest of 1 or 5 times a power of ten that makes at least twenty steps of a span."""
    most = np.asarray(spans) / 20 * (1 + 1e-9)
    power = 10.0 ** np.floor(np.log10(most))
    return np.where(5 * power <= most, 5 * power, power)
