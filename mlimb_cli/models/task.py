"""What a learner is given, and how its rows may be held out without leaking."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mlimb_cli.labels import UNKNOWN
from mlimb_cli.matrices import Array, Matrix, csr, dense, is_sparse, row_hashes
from mlimb_cli.provenance import Provenance

_RECURRING = 10


@dataclass(frozen=True, eq=False)
class Task:
    z: Matrix  # Prepared features.
    y: Array  # Rows by targets: 1, 0 or UNKNOWN.
    weights: Array  # Above 0.
    provenance: Provenance
    stream: tuple[int, ...]  # Names a random stream, whichever worker runs the task.

    def rng(self, *path: int) -> np.random.Generator:
        return np.random.default_rng([*self.stream, len(path), *path])

    def seed(self, *path: int) -> int:
        return int(self.rng(*path).integers(1 << 31))

    def part(self, number: int, y: Array, rows: Array | None = None) -> "Task":
        """A sub-problem with its own targets, on all rows or on some."""
        stream = (*self.stream, number + 1)
        if rows is None or len(rows) == len(self.y):
            return replace(self, y=y, stream=stream)
        return Task(self.z[rows], y, self.weights[rows], self.provenance.take(rows), stream)

    def class_weights(self, y: Array | None = None) -> tuple[Array, Array]:
        """For each target, the total weight of its positives and of its negatives."""
        y = self.y if y is None else y
        positive, negative = (np.einsum("i,ij->j", self.weights, y == value) for value in (1, 0))
        return positive, negative

    @cached_property
    def holdout(self) -> "Holdout":
        return Holdout(self)


class Holdout:
    """Rows merged into units that are held out together, because they have equal features.

    `children[g, h]` is non-zero if unit h was made from unit g, and so must leave with it.
    `y` is what held-out scores are judged against: UNKNOWN wherever a row was not observed.
    `recurring` marks the rows whose features are so common that new rows will have them too.
    """

    def __init__(self, task: Task) -> None:
        count, provenance = len(task.y), task.provenance
        # A sub-problem may have only added rows, which must then stand in for observed ones.
        if provenance.added is not None and provenance.added.all():
            provenance = replace(provenance, added=None)
        added = np.zeros(count, bool) if provenance.added is None else provenance.added
        self.first, self.unit = _units(row_hashes(task.z.astype(np.float32)))
        self.recurring = np.bincount(self.unit, ~added)[self.unit] >= _RECURRING
        if len(self.first) < (~added).sum() and _repeats_are_chance(task.z, self.first):
            # New rows will repeat these too, so holding out all repeats would understate the model.
            self.first, self.unit = _units(provenance.originals(count))
        elif self.recurring.any():
            # Copies agree in their labels. Rows that do not, like empty documents, are no copies.
            differs = (task.y != task.y[self.first[self.unit]]).any(axis=1) & ~added
            self.recurring &= np.bincount(self.unit, differs)[self.unit] > 0
        self.size = len(self.first)
        self.members = csr((task.weights, (self.unit, np.arange(count))), (self.size, count))
        # REMEDIAL's twin took some of its original's labels, which are still true of that row.
        self.y = task.y.copy()
        copies, labels = np.nonzero(task.y[provenance.copies[0]] == 1)
        self.y[provenance.copies[1, copies], labels] = 1
        self.y[added] = UNKNOWN
        self.observed = np.bincount(self.unit, ~added, self.size) > 0

        self.children = csr((self.size, self.size))
        if provenance.parents is not None:
            child, parent = provenance.parents.nonzero()
            apart = self.unit[child] != self.unit[parent]
            links = self.unit[parent[apart]], self.unit[child[apart]]
            self.children = csr((np.ones(apart.sum()), links), (self.size, self.size))

    def trainable(self, held_out: Array) -> Array:
        """The units that a model may learn from if it is to score the `held_out` ones."""
        return ~held_out & (held_out @ self.children == 0)

    def folds(self, count: int, rng: np.random.Generator) -> list[Array]:
        """Masks that divide the observed units, with the positives of rare targets spread out."""
        positive = self.members @ (self.y == 1) > 0
        totals = positive.sum(axis=0)
        rarest = np.where(positive, np.argsort(np.argsort(totals)), len(totals)).min(axis=1)
        order = np.lexsort((rng.random(self.size), rarest, ~self.observed))
        fold = np.where(self.observed, np.argsort(order) % count, -1)
        return [fold == k for k in range(count) if (fold == k).any()]


def _units(keys: Array) -> tuple[Array, Array]:
    """The first row of each distinct key, ascending, and each row's position among those."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.sort(first), np.argsort(np.argsort(first))[inverse]


def _repeats_are_chance(z: Matrix, distinct: Array) -> bool:
    """Whether the features take so few values that independent rows would often coincide."""
    entropy, enough = 0.0, np.log(10 * z.shape[0])
    columns = z[distinct].T.tocsr() if is_sparse(z) else z.T
    order = np.argsort(-np.diff(columns.indptr)) if is_sparse(z) else np.arange(z.shape[1])
    for j in order:
        values = dense(columns[[j]]).ravel() if is_sparse(z) else columns[j, distinct]
        shares = np.unique(values, return_counts=True)[1] / len(distinct)
        if (entropy := entropy - float(shares @ np.log(shares))) > enough:
            return False
    return True
