"""Fitting a law: search on all rows, then let searches in inner folds choose its size."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from matlens.models.contract import Fit, HeldOut, Settings
from matlens.models.law.drafting import Drafter
from matlens.models.law.inner_constants import ConstantFinder
from matlens.models.law.law_search import Breadth, LawSearch
from matlens.models.law.left_side import Scale, possible_scales
from matlens.models.law.predictor import LawPredictor
from matlens.models.law.quantities import Quantities
from matlens.models.law.regression import Regression, Solution
from matlens.models.law.terms import count_constants
from matlens.models.law.vocabulary import Vocabulary
from matlens.option_checks import check_whole
from matlens.tables.inputs.samples import Samples
from matlens.validation.scores import class_cut
from matlens.validation.splits import fold_pairs, group_folds, sample_rows

MOST_TERMS = 12
_USUAL_SIZE = 6
_ROUGH_ROWS, _ROWS_PER_CONSTANT = 300, 3
_NARROW, _MODEST = Breadth(200, 24, 12, 3, 0, 1), Breadth(200, 24, 24, 4, 0, 2)
# A wider beam fits a little better within the data, and worse beyond them.
_USUAL = Breadth(400, 48, 24, 4, 2, 2)
# Each effort's most rows, its search on all of them, its inner folds, and their search.
_PLANS = {
    "quick": (1000, _MODEST._replace(rounds=1, patience=1), 3, _NARROW),
    "normal": (2000, _USUAL, 4, _MODEST),
    "thorough": (2000, Breadth(1000, 120, 60, 8, 4, 6), 8, _USUAL),
}
# In standard errors of the inner folds: what overrules the search's own score, what a smaller law
# may lose, and what a law without a clear lead must gain on a constant.
_OVERRULING, _AFFORDABLE, _ABOVE_CHANCE = 3.0, 1.0, 1.5
_NEGLIGIBLE = 1e-5
# In deviance: a lead that luck can give a spare term, and one that it hardly ever gives.
_LUCK, _CLEAR_LEAD = 5.0, 12.0
# In deviance. A sum inside an exponential can mimic most laws, and is harder to read.
_EXPONENTIAL_SUM = 8.0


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
    check_whole("max_terms", max_terms, 1, MOST_TERMS)
    most_rows, breadth, folds, inner_breadth = _PLANS[settings.effort]
    used = sample_rows(len(y), most_rows)
    folds, notes = max(2, round(folds * settings.work)), tuple[str, ...]()
    scales = [scale._replace(values=scale.values[used]) for scale in possible_scales(y, settings)]
    if len(used) < len(y):
        samples, y, groups = samples.take(used), y[used], groups[used]
        notes = (f"The law was fitted on a sample of {len(used):,} rows.",)
    quantities = Quantities(samples, units)

    def as_printed(law: Solution) -> Solution:
        terms = vocabulary.with_bowing(law.terms)
        is_new = terms != law.terms and len(terms) <= max_terms
        regression = whole.regression
        return regression.calibrated(regression.solve(terms, law.outputs) if is_new else law)

    # Some candidates overflow, and are dropped for it.
    with np.errstate(all="ignore"):
        searcher = _Searcher(quantities, y, groups, max_terms)
        vocabulary = searcher.vocabulary
        scale, whole = searcher.search(
            scales, np.arange(len(y)), breadth, max(max_terms, _USUAL_SIZE)
        )
        laws, drafter = (
            whole.front(),
            Drafter(quantities, whole.regression, samples, y, scale, settings),
        )
        outputs = np.zeros((len(laws), len(y)))
        for train, held in fold_pairs(group_folds(groups, folds)):
            rows = train if len(train) else held
            _, found = searcher.search([scale], rows, inner_breadth, max(laws))
            for row, size in zip(outputs, laws, strict=True):
                law = found.best[max(s for s in found.best if s <= size)]
                row[held] = _outputs(found.regression.calibrated(law), vocabulary)[held]
        predictions = scale.predictions(outputs, y)
        losses = _losses(predictions, y, settings.classify)
        front = tuple(
            drafter.draft(as_printed(law), error, HeldOut(used, values, np.full(len(y), error)))
            for law, values, error in zip(
                laws.values(), predictions, losses.mean(axis=1).tolist(), strict=True
            )
        )
    chosen = _choose(np.array([law.score for law in laws.values()]), losses, groups)
    cut = float(class_cut(y)) if settings.classify else 0.5
    predictor = LawPredictor(front, chosen, scale.link, drafter.target, drafter.unit, cut)
    method = (
        f"is the best that a search of products among {len(quantities.columns):,} quantities "
        f"found, at a size chosen by repeating the search in {folds} inner folds"
    )
    return Fit(predictor, predictor.equation.held_out, {"method": method}, notes)


def rough_error(samples: Samples, y: np.ndarray, size: int) -> float:
    """The mean error of a small law on the few rows that it was fitted to.

    It flatters, so it tells at little cost where no law is worth fitting.
    """
    rows = sample_rows(len(y), _ROUGH_ROWS)
    y, rows, quantities = y[rows], np.arange(len(rows)), Quantities(samples.take(rows), None)
    with np.errstate(all="ignore"):
        searcher = _Searcher(quantities, y, rows, size)
        scale, found = searcher.search(possible_scales(y, Settings()), rows, _NARROW, size)
        return float(abs(scale.predictions(found.best[max(found.best)].outputs, y) - y).mean())


class _Searcher:
    """Runs the searches of one fit, which share a vocabulary."""

    def __init__(
        self, quantities: Quantities, y: np.ndarray, groups: np.ndarray, max_terms: int
    ) -> None:
        self.y, self.groups, self.max_terms = y, groups, max_terms
        repeats = len(y) / len(np.unique(groups))
        self.vocabulary = Vocabulary(quantities.features, quantities.columns, len(y), repeats)
        self.finder = ConstantFinder(self.vocabulary)

    def search(
        self, scales: list[Scale], rows: np.ndarray, breadth: Breadth, most: int
    ) -> tuple[Scale, LawSearch]:
        """The best left side with its finished search. One that falls well behind is given up."""
        most = min(most, (len(self.y) - 1) // _ROWS_PER_CONSTANT) * bool(self.vocabulary.columns)
        racing: list[tuple[Scale, LawSearch]] = []
        for scale in scales:
            task = scale.link == "logit", scale.floored
            regression = Regression(self.vocabulary, rows, scale.values, self.groups, *task)
            twin = racing[0][1] if racing else None
            racing.append(
                (scale, LawSearch(regression, self.finder, breadth, self.max_terms, twin))
            )
        for size in range(min(2, most), most + 1):
            scores = np.array([self._score(scale, search.grow(size)) for scale, search in racing])
            racing = [
                racing[at] for at in scores.argsort() if not scores[at] > scores.min() + _CLEAR_LEAD
            ]
        return racing[0][0], racing[0][1].finish()

    def _score(self, scale: Scale, search: LawSearch) -> float:
        """The leading law's score, with its errors measured on the target itself."""
        regression, law, y = search.regression, search.leader, self.y
        error = abs(scale.predictions(law.unseen, y) - y[regression.rows]).mean()
        charges = sum(map(self.vocabulary.charge, law.terms))
        charges += _EXPONENTIAL_SUM * (scale.exponential and count_constants(law.terms) != 1)
        return float(2 * regression.evidence * np.log(error + 1e-6 * y.std() + 1e-300) + charges)


