"""Refusing an option's value, in the same words everywhere."""

from collections.abc import Collection
from numbers import Integral

from matlens.errors import MatlensError
from matlens.spelling import option


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a value that is none of the ``choices``."""
    if value not in list(choices):
        raise MatlensError(
            f"{option(name)} is {value!r}. Use one of {', '.join(choices)}.", **{name: choices}
        )


def check_whole(name: str, value: object, low: int, high: int | None = None) -> None:
    """Refuse anything but a whole number from ``low`` up to any ``high``."""
    if not isinstance(value, Integral) or int(value) < low or (high and int(value) > high):
        end = f"to {high:,}" if high else "up"
        raise MatlensError(f"{option(name)} is {value!r}. Use a whole number from {low} {end}.")
