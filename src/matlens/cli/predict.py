"""``matlens predict``."""

from pathlib import Path

from matlens.cli.shared_options import Reading
from matlens.cli.terminal import announce_compiling, caution, emit_table


def predict(
    model: Path,
    /,
    *rows: str,
    set: list[str] | None = None,
    reading: Reading = Reading(),
    out: Path | None = None,
) -> None:
    """Predict for a table or for formulas, as CSV with intervals and domain notes.

    Parameters
    ----------
    model
        A .matlens file, or a study folder for the recommended model of each of its targets.
    rows
        A table, or one or more formulas.
    set
        COL=VALUE gives an input one value in every row. Repeat for each.
    out
        Write to this file: .csv, .tsv, .xlsx, .parquet, .json or .csv.gz.
    """
    from matlens.cli.rows import read_rows
    from matlens.models.file import load_models
    from matlens.models.outputs import check_table_output
    from matlens.models.queries import predicted_rows

    announce_compiling()
    models = load_models(model)
    check_table_output(out, [model, *rows], models)
    table, notes = predicted_rows(models, read_rows(models, rows, set or [], reading))
    emit_table([table], out)
    caution(notes)
