"""``matlens featurize``."""

from pathlib import Path
from typing import Literal

from matlens.cli.terminal import announce_compiling, emit_table, say
from matlens.errors import MatlensError

_BLOCK_ROWS = 20_000


def featurize(
    table: str,
    /,
    *,
    out: Path | None = None,
    formula: str | None = None,
    dopant: list[str] | None = None,
    dopant_charge: list[str] | None = None,
    dopant_amount: list[str] | None = None,
    basis: Literal["atomic", "weight"] | None = None,
    balance: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> None:
    """Add named descriptors to every row of a table, as CSV.

    Parameters
    ----------
    table
        A file, or a name from `matlens datasets`.
    out
        Write to this file: .csv, .tsv, .xlsx, .parquet, .json or .csv.gz.
    formula
        The column of formulas; by default found by its content.
    dopant
        The column of dopant elements, as for `matlens fit`.
    dopant_charge
        The column of the dopant's charge.
    dopant_amount
        The column of the dopant's concentration.
    basis
        For one column per element: what the percentages are of.
    balance
        For one column per element: the element that makes up the rest.
    sheet
        The sheet of a workbook.
    encoding
        A text table's encoding, such as cp1251 or shift_jis, if it is read wrongly.
    """
    import numpy as np
    import pandas as pd

    from matlens.models.outputs import check_table_output
    from matlens.parallel import row_blocks
    from matlens.tables.inputs.encoding import beside, learn_samples
    from matlens.tables.inputs.roles import study_roles
    from matlens.tables.opening import open_table

    check_table_output(out, [table])
    announce_compiling()
    opened = open_table(table, sheet, encoding)
    source, known = opened.source, opened.dataset
    roles = study_roles(
        source.sound_rows(),
        formula=formula or (known.formula if known else None),
        dopant=dopant or (known.dopant if known else None),
        dopant_charge=dopant_charge or (known.dopant_charge if known else None),
        dopant_amount=dopant_amount or (known.dopant_amount if known else None),
        basis=basis,
        balance=balance,
    )
    if not roles.has_composition:
        raise MatlensError(f"{table} has no column of formulas. Name one with --formula.")
    samples, problems = learn_samples(source.frame, roles)
    labels = [feature.label for feature in samples.layout.descriptors]
    notes = np.full(len(samples), "", dtype=object)
    for row, problem in (problems | source.faults).items():
        notes[row] = str(problem)

    def block(rows: slice) -> pd.DataFrame:
        matrix = samples.take(rows).matrix[:, : len(labels)]
        matrix[notes[rows] != ""] = np.nan
        described = pd.DataFrame(matrix, range(rows.start, rows.stop), labels)
        return beside(source.text[rows], described.assign(note=notes[rows]))

    emit_table(map(block, row_blocks(len(samples), _BLOCK_ROWS)), out)
    if roles.alloy:
        say(roles.alloy.describe(basis is not None))
    if problems:
        say(f"{len(problems)} of {len(samples)} rows could not be read; their note says why.")
