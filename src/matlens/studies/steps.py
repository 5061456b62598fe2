"""The tasks of a study. Each is a pure function of the problem, so it can run anywhere."""

from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

from matlens.explain.rules.rule import Rule
from matlens.models.baseline import Simple, fit_baseline, name_baselines
from matlens.models.bounds import fill_bounds
from matlens.models.compact.explanation import Evidence
from matlens.models.contract import Fit, Settings
from matlens.models.fitting import fit_kind
from matlens.models.kinds import KINDS, METHODS
from matlens.models.model import Model, predict_rows, training_rows
from matlens.storage.records import record
from matlens.studies.arithmetic import find_arithmetic
from matlens.studies.diagnostics import probe_table
from matlens.studies.problem import Problem
from matlens.tables.audit.checks import Finding, audit
from matlens.validation.splits import sample_rows, sampled_pairs

PROBE_ROWS = 5000


@record("fold_result")
class FoldResult:
    """Predictions for a fold's held-out rows, and the `Predictor.summary` of what made them."""

    predictions: np.ndarray
    spreads: np.ndarray
    summary: dict[str, Any]


def fit_all_rows(problem: Problem, kind: str, settings: Settings) -> Fit:
    """The fit that is saved."""
    options: dict[str, Any] = {"evidence": True} if _selects(settings) else {}
    if options and (test := problem.test) and not settings.multiclass:
        options["test"] = test.samples.matrix, problem.target.to_fitted(test.measured)
    return _fit(problem, kind, settings, np.arange(len(problem.y)), **options)


def fit_fold(problem: Problem, kind: str, settings: Settings, fold: int) -> FoldResult:
    """The whole procedure, on one fold's training rows alone."""
    train, test = problem.pairs[fold]
    predictor = _fit(problem, kind, replace(settings, final=False), train).predictor
    held_out = problem.rows.samples.take(test)
    predictions, spreads = predict_rows(predictor, held_out, not settings.classify)
    return FoldResult(predictions, spreads, predictor.summary(settings.log))


def predict_left_out(
    problem: Problem, kind: str, settings: Settings, rows: np.ndarray
) -> np.ndarray:
    """Predictions for some rows, by the whole procedure on all the others."""
    others = np.delete(np.arange(len(problem.y)), rows)
    predictor = _fit(problem, kind, replace(settings, final=False), others).predictor
    return predict_rows(predictor, problem.rows.samples.take(rows), False)[0]


def score_baseline(problem: Problem) -> dict[str, Any]:
    """The baseline's out-of-fold ``predictions``, ``description`` and ``test`` predictions."""
    samples, y, groups = problem.rows.samples, problem.y, problem.grouping.groups
    target, sides = problem.target, problem.rows.sides

    def fit(rows: np.ndarray) -> Simple:
        part = samples.take(rows)
        filled = fill_bounds(part, y[rows], sides[rows], target.log)
        return fit_baseline(part, filled, groups[rows], target.classify, len(target.multiclass))

    predictions, names = (
        np.zeros((len(y), len(target.multiclass)) if target.multiclass else len(y)),
        [],
    )
    for train, test in problem.pairs:
        name, predict = fit(train)
        predictions[test] = predict(samples.take(test))
        names.append(name)
    description, tested = name_baselines(names), None
    if problem.test:
        name, predict = fit(np.arange(len(y)))
        tested = predict(problem.test.samples)
        description += f" (for the test table, {name})" * (name != description)
    return {"predictions": predictions, "description": description, "test": tested}


def audit_rows(problem: Problem) -> tuple[Finding, ...]:
    """What is wrong with the data."""
    rows = problem.rows.reordered(np.argsort(problem.rows.lines))
    findings = audit(
        rows.frame,
        rows.samples,
        rows.measured,
        target=problem.target.feature,
        classify=problem.target.classify,
        unused=problem.unused,
        lines=rows.lines,
        test_samples=problem.test.samples if problem.test else None,
    )
    findings = [*findings, *find_arithmetic(problem)]
    return tuple(sorted(findings, key=lambda finding: not finding.serious))


def probe(problem: Problem, settings: Settings) -> pd.DataFrame:
    """The random-split comparison and the learning curve, on a bounded sample of rows."""
    rows = sample_rows(len(problem.y), PROBE_ROWS, settings.seed)
    samples, pairs = problem.rows.samples.take(rows), sampled_pairs(problem.pairs, rows)
    groups = problem.grouping.groups[rows]
    tables = [
        probe_table(samples, part.y[rows], groups, pairs, settings.classify, settings.seed)
        for part in problem.by_class()
    ]
    # The Brier score of several classes is the sum of each one's.
    return tables[0].assign(error=sum(table["error"] for table in tables))


def design_rules(problem: Problem) -> tuple[Rule, ...]:
    """Thresholds that the table bears out. No model has a part in them."""
    from matlens.explain.rules.cases import Cases
    from matlens.explain.rules.stating import find_rules, row_names

    rows, grouping = problem.rows, problem.grouping
    cases = Cases.of(rows.samples, rows.measured, grouping.groups, problem.target)
    formulas = training_rows(rows.frame, rows.samples, rows.measured).formulas
    names = row_names(rows.samples, formulas, rows.lines)
    return find_rules(cases, rows.samples, grouping, problem.pairs, names)


def explain_model(problem: Problem, model: Model, settings: Settings, place: int) -> Evidence:
    """A model's importances; of several classes, for the one at ``place``."""
    problem, model = problem.by_class()[place], model.by_class()[place]
    settings = replace(settings, multiclass=())
    rows, groups = problem.rows, problem.grouping.groups
    evidence: Evidence = resolve_name(KINDS[model.kind].explanation)(
        model, rows.samples, rows.measured, groups, problem.pairs, settings
    )
    # As in predictions.csv, a row goes by its line.
    for table in (evidence.tables["shapley"], evidence.tables["dependence"]):
        table["row"] = rows.lines[table["row"]]
    return evidence


def find_drivers(problem: Problem, settings: Settings) -> pd.DataFrame:
    """What recurs in the compact model's selection, whether or not that model is fitted.

    With several classes, each has its own, against the rest.
    """
    from matlens.selection.recurring.descriptors import MOST_DESCRIPTORS, recurring_descriptors

    most = dict(settings.limits).get("max_features", MOST_DESCRIPTORS)
    options = settings.classify, settings.effort, settings.seed, most, settings.work

    def of(part: Problem) -> pd.DataFrame:
        rows, groups = part.rows, part.grouping.groups
        y = fill_bounds(rows.samples, part.y, rows.sides, settings.log)
        return recurring_descriptors(rows.samples, y, groups, *options).drivers()

    each = [of(part) for part in problem.by_class()]
    if not (names := problem.target.multiclass):
        return each[0]
    return pd.concat(each, keys=names, names=["class"]).reset_index("class").reset_index(drop=True)


def _selects(settings: Settings) -> bool:
    return bool(settings.method) and METHODS[settings.method].selects


def _fit(problem: Problem, kind: str, settings: Settings, rows: np.ndarray, **options: Any) -> Fit:
    if _selects(settings):
        rows = rows[np.argsort(problem.rows.lines[rows])]
    samples, groups = problem.rows.samples.take(rows), problem.grouping.groups[rows]
    y, sides = problem.y[rows], problem.rows.sides[rows]
    return fit_kind(kind, samples, y, groups, settings, sides, **options)
