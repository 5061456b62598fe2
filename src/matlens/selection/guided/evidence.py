"""The band-gap paper's checks of a selection, as tables."""

import numpy as np
import pandas as pd

from matlens.learners.lasso import fit_lasso
from matlens.selection.guided.analysis import select, tabulate
from matlens.selection.guided.importance_ranking import importances
from matlens.selection.guided.protocol import GuidedRun
from matlens.selection.guided.size_curve import Test, random_controls
from matlens.selection.trials import Trials
from matlens.validation.splits import sample_rows
from matlens.wording import counted

# Random sets of each size; the paper has ten.
CONTROLS = {"quick": 0, "normal": 2, "thorough": 10}
_CONTROL_SIZES, _TEST_ROWS = range(3, 11), 500


def guided_evidence(
    run: GuidedRun, controls: int, test: Test | None = None
) -> dict[str, pd.DataFrame]:
    """The tables that docs/methods/band-gap.md lists. ``test`` is only ever scored."""
    trials, selection, names, seed = run.trials, run.selection, run.names, run.table.seed
    if test is not None:
        rows = sample_rows(len(test[1]), _TEST_ROWS, seed)
        test = test[0][rows][:, run.columns], test[1][rows]
    ranking = selection.importances.ranking
    sizes = range(min(2, selection.size), len(ranking) + 1)
    lasso_trials = Trials(trials.X, trials.y, trials.splits, fit_lasso)
    tables = tabulate(trials, lasso_trials, selection, names, sizes, test)
    drawn = [size for size in _CONTROL_SIZES if size < len(ranking) for _ in range(controls)]
    tables["controls"] = random_controls(trials, ranking, drawn, names, test, seed)
    setup = ["support vector regression", len(trials.splits), *trials.X.shape, *run.table.X.shape]
    headers = ["learner", "splits", "rows", "columns", "table_rows", "table_columns"]
    tables |= {"setup": pd.DataFrame([setup], columns=headers), "ties": _ties(run)}
    if len(selection.steps):
        tables["cancellation"] = _cancellation(run)
    return tables | _predictions(run, test)


def _ties(run: GuidedRun) -> pd.DataFrame:
    """The selection under the paper's rule for ties in the elimination, and under its other one."""
    other = select(run.trials, run.names, run.table.seed, by_inflation=True)
    rules = {"less correlated with the target": run.selection, "higher variance inflation": other}
    return pd.DataFrame(
        {
            "tie drops the": rule,
            "removed": ", ".join(found.steps["dropped"][found.steps["accepted"].astype(bool)]),
            "RMSE of the rest": run.trials[found.importances.columns].errors.mean(),
            "chosen": ", ".join(run.names[column] for column in found.chosen),
        }
        for rule, found in rules.items()
    )


def _cancellation(run: GuidedRun) -> pd.DataFrame:
    """Of the elimination's pairs, that whose Shapley values in the full model cancel the most."""
    found = importances(run.trials, range(len(run.names)), seed=run.table.seed)
    values, X = np.vstack(found.values), run.trials.X[np.concatenate(found.rows)]
    steps = run.selection.steps[["kept", "dropped"]].to_numpy()
    pairs = [sorted(run.names.index(name) for name in step) for step in steps]
    pair = min(pairs, key=lambda pair: values[:, pair].prod(axis=1).mean())
    names = [run.names[column] for column in pair]
    headers = [*names, *(f"Shapley value of {name}" for name in names)]
    return pd.DataFrame(np.hstack([X[:, pair], values[:, pair]]), columns=headers)


def _predictions(run: GuidedRun, test: Test | None) -> dict[str, pd.DataFrame]:
    """Each split's predictions, from all the columns and from the chosen ones."""
    trials = run.trials
    both = trials.run([range(len(run.names)), run.selection.chosen])
    models = {counted(len(trial.columns), "descriptor"): trial for trial in both}
    measured = np.concatenate([trials.y[held] for _, held in trials.splits])
    inside = {name: np.concatenate(trial.predictions) for name, trial in models.items()}
    tables = {"predictions": pd.DataFrame({"measured": measured, **inside})}
    if test is not None:
        outside = {name: trials.predict(trial, test[0]).ravel() for name, trial in models.items()}
        measured = np.tile(test[1], len(trials.splits))
        tables["test_predictions"] = pd.DataFrame({"measured": measured, **outside})
    return tables
