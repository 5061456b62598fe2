"""What the report shows of an equation."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from matlens.models.equation.export_files import input_symbols
from matlens.models.equation.predictor import WEAK_SUPPORT, EquationPredictor
from matlens.report.decades import in_decades
from matlens.report.figures.chart import Chart, loss_label
from matlens.report.figures.equation_plots import (
    front_figure,
    gate_figure,
    periodic_figure,
    resemblance_figure,
    typeset_figure,
)
from matlens.symbolic.export import symbol_for, to_latex, to_text
from matlens.symbolic.expressions import (
    Tree,
    evaluate,
    graft,
    join,
    operands,
    subtrees,
    variables,
    without_bounds,
)
from matlens.tables.inputs.samples import Samples
from matlens.tables.inputs.target import Target
from matlens.validation.scores import roc_auc
from matlens.validation.splits import sample_rows

_LINE_LENGTH, _PART_LENGTH = 80, 55
_FEWEST_ELEMENTS = 5
_GATE_ROWS = 5000


def equation_charts(
    predictor: EquationPredictor, samples: Samples, y: np.ndarray, target: Target
) -> list[Chart]:
    """The typeset equation first, then those of its other figures that apply.

    ``y`` is the target of ``samples`` as it was fitted.
    """
    charts = [
        _typeset_chart(predictor, samples, target),
        _periodic_chart(predictor),
        _resemblance_chart(predictor, samples),
        _front_chart(predictor, target),
        _gate_chart(predictor, samples, y, target),
    ]
    return [chart for chart in charts if chart is not None]


def _typeset_chart(predictor: EquationPredictor, samples: Samples, target: Target) -> Chart:
    tree = predictor.equation.shown_tree(target.log)
    taken = input_symbols(samples.layout) | set(predictor.definitions())
    left = symbol_for("p" if target.classify else "y", taken)
    parts: dict[str, Tree] = {}
    while len(to_text(tree)) > _LINE_LENGTH:
        short = [
            (len(text), path, part)
            for path, part in subtrees(tree)
            if path and isinstance(part, tuple) and len(text := to_text(part)) <= _PART_LENGTH
        ]
        if not short:
            break
        _, path, part = max(short, key=lambda option: option[0])
        name = symbol_for(f"u{len(parts) + 1}", taken | {target.feature.name})
        parts[name], tree = part, graft(tree, path, name)
    lines = {left: tree, **parts}
    latex = [f"{to_latex(name)} = {to_latex(part)}" for name, part in lines.items()]
    subject = target.feature.label
    if target.classes is not None:
        subject = f"the probability that {target.feature.name} is {target.classes[1]}"
    caption = (
        f"{left} is {subject}. The equation's size counts "
        f"{predictor.equation.nodes} operators, variables and constants."
    )
    return Chart(
        "equation", "The equation", caption, pd.DataFrame({"latex": latex}), typeset_figure
    )


def _periodic_chart(predictor: EquationPredictor) -> Chart | None:
    tables = predictor.element_tables()
    if tables.empty:
        return None
    caption = (
        "Each element's weight in each table: red above the median, blue below. An x is high where "
        "red elements abound; an s is high where red and blue elements are mixed. A dot marks an "
        f"element in under {WEAK_SUPPORT} training rows, whose weight is poorly known. Blank cells "
        "were never seen; their weights are guessed from similar elements."
    )
    data = tables.assign(**{"training rows": predictor.support[1:]}).reset_index()
    return Chart("equation_tables", "The element tables", caption, data, periodic_figure)


def _resemblance_chart(predictor: EquationPredictor, samples: Samples) -> Chart | None:
    known, elements = predictor.support[1:] >= WEAK_SUPPORT, samples.layout.elements
    tables = predictor.element_tables()[known]
    if tables.empty or known.sum() < _FEWEST_ELEMENTS:
        return None
    properties = pd.DataFrame(elements.values[1:][known], tables.index, elements.names)
    correlations = pd.concat([properties, tables], axis=1).corr("spearman").loc[properties.columns]
    rows = [
        (symbol, name, correlations.loc[name, symbol])
        for symbol in tables
        for name in correlations[symbol].abs().dropna().nlargest(3).index
    ]
    caption = (
        f"The three named properties that best follow each table, over the {known.sum()} well-seen "
        "elements. Near ±1 the table is much like the property; under about 0.5 it is a scale of "
        "its own. A spread is the same if its table changes sign."
    )
    data = pd.DataFrame(rows, columns=["variable", "property", "correlation"])
    title = "What the tables resemble"
    return Chart("equation_resemblance", title, caption, data, resemblance_figure) if rows else None


def _front_chart(predictor: EquationPredictor, target: Target) -> Chart:
    label = "Held-out " + loss_label(target, "log loss")
    caption = (
        "Each point is the most accurate equation found of its size or less, labelled with its "
        "count of fitted weights. The default is the smallest within 1% of the best. These errors "
        "guided the choice, so quote the validation scores instead."
    )
    front = in_decades("equation_front", predictor.front_table(target.log), target)
    draw = partial(front_figure, label=label)
    return Chart("equation_front", "Accuracy against size", caption, front, draw)


def _gate_chart(
    predictor: EquationPredictor, samples: Samples, y: np.ndarray, target: Target
) -> Chart | None:
    """The equation's two factors against each other; or, if it is no product, its variables."""
    tree = without_bounds(predictor.equation.shown_tree())
    factors = operands(tree, "*", "/")
    varying = [factor for factor in factors if variables(factor[0])]
    if not (is_product := len(varying) > 1):
        factors = varying = [(leaf, 1) for leaf in variables(tree)]
    if len(varying) < 2:
        return None
    rows = sample_rows(len(y), _GATE_ROWS)
    columns = predictor.equation.by_symbol(predictor.inputs(samples.take(rows)).T)

    def separation(factor: tuple[Any, int]) -> float:
        """How well it tells the zeros apart or, with none, how much more than a variable it is."""
        area = roc_auc(1.0 * (y[rows] != 0), evaluate(factor[0], columns.__getitem__))
        return len(subtrees(factor[0])) if np.isnan(area) else abs(area - 0.5)

    factors.remove(chosen := max(varying, key=separation))
    factors = factors if is_product else [max(factors, key=separation)]
    trees = {"gate": join([chosen], "*", "/"), "scale": join(factors, "*", "/")}
    data = pd.DataFrame({name: evaluate(tree, columns.__getitem__) for name, tree in trees.items()})
    caption = (
        "Above any floor at zero, the equation is the product of these two factors."
        if is_product
        else "This equation is no product of a gate and a scale, so two of its variables stand in."
    ) + " Each dot is a training row, coloured by its measured value."
    if is_product and (y[rows] == 0).any():
        caption += (
            " Grey ones measure exactly zero. Where they part from the rest along the gate, the "
            "gate decides whether there is an effect, and the scale how large it is."
        )
    texts = {name: to_text(tree) for name, tree in trees.items()}
    draw = partial(gate_figure, **texts, label="ln " * target.log + target.feature.label)
    return Chart(
        "equation_gate", "Gate against scale", caption, data.assign(measured=y[rows]), draw
    )
