"""The label matrix, at one bit per cell so that very large files fit in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlimb_cli.core import limits
from mlimb_cli.core.matrices import Array, ranges, run_starts, spans

UNKNOWN = -1

_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)


def has_both_classes(positives: Array, negatives: Array) -> Array:
    """Which labels can be learnt and scored, from the count or weight of each class."""
    return (positives > 0) & (negatives > 0)


def _column_counts(bits: Array, width: int) -> Array:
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

    def present(self, rows: Array | slice = slice(None)) -> Array:
        """1 for a positive cell and 0 for any other."""
        return np.unpackbits(self.positive[rows], axis=1, count=self.width).view(np.int8)

    def cells(self, rows: Array | slice = slice(None)) -> Array:
        """1, 0 or UNKNOWN for each cell."""
        y = self.present(rows)
        if self.unknown is not None:
            y -= np.unpackbits(self.unknown[rows], axis=1, count=self.width).view(np.int8)
        return y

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
        for span in spans(len(self), self.positive.shape[1], 1 << 18):
            block = self.positive[span].ravel()
            filled = np.flatnonzero(block != 0)
            bits = np.flatnonzero(np.unpackbits(block[filled]).view(bool))
            rows, byte = np.divmod(filled[bits >> 3], self.positive.shape[1])
            yield span, rows, byte * 8 + (bits & 7)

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
