"""Numbers, counts and lists as a sentence gives them."""

_PLAIN, _SUPERSCRIPTS = "0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
# For `str.translate`: whole powers up to superscripts, and down again.
RAISED, LOWERED = str.maketrans(_PLAIN, _SUPERSCRIPTS), str.maketrans(_SUPERSCRIPTS, _PLAIN)


def amount(value: float, unit: str = "") -> str:
    """A value to three figures, with its unit."""
    number = f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{float(f'{value:.3g}'):g}"
    return f"{number} {unit}".rstrip()


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: list[str], most: int = 5) -> str:
    """Such as "A, B and C", or "A, B and 7 more"."""
    shown = items if len(items) <= most else [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
