"""What the report shows of a law."""

from dataclasses import replace
from typing import cast

import pandas as pd

from matlens.models.law.notation import printed, with_unit
from matlens.models.law.predictor import LawPredictor
from matlens.models.model import Model
from matlens.report.calculators.workbook import calculator
from matlens.report.decades import in_decades
from matlens.report.figures.chart import Chart
from matlens.report.figures.equation_plots import typeset_figure
from matlens.report.page import Block, Code, Files, Folded, Table
from matlens.report.results import Results
from matlens.report.sections import law_evidence as evidence
from matlens.symbolic.export import symbol_for
from matlens.symbolic.expressions import substitute
from matlens.wording import counted

_LINE_LENGTH = 110


def law_size(results: Results, model: Model) -> str:
    """Such as "2 terms, 3 fitted numbers"."""
    entry = results.summary["models"][model.kind]
    return f"{counted(entry['terms'], 'term')}, {counted(entry['constants'], 'fitted number')}"


def law_headline(results: Results, model: Model) -> str:
    """The law on one line."""
    return f"Law: {results.summary['models'][model.kind]['statement']}"


def law_exports(results: Results, model: Model) -> Files:
    """The law as text, LaTeX, Python and a calculator, and the best law of each size."""
    predictor, log = cast(LawPredictor, model.predictor), model.target.log
    definitions = [f"{symbol}: {meaning}" for symbol, meaning in predictor.definitions().items()]
    lines = [predictor.statement(), predictor.threshold(), *definitions, predictor.guard_note(log)]
    return {
        "law.txt": "\n".join([predictor.text(log), "", *filter(None, lines), ""]),
        "law.tex": predictor.latex() + "\n",
        "law.py": predictor.python(model.layout, log),
        "law.xlsx": calculator(results, model),
        "law_front.csv": predictor.front_table(log),
    }


def _typeset_lines(predictor: LawPredictor) -> list[str]:
    """The law on one line; or, where that would be too small to read, a line for each term too."""
    law = predictor.equation
    if len(predictor.statement()) <= _LINE_LENGTH:
        return [predictor.latex()]
    taken = {predictor.target, *predictor.definitions()}
    names = {name: symbol_for(f"u_{number}", taken) for number, name in enumerate(law.terms, 1)}
    short = replace(predictor, front=(replace(law, terms=dict(names)),), chosen=0)
    inner = {name: with_unit(value, law.units[name], True) for name, value in law.constants.items()}
    return [
        short.latex(),
        *(
            f"{printed(names[name], True)} = {printed(substitute(term, inner), True)}"
            for name, term in law.terms.items()
        ),
    ]


def law_blocks(results: Results, model: Model) -> list[Block]:
    """The law, what its symbols mean, and the laws of other sizes."""
    predictor, target = cast(LawPredictor, model.predictor), model.target
    law, subject = predictor.equation, target.feature.label
    lines = _typeset_lines(predictor)
    if target.classes:
        subject = f"the probability that {target.feature.name} is {target.classes[1]}"
        if threshold := predictor.threshold(latex=True):
            lines.append(threshold)
            subject += ". The last line says where that class is called"
    meaning = f"{predictor.target} is {subject}. " * (predictor.target != target.feature.name)
    caption = f"{meaning}The printed constants are those that predict."
    size = f"{counted(len(law.terms), 'term')} and {counted(len(law.constants), 'fitted number')}"
    symbols = pd.DataFrame(predictor.definitions().items(), columns=["Symbol", "Meaning"])
    front = in_decades("law_front", predictor.front_table(target.log), target).drop(
        columns="variables"
    )
    sizes = (
        "The best law of each size. The error is that of the same search on inner folds: the "
        f"{'log loss' if target.classify else 'mean absolute error' + ' in decades' * target.log}."
    )
    return [
        f"The law, of {size}, {results.details[model.kind]['method']}."
        + evidence.cost_sentence(results, model),
        Chart("law", "The law", caption, pd.DataFrame({"latex": lines}), typeset_figure),
        *[Table("The law's symbols.", symbols)] * (len(symbols) > 0),
        *evidence.map_charts(results, model),
        *evidence.recurrence_blocks(results, model),
        *evidence.worked_example(results, model),
        Folded(
            "The law as text, and laws of other sizes",
            [
                Code(predictor.statement()),
                *filter(None, [predictor.guard_note(target.log)]),
                Table(sizes, front.rename(columns=str.title)),
            ],
        ),
    ]
