import json
from dataclasses import astuple, replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import matlens
from matlens.explain.rules.cases import Cases, with_shuffled_elements
from matlens.explain.rules.contrasts import contrast, trend_score
from matlens.explain.rules.pair_gains import UNKNOWN, pair_gains
from matlens.explain.rules.rule import Condition, inputs, meets
from matlens.explain.rules.sentences import condition_words, number
from matlens.explain.rules.stating import score_rule
from matlens.explain.rules.thresholds import round_thresholds, tidy
from matlens.studies.options import Options
from matlens.studies.problem import pose_problem
from matlens.studies.steps import design_rules
from matlens.tables.opening import open_table

METALS = ["Al", "Ti", "V", "Cr", "Mn", "Fe", "Co", "Ni", "Cu", "Zr", "Nb", "Mo", "Hf", "Ta"]
PLANTED = (Condition("a", "<=", 0.4), Condition("b (K)", ">", 0.5))


def pose(table, target=None, **options):
    return pose_problem(open_table(table), Options(target, **options), None).in_canonical_order()


def stated(table, target="y", **options):
    return design_rules(pose(table, target, **options))


def cases_of(problem):
    rows = problem.rows
    return Cases.of(rows.samples, rows.measured, problem.grouping.groups, problem.target)


def planted(seed, step=2.0, rows=300):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.random((rows, 4)), columns=["a", "b (K)", "c", "d"])
    inside = (table["a"] <= 0.4) & (table["b (K)"] > 0.5)
    return table.assign(y=step * inside + random.normal(size=rows))


def alloys(random, count=120):
    return [
        "".join(f"{m}{random.integers(1, 10)}" for m in random.choice(METALS, 4, replace=False))
        for _ in range(count)
    ]


@given(st.integers(0, 10_000), st.booleans())
def test_cumulative_counts_give_what_trying_every_quadrant_gives(seed, either_sign):
    random = np.random.default_rng(seed)
    bins = random.choice([0, 1, 2, 3, UNKNOWN], (2, 40)).astype(np.uint8)
    weights, y = random.uniform(0.2, 1, 40), random.normal(size=40)
    arguments = np.array([3, 3]), np.zeros(2, bool), np.array([[0, 1]]), weights, weights * y
    gains, _ = pair_gains(bins, *arguments, 2.0, 0.8, either_sign)
    known = (bins != UNKNOWN).all(axis=0)
    (a, b), w, y, best = bins[:, known], weights[known], y[known], 0
    y = y - np.average(y, weights=w)
    for i, j, above_a, above_b in product(range(3), range(3), (False, True), (False, True)):
        first, second = (a > i) == above_a, (b > j) == above_b
        inside = first & second
        if 2 <= w @ inside <= min(w.sum() - 2, 0.8 * (w @ first), 0.8 * (w @ second)):
            means = [np.average(y[side], weights=w[side]) for side in (~inside, inside)]
            if either_sign or means[1] > 0:
                best = max(best, w @ y**2 - w @ (y - np.where(inside, *means[::-1])) ** 2)
    assert gains[0] == pytest.approx(best, abs=1e-9)


@given(st.integers(0, 1000), st.integers(-12, 12))
def test_thresholds_are_short_rise_and_part_the_values(seed, power):
    values = np.random.default_rng(seed).normal(size=(200, 1)) * 10.0**power
    grid = round_thresholds(values, 12)[0][:, 0]
    assert (np.diff([0, *(values <= grid).sum(axis=0), 200]) > 0).all()
    assert all(tidy(threshold) == float(f"{threshold:.3g}") for threshold in grid)


def test_values_that_differ_by_rounding_errors_stay_on_one_side():
    values = np.repeat([0.0, 7 - 1e-15, 7.0, 7 + 1e-15, 8.0], 10)
    grid = round_thresholds(values[:, None], 12)[0]
    assert [tidy(threshold) for threshold in grid[np.isfinite(grid)]] == [0, 7]
    assert Condition("VEC", "<=", 7.0).holds(values).sum() == 40


def test_a_planted_rule_is_found_first_and_alone_in_18_of_20_tables():
    found = [stated(planted(seed)) for seed in range(20)]
    right = [
        [(c.descriptor, c.relation, pytest.approx(c.value, abs=0.06)) for c in rule.conditions]
        == [(c.descriptor, c.relation, c.value) for c in PLANTED]
        for (rule,) in found
    ]
    assert sum(right) >= 18
    assert sum(rule.scores["lower"] < 2 < rule.scores["upper"] for (rule,) in found) >= 16


@pytest.mark.parametrize("classes", [False, True])
def test_at_most_one_of_20_tables_of_noise_gets_a_rule(classes):
    tables = [planted(seed, step=0, rows=150) for seed in range(20)]
    assert sum(bool(stated(t.assign(y=t["y"] > 1) if classes else t)) for t in tables) <= 1


