"""A symmetric eigendecomposition that lets other threads run.

SciPy's `eigh` holds the interpreter's lock, and NumPy's works in double precision at over twice
the cost. So we call the LAPACK routine that SciPy publishes for Cython, and ctypes frees the lock.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np

from mlimb_cli.core.matrices import Array


@cache
def _ssyevd() -> Any:
    from scipy.linalg import cython_lapack

    capsule, api = cython_lapack.__pyx_capi__["ssyevd"], ctypes.pythonapi
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", api)
    )
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 11)(pointer_of(capsule, name_of(capsule)))


def single_precision_eigh(a: Array) -> tuple[Array, Array]:
    """Ascending eigenvalues, and the eigenvectors as columns.

    Examples
    --------
    >>> single_precision_eigh(np.array([[2, 1], [1, 2]]))[0].round(4).tolist()
    [1.0, 3.0]
    """
    n = len(a)
    vectors, values = np.array(a, np.float32, order="F"), np.empty(n, np.float32)
    work, integer_work = np.empty(1 + 6 * n + 2 * n * n, np.float32), np.empty(3 + 5 * n, np.intc)
    # LAPACK takes everything by address.
    order, work_size, integer_size, status = (
        np.array([number], np.intc) for number in (n, len(work), len(integer_work), 0)
    )
    arrays = order, vectors, order, values, work, work_size, integer_work, integer_size, status
    _ssyevd()(b"V", b"L", *(array.ctypes.data for array in arrays))
    if status[0]:
        raise np.linalg.LinAlgError("the eigenvalues did not converge")
    return values, vectors
