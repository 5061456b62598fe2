import numpy as np
import pandas as pd
import pytest

import matlens
from matlens.errors import MatlensError
from matlens.tables.inputs.encoding import formula_cells, learn_samples
from matlens.tables.inputs.roles import study_roles
from matlens.validation.splits import make_grouping

IONS = pd.DataFrame(
    [[0.8, 0, 0.2, 1, 0.2, 0.8], [0, 1, 0, 1, 0, 1], [0.5, 0.5, 0, 1, 0.5, 0.5]],
    columns=["FA", "MA", "Cs", "Pb", "Br", "I"],
)
PAIRS = pd.DataFrame(
    {
        "M1": ["La", "Ca", "K", "Mg"],
        "M1_mol%": [20, 80, 60, 100],
        "M2": ["Ca", "La", "W", "-"],
        "M2_mol%": [80, 20, 40, 0],
        "Support": ["Al2O3", "Al2O3", "SiO2", "TiO2"],
        "conversion (%)": [29.9, 32.4, 21.5, 3.0],
    }
)


def described(frame, **options):
    samples, problems = learn_samples(frame, study_roles(frame, **options))
    assert not problems
    return pd.DataFrame(samples.matrix, columns=[f.name for f in samples.layout.features])


@pytest.mark.parametrize(
    "frame",
    [
        IONS,
        IONS[["I", "Cs", "Pb", "FA", "Br", "MA"]],
        100 * IONS,
        IONS * [1, 1, 1, 1, 3, 3],
        IONS.set_axis(["A_FA", "A_MA", "A_Cs", "B_Pb", "X_Br", "X_I"], axis=1),
        IONS.add_suffix(" fraction").assign(V=[1.1, 0.9, 1.2]),
    ],
)
def test_fractions_by_site_are_described_as_their_formulas_are(frame):
    formulas = ["FA0.8Cs0.2Pb(Br0.2I0.8)3", "CH3NH3PbI3", "FA0.5MA0.5PbBr1.5I1.5"]
    pd.testing.assert_frame_equal(described(frame), described(pd.DataFrame({"formula": formulas})))


def test_charges_decide_the_amount_of_each_site_and_a_short_site_is_refused():
    frame = pd.DataFrame(
        {"Al": [0.3, 0, 1], "Ga": [0.7, 1, 0], "As": [1, 0.5, 0], "P": [0, 0.5, 1]}
    )
    roles = study_roles(frame)
    assert formula_cells(frame, roles).tolist() == ["Al0.3Ga0.7As", "GaAs0.5P0.5", "AlP"]
    assert "adds up to 0.5, not 1" in formula_cells(frame.assign(P=0), roles)[1].reason


def test_pairs_make_a_composition_and_no_outcome_is_an_input():
    assert "conversion (%)" not in study_roles(PAIRS).columns
    table = described(PAIRS)
    assert table["atom fraction of La"].tolist() == pytest.approx([0.2, 0.2, 0, 0])
    np.testing.assert_allclose(table.iloc[0], table.iloc[1])
    assert table.loc[2, "electronegativity of Support"] == pytest.approx((1.90 + 2 * 3.44) / 3)


def test_pairs_by_weight_and_by_name():
    frame = PAIRS.set_axis(["first", "p", "second", "q", "Support", "conversion"], axis=1)
    pairs = [("first", "p"), ("second", "q")]
    with pytest.raises(MatlensError, match="whether by weight or by moles"):
        study_roles(frame, pair=pairs)
    lanthanum, calcium = 20 / 138.905, 80 / 40.078
    share = described(frame, pair=pairs, basis="weight").loc[0, "atom fraction of La"]
    assert share == pytest.approx(lanthanum / (lanthanum + calcium), rel=1e-4)
    with pytest.raises(MatlensError, match="holds no amounts"):
        study_roles(frame, pair=("p", "first"))


def test_a_metal_and_its_support_are_both_described():
    columns = {"metal": ["Cu", "Pd"], "loading": [5, 2], "support": ["ZnO", "ZrO2"], "rate": [1, 2]}
    apart = described(pd.DataFrame(columns))
    joined = described(pd.DataFrame({"formula": ["5wt%Cu/ZnO", "2wt%Pd/ZrO2"]}))
    assert "rate" not in apart
    assert apart["electronegativity of metal"].tolist() == [1.9, 2.2]
    assert apart["cation charge of support"].tolist() == pytest.approx([2, 4])
    shared = [name for name in apart if name.endswith(("of metal", "of support"))]
    np.testing.assert_allclose(apart[shared], joined[shared])
    np.testing.assert_allclose(apart["loading"], joined["metal loading"])


def test_absent_parts_share_a_label_and_a_name_stays_one():
    cells = ["K", 0, "-", "none", None, "SBA-15", "P25", 0, 0]
    table = described(pd.DataFrame({"metal": "Cu", "Promoter": cells}))
    assert table["Promoter is none"].tolist() == [0, 1, 1, 1, 1, 0, 0, 1, 1]
    assert table["Promoter is SBA-15"].sum() == 1
    assert table["electronegativity of Promoter"].notna().tolist() == [True] + [False] * 8


def test_a_saved_model_reaches_a_support_that_it_has_not_seen(tmp_path):
    charges = {"MgO": 2, "ZnO": 2, "Al2O3": 3, "Ga2O3": 3, "TiO2": 4, "SiO2": 4, "CeO2": 4}
    rows = [(metal, support) for metal in ("Cu", "Pd", "Ni", "Pt") for support in charges]
    X = pd.DataFrame(rows, columns=["metal", "Support"])
    model = matlens.EnsembleRegressor(effort="quick", n_jobs=1).fit(X, X["Support"].map(charges))
    assert make_grouping(model.encode(X), None, 5).unseen == "choices of metal and Support"
    model.save(tmp_path / "m.matlens")
    new = pd.DataFrame({"metal": "Cu", "Support": ["CaO", "ZrO2"]})
    table = matlens.load(tmp_path / "m.matlens").predict_table(new)
    assert table["prediction"].tolist() == pytest.approx([2, 4], abs=0.5)
    assert set(table["note"]) == {"this Support is not in the training data"}
