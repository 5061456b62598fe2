"""What a law may be made of: its quantities, the pool of factors, and what each costs a reader."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, reduce
from itertools import chain, combinations
from typing import Any, NamedTuple

import numpy as np

from matlens.chemistry.descriptors.feature import Feature
from matlens.models.law.dimensions import dimension
from matlens.models.law.terms import Constant, Factor, Term, as_tree, constants_in, product
from matlens.symbolic.expressions import Tree, evaluate, prefix, variables
from matlens.symbolic.guards import Interval, interval

# Charges are in units of deviance: a part of a law must gain this much to be worth reading.
_OPERATOR, _OBSCURITY, _COEFFICIENT, _INNER_CONSTANT = 1.5, 2.0, 2.0, 4.0
# A term with long tails rests on a few rows, and runs wild a little beyond them.
_TAILS = 2.0
# Compounds share elements, so the rows overstate the evidence for a statistic of those.
_GENERIC = 5.0
# A statistic over all atoms must gain this much more where the field has descriptors of its own.
_UNFAMILIAR = 25.0
# These ignore amounts, so they mean something else in a compound with a further element.
_EXTREMES, _EXTREME = {"lowest", "highest", "range"}, 25.0
# A term has room for four columns, three familiar descriptors or two generic ones.
_ROOM = 12
_STEEPEST_COLUMN, _STEEPEST_DESCRIPTOR = 3, 2
_MOST_MEMBERS, _MOST_REPEATS = 3000, 3
_SITE_FRACTIONS = "site fractions"
OVER_ALL_ATOMS = ("property statistics", "atom fractions")
# These statistics are zero for some material, whatever the training rows show.
_VANISHING = {"spread", "range", "mismatch", "difference", "skew"}


class Pool(NamedTuple):
    """Terms, their charges, and their values (terms, rows) in float32, of root mean square one."""

    terms: list[Term]
    charges: np.ndarray
    values: np.ndarray


class _Costs(NamedTuple):
    """What a factor brings to a term."""

    charge: float
    width: int
    is_curved: bool  # a logarithm, or a function with a constant: a term has one at most
    is_loner: bool
    degrees: list[tuple[str, float]]


class Vocabulary:
    """Quantities by name, with their values on a fit's rows, and the pool of simple terms.

    Attributes
    ----------
    members
        The simple terms that products are made of, cheapest first.
    loners
        Terms that are tried by themselves, such as the logarithm of a length.
    steepest
        The highest power of each quantity in a term.
    """

    def __init__(
        self,
        features: dict[str, Feature],
        columns: dict[str, np.ndarray],
        rows: int,
        repeats: float = 1.0,
    ) -> None:
        """``repeats`` is the mean count of rows in a group."""
        self.features, self.columns, self.rows = features, columns, rows
        self._widths = {name: _width(feature) for name, feature in features.items()}
        singled_out = sum(width < _ROOM / 2 for width in self._widths.values())
        unfamiliar = _UNFAMILIAR * any(f.obscurity < 0 for f in features.values())
        self._naming = {
            name: _naming(f, len(features)) + unfamiliar * (f.family in OVER_ALL_ATOMS)
            if _is_generic(f)
            else _naming(f, singled_out)
            for name, f in features.items()
        }
        # A constant inside a term can bend it to suit one group, whose rows err together.
        self._bending = _INNER_CONSTANT * min(repeats, _MOST_REPEATS)
        self.steepest = {name: _steepest(f, columns[name]) for name, f in features.items()}
        self._ranges = {name: _plausible(features[name], columns[name]) for name in columns}
        self._factor_values = lru_cache(512)(self._values_of_factor)
        self.charge, self.least = lru_cache(2**15)(self._charge), lru_cache(2**13)(self._least)
        self._costs = lru_cache(2**13)(self._costs_of_factor)
        members = sorted((m for m in self._members() if self.charge(m) < np.inf), key=self.charge)
        loners = [term for name in columns for term in self._loners(name)]
        loners += [self._peak(as_tree(ratio)) for ratio in members if len(ratio) == 2]
        self.members, self.loners = self._pool(members, False), self._pool(loners, True)

    def _pool(self, terms: list[Term], centred: bool) -> Pool:
        values = np.empty((len(terms), self.rows), np.float32)
        for line, own in zip(values, map(self.values, terms), strict=True):
            line[:] = unit_scale(own - own.mean() if centred else own)
        return Pool(terms, np.array([*map(self.charge, terms)], np.float32), values)

    def values(self, term: Term) -> np.ndarray:
        """A term's value in each row."""
        return reduce(np.multiply, map(self._factor_values, term)) if term else np.ones(self.rows)

    def _values_of_factor(self, factor: Factor) -> np.ndarray:
        return np.asarray(evaluate(factor[0], self._leaf_values) ** factor[1])

    def _leaf_values(self, leaf: Any) -> Any:
        return leaf.value if isinstance(leaf, Constant) else self.columns[leaf]

    def _least(self, tree: Tree) -> float:
        """The least value of a tree over plausible inputs, however its constants are tuned."""
        if isinstance(tree, str):
            return self._ranges[tree][0]
        fixed = {k: (k.low, k.high) for k in constants_in(tree)}
        return interval(tree, fixed | {name: self._ranges[name] for name in variables(tree)})[0]

    def _charge(self, term: Term) -> float:
        """What a term costs, or infinity if it is too long to read."""
        if not term:
            return np.inf
        charges, widths, curved, loners, degrees = zip(*map(self._costs, term), strict=True)
        if sum(widths) > _ROOM or sum(curved) > 1 or (len(term) > 1 and any(loners)):
            return np.inf
        totals = defaultdict[str, float](float)
        for name, degree in chain(*degrees):
            totals[name] += degree
            if totals[name] > self.steepest[name]:
                return np.inf
        # A power that all factors share is written once. Unlike ones are far harder to read.
        powers = sum(1 + (p not in (0.5, 2)) for p in {abs(power) for _, power in term} - {1})
        operators = len(term) - 1 + powers**2 + (term[0][1] < 0) / 2
        tails = _tails(self.values(term))
        return float(_COEFFICIENT + sum(charges) + _OPERATOR * operators + _TAILS * tails)

    def _costs_of_factor(self, factor: Factor) -> _Costs:
        base, power = factor
        names, inner = variables(base), len(constants_in(base))
        signs = [n for n in prefix(base) if isinstance(n, tuple) and n[0] not in ("*", "/")]
        charge = sum(map(self._naming.__getitem__, names)) + self._bending * inner
        charge += _OPERATOR * (len(signs) + len(names) - 1)
        operator = base[0] if isinstance(base, tuple) else ""
        # A root falls ever more steeply to zero, and would take the other factors with it.
        is_loner = bool(power % 1) and self.least(base) <= 0
        # Nobody could name the unit of a descriptor's root.
        features = map(self.features.__getitem__, names)
        is_barred = bool(power % 1) and any(f.unit and not f.column for f in features)
        match base:
            case ("log", ("/", str(a), str(b))) if self._summand(a) == self._summand(b) is not None:
                is_barred = abs(power) != 1
            case ("log", _):
                # A change of unit shifts this logarithm, which only the intercept can make up for.
                is_loner, is_barred = True, power != 1
            case ("exp" | "^" | "/", *_) | ("abs", tuple()):
                is_barred = power != 1
        degrees = [(name, self.steepest[name] if operator == "^" else abs(power)) for name in names]
        width = sum(self._widths[name] for name in names)
        is_curved = bool(inner) or operator == "log"
        return _Costs(np.inf if is_barred else charge, width, is_curved, is_loner, degrees)

    def _members(self) -> list[Term]:
        """Each quantity, then as many further forms as there is room for, counted beforehand."""
        members: list[Term] = [((name, 1.0),) for name in self.columns]
        for powers in ((-1.0,), (2.0, 0.5), (-2.0, -0.5)):
            if powers == (-1.0,) or len(members) + 3 * len(self.columns) <= _MOST_MEMBERS:
                members += [term for name in self.columns for term in self._powers(name, powers)]
        # Of a trace, 1 − x is only a way to hide a constant in a product.
        shares = [n for n, x in self.columns.items() if self._is_share(n) and x.max() >= 0.5]
        members += [((("-", 1.0, name), 1.0),) for name in shares]
        for names in sorted(self._alike(key=self._summand), key=len):
            if len(members) + 5 * len(names) * (len(names) - 1) // 2 <= _MOST_MEMBERS:
                members += [term for pair in combinations(names, 2) for term in self._sums(*pair)]
        for names in sorted(self._alike(key=self._ratio_part), key=len):
            if len(members) + 3 * len(names) * (len(names) - 1) // 2 <= _MOST_MEMBERS:
                for a, b in combinations(names, 2):
                    members += [product([(a, power), (b, -power)]) for power in (1.0, -1.0)]
                    members.append(((("log", ("/", a, b)), 1.0),))
        return members

    def _powers(self, name: str, powers: Sequence[float]) -> Iterator[Term]:
        if _is_switch(self.columns[name]):
            return
        size = ("abs", name) if self._ranges[name][1] < 0 else name
        for power in powers:
            if power == 2 or self.least(size) > 0 or (power > 0 and self.least(size) == 0):
                yield ((name if power == 2 else size, power),)

    def _loners(self, name: str) -> Iterator[Term]:
        # Loners are centred, so float32 keeps one that varies as little as a lattice parameter.
        yield ((name, 1.0),)
        if self.least(name) > 0 and not _is_generic(self.features[name]):
            yield ((("log", name), 1.0),)
        if not _is_switch(self.columns[name]):
            yield self._peak(name)

    def _peak(self, tree: Tree) -> Term:
        """A peak in the middle of the range, which shows in neither x nor x²."""
        values = self.values(((tree, 1.0),))
        low, high = float(values.min()), float(values.max())
        middle = Constant(float(values.mean()), 2 * low - high, 2 * high - low)
        return ((("-", tree, middle), 2.0),)

    def _sums(self, a: str, b: str) -> Iterator[Term]:
        # Fractions that exceed one together are not parts of one whole.
        if self._is_share(a) and (self.columns[a] + self.columns[b]).max() > 1.02:
            return
        yield from (((("+", a, b), 1.0),), ((("-", a, b), 1.0),), ((("-", a, b), 2.0),))
        difference = self.columns[a] - self.columns[b]
        if difference.min() < 0 < difference.max():
            yield ((("abs", ("-", a, b)), 1.0),)
        if self.least(("+", a, b)) > 0:
            yield ((("+", a, b), -1.0),)

    def _alike(self, key: Callable[[str], object]) -> list[list[str]]:
        found = defaultdict(list)
        for name in self.columns:
            found[key(name)].append(name)
        return [names for kind, names in found.items() if kind is not None]

    def _summand(self, name: str) -> object:
        """What quantities must share to be added, or None if this one is added to no other."""
        feature = self.features[name]
        if feature.group == _SITE_FRACTIONS:
            return _SITE_FRACTIONS
        if not feature.column:
            # The radii of two sites may be added, but not a mean and a spread.
            is_mean = feature.statistic == "mean" and feature.element_property
            return (feature.family, feature.element_property) if is_mean else None
        if feature.unit:
            return dimension(feature.unit)
        is_named = self.columns[name].min() == 0 or "frac" in feature.name.casefold()
        return "fraction" if self._is_share(name) and is_named else None

    def _ratio_part(self, name: str) -> object:
        """What quantities share if their ratio is a familiar pure number, such as r₁/r₂."""
        return self._summand(name) if self.least(name) > 0 else None

    def with_bowing(self, terms: tuple[Term, ...]) -> tuple[Term, ...]:
        """The same law, with each parabola in a fraction as Vegard's: x and x(1 − x)."""
        found: list[Term] = []
        for term in terms:
            match term:
                case ((("-", str(x), Constant()) | str(x) as base, 2.0),) if self._is_share(x) and (
                    base != x or ((x, 1.0),) in terms
                ):
                    found += [((x, 1.0),), product([(x, 1.0), (("-", 1.0, x), 1.0)])]
                case _:
                    found.append(term)
        return tuple(dict.fromkeys(found))

    def _is_share(self, name: str) -> bool:
        return self._ranges[name][1] == 1 and not self.features[name].unit and self.least(name) >= 0


