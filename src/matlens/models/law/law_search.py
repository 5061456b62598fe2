"""The search for the best law of each size. Nothing in it is random."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from matlens.models.law.inner_constants import ConstantFinder
from matlens.models.law.products import Factors, Residual, best_products, best_subsets, lowest
from matlens.models.law.regression import Regression, Solution
from matlens.models.law.terms import (
    Term,
    argument,
    count_constants,
    inner_constants,
    product,
    raised,
)
from matlens.models.law.vocabulary import Pool, unit_scale

# All quantities and their reciprocals are paired, up to this many.
_MOST_PAIRED = 1000
# In deviance: what a rough fit may yet gain by settling, and by tuning its inner constants.
_SETTLING, _TUNING = 1.0, 5.0


class Breadth(NamedTuple):
    """The work of a search."""

    paired: int  # members of the pool, of which every two are multiplied
    kept: int  # candidates of each sort that a round keeps
    beam: int
    finalists: int  # subsets of each size that are fitted exactly
    rounds: int  # further rounds, once the largest size is reached
    patience: int  # sizes that are tried beyond the best


class LawSearch:
    """Each round makes terms that suit the leading law, then chooses afresh among all that it has.

    A law's size is the count of its fitted numbers besides the intercept. ``best`` holds the
    best law of each size so far.
    """

    def __init__(
        self,
        regression: Regression,
        finder: ConstantFinder,
        breadth: Breadth,
        max_terms: int,
        twin: "LawSearch | None" = None,
    ) -> None:
        """A ``twin`` searches the same rows, and lends its arrays."""
        self.regression, self.vocabulary, self.breadth = regression, regression.vocabulary, breadth
        self.max_terms, self._finder = max_terms, finder
        self.best = {0: regression.solve(())}
        self._members: Factors = twin._members if twin else self._factors(self.vocabulary.members)
        self._loners: Factors = twin._loners if twin else self._factors(self.vocabulary.loners)
        self._library: dict[Term, np.ndarray] = {}
        self._tried: set[frozenset[Term]] = set()
        self._explored: set[tuple[Term, ...]] = set()
        self._size = 0

    def _factors(self, pool: Pool) -> Factors:
        handicaps = np.exp(pool.charges / self.regression.evidence)
        return Factors.of(pool.values.take(self.regression.rows, axis=1), handicaps)

    @property
    def leader(self) -> Solution:
        """The best law of any size."""
        return min(self.best.values(), key=lambda solution: solution.score)

    def grow(self, most: int) -> Self:
        """Grow laws to this size, or until they stop paying for themselves."""
        while self._size < min(most, count_constants(self.leader.terms) + self.breadth.patience):
            largest = self.best[max(self.best)]
            self._size += 1
            self._round(largest, extend=True)
        return self

    def finish(self) -> Self:
        """Vary the best laws again."""
        for _ in range(self.breadth.rounds):
            ranked = sorted(self.best.values(), key=lambda solution: solution.score)[:2]
            if fresh := [law for law in ranked if law.terms and law.terms not in self._explored]:
                self._round(fresh[0], extend=False)
        # These are nearly all of a search's memory.
        del self._members, self._loners, self._library
        return self

    def front(self) -> dict[int, Solution]:
        """By size, each best law that fits the rows more closely than all smaller ones."""
        front = {0: self.best[0]}
        for size, law in sorted(self.best.items()):
            if law.loss < front[max(front)].loss and law.score < np.inf:
                front[size] = law
        return front

    def _round(self, law: Solution, extend: bool) -> None:
        self._explored.add(law.terms)
        problem = self.regression.linearised(law.outputs)[:2]
        columns = self.regression.columns(law.terms)
        proposals = []
        if extend:
            residual = Residual(columns, *problem)
            found = self._admit(self._new_terms(residual), residual)
            proposals += [(*law.terms, term) for term in found]
        for at, term in enumerate(law.terms):
            residual = Residual(np.delete(columns, at, axis=0), *problem)
            others = law.terms[:at] + law.terms[at + 1 :]
            found = self._admit(self._variations(term, residual), residual)
            # A plainer form of the term is always tried, as the screening is only approximate.
            found += [part for part in _shorter(term) if self.vocabulary.charge(part) < np.inf]
            proposals += [others, *((*others, term) for term in found if term not in others)]
        proposals += self._subsets(Residual(columns[:0], *problem))
        self._judge(proposals, law.outputs)

    def _new_terms(self, residual: Residual) -> list[Term]:
        """The best members, products of two, and products of those with a third."""
        members, kept = self.vocabulary.members.terms, self.breadth.kept
        alone = self._products([()], residual, kept // 2)
        count = max(self.breadth.paired, min(2 * len(self.vocabulary.columns), _MOST_PAIRED))
        paired = self._members.take(slice(count))
        places = best_products(residual, paired, paired, kept)
        pairs = [product(members[a] + members[b]) for a, b in places]
        triples = self._products([*alone[: kept // 8], *pairs[: kept // 3]], residual, kept)
        places = best_products(residual, self._as_factors([()]), self._loners, kept // 2)
        return [*alone, *pairs, *triples, *(self.vocabulary.loners.terms[b] for _, b in places)]

    def _variations(self, term: Term, residual: Residual) -> list[Term]:
        """The term with a factor added, dropped or exchanged, in a function, or with a constant."""
        shorter = _shorter(term)
        found = [*shorter, *self._products([term, *shorter], residual, self.breadth.kept // 2)]
        found += [
            raised(term, p)
            for p in (2, 0.5, -1)
            if p == 2 or all(self.vocabulary.least(b) > 0 for b, _ in term)
        ]
        is_simple = all(isinstance(base, str) for base, _ in term)
        if is_simple and (tree := argument(term)) and self.vocabulary.least(tree) > 0:
            found.append(((("log", tree), 1.0),))
        return found + self._finder.best(
            term, residual, self.regression.rows, self.breadth.finalists
        )

    def _products(self, parents: list[Term], residual: Residual, count: int) -> list[Term]:
        """The best products of any of these terms with any member of the pool."""
        parents = [term for term in parents if not term or self.vocabulary.charge(term) < np.inf]
        places = best_products(residual, self._as_factors(parents), self._members, count)
        return [product(parents[a] + self.vocabulary.members.terms[b]) for a, b in places]

    def _as_factors(self, terms: list[Term]) -> Factors:
        return Factors.of(unit_scale(self.regression.columns(terms)), self._handicaps(terms))

    def _admit(self, terms: Iterable[Term], residual: Residual) -> list[Term]:
        """Add the most useful of these terms to the library. Returns the best of each size."""
        terms = [term for term in dict.fromkeys(terms) if self.vocabulary.charge(term) < np.inf]
        columns = self.regression.columns(terms)
        ranked = lowest(
            residual.remains(columns) * self._handicaps(terms), 3 * self.breadth.kept
        ).tolist()
        self._library |= {terms[at]: columns[at] for at in ranked}
        return [*{len(inner_constants(terms[at])): terms[at] for at in ranked[::-1]}.values()]

    def _handicaps(self, terms: list[Term]) -> np.ndarray:
        """The factor by which each term's charge raises the squared error."""
        charges = np.array([self.vocabulary.charge(term) if term else 0.0 for term in terms])
        return np.exp(charges / self.regression.evidence)

    def _subsets(self, residual: Residual) -> list[tuple[Term, ...]]:
        """The best few subsets of the library of each size. It keeps the terms that came close."""
        terms = list(self._library)
        columns = np.array([*self._library.values()]).reshape(len(terms), len(residual.roots))
        sizes = np.array([1 + len(inner_constants(term)) for term in terms], int)
        limits = self._size, self.max_terms, self.breadth.beam
        beams = best_subsets(residual, columns, self._handicaps(terms), sizes, *limits)
        self._library = {
            terms[at]: columns[at] for beam in beams for subset in beam for at in subset
        }
        return [
            tuple(terms[at] for at in subset)
            for beam in beams
            for subset in beam[: self.breadth.finalists]
        ]

    def _judge(self, proposals: list[tuple[Term, ...]], outputs: np.ndarray) -> None:
        """Fit each new law roughly and the best of each size fully, and keep any that wins."""
        fresh = {
            key: terms
            for terms in proposals
            if (key := frozenset(terms)) not in self._tried
            if count_constants(terms) <= self._size and len(terms) <= self.max_terms
        }
        if not fresh:
            return
        self._tried.update(fresh)
        rough = self.regression.solve_all([*fresh.values()], outputs, roughly=True)
        # A law whose inner constants are yet to be tuned competes only with its like.
        ranked = sorted(rough, key=lambda solution: -solution.score)
        sorts = [
            (count_constants(law.terms), any(map(inner_constants, law.terms))) for law in ranked
        ]
        for (size, is_tunable), law in dict(zip(sorts, ranked, strict=True)).items():
            to_beat = self.best[size].score if size in self.best else np.inf
            if law.score - (_TUNING if is_tunable else _SETTLING) < to_beat:
                fitted = self.regression.tune(self.regression.solve(law.terms, law.outputs))
                if fitted.score < to_beat:
                    self.best[size] = fitted
        terms = [term for law in self.best.values() for term in law.terms]
        self._library |= zip(terms, self.regression.columns(terms), strict=True)


def _shorter(term: Term) -> list[Term]:
    return [term[:at] + term[at + 1 :] for at in range(len(term))]
