"""The discrete minimax binary relevance classifier (Madrigal et al. 2024).

A partition maps rows to profiles and orders those by a score. Each label is then cut where its
worst risk is least: see `decisions/minimax.py`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlimb_cli.classifiers.adjustable import Adjustable, fit_adjustable
from mlimb_cli.classifiers.fitted import FittedClassifier
from mlimb_cli.core.hashing import rough_fingerprints
from mlimb_cli.core.matrices import Array, Matrix
from mlimb_cli.core.neighbours import nearest
from mlimb_cli.core.storable import Grid, Indices, Vector, require
from mlimb_cli.data.labels import UNKNOWN, has_both_classes
from mlimb_cli.decisions.minimax import minimax_cut
from mlimb_cli.decisions.rules import Aims
from mlimb_cli.learners.learner import make_learner
from mlimb_cli.learners.scorers import Scorer, Sigmoid, certain_log_odds
from mlimb_cli.learners.task import Task
from mlimb_cli.recipes.methods import PARTITIONS

_EMPTY = -1.0  # The score of a profile with no known rows, which is below every cut.


@dataclass(frozen=True, eq=False)
class Clusters(Scorer):
    """A row takes the `values` of its nearest centre."""

    centres: Grid
    values: Grid

    def check(self, inputs: int) -> int:
        require(len(self.values), self.centres.shape == (len(self.values), inputs))
        return self.values.shape[1]

    def scores(self, z: Matrix) -> Array:
        return self.values[nearest(self.centres, 1, z)[:, 0]]


@dataclass(frozen=True, eq=False)
class Minimax(FittedClassifier):
    """Scores are shifted so that each label's cut is at one half. The rest is for the report."""

    scorer: Scorer
    positives: Indices
    prior: Vector
    fnr: Vector
    fpr: Vector
    held_out: bool  # Whether FNR and FPR come from held-out scores, as in format 1 they could.

    def check(self, inputs: int) -> int:
        sizes = {len(column) for column in (self.positives, self.prior, self.fnr, self.fpr)}
        require(sizes == {self.scorer.check(inputs)})
        return len(self.prior)

    def predict(self, z: Matrix) -> tuple[Array, Array]:
        scores = self.scorer.scores(z)
        return scores > 0.5, scores


def by_score(task: Task, aims: Aims) -> Adjustable:
    """Profiles are intervals of a held-out score, so that the balance carries over to new rows."""
    return fit_adjustable(task, make_learner("blend"), aims, is_dmbrc=True)


def by_kmeans(task: Task, aims: Aims, profiles: int) -> Minimax:
    """A cluster scores p1 / (p1 + p0), from its shares of a label's positives and negatives."""
    from sklearn.cluster import KMeans
    from threadpoolctl import ThreadpoolController

    count = min(profiles, len(np.unique(rough_fingerprints(task.z))))
    # OpenMP's order of summation would make the centres depend on the number of cores.
    with ThreadpoolController().select(user_api="openmp").limit(limits=1):
        model = KMeans(count, n_init=1, random_state=task.seed())
        centres = model.fit(task.z, sample_weight=task.weights).cluster_centers_
    cluster = nearest(centres, 1, task.z)[:, 0]

    def shares_of(cell: int, totals: Array) -> Array:
        weights = [np.bincount(cluster, task.weights * (y == cell), count) for y in task.y.T]
        return np.transpose(weights) / np.maximum(totals, 1e-300)

    positives, negatives = task.class_totals()
    p1, p0 = shares_of(1, positives), shares_of(0, negatives)
    values = np.where(p1 + p0 > 0, p1 / np.maximum(p1 + p0, 1e-300), _EMPTY)
    return _cut_as_fitted(task, aims, Clusters(centres, values), values[cluster])


def by_tree(task: Task, aims: Aims, **options: Any) -> Minimax:
    """With balanced class weights, a leaf's share of positives is p1 / (p1 + p0) too."""
    scorer = make_learner("tree", class_weight="balanced", prune=False, **options).fit(task)
    return _cut_as_fitted(task, aims, scorer, scorer.scores(task.z))


def fit(task: Task, partition: str, **options: Any) -> FittedClassifier:
    """The options are the costs, the prior box, and the partition's."""
    aims, options = Aims.from_options(task.names, options, is_dmbrc=True)
    return PARTITIONS[partition].load()(task, aims, **options)


def _cut_as_fitted(task: Task, aims: Aims, scorer: Scorer, scores: Array) -> Minimax:
    """The article's rule, on the `scores` of the rows that `scorer` was fitted to."""
    y, (low, high) = task.y, aims.prior_box
    positives, negatives = (y == 1).sum(axis=0), (y == 0).sum(axis=0)
    slope, offset = np.zeros(y.shape[1]), certain_log_odds(positives > 0)
    prior, fnr, fpr = np.full((3, y.shape[1]), np.nan)
    for j in np.flatnonzero(has_both_classes(positives, negatives)):
        known = y[:, j] != UNKNOWN
        column, weights = scores[known, j], task.weights[known]
        costs = aims.cost_fn[j], aims.cost_fp[j]
        cut = minimax_cut(column, y[known, j] == 1, weights, *costs, (low, high))
        prior[j], fnr[j], fpr[j] = cut.prior, cut.fnr, cut.fpr
        # The reported score is the sigmoid of the distance from the cut, in standard deviations.
        deviation = float(np.cov(column, aweights=weights, ddof=0)) ** 0.5
        slope[j] = 1 / max(deviation, 1e-6)
        offset[j] = -slope[j] * cut.threshold
    return Minimax(Sigmoid(scorer, slope, offset), positives, prior, fnr, fpr, held_out=False)
