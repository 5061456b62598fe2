"""Lee and Miyamoto's explanation-guided selection of features for G0W0 band gaps."""

from collections import Counter
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.explain.shapley.summaries import shapley_table
from matlens.learners.kernels.gaussian_process import fit_gaussian_process
from matlens.learners.lasso import fit_lasso
from matlens.papers.band_gap import published as paper
from matlens.papers.band_gap.band_gap_plots import period_residual_figure
from matlens.papers.band_gap.other_features import jihad_features
from matlens.papers.reproduction import Comparison, Reproduction
from matlens.parallel import Progress
from matlens.report.figures.chart import Chart
from matlens.report.figures.explanation_plots import beeswarm_figure
from matlens.report.sections.guided_section import Evidence, guided_charts, ranking_chart
from matlens.selection.guided.analysis import importance_table, lasso_table
from matlens.selection.guided.evidence import CONTROLS, guided_evidence
from matlens.selection.guided.importance_ranking import importances
from matlens.selection.guided.protocol import SPLITS, GuidedRun, run_guided
from matlens.selection.guided.size_curve import Test
from matlens.selection.pools import GIVEN, Table
from matlens.selection.trials import Trials
from matlens.tables.datasets.catalogue import DATASETS, dataset_path, load_dataset
from matlens.tables.inputs.target import Target
from matlens.tables.reading.reader import read_table
from matlens.validation.scores import rmse

_NAMES = list(paper.NAMES.values())
_TARGET = Target(Feature("G0W0 gap", "eV"))


@dataclass(frozen=True)
class _Run(GuidedRun):
    """The method's run on the paper's table, with the compounds ``outside`` its domain."""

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
    first = 2 + 3 * controls
    steps, tell = first + 1 + SPLITS * nested, progress or (lambda *_: None)
    tell("Eliminating, ranking and checking", 0)
    (X, y), outside = paper_tables()
    guided = run_guided(Table(X, y, np.arange(len(y)), np.full(len(_NAMES), GIVEN)), _NAMES)
    evidence = guided_evidence(guided, CONTROLS["thorough"] * controls, outside)
    run = _Run(**vars(guided), outside=outside, evidence=evidence)
    tell("The counterexample", first / steps)
    counterexample, its_charts = _counterexample(run)
    comparisons = [_elimination(run), _ranking(run), _ties(run), _errors(run), _findings(run)]
    nested_runs = []
    for split in range(SPLITS * nested):
        tell(f"Selecting inside training part {split + 1}", (steps - SPLITS + split) / steps)
        nested_runs.append(_select_inside(run, split))
    comparisons += [counterexample, _other_set(run), _other_estimates(run, nested_runs)]
    charts = [*guided_charts(evidence, _TARGET), *_model_charts(run), *its_charts]
    title = "Band gaps from five features (Lee and Miyamoto, arXiv:2503.04492)"
    return Reproduction(title, comparisons, charts)


def paper_tables() -> tuple[Test, Test]:
    """The 18 features and the gaps of the 270 compounds, and of the 40 out of domain."""
    inside, outside = (
        (frame[list(paper.NAMES)].to_numpy(float), frame["gap_g0w0"].to_numpy(float))
        for frame in _frames()
    )
    return inside, outside


def _frames() -> tuple[pd.DataFrame, pd.DataFrame]:
    return load_dataset("band-gaps")[0], read_table(dataset_path(DATASETS["example"]))


def _select_inside(run: _Run, split: int) -> tuple[list[int], float, float]:
    """The features that a training part chooses alone, and their two RMSEs."""
    trials, pair = run.trials, run.trials.splits[split]
    chosen = run_guided(run.table.take(pair[0]), _NAMES).chosen.tolist()
    return chosen, *_two_errors(Trials(trials.X, trials.y, [pair], trials.fit), chosen, run.outside)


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


def _ties(run: _Run) -> Comparison:
    table = run.evidence["ties"].round(3).rename(columns=lambda name: name[0].upper() + name[1:])
    table.insert(2, "Paper's RMSE of the rest", paper.ERRORS_BY_TIE_RULE)
    note = "By the second rule the paper removes mean Z in place of V, and chooses the same five."
    return Comparison("Ties in the elimination, by two rules", table, note)


def _other_set(run: _Run) -> Comparison:
    (inside, outside), trials = map(jihad_features, _frames()), run.trials
    theirs = Trials(inside, trials.y, trials.splits, trials.fit)
    rows = [
        ("The paper", *paper.JIHAD_ERRORS),
        ("Ours", *_two_errors(theirs, list(range(inside.shape[1])), (outside, run.outside[1]))),
    ]
    note = (
        "The PBE gap, mean |n|, mean χ, the least Δχ between cation and anion, and V^(−1/3). The "
        "table has no formulas, so we recover each row's elements from its means and spreads, "
        "and take the most electronegative for the anion."
    )
    table = pd.DataFrame(rows, columns=["Estimate", "In domain", "Out of domain"]).round(3)
    return Comparison("RMSE of the five features of Jihad et al., in eV", table, note)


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
    note = f"The largest difference from the paper is {worst:.4f} eV."
    found = run.selection.importances
    by_score = [found.columns[place] for place in np.argsort(-found.scores)]
    for size in paper.ERRORS:
        if set(by_score[:size]) != set(found.ranking[:size]):
            errors = _two_errors(run.trials, by_score[:size], run.outside)
            note += f" Without our rule for ties in the ranking, {size} features give "
            note += "{:.3f} and {:.3f}.".format(*errors)
    return Comparison(
        "RMSE in eV against the number of features (Table S4)",
        table.round(3).reset_index(names="Features"),
        note,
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
    saved = run.fit(trials.X[:, chosen], trials.y).predict(run.outside[0][:, chosen])
    rows.append(("The saved model, fitted to all rows", np.nan, float(rmse(run.outside[1], saved))))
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
    lasso_trials = Trials(run.trials.X, run.trials.y, run.trials.splits, fit_lasso)
    rows, charts = [], []
    for columns, name, (rank, shapley) in (
        (everything, "all 18 features", (3, 0.67)),
        ([column for column in everything if column != number], "no σ(Z)", (15, 0.03)),
    ):
        found = importances(run.trials, columns)
        table = importance_table(found, _NAMES)
        lasso = lasso_table(lasso_trials, columns, _NAMES)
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
    note = "Beside σ(Z), its near-copy σ(m) looks important because the two cancel each other."
    table = pd.DataFrame(rows).round(3)
    return Comparison("The importance of σ(m) in eV (Figs. 3 and S11 to S13)", table, note), charts


def _model_charts(run: _Run) -> list[Chart]:
    trials, found, chosen = run.trials, run.selection.importances, run.selection.chosen
    period, rows = _NAMES.index("σ(p)"), np.concatenate([test for _, test in trials.splits])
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
            "residuals-by-period",
            "What the spread of the period adds (Fig. S10)",
            "Held-out residuals of all splits; large points are means over ranges of σ(p). A line "
            "that leaves zero is a bias.",
            pd.DataFrame({"spread": trials.X[rows, period], **residuals}),
            period_residual_figure,
        ),
    ]
