"""Missing values and nominal attributes, as plain numbers."""

from collections.abc import Sequence

import numpy as np

from mlimb_cli.core.matrices import (
    Array,
    Matrix,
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


def level_counts(attributes: Sequence[Attribute]) -> Array:
    """The one-hot columns of each attribute: none for a number, or for a nominal of two values."""
    counts = np.array([len(attribute.values) for attribute in attributes], np.int64)
    return np.where(counts > 2, counts, 0)


def fill_values(x: Matrix, attributes: Sequence[Attribute], weights: Array) -> Array:
    """The mean of each numeric attribute, and the mode of each nominal one."""
    missing = weighted_sums(x, weights, lambda values, _: ~is_number(values))
    total = weighted_sums(x, weights, lambda values, _: np.where(is_number(values), values, 0))
    fill = total / np.maximum(weights.sum() - missing, 1e-12)

    nominal = np.array([attribute.kind == "nominal" for attribute in attributes], bool)
    fill[nominal] = fill[nominal] > 0.5  # The mode of a 0/1 column. Wider ones follow.
    coded = np.flatnonzero(level_counts(attributes))
    by_column = x[:, coded].T.tocsr() if is_sparse(x) else x[:, coded].T
    for i, j in enumerate(coded):
        codes = dense(by_column[i : i + 1]).ravel()
        known = is_number(codes)
        fill[j] = np.bincount(codes[known].astype(np.intp), weights[known], minlength=1).argmax()
    return fill


def filled(x: Matrix, fill: Array) -> Matrix:
    """`x` with each column's `fill` in place of what is missing or infinite."""
    if is_number(x.data if is_sparse(x) else x).all():
        return x
    return mapped(x, lambda values, columns: np.where(is_number(values), values, fill[columns]))


def one_hot(x: Matrix, levels: Array) -> Matrix:
    """The columns without levels, then `levels[j]` columns for each of the others.

    The first of those says "not the first value": the distances are those of one-hot coding, and
    a cell that a sparse row omits stays zero.
    """
    coded = np.flatnonzero(levels)
    if not len(coded):
        return x
    rows, columns, codes = entries(pick_columns(x, coded))
    first = (np.cumsum(levels[coded]) - levels[coded])[columns]
    indicators = from_entries(
        np.tile(rows, 2),
        np.concatenate([first, first + codes.astype(np.intp)]),
        np.ones(2 * len(rows)),
        (x.shape[0], levels.sum()),
        sparse=is_sparse(x) or levels.sum() > 8 * x.shape[1],
    )
    return stack([pick_columns(x, np.flatnonzero(levels == 0)), indicators], axis=1)
