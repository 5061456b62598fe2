"""A place for compiled code when the install is read-only."""

import os
import sys
from pathlib import Path


def ensure_cache_folder() -> None:
    """Numba caches beside the source, or else under the user's home; with neither it fails.

    A container with no home then gets a private folder that lasts as long as the process.
    """
    home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~"))  # noqa: PTH111
    if "NUMBA_CACHE_DIR" in os.environ or any(
        os.access(folder, os.W_OK) for folder in (Path(__file__).parent, home)
    ):
        return
    import atexit
    import shutil
    import tempfile

    folder = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="matlens-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    if "numba" in sys.modules:
        sys.modules["numba"].config.CACHE_DIR = folder
