"""TunedSVR and LASSO against scikit-learn, and the band-gap reproduction's time and figures.

Parts: search, sizes, reproduction, full.
"""

from functools import cache, partial

import numpy as np
from common import print_reproduction, print_table, run_parts, timed
from sklearn.datasets import make_friedman1
from sklearn.linear_model import LassoCV
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale
from sklearn.svm import SVR

from matlens import TunedSVR
from matlens.learners.kernels.svr import PAPER_GRID
from matlens.learners.lasso import PENALTIES, fit_lasso
from matlens.papers.band_gap import published as paper
from matlens.papers.band_gap.band_gap_recipe import paper_tables, reproduce
from matlens.parallel import available_cores, cores
from matlens.selection.guided.protocol import paper_splits

ALL = "18 band-gap features"


@cache
def tables():
    (X, y), _ = paper_tables()
    train = paper_splits(len(y))[0][0]
    five = [list(paper.NAMES.values()).index(name) for name in paper.FIVE]
    return {
        ALL: (scale(X[train]), y[train]),
        "5 band-gap features": (scale(X[train][:, five]), y[train]),
    }


@cache
def grid_search(name):
    peer = GridSearchCV(SVR(), PAPER_GRID._asdict(), cv=10, scoring="neg_mean_squared_error")
    with cores(1):
        return timed(partial(peer.fit, *tables()[name]))


def search():
    """The first training part of the paper, on one thread."""
    rows = []
    for name, (X, y) in tables().items():
        theirs, their_time = grid_search(name)
        peer = LassoCV(alphas=PENALTIES * y.std(), cv=10, max_iter=100_000)
        with cores(1):
            ours, our_time = timed(partial(TunedSVR().fit, X, y), repeats=5)
            _, peer_time = timed(partial(peer.fit, X, y), repeats=3)
            _, lasso_time = timed(partial(fit_lasso, X, y), repeats=5)
        results = theirs.cv_results_
        score = results["mean_test_score"][results["params"].index(ours.best_params_)]
        rows.append(
            {
                "Table": name,
                "GridSearchCV (s)": their_time,
                "TunedSVR (s)": our_time,
                "Times faster": their_time / our_time,
                "Same cell": ours.best_params_ == theirs.best_params_,
                "Excess error (%)": 100 * (score / theirs.best_score_ - 1),
                "LassoCV (s)": peer_time,
                "Our LASSO (s)": lasso_time,
            }
        )
    print_table("The paper's grid search, one thread", rows)


def sizes():
    """Tuning takes at most 1,000 rows; the last fit takes all."""
    X, y = make_friedman1(4000, noise=0.5, random_state=0)
    X, rows = scale(X), []
    with cores(1):
        TunedSVR().fit(X[:20], y[:20])
        for count in (50, 200, 500, 1000, 3000):
            model, seconds = timed(partial(TunedSVR().fit, X[:count], y[:count]))
            error = np.sqrt(np.mean((model.predict(X[3000:]) - y[3000:]) ** 2))
            rows.append({"Rows": count, "Seconds": seconds, "Test RMSE": float(error)})
    print_table("TunedSVR on Friedman's 10 columns, one thread", rows)


def reproduction():
    """Without the random controls and the nested estimate."""
    run = partial(reproduce, controls=False, nested=False)
    with cores(2):
        # The first run may have to compile.
        _, seconds = timed(run, repeats=2)
    peer = grid_search(ALL)[1]
    row = {"Cores": min(2, available_cores()), "Seconds": seconds, "One GridSearchCV (s)": peer}
    print_table("The reproduction's time", [row | {"In such searches": seconds / peer}])


def full():
    """The paper's figures beside ours, with the random controls and the nested estimate."""
    print_reproduction(reproduce)


if __name__ == "__main__":
    run_parts(search=search, sizes=sizes, reproduction=reproduction, full=full)
