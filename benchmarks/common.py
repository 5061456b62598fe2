"""What the benchmarks share: timing, printing, the MatBench folds and the matminer peer."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from matlens.papers.equation_recipe import matbench_folds
from matlens.parallel import cores
from matlens.tables.datasets.catalogue import load_dataset

HERE = Path(__file__).resolve().parent
MATMINER_PYTHON = os.environ.get("MATMINER_PYTHON", HERE.parent / ".venv-matminer/bin/python")
# The peers that need torch. BayBE refuses unknown variables that start with its name.
PEER_PYTHON = os.environ.get("PEER_PYTHON", HERE.parent / ".venv-baybe/bin/python")


def timed(function, repeats=1, clock=time.perf_counter):
    """The result of ``function()`` and its shortest time in seconds."""
    times = []
    for _ in range(repeats):
        start = clock()
        result = function()
        times.append(clock() - start)
    return result, min(times)


def print_table(title, rows):
    """Print dictionaries as a Markdown table."""
    headers = list(dict.fromkeys(key for row in rows for key in row))
    lines = [headers, ["---"] * len(headers), *([row.get(h, "") for h in headers] for row in rows)]
    print(f"\n### {title}\n")
    for line in lines:
        cells = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in line)
        print(f"| {' | '.join(cells)} |", flush=True)


def print_reproduction(reproduce):
    """Run a paper's recipe on all cores, and print its tables and its time."""
    with cores(None):
        result, seconds = timed(reproduce)
    for comparison in result.comparisons:
        print_table(comparison.title, comparison.table.to_dict("records"))
        print(f"\n{comparison.note}")
    print(f"\nThe whole reproduction took {seconds:.0f} s.")


def run_parts(**parts):
    """Run the parts named on the command line, or all."""
    for name in sys.argv[1:] or parts:
        parts[name]()


def matbench(name):
    """A MatBench task's formulas, target and five official (train, test) folds."""
    frame, dataset = load_dataset(name)
    formulas, y = frame[dataset.formula].to_numpy(object), frame[dataset.target].to_numpy(float)
    return formulas, y, matbench_folds(y)


def magpie(formulas, jobs=1):
    """matminer's Magpie features, and the seconds that parsing and featurising took."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "formulas.txt"
        path.write_text("\n".join(formulas))
        command = [MATMINER_PYTHON, HERE / "magpie_peer.py", path, str(jobs)]
        seconds = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        return np.load(path.with_suffix(".npy")), seconds
