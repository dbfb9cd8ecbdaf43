"""Outside estimators that make their own decisions: as the model, or as the base of `br`."""

from dataclasses import dataclass

import numpy as np

from mlimb_cli.classifiers.fitted import FittedClassifier
from mlimb_cli.core.matrices import Array, Matrix
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.labels import has_both_classes
from mlimb_cli.learners.outside import EachTarget, Fitted
from mlimb_cli.learners.task import Task
from mlimb_cli.recipes.outside import Outside


@dataclass(frozen=True, eq=False)
class _OutsideModel(FittedClassifier):
    fitted: Fitted | None
    varying: Array  # The labels that it was given.
    constants: Array  # The class of each other one.

    def predict(self, z: Matrix) -> tuple[Array, Array]:
        decisions = np.tile(self.constants, (z.shape[0], 1))
        scores = decisions.astype(float)
        if self.fitted:
            decisions[:, self.varying] = self.fitted.decisions(z)
            scores[:, self.varying] = self.fitted.scores(z)
        return decisions, scores


def fit(task: Task, outside: Outside) -> FittedClassifier:
    """It sees only the labels that have both classes, and an unknown cell as 0."""
    positives, negatives = task.class_totals()
    varying, fitted = np.flatnonzero(has_both_classes(positives, negatives)), None
    if len(varying):
        fitted = Fitted(outside, task.seed(), task.z, task.y[:, varying] == 1, task.weights)
    return _OutsideModel(fitted, varying, positives > 0)


@dataclass(frozen=True, eq=False)
class AsBasesDecide(FittedClassifier):
    """A base may move its own threshold, which a cut of its scores at 0.5 would undo."""

    bases: EachTarget

    def predict(self, z: Matrix) -> tuple[Array, Array]:
        return self.bases.own_decisions(z), self.bases.scores(z)


def forecast(data: Dataset, outside: Outside, **_: object) -> str | None:
    if outside.gives_scores:
        return None
    return f"{outside} gives no scores, so AUC and other ranking metrics are of its decisions"
