import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matlens.chemistry.descriptors.feature import Feature
from matlens.explain.rules.design_rules import _beyond_luck, _Candidate, find_rules
from matlens.explain.rules.effects import Change, Effect, Estimate
from matlens.explain.rules.sentences import Finding, number, word_rule
from matlens.learners.preparation import column_medians, fill_missing
from matlens.learners.trees.forests import grow_forest
from matlens.tables.inputs.encoding import make_samples
from matlens.tables.inputs.target import Target
from matlens.validation.splits import fold_pairs, group_folds

EMISSION = Target(Feature("emission", "nm"))


@dataclass
class Forest:
    features: tuple
    columns: np.ndarray
    fills: np.ndarray
    evaluate: object

    def inputs(self, samples):
        return fill_missing(samples.matrix, self.fills)[:, self.columns]


def fit_forest(samples, y, rows, columns=None):
    """A forest on the given columns, or on the six that correlate best with the target."""
    fills = column_medians(samples.matrix[rows])
    X = fill_missing(samples.matrix[rows], fills)
    if columns is None:
        columns = np.argsort(-abs(np.corrcoef(y[rows], X.T)[0, 1:]))[:6]
    features = tuple(samples.layout.features[column] for column in columns)
    return Forest(features, columns, fills, grow_forest(X[:, columns], y[rows], trees=20).predict)


def rules_of(frame, y, target=EMISSION, groups=None, columns=(None,) * 6):
    samples, groups = make_samples(frame), np.arange(len(y)) if groups is None else groups
    numbers = group_folds(groups, 5, 0)
    training = [np.arange(len(y)), *(train for train, _ in fold_pairs(numbers))]
    final, *folds = (fit_forest(samples, y, *fit) for fit in zip(training, columns, strict=True))
    return find_rules(final, folds, samples, y, groups, numbers, target)


def uniform_table(seed, rows=400, columns=5):
    rng = np.random.default_rng(seed)
    names = [f"x{column}" for column in range(columns)]
    return pd.DataFrame(rng.random((rows, columns)), columns=names), rng.normal(size=rows)


@pytest.mark.parametrize("unit", [1, 1e-9, 1e9])
def test_a_planted_effect_is_stated_rightly(unit):
    frame, noise = uniform_table(0)
    frame["Temperature (K)"] = 300 + 200 * frame.pop("x4")
    y = unit * (500 - 90 * frame["x0"] + 0.2 * frame["Temperature (K)"] + 10 * noise).to_numpy()
    rules = rules_of(frame, y)
    assert [(r.feature, r.kind) for r in rules] == [
        ("x0", "column"),
        ("Temperature (K)", "condition"),
    ]
    for rule, slope in zip(rules, (-90, 0.2), strict=True):
        assert rule.lower < unit * slope * (rule.end - rule.start) < rule.upper
        assert rule.upper - rule.lower < 0.5 * abs(rule.size)
        assert (rule.rows, rule.agreeing_folds, rule.folds) == (400, 5, 5)


@pytest.mark.parametrize(("rows", "columns"), [(20, 5), (60, 200), (300, 5), (300, 200)])
def test_pure_noise_yields_no_rule(rows, columns):
    for seed in range(8):
        assert rules_of(*uniform_table(seed, rows, columns)) == ()


def test_noise_shared_by_the_rows_of_a_group_yields_no_rule():
    groups = np.repeat(np.arange(30), 15)
    for seed in range(8):
        frame, noise = uniform_table(seed, 30, 20)
        assert rules_of(frame.iloc[groups], noise[groups], groups=groups) == ()


def test_columns_picked_by_luck_beside_a_real_one_seldom_yield_a_rule():
    found = []
    for seed in range(12):
        frame, noise = uniform_table(seed, 200, 150)
        found += [rule.feature for rule in rules_of(frame, 4 * frame["x0"].to_numpy() + noise)]
    assert found.count("x0") == 12
    # Each table offers five lucky columns, and may let one through with a chance of 5%.
    assert len(found) - 12 <= 2


def test_clear_effects_lower_the_bar_for_a_doubtful_one():
    def confirmed(column, t):
        change, support = Change(column, 0, 1, np.ones(5, bool)), Estimate(t, 1.0, 1e6)
        return _Candidate(change, 1.0), Effect((), np.ones(5), support, support)

    # Among 100 tries, the bar is 3.48 for one rule, 3.29 for two and 3.17 for three.
    clear, doubtful = [confirmed(0, 9.0), confirmed(1, 9.0)], confirmed(2, 3.2)
    assert _beyond_luck([*clear, doubtful], 100) == [*clear, doubtful]
    assert _beyond_luck([clear[0], doubtful], 100) == clear[:1]
    assert _beyond_luck([doubtful], 100) == []


def test_an_effect_under_one_label_is_stated_for_that_label():
    frame, noise = uniform_table(1, 600, 3)
    frame["phase"] = np.tile(["cubic", "layered", "glassy"], 200)
    y = (60 * frame["x0"] * (frame["phase"] == "cubic") + 4 * noise).to_numpy()
    (rule,) = [r for r in rules_of(frame, y) if r.context and r.feature == "x0"]
    assert (rule.context, rule.rows) == ("Where phase is cubic", 200)
    assert rule.lower < 60 * (rule.end - rule.start) < rule.upper


