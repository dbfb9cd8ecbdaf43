"""A linear scorer for each of very many labels, at a cost that follows the positives.

A label is learnt from its positives and from the rows that wrongly have it on their shortlist, and
has slopes only for the features of its positives. The labels of a block are one sparse problem,
with a row for each such cell and a column for each slope. One logistic regression for all labels
then makes probabilities of the held-out scores. A label that is not on a row's list has none.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlimb_cli.core import parallel, progress
from mlimb_cli.core.matrices import (
    Array,
    Matrix,
    csr,
    is_sparse,
    row_width,
    run_starts,
    stack,
    with_unit_rows,
)
from mlimb_cli.core.storable import Points, Storable, Vector, require
from mlimb_cli.data.labels import Labels
from mlimb_cli.learners.newton import Design, fit_l2
from mlimb_cli.learners.scorers import Linear, sigmoid
from mlimb_cli.learners.shortlist import Shortlist
from mlimb_cli.learners.span_solver import minimise

FOLDS = 3
_PENALTY = 1.0  # For rows of length 1.
_STEPS = 10
_BLOCK_WORK = 1 << 20  # Cells times their rows' features.
_TABLE_CELLS = 1 << 23  # Labels in a block times all features.
_INTERCEPT = np.float32(0.5)  # The value of the feature whose slope it is.
_CALIBRATING_CELLS = 300_000
_EVIDENCE = 7  # Columns.


def _unit_rows(z: Matrix) -> Matrix:
    if is_sparse(z):
        return with_unit_rows(z).astype(np.float32)
    return (z / np.linalg.norm(z, axis=1, keepdims=True).clip(1e-12)).astype(np.float32)


def _blocks(sizes: Array, z: Matrix) -> Iterator[slice]:
    """Of labels that have `sizes` cells each."""
    by_work = np.cumsum(sizes) * row_width(z) // _BLOCK_WORK
    by_table = np.arange(len(sizes)) // max(1, _TABLE_CELLS // z.shape[1])
    bounds = [*run_starts(by_work + by_table).tolist(), len(sizes)]
    return map(slice, bounds[:-1], bounds[1:])


def _keyed(z: Matrix, cells: Matrix) -> tuple[Matrix, Array]:
    """For `cells` as labels by rows: each one's features, and the keys of their slopes."""
    features = csr(z[cells.indices])
    label = np.repeat(np.arange(cells.shape[0]), np.diff(features.indptr[cells.indptr]))
    return features, label * z.shape[1] + features.indices


def _looked_up(keys: Array, known: Array, values: Array, size: int) -> Array:
    """The value of each key, or 0. Only the pages of the table that are touched cost anything."""
    table = np.zeros(size, values.dtype)
    table[known] = values
    return table[keys]


def _evidence(listed: Matrix, margins: Array, counts: Array) -> Array:
    """For each cell of a shortlist: its margin and its votes, alone and beside its row's best."""
    sizes = np.diff(listed.indptr)
    starts, sizes = listed.indptr[:-1][sizes > 0], sizes[sizes > 0]
    votes, prior = np.log(listed.data + 0.01), np.log1p(counts[listed.indices])
    gaps = (own - np.repeat(np.maximum.reduceat(own, starts), sizes) for own in (margins, votes))
    columns = margins, margins * prior, margins.clip(min=-0.5), prior, votes, *gaps
    return np.column_stack(columns).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Shortlisted(Storable):
    shortlist: Shortlist
    slopes: Points  # Labels by features, sparse.
    intercepts: Vector
    calibration: Linear

    def check(self, inputs: int) -> int:
        labels = self.shortlist.check(inputs)
        require(self.slopes.shape == (labels, inputs), is_sparse(self.slopes))
        require(len(self.intercepts) == labels, self.calibration.check(_EVIDENCE) == 1)
        return labels

    def scores(self, z: Matrix) -> Matrix:
        """Probabilities, as a sparse matrix."""
        z = _unit_rows(z)
        listed = self.shortlist(z)
        places = _by_label(listed, np.arange(listed.nnz))

        def margins_in(span: slice) -> Array:
            features, keys = _keyed(z, places[span])
            own = self.slopes[span].tocoo()
            known = own.row.astype(np.int64) * z.shape[1] + own.col
            features.data *= _looked_up(keys, known, own.data, own.shape[0] * z.shape[1])
            return features.sum(axis=1)

        margins = self.intercepts[listed.indices]
        blocks = parallel.imap(margins_in, _blocks(np.diff(places.indptr), z))
        margins[places.data] += np.concatenate(list(blocks))
        counts = self.shortlist.counts * (1 - 1 / FOLDS)  # As many as each fold's fit had.
        log_odds = self.calibration.scores(_evidence(listed, margins, counts).astype(float))
        return csr((sigmoid(log_odds[:, 0]), listed.indices, listed.indptr), listed.shape)


def _by_label(cells: Matrix, values: Array) -> Matrix:
    return csr((values, cells.indices, cells.indptr), cells.shape).T.tocsr()


