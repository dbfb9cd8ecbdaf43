"""Decision trees: grown by scikit-learn, then pruned and exported to arrays here."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, csr, is_sparse
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.learners.learner import Learner, fit_each
from mlimb_cli.learners.scorers import Scorer, Trees, side_by_side
from mlimb_cli.learners.task import Task

_CONFIDENCE = 0.25  # C4.5's default.
_LEAST_GAIN = 0.1  # C4.5 prefers a leaf unless the subtree is better by a tenth of an error.


@dataclass(frozen=True)
class Tree(Learner):
    """An entropy tree for each target, or for each multi-class problem."""

    min_leaf: int
    max_features: str
    prune: bool

    def fit(self, task: Task) -> Scorer:
        x = tree_input(task.z)

        def fit_target(j: int) -> Scorer:
            y = task.y[:, j : j + 1]
            weights = self.cell_weights(task, y)[:, 0]
            tree, shares, inner = self._grow(x, y[:, 0] == 1, 2, weights, task.seed(j))
            return exported(tree, shares[:, 1:], inner)

        return side_by_side(fit_each(fit_target, range(task.y.shape[1])))

    def fit_classes(self, task: Task, bounds: Array) -> Scorer:
        x = tree_input(task.z)

        def fit_problem(i: int) -> Scorer:
            one_hot = task.y[:, bounds[i] : bounds[i + 1]]
            classes, count = one_hot.argmax(axis=1), one_hot.shape[1]
            weights = np.where(one_hot[:, 0] == UNKNOWN, 0, task.weights)
            if self.class_weight == "balanced":
                weights = weights * weights.sum() / (count * np.bincount(classes, weights)[classes])
            return exported(*self._grow(x, classes, count, weights, task.seed(i)))

        return side_by_side(fit_each(fit_problem, range(len(bounds) - 1)))

    def _grow(
        self, x: Matrix, classes: Array, count: int, weights: Array, seed: int
    ) -> tuple[Any, Array, Array | None]:
        """scikit-learn's `tree_`, each node's share of each class, and the splits to keep."""
        from sklearn.tree import DecisionTreeClassifier

        if not weights.any():
            classes, weights = np.zeros_like(classes), np.ones(len(classes))
        model = DecisionTreeClassifier(
            criterion="entropy",
            min_samples_leaf=self.min_leaf,
            max_features=sklearn_max_features(self.max_features),
            random_state=seed,
        )
        tree = model.fit(x, classes, weights, check_input=False).tree_
        shares = np.zeros((tree.node_count, count))
        shares[:, model.classes_.astype(np.intp)] = tree.value[:, 0]
        return tree, shares, _worth_splitting(tree, shares) if self.prune else None


def sklearn_max_features(max_features: str) -> str | None:
    return None if max_features == "all" else max_features


def tree_input(z: Matrix) -> Matrix:
    """The layout that scikit-learn's trees work on, made once for many trees."""
    if not is_sparse(z):
        return np.asfortranarray(z, np.float32)
    columns = z.astype(np.float32).tocsc()
    columns.indices = columns.indices.astype(np.int32)
    columns.indptr = columns.indptr.astype(np.int32)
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
    renumbered = (np.cumsum(kept) - 1).astype(np.int32)
    leaf_values = csr(csr(values).multiply(~inner[:, None]))[kept].astype(np.float32)
    leaf_values.eliminate_zeros()
    return Trees(
        roots=np.zeros(1, np.int32),
        feature=np.where(inner, tree.feature, -1)[kept].astype(np.int32),
        threshold=tree.threshold[kept],
        left=renumbered[left[kept]],
        right=renumbered[right[kept]],
        values=leaf_values,
    )


def _worth_splitting(tree: Any, shares: Array) -> Array:
    """Pessimistic pruning (Quinlan 1993): a split stays if it lowers a bound on the errors.

    For a leaf with e errors in n rows, the bound is n times the upper Clopper-Pearson limit of the
    error rate, which is the quantile 1 - confidence of Beta(e + 1, n - e).
    """
    from scipy.special import betaincinv

    weight = tree.weighted_n_node_samples
    rows = weight * tree.n_node_samples[0] / weight[0]
    errors = rows * (1 - shares.max(axis=1))
    bound = (rows * betaincinv(errors + 1, rows - errors, 1 - _CONFIDENCE)).tolist()
    left, right = tree.children_left.tolist(), tree.children_right.tolist()
    inner = np.zeros(tree.node_count, bool)
    for node in reversed(range(tree.node_count)):  # Children come after their parents.
        if left[node] < 0:
            continue
        subtree_bound = bound[left[node]] + bound[right[node]]
        if subtree_bound + _LEAST_GAIN < bound[node]:
            bound[node], inner[node] = subtree_bound, True
    return inner
