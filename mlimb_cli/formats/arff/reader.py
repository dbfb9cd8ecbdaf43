"""An ARFF file as a data set. One pass finds the rows and labels; features are read on request."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import BinaryIO, TypeVar

import numpy as np

from mlimb_cli.core import limits, parallel, progress
from mlimb_cli.core.matrices import Array, Matrix, csr, entries, filled_by, from_entries, stack
from mlimb_cli.data.dataset import Dataset, Source
from mlimb_cli.data.labels import UNKNOWN, Labels
from mlimb_cli.data.schema import Schema
from mlimb_cli.errors import InputError, with_others
from mlimb_cli.formats.arff import cells
from mlimb_cli.formats.arff.header import read_header
from mlimb_cli.formats.arff.lexer import PADDING
from mlimb_cli.formats.arff.rows import RowReader, Rows
from mlimb_cli.formats.metadata.declarations import declare
from mlimb_cli.formats.metadata.marks import Marks
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.shared_file import SharedFile
from mlimb_cli.formats.streams import display_name, lines_in, open_input

T = TypeVar("T")

BLOCK_BYTES = 1 << 20  # A block and its masks should stay in the processor's cache.
_HEAD_BYTES = 1 << 15
_THREADS = 4  # More would fight over the GIL and multiply the memory.


class ArffSource(Source):
    """The rows of an open ARFF file."""

    def __init__(self, file: BinaryIO, name: str, schema: Schema, data_start: int) -> None:
        self.file, self.name, self.schema = SharedFile(file, name), name, schema
        self._data_start = data_start
        self._texts: dict[int, Array] = {}

    def _text_blocks(self) -> Iterator[tuple[int, bytes]]:
        """Whole lines in the form that the lexer wants, each block with its offset in the file."""
        for offset, data, size in self.file.blocks(self._data_start, BLOCK_BYTES):
            yield offset - 1, b"".join([b"\n", memoryview(data)[:size], b"\n", PADDING])

    def _scan(self, reader: RowReader, shape: Callable[[int, Rows], T]) -> Iterator[T]:
        """Pass each block's rows through `shape`, on several threads. Raises the faults found."""

        def read(item: tuple[int, bytes]) -> tuple[T, int, list[tuple[int, InputError]]]:
            offset, data = item
            rows = reader.read(data)
            return shape(offset, rows), len(data), [(offset + at, e) for at, e in rows.faults]

        size = self.file.size - self._data_start
        threads = _THREADS if size > 4 * BLOCK_BYTES else 1
        found: list[tuple[int, InputError]] = []
        with progress.stage(f"Reading {os.path.basename(self.name)}", size) as advance:
            for result, done, faults in parallel.imap(read, self._text_blocks(), threads):
                found.extend(faults)
                if len(found) >= reader.most_faults:
                    break
                advance(done)
                yield result
        if found:
            offsets, errors = zip(*found[: reader.most_faults], strict=True)
            for error, line in zip(errors, self.file.lines_at(offsets), strict=True):
                error.at(self.name, line)
            raise with_others(errors)

    def lines(self, rows: Array) -> list[int]:
        return self.file.lines_at(self._starts[rows].tolist())

    def scan_all(self, most_faults: int) -> tuple[Labels, Array | None]:
        """As `scan_labels`, but load the features too, and raise up to `most_faults` faults."""
        try:
            scanned, _ = self.scan_labels(), self.matrix
        except InputError:
            attributes, labels = self.schema.attributes, self.schema.labels
            reader = RowReader(attributes, range(len(attributes)), np.float64, labels, most_faults)
            list(self._scan(reader, lambda offset, rows: None))
            raise
        return scanned

    def scan_labels(self) -> tuple[Labels, Array | None]:
        """Check every row's shape and label cells. Gives the labels and the row weights."""
        schema = self.schema
        reader = RowReader(schema.attributes, schema.labels, np.int8, schema.labels)
        omitted = np.array([cells.omitted_label(schema.attributes[i]) for i in schema.labels], bool)
        offset_type = np.uint32 if self.file.size < 1 << 32 else np.int64

        def shape(offset: int, rows: Rows) -> tuple[Array, Array, Labels, Array | None, int]:
            starts, sizes = (rows.starts + offset).astype(offset_type), rows.sizes.astype(np.int32)
            return starts, sizes, _packed(rows, omitted), rows.weights, int(rows.sparse.sum())

        # Growing buffers, unlike a list of blocks to concatenate, never hold the rows twice.
        starts, sizes, positive = bytearray(), bytearray(), bytearray()
        unknown, weights = [], []
        count = sparse = 0
        for block_starts, block_sizes, labels, block_weights, sparse_rows in self._scan(
            reader, shape
        ):
            span = slice(count, count + len(labels))
            count, sparse = span.stop, sparse + sparse_rows
            limits.check_label_cells(count, len(omitted))
            starts += block_starts.tobytes()
            sizes += block_sizes.tobytes()
            positive += labels.positive.tobytes()
            if labels.unknown is not None:
                unknown.append((span, labels.unknown))
            if block_weights is not None:
                weights.append((span, block_weights))
        self._starts = np.frombuffer(starts, offset_type)
        self._sizes = np.frombuffer(sizes, np.int32)
        self.sparse, self.only_sparse = 2 * sparse > count, sparse == count
        bits = np.frombuffer(positive, np.uint8).reshape(count, (len(omitted) + 7) // 8)
        labels = Labels(bits, _patched(bits.shape, np.uint8(0), unknown), len(omitted))
        return labels, _patched((count,), np.float64(1), weights)

    def _feature_blocks(self, columns: Sequence[int], sparse: bool) -> Iterator[Matrix]:
        reader = RowReader(self.schema.attributes, columns, np.float64)
        return self._scan(reader, lambda _, rows: _as_csr(rows) if sparse else rows.filled(0))

    def blocks(self) -> Iterator[Matrix]:
        if "matrix" in self.__dict__:
            return super().blocks()
        blocks = self._feature_blocks(self.schema.features, self.sparse)
        return (block for block in blocks if block.shape[0])

    @cached_property
    def matrix(self) -> Matrix:
        width = len(self.schema.features)
        if self.sparse:
            return stack([csr((0, width)), *self.blocks()])
        return filled_by(self.blocks(), (len(self._starts), width))

    def head(self, columns: Sequence[int]) -> Matrix:
        rows = np.arange(np.searchsorted(self._starts, self._data_start + _HEAD_BYTES) + 3)
        text = b"".join(chunk for _, chunk in self.copy(rows[: len(self._starts)]))
        reader = RowReader(
            self.schema.attributes, [self.schema.features[j] for j in columns], np.float64
        )
        return reader.read(b"\n" + text + PADDING).filled(0)

    def column(self, column: int) -> Array:
        if "matrix" in self.__dict__:
            return super().column(column)
        blocks = self._feature_blocks([self.schema.features[column]], sparse=False)
        return np.concatenate([np.empty((0, 1)), *blocks]).ravel()

    def _as_text(self, positions: Sequence[int]) -> Array:
        reader = RowReader(self.schema.attributes, positions, object)
        blocks = self._scan(reader, lambda _, rows: rows.filled(""))
        return np.concatenate([np.empty((0, len(positions)), object), *blocks])

    def spelling(self, name: str) -> Array:
        return self._as_text([[a.name for a in self.schema.attributes].index(name)]).ravel()

    def text(self, column: int) -> Array:
        if not self._texts:
            strings = self.schema.strings
            table = self._as_text([self.schema.features[j] for j in strings])
            self._texts = dict(zip(strings, table.T, strict=True))
        return self._texts[column]

    def copy(self, rows: Array) -> Iterator[tuple[int, bytes]]:
        starts = self._starts[rows].astype(np.int64)
        return self.file.copy(starts, starts + self._sizes[rows])


def _packed(rows: Rows, omitted: Array) -> Labels:
    """A block's labels, without ever holding a byte for each cell that sparse rows leave out."""
    dense = Labels.from_cells(rows.dense_values)
    if len(dense) == len(rows.starts):
        return dense

    def bits(chosen: Array) -> Array:
        shape = len(rows.starts), len(omitted)
        return Labels.from_pairs(rows.rows[chosen], rows.slots[chosen], shape).positive

    positive = bits((rows.values == 1) != omitted[rows.slots]) ^ np.packbits(omitted)
    positive[rows.dense_rows] = dense.positive
    unknown = None
    if dense.unknown is not None or (rows.values == UNKNOWN).any():
        unknown = bits(rows.values == UNKNOWN)
        unknown[rows.dense_rows] = 0 if dense.unknown is None else dense.unknown
    return Labels(positive, unknown, len(omitted))


def _patched(
    shape: tuple[int, ...], usual: np.generic, patches: list[tuple[slice, Array]]
) -> Array | None:
    if not patches:
        return None
    whole = np.full(shape, usual)
    for span, patch in patches:
        whole[span] = patch
    return whole


def _as_csr(rows: Rows) -> Matrix:
    at, slots, values = entries(rows.dense_values)
    return from_entries(
        np.concatenate([rows.rows, rows.dense_rows[at]]),
        np.concatenate([rows.slots, slots]),
        np.concatenate([rows.values, values]),
        (len(rows.starts), rows.dense_values.shape[1]),
        sparse=True,
    )


def read(path: str, reading: Reading) -> Dataset:
    return read_file(open_input(path, reading.encoding), path, reading)


def read_file(file: BinaryIO, path: str, reading: Reading) -> Dataset:
    try:
        header = read_header(file)
        if header.hierarchies:
            from mlimb_cli.formats.arff.clus import read_hierarchical

            return read_hierarchical(file, display_name(path), header, reading)
        marks = Marks(header.comments)
        schema, notes = declare(
            path, header.relation, header.attributes, marks, reading, header.outputs, header.inputs
        )
        source = ArffSource(file, display_name(path), schema, header.end)
        labels, weights = (
            source.scan_all(reading.most_faults) if reading.most_faults else source.scan_labels()
        )
    except BaseException:
        file.close()
        raise
    if marks.names_rows_by_content and not reading.labels_only:
        from mlimb_cli.formats.metadata.row_marks import read_row_marks

        provenance = read_row_marks(marks, lines_in(source.copy(np.arange(len(labels)))))
    else:
        provenance = marks.provenance(len(labels))
    conventions = marks.conventions()
    return Dataset(
        source.name, schema, labels, source, weights, provenance, tuple(notes), conventions
    )
