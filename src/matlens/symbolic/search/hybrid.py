"""The hybrid search: tree search and genetic programming around one population."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Literal, NamedTuple

import numpy as np

from matlens.parallel import map_threads
from matlens.symbolic.expressions import Tree, variables
from matlens.symbolic.search.evolution import Breeder
from matlens.symbolic.search.grammar import Dice, Grammar
from matlens.symbolic.search.pipeline import run_pipeline
from matlens.symbolic.search.tree_search import Form, TreeSearch
from matlens.symbolic.simplify import tokens
from matlens.symbolic.space import Program
from matlens.symbolic.weight_fitting import Objective

Method = Literal["hybrid", "tree", "genetic"]
# Errors this small, as a share of the target's scale, are all as good as exact.
NEGLIGIBLE = 2e-3
_ROLLOUT_SHARE = {"hybrid": 0.15, "tree": 1.0, "genetic": 0.0}
_CROSSOVER_SHARE = 0.15
_BATCH, _BATCHES_AT_ONCE = 8, 4
_RECENT = 128
_LARGEST_SIZE, _HOPELESS = 64, 1e6
_KEPT_PER_SIZE = 3
_ATTEMPTS = 20
# The lengths of the later rounds, in first rounds, and the share of candidates that reach each.
_ROUNDS, _PROMOTED = (4, 12, 24), 0.33
# A form with no parent starts with this many first rounds, or twice as many if it is a seed.
_FRESH_ROUNDS = 4
_FIRST_RATE, _LATER_RATE = 0.03, 0.04
# Each unit of size must cut the error by this share to pay for itself.
_PARSIMONY = 0.002
# Most parents come from the leaders; the rest keep all sizes improving.
_ELITE_SHARE, _ELITE_RANK = 0.8, 4


class Candidate(NamedTuple):
    """A fitted tree, with its error on the ranking rows."""

    tree: Tree
    size: int
    error: float


class _Proposal(NamedTuple):
    tree: Tree
    form: Form
    size: int
    inherits: bool
    path: Form  # the tree search's prefix, if it made this
    seed: int


class _Entry(NamedTuple):
    proposal: _Proposal
    program: Program
    bar: float  # the best error so far at its size
    cuts: list[float]  # the errors, in bars, under which it goes on to each later round


class Contest(NamedTuple):
    """What candidates are fitted to, what they are scored on, and the first round's length."""

    training: Objective
    ranking: Objective
    steps: int


class Population:
    """The best few candidates of each size."""

    def __init__(self) -> None:
        self.by_size: dict[int, list[Candidate]] = {}

    def bars(self) -> list[float]:
        """By size, the least error at that size or under, kept above zero."""
        errors = [_HOPELESS] * (_LARGEST_SIZE + 1)
        for size, kept in self.by_size.items():
            errors[size] = kept[0].error + NEGLIGIBLE
        return list(accumulate(errors, min))

    def wants(self, size: int, error: float) -> bool:
        """Whether such a candidate would be among the best of its size."""
        kept = self.by_size.get(size, [])
        return error < (kept[-1].error if len(kept) == _KEPT_PER_SIZE else math.inf)

    def add(self, candidate: Candidate) -> None:
        """Add a candidate, in place of the worst of its size if that is full."""
        rivals = [*self.by_size.get(candidate.size, []), candidate]
        self.by_size[candidate.size] = sorted(rivals, key=lambda c: c.error)[:_KEPT_PER_SIZE]

    def front(self) -> list[Candidate]:
        """Those that beat all smaller ones, smallest first."""
        front: list[Candidate] = []
        for _, (best, *_) in sorted(self.by_size.items()):
            if not front or best.error < front[-1].error:
                front.append(best)
        return front

    def finalists(self, count: int) -> list[Tree]:
        """At most ``count`` trees of the front: its ends, and those that gain the most."""
        kept = self.front()
        while len(kept) > count:
            errors = np.array([candidate.error + NEGLIGIBLE for candidate in kept])
            # The default is likely to come from the accurate end, so small gains count more there.
            gains = (errors[:-2] - errors[1:-1]) / (errors[1:-1] - 0.97 * errors[-1])
            del kept[1 + int(gains.argmin())]
        return [candidate.tree for candidate in kept]

    def ranked(self) -> list[Candidate]:
        """All, by error with a small charge for size."""
        everyone = [candidate for kept in self.by_size.values() for candidate in kept]
        return sorted(everyone, key=lambda c: _cost(c.size, c.error))


