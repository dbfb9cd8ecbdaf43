"""How training rows may be held out, so that a held-out score is like that of a new row."""

from dataclasses import replace

import numpy as np

from mlimb_cli.core.hashing import rough_fingerprints
from mlimb_cli.core.matrices import Array, Matrix, csr
from mlimb_cli.data.labels import UNKNOWN, Labels
from mlimb_cli.data.provenance import Provenance
from mlimb_cli.data.repeats import RECURRING, distinct_in_order, recurring_rows, repeats_are_chance


class Holdout:
    """The rows of a task, merged into units: rows with equal features, which leave together.

    Attributes
    ----------
    size : The number of units.
    unit : Each row's unit.
    first : Each unit's first row.
    members : Units by rows, holding each row's weight.
    observed : The units with a row that no resampler added. Only these are scored.
    group : Each unit's group, numbered from 0. Without groups, each unit is one.
    leaving : Groups by units; non-zero for the group's own units, and for those made from them.
    y : What held-out scores are judged against: UNKNOWN wherever a row was added.
    recurring : The rows whose features are so common that new rows will have them too.
    """

    def __init__(
        self, z: Matrix, y: Array, weights: Array, provenance: Provenance, groups: Array | None
    ) -> None:
        rows = len(y)
        # A subtask may have only added rows, which must then stand in for observed ones.
        if provenance.added_rows(rows).all():
            provenance = replace(provenance, added=None)
        added = provenance.added_rows(rows)

        self.first, self.unit = distinct_in_order(rough_fingerprints(z))
        self.recurring = np.bincount(self.unit, ~added)[self.unit] >= RECURRING
        has_repeats = len(self.first) < (~added).sum()
        if has_repeats and repeats_are_chance(z[self.first], rows):
            # New rows will repeat these too, so holding out all repeats would understate the model.
            self.first, self.unit = distinct_in_order(provenance.originals(rows))
        elif self.recurring.any():
            self.recurring &= recurring_rows(self.first[self.unit], Labels.from_cells(y), ~added)

        self.size = len(self.first)
        self.members = csr((weights, (self.unit, np.arange(rows))), (self.size, rows))
        self.observed = np.bincount(self.unit, ~added, self.size) > 0
        self.y = _observed_labels(y, provenance, added)

        self.group = np.arange(self.size)
        if groups is not None and len(np.unique(groups[~added])) > 1:
            self.group = distinct_in_order(groups[self.first])[1]
            # The final model has seen these rows' groups, and new rows come from others.
            self.recurring &= self._in_many_groups(groups)
        self._in_group = csr((np.ones(self.size), (self.group, np.arange(self.size))))
        self.leaving = self._in_group + self._in_group @ self._children(provenance)

    def _in_many_groups(self, groups: Array) -> Array:
        """The rows whose features recur in group after group, and not just within one."""
        keys = self.unit.astype(np.int64) * (groups.max() + 1) + groups
        units = np.unique(keys) // (groups.max() + 1)
        return np.bincount(units, minlength=self.size)[self.unit] >= RECURRING

    def _children(self, provenance: Provenance) -> Matrix:
        """Units by units; non-zero at [g, h] if h was made from g."""
        if provenance.parents is None:
            return csr((self.size, self.size))
        child, parent = (self.unit[rows] for rows in provenance.parents.nonzero())
        apart = child != parent
        return csr((np.ones(apart.sum()), (parent[apart], child[apart])), (self.size, self.size))

    def trainable(self, held_out: Array) -> Array:
        """The units that a model may learn from if it is to score the `held_out` ones. Masks."""
        held_groups = self._in_group @ held_out > 0
        return held_groups @ self.leaving == 0

    def training_rows(self, held_out: Array) -> Array:
        """The rows of those units."""
        return np.flatnonzero(self.trainable(held_out)[self.unit])

    def shuffled_groups(self, rng: np.random.Generator) -> Array:
        """For each unit, its group's place in a random order."""
        return rng.permutation(self._in_group.shape[0])[self.group]

    def folds(self, count: int, rng: np.random.Generator) -> list[Array]:
        """Masks that divide the observed units by group, and spread rare positives out."""
        positive = self._in_group @ (self.members @ (self.y == 1)) > 0
        observed = self._in_group @ self.observed > 0
        rarity = np.argsort(np.argsort(positive.sum(axis=0)))
        rarest_target = np.where(positive, rarity, len(rarity)).min(axis=1)
        # Sorted by their rarest target, the groups are dealt out like cards.
        order = np.lexsort((rng.random(len(observed)), rarest_target, ~observed))
        fold = np.where(self.observed, (np.argsort(order) % count)[self.group], -1)
        return [fold == k for k in range(count) if (fold == k).any()]


def _observed_labels(y: Array, provenance: Provenance, added: Array) -> Array:
    """The labels as they were before resampling."""
    observed = Labels.from_cells(y).reunited(provenance.copies).cells()
    observed[added] = UNKNOWN
    return observed
