"""Choosing a blend's members and weights on inner folds, then fitting it to all rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from matlens.learners.linear import Plane, fit_plane
from matlens.learners.trees.nodes import Trees, join_trees
from matlens.models.ensemble.members import Budget, Learner, Task, Views, candidates, fit_forest
from matlens.models.ensemble.predictor import Blend, Forest, Member, member_outputs
from matlens.models.ensemble.weights import BlendScorer
from matlens.parallel import map_threads
from matlens.validation.calibration import fit_platt
from matlens.validation.splits import Pairs, sample_rows

# The shares of a booster's rounds among which the inner folds choose.
_LENGTHS = (1.0, 0.5, 0.25, 0.1, 0.03)
# A simpler choice stands unless another beats its error by this factor.
MARGIN = 0.98
# Short trials with long steps overfit sooner than the final booster, and rankings are noisy.
_RANKING_MARGIN = 0.9
_TREND_MARGIN = 0.8
_TREND_ROWS = 5000
_FOREST_PRIOR = 0.6


@dataclass(frozen=True)
class Blended:
    """The blend of all rows, its like on each inner fold, and each member's error and weight."""

    blends: list[Blend]
    members: pd.DataFrame


@dataclass(frozen=True)
class _Plan:
    """What the inner folds chose: members' weights and shares of full size, and the vote."""

    weights: dict[str, float]
    sizes: dict[str, float]
    trimmed: bool


def fit_blend(task: Task, pairs: Pairs, views: Views, budget: Budget) -> Blended:
    """Blend members by their errors on ``pairs`` of training and held-out rows."""
    linear = _trend_columns(task, pairs, views, budget.for_trials())
    learners = candidates(views, len(task.y), task.classify, budget)

    def try_fold(pair: tuple[np.ndarray, np.ndarray]) -> tuple[Plane | None, dict[str, Member]]:
        trend, rest = _fit_trend(task.take(pair[0]), linear, views)
        return trend, _fit_members(
            rest, learners, dict.fromkeys(learners, 1.0), budget.for_trials()
        )

    trials = map_threads(try_fold, pairs)
    held = [
        _less_trend(task.take(test), trend)
        for (_, test), (trend, _) in zip(pairs, trials, strict=True)
    ]
    familiar = np.concatenate([is_familiar(task, *pair) for pair in pairs])
    plan, errors = _choose_plan([members for _, members in trials], held, familiar)
    trend, rest = _fit_trend(task, linear, views)
    blends = [_assemble(_fit_members(rest, learners, plan.sizes, budget), plan, trend)]
    for trend, members in trials:
        cut_down = {name: _shortened(members[name], size) for name, size in plan.sizes.items()}
        blends.append(_assemble(cut_down, plan, trend))
    if task.classify:
        scores = [blend.log_odds(part.X) for blend, part in zip(blends[1:], held, strict=True)]
        y = np.concatenate([part.y for part in held])
        platt = fit_platt(np.concatenate(scores)[~familiar], y[~familiar])
        blends = [replace(blend, calibration=platt) for blend in blends]
    elif task.y.min() >= 0:
        blends = [replace(blend, floor=0.0) for blend in blends]
    weights = [plan.weights.get(name, 0.0) for name in learners]
    tried = pd.DataFrame({"member": list(learners), "error": errors, "weight": weights})
    return Blended(blends, tried)


