import numpy as np
import pandas as pd
import pytest

from matlens.models.baseline import name_baselines
from matlens.studies.verdict import compare_models, recommend


@pytest.mark.parametrize(
    ("equation", "compact", "noise", "baseline", "expected", "beats"),
    [
        (1.01, 1.0, 0.5, 2.0, "equation", True),
        (1.05, 1.0, 0.01, 2.0, "compact", True),  # near, but significantly worse
        (1.3, 1.2, 3.0, 4.0, "ensemble", True),  # not significantly worse, but far
        (1.0, 1.0, 0.5, 1.0, "equation", False),
        (1.0, 1.0, 0.0, 1.002, "ensemble", False),  # a sure gain, but a trifling one
        (1.05, 1.0, 0.3, 1.1, "compact", True),  # near the best, but as near the baseline
    ],
)
def test_the_most_readable_good_model_is_recommended(
    equation, compact, noise, baseline, expected, beats
):
    scatter = np.random.default_rng(0).normal(0, noise, (200, 4))
    means = {"equation": equation, "compact": compact, "ensemble": 0.999, "baseline": baseline}
    losses = pd.DataFrame(
        scatter - scatter.mean(axis=0) + list(means.values()), columns=list(means)
    )
    verdict = recommend(losses, compare_models(losses, np.arange(200), 0))
    assert (verdict["recommended"], verdict["beats_baseline"]) == (expected, beats)


def test_a_model_worse_than_a_coin_beats_no_baseline():
    losses = pd.DataFrame({"ensemble": [0.3] * 50, "baseline": [0.36] * 50})
    assert not recommend(losses, compare_models(losses, np.arange(50), 0), 0.25)["beats_baseline"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["a line on T"] * 2, "a line on T"),
        (["a line on T", "a line on P"], "a line on one input"),
        (["a constant", *["a line on T"] * 2], "a line on T in 2 folds and a constant in 1 fold"),
    ],
)
def test_the_baseline_is_named_for_what_the_folds_used(names, expected):
    assert name_baselines(names) == expected
