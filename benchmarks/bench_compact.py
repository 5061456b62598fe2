"""The compact model: how far its descriptors recur, how many it keeps, and how it extrapolates."""

import itertools
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from common import matbench, print_table, run_parts

import matlens
from matlens.papers.band_gap.published import NAMES
from matlens.selection.pools import NEAR_COPY
from matlens.tables.datasets.catalogue import load_dataset
from matlens.tables.inputs.encoding import make_samples
from matlens.validation.splits import default_groups

DATA = Path(os.environ["MATLENS_DATA"])
REPEATS = 5
DFT = ["gap_pbe", "gap_mbj", "vol", "cohesive"]


@cache
def small_tables():
    """The inputs and the target of each table of under 600 rows."""
    alloys = pd.read_csv(DATA / "MPEA_dataset.csv").dropna(subset="PROPERTY: HV")
    gaps = pd.read_csv(DATA / "gw270_with_formulas.csv")
    columns, dataset = load_dataset("band-gaps")
    steels, strengths, _ = matbench("steels")
    octets = pd.read_csv(DATA / "octet_binaries.csv")
    return {
        "MPEA hardness": (alloys[["FORMULA"]], alloys["PROPERTY: HV"].to_numpy()),
        "steels": (pd.DataFrame({"formula": steels}), strengths),
        "G0W0 gaps, 18 columns": (columns[list(NAMES)], columns[dataset.target].to_numpy()),
        "G0W0 gaps, formula and DFT": (gaps[["formula", *DFT]], gaps["gap_g0w0"].to_numpy()),
        "octet binaries": (octets.iloc[:, :-1], octets.iloc[:, -1].to_numpy()),
    }


def fit(X, y, seed=0):
    return matlens.CompactRegressor(random_state=seed, n_jobs=1).fit(X, y)


@cache
def by_seed(name):
    return [fit(*small_tables()[name], seed) for seed in range(REPEATS)]


def jaccard(models, X=None):
    """The mean overlap of the models' descriptors; near-copies over ``X`` count as one."""
    overlaps = []
    for first, second in itertools.combinations(models, 2):
        a, b = first.features_, second.features_
        alike = np.equal.outer(a, b)
        if X is not None:
            inputs = [model.model_.predictor.inputs(model.encode(X)) for model in (first, second)]
            alike = abs(np.corrcoef(*inputs, rowvar=False)[: len(a), len(a) :]) >= NEAR_COPY
        shared = min(alike.any(axis=0).sum(), alike.any(axis=1).sum())
        overlaps.append(shared / (len(a) + len(b) - shared))
    return float(np.mean(overlaps))


def seeds():
    rows = [{"Table": name, "Overlap": jaccard(by_seed(name))} for name in small_tables()]
    print_table(f"Overlap of descriptors between {REPEATS} seeds", rows)


def parts():
    rows = []
    for name, (X, y) in small_tables().items():
        formula = next((header for header in X if header.lower() == "formula"), None)
        groups, random = default_groups(make_samples(X, formula)), np.random.default_rng(0)
        orders = [random.permutation(groups.max() + 1) for _ in range(REPEATS)]
        kept = [np.isin(groups, order[len(order) // 5 :]) for order in orders]
        rows.append({"Table": name, "Overlap": jaccard([fit(X[k], y[k]) for k in kept], X)})
    print_table(f"Overlap between {REPEATS} random 80% parts of the groups", rows)


def sizes():
    each = {name: [len(model.features_) for model in by_seed(name)] for name in small_tables()}
    rows = [{"Table": name, "Median": np.median(counts)} for name, counts in each.items()]
    print_table(
        "Descriptors kept", [*rows, {"Table": "all", "Median": np.median([*each.values()])}]
    )


def outside():
    test, rows = pd.read_csv(DATA / "gw_ood40.csv"), []
    for name in (name for name in small_tables() if name.startswith("G0W0")):
        X, models = test[list(small_tables()[name][0])], by_seed(name)
        errors = [np.sqrt(np.mean((m.predict(X) - test["gap_g0w0"]) ** 2)) for m in models]
        names = "; ".join(models[0].features_)
        rows.append({"Table": name, "Seed 0": errors[0], "Worst": max(errors), "Kept": names})
    print_table("RMSE in eV on the 40 compounds out of domain", rows)


if __name__ == "__main__":
    run_parts(seeds=seeds, parts=parts, sizes=sizes, outside=outside)
