import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from matlens.cli.main import run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

_DATA = Path(os.environ["MATLENS_DATA"]).resolve() if os.environ.get("MATLENS_DATA") else None
if _DATA:
    # Tests change folder.
    os.environ["MATLENS_DATA"] = str(_DATA)


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    """As in the public functions. Threads of BLAS would fight with the other test process."""
    import scipy.linalg  # noqa: F401  (its own BLAS must be loaded to be limited)

    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def data_file():
    """The path of an outside data file; skips the test where it is absent."""

    def find(name):
        if _DATA is None or not (_DATA / name).exists():
            pytest.skip(f"needs {name} in the folder MATLENS_DATA")
        return _DATA / name

    return find


@pytest.fixture(scope="session")
def perovskites():
    """Made-up oxides whose ``gap (eV)`` follows a known law of composition and temperature."""
    rng = np.random.default_rng(0)
    first = {"Ca": 0.0, "Sr": 0.3, "Ba": 0.6, "La": 1.0, "Y": 0.8, "Mg": -0.2}
    second = {"Ti": 3.0, "Zr": 4.5, "Mn": 1.0, "Fe": 1.5, "Sn": 2.5, "Hf": 5.0}
    rows = [
        (f"{a}{b}O3", kelvin, first[a] + second[b] - kelvin / 1000 + rng.normal(0, 0.03))
        for a in first
        for b in second
        for kelvin in rng.integers(50, 600, 2).tolist()
    ]
    return pd.DataFrame(rows, columns=["formula", "temperature (K)", "gap (eV)"]).round(4)


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder; gives its status, output and messages."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        capfd.readouterr()
        status = run([str(argument) for argument in arguments])
        return (status, *capfd.readouterr())

    return command
