"""Calibrated label ranking (Fuernkranz, Huellermeier, Loza Mencia and Brinker 2008)."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from mlimb_cli.dataset import Dataset
from mlimb_cli.matrices import Array, Matrix, csr, spans
from mlimb_cli.models.base import Base, each
from mlimb_cli.models.scorers import Rule, Scorer
from mlimb_cli.models.task import Task
from mlimb_cli.stored import IndexGrid, require, within

_MANY_MODELS = 5000


@dataclass(frozen=True, eq=False)
class Ranking(Rule, kind="ranking"):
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
    count = data.labels.width * (data.labels.width + 1) // 2
    if count < _MANY_MODELS:
        return None
    return (
        f"CLR on {data.labels.width:,} labels fits up to {count:,} models, so expect a long wait "
        "and a large model; br, homer and rakel grow only in proportion to the labels"
    )


def fit(task: Task, **options: Any) -> Ranking:
    base, count = Base(**options), task.y.shape[1]
    columns = np.ascontiguousarray(task.y.T)
    pairs = [
        (a, b) for a, b in combinations(range(count), 2) if (columns[a] + columns[b] == 1).any()
    ]

    def duel(number: int) -> Scorer:
        if number == len(pairs):
            return base.binary(task)
        a, b = pairs[number]
        rows = np.flatnonzero(columns[a] + columns[b] == 1)
        return base.binary(task.part(number, columns[a, rows, None], rows))

    duels = np.array([*pairs, *((label, count) for label in range(count))])
    return Ranking(each(duel, range(len(pairs) + 1)), duels, count)
