"""Whole studies through the command line, against the yardstick R.

R is matminer's Magpie features plus 5-fold cross-validation of a 100-tree random forest, on two
cores. Parts: studies, tasks, scale, commands, estimators.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import magpie, matbench, print_table, run_parts, timed
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold, cross_val_predict

import matlens
from matlens.models.contract import Settings
from matlens.models.kinds import KINDS
from matlens.parallel import cores
from matlens.studies import steps
from matlens.studies.options import Options
from matlens.studies.problem import pose_problem
from matlens.tables.opening import open_table
from matlens.validation.intervals import prediction_thirds

DATA = Path(os.environ["MATLENS_DATA"]).resolve()
LARGE = DATA / "mp_formation_energy.csv.gz"
SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
BAND_GAPS = [DATA / "gw270_with_formulas.csv", "--target", "gap_g0w0", "--all-columns"]
ALLOYS = [DATA / "MPEA_dataset.csv", "--target", "YS", "--feature", "Test temperature"]
STUDIES = {
    "example": ["example"],
    "270 band gaps": [*BAND_GAPS, "--test", DATA / "gw_ood40.csv"],
    "steels": ["steels"],
    "example-hardness": ["example-hardness"],
    "MPEA yield strength": [*ALLOYS, "--feature", "Type of test"],
    "expt-gap, quick": ["expt-gap", "--effort", "quick"],
    "expt-gap": ["expt-gap"],
}


def command(*arguments):
    """The seconds and peak megabytes of Python run with these arguments."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        log.seek(0)
        if status:
            raise RuntimeError(log.read().decode())
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def fit(name, *arguments):
    """A study's seconds, megabytes and results."""
    cost = command("-m", "matlens", "fit", *arguments, "--out", FOLDER / name, "--jobs", 2)
    return *cost, json.loads((FOLDER / name / "results.json").read_text())


def yardstick(formulas, y):
    """R in seconds, and its MAE."""
    X, seconds = magpie(formulas, 2)
    forest, folds = (
        RandomForestRegressor(100, n_jobs=2, random_state=0),
        KFold(5, shuffle=True, random_state=0),
    )
    predictions, more = timed(lambda: cross_val_predict(forest, X, y, cv=folds))
    return seconds + more, float(np.mean(abs(predictions - y)))


@cache
def warm_up():
    fit("warm", "example", "--effort", "quick")


def studies():
    warm_up()
    unit, error = yardstick(*matbench("expt-gap")[:2])
    times, accuracies = [], []
    for name, arguments in STUDIES.items():
        seconds, megabytes, results = fit(name, *arguments)
        rows = results["rows"]["used"]
        times.append(
            {
                "Study": name,
                "Rows": rows,
                "Seconds": round(seconds),
                "R": round(seconds / unit, 2),
                "MB": round(megabytes),
            }
        )
        predictions = pd.read_csv(FOLDER / name / "predictions.csv")
        for kind, entry in results["models"].items():
            scores, tested = entry["scores"], entry["test_scores"]
            constant = 2 * (predictions[kind] - predictions["measured"]).abs().quantile(0.9)
            inside = predictions["measured"].between(
                predictions[f"{kind}_lower"], predictions[f"{kind}_upper"]
            )
            thirds = prediction_thirds(predictions[kind].to_numpy())
            accuracies.append(
                {
                    "Study": name,
                    "Model": kind + " ★" * (kind == results["recommended"]),
                    "MAE": scores["mae"],
                    "RMSE": scores["rmse"],
                    "Coverage": f"{scores['coverage']:.1%}",
                    "By thirds, zeros apart": ", ".join(f"{inside[t].mean():.1%}" for t in thirds),
                    "Width against constant": f"{scores['interval_width'] / constant - 1:+.0%}",
                    "Test RMSE": tested["rmse"] if tested else "",
                }
            )
    print_table(f"Whole studies; expt-gap's R is {unit:.1f} s, for an MAE of {error:.3f} eV", times)
    print_table("Their errors on held-out groups, and their 90% intervals", accuracies)


