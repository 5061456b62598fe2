"""``matlens screen``."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from matlens.cli.figures import save_figure
from matlens.cli.shared_options import Filters, Goals, Reading, Spaces, keywords
from matlens.cli.terminal import announce_compiling, emit_table, progress_display, say
from matlens.errors import MatlensError

_CANDIDATES = Parameter(group=Group("Candidates", sort_key=1))
_GOAL = Parameter(group=Group("Goal (with none, every candidate is listed)", sort_key=2))
_FILTERS = Parameter(group=Group("Filters", sort_key=3))
_OUTPUT = Parameter(group=Group("Output and running", sort_key=4))
_LARGE_SPACE = 100_000


def screen(
    *models: Path,
    spaces: Annotated[Spaces, _CANDIDATES] = Spaces(),
    reading: Annotated[Reading, _CANDIDATES] = Reading(),
    goals: Annotated[Goals, _GOAL] = Goals(),
    top: Annotated[int | None, _GOAL] = None,
    rank_by: Annotated[Literal["prediction", "cautious", "hopeful"], _GOAL] = "prediction",
    spacing: Annotated[float | None, _GOAL] = None,
    extrapolate: Annotated[bool, _GOAL] = False,
    refine: Annotated[bool, _GOAL] = False,
    filters: Annotated[Filters, _FILTERS] = Filters(),
    rule: Annotated[list[int] | None, _FILTERS] = None,
    out: Annotated[Path | None, _OUTPUT] = None,
    figure: Annotated[Path | None, _OUTPUT] = None,
    jobs: Annotated[int | None, _OUTPUT] = None,
    scheduler: Annotated[str | None, _OUTPUT] = None,
) -> None:
    """Run models over many candidates, and list the best as CSV.

    Parameters
    ----------
    models
        Each a .matlens file or a study folder. Several give a Pareto front.
    top
        How many to list; 20 by default, or all of a Pareto front.
    rank_by
        The prediction, or the worse (cautious) or better (hopeful) end of its interval.
    spacing
        Ratios of the same elements must differ by this share of their range: 0.2 by default,
        0.05 in a table. 0 lists them all.
    extrapolate
        Also rank candidates outside the model's domain.
    refine
        Improve an equation's best candidates by gradient, between the points of the grid.
    rule
        Only candidates that meet the design rule of this number, in the first model's study.
    out
        Write to this file: .csv, .tsv, .xlsx, .parquet, .json or .csv.gz.
    figure
        Save a curve (one free amount), a ternary map (two) or a Pareto front: .png, .svg or .pdf.
    jobs
        Cores to use; all by default.
    scheduler
        The address of a Dask scheduler to spread the work over.
    """
    options = keywords(locals(), "out", "figure")
    from matlens.models.outputs import check_figure_output, check_table_output, names_figure
    from matlens.planning.screening.maps import figure_kind
    from matlens.planning.screening.run import Screen
    from matlens.storage.safe_writing import behind_links
    from matlens.tables.opening import open_table

    if out and not figure and names_figure(out):
        out, figure = None, out
    if out and figure and behind_links(out) == behind_links(figure):
        raise MatlensError(f"--out and --figure are both {out}. Name two files.")
    announce_compiling()
    candidates = spaces.candidates
    table = None if candidates is None else open_table(candidates, **vars(reading)).source
    options["candidates"] = table
    search = Screen(**options)
    inputs: list[str | Path] = [*models, *([] if candidates is None else [candidates])]
    check_table_output(out, inputs, search.models)
    if figure:
        check_figure_output(figure, inputs, search.models)
        figure_kind(search.judge)
    if search.size >= _LARGE_SPACE:
        fate = "" if search.judge.goals else " With no goal, each is written out."
        say(f"Screening {search.size:,} candidates.{fate}")
    with progress_display("Screening") as progress:
        ranked = list(search.stream(progress)) if search.judge.goals else []
        if not ranked:
            emit_table(search.stream(progress), out)
    # A ranked list waits until the progress bar has left the terminal.
    if ranked:
        emit_table(ranked, out)
    for sentence in search.notes():
        say(sentence)
    if figure:
        save_figure(search.figure, figure)
