"""Formulas with percentages: Ti-6Al-4V (wt%), the doped ZnO:2%Al and the supported 2wt%Ru/CeO2."""

import re
from collections.abc import Iterable

from matlens.chemistry.formulas.advice import Misspelling
from matlens.chemistry.formulas.brackets import Unit, as_atomic_shares
from matlens.chemistry.formulas.markup import without_labels
from matlens.chemistry.formulas.syntax import (
    NUMBER,
    Amounts,
    add_up,
    read_mixture,
    read_number,
    unstated_basis,
)
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.errors import FormulaError

WEIGHT_WORDS = r"(?:wt|weight|mass|w)"
ATOMIC_WORDS = r"(?:at|atom|atomic|mol|mole|molar)"
_BASIS = rf"(?:{WEIGHT_WORDS}|{ATOMIC_WORDS}|vol)"
# A capital after the sign starts an element, as in 3%W or 2%At, so only lower case may follow it.
_PERCENT = rf"(?:(?:{_BASIS}|Wt|WT|At|Mol|Mass)\.? ?-?(?:%|pct\.?|percent)|% ?{_BASIS}\b\.?|%)"
_OVERALL = re.compile(rf",? ?[(\[](?:in )?({_PERCENT}|{_BASIS}\.?)[)\]]$|,? (?:in )?({_PERCENT})$")
_SHARE_FIRST = re.compile(rf"({NUMBER}) ?({_PERCENT})? ?([A-Z(\[{{][^%]*)")
_SHARE_LAST = re.compile(rf"([A-Z][^% ]*?) ?\(?({NUMBER}) ?({_PERCENT})\)?")
_ELEMENT_SHARE = re.compile(rf"([A-Z][a-z]?) ?\(?({NUMBER})()\)?")
_DASHED_ALLOY = re.compile(r"(?:[0-9.]* ?[A-Z][a-z]?)(?: ?- ?[0-9.]+ ?[A-Z][a-z]?)+")
_JOINT = re.compile(r"(?<![0-9][eE])(?<!wt)(?<!at)(?: ?[-+·] ?|[,;] )(?![^(]*\))")
_ON = re.compile(r"(?<![0-9]) ?/ ?| ?/ ?(?![0-9])| on ")
_LOADING_LAST = re.compile(rf"([^%]+?) ?\(({NUMBER} ?{_PERCENT})\)")
_CHARGE = re.compile(r"(?<=[A-Za-z]) ?[1-7]?\+(?=$|[ ,;/:(0-9])")
# Typed percentages are rounded, and traces are often left out.
_TOTAL_TOLERANCE = 0.02
# A substance, its share and its percent sign.
_Share = tuple[str, float | None, str | None]


def read_percentages(text: str) -> Amounts | None:
    """The amounts in an alloy, a doped host or a catalyst; None for any other text."""
    if text.isalnum():
        return None
    if supported := read_supported(text):
        return _together(supported)
    body, overall = _without_overall(text)
    basis = _basis_of(overall)
    if doped := _split_doping(body):
        return _read_doped(*doped, basis)
    if overall or "%" in body or "pct" in body:
        parts = [_split_share(part) for part in _JOINT.split(body)]
        if not (basis or any(_basis_of(percent) for _, _, percent in parts)):
            raise unstated_basis(body.replace("%", ""))
        return _together(_read_shares(parts, basis, molar="mol" in text.lower()))
    if _DASHED_ALLOY.fullmatch(text):
        shares = [float(share) for share in re.findall(r"[0-9]*\.?[0-9]+", text)]
        if text[0].isalpha() or abs(sum(shares) - 1) > 1e-6:
            raise unstated_basis(text)
    return None


def read_supported(text: str) -> tuple[Amounts, Amounts] | None:
    """What is loaded, and its support, on one scale; None for text that gives no loading.

    A bare percent sign is by weight, as loadings are.
    """
    if not _ON.search(text):
        return None
    if last := _LOADING_LAST.fullmatch(text):
        text = last[2] + last[1]
    body, overall = _without_overall(text)
    *layers, support = _ON.split(body)
    if not layers or ":" in body or "%" in support or not (overall or "%" in body):
        return None
    parts = [_split_share(part) for layer in layers for part in _JOINT.split(layer)]
    stated = any(_basis_of(percent) for _, _, percent in parts)
    basis = _basis_of(overall) or (None if stated else "weight")
    parts.append((without_labels(support), None, None))
    *loaded, carrier = _read_shares(parts, basis, molar="mol" in text.lower())
    return _together(loaded), carrier


def _without_overall(text: str) -> tuple[str, str | None]:
    """The text, and the percent sign at its end that holds for all of it."""
    overall = _OVERALL.search(text)
    return (text[: overall.start()], overall[1] or overall[2]) if overall else (text, None)


def _basis_of(percent: str | None) -> str | None:
    word = re.sub(r"percent|pct|[^a-z]", "", (percent or "").lower())
    if word == "vol":
        raise FormulaError(
            "volume percent needs densities. Give weight or atomic percent.", "volume percent"
        )
    if not word:
        return None
    return "weight" if re.fullmatch(WEIGHT_WORDS, word) else "atomic"


def _molar_mass(amounts: Amounts) -> float:
    from matlens.chemistry.elements import element_table

    masses = element_table().column("atomic mass")
    mass = sum(float(masses[ATOMIC_NUMBERS[symbol]]) * count for symbol, count in amounts.items())
    if not mass > 0:
        raise FormulaError("the amounts are all zero.", "malformed number")
    return mass


