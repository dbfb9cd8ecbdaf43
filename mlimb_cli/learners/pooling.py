"""The members of a blend as one scorer, in which a label also hears from the row's others.

The members are weighed once to give each label a probability. They are then weighed again, beside
what the other labels' probabilities say of this one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix
from mlimb_cli.core.storable import require
from mlimb_cli.learners.scorers import Linear, Scorer, sigmoid
from mlimb_cli.learners.targets import Targets
from mlimb_cli.learners.task import Task
from mlimb_cli.learners.validation import FOLDS, Validated
from mlimb_cli.learners.weighing import Weighing, fit_weighing

_LEAST_SHARE = 0.04  # A member with less is not worth its time in predicting.
_MOST_LABELS = 1500  # For the second weighing, whose cost grows with their square.
_PENALTY = 10.0


def _rivals(probabilities: Array) -> list[Array]:
    """For each cell, the highest of the row's other probabilities, and the log of 1 + their sum."""
    ordered = np.partition(probabilities, -2, axis=1)
    second, first = ordered[:, -2:-1], ordered[:, -1:]
    others = probabilities.sum(axis=1, keepdims=True) - probabilities
    return [np.where(probabilities == first, second, first), np.log1p(others)]


@dataclass(frozen=True, eq=False)
class Pooled(Scorer):
    """Gives log-odds. `links` predicts each label from the roots of all their probabilities."""

    parts: tuple[Scorer, ...]
    names: tuple[str, ...]
    first: Weighing
    links: Linear | None = None
    second: Weighing | None = None

    def check(self, inputs: int) -> int:
        labels = self.first.check(len(self.parts))
        require({part.check(inputs) for part in self.parts} == {labels})
        require(len(self.names) == len(self.parts))
        if self.links and self.second:
            require(
                self.links.check(labels) == self.second.check(len(self.parts) + 3) == labels > 1
            )
        return labels

    def log_odds(self, members: Sequence[Array]) -> Array:
        log_odds = self.first.log_odds(members)
        if not (self.links and self.second):
            return log_odds
        probabilities = sigmoid(log_odds)
        linked = self.links.scores(np.sqrt(probabilities))
        return self.second.log_odds([*members, linked, *_rivals(probabilities)])

    def scores(self, z: Matrix) -> Array:
        return self.log_odds([part.scores(z).astype(float) for part in self.parts])


def _links(task: Task, targets: Targets, roots: Array) -> tuple[Linear, Array]:
    """Ridge regression of the labels on `roots`, and its scores for folds of whole groups."""
    holdout = task.holdout
    weights = (targets.weights * holdout.observed).astype(np.float32)[:, None]
    mean = (weights * roots).sum(axis=0) / weights.sum()
    centred, folds = roots - mean, holdout.folds(FOLDS, task.rng())
    weighted = [(weights[fold] * centred[fold]).T for fold in folds]
    scatters = [own @ centred[fold] for own, fold in zip(weighted, folds, strict=True)]
    moments = [own @ targets.values[fold] for own, fold in zip(weighted, folds, strict=True)]
    scatter, moment = sum(scatters) + _PENALTY * np.eye(len(mean)), sum(moments)

    scores = np.zeros(roots.shape, np.float32)
    for fold, own_scatter, own_moment in zip(folds, scatters, moments, strict=True):
        scores[fold] = centred[fold] @ np.linalg.solve(scatter - own_scatter, moment - own_moment)
    slopes = np.linalg.solve(scatter, moment)
    return Linear(slopes, -mean @ slopes), scores


def pooled(task: Task, targets: Targets, members: dict[str, Validated]) -> Validated:
    """Log-odds, from those of the `members` that earn a share."""
    first, kept = fit_weighing(task, [m.scores for m in members.values()], 0, _LEAST_SHARE)
    names = tuple(np.array(list(members))[kept].tolist())
    parts, scores = tuple(members[n].scorer for n in names), [members[n].scores for n in names]
    log_odds = first.log_odds(scores)
    if not 2 <= task.y.shape[1] <= _MOST_LABELS:
        return Validated(Pooled(parts, names, first), log_odds)

    probabilities = sigmoid(log_odds)
    links, linked = _links(task, targets, np.sqrt(probabilities))
    inputs = [*scores, linked, *_rivals(probabilities)]
    second, _ = fit_weighing(task, inputs, signed=2)
    return Validated(Pooled(parts, names, first, links, second), second.log_odds(inputs))
