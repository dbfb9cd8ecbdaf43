"""Binary relevance: each label on its own."""

from typing import Any

import numpy as np

from mlimb_cli.classifiers.adjustable import fit_adjustable
from mlimb_cli.classifiers.fitted import FittedClassifier, Thresholded
from mlimb_cli.decisions.rules import Aims
from mlimb_cli.learners.learner import make_learner
from mlimb_cli.learners.task import Task
from mlimb_cli.recipes.methods import DECISION_OPTIONS


def fit(task: Task, **options: Any) -> FittedClassifier:
    """The options choose the learner and the rules."""
    wishes = {name: options.pop(name, None) for name in DECISION_OPTIONS}
    aims = Aims.usual(task.y.shape[1], "0.5").changed(task.names, wishes)
    aims.refuse_idle(wishes)
    learner = make_learner(**options)
    if learner.validates_freely or len(aims.labels_with("number")) < task.y.shape[1]:
        return fit_adjustable(task, learner, aims)
    return Thresholded(learner.fit(task), np.array(aims.rules, float))
