"""Extremely randomised trees on all labels at once, with out-of-bag scores."""

import numpy as np

from mlimb_cli import parallel, progress
from mlimb_cli.labels import UNKNOWN
from mlimb_cli.matrices import Array, csr, is_sparse, stack
from mlimb_cli.models.held_out import HeldOut, Targets
from mlimb_cli.models.scorers import Trees
from mlimb_cli.models.task import Task
from mlimb_cli.models.trees import exported, tree_input

TREES = 120
_OUT_OF_BAG = 3  # Each unit is left out of one tree in this many.
_SPLIT_TARGETS = 24  # With more labels, splits are chosen on this many random mixtures of them.


def forest(task: Task, targets: Targets, min_leaf: int, max_features: str | float) -> HeldOut:
    from sklearn.tree import ExtraTreeRegressor

    holdout = task.holdout
    x = tree_input(targets.z)
    by_row = csr(x) if is_sparse(x) else np.ascontiguousarray(x)
    scaled = targets.values * np.sqrt(targets.importance)
    mass = holdout.members.sum(axis=1)
    filled = np.where(task.y == UNKNOWN, targets.prior, task.y)
    positives = csr(holdout.members @ filled)

    def tree(number: int) -> tuple[Trees, Array, Array]:
        turn, slot = divmod(number, _OUT_OF_BAG)
        out = (task.rng(turn).permutation(holdout.size) % _OUT_OF_BAG == slot) & holdout.observed
        bag = holdout.trainable(out)
        bag |= not bag.any()
        y = scaled
        if y.shape[1] > _SPLIT_TARGETS:
            y = y @ task.rng(turn, slot).standard_normal((y.shape[1], _SPLIT_TARGETS))
        model = ExtraTreeRegressor(
            min_samples_leaf=min_leaf,
            max_features=None if max_features == "all" else max_features,
            random_state=task.seed(turn, slot),
        ).fit(x, y, targets.weights * bag, check_input=False)
        leaves, nodes = model.tree_.apply(by_row), model.tree_.node_count
        share = bag / np.maximum(np.bincount(leaves, mass * bag, nodes), 1e-300)[leaves]
        values = csr((share, (leaves, np.arange(holdout.size))), (nodes, holdout.size)) @ positives
        return exported(model.tree_, values / TREES), out, values[leaves[out]].toarray()

    scores = np.zeros(targets.values.shape, np.float32)
    trees = []
    for fitted, out, found in progress.track(
        parallel.imap(tree, range(TREES)), "Growing trees", TREES
    ):
        scores[out] += found * (_OUT_OF_BAG / TREES)
        trees.append(fitted)
    return HeldOut(Trees.combined(trees, stack([part.values for part in trees])), scores)
