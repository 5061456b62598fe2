"""The hybrid search: tree search and genetic programming around one population."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from matlens.parallel import map_threads
from matlens.symbolic.evolution import Breeder
from matlens.symbolic.expressions import Tree
from matlens.symbolic.fitting import TUNE, Objective
from matlens.symbolic.grammar import Dice, Grammar
from matlens.symbolic.simplify import simplify, tokens
from matlens.symbolic.tree_search import Form, TreeSearch

Method = Literal["hybrid", "tree", "genetic"]
# Errors this small, as a share of the target's scale, are all as good as exact.
NEGLIGIBLE = 2e-3
_ROLLOUT_SHARE = {"hybrid": 0.15, "tree": 1.0, "genetic": 0.0}
_CROSSOVER_SHARE = 0.12
_BATCH = 32
_KEPT_PER_SIZE = 3
_ATTEMPTS = 20
TUNE.update(r1=0.03, r2=0.015, rfresh=0.08, margin=0.04, long=3, parsimony=0.002, elite=0.7)


class Candidate(NamedTuple):
    """A fitted tree, with its error on the ranking rows."""

    tree: Tree
    size: int
    error: float


class _Proposal(NamedTuple):
    tree: Tree
    size: int
    inherits: bool
    path: Form  # the tree search's prefix, if it made this
    seed: int


@dataclass(frozen=True)
class Contest:
    """Candidates are fitted to ``training`` for some multiple of ``steps``, and scored on ``ranking``."""

    training: Objective
    ranking: Objective
    steps: int


class Population:
    """The best few candidates of each size."""

    def __init__(self) -> None:
        self.by_size: dict[int, list[Candidate]] = {}

    def bar(self, size: int) -> float:
        """The least error at this size or under."""
        return min((kept[0].error for s, kept in self.by_size.items() if s <= size), default=np.inf)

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
        """At most ``count`` trees of the front: its ends, and those that gain most on smaller ones."""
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
        return sorted(
            everyone, key=lambda c: (c.error + NEGLIGIBLE) * (1 + TUNE["parsimony"] * c.size)
        )


class Search:
    """Proposes batches of new forms in one thread, and fits them in many.

    A batch depends only on the batches before it, so the result is the same on any number of cores.
    """

    def __init__(self, contest: Contest, grammar: Grammar, seed: int, method: Method = "hybrid"):
        self.contest, self.grammar, self.dice = contest, grammar, Dice(seed)
        self.population, self.fitted = Population(), 0
        self._rollout_share = _ROLLOUT_SHARE[method]
        self._breeder, self._tree = Breeder(grammar, self.dice), TreeSearch(grammar, self.dice)
        self._seen: set[Form] = set()

    def start(self, trees: Sequence[Tree]) -> None:
        """Fit the first members of the population."""
        proposals = [self._admit(tree, False, ()) for tree in trees]
        self._fit([proposal for proposal in proposals if proposal], race=False)

    def run(self, candidates: int) -> None:
        """Fit about this many new forms, or fewer if none is left."""
        for _ in range(-(-candidates // _BATCH)):
            ranked, front = self.population.ranked(), self.population.front()
            with np.errstate(all="ignore"):
                batch = [self._propose(ranked, front) for _ in range(_BATCH)]
            if not any(batch):
                return
            self._fit([proposal for proposal in batch if proposal], race=True)

    def _propose(self, ranked: list[Candidate], front: list[Candidate]) -> _Proposal | None:
        def parent() -> Tree:
            if self.dice.random() < TUNE["elite"]:
                return ranked[min(int(self.dice.expovariate(1 / 6)), len(ranked) - 1)].tree
            return self.dice.choice(self.dice.choice((front, ranked))).tree

        rollout = not ranked or self.dice.random() < self._rollout_share
        for _ in range(_ATTEMPTS):
            path: Form = ()
            if rollout:
                tree, path = self._tree.propose()
            elif self.dice.random() < _CROSSOVER_SHARE:
                tree = self._breeder.cross(parent(), parent())
            else:
                tree = self._breeder.mutate(parent())
            if proposal := self._admit(tree, not rollout, path):
                return proposal
        return None

    def _admit(self, tree: Tree, inherits: bool, path: Form) -> _Proposal | None:
        """A proposal, unless the simplified form has been fitted or is beyond the limits."""
        tree = simplify(tree)
        form = tokens(tree)
        if form in self._seen:
            return None
        self._seen.add(form)
        size = self.grammar.size(tree)
        return (
            None
            if size is None
            else _Proposal(tree, size, inherits, path, self.dice.getrandbits(31))
        )

    def _fit(self, proposals: list[_Proposal], race: bool) -> None:
        bars = {p.size: self.population.bar(p.size) if race else np.inf for p in proposals}
        results = map_threads(lambda p: self._fit_one(p, bars[p.size]), proposals)
        self.fitted += len(proposals)
        for proposal, candidate in zip(proposals, results, strict=True):
            accepted = self.population.offer(candidate)
            reward = 1 / (1 + candidate.error * (1 + TUNE["parsimony"] * candidate.size))
            self._tree.propagate(proposal.path, candidate.tree, reward, visit=False)
            if accepted:
                self._tree.propagate(tokens(candidate.tree), candidate.tree, reward, visit=True)

    def _fit_one(self, proposal: _Proposal, bar: float) -> Candidate:
        """A short descent, then a longer one unless the candidate is far from the front."""
        training, ranking, steps = self.contest.training, self.contest.ranking, self.contest.steps
        program = training.space.compile(proposal.tree)
        if proposal.inherits:
            training.descend(program, steps, TUNE["r1"], proposal.seed)
        else:
            training.fit_afresh(program, steps, proposal.seed)
        error = ranking.measure(program)
        margin = TUNE["margin"] * (1 if proposal.inherits else 3)
        if error < bar * (1 + margin) + 0.01:
            rate = TUNE["r2"] if proposal.inherits else TUNE["r1"]
            training.descend(program, int(TUNE["long"] * steps), rate, proposal.seed + steps)
            error = ranking.measure(program)
        tree = training.space.read(program) if np.isfinite(error) else proposal.tree
        return Candidate(tree, proposal.size, error)
