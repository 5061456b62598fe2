"""The public suggestion."""

from collections import Counter
from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from matlens.errors import MatlensError
from matlens.parallel import Progress, cores
from matlens.planning.screening.streaming import BlockRunner
from matlens.planning.spaces.amount_limits import measure, parse_limits
from matlens.planning.spaces.candidates import Needs
from matlens.planning.spaces.enumeration import read_step
from matlens.planning.suggestions import reasons
from matlens.planning.suggestions.advisor import FEWEST_MEASURED, Advisor, spread_out
from matlens.planning.suggestions.front_runners import SHORTLIST, Sieve, forecast_rows, gather, scan
from matlens.planning.suggestions.geometry import Geometry, Inputs
from matlens.planning.suggestions.logbook import read_logbook, row_keys
from matlens.planning.suggestions.replay import replay as replay_campaigns
from matlens.planning.suggestions.suggest_options import SuggestOptions
from matlens.planning.suggestions.variations import Variations
from matlens.spelling import option
from matlens.studies.options import Options
from matlens.studies.problem import with_dataset_columns
from matlens.tables.inputs.encoding import beside
from matlens.tables.inputs.roles import Names
from matlens.tables.inputs.samples import Samples
from matlens.tables.opening import TableLike, frame_source, open_table
from matlens.tables.reading.reader import Source
from matlens.wording import counted

_SET_ASIDE = {
    "tried": "already measured, pending or failed",
    "filtered": "outside the filters and limits",
    "unreadable": "unreadable",
}


