"""Fitting a law: search on all rows, then let searches in inner folds choose its size."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from matlens.errors import MatlensError
from matlens.learners.normalisation import Normalisation
from matlens.models.contract import Fit, HeldOut, Settings
from matlens.models.law.dimensions import standard_spelling
from matlens.models.law.drafting import Drafter
from matlens.models.law.law_search import Breadth, LawSearch
from matlens.models.law.predictor import LawPredictor, Link
from matlens.models.law.quantities import Quantities
from matlens.models.law.regression import Regression, Solution
from matlens.models.law.vocabulary import Vocabulary
from matlens.spelling import option
from matlens.symbolic.expressions import FUNCTIONS
from matlens.tables.inputs.samples import Samples
from matlens.validation.scores import class_cut
from matlens.validation.splits import fold_pairs, group_folds, sample_rows

MOST_TERMS = 12
_USUAL_SIZE = 6
_MOST_ROWS, _ROWS_PER_CONSTANT = 2000, 3
# Each effort's inner folds and search.
_PLANS = {
    "quick": (3, Breadth(200, 24, 12, 2, 1)),
    "normal": (5, Breadth(400, 48, 24, 4, 2)),
    "thorough": (10, Breadth(1000, 120, 60, 8, 4)),
}


class _Scale(NamedTuple):
    """What a law's left side may be: its ``values`` without their unit, and how to restore it.

    With ``exponential``, the side is the logarithm of the target that the fit was given.
    """

    link: Link
    values: np.ndarray
    unit: Normalisation
    exponential: bool = False

    def predictions(self, outputs: np.ndarray, floor: float) -> np.ndarray:
        """Of the target that the fit was given."""
        if self.link == "logit":
            return np.asarray(FUNCTIONS["logistic"](outputs))
        side = self.unit.restore(outputs)
        return np.asarray(np.exp(side.clip(max=200)) if self.exponential else side.clip(floor))


def fit_law(
    samples: Samples,
    y: np.ndarray,
    groups: np.ndarray,
    settings: Settings,
    max_terms: int = _USUAL_SIZE,
    units: Mapping[str, str] | None = None,
) -> Fit:
    """Find the best law of each size, and choose one. No seed enters.

    Parameters
    ----------
    max_terms
        The most terms. The fitted numbers besides the intercept are at most this many, or six.
    units
        Units of columns, in place of those that their headers state.
    """
    if not isinstance(max_terms, int | np.integer) or not 1 <= max_terms <= MOST_TERMS:
        raise MatlensError(
            f"{option('max_terms')} is {max_terms!r}. Use a whole number from 1 to {MOST_TERMS}."
        )
    used, (folds, breadth) = sample_rows(len(y), _MOST_ROWS), _PLANS[settings.effort]
    notes = (f"The law was fitted on a sample of {len(used):,} rows.",) * (len(used) < len(y))
    floor = 0.0 if y.min() >= 0 and not settings.log else -np.inf
    if len(used) < len(y):
        samples, y, groups = samples.take(used), y[used], groups[used]
    quantities = Quantities(samples, units)
    most = min(max(max_terms, _USUAL_SIZE), (len(y) - 1) // _ROWS_PER_CONSTANT)

    def search(scale: _Scale, rows: np.ndarray) -> LawSearch:
        floored = scale.link == "identity" and floor == 0
        regression = Regression(vocabulary, rows, scale.values, groups, settings.classify, floored)
        return LawSearch(regression, breadth, max_terms).run(most if vocabulary.members else 0)

    # Most candidates overflow or divide by zero somewhere, and are dropped for it.
    with np.errstate(all="ignore"):
        vocabulary = Vocabulary(quantities.features, quantities.columns, len(y))
        scale, whole = min(
            ((scale, search(scale, np.arange(len(y)))) for scale in _scales(y, settings)),
            key=lambda pair: _score_on_target(*pair, y, floor),
        )
        laws = whole.front()
        outputs = np.zeros((len(laws), len(y)))
        for train, held in fold_pairs(group_folds(groups, settings.folds(folds))):
            found = search(scale, train if len(train) else held).best
            for row, size in zip(outputs, laws, strict=True):
                row[held] = _outputs(found[max(s for s in found if s <= size)], vocabulary)[held]
        predictions = scale.predictions(outputs, floor)
        losses = _losses(predictions, y, settings.classify)
        name = "p" if settings.classify else {"": "y", "target": "y"}.get(settings.target_name)
        target = quantities.free_symbol(name or settings.target_name)
        unit = "" if settings.classify else standard_spelling(settings.target_unit)
        drafter = Drafter(
            quantities,
            whole.regression,
            samples,
            y,
            scale.unit,
            scale.link,
            scale.exponential,
            target,
            unit,
        )
        front = tuple(
            drafter.draft(law, error, HeldOut(used, values, np.full(len(y), error)))
            for law, values, error in zip(
                laws.values(), predictions, losses.mean(axis=1).tolist(), strict=True
            )
        )
    chosen, cut = (
        _choose(list(laws.values()), losses, groups),
        class_cut(y) if settings.classify else 0.5,
    )
    predictor = LawPredictor(
        front, chosen, scale.link, target, unit, float(np.log(cut / (1 - cut)))
    )
    method = (
        f"is the best that a search of products among {len(quantities.columns):,} quantities "
        f"found, at the size that the same search in {folds} inner folds supported"
    )
    return Fit(predictor, predictor.equation.held_out, {"method": method}, notes)


def _scales(y: np.ndarray, settings: Settings) -> list[_Scale]:
    """The target as it was given, and its logarithm too if it is positive."""
    if settings.classify:
        return [_Scale("logit", y, Normalisation())]
    unit = Normalisation.of(y, settings.log)
    scales = [_Scale("log" if settings.log else "identity", values := unit.apply(y), unit)]
    if not settings.log and y.min() > 0:
        restore = Normalisation(1.0, float(np.log(unit.scale)), True)
        scales.append(_Scale("log", np.log(values), restore, True))
    return scales


def _score_on_target(scale: _Scale, search: LawSearch, y: np.ndarray, floor: float) -> float:
    """The leading law's score, with its errors measured on the target itself."""
    regression, law = search.regression, search.leader
    errors = abs(scale.predictions(law.unseen, floor) - y[regression.rows])
    charges = sum(map(search.vocabulary.charge, law.terms))
    return float(
        2 * regression.evidence * np.log(errors.mean() + 1e-6 * y.std() + 1e-300) + charges
    )


def _outputs(law: Solution, vocabulary: Vocabulary) -> np.ndarray:
    columns = [np.ones(vocabulary.rows), *map(vocabulary.values, law.terms)]
    return np.nan_to_num(law.coefficients @ columns)


def _losses(predictions: np.ndarray, y: np.ndarray, classify: bool) -> np.ndarray:
    """Each row's absolute error, or its log loss."""
    errors = abs(predictions - y)
    return np.asarray(-np.log((1 - errors).clip(1e-3)) if classify else errors)


def _choose(laws: list[Solution], losses: np.ndarray, groups: np.ndarray) -> int:
    """The smallest law within a standard error of the best, or a smaller that outscores it."""
    excess = losses - losses[losses.mean(axis=1).argmin()]
    by_group = np.array([np.bincount(groups, row - row.mean()) for row in excess])
    supported = int(np.argmax(excess.sum(axis=1) <= np.sqrt((by_group**2).sum(axis=1))))
    return int(np.argmin([law.score for law in laws[: supported + 1]]))
