"""From out-of-fold predictions to a study's scores and tables."""

from typing import Any

import numpy as np
import pandas as pd

from matlens.models.contract import HeldOut
from matlens.models.model import Model, is_non_negative
from matlens.storage.file_format import FORMAT
from matlens.studies.problem import BLANK_TARGET, Problem, Rows
from matlens.studies.verdict import BASELINE, compare_models, recommend
from matlens.tables.inputs.target import Target
from matlens.tables.reading.bound_cells import bound_signs
from matlens.validation.breakdowns import (
    class_breakdowns,
    error_by_element,
    error_by_range,
    probability_columns,
    reliability,
)
from matlens.validation.intervals import held_out_intervals
from matlens.validation.scores import (
    called_classes,
    class_cut,
    credit_bounds,
    fold_scores,
    scores,
    summed_losses,
)


def score_study(
    problem: Problem,
    models: dict[str, Model],
    pooled: dict[Any, HeldOut],
    baseline: dict[str, Any],
    probe: pd.DataFrame,
    seed: int,
) -> tuple[dict[str, Any], pd.DataFrame, dict[str, pd.DataFrame]]:
    """The content of results.json, predictions.csv and tables/."""
    target = problem.target
    fitted = {kind: held.predictions for kind, held in pooled.items()}
    fitted[BASELINE] = baseline["predictions"]
    # With a log target, models are compared on the logarithm, where every row counts alike.
    scored = {k: credit_bounds(problem.y, problem.rows.sides, p) for k, p in fitted.items()}
    losses = pd.DataFrame(
        {k: summed_losses(problem.y, p, target.classify) for k, p in scored.items()}
    )
    predictions = _predictions(problem, fitted, pooled)
    tables = _breakdowns(problem, predictions, losses)
    tables["comparisons"] = compare_models(losses, problem.grouping.groups, seed)
    tables["learning_curve"] = probe
    if problem.test:
        tables["test_predictions"] = _test_predictions(problem.test, models, baseline)
        tables["test_excluded"] = problem.test.excluded
    entries = {
        name: _model_scores(name, predictions, tables.get("test_predictions"), problem)
        for name in fitted
    }
    errors = probe[probe["share"] == 1].set_index("split")["error"]
    # Folds that differ in their share of each class can make the baseline worse than a coin.
    chance = sum(float(part.y.var()) for part in problem.by_class()) if target.classify else np.inf
    summary = {
        "format": FORMAT,
        "task": "classification" if target.classify else "regression",
        "classes": target.classes and list(target.classes),
        "split": problem.grouping.kind,
        **recommend(losses, tables["comparisons"], chance),
        **_describe_table(problem),
        "models": {
            kind: entries[kind] | model.predictor.summary(target.log)
            for kind, model in models.items()
        },
        "baseline": {"description": baseline["description"], **entries[BASELINE]},
        "random_split_error_ratio": errors["random"] / errors["study"] if errors["study"] else 1.0,
    }
    return summary, predictions, tables


def _predictions(
    problem: Problem, fitted: dict[str, np.ndarray], pooled: dict[str, HeldOut]
) -> pd.DataFrame:
    rows, target = problem.rows, problem.target
    columns = {"row": rows.lines, "fold": problem.folds + 1, **_measured_columns(rows, target)}
    for name, values in fitted.items():
        columns |= _model_columns(name, target.to_shown(values), target, _fold_cuts(problem))
    non_negative = is_non_negative(rows.measured, rows.sides, target)
    for kind, held in ({} if target.classify else pooled).items():
        ends = held_out_intervals(
            problem.y, held.predictions, held.spreads, problem.folds, non_negative, rows.sides
        )
        columns[f"{kind}_lower"], columns[f"{kind}_upper"] = map(target.to_shown, ends)
    return pd.DataFrame(columns)


def _test_predictions(
    test: Rows, models: dict[str, Model], baseline: dict[str, Any]
) -> pd.DataFrame:
    target = next(iter(models.values())).target
    columns = {"row": test.lines, **_measured_columns(test, target)}
    for kind, model in models.items():
        columns |= _model_columns(kind, model.predict(test.samples), target, target.cut)
        if not target.classify:
            estimate = model.estimate(test.samples)
            columns |= {f"{kind}_{end}": estimate[end].to_numpy() for end in ("lower", "upper")}
    columns |= _model_columns(BASELINE, target.to_shown(baseline["test"]), target, target.cut)
    columns["in_domain"] = next(iter(models.values())).domain.contains(test.samples)
    return pd.DataFrame(columns)


