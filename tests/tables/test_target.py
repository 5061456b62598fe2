import numpy as np
import pytest

from matlens.tables.inputs.target import wants_logarithm

DECADES = np.logspace(-9, 0, 40)
ORDINARY = np.linspace(1, 8, 40)


@pytest.mark.parametrize(
    ("values", "wanted"),
    [
        (DECADES, True),
        ([*DECADES, 0], True),
        ([*ORDINARY * 1e-9, *ORDINARY], True),
        ([*DECADES, *[0] * 10], False),
        ([*DECADES, -1e-3], False),
        (ORDINARY, False),
        ([*ORDINARY, 1e6, 2e6], False),
        ([*ORDINARY, 1e-4, 2e-4, 3e-4], False),
    ],
)
def test_only_a_positive_target_whose_bulk_spans_decades_wants_a_logarithm(values, wanted):
    for unit in (1, 1e-7, 96.485):
        assert wants_logarithm(unit * np.array(values)) == wanted
