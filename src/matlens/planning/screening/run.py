"""The public screen."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from matlens.parallel import Progress, cores
from matlens.planning.diversity import Spacing
from matlens.planning.goals import ranked_goals
from matlens.planning.judging import Judge
from matlens.planning.pareto import pareto_front
from matlens.planning.screening.maps import Listing, figure_kind, screen_figure
from matlens.planning.screening.ranking import best_candidates
from matlens.planning.screening.refinement import refine
from matlens.planning.screening.request import ScreenOptions, open_models
from matlens.planning.screening.shortlist_table import Tabulator
from matlens.planning.screening.streaming import BlockRunner
from matlens.planning.screening.tally import tally_sentences
from matlens.planning.spaces.candidates import Enumerated, take_views
from matlens.planning.spaces.enumeration import check_size
from matlens.studies.cluster import connect

DEFAULT_TOP = 20
# A table's rows were chosen by somebody, so only its close series are thinned.
GRID_SPACING, TABLE_SPACING = 0.2, 0.05
MAX_ROWS_IN_MEMORY = 5_000_000


class Screen:
    """A screen that is checked and sized, but not yet run. It takes the arguments of `screen`.

    Attributes
    ----------
    size : int
        The number of candidates.
    tally : Counter
        After a run, how many were ``unreadable``, ``filtered``, ``outside`` the domain or
        ``out of range``; and how many ``leaders`` had the full domain check, and were
        ``far leaders``. ``listed`` counts the rows given, and ``front`` the whole Pareto front.
    """

    def __init__(
        self, models: Any, *, jobs: int | None = None, scheduler: Any = None, **options: Any
    ) -> None:
        self.options, self.models = ScreenOptions(**options), open_models(models)
        self.judge = self.options.judge(self.models)
        self.size, self.tally = self.judge.candidates.size, Counter[str]()
        self._jobs, self._scheduler, self._top = jobs, scheduler, self.options.top or DEFAULT_TOP
        self._tabulator = Tabulator(self.models, self.judge.merit)
        self._listing: Listing | None = None

    def table(self, progress: Progress | None = None) -> pd.DataFrame:
        """The best candidates in order; with no goal, all that pass the filters."""
        if not self.judge.goals:
            remedy = "Give a goal, or take the rows in blocks from Screen(...).stream()."
            check_size(self.size, "rows to hold in memory", MAX_ROWS_IN_MEMORY, remedy)
        table = pd.concat(self.stream(progress), ignore_index=True)
        table.attrs["notes"] = self.notes()
        return table

    def stream(self, progress: Progress | None = None) -> Iterator[pd.DataFrame]:
        """`table` in blocks, made as they are needed."""
        self.tally = Counter()
        with connect(self._scheduler) as client:
            runner = BlockRunner(self.size, client, self._jobs, progress)
            if self.judge.goals:
                with cores(self._jobs):
                    self._listing = self._ranked(runner)
                self.tally["listed"] = len(self._listing.table)
                yield self._listing.table
                return
            for table, counts in runner.results(_every_row, (self.judge, self._tabulator)):
                self.tally += counts
                yield table

    def notes(self) -> list[str]:
        """Sentences that say what the last run set aside, and which models not to rely on."""
        tally = tally_sentences(self.judge, self.tally, self._top)
        return [*tally, *(caution for model in self.models for caution in model.cautions)]

    def figure(self) -> Any:
        """A matplotlib Figure: a curve for one free amount, a map for two, or a Pareto front."""
        from matlens.report.figures.fonts import lend_fonts

        figure_kind(self.judge)
        if self.judge.goals and self._listing is None:
            self.table()
        with cores(self._jobs):
            return lend_fonts(screen_figure(self.judge, self._tabulator, self._listing))

    def _ranked(self, runner: BlockRunner) -> Listing:
        judge, options, candidates = self.judge, self.options, self.judge.candidates
        if len(ranked_goals(judge.goals)) > 1:
            numbers, self.tally = pareto_front(judge, runner, options.top)
        else:
            share = GRID_SPACING if isinstance(candidates, Enumerated) else TABLE_SPACING
            spacing = Spacing(candidates, share if options.spacing is None else options.spacing)
            numbers, self.tally = best_candidates(judge, runner, spacing, self._top)
        if options.refine and isinstance(candidates, Enumerated) and len(numbers):
            return self._refined(candidates, numbers)
        views, _ = candidates.encode(numbers)
        return Listing(
            self._tabulator.table(views, candidates.describe(numbers, views, judge.models)), numbers
        )

    def _refined(self, candidates: Enumerated, numbers: np.ndarray) -> Listing:
        points, settings = candidates.locate(numbers)
        points, losses = refine(self.judge, candidates, points, settings)
        order = np.argsort(losses, kind="stable")
        views = candidates.views(candidates.space.mix(points.take(order)), settings[order])
        # Neighbours on the grid may have met at one optimum.
        repeats = Spacing(candidates, 0)
        distinct = repeats.nowhere.admits(repeats.places(views), in_turn=True)
        rows, views = order[distinct], take_views(views, distinct)
        described = candidates.describe_points(
            points.take(rows), settings[rows], views, self.models
        )
        return Listing(self._tabulator.table(views, described), numbers[rows])


def _every_row(
    shared: tuple[Judge, Tabulator], numbers: np.ndarray
) -> tuple[pd.DataFrame, Counter[str]]:
    judge, tabulator = shared
    views, readable = judge.candidates.encode(numbers)
    # As in `predict`, a row that cannot be read stays, and its note says why.
    kept = judge.passes_filters(views) | ~readable
    views = take_views(views, kept)
    table = tabulator.table(views, judge.candidates.describe(numbers[kept], views, judge.models))
    unreadable = int((~readable).sum())
    outside = int((~table["in_domain"]).sum()) - unreadable
    counts = {"listed": len(table), "filtered": len(numbers) - len(table)}
    return table, Counter(counts | {"unreadable": unreadable, "outside": outside})


def screen(models: Any, *, progress: Progress | None = None, **options: Any) -> pd.DataFrame:
    """Run models over many candidates, and list the best.

    Parameters
    ----------
    models : path, fitted estimator or study, or a list of them
        Several models, each with its own goal, give the Pareto front.
    candidates : path, DataFrame or list of formulas
        A file is read with ``sheet`` and ``encoding``, as by `matlens.read_table`.
    template : str
        Free amounts and choices of element, as in ``"{Ca,Sr}{1-x}Eu{x}Al2O4"``.
    elements : str or list
        Mixtures of from ``min_elements`` (1) to ``max_elements`` (3) of these substances.
    step : float or str
        The grid of free amounts or shares: 0.05 by default, or such as ``"1/12"``.
    set : dict
        For a condition or a free amount: a value, a list, or a range ``"first:last:step"``.
    maximize, minimize : bool
    near : float
    between : (low, high)
        The goal. With none, every candidate is listed.
    goal : list
        A goal for each model: ``"max"``, ``"min"``, a number, or a pair ``(low, high)``.
    score : str
        Rank by arithmetic on the models' predictions, as in ``"YS / density"``, the highest first.
        The goal is then the score's, and ``goal`` gives ranges that the predictions must keep.
    top : int
        How many to list: 20 by default, or all of a Pareto front.
    rank_by : {"prediction", "cautious", "hopeful"}
        Rank by the worse or the better end of the interval instead.
    spacing : float
        Ratios of the same elements must differ by this share of their range; 0 lists them all.
    extrapolate : bool
        Also rank candidates outside the models' domains.
    refine : bool
        Improve an equation's best candidates by gradient, between the points of the grid.
    neutral : bool
    require, ban : str or list
        Keep only charge-neutral formulas, with all of some elements and none of others.
    rule : int or list
        Keep only candidates that meet these design rules of the first model's study, from 1.
    jobs, scheduler, progress
        As for `matlens.study`.

    Returns
    -------
    DataFrame
        ``formula``, the free amounts and conditions, the columns of ``predict``, ``in_training``
        and ``measured``. ``attrs["notes"]`` says what was set aside.

    Examples
    --------
    >>> matlens.screen("gaps-study", template="Ga{x}In{1-x}As", near=0.8)  # doctest: +SKIP
    """
    return Screen(models, **options).table(progress)
