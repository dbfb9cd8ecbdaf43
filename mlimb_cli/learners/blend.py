"""The default scorer: every learner that is worth its time on the data, pooled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mlimb_cli.core import parallel, progress
from mlimb_cli.core.matrices import Array
from mlimb_cli.learners.calibration import with_odds_moved
from mlimb_cli.learners.learner import Learner, Member, make_learner
from mlimb_cli.learners.pooling import pooled
from mlimb_cli.learners.ridge.regression import LARGEST_SYSTEM
from mlimb_cli.learners.scorers import Scorer
from mlimb_cli.learners.targets import Targets
from mlimb_cli.learners.task import Task
from mlimb_cli.learners.text_members import Part, table_part, text_members
from mlimb_cli.learners.validation import Validated
from mlimb_cli.learners.weighing import fit_weighing
from mlimb_cli.recipes.methods import LEARNERS


def fit_members(task: Task, targets: Targets, members: Sequence[Member]) -> list[Validated]:
    # On many rows each member fills the cores itself, and they differ too much in cost to share.
    at_once = None if task.holdout.size <= LARGEST_SYSTEM else 1
    fits = parallel.imap(lambda member: member(task, targets), members, at_once, len(members))
    return list(progress.track(fits, "Fitting scorers", len(members)))


@dataclass(frozen=True)
class Blend(Learner):
    """Its members come from the learners that the table marks as `blended`."""

    validates_freely = True

    def validate(self, task: Task) -> Validated:
        targets, fitted = Targets(task), dict[str, Validated]()

        def fit(members: dict[str, Member]) -> None:
            found = fit_members(task, targets, list(members.values()))
            fitted.update(zip(members, found, strict=True))

        def log_odds_so_far() -> Array:
            scores = [member.scores for member in fitted.values()]
            return fit_weighing(task, scores)[0].log_odds(scores)

        table: Part | None = Part(task)
        if task.text:
            fit(text_members(task, task.text))
            table = table_part(task, task.text)
        if table:
            learners = [make_learner(name) for name, entry in LEARNERS.items() if entry.blended]
            fit(table.members(*(own.members(table.task) for own in learners)))
            fit(table.members(*(own.late_members(table.task, log_odds_so_far) for own in learners)))
        log_odds = pooled(task, targets, fitted)
        slope, offset = np.ones(task.y.shape[1]), np.zeros(task.y.shape[1])
        return with_odds_moved(task, log_odds, slope, offset, self.class_weight == "balanced")

    def fit(self, task: Task) -> Scorer:
        return self.validate(task).scorer
