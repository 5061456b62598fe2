from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from matlens import parse_formula
from matlens.learners.lasso import fit_lasso
from matlens.papers.band_gap import band_gap_recipe as band_gap
from matlens.papers.band_gap import published as paper
from matlens.papers.band_gap.other_features import recover_elements
from matlens.selection.guided import protocol
from matlens.selection.pools import Table
from matlens.selection.trials import Trials

DATA = "GWgap_predictor_data_PRB_93_115104_2016.csv"


@pytest.fixture(scope="module")
def result(data_file):
    data_file(DATA)
    return band_gap.reproduce(controls=False, nested=False)


def table_of(result, title):
    return next(part.table for part in result.comparisons if title in part.title)


def test_features_go_in_the_order_of_table_s3(result):
    table = table_of(result, "Table S3")
    assert table["We remove"].tolist() == [feature for feature, _, _ in paper.ELIMINATION]
    np.testing.assert_allclose(table["Our RMSE"], table["Paper RMSE"], atol=0.005)
    np.testing.assert_allclose(table["Our VIF"], table["Paper VIF"], rtol=0.02)


def test_the_same_five_features_are_chosen_with_the_same_signs(result):
    table = table_of(result, "chosen features")
    assert dict(zip(table["Ours"], table["Our sign"], strict=True)) == dict(
        zip(table["Paper"], table["Paper sign"], strict=True)
    )
    assert set(table["Our LASSO"]) == set(paper.FIVE)


def test_each_rmse_of_table_s4_is_matched(result):
    table = table_of(result, "Table S4").set_index("Features")
    ours = table.loc[list(paper.ERRORS), ["Ours, in domain", "Ours, out of domain"]]
    np.testing.assert_allclose(ours, list(paper.ERRORS.values()), atol=0.005)


def test_the_spread_of_mass_matters_only_beside_its_near_copy(result):
    beside, alone = table_of(result, "σ(m)")["Our Shapley"]
    assert beside > 10 * alone


def test_the_saved_model_carries_out_of_domain(result):
    table = table_of(result, "compact model").set_index("Estimate")
    assert table["Out of domain"]["The saved model, fitted to all rows"] <= 0.37


def test_elements_are_recovered_from_means_and_spreads(data_file):
    formulas = pd.read_csv(data_file("gw270_with_formulas.csv"))["formula"]
    for place, row in pd.read_csv(data_file(DATA))[::9].iterrows():
        assert {e.symbol for e in recover_elements(row)} == set(parse_formula(formulas[place]))


def test_every_chart_draws(result):
    assert len({chart.name for chart in result.charts}) == 16
    assert all(chart.figure().axes for chart in result.charts)


def test_nested_selection_never_sees_the_rows_that_score_it(monkeypatch):
    monkeypatch.setattr(protocol, "_fit_svr", lambda X, y, scale: fit_lasso(X, y))
    monkeypatch.setattr(band_gap, "run_guided", partial(protocol.run_guided, splits=5))
    X = np.random.default_rng(0).normal(size=(120, len(paper.NAMES)))
    splits = protocol.paper_splits(120)
    y, held_out = X[:, 2] + 0.1 * np.sin(np.arange(120)), splits[0][1]
    y[held_out] = 50 * X[held_out, 7]
    table, trials = Table(X, y, np.arange(120), np.zeros(18)), Trials(X, y, splits, fit_lasso)
    run = SimpleNamespace(table=table, trials=trials, outside=(X, X[:, 2]))
    chosen, inside, outside = band_gap._select_inside(run, 0)
    assert chosen == [2]
    assert inside > 20
    assert outside < 0.05
