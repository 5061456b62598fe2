"""Linear models of values and of log odds."""

import numpy as np

from matlens.learners.preparation import standard_scale
from matlens.storage.records import record
from matlens.validation.splits import sample_rows

_MOST_ROWS = 5000


@record("plane")
class Plane:
    """A linear function of some ``columns``."""

    columns: np.ndarray
    slopes: np.ndarray
    intercept: float

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The plane's height, summed so that no row depends on another."""
        return np.asarray((X.take(self.columns, 1) * self.slopes).sum(axis=1) + self.intercept)


def fit_plane(
    X: np.ndarray, y: np.ndarray, columns: np.ndarray, fractions: np.ndarray, classify: bool
) -> Plane:
    """Logistic regression, or ridge regression with its penalty chosen by leaving rows out.

    Columns that are among ``fractions`` share a scale, so that a trace gets no steep slope.
    """
    from sklearn.linear_model import LogisticRegression, RidgeCV

    rows, shared = sample_rows(len(y), _MOST_ROWS), np.isin(columns, fractions)
    X, y = X[np.ix_(rows, columns)].astype(float), y[rows]
    means, scales = standard_scale(X)
    scales[shared] = X[:, shared].std(axis=0).max(initial=0) or 1.0
    standard, unit = (X - means) / scales, 1.0 if classify else y.std() or 1.0
    if classify:
        # A row of each class at the centre keeps the fit defined where a fold has one class.
        standard = np.vstack([standard, np.zeros((2, len(columns)))])
        model = LogisticRegression(max_iter=1000).fit(standard, [*y, 0, 1])
    else:
        model = RidgeCV(np.logspace(-4, 3, 8)).fit(standard, y / unit)
    slopes = unit * model.coef_.ravel() / scales
    return Plane(columns, slopes, float(unit * model.intercept_.item() - means @ slopes))
