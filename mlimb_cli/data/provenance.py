"""Where a resampled data set's rows came from. Honest evaluation depends on knowing it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, csr, stack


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
    stale: bool = False  # The file's rows were edited after the record was written.

    @property
    def oversampled(self) -> bool:
        return any(step.get("added") for step in self.steps)

    def originals(self, count: int) -> Array:
        """For each row, the row that it is a copy of, or else itself."""
        originals = np.arange(count)
        originals[self.copies[0]] = self.copies[1]
        return originals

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
        before = np.zeros(count, bool) if self.added is None else self.added
        result = replace(self, added=np.concatenate([before, np.ones(len(bases), bool)]))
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
            ones = np.ones(parents.size, np.int32)
            new = csr((ones, (children, sources.ravel())), shape=(len(parents), count))
            new = new + new @ old
        links = stack([old, new]).sign()
        links.resize((count + len(bases),) * 2)
        return replace(result, parents=links)
