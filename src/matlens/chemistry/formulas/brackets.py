"""Brackets that are not multiplied out: alloys, as in (NiCoV)90Al10, and sites, as in (TiZrHf)C."""

from typing import NamedTuple

from matlens.errors import FormulaError

Terms = list[tuple[str, float]]

# Shares such as 33.3 are rounded.
SHARE_TOLERANCE = 0.005
_GLASS_FORMERS = {"B", "C", "Si", "P", "Ge"}
_GLASS_FORMER_PAIRS = ({"Si", "B"}, {"P", "B"}, {"P", "C"}, {"Si", "P"})
_SALT_ANIONS = {"O": 2, "S": 2, "Se": 2, "Te": 2, "N": 3, "F": 1, "Cl": 1, "Br": 1, "I": 1}
_OTHER_ANIONS = {"C": 4, "B": 1, "Si": 2, "Ge": 2, "Sn": 2, "P": 3, "As": 3, "Sb": 3}
_NON_METALS = {*_SALT_ANIONS, "H", "B", "C", "P", "As"}
_CHALCOGENS, _HALOGENS = {"S", "Se", "Te"}, {"Cl", "Br", "I"}
# Other counts may well multiply, as in Y(MnSn)6 and Zr16(AlNi)17.
_MAGNETS = ((1, 12), (1, 13), (2, 17))
# The lowest charge that is usual in a ceramic; 3 for any other element.
_CATION_CHARGES = {
    symbol: charge
    for charge, symbols in {
        1: "H Li Na K Rb Cs Cu Ag Au Tl",
        2: "Be Mg Ca Sr Ba Zn Cd Hg Mn Co Ni Pd Pt Sn Pb Eu",
        4: "Ti Zr Hf Th U Mo W Ru Ir C Si Ge",
        5: "Nb Ta P",
    }.items()
    for symbol in symbols.split()
}


class Unit(NamedTuple):
    """An element, a bracket or a compound, with the amount written for it.

    ``written`` is the sum of the amounts written directly inside it.
    """

    terms: Terms
    amount: float = 1.0
    written: float = 1.0

    @property
    def symbols(self) -> set[str]:
        """Its elements."""
        return {symbol for symbol, _ in self.terms}

    def divided(self, divisor: float) -> "Unit":
        """The same unit, with less in it."""
        return Unit([(symbol, amount / divisor) for symbol, amount in self.terms], self.amount)

    def as_one_atom(self) -> "Unit":
        """The unit with amounts that add up to one."""
        atoms = sum(amount for _, amount in self.terms)
        return self if not atoms or _is_near(atoms, 1) else self.divided(atoms)


def multiplied_out(units: list[Unit]) -> Terms:
    """The terms of all units, each times its count."""
    return [(symbol, amount * unit.amount) for unit in units for symbol, amount in unit.terms]


def are_shares(units: list[Unit]) -> bool:
    """Whether the counts make a whole, in percent or in fractions."""
    total = sum(unit.amount for unit in units)
    return len(units) > 1 and (_is_near(total, 100) or _is_near(total, 1))


def without_inner_percent(units: list[Unit]) -> list[Unit]:
    """Shares of a whole, where one may be in percent itself, as in (Fe80B20)96Nb4."""
    return [unit.divided(100) if _is_near(unit.written, 100) else unit for unit in units]


def as_atomic_shares(units: list[Unit]) -> list[Unit]:
    """Shares of a whole, which count atoms in an alloy and formula units in a mixture."""
    units = without_inner_percent(units)
    groups = [unit.symbols for unit in units if unit.as_one_atom() is not unit]
    # Compounds of one family repeat an element: (Mg2Sn)0.9(Mg3Bi2)0.1.
    distinct = sum(map(len, groups)) == len(set().union(*groups))
    if distinct and all(map(_is_alloy, groups)):
        return [unit.as_one_atom() for unit in units]
    return units