def _split_share(text: str) -> _Share:
    """The substance, its share and its percent sign in 6Al, 2 wt% Al or Al (2%)."""
    text = text.strip()
    if found := _SHARE_FIRST.fullmatch(text):
        return found[3], read_number(found[1]), found[2]
    if found := _SHARE_LAST.fullmatch(text) or _ELEMENT_SHARE.fullmatch(text):
        return found[1], read_number(found[2]), found[3] or None
    return re.sub(r"(?i)^bal(?:ance|\.)? | ?\(bal(?:ance|\.)?\)$", "", text), None, None


def _read_shares(parts: list[_Share], overall: str | None, molar: bool) -> list[Amounts]:
    """The atoms that each part brings to the whole."""
    bases = {overall, *(_basis_of(percent) for _, _, percent in parts)} - {None}
    if len(bases) > 1:
        raise FormulaError(
            "weight and atomic percent are mixed. Use one of them.", "mixed percentages"
        )
    by_weight = bases == {"weight"}
    if len(parts) == 1 and parts[0][1] is None:
        written = read_mixture(parts[0][0])
        # Al0.5CoCrFeNi (at%) holds molar ratios, whatever its label says.
        if len(written) > 1 and (by_weight or max(written.values()) > 3):
            _check_total(sum(written.values()))
        substances, shares = [{symbol: 1.0} for symbol in written], list(written.values())
    else:
        substances = [read_mixture(substance) for substance, _, _ in parts]
        shares = _fill_balance([share for _, share, _ in parts])
        if not by_weight and not molar:
            # CoCrFeNi-5at%Al has 5 atoms of Al in 100, not 5 to 95 formula units.
            units = [Unit(list(one.items()), written=sum(one.values())) for one in substances]
            substances = [dict(unit.terms) for unit in as_atomic_shares(units)]
    if by_weight:
        shares = [share / _molar_mass(one) for one, share in zip(substances, shares, strict=True)]
        if (total := sum(_combine(substances, shares).values())) > 0:
            shares = [100 * share / total for share in shares]
    return [_combine([one], [share]) for one, share in zip(substances, shares, strict=True)]


def _fill_balance(shares: list[float | None]) -> list[float]:
    stated = sum(share for share in shares if share is not None)
    if shares.count(None) > 1:
        raise FormulaError(
            "a mixture with amounts missing. Only one part, the balance, may go without a "
            "percentage, as in 'Ti-6Al-4V (wt%)'.",
            "mixture without amounts",
        )
    if None not in shares or stated > 100:
        _check_total(stated)
    return [max(0.0, 100 - stated) if share is None else share for share in shares]


def _check_total(total: float) -> None:
    if min(abs(total / 100 - 1), abs(total - 1)) > _TOTAL_TOLERANCE:
        raise FormulaError(
            f"the percentages add up to {total:g}, not 100. Put the balance first and each "
            "percentage before its element, as in 'Ti-6Al-4V (wt%)'.",
            "percentages do not add up",
        )


def _combine(substances: list[Amounts], shares: list[float]) -> Amounts:
    pairs = zip(substances, shares, strict=True)
    return add_up([(symbol, n * share) for one, share in pairs for symbol, n in one.items()])


def _together(substances: Iterable[Amounts]) -> Amounts:
    return add_up([term for one in substances for term in one.items()])


def _split_doping(text: str) -> tuple[str, str] | None:
    """The host and the dopants."""
    if found := re.fullmatch(r"(.+?) (?:co-?)?doped (?:with|by) (.+)", text):
        return found[1], found[2]
    if found := re.fullmatch(r"(.+?)[- ](?:co-?)?(?:doped|substituted)[- ](.+)", text):
        return found[2], found[1]
    host, colon, dopants = text.partition(":")
    if not colon:
        return None
    # Laser crystals put the dopant first: 1%Nd:Y3Al5O12.
    return (dopants.strip(), host) if "%" in host else (host.strip(), dopants)


def _read_doped(host: str, dopants: str, overall: str | None) -> Amounts:
    """x% of a dopant adds x/100 of it to one formula unit of the host; nothing is taken away."""
    substances, shares = [read_mixture(host)], [1.0]
    by_weight = {}
    uncharged = " ".join(_CHARGE.sub(" ", dopants).split())
    entries = [_split_share(e) for e in re.split(r"[,;:]|/(?![0-9]+[A-Z])| and ", uncharged)]
    for dopant, share, percent in entries:
        substances.append(read_mixture(dopant))
        in_percent = bool(percent or overall)
        if share is None or (not in_percent and share >= 1):
            raise _unstated_dopant(host, entries, overall)
        shares.append(share / 100 if in_percent else share)
        if (_basis_of(percent) or overall) == "weight":
            by_weight[len(shares) - 1] = shares[-1]
    host_weight = 1 - sum(by_weight.values())
    if host_weight <= 0 or max(shares) > 1:
        raise FormulaError("the dopants come to over 100%.", "percentages do not add up")
    for place, weight in by_weight.items():
        mass_ratio = _molar_mass(substances[0]) / _molar_mass(substances[place])
        shares[place] = weight / host_weight * mass_ratio
    return _combine(substances, shares)


def _unstated_dopant(host: str, entries: list[_Share], overall: str | None) -> FormulaError:
    """Advice that keeps every dopant, and every amount that was given."""
    usual = "wt%" if overall == "weight" else "%"
    dopants = []
    for dopant, share, percent in entries:
        is_fraction = share is not None and share < 1 and not overall
        sign = percent or ("" if is_fraction else usual)
        dopants.append(f"{2 if share is None else share:g}{sign}{dopant}")
    missing = any(share is None for _, share, _ in entries)
    return Misspelling(
        "dopant amount missing, or without its percent sign",
        "dopant amount missing",
        "Give the true amount in place of 2 in {}." if missing else "If it is percent, write {}.",
        f"{host}:{';'.join(dopants)}",
    )
