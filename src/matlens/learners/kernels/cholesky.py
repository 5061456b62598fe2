"""LAPACK's Cholesky routines, in place and without the GIL, which SciPy's wrappers hold."""

import ctypes
from collections.abc import Callable

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg.lapack import dpotrs

_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)
_FACTOR, _INVERT = (
    _SIGNATURE(get_cython_function_address("scipy.linalg.cython_lapack", name))
    for name in ("dpotrf", "dpotri")
)


def factorise(matrix: np.ndarray) -> None:
    """Overwrite the upper triangle of a positive definite, C-ordered matrix with R of RᵀR."""
    _run(_FACTOR, matrix)


def invert(factor: np.ndarray) -> None:
    """Overwrite the result of `factorise` with the upper triangle of the matrix's inverse."""
    _run(_INVERT, factor)


def solve(factor: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The matrix's inverse times ``right``, given the result of `factorise`."""
    return np.asarray(dpotrs(factor.T, right, lower=True)[0])


def _run(routine: Callable[..., None], matrix: np.ndarray) -> None:
    size, failure = ctypes.byref(ctypes.c_int(len(matrix))), ctypes.c_int()
    routine(b"L", size, matrix.ctypes.data, size, ctypes.byref(failure))
    if failure.value:
        raise np.linalg.LinAlgError("The kernel matrix is not positive definite.")
