"""Operations on a feature matrix, which is a NumPy array or a SciPy CSR array.

SciPy is imported on use, so that dense work never pays for it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any

BLOCK_CELLS = 1 << 21


def is_sparse(x: Matrix) -> bool:
    return not isinstance(x, np.ndarray)


def is_number(values: Array) -> Array:
    """False for NaN, and for values so large that they stand for infinity and cannot be squared."""
    return (values < 1e100) & (values > -1e100)


def csr(*args: Any, **kwargs: Any) -> Matrix:
    from scipy.sparse import csr_array

    return csr_array(*args, **kwargs)


def dense(x: Matrix) -> Array:
    return x.toarray() if is_sparse(x) else x


def stored_like(x: Matrix, model: Matrix) -> Matrix:
    return csr(x) if is_sparse(model) else dense(x)


def for_foreign_code(x: Matrix, takes_sparse: bool = False) -> Matrix:
    """A copy that is a NumPy array if that fits, and otherwise SciPy's older kind of matrix."""
    if not is_sparse(x):
        return np.array(x, float)
    if not takes_sparse and x.shape[0] * x.shape[1] <= 16 * BLOCK_CELLS:
        return x.astype(float).toarray()
    from scipy.sparse import csr_matrix

    places = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    return csr_matrix((x.data.astype(float), *places), x.shape)


def stack(blocks: Sequence[Matrix], axis: int = 0) -> Matrix:
    """Concatenate; the result is sparse if any block is."""
    if len(blocks) == 1:
        return blocks[0]
    if not any(map(is_sparse, blocks)):
        return np.concatenate(blocks, axis=axis)
    from scipy.sparse import hstack, vstack

    return (hstack if axis else vstack)([csr(block) for block in blocks], format="csr")


def pick_columns(x: Matrix, columns: Sequence[int] | Array) -> Matrix:
    """`x[:, columns]`, without a copy when that is all of `x`."""
    columns = np.asarray(columns, dtype=np.intp)
    if np.array_equal(columns, np.arange(x.shape[1])):
        return x
    return x[:, columns] if is_sparse(x) else x.take(columns, axis=1)


def placed(x: Matrix, columns: Array, width: int) -> Matrix:
    """The columns of `x` at the given places, among columns of zeros."""
    if np.array_equal(columns, np.arange(width)):
        return x
    if is_sparse(x):
        return csr((x.data, columns[x.indices], x.indptr), (x.shape[0], width)).sorted_indices()
    wider = np.zeros((len(x), width), x.dtype)
    wider[:, columns] = x
    return wider


def entries(x: Matrix) -> tuple[Array, Array, Array]:
    """Row, column and value of each cell that is not zero, row by row."""
    if not is_sparse(x):
        rows, columns = np.nonzero(x)
        return rows, columns, x[rows, columns]
    x = x if x.has_sorted_indices else x.sorted_indices()
    rows = np.repeat(np.arange(x.shape[0]), np.diff(x.indptr))
    kept = x.data != 0
    return rows[kept], x.indices[kept], x.data[kept]


def from_entries(
    rows: Array, columns: Array, values: Array, shape: tuple[int, int], sparse: bool
) -> Matrix:
    if not sparse:
        x = np.zeros(shape)
        x[rows, columns] = values
        return x
    # scikit-learn takes only 32-bit indices.
    x = csr((values, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)
    x.eliminate_zeros()
    return x


def mapped(x: Matrix, function: Callable[[Array, Any], Array]) -> Matrix:
    """`function(values, columns)` on the stored cells, so it must leave zero at zero."""
    if is_sparse(x):
        return csr((function(x.data, x.indices), x.indices, x.indptr), shape=x.shape)
    return function(x, slice(None))


def weighted_sums(x: Matrix, weights: Array, function: Callable[[Array, Any], Array]) -> Array:
    """For each column, the sum of `mapped(x, function)` over the weighted rows."""
    sums = np.zeros(x.shape[1])
    for span in spans(x.shape[0], row_width(x), 1 << 18):
        sums += weights[span] @ mapped(x[span], lambda v, at: function(v, at).astype(float))
    return sums


def spans(count: int, width: int, cells: int = BLOCK_CELLS) -> Iterator[slice]:
    """Cut `count` rows of `width` cells into blocks of about `cells` cells."""
    step = max(1, cells // max(1, width))
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def row_width(x: Matrix) -> int:
    """The number of cells stored for an average row."""
    return x.nnz // max(1, x.shape[0]) + 1 if is_sparse(x) else x.shape[1]


def ranges(starts: Array, counts: Array, step: int = 1) -> Array:
    """The concatenation of `start + step * arange(count)` for each pair."""
    before = np.cumsum(counts) - counts
    return np.repeat(starts - step * before, counts) + np.arange(0, step * counts.sum(), step)


def padded(x: Matrix, filler: float, values: Array | None = None) -> Array:
    """A sparse matrix's stored cells, or `values` for them, moved to the left of their rows."""
    values, sizes = x.data if values is None else values, np.diff(x.indptr)
    cells = np.full((len(sizes), max(1, sizes.max(initial=0))), filler, values.dtype)
    cells[np.arange(cells.shape[1]) < sizes[:, None]] = values
    return cells


def run_starts(ordered: Array) -> Array:
    """Where each run of equal values starts."""
    return np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]])[: len(ordered)])


def factorize(keys: Array) -> tuple[Array, Array]:
    """The distinct keys in order, and each key's position among them.

    Quicker and leaner than `np.unique(return_inverse=True)`, which needs an argsort.
    """
    ordered = np.sort(keys, axis=None)
    distinct = ordered[run_starts(ordered)]
    return distinct, np.searchsorted(distinct, keys)


def rows_holding(values: Array, column: Array) -> Array:
    """For each value, a row of `column` from which to copy it in its own type; -1 if none has."""
    distinct, first = np.unique(column, return_index=True)
    at = np.searchsorted(distinct, values).clip(max=len(distinct) - 1)
    both_missing = (values != values) & (distinct[at] != distinct[at])
    return np.where((distinct[at] == values) | both_missing, first[at], -1)


def squared_norms(x: Matrix) -> Array:
    return x.multiply(x).sum(axis=1) if is_sparse(x) else np.einsum("ij,ij->i", x, x)


def with_unit_rows(x: Matrix) -> Matrix:
    """A sparse matrix with each row that is not zero brought to length 1."""
    lengths = np.sqrt(mapped(x, lambda values, _: values**2).sum(axis=1))
    factors = np.repeat(1 / np.maximum(lengths, 1e-12), np.diff(x.indptr))
    return mapped(x, lambda values, _: values * factors)


def transposed(x: Matrix) -> Matrix:
    """`x.T` in the form that makes `other @ x.T` quickest, dense unless that would be large."""
    if is_sparse(x) and x.shape[0] * x.shape[1] > 16 * BLOCK_CELLS:
        return x.T.tocsr()
    return np.ascontiguousarray(dense(x).T)


def filled_by(blocks: Iterable[Array], shape: tuple[int, int]) -> Array:
    """Dense blocks of rows as one array, without ever holding them twice."""
    x, done = np.empty(shape), 0
    for block in blocks:
        x[done : done + len(block)] = block
        done += len(block)
    return x
