"""Formulas that come with the values of their variables, such as La2-xSrxCuO4 (x = 0.15)."""

import re

from matlens.chemistry.symbols import ATOMIC_NUMBERS

_DECIMAL = r"[0-9]*\.?[0-9]+"
_SETTING = rf"([xyzδ]) ?= ?({_DECIMAL})"
_SETTINGS = re.compile(rf"(?:[,;]? \(?|\(|[,;])({_SETTING}(?:[,;] ?{_SETTING})*)\)?$")
_TERM = rf"(?:(?:{_DECIMAL})?[xyzδ](?:/[2-9])?|{_DECIMAL})"
_SUM = rf"{_TERM}(?:[-+]{_TERM})*"
_SYMBOL = "|".join(sorted(ATOMIC_NUMBERS, key=len, reverse=True))
_AMOUNT = re.compile(rf"(?P<unit>{_SYMBOL}|[)\]])(?P<sum>\({_SUM}\)|{_SUM})?")
_MIXTURE = re.compile(r"(x|\(1-x\)|\(100-x\)) ?([^x]+?) ?[-+·] ?(x|\(1-x\)|\(100-x\)) ?([^x]+)")


def with_values(text: str) -> str:
    """The formula with numbers for its variables; unchanged where they do not settle it."""
    stated = _SETTINGS.search(text) if "=" in text else None
    if not stated:
        return text
    values = {name: float(value) for name, value in re.findall(_SETTING, stated[1])}
    body = text[: stated.start()]
    if len(values) != stated[1].count("=") or not all(name in body for name in values):
        return text
    symbols = re.findall(_SYMBOL, body)

    def amount(found: re.Match[str]) -> str:
        written = found["sum"] or ""
        names = set(written) & set("xyzδ")
        # In Bi2Te3+xCu the sign may join two substances; in Cu2-xSe and La2-xSrx it cannot.
        is_inner = found.start() > 0 and found.end() < len(body) and re.search("[-+]", written)
        is_alone = any(body.count(name) == 1 for name in names)
        if not names or (is_inner and (is_alone or symbols.count(found["unit"]) > 1)):
            return found[0]
        return found["unit"] + _evaluate(written, values)

    try:
        if found := _MIXTURE.fullmatch(body):
            return (
                f"{_evaluate(found[1], values)}{found[2]}-{_evaluate(found[3], values)}{found[4]}"
            )
        filled = _AMOUNT.sub(amount, body)
    except (KeyError, ValueError):
        return text
    return text if re.search("(?<!D)y|[xzδ]", filled) or re.match("[(0-9]*[-x]", body) else filled


def _evaluate(written: str, values: dict[str, float]) -> str:
    terms = re.findall(r"(?=[^()])([-+]?)([0-9.]*)([xyzδ]?)(?:/([2-9]))?", written)
    total = sum(
        float(sign + (size or "1")) * (values[name] if name else 1) / float(divisor or 1)
        for sign, size, name, divisor in terms
    )
    if round(total, 12) < 0:
        raise ValueError(written)
    return f"{abs(round(total, 12)):.12g}"
