"""Settings of the whole process that we must change while we work, and then put back."""

import csv
import os
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, redirect_stdout, suppress
from functools import cache
from typing import Any

from mlimb_cli.core import limits

Undo = Callable[[], object]


class Borrowed:
    """A context manager that changes a setting until the last of its users has left.

    If each thread saved and restored the setting by itself, one that came second would save the
    changed value, and restore it for good.
    """

    def __init__(self, change: Callable[[], Undo]) -> None:
        self._change = change
        self._lock = threading.RLock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._undo = self._change()
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._undo()


@cache
def _blas_libraries() -> Any:
    """Found once, since looking for them takes longer than scoring a row."""
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _limit_blas() -> Undo:
    if os.environ.get("OPENBLAS_NUM_THREADS") == "1":  # As the command sets it, to skip the search.
        return lambda: None
    return _blas_libraries().limit(limits=1).restore_original_limits


def _raise_field_limit() -> Undo:
    before = csv.field_size_limit(limits.LINE_BYTES)
    return lambda: csv.field_size_limit(before)


def _divert_stdout() -> Undo:
    stack = ExitStack()
    with suppress(OSError, ValueError, AttributeError):  # Either stream may be closed.
        sys.stdout.flush()
        original = os.dup(1)
        stack.callback(os.close, original)
        stack.callback(os.dup2, original, 1)
        os.dup2(2, 1)  # For compiled code.
    stack.enter_context(redirect_stdout(sys.stderr))
    return stack.close


# BLAS's threads spin while they wait, which is ruinous on the busy cores of `make -j`, and their
# number would change the last bits of a result.
serial_blas = Borrowed(_limit_blas)
long_csv_fields = Borrowed(_raise_field_limit)
stdout_on_stderr = Borrowed(_divert_stdout)  # What foreign code prints must not spoil our output.
