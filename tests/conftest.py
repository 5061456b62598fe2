import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

_DATA = Path(os.environ["MATLENS_DATA"]).resolve() if os.environ.get("MATLENS_DATA") else None
if _DATA:
    # Tests change folder.
    os.environ["MATLENS_DATA"] = str(_DATA)


@pytest.fixture(scope="session")
def data_file():
    """The path of an outside data file; skips the test where it is absent."""

    def find(name):
        if _DATA is None or not (_DATA / name).exists():
            pytest.skip(f"needs {name} in the folder MATLENS_DATA")
        return _DATA / name

    return find
