"""Where a resampled data set's rows came from. Honest evaluation depends on knowing it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, csr, stack

Pairs = Sequence[tuple[int, int]]

_GENERATIONS = 3  # How far a synthetic row's parents are followed, if they are synthetic too.


def _links(children: Array, parents: Array, shape: tuple[int, int]) -> Matrix:
    return csr((np.ones(len(children), np.int32), (children, parents)), shape=shape)


@dataclass(frozen=True, eq=False)
class Provenance:
    """`steps` has one record per resampler applied. `added` marks copies and synthetic rows.

    `copies` pairs each copy with its original, which is never a copy itself. REMEDIAL's twins are
    copies too: they share out their original's labels. `parents[i, j]` is non-zero if the row j
    went into the synthetic row i.
    """

    steps: tuple[dict[str, Any], ...] = ()
    added: Array | None = None
    copies: Array = field(default_factory=lambda: np.empty((2, 0), np.int32))
    parents: Matrix | None = None
    stale: bool = False  # The file was edited, and its record no longer says which rows are which.

    @classmethod
    def from_pairs(
        cls, steps: tuple[dict[str, Any], ...], added: Array, copies: Pairs, parents: Pairs
    ) -> "Provenance":
        """From (copy, original) and (child, parent) pairs of rows."""
        children, ancestors = np.array(parents, np.int64).reshape(-1, 2).T
        links = _links(children, ancestors, (len(added), len(added))) if len(parents) else None
        return cls(steps, added, np.array(copies, np.int64).reshape(-1, 2).T, links)

    @property
    def oversampled(self) -> bool:
        if self.added is not None:
            return bool(self.added.any())
        return any(step.get("added") for step in self.steps)

    @property
    def undersampled(self) -> bool:
        return any(step.get("deleted") for step in self.steps)

    def added_rows(self, count: int) -> Array:
        """For each of the `count` rows, whether it is known to be a copy or synthetic."""
        return np.zeros(count, bool) if self.added is None else self.added

    def originals(self, count: int) -> Array:
        """For each row, the row that it is a copy of, or else itself."""
        originals = np.arange(count)
        originals[self.copies[0]] = self.copies[1]
        return originals

    def parents_by_row(self) -> dict[int, list[int]]:
        """The parents of each row that has any."""
        found: dict[int, list[int]] = {}
        if self.parents is not None:
            children, parents = self.parents.sorted_indices().nonzero()
            for child, parent in zip(children.tolist(), parents.tolist(), strict=True):
                found.setdefault(child, []).append(parent)
        return found

    def take(self, rows: Array) -> "Provenance":
        """Of the versions of one row that are left, the first takes the original's place."""
        if self.added is None:
            return self
        originals = self.originals(len(self.added))[rows]
        _, first, version_of = np.unique(originals, return_index=True, return_inverse=True)
        copies = np.flatnonzero(first[version_of] != np.arange(len(rows)))
        added = self.added[originals]
        added[copies] = True
        parents = None if self.parents is None else self.parents[rows][:, originals]
        return replace(
            self, added=added, copies=np.array([copies, first[version_of[copies]]]), parents=parents
        )

    def extended(self, count: int, bases: Array, parents: Array | None) -> "Provenance":
        """After appending one row per base to `count` rows: a copy, or a child of `parents`."""
        added = np.concatenate([self.added_rows(count), np.ones(len(bases), bool)])
        result = replace(self, added=added)
        sources = bases if parents is None else parents
        if self.copies.size:
            sources = self.originals(count)[sources]
        if parents is None:
            pairs = np.array([np.arange(count, count + len(bases)), sources])
            result = replace(result, copies=np.hstack([self.copies, pairs]))
            if self.parents is None:
                return result
        old = csr((count, count), dtype=np.int32) if self.parents is None else self.parents
        if parents is None:
            new = old[bases]
        else:
            children = np.repeat(np.arange(len(parents)), parents.shape[1])
            new = _links(children, sources.ravel(), (len(parents), count))
            new = new + new @ old
        links = stack([old, new]).sign()
        links.resize((count + len(bases),) * 2)
        return replace(result, parents=links)

    def padded(self, count: int) -> "Provenance":
        """After appending observed rows, up to `count` in all."""
        if self.added is None:
            return self
        parents = None if self.parents is None else self.parents.copy()
        if parents is not None:
            parents.resize((count, count))
        return replace(
            self, added=np.pad(self.added, (0, count - len(self.added))), parents=parents
        )

    def with_synthetic(self, count: int, children: Array, parents: Array) -> "Provenance":
        """After finding that some of its `count` rows were each made from a row of `parents`."""
        added = self.added_rows(count).copy()
        added[children] = True
        links = _links(np.repeat(children, parents.shape[1]), parents.ravel(), (count, count))
        if self.parents is not None:
            links = links + self.parents
        for _ in range(_GENERATIONS):
            links = (links + links @ links).sign()
        return replace(self, added=added, parents=links)
