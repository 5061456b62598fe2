import numpy as np
import pandas as pd
import pytest
from pymatgen.core import Composition
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import matlens

GAP = "gap (eV)"


def quick(name):
    return getattr(matlens, name)(effort="quick")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_descriptors_pass_scikit_learns_checks():
    results = check_estimator(matlens.Descriptors(), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_a_pipeline_can_be_cross_validated(perovskites):
    table = perovskites.sample(frac=1, random_state=0)
    pipeline = make_pipeline(matlens.Descriptors(), quick("CompactRegressor"))
    assert cross_val_score(pipeline, table.drop(columns=GAP), table[GAP], cv=2).min() > 0.7


def test_formulas_may_come_in_any_container(perovskites):
    formulas = perovskites["formula"]
    model = quick("EnsembleRegressor").fit(formulas.tolist(), perovskites[GAP])
    expected = model.predict(formulas.tolist())
    for X in (
        formulas,
        formulas.to_numpy(),
        formulas.to_numpy()[:, None],
        formulas.to_frame("composition"),
        [Composition(formula) for formula in formulas],
    ):
        np.testing.assert_array_equal(model.predict(X), expected)
    with pytest.raises(matlens.FormulaError, match=r"Row 1 .*SiOx"):
        model.predict(["CaTiO3", "SiOx"])


def test_a_missing_input_column_is_named(perovskites):
    model = quick("EnsembleRegressor").fit(perovskites.drop(columns=GAP), perovskites[GAP])
    with pytest.raises(matlens.MatlensError, match=r"no input column 'temperature \(K\)'"):
        model.predict(pd.DataFrame({"formula": ["CaTiO3"]}))


def test_rows_may_come_as_iterators_and_dicts(perovskites):
    X, y = perovskites.drop(columns=GAP), perovskites[GAP]
    model = quick("EnsembleRegressor").fit(X, y)
    expected, records = model.predict(X[:3]), X[:3].to_dict("records")
    for rows in (records, iter(records), X[:3].to_dict("list"), iter(X[:3].to_numpy().tolist())):
        np.testing.assert_array_equal(model.predict(rows), expected)
    assert model.predict(records[2]) == expected[2]
    assert model.predict([]).shape == (0,)
    formulas = ["CaTiO3", "SrZrO3", "BaHfO3"]
    descriptors = matlens.Descriptors().fit(iter(formulas))
    np.testing.assert_array_equal(
        descriptors.transform(iter(formulas)), matlens.Descriptors().fit_transform(formulas)
    )


def test_columns_keep_their_places_in_a_saved_model(tmp_path):
    X = pd.DataFrame({7: pd.Categorical([1, 2, 3] * 8), 5: np.linspace(0, 4, 24)})
    model = quick("EnsembleRegressor").set_params(random_state=np.random.RandomState(0))
    model.fit(X, X[5]).save(tmp_path / "model.matlens")
    for estimator in (model, matlens.load(tmp_path / "model.matlens")):
        for rows in (X.to_numpy(), X[[5, 7]]):
            np.testing.assert_array_equal(estimator.predict(rows), model.predict(X))


def test_a_missing_target_is_located(perovskites):
    with pytest.raises(matlens.MatlensError, match="2 rows, from row 70"):
        quick("EnsembleRegressor").fit(perovskites["formula"], perovskites[GAP].shift(-2))


def test_a_rare_class_is_called_above_its_share():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 1))
    y = rng.random(1200) < 1 / (1 + np.exp(2.5 - X[:, 0]))
    model = quick("EquationClassifier").fit(X[:600], y[:600])
    chances, called = model.predict_proba(X[600:])[:, 1], model.predict(X[600:])
    assert chances.mean() == pytest.approx(y.mean(), abs=0.03)
    np.testing.assert_array_equal(called, chances > y[:600].mean())
    assert called[y[600:]].mean() > 0.5
