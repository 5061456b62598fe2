"""Design rules: on real tables, across seeds, on noise, and against planted truths.

Parts: real, nulls, planted, scale.
"""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_table, run_parts, timed

import matlens
from matlens.chemistry.symbols import SYMBOLS
from matlens.parallel import cores
from matlens.studies.options import Options
from matlens.studies.problem import pose_problem
from matlens.studies.steps import design_rules
from matlens.tables.datasets.catalogue import load_dataset
from matlens.tables.opening import open_table

TABLES = int(os.environ.get("TABLES", 20))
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


def real():
    lines = []
    for name in ("example-phase", "example-hardness", "steels", "phosphors"):
        runs = [
            timed(lambda s=seed, n=name: stated(n, seed=s), clock=time.process_time)
            for seed in range(5)
        ]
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


def nulls():
    """Targets in which no element property has a part, on two kinds of formulas."""
    measured = load_dataset("example-hardness")[0]["formula"].unique()
    lines = []
    for source in ("200 random alloys", "377 measured alloys"):
        counts = dict.fromkeys(["Noise", "Noise per system", "A number per element"], 0)
        for seed in range(TABLES):
            random = np.random.default_rng(seed)
            formulas = random_alloys(random) if source.startswith("200") else measured
            table = pd.DataFrame({"formula": formulas, "y": random.normal(size=len(formulas))})
            counts["Noise"] += bool(stated(table))
            amounts = pd.DataFrame(map(matlens.parse_formula, formulas)).fillna(0)
            systems = amounts.gt(0).groupby(list(amounts)).ngroup()
            offsets = random.normal(size=len(table))[systems]
            counts["Noise per system"] += bool(stated(table.assign(y=offsets + 0.3 * table["y"])))
            numbers = pd.Series(random.normal(size=len(SYMBOLS)), SYMBOLS)[amounts.columns]
            means = amounts @ numbers / amounts.sum(axis=1)
            counts["A number per element"] += any(
                not condition.descriptor.startswith("atom fraction of")
                for rule in stated(table.assign(y=means + 0.1 * means.std() * table["y"]))
                for condition in rule.conditions
            )
        lines.append({"Formulas": source, **counts})
    print_table(f"Of {TABLES} tables, those with a rule (last column: on a property)", lines)


def planted():
    """A step where two thresholds meet, in noise of standard deviation 1."""
    lines = []
    for source, step in (("8 columns", 2), ("8 columns", 1.2), ("alloys", 2)):
        found, covered, changes = 0, 0, []
        for seed in range(TABLES):
            random = np.random.default_rng(seed)
            if source == "alloys":
                table = pd.DataFrame({"formula": random_alloys(random, 300)})
                samples = pose(table.assign(y=random.normal(size=300))).rows
                names = [feature.name for feature in samples.samples.layout.features]
                X = pd.DataFrame(samples.samples.matrix, columns=names)[["VEC", "δ"]]
                table = samples.frame[["formula"]]
            else:
                table = X = pd.DataFrame(random.random((300, 8)), columns=list("abcdefgh"))
            first, second = X.columns[:2]
            cuts = {name: X[name].quantile(random.uniform(0.35, 0.65)) for name in (first, second)}
            inside = (X[first] <= cuts[first]) & (X[second] > cuts[second])
            rules = stated(table.assign(y=step * inside + random.normal(size=300)), "y")
            conditions = rules[0].conditions if rules else ()
            found += {(c.descriptor, c.relation) for c in conditions} == {
                (first, "<="),
                (second, ">"),
            } and all(
                abs(c.value - cuts[c.descriptor]) < X[c.descriptor].std() / 3 for c in conditions
            )
            for rule in rules[:1]:
                covered += rule.scores["lower"] <= step <= rule.scores["upper"]
                changes.append(rule.scores["held_out"])
        lines.append(
            {
                "Inputs": source,
                "Step": step,
                "Found first": found,
                "Mean held-out change": np.mean(changes),
                "Intervals that hold the step": f"{covered} of {len(changes)}",
            }
        )
    print_table(f"Planted rules, in {TABLES} tables of 300 rows", lines)


def scale():
    problem = pose(Path(os.environ["MATLENS_DATA"]) / "mp_formation_energy.csv.gz")
    rules, seconds = timed(lambda: design_rules(problem), clock=time.process_time)
    print(f"\n{len(problem.y):,} rows: {len(rules)} rules in {seconds:.1f} CPU seconds.")
    print(*(rule.text for rule in rules), sep="\n")


if __name__ == "__main__":
    with cores(1):
        run_parts(real=real, nulls=nulls, planted=planted, scale=scale)
