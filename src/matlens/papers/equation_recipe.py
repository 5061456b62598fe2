"""Composition-weighted symbolic regression: its Table 1, and its curves for III–V alloys."""

from dataclasses import replace
from itertools import count, product
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.optimize import minimize

from matlens.chemistry.descriptors.feature import Feature
from matlens.chemistry.identity import compound_keys
from matlens.forking import map_processes
from matlens.models.contract import Effort, Settings
from matlens.models.equation.distillation import Labelled
from matlens.models.equation.predictor import EquationPredictor
from matlens.models.fitting import fit_kind
from matlens.models.model import predict_rows
from matlens.papers.reproduction import Comparison, Reproduction
from matlens.parallel import Progress
from matlens.report.figures.chart import GREEN, GREY, ORANGE, Chart, add_legend, new_figure
from matlens.report.sections.equation_section import equation_charts
from matlens.tables.datasets.bowing import ternaries
from matlens.tables.datasets.catalogue import load_dataset
from matlens.tables.inputs.encoding import make_samples
from matlens.tables.inputs.samples import Samples
from matlens.tables.inputs.target import Target
from matlens.validation.scores import class_cut, scores
from matlens.validation.splits import default_groups

_COLUMNS = (
    "Band gap MAE (eV)",
    "Metal, balanced accuracy",
    "Metal, ROC AUC",
    "Glass, balanced accuracy",
    "Glass, ROC AUC",
)
_PUBLISHED = {
    "Darwin": ("~7×10⁹", "0.287(8)", "0.960(4)", "", "0.767(13)", ""),
    "CrabNet": ("~10⁶", "0.331(7)", "", "", "", ""),
    "MODNet": ("~10⁶", "0.333(24)", "0.916(7)", "", "0.960(8)", ""),
    "AMMExpress": ("", "0.416(19)", "0.921(3)", "", "0.861(20)", ""),
    "RF-SCM": ("", "0.446(18)", "0.917(6)", "", "0.859(16)", ""),
    "GPTChem": ("~10⁹", "0.454(12)", "0.897(6)", "", "0.776(12)", ""),
    "Dummy": ("0", "1.14(3)", "0.492(13)", "", "0.501(18)", ""),
    "ReLU model": ("~10²", "0.575(36)", "", "", "", ""),
    "Equation": ("~10²", "0.471(23)", "0.873(9)", "", "0.816(14)", ""),
}
_AS_PUBLISHED = "As published: three means"
# Our fits in Table 1, by what they change in the settings.
_VARIANTS: dict[str, dict[str, Any]] = {
    _AS_PUBLISHED: {"method": "equations"},
    "Three variables, taught": {"limits": (("max_variables", 3),)},
    "Default: up to eight variables": {},
}
# Each task's target, and the paper's equation for it.
_SUBJECTS = {
    "expt-gap": (Target(Feature("Band gap", "eV")), "x1*exp(-exp(max(x2, min(x0, x1))))"),
    "expt-is-metal": (
        Target(Feature("Metal"), (False, True)),
        "exp(min(-x0, x2)*exp(-exp(x1/2))*exp(min(x0 + x2, x1 - x2)))",
    ),
    "glass": (Target(Feature("Glass"), (False, True)), "exp((x1 - exp(x0*min(x0, x2)))*exp(-x1))"),
}
_MATBENCH_SEED = 18012019
_CURVE_POINTS = 41


