"""What the report shows of each model."""

from typing import Any, cast

import pandas as pd

from matlens.models.equation.export_files import equation_files
from matlens.models.model import Model
from matlens.report.calculators.workbook import calculator
from matlens.report.decades import all_in_decades, in_decades
from matlens.report.figures.stability_plots import ranker_charts, stability_charts
from matlens.report.page import Block, Code, Files, Folded, Table
from matlens.report.results import Results
from matlens.report.sections.equation_section import equation_charts
from matlens.report.sections.explanation_section import explanation_charts
from matlens.report.sections.guided_section import guided_blocks
from matlens.report.sections.sweep_section import sweep_blocks
from matlens.tables.inputs.target import Target
from matlens.wording import counted, listed

# What shows the tables of each paper's analysis.
_ANALYSES = {"band-gap": guided_blocks, "phosphors": sweep_blocks}


def feature_count(results: Results, model: Model) -> str:
    """Such as "5 descriptors"."""
    noun = "descriptor" if model.layout.roles.has_composition else "input"
    return counted(len(model.predictor.features), noun)


def feature_names(model: Model) -> str:
    """What a model of few descriptors uses."""
    return listed([feature.name for feature in model.predictor.features], 10)


def equation_size(results: Results, model: Model) -> str:
    """Such as "2 variables, 31 fitted weights"."""
    entry = results.summary["models"][model.kind]
    weights = counted(entry["weights"], "fitted weight")
    return f"{counted(entry['variables'], 'variable')}, {weights}"


def equation_headline(results: Results, model: Model) -> str:
    """The equation on one line."""
    entry = results.summary["models"][model.kind]
    return f"Equation ({entry['weights']} fitted weights): {entry['expression']}"


def equation_exports(results: Results, model: Model) -> Files:
    """The equation as text, LaTeX, Python and a calculator, and its tables."""
    files = equation_files(cast(Any, model.predictor), model.layout, model.target)
    return {**files, "equation.xlsx": calculator(results, model)}


def fold_table(folds: list[dict[str, Any]], key: str, noun: str) -> Table:
    """The formula that each fold found."""
    caption = (
        "The scores are those of these, each fitted without one fold. The one above was fitted to "
        "all rows, so no row was left to score it."
    )
    lines = [{"Fold": number, noun: fold.get(key, "")} for number, fold in enumerate(folds, 1)]
    return Table(caption, pd.DataFrame(lines), f"{noun.lower()}_folds")


def error_key(target: Target) -> str:
    """The score by which models are compared."""
    return "brier" if target.classify else "mae_log10" if target.log else "mae"


def equation_blocks(results: Results, model: Model) -> list[Block]:
    """The equation, what its symbols mean, and its tables."""
    predictor: Any = model.predictor
    details, target = results.details[model.kind], results.target
    y = target.to_fitted(results.training.measured)
    typeset, *charts = equation_charts(predictor, results.samples, y, target)
    symbols = pd.DataFrame(predictor.definitions().items(), columns=["Symbol", "Meaning"])
    by_fold = fold_table(results.summary["models"][model.kind]["folds"], "expression", "Equation")
    caption = "The equation's variables. The folder “tables” has their weights, and the exports."
    return [
        f"The equation model {details['method']}. It has "
        f"{counted(predictor.equation.weight_count, 'fitted weight')}.",
        typeset,
        Code(predictor.text(target.log)),
        *([Table(caption, symbols)] if len(symbols) else []),
        *filter(None, [predictor.guard_note(target.log)]),
        *[Folded("The equation that each fold found", [by_fold])] * (len(by_fold.rows) > 0),
        *charts,
    ]


def compact_blocks(results: Results, model: Model) -> list[Block]:
    """The chosen descriptors, what each does, and how firm the choice is."""
    details, explanation = results.details[model.kind], results.details["explanation"]
    caption = "The descriptors, and the evidence for each."
    paper, target = details.get("paper"), results.target
    analysis = all_in_decades(details.get("analysis", {}), target, "analysis_")
    return [
        " ".join([f"The compact model {details['method']}.", *details["summary"]]),
        Table(caption, in_decades("compact_descriptors", details["descriptors"], target)),
        *explanation_charts(explanation, target),
        *(stability_charts(details, target) if "errors" in details else []),
        *ranker_charts(analysis),
        *(_ANALYSES[paper](analysis, target) if paper else []),
    ]


def ensemble_blocks(results: Results, model: Model) -> list[Block]:
    """What the ensemble is, and what it says of the readable models."""
    entries = results.summary["models"]
    key = error_key(results.target)
    own = entries[model.kind]["scores"][key]
    costs = [
        f"The {kind} model errs {abs(ratio - 1):.0%} {'more' if ratio > 1 else 'less'}."
        for kind, entry in entries.items()
        if kind != model.kind and own > 0
        for ratio in [entry["scores"][key] / own]
    ]
    method = results.details[model.kind]["method"]
    purpose = "It cannot be read, but it shows what accuracy the table allows."
    return [" ".join([f"The ensemble {method}.", purpose, *costs])]
