"""The base learners behind one interface, for every method that splits up the labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from mlimb_cli import parallel, progress
from mlimb_cli.labels import UNKNOWN
from mlimb_cli.matrices import Array, spans
from mlimb_cli.models import logistic, trees
from mlimb_cli.models.held_out import HeldOut, Targets, by_folds
from mlimb_cli.models.scorers import Linear, Scorer, Sigmoid, side_by_side
from mlimb_cli.models.task import Task

T = TypeVar("T")
S = TypeVar("S", bound=Scorer)

LABELS_AT_ONCE = 16


@dataclass(frozen=True)
class Base:
    """The fields are the command-line options. A target with one class predicts that class."""

    base: str = "logistic"
    class_weight: str = "none"
    penalty: str = "l2"
    strength: float = 1
    min_leaf: int = 2
    max_features: str = "all"
    prune: bool = True

    def binary(self, task: Task) -> Scorer:
        """For each column of `task.y`, the probability that it is 1."""
        count = task.y.shape[1]
        if self.base == "logistic":
            linear = side_by_side(self.log_odds(task, np.full(count, task.z.shape[1])))
            return Sigmoid(linear, np.ones(count), np.zeros(count))
        if self.base == "tree":
            x = trees.tree_input(task.z)

            def tree(j: int) -> Scorer:
                y = task.y[:, j : j + 1]
                weights = self._cell_weights(task, y)[:, 0]
                return self._grow(x, y[:, 0] == 1, weights, lambda s: s[:, 1:], 2, task.seed(j))

            return each(tree, range(count))
        return self.held_out(task).scorer

    def held_out(self, task: Task) -> HeldOut:
        """As `binary`, with probabilities for the training rows that are not fitted to them."""
        if self.base in ("logistic", "tree"):
            return by_folds(task, self.binary)
        from mlimb_cli.models.calibration import calibrated

        return calibrated(task, self._regression(task), self.class_weight == "balanced")

    def multiclass(self, task: Task, bounds: Array) -> Scorer:
        """Each run of columns of `task.y` is one-hot, or unknown. Scores each class's probability.

        A tree tells a run's classes apart at once. The others take each against the rest.
        """
        if self.base != "tree":
            return self.binary(task)
        x = trees.tree_input(task.z)

        def tree(run: int) -> Scorer:
            y = task.y[:, bounds[run] : bounds[run + 1]]
            classes, count, weights = (
                y.argmax(axis=1),
                y.shape[1],
                task.weights * (y[:, 0] != UNKNOWN),
            )
            if self.class_weight == "balanced":
                weights = weights * weights.sum() / (count * np.bincount(classes, weights)[classes])
            return self._grow(x, classes, weights, lambda shares: shares, count, task.seed(run))

        return each(tree, range(len(bounds) - 1))

    def _regression(self, task: Task) -> HeldOut:
        from mlimb_cli.models.blend import blend, ridges
        from mlimb_cli.models.forest import forest

        if self.base == "forest":
            return forest(task, Targets(task), self.min_leaf, self.max_features)
        return blend(task, ridges(task))

    def _cell_weights(self, task: Task, y: Array) -> Array:
        weights = task.weights[:, None] * (y != UNKNOWN)
        if self.class_weight == "balanced":
            positive, negative = task.class_weights(y)
            weights *= (positive + negative) / np.maximum(
                2 * np.where(y == 1, positive, negative), 1e-300
            )
        return weights

    def log_odds(self, task: Task, visible: Array) -> list[Linear]:
        """Logistic regression in batches. With L2, label j sees only `visible[j]` features."""
        design = logistic.Design(task.z, len(visible)) if self.penalty == "l2" else None

        def fit(span: slice) -> Linear:
            y = task.y[:, span]
            weights = self._cell_weights(task, y)
            if design is None:
                return logistic.fit_l1(task.z, y == 1, weights, self.strength, task.seed())
            return logistic.fit_l2(design, y == 1, weights, self.strength, visible[span])

        return fit_all(fit, list(spans(len(visible), 1, LABELS_AT_ONCE)))

    @property
    def _grow(self) -> Callable[..., Scorer]:
        return partial(
            trees.grow, min_leaf=self.min_leaf, max_features=self.max_features, prune=self.prune
        )


def fit_all(fit: Callable[[T], S], problems: Sequence[T]) -> list[S]:
    return list(progress.track(parallel.imap(fit, problems, ahead=8), "Training", len(problems)))


def each(fit: Callable[[T], Scorer], problems: Sequence[T]) -> Scorer:
    """Fit some problems in parallel, and put their scorers side by side."""
    return side_by_side(fit_all(fit, problems))
