"""What the sweep of rankers, folds and sizes found, beside what the paper's did."""

import numpy as np
import pandas as pd

from matlens.papers.phosphors.pool import NAMES, SEVEN, Phosphors
from matlens.papers.reproduction import Comparison
from matlens.report.sections.sweep_section import SUBSETS
from matlens.selection.pools import GIVEN, Table
from matlens.selection.reproducible.fold_agreement import SweepRun, run_sweep
from matlens.selection.reproducible.sweep_tables import subset_table
from matlens.selection.reproducible.tuning import FOREST
from matlens.selection.stability import consensus_table
from matlens.selection.sweep import Choice

_PEARSON, _WELCH = "Pearson correlation", "Welch's t"
# Of twelve rankers, in the order of `SEVEN`.
_PUBLISHED_VOTES = (12, 7, 8, 5, 4, 4, 5)
# R², MAE and RMSE, and the intervals of their differences from the seven's.
_TABLE_6 = {
    Choice(_PEARSON, FOREST, 7): (0.9308, 7.78, 22.55, "", "", ""),
    Choice(_WELCH, FOREST, 20): (0.9345, 7.80, 21.80, "", "", ""),
    Choice(_WELCH, FOREST, 24): (
        *(0.9339, 7.77, 21.81),
        *("-0.0067 to 0.0035", "-0.33 to 0.40", "-0.64 to 1.25"),
    ),
}


def paper_table(data: Phosphors) -> Table:
    """The paper's rows and its 46 candidates."""
    return Table(data.X, data.y, np.arange(len(data.y)), np.full(len(NAMES), GIVEN))


def follow_method(data: Phosphors) -> SweepRun:
    """A study's phosphor method, on the paper's table."""
    return run_sweep(paper_table(data), NAMES)


def recurrence(run: SweepRun) -> Comparison:
    """Our descriptors and the paper's seven, and how often each leads."""
    ours = [run.names[place] for place in run.places]
    names = list(dict.fromkeys([*SEVEN, *ours]))
    shares = consensus_table(run.sweep.rankings, len(SEVEN), run.names).set_index("descriptor")
    shares = shares.reindex(names, fill_value=0.0)
    folds = (len(run.sweep.pairs) * shares).round().astype(int)
    table = {
        "Descriptor": names,
        "Chosen, paper": np.where(np.isin(names, SEVEN), "yes", "no"),
        "Chosen, ours": np.where(np.isin(names, ours), "yes", "no"),
        "Folds, Pearson": folds[_PEARSON].to_numpy(),
        "Folds, ANOVA F": folds["ANOVA F"].to_numpy(),
        "Rankers, paper": [*map(str, _PUBLISHED_VOTES), *[""] * (len(names) - len(SEVEN))],
        "Rankers, ours": (shares > 0.5).sum(axis=1).to_numpy(),
    }
    note = (
        f"Our selection takes the first {run.choice.size} of {run.choice.ranker}. Folds, of 10, "
        "are those in which the descriptor is among the first seven; the paper has 10 for each of "
        "its own. We count a ranker, of 12, when that holds in most folds; the paper counts each "
        "at a size of its own."
    )
    return Comparison("The chosen descriptors", pd.DataFrame(table), note)


def subsets(run: SweepRun, found: pd.DataFrame) -> list[Comparison]:
    """The paper's Table 6, and the like of it that the method ``found``."""
    first, *others = _TABLE_6
    ours = subset_table(run.sweep, first, others)
    theirs = pd.DataFrame(_TABLE_6.values(), columns=ours.columns[2:])
    theirs = theirs.assign(subset=ours["subset"], **{ours.columns[1]: ["yes", "no", "yes"]})
    both = pd.concat([theirs.assign(source="paper"), ours.assign(source="ours")])
    both = both.sort_index(kind="stable")[["source", *ours.columns]]
    note = (
        f"Our forests have {run.sweep.trees} trees, and errors are in nm. The paper says that its "
        "intervals are of 24 descriptors less seven, as ours are, but their centres suggest the "
        "reverse."
    )
    return [
        Comparison("Seven descriptors against more (Table 6)", both.round(4), note),
        Comparison("Our subset against larger ones", found.round(4), SUBSETS),
    ]
