"""Equations: the speed of the engine, accuracy on MatBench, and the paper's figures."""

import time
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from common import matbench, print_reproduction, print_table, run_parts, timed
from equations_baseline import SMOOTHING, fit_plainly, refit_glass_equation

from matlens.forking import map_processes
from matlens.models.contract import Settings
from matlens.models.equation.distillation import Labelled
from matlens.models.equation.stages import Recipe, Stages
from matlens.models.equation.training import fit_equation
from matlens.papers.equation_recipe import reproduce
from matlens.parallel import cores, map_threads
from matlens.symbolic.basis import element_similarity
from matlens.symbolic.expressions import tables
from matlens.symbolic.interpreter import Loss
from matlens.symbolic.points import Points, Shares
from matlens.symbolic.search.grammar import Dice, Grammar, Limits
from matlens.symbolic.simplify import simplify, tokens
from matlens.symbolic.space import Space
from matlens.symbolic.weight_fitting import Objective
from matlens.tables.inputs.encoding import make_samples
from matlens.validation.scores import class_cut, scores
from matlens.validation.splits import default_groups, fold_pairs, group_folds

FORMS, STEPS = 40, 190
SCORES = {"mae": "MAE", "roc_auc": "ROC AUC", "balanced_accuracy": "Balanced accuracy"}


def first_fold():
    formulas, y, folds = matbench("expt-gap")
    return Labelled(make_samples(formulas), y), *folds[0]


def random_forms(grammar):
    """Distinct forms over three means, as a rollout draws them."""
    dice, forms = Dice(0), {}
    while len(forms) < FORMS:
        tree = simplify(grammar.random_tree(dice.randint(3, 6), [], dice))
        if len(tables(tree)) == 3:
            forms.setdefault(tokens(tree), tree)
    return list(forms.values())


def same_forms(rows):
    """The rates and errors of both engines on the same forms, each from four random starts."""
    compositions = rows.samples.compositions
    points = Points((Shares(compositions.elements, compositions.fractions),), {}, rows.y)
    seen = np.flatnonzero(compositions.element_counts())
    space = Space(points, [seen], [element_similarity(rows.samples.layout.elements)], 16)
    packed = space.pack(points, np.ones(len(points)), np.random.default_rng(0))
    training = Objective(space, packed, Loss(False, 0.0, 1e30, SMOOTHING, 0.05))
    scoring = Objective(space, packed, Loss(False, 0.0, 1e30, 1e-6, 0.0))
    forms = random_forms(Grammar(space, points, {("mean", 0): 1.0}, {}, Limits(8, 8, 30)))
    fractions, rng = compositions.dense()[:, seen], np.random.default_rng(0)

    def ours(tree):
        program = space.compile(tree)
        training.fit_afresh(program, STEPS, 0)
        space.read(program)
        return scoring.measure(program)

    def plain(tree):
        return fit_plainly(tree, fractions, rows.y, rng)

    results = {}
    for name, fit, repeats in (("NumPy + L-BFGS", plain, 1), ("matlens", ours, 10)):
        errors, seconds = timed(lambda f=fit: list(map(f, forms)), repeats, time.process_time)
        results[name] = FORMS / seconds, np.array(errors)
    return results, lambda: map_threads(ours, forms * 25)


def taught_search(rows, variables):
    """A fit up to its search, which the returned function runs, giving the count of candidates."""
    train, held = fold_pairs(group_folds(default_groups(rows.samples), 5))[0]
    stages = Stages(rows, train, held, Settings(), variables)
    recipe = Recipe(stages.teach(), 0.2)

    def search():
        stages.fitted = 0
        stages.search(recipe, "genetic", [])
        return stages.fitted

    return search


