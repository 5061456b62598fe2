"""The stages of fitting an equation, and the rows and settings that they share."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from matlens.chemistry.symbols import ELEMENT_SLOTS
from matlens.learners.normalisation import Normalisation
from matlens.models.contract import HeldOut, Settings
from matlens.models.equation.distillation import Labelled, Objectives, taught_rows, train_teacher
from matlens.models.equation.predictor import Equation, rarity
from matlens.models.equation.search_inputs import Encoding
from matlens.models.model import predict_rows
from matlens.parallel import map_threads
from matlens.symbolic.expressions import (
    Tree,
    constants,
    prefix,
    substitute,
    tables,
    without_bounds,
)
from matlens.symbolic.finishing import Scaling, finish
from matlens.symbolic.search.grammar import Dice, Grammar, Limits
from matlens.symbolic.search.hybrid import NEGLIGIBLE, Contest, Method, Search
from matlens.symbolic.search.seeds import column_seeds, table_seeds
from matlens.symbolic.space import MAX_TABLES, Space
from matlens.symbolic.weight_fitting import Objective
from matlens.tables.inputs.samples import Samples
from matlens.validation.splits import sample_rows

MAX_NODES = 30
_RANKING_ROWS = 4096
_FINISHING_ROWS = 20_000
# The measured rows' share of the loss, beside the teacher's. In polishing it grows with the rows
# for each weight; the search, which ranks by the teacher's rows, would stall on small forms.
_MEASURED_SHARES, _ROWS_PER_WEIGHT = (0.4, 0.65), (3, 9)
# The numbers of held-out rows at which their error counts for half of a score.
_HALF_SAY_IN_SEARCH, _HALF_SAY_IN_CHOICE = 5000, 2000
_SEARCH_RANK = 16
_PILOT_WORK = 0.05
_FEWEST_STEPS = 22
_POLISHING_RATE = 0.03
_UNSCORED = HeldOut(*np.empty((3, 0)))


class Plan(NamedTuple):
    """The work of a fit."""

    candidates: int
    steps: int  # of a candidate's first round
    taught_rows: int
    finalists: int
    polishing_steps: int


# For a table of 4,000 rows.
_PLANS = {
    "quick": Plan(400, 36, 14_000, 7, 2800),
    "normal": Plan(3200, 60, 32_000, 12, 8000),
    "thorough": Plan(9000, 100, 100_000, 20, 20_000),
}


class Distillation(NamedTuple):
    """What a teacher of the training rows provides."""

    labelled: Labelled
    checks: Labelled  # further rows like those, to which no weight is fitted
    error: float  # its own, on the held-out rows


class Recipe(NamedTuple):
    """What weights are fitted to besides the measured rows, and the strength of their prior."""

    distillation: Distillation | None
    prior: float


class Finalist(NamedTuple):
    """An equation, with a size and an error that are the same in any unit of the target."""

    nodes: int
    error: float
    equation: Equation


class Stages:
    """One fit's training and held-out rows, and each thing that is done with them.

    The target is normalised, so that no choice depends on its unit.
    """

    def __init__(
        self,
        rows: Labelled,
        train: np.ndarray,
        held: np.ndarray,
        settings: Settings,
        variables: int,
        spreads: bool = True,
    ) -> None:
        self.settings, self.held_rows = settings, held
        self.normalisation = Normalisation.of(rows.y, settings.log)
        rows = rows._replace(y=self.normalisation.apply(rows.y))
        self.train, self.held = rows.take(train), rows.take(held)
        self.everything = rows.take(np.concatenate([train, held]))
        self.plan = _plan(settings, len(self.everything.y))
        self.scaling = Scaling.of(self.train.y, rows.y, settings.classify, settings.log)
        self.encoding = encoding = Encoding(*self.train, self.scaling, settings)
        points = encoding.points(*self.train)
        sources = encoding.sources(self.everything.samples)
        seen = [np.unique(members[amounts > 0]) for members, amounts in sources]
        self.space = Space(points, seen, encoding.similarities, ELEMENT_SLOTS)
        # The search is quicker with a coarser prior. The rows are packed alike for both.
        self.coarse = Space(points, seen, encoding.similarities, _SEARCH_RANK)
        self.objectives = Objectives(encoding, self.space, settings.seed)
        # A table costs a weight for each element, so small tables get few.
        table_length = max(map(len, seen), default=1)
        affordable = int(len(train) / table_length / 1.2)
        # Room is left for the logistic function, or for the target's unit and its floor.
        nodes = min(MAX_NODES - (1 if settings.classify else 4), 11 + len(train) // 4)
        limits = Limits(variables, min(max(1, affordable), MAX_TABLES), nodes)
        self.weights = min(limits.tables, variables) * table_length
        odds = {leaf: n for leaf, n in encoding.leaf_odds.items() if spreads or leaf[0] != "spread"}
        self.grammar = Grammar(self.space, points, odds, encoding.meanings, limits)
        self.fitted = 0

    def teach(self) -> Distillation:
        """Fit a teacher to the training rows, and have it label compositions near them."""
        # Choosing a form takes a rougher teacher and fewer rows than fitting its final weights.
        teacher = train_teacher(self.train, replace(self.settings, effort="quick"))
        count = 2 * self.plan.taught_rows // 3
        checks = min(_RANKING_ROWS, count // 2)
        nearby = taught_rows(teacher, self.train.samples, checks + count, self.settings.seed)
        error = self._error(predict_rows(teacher, self.held.samples, False)[0], self.held.y)
        return Distillation(nearby.take(slice(checks, None)), nearby.take(slice(checks)), error)

    def search(
        self, recipe: Recipe, method: Method, earlier: list[Tree], pilot: bool = False
    ) -> list[Tree]:
        """The finalists of a search that starts from plain forms and any ``earlier`` trees.

        A ``pilot`` is short, and leaves out the plain forms of tables: ``earlier`` has their best.
        """
        held, others = (
            rows.take(sample_rows(len(rows.y), _RANKING_ROWS))
            for rows in (
                self.held,
                recipe.distillation.checks if recipe.distillation else self.train,
            )
        )
        # Thousands of candidates would overfit a few held-out rows.
        share = len(held.y) / (len(held.y) + _HALF_SAY_IN_SEARCH)
        ranking = self.objectives.scoring((held, share), (others, 1 - share))
        training = replace(
            self._training(self.train, recipe, _MEASURED_SHARES[0]), space=self.coarse
        )
        contest = Contest(training, replace(ranking, space=self.coarse), self.plan.steps)
        search = Search(contest, self.grammar, self.settings.seed, method)
        fresh = [] if pilot else table_seeds(self.grammar, Dice(self.settings.seed))
        search.start(fresh, [*earlier, *column_seeds(self.grammar, self.scaling.classify)])
        # A candidate without tables costs much less.
        work = (1 if self.space.sources else 2) * (_PILOT_WORK if pilot else 1)
        search.run(round(work * self.plan.candidates))
        self.fitted += search.fitted
        return search.population.finalists(self.plan.finalists)

    def polish(self, trees: list[Tree], recipe: Recipe, measured: Labelled) -> list[Tree]:
        """Fit at length. Without a teacher the rows are few enough for L-BFGS to finish the job."""
        share = float(np.interp(len(measured.y) / self.weights, _ROWS_PER_WEIGHT, _MEASURED_SHARES))
        training = self._training(measured, recipe, share)
        is_final = measured is self.everything
        steps = self.plan.polishing_steps // (1 if is_final and recipe.distillation else 4)
        exact = None if recipe.distillation else self.objectives.exact(measured, training.prior)

        def fit(tree: Tree) -> Tree:
            program = self.space.compile(tree)
            before = training.measure(program)
            # Long steps can throw a steep form out of its minimum.
            for rate in (_POLISHING_RATE, _POLISHING_RATE / 8):
                training.descend(program, steps, rate, 0)
                if training.measure(program) < 1.03 * before + NEGLIGIBLE:
                    break
                program = self.space.compile(tree)
            if exact is not None:
                exact.converge(program, min(150, 200_000 // len(measured.y)))
            return self.space.read(program)

        return map_threads(fit, trees)

    def least_error(self, trees: list[Tree]) -> float:
        """The best scaled error of any of the trees on the held-out rows."""
        scoring = self.objectives.scoring((self.held, 1.0))
        return min(scoring.measure(self.space.compile(tree)) for tree in trees)

    def conclude(self, trees: list[Tree], recipe: Recipe) -> list[Finalist]:
        """Score polished trees on the held-out rows, then refit their weights on all rows."""
        drafts = [self._draft(tree, self.train, self.scaling) for tree in trees]
        predictions = [_predict(draft, self.held.samples) for draft in drafts]
        errors = self._steadied_errors(drafts, predictions, recipe.distillation)
        rarities = rarity(self.held.samples, element_support(self.train.samples))
        if recipe.distillation:
            teacher, count = train_teacher(self.everything, self.settings), self.plan.taught_rows
            labelled = taught_rows(teacher, self.everything.samples, count, self.settings.seed + 1)
            recipe = recipe._replace(distillation=recipe.distillation._replace(labelled=labelled))
        # One that a smaller form beats will never be offered.
        kept = np.flatnonzero(errors <= np.minimum.accumulate(errors))
        refitted = self.polish([trees[place] for place in kept], recipe, self.everything)
        unit, finalists = self.normalisation, []
        for tree, place in zip(refitted, kept, strict=True):
            values, error = predictions[place], errors[place]
            nodes = len(prefix(self._draft(tree, self.everything, self.scaling).law))
            shown = self._draft(tree, self.everything, self.scaling.restored(unit))
            held = HeldOut(self.held_rows, unit.restore(values), unit.scale * error * rarities)
            equation = replace(shown, error=unit.scale * error, held_out=held)
            finalists.append(Finalist(nodes, error, equation))
        return finalists

    def _steadied_errors(
        self, drafts: list[Equation], predictions: list[np.ndarray], taught: Distillation | None
    ) -> list[float]:
        """Held-out errors, drawn towards a less noisy forecast of them as far as the rows are few.

        An untaught equation errs by its training error, raised for each number and node chosen.
        """
        direct = np.array([self._error(values, self.held.y) for values in predictions])
        rows = taught.checks if taught else self.train
        misfits = np.array([self._error(_predict(each, rows.samples), rows.y) for each in drafts])
        if taught is None:
            chosen = np.array([draft.weight_count + len(prefix(draft.tree)) for draft in drafts])
            forecast = misfits * np.exp(chosen / len(rows.y))
        else:
            forecast = self._taught_forecast(taught, misfits, direct[0])
        forecast *= direct.sum() / (forecast.sum() or 1.0)
        share = len(self.held.y) / (len(self.held.y) + _HALF_SAY_IN_CHOICE)
        return list(map(float, share * direct + (1 - share) * forecast))

    def _taught_forecast(
        self, distillation: Distillation, misfits: np.ndarray, simplest: float
    ) -> np.ndarray:
        """A pupil errs by its teacher's error and, independently, by its distance from the teacher.

        The teacher's error is that on new chemistry, and one odd family can double it. Near known
        rows it is less, provided that the teacher knows anything: one that has learned only noise
        falls back towards the median between them.
        """
        own, checks = distillation.error, distillation.checks.y
        if not self.scaling.classify:
            whole, kept = (self._error(np.median(y), y) for y in (self.train.y, checks))
            nearby = whole * max(whole / max(kept, 1e-9) - 1, 0.35) ** 2
            return np.asarray(np.hypot(min(own, nearby), misfits))
        own *= np.clip(own / (self._error(np.mean(self.train.y), self.held.y) or 1.0), 0.5, 1)
        # Probabilities are noisy: they are trusted as far as they beat the simplest equation's.
        distances = misfits - self._error(checks, checks)
        trust = np.clip((simplest - own) / max(distances[0], 1e-9), 0, 1)
        return np.asarray(own + trust * distances)

    def _training(self, measured: Labelled, recipe: Recipe, share: float) -> Objective:
        prior = recipe.prior / len(measured.y)
        if recipe.distillation is None:
            return self.objectives.training((measured, 1.0), prior=prior)
        taught = (recipe.distillation.labelled, 1 - share)
        return self.objectives.training((measured, share), taught, prior=prior)

    def _draft(self, tree: Tree, measured: Labelled, scaling: Scaling) -> Equation:
        """What a tree that was fitted to these rows prints as. It is yet to be scored."""
        some = measured.take(sample_rows(len(measured.y), _FINISHING_ROWS))
        scaled, columns = self.encoding.points(*some), self.encoding.numbers(some.samples)
        tree, law = finish(tree, scaled, columns, self.encoding.meanings, scaling)
        weights = sum(len(self.space.sources[table.source].seen) for table in tables(law))
        # The floor at zero is not fitted.
        weights += len(constants(without_bounds(law)))
        named = self.encoding.name(law)
        symbols = {leaf: variable.symbol for leaf, variable in named.items()}
        tree, law = substitute(tree, symbols), substitute(law, symbols)
        return Equation(tree, tuple(named.values()), weights, np.nan, _UNSCORED, law)

    def _error(self, predictions: np.ndarray, y: np.ndarray) -> float:
        """The mean absolute error, or the log loss."""
        if not self.scaling.classify:
            return float(np.mean(abs(predictions - y)))
        positive = predictions.clip(1e-6, 1 - 1e-6)
        return float(-np.mean(y * np.log(positive) + (1 - y) * np.log1p(-positive)))


def _predict(equation: Equation, samples: Samples) -> np.ndarray:
    return equation.evaluate(equation.inputs(samples))


def element_support(samples: Samples) -> np.ndarray:
    """How many rows hold each element, by atomic number."""
    compositions = samples.compositions
    return np.zeros(ELEMENT_SLOTS, int) if compositions is None else compositions.element_counts()


def _plan(settings: Settings, rows: int) -> Plan:
    """Small tables get less work and long ones longer descents, though far from in proportion."""
    full, share = _PLANS[settings.effort], rows / 4000
    return Plan(
        round(settings.work * max(full.candidates * min(share, 1) ** 0.73, full.candidates // 8)),
        max(round(full.steps * min(share, 2) ** 0.45), _FEWEST_STEPS),
        round(full.taught_rows * min(share, 1) ** 0.62),
        full.finalists,
        round(settings.work * full.polishing_steps * share**0.4),
    )
