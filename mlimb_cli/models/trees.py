"""Decision trees: grown by scikit-learn, then pruned and exported to arrays here."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mlimb_cli.matrices import Array, Matrix, csr, is_sparse
from mlimb_cli.models.scorers import Trees

_CONFIDENCE = 0.25  # C4.5's default.


def tree_input(z: Matrix) -> Matrix:
    """The layout that scikit-learn's trees work on, made once for many trees."""
    if not is_sparse(z):
        return np.asfortranarray(z, np.float32)
    columns = z.astype(np.float32).tocsc()
    columns.indices, columns.indptr = (
        columns.indices.astype(np.int32),
        columns.indptr.astype(np.int32),
    )
    return columns


def exported(tree: Any, values: Matrix, inner: Array | None = None) -> Trees:
    """A fitted `tree_` with `values` for its leaves; only the `inner` nodes keep their children."""
    left, right = tree.children_left, tree.children_right
    kept = np.ones(tree.node_count, bool)
    if inner is None:
        inner = left >= 0
    else:
        for node in np.flatnonzero(left >= 0).tolist():
            kept[left[node]] = kept[right[node]] = kept[node] and inner[node]
    number = (np.cumsum(kept) - 1).astype(np.int32)
    values = csr(csr(values).multiply(~inner[:, None]))[kept].astype(np.float32)
    values.eliminate_zeros()
    return Trees(
        np.zeros(1, np.int32),
        np.where(inner, tree.feature, -1)[kept].astype(np.int32),
        tree.threshold[kept],
        number[left[kept]],
        number[right[kept]],
        values,
    )


def worth_splitting(tree: Any, shares: Array) -> Array:
    """C4.5's pessimistic pruning: a split stays if it lowers an upper bound on the errors."""
    from scipy.special import betaincinv

    weight = tree.weighted_n_node_samples
    rows = weight * tree.n_node_samples[0] / weight[0]
    errors = rows * (1 - shares.max(axis=1))
    bound = (rows * betaincinv(errors + 1, rows - errors, 1 - _CONFIDENCE)).tolist()
    left, right = tree.children_left.tolist(), tree.children_right.tolist()
    inner = np.zeros(tree.node_count, bool)
    for node in reversed(range(tree.node_count)):
        # C4.5 prefers the leaf unless the subtree is better by a tenth of an error.
        if (
            left[node] >= 0
            and (below := bound[left[node]] + bound[right[node]]) + 0.1 < bound[node]
        ):
            bound[node], inner[node] = below, True
    return inner


def grow(
    x: Matrix,
    classes: Array,
    weights: Array,
    outputs: Callable[[Array], Array],
    count: int,
    seed: int,
    min_leaf: int,
    max_features: str,
    prune: bool = False,
) -> Trees:
    """An entropy tree for classes in `range(count)`. `outputs` maps class shares to leaf values.

    `x` comes from `tree_input`. Rows of weight 0 take no part.
    """
    from sklearn.tree import DecisionTreeClassifier

    if not weights.any():
        classes, weights = np.zeros_like(classes), np.ones(len(classes))
    model = DecisionTreeClassifier(
        criterion="entropy",
        min_samples_leaf=min_leaf,
        max_features=None if max_features == "all" else max_features,
        random_state=seed,
    )
    tree = model.fit(x, classes, weights, check_input=False).tree_
    shares = np.zeros((tree.node_count, count))
    shares[:, model.classes_.astype(np.intp)] = tree.value[:, 0]
    return exported(tree, outputs(shares), worth_splitting(tree, shares) if prune else None)
