from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from matlens.chemistry.compositions import Compositions
from matlens.chemistry.elements import element_table
from matlens.chemistry.symbols import ATOMIC_NUMBERS
from matlens.models.equation.augmentation import nearby_compositions
from matlens.parallel import cores
from matlens.symbolic.basis import element_similarity
from matlens.symbolic.expressions import Table, evaluate
from matlens.symbolic.interpreter import Loss
from matlens.symbolic.points import Points, Shares, summarise
from matlens.symbolic.search.grammar import Grammar, Limits
from matlens.symbolic.search.hybrid import Contest, Search
from matlens.symbolic.search.pipeline import run_pipeline
from matlens.symbolic.simplify import tokens
from matlens.symbolic.space import Space
from matlens.symbolic.weight_fitting import Objective

SIMILARITY = element_similarity(element_table())
ABSOLUTE = Loss(False, -1e30, 1e30, 1e-6, 0.0)
SMOOTH = Loss(False, -1e30, 1e30, 0.05, 0.0)


def make_points(targets, rows=300):
    """Rows of one to four of 20 elements, with a category and a column."""
    rng = np.random.default_rng(0)
    amounts = rng.random((rows, 4)) * (np.arange(4) <= rng.integers(4, size=(rows, 1)))
    compositions = Compositions.from_arrays(rng.integers(11, 31, (rows, 4)), amounts)
    elements = Shares(compositions.elements, compositions.fractions)
    labels = Shares(rng.integers(3, size=(rows, 1)), np.ones((rows, 1)))
    points = Points((elements, labels), {"t": rng.uniform(1, 2, rows)}, np.zeros(rows))
    return Points(points.sources, points.columns, targets(points))


def values(tree, points):
    def value_of(leaf):
        if isinstance(leaf, Table):
            return summarise(points.sources[leaf.source], leaf.weights, leaf.softness)
        return points.columns[leaf]

    return evaluate(tree, value_of)


def make_objective(points, loss, rank=104, prior=0.0):
    space = Space(points, [np.arange(11, 31), np.arange(3)], [SIMILARITY, np.zeros((3, 3))], rank)
    rows = space.pack(points, np.ones(len(points)), np.random.default_rng(0))
    return Objective(space, rows, loss, prior)


def table(seed, softness=0.0):
    return Table(0, np.random.default_rng(seed).uniform(0.5, 1.5, 104), softness)


SHARED = table(0)
EVERY_OPERATION = (
    "-",
    ("*", ("max", SHARED, table(1)), ("exp", ("min", ("*", 0.7, "t"), table(2)))),
    (
        "/",
        ("+", ("log", ("+", SHARED, table(3, 0.05))), Table(1, np.array([1.0, 2.0, 0.5]))),
        ("sqrt", ("+", table(4, 0.01), 0.4)),
    ),
)


@pytest.mark.parametrize("rank", [4, 104])
def test_compiled_losses_match_numpy(rank):
    points = make_points(lambda p: 1.0 * (p.columns["t"] > 1.4))
    output, y = values(EVERY_OPERATION, points), points.targets
    expected = {
        ABSOLUTE: abs(output - y),
        ABSOLUTE._replace(lower=0.0, upper=1.5): abs(output.clip(0, 1.5) - y),
        ABSOLUTE._replace(classify=True): np.logaddexp(0, output) - y * output,
    }
    for loss, row_losses in expected.items():
        objective = make_objective(points, loss, rank)
        program = objective.space.compile(EVERY_OPERATION)
        assert objective.measure(program) == pytest.approx(row_losses.mean(), rel=1e-5)
        np.testing.assert_allclose(values(objective.space.read(program), points), output, atol=1e-5)


