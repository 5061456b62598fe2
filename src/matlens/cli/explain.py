"""``matlens explain``."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from matlens.cli.figures import save_figure
from matlens.cli.shared_options import Reading
from matlens.cli.terminal import announce_compiling, caution, emit_table, say, show_table
from matlens.errors import MatlensError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from matlens.models.model import Explanation, Model
    from matlens.tables.inputs.target import Target
    from matlens.tables.reading.reader import Source

# More columns than this do not fit a terminal.
_MOST_COLUMNS = 9


def explain(
    model: Path,
    /,
    *rows: str,
    set: list[str] | None = None,
    reading: Reading = Reading(),
    neighbours: int = 5,
    limit: int = 20,
    out: Path | None = None,
) -> None:
    """Show what made each prediction, and the nearest training compounds.

    Parameters
    ----------
    model
        A .matlens file, or a study folder for the recommended model of each of its targets.
    rows
        A table, or one or more formulas.
    set
        COL=VALUE gives an input one value in every row. Repeat for each.
    neighbours
        How many training compounds to show.
    limit
        How many rows of a table to show and draw.
    out
        A .png, .svg or .pdf saves a figure, numbered if there are several. A .csv, .xlsx or
        other table saves every contribution of every row.
    """
    from matlens.cli.rows import read_rows
    from matlens.models.file import load_models
    from matlens.models.outputs import check_figure_output, check_table_output, names_figure
    from matlens.models.several import joined, prefixes
    from matlens.tables.inputs.encoding import beside

    if min(neighbours, limit) < 1:
        raise MatlensError(f"--neighbours is {neighbours} and --limit {limit}. Use 1 or more.")
    announce_compiling()
    models, inputs = load_models(model), [str(model), *rows]
    if as_table := out is not None and not names_figure(out):
        check_table_output(out, inputs, models, "; for a figure, in .png, .svg or .pdf")
    source = read_rows(models, rows, set or [], reading)
    tables, figures = [], {}
    for number, loaded in enumerate(models, 1):
        table, drawings = _explain_rows(loaded, source, max(limit, len(rows)), neighbours, as_table)
        tables += [] if table is None else [table]
        target = f"-target{number}" * (len(models) > 1)
        for row, draw in drawings.items():
            figures[target + f"-{row + 1}" * (len(drawings) > 1)] = draw
    if as_table:
        emit_table([beside(source.text, joined(tables, prefixes(models)))], out)
        say(f"Saved {out}.")
    elif out:
        files = {out.with_stem(out.stem + ending): draw for ending, draw in figures.items()}
        for file in files:
            check_figure_output(file, inputs, models)
        for file, draw in files.items():
            save_figure(draw, file)


def _explain_rows(
    loaded: "Model", source: "Source", limit: int, neighbours: int, as_table: bool
) -> tuple["pd.DataFrame | None", dict[int, Callable[[], "Figure"]]]:
    """Show the first rows. Gives all rows' contributions if asked, and the shown rows' figures."""
    import numpy as np

    from matlens.models.neighbours import nearest_rows
    from matlens.models.queries import of_called
    from matlens.tables.inputs.encoding import encode

    samples, problems = encode(source.frame, loaded.layout, loaded.unused)
    readable = [row for row in range(len(samples)) if row not in problems]
    if not readable:
        raise MatlensError(str(problems[0]) if problems else "The table has no rows to explain.")
    shown = readable[:limit]
    head = samples.take(np.array(shown))
    explanation = loaded.explain(samples.take(np.array(readable)) if as_table else head)
    verdicts = loaded.assess(head).to_dict("records")
    nearest = nearest_rows(loaded, head, neighbours)
    subjects = _subjects(loaded, source, shown)
    for place, subject in enumerate(subjects):
        prediction, domain = _verdict_lines(loaded, subject, verdicts[place])
        say(prediction, "bold", data=True)
        say(domain, None if verdicts[place]["in_domain"] else "yellow", data=True)
        for line in loaded.predictor.written_out(loaded.target.log):
            say(line, data=True)
        _show_contributions(*of_called(loaded, explanation, verdicts[place]["prediction"]), place)
        _show_neighbours(loaded, nearest[nearest["row"] == place])
    caution(loaded.cautions)
    for row in sorted(problems)[:limit]:
        say(f"Row {row + 1} cannot be read: {problems[row]}")
    if len(samples) > len(shown) + min(len(problems), limit):
        say(
            f"Showed {len(shown)} of {len(samples):,} rows. --limit shows more, and "
            "--out contributions.csv saves them all."
        )
    return _contribution_rows(loaded, source, readable, explanation) if as_table else None, {
        row: partial(_figure, loaded, explanation, place, subjects[place], verdicts[place])
        for place, row in enumerate(shown)
    }


def _subjects(model: "Model", source: "Source", rows: list[int]) -> list[str]:
    """A name for each row: its formula, and its number where that alone would not tell it apart."""
    from matlens.tables.inputs.encoding import formula_cells

    cells = formula_cells(source.frame, model.layout.roles)
    if cells is None:
        return [f"Row {row + 1}" for row in rows]
    repeated = cells.duplicated(keep=False)
    return [
        str(cells.iloc[row]).strip() + f" (row {row + 1})" * int(repeated.iloc[row]) for row in rows
    ]


def _verdict_lines(model: "Model", subject: str, verdict: dict[Any, Any]) -> list[str]:
    """The prediction with its interval, and the domain's note."""
    from matlens.explain.rules.sentences import outcome_name

    target = model.target
    if names := target.multiclass:
        each = ", ".join(f"{name} {verdict[f'probability_{name}']:.4g}" for name in names)
        text = f"{target.feature.name} = {verdict['prediction']} (probabilities: {each})"
    elif target.classify:
        text = f"{outcome_name(target)} is {verdict['probability']:.4g}"
        text = f"{target.feature.name} = {verdict['prediction']}; {text}"
    else:
        value = f"{verdict['prediction']:.4g} {target.feature.unit}".rstrip()
        interval = f"90% interval {verdict['lower']:.4g} to {verdict['upper']:.4g}"
        text = f"{target.feature.name} = {value} ({interval})"
    domain = f"the {model.kind} model's domain"
    place = f"In {domain}." if verdict["in_domain"] else f"Outside {domain}: {verdict['note']}."
    return [f"{subject}: {text}", place]


