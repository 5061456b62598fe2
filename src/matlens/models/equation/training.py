"""Fitting an equation: teach, search, rank the finalists on held-out rows, and refit on all."""

from typing import TypeVar

import numpy as np

from matlens.models.contract import Fit, Settings
from matlens.models.equation.distillation import Labelled
from matlens.models.equation.predictor import Equation, EquationPredictor
from matlens.models.equation.stages import MAX_NODES, Finalist, Recipe, Stages, element_support
from matlens.option_checks import check_whole
from matlens.symbolic.expressions import Tree
from matlens.symbolic.search.hybrid import NEGLIGIBLE, Method
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import composition_groups, fold_pairs, group_folds, sample_rows

# The default is the smallest equation within this share of the best held-out error.
TOLERANCE = 0.01
_MOST_ROWS = 60_000
# With this many measured rows, a teacher has little to add.
_TAUGHT_BELOW = 20_000
# Nor has it with this many compositions for each weight, and its own errors then cost the pupil.
_PLENTY = 20
# The prior's strength where rows, measured or made up, are plenty, and where they are not.
_LIGHT_PRIOR, _FIRM_PRIOR = 0.15, 1.0
_ROWS_PER_ELEMENT = 2
_SEARCHES = {
    "hybrid": "tree search and genetic programming",
    "tree": "tree search",
    "genetic": "genetic programming",
}
_Ranked = TypeVar("_Ranked", Finalist, Equation)


def fit_equation(
    samples: Samples,
    y: np.ndarray,
    groups: np.ndarray,
    settings: Settings,
    max_variables: int = 8,
    method: Method = "genetic",
    teacher: bool = True,
    spreads: bool = True,
) -> Fit:
    """Search for an equation, and return the front of held-out error against size.

    Parameters
    ----------
    groups : int array (rows,)
        A fifth of the rows, in whole groups, is held out to rank the candidates.
    max_variables
        The most distinct tables and columns in an equation. At most eight are tables.
    method
        The hybrid search, or its tree search or its genetic programming alone.
    teacher, spreads
        Whether an ensemble may label further compositions, and a table give more than its mean.
    """
    check_whole("max_variables", max_variables, 1)
    used = sample_rows(len(y), _MOST_ROWS, settings.seed)
    train, held = _hold_out(y[used], groups[used], settings.seed)
    stages = Stages(Labelled(samples, y), used[train], used[held], settings, max_variables, spreads)
    trees, recipe = _find_trees(stages, method, teacher, groups[used[held]])
    finalists = stages.conclude(trees, recipe)
    ranked = _front(finalists)
    enough = ranked[-1].error * (1 + TOLERANCE) + NEGLIGIBLE * stages.scaling.scale
    # A table prints as briefly as the constant that it may only stand for.
    best = min(
        (finalist for finalist in finalists if finalist.error <= enough),
        key=lambda finalist: (finalist.nodes, finalist.equation.weight_count, finalist.error),
    ).equation
    # In the target's own unit a coefficient may be one, which shortens its equation.
    others = [finalist.equation for finalist in ranked if finalist.equation.nodes != best.nodes]
    front = _front([best, *others], best)
    predictor = EquationPredictor(front, front.index(best), element_support(samples.take(used)))
    details = {"candidates": stages.fitted, "method": _method(stages, recipe, method)}
    notes = (f"The equation was fitted on a sample of {len(used):,} rows.",) * (len(used) < len(y))
    return Fit(predictor, predictor.equation.held_out, details, notes)


def fit_as_published(
    samples: Samples, y: np.ndarray, groups: np.ndarray, settings: Settings, max_variables: int = 3
) -> Fit:
    """Huang and Chen's method: three means, the hybrid search, and measured rows alone."""
    return fit_equation(samples, y, groups, settings, max_variables, "hybrid", False, False)


def _method(stages: Stages, recipe: Recipe, method: Method) -> str:
    """The fit in a clause, for the report."""
    taught = f" and to {stages.plan.taught_rows:,} nearby compositions labelled by an ensemble"
    return (
        f"is the smallest equation within {TOLERANCE:.0%} of the best held-out error among "
        f"{stages.fitted:,} forms tried by {_SEARCHES[method]}, fitted to the "
        f"measured rows{taught if recipe.distillation else ''}"
    )


def _hold_out(y: np.ndarray, groups: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The split, of five, whose held-out part is nearest a fifth and leaves something to learn."""
    return min(
        fold_pairs(group_folds(groups, 5, seed)),
        key=lambda pair: (
            # A family of extreme rows that the search never sees is missing from the equation.
            np.ptp(y[pair[0]]) <= np.ptp(y) / 2,
            np.ptp(y[pair[1]]) == 0,
            round(abs(len(pair[1]) / len(y) - 0.2), 2),
        ),
    )


def _find_trees(
    stages: Stages, method: Method, teacher: bool, held_groups: np.ndarray
) -> tuple[list[Tree], Recipe]:
    """Polished finalists, with the recipe that did best on the held-out rows."""
    train, earlier = stages.train, []
    # Few held-out groups, or one that outweighs the rest, can favour the unlikely recipe by chance.
    sizes = np.unique(held_groups, return_counts=True)[1]
    handicap = 1 + 3 * float(np.linalg.norm(sizes) / sizes.sum())
    compositions = train.samples.compositions if stages.encoding.has_elements else None
    distinct = 0 if compositions is None else composition_groups(compositions).max() + 1
    plenty = distinct >= _PLENTY * stages.weights or len(train.y) >= _TAUGHT_BELOW
    untaught = Recipe(None, _LIGHT_PRIOR if plenty else _FIRM_PRIOR)
    if teacher and distinct and not plenty:
        recipe = Recipe(distillation := stages.teach(), _LIGHT_PRIOR)
        taught = stages.polish(stages.search(recipe, method, []), recipe, train)
        # One table can then pass through every row, and would look like a law without being one.
        if len(train.y) < _ROWS_PER_ELEMENT * np.count_nonzero(element_support(train.samples)):
            return taught, recipe
        # Where the table follows a law closely, the teacher's own errors hide it.
        earlier = stages.search(untaught, method, taught, pilot=True)
        to_beat = max(stages.least_error(taught), distillation.error / stages.scaling.scale)
        if to_beat <= handicap * stages.least_error(earlier):
            return taught, recipe
    finalists = stages.search(untaught, method, earlier)
    others = [Recipe(None, prior) for prior in (0.01, 10.0) if stages.space.sources]
    return min(
        ((stages.polish(finalists, recipe, train), recipe) for recipe in (untaught, *others)),
        key=lambda pair: (
            stages.least_error(pair[0]) * (1 if pair[1] is untaught else handicap**0.3)
        ),
    )


def _front(equations: list[_Ranked], chosen: _Ranked | None = None) -> tuple[_Ranked, ...]:
    """Those that beat all with fewer nodes, and any ``chosen`` one, smallest first."""
    ordered = sorted(equations, key=lambda equation: (equation.nodes, equation.error))
    front = ordered[:1]
    for equation in ordered[1:]:
        if equation is chosen or (equation.error < front[-1].error and equation.nodes <= MAX_NODES):
            front.append(equation)
    return tuple(front)
