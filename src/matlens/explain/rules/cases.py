"""The table as the search for rules sees it: its vocabulary, and a weight of one per compound."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.descriptors.feature import Feature
from matlens.chemistry.parts.part import Part, member_codes
from matlens.explain.rules.rule import Condition, column_keys, inputs
from matlens.tables.inputs.samples import Samples, equal_rows
from matlens.tables.inputs.target import Target
from matlens.validation.splits import composition_groups, sample_rows

# With fewer compounds than this, a table is a study of conditions, and each setting counts.
_FEWEST_COMPOUNDS = 20
_PROBED_ROWS = 3000


@dataclass(frozen=True, eq=False)
class Cases:
    """Rows with what a rule may speak of.

    Attributes
    ----------
    columns, features, keys : for each column of ``X``, its place in `Samples.matrix`, its
        meaning and its entry in `column_keys`
    properties : which columns rest on what elements are like, and not only on which are present
    y : the measured values, or the classes' numbers
    compounds, groups : a number per row
    noun : what ``compounds`` numbers
    """

    target: Target
    columns: np.ndarray
    features: list[Feature]
    keys: list[tuple[str, Any]]
    properties: np.ndarray
    X: np.ndarray
    y: np.ndarray
    compounds: np.ndarray
    groups: np.ndarray
    noun: str

    @classmethod
    def of(
        cls,
        samples: Samples,
        y: np.ndarray,
        groups: np.ndarray,
        target: Target,
        only: Sequence[Condition] = (),
    ) -> "Cases":
        """A study's rows, with the descriptors that a chemist would know, or ``only`` some."""
        every, keys = samples.layout.features, column_keys(samples.layout)
        # A mean is familiar even of a property that is less so, such as the melting point.
        known = [c for c, f in enumerate(every) if f.obscurity <= (f.statistic == "mean")]
        columns = np.unique([condition.position(samples.layout) for condition in only] or known)
        chemistry = [
            member_codes(samples.parts, len(y)),
            composition_groups(samples.materials.compositions),
        ]
        compounds, noun = equal_rows(np.column_stack(chemistry)), "compound"
        if compounds.max() + 1 < _FEWEST_COMPOUNDS:
            compounds, noun = samples.identities(), "sample"
        features, keys = [every[c] for c in columns], [keys[c] for c in columns]
        X, some = inputs(samples, columns), sample_rows(len(y), _PROBED_ROWS)
        moved = inputs(with_shuffled_elements(samples.take(some), None), columns)
        properties = ~np.isclose(moved, X[some], equal_nan=True).all(axis=0)
        properties &= np.array([feature.kind != "fraction" for feature in features])
        return cls(target, columns, features, keys, properties, X, y, compounds, groups, noun)

    def take(self, rows: np.ndarray) -> "Cases":
        """The given rows."""
        arrays = {name: getattr(self, name)[rows] for name in ("X", "y", "compounds", "groups")}
        return replace(self, **arrays)

    @property
    def weights(self) -> np.ndarray:
        """Each row's share of its compound."""
        return np.asarray(1 / np.bincount(self.compounds)[self.compounds])

    def column(self, condition: Condition) -> int:
        """The column of ``X`` that a condition tests."""
        return self.keys.index(condition.key)

    def sides(self, conditions: Sequence[Condition]) -> np.ndarray:
        """1 where a row meets all the conditions, 0 where not, and NaN where a value is unknown."""
        values = self.X[:, [self.column(condition) for condition in conditions]].T
        met = np.all([each.holds(v) for each, v in zip(conditions, values, strict=True)], axis=0)
        return np.where(np.isnan(values).any(axis=0), np.nan, met)


def with_shuffled_elements(samples: Samples, seed: int | None) -> Samples:
    """The same rows, with each element standing in for another throughout; None takes the next.

    So every property, of an element or of a pair, is shuffled among the elements at once. The
    members of a site, and the dopants, change places among themselves.
    """
    random = np.random.default_rng(seed)

    def relabel(members: Compositions) -> Compositions:
        present = np.unique(members.elements[members.elements > 0])
        codes = np.zeros(members.elements.max() + 1, np.uint8)
        codes[present] = np.roll(present, 1) if seed is None else random.permutation(present)
        return Compositions.from_arrays(codes[members.elements], members.fractions)

    def relabel_part(part: Part) -> Part:
        codes, members = part.members.elements.ravel(), relabel(part.members)
        usual_charges = np.bincount(codes, part.charges.ravel()) / np.maximum(np.bincount(codes), 1)
        return replace(part, members=members, charges=usual_charges[members.elements].round())

    whole = samples.compositions and relabel(samples.compositions)
    return replace(samples, compositions=whole, parts=tuple(map(relabel_part, samples.parts)))
