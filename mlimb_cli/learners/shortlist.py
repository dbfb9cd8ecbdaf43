"""For each row, the few labels among very many that are worth scoring."""

from dataclasses import dataclass

import numpy as np

from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import (
    Matrix,
    csr,
    is_sparse,
    padded,
    row_width,
    spans,
    squared_norms,
    stack,
)
from mlimb_cli.core.storable import Points, Storable, Vector, require

SIZE = 48
_COMMONEST = 12  # These labels are on every row's list.
_VOTES_PER_ROW = 6000  # Bounds the labels that a sparse feature votes for,
_FEWEST_VOTES = 32  # but it may have this many.


def largest_in_rows(x: Matrix, count: int) -> Matrix:
    """Each row's `count` largest stored cells."""
    if is_sparse(x):
        values, columns = padded(x, -np.inf), padded(x, 0, x.indices)
    else:
        values, columns = x, np.broadcast_to(np.arange(x.shape[1]), x.shape)
    if values.shape[1] > count:
        chosen = np.argpartition(values, -count, axis=1)[:, -count:]
        values, columns = (np.take_along_axis(own, chosen, 1) for own in (values, columns))
    kept = values > -np.inf
    bounds = np.append(0, np.cumsum(kept.sum(axis=1)))
    return csr((values[kept], columns[kept], bounds), x.shape).sorted_indices()


@dataclass(frozen=True, eq=False)
class Shortlist(Storable):
    """Each feature votes for labels, by the cosine of its training column and theirs."""

    votes: Points  # Features by labels.
    counts: Vector  # Of each label's positives.

    @classmethod
    def of(cls, z: Matrix, y: Matrix) -> "Shortlist":
        """`y` is sparse, and holds each positive's weight."""
        counts = y.sum(axis=0)
        by_label = y.multiply(1 / np.sqrt(np.maximum(counts, 1e-12))).astype(np.float32).tocsr()
        if not is_sparse(z):
            return cls(np.ascontiguousarray((by_label.T @ z).T / len(z) ** 0.5), counts)
        by_feature = z.T.tocsr()
        lengths = np.sqrt(squared_norms(by_feature)).clip(1e-12)
        votes = csr(by_feature.multiply(1 / lengths[:, None])) @ by_label
        most, sizes = max(_FEWEST_VOTES, _VOTES_PER_ROW // row_width(z)), np.diff(votes.indptr)
        feature = np.repeat(np.arange(len(sizes)), sizes)
        long = np.flatnonzero(sizes[feature] > most)
        by_vote = long[np.lexsort((-votes.data[long], feature[long]))]
        votes.data[by_vote[long - votes.indptr[feature[long]] >= most]] = 0
        votes.eliminate_zeros()
        return cls(votes, counts)

    def check(self, inputs: int) -> int:
        require(self.votes.shape == (inputs, len(self.counts)), (self.counts >= 0).all())
        return len(self.counts)

    def __call__(self, z: Matrix) -> Matrix:
        """Rows by labels: the votes of each listed label, which are above 0."""
        commonest = np.argsort(-self.counts, kind="stable")[:_COMMONEST]
        commonest = commonest[self.counts[commonest] > 0]
        always = csr(
            (np.full(len(commonest), 1e-6, np.float32), commonest, [0, len(commonest)]),
            (1, len(self.counts)),
        )

        def of_block(span: slice) -> Matrix:
            best = largest_in_rows(z[span] @ self.votes, SIZE).maximum(0)
            return best + csr(np.ones((best.shape[0], 1), np.float32)) @ always

        width = min(len(self.counts), _VOTES_PER_ROW) if is_sparse(self.votes) else len(self.counts)
        return stack(list(parallel.imap(of_block, spans(z.shape[0], width)))).sorted_indices()