class Search:
    """Breeds batches of new forms while other cores fit the batches before."""

    def __init__(self, contest: Contest, grammar: Grammar, seed: int, method: Method = "hybrid"):
        self.contest, self.grammar, self.dice = contest, grammar, Dice(seed)
        self.population, self.fitted = Population(), 0
        self._rollout_share = _ROLLOUT_SHARE[method]
        self._breeder, self._tree = Breeder(grammar, self.dice), TreeSearch(grammar, self.dice)
        # For each form, the error of the parent that it was bred from, then its own if lower.
        self._seen: dict[Form, float] = {}
        # Recent errors after each round, over the best error at their size.
        self._lags: list[deque[float]] = [deque(maxlen=_RECENT) for _ in _ROUNDS]

    def start(self, fresh: Sequence[Tree], fitted: Sequence[Tree]) -> None:
        """Fit the first members of the population; the ``fitted`` keep their weights as a start."""
        trees = [*((tree, np.inf) for tree in fresh), *((tree, 1.0) for tree in fitted)]
        proposals = [self._admit(tree, (), error) for tree, error in trees]
        # They have no rivals to lag behind, so each runs one later round.
        cuts = [math.inf] + [0.0] * (len(_ROUNDS) - 1)
        batches = [[entry._replace(cuts=cuts)] for entry in self._enter(proposals)]
        for outcomes in map_threads(self._race_all, batches):
            self._report(outcomes)
        for lags in self._lags:
            lags.clear()

    def run(self, candidates: int) -> None:
        """Fit about this many new forms, or fewer if none is left."""
        batches = -(-candidates // _BATCH)
        run_pipeline(self._batches(), self._race_all, self._report, batches, _BATCHES_AT_ONCE)

    def _batches(self) -> Iterator[list[_Entry]]:
        # Python runs far faster in long stretches, whose code the kernels have not evicted.
        barren = 0
        while barren < _BATCHES_AT_ONCE:
            ranked, front = self.population.ranked(), self.population.front()
            with np.errstate(all="ignore"):
                entries = self._enter([self._propose(ranked, front) for _ in range(_BATCH)])
            barren = 0 if entries else barren + 1
            yield entries

    def _propose(self, ranked: list[Candidate], front: list[Candidate]) -> _Proposal | None:
        rollout = not ranked or self.dice.random() < self._rollout_share
        for _ in range(_ATTEMPTS):
            if rollout:
                proposal = self._admit(*self._tree.propose(), np.inf)
            else:
                parent = self._select(ranked, front)
                if self.dice.random() < _CROSSOVER_SHARE:
                    child = self._breeder.cross(parent.tree, self._select(ranked, front).tree)
                else:
                    child = self._breeder.mutate(parent.tree)
                proposal = self._admit(child, (), parent.error)
            if proposal:
                return proposal
        return None

    def _select(self, ranked: list[Candidate], front: list[Candidate]) -> Candidate:
        if self.dice.random() < _ELITE_SHARE:
            return ranked[min(int(self.dice.expovariate(1 / _ELITE_RANK)), len(ranked) - 1)]
        return self.dice.choice(self.dice.choice((front, ranked)))

    def _admit(self, tree: Tree, path: Form, parent_error: float) -> _Proposal | None:
        """A proposal, unless its form is beyond the limits or has been fitted.

        A fit can stick in a poor minimum, so a far better parent earns a form another.
        """
        # Simplifying is the costliest step here, and seldom merges more than two tables.
        if self.grammar.room(variables(tree)) < -1:
            return None
        tree = self.grammar.simplify(tree)
        form = tokens(tree)
        if form in self._seen and 2 * (parent_error + NEGLIGIBLE) >= self._seen[form]:
            return None
        size = self.grammar.size(tree)
        self._seen[form] = 0.0 if size is None else min(parent_error, _HOPELESS)
        if size is None:
            return None
        return _Proposal(tree, form, size, parent_error < np.inf, path, self.dice.getrandbits(31))

    def _enter(self, proposals: list[_Proposal | None]) -> list[_Entry]:
        """A candidate will go on to a longer round if it leads as few recent ones did."""
        bars, space = self.population.bars(), self.contest.training.space
        # Before any has run a round, it must be close to the best of its size.
        cuts = [sorted(lags)[int(_PROMOTED * len(lags))] if lags else 1.1 for lags in self._lags]
        return [
            _Entry(proposal, space.compile(proposal.tree), bars[proposal.size], cuts)
            for proposal in proposals
            if proposal
        ]

    def _race_all(self, entries: list[_Entry]) -> list[tuple[_Entry, list[float]]]:
        return [(entry, self._race(entry)) for entry in entries]

    def _race(self, entry: _Entry) -> list[float]:
        """Fit the entry's program, and give its error after each round that it ran."""
        (training, ranking, steps), (proposal, program, bar, cuts) = self.contest, entry
        if proposal.inherits:
            training.descend(program, steps, _FIRST_RATE, proposal.seed)
        else:
            length = _FRESH_ROUNDS * (1 if proposal.path else 2)
            training.fit_afresh(program, length * steps, proposal.seed)
        errors = [ranking.measure(program)]
        for length, cut in zip(_ROUNDS, cuts, strict=True):
            if not errors[-1] < cut * bar:
                break
            training.descend(program, length * steps, _LATER_RATE, proposal.seed + length * steps)
            errors.append(ranking.measure(program))
        return errors

    def _report(self, outcomes: list[tuple[_Entry, list[float]]]) -> None:
        """Pass results back to the root, and forward from there those that the population takes."""
        for (proposal, program, bar, _), errors in outcomes:
            self.fitted += 1
            for lags, error in zip(self._lags, errors, strict=False):
                lags.append(min(error, _HOPELESS) / bar)
            error, size = errors[-1], proposal.size
            self._seen[proposal.form] = min(self._seen[proposal.form], error)
            accepted = self.population.wants(size, error)
            if not (accepted or (proposal.path and error < math.inf)):
                continue
            tree, reward = self.contest.training.space.read(program), 1 / (1 + _cost(size, error))
            self._tree.propagate(proposal.path, tree, reward, visit=False)
            if accepted:
                self.population.add(Candidate(tree, size, error))
            if accepted and self._rollout_share:
                self._tree.propagate(proposal.form, tree, reward, visit=True)


def _cost(size: int, error: float) -> float:
    """The error, with a small charge for size."""
    return (error + NEGLIGIBLE) * (1 + _PARSIMONY * size)
