"""Gradient-boosted trees, one ensemble for each label: grown by scikit-learn, exported here.

They find the interactions in a large table that a kernel on a few landmarks cannot.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mlimb_cli.core import parallel, progress
from mlimb_cli.core.matrices import Array, Matrix, csr, dense, is_sparse, pick_columns
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.learners.calibration import Regressor
from mlimb_cli.learners.learner import Member
from mlimb_cli.learners.ridge.regression import LARGEST_SYSTEM
from mlimb_cli.learners.scorers import Trees
from mlimb_cli.learners.task import Task
from mlimb_cli.learners.validation import Validated


class _Size(NamedTuple):
    """Of one ensemble."""

    rounds: int
    learning_rate: float
    leaves: int
    rows: int  # Beyond that, the commoner class is thinned.


_FULL = _Size(80, 0.12, 31, 200_000)
_TRIAL = _Size(15, 0.3, 16, 10_000)
_FOLDS = 3
_BINS = 255
_BINNED_ROWS = 50_000
_MOST_COLUMNS = 300
_FEWEST_POSITIVES = 5  # A label with fewer in a fold gets no trees.
_ROWS_PER_LABEL = 150  # In a blend. With fewer, the other members do as well in far less time.
_TRIAL_LABELS = 12
_LEAST_GAIN = 5.0  # In nats. Chance gives that once in 600 times.
_LEAST_RELATIVE_GAIN = 0.02


def _columns(task: Task) -> Array:
    """Trees need dense columns, so of a wide sparse matrix they get the fullest."""
    if not is_sparse(task.z):
        return np.arange(task.z.shape[1])
    filled = np.bincount(task.z.indices, minlength=task.z.shape[1])
    return np.sort(np.argsort(-filled, kind="stable")[:_MOST_COLUMNS])


class _Binned:
    """Some columns as the numbers of their quantile bins.

    scikit-learn would find the bins again for every ensemble, and very slowly if rows have weights.
    """

    def __init__(self, z: Matrix, columns: Array, rng: np.random.Generator) -> None:
        x = dense(pick_columns(z, columns).astype(np.float32))
        sample = np.sort(x[rng.permutation(len(x))[:_BINNED_ROWS]], axis=0).astype(float)
        self.columns, self.codes = columns, np.empty(x.shape, np.uint8)
        self.edges = np.full((len(columns), _BINS), np.inf)  # The upper ones.
        for j, ordered in enumerate(sample.T):
            distinct = np.unique(ordered)
            edges = (distinct[:-1] + distinct[1:]) / 2
            if len(edges) >= _BINS:
                quantiles = ordered[np.arange(1, _BINS) * len(ordered) // _BINS]
                edges = np.unique(edges[np.searchsorted(edges, quantiles).clip(max=len(edges) - 1)])
            self.edges[j, : len(edges)] = edges
            self.codes[:, j] = np.searchsorted(edges, x[:, j])


def _thinned(
    positive: Array, weights: Array, most: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Some rows, with weights that make up for the rest."""
    sizes = np.bincount(positive, minlength=2)
    room = np.maximum(most - sizes[::-1], most / 2)
    share = np.minimum(room / sizes, 1)[positive.astype(np.intp)]
    rows = np.flatnonzero(rng.random(len(share)) < share)
    return rows, weights[rows] / share[rows]


def _exported(nodes: Any, binned: _Binned, label: int, labels: int, share: float) -> Trees:
    leaves = np.flatnonzero(nodes["is_leaf"])
    values = share * nodes["value"][leaves], (leaves, np.full(len(leaves), label))
    return Trees(
        np.zeros(1, np.int32),
        np.where(nodes["is_leaf"], -1, binned.columns[nodes["feature_idx"]]).astype(np.int32),
        np.where(
            nodes["is_leaf"],
            0,
            binned.edges[nodes["feature_idx"], nodes["num_threshold"].astype(int)],
        ),
        nodes["left"].astype(np.int32),
        nodes["right"].astype(np.int32),
        csr(values, (len(nodes), labels)),
    )


