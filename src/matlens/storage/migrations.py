"""All that is known of earlier formats: how each one's content becomes the next one's.

A step changes one type of record in place. Steps see plain content, never today's classes, so
they stay right as the code moves on. Inner records are migrated before those that hold them, and
the steps of one type run in the order written.
"""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from matlens.storage.format_1_descriptors import descriptor_names, statistic_names
from matlens.storage.protection import saved_results, table_marks
from matlens.storage.records import Plain, map_records
from matlens.storage.safe_writing import behind_links

Step = Callable[[Plain], None]


class Migration:
    """A function from one format's plain content to the next one's."""

    def __init__(self) -> None:
        self._steps: dict[str, list[Step]] = defaultdict(list)

    def step(self, name: str) -> Callable[[Step], None]:
        """Apply the decorated function to every record that was saved under ``name``."""
        return self._steps[name].append

    def __call__(self, content: Any) -> Any:
        return map_records(content, self._apply)

    def _apply(self, saved: Plain) -> Plain:
        for step in self._steps.get(saved.name, []):
            step(saved)
        return saved


from_1 = Migration()
MIGRATIONS = {1: from_1}


def migrate(content: Any, number: int, path: Path) -> Any:
    """Bring the plain content of the file at ``path`` from format ``number`` to the current one."""
    if number == 1 and content.name == "model":
        content.setdefault("origin", _origin_beside(behind_links(path)))
    for earlier in range(number, len(MIGRATIONS) + 1):
        content = MIGRATIONS[earlier](content)
    return content


def _origin_beside(path: Path) -> Plain:
    """A model of format 1 does not know its study, but may still lie in its folder."""
    results = saved_results(path.parent)
    if path.name not in results.get("files", []):
        return Plain("origin", {"tables": (), "failed_baseline": False, "rules": ()})
    tables, failed = tuple(table_marks(results)), not results["beats_baseline"]
    return Plain("origin", {"tables": tables, "failed_baseline": failed, "rules": ()})


@from_1.step("model")
def _measure_amounts(model: Plain) -> None:
    if (space := model["domain"]["space"]) is None:
        return
    trained = model["training"]["compositions"]
    fractions = np.zeros((len(trained["elements"]), len(space["element_counts"])))
    np.put_along_axis(fractions, trained["elements"].astype(np.intp), trained["fractions"], axis=1)
    space["amounts"] = np.stack([fractions.min(axis=0), fractions.max(axis=0)])
    # Its counts are of rows, so no element of a repeated compound is rare.
    no_rows = Plain("compositions", {key: rows[:0] for key, rows in trained.items()})
    space.setdefault("repeated", no_rows)


@from_1.step("roles")
def _define_nothing(roles: Plain) -> None:
    roles.update(define={}, variables={}, recipe=None, parts=())


@from_1.step("layout")
def _name_descriptors(layout: Plain) -> None:
    roles, table = layout["roles"], layout["elements"]
    properties, elements = table["names"][: table["summarised"]], layout.pop("fraction_elements")
    names = descriptor_names(properties, elements, len(roles["dopants"]))
    layout["descriptor_names"] = () if roles["formula"] is None and not roles["alloy"] else names
    layout["temperature"] = None


def _dopant_parts(elements: np.ndarray, charges: np.ndarray) -> tuple[Plain, ...]:
    return tuple(
        Plain(
            "part",
            {
                "name": ("dopant", "co-dopant")[slot] if slot < 2 else f"dopant {slot + 1}",
                "kind": "dopant",
                "members": Plain("compositions", {"elements": z, "fractions": 1.0 * (z > 0)}),
                "charges": charges[:, [slot]],
                "amounts": 1.0 * (z[:, 0] > 0),
            },
        )
        for slot in range(elements.shape[1])
        for z in [elements[:, [slot]]]
    )


@from_1.step("layout")
def _list_parts(layout: Plain) -> None:
    no_rows = np.zeros((0, len(layout["roles"]["dopants"])), np.uint8)
    layout.update(parts=_dopant_parts(no_rows, 1.0 * no_rows), species=None, sites=None)


@from_1.step("domain")
def _know_no_sites(domain: Plain) -> None:
    domain["occupants"] = ()


@from_1.step("samples")
def _make_dopants_parts(samples: Plain) -> None:
    samples["parts"] = _dopant_parts(samples.pop("dopant_elements"), samples.pop("dopant_charges"))


@from_1.step("feature")
def _leave_undefined(feature: Plain) -> None:
    """Only fits need what is added here; the layout's descriptors have it all."""
    feature["group"] = feature["family"]
    feature.update(family="", statistic="", element_property="", definition="")
    feature.update(obscurity=0, dopant=None)


# The old name could be taken for the valence electron concentration.
_OLD_COUNT, _NEW_COUNT = "valence electrons", "electrons beyond the noble-gas core"
_RENAMED = dict(zip(statistic_names(_OLD_COUNT), statistic_names(_NEW_COUNT), strict=True))