def unit_scale(values: np.ndarray) -> np.ndarray:
    """Each line of values over its root mean square; zeros for a line that overflows."""
    sizes = np.sqrt((values * values).sum(axis=-1, keepdims=True) / values.shape[-1])
    return np.where(np.isfinite(sizes) & (sizes > 0), values / sizes, 0.0)


def _is_generic(feature: Feature) -> bool:
    """Whether a quantity is one that neither the user nor the field's papers have singled out."""
    is_given = feature.column or feature.kind == "category" or feature.group == _SITE_FRACTIONS
    return not is_given and feature.obscurity >= 0


def _width(feature: Feature) -> int:
    return _ROOM // (2 if _is_generic(feature) else 3 if feature.obscurity < 0 else 4)


def _naming(feature: Feature, choices: int) -> float:
    """The charge for a quantity: about what the luckiest of so many gains by chance."""
    luck = max(2 * math.log(choices) - 1, 1)
    if not _is_generic(feature):
        return luck
    obscurity = feature.obscurity + (feature.statistic in _VANISHING)
    return luck + _GENERIC + _OBSCURITY * obscurity + _EXTREME * (feature.statistic in _EXTREMES)


def _steepest(feature: Feature, values: np.ndarray) -> int:
    return 1 if _is_switch(values) else _STEEPEST_COLUMN if feature.column else _STEEPEST_DESCRIPTOR


def _tails(values: np.ndarray) -> float:
    """The logarithm of the kurtosis over a normal distribution's, if that is positive."""
    squares = np.square(values - values.sum() / len(values))
    kurtosis = len(values) * (squares @ squares) / squares.sum() ** 2
    return math.log(max(kurtosis / 3, 1)) if kurtosis < np.inf else 0.0


def _is_switch(values: np.ndarray) -> bool:
    """Whether a quantity has two values, so that any function of it is a line."""
    return bool(((values == values.min()) | (values == values.max())).all())


def _plausible(feature: Feature, values: np.ndarray) -> Interval:
    """The values that new rows may have. Only their signs, and a fraction's ceiling, matter."""
    low, high = float(values.min()), float(values.max())
    if low < 0:
        return 2 * low, high / 2 if high < 0 else 2 * high - low
    # A descriptor that comes near zero here will reach it for some other material.
    vanishes = not feature.column and (
        feature.statistic in _VANISHING or feature.kind == "fraction" or low < np.median(values) / 5
    )
    is_fraction = high <= 1 and (feature.column or feature.kind in ("fraction", "category"))
    return 0.0 if vanishes else low / 2, 1.0 if is_fraction else 2 * high + 2
