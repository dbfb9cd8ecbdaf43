"""The label matrix, at one bit per cell so that very large files fit in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlimb_cli.core import limits
from mlimb_cli.core.matrices import Array, Matrix, csr, ranges, run_starts, spans

UNKNOWN = -1
_WIDE = 256  # With more labels, nearly all bytes are 0.

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)


def has_both_classes(positives: Array, negatives: Array) -> Array:
    """Which labels can be learnt and scored, from the count or weight of each class."""
    return (positives > 0) & (negatives > 0)


def _set_bits(bits: Array) -> Iterator[tuple[slice, Array, Array]]:
    for span in spans(len(bits), bits.shape[1], 1 << 18):
        block = bits[span].ravel()
        filled = np.flatnonzero(block != 0)
        found = np.flatnonzero(np.unpackbits(block[filled]).view(bool))
        rows, byte = np.divmod(filled[found >> 3], bits.shape[1])
        yield span, rows, byte * 8 + (found & 7)


def _column_counts(bits: Array, width: int) -> Array:
    if width > _WIDE:
        counted = (np.bincount(columns, minlength=width) for _, _, columns in _set_bits(bits))
        return sum(counted, np.zeros(width, np.int64))
    counts = np.zeros((bits.shape[1], 256), np.int64)
    offsets = np.arange(bits.shape[1]) * 256
    for span in spans(len(bits), bits.shape[1], 1 << 19):
        counts += np.bincount((bits[span] + offsets).ravel(), minlength=counts.size).reshape(
            -1, 256
        )
    return (counts @ _BITS).ravel()[:width]


@dataclass(frozen=True, eq=False)
class Labels:
    """Rows by labels. A cell is positive, negative or unknown."""

    positive: Array  # Packed along each row, as by np.packbits.
    unknown: Array | None
    width: int

    @classmethod
    def from_cells(cls, y: Array) -> "Labels":
        unknown = y == UNKNOWN
        packed = np.packbits(unknown, axis=1) if unknown.any() else None
        return cls(np.ascontiguousarray(np.packbits(y == 1, axis=1)), packed, y.shape[1])

    @classmethod
    def from_pairs(cls, rows: Array, labels: Array, shape: tuple[int, int]) -> "Labels":
        """Positive at the given cells."""
        limits.check_label_cells(*shape)
        bits = np.zeros((shape[0], (shape[1] + 7) // 8), np.uint8)
        places = rows * bits.shape[1] + (labels >> 3)
        np.bitwise_or.at(bits.reshape(-1), places, (128 >> (labels & 7)).astype(np.uint8))
        return cls(bits, None, shape[1])

    @classmethod
    def with_unknown_rows(cls, positive: Array, unknown: Array, width: int) -> "Labels":
        """From packed positives. In an `unknown` row, so is every cell that is not positive."""
        if not unknown.any():
            return cls(positive, None, width)
        cells = np.zeros_like(positive)
        cells[unknown] = np.packbits(np.ones(width, bool)) & ~positive[unknown]
        return cls(positive, cells, width)

    @classmethod
    def unknown_everywhere(cls, rows: int, width: int) -> "Labels":
        nothing = np.zeros((rows, (width + 7) // 8), np.uint8)
        return cls.with_unknown_rows(nothing, np.ones(rows, bool), width)

    @classmethod
    def concatenate(cls, parts: Sequence["Labels"]) -> "Labels":
        unknown = None
        if any(part.unknown is not None for part in parts):
            unknown = np.concatenate(
                [np.zeros_like(p.positive) if p.unknown is None else p.unknown for p in parts]
            )
        return cls(np.concatenate([part.positive for part in parts]), unknown, parts[0].width)

    def __len__(self) -> int:
        return len(self.positive)

    def take(self, rows: Array | slice) -> "Labels":
        unknown = None if self.unknown is None else self.unknown[rows]
        return Labels(self.positive[rows], unknown, self.width)

    def counts_among(self, chosen: Array) -> Array:
        """`counts` of the rows in a mask, without a copy of them all."""
        blocks = spans(len(self), self.positive.shape[1], 1 << 22)
        nothing = np.zeros(self.width, np.int64)
        return sum((self.take(span).take(chosen[span]).counts for span in blocks), nothing)

    def reunited(self, copies: Array) -> "Labels":
        """REMEDIAL's twin took some of its original's labels, which are still true of that row."""
        positive = self.positive.copy()
        np.bitwise_or.at(positive, copies[1], self.positive[copies[0]])
        unknown = None if self.unknown is None else self.unknown & ~positive
        return Labels(positive, unknown, self.width)

    def widened(self, more: int) -> "Labels":
        """With more labels, which are negative, or unknown in a row whose others all are."""
        if not more:
            return self
        width = self.width + more
        extra = ((0, 0), (0, (width + 7) // 8 - self.positive.shape[1]))
        unknown = None if self.unknown is None else np.pad(self.unknown, extra)
        if unknown is not None:
            unknown[self.known_in_rows == 0] = np.packbits(np.ones(width, bool))
        return Labels(np.pad(self.positive, extra), unknown, width)

    def in_order(self, labels: Array) -> "Labels":
        """The given labels."""
        if np.array_equal(labels, np.arange(self.width)):
            return self
        blocks = list(spans(len(self), self.width)) or [slice(0)]
        return Labels.concatenate(
            [Labels.from_cells(self.cells(own).take(labels, 1)) for own in blocks]
        )

    def present(self, rows: Array | slice = slice(None)) -> Array:
        """1 for a positive cell and 0 for any other."""
        return np.unpackbits(self.positive[rows], axis=1, count=self.width).view(np.int8)

    def cells(self, rows: Array | slice = slice(None)) -> Array:
        """1, 0 or UNKNOWN for each cell."""
        y = self.present(rows)
        if self.unknown is not None:
            y -= np.unpackbits(self.unknown[rows], axis=1, count=self.width).view(np.int8)
        return y

    def at(self, rows: Array, labels: Array) -> Array:
        """The same for some cells."""

        def bits(packed: Array) -> Array:
            return (packed[rows, labels >> 3] >> (7 - (labels & 7)) & 1).astype(np.int8)

        return bits(self.positive) - (0 if self.unknown is None else bits(self.unknown))

    def positive_cells(self) -> tuple[Array, Array]:
        """Their rows, ascending, and their labels."""
        found = [(span.start + rows, labels) for span, rows, labels in self.pairs()]
        rows, labels = map(np.concatenate, zip(*found, [np.empty(0, np.intp)] * 2, strict=True))
        return rows, labels

    def sparse(self) -> Matrix:
        rows, labels = self.positive_cells()
        return csr((np.ones(len(rows), np.float32), (rows, labels)), (len(self), self.width))

    @property
    def known_in_rows(self) -> Array:
        """The number of each row's cells that are not unknown."""
        if self.unknown is None:
            return np.full(len(self), self.width)
        return self.width - np.bitwise_count(self.unknown).sum(axis=1, dtype=np.int64)

    @cached_property
    def counts(self) -> Array:
        return _column_counts(self.positive, self.width)

    @cached_property
    def unknown_counts(self) -> Array:
        if self.unknown is None:
            return np.zeros(self.width, np.int64)
        return _column_counts(self.unknown, self.width)

    @property
    def negative_counts(self) -> Array:
        return len(self) - self.counts - self.unknown_counts

    def having(self, label: int | np.integer) -> Array:
        """Whether each row is positive for one label."""
        return self.positive[:, label >> 3] & (128 >> (label & 7)) != 0

    def having_any(self, chosen: Array) -> Array:
        """Whether each row is positive for any label in the boolean mask `chosen`."""
        found = np.zeros(len(self), bool)
        for byte, mask in enumerate(np.packbits(chosen)):
            if mask:
                found |= self.positive[:, byte] & mask != 0
        return found

    def pairs(self) -> Iterator[tuple[slice, Array, Array]]:
        """Block by block: its span, then the row within it and the label of each positive cell."""
        return _set_bits(self.positive)

    def _keys(self) -> Array:
        """A new array with one sortable value per row: an integer if the labels fit in one."""
        size = self.positive.shape[1]
        if size > 8:
            return self.positive.copy().view(f"V{size}").ravel()
        padded = np.zeros((len(self), 4 if size <= 4 else 8), np.uint8)
        padded[:, :size] = self.positive
        return padded.view(f"<u{padded.shape[1]}").ravel()

    def labelsets(self) -> tuple["Labels", Array]:
        """The distinct sets of positive labels, and the number of rows that have each."""
        keys = self._keys()
        keys.sort()
        firsts = run_starts(keys)
        bits = keys[firsts].view(np.uint8).reshape(len(firsts), keys.itemsize)
        distinct = Labels(bits[:, : self.positive.shape[1]], None, self.width)
        return distinct, np.diff(firsts, append=len(keys))

    # Quoted, since importing numpy.random would be a tenth of the time to measure a small file.
    def shuffled_by_labelset(self, rng: "np.random.Generator") -> Array:
        """All rows, in the order of `labelsets()` and at random within each labelset."""
        sets, sizes = self.labelsets()
        distinct, filled = sets._keys(), np.cumsum(sizes) - sizes
        shuffled = np.arange(len(self), dtype=index_type(len(self)))
        rng.shuffle(shuffled)
        # A counting sort by blocks, since one argsort of a very large file would double the memory.
        order = np.empty_like(shuffled)
        for span in spans(len(self), 4):
            sets_here = np.searchsorted(distinct, self.take(shuffled[span])._keys())
            counts = np.bincount(sets_here, minlength=len(sizes))
            order[ranges(filled, counts)] = shuffled[span][np.argsort(sets_here, kind="stable")]
            filled += counts
        return order


def index_type(count: int) -> type[np.signedinteger]:
    """Row numbers are much of the memory for a file of short rows, so keep them narrow."""
    return np.int32 if count < 1 << 30 else np.int64
