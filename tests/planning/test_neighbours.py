import numpy as np
import pandas as pd

import matlens


def test_a_training_compound_is_its_own_nearest(equation, alloys):
    X, y = (part.iloc[::17] for part in alloys)
    nearest = equation.nearest(X, 3)
    first = nearest.groupby("row").first()
    assert first["formula"].tolist() == X.iloc[:, 0].tolist()
    assert first["measured"].tolist() == y.tolist()
    assert (first["distance"] == 0).all()
    assert nearest.groupby("row")["distance"].is_monotonic_increasing.all()


def test_an_alloy_lies_between_its_neighbours(equation):
    amounts = map(matlens.parse_formula, equation.nearest(["Ga0.45In0.55As"], 2)["formula"])
    assert sorted(amount["Ga"] for amount in amounts) == [0.4, 0.5]


def test_dopants_count_and_a_series_comes_once(doped):
    row = pd.DataFrame({"host": ["BaZrO3"], "ion": "Ce", "charge": 3, "amount": 0.04})
    nearest = doped.nearest(row, 3)
    assert nearest["formula"].is_unique
    assert (nearest["dopant"] == "Ce³⁺").all()
    assert (nearest["dopant amount"] == 0.05).all()


def test_without_formulas_it_matches_standardised_distances():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(40, 3)) * [1, 100, 1e-3], rng.normal(size=(1, 3)) * [1, 100, 1e-3]
    model = matlens.CompactRegressor(effort="quick").fit(X, X[:, 0])
    order = np.linalg.norm((X - new) / X.std(axis=0), axis=1).argsort()
    assert model.nearest(new)["measured"].tolist() == X[order[:5], 0].tolist()
