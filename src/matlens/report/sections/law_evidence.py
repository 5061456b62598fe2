"""Why a law can be believed: a compound worked by hand, a map, its cost, and what recurs."""

from collections import Counter
from functools import partial
from typing import cast

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from matlens.chemistry.symbols import SYMBOLS
from matlens.models.law.notation import printed
from matlens.models.law.predictor import INTERCEPT, LawPredictor
from matlens.models.model import Model
from matlens.report.figures.chart import BLUE, GREY, ORANGE, SEQUENTIAL, Chart, new_figure, plain
from matlens.report.page import Block, Folded, Table
from matlens.report.results import Results
from matlens.report.sections.model_sections import error_key, fold_table
from matlens.symbolic.expressions import substitute
from matlens.tables.inputs.samples import Samples
from matlens.tables.inputs.target import Target
from matlens.validation.splits import sample_rows
from matlens.wording import amount, listed

_MOST_POINTS = 3000


def cost_sentence(results: Results, model: Model) -> str:
    """The law's error beside that of the study's least readable model."""
    scores = {kind: entry["scores"] for kind, entry in results.summary["models"].items()}
    other, key = list(scores)[-1], error_key(results.target)
    if other == model.kind or not scores[other][key] > 0:
        return ""
    excess = scores[model.kind][key] / scores[other][key] - 1
    return (
        f" On unseen {results.summary['validation']['held_out']} it errs {abs(excess):.0%} "
        f"{'more' if excess > 0 else 'less'} than the {other} model."
    )


def recurrence_blocks(results: Results, model: Model) -> list[Block]:
    """How often the folds' laws have this one's terms and quantities, and those laws."""
    entry = results.summary["models"][model.kind]
    folds = entry["folds"]

    def tally(key: str) -> str:
        counts = Counter(name for fold in folds for name in set(fold.get(key, ())))
        return listed([f"{name} in {counts[name]}" for name in entry[key]], 8)

    if not entry["term_forms"]:
        return []
    return [
        f"The search was repeated in each of the {len(folds)} folds. They found its quantities "
        f"again: {tally('features')}.",
        Folded(
            "The law that each fold found",
            [
                f"They found its exact terms: {tally('term_forms')}.",
                fold_table(folds, "statement", "Law"),
            ],
        ),
    ]


def worked_example(results: Results, model: Model) -> list[Block]:
    """The steps from one compound, of median error, to its prediction."""
    predictor, target = cast(LawPredictor, model.predictor), model.target
    law, training = predictor.equation, results.training
    if not law.terms:
        return []
    measured, predictions = training.measured, model.predict(results.samples)
    row = int(np.lexsort((measured, abs(predictions - measured)))[len(measured) // 2])
    sample = results.samples.take(np.array([row]))
    parts = predictor.term_columns(sample).to_numpy()[0] * [law.constants[n] for n in law.terms]
    steps = [
        (variable.symbol, f"{value:.4g} {variable.feature.unit}")
        for variable, value in zip(law.variables, law.inputs(sample)[0], strict=True)
    ]
    steps += [
        (f"{law.constants[name]:g} × {term}", f"{part:.4g}")
        for name, term, part in zip(law.terms, _term_names(predictor), parts, strict=True)
    ]
    constant, unit = law.constants.get(INTERCEPT, 0.0), target.feature.unit
    steps.append((f"Their sum, with the constant {constant:g}", f"{parts.sum() + constant:.4g}"))
    if target.classes:
        steps.append(("Probability", amount(predictions[row])))
        steps.append(("Measured", str(target.classes[int(measured[row])])))
    else:
        steps.append(("Prediction", amount(predictions[row], unit)))
        steps.append(("Measured", amount(measured[row], unit)))
    table = pd.DataFrame(steps, columns=["Step", "Value"]).replace(r"(^| )-", r"\1−", regex=True)
    blocks = [*_element_table(predictor, sample), Table("A training row of median error.", table)]
    line = f"Line {results.predictions['row'][row]}"
    name = line if training.formulas is None else training.formulas[row]
    return [Folded(f"{name}, worked by hand", blocks)]


def _element_table(predictor: LawPredictor, sample: Samples) -> list[Block]:
    program = predictor.program(sample.layout)
    if sample.compositions is None or not program.reads_composition:
        return []
    shares = sample.compositions.dense()[0]
    symbols = [SYMBOLS[z] for z in np.flatnonzero(shares)]
    table = pd.DataFrame({"Element": symbols, "Atom fraction": shares[shares > 0]})
    for header, values in program.tables.items():
        if isinstance(values.get(symbols[0]), float):
            table[header[0].upper() + header[1:]] = [f"{values[symbol]:.5g}" for symbol in symbols]
    return [Table("Its elements. The calculator, law.xlsx, has the others and any pairs.", table)]


def map_charts(results: Results, model: Model) -> list[Block]:
    """For one or two terms, the compounds in those coordinates."""
    predictor, target = cast(LawPredictor, model.predictor), model.target
    if len(names := _term_names(predictor)) not in (1, 2):
        return []
    rows = sample_rows(len(results.samples), _MOST_POINTS)
    samples = results.samples.take(rows)
    outcomes = {"measured": results.training.measured[rows], "predicted": model.predict(samples)}
    terms = predictor.term_columns(samples).set_axis(names, axis=1)
    caption = "Each point is a training row" + (
        ", and the line is the law." if len(names) == 1 else ", coloured by what was measured."
    )
    terms = terms.rename(columns={name: f"{name} " for name in outcomes})
    data, draw = terms.assign(**outcomes), partial(_map_figure, target=target)
    return [Chart("law_map", "The law's map", caption, data, draw)]


def _term_names(predictor: LawPredictor) -> list[str]:
    law = predictor.equation
    return [printed(substitute(term, law.constants), False) for term in law.terms.values()]


def _map_figure(data: pd.DataFrame, target: Target) -> Figure:
    figure, panel = new_figure(width=6.0, height=3.4)
    *terms, measured, _ = data.to_numpy().T
    style = {"s": 12, "linewidths": 0, "rasterized": len(data) > 400}
    label, scale = plain(target.feature.label, 28), "log" if target.log else "linear"
    if len(terms) == 1:
        panel.scatter(terms[0], measured, color=BLUE, alpha=0.6, **style)
        panel.plot(*data.sort_values(data.columns[0]).to_numpy().T[[0, -1]], color=GREY)
        panel.set(ylabel=label, yscale=scale)
        if target.classes:
            panel.set_yticks([0, 1], [plain(name, 16) for name in target.classes])
    elif target.classes:
        for place, (name, colour) in enumerate(zip(target.classes, (ORANGE, BLUE), strict=True)):
            own = [term[measured == place] for term in terms]
            panel.scatter(*own, color=colour, alpha=0.7, label=plain(name, 20), **style)
        figure.legend(loc="outside right center", title=label, frameon=False)
    else:
        dots = panel.scatter(*terms, c=measured, cmap=SEQUENTIAL, norm=scale, **style)
        figure.colorbar(dots, label=label)
    panel.set_xlabel(plain(data.columns[0]))
    if len(terms) == 2:
        panel.set_ylabel(plain(data.columns[1], 34))
    return figure
