"""Compiling kernels with numba, and caching them for exactly as long as their source stands."""

import atexit
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"^from matlens\b([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """``numba.njit``, cached, without the GIL, and dividing by zero as NumPy does.

    numba compiles callees and constants into a kernel, but looks only at the kernel's own file
    for changes. So the cache's folder is named after all the source that the file imports.
    """
    # numba compiles its own routines, such as np.empty, again for each new set of options.
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}

    def decorate(function: Callable[..., Any]) -> Any:
        config: Any = numba.config
        usual = config.CACHE_DIR
        digest = _source_digest(Path(function.__code__.co_filename))
        config.CACHE_DIR = str(_cache_folder() / digest)
        try:
            return numba.njit(cache=True, **options)(function)
        finally:
            config.CACHE_DIR = usual

    return decorate


@cache
def _source_digest(file: Path) -> str:
    files = [file]
    for known in files:
        files += [imported for imported in _imported_files(known) if imported not in files]
    return hashlib.sha256(b"".join(known.read_bytes() for known in files)).hexdigest()[:16]


@cache
def _imported_files(file: Path) -> list[Path]:
    modules = []
    for parent, names in _IMPORT.findall(file.read_bytes()):
        module = _PACKAGE.joinpath(*parent.decode().split("."))
        modules += [module, *(module / name for name in re.findall(r"\w+", names.decode()))]
    return [path for module in modules if (path := module.with_suffix(".py")).is_file()]


@cache
def _cache_folder() -> Path:
    """The first place that can be written. A container with none compiles in every run."""
    user = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    for parent in (os.environ.get("NUMBA_CACHE_DIR") or str(_PACKAGE / "__pycache__"), user):
        folder = Path(parent, "matlens-kernels")
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            continue
        if os.access(folder, os.W_OK):
            return folder
    folder = Path(tempfile.mkdtemp(prefix="matlens-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
