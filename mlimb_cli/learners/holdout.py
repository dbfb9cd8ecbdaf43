"""How training rows may be held out, so that a held-out score is like that of a new row."""

from dataclasses import replace

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, csr, row_hashes
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.data.provenance import Provenance
from mlimb_cli.data.repeats import distinct_in_order, repeats_are_chance

_RECURRING = 10  # This many equal rows are a feature of the data, like empty documents.


class Holdout:
    """The rows of a task, merged into units: rows with equal features, which leave together.

    Attributes
    ----------
    size : The number of units.
    unit : Each row's unit.
    first : Each unit's first row.
    members : Units by rows, holding each row's weight.
    observed : The units with a row that no resampler added. Only these are scored.
    children : Units by units; non-zero at [g, h] if h was made from g, and so must leave with it.
    y : What held-out scores are judged against: UNKNOWN wherever a row was added.
    recurring : The rows whose features are so common that new rows will have them too.
    """

    def __init__(self, z: Matrix, y: Array, weights: Array, provenance: Provenance) -> None:
        rows = len(y)
        # A subtask may have only added rows, which must then stand in for observed ones.
        if provenance.added is not None and provenance.added.all():
            provenance = replace(provenance, added=None)
        added = np.zeros(rows, bool) if provenance.added is None else provenance.added

        self.first, self.unit = distinct_in_order(row_hashes(z.astype(np.float32)))
        self.recurring = np.bincount(self.unit, ~added)[self.unit] >= _RECURRING
        has_repeats = len(self.first) < (~added).sum()
        if has_repeats and repeats_are_chance(z, self.first):
            # New rows will repeat these too, so holding out all repeats would understate the model.
            self.first, self.unit = distinct_in_order(provenance.originals(rows))
        elif self.recurring.any():
            self.recurring &= self._in_units_that_disagree(y, added)

        self.size = len(self.first)
        self.members = csr((weights, (self.unit, np.arange(rows))), (self.size, rows))
        self.observed = np.bincount(self.unit, ~added, self.size) > 0
        self.children = self._children(provenance)
        self.y = _observed_labels(y, provenance, added)

    def _in_units_that_disagree(self, y: Array, added: Array) -> Array:
        """Copies agree in their labels, so equal rows that do not are no copies."""
        differs = (y != y[self.first[self.unit]]).any(axis=1) & ~added
        return np.bincount(self.unit, differs)[self.unit] > 0

    def _children(self, provenance: Provenance) -> Matrix:
        if provenance.parents is None:
            return csr((self.size, self.size))
        child, parent = (self.unit[rows] for rows in provenance.parents.nonzero())
        apart = child != parent
        return csr((np.ones(apart.sum()), (parent[apart], child[apart])), (self.size, self.size))

    def trainable(self, held_out: Array) -> Array:
        """The units that a model may learn from if it is to score the `held_out` ones. Masks."""
        return ~held_out & (held_out @ self.children == 0)

    def training_rows(self, held_out: Array) -> Array:
        """The rows of those units."""
        return np.flatnonzero(self.trainable(held_out)[self.unit])

    def folds(self, count: int, rng: np.random.Generator) -> list[Array]:
        """Masks that divide the observed units, with the positives of rare targets spread out."""
        positive = self.members @ (self.y == 1) > 0
        rarity = np.argsort(np.argsort(positive.sum(axis=0)))
        rarest_target = np.where(positive, rarity, len(rarity)).min(axis=1)
        # Sorted by their rarest target, the units are dealt out like cards.
        order = np.lexsort((rng.random(self.size), rarest_target, ~self.observed))
        fold = np.where(self.observed, np.argsort(order) % count, -1)
        return [fold == k for k in range(count) if (fold == k).any()]


def _observed_labels(y: Array, provenance: Provenance, added: Array) -> Array:
    """The labels as they were before resampling."""
    observed = y.copy()
    # REMEDIAL's twin took some of its original's labels, which are still true of that row.
    copies, originals = provenance.copies
    pair, label = np.nonzero(y[copies] == 1)
    observed[originals[pair], label] = 1
    observed[added] = UNKNOWN
    return observed
