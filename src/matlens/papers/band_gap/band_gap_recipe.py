"""Lee and Miyamoto's explanation-guided selection of features for G0W0 band gaps."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from matlens.chemistry.descriptors.feature import Feature
from matlens.explain.shapley.summaries import shapley_table
from matlens.learners.kernels.gaussian_process import fit_gaussian_process
from matlens.learners.kernels.svr import fit_paper_svr
from matlens.learners.lasso import fit_lasso
from matlens.papers.band_gap import published as paper
from matlens.papers.band_gap.band_gap_plots import cancellation_figure, period_residual_figure
from matlens.papers.reproduction import Comparison, Reproduction
from matlens.parallel import Progress
from matlens.report.figures.chart import Chart
from matlens.report.figures.explanation_plots import beeswarm_figure
from matlens.report.figures.validation_plots import parity_figure, residual_figure
from matlens.report.sections.guided_section import Evidence, guided_charts, ranking_chart
from matlens.selection.guided.analysis import (
    Analysis,
    importance_table,
    lasso_table,
    select,
    setup_table,
    tabulate,
)
from matlens.selection.guided.importance_ranking import PAPER, Importances, importances
from matlens.selection.guided.size_curve import Test, random_controls
from matlens.selection.trials import Trials
from matlens.tables.datasets.catalogue import DATASETS, dataset_path, load_dataset
from matlens.tables.inputs.target import Target
from matlens.tables.reading.reader import read_table
from matlens.validation.scores import rmse
from matlens.validation.splits import Pairs

SPLITS = 20
_NAMES = list(paper.NAMES.values())
_TARGET = Target(Feature("G0W0 gap", "eV"))
_CONTROL_SIZES = [size for size in range(3, 11) for _ in range(10)]


@dataclass(frozen=True)
class _Run:
    """The paper's protocol, carried out."""

    trials: Trials
    lasso_trials: Trials
    selection: Analysis
    outside: Test
    evidence: Evidence


def reproduce(
    progress: Progress | None = None, *, controls: bool = True, nested: bool = True
) -> Reproduction:
    """Follow the paper's protocol, and set its figures beside ours.

    Parameters
    ----------
    controls
        Also fit the 80 random sets of features.
    nested
        Also repeat the whole selection inside each of the 20 training parts, which takes most of
        the time.
    """
    # In units of about 500 tuned fits.
    steps = 2 + 3 * controls + SPLITS * nested
    tell = progress or (lambda *_: None)
    tell("Eliminating and ranking", 0)
    run = _follow_protocol()
    tell("The counterexample", 1 / steps)
    counterexample, its_charts = _counterexample(run)
    tell("Random sets of features", 2 / steps)
    ranking, sizes = run.selection.importances.ranking, _CONTROL_SIZES * controls
    run.evidence["controls"] = random_controls(run.trials, ranking, sizes, _NAMES, run.outside)
    comparisons = [_elimination(run), _ranking(run), _errors(run), _findings(run), counterexample]
    nested_runs = []
    for split in range(SPLITS * nested):
        tell(f"Selecting inside training part {split + 1}", (steps - SPLITS + split) / steps)
        nested_runs.append(_select_inside(run, split))
    comparisons.append(_other_estimates(run, nested_runs))
    charts = [*guided_charts(run.evidence, _TARGET), *_model_charts(run), *its_charts]
    title = "Band gaps from five features (Lee and Miyamoto, arXiv:2503.04492)"
    return Reproduction(title, comparisons, charts)


def paper_tables() -> tuple[Test, Test]:
    """The 18 features and the gaps of the 270 compounds, and of the 40 out of domain."""
    inside, dataset = load_dataset("band-gaps")
    outside = read_table(dataset_path(DATASETS["example"]))

    def arrays(frame: pd.DataFrame) -> Test:
        return frame[list(paper.NAMES)].to_numpy(float), frame[dataset.target].to_numpy(float)

    return arrays(inside), arrays(outside)


