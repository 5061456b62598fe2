"""Columns of fractions that add up site by site, such as FA, MA, Cs, Pb, Sn, Br and I."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.formulas.definitions import Define
from matlens.chemistry.oxidation import oxidation_states
from matlens.chemistry.parts.patterns import BINARY, PEROVSKITE, SPINEL
from matlens.chemistry.parts.species import Species, known_species
from matlens.storage.records import record
from matlens.tables.inputs.columns import find_column, input_column
from matlens.tables.inputs.element_columns import TOLERANCE, read_amounts
from matlens.tables.reading.cells import holds_numbers
from matlens.tables.reading.numbers import Unreadable

_HEADER = re.compile(
    r"(?:[ABXx](?:[ _-]?(?i:site))?[ _:(-]+)?(?P<name>[A-Z][A-Za-z]{0,5}[0-9]??)"
    r"(?:[1-4]?[+⁺⁻-])?\)?"
    r"(?:[ _(\[]+(?:[ABX]|(?i:site|frac|fraction|ratio|content|mol|mole|at|x)|%)[%)\]]*)*"
)
# What fractions may stand for, the likeliest first. The first whose charges balance is taken.
_PATTERNS = (
    *(BINARY, (1, 2), (2, 3), (2, 1), (1, 3)),
    *(PEROVSKITE, SPINEL, (2, 1, 4), (1, 1, 2), (1, 1, 1), (1, 1, 4)),
    *((2, 1, 1, 6), (2, 1, 1, 4)),
)
_SAMPLE_ROWS = 2000
# Rows may hold a little more or less than a full site, as recipes do.
_MOST_VACANT = 0.1 + 1e-9


@record("site_columns")
class SiteColumns:
    """For each site: its columns, their ions, what they add up to, and its amount in a formula."""

    headers: tuple[tuple[str, ...], ...]
    ions: tuple[tuple[str, ...], ...]
    totals: tuple[float, ...]
    pattern: tuple[int, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that is read."""
        return tuple(header for site in self.headers for header in site)

    def describe(self, basis_given: bool) -> str:
        """A sentence that says how the columns were read."""
        formula = "".join(
            (f"({','.join(ions)})" if len(ions) > 1 else ions[0]) + _amount(amount)
            for ions, amount in zip(self.ions, self.pattern, strict=True)
        )
        return f"The columns of fractions were read site by site, as {formula}."

    def appears_in(self, frame: pd.DataFrame) -> bool:
        """Whether a table has most of these columns."""
        found = [input_column(frame.columns, name) is not None for name in self.columns]
        return 2 * sum(found) > len(found)

    def formulas(self, frame: pd.DataFrame, define: Define) -> list[str]:
        """Each row's formula, or an `Unreadable` with the reason why it has none."""
        texts, reasons = np.full(len(frame), "", dtype=object), dict[int, str]()
        for headers, ions, total, amount in zip(
            self.headers, self.ions, self.totals, self.pattern, strict=True
        ):
            cells = frame[[find_column(frame.columns, name, "fraction") for name in headers]]
            shares, _, faults = read_amounts(cells)
            sums = shares.sum(axis=1)
            wrong = {
                row: f"wrong total: the site of {', '.join(ions)} adds up to {sums[row]:.4g}, "
                f"not {total:g}. Check the row."
                for row in np.flatnonzero(abs(sums / total - 1) > _MOST_VACANT).tolist()
            }
            reasons = wrong | faults | reasons
            for ion, column in zip(ions, shares.T * amount / total, strict=True):
                codes, values = pd.factorize(column)
                terms = [ion + _amount(value) if value else "" for value in values]
                texts += np.array(terms, dtype=object)[codes]
        return [Unreadable("", reasons[r]) if r in reasons else t for r, t in enumerate(texts)]


class _Column(NamedTuple):
    header: str
    code: int
    shares: np.ndarray


def find_site_columns(frame: pd.DataFrame, define: Define) -> SiteColumns | None:
    """The columns of two or more sites, each of which is full in most rows; else None."""
    named = {name: found["name"] for name in frame if (found := _HEADER.fullmatch(name))}
    if len(named) < 3:
        return None
    species, head = known_species(define), frame.head(_SAMPLE_ROWS)
    columns = [
        _Column(header, species.codes[ion], shares)
        for header, ion in named.items()
        if ion in species.codes and holds_numbers(head[header])
        if (shares := read_amounts(head[[header]])[0][:, 0]).any()
    ]
    table = species.table
    radii = table.ionic_radius(np.arange(len(species.names)), table.ladders.states[:, 0])
    is_anion = table.ladders.anion < 0
    # Tin, antimony and their like are cations beside a halogen or oxygen.
    is_strong = is_anion & (table.column("electronegativity") > 2.5)
    for line in (columns, sorted(columns, key=lambda c: (is_strong[c.code], -radii[c.code]))):
        sites = _full_sites(line, is_anion)
        taken = {column.header for site, _ in sites for column in site}
        # A lone letter may be a voltage or a pressure; any other element must have a site.
        is_whole = all(c.header in taken or len(c.header) == 1 or c.header == "Tc" for c in line)
        if is_whole and 1 < len(sites) < len(taken):
            sites.sort(key=lambda site: all(is_strong[column.code] for column in site[0]))
            return SiteColumns(
                tuple(tuple(column.header for column in site) for site, _ in sites),
                tuple(tuple(species.names[column.code] for column in site) for site, _ in sites),
                tuple(total for _, total in sites),
                _pattern(sites, species),
            )
    return None


def _full_sites(line: list[_Column], is_anion: np.ndarray) -> list[tuple[list[_Column], float]]:
    """Runs of columns, with what each adds up to: 1, 100, or for anions their number."""
    sites, start = [], 0
    while start < len(line):
        sums = np.cumsum([column.shares for column in line[start:]], axis=0)
        anions = np.cumprod([is_anion[column.code] for column in line[start:]])
        totals = np.array([1.0, 100.0, 2.0, 3.0, 4.0, 6.0])
        full = (abs(sums[:, None] / totals[:, None] - 1) <= TOLERANCE).mean(axis=2)
        full[anions == 0, 2:] = 0
        last, total = np.unravel_index(full.argmax(), full.shape)
        is_site = bool(full.max() > 0.8)
        sites += [(line[start : start + last + 1], float(totals[total]))] * is_site
        start += int(last) * is_site + 1
    return sites


def _pattern(sites: list[tuple[list[_Column], float]], species: Species) -> tuple[int, ...]:
    """The amount of each site. With no site of anions, there is one of each."""
    table, (anions, count) = species.table, sites[-1]
    patterns = [p for p in _PATTERNS if len(p) == len(sites) and count in (1, 100, p[-1])]
    if not patterns or any(table.ladders.anion[column.code] == 0 for column in anions):
        return tuple(1 if total == 100 else int(total) for _, total in sites)
    codes = np.array([column.code for site, _ in sites for column in site], np.uint8)

    def imbalance(pattern: tuple[int, ...]) -> float:
        scaled = zip(sites, pattern, strict=True)
        amounts = np.array([c.shares * n / total for (site, total), n in scaled for c in site]).T
        rows = Compositions.from_arrays(np.broadcast_to(codes, amounts.shape), amounts)
        charges = oxidation_states(rows, table.ladders, table.column("electronegativity"))[1]
        return round(float(np.median(abs(charges))), 1)

    return min(patterns, key=imbalance)


def _amount(value: float) -> str:
    return "" if value == 1 else np.format_float_positional(value, 10, trim="-")
