"""TunedSVR against scikit-learn, and the band-gap reproduction's figures.

Parts: search, full.
"""

from functools import partial

from common import print_reproduction, print_table, run_parts, timed
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale
from sklearn.svm import SVR

from matlens import TunedSVR
from matlens.learners.kernels.svr import PAPER_GRID
from matlens.papers.band_gap.band_gap_recipe import paper_tables, reproduce
from matlens.parallel import cores
from matlens.selection.guided.protocol import paper_splits


def search():
    """The first training part of the paper, on one thread."""
    (X, y), _ = paper_tables()
    train = paper_splits(len(y))[0][0]
    table = scale(X[train]), y[train]
    grid = GridSearchCV(SVR(), PAPER_GRID._asdict(), cv=10, scoring="neg_mean_squared_error")
    with cores(1):
        theirs, their_time = timed(partial(grid.fit, *table))
        ours, our_time = timed(partial(TunedSVR().fit, *table), repeats=5)
    row = {
        "GridSearchCV (s)": their_time,
        "TunedSVR (s)": our_time,
        "Times faster": their_time / our_time,
        "Same cell": ours.best_params_ == theirs.best_params_,
    }
    print_table("The paper's grid search on its 18 features, one thread", [row])


def full():
    """The paper's figures beside ours, with the random controls and the nested estimate."""
    print_reproduction(reproduce)


if __name__ == "__main__":
    run_parts(search=search, full=full)
