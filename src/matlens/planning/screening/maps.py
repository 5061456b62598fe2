"""What a screen's figure shows: the whole grid of a few series, whatever the goal and filters."""

from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pandas as pd

from matlens.chemistry.formulas.parsing import parse_many
from matlens.errors import MatlensError
from matlens.explain.rules.sentences import outcome_name
from matlens.models.model import Model
from matlens.planning.goals import ranked_goals
from matlens.planning.judging import Judge
from matlens.planning.screening.shortlist_table import Tabulator
from matlens.planning.spaces.candidates import Enumerated
from matlens.planning.spaces.element_spaces import ElementSpace
from matlens.planning.spaces.templates import Template
from matlens.spelling import option
from matlens.tables.inputs.units import unit_of
from matlens.validation.splits import sample_rows

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SERIES = {"curve": 8, "map": 6}
_MOST_POINTS = 12_000
_MOST_STARS = 5


class Listing(NamedTuple):
    """A ranked table, and the numbers of the candidates that its rows come from."""

    table: pd.DataFrame
    numbers: np.ndarray


def figure_kind(judge: Judge) -> Literal["curve", "map", "front"]:
    """What can be drawn of this screen."""
    if judge.merit:
        raise MatlensError(f"A figure shows predictions, not a score. Leave out {option('score')}.")
    axes = _axes(judge.candidates) if isinstance(judge.candidates, Enumerated) else []
    if len(axes) in (1, 2):
        return "curve" if len(axes) == 1 else "map"
    if len(ranked_goals(judge.goals)) == 2:
        return "front"
    raise MatlensError(
        f"A figure needs a {option('template')} with one or two free amounts, two or three "
        f"{option('elements')} that may all mix, or the Pareto front of two models."
    )


def screen_figure(judge: Judge, tabulator: Tabulator, listing: Listing | None) -> "Figure":
    """Curves or maps, with the head of the list starred; or else the front."""
    from matlens.report.figures.screening_plots import curve_figure, front_figure, map_figure

    kind, candidates = figure_kind(judge), judge.candidates
    models = list(zip(judge.models, tabulator.prefixes, judge.places, strict=True))
    if kind == "front" or not isinstance(candidates, Enumerated):
        assert listing is not None
        ranked = [models[number] for number in ranked_goals(judge.goals)]
        return front_figure(pd.concat([_panel(listing.table, *m, len(models)) for m in ranked]))
    axes = _axes(candidates)
    table, title = _series_table(judge, candidates, tabulator, listing, _MOST_SERIES[kind])
    if isinstance(candidates.space, Template):
        places, names = table[axes].to_numpy(), axes
    else:
        substances, members = candidates.space.substances, candidates.space.members
        drawn = parse_many(table["formula"], substances.define)[0]
        places = substances.shares(drawn, members, substances.by_weight)[:, :-1]
        measure = "weight" if substances.by_weight else "mole" if substances.others else "atom"
        names = [f"{measure} fraction of {name}" for name in axes]
    shared = dict(zip("xy", places.T, strict=False), series=table["_series"], best=table["_best"])
    data = pd.concat([_panel(table, *m, len(models)).assign(**shared) for m in models])
    if kind == "curve":
        return curve_figure(data, names[0], title)
    total = _triangle(places) if isinstance(candidates.space, Template) else 1.0
    return map_figure(data, names, title, total)


def _axes(candidates: Enumerated) -> list[str]:
    """The free amounts that vary, or all the elements but the last where they may all mix."""
    space = candidates.space
    if isinstance(space, ElementSpace):
        mixes = len(space.steps) == len(space.members)
        return [space.substances.names[code] for code in space.members[:-1]] if mixes else []
    return [name for name, step in zip(space.names, space.steps, strict=True) if step]


def _series_table(
    judge: Judge, candidates: Enumerated, tabulator: Tabulator, listing: Listing | None, most: int
) -> tuple[pd.DataFrame, str]:
    """The rows to draw, and a title. A series is one choice of elements under one setting."""
    space, settings = candidates.space, len(candidates.conditions)
    points = space.grid_size if isinstance(space, Template) else space.size
    count = candidates.size // points
    listed = np.zeros(0, np.int64) if listing is None else listing.numbers
    owners = listed // (settings * points) * settings + listed % settings
    parts: list[pd.DataFrame] = []
    # The series of the best candidates come first. Any others may all be filtered out.
    for series in pd.unique(np.append(owners, np.arange(min(count, 100 * most)))):
        choice, setting = divmod(series, settings)
        numbers = (choice * points + sample_rows(points, _MOST_POINTS)) * settings + setting
        views, _ = candidates.encode(numbers)
        if not judge.passes_filters(views).any():
            continue
        rows = [
            tabulator.table(views, candidates.describe(numbers, views, judge.models)).assign(
                _best=False
            )
        ]
        if listing is not None and (starred := np.flatnonzero(owners[:_MOST_STARS] == series)).size:
            rows.append(listing.table.iloc[starred].assign(_best=True))
        parts.append(pd.concat(rows).assign(_series=_series_name(candidates, numbers[:1])))
        if len(parts) == most:
            break
    if not parts:
        raise MatlensError("No candidate passes the filters, so there is nothing to draw.")
    names = (space.substances.names[code] for code in space.members)
    title = space.text if isinstance(space, Template) else "–".join(names)
    if len(parts) < count:
        title += f" ({len(parts)} of {count:,} series)"
    return pd.concat(parts, ignore_index=True), title


def _series_name(candidates: Enumerated, number: np.ndarray) -> str:
    points, settings = candidates.locate(number)
    space, conditions = candidates.space, candidates.conditions
    words = space.chosen(points.choices[0]) if isinstance(space, Template) else []
    for header in conditions.columns[conditions.nunique() > 1]:
        value, (name, unit) = conditions[header].iloc[settings[0]], unit_of(header)
        words.append(
            f"{name} {value:g} {unit}".rstrip() if isinstance(value, float) else str(value)
        )
    return ", ".join(words)


def _panel(
    table: pd.DataFrame, model: Model, prefix: str, place: int | None, models: int
) -> pd.DataFrame:
    """One model's columns, under the names that the figures take."""
    target = model.target
    if names := target.multiclass:
        panels = []
        for own in range(len(names)) if place is None else [place]:
            measured, key = table[f"{prefix}measured"], f"{prefix}{own}"
            columns = {
                "probability": table[f"{prefix}probability_{names[own]}"],
                "in_domain": table[f"{prefix}in_domain"],
                "measured": (1.0 * (measured.astype(str) == names[own])).where(measured.notna()),
            }
            view = table.assign(**{key + name: column for name, column in columns.items()})
            panels.append(_panel(view, model.by_class()[own], key, None, models))
        return pd.concat(panels)
    ends = ["probability"] * 3 if target.classify else ["prediction", "lower", "upper"]
    sources = zip(["value", "lower", "upper"], ends, strict=True)
    label = outcome_name(target).removeprefix("the ") if target.classify else target.feature.label
    return pd.DataFrame(
        {
            "model": prefix,
            "label": f"{label}, {model.kind}" if models > 1 else label,
            "formula": table.get("formula", ""),
            **{name: table[prefix + source] for name, source in sources},
            **{name: table[prefix + name] for name in ("in_domain", "measured")},
        }
    )


def _triangle(places: np.ndarray) -> float | None:
    """The most that two amounts come to together, if they share one site; otherwise None."""
    total = float(places.sum(axis=1).max())
    return total if places.min() >= 0 and total < places.max(axis=0).sum() - 1e-9 else None
