"""Calibrated label ranking (Fuernkranz, Huellermeier, Loza Mencia and Brinker 2008)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mlimb_cli.classifiers.fitted import FittedClassifier
from mlimb_cli.core.matrices import Array, Matrix, csr, spans
from mlimb_cli.core.storable import IndexGrid, require, within
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.learners.learner import fit_each, make_learner
from mlimb_cli.learners.scorers import Scorer, side_by_side
from mlimb_cli.learners.task import Task

_MANY_MODELS = 5000


@dataclass(frozen=True, eq=False)
class Ranking(FittedClassifier):
    """Each column of the scorer is a duel. Binary relevance duels a label with a virtual one."""

    scorer: Scorer
    duels: IndexGrid  # Who gets the vote if the score is above one half, and who if not.
    labels: int  # Also the virtual label's number.

    def check(self, inputs: int) -> int:
        require(self.duels.shape == (self.scorer.check(inputs), 2))
        require(within(self.duels, self.labels + 1), 0 < self.labels <= len(self.duels))
        return self.labels

    def predict(self, z: Matrix) -> tuple[Array, Array]:
        count = len(self.duels)
        first, second = (
            csr((np.ones(count), (np.arange(count), side)), (count, self.labels + 1))
            for side in self.duels.T
        )
        blocks = (self.scorer.scores(z[span]) > 0.5 for span in spans(z.shape[0], count, 1 << 23))
        votes = np.concatenate([won @ first + ~won @ second for won in blocks])
        # Scored by the lead over the virtual label, so that the cut is at one half in every row.
        lead = votes[:, :-1] - votes[:, -1:]
        return lead >= 0, 0.5 + (lead + 0.5) / (2 * self.labels + 2)


def forecast(data: Dataset, **options: Any) -> str | None:
    """A warning, if there are very many pairs of labels."""
    count = data.labels.width * (data.labels.width + 1) // 2
    if count < _MANY_MODELS:
        return None
    return (
        f"CLR on {data.labels.width:,} labels fits up to {count:,} models, so expect a long wait "
        "and a large model; br, homer and rakel grow only in proportion to the labels"
    )


def fit(task: Task, **options: Any) -> Ranking:
    """A duel learns from the rows that have exactly one of its two labels."""
    learner, count = make_learner(**options), task.y.shape[1]
    columns = np.ascontiguousarray(task.y.T)
    # Duels between one label and rarer ones have most of their rows in common, so a learner
    # may do them together.
    order = np.argsort(-(columns == 1).sum(axis=1), kind="stable").tolist()
    rounds = []
    for at, a in enumerate(order):
        rivals = [b for b in order[at + 1 :] if (columns[a] + columns[b] == 1).any()]
        rounds += [(a, rivals[span]) for span in spans(len(rivals), 1, learner.targets_at_once)]

    def fit_round(number: int) -> Scorer:
        if number == len(rounds):  # The duels with the virtual label.
            return learner.fit(task)
        a, rivals = rounds[number]
        exactly_one = columns[a] + columns[rivals] == 1
        y = np.where(exactly_one, columns[a], UNKNOWN).T
        rows = np.flatnonzero((y != UNKNOWN).any(axis=1))
        return learner.fit(task.subtask(number, y[rows], rows))

    pairs = [(a, b) for a, rivals in rounds for b in rivals]
    duels = np.array([*pairs, *((label, count) for label in range(count))])
    return Ranking(side_by_side(fit_each(fit_round, range(len(rounds) + 1))), duels, count)
