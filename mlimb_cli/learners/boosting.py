"""Gradient-boosted trees, one ensemble for each label: grown by scikit-learn, exported here.

They find the interactions in a large table that a kernel on a few landmarks cannot.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlimb_cli.core import parallel, progress
from mlimb_cli.core.matrices import Array, csr, dense, is_sparse, pick_columns
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.learners.calibration import Regressor
from mlimb_cli.learners.learner import Member
from mlimb_cli.learners.ridge.regression import LARGEST_SYSTEM
from mlimb_cli.learners.scorers import Trees
from mlimb_cli.learners.task import Task
from mlimb_cli.learners.validation import Validated

_FOLDS = 3
_ROUNDS = 80
_LEARNING_RATE = 0.12
_MOST_COLUMNS = 300
_FEWEST_POSITIVES = 5  # A label with fewer in a fold gets no trees.
_MOST_ROWS = 200_000  # For one ensemble. Beyond that, the commoner class is thinned.
_ROWS_PER_LABEL = 150  # In a blend. With fewer, the other members do as well in far less time.


def _columns(task: Task) -> Array:
    """Trees need dense columns, so of a wide sparse matrix they get the fullest."""
    if not is_sparse(task.z):
        return np.arange(task.z.shape[1])
    filled = np.bincount(task.z.indices, minlength=task.z.shape[1])
    return np.sort(np.argsort(-filled, kind="stable")[:_MOST_COLUMNS])


def _thinned(positive: Array, weights: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Some rows, with weights that make up for the rest."""
    sizes = np.bincount(positive, minlength=2)
    room = np.maximum(_MOST_ROWS - sizes[::-1], _MOST_ROWS / 2)
    share = np.minimum(room / sizes, 1)[positive.astype(np.intp)]
    rows = np.flatnonzero(rng.random(len(share)) < share)
    return rows, weights[rows] / share[rows]


def _exported(nodes: Any, columns: Array, label: int, labels: int, share: float) -> Trees:
    leaves = np.flatnonzero(nodes["is_leaf"])
    values = share * nodes["value"][leaves], (leaves, np.full(len(leaves), label))
    return Trees(
        np.zeros(1, np.int32),
        np.where(nodes["is_leaf"], -1, columns[nodes["feature_idx"]]).astype(np.int32),
        nodes["num_threshold"].copy(),
        nodes["left"].astype(np.int32),
        nodes["right"].astype(np.int32),
        csr(values, (len(nodes), labels)),
    )


@dataclass(frozen=True)
class Boosting(Regressor):
    """The scorer is the mean of the folds' ensembles, so the held-out scores cost nothing more."""

    def members(self, task: Task) -> dict[str, Member]:
        rows, labels = task.holdout.size, task.y.shape[1]
        is_table = not is_sparse(task.z) or np.bincount(task.z.indices).max(initial=0) > 0.9 * rows
        pays = is_table and rows > max(LARGEST_SYSTEM, _ROWS_PER_LABEL * labels)
        return {"boosted trees": lambda task, _: self.regress(task)} if pays else {}

    def regress(self, task: Task) -> Validated:
        """Scores are log-odds, less the label's prior log-odds."""
        from scipy.sparse import vstack
        from sklearn.ensemble import HistGradientBoostingClassifier
        from threadpoolctl import ThreadpoolController

        holdout, labels, columns = task.holdout, task.y.shape[1], _columns(task)
        x = dense(pick_columns(task.z, columns).astype(np.float32))
        folds = holdout.folds(_FOLDS, task.rng())
        training = [holdout.training_rows(fold) for fold in folds]
        weights = task.weights / task.weights.mean()
        openmp = ThreadpoolController().select(user_api="openmp")

        def grow(problem: tuple[int, int]) -> tuple[list[Trees], Array | float]:
            k, j = problem
            rows = training[k][task.y[training[k], j] != UNKNOWN]
            positive = task.y[rows, j] == 1
            if np.bincount(positive, minlength=2).min() < _FEWEST_POSITIVES:
                return [], 0.0
            kept, own = _thinned(positive, weights[rows], task.rng(k, j))
            model = HistGradientBoostingClassifier(
                learning_rate=_LEARNING_RATE,
                max_iter=_ROUNDS,
                l2_regularization=1,
                early_stopping=False,
                random_state=task.seed(k, j),
            )
            # OpenMP's order of summation would make the trees depend on the number of cores.
            with openmp.limit(limits=1):
                model.fit(x[rows[kept]], positive[kept], None if (own == 1).all() else own)
                found = model.decision_function(x[holdout.first[folds[k]]])
            # scikit-learn has no public view of these trees. A test compares our scores with its.
            trees = [
                _exported(tree.nodes, columns, j, labels, 1 / len(folds))
                for (tree,) in model._predictors
            ]
            return trees, found - model._baseline_prediction.item()

        problems = [(k, j) for k in range(len(folds)) for j in range(labels)]
        grown = progress.track(parallel.imap(grow, problems), "Boosting", len(problems))
        scores = np.zeros((holdout.size, labels), np.float32)
        stump = np.zeros(1, np.int32)
        trees = [Trees(stump, stump - 1, np.zeros(1), stump, stump, csr((1, labels)))]
        for (k, j), (own, found) in zip(problems, grown, strict=True):
            scores[folds[k], j] = found
            trees += own
        values = csr(vstack([tree.values for tree in trees]))
        return Validated(Trees.combined(trees, values), scores)
