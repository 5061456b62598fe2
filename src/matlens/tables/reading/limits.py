"""The largest table that is read. Each limit is checked before the memory is taken."""

from matlens.errors import MatlensError

LIMITS = {
    "bytes": 500_000_000,
    "rows": 5_000_000,
    "columns": 10_000,
    "cells": 100_000_000,
    "bytes in a line": 10_000_000,
}


def check_limit(count: int, unit: str) -> None:
    """Refuse more than the limit of ``unit``, a key of `LIMITS`. Bytes count unpacked."""
    if count > LIMITS[unit]:
        limit = f"{LIMITS[unit] // 10**6} MB, unpacked" if unit == "bytes" else ""
        raise MatlensError(
            f"the table is too large: the limit is {limit or f'{LIMITS[unit]:,} {unit}'}. "
            "Save only the rows and columns that you need."
        )


def check_shape(rows: int, columns: int) -> None:
    """Refuse too many rows, columns or cells."""
    check_limit(rows, "rows")
    check_limit(columns, "columns")
    check_limit(rows * columns, "cells")
