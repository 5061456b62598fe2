"""Design rules: on real tables, across seeds, and on noise. Parts: real, nulls."""

import time
from functools import partial

import numpy as np
import pandas as pd
from common import print_table, run_parts, timed

import matlens
from matlens.chemistry.symbols import SYMBOLS
from matlens.forking import map_processes
from matlens.studies.options import Options
from matlens.studies.problem import pose_problem
from matlens.studies.steps import design_rules
from matlens.tables.datasets.catalogue import load_dataset
from matlens.tables.opening import open_table

TABLES = 20
METALS = "Al Ti V Cr Mn Fe Co Ni Cu Zr Nb Mo Hf Ta W Zn".split()  # noqa: SIM905


def pose(table, target=None, **options):
    return pose_problem(open_table(table), Options(target, **options), None).in_canonical_order()


def stated(table, target=None, **options):
    return design_rules(pose(table, target, **options))


def words(rule):
    return " and ".join(f"{c.descriptor} {c.relation} {c.value}" for c in rule.conditions)


def random_alloys(random, count=200):
    """Three to five of 16 metals, in any amounts."""
    return [
        "".join(f"{m}{random.integers(1, 10)}" for m in random.choice(METALS, size, replace=False))
        for size in random.integers(3, 6, count)
    ]


def timed_rules(name, seed):
    return timed(lambda: stated(name, seed=seed), clock=time.process_time)


def real():
    lines = []
    for name in ("example-phase", "example-hardness", "steels", "phosphors"):
        runs = map_processes(partial(timed_rules, name), range(5))
        lines.append(
            {
                "Table": name,
                "Rules": "; ".join(map(words, runs[0][0])),
                "Seeds with these rules": sum(
                    [*map(words, rules)] == [*map(words, runs[0][0])] for rules, _ in runs
                ),
                "First rule, held out": " to ".join(
                    f"{end(rules[0].scores['held_out'] for rules, _ in runs):.3g}"
                    for end in (min, max)
                ),
                "CPU s": min(seconds for _, seconds in runs),
            }
        )
    print_table("Rules of real tables, for five seeds", lines)


def null_findings(formulas, seed):
    """Whether each of three targets, in which no element property has a part, gets a rule."""
    random = np.random.default_rng(seed)
    formulas = random_alloys(random) if formulas is None else formulas
    table = pd.DataFrame({"formula": formulas, "y": random.normal(size=len(formulas))})
    amounts = pd.DataFrame(map(matlens.parse_formula, formulas)).fillna(0)
    systems = amounts.gt(0).groupby(list(amounts)).ngroup()
    offsets = random.normal(size=len(table))[systems]
    numbers = pd.Series(random.normal(size=len(SYMBOLS)), SYMBOLS)[amounts.columns]
    means = amounts @ numbers / amounts.sum(axis=1)
    return {
        "Noise": bool(stated(table)),
        "Noise per system": bool(stated(table.assign(y=offsets + 0.3 * table["y"]))),
        "A number per element": any(
            not condition.descriptor.startswith("atom fraction of")
            for rule in stated(table.assign(y=means + 0.1 * means.std() * table["y"]))
            for condition in rule.conditions
        ),
    }


def nulls():
    measured = load_dataset("example-hardness")[0]["formula"].unique()
    lines = []
    for source, formulas in {"200 random alloys": None, "377 measured alloys": measured}.items():
        findings = map_processes(partial(null_findings, formulas), range(TABLES))
        lines.append({"Formulas": source, **pd.DataFrame(findings).sum()})
    print_table(f"Of {TABLES} tables, those with a rule (last column: on a property)", lines)


if __name__ == "__main__":
    run_parts(real=real, nulls=nulls)
