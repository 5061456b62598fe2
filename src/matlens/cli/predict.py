"""``matlens predict``."""

from pathlib import Path

from matlens.cli.shared_options import Reading
from matlens.cli.terminal import announce_compiling, caution, emit_table, say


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
        A .matlens file, or a study folder for its recommended model.
    rows
        A table, or one or more formulas.
    set
        COL=VALUE gives an input one value in every row. Repeat for each.
    out
        Write to this file: .csv, .tsv, .xlsx, .parquet, .json or .csv.gz.
    """
    from matlens.cli.rows import read_rows
    from matlens.models.file import load_model
    from matlens.models.outputs import check_table_output
    from matlens.tables.inputs.encoding import beside

    announce_compiling()
    loaded = load_model(model)
    check_table_output(out, [model, *rows], [loaded])
    source = read_rows(loaded, rows, set or [], reading)
    results = loaded.predict_table(source.frame)
    emit_table([beside(source.text, results)], out)
    caution(loaded.cautions)
    if unreadable := int(results["prediction"].isna().sum()):
        say(f"{unreadable} of {len(results)} rows could not be read; their note says why.")
