"""Binary relevance: each label on its own."""

from typing import Any

import numpy as np

from mlimb_cli.classifiers.adjustable import fit_adjustable
from mlimb_cli.classifiers.fitted import FittedClassifier, Thresholded
from mlimb_cli.classifiers.outside import AsBasesDecide
from mlimb_cli.decisions.rules import Aims
from mlimb_cli.learners.learner import make_learner
from mlimb_cli.learners.outside import OutsideBase
from mlimb_cli.learners.task import Task


def fit(task: Task, **options: Any) -> FittedClassifier:
    """The options choose the learner and the rules."""
    aims, options = Aims.from_options(task.names, options, is_dmbrc=False)
    learner = make_learner(**options)
    if isinstance(learner, OutsideBase) and set(aims.rules) == {"0.5"}:
        return AsBasesDecide(learner.fit(task))
    if learner.validates_freely or len(aims.labels_with("number")) < task.y.shape[1]:
        return fit_adjustable(task, learner, aims)
    return Thresholded(learner.fit(task), np.array(aims.rules, float))
