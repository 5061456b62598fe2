from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest

from matlens import MatlensError
from matlens.studies.known_groups import held_compositions
from matlens.studies.options import Options
from matlens.studies.problem import pose_problem
from matlens.tables.opening import open_table

GAP = "gap (eV)"


def pose(table, target=GAP, **options):
    return pose_problem(open_table(table), Options(target, **options), None)


def test_beside_a_formula_only_named_columns_are_inputs(perovskites):
    table = perovskites.assign(id=range(72), other_outcome=perovskites[GAP] * 2)
    problem = pose(table, feature="Temperature")
    assert problem.rows.samples.layout.roles.columns == ["formula", "temperature (K)"]
    assert problem.unused == ["id", "other_outcome"]
    everything = pose(table, all_columns=True, ignore="other_outcome")
    assert everything.rows.samples.layout.roles.columns == ["formula", "temperature (K)"]


def test_formula_columns_that_disagree_are_named(perovskites):
    assert pose(perovskites.assign(copy=perovskites["formula"])).unused[-1] == "copy"
    with pytest.raises(MatlensError, match="'formula', 'substrate' hold formulas that differ"):
        pose(perovskites.assign(substrate=perovskites["formula"].to_numpy()[::-1]))


def test_unusable_rows_are_listed_with_their_lines(perovskites, tmp_path):
    table = perovskites.astype(object)
    table.loc[0, "formula"], table.loc[5, GAP], table.loc[9, GAP] = "SiOx", None, "1-2"
    path = tmp_path / "gaps.csv"
    path.write_text("My gaps\n\n" + table.to_csv(index=False))
    rows = pose(path).rows
    assert rows.excluded["line"].tolist() == [4, 9, 13]
    for reason, words in zip(rows.excluded["reason"], ["variable", "blank", "range"], strict=True):
        assert words in reason
    assert sorted([*rows.lines, *rows.excluded["line"]]) == list(range(4, 76))


def test_totals_and_broken_rows_are_listed_and_decide_nothing(tmp_path):
    rows = [f"{row + 1},{row * 7 % 5},{'ab'[row % 2]}" for row in range(12)]
    lines = ["Sample,x,kind", *rows, "13,1,5,a", "Mean,2,", "SD,1,", "Count,12,12"]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    problem = pose(tmp_path / "t.csv", "kind")
    assert problem.target.classes == ("a", "b")
    assert problem.rows.samples.layout.roles.columns == ["x"]
    assert problem.rows.lines.tolist() == list(range(2, 14))
    assert problem.rows.excluded["line"].tolist() == [14, 15, 16, 17]
    assert problem.rows.excluded["reason"][1] == "not a row of data: a summary ('Mean')"


def test_a_word_for_missing_is_a_blank_target(perovskites):
    table = perovskites.astype(object)
    table.loc[[1, 2], GAP] = ["unknown", "NaN"]
    assert pose(table).rows.excluded["line"].tolist() == [3, 4]


def test_labels_that_only_name_a_row_get_no_column(perovskites):
    table = perovskites.assign(batch=[*["Old", "old"] * 18, *(f"b{row}" for row in range(36))])
    assert pose(table, feature="batch").rows.samples.layout.categories[0].levels == ("Old",)


def test_a_table_may_be_anything_that_pandas_takes(perovskites):
    for table in (perovskites.to_dict("list"), perovskites.to_dict("records")):
        np.testing.assert_array_equal(pose(table).y, perovskites[GAP])
    with pytest.raises(MatlensError, match="Give a path or a DataFrame"):
        pose(3)


def test_many_unreadable_rows_stop_the_study_but_blank_targets_do_not(perovskites):
    assert len(pose(perovskites.assign(**{GAP: perovskites[GAP][:20]})).rows.measured) == 20
    spoiled = perovskites.assign(formula=["LixCoO2"] * 20 + perovskites["formula"].tolist()[20:])
    with pytest.raises(MatlensError, match=r"(?s)20 of the 72 .*20 like line 2: .*variable"):
        pose(spoiled)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.head(6), {}, "Too few rows: 6"),
        (lambda t: t.assign(**{GAP: 1.5}), {}, "constant"),
        (lambda t: t.assign(**{GAP: "metal"}), {}, "one class"),
        (lambda t: t.assign(**{GAP: [*ascii_lowercase[:24]] * 3}), {}, "24 different labels"),
        (lambda t: t, {"feature": "temprature"}, r"Did you mean 'temperature \(K\)'"),
        (lambda t: t, {"feature": GAP}, "both the target and a `feature`"),
        (lambda t: t, {"folds": 1}, "`folds` is 1"),
        (lambda t: t, {"model": "forest"}, "Use one of law, equation"),
        (lambda t: t.assign(lab=["x", "y"] * 36), {"group": "lab"}, "only 2 values of lab"),
    ],
)
def test_a_hopeless_request_says_why(perovskites, change, options, message):
    with pytest.raises(MatlensError, match=message):
        pose(change(perovskites), **options)