def paper_splits(rows: int) -> Pairs:
    """The paper's 20 random splits, each of which holds out a quarter."""
    split = partial(train_test_split, np.arange(rows), test_size=0.25)
    return [tuple(split(random_state=seed)) for seed in range(SPLITS)]


def _follow_protocol() -> _Run:
    (X, y), outside = paper_tables()
    splits = paper_splits(len(y))
    trials, lasso_trials = Trials(X, y, splits, fit_paper_svr), Trials(X, y, splits, fit_lasso)
    selection = select(trials, _NAMES, PAPER)
    sizes = range(2, len(selection.importances.columns) + 1)
    evidence = tabulate(trials, lasso_trials, selection, _NAMES, sizes, outside)
    evidence["setup"] = setup_table("support vector regression", trials, X.shape)
    return _Run(trials, lasso_trials, selection, outside, evidence)


def _select_inside(run: _Run, split: int) -> tuple[list[int], float, float]:
    """The features that a training part chooses alone, and their two RMSEs."""
    X, y, (train, _) = run.trials.X, run.trials.y, run.trials.splits[split]
    inner = Trials(X[train], y[train], paper_splits(len(train)), fit_paper_svr)
    chosen = select(inner, _NAMES, PAPER).chosen
    outer = Trials(X, y, [run.trials.splits[split]], fit_paper_svr)
    return chosen, *_two_errors(outer, chosen, run.outside)


def _two_errors(trials: Trials, columns: list[int], outside: Test) -> tuple[float, float]:
    trial = trials[columns]
    return trial.errors.mean(), rmse(outside[1], trials.predict(trial, outside[0])).mean()


def _elimination(run: _Run) -> Comparison:
    steps = run.selection.steps
    theirs = pd.DataFrame(paper.ELIMINATION, columns=["feature", "rmse", "vif"])
    table = {
        "Features": steps["features"],
        "Paper removes": theirs["feature"],
        "We remove": steps["dropped"],
        "Paper RMSE": theirs["rmse"],
        "Our RMSE": steps["rmse"].round(3),
        "Paper VIF": theirs["vif"],
        "Our VIF": steps["max_vif"].round(1),
    }
    note = f"The last feature is put back, as the error is then significantly worse. {paper.LEGEND}"
    return Comparison("Elimination of correlated features (Table S3)", pd.DataFrame(table), note)


def _ranking(run: _Run) -> Comparison:
    ours, words = run.evidence["importances"][: run.selection.size], {1: "+", -1: "−", 0: "varies"}
    table = {
        "Paper": pd.Series(paper.FIVE),
        "Paper sign": pd.Series(paper.FIVE_SIGNS).map(words),
        "Ours": ours["feature"],
        "Our sign": ours["sign"].map(words),
        "Permutation": ours["permutation"].round(3),
        "Shapley": ours["shapley"].round(3),
        "Our LASSO": run.evidence["lasso_ranking"]["feature"][: len(ours)],
    }
    note = (
        "The chosen features, by falling importance in eV. The paper gives the first 2.91 and "
        "1.84, and the next three 0.28 to 0.35 and 0.26 to 0.29. Where two scores are within 2%, "
        "as the second and third are, the feature more correlated with the gap comes first."
    )
    return Comparison("The chosen features (Figs. 1 and S7)", pd.DataFrame(table), note)


def _errors(run: _Run) -> Comparison:
    theirs = pd.DataFrame(paper.ERRORS, ["in", "out"]).T
    ours = run.evidence["sizes"].set_index("features")
    table = pd.DataFrame(
        {
            "Paper, in domain": theirs["in"],
            "Ours, in domain": ours["rmse"],
            "Paper, out of domain": theirs["out"],
            "Ours, out of domain": ours["test_rmse"],
        }
    )
    worst = abs(table.to_numpy()[:, ::2] - table.to_numpy()[:, 1::2]).max()
    return Comparison(
        "RMSE in eV against the number of features (Table S4)",
        table.round(3).reset_index(names="Features"),
        f"The largest difference from the paper is {worst:.4f} eV.",
    )


