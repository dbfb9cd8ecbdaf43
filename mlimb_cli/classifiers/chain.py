"""Classifier chains (Read, Pfahringer, Holmes and Frank 2011), in the order of the header."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlimb_cli.classifiers.fitted import FittedClassifier
from mlimb_cli.core.matrices import Array, Matrix, stack
from mlimb_cli.core.storable import require
from mlimb_cli.learners.learner import make_learner
from mlimb_cli.learners.scorers import Scorer
from mlimb_cli.learners.task import Task


def extended(z: Matrix, earlier: Array) -> Matrix:
    return stack([z, earlier.astype(float)], axis=1)


@dataclass(frozen=True, eq=False)
class Chain(FittedClassifier):
    """Link j sees the features, then the decisions of the links before it."""

    links: tuple[Scorer, ...]

    def check(self, inputs: int) -> int:
        require(*(link.check(inputs + j) == 1 for j, link in enumerate(self.links)))
        return len(self.links)

    def predict(self, z: Matrix) -> tuple[Array, Array]:
        scores = np.zeros((z.shape[0], len(self.links)))
        for j, link in enumerate(self.links):
            scores[:, j] = link.scores(extended(z, scores[:, :j] > 0.5))[:, 0]
        return scores > 0.5, scores


def fit(task: Task, **options: Any) -> Chain:
    """Each link learns from the true earlier labels, and is later given the predicted ones."""
    visible = task.z.shape[1] + np.arange(task.y.shape[1])
    with_labels = replace(task, z=extended(task.z, task.y == 1))
    return Chain(tuple(make_learner(**options).fit_nested(with_labels, visible)))
