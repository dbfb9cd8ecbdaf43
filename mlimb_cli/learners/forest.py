"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006) on all labels at once.

Each tree leaves out a third of the groups, which gives out-of-bag scores at no further cost.
"""

from dataclasses import dataclass

import numpy as np

from mlimb_cli.core import parallel, progress
from mlimb_cli.core.matrices import Array, Matrix, csr, is_sparse, stack
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.learners.calibration import Regressor
from mlimb_cli.learners.learner import Member
from mlimb_cli.learners.scorers import Trees
from mlimb_cli.learners.targets import Targets
from mlimb_cli.learners.task import Task
from mlimb_cli.learners.trees import exported, sklearn_max_features, tree_input
from mlimb_cli.learners.validation import Validated

_ROUNDS = 40
_TREES_PER_ROUND = 3  # Each unit is out of the bag for one of a round's trees.
_TREES = _ROUNDS * _TREES_PER_ROUND
_SPLIT_TARGETS = 24  # With more labels, splits are chosen on this many random mixtures of them.
_MOST_WORK = 2e6  # In a blend, this bounds rows times depth times the features tried at a split.


@dataclass(frozen=True)
class Forest(Regressor):
    min_leaf: int
    max_features: str

    def members(self, task: Task) -> dict[str, Member]:
        rows, width = task.z.shape
        affordable = rows * np.sqrt(width) * np.log2(rows + 1) <= _MOST_WORK
        return {"forest": self._grow} if affordable else {}

    def regress(self, task: Task) -> Validated:
        return self._grow(task, Targets(task))

    def _grow(self, task: Task, targets: Targets) -> Validated:
        from sklearn.tree import ExtraTreeRegressor

        holdout = task.holdout
        by_column = tree_input(targets.z)
        by_row = csr(by_column) if is_sparse(by_column) else np.ascontiguousarray(by_column)
        standardised = targets.values * np.sqrt(targets.importance)
        unit_weights = holdout.members.sum(axis=1)
        positives = csr(holdout.members @ np.where(task.y == UNKNOWN, targets.prior, task.y))

        def leaf_means(leaves: Array, nodes: int, bag: Array) -> Matrix:
            """Nodes by labels: the share of positives among the bag's units in each leaf."""
            leaf_weights = np.maximum(np.bincount(leaves, unit_weights * bag, nodes), 1e-300)
            shares = np.where(bag, 1 / leaf_weights[leaves], 0)
            return csr((shares, (leaves, np.arange(len(bag)))), (nodes, len(bag))) @ positives

        def grow_tree(number: int) -> tuple[Trees, Array, Array]:
            turn, place = divmod(number, _TREES_PER_ROUND)
            dealt = holdout.shuffled_groups(task.rng(turn)) % _TREES_PER_ROUND
            out_of_bag = (dealt == place) & holdout.observed
            bag = holdout.trainable(out_of_bag)
            if not bag.any():
                bag[:] = True
            y = standardised
            if y.shape[1] > _SPLIT_TARGETS:
                y = y @ task.rng(turn, place).standard_normal((y.shape[1], _SPLIT_TARGETS))
            model = ExtraTreeRegressor(
                min_samples_leaf=self.min_leaf,
                max_features=sklearn_max_features(self.max_features),
                random_state=task.seed(turn, place),
            )
            tree = model.fit(by_column, y, targets.weights * bag, check_input=False).tree_
            leaves = tree.apply(by_row)
            means = leaf_means(leaves, tree.node_count, bag)
            return exported(tree, means / _TREES), out_of_bag, means[leaves[out_of_bag]].toarray()

        scores = np.zeros(targets.values.shape, np.float32)
        trees = []
        grown = parallel.imap(grow_tree, range(_TREES))
        for tree, out_of_bag, found in progress.track(grown, "Growing trees", _TREES):
            scores[out_of_bag] += found * (1 / _ROUNDS)
            trees.append(tree)
        return Validated(Trees.combined(trees, stack([tree.values for tree in trees])), scores)