@pytest.mark.parametrize("loss", [SMOOTH._replace(lower=0.0), SMOOTH._replace(classify=True)])
def test_gradients_match_finite_differences(loss):
    points = make_points(lambda p: 1.0 * (p.columns["t"] > 1.4))
    objective = make_objective(points, loss, rank=8, prior=0.01)
    program = objective.space.compile(EVERY_OPERATION)
    start, used = program.parameters.astype(float), np.flatnonzero(program.strides)

    def value(parameters):
        """In double precision, and without the kernels."""
        output = values(objective.space.read(program._replace(parameters=parameters)), points)
        error = abs(output.clip(0) - points.targets)
        losses = np.where(error < 0.05, error**2 / 0.1, error - 0.025)
        if loss.classify:
            losses = np.logaddexp(0, output) - points.targets * output
        squares = parameters.reshape(-1, 8)[: objective.space.size] ** 2
        return (
            losses.mean()
            + 0.005 * objective.space.basis.precisions @ squares @ program.tape.tightness
        )

    steps = 1e-6 * np.eye(len(start))[used]
    differences = [(value(start + step) - value(start - step)) / 2e-6 for step in steps]
    gradient = objective.value_and_gradient(program.tape, start)[1]
    np.testing.assert_allclose(gradient[used], differences, rtol=1e-3, atol=2e-6)


def test_planted_weights_are_found_from_random_starts():
    planted = table(5)
    points = make_points(lambda p: values(("*", planted, "t"), p))
    objective = make_objective(points, SMOOTH)
    program = objective.space.compile(("*", table(6), "t"))
    objective.fit_afresh(program, 300, 0)
    objective.converge(program, 100)
    found = objective.space.read(program)[1].weights
    np.testing.assert_allclose(found[11:31], planted.weights[11:31], atol=1e-3)


def test_an_unseen_element_takes_after_its_group():
    electronegativity = Table(0, element_table().column("electronegativity"))
    space = make_objective(make_points(lambda p: p.targets), SMOOTH).space
    weights = space.read(space.compile(electronegativity)).weights
    rubidium, silver, bromine = (weights[ATOMIC_NUMBERS[symbol]] for symbol in ("Rb", "Ag", "Br"))
    assert rubidium < 1.3 < silver < 2.2 < bromine


@pytest.mark.parametrize("method", ["hybrid", "tree", "genetic"])
def test_each_search_finds_a_law_unseeded_and_seldom_refits_a_form(method, monkeypatch):
    points = make_points(lambda p: values(("/", table(5), "t"), p))
    training = make_objective(points, SMOOTH)
    ranking = Objective(training.space, training.rows, ABSOLUTE)
    odds = {("mean", 0): 1.0, ("input", "t"): 1.0}
    grammar = Grammar(training.space, points, odds, {}, Limits(2, 2, 9))
    search, fitted, race = (
        Search(Contest(training, ranking, 25), grammar, 0, method),
        Counter(),
        Search._race,
    )

    def counted(self, entry):
        fitted.update([tokens(entry.proposal.tree)])
        return race(self, entry)

    monkeypatch.setattr(Search, "_race", counted)
    search.run(400)
    front = search.population.front()
    assert front[-1].error < 0.01
    assert all(a.size < b.size and a.error > b.error for a, b in pairwise(front))
    assert len(fitted) > 0.8 * fitted.total()
    assert method != "tree" or max(fitted.values()) == 1


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_pipeline_draws_each_task_after_the_same_reports_and_passes_errors_on(jobs):
    reported = []
    tasks = ((number, len(reported)) for number in range(7))
    with cores(jobs):
        run_pipeline(tasks, lambda task: task, reported.append, most=9, depth=3)
        with pytest.raises(ZeroDivisionError):
            run_pipeline(iter(range(9)), lambda task: 1 / (task - 2), str, most=9, depth=1)
    assert reported == [(number, max(0, number - 2)) for number in range(7)]


def test_nearby_compositions_swap_like_for_like():
    pairs = [(metal, halogen) for metal in ("Li", "Na", "K", "Rb") for halogen in ("F", "Cl", "Br")]
    salts = Compositions.from_amounts([dict.fromkeys(pair, 1) for pair in pairs[1:]])
    rows, nearby = nearby_compositions(salts, SIMILARITY, 1000, np.random.default_rng(0))
    halogens = nearby.dense()[:, [9, 17, 35]].sum(axis=1)
    assert np.mean(abs(halogens - 0.5) < 1e-9) > 0.98
    assert np.mean((nearby.elements != salts.elements[rows]).any(axis=1)) > 0.8
    assert set(nearby.elements.ravel()) == set(salts.elements.ravel())
    assert "Li0.5F0.5" in nearby.formulas()
