import numpy as np
import pandas as pd
import pytest

from matlens.chemistry.descriptors.feature import Feature
from matlens.models.equation.predictor import Equation, EquationPredictor, Variable
from matlens.report.figures.equation_plots import typeset_figure
from matlens.symbolic.export import to_latex
from matlens.tables.inputs.encoding import encode, make_samples


def exported(samples, tree, variables):
    """The export's `predict`, and the model's own prediction for one row of cells."""
    predictor = EquationPredictor((Equation(tree, variables, 0, 0.0, None, tree),), 0, None)
    exec(predictor.python(samples.layout), module := {})

    def model(**cells):
        row, problems = encode(pd.DataFrame([cells]), samples.layout)
        return None if problems else predictor.evaluate(predictor.inputs(row))[0]

    return module["predict"], model


def labels(symbol, samples, power=1):
    levels = samples.layout.categories[0].levels
    weights = np.arange(1.0, len(levels) + 2) ** power
    return Variable(symbol, "category", Feature(symbol), 0, weights, 0.0, levels)


@pytest.fixture(scope="module")
def process():
    samples = make_samples(pd.DataFrame({"工艺": ["Hot rolled", "cast", "3", "Co", "CO", "true"]}))
    tables = labels("工艺", samples), labels("工艺_2", samples, 2)
    return exported(samples, ("*", "工艺", "工艺_2"), tables)


@pytest.mark.parametrize(
    "label",
    [" hot  ROLLED", "Cast.", "ＣＡＳＴ", 3, 3.0, np.int64(3), np.float32(3), "Co", "CO", True],
)
@pytest.mark.filterwarnings("error")
def test_labels_are_matched_as_the_model_matches_them(process, label):
    predict, model = process
    assert predict(工艺=label) == model(工艺=label) > 1


@pytest.mark.parametrize("label", ["forged", "co", 4, None, np.nan, "n/a"])
def test_an_unknown_label_predicts_as_the_model_does_and_says_so(process, label):
    predict, model = process
    with pytest.warns(UserWarning, match="any other label"):
        assert predict(工艺=label) == model(工艺=label) == 1


def test_an_input_cannot_be_left_out(process):
    with pytest.raises(TypeError, match="工艺"):
        process[0]()


@pytest.fixture(scope="module")
def ions():
    ions = {"ion": ["Eu", "Eu", "Na", "F", "none"], "q": [3, 2, 1, -1, None], "amount": 0.1}
    samples = make_samples(pd.DataFrame({"formula": "Y2O3", **ions}), None, "ion", "q", "amount")
    numbers = [
        Variable(symbol, "column", Feature(symbol), position, np.ones(1))
        for position, symbol in enumerate(["dopant_charge", "dopant_amount"])
    ]
    tree = ("+", ("*", 10.0, "dopant"), ("+", "dopant_charge", "dopant_amount"))
    predict, model = exported(samples, tree, (labels("dopant", samples), *numbers))
    return (
        lambda ion, charge: predict(dopant=ion, dopant_charge=charge, dopant_amount=0.5),
        lambda ion, charge: model(formula="Y2O3", ion=ion, q=charge, amount=0.5),
    )


@pytest.mark.parametrize(
    ("ion", "charge"),
    [
        *((ion, None) for ion in ("Eu3+", "Eu²⁺", "Eu+3", "$Eu^{3+}$", "Eu (2+)", "Na+", "F⁻")),
        *(("Eu", charge) for charge in (3, 2.0, "3+", "+2")),
        *((ion, np.nan) for ion in ("undoped", "", None, "Eu3+")),
        ("Eu3+", 3),
    ],
)
@pytest.mark.filterwarnings("error")
def test_ions_are_read_as_the_model_reads_them(ions, ion, charge):
    predict, model = ions
    assert predict(ion, charge) == model(ion, charge)


@pytest.mark.parametrize(("ion", "charge"), [("Eu", None), ("Eu3+", 2), ("Eu,Dy", 3)])
def test_what_the_model_refuses_as_an_ion_is_refused(ions, ion, charge):
    predict, model = ions
    assert model(ion, charge) is None
    with pytest.raises(ValueError, match="not one ion"):
        predict(ion, charge)


@pytest.mark.filterwarnings("error")
def test_names_beyond_ascii_are_typeset_without_a_missing_glyph():
    line = to_latex(("/", ("*", "ΔH_mix", "durée"), ("^", 2.0, "Давление")))
    typeset_figure(pd.DataFrame({"latex": [line]})).draw_without_rendering()
