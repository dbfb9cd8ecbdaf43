"""ML-kNN (Zhang and Zhou 2007) and IBLR-ML (Cheng and Huellermeier 2009)."""

from dataclasses import dataclass, replace

import numpy as np

from mlimb_cli.classifiers.fitted import Thresholded
from mlimb_cli.core.matrices import Array, Matrix, csr, dense
from mlimb_cli.core.neighbours import nearest
from mlimb_cli.core.storable import Grid, Points, require
from mlimb_cli.data.labels import has_both_classes
from mlimb_cli.learners.learner import make_learner
from mlimb_cli.learners.scorers import Scorer
from mlimb_cli.learners.task import Task

_SMOOTHING = 1.0
_IBLR_STRENGTH = 0.01  # Nearly unpenalised.


def _votes(positives: Matrix, near: Array) -> Array:
    """For each row and label, how many of the row's neighbours have the label."""
    bounds = np.arange(len(near) + 1) * near.shape[1]
    chosen = csr((np.ones(near.size), near.ravel(), bounds), (len(near), positives.shape[0]))
    return dense(chosen @ positives)


@dataclass(frozen=True, eq=False)
class ByNeighbours(Scorer):
    """Counts each label among a row's neighbours, and scores the counts."""

    points: Points
    positives: Points
    neighbors: int
    output: Scorer

    def check(self, inputs: int) -> int:
        require(self.points.shape == (self.positives.shape[0], inputs), self.neighbors >= 0)
        return self.output.check(self.positives.shape[1])

    def scores(self, z: Matrix) -> Array:
        return self.output.scores(_votes(self.positives, nearest(self.points, self.neighbors, z)))


@dataclass(frozen=True, eq=False)
class Lookup(Scorer):
    """Each input is a count, which picks a row of the table in its own column."""

    table: Grid  # Counts by labels.

    def check(self, inputs: int) -> int:
        require(len(self.table), self.table.shape[1] == inputs)
        return inputs

    def scores(self, z: Matrix) -> Array:
        return np.take_along_axis(self.table, z.astype(np.intp).clip(0, len(self.table) - 1), 0)


def _training_votes(task: Task, neighbors: int, count_self: bool = False) -> tuple[Array, int]:
    near = nearest(task.z, neighbors, task.z if count_self else None)
    return _votes(csr(task.y == 1, dtype=np.float32), near), near.shape[1]


def _classifier(task: Task, k: int, output: Scorer) -> Thresholded:
    scorer = ByNeighbours(task.z, csr(task.y == 1, dtype=np.float32), k, output)
    return Thresholded(scorer, np.full(task.y.shape[1], 0.5))


def fit_mlknn(task: Task, neighbors: int, count_self: bool) -> Thresholded:
    """P(label | c of the k neighbours have it), by Bayes' rule with Laplace smoothing."""
    votes, k = _training_votes(task, neighbors, count_self)
    labels = votes.shape[1]
    table_cells = (votes.astype(np.intp) * labels + np.arange(labels)).ravel()

    def joint(cell: int, total: Array) -> Array:
        """The prior of one class, up to a constant, times the likelihood of each count."""
        weights = (task.weights[:, None] * (task.y == cell)).ravel()
        seen = np.bincount(table_cells, weights, (k + 1) * labels).reshape(k + 1, -1)
        likelihood = (_SMOOTHING + seen) / (_SMOOTHING * (k + 1) + total)
        return (_SMOOTHING + total) * likelihood

    positives, negatives = task.class_totals()
    with_label, without = joint(1, positives), joint(0, negatives)
    posterior = with_label / (with_label + without)
    table = np.where(has_both_classes(positives, negatives), posterior, positives > 0)
    return _classifier(task, k, Lookup(table))


def fit_iblr(task: Task, neighbors: int) -> Thresholded:
    """Logistic regression for each label, on the counts of all labels among the neighbours."""
    votes, k = _training_votes(task, neighbors)
    # The article regresses on shares; on counts, the same fit has this penalty.
    learner = make_learner("logistic", strength=_IBLR_STRENGTH * max(k, 1) ** 2)
    z = csr(votes) if np.count_nonzero(votes) < votes.size / 10 else votes
    return _classifier(task, k, learner.fit(replace(task, z=z)))