def test_noise_that_whole_groups_share_gets_no_rule():
    for seed in range(5):
        papers = (
            planted(seed, step=0, rows=25)
            .assign(paper=range(25))
            .sample(400, replace=True, random_state=0)
        )
        papers[["a", "y"]] += np.random.default_rng(seed).normal(0, 0.02, (400, 2))
        assert not stated(papers, group="paper")


def test_a_random_number_per_element_is_stated_by_its_elements():
    """The shuffles are a test at a level, which lets up to one table in ten through."""
    by_elements = []
    for seed in range(5):
        random = np.random.default_rng(seed)
        formulas, numbers = alloys(random), pd.Series(random.normal(size=len(METALS)), METALS)
        amounts = pd.DataFrame(map(matlens.parse_formula, formulas)).fillna(0)
        table = pd.DataFrame({"formula": formulas, "y": amounts @ numbers / amounts.sum(axis=1)})
        if names := [each.descriptor for rule in stated(table) for each in rule.conditions]:
            by_elements.append(all(name.startswith("atom fraction of ") for name in names))
    assert by_elements.count(True) >= 3
    assert by_elements.count(False) <= 1


def test_shuffling_moves_properties_and_leaves_what_counts_atoms():
    problem = pose(
        pd.DataFrame({"formula": ["FeNi", "Fe3Ni", "Cu3Al"] * 4, "y": range(12)}), folds=3
    )
    cases, names = cases_of(problem), ["VEC", "ΔH_mix", "ΔS_mix", "atom fraction of Fe"]
    places = [cases.keys.index((name, None)) for name in names]
    assert cases.properties[places].tolist() == [True, True, False, False]
    # Each stands in for the one before it: Fe for Al, Ni for Fe, Cu for Ni and Al for Cu.
    moved = inputs(with_shuffled_elements(problem.rows.samples, None), cases.columns)
    assert set(moved[:, places[0]].round(9)) == {5.5, 4.25, 10.25}


def test_the_seed_the_order_and_the_unit_change_no_condition():
    table = planted(0)
    (rule,), (other,) = stated(table), stated(table[::-1].assign(y=table["y"] * 1e-7), seed=3)
    assert rule.summary()["conditions"] == other.summary()["conditions"]
    assert other.scores["inside"] == pytest.approx(1e-7 * rule.scores["inside"])


def test_a_rule_counts_compounds_and_its_figures_are_the_tables():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"formula": alloys(random)})
    inside = table["formula"].str.contains("Cu")
    table["y (HV)"] = (400 + 200 * inside + random.normal(0, 20, len(table))).round()
    table.loc[inside.idxmax(), "y (HV)"] = 300
    (rule,) = stated(pd.concat([table, *[table[inside][1:3]] * 30]), "y (HV)")
    medians = table.groupby(inside)["y (HV)"].median()
    assert [*map(astuple, rule.conditions)] == [("atom fraction of Cu", ">", 0)]
    assert rule.scores["compounds"] == inside.sum()
    assert [rule.scores["outside"], rule.scores["inside"]] == medians.tolist()
    assert f"An exception: {table['formula'][inside.idxmax()]}, 300 HV." in rule.text


def test_it_is_said_under_which_label_a_rule_holds_and_that_a_slope_is_no_step():
    table = planted(0, step=0, rows=400).assign(route=["cast", "cast", "cast", "rolled"] * 100)
    table["y"] += 8 * (table["a"] - 0.5) * (table["route"] == "cast")
    text = " ".join(rule.text for rule in stated(table, feature=["a", "route"]))
    assert "It holds for route “cast”; for “rolled” that is not shown." in text
    assert "The change with a is gradual, not a step." in text


def test_a_rule_that_only_tells_families_apart_says_so():
    random = np.random.default_rng(0)
    families = {0: ["Fe", "Co", "Ni", "Mn", "Cr", "Cu"], 5: ["Ti", "Zr", "Nb", "Mo", "Hf", "Ta"]}
    rows = [
        (
            "".join(
                f"{m}{random.integers(3, 7)}"
                for m in [metals[0], *random.choice(metals[1:], 3, replace=False)]
            ),
            level,
        )
        for level, metals in families.items()
        for _ in range(50)
    ]
    table = pd.DataFrame(rows, columns=["formula", "y"])
    assert (
        "only tells families apart"
        in stated(table.assign(y=table["y"] + random.normal(size=100)))[0].text
    )


