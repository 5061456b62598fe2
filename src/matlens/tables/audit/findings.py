"""What the audit reports."""

import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.storage.records import record
from matlens.tables.inputs.units import unit_of

# A finding's table shows the worst cases; its sentence counts them all.
MAX_DETAILS = 200


@record("finding")
class Finding:
    """Something about a table that could spoil a study.

    Attributes
    ----------
    kind : conflicts, explaining_column, leak, arithmetic, identifier, misfits, rare_elements,
        unit_slip, outlier or test_overlap
    title : a few words
    text : a sentence or two, with numbers in the target's unit
    details : the rows or columns concerned, worst first
    serious : whether the scores should not be trusted until it is dealt with
    """

    kind: str
    title: str
    text: str
    details: pd.DataFrame
    serious: bool = False


def amount(value: float, unit: str = "") -> str:
    """A value to three figures, with its unit."""
    number = f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{float(f'{value:.3g}'):g}"
    return f"{number} {unit}".rstrip()


def named(column: str) -> str:
    """A column's header in quotes, made readable."""
    return f"'{Feature(*unit_of(column)).label}'"


def counted(count: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: list[str], most: int = 5) -> str:
    """Such as "A, B and C", or "A, B and 7 more"."""
    shown = items if len(items) <= most else [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
