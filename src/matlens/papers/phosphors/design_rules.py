"""The four design rules of the phosphor paper's §3.7, and ours, on unseen hosts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from matlens.chemistry.descriptors.feature import Feature
from matlens.explain.rules.cases import Cases
from matlens.explain.rules.rule import Condition
from matlens.explain.rules.stating import find_rules, row_names, score_rule
from matlens.papers.phosphors.pool import EXCITATION, NAMES, RADIUS, SEVEN, VALENCE, Phosphors
from matlens.papers.reproduction import Comparison
from matlens.selection.reproducible.tuning import held_out
from matlens.selection.trials import Fitter
from matlens.tables.inputs.target import Target
from matlens.validation.significance import paired_bootstrap
from matlens.validation.splits import Grouping, Pairs

TARGET = Target(Feature("emission", "nm"))
# What each rule names: among the paper's descriptors, and among ours.
_RULES: dict[str, tuple[Sequence[str], Sequence[str]]] = {
    "1. Match the activator's radius to its site": (
        [RADIUS],
        ["dopant radius", "dopant–site radius mismatch"],
    ),
    "2. Consider its valence too": ([VALENCE], ["dopant charge"]),
    "3. Tune the host's chemistry": (
        SEVEN[3:],
        ["host ionic radius nearest the dopant's", *SEVEN[4:]],
    ),
    "4. Choose the excitation with the material": ([EXCITATION], ["Excitation source (nm)"]),
}


def design_rules(data: Phosphors, forest: Fitter, pairs: Pairs) -> list[Comparison]:
    """What the paper's rules add to a forest, what their thresholds do, and our own rules."""
    cases = Cases.of(data.samples, data.y, data.hosts, TARGET)
    names = row_names(data.samples, None, np.arange(len(data.y)))
    hosts = Grouping("system", data.hosts, "host systems")
    ours = [rule.claim for rule in find_rules(cases, data.samples, hosts, pairs, names)]
    note = "As any study finds them: thresholds on familiar descriptors, scored on unseen hosts."
    return [
        _ablations(data, forest, pairs),
        _thresholds(data, pairs),
        Comparison("Our design rules", pd.DataFrame({"Rule": ours}), note),
    ]


def _ablations(data: Phosphors, forest: Fitter, pairs: Pairs) -> Comparison:
    def errors(without: Sequence[str]) -> np.ndarray:
        columns = [NAMES.index(name) for name in SEVEN if name not in without]
        return np.asarray(abs(held_out(forest, data.X[:, columns], data.y, pairs) - data.y))

    with_all, lines = errors([]), []
    for rule, (named, _) in _RULES.items():
        rise = paired_bootstrap(errors(named), with_all, data.hosts)
        lines.append((rule, *_verdict(rise.mean, rise.lower, rise.upper, 1)))
    table = pd.DataFrame(lines, columns=["Rule", "Rise in MAE (nm)", "95% interval", "Borne out"])
    note = (
        "Each rule says that some descriptors matter. Here the forest on the paper's seven is "
        "refitted without them, and scored on unseen hosts."
    )
    return Comparison("The paper's design rules (§3.7)", table, note)


def _thresholds(data: Phosphors, pairs: Pairs) -> Comparison:
    lines = []
    for rule, (_, named) in _RULES.items():
        for name in named:
            cases = Cases.of(data.samples, data.y, data.hosts, TARGET, [Condition(name, ">", 0)])
            values = pd.Series(cases.X[:, 0])
            sign = 1 if values.corr(pd.Series(data.y), method="spearman") > 0 else -1
            found = score_rule(cases, [Condition(name, ">", float(values.mean()))], pairs, sign)
            lines.append((rule[0], name, *_verdict(found.change, found.lower, found.upper, sign)))
    headers = ["Rule", "Descriptor", "Shift above the threshold (nm)", "95% interval", "Borne out"]
    note = (
        "The rules give neither thresholds nor directions. We take the direction from all rows, "
        "place a threshold in each fold, and compare the median emissions of unseen hosts. A shift "
        "may come from another descriptor that goes with this one."
    )
    return Comparison("The paper's rules as thresholds", pd.DataFrame(lines, columns=headers), note)


def _verdict(value: float, lower: float, upper: float, sign: int) -> tuple[str, str, str]:
    borne_out = min(sign * lower, sign * upper) > 0
    return f"{value:.1f}", f"{lower:.1f} to {upper:.1f}", "yes" if borne_out else "no"
