"""The labels as targets for least squares."""

from copy import copy

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.learners.task import Task

_FEWEST_POSITIVES = 10  # A rarer label is mostly noise, and counts as if it had this many.


def _unit_features(task: Task) -> Matrix:
    return task.z if task.holdout.size == len(task.y) else task.z[task.holdout.first]


class Targets:
    """One row for each unit of the task's holdout.

    Attributes
    ----------
    z : The units' features.
    prior : Each label's share of positives.
    values : The unit's mean label, less the prior. An unknown cell is 0, which is evidence for
        neither class and lets all labels share one decomposition.
    weights : The unit's total weight, where an average row weighs 1.
    importance : One over each label's variance, so that it counts by the share explained.
    """

    def __init__(self, task: Task) -> None:
        holdout, rows = task.holdout, len(task.y)
        self.z = _unit_features(task)

        positive, negative = task.class_totals()
        self.prior = positive / np.maximum(positive + negative, 1e-300)
        centred = np.where(task.y == UNKNOWN, 0, task.y - self.prior.astype(np.float32))
        unit_weights = holdout.members.sum(axis=1)
        self.values = (holdout.members @ centred / unit_weights[:, None]).astype(np.float32)
        self.weights = unit_weights / task.weights.mean()

        variance = self.prior * (1 - self.prior)
        floored = np.maximum(variance, _FEWEST_POSITIVES / rows)
        self.importance = np.where(variance > 0, 1 / floored, 0)

    def of_features(self, task: Task) -> "Targets":
        """For a task that differs only in its features."""
        other = copy(self)
        other.z = _unit_features(task)
        return other

    def loss(self, units: Array, scores: Array) -> float:
        """The weighted squared error of some units' scores."""
        errors = (scores - self.prior.astype(np.float32) - self.values[units]) ** 2
        return float(self.weights[units] @ errors @ self.importance)
