import numpy as np
import pytest

from matlens.models.equation.distillation import Labelled
from matlens.papers import equation_recipe as equations
from matlens.tables.inputs.encoding import make_samples


def test_the_relu_model_finds_planted_weights():
    shares = np.linspace(0.02, 0.98, 49)
    samples = make_samples([f"Fe{x:.2f}O{1 - x:.2f}" for x in shares])
    weights = equations.fit_relu(Labelled(samples, np.maximum(0, 4 * (1 - shares) - 3 * shares)))
    np.testing.assert_allclose(weights[[8, 26]], [4, -3], atol=0.01)


def test_the_relu_model_scores_as_in_the_paper(data_file):
    data_file("matbench_expt_gap.json.gz")
    table = equations._table_one({"expt-gap": equations._load("expt-gap")}, {}).table
    paper, ours = table.loc[table["Model"] == "ReLU model", "Band gap MAE (eV)"]
    assert float(ours.split("(")[0]) == pytest.approx(float(paper.split("(")[0]), abs=0.02)
