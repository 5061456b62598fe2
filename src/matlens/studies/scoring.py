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
from matlens.validation.breakdowns import error_by_element, error_by_range, reliability
from matlens.validation.intervals import held_out_intervals
from matlens.validation.scores import class_cut, fold_scores, row_losses, scores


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
    losses = pd.DataFrame({k: row_losses(problem.y, p, target.classify) for k, p in fitted.items()})
    predictions = _predictions(problem, fitted, pooled)
    tables = _breakdowns(problem, predictions, losses)
    tables["comparisons"] = compare_models(losses, problem.grouping.groups, seed)
    tables["learning_curve"] = probe
    if problem.test:
        tables["test_predictions"] = _test_predictions(problem.test, models, target, baseline)
        tables["test_excluded"] = problem.test.excluded
    entries = {
        name: _model_scores(name, predictions, tables.get("test_predictions"), problem)
        for name in fitted
    }
    errors = probe[probe["share"] == 1].set_index("split")["error"]
    # Folds that differ in their share of each class can make the baseline worse than a coin.
    chance = float(problem.y.var()) if target.classify else np.inf
    summary = {
        "format": FORMAT,
        "task": "classification" if target.classify else "regression",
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
    columns = {"row": rows.lines, "fold": problem.folds + 1, "measured": rows.measured}
    columns |= {name: target.to_shown(values) for name, values in fitted.items()}
    non_negative = is_non_negative(rows.measured, target)
    for kind, held in ({} if target.classify else pooled).items():
        ends = held_out_intervals(
            problem.y, held.predictions, held.spreads, problem.folds, non_negative
        )
        columns[f"{kind}_lower"], columns[f"{kind}_upper"] = map(target.to_shown, ends)
    return pd.DataFrame(columns)


def _test_predictions(
    test: Rows, models: dict[str, Model], target: Target, baseline: dict[str, Any]
) -> pd.DataFrame:
    columns = {"row": test.lines, "measured": test.measured}
    for kind, model in models.items():
        estimate = model.estimate(test.samples)
        columns[kind] = estimate["probability" if target.classify else "prediction"].to_numpy()
        for end in () if target.classify else ("lower", "upper"):
            columns[f"{kind}_{end}"] = estimate[end].to_numpy()
    columns[BASELINE] = target.to_shown(baseline["test"])
    columns["in_domain"] = next(iter(models.values())).domain.contains(test.samples)
    return pd.DataFrame(columns)


def _breakdowns(
    problem: Problem, predictions: pd.DataFrame, losses: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    rows = problem.rows
    if problem.target.classify:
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
    target, cuts = problem.target, np.empty(len(predictions))
    for train, test in problem.pairs:
        cuts[test] = class_cut(problem.y[train])

    def of(table: pd.DataFrame) -> dict[str, float]:
        measured, predicted = table["measured"].to_numpy(), table[name].to_numpy()
        if target.classify and table is predictions:
            return fold_scores(measured, predicted, cuts, problem.folds)
        found = scores(measured, predicted, target.classify, class_cut(problem.y))
        if target.log:
            logs = scores(np.log10(measured), np.log10(np.maximum(predicted, 1e-300)), False)
            found |= {f"{key}_log10": value for key, value in logs.items()}
        if f"{name}_lower" in table:
            lower, upper = table[f"{name}_lower"], table[f"{name}_upper"]
            found["coverage"] = float(((lower <= measured) & (measured <= upper)).mean())
            found["interval_width"] = float((upper - lower).mean())
        return found

    test_scores = None if tested is None else of(tested)
    return {"scores": of(predictions), "test_scores": test_scores}


def _describe_table(problem: Problem) -> dict[str, Any]:
    rows, target, grouping = problem.rows, problem.target, problem.grouping
    used, excluded = len(rows.measured), len(rows.excluded)
    return {
        "rows": {"read": used + excluded, "used": used, "excluded": excluded},
        "blank_targets": int((rows.excluded["reason"] == BLANK_TARGET).sum()),
        "target": {
            "column": target.feature.key,
            "unit": target.feature.unit,
            "log": target.log,
            "classes": target.classes and list(target.classes),
        },
        "validation": {
            "folds": len(problem.pairs),
            "groups": len(np.unique(grouping.groups)),
            "held_out": grouping.unseen,
        },
        "inputs": rows.samples.layout.roles.columns,
        "unused_columns": problem.unused,
    }
