"""The discrete minimax binary relevance classifier: a partition, then a minimax cut per label."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlimb_cli.labels import UNKNOWN
from mlimb_cli.matrices import Array, Matrix, row_hashes
from mlimb_cli.models.base import Base
from mlimb_cli.models.minimax import minimax_cut
from mlimb_cli.models.scorers import CERTAIN, Rule, Scorer, Sigmoid
from mlimb_cli.models.task import Task
from mlimb_cli.neighbours import nearest
from mlimb_cli.stored import Grid, Indices, Vector, require

_EMPTY = -1.0  # The score of a profile with no known rows, which is below every cut.


@dataclass(frozen=True, eq=False)
class Clusters(Scorer, kind="clusters"):
    centres: Grid
    values: Grid

    def check(self, inputs: int) -> int:
        require(len(self.values), self.centres.shape == (len(self.values), inputs))
        return self.values.shape[1]

    def scores(self, z: Matrix) -> Array:
        return self.values[nearest(self.centres, 1, z)[:, 0]]


@dataclass(frozen=True, eq=False)
class Minimax(Rule, kind="minimax"):
    """Scores are shifted so that each label's cut is at one half. The rest is for the report."""

    scorer: Scorer
    positives: Indices
    prior: Vector
    fnr: Vector
    fpr: Vector
    held_out: bool  # Whether FNR and FPR come from held-out scores.

    def check(self, inputs: int) -> int:
        sizes = {len(column) for column in (self.positives, self.prior, self.fnr, self.fpr)}
        require(sizes == {self.scorer.check(inputs)})
        return len(self.prior)

    def predict(self, z: Matrix) -> tuple[Array, Array]:
        scores = self.scorer.scores(z)
        return scores > 0.5, scores


def _kmeans(task: Task, profiles: int) -> tuple[Scorer, Array]:
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    count = min(profiles, len(np.unique(row_hashes(task.z.astype(np.float32)))))
    # OpenMP's order of summation would make the centres depend on the number of cores.
    with threadpool_limits(1, "openmp"):
        model = KMeans(count, n_init=1, random_state=task.seed())
        centres = model.fit(task.z, sample_weight=task.weights).cluster_centers_
    profile = nearest(centres, 1, task.z)[:, 0]
    shares = []
    for value, total in zip((1, 0), task.class_weights(), strict=True):
        mass = [np.bincount(profile, task.weights * (y == value), count) for y in task.y.T]
        shares.append(np.transpose(mass) / np.maximum(total, 1e-300))
    both = shares[0] + shares[1]
    values = np.where(both > 0, shares[0] / np.maximum(both, 1e-300), _EMPTY)
    return Clusters(centres, values), values[profile]


def _partition(task: Task, partition: str, options: dict[str, Any]) -> tuple[Scorer, Array, Array]:
    """A scorer that orders the profiles, the training rows' scores, and the labels to cut on."""
    if partition == "score":
        from mlimb_cli.models.blend import best_affordable

        fitted = best_affordable(task)
        return fitted.scorer, fitted.by_row(task), task.holdout.y
    if partition == "kmeans":
        return *_kmeans(task, **options), task.y
    # With balanced class weights, a leaf's share of positives is p1 / (p1 + p0).
    scorer = Base("tree", "balanced", prune=False, **options).binary(task)
    return scorer, scorer.scores(task.z), task.y


def fit(
    task: Task,
    partition: str,
    cost_fn: float,
    cost_fp: float,
    prior_box: tuple[float, float],
    **options: Any,
) -> Minimax:
    scorer, scores, y = _partition(task, partition, options)
    slope, offset = np.zeros((2, y.shape[1]))
    prior, fnr, fpr = np.full((3, y.shape[1]), np.nan)
    for j, (column, cells) in enumerate(zip(scores.T, y.T, strict=True)):
        known = cells != UNKNOWN
        column, positive, weights = column[known], cells[known] == 1, task.weights[known]
        if positive.all() or not positive.any():
            offset[j] = CERTAIN if positive.any() else -CERTAIN
            continue
        cut = minimax_cut(column, positive, weights, cost_fn, cost_fp, prior_box)
        slope[j] = 1 / max(float(np.cov(column, aweights=weights, ddof=0)) ** 0.5, 1e-6)
        offset[j] = -slope[j] * cut.threshold
        prior[j], fnr[j], fpr[j] = cut.prior, cut.fnr, cut.fpr
    positives = (y == 1).sum(axis=0)
    return Minimax(Sigmoid(scorer, slope, offset), positives, prior, fnr, fpr, partition == "score")