def _findings(run: _Run) -> Comparison:
    sizes, lasso = (run.evidence[name].set_index("features") for name in ("sizes", "lasso_sizes"))
    full, controls = len(_NAMES), run.evidence["controls"]
    shifted = run.evidence["shift"]["shifted"].sum()
    lead = (lasso["test_rmse"] - sizes["test_rmse"])[list(paper.INTERVALS)].mean()
    rows: list[tuple[str, ...]] = [
        ("Features shifted out of domain (p < 0.01)", "11", f"{shifted}"),
        ("Spread of predictions, 18 features (eV)", "0.154", f"{sizes['test_spread'][full]:.3f}"),
        ("Spread of predictions, 5 features (eV)", "under 0.1", f"{sizes['test_spread'][5]:.3f}"),
        ("Size with the least generalisation gap", "2", f"{sizes['gap'].idxmin()}"),
        ("Coefficients that LASSO keeps, of 18", "about 17", f"{lasso['nonzero'][full]:.1f}"),
        ("Lead over LASSO out of domain, 5 to 7 features (eV)", "about 0.05", f"{lead:.3f}"),
    ]
    for size, theirs in paper.INTERVALS.items():
        ours = sizes.loc[size, ["test_lower", "test_upper"]]
        intervals = ("{:.3f} to {:.3f}".format(*ends) for ends in (theirs, ours))
        rows.append((f"Out-of-domain RMSE, {size} features less 18: 99% interval", *intervals))
    for column, place in (("rmse", "in"), ("test_rmse", "out of")) if len(controls) else ():
        worse = (controls[column] > controls["features"].map(sizes[column])).sum()
        rows.append((f"Random sets worse {place} domain", "most", f"{worse} of {len(controls)}"))
    return Comparison("Other findings", pd.DataFrame(rows, columns=["Finding", "Paper", "Ours"]))


def _other_estimates(run: _Run, nested: list[tuple[list[int], float, float]]) -> Comparison:
    trials, chosen = run.trials, run.selection.chosen
    one_scale = partial(fit_gaussian_process, per_feature=False)
    process = Trials(trials.X, trials.y, trials.splits, one_scale)
    rows = [
        ("The paper", *paper.ERRORS[len(paper.FIVE)]),
        ("Ours, by its protocol", *_two_errors(trials, chosen, run.outside)),
        ("A Gaussian process on the same features", *_two_errors(process, chosen, run.outside)),
    ]
    note = "The paper chooses its features on the rows that score them, which flatters the error."
    if nested:
        sets, inside, outside = zip(*nested, strict=True)
        rows.append(("Nested: chosen inside each training part", np.mean(inside), np.mean(outside)))
        counts = Counter(_NAMES[column] for columns in sets for column in columns)
        tally = ", ".join(f"{name} {count}" for name, count in counts.most_common())
        note += f" The nested estimate does not. Times chosen in its {len(sets)} parts: {tally}."
    table = pd.DataFrame(rows, columns=["Estimate", "In domain", "Out of domain"]).round(3)
    return Comparison("RMSE of the compact model, in eV", table, note)