def speed():
    rows, train, _ = first_fold()
    rows = rows.take(train)
    groups = default_groups(rows.samples)
    with cores(1):
        results, many_forms = same_forms(rows)
        search = taught_search(rows, 3)
        count, search_seconds = timed(search, clock=time.process_time)
        _, fit_seconds = timed(
            lambda: fit_equation(*rows, groups, Settings()), 1, time.process_time
        )
    plain_rate, plain_errors = results["NumPy + L-BFGS"]
    table = [
        {
            "Engine": f"{name}, the same {FORMS} forms",
            "Candidates per CPU-second": rate,
            "Speed-up": rate / plain_rate,
            "Mean training MAE": errors.mean(),
            "Median": np.median(errors),
            "Forms fitted no worse": f"{np.mean(errors <= plain_errors):.0%}",
        }
        for name, (rate, errors) in results.items()
    ]
    table[0]["Forms fitted no worse"] = ""
    rate = count / search_seconds
    table.append(
        dict(zip(table[0], ("matlens, a whole search", rate, rate / plain_rate), strict=False))
    )
    print_table("Candidates of 3 variables on an expt_gap fold", table)
    cost = {"CPU-seconds": fit_seconds, "In baseline candidates": fit_seconds * plain_rate}
    print_table("One default fit on that fold", [cost])
    print_table(
        "Wall seconds by cores",
        [
            scaling("1,000 forms", many_forms),
            scaling("A search", search),
            scaling("A default fit", lambda: fit_equation(*rows, groups, Settings())),
        ],
    )


def scaling(name, work):
    seconds = {}
    for jobs in (1, 2):
        with cores(jobs):
            seconds[jobs] = timed(work)[1]
    return {
        "Work": name,
        **{str(j): s for j, s in seconds.items()},
        "Gain on two": seconds[1] / seconds[2],
    }


def score_folds(name, label, predict, seeds=1):
    """Means over the official folds, as their mean and deviation over seeds.

    ``predict`` takes training rows, test samples and a seed, and gives predictions and sizes.
    """
    formulas, y, pairs = matbench(name)
    rows, classify = Labelled(make_samples(formulas), y), len(np.unique(y)) == 2

    def run(job):
        seed, (train, test) = job
        (values, sizes), seconds = timed(
            lambda: predict(rows.take(train), rows.samples.take(test), seed), 1, time.thread_time
        )
        result = scores(y[test], values, classify, class_cut(y[train]) if classify else 0.5)
        return {key: result[key] for key in SCORES if key in result}, {**sizes, "CPU-s": seconds}

    with cores(None):
        outcomes = map_processes(run, list(product(range(seeds), pairs)))
    results, costs = (pd.DataFrame(part) for part in zip(*outcomes, strict=True))
    cells = {
        SCORES[key]: f"{means.mean():.4g}" + f" ± {means.std():.2g}" * (seeds > 1)
        for key, means in results.groupby(results.index // len(pairs)).mean().items()
    }
    return {"Task": name, "Model": label, **cells, **costs.mean()}


def equation(rows, test, seed, effort="normal", **options):
    settings = Settings(len(np.unique(rows.y)) == 2, effort, seed)
    with cores(1):
        found = fit_equation(*rows, default_groups(rows.samples), settings, **options).predictor
    sizes = {"Variables": len(found.features), "Weights": found.equation.weight_count}
    return found.evaluate(found.inputs(test)), sizes


def accuracy():
    tasks = ("steels", "expt-gap", "expt-is-metal", "glass")
    table = [score_folds(name, "default", equation, seeds=3) for name in tasks]
    print_table("The default equation: mean and deviation of three seeds", table)


def paper():
    print_reproduction(reproduce)
    thorough = partial(equation, effort="thorough", max_variables=3)
    table = [
        score_folds("glass", "three variables, thorough effort", thorough),
        score_folds("glass", "the paper's Eq. 5, refitted by least squares", refit_glass_equation),
    ]
    print_table("Glass at the paper's size", table)


if __name__ == "__main__":
    run_parts(speed=speed, accuracy=accuracy, paper=paper)
