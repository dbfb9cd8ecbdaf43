"""Rows with equal features: copies of one another, or equal by chance?"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mlimb_cli.core.hashing import fingerprints
from mlimb_cli.core.matrices import (
    BLOCK_CELLS,
    Array,
    Matrix,
    dense,
    is_sparse,
    row_width,
    spans,
    stack,
)
from mlimb_cli.data.labels import Labels, index_type

RECURRING = 10  # This many equal rows may be a feature of the data.
_SAMPLE_ROWS = 5000
_MOST_COINCIDING = 300  # Features.
_SORTED_AT_ONCE = 1 << 18


class Census(NamedTuple):
    """What one pass over the features finds."""

    keys: Array  # Each row's fingerprint.
    sample: Matrix  # Distinct rows, chosen by fingerprint and so regardless of order and copies.
    complete: bool  # The sample has every distinct row.


def census(blocks: Iterable[Matrix], rows: int) -> Census:
    """`blocks` hold `rows` rows in all, and need not fit in memory together."""
    keys, done = np.empty(rows, np.int64), 0
    sample, sample_keys, bound = np.empty((0, 0)), keys[:0], np.iinfo(np.int64).max
    for block in blocks:
        found = keys[done : done + block.shape[0]] = fingerprints(block)
        done += len(found)
        # The sample is the rows with the smallest fingerprints.
        size = int(np.clip(BLOCK_CELLS // 4 // max(1, row_width(block)), 100, _SAMPLE_ROWS))
        if len(entering := np.flatnonzero(found < bound)):
            entering = entering[np.unique(found[entering], return_index=True)[1][: size + 1]]
            joined = stack([sample, block[entering]]) if len(sample_keys) else block[entering]
            distinct, first = np.unique(np.append(sample_keys, found[entering]), return_index=True)
            sample, sample_keys = joined[first[:size]], distinct[:size]
            if len(distinct) >= size:
                bound = sample_keys[-1]
    return Census(keys, sample, bool(bound == np.iinfo(np.int64).max))


def first_equal(keys: Array) -> Array:
    """For each row, the first row with the same key.

    Examples
    --------
    >>> first_equal(np.array([7, 3, 7])).tolist()
    [0, 1, 0]
    """
    _, earliest, same = np.unique(keys, return_index=True, return_inverse=True)
    return earliest[same].astype(index_type(len(keys)))


def consume_keys(keys: Array) -> Array:
    """`first_equal` in no more memory than the keys have, for a very large file. Spoils `keys`."""
    count, kind = len(keys), index_type(len(keys))
    if count <= _SORTED_AT_ONCE:
        return first_equal(keys)
    # The keys are sorted a share at a time, by their low bits. The answers replace the rest.
    mask = min(255, (1 << (count // _SORTED_AT_ONCE).bit_length()) - 1)
    stretches = list(spans(count, 1, _SORTED_AT_ONCE))
    for share in range(mask + 1):
        rows = np.concatenate(
            [s.start + np.flatnonzero(keys[s] & mask == share) for s in stretches]
        )
        keys[rows] = rows[first_equal(keys[rows])] << 8 | share
    for span in stretches:
        keys.view(kind)[:count][span] = keys[span] >> 8
    keys.resize(-(-count * np.dtype(kind).itemsize // 8), refcheck=False)
    return keys.view(kind)[:count]


def distinct_in_order(keys: Array) -> tuple[Array, Array]:
    """The first row of each distinct key, ascending, and each row's position among those."""
    first = first_equal(keys)
    is_first = first == np.arange(len(keys))
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first]


def repeats_are_chance(distinct: Matrix, rows: int) -> bool:
    """Whether the features take so few values that independent rows would often coincide.

    Independent columns with a total entropy H give about exp(H) likely rows. Repeats are chance
    if that is under ten times the number of `rows`. `distinct` holds one of each, or a sample.
    """
    entropy, enough = 0.0, np.log(10 * max(1, rows))
    columns = distinct.T.tocsr() if is_sparse(distinct) else distinct.T
    order = np.argsort(-np.diff(columns.indptr)) if is_sparse(distinct) else range(len(columns))
    for j in order:
        counts = np.unique(dense(columns[[j]]), return_counts=True)[1]
        if len(counts) > max(100, 0.9 * distinct.shape[0]) and distinct.shape[0] >= _SAMPLE_ROWS:
            return False  # A measurement, whose entropy a sample understates.
        shares = counts / counts.sum()
        entropy -= float(shares @ np.log(shares))
        if entropy > enough:
            return False
    return True


def coincidence(x: Matrix, rows: Array) -> float:
    """The chance that a new row equals one of the `rows`, if the columns are independent."""
    if x.shape[1] > _MOST_COINCIDING:
        return 0.0
    sample = dense(x[rows[:: len(rows) // _SAMPLE_ROWS + 1]])
    likelihood = np.ones(len(sample))
    for column in sample.T:
        _, at, counts = np.unique(column, return_inverse=True, return_counts=True)
        likelihood *= (counts[at] - 1) / len(sample)
    return float(likelihood[distinct_in_order(fingerprints(sample))[0]].sum())


def recurring_rows(first: Array, labels: Labels, observed: Array | None = None) -> Array:
    """The rows that have many equals which are evidently no copies, such as empty documents.

    Copies agree in their labels, and nobody makes copies of just the rows that have none.
    """
    sizes, disagree = np.zeros(len(first), first.dtype), np.zeros(len(first), bool)
    for span in spans(len(first), labels.positive.shape[1], 1 << 20):
        np.add.at(sizes, first[span], 1)
        differs = (labels.positive[span] != labels.positive[first[span]]).any(axis=1)
        if observed is not None:  # REMEDIAL's twins differ from their originals.
            differs &= observed[span]
        disagree[first[span][differs]] = True
    many = np.flatnonzero(sizes >= RECURRING)
    typical = len(first) / max(1, int(np.count_nonzero(sizes)))
    unlabelled = ~labels.positive[many].any(axis=1) & (sizes[many] >= RECURRING * typical)
    recurring = np.zeros(len(first), bool)
    recurring[many] = disagree[many] | unlabelled
    return recurring[first]


def copied_rows(first: Array, sample: Matrix, labels: Labels) -> Array | None:
    """For each row, the first row that it is a copy of, or else itself; None if there are none.

    `first` comes from `first_equal`, and is changed in place.
    """
    if not count_repeats(first) or repeats_are_chance(sample, len(first)):
        return None
    recurring = np.flatnonzero(recurring_rows(first, labels))
    first[recurring] = recurring
    return first if count_repeats(first) else None


def count_repeats(first: Array) -> int:
    """The rows that are not their own `first`."""
    return int(np.count_nonzero(first != np.arange(len(first), dtype=first.dtype)))
