"""``matlens suggest``."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from matlens.cli.figures import save_figure
from matlens.cli.shared_options import (
    Chemistry,
    Features,
    Filters,
    Goals,
    Reading,
    Spaces,
    keywords,
)
from matlens.cli.terminal import announce_compiling, emit_table, progress_display, say
from matlens.errors import MatlensError
from matlens.tables.naming import table_stem

_GOAL = Parameter(group=Group("Targets and goals", sort_key=1))
_CANDIDATES = Parameter(group=Group("Candidates (by default, rows with no target)", sort_key=2))
_INPUT = Parameter(group=Group("Inputs", sort_key=3))
_OUTPUT = Parameter(group=Group("Output and running", sort_key=4))


def suggest(
    table: str,
    /,
    *,
    target: Annotated[list[str] | None, _GOAL] = None,
    goals: Annotated[Goals, _GOAL] = Goals(),
    log_target: Annotated[bool | None, _GOAL, Parameter(negative="--no-log-target")] = None,
    positive: Annotated[str | None, _GOAL, Parameter(allow_leading_hyphen=True)] = None,
    task: Annotated[Literal["classes", "values"] | None, _GOAL] = None,
    vary: Annotated[bool, _CANDIDATES] = False,
    spaces: Annotated[Spaces, _CANDIDATES] = Spaces(),
    limit: Annotated[list[str] | None, _CANDIDATES] = None,
    filters: Annotated[Filters, _CANDIDATES] = Filters(),
    chemistry: Annotated[Chemistry, _INPUT] = Chemistry(),
    features: Annotated[Features, _INPUT] = Features(),
    reading: Annotated[Reading, _INPUT] = Reading(),
    batch: Annotated[int, _OUTPUT] = 5,
    replay: Annotated[bool, _OUTPUT] = False,
    out: Annotated[Path | None, _OUTPUT] = None,
    figure: Annotated[Path | None, _OUTPUT] = None,
    seed: Annotated[int, _OUTPUT] = 0,
    jobs: Annotated[int | None, _OUTPUT] = None,
) -> None:
    """Suggest the next samples to make, as CSV. Type in their results, and run it again.

    Parameters
    ----------
    table
        What was tried. A target's cell holds a result, a bound such as <1E-10, pending or failed.
    target
        The column to improve. Repeat for each.
    log_target
        Model the logarithm, as is the default for a target that spans orders of magnitude.
    positive
        The class to make, with --maximize, or to avoid, with --minimize.
    task
        Whether numbers in the target are codes of classes, or values.
    vary
        Substitute elements, and shift amounts and conditions, around the best measured rows.
    limit
        Bound an element, in the table's basis, or a condition: Al=5:35. Repeat for each.
    batch
        How many to suggest.
    replay
        Instead, find how soon suggestions would have reached the table's best rows.
    out
        Write to this file: .csv, .tsv, .xlsx, .parquet, .json or .csv.gz.
    figure
        The replay's figure: .png, .svg or .pdf. By default it is named after --out or the table.
    seed
        On one kind of processor, one seed gives one result, with any number of jobs.
    jobs
        Cores to use; all by default.
    """
    options = keywords(locals(), "out", "figure")
    from matlens.models.outputs import check_figure_output, check_table_output, names_figure
    from matlens.planning.suggestions.campaign import suggest

    if goals == Goals() and positive is None:
        raise MatlensError(
            "Say what is wanted: --maximize, --minimize, --near VALUE, --between LOW HIGH, "
            "--goal or --score."
        )
    if figure and not replay:
        raise MatlensError("--figure draws a replay. Add --replay, or leave it out.")
    if replay and not figure:
        if out and names_figure(out):
            out, figure = None, out
        else:
            figure = out.with_suffix(".png") if out else Path(f"{table_stem(table)}-replay.png")
    inputs = [table, *filter(None, [spaces.candidates])]
    check_table_output(out, inputs)
    if figure:
        check_figure_output(figure, inputs, [])
    options["maximize"] = goals.maximize or None
    announce_compiling()
    with progress_display("Replaying" if replay else "Suggesting") as progress:
        result = suggest(**options, progress=progress)
    emit_table([result], out)
    for sentence in result.attrs["notes"]:
        say(sentence)
    if figure:
        from matlens.report.figures.replay_plot import replay_figure

        save_figure(lambda: replay_figure(result), figure)
