"""The one nearest-neighbour search: exact, Euclidean, in blocks; ties go to the earlier row."""

import numpy as np

from mlimb_cli.core import parallel, progress
from mlimb_cli.core.matrices import (
    Array,
    Matrix,
    dense,
    is_sparse,
    spans,
    squared_norms,
    transposed,
)

_LARGEST_GROUP = 64


def nearest(points: Matrix, k: int, queries: Matrix | None = None) -> Array:
    """For each query, the rows of its k nearest points, nearest first; fewer if fewer exist.

    Without `queries`, each point is a query and is not its own neighbour.

    Examples
    --------
    >>> nearest(np.array([[0.0], [1.0], [5.0]]), 1).tolist()
    [[1], [0], [1]]
    """
    among_themselves = queries is None
    queries = points if queries is None else queries
    count = points.shape[0]
    k = min(k, count - 1 if among_themselves else count)
    if k < 1:
        return np.empty((queries.shape[0], 0), np.intp)

    exact = _is_exact_in_single_precision(points) and _is_exact_in_single_precision(queries)
    dtype = np.float32 if exact else np.float64
    if not exact and not is_sparse(points) and not is_sparse(queries):
        # Far from the origin, the products below would lose the differences between rows.
        middle = np.median(points[:: count // 1000 + 1], axis=0)
        points = points - middle
        queries = points if among_themselves else queries - middle
    norms = squared_norms(points).astype(dtype)
    resolution = 0.5 if exact else _resolution(norms)
    minus_twice_points = transposed(points.astype(dtype) * dtype(-2))

    def search(span: slice) -> Array:
        # |q - p|^2 = |q|^2 - 2 q.p + |p|^2, and the first term does not change the order.
        distances = dense(queries[span].astype(dtype, copy=False) @ minus_twice_points)
        distances += norms
        if among_themselves:
            rows = np.arange(len(distances))
            distances[rows, rows + span.start] = np.inf
        return _smallest(distances, k, resolution)

    blocks = list(spans(queries.shape[0], count, max(1 << 20, 32 * count)))
    found = progress.track(parallel.imap(search, blocks), "Finding neighbours", len(blocks))
    return np.concatenate([np.empty((0, k), np.intp), *found])


def _is_exact_in_single_precision(x: Matrix) -> bool:
    values = x.data if is_sparse(x) else x
    return bool((values == np.rint(values)).all() and squared_norms(x).max(initial=0) < 1 << 20)


def _resolution(norms: Array) -> float:
    """Squared distances that are closer than this differ only by rounding, and so are ties."""
    typical = max(float(np.median(norms.astype(float))), 1e-200)
    return 2.0 ** np.floor(np.log2(typical) - 36)


def _smallest(distances: Array, k: int, resolution: float) -> Array:
    """The columns of each row's k smallest distances, in order."""
    rows, count = distances.shape
    # The k-th smallest among the minima of small groups bounds the k-th smallest distance from
    # above, and is far cheaper to find. Only what lies below that bound is sorted.
    group_size = max(1, min(_LARGEST_GROUP, count // (8 * k)))
    groups = distances[:, : count - count % group_size].reshape(rows, group_size, -1)
    bound = np.partition(groups.min(axis=1), k - 1, axis=1)[:, k - 1 : k]
    close = np.flatnonzero(distances <= bound + distances.dtype.type(resolution))
    row, column = np.divmod(close, count)
    order = np.lexsort((np.rint(distances.ravel()[close] / resolution), row))
    first_of_row = np.searchsorted(row, np.arange(rows))
    return column[order][first_of_row[:, None] + np.arange(k)]
