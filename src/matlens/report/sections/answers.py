"""The first things that a reader wants to know, in plain words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from matlens.models.model import Model
from matlens.report.figures.chart import with_unit
from matlens.report.results import Results
from matlens.report.sections.by_kind import SECTIONS, model_size
from matlens.report.sections.model_sections import error_key
from matlens.spelling import option
from matlens.tables.audit.findings import named
from matlens.tables.inputs.target import Target, may_be_codes
from matlens.validation.scores import class_cut
from matlens.wording import amount, counted, listed

_MOST_NAMES = 8


@dataclass(frozen=True)
class Answers:
    """Sentences for the top of the report and for the terminal."""

    choice: str
    accuracy: str
    drivers: str
    headlines: list[str]
    data: str
    rows: str
    columns: str
    score_table: pd.DataFrame


def answer(results: Results, models: dict[str, Model]) -> Answers:
    """Which model to use, how wrong it will be, what drives it and what is wrong with the data."""
    return Answers(
        _assumption(results) + _choice(results, models),
        _accuracy(results),
        _drivers(results),
        [line(results, m) for kind, m in models.items() if (line := SECTIONS[kind].headline)],
        _data(results),
        _rows(results),
        _columns(results),
        _score_table(results, models),
    )


def random_split_sentence(results: Results) -> str:
    """How much better a random split would have looked."""
    if results.summary["split"] == "random":
        return "Random folds flatter a model, as near-copies of a row can be in its training data."
    gain = 1 - results.summary["random_split_error_ratio"]
    if gain < 0.03:
        return "A random split would have looked no better, judging by a quick forest."
    return f"A random split would have shown {gain:.0%} less error, judging by a quick forest."


def error_text(results: Results, scores: dict[str, Any]) -> str:
    """The error on which the verdict rests, in the target's terms."""
    target = results.target
    if target.classify:
        # The verdict rests on this score, with which ROC AUC can disagree.
        return f"Brier score {scores['brier']:.3f}"
    if target.log:
        return f"a factor of {10 ** scores['mae_log10']:.3g}"
    return amount(scores["mae"], target.feature.unit)


def _assumption(results: Results) -> str:
    """A sentence to stand before all others, where numbers were regressed that may be classes."""
    target, values = results.target, np.unique(results.training.measured)
    told = "task" in results.summary["options"]
    if told or target.classify or not may_be_codes(results.training.measured):
        return ""
    return (
        f"{target.feature.name} has only the whole numbers {listed([*map(amount, values)], 10)}, "
        f"which were assumed to be amounts. If they are classes, give {option('task', 'classes')}. "
    )


def _choice(results: Results, models: dict[str, Model]) -> str:
    summary = results.summary
    chosen, best, baseline = summary["recommended"], summary["most_accurate"], summary["baseline"]
    errors = {
        name: error_text(results, entry["scores"]) for name, entry in summary["models"].items()
    }
    if not summary["beats_baseline"]:
        return (
            f"No model beats the baseline, {baseline['description']} "
            f"({error_text(results, baseline['scores'])}), by a clear margin. The {chosen} "
            f"model ({errors[chosen]}) is the one to try, but these rows do not show that it helps."
        )
    use = f"Use the {chosen} model ({model_size(results, models[chosen])})."
    if len(models) == 1:
        return f"{use} It beats the baseline, {baseline['description']}."
    if chosen != best:
        upper = results.tables["comparisons"].set_index(["model", "other"])["upper"]
        caution = f" But unlike the {best} model, it is not clearly better than the baseline."
        return (
            f"{use} It is easier to read than the {best} model and not significantly less accurate "
            f"({errors[chosen]} against {errors[best]})."
            + caution
            * bool(upper[chosen, "baseline"] >= 0)
        )
    simpler = list(models)[: list(models).index(chosen)]
    if not simpler:
        return f"{use} It is both the easiest to read and the most accurate."
    others = listed([f"{errors[name]} for the {name} model" for name in simpler])
    return f"{use} Readability costs accuracy here: {errors[chosen]}, against {others}."


def _accuracy(results: Results) -> str:
    summary = results.summary
    entry, unseen = summary["models"][summary["recommended"]], summary["validation"]["held_out"]
    scores, baseline = entry["scores"], summary["baseline"]["scores"]
    if classes := results.target.classes:
        text = (
            f"On unseen {unseen} it is right {scores['balanced_accuracy']:.0%} of the time, "
            f"counting {'all' if classes[2:] else 'both'} classes alike (ROC AUC "
            f"{scores['roc_auc']:.3f}); the baseline, {baseline['balanced_accuracy']:.0%}."
        )
        cut = class_cut(results.training.measured, len(classes))
        if np.ptp(cut):
            text += (
                " As the classes are uneven, it calls the one whose probability is the greatest "
                "multiple of its share of the training rows."
            )
        elif len(classes) == 2 and cut != 0.5:
            text += f" As one class is rare, it says “{classes[1]}” above a chance of {cut:.0%}."
    else:
        text = (
            f"On unseen {unseen} it is off by {error_text(results, scores)} on average; the "
            f"baseline, by {error_text(results, baseline)}. Its 90% intervals held "
            f"{scores['coverage']:.0%} of the measured values."
        )
        if bounded := int(np.count_nonzero(results.training.sides)):
            text += (
                f" That counts {counted(bounded, 'bound')}, on whose right side a prediction has "
                "no error."
            )
    if entry["test_scores"]:
        tested = entry["test_scores"]
        # A test table of one class has no ROC AUC.
        has_auc = not pd.isna(tested.get("roc_auc"))
        score = f"ROC AUC {tested['roc_auc']:.3f}" if has_auc else error_text(results, tested)
        text += f" On the test table: {score}."
    if known := summary["known_group"]:
        key = error_key(results.target)
        seen, same = (error_text(results, {key: known[n]}) for n in ("error", "error_unseen"))
        group = "system" if summary["split"] == "system" else "group"
        text += (
            f" For a new composition within a known {group}: {seen} (on "
            f"{counted(known['rows'], 'row')}, which get {same} with their {group} unseen)."
        )
    return text + f" {random_split_sentence(results)}" * (summary["split"] == "random")