@from_1.step("element_table")
def _rename_count(table: Plain) -> None:
    table["names"] = tuple(_NEW_COUNT if name == _OLD_COUNT else name for name in table["names"])


@from_1.step("feature")
def _rename_count_statistic(feature: Plain) -> None:
    if feature["group"] == _OLD_COUNT:
        feature.update(name=_RENAMED[feature["name"]], group=_NEW_COUNT)


@from_1.step("results")
def _rename_count_in_evidence(results: Plain) -> None:
    if results["samples"]["layout"]["descriptor_names"]:
        results.update({key: _renamed(results[key]) for key in ("tables", "details")})
        results["summary"]["models"] = _renamed(results["summary"]["models"])


def _renamed(content: Any) -> Any:
    match content:
        case str():
            return _RENAMED.get(content, content)
        case list() | tuple():
            return type(content)(map(_renamed, content))
        case pd.DataFrame():
            return content.replace(_RENAMED).rename(index=_RENAMED, columns=_RENAMED)
        case dict():
            content.update({key: _renamed(item) for key, item in content.items()})
    return content


@from_1.step("target")
def _set_nothing_aside(target: Plain) -> None:
    target.update(set_aside=(), least_positive=0.0)


@from_1.step("training_rows")
def _have_no_bounds(training: Plain) -> None:
    training["sides"] = np.zeros(len(training["measured"]), np.int8)


@from_1.step("intervals")
def _calibrate_evenly(intervals: Plain) -> None:
    intervals.setdefault("knots", (0.0,))
    intervals.setdefault("factors", (1.0,))


@from_1.step("equation")
def _show_guards(equation: Plain) -> None:
    equation.setdefault("law", equation["tree"])


@from_1.step("compact")
def _rename_jury_and_add_no_floor(compact: Plain) -> None:
    compact["spread_trees"] = compact.pop("jury")
    compact.setdefault("floor", -np.inf)


@from_1.step("compact")
def _subtract_nothing(compact: Plain) -> None:
    compact["bases"], compact["factors"] = compact["columns"], np.zeros(len(compact["columns"]))


@from_1.step("ensemble")
def _keep_the_unit(ensemble: Plain) -> None:
    ensemble.setdefault("scale", 1.0)
    ensemble.setdefault("offset", 0.0)


@from_1.step("results")
def _rename_doubt_and_raise_format(results: Plain) -> None:
    if compact := results["details"].get("compact"):
        compact["errors"] = compact["errors"].rename(columns={"doubt": "standard_error"})
    results["summary"]["format"] = 2


@from_1.step("results")
def _keep_the_band_gap_analysis(results: Plain) -> None:
    """Every study with a compact model ran it."""
    if analysis := results["details"].pop("guided", None):
        compact = results["details"]["compact"]
        note = "The band-gap paper's analysis, below, is a second opinion, and chose nothing."
        compact.update(paper="band-gap", analysis=analysis, summary=[*compact["summary"], note])


@from_1.step("results")
def _keep_the_rankers_compared(results: Plain) -> None:
    """The compact model compared rankers on inner folds, and drew no random halves."""
    if compact := results["details"].get("compact"):
        analysis = compact.setdefault("analysis", {})
        setup = {key: [compact[key]] for key in ("size", "folds", "ranker")}
        analysis["setup"] = analysis.get("setup", pd.DataFrame()).assign(**setup)
        analysis.update(consensus=compact["consensus"], stability=compact["stability"])
        compact["recurrence"] = pd.DataFrame(columns=["descriptor", "share", "kept"])


@from_1.step("results")
def _add_no_known_group_error_or_folds(results: Plain) -> None:
    results["summary"]["known_group"] = None
    for entry in results["summary"]["models"].values():
        entry["folds"] = []


@from_1.step("results")
def _keep_the_words_of_rules(results: Plain) -> None:
    """They were effects in the compact model, with no thresholds."""
    earlier = results["details"].get("explanation", {}).pop("rules", ())
    rest = {"remarks": "", "conditions": (), "label": None, "scores": {}, "points": pd.DataFrame()}
    rules = tuple(Plain("rule", {"claim": rule["sentence"], **rest}) for rule in earlier)
    results["details"]["rules"] = rules


@from_1.step("results")
def _name_the_drivers(results: Plain) -> None:
    """They were the first three of all features, by their labels, even with no clear trend."""
    table = results["tables"]["drivers"].head(3).query("importance > 0 and abs(trend) >= 0.5")
    names = table["feature"].str.replace(r" \([^()]*\)$", "", regex=True)
    results["tables"]["drivers"] = table.assign(feature=names)
    results["summary"]["drivers"] = names.tolist()


@from_1.step("ensemble_inputs")
def _add_no_law(inputs: Plain) -> None:
    inputs["law"] = None
