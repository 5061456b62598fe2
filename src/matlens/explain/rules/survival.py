"""Which rules survive: shuffled elements, groups left out, and rows that the search never saw."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from matlens.explain.rules.cases import Cases, with_shuffled_elements
from matlens.explain.rules.contrasts import trend_score
from matlens.explain.rules.rule import inputs
from matlens.explain.rules.search import Found, Search
from matlens.parallel import map_threads
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import Pairs, fold_pairs, group_folds

MOST_RULES = 5
_SHUFFLES = 39
_FOLDS, _REPEATS = 5, 2
# In standard errors, on held-out groups.
_LEAST_SCORE = 2.5
_FEWEST_GROUPS = 3
# The mean correlation between a rule's selection and that of the folds' most like rules.
_LEAST_RECURRENCE = 0.5
# For each step of a search, the outcomes for which it may not use element properties.
Steps = list[frozenset[int]]


@dataclass(frozen=True)
class Rerun:
    """The search on a fold's training rows: its rules, and for each how it did on ``test``.

    ``calls`` are +1 where a rule expects higher values, and ``residuals`` are what it had to
    explain; both are (rules, held-out rows).
    """

    train: np.ndarray
    test: np.ndarray
    found: list[Found]
    calls: list[np.ndarray]
    residuals: list[np.ndarray]


def search_rules(cases: Cases, samples: Samples) -> tuple[list[Found], Steps]:
    """The rules of all rows, and the steps that found them.

    Once an outcome's best rule on an element property fails to beat the shuffled elements, its
    rules are stated by their elements. More tries would be more chances for luck.
    """
    search, properties = Search(cases), cases.properties
    steps: Steps = []
    barred: frozenset[int] = frozenset()

    @cache
    def shuffled(seed: int) -> Search:
        X = inputs(with_shuffled_elements(samples, seed), cases.columns)
        return Search(replace(cases, X=np.where(properties, X, cases.X)))

    while len(steps) <= MOST_RULES and (found := search.best(barred)) and found.score > 0:
        on_property = any(properties[cases.column(each)] for each in found.conditions)
        if on_property and search.is_matched_by(found, map(shuffled, range(_SHUFFLES))):
            barred |= {found.outcome}
        else:
            search.keep(found)
            steps.append(barred)
    return search.found, steps


def rerun(cases: Cases, pairs: Pairs, steps: Steps) -> list[Rerun]:
    """Repeat the search, thresholds and all, on each fold's training rows."""

    def one(pair: tuple[np.ndarray, np.ndarray]) -> Rerun:
        search, held = Search(cases.take(pair[0])), cases.take(pair[1])
        calls, residuals = [], []
        for barred in steps:
            if found := search.best(barred):
                residuals.append(search.residuals(held, found.outcome))
                found = search.keep(found)
                calls.append(found.sign * held.sides(found.conditions))
        return Rerun(*pair, search.found, calls, residuals)

    return map_threads(one, [pair for pair in pairs if len(pair[0])])


def survivors(cases: Cases, rules: Sequence[Found], steps: Steps) -> list[Found]:
    """The rules that recur, up to the first step of the search that fails on held-out groups.

    The folds are fixed, so that what is stated does not depend on a study's seed.
    """
    if not rules or len(np.unique(cases.groups)) < _FEWEST_GROUPS:
        return []
    dealt = [fold_pairs(group_folds(cases.groups, _FOLDS, seed)) for seed in range(_REPEATS)]
    repeats, kept = [rerun(cases, pairs, steps) for pairs in dealt], []
    for step, found in enumerate(rules):
        if np.mean([_step_score(cases, runs, step) for runs in repeats]) < _LEAST_SCORE:
            break
        sides = cases.sides(found.conditions)
        if min(len(np.unique(cases.groups[sides == side])) for side in (0, 1)) < _FEWEST_GROUPS:
            continue
        likeness = [counterpart(cases, run, found)[1] for runs in repeats for run in runs]
        if np.mean(likeness) >= _LEAST_RECURRENCE:
            kept.append(found)
    return kept[:MOST_RULES]


def counterpart(cases: Cases, run: Rerun, found: Found) -> tuple[np.ndarray, float]:
    """The fold's rule that is most like ``found`` on the fold's training rows.

    Returns its `Cases.sides`, turned to stand for those of ``found``, and their correlation.
    """
    weights, ours = cases.weights[run.train], cases.sides(found.conditions)[run.train] == 1
    best = np.full(len(cases.y), np.nan), 0.0
    for other in run.found:
        sides = cases.sides(other.conditions)
        sides = sides if other.sign == found.sign else 1 - sides
        (first, both), (_, second) = np.cov(ours, sides[run.train] == 1, aweights=weights)
        likeness = both / np.sqrt(first * second or 1)
        if other.outcome == found.outcome and (likeness > best[1] or np.isnan(best[0]).all()):
            best = sides, likeness
    return best


def _step_score(cases: Cases, runs: Sequence[Rerun], step: int) -> float:
    """How clearly each fold's rule of this step explains what is left of its held-out rows."""
    calls, residuals, folds = np.full((3, len(cases.y)), np.nan)
    for number, run in enumerate(runs):
        if step < len(run.found):
            calls[run.test], residuals[run.test] = run.calls[step], run.residuals[step]
            folds[run.test] = number
    return trend_score(cases, calls, residuals, folds)
