"""ML-kNN (Zhang and Zhou 2007) and IBLR-ML (Cheng and Huellermeier 2009)."""

from dataclasses import dataclass, replace

import numpy as np

from mlimb_cli.matrices import Array, Matrix, csr, dense
from mlimb_cli.models.base import Base
from mlimb_cli.models.br import Thresholded
from mlimb_cli.models.scorers import Scorer
from mlimb_cli.models.task import Task
from mlimb_cli.neighbours import nearest
from mlimb_cli.stored import Grid, Points, require

_SMOOTHING = 1.0
_IBLR_STRENGTH = 0.01  # Nearly unpenalised.


def _votes(positives: Matrix, near: Array) -> Array:
    """For each row and label, how many of the row's neighbours have the label."""
    bounds = np.arange(len(near) + 1) * near.shape[1]
    chosen = csr((np.ones(near.size), near.ravel(), bounds), (len(near), positives.shape[0]))
    return dense(chosen @ positives)


@dataclass(frozen=True, eq=False)
class ByNeighbours(Scorer, kind="neighbours"):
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
class Lookup(Scorer, kind="lookup"):
    table: Grid  # Counts by labels.

    def check(self, inputs: int) -> int:
        require(len(self.table), self.table.shape[1] == inputs)
        return inputs

    def scores(self, z: Matrix) -> Array:
        return np.take_along_axis(self.table, z.astype(np.intp).clip(0, len(self.table) - 1), 0)


def _training_votes(task: Task, neighbors: int, count_self: bool = False) -> tuple[Array, int]:
    near = nearest(task.z, neighbors, task.z if count_self else None)
    return _votes(csr(task.y == 1, dtype=np.float32), near), near.shape[1]


def _rule(task: Task, k: int, output: Scorer) -> Thresholded:
    scorer = ByNeighbours(task.z, csr(task.y == 1, dtype=np.float32), k, output)
    return Thresholded(scorer, np.full(task.y.shape[1], 0.5))


def fit_mlknn(task: Task, neighbors: int, count_self: bool) -> Thresholded:
    votes, k = _training_votes(task, neighbors, count_self)
    cells = (votes.astype(np.intp) * votes.shape[1] + np.arange(votes.shape[1])).ravel()
    totals = task.class_weights()
    joint = []
    for value, total in zip((1, 0), totals, strict=True):
        weights = (task.weights[:, None] * (task.y == value)).ravel()
        seen = np.bincount(cells, weights, (k + 1) * votes.shape[1]).reshape(k + 1, -1)
        likelihood = (_SMOOTHING + seen) / (_SMOOTHING * (k + 1) + total)
        joint.append((_SMOOTHING + total) * likelihood)
    varies = (totals[0] > 0) & (totals[1] > 0)
    return _rule(task, k, Lookup(np.where(varies, joint[0] / sum(joint), totals[0] > 0)))


def fit_iblr(task: Task, neighbors: int) -> Thresholded:
    votes, k = _training_votes(task, neighbors)
    # The article regresses on shares; on counts, the same fit has this penalty.
    base = Base(strength=_IBLR_STRENGTH * max(k, 1) ** 2)
    z = csr(votes) if np.count_nonzero(votes) < votes.size / 10 else votes
    return _rule(task, k, base.binary(replace(task, z=z)))
