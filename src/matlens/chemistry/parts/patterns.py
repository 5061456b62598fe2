"""The one pattern of sites that nearly all of a table's formulas fit, if there is one."""

from collections import Counter
from dataclasses import replace

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.elements import MAX_CHARGE
from matlens.chemistry.parts.occupancy import ROUNDING, Formulas, Occupancy, Pattern
from matlens.chemistry.parts.part import Part
from matlens.chemistry.parts.shannon import site_radii
from matlens.chemistry.symbols import ELEMENT_SLOTS
from matlens.storage.records import record

PEROVSKITE, SPINEL, BINARY = (1, 1, 3), (1, 2, 4), (1, 1)
NEARLY_ALL = 0.9
# Other patterns do not tell their structure, and get six-fold radii.
_COORDINATIONS: dict[Pattern, tuple[int, ...]] = {PEROVSKITE: (12, 6, 6), SPINEL: (4, 6, 6)}
_MOST_SITES = 4
# Amounts that come to more are percentages, as those of a glass are.
_MOST_ATOMS = 40


@record("sites")
class Sites:
    """A pattern, and how to assign its sites.

    Attributes
    ----------
    radii : array (sites, species, sizes of charge), in Å at each site's coordination
    by_writing : whether a formula's written order comes before its radii and charges
    mixers : for each site, the species that get a descriptor for their share of it
    """

    pattern: Pattern
    radii: np.ndarray
    by_writing: bool
    mixers: tuple[tuple[int, ...], ...] = ()

    @property
    def letters(self) -> str:
        """The name of each site."""
        return "AB" if len(self.pattern) == 2 else "ABC"[: len(self.pattern) - 1] + "X"

    @property
    def coordinations(self) -> tuple[int, ...]:
        """That at which each site's radii are taken."""
        return _coordinations(self.pattern)

    @property
    def formula(self) -> str:
        """Such as ABX₃."""
        text = "".join(
            f"{a}{n}" if n > 1 else a for a, n in zip(self.letters, self.pattern, strict=True)
        )
        return text.translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))

    def describe(self) -> str:
        """A sentence that says what was done."""
        how = "in the order written" if self.by_writing else "by charges and radii"
        return f"The formulas were read as {self.formula}, with sites assigned {how}."

    def occupancy(self, formulas: Formulas) -> Occupancy:
        """Each row by the first way in which it fits."""
        ways = [formulas.by_writing] * self.by_writing + [formulas.by_chemistry]
        ways += [formulas.by_splitting] * (len(set(self.pattern[:-1])) > 1)
        best = ways[0](self.pattern)
        for way in ways[1:]:
            best = best if best.fits.all() else best.unless(~best.fits, way(self.pattern))
        return best

    def assign(self, formulas: Formulas) -> list[Part]:
        """A part for each site. A row that does not fit has none of them."""
        occupancy, parts = self.occupancy(formulas), []
        for letter, shares in zip(self.letters, occupancy.shares, strict=True):
            members = Compositions.from_arrays(formulas.codes, shares * occupancy.fits[:, None])
            slots = (members.elements[:, :, None] == formulas.codes[:, None, :]).argmax(axis=2)
            charges = np.take_along_axis(formulas.charges, slots, 1) * (members.elements > 0)
            parts.append(Part(f"{letter} site", "site", members, charges, shares.sum(axis=1)))
        return parts

    def radii_on(self, site: int, part: Part) -> np.ndarray:
        """The radius of each member of a site, interpolated between whole charges."""
        sizes, codes = np.minimum(abs(part.charges), MAX_CHARGE), part.members.elements
        below = np.minimum(sizes.astype(np.intp), MAX_CHARGE - 1)
        low, high = self.radii[site, codes, below], self.radii[site, codes, below + 1]
        return np.asarray(low + (sizes - below) * (high - low))


