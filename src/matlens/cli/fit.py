"""``matlens fit``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from matlens.cli.shared_options import Chemistry, Features, Reading, keywords
from matlens.cli.terminal import announce_compiling, progress_display, say, show_table
from matlens.models.kinds import KINDS, METHODS
from matlens.tables.naming import study_folder

if TYPE_CHECKING:
    from matlens.studies.study import Studies, Study

_INPUT = Parameter(group=Group("Inputs", sort_key=2))
_TARGET = Parameter(group=Group("Target", sort_key=1))
_VALIDATION = Parameter(group=Group("Validation", sort_key=3))
_RUN = Parameter(group=Group("Models and running", sort_key=4))
_MOST_RULES = 3


def fit(
    table: str,
    /,
    *,
    target: Annotated[list[str] | None, _TARGET] = None,
    task: Annotated[Literal["classes", "values"] | None, _TARGET] = None,
    log_target: Annotated[bool | None, _TARGET, Parameter(negative="--no-log-target")] = None,
    positive: Annotated[str | None, _TARGET, Parameter(allow_leading_hyphen=True)] = None,
    chemistry: Annotated[Chemistry, _INPUT] = Chemistry(),
    features: Annotated[Features, _INPUT] = Features(),
    reading: Annotated[Reading, _INPUT] = Reading(),
    split: Annotated[
        Literal["system", "composition", "element", "cluster", "random"] | None, _VALIDATION
    ] = None,
    group: Annotated[str | None, _VALIDATION] = None,
    folds: Annotated[int, _VALIDATION] = 5,
    test: Annotated[str | None, _VALIDATION] = None,
    out: Annotated[Path | None, _RUN] = None,
    model: Annotated[list[Literal[*KINDS]] | None, _RUN] = None,  # type: ignore[valid-type]
    method: Annotated[Literal[*METHODS] | None, _RUN] = None,  # type: ignore[valid-type]
    max_terms: Annotated[int | None, _RUN] = None,
    max_variables: Annotated[int | None, _RUN] = None,
    max_features: Annotated[int | None, _RUN] = None,
    effort: Annotated[Literal["quick", "normal", "thorough"], _RUN] = "normal",
    seed: Annotated[int, _RUN] = 0,
    jobs: Annotated[int | None, _RUN] = None,
    scheduler: Annotated[str | None, _RUN] = None,
) -> None:
    """Fit and validate models of a property, and write a report.

    Parameters
    ----------
    table
        A CSV, workbook, Parquet or JSON file, or a name from `matlens datasets`.
    target
        The column to predict: numbers (or bounds, as in <0.1) or classes. Repeat for several.
    task
        Whether numbers are values or the codes of classes; by default, classes only if just two.
    log_target
        Model the logarithm, as is the default for a target that spans orders of magnitude.
        Results stay in the target's unit.
    positive
        Of two classes, the one whose probability is given; by default the later in sorted order.
    split
        What the folds hold out; by default chemical systems, or clusters if those are few.
    group
        A column whose equal values stay in one fold.
    folds
        The number of folds.
    test
        A second table, scored by the final models and seen by no choice.
    out
        The study folder; by default the table's name with -study added.
    model
        Fit only this model. Repeat for each; by default all.
    method
        Fit only a paper's model, by that paper's own steps.
    max_terms
        The most terms in a law; 6 by default.
    max_variables
        The most tables and columns in an equation; 8 by default.
    max_features
        The most descriptors in the compact model; 10 by default.
    effort
        How much work to do.
    seed
        On one kind of processor, one seed gives one result, with any number of jobs.
    jobs
        Cores to use; by default all.
    scheduler
        The address of a Dask scheduler, to spread the work over a cluster.
    """
    options = keywords(locals())
    from matlens.studies.study import Studies, study

    name = Path(table).name
    folder = options["out"] = out or Path(study_folder(table))
    announce_compiling()
    with progress_display(f"Studying {name}") as progress:
        result = study(**options, progress=progress)
    if isinstance(result, Studies):
        _summarise_targets(result)
    else:
        _summarise(result)
    say()
    say(f"Report: {folder / 'report.html'}", "bold")


def _summarise_targets(studies: "Studies") -> None:
    for study in studies.values():
        say(f"\n{study.evidence.target.feature.label}", "bold underline")
        _summarise(study)
    for question, answer in studies.overview.answers:
        say(f"\n{question}", "bold")
        say(answer)


def _summarise(study: "Study") -> None:
    answers = study.report.answers
    say()
    say(answers.choice, "bold")
    say(answers.accuracy)
    say()
    show_table(answers.score_table)
    say()
    say(answers.drivers)
    for headline in answers.headlines:
        say(headline)
    for number, rule in enumerate(study.evidence.details["rules"][:_MOST_RULES], 1):
        say(f"Rule {number}. {rule.claim}")
    say()
    say("The data", "bold")
    for sentence in [
        answers.rows,
        answers.columns,
        *study.results["audit"],
        *study.results["notes"],
        *study.report.font_notes,
    ]:
        say(f"• {sentence}")