def _drivers(results: Results) -> str:
    if not (
        clauses := [
            _driver_clause(part) for part in results.by_class() if len(part.tables["drivers"])
        ]
    ):
        if not results.summary["beats_baseline"]:
            return "No driver can be named, as no model beat the baseline."
        return "No descriptor acts in one direction firmly enough to be named as a driver."
    text = "On the whole, " + "; ".join(clauses)
    firm = " Each recurs, with its sign, in most halves of the groups." * (
        "recurrence" in results.tables["drivers"]
    )
    return f"{text}. In brackets is the typical effect, with the other descriptors fixed.{firm}"


def _driver_clause(results: Results) -> str:
    target, table = results.target, results.tables["drivers"]

    def driver(name: str, size: float, trend: float) -> str:
        effect = f"{100 * size:.2g} points" if target.classify else _in_unit(target, size)
        shown = f"“{name}”" if " is " in name else name
        return f"{'rises' if trend > 0 else 'falls'} with {shown} ({effect})"

    subject = f"the chance of “{target.classes[1]}”" if target.classes else target.feature.name
    rows = table[["feature", "importance", "trend"]].itertuples(index=False)
    return f"{subject} {listed([driver(*row) for row in rows])}"


def _in_unit(target: Target, size: float) -> str:
    """A change on the fitted scale, in the user's terms."""
    if target.log:
        return f"a factor of {amount(float(np.exp(size)))}"
    return amount(size, target.feature.unit)


def _rows(results: Results) -> str:
    rows, blank = results.summary["rows"], results.summary["blank_targets"]
    if not rows["excluded"]:
        return f"All {rows['used']:,} rows were used."
    reasons = [
        f"{count:,} {why}"
        for count, why in ((blank, "with a blank target"), (rows["excluded"] - blank, "unusable"))
        if count
    ]
    return (
        f"{rows['used']:,} of {rows['read']:,} rows were used; excluded.csv lists the others "
        f"({', '.join(reasons)})."
    )


def _data(results: Results) -> str:
    findings = results.findings
    if not findings:
        return f"{_rows(results)} The audit found nothing to mend."
    others = listed(
        [finding.title[0].lower() + finding.title[1:] for finding in findings[1:4]] or [""]
    )
    return f"{_rows(results)} {findings[0].text}" + (f" See also: {others}." if others else "")


def _columns(results: Results) -> str:
    inputs, unused = results.summary["inputs"], results.summary["unused_columns"]
    text = f"Inputs: {listed(list(map(named, inputs)), _MOST_NAMES)}."
    text = " ".join([text, *results.samples.layout.describe("basis" in results.summary["options"])])
    if unused:
        names = listed(list(map(named, unused)), 4 * _MOST_NAMES)
        text += f" Not used: {names}. Name any that is a condition, and no result, with "
        text += f"{option('feature')}."
    return text


def _score_table(results: Results, models: dict[str, Model]) -> pd.DataFrame:
    summary, unit = results.summary, results.target.feature.unit
    headers = {
        "roc_auc": "ROC AUC",
        "balanced_accuracy": "Balanced accuracy",
        "brier": "Brier score",
        "mae_log10": "MAE (decades)",
        "mae": with_unit("MAE", unit),
        "rmse": with_unit("RMSE", unit),
        "r2": "R²",
    }
    if results.target.log:
        headers |= {"r2_log10": "R² of logarithm"}
        del headers["r2"], headers["rmse"]
    lines = []
    for name, entry in {**summary["models"], "baseline": summary["baseline"]}.items():
        scores, tested = entry["scores"], entry["test_scores"] or {}
        line = {
            "Model": name.title() + "\N{NO-BREAK SPACE}★" * (name == summary["recommended"]),
            "Made of": model_size(results, models[name])
            if name in models
            else entry["description"],
            **{
                header: _score(key, scores[key]) for key, header in headers.items() if key in scores
            },
        }
        if not results.target.classify:
            line["In 90% interval"] = f"{scores['coverage']:.0%}" if "coverage" in scores else ""
        for key in [key for key in headers if key in tested][:2]:
            line[f"Test {headers[key]}"] = _score(key, tested[key])
        lines.append(line)
    return pd.DataFrame(lines)


def _score(key: str, value: float) -> str:
    if pd.isna(value):
        return ""
    text = amount(value) if key in ("mae", "rmse") or abs(value) > 100 else f"{value:.3f}"
    return text.replace("-", "−", text.startswith("-"))
