import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import matlens
from matlens import MatlensError, parse_formula, screen
from matlens.planning.screening import ranking, streaming

ELEMENTS = ["Al", "Ga", "In", "As", "Sb", "Zn"]
MIXED = {"elements": ELEMENTS, "step": 0.1}
QUATERNARY = {"template": "Al{x}Ga{y}In{1-x-y}As"}
CONDITIONS = {"T": 300, "form": "bulk"}


def fractions(formulas):
    table = pd.DataFrame(map(parse_formula, formulas), columns=ELEMENTS).fillna(0.0).to_numpy()
    return (table / table.sum(axis=1, keepdims=True)).round(9)


@pytest.fixture(scope="module")
def exhaustive(equation):
    """`predict` on every formula of MIXED, written out independently."""
    formulas = [
        "".join(f"{symbol}{n}" for symbol, n in zip(symbols, atoms, strict=True))
        for count in (1, 2, 3)
        for symbols in itertools.combinations(ELEMENTS, count)
        for atoms in itertools.product(range(1, 11), repeat=count)
        if sum(atoms) == 10
    ]
    return equation.predict_table(formulas).assign(formula=formulas)


@pytest.fixture
def cramped(monkeypatch):
    """Many blocks, several passes, and domain checks for the leaders only."""

    def cramp():
        monkeypatch.setattr(streaming, "BLOCK_ROWS", 97)
        monkeypatch.setattr(ranking, "POOL_ROWS", 11)
        monkeypatch.setattr(ranking, "THOROUGH_PAIRS", 0)

    return cramp


@pytest.mark.parametrize(
    ("goal", "loss"),
    [
        ({"maximize": True}, "-prediction"),
        ({"minimize": True}, "prediction"),
        ({"near": 1.3}, "abs(prediction - 1.3)"),
        ({"maximize": True, "rank_by": "cautious"}, "-lower"),
        ({"maximize": True, "rank_by": "hopeful"}, "-upper"),
        ({"minimize": True, "rank_by": "cautious"}, "upper"),
        ({"near": 1.3, "rank_by": "cautious"}, "abs(lower + upper - 2.6) + upper - lower"),
    ],
)
@pytest.mark.parametrize("extrapolate", [False, True])
def test_top_list_matches_exhaustive_predict(equation, exhaustive, goal, loss, extrapolate):
    listed = screen(equation, **MIXED, **goal, top=12, spacing=0, extrapolate=extrapolate)
    eligible = exhaustive if extrapolate else exhaustive[exhaustive["in_domain"]]
    assert len(listed) == 12
    np.testing.assert_allclose(listed.eval(loss), np.sort(eligible.eval(loss))[:12], atol=1e-8)


def test_it_says_how_many_were_outside_the_domain(equation, exhaustive):
    outside = int((~exhaustive["in_domain"]).sum())
    listed = screen(equation, **MIXED, maximize=True)
    assert outside > 0
    assert listed["in_domain"].all()
    assert f"Set aside {outside:,} candidates outside" in " ".join(listed.attrs["notes"])


def test_a_range_keeps_exactly_the_predictions_inside(equation, exhaustive):
    listed = screen(equation, **MIXED, between=(1, 2), top=10_000, spacing=0)
    expected = exhaustive.query("in_domain and 1 <= prediction <= 2")["prediction"]
    np.testing.assert_allclose(np.sort(listed["prediction"]), np.sort(expected))
    assert abs(listed["prediction"] - 1.5).is_monotonic_increasing


def test_near_ratios_give_way_to_a_better_one(equation):
    options = {"template": "Ga{x}In{1-x}As", "step": 0.01, "near": 0.8}
    kept = []
    for x in screen(equation, **options, spacing=0, top=101)["x"]:
        kept += [x] if all(abs(x - better) > 0.1999 for better in kept) else []
    assert screen(equation, **options)["x"].tolist() == kept
    assert 3 <= len(kept) <= 6


def test_a_trace_of_another_element_is_no_new_candidate(equation):
    listed = screen(equation, elements=ELEMENTS, step=0.02, maximize=True, top=8)
    pairs = itertools.combinations(fractions(listed["formula"]), 2)
    assert min(abs(a - b).max() for a, b in pairs) > 0.19