def _show_contributions(explanation: "Explanation", target: "Target", row: int) -> None:
    from matlens.report.contributions import common_format, contribution_table

    table = contribution_table(explanation, row)
    form = common_format(table)
    lines = [
        {
            "step": step,
            "contribution": "" if math.isnan(change) else f"{change:+z{form}}",
            "total": f"{total:z{form}}",
        }
        for step, change, total in table.itertuples(index=False)
    ]
    kind = "exact" if explanation.exact else "approximate, by sampling"
    subject = f" to the probability of {target.classes[1]}" if target.classes else ""
    say(f"\nContributions{subject} (Shapley values; {kind})", data=True)
    show_table(lines, data=True)


def _show_neighbours(model: "Model", nearest: "pd.DataFrame") -> None:
    unit, table = model.target.feature.unit, nearest.drop(columns="row")
    if (table["repeats"] == 1).all():
        table = table.drop(columns="repeats")
    table = table.rename(columns={"measured": f"measured ({unit})"} if unit else {})
    noun = "compounds" if model.layout.roles.has_composition else "rows"
    say(f"\nNearest training {noun}", data=True)
    if table.shape[1] > _MOST_COLUMNS:
        table = table.iloc[:, [*range(_MOST_COLUMNS - 3), -3, -2, -1]]
    show_table(table.round({"distance": 2}), data=True)
    say(data=True)


def _contribution_rows(
    model: "Model", source: "Source", readable: list[int], explanation: "Explanation"
) -> "pd.DataFrame":
    """Every row as `predict` gives it, then the mean prediction and each contribution."""
    import pandas as pd

    each = {
        f" to {name}": explanation.of_class(n) for n, name in enumerate(model.target.multiclass)
    }
    columns = {}
    for to, own in (each or {"": explanation}).items():
        columns["mean prediction" + to.replace(" to ", " of ", 1)] = own.base
        names = [f"contribution of {feature.name}{to}" for feature in own.features]
        columns |= dict(zip(names, own.contributions.T, strict=True))
    parts = pd.DataFrame(columns, index=readable)
    parts.insert(0, "exact", pd.Series(explanation.exact, index=readable, dtype="boolean"))
    return model.predict_table(source.frame).join(parts)


def _figure(
    model: "Model", explanation: "Explanation", row: int, subject: str, verdict: dict[Any, Any]
) -> "Figure":
    from matlens.models.queries import of_called
    from matlens.report.figures.chart import plain
    from matlens.report.sections.explanation_section import contribution_chart

    explanation, target = of_called(model, explanation, verdict["prediction"])
    figure = contribution_chart(explanation, row, target, subject).figure()
    lines = _verdict_lines(model, subject, verdict)
    lines[-1] += "" if explanation.exact else " The contributions are approximate."
    figure.suptitle("\n".join(plain(line, 100) for line in lines), fontsize=9)
    figure.set_figheight(figure.get_figheight() + 0.5)
    return figure
