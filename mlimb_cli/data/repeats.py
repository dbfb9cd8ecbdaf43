"""Rows with equal features: copies of one another, or equal by chance?"""

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, dense, is_sparse


def distinct_in_order(keys: Array) -> tuple[Array, Array]:
    """The first row of each distinct key, ascending, and each row's position among those.

    Examples
    --------
    >>> [part.tolist() for part in distinct_in_order(np.array([7, 3, 7]))]
    [[0, 1], [0, 1, 0]]
    """
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.sort(first), np.argsort(np.argsort(first))[inverse]


def repeats_are_chance(x: Matrix, distinct: Array) -> bool:
    """Whether the features take so few values that independent rows would often coincide.

    Independent columns with a total entropy H give about exp(H) likely rows. Repeats are chance
    if that is under ten times the number of rows. `distinct` lists one row of each kind.
    """
    entropy, enough = 0.0, np.log(10 * x.shape[0])
    columns = x[distinct].T.tocsr() if is_sparse(x) else x.T
    order = np.argsort(-np.diff(columns.indptr)) if is_sparse(x) else np.arange(x.shape[1])
    for j in order:
        values = dense(columns[[j]]).ravel() if is_sparse(x) else columns[j, distinct]
        shares = np.unique(values, return_counts=True)[1] / len(distinct)
        entropy -= float(shares @ np.log(shares))
        if entropy > enough:
            return False
    return True
