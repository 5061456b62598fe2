"""Choosing a blend's members and weights on inner folds, then fitting it to all rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV

from matlens.learners.preparation import standard_scale
from matlens.learners.trees import Trees, join_trees
from matlens.models.ensemble import Blend, Forest, Member, Trend, member_outputs
from matlens.models.ensemble_members import Budget, Candidates, Task, Views, candidates, fit_forest
from matlens.models.ensemble_weights import Judge
from matlens.parallel import map_threads
from matlens.validation.calibration import Platt, fit_platt
from matlens.validation.splits import sample_rows

Pairs = list[tuple[np.ndarray, np.ndarray]]

# The shares of a booster's rounds among which the inner folds choose.
_LENGTHS = (1.0, 0.5, 0.25, 0.1, 0.03)
# A simpler choice stands unless another beats its error by this factor.
_MARGIN = 0.98
# Short trials with long steps overfit sooner than the final booster, and rankings are noisy.
_RANKING_MARGIN = 0.9
_TREND_MARGIN = 0.8
_TREND_ROWS = 5000
_FOREST_PRIOR = 0.6


@dataclass(frozen=True)
class Blended:
    """The blend of all rows, its like on each inner fold, and each member's error and weight."""

    final: Blend
    inner: list[Blend]
    members: pd.DataFrame


@dataclass(frozen=True)
class Plane:
    """The columns of a trend. Atom fractions share a scale, so a trace gets no steep slope."""

    columns: np.ndarray
    fractions: np.ndarray

    def fit(self, task: Task) -> Trend:
        """Ridge regression, its penalty chosen by leaving single rows out."""
        rows = sample_rows(len(task.y), _TREND_ROWS)
        X = task.X[np.ix_(rows, self.columns)].astype(float)
        means, scales = standard_scale(X)
        scales[self.fractions] = X[:, self.fractions].std(axis=0).max(initial=0) or 1.0
        unit = task.y.std() or 1.0
        ridge = RidgeCV(np.logspace(-4, 3, 8)).fit((X - means) / scales, task.y[rows] / unit)
        slopes = unit * ridge.coef_ / scales
        return Trend(self.columns, slopes, float(unit * ridge.intercept_ - means @ slopes))


@dataclass(frozen=True)
class _Plan:
    """What the inner folds chose: weights by name, each booster's length and the forest's vote."""

    weights: dict[str, float]
    lengths: dict[str, float]
    trimmed: bool


def fit_blend(
    task: Task, pairs: Pairs, views: Views, planes: list[Plane], budget: Budget
) -> Blended:
    """Blend members by their errors on ``pairs`` of training and held-out rows."""
    plane = _choose_plane(task, pairs, views, planes, budget.for_trials())
    options = candidates(views, len(task.y), task.classify, budget)
    names = [*options.forests, *options.boosters, *options.kernels]

    def try_fold(pair: tuple[np.ndarray, np.ndarray]) -> tuple[Trend | None, dict[str, Member]]:
        shares = dict.fromkeys(names, 1.0)
        return _fit_members(task.take(pair[0]), plane, options, shares, budget.for_trials())

    trials = map_threads(try_fold, pairs)
    held = [
        _less_trend(task.take(test), trend)
        for (_, test), (trend, _) in zip(pairs, trials, strict=True)
    ]
    familiar = np.concatenate([is_familiar(task, *pair) for pair in pairs])
    plan, errors = _choose_plan([members for _, members in trials], held, familiar)
    forest_shares = _forest_shares(plan, options)
    inner = [
        _assemble(_cut_down(members, forest_shares | plan.lengths), plan, trend)
        for trend, members in trials
    ]
    shares = dict.fromkeys(plan.weights, 1.0) | forest_shares | plan.lengths
    trend, members = _fit_members(task, plane, options, shares, budget)
    final = _assemble(members, plan, trend)
    if task.classify:
        platt = _calibrate(inner, held, ~familiar)
        final, *inner = (replace(blend, calibration=platt) for blend in (final, *inner))
    elif task.y.min() >= 0 and plane is None:
        # Boosting and kernels overshoot a little; only a trend has reason to go below zero.
        final, *inner = (replace(blend, floor=0.0) for blend in (final, *inner))
    weights = [plan.weights.get(name, 0.0) for name in names]
    return Blended(
        final, inner, pd.DataFrame({"member": names, "error": errors, "weight": weights})
    )