def find_pattern(formulas: Formulas, share: float = NEARLY_ALL) -> Pattern | None:
    """The first pattern that this share of the rows fit, most of them with no site left short."""
    is_read = formulas.codes[:, 0] > 0
    anions = formulas.anions.sum(axis=1)[is_read]
    for pattern in dict.fromkeys([PEROVSKITE, *_written_patterns(formulas), SPINEL, BINARY]):
        if not len(anions) or np.mean(abs(anions - pattern[-1] / sum(pattern)) < 0.1) < share:
            continue
        misfits = [way(pattern).misfit for way in (formulas.by_writing, formulas.by_chemistry)]
        is_exact = np.minimum(*misfits)[is_read] < 2 * ROUNDING
        fits = Sites(pattern, np.empty(0), True).occupancy(formulas).fits[is_read]
        if fits.mean() >= share and is_exact.mean() > share / 2:
            return pattern
    return None


def learn_sites(formulas: Formulas, pattern: Pattern) -> Sites:
    """How to assign the sites of a table that fits ``pattern``."""
    last = len(pattern) - 1
    molecular = formulas.table.cation_radii[ELEMENT_SLOTS:]
    radii = [
        np.vstack([site_radii(coordination, site == last), molecular])
        for site, coordination in enumerate(_coordinations(pattern))
    ]
    sites = Sites(pattern, np.array(radii), _keeps_order(formulas, pattern))
    codes = [part.members.elements for part in sites.assign(formulas)]
    mixers = [np.unique(members[(members > 0).sum(axis=1) > 1]) for members in codes]
    return replace(sites, mixers=tuple(tuple(filter(None, found.tolist())) for found in mixers))


def _coordinations(pattern: Pattern) -> tuple[int, ...]:
    return _COORDINATIONS.get(pattern, (6,) * len(pattern))


def _written_patterns(formulas: Formulas) -> list[Pattern]:
    """The commonest patterns that a cut at each whole amount gives: La0.6Sr0.4|Mn|O3."""
    if formulas.written is None:
        return []
    totals = formulas.written.amounts.sum(axis=1, keepdims=True)
    keys = np.where(formulas.ends_in_anions[:, None], formulas.places, -formulas.radii)
    ends = np.take_along_axis(formulas.cations, keys.argsort(axis=1, kind="stable"), 1).cumsum(1)
    ends = np.hstack([ends * totals, totals])[totals[:, 0] <= _MOST_ATOMS]
    cuts = np.where(abs(ends - ends.round()) < ROUNDING, ends.round(), 0).astype(int)
    counts: Counter[Pattern] = Counter()
    for row, count in Counter(map(tuple, cuts[cuts[:, -2:].all(axis=1)].tolist())).items():
        amounts = np.diff(sorted({0, *row}))
        if 2 <= len(amounts) <= _MOST_SITES:
            counts[tuple((amounts // np.gcd.reduce(amounts)).tolist())] += count
    return sorted(counts, key=lambda pattern: (-counts[pattern], pattern))[:3]


def _keeps_order(formulas: Formulas, pattern: Pattern) -> bool:
    """Whether the written order tells of the sites something that chemistry does not."""
    written, chemical = formulas.by_writing(pattern), formulas.by_chemistry(pattern)
    rows = written.fits
    agrees = chemical.fits & np.isclose(written.shares, chemical.shares).all(axis=(0, 2))
    if rows.sum() < NEARLY_ALL * (rows | chemical.fits).sum() or agrees[rows].all():
        return False
    # A program writes elements by the alphabet or by electronegativity.
    order = np.where(formulas.cations > 0, formulas.places, np.inf)[rows].argsort(axis=1)
    lines = np.take_along_axis(np.where(formulas.cations > 0, formulas.codes, 0)[rows], order, 1)
    for ranks in (np.array(formulas.names), formulas.table.column("electronegativity")):
        if ((ranks[lines[:, 1:]] >= ranks[lines[:, :-1]]) | (lines[:, 1:] == 0)).all():
            return False
    # An order that chemistry bears out no more often than chance is meant only if the table has
    # one compound both ways round, as a survey of every A with every B does.
    compounds = np.hstack([formulas.codes, formulas.members.fractions.round(6)])
    some, others = ({*map(bytes, compounds[rows & side])} for side in (agrees, ~agrees))
    return bool(agrees[rows].mean() > 2 / 3 or some & others)
