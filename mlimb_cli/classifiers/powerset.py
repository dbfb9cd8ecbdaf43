"""Label powerset, and RAkEL (Tsoumakas, Katakis and Vlahavas 2011), an ensemble of them."""

import math
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from mlimb_cli.classifiers.fitted import FittedClassifier
from mlimb_cli.core.matrices import Array, Matrix, csr, stack
from mlimb_cli.core.storable import Indices, Points, Vector, require
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.learners.learner import Learner, make_learner
from mlimb_cli.learners.scorers import Scorer
from mlimb_cli.learners.task import Task

_MANY_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Powerset(FittedClassifier):
    """Each member owns a run of the scorer's columns, and votes for its best class's labels."""

    scorer: Scorer
    bounds: Indices
    labelsets: Points  # Classes by labels.
    voters: Vector  # For each label, the members that cover it.

    def check(self, inputs: int) -> int:
        classes = self.scorer.check(inputs)
        require(self.labelsets.shape == (classes, len(self.voters)), len(self.bounds) > 1)
        require(self.bounds[0] == 0, self.bounds[-1] == classes, (np.diff(self.bounds) > 0).all())
        return len(self.voters)

    def predict(self, z: Matrix) -> tuple[Array, Array]:
        scores = self.scorer.scores(z)
        best = np.transpose([a + scores[:, a:b].argmax(axis=1) for a, b in pairwise(self.bounds)])
        bounds = np.arange(len(best) + 1) * best.shape[1]
        chosen = csr((np.ones(best.size), best.ravel(), bounds), scores.shape)
        votes = (chosen @ csr(self.labelsets)).toarray() / np.maximum(self.voters, 1)
        if best.shape[1] > 1:
            return votes > 0.5, votes
        # One member's votes are all 0 or 1, so rank by its classes' probabilities instead.
        p = scores / scores.sum(axis=1, keepdims=True).clip(1e-30)
        return votes > 0.5, (p @ self.labelsets).clip(0, 1)


def _fit(task: Task, subsets: list[tuple[int, ...]], learner: Learner) -> Powerset:
    problems, labelsets = [], []
    voters = np.zeros(task.y.shape[1])
    for subset in subsets:
        y = task.y[:, subset]
        # A row with an unknown cell has no labelset. If that is every row, unknown must be absent.
        rows = np.flatnonzero((y != UNKNOWN).all(axis=1))
        rows = rows if len(rows) else np.arange(len(y))
        packed = np.ascontiguousarray(np.packbits(y[rows] == 1, axis=1))
        keys = packed.view(f"V{packed.shape[1]}" if packed.shape[1] > 1 else np.uint8).ravel()
        _, first, classes = np.unique(keys, return_index=True, return_inverse=True)
        found = np.zeros((len(first), len(voters)))
        found[:, subset] = y[rows[first]] == 1
        problems.append((rows, classes))
        labelsets.append(csr(found))
        voters[list(subset)] += 1

    bounds = np.cumsum([0, *(part.shape[0] for part in labelsets)])
    one_hot = np.full((len(task.y), bounds[-1]), UNKNOWN, np.int8)
    for (start, stop), (rows, classes) in zip(pairwise(bounds), problems, strict=True):
        one_hot[rows, start:stop] = 0
        one_hot[rows, start + classes] = 1
    return Powerset(
        learner.fit_classes(task.subtask(0, one_hot), bounds), bounds, stack(labelsets), voters
    )


def forecast(data: Dataset, **options: Any) -> str | None:
    """A warning, if label powerset has very many classes."""
    if "subsets" in options or (count := len(data.labels.labelsets()[1])) < _MANY_CLASSES:
        return None
    return (
        f"label powerset has {count:,} classes here, so expect a long wait and a large model; "
        "rakel keeps each problem small"
    )


def fit_lp(task: Task, **options: Any) -> Powerset:
    """One multi-class problem, whose classes are the labelsets of the training rows."""
    return _fit(task, [tuple(range(task.y.shape[1]))], make_learner(**options))


def draw_subsets(
    labels: int, size: int, count: int, rng: np.random.Generator
) -> list[tuple[int, ...]]:
    """Different subsets, dealt from shuffled decks so that no label is left without a vote."""
    possible = math.comb(labels, size)
    if possible <= count:
        return list(combinations(range(labels), size))
    chosen: dict[tuple[int, ...], None] = {}
    while len(chosen) < count:
        deck = np.resize(rng.permutation(labels), (-(-labels // size), size))
        chosen.update(dict.fromkeys(map(tuple, np.sort(deck).tolist())))
    return list(chosen)[:count]


def fit_rakel(task: Task, subset_size: int, subsets: int | None, **options: Any) -> Powerset:
    """A label powerset on each of some random subsets of the labels; they vote."""
    labels = task.y.shape[1]
    drawn = draw_subsets(labels, min(subset_size, labels), subsets or 2 * labels, task.rng())
    return _fit(task, drawn, make_learner(**options))