@pytest.mark.parametrize(
    ("values", "positive", "classes"),
    [
        ([True, False], None, (False, True)),
        ([1, -1], None, (-1, 1)),
        ([10, 2], None, (2, 10)),
        (["metal", "Insulator", "METAL ", "insulator"], None, ("insulator", "metal")),
        (["insulator", "metal"], "insulator", ("metal", "insulator")),
        ([0.0, 1.0], "0", (1, 0)),
    ],
)
def test_two_values_are_classes(perovskites, values, positive, classes):
    problem = pose(perovskites.assign(kind=values * (72 // len(values))), "kind", positive=positive)
    assert problem.target.classes == classes
    assert problem.y.tolist() == [1, 0] * 36


def test_a_log_target_sets_aside_what_has_no_logarithm(perovskites):
    table = perovskites.copy()
    table.loc[3, GAP] = -1.0
    problem = pose(table, log_target=True)
    assert "no logarithm" in problem.rows.excluded["reason"].item()
    np.testing.assert_allclose(np.exp(problem.y), table[GAP].drop(3))


def test_co_doped_rows_never_pass_as_singly_doped(perovskites):
    second = {"2nd dopant": ["Mn", None] * 36, "2nd charge": [2, None] * 36}
    table = perovskites.assign(ion="Eu", charge=3, **second)
    single = pose(table, dopant="ion", dopant_charge="charge")
    assert single.rows.excluded["reason"].str.startswith("co-doped").sum() == 36
    both = pose(table, dopant=["ion", "2nd dopant"], dopant_charge=["charge", "2nd charge"])
    assert both.rows.samples.dopant_elements[:2].tolist() == [[63, 25], [63, 0]]


def test_element_columns_stand_for_a_formula():
    chromium = np.linspace(5, 25, 30)
    table = pd.DataFrame({"Cr (at%)": chromium, "Ni (at%)": 10.0, "strength": chromium**2})
    fractions = pose(table, "strength", balance="Fe").rows.samples.compositions.fractions
    np.testing.assert_allclose(fractions[0], [0.05, 0.85, 0.1])


def test_real_tables_need_nothing_but_column_names(data_file):
    alloys = pose(data_file("MPEA_dataset.csv"), "YS", feature=["Test temperature", "Type of test"])
    assert len(alloys.rows.measured) > 1000
    name = "Inorganic_Phosphor_Optical_Properties_DB_20230908_IPOP_ver3"
    columns = {"dopant": "1st dopant", "dopant_charge": "1st dopant valency"}
    text, workbook = (
        pose(data_file(f"{name}.{ending}"), "Emission max.", feature="Excitation source", **columns)
        for ending in ("csv", "xlsx")
    )
    assert text.rows.samples.layout.roles.formula == "Host"
    np.testing.assert_array_equal(text.rows.samples.matrix, workbook.rows.samples.matrix)
    np.testing.assert_array_equal(text.y, workbook.y)
    np.testing.assert_array_equal(text.folds, workbook.folds)


def test_an_index_of_formulas_is_an_input(perovskites):
    for table in (
        perovskites.set_index("formula"),
        perovskites.set_index("formula").rename_axis(None),
    ):
        assert pose(table).rows.frame["formula"].tolist() == perovskites["formula"].tolist()
        assert pose(table).rows.samples.layout.roles.columns == ["formula"]
    assert pose(perovskites.set_index("formula", drop=False)).unused == ["temperature (K)"]


def test_a_target_too_large_to_fit_is_left_out_unless_its_logarithm_is_modelled(perovskites):
    table = perovskites.assign(y=[1e200, 2e200, *range(2, 72)])
    assert pose(table, "y").rows.excluded["line"].tolist() == [2, 3]
    assert pose(table, "y", log_target=True).rows.excluded.empty


def test_mistakes_about_the_target_and_the_folds_name_their_remedy(perovskites):
    with pytest.raises(MatlensError, match="say NA or -, count as not measured"):
        pose(perovskites.assign(sign=["+", "-"] * 36), "sign")
    with pytest.raises(MatlensError, match="both the target and the `group`"):
        pose(perovskites, group="gap")
    with pytest.raises(MatlensError, match="Use folds=36"):
        pose(perovskites, folds=80)


def test_a_composition_held_out_of_a_known_system_leaves_the_system_in_training():
    formulas = [f"{a}{x}{b}{10 - x}" for a in "VYW" for b in "BCNOS" for x in (2, 4, 6)] + ["NaCl"]
    table = pd.DataFrame({"formula": formulas * 2, "y": np.arange(92.0)})
    problem = pose_problem(open_table(table), Options("y"), None)
    held = held_compositions(problem, 0)
    assert [len(rows) for rows in held] == [18] * 4
    for rows in held:
        assert set(table["formula"][rows]).isdisjoint(table["formula"].drop(rows))
        assert set(problem.grouping.groups) == set(np.delete(problem.grouping.groups, rows))
