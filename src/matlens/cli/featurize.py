"""``matlens featurize``."""

from pathlib import Path
from typing import Any

from matlens.cli.shared_options import Chemistry, Reading
from matlens.cli.terminal import announce_compiling, emit_table, say
from matlens.errors import MatlensError

_BLOCK_ROWS = 20_000


def featurize(
    table: str,
    /,
    *,
    out: Path | None = None,
    chemistry: Chemistry = Chemistry(),
    reading: Reading = Reading(),
) -> None:
    """Add named descriptors to every row of a table, as CSV.

    Parameters
    ----------
    table
        A file, or a name from `matlens datasets`.
    out
        Write to this file: .csv, .tsv, .xlsx, .parquet, .json or .csv.gz.
    """
    import numpy as np
    import pandas as pd

    from matlens.models.outputs import check_table_output
    from matlens.parallel import row_blocks
    from matlens.tables.inputs.encoding import beside, learn_samples
    from matlens.tables.inputs.pairs import find_parts
    from matlens.tables.inputs.roles import study_roles
    from matlens.tables.opening import open_table

    check_table_output(out, [table])
    announce_compiling()
    opened = open_table(table, **vars(reading))
    source, known = opened.source, opened.dataset
    # A public data set knows its own columns.
    named: dict[str, Any] = {
        name: given or getattr(known, name, None) for name, given in vars(chemistry).items()
    }
    frame = source.sound_rows()
    roles = study_roles(frame, **named)
    if roles.formula and (parts := find_parts(frame, chemistry.define)[0]):
        named.update(formula=roles.formula, feature=parts)
        roles = study_roles(frame, **named)
    if not (roles.has_composition or roles.parts):
        raise MatlensError(f"{table} has no column of formulas. Name one with --formula.")
    samples, problems = learn_samples(source.frame, roles)
    labels = [feature.label for feature in samples.layout.descriptors]
    notes = np.full(len(samples), "", dtype=object)
    for row, problem in (problems | source.faults).items():
        notes[row] = str(problem)
    is_unread, (misfits, pattern) = notes != "", samples.misfits()
    notes[misfits & ~is_unread] = f"it does not fit the table's pattern, {pattern}"

    def block(rows: slice) -> pd.DataFrame:
        matrix = samples.take(rows).matrix[:, : len(labels)]
        matrix[is_unread[rows]] = np.nan
        described = pd.DataFrame(matrix, range(rows.start, rows.stop), labels)
        return beside(source.text[rows], described.assign(note=notes[rows]))

    emit_table(map(block, row_blocks(len(samples), _BLOCK_ROWS)), out)
    for sentence in samples.layout.describe(chemistry.basis is not None):
        say(sentence)
    if count := (misfits & ~is_unread).sum():
        say(f"{count} of {len(samples)} rows do not fit that pattern; their note says so.")
    if problems:
        say(f"{len(problems)} of {len(samples)} rows could not be read; their note says why.")