def test_rows_with_a_blank_are_on_neither_side():
    table = planted(0)
    table.loc[:59, "a"], table.loc[:59, "y"] = np.nan, 3
    problem = pose(table, "y")
    sides = cases_of(problem).sides(PLANTED)
    assert np.isnan(sides).sum() == 60
    assert (meets(PLANTED, problem.rows.samples) == (sides == 1)).all()


def test_an_interval_and_a_score_count_groups_and_not_their_rows():
    cases = cases_of(pose(planted(0, rows=400), "y"))
    groups = np.arange(400) // 20
    y, sides = np.random.default_rng(0).normal(size=20)[groups], 1.0 * (groups < 10)
    cases, (first, second) = replace(cases, groups=groups), y[::20].reshape(2, 10)
    error = np.hypot(first.std(ddof=1), second.std(ddof=1)) / 10**0.5
    found = contrast(cases, sides, y, median=False)
    assert found.change == pytest.approx(first.mean() - second.mean())
    assert found.upper - found.lower == pytest.approx(3.92 * error, rel=0.2)
    assert trend_score(cases, sides, y, np.zeros(400)) == pytest.approx(
        found.change / error, rel=0.05
    )


def test_a_given_rule_is_scored_as_it_stands_or_with_thresholds_from_each_fold():
    table = planted(0)
    problem, rough = pose(table, "y"), [replace(PLANTED[0], value=0.8), PLANTED[1]]
    rows = problem.rows
    cases = Cases.of(rows.samples, rows.measured, problem.grouping.groups, problem.target, rough)
    medians = table.groupby((table["a"] <= 0.8) & (table["b (K)"] > 0.5))["y"].median()
    fixed, tuned = (score_rule(cases, rough, pairs) for pairs in ([], problem.pairs))
    assert fixed.change == pytest.approx(medians[True] - medians[False])
    assert fixed.upper < tuned.lower < 2 < tuned.upper


def test_two_thresholds_on_one_column_read_as_a_range():
    band = [Condition("b (K)", "<=", 1200.0), Condition("b (K)", ">", -0.5)]
    assert condition_words(cases_of(pose(planted(0), "y")), band) == "−0.5 < b ≤ 1,200 K"


def test_the_alloys_phases_give_a_threshold_of_vec():
    rules = stated("example-phase", None)
    found = [(r.label, c) for r in rules for c in r.conditions if c.descriptor == "VEC"]
    assert [(label, c.relation) for label, c in found] == [("FCC", ">")]
    assert 6.5 <= found[0][1].value <= 8.2
    assert {rule.label for rule in rules} == {"BCC", "FCC", "other"}


def test_hardness_gets_a_rule():
    assert stated("example-hardness", None)[0].scores["lower"] > 0


def test_the_steels_get_a_rule(data_file):
    assert stated(data_file("matbench_steels.json.gz"), None)


@given(st.floats(-1000, 1000), st.integers(-12, 12))
def test_a_rounded_number_reads_back_within_its_step(multiple, power):
    step = 3 * 10.0**power
    text = number(multiple * step, step).replace("−", "-").replace(",", "")
    assert float(text) == pytest.approx(multiple * step, abs=step / 5)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules") / "study"
    table = planted(0, step=4, rows=120)
    options = {"model": "ensemble", "effort": "quick", "folds": 3, "jobs": 1}
    matlens.study(table, "y", out=folder, **options)
    return folder, table


def test_a_saved_study_gives_its_rules_as_text_data_and_figures(saved):
    study, results = (
        matlens.load_study(saved[0]),
        json.loads((saved[0] / "results.json").read_text()),
    )
    (rule,) = results["rules"]
    assert (study.rules, rule["class"]) == ([rule["text"]], None)
    assert [(c["descriptor"], c["relation"]) for c in rule["conditions"]] == [
        ("a", "<="),
        ("b (K)", ">"),
    ]
    panel = study.figure("rule-1").axes[0]
    assert (panel.get_xlabel(), panel.get_ylabel()) == ("a", "b (K)")
    assert any(text.get_text() in rule["text"] for text in panel.texts)


def test_a_screen_keeps_the_candidates_that_meet_a_rule(saved, cli):
    folder, table = saved
    first, second = matlens.load_study(folder).results["rules"][0]["conditions"]
    table.to_csv("candidates.csv", index=False)
    assert (
        cli("screen", folder, "--candidates", "candidates.csv", "--rule", 1, "--out", "o.csv")[0]
        == 0
    )
    expected = table[(table["a"] <= first["value"]) & (table["b (K)"] > second["value"])]
    assert pd.read_csv("o.csv")["a"].tolist() == pytest.approx(expected["a"].tolist())
    with pytest.raises(matlens.MatlensError, match=r"no rule 2\. Its study has 1 rule"):
        matlens.screen(folder / "ensemble.matlens", candidates=table, rule=2)
