"""Studies by a paper's own method."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import matlens
from matlens.models.compact import paper_methods

FIGURES = {
    "band-gap": ["guided-elimination", "guided-test-residuals"],
    "phosphors": ["size-random-forest", "pairs-random-forest"],
}


def rows(count, seed):
    X = np.random.default_rng(seed).normal(size=(count, 4))
    table = pd.DataFrame(X, columns=["first", "copy", "second", "noise"])
    table["copy"] = table["first"] + 0.2 * table["copy"]
    return table.assign(strength=500 + 80 * table["first"] - 60 * table["second"])


@pytest.fixture(autouse=True)
def less_work(monkeypatch):
    monkeypatch.setattr(paper_methods, "run_guided", partial(paper_methods.run_guided, splits=5))


@pytest.mark.parametrize("method", FIGURES)
def test_a_method_saves_its_model_and_draws_its_figures(method, tmp_path):
    table, test = rows(60, 0), rows(20, 1)
    options = {"feature": list(table.columns[:4]), "effort": "quick", "folds": 2, "test": test}
    study = matlens.study(table, "strength", method=method, out=tmp_path / "out", **options)
    assert list(study.results["models"]) == ["compact"]
    assert {"first", "second"} <= set(study.results["models"]["compact"]["features"])
    errors = matlens.load(tmp_path / "out").predict(test) - test["strength"]
    assert abs(errors).mean() < 0.35 * test["strength"].std()
    assert (tmp_path / "out" / "tables" / "analysis_correlations.csv").exists()
    for name in FIGURES[method]:
        assert (tmp_path / "out" / "figures" / f"{name}.svg").exists()