def test_choices_of_a_minor_element_stay_apart(equation):
    assert len(screen(equation, template="Ga0.99{Al,In}0.01As", maximize=True)) == 2


@pytest.mark.parametrize("goal", [{}, {"maximize": True}, {"near": 1, "spacing": 0, "top": 40}])
def test_blocks_passes_and_jobs_do_not_change_the_result(equation, cramped, goal):
    expected = screen(equation, **MIXED, **goal, jobs=1)
    cramped()
    pd.testing.assert_frame_equal(screen(equation, **MIXED, **goal, jobs=2), expected)


def test_a_cluster_gives_the_same_result(equation, cramped):
    distributed = pytest.importorskip("distributed")
    expected = screen(equation, **MIXED, maximize=True, top=3)
    cramped()
    local = {"processes": False, "n_workers": 1, "dashboard_address": None}
    with distributed.Client(**local, set_as_default=False) as client:
        listed = screen(equation, **MIXED, maximize=True, top=3, scheduler=client)
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1] > 8
    pd.testing.assert_frame_equal(listed, expected)


@pytest.mark.parametrize("space", [MIXED, {"template": "{Ga,In}{x/3}Al{1-x}(As{y}Sb{1-y})2"}])
def test_predict_on_the_rows_shown_gives_the_same_numbers(equation, mass, space):
    for model, settings in ((equation, {}), (mass, {"T": "100:500:400", "form": "film, thin"})):
        listed = screen(model, **space, set=settings)
        again = model.predict_table(listed[["formula", *listed.filter(["T (K)", "form"])]])
        pd.testing.assert_frame_equal(listed[again.columns], again, check_exact=True)


def test_training_compounds_are_marked(equation, alloys):
    listed = screen(equation, template="Ga{x}In{1-x}As")
    measured = dict(zip(alloys[0].iloc[:, 0], alloys[1], strict=True))
    assert listed["in_training"].tolist() == [True, False] * 10 + [True]
    assert listed["measured"].iloc[-1] == measured["GaAs"]


def test_filters(equation):
    listed = screen(equation, elements="Ga,In,Zn,Sb", require="As", ban=["Zn"], neutral=True)
    metals, zinc = fractions(listed["formula"])[:, 1:3], fractions(listed["formula"])[:, 5]
    assert listed["formula"].str.contains("As").all()
    assert not zinc.any()
    assert {"Ga0.5As0.5", "Ga0.2In0.3As0.5"} <= set(listed["formula"])
    assert metals.sum(axis=1).max() < 0.76
    assert "Ga0.4As0.6" not in set(listed["formula"])


def test_hosts_against_dopants(doped):
    settings = {"ion": "Eu2+,Eu3+,Ce3+", "amount": [0.01, 0.02, 0.05]}
    hosts = ["CaTiO3", "BaZrO3"]
    listed = screen(doped, candidates=hosts, set=settings)
    enumerated = screen(doped, template="{CaTi,BaZr}O3", set=settings)
    pd.testing.assert_frame_equal(listed, enumerated, check_dtype=False)
    assert listed["charge"].tolist() == ([2] * 3 + [3] * 6) * 2
    assert listed["in_training"].tolist() == [True] * 15 + [False] * 3
    assert listed["measured"].notna().tolist() == [True, False, True] * 5 + [False] * 3
    best = screen(doped, candidates=hosts, set=settings, maximize=True, ban="Ce")
    assert best["ion"].tolist() == ["Eu3+", "Eu3+", "Eu2+", "Eu2+"]


def test_a_table_keeps_its_columns_and_its_unreadable_rows(mass):
    table = pd.DataFrame({"material": ["GaAs", "Qq", "InP"], "T (K)": [100, 300, 500], "note": "a"})
    listed = screen(mass, candidates=table, set={"form": "bulk"})
    assert list(listed)[:5] == ["formula", "material", "T (K)", "input_note", "form"]
    assert listed["prediction"].isna().tolist() == [False, True, False]
    assert "not an element" in listed["note"][1]
    ranked = screen(mass, candidates=table, set={"form": "bulk", "T": 300}, maximize=True)
    assert sorted(ranked["formula"]) == ["GaAs", "InP"]
    assert (ranked["T (K)"] == 300).all()


