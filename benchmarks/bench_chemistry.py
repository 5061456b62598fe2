"""Sites and other named parts, on perovskites and catalysts from the folder MATLENS_DATA.

Parts: tolerance, stability, gaps, catalysts.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_table, run_parts

import matlens

DATA = Path(os.environ.get("MATLENS_DATA", "."))
CATALYST_PARTS = [
    "Family",
    "Promoter 1",
    "Promoter 2",
    "Support 1",
    "Name of Support2",
    "Name of Support 3",
]
LOADINGS = ["Metal Loading [wt.%]", "Promoter 1 loading [wt.%]", "Promoter 2 loading [wt.%]"]
CONDITIONS = [
    "Temperature [K]",
    "Pressure [Mpa]",
    "GHSV [cm3 h-1 gcat-1]",
    "H2/CO2 [-]",
]


def described(X):
    return matlens.Descriptors().set_output(transform="pandas").fit_transform(X)


def tolerance():
    table = pd.read_csv(DATA / "perovskite_stability.csv")
    rows = []
    for order, formulas in (
        ("as published", table["ABX3"]),
        ("reversed", table["X"] + "3" + table["B"] + table["A"]),
    ):
        tau = described(formulas)["tolerance factor τ"]
        same_side = (tau < 4.18) == (table["tau"] < 4.18)
        close = abs(tau / table["tau"] - 1) < 0.02
        rows.append(
            {"Formulas": order, "Same side of 4.18": same_side.mean(), "Within 2%": close.mean()}
        )
    print_table("τ from the formula alone, against Bartel et al.", rows)


def stability():
    table = pd.read_csv(DATA / "perovskite_stability.csv")
    train, test = table[table["is_train"] == 1], table[table["is_train"] != 1]
    rows = []
    for name in ("LawClassifier", "EnsembleClassifier"):
        model = getattr(matlens, name)().fit(train["ABX3"], train["exp_label"])
        rows.append({"Model": name, "Accuracy": model.score(test["ABX3"], test["exp_label"])})
    print_table("Perovskite or not, on the authors' test rows", rows)


def gaps():
    train, test = (
        matlens.read_table(DATA / f"perovskite_gaps_{name}.xlsx").iloc[:, 1:]
        for name in ("train_518", "test_92")
    )
    fractions = train.iloc[:, :-1]
    amounts = fractions * np.where(fractions.columns.isin(["Br", "Cl", "I"]), 3, 1)
    formulas = [
        "".join(f"{ion}{n:.12g}" for ion, n in row.items() if n) for _, row in amounts.iterrows()
    ]
    difference = abs(described(fractions) - described(formulas)).max(axis=None)
    model = matlens.EnsembleRegressor().fit(fractions, train.iloc[:, -1])
    errors = model.predict(test.iloc[:, :-1]) - test.iloc[:, -1]
    row = {"Test RMSE (eV)": np.sqrt(np.mean(errors**2)), "Columns against formulas": difference}
    print_table("Band gaps of hybrid perovskites", [row])


def catalysts():
    table = matlens.read_table(DATA / "methanol_catalysts.xlsx")
    # A word in front of each cell makes it a plain label.
    labels = table.assign(**{c: "type " + table[c].map(str).str.strip() for c in CATALYST_PARTS})
    labels = labels[[table.columns[0], "Reference DOI", *CATALYST_PARTS, *LOADINGS, *CONDITIONS]]
    rows = []
    for name, frame, named in (("parts", table, []), ("labels", labels, CATALYST_PARTS + LOADINGS)):
        options = {"feature": named + CONDITIONS, "group": "Reference DOI", "model": "ensemble"}
        studies = [
            matlens.study(frame, table.columns[0], seed=seed, **options) for seed in range(3)
        ]
        errors = pd.Series([study.scores.loc["ensemble", "mae"] for study in studies])
        rows.append({"Columns as": name, **errors.add_prefix("Seed "), "Mean": errors.mean()})
    print_table("MAE of the methanol yield (mg/h/g), with whole papers held out", rows)


if __name__ == "__main__":
    run_parts(tolerance=tolerance, stability=stability, gaps=gaps, catalysts=catalysts)
