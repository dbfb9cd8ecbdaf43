"""True labels beside predictions, in one form whether the predictions are dense or sparse."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, csr, is_sparse, padded
from mlimb_cli.data.labels import UNKNOWN, Labels


class Outcomes(NamedTuple):
    """The first four have a row for each row.

    Of sparse predictions they keep only the cells that are true, decided or scored, moved to the
    left. The others are negatives with the score 0.

    Attributes
    ----------
    label : Each cell's label, unless that is its column.
    rest_in_rows, rest_in_labels : The numbers of known cells that were left out.
    """

    y: Array
    decisions: Array
    scores: Array | None
    label: Array | None
    rest_in_rows: Array
    rest_in_labels: Array

    @classmethod
    def of(cls, truth: Labels, decisions: Matrix, scores: Matrix | None) -> "Outcomes":
        if not is_sparse(decisions):
            y = truth.cells()
            rests = (np.zeros(size, np.int64) for size in y.shape)
            return cls(y, decisions.astype(bool), scores, None, *rests)
        kept = truth.sparse() + abs(decisions) + abs(decisions if scores is None else scores)
        rows, labels = kept.tocoo().coords

        def packed(x: Matrix) -> Array:
            return padded(kept, 0, csr(x)[rows, labels] if len(rows) else np.empty(0))

        y, label = padded(kept, UNKNOWN, truth.at(rows, labels)), padded(kept, 0, labels)
        known = y != UNKNOWN
        return cls(
            y,
            packed(decisions).astype(bool),
            None if scores is None else packed(scores),
            label,
            truth.known_in_rows - known.sum(axis=1),
            len(truth) - truth.unknown_counts - np.bincount(label[known], minlength=truth.width),
        )

    def by_label(self, chosen: Array) -> Array:
        """How many of the `chosen` cells each label has."""
        if self.label is None:
            return chosen.sum(axis=0)
        return np.bincount(self.label[chosen], minlength=len(self.rest_in_labels))

    def columns(self, labels: Array) -> Iterator[tuple[Array, Array]]:
        """For each of some labels, which of its known cells are true, and their scores."""
        assert self.scores is not None
        known = self.y != UNKNOWN
        if self.label is None:
            return ((self.y[known[:, j], j] == 1, self.scores[known[:, j], j]) for j in labels)
        order = np.argsort(self.label[known], kind="stable")
        true, scores = self.y[known][order] == 1, self.scores[known][order]
        bounds = np.append(0, np.cumsum(self.by_label(known))).tolist()
        return (
            (true[bounds[j] : bounds[j + 1]], scores[bounds[j] : bounds[j + 1]]) for j in labels
        )
