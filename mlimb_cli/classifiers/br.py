"""Binary relevance: each label on its own."""

from typing import Any

import numpy as np

from mlimb_cli.classifiers.fitted import Thresholded
from mlimb_cli.decisions.f1 import f1_cuts
from mlimb_cli.learners.learner import make_learner
from mlimb_cli.learners.task import Task


def fit(task: Task, threshold: float | str, **options: Any) -> Thresholded:
    """`threshold` is a number or "f1". The other options choose the learner."""
    learner = make_learner(**options)
    if threshold == "f1":
        validated = learner.validate(task)
        cuts = f1_cuts(validated.by_row(task), task.holdout.y, task.weights)
        return Thresholded(validated.scorer, cuts)
    return Thresholded(learner.fit(task), np.full(task.y.shape[1], float(threshold)))
