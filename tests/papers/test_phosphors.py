import numpy as np
import pytest

from matlens.papers.phosphors import phosphor_recipe as phosphors
from matlens.papers.phosphors.pool import NAMES, SEVEN, load_phosphors
from matlens.selection.rankers.twelve import twelve_rankers
from matlens.selection.reproducible import fold_agreement, sweep_tables, tuning
from matlens.tables.datasets.catalogue import DATASETS


@pytest.fixture(scope="module")
def data(data_file):
    data_file(DATASETS["phosphors"].file)
    return load_phosphors()


@pytest.fixture(scope="module")
def reproduction(data):
    """The whole recipe, with a shorter sweep."""
    filters = {
        name: twelve_rankers()[name] for name in ("Pearson correlation", "ANOVA F", "Welch's t")
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fold_agreement, "SIZES", (2, 7))
        patch.setattr(fold_agreement, "_SMALL_SIZES", ())
        patch.setattr(sweep_tables, "SIZES", (2, 7))
        patch.setitem(fold_agreement._PLANS, "normal", (3000, 4, 4, 1))
        patch.setattr(fold_agreement, "twelve_rankers", lambda trees: filters)
        patch.setitem(tuning.GRIDS, tuning.BOOSTING, [{"rounds": 20}])
        patch.setitem(tuning.GRIDS, tuning.NETWORK, [{"steps": 100}])
        patch.setattr(phosphors, "_SHARES", (0.1, 0.2))
        return phosphors.reproduce()


def table(reproduction, title):
    return next(c.table for c in reproduction.comparisons if c.title.startswith(title))


def test_the_pool_has_the_papers_shape_and_correlation(data):
    assert data.X.shape == (2327, 46)
    assert NAMES[:7] == SEVEN
    assert np.corrcoef(data.X[:, 0], data.X[:, 1])[0, 1] == pytest.approx(-0.94, abs=0.01)


def test_the_seven_descriptors_lead_in_every_fold(reproduction):
    found = table(reproduction, "The chosen")
    assert found["Chosen, ours"].tolist() == ["yes"] * 7
    assert (found[["Folds, Pearson", "Folds, ANOVA F"]] == 10).all(axis=None)


def test_the_forest_scores_as_in_the_paper(reproduction):
    found = table(reproduction, "The three").set_index(["Descriptors", "Learner"])
    found = found.loc["ours, tuned", "random forest"].astype(float)
    assert found["MAE, ten folds"] == pytest.approx(7.78, abs=0.2)
    assert found["R², ten folds"] == pytest.approx(0.931, abs=0.005)


def test_unseen_hosts_are_far_harder(reproduction):
    forest = table(reproduction, "Unseen hosts").iloc[0]
    assert float(forest["MAE, unseen hosts"]) > 2.5 * float(forest["MAE, random folds"])


def test_the_activators_radius_is_borne_out_on_unseen_hosts(reproduction):
    assert table(reproduction, "The paper's design rules")["Borne out"][0] == "yes"
    assert len(table(reproduction, "The paper's rules as")) == 8


def test_every_figure_has_its_own_name_and_draws(reproduction):
    assert len({chart.name for chart in reproduction.charts}) == len(reproduction.charts)
    assert all(chart.figure().axes for chart in reproduction.charts)
