"""The course of a study: fit every model in every fold, then gather the evidence."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from matlens.explain.rules.rule import rules_table
from matlens.models.contract import HeldOut, Settings
from matlens.models.kinds import KINDS, import_kinds
from matlens.models.model import Model, assemble_model, training_rows
from matlens.parallel import Progress
from matlens.report.results import Results
from matlens.spelling import option
from matlens.studies import steps
from matlens.studies.known_groups import KNOWN_GROUP_COST, known_group_error, known_group_tasks
from matlens.studies.options import Options
from matlens.studies.problem import BLANK_TARGET, Problem
from matlens.studies.scoring import score_study
from matlens.studies.tasks import Runner, Task
from matlens.tables.reading.cells import to_numbers
from matlens.wording import counted, listed

# On the scale of `Kind.cost`.
_EXPLANATION_COST = 0.7
_AUDIT, _BASELINE, _PROBE = "Audit of the table", "Baseline", "Random split and learning curve"
_EXPLANATION, _DRIVERS, _RULES = "Explanations", "Main drivers", "Design rules"
_FOUND = ("expression", "statement", "term_forms", "features")


def run_study(
    problem: Problem,
    options: Options,
    provenance: dict[str, Any],
    checkpoints: Path | None,
    client: Any,
    progress: Progress | None,
) -> tuple[Results, dict[str, Model]]:
    """The results and the final models. ``provenance`` goes into the summary as it is."""
    as_typed, order, problem = problem.rows, np.argsort(problem.order), problem.in_canonical_order()
    settings = Settings.of(problem.target, options.effort, options.seed)
    settings = replace(settings, method=options.method or "", limits=options.limits)
    # Checkpoints hold fits, and are read before anything is fitted.
    import_kinds(options.kinds)
    tasks = _tasks(problem, options.kinds, settings)
    total_cost = sum(task.cost for task in tasks) + _EXPLANATION_COST + KNOWN_GROUP_COST
    runner = Runner(problem, settings, total_cost, checkpoints, client, progress)
    done = runner.run(tasks)

    rows, groups = problem.rows, problem.grouping.groups
    training = training_rows(rows.frame, rows.samples, rows.measured, rows.sides)
    folds = {kind: [done[name] for name in _fold_names(problem, kind)] for kind in options.kinds}
    fits = {kind: done[_final_name(kind)] for kind in options.kinds}
    pooled = {kind: _pool(problem, folds[kind]) for kind in options.kinds}
    models: dict[str, Model] = {
        kind: assemble_model(
            kind, fit, rows.samples, groups, problem.target, training, pooled[kind]
        )
        for kind, fit in fits.items()
    }
    details: dict[str, Any] = {kind: fit.details for kind, fit in fits.items()}
    notes = (*_notes(problem), *(note for fit in fits.values() for note in fit.notes))
    summary, predictions, tables = score_study(
        problem, models, pooled, done[_BASELINE], done[_PROBE], options.seed
    )
    chosen = summary["recommended"]
    refits, explanations = (
        known_group_tasks(problem, chosen, settings),
        _explaining(models, settings),
    )
    done |= runner.run(refits + explanations)
    known = [done[task.name] for task in refits]
    summary["known_group"] = known_group_error(problem, settings, known, pooled[chosen].predictions)
    parts = [{"explanation": done[task.name]} for task in explanations]
    notes += tuple(dict.fromkeys(note for part in parts for note in part["explanation"].notes))
    parts = parts or [{} for _ in problem.by_class()]
    if problem.target.multiclass:
        details["classes"] = [
            part | {kind: fit.details["classes"][place] for kind, fit in fits.items()}
            for place, part in enumerate(parts)
        ]
    else:
        details |= parts[0]
    details["rules"], summary["rules"] = done[_RULES], [rule.summary() for rule in done[_RULES]]
    found = (fit.drivers for fit in fits.values() if fit.drivers is not None)
    drivers = done[_DRIVERS] if _DRIVERS in done else next(found)
    # What no model can use on unseen groups may be the luck of many descriptors.
    tables["drivers"] = drivers[: None if summary["beats_baseline"] else 0]
    summary["drivers"] = list(dict.fromkeys(tables["drivers"]["feature"]))
    tables["design_rules"] = rules_table(done[_RULES])
    for kind, entry in summary["models"].items():
        _add_folds(entry, [fold.summary for fold in folds[kind]])
    findings = done[_AUDIT]
    summary |= {"audit": [finding.text for finding in findings], "notes": list(notes), **provenance}
    results = Results(
        summary,
        problem.target,
        as_typed.samples,
        training_rows(as_typed.frame, as_typed.samples, as_typed.measured, as_typed.sides),
        groups[order],
        predictions.iloc[order].reset_index(drop=True),
        rows.excluded,
        findings,
        tables,
        details,
        notes,
    )
    return results, models


def _add_folds(entry: dict[str, Any], folds: list[dict[str, Any]]) -> None:
    """Give a model's entry in results.json, and each class's in it, what the folds found."""
    for name, own in entry.get("classes", {}).items():
        _add_folds(own, [fold["classes"][name] for fold in folds])
    entry["folds"] = [{key: fold[key] for key in _FOUND if key in fold} for fold in folds]


def _explaining(models: dict[str, Model], settings: Settings) -> list[Task]:
    """A task for each of `Model.by_class`, of the first kind that has an explanation."""
    model = next((model for kind, model in models.items() if KINDS[kind].explanation), None)
    if model is None:
        return []
    endings = [f" of {name}" for name in model.target.multiclass] or [""]
    cost = _EXPLANATION_COST / len(endings)
    return [
        Task(_EXPLANATION + ending, cost, steps.explain_model, (model, settings, place))
        for place, ending in enumerate(endings)
    ]


def _tasks(problem: Problem, kinds: list[str], settings: Settings) -> list[Task]:
    tasks = [
        Task(_AUDIT, 0.1, steps.audit_rows),
        Task(_BASELINE, 0.2, steps.score_baseline),
        Task(_RULES, 2.0, steps.design_rules),
        Task(_PROBE, 0.5, steps.probe, (settings,), repeats=True),
    ]
    if settings.method or settings.multiclass or not any(KINDS[kind].drivers for kind in kinds):
        tasks.append(Task(_DRIVERS, 0.6, steps.find_drivers, (settings,), repeats=True))
    for kind in kinds:
        cost = KINDS[kind].cost
        tasks.append(Task(_final_name(kind), 1.2 * cost, steps.fit_all_rows, (kind, settings)))
        tasks += [
            Task(name, cost, steps.fit_fold, (kind, settings, fold), repeats=True)
            for fold, name in enumerate(_fold_names(problem, kind))
        ]
    return tasks


def _final_name(kind: str) -> str:
    return f"{kind.title()} model, all rows"


def _fold_names(problem: Problem, kind: str) -> list[str]:
    count = len(problem.pairs)
    return [f"{kind.title()} model, fold {fold + 1} of {count}" for fold in range(count)]


def _pool(problem: Problem, folds: list[steps.FoldResult]) -> HeldOut:
    """Out-of-fold predictions, in the order of the rows."""
    order = np.argsort(np.concatenate([test for _, test in problem.pairs]))
    return HeldOut(
        np.arange(len(order)),
        np.concatenate([fold.predictions for fold in folds])[order],
        np.concatenate([fold.spreads for fold in folds])[order],
    )


def _notes(problem: Problem) -> list[str]:
    target, measured = problem.target, problem.rows.measured
    notes = [problem.grouping.note] if problem.grouping.note else []
    unusable = problem.rows.excluded[problem.rows.excluded["reason"] != BLANK_TARGET]
    if len(unusable):
        line, reason = unusable.iloc[0]
        notes.append(f"The first unusable row is on line {line}: {reason.removesuffix('.')}.")
    if target.set_aside:
        names = listed([f"“{label}”" for label in target.set_aside], 10)
        notes.append(f"Set aside as too rare to learn, and so never predicted: {names}.")
    if (sides := problem.rows.sides).any():
        counts = [
            f"{(sides == side).sum():,} {way}"
            for side, way in ((-1, "below"), (1, "above"))
            if side in sides
        ]
        has_zeros = target.log and 0 in to_numbers(problem.rows.frame[target.feature.key])[0]
        zeros = f" A zero counts as below {target.least_positive:.3g}." * has_zeros
        notes.append(f"Rows used as bounds: {listed(counts)} a limit.{zeros}")
    if target.log:
        notes.append(
            f"The target runs from {measured.min():.3g} to {measured.max():.3g}, and the models "
            "were fitted to its logarithm; predictions stay in its unit. "
            f"{option('log_target', False)} turns that off."
        )
    if problem.test and len(problem.test.excluded):
        notes.append(
            f"The test scores leave out {counted(len(problem.test.excluded), 'row')}; "
            "tables/test_excluded.csv gives the reasons."
        )
    if len(measured) > steps.PROBE_ROWS:
        notes.append(
            "The random-split comparison and the learning curve use a sample of "
            f"{steps.PROBE_ROWS:,} rows."
        )
    return notes
