"""What a learner is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix
from mlimb_cli.data.provenance import Provenance
from mlimb_cli.features.texts import TextLayout
from mlimb_cli.learners.holdout import Holdout


@dataclass(frozen=True, eq=False)
class Task:
    """Some binary targets to learn from the same rows.

    Attributes
    ----------
    z : Prepared features, with no missing values: a NumPy array or a SciPy CSR array.
    y : Rows by targets, as 1, 0 or UNKNOWN. A target is a label, or whatever a classifier made
        from the labels. It may have one class only, or no known cell.
    weights : Of the rows, all above 0.
    provenance : Which rows a resampler added, and from which.
    stream : Names a random stream, so that results do not depend on which thread runs the task.
    groups : A number from 0 for each row. Rows with equal numbers are held out together.
    names : Of the targets, if they are labels.
    text : Where the texts are among the features, if there are any.
    deleted : The rows that a resampler took out. Often they are the hard ones, so cuts need them.
    """

    z: Matrix
    y: Array
    weights: Array
    provenance: Provenance
    stream: tuple[int, ...]
    groups: Array | None = None
    names: tuple[str, ...] = ()
    text: TextLayout | None = None
    deleted: "Callable[[], Sequence[Task]]" = tuple

    def rng(self, *path: int) -> np.random.Generator:
        """A generator that depends on the task and on `path` alone."""
        return np.random.default_rng([*self.stream, len(path), *path])

    def seed(self, *path: int) -> int:
        """The same, as a `random_state` for scikit-learn."""
        return int(self.rng(*path).integers(1 << 31))

    def subtask(self, number: int, y: Array, rows: Array | None = None) -> "Task":
        """A task with the targets `y`, on all rows or on some. `number` sets its random stream."""
        stream = (*self.stream, number + 1)
        if rows is None or len(rows) == len(self.y):
            return replace(self, y=y, stream=stream, names=(), deleted=tuple)
        groups = None if self.groups is None else self.groups[rows]
        provenance = self.provenance.take(rows)
        return Task(self.z[rows], y, self.weights[rows], provenance, stream, groups, (), self.text)

    def with_features(self, z: Matrix) -> "Task":
        """The same rows with other features. They are still held out by the present ones."""
        task = replace(self, z=z, text=None)
        vars(task)["holdout"] = self.holdout
        return task

    def class_totals(self, y: Array | None = None) -> tuple[Array, Array]:
        """For each target, the total weight of its positives and of its negatives."""
        y = self.y if y is None else y
        positive = np.einsum("i,ij->j", self.weights, y == 1)
        negative = np.einsum("i,ij->j", self.weights, y == 0)
        return positive, negative

    @cached_property
    def holdout(self) -> Holdout:
        return Holdout(self.z, self.y, self.weights, self.provenance, self.groups)