def test_a_label_is_compared_with_all_the_other_labels():
    frame, noise = uniform_table(9, 300, 3)
    frame["phase"] = np.tile(["cubic", "layered", "glassy"], 100)
    (rule,) = rules_of(frame, np.tile([0, 50, 10], 100) + noise)
    assert rule.feature == "phase is layered"
    assert rule.size == pytest.approx(45, abs=1)
    assert rule.sentence.endswith("folds).")


def test_an_interaction_with_no_main_effect_is_found():
    frame, noise = uniform_table(2, 600, 3)
    y = (40 * (frame["x0"] - 0.5) * np.sign(frame["x1"] - 0.5) + 2 * noise).to_numpy()
    rules = rules_of(frame, y)
    assert len(rules) == 2
    for rule in rules:
        assert re.match(r"Where x[01] is (over|at most) 0\.[45]", rule.context)
        assert (rule.size > 0) == ("over" in rule.context)


def test_a_peak_is_stated_as_a_rise_and_a_fall():
    frame, noise = uniform_table(3)
    y = (-100 * (frame["x0"] - 0.5) ** 2 + noise).to_numpy()
    rise, fall = sorted(rules_of(frame, y), key=lambda rule: rule.start)
    assert rise.end == fall.start == pytest.approx(0.5, abs=0.07)
    assert (rise.size, fall.size) == pytest.approx((16, -16), abs=3)


def test_a_fold_may_agree_through_a_near_copy_but_not_by_ignoring_the_descriptor():
    frame, noise = uniform_table(4)
    frame["x4"] = -3 * frame["x0"] + 0.05 * frame["x4"]
    y = (20 * frame["x0"] + 20 * frame["x1"] + noise).to_numpy()
    rules = rules_of(frame, y, columns=[[0, 1]] * 4 + [[4, 1]] * 2)
    assert {rule.feature for rule in rules} == {"x0", "x1"}
    # Unused columns drift with the changed one only by chance.
    rules = rules_of(frame, y, columns=[[0, 1]] * 5 + [[1]])
    assert {rule.feature for rule in rules} == {"x1"}


def test_descriptors_that_cannot_vary_apart_yield_one_rule_that_says_so():
    frame, noise = uniform_table(7)
    frame["x4"] = frame["x0"] + 0.2 * frame["x4"]
    (rule,) = rules_of(frame, 20 * frame["x0"].to_numpy() + noise)
    assert rule.feature == "x0"
    assert rule.size == pytest.approx(20 * (rule.end - rule.start), rel=0.1)
    assert rule.sentence.endswith("The shift includes that of “x4”, which cannot be held fixed.")


def test_a_correlated_descriptor_is_held_fixed_and_gets_no_rule():
    frame, noise = uniform_table(8)
    frame["x4"] += frame["x0"] * 0.8
    (rule,) = rules_of(frame, 20 * frame["x0"].to_numpy() + noise)
    assert rule.feature == "x0"
    assert "includes" not in rule.sentence


def test_filled_cells_are_not_counted_as_rows():
    frame, noise = uniform_table(5)
    y = 30 * frame["x0"].to_numpy() + noise
    frame.loc[:99, "x0"] = np.nan
    assert rules_of(frame, y)[0].rows == 300


def test_a_probability_shifts_in_percentage_points():
    frame, _ = uniform_table(6, 1500, 2)
    y = (np.random.default_rng(0).random(1500) < frame["x0"]).to_numpy(float)
    (rule,) = rules_of(frame, y, Target(Feature("phase"), ("crystal", "glass")))
    assert rule.lower < 100 * (rule.end - rule.start) < rule.upper
    assert "probability that phase is glass" in rule.sentence
    assert "percentage points" in rule.sentence


FINDING = Finding(
    Feature("anion electronegativity", "", "composition"),
    (), "For Eu²⁺", 3.04, 3.44, -45.3, 14.6, 550.0, 212, 10, 10,
)  # fmt: skip


def test_the_sentence_of_a_rule():
    assert word_rule(FINDING, EMISSION).sentence == (
        "For Eu²⁺, raising anion electronegativity from 3.04 to 3.44 is associated with a shift "
        "in emission of −45 nm (−60 to −31; 212 rows; same sign in 10 of 10 folds)."
    )


def test_a_log_target_shifts_in_percent_and_in_its_own_unit():
    finding = replace(FINDING, size=np.log(1.5), margin=np.log(1.2), typical=np.log(40))
    sentence = word_rule(finding, Target(Feature("lifetime", "ns"), log=True)).sentence
    assert "of +50%, or +20 ns for a typical row (+25 to +80%;" in sentence
    steep = replace(finding, size=np.log(5000))
    sentence = word_rule(steep, Target(Feature("lifetime", "ns"), log=True)).sentence
    assert "of a factor of 5,000, or" in sentence
    assert "(factors of 4,200 to 6,000;" in sentence


@given(st.floats(-1e4, 1e4), st.integers(-15, 15))
def test_a_rounded_number_reads_back_within_its_step(multiple, power):
    step = 3 * 10.0**power
    text = number(multiple * step, step).replace("−", "-").replace(",", "")
    assert float(text) == pytest.approx(multiple * step, abs=step / 5)
