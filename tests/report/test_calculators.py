"""The workbooks, recalculated by LibreOffice, against the models."""

import shutil
import subprocess

import numpy as np
import openpyxl
import pandas as pd
import pytest

import matlens
from matlens.report.calculators.cell_formulas import Cells
from matlens.report.calculators.workbook import FIRST_INPUT, HEADER_LINE

OFFICE = shutil.which("soffice")
ELEMENTS = ["Al", "Co", "Cr", "Fe", "Mn", "Ni", "Ti"]
ROUTES = ["cast", "=rolled*"]


@pytest.fixture(scope="module")
def alloys():
    rng = np.random.default_rng(0)
    amounts = rng.integers(1, 9, (90, len(ELEMENTS))) * (rng.random((90, len(ELEMENTS))) < 0.6)
    amounts[:, 3] += 1
    table = pd.DataFrame(amounts, columns=ELEMENTS)
    rows = table.to_dict("records")
    table["formula"] = ["".join(f"{e}{n}" for e, n in row.items() if n) for row in rows]
    table["T (K)"], table["route"] = rng.integers(300, 900, 90), rng.choice(ROUTES, 90)
    own = matlens.Descriptors().set_output(transform="pandas").fit_transform(table[["formula"]])
    table["HV"] = 600 - 12 * own["ΔH_mix"] + 9 * own["ΔS_mix"] + 25 * own["δ"] - table["T (K)"] / 4
    table["HV"] += 80 * (table["route"] == "cast") + rng.normal(0, 1, 90)
    return table


@pytest.mark.skipif(OFFICE is None, reason="needs LibreOffice on the PATH")
def test_typed_rows_give_the_models_predictions_and_a_flag(alloys, tmp_path):
    options = {"feature": ["T (K)", "route"], "effort": "quick", "folds": 2, "out": tmp_path / "s"}
    study = matlens.study(alloys, "HV", model=["law", "equation"], formula="formula", **options)
    assert {"ΔH_mix", "T (K)"} <= set(study.results["models"]["law"]["features"])
    typed = alloys.head(8).copy()
    typed.loc[7, "T (K)"] = 2000
    for kind in study.models:
        book = openpyxl.load_workbook(tmp_path / "s" / "tables" / f"{kind}.xlsx")
        sheet = book["Calculator"]
        for cell in sheet[HEADER_LINE + 1][FIRST_INPUT:]:
            # The working has formulas, and its headers may be those of inputs.
            if cell.value in typed and sheet.cell(cell.row + 20, cell.column).data_type != "f":
                for line, value in enumerate(typed[cell.value].tolist(), cell.row + 4):
                    sheet.cell(line, cell.column, value or None)
                    sheet.cell(line, cell.column).data_type = "s" if value in ROUTES else "n"
        book.save(tmp_path / f"{kind}.xlsx")
    command = [OFFICE, f"-env:UserInstallation={(tmp_path / 'user').as_uri()}", "--headless"]
    command += ["--convert-to", "xlsx", "--outdir", "done", *(f"{k}.xlsx" for k in study.models)]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=300)
    for kind, model in study.models.items():
        rows = pd.read_excel(
            tmp_path / "done" / f"{kind}.xlsx", header=HEADER_LINE, engine="calamine"
        )
        assert rows["HV"][3:11].tolist() == pytest.approx(model.predict(typed), rel=1e-9)
        # A calculator has no cell for a column that its model does without.
        hot = "outside the training ranges" if "T (K)" in rows else "in range"
        assert rows["Check"][:11].tolist() == ["in range"] * 10 + [hot]
        assert kind != "law" or "T (K)" in rows
        assert rows["HV"][11:].isna().all()


def test_a_minus_keeps_its_meaning_beside_a_power():
    """A spreadsheet takes -A1^2 for the square of -A1."""
    cells = Cells("", {"x": "A1"}, lambda _: (), lambda _: ("", ""), {})
    assert cells.formula("-x**2 + log(x)") == "((-(A1^2))+LN(A1))"
