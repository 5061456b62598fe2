import io
import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.stats import hypergeom
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

import matlens
from matlens import MatlensError, parse_formula, suggest
from matlens.planning.suggestions import campaign, replay
from matlens.planning.suggestions.geometry import distances
from matlens.planning.suggestions.process import Beliefs, Process

RESULTS = ["prediction", "lower", "upper", "chance", "why", "note"]


def hill(table):
    return 10 - 20 * ((table["speed"] - 0.7) ** 2 + (table["heat"] / 1000 - 0.3) ** 2)


def logbook(measured=25, seed=0, points=21, **outcomes):
    """A grid of two settings, with some rows measured."""
    axis = np.linspace(0, 1, points).round(3)
    table = pd.DataFrame(itertools.product(axis, 1000 * axis), columns=["speed", "heat"])
    known = table.sample(measured, random_state=seed)
    return table.assign(**{name: f(known) for name, f in (outcomes or {"y": hill}).items()})


def places(table):
    return table[["speed", "heat"]].to_numpy(float) / [1, 1000]


@pytest.fixture(scope="module")
def hardness():
    amounts = np.random.default_rng(0).multinomial(20, [0.2] * 5, 30) * 5
    table = pd.DataFrame(amounts, columns=["Al", "Co", "Cr", "Fe", "Ni"])
    formulas = ["".join(f"{e}{n}" for e, n in row.items() if n) for _, row in table.iterrows()]
    return table.assign(formula=formulas, HV=200 + 12 * table["Al"] + 3 * table["Cr"])


def test_the_process_and_its_beliefs_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    known, new = random.random((2, 15, 2), np.float32)
    y = np.sin(5 * known[:, 0]) + random.normal(0, 0.2, 15)
    process = Process.fit(known, y, np.ones(15))
    peer = GaussianProcessRegressor(Matern(process.length, "fixed", 2.5), alpha=process.noise)
    means, before = peer.fit(known, y - process.constant).predict(new, return_std=True)
    assert process.mean(process.loadings(new)) == pytest.approx(means + process.constant, abs=2e-3)
    beliefs = Beliefs(process, new, 2)
    for row in (0, 1):
        beliefs.assume_measured(row, distances(new, new[[row]])[:, 0])
    after = peer.fit(np.vstack([known, new[:2]]), np.zeros(17)).predict(new, return_std=True)[1]
    assert beliefs.shrinkage == pytest.approx((after / before) ** 2, abs=0.01)


def test_a_campaign_climbs_the_hill_and_keeps_the_index():
    table = logbook(6).rename(index="run {}".format)
    for _ in range(4):
        batch = suggest(table, "y")
        assert list(batch) == ["speed", "heat", *RESULTS]
        assert table.loc[batch.index, "y"].isna().all()
        table.loc[batch.index, "y"] = hill(batch)
    assert table["y"].max() > 9.94
    assert batch["why"].str.match(r"(likely improvement|exploration); nearest.*row run").all()


@settings(max_examples=12)
@given(st.lists(st.sampled_from([None, 1.0, 2.5, 7, "pending", "Failed", "<1", "?!"]), max_size=15))
def test_nothing_tried_comes_again_even_if_it_is_listed_again(cells):
    table = logbook(0, points=4).astype({"y": object})
    table["y"] = [*cells, *[None] * (16 - len(cells))]
    twins = table.assign(y=None, speed=table["speed"] * (0.1 + 0.2) / 0.3)
    batch = suggest(pd.concat([table, twins], ignore_index=True), "y", batch=40)
    assert sorted(batch.index % 16) == list(table.index[table["y"].isna()])
    assert any("run out" in note for note in batch.attrs["notes"])


def test_a_formula_is_the_same_at_any_scale_and_running_out_is_an_error(hardness):
    table = hardness[["formula", "HV"]]
    halved = ["".join(f"{e}{n / 2}" for e, n in parse_formula(f).items()) for f in table["formula"]]
    assert list(suggest(table, "HV", candidates=[*halved, "AlCr"])["formula"]) == ["AlCr"]
    for options in ({"candidates": halved}, {}):
        with pytest.raises(MatlensError, match="vary=True"):
            suggest(table, "HV", **options)


def test_row_order_units_and_other_candidates_change_nothing():
    table = logbook()
    batch = suggest(table, "y")
    far = pd.DataFrame({"speed": [0.0], "heat": [-9e3]}, [-1])
    shuffled = table.sample(frac=1, random_state=1).assign(y=lambda t: t["y"] * 1e-9)
    again = suggest(shuffled, "y")
    assert list(again.index) == list(batch.index)
    alone = suggest(table, "y", candidates=pd.concat([batch[["speed", "heat"]], far]), batch=6)
    assert np.allclose(alone.loc[batch.index, "prediction"], batch["prediction"], atol=1e-3)


