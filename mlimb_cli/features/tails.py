"""Columns with a heavy tail, or a sentinel such as 999999999, are replaced by normal scores.

Scaled by their deviation, the ordinary values of such a column would all be alike. Normal scores
keep their order, which is all that a tree asks for, and spread them evenly for a kernel.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, dense, entries, is_number, is_sparse, mapped
from mlimb_cli.core.storable import Storable, Vector, require
from mlimb_cli.data.schema import Attribute

_HEAVY = 6  # The deviation, over the median absolute deviation of the distinct values.
_LEAST_RATIO = 30  # In a sparse column, of the largest value to the smallest.
_SAMPLE_ROWS = 2000
_KNOTS = 129
_GAPS = 8


@dataclass(frozen=True, eq=False)
class Warp(Storable):
    """A rising, piecewise linear function of one column. It keeps 0 at 0, for sparse data."""

    column: int
    values: Vector
    scores: Vector

    def check(self, inputs: int) -> int:
        require(0 <= self.column < inputs, len(self.values) == len(self.scores) > 0)
        return inputs

    def __call__(self, cells: Array) -> Array:
        return np.where(is_number(cells), np.interp(cells, self.values, self.scores), np.nan)


def _fit_warp(column: int, cells: Array) -> Warp:
    distinct, counts = np.unique(cells[is_number(cells)], return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
    normal = NormalDist()
    # Knots lie evenly in the normal scores, and on both sides of the widest gaps, so that no
    # ordinary value is interpolated toward a sentinel.
    steps = np.linspace(normal.inv_cdf(ranks[0]), normal.inv_cdf(ranks[-1]), _KNOTS)
    even = np.searchsorted(ranks, [normal.cdf(step) for step in steps]).clip(max=len(ranks) - 1)
    gaps = np.argsort(np.diff(distinct))[-_GAPS:]
    knots = np.unique(np.concatenate([[0, len(ranks) - 1], even, gaps, gaps + 1]))
    scores = np.array([normal.inv_cdf(rank) for rank in ranks[knots]])
    return Warp(column, distinct[knots], scores - np.interp(0, distinct[knots], scores))


def _is_heavy(cells: Array) -> bool:
    """The spread of the distinct values is one that neither zeros nor a sentinel can move."""
    cells = cells[is_number(cells)]
    distinct = np.unique(cells[:: len(cells) // _SAMPLE_ROWS + 1])
    if len(distinct) < 2:
        distinct = np.unique(cells)
    if len(distinct) < 2:
        return False
    deviations = np.sort(np.abs(distinct - distinct[(len(distinct) - 1) // 2]))
    return bool(cells.std() > _HEAVY * deviations[len(deviations) // 2])


def _candidates(x: Matrix, attributes: Sequence[Attribute]) -> Array:
    """Looking at every column of a wide matrix would be slow, and most have only small counts."""
    measured = np.array([attribute.kind != "nominal" for attribute in attributes], bool)
    if x.shape[1] <= 100:
        return np.flatnonzero(measured)
    if is_sparse(x):
        _, columns, values = entries(x)
        sizes = np.where(is_number(values), np.abs(values), np.nan)
        largest, smallest = np.zeros(x.shape[1]), np.full(x.shape[1], np.inf)
        np.fmax.at(largest, columns, sizes)
        np.fmin.at(smallest, columns, sizes)
        mostly_zero = np.bincount(columns, minlength=x.shape[1]) <= x.shape[0] / 2
    else:
        sizes = np.abs(x)
        counted = is_number(x) & (x != 0)
        largest = sizes.max(axis=0, where=counted, initial=0)
        smallest = sizes.min(axis=0, where=counted, initial=np.inf)
        mostly_zero = np.count_nonzero(x, axis=0) <= x.shape[0] / 2
    return np.flatnonzero(measured & np.where(mostly_zero, largest / _LEAST_RATIO > smallest, True))


def fit_warps(x: Matrix, attributes: Sequence[Attribute]) -> tuple[Warp, ...]:
    """A warp for each column with a heavy tail.

    Examples
    --------
    >>> x = np.column_stack([np.arange(100.0), np.append(np.arange(99.0), 999999999)])
    >>> [warp.column for warp in fit_warps(x, [Attribute("plain"), Attribute("coded")])]
    [1]
    """
    candidates = _candidates(x, attributes)
    by_column = x[:, candidates].T.tocsr() if is_sparse(x) else None
    warps = []
    for i, j in enumerate(candidates.tolist()):
        cells = x[:, j] if by_column is None else dense(by_column[i : i + 1]).ravel()
        if _is_heavy(cells):
            warps.append(_fit_warp(j, cells))
    return tuple(warps)


def warped(x: Matrix, warps: Sequence[Warp]) -> Matrix:
    if not warps:
        return x
    if not is_sparse(x):
        x = x.copy()
        for warp in warps:
            x[:, warp.column] = warp(x[:, warp.column])
        return x
    x = mapped(x, lambda values, _: values).tocsc()
    for warp in warps:
        cells = slice(*x.indptr[warp.column : warp.column + 2])
        x.data[cells] = warp(x.data[cells])
    return x.tocsr()
