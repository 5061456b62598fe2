import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import ShuffleSplit

from matlens import GuidedSelector, MatlensError
from matlens.chemistry.descriptors.feature import Feature
from matlens.learners.kernels.gaussian_process import fit_gaussian_process
from matlens.parallel import cores
from matlens.report.sections.guided_section import guided_charts
from matlens.selection.guided import protocol
from matlens.selection.guided.elimination import eliminate
from matlens.selection.guided.evidence import guided_evidence
from matlens.selection.guided.importance_ranking import Bounds, importances, steady_signs
from matlens.selection.guided.protocol import run_guided
from matlens.selection.guided.shift import feature_shift
from matlens.selection.guided.size_curve import choose_size, size_curve
from matlens.selection.pools import Table
from matlens.selection.redundancy import drop_near_copies, pearson, spearman, variance_inflation
from matlens.selection.trials import Trials, paired_test
from matlens.tables.inputs.target import Target

NAMES = list("abcdef")


def fit_line(X, y):
    return LinearRegression().fit(X, y)


def table(rows=120, columns=6, seed=0):
    """The target follows columns 0, 2 and 4; column 1 is a noisy copy of 0."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    X[:, 1] = X[:, 0] + 0.2 * X[:, 1]
    X[:, 4] += 0.8 * X[:, 2]
    return X, 4 * X[:, 0] - 2 * X[:, 2] + X[:, 4] + 0.2 * rng.normal(size=rows)


def splits(rows, count=10):
    return list(ShuffleSplit(count, test_size=0.25, random_state=0).split(range(rows)))


def evidence_of(X, y, test=None, count=3):
    names = [f"$x_{column}$" for column in range(X.shape[1])]
    candidates = Table(X, y, np.arange(len(y)), np.zeros(len(names)))
    return guided_evidence(run_guided(candidates, names, splits=count), 1, test)


def test_correlations_and_inflation_match_their_definitions():
    X = table()[0].round(1)
    np.testing.assert_allclose(pearson(X), np.corrcoef(X.T), atol=1e-12)
    np.testing.assert_allclose(spearman(X), stats.spearmanr(X).statistic, atol=1e-12)
    explained = fit_line(X[:, 1:], X[:, 0]).score(X[:, 1:], X[:, 0])
    assert variance_inflation(X)[0] == pytest.approx(1 / (1 - explained))


def test_near_copies_and_constants_go_and_the_closer_to_the_target_stays():
    X, y = table()
    X = np.column_stack([X[:, 1], X[:, 0], np.full(120, 0.1), X[:, 2], -1e9 * X[:, 2]])
    assert drop_near_copies(X, X[:, 1] + 0.01 * y).tolist() == [1, 3]


@given(st.integers(0, 999), st.integers(2, 30))
def test_paired_test_is_scipys(seed, count):
    a, b = np.random.default_rng(seed).uniform(size=(2, count))
    ours, theirs = paired_test(a, b), stats.ttest_rel(a, b)
    assert ours.p == pytest.approx(theirs.pvalue)
    assert (ours.lower, ours.upper) == pytest.approx(tuple(theirs.confidence_interval(0.99)))
    assert not paired_test(a * (1 + 1e-13), a).significant


def test_a_subset_is_fitted_once_with_gaps_filled_from_training_rows():
    X, seen = np.array([[1.0, 0], [3, 0], [np.nan, 0], [100, 0]]), []
    pairs = [(np.arange(3), np.array([3]))]
    trials = Trials(X, np.arange(4.0), pairs, lambda X, y: seen.append(X) or fit_line(X, y))
    assert trials[[1, 0]].models[0] is trials[[0, 1]].models[0]
    assert [inputs[:, 0].tolist() for inputs in seen] == [[1, 3, 2]]


def test_elimination_drops_the_copy_and_puts_back_a_needed_column():
    X, y = table()
    trials = Trials(X, y, splits(120), fit_line)
    left, steps = eliminate(trials, NAMES)
    assert left == [0, 2, 3, 4, 5]
    assert steps[["dropped", "accepted"]].to_numpy().tolist() == [["b", True], ["e", False]]


def test_a_tie_drops_the_less_relevant_or_else_the_more_inflated():
    X = table()[0][:, :4]
    X[:, 3] = X[:, 0] + 5 * (X[:, 0] - X[:, 1]) + 0.3 * X[:, 3]
    # A constant model makes every step a tie.
    trials = Trials(X, X[:, 0], splits(120), lambda X, y: DummyRegressor().fit(X, y))
    assert variance_inflation(X).argmax() == 0
    assert eliminate(trials, NAMES[:4])[1]["dropped"][0] == "b"
    assert eliminate(trials, NAMES[:4], by_inflation=True)[1]["dropped"][0] == "a"


@pytest.mark.parametrize("fit", [fit_gaussian_process, fit_line])
def test_ranking_finds_the_order_and_signs_of_the_true_effects(fit):
    X, y = table()
    trials = Trials(X[:, [3, 4, 2, 0]], y, splits(120, 3), fit)
    found = importances(trials, range(4), Bounds(repeats=2, rows=48, background=8))
    assert found.ranking == [3, 2, 1, 0]
    assert steady_signs(found.directions)[1:].tolist() == [1, -1, 1]
    assert steady_signs(np.array([[1, 1], [1, -1], [1, 1]])).tolist() == [1, 0]


def test_size_curve_matches_plain_refits():
    (X, y), (others, their_y), pairs = table(), table(30, seed=1), splits(120)
    trials, ranking = Trials(X, y, pairs, fit_line), [0, 2, 4, 3, 5, 1]
    assert choose_size(trials, ranking, trials[ranking]) == 3
    row = size_curve(trials, [[0, 2], ranking], NAMES, (others, their_y)).iloc[0]
    X, others, gaps, predictions = X[:, [0, 2]], others[:, [0, 2]], [], []
    for train, test in pairs:
        model = fit_line(X[train], y[train])
        squares = (model.predict(X) - y) ** 2
        gaps.append(squares[test].mean() ** 0.5 - squares[train].mean() ** 0.5)
        predictions.append(model.predict(others))
    assert row["gap"] == pytest.approx(np.mean(gaps))
    assert row["test_spread"] == pytest.approx(np.std(predictions, axis=0).mean())
    assert 0 < row["test_lower"] < row["test_difference"] < row["test_upper"]


def test_shift_flags_the_moved_column_and_skips_an_empty_one():
    X, others = table()[0], table(seed=1)[0]
    others[:, 3] += 2
    others[:, 5] = np.nan
    shift = feature_shift(X, others, NAMES)
    assert len(shift) == 5
    assert shift["feature"][shift["shifted"]].tolist() == ["d"]


def test_evidence_finds_the_true_columns_among_many_whatever_the_test_table_and_jobs(monkeypatch):
    monkeypatch.setitem(protocol._LIMITS, "normal", (60, 6))
    monkeypatch.setattr(protocol, "_fit_svr", lambda X, y, scale: fit_line(X, y))
    (X, y), (others, their_y) = table(80, 120), table(20, 120, seed=1)
    X[::7, 4] = X[:, 9] = np.nan
    with cores(1):
        alone = evidence_of(X, y, count=10)
    with cores(2):
        tested = evidence_of(X, y, (others, their_y), 10)
    assert alone["importances"]["feature"][:3].tolist() == ["$x_0$", "$x_2$", "$x_4$"]
    for name, frame in alone.items():
        pd.testing.assert_frame_equal(tested[name][frame.columns], frame, check_exact=True)
    charts = guided_charts(tested, Target(Feature("y", "$")))
    assert len({chart.name for chart in charts}) == 12
    for chart in charts:
        chart.figure().draw_without_rendering()


@pytest.mark.parametrize(("rows", "columns", "classify"), [(8, 1, False), (10, 2, True)])
def test_evidence_and_charts_for_tables_of_any_shape(rows, columns, classify):
    X, y = table(rows)
    X, y = X[:, :columns], 1.0 * (y > 0) if classify else y
    evidence = evidence_of(X, y, (X[:1], y[:1]))
    assert evidence["sizes"]["chosen"].sum() == 1
    assert np.isfinite(evidence["sizes"][["rmse", "test_rmse"]].to_numpy()).all()
    for chart in guided_charts(evidence, Target(Feature("y"), (0, 1) if classify else None)):
        assert chart.figure().axes


def test_the_selector_keeps_the_true_columns_in_any_decimal_unit():
    X, y = table(60)
    X = pd.DataFrame(X, columns=[f"input {name}" for name in NAMES])
    selector = GuidedSelector(splits=6).fit(X, y)
    assert selector.features_[:2] == ["input a", "input c"]
    assert "input b" not in selector.features_
    np.testing.assert_array_equal(selector.transform(X), X[sorted(selector.features_)])
    assert GuidedSelector(2, splits=6).fit(X, 1000 * y).features_ == selector.features_[:2]
    with pytest.raises(MatlensError, match="`splits` is 1"):
        GuidedSelector(splits=1).fit(X, y)
