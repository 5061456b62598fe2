"""The search for the best law of each size. Nothing in it is random."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from matlens.models.law.inner_constants import moves
from matlens.models.law.products import Residual, best_products, best_subsets, lowest
from matlens.models.law.regression import Regression, Solution
from matlens.models.law.terms import Term, argument, count_constants, product, raised
from matlens.models.law.vocabulary import unit_scale

# All quantities and their reciprocals are paired, up to this many.
_MOST_PAIRED = 1000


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

    def __init__(self, regression: Regression, breadth: Breadth, max_terms: int) -> None:
        self.regression, self.vocabulary, self.breadth = regression, regression.vocabulary, breadth
        self.max_terms = max_terms
        self.best = {0: regression.solve(())}
        values = self.vocabulary.pool.take(regression.rows, axis=1)
        handicaps = np.exp(self.vocabulary.charges / np.float32(regression.evidence))
        self._pool = values, handicaps, np.square(values)
        self._library: dict[Term, np.ndarray] = {}
        self._tried: set[frozenset[Term]] = set()
        self._explored: set[tuple[Term, ...]] = set()
        self._size = 0

    @property
    def leader(self) -> Solution:
        """The best law of any size."""
        return min(self.best.values(), key=lambda solution: solution.score)

    def run(self, most: int) -> Self:
        """Grow laws to this size, or until they stop paying for themselves; then vary the best."""
        while self._size < min(most, count_constants(self.leader.terms) + self.breadth.patience):
            largest = self.best[max(self.best)]
            self._size += 1
            self._round(largest, extend=True)
        for _ in range(self.breadth.rounds):
            ranked = sorted(self.best.values(), key=lambda solution: solution.score)[:2]
            if fresh := [law for law in ranked if law.terms and law.terms not in self._explored]:
                self._round(fresh[0], extend=False)
        # A fit keeps several finished searches, and these are nearly all of their memory.
        del self._pool, self._library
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
        problem = self.regression.linearised(law.outputs)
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
            proposals += [others, *((*others, term) for term in found)]
        proposals += self._subsets(Residual(columns[:0], *problem))
        self._judge(proposals, law.outputs)

    def _new_terms(self, residual: Residual) -> list[Term]:
        """The best members, products of two, and products of those with a third."""
        members, kept = self.vocabulary.members, self.breadth.kept
        alone = self._products([()], residual, kept)
        count = max(self.breadth.paired, min(2 * len(self.vocabulary.columns), _MOST_PAIRED))
        values, handicaps, squares = (part[:count] for part in self._pool)
        paired = values, handicaps, squares
        places = best_products(residual, paired[:2], paired, kept, symmetric=True)
        pairs = [product(members[a] + members[b]) for a, b in places]
        parents = [*alone[: kept // 8], *pairs[: kept // 3]]
        return [*alone, *pairs, *self._products(parents, residual, kept), *self.vocabulary.loners]

    def _variations(self, term: Term, residual: Residual) -> list[Term]:
        """The term with a factor added, dropped or exchanged, in a function, or with a constant."""
        shorter = [term[:at] + term[at + 1 :] for at in range(len(term))]
        found = [*shorter, *self._products([term, *shorter], residual, self.breadth.kept // 2)]
        found += [
            raised(term, p)
            for p in (2, 0.5, -1)
            if p == 2 or all(self.vocabulary.least(b) > 0 for b, _ in term)
        ]
        is_simple = all(isinstance(base, str) for base, _ in term)
        if is_simple and (tree := argument(term)) and self.vocabulary.least(tree) > 0:
            found.append(((("log", tree), 1.0),))
        if options := list(moves(term, self.vocabulary)):
            values = np.vstack([move.values(self.vocabulary) for move in options])
            remains = residual.remains(values[:, self.regression.rows])
            ends = np.cumsum([len(move.grid) for move in options])[:-1]
            for move, own in zip(options, np.split(remains, ends), strict=True):
                if own.min() < np.inf:
                    found.append(move.best_term(own))
        return found

    def _products(self, parents: list[Term], residual: Residual, count: int) -> list[Term]:
        """The best products of any of these terms with any member of the pool."""
        parents = [term for term in parents if not term or self.vocabulary.charge(term) < np.inf]
        left = unit_scale(self.regression.columns(parents)), self._handicaps(parents)
        places = best_products(residual, left, self._pool, count)
        return [product(parents[a] + self.vocabulary.members[b]) for a, b in places]

    def _admit(self, terms: Iterable[Term], residual: Residual) -> list[Term]:
        """Add the most useful of these terms to the library. Returns the best few of each size."""
        terms = [term for term in dict.fromkeys(terms) if self.vocabulary.charge(term) < np.inf]
        columns = self.regression.columns(terms)
        ranked = lowest(residual.remains(columns) * self._handicaps(terms), 3 * self.breadth.kept)
        self._library |= {terms[at]: columns[at] for at in ranked}
        by_size: dict[int, list[Term]] = {}
        for at in ranked:
            by_size.setdefault(count_constants([terms[at]]), []).append(terms[at])
        return [term for found in by_size.values() for term in found[:2]]

    def _handicaps(self, terms: list[Term]) -> np.ndarray:
        """The factor by which each term's charge raises the squared error."""
        charges = np.array([self.vocabulary.charge(term) if term else 0.0 for term in terms])
        return np.exp(charges / self.regression.evidence)

    def _subsets(self, residual: Residual) -> list[tuple[Term, ...]]:
        """The best few subsets of the library of each size. It keeps the terms that came close."""
        terms = list(self._library)
        columns = np.reshape(list(self._library.values()), (len(terms), len(residual.roots)))
        sizes = np.array([count_constants([term]) for term in terms], int)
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
        """Fit each new law, tune the best of each size, and keep any that beats the last."""
        by_size: dict[int, list[Solution]] = {}
        for terms in proposals:
            size = count_constants(terms)
            fits = size <= self._size and len(terms) <= self.max_terms
            if fits and frozenset(terms) not in self._tried:
                self._tried.add(frozenset(terms))
                by_size.setdefault(size, []).append(self.regression.solve(terms, outputs))
        for size, found in by_size.items():
            found.sort(key=lambda solution: solution.score)
            tunable = [law for law in found if len(law.terms) < size][:2]
            rivals = [*map(self.regression.tune, tunable), found[0], self.best.get(size, found[0])]
            self.best[size] = law = min(rivals, key=lambda solution: solution.score)
            self._library |= zip(law.terms, self.regression.columns(law.terms), strict=True)