class _Problem(NamedTuple):
    z: Matrix
    labels: Labels
    weights: Array  # Rows by folds; 0 where the row is held out.

    def fit_block(self, cells: Matrix, labels: Array) -> tuple[Matrix, Array, Array]:
        """The mean of the folds' slopes and intercepts, and each cell's margin in each fold."""
        width, owner = self.z.shape[1], np.repeat(np.arange(len(labels)), np.diff(cells.indptr))
        y = self.labels.at(cells.indices, labels[owner])
        weights = self.weights[cells.indices] * (y >= 0)[:, None]
        features, keys = _keyed(self.z, cells)
        known = np.unique(keys[np.repeat(y == 1, np.diff(features.indptr))])
        column = _looked_up(
            keys, known, np.arange(1, len(known) + 1, dtype=np.int32), len(labels) * width
        )
        a = csr((features.data * (column > 0), column, features.indptr), (len(y), len(known) + 1))
        a.eliminate_zeros()
        ones = csr(
            (np.full(len(y), _INTERCEPT), owner, np.arange(len(y) + 1)), (len(y), len(labels))
        )
        a = stack([a, ones], axis=1)

        # A fold has no slope that only its held-out positives would give it.
        allowed = abs(a).T @ (weights * (y == 1)[:, None]) > 0
        allowed[len(known) + 1 :] = True
        t = np.repeat(np.where(y == 1, np.float32(1), np.float32(-1))[:, None], FOLDS, axis=1)
        duals, common = minimise(
            lambda v: a @ (allowed * (a.T @ v)), t, weights, _PENALTY, _STEPS, hinge=True
        )
        b = allowed * (a.T @ duals)
        mean = b.mean(axis=1)
        slopes = csr((mean[1 : len(known) + 1], np.divmod(known, width)), (len(labels), width))
        return slopes, _INTERCEPT * mean[len(known) + 1 :] + common.mean(), a @ b + common


def _calibration(evidence: Array, y: Array, weights: Array, rng: np.random.Generator) -> Linear:
    """On all the positives, and a sample of the negatives."""
    share = np.where(y == 1, 1, min(1, _CALIBRATING_CELLS / max(1, len(y))))
    chosen = np.flatnonzero((y >= 0) & (rng.random(len(y)) < share))
    if not len(chosen):
        return Linear(np.zeros((_EVIDENCE, 1)), np.zeros(1))
    own = (weights / share)[chosen, None]
    return fit_l2(Design(evidence[chosen], 1), y[chosen, None] == 1, own, 1, np.array([_EVIDENCE]))


class Folds(NamedTuple):
    """For each training row."""

    fold: Array  # The one that holds it out.
    trains: Array  # By folds: whether that fit may learn from it.
    observed: Array  # No resampler added it.
    truth: Labels  # Its labels before resampling.


def fit_shortlisted(
    z: Matrix, labels: Labels, weights: Array, folds: Folds, rng: np.random.Generator
) -> tuple[Shortlisted, Matrix]:
    """The scorer, and each row's probabilities from the fit that held it out."""
    fold, trains, observed, truth = folds
    z, weights = _unit_rows(z), (weights / weights.mean()).astype(np.float32)
    y = csr(labels.sparse().multiply(weights[:, None]))
    members = [np.flatnonzero(fold == k) for k in range(FOLDS)]
    lists, counts = [], []
    for k, rows in enumerate(progress.track(members, "Shortlisting", FOLDS)):
        shortlist = Shortlist.of(z[trains[:, k]], y[trains[:, k]])
        lists.append(shortlist(z[rows]) if len(rows) else y[rows])
        counts.append(shortlist.counts)
    order = np.concatenate(members)
    listed = stack(lists)  # With its rows in that order.

    # Labels of like frequency share a block, and so the solver's step lengths.
    by_count = np.argsort(-labels.counts, kind="stable")
    numbered = csr((np.arange(2.0, listed.nnz + 2), listed.indices, listed.indptr), listed.shape)
    cells = numbered.maximum(y[order].sign()).T.tocsr()[by_count]
    problem = _Problem(z[order], labels.take(order), (weights[:, None] * trains)[order])
    blocks = list(_blocks(np.diff(cells.indptr), z))
    fits = parallel.imap(lambda span: problem.fit_block(cells[span], by_count[span]), blocks)
    slopes, intercepts, margins = zip(*progress.track(fits, "Training", len(blocks)), strict=True)

    held_out, is_listed = np.empty(listed.nnz, np.float32), cells.data >= 2
    own_fold = np.concatenate(margins)[np.arange(cells.nnz), fold[order][cells.indices]]
    held_out[cells.data[is_listed].astype(np.intp) - 2] = own_fold[is_listed]
    parts = np.split(held_out, np.cumsum([own.nnz for own in lists])[:-1])
    evidence = np.vstack(list(map(_evidence, lists, parts, counts)))
    rows = np.repeat(order, np.diff(listed.indptr))
    calibration = _calibration(
        evidence, truth.at(rows, listed.indices), (weights * observed)[rows], rng
    )

    place = np.argsort(by_count)
    scorer = Shortlisted(
        Shortlist.of(z, y), stack(slopes)[place], np.concatenate(intercepts)[place], calibration
    )
    listed.data = sigmoid(calibration.scores(evidence)[:, 0])
    return scorer, listed[np.argsort(order)]
