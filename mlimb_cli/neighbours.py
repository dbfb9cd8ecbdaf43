"""The one nearest-neighbour search: exact, Euclidean, in blocks; ties go to the earlier row."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from mlimb_cli import parallel, progress
from mlimb_cli.matrices import (
    Array,
    Matrix,
    dense,
    digest,
    is_sparse,
    spans,
    squared_norms,
    transposed,
)

_remembered: list[dict[str, Array]] = []
_MOST_REMEMBERED = 16


@contextmanager
def remembering() -> Iterator[None]:
    """Inside the block, a search that was just made is not made again."""
    _remembered.append({})
    try:
        yield
    finally:
        _remembered.pop()


def nearest(points: Matrix, k: int, queries: Matrix | None = None) -> Array:
    """For each query, the rows of its k nearest points, nearest first; fewer if fewer exist.

    Without queries, each point is a query and is not its own neighbour.
    """
    k = min(k, points.shape[0] - (queries is None))
    if k < 1:
        return np.empty(((points if queries is None else queries).shape[0], 0), np.intp)
    memory = next(iter(_remembered), None)
    if memory is None:
        return _search(points, k, queries)
    key = digest(points, str(k), "" if queries is None else queries)
    if (found := memory.get(key)) is None:
        found = memory[key] = _search(points, k, queries)
        for old in list(memory)[:-_MOST_REMEMBERED]:
            with suppress(KeyError):
                del memory[old]
    return found


def _is_exact_in_single_precision(x: Matrix) -> bool:
    values = x.data if is_sparse(x) else x
    return bool((values == np.rint(values)).all() and squared_norms(x).max(initial=0) < 1 << 20)


def _search(points: Matrix, k: int, queries: Matrix | None) -> Array:
    own = queries is None
    queries = points if queries is None else queries
    exact = _is_exact_in_single_precision(points) and _is_exact_in_single_precision(queries)
    dtype = np.float32 if exact else np.float64
    if not exact and not is_sparse(points) and not is_sparse(queries):
        # Far from the origin, the products below would lose the differences between rows.
        middle = np.median(points[:: len(points) // 1000 + 1], axis=0)
        points = points - middle
        queries = points if own else queries - middle
    count = points.shape[0]
    norms = squared_norms(points).astype(dtype)
    # Distances that differ only by rounding are ties.
    grain = (
        0.5
        if exact
        else 2.0 ** np.floor(np.log2(max(float(np.median(norms.astype(float))), 1e-200)) - 36)
    )
    product = transposed(points.astype(dtype) * dtype(-2))
    lanes = max(1, min(64, count // (8 * k)))

    def block(span: slice) -> Array:
        # Squared distances, less each query's own norm, which does not change their order.
        distances = dense(queries[span].astype(dtype, copy=False) @ product)
        distances += norms
        rows = np.arange(len(distances))
        if own:
            distances[rows, rows + span.start] = np.inf
        # The k-th smallest of some groups' minima bounds the k-th smallest distance from above,
        # and is far cheaper to find.
        groups = distances[:, : count - count % lanes].reshape(len(rows), lanes, -1)
        bound = np.partition(groups.min(axis=1), k - 1, axis=1)[:, k - 1 : k]
        close = np.flatnonzero(distances <= bound + dtype(grain))
        query, point = np.divmod(close, count)
        order = np.lexsort((np.rint(distances.ravel()[close] / grain), query))
        return point[order][np.searchsorted(query, rows)[:, None] + np.arange(k)]

    blocks = list(spans(queries.shape[0], count, max(1 << 20, 32 * count)))
    found = progress.track(parallel.imap(block, blocks), "Finding neighbours", len(blocks))
    return np.concatenate([np.empty((0, k), np.intp), *found])