def _measured_columns(rows: Rows, target: Target) -> dict[str, np.ndarray]:
    measured = target.labels(rows.measured) if target.multiclass else rows.measured
    return {"measured": measured} | ({"bound": bound_signs(rows.sides)} if rows.sides.any() else {})


def _model_columns(
    name: str, values: np.ndarray, target: Target, cut: float | np.ndarray
) -> dict[str, np.ndarray]:
    """The predictions; of several classes, the one that is called and then each probability."""
    if not target.multiclass:
        return {name: values}
    each = dict(zip(probability_columns(name, target.multiclass), values.T, strict=True))
    return {name: target.labels(called_classes(values, cut)), **each}


def _fold_cuts(problem: Problem) -> np.ndarray:
    """The cut for each row, from the rows that its model was trained on."""
    if not (classes := problem.target.classes):
        return np.zeros(len(problem.y))
    cuts = np.empty((len(problem.y), *np.shape(class_cut(problem.y, len(classes)))))
    for train, test in problem.pairs:
        cuts[test] = class_cut(problem.y[train], len(classes))
    return cuts


def _breakdowns(
    problem: Problem, predictions: pd.DataFrame, losses: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    rows = problem.rows
    if names := problem.target.multiclass:
        tables = class_breakdowns(
            predictions, list(losses), problem.target.labels(np.arange(len(names)))
        )
    elif problem.target.classify:
        shown = predictions[losses.columns.drop(BASELINE)]
        tables = {"reliability": reliability(rows.measured, shown)}
    else:
        tables = {"error_by_range": error_by_range(rows.measured, losses)}
    if rows.samples.compositions is not None:
        tables["error_by_element"] = error_by_element(rows.samples.compositions, losses)
    return tables


def _model_scores(
    name: str, predictions: pd.DataFrame, tested: pd.DataFrame | None, problem: Problem
) -> dict[str, Any]:
    target = problem.target

    def of(table: pd.DataFrame, rows: Rows) -> dict[str, float]:
        measured, columns = rows.measured, probability_columns(name, target.multiclass)
        predicted = credit_bounds(measured, rows.sides, table[columns or name].to_numpy())
        if target.classify and table is predictions:
            return fold_scores(measured, predicted, _fold_cuts(problem), problem.folds)
        cut = class_cut(problem.y, len(target.classes)) if target.classes else 0.5
        found = scores(measured, predicted, target.classify, cut)
        if target.log:
            logs = scores(np.log10(measured), np.log10(np.maximum(predicted, 1e-300)), False)
            found |= {f"{key}_log10": value for key, value in logs.items()}
        if f"{name}_lower" in table:
            lower, upper = table[f"{name}_lower"], table[f"{name}_upper"]
            # An interval holds a bound if it reaches the right side of the limit.
            held = ((lower <= measured) | (rows.sides > 0)) & (
                (measured <= upper) | (rows.sides < 0)
            )
            found["coverage"] = float(held.mean())
            found["interval_width"] = float((upper - lower).mean())
        return found

    test_scores = None if tested is None or problem.test is None else of(tested, problem.test)
    return {"scores": of(predictions, problem.rows), "test_scores": test_scores}


def _describe_table(problem: Problem) -> dict[str, Any]:
    rows, target, grouping = problem.rows, problem.target, problem.grouping
    used, excluded = len(rows.measured), len(rows.excluded)
    return {
        "rows": {"read": used + excluded, "used": used, "excluded": excluded},
        "bounds": {"below": int((rows.sides < 0).sum()), "above": int((rows.sides > 0).sum())},
        "blank_targets": int((rows.excluded["reason"] == BLANK_TARGET).sum()),
        "target": {
            "column": target.feature.key,
            "unit": target.feature.unit,
            "log": target.log,
            "classes": target.classes and list(target.classes),
            "set_aside": list(target.set_aside),
        },
        "validation": {
            "folds": len(problem.pairs),
            "groups": len(np.unique(grouping.groups)),
            "held_out": grouping.unseen,
        },
        "inputs": rows.samples.layout.roles.columns,
        "unused_columns": problem.unused,
    }