def with_shared_sites(units: list[Unit]) -> list[Unit]:
    """A compound whose brackets of metals share one site each, if its anions could not hold more.

    Sr2(FeMo)O6 has the oxygen for one atom of each metal, and (TiZrHf)C has not the carbon.
    """
    _refuse_unshared_sites(units)
    sites = [place for place, unit in enumerate(units[:-1]) if _may_be_site(unit)]
    if not sites:
        return units
    after = multiplied_out([u for at, u in enumerate(units) if at > sites[0] and at not in sites])
    anions = _SALT_ANIONS if any(symbol in _SALT_ANIONS for symbol, _ in after) else _OTHER_ANIONS
    # A little carbon or silicon is an addition to an alloy: (CoCrFeNi)Si0.5.
    if sum(amount for symbol, amount in after if symbol in anions) <= 0.5:
        return units
    shared = [unit.as_one_atom() if at in sites else unit for at, unit in enumerate(units)]
    negative = sum(amount * anions.get(symbol, 0) for symbol, amount in after)

    def charge_ratio(reading: list[Unit]) -> float:
        cations = [u for at, u in enumerate(reading) if at in sites] + [
            Unit([term for term in u.terms if term[0] not in anions], u.amount)
            for at, u in enumerate(reading)
            if at not in sites
        ]
        return sum(n * _CATION_CHARGES.get(s, 3) for s, n in multiplied_out(cations)) / negative

    if charge_ratio(units) < 1.15 or charge_ratio(shared) < 0.5:
        return units
    for place in sites:
        # Equal shares are the custom only in medium- and high-entropy compounds.
        if len(units[place].terms) == 2:
            raise shared_site_fault(f"({''.join(symbol for symbol, _ in units[place].terms)})")
    return shared


def _refuse_unshared_sites(units: list[Unit]) -> None:
    """Refuse the sites that `with_shared_sites` cannot weigh: Bi2(TeSe)3 and Sm2(CoFe)17."""
    for place, unit in enumerate(units[1:], 1):
        if len(unit.symbols) < 2 or any(amount != 1 for _, amount in unit.terms):
            continue
        others = multiplied_out(units[:place] + units[place + 1 :])
        metals = [term for term in others if term[0] not in _NON_METALS]
        if unit.symbols <= _CHALCOGENS or unit.symbols <= _HALOGENS:
            negative = sum(n * _SALT_ANIONS[symbol] for symbol, n in multiplied_out([unit]))
            positive = sum(n * _CATION_CHARGES.get(symbol, 3) for symbol, n in metals)
            is_site = unit.amount > 1 and positive < 0.55 * negative
        else:
            sizes = (*(n for _, n in others), unit.amount)
            is_site = sizes in _MAGNETS and metals == others and not unit.symbols & _NON_METALS
        if is_site:
            raise shared_site_fault(f"({''.join(symbol for symbol, _ in unit.terms)})")


def shared_site_fault(site: str) -> FormulaError:
    """The error for a site whose elements have no amounts."""
    return FormulaError(
        f"{site} is a shared site without amounts. Give each element its amount, as in "
        "'Pb(Zr0.52Ti0.48)O3'.",
        "shared site without amounts",
    )


def _may_be_site(unit: Unit) -> bool:
    bare = sum(amount == 1 for _, amount in unit.terms)
    # In (NaBi)0.5TiO3 the count has shared the site out already.
    listed = (bare > 2 or bare == len(unit.terms) == 2) and unit.amount > 0.5
    return listed and len(unit.symbols) == len(unit.terms) and not unit.symbols & _NON_METALS


def _is_alloy(symbols: set[str]) -> bool:
    if symbols & {*_SALT_ANIONS, "H", "As", "Sb"}:
        return False
    # TiC and Mg2Si are compounds; FeSiB and SiB are parts of a metallic glass.
    return len(symbols) > 2 or not symbols & _GLASS_FORMERS or symbols in _GLASS_FORMER_PAIRS


def _is_near(total: float, whole: float) -> bool:
    return abs(total / whole - 1) < SHARE_TOLERANCE
