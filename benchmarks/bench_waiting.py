"""What a user waits for besides the fits. Parts: report, first_run, reading.

Every time is of the wall clock. The first two parts run matlens in processes of their own, so
PYTHONPATH can point them at another version.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import MATMINER_PYTHON, matbench, print_table, run_parts, timed

import matlens

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
DRAW = """
import pathlib, sys, time, matlens
study = matlens.load_study(sys.argv[1])
study.evidence.samples.matrix  # A fit has worked out the descriptors already.
start = time.perf_counter()
study.report.save(pathlib.Path(sys.argv[1]))
print(time.perf_counter() - start, len(study.figures))
"""
READ = """
import sys, timeit, pandas
assert pandas.__version__.startswith("2.")
print(min(timeit.repeat(lambda: pandas.read_csv(sys.argv[1]), number=1, repeat=2)))
"""


def python(*arguments, **variables):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)


def report():
    """The page, figures, tables and calculators of a study, with the imports that they need."""
    python("-m", "matlens", "fit", "steels", "--effort", "quick", "--out", FOLDER / "steels")
    runs = [python("-c", DRAW, FOLDER / "steels").stdout.split() for _ in range(3)]
    row = {"figures": int(runs[0][1]), "seconds": min(float(run[0]) for run in runs)}
    print_table("Drawing the steels' report", [row])


def first_run():
    """`matlens fit example` with no compiled kernels and no list of fonts, and then with both."""
    caches = {"NUMBA_CACHE_DIR": str(FOLDER / "kernels"), "MPLCONFIGDIR": str(FOLDER / "fonts")}
    fit = partial(python, "-m", "matlens", "fit", "example", "--out", **caches)
    first, second = (timed(partial(fit, FOLDER / name))[1] for name in ("first", "second"))
    row = {"first (s)": first, "second (s)": second, "extra (s)": first - second}
    print_table("The first study after installing", [row])


def csv_files():
    """Tables of about 100 MB: a block of rows, repeated."""
    random, rows = np.random.default_rng(0), 20_000
    numbers = pd.DataFrame(random.lognormal(2, 2, (rows, 20))).add_prefix("x")
    mixed = pd.DataFrame(
        {
            "formula": random.choice(matbench("expt-gap")[0], rows),
            "route": random.choice(["as cast", "annealed", "sintered in air", ""], rows),
            "temperature (K)": random.integers(4, 1500, rows),
            "gap (eV)": random.uniform(0, 6, rows).round(3),
            "doi": [f"10.1000/sample.{number}" for number in random.integers(10**6, size=rows)],
        }
    ).join(numbers.iloc[:, :3].round(4))
    notes = ["ground, pressed and fired", 'a 2" wafer', "single phase", "two lines,\nas typed"]
    for name, table in {
        "numbers, in full": numbers,
        "numbers, rounded": numbers.round(3),
        "formulas and text": mixed,
        "with quotes": mixed.assign(note=random.choice(notes, rows)),
    }.items():
        header, body = table.to_csv(index=False).split("\n", 1)
        path = FOLDER / "table.csv"
        path.write_text(f"{header}\n{body * round(1e8 / len(body))}", encoding="utf-8")
        yield name, path


def reading():
    rows = []
    for name, path in csv_files():
        ours, theirs = (
            timed(partial(read, path), 3)[1] for read in (matlens.read_table, pd.read_csv)
        )
        older = float(subprocess.check_output([MATMINER_PYTHON, "-c", READ, path]))
        times = {"ours (s)": ours, "pandas (s)": theirs, "pandas 2 (s)": older}
        rows.append({"table": name, **times, "ratio": ours / theirs, "to pandas 2": ours / older})
    print_table(f"Reading a 100 MB CSV, beside pandas {pd.__version__}", rows)


if __name__ == "__main__":
    run_parts(report=report, first_run=first_run, reading=reading)