def _outputs(law: Solution, vocabulary: Vocabulary) -> np.ndarray:
    columns = [np.ones(vocabulary.rows), *map(vocabulary.values, law.terms)]
    return np.nan_to_num(law.coefficients @ columns)


def _losses(predictions: np.ndarray, y: np.ndarray, classify: bool) -> np.ndarray:
    """Each row's absolute error, or its log loss."""
    errors = abs(predictions - y)
    return np.asarray(-np.log((1 - errors).clip(1e-3)) if classify else errors)


def _choose(scores: np.ndarray, losses: np.ndarray, groups: np.ndarray) -> int:
    """The place of the smallest law that does as well in the inner folds as the leading one.

    The leader has the best of the search's ``scores`` among those that the folds do not rule out.
    """

    def is_within(errors: Any, of: int) -> np.ndarray:
        excess = losses - losses[of]
        by_group = np.array([np.bincount(groups, row - row.mean()) for row in excess])
        margins = errors * np.sqrt((by_group**2).sum(axis=1)) + _NEGLIGIBLE * losses[0].sum()
        return np.asarray(excess.sum(axis=1) <= margins)

    possible = np.flatnonzero(is_within(_OVERRULING, int(losses.sum(axis=1).argmin())))
    leader = possible[scores[possible].argmin()]
    lead = scores[0] - scores[leader]
    if lead <= 0 or is_within(_ABOVE_CHANCE if lead < _CLEAR_LEAD else 0.0, leader)[0]:
        return 0
    return int((is_within(_AFFORDABLE, leader) & (scores <= scores[leader] + _LUCK)).argmax())
