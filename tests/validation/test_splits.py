import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matlens import MatlensError
from matlens.tables.inputs.encoding import make_samples
from matlens.validation.splits import (
    element_folds,
    fold_pairs,
    group_folds,
    make_grouping,
    system_groups,
)

OXIDES = [f"{a}{b}O3" for a in ("Ca", "Sr", "Ba", "La", "Y") for b in ("Ti", "Zr", "Mn", "Fe")]


@given(
    st.lists(st.integers(0, 30), min_size=1, max_size=200), st.integers(2, 10), st.integers(0, 9)
)
def test_folds_keep_groups_whole_and_are_balanced(groups, folds, seed):
    groups = np.array(groups)
    numbers = group_folds(groups, folds, seed)
    for train, test in fold_pairs(numbers):
        assert not set(groups[train]) & set(groups[test])
        assert len(train) + len(test) == len(groups)
    assert np.ptp(np.bincount(numbers, minlength=folds)) <= np.bincount(groups).max()


def test_a_trace_addition_is_not_a_new_system():
    samples = make_samples(["ZnO", "Zn0.99Al0.01O", "OZn2", "Zn0.9Al0.1O"])
    plain, trace, other_ratio, alloyed = system_groups(samples.compositions)
    assert plain == trace == other_ratio != alloyed


def test_doped_rows_are_grouped_by_host():
    table = pd.DataFrame({"host": OXIDES * 2, "ion": ["Eu"] * 20 + ["Ce"] * 20, "charge": 3})
    groups = make_grouping(make_samples(table, None, "ion", "charge"), None, 5).groups
    assert groups[:20].tolist() == groups[20:].tolist()
    assert len(set(groups)) == 20


def test_one_system_falls_back_to_clusters_and_says_so():
    alloys = [f"Fe{100 - x}Ni{x}" for x in range(5, 95)]
    grouping = make_grouping(make_samples(alloys), None, 5)
    assert grouping.kind == "cluster"
    assert "only 1 chemical system," in grouping.note
    # Each cluster is one stretch of the range.
    assert (np.diff(grouping.groups) != 0).sum() + 1 == len(set(grouping.groups))


def test_without_a_formula_identical_inputs_stay_together():
    samples = make_samples(np.array([[1.0, np.nan], [0.0, 2.0], [1.0, np.nan], [-0.0, 2.0]]))
    first, second, third, fourth = make_grouping(samples, None, 2).groups
    assert first == third != second == fourth
    with pytest.raises(MatlensError, match="needs a formula"):
        make_grouping(samples, "system", 2)


def test_the_element_split_hides_an_element_of_every_held_out_row():
    samples = make_samples(OXIDES)
    elements, groups = samples.compositions.elements, make_grouping(samples, "element", 3).groups
    pairs = element_folds(samples.compositions, groups, group_folds(groups, 3))
    assert sorted(np.concatenate([test for _, test in pairs])) == list(range(20))
    for train, test in pairs:
        assert all(set(row) - set(elements[train].ravel()) for row in elements[test])