def test_a_table_of_element_columns_gets_formulas():
    shares = np.random.default_rng(0).dirichlet([5, 2, 2], 40) * 100
    table = pd.DataFrame(shares, columns=["Fe (wt%)", "Cr (wt%)", "Ni (wt%)"])
    study = matlens.study(table.assign(y=shares[:, 1]), "y", model="compact", effort="quick")
    best = screen(study, candidates=table, maximize=True, top=3)
    assert best["in_training"].all()
    again = study.model.predict(best["formula"].tolist())
    np.testing.assert_allclose(again, best["prediction"])


def test_a_model_without_formulas_sweeps_its_inputs():
    X = pd.DataFrame(np.random.default_rng(0).uniform(size=(60, 2)), columns=["a", "b"])
    model = matlens.CompactRegressor(effort="quick").fit(X, X["a"] - X["b"])
    best = screen(model, set={"a": "0.1:0.9:0.4", "b": "0.1,0.9"}, maximize=True, top=1)
    assert best[["a", "b"]].to_numpy().tolist() == [[0.9, 0.1]]


def test_classifiers_rank_by_probability(is_wide):
    listed = screen(is_wide, **QUATERNARY, top=5, spacing=0)
    every = screen(is_wide, **QUATERNARY).query("in_domain")
    assert listed["probability"].tolist() == every["probability"].nlargest(5).tolist()


def test_front_of_two_models_matches_comparing_every_pair(equation, mass, cramped):
    options = {**QUATERNARY, "set": CONDITIONS}
    columns = ["computed direct gap_prediction", "mass_prediction"]
    every = screen([equation, mass], **options).query("in_domain")
    values = every[columns].to_numpy()
    beaten = [((values >= row).all(axis=1) & (values > row).any(axis=1)).any() for row in values]
    cramped()
    front = screen([equation, mass], **options, goal=["max", "max"])
    assert set(front["formula"]) == set(every["formula"][~np.array(beaten)])
    assert front[columns[0]].is_monotonic_decreasing
    ends = screen([equation, mass], **options, maximize=True, top=2)
    assert ends[columns].equals(front[columns].iloc[[0, -1]].reset_index(drop=True))


def test_a_range_beside_another_goal_is_a_constraint(equation, mass):
    options = {**QUATERNARY, "set": CONDITIONS}
    every = screen([equation, mass], **options).query("in_domain and mass_prediction >= 130")
    best = screen([equation, mass], **options, goal=["max", "130:"], top=1)
    assert best["formula"][0] == every["formula"][every.filter(like="gap_pred").iloc[:, 0].idxmax()]


@pytest.mark.parametrize("space", [QUATERNARY, {"elements": "Ga,In,As"}])
def test_refinement_comes_nearer_than_the_grid(equation, space):
    options = {**space, "step": 0.25, "near": 0.9, "top": 4}
    coarse, refined = screen(equation, **options), screen(equation, **options, refine=True)
    misses = [abs(table["prediction"] - 0.9) for table in (coarse, refined)]
    assert misses[1][0] < min(misses[0][0], 0.005)
    assert (misses[1] <= misses[0][: len(refined)]).all()
    assert refined["in_domain"].all()
    assert np.array_equal(equation.predict(refined["formula"].tolist()), refined["prediction"])