def _counterexample(run: _Run) -> tuple[Comparison, list[Chart]]:
    """Two near-copies look important because they cancel; one alone does not."""
    number, mass = _NAMES.index("σ(Z)"), _NAMES.index("σ(m)")
    everything = list(range(len(_NAMES)))
    rows, charts = [], []
    for columns, name, (rank, shapley) in (
        (everything, "all 18 features", (3, 0.67)),
        ([column for column in everything if column != number], "no σ(Z)", (15, 0.03)),
    ):
        found = importances(run.trials, columns)
        table = importance_table(found, _NAMES)
        lasso = lasso_table(run.lasso_trials, columns, _NAMES)
        ours = table.set_index("feature")
        rows.append(
            {
                "With": name,
                "Paper rank": rank,
                "Our rank": int(ours["shapley"].rank(ascending=False)["σ(m)"]),
                "Paper Shapley": shapley,
                "Our Shapley": ours["shapley"]["σ(m)"],
                "Permutation": ours["permutation"]["σ(m)"],
                "LASSO": lasso["coefficient"][mass],
            }
        )
        title = f"Importances with {name} (Figs. S11 to S13)"
        charts.append(ranking_chart(f"importances-{len(columns)}", title, table, lasso, "eV"))
        if number in columns:
            charts.append(_cancellation_chart(run.trials.X, found, [number, mass]))
    note = "Beside σ(Z), its near-copy σ(m) looks important because the two cancel each other."
    table = pd.DataFrame(rows).round(3)
    return Comparison("The importance of σ(m) in eV (Figs. 3 and S11 to S13)", table, note), charts


def _cancellation_chart(X: np.ndarray, found: Importances, pair: list[int]) -> Chart:
    numbers = np.hstack([X[np.concatenate(found.rows)][:, pair], np.vstack(found.values)[:, pair]])
    data = pd.DataFrame(numbers, columns=["number", "mass", "number_shapley", "mass_shapley"])
    return Chart(
        "cancellation",
        "Two near-copies that cancel (Fig. 3)",
        f"σ(Z) and σ(m) correlate at {data['number'].corr(data['mass']):.3f}, yet the model of all "
        "18 features gives them large Shapley values of opposite sign. Each point is a held-out "
        "compound in one split.",
        data,
        cancellation_figure,
    )


def _model_charts(run: _Run) -> list[Chart]:
    trials, found, chosen = run.trials, run.selection.importances, run.selection.chosen
    label, period = _TARGET.feature.label, _NAMES.index("σ(p)")
    models = {
        f"{len(columns)} features": trials[columns] for columns in (range(len(_NAMES)), chosen)
    }
    rows = np.concatenate([test for _, test in trials.splits])
    inside = {name: np.concatenate(trial.predictions) for name, trial in models.items()}
    outside = {
        name: trials.predict(trial, run.outside[0]).ravel() for name, trial in models.items()
    }
    residuals = {
        name: np.concatenate(trials[columns].predictions) - trials.y[rows]
        for name, columns in (("without", set(chosen) - {period}), ("with", {*chosen, period}))
    }
    names = [_NAMES[column] for column in found.columns]
    return [
        Chart(
            "beeswarm",
            "Shapley values in the first split (Fig. S3)",
            "Each point is a held-out compound. Points right of the line raise its predicted gap.",
            shapley_table(names, trials.X[found.rows[0]][:, found.columns], found.values[0]),
            partial(beeswarm_figure, unit="eV"),
        ),
        Chart(
            "parity-out-of-domain",
            "Predictions out of domain (Fig. 2)",
            "Each compound has a point for each of the 20 splits; a tall stack is an unsteady "
            "prediction.",
            pd.DataFrame({"measured": np.tile(run.outside[1], SPLITS), **outside}),
            partial(parity_figure, label=label),
        ),
        Chart(
            "residuals-in-domain",
            "Residuals in domain (Fig. S4)",
            "Each point is a held-out compound in one split. Points above the line are too high.",
            pd.DataFrame({"measured": trials.y[rows], **inside}),
            partial(residual_figure, label=label),
        ),
        Chart(
            "residuals-by-period",
            "What the spread of the period adds (Fig. S10)",
            "Held-out residuals of all splits; large points are means over ranges of σ(p). A line "
            "that leaves zero is a bias.",
            pd.DataFrame({"spread": trials.X[rows, period], **residuals}),
            period_residual_figure,
        ),
    ]