def is_familiar(task: Task, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Which of the ``test`` rows belong to a group that ``train`` has too."""
    return np.isin(task.groups[test], task.groups[train])


def _trend_columns(task: Task, pairs: Pairs, views: Views, budget: Budget) -> np.ndarray | None:
    """Of the first trend that clearly helps a small forest, unless a later one clearly beats it."""
    if task.classify or not views.trends or min(len(train) for train, _ in pairs) < 5:
        return None

    def error(columns: np.ndarray | None) -> float:
        total = 0.0
        for train, test in pairs:
            part = task.take(train[sample_rows(len(train), _TREND_ROWS)])
            trend, rest = _fit_trend(part, columns, views)
            forest = replace(fit_forest(views.broad, rest, budget, 0.4), trimmed=True)
            held = _less_trend(task.take(test), trend)
            total += abs(forest.predict(held.X) - held.y).sum()
        return total

    options = [None, *views.trends]
    errors, best = map_threads(error, options), 0
    for index in range(1, len(options)):
        best = index if errors[index] < _TREND_MARGIN * errors[best] else best
    return options[best]


def _fit_trend(task: Task, columns: np.ndarray | None, views: Views) -> tuple[Plane | None, Task]:
    """A trend in ``columns``, and what it leaves."""
    trend = None if columns is None else fit_plane(task.X, task.y, columns, views.fractions, False)
    return trend, _less_trend(task, trend)


def _less_trend(task: Task, trend: Plane | None) -> Task:
    return task if trend is None else replace(task, y=task.y - trend.predict(task.X))


def _fit_members(
    task: Task, learners: dict[str, Learner], sizes: dict[str, float], budget: Budget
) -> dict[str, Member]:
    """Each member of ``sizes``, at that share of its full size."""

    def fit(name: str) -> Member:
        entropy = np.random.SeedSequence([task.seed, list(learners).index(name)])
        seeded = replace(task, seed=int(entropy.generate_state(1)[0]))
        return learners[name](seeded, budget, sizes[name])

    # Forests are begun last: their trees can be shared out among the cores that fall idle.
    return dict(zip(sizes, map_threads(fit, reversed(sizes))[::-1], strict=True))


def _choose_plan(
    trials: list[dict[str, Member]], held: list[Task], familiar: np.ndarray
) -> tuple[_Plan, list[float]]:
    """The plan, and each member's error."""
    classify, names = held[0].classify, list(trials[0])

    def variant_outputs(name: str) -> np.ndarray:
        by_fold = [
            [member_outputs(m, part.X, classify) for m in _variants(members[name], classify)]
            for members, part in zip(trials, held, strict=True)
        ]
        return np.hstack(by_fold)

    found = dict(zip(names, map_threads(variant_outputs, names), strict=True))
    forests = [name for name in names if isinstance(trials[0][name], Forest)]
    y, groups = np.concatenate([p.y for p in held]), np.concatenate([p.groups for p in held])
    scorer = BlendScorer.of(y, classify, groups, familiar, found[forests[0]][0])
    vote = _best(scorer, np.mean([found[name] for name in forests], axis=0))
    chosen = {name: vote if name in forests else _best(scorer, found[name]) for name in names}
    outputs = np.column_stack([found[name][chosen[name]] for name in names])
    shares = scorer.weights(outputs, _prior(names, forests, classify)).tolist()
    weights = {name: share for name, share in zip(names, shares, strict=True) if share}
    # The forests pool their trees in proportion to their weights, and vote as one.
    pooled = sum(weights.get(name, 0.0) for name in forests)
    sizes = {n: weights[n] / pooled if n in forests else _LENGTHS[chosen[n]] for n in weights}
    return _Plan(weights, sizes, vote == 0 and not classify), [*map(scorer.error, outputs.T)]


def _prior(names: list[str], forests: list[str], classify: bool) -> np.ndarray:
    """Equal weights, but for values the forests, which err least in absolute terms, share more."""
    is_forest = np.isin(names, forests)
    share = is_forest.mean() if classify else _FOREST_PRIOR
    return np.where(is_forest, share / is_forest.sum(), (1 - share) / (~is_forest).sum())


def _variants(member: Member, classify: bool) -> list[Member]:
    if isinstance(member, Trees):
        return [_shortened(member, length) for length in _LENGTHS]
    if isinstance(member, Forest) and not classify:
        return [replace(member, trimmed=True), member]
    return [member]


def _best(scorer: BlendScorer, variants: np.ndarray) -> int:
    """The first, unless another is clearly better."""
    errors = [scorer.error(outputs) for outputs in variants]
    errors[0] *= _RANKING_MARGIN if scorer.classify else MARGIN
    return int(np.argmin(errors))


def _shortened(member: Member, share: float) -> Member:
    if isinstance(member, Forest):
        return replace(member, trees=_first_share(member.trees, share))
    return _first_share(member, share) if isinstance(member, Trees) else member


def _first_share(trees: Trees, share: float) -> Trees:
    return trees.first(max(1, round(share * len(trees.roots))))


def _assemble(members: dict[str, Member], plan: _Plan, trend: Plane | None) -> Blend:
    kept = [(members[name], weight) for name, weight in plan.weights.items()]
    pooled = join_trees([member.trees for member, _ in kept if isinstance(member, Forest)])
    others = [(member, weight) for member, weight in kept if not isinstance(member, Forest)]
    weights = [weight for _, weight in others]
    return Blend(
        Forest(pooled, plan.trimmed),
        tuple(member for member, _ in others),
        (1 - sum(weights), *weights),
        trend,
    )
