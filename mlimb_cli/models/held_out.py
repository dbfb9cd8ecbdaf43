"""Scorers that come with a score for each training row from a model that did not see it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mlimb_cli import parallel
from mlimb_cli.labels import UNKNOWN
from mlimb_cli.matrices import Array
from mlimb_cli.models.scorers import Scorer
from mlimb_cli.models.task import Task

FOLDS = 5


class HeldOut(NamedTuple):
    scorer: Scorer
    scores: Array  # For each unit of the task's holdout.

    def by_row(self, task: Task) -> Array:
        """What each training row would score if it were new."""
        scores = self.scores[task.holdout.unit]
        # New rows with recurring features all get the final model's one score, so a cut must not
        # count on dividing them.
        if len(rows := np.flatnonzero(task.holdout.recurring)):
            scores[rows] = self.scorer.scores(task.z[rows])
        return scores


class Targets:
    """The labels as regression targets, one row per unit.

    They are centred, and an unknown cell is 0: evidence for neither class. That lets all labels
    share one decomposition.
    """

    def __init__(self, task: Task) -> None:
        holdout = task.holdout
        positive, negative = task.class_weights()
        self.prior = positive / np.maximum(positive + negative, 1e-300)
        cells = np.where(task.y == UNKNOWN, 0, task.y - self.prior.astype(np.float32))
        mass = holdout.members.sum(axis=1)
        self.values = (holdout.members @ cells / mass[:, None]).astype(np.float32)
        self.weights = mass / task.weights.mean()
        self.z = task.z if holdout.size == len(cells) else task.z[holdout.first]
        # Each label counts by the share of its variance explained; the rarest are mostly noise.
        variance = self.prior * (1 - self.prior)
        self.importance = (variance > 0) / np.maximum(variance, 10 / len(cells))

    def loss(self, units: Array, scores: Array) -> float:
        errors = (scores - self.prior.astype(np.float32) - self.values[units]) ** 2
        return float(self.weights[units] @ errors @ self.importance)


def by_folds(task: Task, fit: Callable[[Task], Scorer]) -> HeldOut:
    """Held-out scores for any learner, by cross-validation."""
    holdout = task.holdout
    folds = holdout.folds(FOLDS, task.rng())

    def fold_scores(number: int) -> Array:
        rows = np.flatnonzero(holdout.trainable(folds[number])[holdout.unit])
        scorer = fit(task.part(number, task.y[rows], rows) if len(rows) else task)
        return scorer.scores(task.z[holdout.first[folds[number]]])

    scores = np.zeros((holdout.size, task.y.shape[1]), np.float32)
    for fold, found in zip(folds, parallel.imap(fold_scores, range(len(folds))), strict=True):
        scores[fold] = found
    return HeldOut(fit(task), scores)