def test_an_empty_list_keeps_its_columns_and_says_why(equation):
    listed = screen(equation, template="{Zn,Cd}Te", maximize=True, top=3)
    assert listed.empty
    assert list(listed)[:4] == ["formula", "prediction", "lower", "upper"]
    assert "Te is not in the training data" in " ".join(listed.attrs["notes"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "one source of candidates"),
        ({**MIXED, **QUATERNARY}, "one source of candidates"),
        ({**MIXED, "top": 3}, "need a goal"),
        ({**MIXED, "maximize": True, "top": 2.5}, "whole number from 1"),
        ({**MIXED, "maximize": True, "near": 1}, "Give one goal"),
        ({**MIXED, "between": (2, 1)}, "cannot be read"),
        ({**MIXED, "near": float("nan")}, "cannot be read"),
        ({**MIXED, "set": {"T": 300}}, "takes only a formula"),
        ({**MIXED, "require": "Ga", "ban": "Ga"}, "both required and banned"),
        ({"elements": "Ga,as"}, "not an element"),
        ({"elements": "Ga,As", "step": 0.3}, "does not divide 1"),
        ({"candidates": ["GaAs"], "maximize": True, "refine": True}, "needs amounts to vary"),
        ({"elements": ELEMENTS, "step": 0.001}, "rows to hold in memory"),
    ],
)
def test_mistakes_are_named(equation, options, message):
    with pytest.raises(MatlensError, match=message):
        screen(equation, **options)


def test_a_missing_condition_and_an_unfitted_model_are_named(mass):
    with pytest.raises(MatlensError, match=r"also needs 'T \(K\)'\."):
        screen(mass, **MIXED)
    with pytest.raises(MatlensError, match="not a fitted matlens model"):
        screen(matlens.CompactRegressor(), **MIXED)


def test_the_curve_is_the_predictions(equation):
    search = matlens.Screen(equation, template="{Al,Ga}{x}In{1-x}As")
    curves = [line.get_ydata() for line in search.figure().axes[0].lines if line.get_ls() == ":"]
    assert np.concatenate(curves).tolist() == search.table()["prediction"].tolist()


@pytest.mark.filterwarnings("error::UserWarning")
def test_maps_with_nothing_to_mark_keep_their_layout(equation):
    figure = matlens.Screen(equation, template="{Zn,Cd,Hg}S{x}Se{y}Te{1-x-y}", step=0.25).figure()
    figure.draw_without_rendering()
    assert all(axes.get_position().height > 0.3 for axes in figure.axes[:3])


def test_the_ternary_map_has_its_end_members_at_the_corners(equation):
    axes = matlens.Screen(equation, **QUATERNARY, near=1.3).figure().axes[0]
    across = {text.get_text(): text.get_position()[0] for text in axes.texts}
    assert [across[name] for name in ("InAs", "GaAs", "AlAs")] == [0, 0.5, 1]


def respelled(model, header):
    """The same model, fitted on a table that calls its temperature ``header``."""
    layout = model.model_.layout
    roles = replace(layout.roles, numbers=(header,))
    return replace(model.model_, layout=replace(layout, roles=roles))


@pytest.mark.parametrize("header", ["t (k)", "T", "T(K)", "T [K]"])
@pytest.mark.parametrize("typed", ["T", "T (K)", "t"])
def test_one_setting_serves_models_that_spell_it_differently(mass, header, typed):
    settings = {typed: [100, 500], "form": "bulk"}
    for space in ({"template": "GaAs"}, {"candidates": ["GaAs"]}):
        alone = screen(mass, set=settings, **space)
        both = screen([mass, respelled(mass, header)], set=settings, **space)
        assert both.columns.get_loc("mass_1_prediction") == 3
        for number in "12":
            assert both[f"mass_{number}_prediction"].tolist() == alone["prediction"].tolist()


def test_a_setting_is_not_shared_between_units(mass):
    models, space = [mass, respelled(mass, "T (°C)")], {"template": "GaAs"}
    with pytest.raises(matlens.MatlensError, match="could be"):
        screen(models, set={"T": 300, "form": "bulk"}, **space)
    both = screen(models, set={"T (K)": 300, "T (°C)": 27, "form": "bulk"}, **space)
    assert both[["T (K)", "T (°C)"]].to_numpy().tolist() == [[300, 27]]


@pytest.mark.parametrize("header", ["formula", "Formula", "FORMULA "])
def test_a_column_of_formulas_is_listed_once(equation, header):
    listed = screen(equation, candidates=pd.DataFrame({header: ["GaAs", "InP"]}))
    assert list(listed)[:2] == ["formula", "prediction"]
