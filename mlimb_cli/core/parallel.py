"""One level of parallel work.

Workers are threads, because NumPy, SciPy, pyarrow and scikit-learn's trees release the GIL and
threads neither copy the data nor import anything. Work is always cut the same way and BLAS keeps
to one thread, so the number of workers changes no result.
"""

import math
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import chain, islice
from typing import TypeVar

from mlimb_cli.errors import MlimbError

T = TypeVar("T")
R = TypeVar("R")

_CPU_QUOTA = "/sys/fs/cgroup/cpu.max"

_allowed: ContextVar[int | None] = ContextVar("jobs", default=None)


def available() -> int:
    """The number of workers that the calling code may start."""
    if allowed := _allowed.get():
        return allowed
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _container_quota())


@cache
def _container_quota() -> int:
    """The cores that a container may keep busy. joblib knows, but takes long to import."""
    try:
        with open(_CPU_QUOTA) as file:
            quota, period = map(int, file.read().split())
    except (OSError, ValueError):  # There is no such file, or the quota is "max".
        return sys.maxsize
    return math.ceil(quota / period)


@contextmanager
def limit(jobs: int | None) -> Iterator[None]:
    """Allow `jobs` workers inside the block. None or a negative number changes nothing."""
    token = _allowed.set(jobs if jobs and jobs > 0 else _allowed.get())
    try:
        yield
    finally:
        _allowed.reset(token)


def _within(jobs: int, function: Callable[[T], R], item: T) -> R:
    with limit(jobs):
        return function(item)


def imap(
    function: Callable[[T], R], items: Iterable[T], most: int | None = None, ahead: int = 2
) -> Iterator[R]:
    """Like `map`, on up to `most` threads, holding at most `ahead` items for each of them."""
    items = iter(items)
    first = list(islice(items, min(available(), most or available())))
    if len(first) < 2:
        yield from map(function, chain(first, items))
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    workers = len(first)
    share = available() // workers
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in chain(first, items):
            pending.append(pool.submit(_within, share, function, item))
            if len(pending) >= ahead * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        # Waiting here would make Ctrl-C hang until the running fits end.
        pool.shutdown(wait=False, cancel_futures=True)


def prefetched(items: Iterator[T]) -> Iterator[T]:
    """The same items, each made on another thread while the one before it is in use."""
    if available() < 2:
        yield from items
        return
    from concurrent.futures import ThreadPoolExecutor

    context = copy_context()

    def next_one() -> list[T]:
        return context.run(lambda: list(islice(items, 1)))

    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next_one)
        while made := coming.result():
            coming = pool.submit(next_one)
            yield made.pop()


def as_finished(function: Callable[[T], R], items: list[T], processes: bool = False) -> Iterator[R]:
    """Run long tasks and yield each result as soon as it exists."""
    from concurrent.futures import BrokenExecutor

    from joblib import Parallel, delayed

    workers = max(1, min(available(), len(items)))
    run = Parallel(
        workers,
        backend="loky" if processes else "threading",
        return_as="generator_unordered",
        batch_size=1,
    )
    # The tasks of a last round that is not full share the idle workers' cores.
    last = len(items) % workers
    shares = [available() // workers] * (len(items) - last) + [available() // max(1, last)] * last
    tasks = (delayed(_within)(n, function, item) for n, item in zip(shares, items, strict=True))
    try:
        yield from run(tasks)
    except BrokenExecutor:
        raise MlimbError(
            "a worker process was killed, perhaps for memory", "Try fewer --jobs."
        ) from None
