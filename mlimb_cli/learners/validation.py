"""Scorers that come with a score for each training row from a model that did not see it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import Array
from mlimb_cli.learners.scorers import Scorer
from mlimb_cli.learners.task import Task

FOLDS = 5


class Validated(NamedTuple):
    """A scorer fitted on all rows, and the held-out scores of each unit of the task's holdout."""

    scorer: Scorer
    scores: Array

    def by_row(self, task: Task) -> Array:
        """What each training row would score if it were new."""
        scores = self.scores[task.holdout.unit]
        # New rows with recurring features all get the final model's one score, so a cut must not
        # count on dividing them.
        recurring = np.flatnonzero(task.holdout.recurring)
        if len(recurring):
            scores[recurring] = self.scorer.scores(task.z[recurring])
        return scores


def by_folds(task: Task, fit: Callable[[Task], Scorer]) -> Validated:
    """Held-out scores for any way to `fit`, at the cost of one more fit for each fold."""
    holdout = task.holdout
    folds = holdout.folds(FOLDS, task.rng())

    def fold_scores(number: int) -> Array:
        rows = holdout.training_rows(folds[number])
        scorer = fit(task.subtask(number, task.y[rows], rows) if len(rows) else task)
        return scorer.scores(task.z[holdout.first[folds[number]]])

    scores = np.zeros((holdout.size, task.y.shape[1]), np.float32)
    for fold, found in zip(folds, parallel.imap(fold_scores, range(len(folds))), strict=True):
        scores[fold] = found
    return Validated(fit(task), scores)
