"""Binary relevance: each label on its own."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlimb_cli.matrices import Array, Matrix
from mlimb_cli.models.base import Base
from mlimb_cli.models.calibration import f1_thresholds
from mlimb_cli.models.scorers import Rule, Scorer
from mlimb_cli.models.task import Task
from mlimb_cli.stored import Vector, require


@dataclass(frozen=True, eq=False)
class Thresholded(Rule, kind="thresholded"):
    scorer: Scorer
    thresholds: Vector

    def check(self, inputs: int) -> int:
        require(self.scorer.check(inputs) == len(self.thresholds))
        return len(self.thresholds)

    def predict(self, z: Matrix) -> tuple[Array, Array]:
        scores = self.scorer.scores(z)
        return scores > self.thresholds, scores


def fit(task: Task, threshold: float | str, **options: Any) -> Thresholded:
    base = Base(**options)
    if threshold == "f1":
        fitted = base.held_out(task)
        return Thresholded(fitted.scorer, f1_thresholds(task, fitted.by_row(task)))
    return Thresholded(base.binary(task), np.full(task.y.shape[1], float(threshold)))