def matbench_folds(y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The five official (train, test) folds of a MatBench task."""
    from sklearn.model_selection import KFold, StratifiedKFold

    splitter = StratifiedKFold if len(np.unique(y)) == 2 else KFold
    return list(splitter(5, shuffle=True, random_state=_MATBENCH_SEED).split(y, y))


def reproduce(progress: Progress | None = None, effort: Effort = "normal") -> Reproduction:
    """Table 1 on MatBench's official folds, each task's equation, and the alloy curves."""
    tasks, done = {name: _load(name) for name in _SUBJECTS}, count(1)
    runs = list(product(tasks, _VARIANTS))
    jobs = [(*run, train) for run in runs for train, _ in matbench_folds(tasks[run[0]].y)]
    jobs += [(name, _AS_PUBLISHED, np.arange(len(rows.y))) for name, rows in tasks.items()]

    def fit(job: tuple[str, str, np.ndarray]) -> EquationPredictor:
        name, variant, train = job
        samples, y = tasks[name].take(train)
        settings = replace(Settings.of(_SUBJECTS[name][0], effort, 0), **_VARIANTS[variant])
        fitted = fit_kind("equation", samples, y, default_groups(samples), settings)
        return cast(EquationPredictor, fitted.predictor)

    def finish(*_: object) -> None:
        if progress:
            progress("Searching for equations", next(done) / len(jobs))

    found = map_processes(fit, jobs, finish)
    fits = {run: found[5 * number : 5 * number + 5] for number, run in enumerate(runs)}
    finals = dict(zip(tasks, found[5 * len(runs) :], strict=True))
    curves = _alloy_curves(finals["expt-gap"], tasks["expt-gap"])
    charts = [
        replace(chart, name=f"{name}_{chart.name}", title=f"{chart.title}, {name}")
        for name, final in finals.items()
        for chart in equation_charts(final, *tasks[name], _SUBJECTS[name][0])
    ]
    return Reproduction(
        "Composition-weighted symbolic regression (Yang Huang and Jingrun Chen, arXiv:2605.02267)",
        [_table_one(tasks, fits), _equations(finals), _alloy_errors(curves)],
        [*charts, _alloy_chart(curves)],
    )


def _load(name: str) -> Labelled:
    frame, dataset = load_dataset(name)
    return Labelled(make_samples(frame[dataset.formula]), frame[dataset.target].to_numpy(float))


def _fractions(samples: Samples) -> np.ndarray:
    assert samples.compositions is not None
    return samples.compositions.dense()


def _compounds(samples: Samples) -> np.ndarray:
    assert samples.compositions is not None
    return compound_keys(samples.compositions)[:, 0]


def fit_relu(rows: Labelled) -> np.ndarray:
    """The weights of max(0, Σcᵢwᵢ), by atomic number, that give the least absolute error."""
    fractions = _fractions(rows.samples)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        sums = fractions @ weights
        errors = np.maximum(sums, 0) - rows.y
        smooth = np.hypot(errors, 0.01)
        return smooth.mean(), (errors / smooth * (sums > 0)) @ fractions / len(sums)

    start = np.linalg.lstsq(fractions, rows.y)[0]
    return np.asarray(minimize(loss, start, jac=True, method="L-BFGS-B").x)


def _relu(weights: np.ndarray, samples: Samples) -> np.ndarray:
    return np.asarray(np.maximum(_fractions(samples) @ weights, 0))


def _table_one(
    tasks: dict[str, Labelled], fits: dict[tuple[str, str], list[EquationPredictor]]
) -> Comparison:
    gaps = tasks["expt-gap"]
    errors = [
        np.mean(abs(_relu(fit_relu(gaps.take(train)), gaps.samples.take(test)) - gaps.y[test]))
        for train, test in matbench_folds(gaps.y)
    ]
    elements = np.count_nonzero(_fractions(gaps.samples).any(axis=0))
    rows: list[tuple[str, ...]] = [
        (name, "paper", *figures) for name, figures in _PUBLISHED.items()
    ]
    rows.append(("ReLU model", "matlens", str(elements), _with_deviation(errors), "", "", "", ""))
    for variant in dict.fromkeys(variant for _, variant in fits):
        cells = [cell for name in tasks for cell in _scores(tasks[name], fits[name, variant])]
        weights = np.mean([p.equation.weight_count for name in tasks for p in fits[name, variant]])
        rows.append((variant, "matlens", f"{weights:.0f}", *cells))
    note = (
        "Means over the five official folds, with the deviation of the last digits in brackets. "
        "The paper's “ROC-AUC” comes from MatBench's table, which computes it from hard labels, so "
        "it is balanced accuracy. Glass, with 71% positives, is cut at that rate."
    )
    table = pd.DataFrame(rows, columns=["Model", "Source", "Weights", *_COLUMNS])
    return Comparison("Table 1: MatBench", table, note)


def _scores(rows: Labelled, predictors: list[EquationPredictor]) -> list[str]:
    """The mean absolute error, or the balanced accuracy and the ROC AUC."""
    folds = []
    for predictor, (train, test) in zip(predictors, matbench_folds(rows.y), strict=True):
        y, values = rows.y[test], predict_rows(predictor, rows.samples.take(test), False)[0]
        classify = len(np.unique(rows.y)) == 2
        result = scores(y, values, classify, class_cut(rows.y[train]))
        folds.append(
            [result[key] for key in ("mae", "balanced_accuracy", "roc_auc") if key in result]
        )
    return [_with_deviation(list(column)) for column in zip(*folds, strict=True)]


def _with_deviation(values: list[float]) -> str:
    return f"{np.mean(values):.3f}({1000 * np.std(values):.0f})"


def _equations(finals: dict[str, EquationPredictor]) -> Comparison:
    lines = [(name, _SUBJECTS[name][1], final.text(False)) for name, final in finals.items()]
    note = (
        "The published method, fitted on all rows. Each x is the mean of a learned element table."
    )
    table = pd.DataFrame(lines, columns=["Task", "The paper's", "matlens"])
    return Comparison("Equations 3 to 5", table, note)


def _alloy_curves(predictor: EquationPredictor, gaps: Labelled) -> pd.DataFrame:
    shares = np.linspace(0, 1, _CURVE_POINTS)
    curves = pd.concat(
        pd.DataFrame(
            {
                "alloy": f"{ternary.end_b}–{ternary.end_a}",
                "x": shares,
                "formula": [ternary.formula(x) for x in shares],
                "reference": ternary.direct_gap(shares),
            }
        )
        for ternary in ternaries().values()
    ).reset_index(drop=True)
    samples = make_samples(curves["formula"])
    trained = dict(zip(_compounds(gaps.samples), gaps.y, strict=True))
    return curves.assign(
        equation=predict_rows(predictor, samples, False)[0],
        relu=_relu(fit_relu(gaps), samples),
        matbench=[trained.get(key, np.nan) for key in _compounds(samples)],
    )


def _alloy_errors(curves: pd.DataFrame) -> Comparison:
    errors = curves[["equation", "relu"]].sub(curves["reference"], axis=0).abs()
    table = errors.groupby(curves["alloy"], sort=False).mean()
    table.loc["all"] = errors.mean()
    names = {"alloy": "Alloy", "equation": "Equation MAE (eV)", "relu": "ReLU model MAE (eV)"}
    note = (
        "Against the direct gaps of Vurgaftman, Meyer and Ram-Mohan, J. Appl. Phys. 89, 5815 "
        "(2001). MatBench's own gaps for some of these compounds differ, above all where the "
        "lowest gap is indirect, and the models follow MatBench."
    )
    return Comparison("Figure 4: III–V alloys", table.reset_index().rename(columns=names), note)


def _alloy_chart(curves: pd.DataFrame) -> Chart:
    caption = (
        "The gap along each alloy, from its first compound (x = 0) to its second. Grey: the direct "
        "gap from published bowing parameters. Rings: rows that both models were fitted on."
    )
    return Chart("iii_v_alloys", "Band gaps of III–V alloys", caption, curves, _alloy_figure)


def _alloy_figure(curves: pd.DataFrame) -> Figure:
    figure, axes = new_figure(3, 6, height=5.0, sharex=True, sharey=True)
    for panel, (name, curve) in zip(axes.flat, curves.groupby("alloy", sort=False), strict=True):
        panel.plot(curve["x"], curve["reference"], color=GREY, label="direct gap")
        panel.plot(curve["x"], curve["relu"], "--", color=ORANGE, label="ReLU model")
        panel.plot(curve["x"], curve["equation"], color=GREEN, label="equation")
        panel.plot(curve["x"], curve["matbench"], "ko", mfc="none", ms=4, label="MatBench")
        panel.set_title(name, size=9)
        panel.set_xticks([0, 1])
    figure.supxlabel("x", size=10)
    figure.supylabel("Band gap (eV)", size=10)
    add_legend(figure)
    return figure