class _Grower:
    """Fits an ensemble for one label, on all folds but one."""

    def __init__(self, task: Task) -> None:
        from sklearn.ensemble import HistGradientBoostingClassifier
        from threadpoolctl import ThreadpoolController

        self._task, self._kind = task, HistGradientBoostingClassifier
        self.binned = _Binned(task.z, _columns(task), task.rng(0))
        self.folds = task.holdout.folds(_FOLDS, task.rng())
        self._training = [task.holdout.training_rows(fold) for fold in self.folds]
        self._weights = task.weights / task.weights.mean()
        self._openmp = ThreadpoolController().select(user_api="openmp")

    def grow(self, k: int, j: int, size: _Size) -> tuple[Any, Array] | None:
        """The model for label j without fold k, and its log-odds for that fold's units."""
        task, x, rows = self._task, self.binned.codes, self._training[k]
        rows = rows[task.y[rows, j] != UNKNOWN]
        positive = task.y[rows, j] == 1
        if np.bincount(positive, minlength=2).min() < _FEWEST_POSITIVES:
            return None
        kept, own = _thinned(positive, self._weights[rows], size.rows, task.rng(k, j))
        model = self._kind(
            learning_rate=size.learning_rate,
            max_iter=size.rounds,
            max_leaf_nodes=size.leaves,
            l2_regularization=1,
            early_stopping=False,
            random_state=task.seed(k, j),
        )
        # OpenMP's order of summation would make the trees depend on the number of cores.
        with self._openmp.limit(limits=1):
            model.fit(x[rows[kept]], positive[kept], None if (own == 1).all() else own)
            return model, model.decision_function(x[task.holdout.first[self.folds[k]]])


def _adds_to(others: Array, ours: Array, positive: Array) -> bool:
    """A likelihood-ratio test of logistic regression on both scores, against that on the others."""
    from sklearn.linear_model import LogisticRegression

    if np.bincount(positive, minlength=2).min() < _FEWEST_POSITIVES:
        return False

    def loss(*scores: Array) -> float:
        u = np.column_stack(scores).astype(float)
        margins = LogisticRegression().fit(u, positive).decision_function(u)
        return float((np.logaddexp(0, margins) - positive * margins).sum())

    alone = loss(others)
    return alone - loss(others, ours) > max(_LEAST_GAIN, _LEAST_RELATIVE_GAIN * alone)


def _passes_trial(task: Task, log_odds: Array) -> bool:
    """Whether a few small trees add to the held-out `log_odds` of any of some labels."""
    grower, y = _Grower(task), task.holdout.y
    units = np.flatnonzero(grower.folds[0])
    by_count = np.argsort(-(y == 1).sum(axis=0), kind="stable")

    def gains(j: int) -> bool:
        if (grown := grower.grow(0, j, _TRIAL)) is None:
            return False
        truth = y[task.holdout.first[units], j]
        known = truth != UNKNOWN
        return _adds_to(log_odds[units[known], j], grown[1][known], truth[known] == 1)

    tried = by_count[:: -(-len(by_count) // _TRIAL_LABELS)].tolist()
    return any(parallel.imap(gains, tried, ahead=1))


@dataclass(frozen=True)
class Boosting(Regressor):
    """The scorer is the mean of the folds' ensembles, so the held-out scores cost nothing more."""

    def members(self, task: Task) -> dict[str, Member]:
        return {}

    def late_members(self, task: Task, log_odds: Callable[[], Array]) -> dict[str, Member]:
        rows, labels = task.holdout.size, task.y.shape[1]
        is_table = not is_sparse(task.z) or np.bincount(task.z.indices).max(initial=0) > 0.9 * rows
        may_pay = is_table and rows > max(LARGEST_SYSTEM, _ROWS_PER_LABEL * labels)
        if may_pay and _passes_trial(task, log_odds()):
            return {"boosted trees": lambda task, _: self.regress(task)}
        return {}

    def regress(self, task: Task) -> Validated:
        """Scores are log-odds, less the label's prior log-odds."""
        from scipy.sparse import vstack

        grower, labels = _Grower(task), task.y.shape[1]
        folds = grower.folds

        def grow(problem: tuple[int, int]) -> tuple[list[Trees], Array | float]:
            if (grown := grower.grow(*problem, _FULL)) is None:
                return [], 0.0
            model, found = grown
            # scikit-learn has no public view of these trees. A test compares our scores with its.
            trees = [
                _exported(tree.nodes, grower.binned, problem[1], labels, 1 / len(folds))
                for (tree,) in model._predictors
            ]
            return trees, found - model._baseline_prediction.item()

        problems = [(k, j) for k in range(len(folds)) for j in range(labels)]
        grown = progress.track(parallel.imap(grow, problems), "Boosting", len(problems))
        scores = np.zeros((task.holdout.size, labels), np.float32)
        stump = np.zeros(1, np.int32)
        trees = [Trees(stump, stump - 1, np.zeros(1), stump, stump, csr((1, labels)))]
        for (k, j), (own, found) in zip(problems, grown, strict=True):
            scores[folds[k], j] = found
            trees += own
        values = csr(vstack([tree.values for tree in trees]))
        return Validated(Trees.combined(trees, values), scores)
