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


def named(column: str) -> str:
    """A column's header in quotes, made readable."""
    return f"'{Feature(*unit_of(column)).label}'"
