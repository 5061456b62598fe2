import numpy as np
import pytest

from matlens.chemistry.descriptors.feature import Feature
from matlens.errors import MatlensError
from matlens.planning.score import read_score
from matlens.tables.inputs.units import unit_of

HEADERS = ["PROPERTY: YS (MPa)", "density (g/cm^3)", "C2-yield"]
TARGETS = [Feature(*unit_of(header), column=header) for header in HEADERS]
VALUES = [np.array([900.0]), np.array([6.0]), np.array([4.0])]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("YS / density", 150),
        ("ys÷Density", 150),
        ("PROPERTY: YS (MPa) / density (g/cm^3)", 150),
        ("'C2-yield' - 1e1 * density^2", -356),
        ("-sqrt(C2-yield) + max(density², log10(YS/9))", 34),
    ],
)
def test_a_score_is_arithmetic_on_the_targets(text, expected):
    assert read_score(text, TARGETS).value(VALUES) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("YS / price", "'price', which is not a target"),
        ("__import__('os').getcwd()", "not plain arithmetic"),
        ("YS.real", "not plain arithmetic"),
        ("sqrt(YS, density)", "not plain arithmetic"),
        ("YS /", "cannot be read"),
        ("2 + 2", "names no target"),
        ("YS" + "+1" * 400, "over 500 characters"),
    ],
)
def test_anything_else_is_refused_with_its_cause(text, cause):
    with pytest.raises(MatlensError, match=cause):
        read_score(text, TARGETS)


def test_the_interval_of_a_ratio_holds_nine_in_ten_independent_errors():
    rng, score = np.random.default_rng(0), read_score("YS / density", TARGETS[:2])
    ends = np.array([[0], [-1.645], [1.645]])
    _, lower, upper = score.estimate([900 + 100 * ends, 6 + 0.4 * ends])
    truths = rng.normal(900, 100, 20_000) / rng.normal(6, 0.4, 20_000)
    assert ((lower <= truths) & (truths <= upper)).mean() == pytest.approx(0.9, abs=0.01)
