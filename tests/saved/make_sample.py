"""Save a sample of a new file format, from made-up phosphors. A released one is never remade."""

import dataclasses
import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import matlens
from matlens.storage.file_format import FORMAT
from matlens.storage.records import _CLASSES

TARGET, CONDITIONS = "made-up emission (nm)", ["temperature (K)", "route"]
ROLES = {"formula": "host", "dopant": "ion", "dopant_charge": "charge", "dopant_amount": "amount"}
# Only checkpoints hold these, and no checkpoint outlives a change of the source.
UNSAVED = {"fit", "fold_result", "settings", "grouping", "difference"}


def phosphors():
    rng = np.random.default_rng(0)
    hosts = [a + b for a in ("Ca", "Sr", "Ba") for b in ("Al2O4", "SiO3", "S", "F2", "WO4")]
    rows = [(host, *ion) for host in hosts for ion in (("Eu", 2), ("Ce", 3))]
    table = pd.DataFrame(rows, columns=["host", "ion", "charge"])
    table["amount"] = rng.choice([0.01, 0.05], len(table))
    kelvin = table["temperature (K)"] = rng.integers(80, 400, len(table)) * 1.0
    route = table["route"] = rng.choice(["solid state", "sol-gel"], len(table))
    chemistry = 80 * (table["ion"] == "Eu") + 90 * table["host"].str.endswith("S")
    noise = rng.normal(0, 3, len(table))
    table[TARGET] = (400 + chemistry + kelvin / 10 + 25 * (route == "sol-gel") + noise).round()
    table.loc[3, "temperature (K)"], table.loc[7, "host"] = np.nan, "SiOx"
    return table


def save_sample(folder):
    folder.mkdir()
    table = phosphors()
    with tempfile.TemporaryDirectory() as whole:
        options = {"feature": CONDITIONS, "effort": "quick", "folds": 3, "test": table[:5]}
        matlens.study(table, TARGET, out=whole, **options, **ROLES)
        for pattern in ("*.json", "*.csv", "*.zip", "*.matlens"):
            for path in Path(whole).glob(pattern):
                shutil.copy(path, folder)
    X = table.drop(index=7)
    colours = np.where(X.pop(TARGET) > 490, "green", "blue")
    for kind in ("Equation", "Compact", "Ensemble"):
        model = getattr(matlens, f"{kind}Classifier")(effort="quick", **ROLES).fit(X, colours)
        model.save(folder / f"{kind.lower()}-classes.matlens")
    strangers = [
        ("Y3Al5O12", "Ce", 3, 0.02, 300, "sol-gel"),
        ("Ca0.5Sr0.5S", "Eu", 2, 0.03, 900, "melt"),
    ]
    rows = pd.concat([X[:5], pd.DataFrame(strangers, columns=X.columns)])
    rows.to_csv(folder / "rows.csv", index=False)
    for path in folder.glob("*.matlens"):
        answers = matlens.load(path).predict_table(rows)
        answers.to_csv(path.with_suffix(".expected.csv"), index=False)
    lines = [
        f'  "{name}": {json.dumps([field.name for field in dataclasses.fields(_CLASSES[name])])}'
        for name in sorted(_CLASSES.keys() - UNSAVED)
    ]
    (folder / "records.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    save_sample(Path(__file__).parent / f"format-{FORMAT}")