def test_streamed_candidates_give_a_spread_batch_with_the_same_leader(monkeypatch):
    table = logbook(points=60)
    whole = suggest(table, "y")
    monkeypatch.setattr(campaign, "SHORTLIST", 300)
    streamed = suggest(table, "y")
    assert streamed.index[0] == whole.index[0]
    assert min(pdist(places(batch)).min() for batch in (whole, streamed)) > 0.05


def test_pending_rows_repel_and_failures_repel_more():
    table = logbook(points=41).astype({"y": object})
    first, gaps = suggest(table, "y", batch=3), {}
    for word in ("pending", "failed"):
        table.loc[first.index, "y"] = word
        gaps[word] = distances(places(suggest(table, "y", batch=3)), places(first))
    assert gaps["pending"].min() > 0.04
    assert gaps["failed"].min() > gaps["pending"].min()


@pytest.mark.parametrize("measured", [0, 4])
def test_too_few_rows_give_a_starting_design(measured):
    batch = suggest(logbook(measured), "y")
    assert pdist(places(batch)).min() > 0.3
    assert batch["prediction"].isna().all()
    assert "starting design" in batch.attrs["notes"][-1]


def test_repeats_are_noise_and_bounds_are_used():
    table = logbook(40)
    known = table.dropna()
    noisy = pd.concat([table, *(known.assign(y=known["y"] + e) for e in (-2, 2))])
    batch = suggest(noisy, "y")
    assert (batch["upper"] - batch["lower"] > 2 * 1.6 * 2).all()
    bounded = table.assign(y=table["y"].astype(object).mask(table["y"] < 6, "<6"))
    corner = pd.DataFrame({"speed": [0.01], "heat": [990]})
    assert suggest(bounded, "y", candidates=corner)["prediction"].item() < 5.5


@pytest.mark.parametrize(
    ("goal", "low", "high"),
    [
        ({"minimize": True}, -99, 0),
        ({"maximize": False}, -99, 0),
        ({"near": 5}, 4, 6),
        ({"between": (2, 4)}, 2, 4),
        ({"goal": "8:"}, 8, 10),
    ],
)
def test_goals_for_a_number(goal, low, high):
    assert hill(suggest(logbook(50), "y", batch=3, **goal)).between(low, high).all()


def test_a_class_as_the_goal():
    table = logbook(60, phase=lambda t: pd.cut(t["speed"], [-1, 0.3, 0.7, 1], labels=[*"ABC"]))
    batch = suggest(table, "phase", goal="b")
    assert batch["speed"].between(0.3, 0.7).all()
    assert (batch["prediction"] == "B").all()
    with pytest.raises(MatlensError, match='goal="A"'):
        suggest(table, "phase")


def test_several_targets_of_which_some_rows_lack_one():
    table = logbook(60, y=hill, cost=lambda t: (1 + t["speed"]).iloc[::2])
    cheap = suggest(table, ["y", "cost"], goal=["max", ":1.4"], batch=3)
    assert cheap["speed"].between(0.25, 0.45).all()
    front = suggest(table, ["y", "cost"], goal=["max", "min"])
    assert np.ptp(front["speed"]) > 0.3
    assert abs(front["heat"] - 300).median() <= 150
    scored = suggest(table, ["y", "cost"], score="y / cost", batch=2)
    assert (hill(scored) / (1 + scored["speed"]) > 5.5).all()
    assert list(scored["prediction"]) == list(scored["y_prediction"] / scored["cost_prediction"])


def test_untried_rows_show_which_columns_are_inputs():
    table = logbook(60, y=hill, purity=hill)
    table = pd.concat([table.assign(gas="air"), table.assign(gas="argon", y=table["y"] + 9)])
    batch = suggest(table, "y")
    assert "Inputs: speed, heat, gas." in batch.attrs["notes"]
    assert (batch["gas"] == "argon").all()


@pytest.mark.parametrize("space", [{"vary": True}, {"elements": "Al,Co,Cr,Fe", "max_elements": 4}])
def test_alloys_add_up_in_whole_steps_within_their_limits(hardness, space):
    options = {"limit": {"Al": (5, 35)}, "ban": "Co", "step": 0.05, "batch": 20}
    batch = suggest(hardness[["formula", "HV"]], "HV", **space, **options)
    amounts = pd.DataFrame(map(parse_formula, batch["formula"])).fillna(0)
    steps = amounts.div(amounts.sum(axis=1), axis=0) * 20
    assert np.allclose(steps, steps.round())
    assert steps["Al"].round().between(1, 7).all()
    assert "Co" not in amounts


