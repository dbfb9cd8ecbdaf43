"""COCOA, cross-coupling aggregation (Zhang, Li and Liu 2015, IJCAI)."""

from typing import Any

import numpy as np

from mlimb_cli.classifiers.fitted import Thresholded
from mlimb_cli.classifiers.undersampling import balanced_rows
from mlimb_cli.core.matrices import csr
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.decisions.training_f1 import training_f1_cuts
from mlimb_cli.learners.learner import fit_each, make_learner
from mlimb_cli.learners.scorers import Linear, Mixture, Scorer, side_by_side
from mlimb_cli.learners.task import Task

_CLASSES = 3  # The label; its partner without it; neither.


def fit(task: Task, couplings: int, **options: Any) -> Thresholded:
    """A label's score is its mean probability, alone and coupled with each of some others."""
    learner, labels = make_learner(**options), task.y.shape[1]
    problems: list[tuple[int, int | None]] = []
    for j in range(labels):
        partners = task.rng(j).permutation(np.delete(np.arange(labels), j))[:couplings]
        problems += [(j, None), *((j, k) for k in partners.tolist())]

    def fit_problem(number: int) -> Scorer:
        j, k = problems[number]
        own = task.y[:, j]
        other = np.zeros_like(own) if k is None else task.y[:, k]
        classes = np.select(
            [own == 1, (own == UNKNOWN) | (other == UNKNOWN), other == 1], [0, -1, 1], 2
        )
        rows = balanced_rows(classes, task.rng(labels, number))
        one_hot = np.where(
            classes[rows, None] < 0, UNKNOWN, classes[rows, None] == np.arange(_CLASSES)
        )
        if (one_hot == UNKNOWN).all():  # A label with no known cell is negative.
            one_hot[:] = np.arange(_CLASSES) == 2
        subtask = task.subtask(number, one_hot.astype(np.int8), rows)
        return learner.fit_classes(subtask, np.array([0, _CLASSES]))

    parts = fit_each(fit_problem, range(len(problems)))
    places = _CLASSES * np.arange(len(problems)), [j for j, _ in problems]
    means = csr(
        (np.full(len(problems), labels / len(problems)), places), (_CLASSES * len(problems), labels)
    )
    scorer = Mixture(side_by_side(parts), Linear(means, np.zeros(labels)))
    return Thresholded(
        scorer, training_f1_cuts(scorer.scores(task.z), task.holdout.y, task.weights)
    )
