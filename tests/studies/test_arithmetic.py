import numpy as np
import pandas as pd
import pytest

import matlens
from matlens.studies.arithmetic import find_arithmetic
from matlens.studies.options import Options
from matlens.studies.problem import pose_problem
from matlens.tables.opening import open_table


@pytest.fixture
def catalysts():
    rng = np.random.default_rng(0)
    names = ["T (K)", "conversion (%)", "selectivity (%)"]
    table = pd.DataFrame(rng.uniform([500, 5, 10], [900, 60, 90], (60, 3)).round(1), columns=names)
    return table.assign(**{"yield (%)": (table[names[1]] * table[names[2]] / 100).round(1)})


def findings(table, **options):
    problem = pose_problem(open_table(table), Options("yield", **options), None)
    return find_arithmetic(problem.in_canonical_order())


@pytest.mark.parametrize("ignore", [[], ["conversion", "selectivity"]])
def test_a_yield_is_found_to_be_conversion_times_selectivity(catalysts, ignore):
    [found] = findings(catalysts, ignore=ignore)
    assert set(found.details["column"]) == {"conversion (%)", "selectivity (%)"}
    assert found.serious == (not ignore)


def test_a_measured_law_is_not_arithmetic(catalysts):
    catalysts["yield (%)"] *= np.random.default_rng(1).normal(1, 0.03, len(catalysts))
    assert findings(catalysts) == []


def test_the_ensemble_learns_a_pure_product_among_many_columns(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 60))
    y = X[:, 0] * X[:, 1] + rng.normal(0, 0.1, 500)
    matlens.EnsembleRegressor(effort="quick").fit(X[:300], y[:300]).save(tmp_path / "m.matlens")
    # The noise alone gives 0.08, and a constant 0.64.
    assert abs(matlens.load(tmp_path / "m.matlens").predict(X[300:]) - y[300:]).mean() < 0.13