def test_variations_keep_the_columns_and_the_basis_of_the_table(hardness):
    table = hardness.drop(columns="formula").assign(**{"T (K)": [900, 1000, 1100] * 10})
    options = {"basis": "weight", "feature": "T (K)", "limit": ["Al=:22", "T=950:1300"]}
    batch = suggest(table, "HV", vary=True, batch=20, **options)
    assert np.allclose(batch[["Al", "Co", "Cr", "Fe", "Ni"]].sum(axis=1), 100)
    assert batch["Al"].max() == 22
    assert batch["T (K)"].between(950, 1300).all()
    plain = table.drop(columns="HV").add_prefix("part ").rename(columns=str.lower)
    batch = suggest(plain.assign(HV=table["HV"]), "HV", vary=True, batch=20)
    assert np.allclose(batch.iloc[:, :5].sum(axis=1), 100)


def test_variations_of_compounds_keep_their_sites(perovskites):
    table = perovskites[perovskites["formula"].str.match("(Ca|Sr|Ba)(Ti|Zr|Sn)")]
    for formula in suggest(table, "gap", vary=True, batch=30)["formula"]:
        amounts = pd.Series(parse_formula(formula))
        sites = [amounts.filter(site).sum() for site in (["Ca", "Sr", "Ba"], ["Ti", "Zr", "Sn"])]
        assert [*sites, amounts["O"]] == pytest.approx([1, 1, 3])


def test_variations_of_site_columns_fill_each_site():
    random = np.random.default_rng(0)
    sites = [random.multinomial(10, [1 / n] * n, 20) / 10 for n in (3, 2, 2)]
    table = pd.DataFrame(np.hstack(sites), columns=["FA", "MA", "Cs", "Pb", "Sn", "I", "Br"])
    gaps = table.assign(gap=1.5 + table["Br"] - table["Sn"] / 3)
    batch = suggest(gaps, "gap", vary=True, limit="Br=:0.4")
    assert batch["Br"].max() == 0.4
    assert np.allclose(np.add.reduceat(batch[table.columns].to_numpy(float), [0, 3, 5], 1), 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch": 0}, "whole number"),
        ({"limit": "Al=35:5"}, "low to high"),
        ({"limit": "Xx=1:2"}, "cannot bound"),
        ({"limit": "Al=5:350"}, "atomic percent"),
        ({"template": "Al{x}Co{1-x}"}, "its own candidates"),
        ({"near": 3, "minimize": True}, "one goal"),
    ],
)
def test_mistakes_are_named(hardness, options, message):
    with pytest.raises(MatlensError, match=message):
        suggest(hardness[["formula", "HV"]], "HV", vary=True, **options)


def test_a_replay_makes_the_same_choices_as_suggest():
    table = logbook(100, points=10)
    whole = campaign.Campaign(table, "y")
    order = whole.logbook.rows[
        replay.replayed_order(whole.logbook.evidence, whole.aims, np.arange(10), 5, 15, 0)
    ]
    hidden = table.assign(y=table["y"].iloc[order[:10]])
    assert list(suggest(hidden, "y").index) == list(order[10:])


def test_the_command_suggests_and_replays(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(replay, "STARTS", 4)
    table = logbook(200)
    table.to_csv("runs.csv", index=False)
    status, out, said = cli("suggest", "runs.csv", "--target", "y", "--maximize", "--batch", "2")
    printed = pd.read_csv(io.StringIO(out))
    assert (status, "200 measured rows" in said) == (0, True)
    assert places(printed).tolist() == places(matlens.suggest("runs.csv", "y", batch=2)).tolist()
    status, out, said = cli("suggest", "runs.csv", "--target", "y", "--minimize", "--replay")
    curve, best = (
        pd.read_csv(io.StringIO(out)),
        (table["y"] <= table["y"].nsmallest(10).max()).sum(),
    )
    by_chance = hypergeom.sf(0, 190, best, curve["experiments"] - 10)
    assert list(curve["reached_at_random"]) == pytest.approx(by_chance, abs=1e-3)
    assert curve["found"].iloc[-1] > 2 * curve["found_at_random"].iloc[-1]
    assert (tmp_path / "runs-replay.png").exists()
    assert cli("suggest", "runs.csv", "--target", "y", "--maximize", "--out", "runs.csv")[0] == 2
    assert "Say what is wanted" in cli("suggest", "runs.csv", "--target", "y")[2]
