"""The page of several targets: each one's verdict, their trade-offs, and what drives them."""

import re
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from matlens.report.figures.chart import BLUE, ORANGE, Chart, add_legend, new_figure, plain
from matlens.report.page import Block, Links, Page, Section, Table
from matlens.report.results import Results
from matlens.report.sections.answers import error_text
from matlens.tables.inputs.target import Target
from matlens.wording import counted, listed

# A weaker rank correlation is not put into words.
_CLEAR = 0.3
_FEWEST_SHARED, _MOST_PAIRS = 8, 3


def overview_page(studies: list[Results], folders: list[str]) -> Page:
    """``folders`` hold the targets' own reports."""
    labels = [study.target.feature.label for study in studies]
    sentences, charts = _trade_offs(studies)
    summary, drivers = _drivers(studies)
    links = Links(
        [(f"The study of {n}", f"{f}/report.html") for n, f in zip(labels, folders, strict=True)]
    )
    validation = studies[0].summary["validation"]
    return Page(
        f"Models of {listed(labels)}",
        f"{Path(studies[0].summary['input']['name']).name}: {len(studies)} targets on shared folds",
        [
            Section("Each target", [links]),
            Section("The measured trade-off", charts),
            Section("Drivers", drivers),
        ],
        [("Is there a trade-off?", " ".join(sentences)), ("What drives them?", summary)],
        Table(
            f"Errors on {validation['held_out']} held out from training.",
            pd.DataFrame(map(_verdict, studies)),
            "scores",
        ),
    )


def _verdict(study: Results) -> dict[str, object]:
    summary = study.summary
    return {
        "Target": study.target.feature.label,
        "Rows": summary["rows"]["used"],
        "Model to use": summary["recommended"],
        "Its error": error_text(study, summary["models"][summary["recommended"]]["scores"]),
        "The baseline's": error_text(study, summary["baseline"]["scores"]),
        "Beats it": "yes" if summary["beats_baseline"] else "no",
    }


def _is_ordered(target: Target) -> bool:
    return len(target.classes or ()) <= 2


def _subject(target: Target) -> str:
    return f"the chance of “{target.classes[1]}”" if target.classes else target.feature.name


def _trade_offs(studies: list[Results]) -> tuple[list[str], list[Block]]:
    """The pairs of targets that go together most closely, on the rows that have both."""
    pairs = []
    for pair in combinations([study for study in studies if _is_ordered(study.target)], 2):
        columns = {s.target.feature.key: s.predictions.set_index("row")["measured"] for s in pair}
        both = pd.DataFrame(columns).dropna()
        if len(both) >= _FEWEST_SHARED and both.nunique().min() > 1:
            pairs.append((_rank_correlation(*both.to_numpy().T), both, [s.target for s in pair]))
    sentences: list[str] = []
    charts: list[Block] = []
    for number, (rho, both, targets) in enumerate(
        sorted(pairs, key=lambda pair: -abs(pair[0]))[:_MOST_PAIRS], 1
    ):
        first, second = map(_subject, targets)
        claim = (
            f"{first} and {second} hardly go together"
            if abs(rho) < _CLEAR
            else f"{second} {'rises' if rho > 0 else 'falls'} as {first} rises"
        )
        sentences.append(
            f"In the {counted(len(both), 'row')} that have both, {claim} (ρ = {_signed(rho)})."
        )
        if not any(target.classify for target in targets):
            draw = partial(_trade_off_figure, targets=targets, front=rho < 0)
            caption = "Each point is a measured row; ρ is the rank correlation."
            title = f"{second} against {first}"
            charts.append(
                Chart(f"trade_off_{number}", title, caption, both.reset_index(names="row"), draw)
            )
    return sentences or ["Too few rows have two numeric targets to tell."], charts


def _trade_off_figure(table: pd.DataFrame, targets: list[Target], front: bool) -> Figure:
    figure, panel = new_figure(height=4.0, width=6.0)
    points = table.to_numpy(float)[:, 1:]
    panel.scatter(*points.T, s=14, color=BLUE, alpha=0.6, lw=0, rasterized=len(points) > 2000)
    if front:
        points = points[np.lexsort(-points.T[::-1])]
        best = points[points[:, 1] > np.r_[-np.inf, np.maximum.accumulate(points[:-1, 1])]]
        panel.plot(*best.T, "o-", ms=4, color=ORANGE, label="No row is higher in both")
        add_legend(figure)
    for axis, target in zip("xy", targets, strict=True):
        panel.set(**{f"{axis}label": plain(target.feature.label, 45)})
        if target.log:
            panel.set(**{f"{axis}scale": "log"})
    return figure


def _drivers(studies: list[Results]) -> tuple[str, list[Block]]:
    """How each target's drivers go with every target."""
    studies = [study for study in studies if _is_ordered(study.target)]
    names = [study.target.feature.name for study in studies]
    own = [study.summary["drivers"] for study in studies]
    lines, shared, opposed = [], [], []
    for driver in dict.fromkeys(name for drivers in own for name in drivers):
        rhos = [_with_target(study, driver) for study in studies]
        rising = [name for name, rho in zip(names, rhos, strict=True) if rho >= _CLEAR]
        falling = [name for name, rho in zip(names, rhos, strict=True) if rho <= -_CLEAR]
        if rising and falling:
            opposed.append(f"{driver} (up: {listed(rising)}; down: {listed(falling)})")
        elif len(rising + falling) > 1:
            shared.append(f"{driver} ({'up' if rising else 'down'}: {listed(rising + falling)})")
        cells = {
            study.target.feature.label: _signed(rho) + " ★" * (driver in drivers)
            for study, drivers, rho in zip(studies, own, rhos, strict=True)
        }
        lines.append({"Driver": driver} | cells)
    findings = [
        f"{opening}: {listed(found, 3)}."
        for opening, found in (("Pulling them apart", opposed), ("Moving them together", shared))
        if found
    ]
    caption = (
        "The rank correlation of each driver with each measured target; ★ marks a driver of that "
        "target's own model. These are associations, not causes."
    )
    return (
        " ".join(findings) or "No driver of one target clearly goes with another.",
        [Table(caption, pd.DataFrame(lines), "drivers")] if lines else [],
    )


def _with_target(study: Results, driver: str) -> float:
    """A driver is a feature, or a difference of two such as "gap_mbj − 1.2 × gap_pbe"."""
    pairs = zip(study.samples.layout.features, study.samples.matrix.T, strict=True)
    columns = {name: column for feature, column in pairs for name in (feature.key, feature.name)}
    if driver in columns:
        return _rank_correlation(columns[driver], study.training.measured)
    for joint in re.finditer(r" ([−+]) (?:([0-9][0-9.e+-]*) × )?", driver):
        first, second = driver[: joint.start()], driver[joint.end() :]
        if first in columns and second in columns:
            factor = float(joint[2] or 1) * (1 if joint[1] == "+" else -1)
            values = columns[first] + factor * columns[second]
            return _rank_correlation(values, study.training.measured)
    return np.nan


def _rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(pd.DataFrame({0: first, 1: second}).corr("spearman").to_numpy()[0, 1])


def _signed(rho: float) -> str:
    return "" if np.isnan(rho) else f"{rho:+z.2f}".replace("-", "−")
