"""The hybrid search: tree search and genetic programming around one population."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from matlens.parallel import map_threads
from matlens.symbolic.evolution import Breeder
from matlens.symbolic.expressions import Tree, variables
from matlens.symbolic.fitting import Objective
from matlens.symbolic.grammar import Dice, Grammar
from matlens.symbolic.simplify import simplify, tokens
from matlens.symbolic.tree_search import Form, TreeSearch

Method = Literal["hybrid", "tree", "genetic"]
# Errors this small, as a share of the target's scale, are all as good as exact.
NEGLIGIBLE = 2e-3
_ROLLOUT_SHARE = {"hybrid": 0.15, "tree": 1.0, "genetic": 0.0}
_CROSSOVER_SHARE = 0.12
_BATCH = 64
_LARGEST_SIZE, _HOPELESS = 64, 1e6
_KEPT_PER_SIZE = 3
_ATTEMPTS = 20
# The lengths of the later rounds, in first rounds, and the share of candidates that reach each.
_ROUNDS, _PROMOTED = (3, 8), 0.25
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


@dataclass(frozen=True)
class Contest:
    """What candidates are fitted to, what they are scored on, and the first round's length."""

    training: Objective
    ranking: Objective
    steps: int


class Population:
    """The best few candidates of each size."""

    def __init__(self) -> None:
        self.by_size: dict[int, list[Candidate]] = {}

    def bars(self) -> np.ndarray:
        """By size, the least error at that size or under, kept above zero."""
        errors = np.full(_LARGEST_SIZE + 1, _HOPELESS)
        for size, kept in self.by_size.items():
            errors[size] = kept[0].error
        return np.minimum.accumulate(errors) + NEGLIGIBLE

    def offer(self, candidate: Candidate) -> bool:
        """Add a candidate if it is among the best of its size, and say whether it is."""
        if not np.isfinite(candidate.error):
            return False
        rivals = [*self.by_size.get(candidate.size, []), candidate]
        kept = sorted(rivals, key=lambda rival: rival.error)[:_KEPT_PER_SIZE]
        self.by_size[candidate.size] = kept
        return any(rival is candidate for rival in kept)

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
        return sorted(everyone, key=lambda c: (c.error + NEGLIGIBLE) * (1 + _PARSIMONY * c.size))


class Search:
    """Proposes batches of new forms and fits them on all cores.

    A batch depends only on the batches before it, so the result is the same on any number of cores.
    """

    def __init__(self, contest: Contest, grammar: Grammar, seed: int, method: Method = "hybrid"):
        self.contest, self.grammar, self.dice = contest, grammar, Dice(seed)
        self.population, self.fitted = Population(), 0
        self._rollout_share = _ROLLOUT_SHARE[method]
        self._breeder, self._tree = Breeder(grammar, self.dice), TreeSearch(grammar, self.dice)
        # For each form, the error of the parent that it was bred from, then its own if lower.
        self._seen: dict[Form, float] = {}
        # Recent errors after each round, over the best error at their size.
        self._lags: list[deque[float]] = [deque(maxlen=2 * _BATCH) for _ in _ROUNDS]

    def start(self, fresh: Sequence[Tree], fitted: Sequence[Tree]) -> None:
        """Fit the first members of the population; the ``fitted`` keep their weights as a start."""
        trees = [*((tree, np.inf) for tree in fresh), *((tree, 1.0) for tree in fitted)]
        self._fit((self._admit(tree, (), error) for tree, error in trees), len(trees), race=False)

    def run(self, candidates: int) -> None:
        """Fit about this many new forms, or fewer if none is left."""
        for _ in range(-(-candidates // _BATCH)):
            ranked, front, before = self.population.ranked(), self.population.front(), self.fitted
            self._fit((self._propose(ranked, front) for _ in range(_BATCH)), _BATCH, race=True)
            if self.fitted == before:
                return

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
        tree = simplify(tree)
        form = tokens(tree)
        if form in self._seen and 2 * (parent_error + NEGLIGIBLE) >= self._seen[form]:
            return None
        size = self.grammar.size(tree)
        self._seen[form] = 0.0 if size is None else min(parent_error, _HOPELESS)
        if size is None:
            return None
        return _Proposal(tree, form, size, parent_error < np.inf, path, self.dice.getrandbits(31))

    def _fit(self, proposals: Iterator[_Proposal | None], count: int, race: bool) -> None:
        """Fit a batch. A candidate goes on to a longer round if it leads as few recent ones did."""
        bars = self.population.bars()
        cuts = [np.quantile(lags, _PROMOTED) if race and lags else np.inf for lags in self._lags]
        numbered, turn = enumerate(proposals), threading.Lock()

        @np.errstate(all="ignore")
        def work(_: int) -> tuple[int, _Proposal, Tree, list[float]] | None:
            # Proposals come in one order whichever thread asks, while the others are fitting.
            with turn:
                number, proposal = next(numbered)
            if proposal is None:
                return None
            return (
                number,
                proposal,
                *self._race(proposal, [cut * bars[proposal.size] for cut in cuts]),
            )

        for _, proposal, tree, errors in sorted(filter(None, map_threads(work, range(count)))):
            if race:
                for lags, error in zip(self._lags, errors, strict=False):
                    lags.append(min(error, _HOPELESS) / bars[proposal.size])
            self._report(Candidate(tree, proposal.size, errors[-1]), proposal)

    def _report(self, candidate: Candidate, proposal: _Proposal) -> None:
        """Pass a result back to the root, and forward from there if the population takes it."""
        self.fitted += 1
        self._seen[proposal.form] = min(self._seen[proposal.form], candidate.error)
        reward = 1 / (1 + candidate.error * (1 + _PARSIMONY * candidate.size))
        self._tree.propagate(proposal.path, candidate.tree, reward, visit=False)
        if self.population.offer(candidate):
            self._tree.propagate(proposal.form, candidate.tree, reward, visit=True)

    def _race(self, proposal: _Proposal, cuts: list[float]) -> tuple[Tree, list[float]]:
        """The fitted tree, and its error after each round that it ran."""
        training, ranking, steps = self.contest.training, self.contest.ranking, self.contest.steps
        program = training.space.compile(proposal.tree)
        if proposal.inherits:
            training.descend(program, steps, _FIRST_RATE, proposal.seed)
        else:
            # A seed is a form that is known to be useful, so it gets a fairer start.
            training.fit_afresh(program, steps if proposal.path else 4 * steps, proposal.seed)
        errors = [ranking.measure(program)]
        for length, cut in zip(_ROUNDS, cuts, strict=True):
            if not errors[-1] < cut:
                break
            training.descend(program, length * steps, _LATER_RATE, proposal.seed + length * steps)
            errors.append(ranking.measure(program))
        return training.space.read(program) if errors[-1] < np.inf else proposal.tree, errors