def is_familiar(task: Task, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Which of the ``test`` rows belong to a group that ``train`` has too."""
    return np.isin(task.groups[test], task.groups[train])


def _calibrate(inner: list[Blend], held: list[Task], rows: np.ndarray) -> Platt:
    scores = [blend.mix(part.X, True) for blend, part in zip(inner, held, strict=True)]
    return fit_platt(np.concatenate(scores)[rows], np.concatenate([part.y for part in held])[rows])


def _choose_plane(
    task: Task, pairs: Pairs, views: Views, planes: list[Plane], budget: Budget
) -> Plane | None:
    """The first trend that clearly helps a small forest, unless a later one clearly beats it."""
    if not planes or min(len(train) for train, _ in pairs) < 5:
        return None

    def error(plane: Plane | None) -> float:
        total = 0.0
        for train, test in pairs:
            part = task.take(train[sample_rows(len(train), _TREND_ROWS)])
            trend = plane.fit(part) if plane else None
            forest = fit_forest(views.broad, _less_trend(part, trend), budget, 0.4)
            held = _less_trend(task.take(test), trend)
            total += abs(replace(forest, trimmed=True).predict(held.X) - held.y).sum()
        return total

    options = [None, *planes]
    errors, best = map_threads(error, options), 0
    for index in range(1, len(options)):
        best = index if errors[index] < _TREND_MARGIN * errors[best] else best
    return options[best]


def _less_trend(task: Task, trend: Trend | None) -> Task:
    return task if trend is None else replace(task, y=task.y - trend.predict(task.X))


def _fit_members(
    task: Task, plane: Plane | None, options: Candidates, shares: dict[str, float], budget: Budget
) -> tuple[Trend | None, dict[str, Member]]:
    """The trend, and each named member at its share of the full size."""
    trend = plane.fit(task) if plane else None
    task = _less_trend(task, trend)
    names = [*options.boosters, *options.kernels, *options.forests]

    def fit(name: str) -> Member:
        seed = int(np.random.SeedSequence([task.seed, names.index(name)]).generate_state(1)[0])
        if name in options.kernels:
            return options.kernels[name](replace(task, seed=seed))
        grow = (options.forests | options.boosters)[name]
        return grow(replace(task, seed=seed), budget, shares[name])

    # Forests come last: their trees can be shared out among the cores that fall idle.
    wanted = [name for name in names if name in shares]
    fitted = dict(zip(wanted, map_threads(fit, wanted), strict=True))
    return trend, {name: fitted[name] for name in shares}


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
    judge = Judge.of(y, classify, groups, familiar, found[forests[0]][0])
    vote = _best(judge, np.mean([found[name] for name in forests], axis=0))
    chosen = {name: vote if name in forests else _best(judge, found[name]) for name in names}
    outputs = np.column_stack([found[name][chosen[name]] for name in names])
    shares = judge.weights(outputs, _prior(names, forests, classify)).tolist()
    weights = {name: share for name, share in zip(names, shares, strict=True) if share}
    lengths = {n: _LENGTHS[chosen[n]] for n in weights if isinstance(trials[0][n], Trees)}
    return _Plan(weights, lengths, vote == 0 and not classify), [*map(judge.error, outputs.T)]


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


def _best(judge: Judge, variants: np.ndarray) -> int:
    """The first, unless another is clearly better."""
    errors = [judge.error(outputs) for outputs in variants]
    return int(
        np.argmin([(_RANKING_MARGIN if judge.classify else _MARGIN) * errors[0], *errors[1:]])
    )


def _shortened(member: Member, share: float) -> Member:
    if isinstance(member, Forest):
        return replace(member, trees=_first_share(member.trees, share))
    return _first_share(member, share) if isinstance(member, Trees) else member


def _first_share(trees: Trees, share: float) -> Trees:
    return trees.first(max(1, round(share * len(trees.roots))))


def _forest_shares(plan: _Plan, options: Candidates) -> dict[str, float]:
    """The forests pool their trees in proportion to their weights, and vote as one."""
    weights = {name: plan.weights[name] for name in options.forests if name in plan.weights}
    return {name: weight / sum(weights.values()) for name, weight in weights.items()}


def _cut_down(members: dict[str, Member], shares: dict[str, float]) -> dict[str, Member]:
    return {name: _shortened(member, shares.get(name, 1.0)) for name, member in members.items()}


def _assemble(members: dict[str, Member], plan: _Plan, trend: Trend | None) -> Blend:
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