class Campaign:
    """A table and its goals, read and checked. It takes the arguments of `suggest`."""

    def __init__(self, table: TableLike, target: Names, **options: Any) -> None:
        own = {field.name for field in fields(SuggestOptions)}
        self.options = SuggestOptions(**{k: v for k, v in options.items() if k in own})
        inputs = Options(target, **{k: v for k, v in options.items() if k not in own})
        opened = open_table(table, self.options.sheet, self.options.encoding)
        self._seed, inputs = inputs.seed, with_dataset_columns(inputs, opened)
        results, self.aims = self.options.aims(opened.source.frame, inputs)
        listed = self.options.candidates
        self._listed = None if listed is None else self.options.source()
        given = table if listed is None else listed
        self._labels = given.index if isinstance(given, pd.DataFrame | pd.Series) else None
        self.logbook = read_logbook(opened, results, inputs, self._listed and self._listed.frame)
        if isinstance(table, pd.DataFrame):
            self.logbook = replace(self.logbook, labels=table.index)

    def batch(self, jobs: int | None, progress: Progress | None) -> pd.DataFrame:
        logbook, count = self.logbook, self.options.batch
        advisor = None
        if logbook.evidence.can_teach:
            advisor = Advisor(logbook.evidence, self.aims, self._seed)
        sieve, places = self._sieve(advisor)
        size, longest = sieve.candidates.size, SHORTLIST + 2 * count
        if size <= 2 * longest:
            numbers, samples, tally = sieve.sift(np.arange(size))
        else:
            runner = BlockRunner(size, None, jobs, progress)
            blocks = runner.results(scan, (sieve, advisor, longest, self._seed))
            numbers, tally = gather(blocks, longest)
            samples = sieve.candidates.encode(numbers)[0][0]
        distinct = self._distinct(sieve, numbers, samples)
        numbers, samples = numbers[distinct], samples.take(distinct)
        if not len(numbers):
            raise MatlensError(
                f"The candidates have run out: none of the {size:,} is left{_set_aside(tally)}. "
                + " ".join([*self._limit_notes(sieve), _remedy(not self.options.vary)])
            )
        if advisor is None:
            picks = self._starting_design(samples)
            results = reasons.starting_columns(logbook, len(picks), self.aims.score is not None)
        else:
            forecast = forecast_rows(advisor, samples)
            picks = advisor.choose(forecast, count, on_grid=places is None)
            picked = samples.take(picks), forecast.take(picks)
            results = reasons.advised_columns(logbook, advisor, *picked)
        targets = [target.feature.key for target in self.aims.targets]
        written = sieve.candidates.written(numbers[picks]).drop(columns=targets, errors="ignore")
        table = beside(written, results)
        if places is not None:
            rows = places[numbers[picks] // len(sieve.candidates.conditions)]
            table.index = pd.Index(rows) if self._labels is None else self._labels[rows]
        table.attrs["notes"] = [*logbook.notes, *self._notes(sieve, tally, len(table))]
        return table

    def replay(self, progress: Progress | None) -> pd.DataFrame:
        if self.options.names_space or self.options.vary:
            raise MatlensError(
                f"{option('replay')} chooses among the measured rows. Give it no other candidates."
            )
        evidence, batch = self.logbook.evidence, self.options.batch
        table = replay_campaigns(evidence, self.aims, batch, self._seed, progress)
        table.attrs["notes"] = [*self.logbook.notes, *table.attrs["notes"]]
        return table

    def _sieve(self, advisor: Advisor | None) -> tuple[Sieve, np.ndarray | None]:
        """The candidates, and their positions if they are rows of one of the user's tables."""
        logbook, options, places = self.logbook, self.options, None
        needs, source = [Needs(logbook.samples.layout)], logbook.table.source
        filters, limits = options.filters(needs), parse_limits(options.limit, needs[0].layout.roles)
        if self._listed:
            options = replace(options, candidates=self._listed)
            places = np.arange(len(self._listed.frame))
        elif options.vary:
            if not len(logbook.rows):
                raise MatlensError(f"{option('vary')} needs a row to start from. {_remedy(False)}")
            leaders = np.arange(len(logbook.rows))
            if advisor:
                leaders = np.flatnonzero(logbook.evidence.measured)[advisor.leaders]
            step = None if options.step is None else float(read_step(options.step))
            table = Variations(logbook, leaders, limits, step, self._seed).table(filters)
            options = replace(options, candidates=frame_source(table), vary=False, step=None)
        elif not options.names_space and (len(logbook.untried) or not options.set):
            if not len(places := logbook.untried):
                raise MatlensError(
                    f"There are no candidates left: no row's target is blank. {_remedy(True)}"
                )
            frame, text = (
                t.iloc[places].reset_index(drop=True) for t in (source.frame, source.text)
            )
            options = replace(options, candidates=Source(frame, source.lines[places], text))
        return Sieve(options.numbered(needs, filters), filters, limits, logbook.keys), places

    @staticmethod
    def _distinct(sieve: Sieve, numbers: np.ndarray, samples: Samples) -> np.ndarray:
        """The first of each recipe. Labels that were never tried differ only as they are typed."""
        keys = pd.DataFrame({"": row_keys(samples)})
        if samples.unlisted.any():
            typed = sieve.candidates.written(numbers)
            keys = keys.join(typed[typed.columns.intersection(samples.layout.roles.label_columns)])
        return np.flatnonzero(~keys.duplicated())

    def _starting_design(self, samples: Samples) -> np.ndarray:
        inputs = Inputs.of(samples)
        geometry = Geometry(inputs)
        points, tried = geometry.locate(inputs), geometry.locate(self.logbook.evidence.inputs)
        return spread_out(points, tried, self.options.batch, self._seed)

    def _limit_notes(self, sieve: Sieve) -> list[str]:
        unit = measure(self.logbook.samples.layout.roles)
        return [f"Limits are read as {unit}."] if sieve.limits.substances else []

    def _notes(self, sieve: Sieve, tally: Counter[str], listed: int) -> list[str]:
        evidence, notes = self.logbook.evidence, self._limit_notes(sieve)
        size = counted(sieve.candidates.size, "candidate")
        notes.append(f"Chose {listed} of {size}{_set_aside(tally)}.")
        if listed < self.options.batch:
            notes.append(
                f"The candidates have run out: only {listed} left for a batch of "
                f"{self.options.batch}. {_remedy(not self.options.vary)}"
            )
        if not evidence.can_teach:
            enough = evidence.measured.sum() >= FEWEST_MEASURED
            until = (
                "a target's results differ" if enough else f"{FEWEST_MEASURED} rows are measured"
            )
            notes.append(
                f"This is a spread-out starting design: nothing is predicted until {until}."
            )
        return notes


def _set_aside(tally: Counter[str]) -> str:
    counts = [f"{tally[reason]:,} {words}" for reason, words in _SET_ASIDE.items() if tally[reason]]
    return f", after setting aside {'; '.join(counts)}" if counts else ""


def _remedy(can_vary: bool) -> str:
    spaces = [option("vary", True)] * can_vary + [option("candidates"), option("template")]
    return f"Add rows whose target is blank, or use {', '.join(spaces)} or {option('elements')}."


def suggest(
    table: TableLike,
    target: Names = None,
    maximize: bool | None = None,
    batch: int = 5,
    seed: int = 0,
    *,
    replay: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The next samples to make, from a table of those that were tried.

    Parameters
    ----------
    table : path or DataFrame
        A target's cell holds a result, a bound such as ``<1e-10``, ``pending`` or ``failed``. By
        default the rows where it is blank are the candidates.
    target : str or list
    maximize, minimize, near, between, goal, score
        As for `screen`; by default the highest. A ``goal`` may be a class.
    batch : int
        How many to suggest.
    candidates, template, elements, min_elements, max_elements, step, set, neutral, require, ban
        Other candidates, and filters, as for `screen`.
    vary : bool
        Make candidates around the best measured rows.
    limit : dict
        Ranges of elements in the table's basis, or of conditions, as in ``{"Al": (5, 35)}``.
    replay : bool
        Instead, find how soon suggestions would have reached the table's best rows.
    formula, feature, all_columns, ignore, dopant, basis, balance, log_target, positive, sheet, ...
        How to read the table, as for `matlens.study`; so are ``seed``, ``jobs`` and ``progress``.

    Returns
    -------
    DataFrame
        Best first: each candidate's columns, ``prediction``, ``lower``, ``upper``, ``chance``,
        ``why`` and ``note``. Rows of a DataFrame keep their index labels. ``attrs["notes"]`` says
        how the table was read, and whether the candidates have run out.

    Examples
    --------
    >>> matlens.suggest("alloys.csv", "HV", vary=True, limit={"Al": (5, 35)})  # doctest: +SKIP
    """
    with cores(jobs):
        campaign = Campaign(table, target, maximize=maximize, batch=batch, seed=seed, **options)
        return campaign.replay(progress) if replay else campaign.batch(jobs, progress)
