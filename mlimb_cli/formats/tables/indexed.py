"""A large text table whose rows' places are known, so that any of them can be read again."""

import io
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import Array, run_starts
from mlimb_cli.formats import arrow
from mlimb_cli.formats.shared_file import SharedFile, whole_lines
from mlimb_cli.formats.streams import display_name
from mlimb_cli.formats.tables import raw
from mlimb_cli.formats.tables.raw import RawTable

T = TypeVar("T")
Large = TypeVar("Large", bound=RawTable)
Small = TypeVar("Small", bound=RawTable)

INDEX_BYTES = 1 << 20  # Checked at a time.
BLOCK_BYTES = 1 << 21  # Parsed at a time.
BYTES_PER_COLUMN = 1 << 12  # A wide table gets larger blocks, since each column has a fixed cost,
_LARGEST_BLOCK = 1 << 24  # up to this.
HEAD_BYTES = 1 << 20
_SAMPLE_RUNS, _RUN_ROWS = 20, 25
_SCATTERED = 20  # Rows are read one by one if a single read would take so many times their bytes.


class IrregularError(Exception):
    """The file has to be read whole, which also names any fault in it."""


class RowBounds(NamedTuple):
    starts: Array
    ends: Array  # Before the line break.


def row_bounds(
    file: SharedFile,
    offset: int,
    rows_in: Callable[[bytes, int], RowBounds],
    whole: Callable[[bytes], int] = whole_lines,
) -> RowBounds:
    """Of the rows from `offset` on. `rows_in` checks the first so many bytes of each block."""

    def of_block(block: tuple[int, bytes, int]) -> RowBounds:
        start, data, size = block
        return RowBounds(*(own + start for own in rows_in(data, size)))

    found = list(parallel.imap(of_block, file.blocks(offset, INDEX_BYTES, whole), most=4))
    if not any(len(own.starts) for own in found):
        raise IrregularError
    kind = np.uint32 if file.size < 1 << 32 else np.int64
    parts = zip(*found, strict=True)
    return RowBounds(*(np.concatenate(own, dtype=kind, casting="unsafe") for own in parts))


class IndexedTable(RawTable):
    """Only a few blocks of it are in memory at a time, and the columns that were selected."""

    streams = True

    def __init__(self, file: SharedFile, bounds: RowBounds) -> None:
        self._file = file
        self._starts, self._ends = bounds
        self._selected: dict[str, pa.ChunkedArray] = {}

    @abstractmethod
    def _parsed(self, data: bytes, names: Sequence[str]) -> pa.Table:
        """Some cells of whole rows, as text."""

    @abstractmethod
    def _block(self, span: slice, names: Sequence[str], as_floats: bool) -> pa.Table:
        """The same for the rows of `span`, by the quickest way."""

    @property
    def size(self) -> int:
        return len(self._starts)

    def lines(self, rows: Array) -> list[int]:
        return self._file.lines_at(self._starts[rows].tolist())

    def spans(self, rows: Array | slice = slice(None)) -> list[slice]:
        """Of `rows`, each with a block's worth of bytes."""
        size = np.clip(BYTES_PER_COLUMN * len(self.names), BLOCK_BYTES, _LARGEST_BLOCK)
        sizes = self._ends[rows] - self._starts[rows]
        bounds = [*run_starts(np.cumsum(sizes, dtype=np.int64) // size).tolist(), len(sizes)]
        return list(map(slice, bounds[:-1], bounds[1:])) if len(sizes) else []

    def _bytes(self, span: slice) -> bytes:
        start = int(self._starts[span.start])
        return self._file.read(start, int(self._ends[span.stop - 1]) - start)

    def each_block(
        self, names: Sequence[str], work: Callable[[pa.Table], T], as_floats: bool = False
    ) -> Iterator[T]:
        def of_span(span: slice) -> T:
            with self.rows_from(span.start):
                return work(self._block(span, names, as_floats))

        return parallel.imap(of_span, self.spans(), most=4)

    def select(self, names: Sequence[str]) -> pa.Table:
        if new := [name for name in names if name not in self._selected]:
            table = pa.concat_tables(self.each_block(new, lambda block: block))
            self._selected.update(zip(new, table.columns, strict=True))
        return pa.Table.from_arrays([self._selected[name] for name in names], list(names))

    def sample(self, names: Sequence[str]) -> pa.Table:
        firsts = np.linspace(0, max(0, self.size - _RUN_ROWS), _SAMPLE_RUNS).astype(int)
        rows = np.unique(np.minimum(firsts[:, None] + np.arange(_RUN_ROWS), self.size - 1))
        return self._parsed(arrow.as_lines(self.texts(rows)), names)

    def texts(self, rows: Array) -> arrow.Column:
        """The rows' own text, without line breaks."""
        starts, whole = self._starts[rows], slice(int(rows.min()), int(rows.max()) + 1)
        sizes, first = self._ends[rows] - starts, int(self._starts[whole.start])
        if int(self._ends[whole.stop - 1]) - first > _SCATTERED * int(sizes.sum()):
            data = b"".join(self._file.pieces(starts.tolist(), sizes.tolist()))
            edges = np.append(0, np.cumsum(sizes, dtype=np.int64))
            return arrow.slices(data, edges, None, pa.large_string())
        bounds = self._starts[whole] - first, self._ends[whole] - first
        return arrow.ranges(self._bytes(whole), *bounds, rows - whole.start)


def indexed_or_whole(
    path: str,
    text: BinaryIO,
    indexed: Callable[[SharedFile], Large],
    whole: Callable[[BinaryIO], Small],
) -> Large | Small:
    """A small or irregular file is read whole."""
    size = text.seek(0, io.SEEK_END)
    if size >= raw.LARGE_BYTES and not isinstance(text, io.BytesIO):
        file = SharedFile(text, display_name(path))  # It closes `text`, once we return.
        with suppress(IrregularError):
            return indexed(file)
    text.seek(0)
    return whole(text)