def tasks():
    """Task sizes of the default expt-gap study, and what they allow on many one-thread workers.

    Each task is timed alone, once for all of its folds.
    """
    problem, settings = pose_problem(open_table("expt-gap"), Options(), None), Settings()
    with cores(1):
        seconds = {
            kind: timed(partial(steps.fit_fold, problem, kind, settings, 0))[1] for kind in KINDS
        }
    total = 6 * sum(seconds.values())
    row = {**seconds, "All 24 fits": total, "Over the longest": total / max(seconds.values())}
    print_table("CPU-seconds of one fit in the expt-gap study", [row])


def wide_table(rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 500)).round(4)).add_prefix("x")
    law = np.sin(table["x0"]) + table["x1"] * table["x2"] + table["x3"].abs()
    return table.assign(y=law + rng.normal(0, 0.1, rows))


def scale():
    warm_up()
    table = matlens.read_table(LARGE)
    tenth = table.sample(len(table) // 10, random_state=0)
    tenth.to_csv(FOLDER / "tenth.csv", index=False)
    wide_table(2000).to_csv(FOLDER / "wide.csv", index=False)
    # A forest's time grows faster than its rows, so these are lower bounds on R.
    some = tenth[: len(tenth) // 4]
    unit = 4 * yardstick(some["composition"].tolist(), some["e_form"].to_numpy())[0]
    rows = []
    for name, path, target, own_unit in (
        ("13,275 formation energies", FOLDER / "tenth.csv", "e_form", unit),
        ("132,752 formation energies", LARGE, "e_form", 10 * unit),
        ("2,000 rows of 500 numbers", FOLDER / "wide.csv", "y", None),
    ):
        seconds, megabytes, results = fit(target, path, "--target", target, "--effort", "quick")
        errors = {f"MAE, {kind}": e["scores"]["mae"] for kind, e in results["models"].items()}
        ratio = round(seconds / own_unit, 2) if own_unit else ""
        rows.append(
            {"Table": name, "Seconds": round(seconds), "R": ratio, "MB": round(megabytes), **errors}
        )
    print_table(
        f"Quick studies; R is scaled from {len(some):,} rows, to {unit:.0f} s on the tenth",
        rows,
    )


def commands():
    fit("alloys", "example-alloys", "--effort", "quick")
    models = {kind: FOLDER / "alloys" / f"{kind}.matlens" for kind in KINDS}
    cases = {"--help": ["--help"]}
    cases |= {
        f"predict one formula, {kind}": ["predict", path, "GaAs"] for kind, path in models.items()
    }
    cases["explain one formula, compact"] = ["explain", models["compact"], "GaAs"]
    cases["predict 132,752 rows, ensemble"] = ["predict", models["ensemble"], LARGE]
    cases["featurize 132,752 rows"] = ["featurize", LARGE, "--out", FOLDER / "descriptors.csv"]
    unit = min(command("-c", "import sklearn.ensemble")[0] for _ in range(5))
    rows = []
    for name, arguments in cases.items():
        seconds = min(
            command("-m", "matlens", *arguments)[0] for _ in range(1 if LARGE in arguments else 3)
        )
        rows.append(
            {
                "Command": name,
                "Seconds": round(seconds, 2),
                "Against the import": f"{seconds / unit:.2f}×",
            }
        )
    print_table(f"Commands; `import sklearn.ensemble` takes {unit:.2f} s", rows)


def estimators():
    large = matlens.read_table(LARGE).sample(frac=1, random_state=0)
    wide = wide_table(2000)
    tables = {
        f"{n:,} rows": (large["composition"][:n], large["e_form"][:n])
        for n in (40, 300, 4600, len(large))
    }
    tables["2,000 × 500 numbers"] = wide.drop(columns="y"), wide["y"]
    rows = []
    for name in (kind.regressor for kind in KINDS.values()):
        estimator = getattr(matlens, name)(effort="quick", n_jobs=2).fit(*tables["40 rows"])
        times = {size: timed(lambda: estimator.fit(*table))[1] for size, table in tables.items()}  # noqa: B023
        rows.append({"Estimator": name, **{size: round(t, 2) for size, t in times.items()}})
    print_table("Seconds for one quick fit, in Python", rows)


if __name__ == "__main__":
    run_parts(studies=studies, tasks=tasks, scale=scale, commands=commands, estimators=estimators)
