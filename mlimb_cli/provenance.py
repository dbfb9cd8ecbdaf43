"""Where a resampled data set's rows came from. Honest evaluation depends on knowing it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlimb_cli.matrices import Array, Matrix, csr, stack


@dataclass(frozen=True, eq=False)
class Provenance:
    """`steps` has one record per resampler applied. `added` marks copies and synthetic rows.

    `parents[i, j]` is non-zero if the observed row j went into the synthetic row i. A plain copy
    has no entry, since its features give its original away.
    """

    steps: tuple[dict[str, Any], ...] = ()
    added: Array | None = None
    parents: Matrix | None = None
    stale: bool = False  # The file's rows were edited after the record was written.

    @property
    def oversampled(self) -> bool:
        return any(step.get("added") for step in self.steps)

    def take(self, rows: Array) -> "Provenance":
        return replace(
            self,
            added=None if self.added is None else self.added[rows],
            parents=None if self.parents is None else self.parents[rows][:, rows],
        )

    def extended(self, count: int, bases: Array, parents: Array | None) -> "Provenance":
        """After appending one row per base to `count` rows: a copy, or a child of `parents`."""
        before = np.zeros(count, bool) if self.added is None else self.added
        added = np.concatenate([before, np.ones(len(bases), bool)])
        if parents is None and self.parents is None:
            return replace(self, added=added)
        old = csr((count, count), dtype=np.int32) if self.parents is None else self.parents
        if parents is None:
            new = old[bases]
        else:
            children = np.repeat(np.arange(len(parents)), parents.shape[1])
            ones = np.ones(parents.size, np.int32)
            new = csr((ones, (children, parents.ravel())), shape=(len(parents), count))
            new = new + new @ old
        links = stack([old, new]).sign()
        links.resize((len(added), len(added)))
        return replace(self, added=added, parents=links)
