"""Where a rule holds: within families, under each label, and at a step or along a slope."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from matlens.chemistry.symbols import SYMBOLS
from matlens.explain.rules.cases import Cases
from matlens.explain.rules.contrasts import trend_score
from matlens.explain.rules.rule import Condition
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import system_groups
from matlens.wording import listed

_FAMILIES, _NAMING_ELEMENTS = 3, 3
_FEWEST_COMPOUNDS, _MOST_LABELS, _FEWEST_VALUES = 5, 4, 10
_CLEAR, _CLEAR_SLOPE = 2.0, 3.0


class Scope:
    """The ways to divide a table: ``samples`` are the rows of ``cases``."""

    def __init__(self, cases: Cases, samples: Samples) -> None:
        self._cases, self._labels = cases, {}
        for category, codes in zip(samples.layout.categories, samples.categories.T, strict=True):
            self._labels[category.name] = np.array([*category.levels, ""])[codes]
        self._families, self._systems = np.full((2, len(samples)), "")
        if samples.compositions is not None and cases.noun == "compound":
            self._families = _families(samples.compositions.dense())
            self._systems = system_groups(samples.compositions)

    def sentences(self, conditions: Sequence[Condition], y: np.ndarray) -> list[str]:
        """``y`` is the outcome, turned so that the rule expects it to be higher."""
        sides = self._cases.sides(conditions)
        sentences = [self._family_sentence(sides, y)] if len(set(self._families)) > 1 else []
        for name, labels in self._labels.items():
            if name in [condition.descriptor for condition in conditions]:
                continue
            holds, fails = (
                [f"“{each}”" for each in part] for part in self._within(labels, sides, y)
            )
            if holds:
                doubt = f"; for {listed(fails)} that is not shown" if fails else ""
                sentences.append(f"It holds for {name} {listed(holds)}{doubt}.")
            elif fails:
                sentences.append(f"It is not shown for any one {name}.")
        if gradual := self._gradual(conditions, y):
            sentences.append(f"The change with {listed(gradual)} is gradual, not a step.")
        return sentences

    def _family_sentence(self, sides: np.ndarray, y: np.ndarray) -> str:
        holds, fails = self._within(self._families, sides, y)
        in_systems = trend_score(self._cases, sides, y, self._systems) >= _CLEAR
        places = ["single chemical systems"] * in_systems
        if holds:
            places.insert(0, f"the {listed(holds)} {'family' if len(holds) == 1 else 'families'}")
        elif trend_score(self._cases, sides, y, self._families) >= _CLEAR:
            places, fails = ["families taken together", *places], []
        if not places:
            names = listed(sorted(set(self._families) - {""}))
            return f"As far as these rows show, it only tells families apart ({names})."
        doubt = f"; for {listed(fails)} that is not shown" if holds and fails else ""
        return f"It holds within {', and within '.join(places)}{doubt}."

    def _within(
        self, labels: np.ndarray, sides: np.ndarray, y: np.ndarray
    ) -> tuple[list[str], list[str]]:
        """Of the commonest labels with compounds on both sides, those where it holds, and not."""
        weights = pd.Series(self._cases.weights * (labels != ""))
        fewer = np.minimum(*((weights * (sides == s)).groupby(labels).sum() for s in (0, 1)))
        tested = fewer[fewer >= _FEWEST_COMPOUNDS].nlargest(_MOST_LABELS).index
        clear = [
            trend_score(self._cases, np.where(labels == label, sides, np.nan), y, labels) >= _CLEAR
            for label in tested
        ]
        return list(tested[np.array(clear, bool)]), list(tested[~np.array(clear, bool)])

    def _gradual(self, conditions: Sequence[Condition], y: np.ndarray) -> list[str]:
        """The descriptors whose trend goes on either side of their threshold."""
        cases, names = self._cases, []
        for condition in conditions:
            others = [other for other in conditions if other is not condition]
            column = cases.column(condition)
            is_band = condition.descriptor in [other.descriptor for other in others]
            if is_band or len(np.unique(cases.X[:, column].round(9))) < _FEWEST_VALUES:
                continue
            values = np.where(
                cases.sides(others) == 1 if others else True, cases.X[:, column], np.nan
            )
            ranks = pd.Series(values.astype(np.float32)).rank(pct=True).to_numpy()
            score = trend_score(cases, ranks, y, condition.holds(values))
            if (score if condition.relation == ">" else -score) >= _CLEAR_SLOPE:
                names.append(cases.features[column].name)
        return names


def _families(fractions: np.ndarray) -> np.ndarray:
    """Each row's cluster of compositions, named by any main elements that most members have."""
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    distinct, places = np.unique(fractions.round(6), axis=0, return_inverse=True)
    # Sums over several threads are not repeatable.
    with threadpool_limits(1, user_api="openmp"):
        means = KMeans(min(_FAMILIES, len(distinct)), n_init=4, random_state=0).fit(distinct**0.5)
    names = []
    for family, centre in enumerate(means.cluster_centers_):
        shared = np.flatnonzero((distinct[means.labels_ == family] > 0).mean(axis=0) > 0.5)
        main = sorted(SYMBOLS[z] for z in shared[np.argsort(-centre[shared])][:_NAMING_ELEMENTS])
        names.append("–".join(main) + "-based" if main else "")
    return np.asarray(np.array(names)[means.labels_[places.ravel()]])
