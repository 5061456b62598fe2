"""Durations such as 2:20:00 or 90 min, and the unit of time that a header states."""

import re

from matlens.errors import quoted

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86400}
# Without a space, 3d and 4s are orbitals.
TIME_UNIT = r"h|hrs?|hours?|mins?|minutes?|secs?|seconds?|days?|(?<= )[sd]"
_STATED = re.compile(
    r"(?:^|[(\[_,]|\s|(?i:time|duration|^t)/)((?i:hrs?|hours?|mins?|minutes?|secs?|seconds?|days?)"
    r"|[hsd])\.?[)\]]?$"
)
# 2:20:00, 1 day, 2:20:00, 2 h 20 min, or PT26H20M00S as an ODS file stores it.
CLOCK = re.compile(
    r"(?:(?P<d>[0-9]+) days?,? |PT)?(?P<h>[0-9]+)(?::|H(?=..M)| ?h ?)(?P<min>[0-5][0-9])"
    r"(?:[:M](?P<s>[0-5][0-9](?:[.,][0-9]+)?)S?|(?P<spelled> ?min))?"
)


def time_unit(text: str) -> str:
    """The unit of time at the end of a header, as s, min, h or d, or else ""."""
    found = _STATED.search(text.strip())
    return next(unit for unit in _SECONDS if found[1].lower().startswith(unit)) if found else ""


def clock_reading(clock: re.Match[str], header: str) -> tuple[str, str]:
    """A match of `CLOCK` as a number in the header's unit, or else no number and the fault."""
    unit = time_unit(header)
    if not unit:
        return "", (
            "is a duration or a ratio. For a duration, end the header with the unit to read it "
            f"in, as in {quoted(f'{header[:50]} (h)')}"
        )
    if not (clock["s"] or clock["spelled"] or unit == "h"):
        first, second = int(clock["h"]), clock["min"]
        return "", (
            "is ambiguous: it may start with hours or with minutes. Write it as "
            f"{first}:{second}:00 or as {first // 60}:{first % 60:02}:{second}"
        )
    seconds = sum(float((clock[u] or "0").replace(",", ".")) * n for u, n in _SECONDS.items())
    # In this form the point cannot be taken for a thousands separator.
    return f"{seconds / _SECONDS[unit]:.16e}", unit
