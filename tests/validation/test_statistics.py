import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from matlens.validation.calibration import fit_platt
from matlens.validation.intervals import fit_intervals, held_out_intervals
from matlens.validation.scores import fold_scores, scores
from matlens.validation.significance import paired_bootstrap


@given(st.integers(0, 1000))
def test_scores_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    y, guess = np.r_[0, 1, rng.integers(2, size=30)], rng.random(32).round(1) * 0.99
    assert scores(y, guess, False) == pytest.approx(
        {
            "mae": metrics.mean_absolute_error(y, guess),
            "rmse": metrics.root_mean_squared_error(y, guess),
            "r2": metrics.r2_score(y, guess),
        }
    )
    assert scores(y, guess, True) == pytest.approx(
        {
            "roc_auc": metrics.roc_auc_score(y, guess),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, guess > 0.5),
            "brier": metrics.brier_score_loss(y, guess),
        }
    )


@pytest.mark.parametrize("groups", [100, 9000])
def test_the_bootstrap_counts_groups_not_rows(groups):
    effects = np.random.default_rng(0).normal(size=groups)
    found = paired_bootstrap(
        effects.repeat(10), np.zeros(10 * groups), np.arange(groups).repeat(10)
    )
    assert found.mean == pytest.approx(effects.mean())
    assert found.upper - found.lower == pytest.approx(3.92 * effects.std() / groups**0.5, rel=0.12)


def test_platt_scaling_recovers_known_odds():
    rng = np.random.default_rng(0)
    score = rng.normal(5, 2, 20_000)
    platt = fit_platt(score, rng.random(20_000) < 1 / (1 + np.exp(3 - 0.7 * score)))
    assert (platt.slope, platt.intercept) == pytest.approx((0.7, -3), rel=0.05)


def test_intervals_cover_nine_in_ten_and_follow_the_spread():
    rng = np.random.default_rng(0)
    spreads, predictions = rng.lognormal(size=5000), rng.normal(size=5000)
    y = predictions + spreads * rng.normal(size=5000)
    lower, upper = held_out_intervals(y, predictions, spreads, np.arange(5000) % 5, False)
    inside = (lower <= y) & (y <= upper)
    for rows in (spreads < 1, spreads >= 1):
        assert inside[rows].mean() == pytest.approx(0.9, abs=0.025)
    assert (upper - lower).mean() == pytest.approx(2 * 1.645 * spreads.mean(), rel=0.05)


def test_intervals_of_a_quantity_that_is_never_negative_stop_at_zero():
    intervals = fit_intervals(np.arange(20.0), np.full(20, 5.0), np.ones(20), True)
    lower, upper = intervals.around(np.array([1.0]), np.ones(1))
    assert lower[0] == 0 < 1 < upper[0]


@pytest.mark.parametrize("zeros", [0, 3000])
def test_intervals_hold_in_each_third_of_the_predictions_whatever_the_zeros(zeros):
    rng = np.random.default_rng(0)
    predictions = np.r_[np.linspace(1, 10, 3000), np.zeros(zeros)]
    noise = (0.1 + np.exp(-((predictions - 5.5) ** 2) / 3)) * (predictions > 0)
    y, spreads = rng.normal(predictions, noise), rng.uniform(0.5, 1, len(noise))
    lower, upper = held_out_intervals(y, predictions, spreads, np.arange(len(y)) % 5, True)
    inside = ((lower <= y) & (y <= upper))[:3000]
    assert inside.reshape(3, -1).mean(axis=1) == pytest.approx([0.9] * 3, abs=0.02)
    ends = fit_intervals(y, predictions, spreads, True).around(predictions[:3000], np.ones(3000))
    assert abs(np.diff(ends)).max() < 0.01


@pytest.mark.parametrize("positives", [(1, 3, 5, 9), (0, 0, 10, 10)])
def test_a_constant_scores_one_half_however_the_folds_differ(positives):
    folds = np.arange(4).repeat(10)
    y = np.concatenate([1.0 * (np.arange(10) < count) for count in positives])
    shares, cuts = np.array([y[folds != fold].mean() for fold in folds]), np.full(40, 0.5)
    constant = fold_scores(y, shares, cuts, folds)
    assert (constant["roc_auc"], constant["balanced_accuracy"]) == (0.5, 0.5)
    assert fold_scores(y, 0.1 * shares + 0.8 * y, cuts, folds)["roc_auc"] == 1


def test_classes_are_ranked_within_each_fold():
    rng, folds, y = np.random.default_rng(0), np.arange(60) // 20, np.arange(60) % 2
    guess = rng.random(60) + 0.3 * y + folds
    each = [metrics.roc_auc_score(y[folds == fold], guess[folds == fold]) for fold in range(3)]
    assert fold_scores(y, guess, np.ones(60), folds)["roc_auc"] == pytest.approx(np.mean(each))
