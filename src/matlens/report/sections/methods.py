"""A methods paragraph written from the run, and what to cite."""

import numpy as np

from matlens.models.model import Model
from matlens.report.results import Results
from matlens.report.sections.by_kind import SECTIONS
from matlens.wording import counted, listed

_ELEMENT_DATA = "Element data: pymatgen. Ong et al., Comput. Mater. Sci. 68, 314 (2013)."
_CONFORMAL = "Conformal intervals: Lei et al., J. Am. Stat. Assoc. 113, 1094 (2018)."
_RADII = "Ionic radii: Shannon, Acta Crystallogr. A 32, 751 (1976)."


def methods_paragraph(results: Results, models: dict[str, Model]) -> str:
    """What was done, in the form that a paper's methods section takes."""
    summary, target, layout = results.summary, results.target, results.samples.layout
    validation = summary["validation"]
    if target.multiclass:
        task = f"which of {len(target.multiclass)} classes {target.feature.name} is"
    elif target.classes:
        task = f"the probability that {target.feature.name} is “{target.classes[1]}”"
    else:
        task = "the logarithm of " * target.log + target.feature.label
    sentences = [
        f"We modelled {task} with matlens {summary['versions']['matlens']} (effort "
        f"{summary['options']['effort']}, seed {summary['seed']}), on {summary['rows']['used']:,} "
        f"of the table's {summary['rows']['read']:,} rows.",
        _inputs(results),
        *(_model(results, model) for model in models.values()),
        f"Errors are pooled over {validation['folds']}-fold cross-validation that held out "
        f"{validation['held_out']} ({counted(validation['groups'], 'group')}); filling, scaling, "
        "selection and tuning were repeated within each training set, and the final models were "
        "refitted on all rows.",
    ]
    if summary["split"] == "system":
        dopants = " and dopants" * bool(layout.roles.dopants)
        sentences.append(
            f"A row's system is its set of elements, without those under 2 at.%{dopants}."
        )
    if bounded := np.count_nonzero(results.training.sides):
        sentences.append(
            f"In each training set, bounded rows ({bounded:,} in all) were given their expected "
            "values under a censored Gaussian-process regression; in scoring, a prediction on the "
            "right side of a bound had no error."
        )
    if not target.classify:
        sentences.append(
            "The 90% intervals are conformal, calibrated on the out-of-fold residuals and scaled "
            "by each model's own uncertainty; their coverage was measured leaving one fold out."
        )
    sentences.append(
        f"The baseline was {summary['baseline']['description']}, the best on inner folds of a "
        "constant, a line on one input and a typical value per category. Models were compared by a "
        "paired bootstrap over groups."
    )
    return " ".join(sentences)


def citations(results: Results, models: dict[str, Model]) -> list[str]:
    """The works that this run drew on."""
    summary, roles = results.summary, results.samples.layout.roles
    return [
        f"Software: matlens {summary['versions']['matlens']}.",
        *([f"Data: {summary['credit']}."] if summary["credit"] else []),
        *([_ELEMENT_DATA, _RADII] if roles.has_composition else []),
        *(citation for kind in models for citation in SECTIONS[kind].citations),
        *([] if results.target.classify else [_CONFORMAL]),
    ]


def _inputs(results: Results) -> str:
    layout = results.samples.layout
    parts = [feature.name for feature in layout.numbers] + [c.name for c in layout.categories]
    if layout.descriptors:
        source = "host and its dopants" if layout.roles.dopants else "composition"
        parts.insert(0, f"{len(layout.descriptors)} descriptors of the {source}")
    alloy = layout.roles.alloy
    basis = f" The table's amounts were read as {alloy.measure}." if alloy else ""
    sites = f" {layout.sites.describe()}" if layout.sites else ""
    return f"The candidate inputs were {listed(parts, 12)}.{basis}{sites}"


def _model(results: Results, model: Model) -> str:
    section, method = SECTIONS[model.kind], results.details[model.kind]["method"]
    size = section.in_methods(model) if section.in_methods else section.size(results, model)
    return f"The {model.kind} model ({size}) {method}."
