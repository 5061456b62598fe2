"""The compact model as two of the papers make it.

``evidence`` asks for the tables behind the paper's figures, and ``test`` is only ever scored.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from matlens.learners.preparation import column_medians, fill_missing
from matlens.models.compact.predictor import CompactPredictor
from matlens.models.compact.training import grow_spread_trees
from matlens.models.contract import Fit, HeldOut, Settings
from matlens.selection.contenders import LEARNERS, Fitted
from matlens.selection.guided.evidence import CONTROLS, guided_evidence
from matlens.selection.guided.importance_ranking import steady_signs
from matlens.selection.guided.protocol import run_guided
from matlens.selection.guided.size_curve import Test
from matlens.selection.pools import Table, obscurities
from matlens.selection.reproducible.fold_agreement import run_sweep
from matlens.selection.reproducible.sweep_tables import sweep_evidence
from matlens.selection.stability import consensus_table
from matlens.selection.trials import Trials
from matlens.tables.inputs.samples import Samples
from matlens.validation.calibration import fit_platt
from matlens.wording import counted

_SIGNS = {1: "raises it", -1: "lowers it", 0: "varies"}


def fit_band_gap(
    samples: Samples,
    y: np.ndarray,
    groups: np.ndarray,
    settings: Settings,
    max_features: int | None = None,
    evidence: bool = False,
    test: Test | None = None,
) -> Fit:
    """Lee and Miyamoto's method: eliminate, rank by explanations, and fit support vectors."""
    run = run_guided(*_table(samples, y, groups, settings), settings.effort, max_features)
    found, chosen, trials = run.selection.importances, run.selection.chosen, run.trials
    places = [found.columns.index(column) for column in chosen]
    descriptors = {
        "descriptor": [run.names[column] for column in chosen],
        "permutation importance": found.permutation.mean(axis=0)[places],
        "Shapley importance": found.shapley.mean(axis=0)[places],
        "effect on the target": [_SIGNS[sign] for sign in steady_signs(found.directions)[places]],
    }
    details = {
        "paper": "band-gap",
        "method": f"is a support vector regression on {counted(len(chosen), 'descriptor')}, "
        f"chosen by Lee and Miyamoto's method on {len(trials.splits)} random splits: removing "
        f"correlated ones left {len(found.columns)} of {len(run.names)}, which were ranked by "
        "permutation and Shapley importance",
        "descriptors": pd.DataFrame(descriptors),
        "analysis": guided_evidence(run, CONTROLS[settings.effort], test) if evidence else {},
    }
    held_out = _held_out(trials, chosen, run.rows)
    parts = run.chosen, "support vectors", run.fit, held_out
    return _assemble(samples, y, settings, *parts, details, trials.X.shape)


def fit_phosphors(
    samples: Samples,
    y: np.ndarray,
    groups: np.ndarray,
    settings: Settings,
    max_features: int | None = None,
    evidence: bool = False,
    test: Test | None = None,
) -> Fit:
    """The phosphor paper's method: a subset on which all folds agree, and the best learner."""
    run = run_sweep(*_table(samples, y, groups, settings), settings.effort, max_features)
    sweep, choice, best = run.sweep, run.choice, run.tuned[0]
    names = [run.names[place] for place in run.places]
    shares = consensus_table(sweep.rankings, choice.size, run.names).set_index("descriptor")
    descriptors = {
        "descriptor": names,
        "folds that choose it": [f"{share:.0%}" for share in shares[choice.ranker][names]],
        "rankers that choose it": (shares.loc[names] > 0.5).sum(axis=1).to_numpy(),
    }
    agreed = (shares[choice.ranker][names] == 1).all()
    reason = (
        "the smallest subset that every fold chose and that was not significantly worse than the "
        "best such subset"
        if agreed
        else "the subset on which the folds agreed the most, as they agreed fully on none"
    )
    details = {
        "paper": "phosphors",
        "method": f"is {LEARNERS[best.learner].words}, the best of three learners, on "
        f"{counted(len(names), 'descriptor')} ranked first by {choice.ranker}. Of "
        f"{len(sweep.rankings)} rankers on {len(sweep.pairs)} random folds, that gave {reason}",
        "descriptors": pd.DataFrame(descriptors),
        "analysis": sweep_evidence(run, settings.effort == "thorough") if evidence else {},
    }
    held_out = HeldOut(run.rows, best.predictions, np.zeros(len(run.rows)))
    parts = run.columns[run.places], best.learner, best.fit, held_out
    return _assemble(samples, y, settings, *parts, details, sweep.table.X.shape)


def _table(
    samples: Samples, y: np.ndarray, groups: np.ndarray, settings: Settings
) -> tuple[Table, list[str]]:
    features = samples.layout.features
    table = Table(samples.matrix, y, groups, obscurities(features), seed=settings.seed)
    return table, [feature.name for feature in features]


def _held_out(trials: Trials, columns: list[int], rows: np.ndarray) -> HeldOut:
    """Each row's prediction from the first split that holds it out."""
    held, first = np.unique(np.concatenate([test for _, test in trials.splits]), return_index=True)
    predictions = np.concatenate(trials[columns].predictions)[first]
    return HeldOut(rows[held], predictions, np.zeros(len(held)))


def _assemble(
    samples: Samples,
    y: np.ndarray,
    settings: Settings,
    columns: np.ndarray,
    learner: str,
    fit: Callable[[np.ndarray, np.ndarray], Fitted],
    held_out: HeldOut,
    details: dict[str, Any],
    searched: tuple[int, ...],
) -> Fit:
    """Fit ``columns`` on all rows. ``searched`` is the shape of the part that chose them."""
    fills = column_medians(samples.matrix[:, columns])
    X = fill_missing(samples.matrix[:, columns], fills)
    predictor = CompactPredictor(
        tuple(samples.layout.features[column] for column in columns),
        columns,
        columns,
        np.zeros(len(columns)),
        fills,
        learner,
        fit(X, y),
        fit_platt(held_out.predictions, y[held_out.rows]) if settings.classify else None,
        None if settings.classify else grow_spread_trees(learner, X, y, settings),
        -np.inf if settings.classify or settings.log or y.min() < 0 else 0.0,
    )
    rows, width = samples.matrix.shape
    sampled = f"on {searched[0]:,} random rows of {rows:,}" * (searched[0] < rows)
    screened = f"among the {searched[1]} most promising of {width:,}" * (searched[1] < width)
    limits = " and ".join(filter(None, [sampled, screened]))
    notes = (f"The paper's method chose its descriptors {limits}.",) * bool(limits)
    summary = [
        "The method chooses on the rows that score it, so the errors in its own figures are "
        "optimistic; the scores at the top of this page repeat it inside each fold."
    ]
    details |= {"learner": learner, "size": len(columns), "summary": summary}
    return Fit(predictor, held_out, details, notes)
