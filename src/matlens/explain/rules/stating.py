"""From a table to its design rules, scored on held-out groups and put into words."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from matlens.explain.rules.cases import Cases
from matlens.explain.rules.contrasts import Contrast, contrast
from matlens.explain.rules.rule import Condition, Rule
from matlens.explain.rules.scope import Scope
from matlens.explain.rules.search import Found, Search
from matlens.explain.rules.sentences import claim, held_out_sentence, measure
from matlens.explain.rules.survival import counterpart, rerun, search_rules, survivors
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import Grouping, Pairs, sample_rows
from matlens.wording import counted

SEARCHED_ROWS = 3000
_MOST_POINTS, _LONGEST_NAME = 1000, 32


def find_rules(
    cases: Cases, samples: Samples, grouping: Grouping, pairs: Pairs, names: np.ndarray
) -> tuple[Rule, ...]:
    """At most five rules, the strongest first. ``pairs`` score them, and choose nothing.

    ``samples`` are the rows of ``cases``, and ``names`` are what a sentence calls each.
    """
    rows = sample_rows(len(cases.y), SEARCHED_ROWS)
    searched, samples = cases.take(rows), samples.take(rows)
    found, steps = search_rules(searched, samples)
    if not (kept := survivors(searched, found, steps)):
        return ()
    runs = rerun(cases, [(np.intersect1d(train, rows), test) for train, test in pairs], steps)
    scope, outcomes, rules = Scope(searched, samples), Search(searched).outcomes(searched), []
    for each in kept:
        held, likeness = np.full(len(cases.y), np.nan), np.zeros(len(runs))
        for number, run in enumerate(runs):
            sides, likeness[number] = counterpart(cases, run, each)
            held[run.test] = sides[run.test]
        where = scope.sentences(each.conditions, each.sign * outcomes[:, each.outcome])
        recurrence = float(np.mean(likeness))
        rules.append(_state(cases, each, held, grouping, names, where, recurrence))
    return tuple(filter(None, rules))


def score_rule(
    cases: Cases, conditions: Sequence[Condition], pairs: Pairs, sign: int = 1
) -> Contrast:
    """Score a rule from elsewhere, such as a paper, that expects higher values, or lower with −1.

    Each fold moves the thresholds to where they do best on its training rows, and is scored on
    the others. With no ``pairs`` the thresholds stay, and all rows score them. Of classes, there
    must be two.
    """
    sides = np.full(len(cases.y), np.nan) if pairs else cases.sides(conditions)
    for train, test in pairs:
        tuned = Search(cases.take(train)).keep(Found(tuple(conditions), 0, sign, 0.0))
        held = cases.sides(tuned.conditions)[test]
        sides[test] = held if tuned.sign == sign else 1 - held
    return contrast(cases, sides, cases.y, median=not cases.target.classify)


def _state(
    cases: Cases,
    found: Found,
    held: np.ndarray,
    grouping: Grouping,
    names: np.ndarray,
    where: Sequence[str],
    recurrence: float,
) -> Rule | None:
    """None if the held-out rows go against it. ``held`` are the folds' `Cases.sides` for it."""
    target, sides = cases.target, cases.sides(found.conditions)
    y, sign, label = cases.y, found.sign, None
    if target.classes:
        place = int(sign > 0) if len(target.classes) == 2 else found.outcome
        y, sign, label = 1.0 * (y == place), 1, target.classes[place]
    whole, median = contrast(cases, sides, y, median=False), False
    if not target.classify:
        # Where many values are equal, as zero gaps are, medians may hide what ranks show.
        middle = contrast(cases, sides, y, median=True)
        shifts = sign * target.to_fitted(np.array([middle.change, whole.change]))
        whole, median = (middle, True) if shifts[0] > max(shifts[1] / 3, 0) else (whole, False)
    unseen = contrast(cases, held, y, median)
    if not all(sign * (each.inside - each.outside) > 0 for each in (whole, unseen)):
        return None
    inside = np.flatnonzero(sides == 1)
    counts = {
        "compounds": len(set(cases.compounds[inside])),
        "groups": len(set(cases.groups[inside])),
    }
    size = counted(counts["compounds"], cases.noun)
    if grouping.kind not in ("random", "inputs", "composition"):
        size += f" in {counts['groups']:,} {grouping.unseen}"
    unseen_name = grouping.unseen if grouping.kind != "inputs" else "samples"
    roles = _examples(cases, inside, sign * y, sign * whole.inside, sign * whole.outside, names)
    instances = [
        f"{role} {names[row]}, {measure(target, cases.y[row])}." for role, row in roles.items()
    ]
    return Rule(
        f"{claim(cases, found.conditions, label, sign, whole, median)} ({size}). "
        + held_out_sentence(target, unseen_name, unseen),
        " ".join([*instances, *where]),
        found.conditions,
        label,
        {"inside": whole.inside, "outside": whole.outside, **counts, "recurrence": recurrence}
        | {"held_out": unseen.change, "lower": unseen.lower, "upper": unseen.upper},
        _points(cases, found, names, list(roles.values())),
    )


def _examples(
    cases: Cases,
    inside: np.ndarray,
    y: np.ndarray,
    typical: float,
    others: float,
    names: np.ndarray,
) -> dict[str, int]:
    """The rows of a typical compound and of the worst exception, where high ``y`` is expected.

    A compound counts by its mean, so that one stray measurement makes no exception.
    """
    rows = pd.DataFrame(
        {"y": y[inside], "length": np.char.str_len(names[inside].astype(str))}, inside
    )
    means = rows["y"].groupby(cases.compounds[inside]).transform("mean")
    # Of the tenth of the rows that are the most typical, the one that is quickest to read.
    distances = abs(means - (1 if cases.target.classify else typical)) + abs(rows["y"] - means)
    roles = {"For example": int(rows["length"][distances <= distances.quantile(0.1)].idxmin())}
    if means.min() < others:
        worst = rows[means == means.min()].sort_values(["y", "length"], kind="stable")
        roles["An exception:"] = int(worst.index[0])
    return roles


def _points(cases: Cases, found: Found, names: np.ndarray, labelled: list[int]) -> pd.DataFrame:
    """Some rows: the ``first`` and any ``second`` descriptor with a threshold, and so on."""
    sides = cases.sides(found.conditions)
    rows = np.union1d(sample_rows(len(sides), _MOST_POINTS), labelled)
    rows = rows[~np.isnan(sides[rows])]
    columns = dict.fromkeys(cases.column(c) for c in found.conditions if c.relation != "is")
    axes = {name: cases.X[rows, c] for name, c in zip(("first", "second"), columns, strict=False)}
    marks = {"meets": sides[rows] == 1, "labelled": np.isin(rows, labelled)}
    return pd.DataFrame({"name": names[rows], **axes, "measured": cases.y[rows], **marks})


def row_names(samples: Samples, formulas: np.ndarray | None, lines: np.ndarray) -> np.ndarray:
    """Each row's formula with its dopants, and its line where that is cut short or absent."""
    names = np.array([f"line {line}" for line in lines], object)
    if formulas is None:
        return names
    texts, layout = formulas.astype(object), samples.layout
    for place in range(len(layout.roles.categories), len(layout.categories)):
        ions = [f":{level}" * (level != "none") for level in layout.categories[place].levels]
        texts = texts + np.array([*ions, ""], object)[samples.categories[:, place]]
    shown = [
        text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 12]}… ({name})"
        for text, name in zip(texts, names, strict=True)
    ]
    return np.array(shown, object)
