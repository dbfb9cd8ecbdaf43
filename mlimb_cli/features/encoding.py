"""Missing values and nominal attributes, as plain numbers."""

from collections.abc import Sequence

import numpy as np

from mlimb_cli.core.matrices import (
    Array,
    Matrix,
    csr,
    dense,
    entries,
    from_entries,
    is_number,
    is_sparse,
    mapped,
    pick_columns,
    stack,
    weighted_sums,
)
from mlimb_cli.data.schema import Attribute

_LEAST_SHARE = 0.005  # Rarer categories are left out of a neutral cell, to keep it sparse.


def level_counts(attributes: Sequence[Attribute]) -> Array:
    """The one-hot columns of each attribute: none for a number, or for a nominal of two values."""
    counts = np.array([len(attribute.values) for attribute in attributes], np.int64)
    return np.where(counts > 2, counts, 0)


def _first_columns(levels: Array) -> Array:
    """For each attribute that has levels, where its run starts among the one-hot columns."""
    counts = levels[levels > 0]
    return np.cumsum(counts) - counts


def level_shares(x: Matrix, levels: Array, weights: Array) -> Array:
    """Each category's share of its attribute's known cells, with the attributes end to end."""
    coded = np.flatnonzero(levels)
    by_column = x[:, coded].T.tocsr() if is_sparse(x) else x[:, coded].T
    shares = [np.empty(0)]
    for i, count in enumerate(levels[coded]):
        codes = dense(by_column[i : i + 1]).ravel()
        known = is_number(codes)
        totals = np.bincount(codes[known].astype(np.intp), weights[known], count)
        shares.append(totals / max(totals.sum(), 1e-300))
    return np.concatenate(shares)


def evened(levels: Array, shares: Array) -> Array:
    """Equal shares for the categories that occur, whose mixture is equally far from them all."""
    owner = np.repeat(np.arange(np.count_nonzero(levels)), levels[levels > 0])
    return (shares > 0) / np.maximum(np.bincount(owner, shares > 0), 1)[owner]


def means(x: Matrix, weights: Array) -> Array:
    """Of each column's known values."""
    missing = weighted_sums(x, weights, lambda values, _: ~is_number(values))
    total = weighted_sums(x, weights, lambda values, _: np.where(is_number(values), values, 0))
    return total / np.maximum(weights.sum() - missing, 1e-12)


def modes(levels: Array, shares: Array) -> list[int]:
    """The commonest category of each attribute that has levels."""
    return [int(run.argmax()) for run in np.split(shares, _first_columns(levels))[1:]]


def _filled(x: Matrix, fill: Array) -> Matrix:
    if is_number(x.data if is_sparse(x) else x).all():
        return x
    return mapped(x, lambda values, columns: np.where(is_number(values), values, fill[columns]))


def _neutral_cells(levels: Array, shares: Array) -> Matrix:
    """For each attribute that has levels, the mean of its one-hot columns in the training rows."""
    first = _first_columns(levels)
    cells = np.where(shares < _LEAST_SHARE, 0, shares)
    cells[first] = 1 - shares[first]
    owner = np.repeat(np.arange(len(first)), levels[levels > 0])
    return from_entries(owner, np.arange(len(cells)), cells, (len(first), len(cells)), sparse=True)


def _indicators(codes: Matrix, levels: Array, shares: Array | None, sparse: bool) -> Matrix:
    """The first column of an attribute says "not the first value". The distances are then those
    of one-hot coding, and a cell that a sparse row omits stays zero."""
    first = _first_columns(levels)
    neutral = None
    if shares is not None:
        if not shares[first].all():  # The first value is new too, and sparse cells leave it out.
            codes = dense(codes)

        def is_new(values: Array, columns: Array) -> Array:
            known = is_number(values)
            return ~known | (shares[first[columns] + np.where(known, values, 0).astype(int)] == 0)

        neutral = mapped(codes, is_new)
        codes = mapped(codes, lambda values, columns: np.where(is_new(values, columns), 0, values))
    rows, columns, values = entries(codes)
    indicators = from_entries(
        np.tile(rows, 2),
        np.concatenate([first[columns], first[columns] + values.astype(np.intp)]),
        np.ones(2 * len(rows)),
        (codes.shape[0], levels.sum()),
        sparse,
    )
    if shares is None or neutral is None or not neutral.sum():
        return indicators
    averages = csr(neutral, dtype=float) @ _neutral_cells(levels, shares)
    return indicators + (averages if sparse else dense(averages))


def encoded(x: Matrix, fill: Array, levels: Array, shares: Array | None) -> Matrix:
    """The columns without levels, then `levels[j]` one-hot columns for each of the others.

    A missing value takes its column's `fill`. But if the `shares` of the categories are given, one
    that is missing, or that no training row has, is neutral: a mixture of them all.
    """
    coded, plain = np.flatnonzero(levels), np.flatnonzero(levels == 0)
    if not len(coded):
        return _filled(x, fill)
    codes = pick_columns(x, coded)
    if shares is None:
        codes = _filled(codes, fill[coded])
    sparse = is_sparse(x) or levels.sum() > 8 * x.shape[1]
    indicators = _indicators(codes, levels, shares, sparse)
    return stack([_filled(pick_columns(x, plain), fill[plain]), indicators], axis=1)
