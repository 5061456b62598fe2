"""Screening: a million candidates through an equation, and finding the best of unseen chemistry.

Parts: ``million`` and ``discovery``. The second needs MPEA_dataset.csv in MATLENS_DATA.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_table, run_parts, timed

import matlens
from matlens.chemistry.formulas.parsing import parse_many
from matlens.forking import map_processes
from matlens.models.kinds import KINDS
from matlens.tables.datasets.catalogue import load_dataset
from matlens.validation.splits import composition_groups, system_groups

ELEMENTS = (
    "Li,Na,K,Mg,Ca,Sr,Ba,Ti,Zr,V,Nb,Cr,Mn,Fe,Co,Ni,Cu,Zn,Ag,Cd,"
    "Al,Ga,In,Si,Ge,Sn,P,As,Sb,O,S,Se,Te,F"
)
QUINARY = "Al{x}Ga{y}In{1-x-y}As{z}P{1-z}"
SCREENS = {
    "34 elements, top 20": {"elements": ELEMENTS, "maximize": True},
    "34 elements, neutral, near 1.3 eV": {"elements": ELEMENTS, "near": 1.3, "neutral": True},
    "III–V template, refined": {"template": QUINARY, "step": 0.008, "near": 1.3, "refine": True},
    "34 elements, every row written": {"elements": ELEMENTS},
}
# A child's peak memory starts at its parent's, so a small process starts the one that is measured.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)
BEST_SHARE, DRAWS = 0.05, 3


def run_python(*arguments):
    """The shortest wall time of two runs, and the peak memory in MB."""
    command = [sys.executable, "-c", MEASURE, sys.executable, *map(str, arguments)]
    result, seconds = timed(lambda: subprocess.run(command, check=True, capture_output=True), 2)
    return seconds, int(result.stdout) / (2**20 if sys.platform == "darwin" else 2**10)


def million():
    """Whole commands, start-up included, against the time that scikit-learn takes to import."""
    table = band_gaps()
    equation = matlens.EquationRegressor(effort="quick").fit(table[["formula"]], table["value"])
    unit, _ = run_python("-c", "import sklearn.ensemble")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        model, out = Path(folder) / "equation.matlens", Path(folder) / "out.csv"
        equation.save(model)
        for name, options in SCREENS.items():
            flags = [
                f"--{key}" if value is True else f"--{key}={value}"
                for key, value in options.items()
            ]
            seconds, megabytes = run_python("-m", "matlens", "screen", model, *flags, "--out", out)
            rows.append(
                {
                    "Screen": name,
                    "Candidates": f"{matlens.Screen(model, **options).size:,}",
                    "Seconds": round(seconds, 1),
                    "Against the import": round(seconds / unit, 1),
                    "Peak MB": round(megabytes),
                }
            )
    print_table(f"An expt_gap equation; `import sklearn.ensemble` takes {unit:.2f} s", rows)


def band_gaps():
    frame, dataset = load_dataset("expt-gap")
    return pd.DataFrame({"formula": frame[dataset.formula], "value": frame[dataset.target]})


def yield_strengths():
    """Each alloy's median at room temperature, so that a cold test does not pass for a find."""
    frame = matlens.read_table(Path(os.environ["MATLENS_DATA"]) / "MPEA_dataset.csv")
    temperature = frame.filter(like="Test temperature").iloc[:, 0]
    table = pd.DataFrame({"formula": frame["FORMULA"], "value": frame["PROPERTY: YS (MPa)"]})
    table = table[temperature.between(20, 30)].dropna()
    alloys = table.groupby(composition_groups(parse_many(table["formula"])[0]))
    return alloys.agg({"formula": "first", "value": "median"}).reset_index(drop=True)


def hold_out(table, seed):
    """The training rows, and the systems that hold the best with as many others, shuffled."""
    table = table.assign(best=table["value"] >= table["value"].quantile(1 - BEST_SHARE))
    systems = system_groups(parse_many(table["formula"])[0])
    rich = np.unique(systems[table["best"]])
    others = np.random.default_rng(seed).choice(np.setdiff1d(systems, rich), len(rich), False)
    held = np.isin(systems, [*rich, *others])
    return table[~held], table[held].sample(frac=1, random_state=seed)


def finds(estimator, draw):
    """How many of the best are in a list as long as there are best."""
    train, held = draw
    model = estimator(effort="quick").fit(train[["formula"]], train["value"])
    best = int(held["best"].sum())

    def found(**options):
        listed = matlens.screen(
            model, candidates=held[["formula", "best"]], top=best, maximize=True, **options
        )
        return listed["best"].sum()

    return {
        "Best": best,
        "Chance": best * best / len(held),
        "Found": found(),
        "Hopeful": found(rank_by="hopeful"),
    }


def discovery():
    """No model has seen a value as high as those that it must find."""
    rows = []
    for name, table in (("expt_gap", band_gaps()), ("MPEA yield strength", yield_strengths())):
        draws = [hold_out(table, seed) for seed in range(DRAWS)]
        for kind in KINDS.values():
            found = map_processes(partial(finds, getattr(matlens, kind.regressor)), draws)
            rows.append({"Data": name, "Model": kind.name, **pd.DataFrame(found).mean().round(1)})
    print_table(f"The top 5% among unseen systems (quick effort, mean of {DRAWS} draws)", rows)


if __name__ == "__main__":
    run_parts(million=million, discovery=discovery)
