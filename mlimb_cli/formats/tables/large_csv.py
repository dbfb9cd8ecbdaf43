"""A large, regular CSV file, of which only a few blocks are in memory at a time."""

import codecs
import io
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.csv

from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import Array, run_starts
from mlimb_cli.errors import InputError
from mlimb_cli.formats import arrow
from mlimb_cli.formats.shared_file import SharedFile
from mlimb_cli.formats.tables import stray_rows
from mlimb_cli.formats.tables.csv_cells import CsvFile
from mlimb_cli.formats.tables.csv_index import IrregularError, row_bounds, whole_records
from mlimb_cli.formats.tables.raw import RawTable

T = TypeVar("T")

BLOCK_BYTES = 1 << 21
_BYTES_PER_COLUMN = 1 << 12  # A wide table gets larger blocks, since each column has a fixed cost,
_LARGEST_BLOCK = 1 << 24  # up to this.
_HEAD_BYTES = 1 << 20
_SAMPLE_RUNS, _RUN_ROWS = 20, 25
_SCATTERED = 20  # Rows are read one by one if a single read would take so many times their bytes.


def _head(file: SharedFile, opened: Callable[[BinaryIO], CsvFile]) -> tuple[CsvFile, int]:
    """The first rows, which settle the delimiter and the header; and the offset of the data."""
    data = file.read(0, _HEAD_BYTES)
    data = data[: whole_records(data)]
    try:
        head = opened(io.BytesIO(data))
        is_whole = len(head.places) == len(head.titles)  # An unnamed column may fill up later.
    except InputError:
        raise IrregularError from None
    skipped = sum(map(len, data.splitlines(keepends=True)[: head.header.last_line]))
    if not is_whole or skipped > len(data) // 2:
        raise IrregularError
    return head, skipped or len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8)


class LargeCsv(RawTable):
    """It has the cells that `opened` would give for the whole file, or raises `IrregularError`."""

    delimiter: str
    streams = True

    def __init__(self, file: SharedFile, opened: Callable[[BinaryIO], CsvFile]) -> None:
        self._file = file
        self.head, offset = _head(file, opened)
        self.format, self.delimiter = self.head.format, self.head.delimiter
        self.names, self.row_names = self.head.names, self.head.row_names
        self.headerless = self.head.headerless
        self._starts, self._ends = row_bounds(
            file, offset, self.delimiter, self.head.header.fields, self.headerless
        )
        self._selected: dict[str, pa.ChunkedArray] = {}
        last = self._parsed(self._bytes(slice(self.size - 1, self.size)), self.names)
        if stray_rows.may_be_totals(last, lambda name: self.select([name])[0]):
            raise IrregularError

    @property
    def size(self) -> int:
        return len(self._starts)

    def lines(self, rows: Array) -> list[int]:
        return self._file.lines_at(self._starts[rows].tolist())

    def spans(self, rows: Array | slice = slice(None)) -> list[slice]:
        """Of `rows`, each with a block's worth of bytes."""
        size = np.clip(_BYTES_PER_COLUMN * len(self.names), BLOCK_BYTES, _LARGEST_BLOCK)
        sizes = self._ends[rows] - self._starts[rows]
        bounds = [*run_starts(np.cumsum(sizes, dtype=np.int64) // size).tolist(), len(sizes)]
        return list(map(slice, bounds[:-1], bounds[1:])) if len(sizes) else []

    def _bytes(self, span: slice) -> bytes:
        start = int(self._starts[span.start])
        return self._file.read(start, int(self._ends[span.stop - 1]) - start)

    def _parsed(self, data: bytes, names: Sequence[str], as_floats: bool = False) -> pa.Table:
        wanted = [str(self.head.places[name]) for name in names]
        kind = pa.float64() if as_floats else pa.large_string()
        return pyarrow.csv.read_csv(
            pa.BufferReader(arrow.owned(data)),
            pyarrow.csv.ReadOptions(
                column_names=[str(i) for i in range(len(self.names))],
                block_size=len(data) + 1,
                use_threads=False,
            ),
            pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, kind),
                include_columns=wanted,
                null_values=["", "?", "NA"],
                check_utf8=False,
            ),
        ).rename_columns(list(names))

    def _from_row_ends(self, data: bytes, span: slice, names: Sequence[str]) -> pa.Table | None:
        """The quick way, where the last cells of each row are single digits, as labels are."""
        places = [self.head.places[name] - len(self.names) for name in names]
        count, ends = -min(places), self._ends[span].astype(np.int64) - self._starts[span.start]
        if ends[0] < 2 * count:
            return None
        windows = np.lib.stride_tricks.sliding_window_view(np.frombuffer(data, np.uint8), 2 * count)
        tails = windows[ends - 2 * count]
        digits = np.ascontiguousarray(tails[:, 1::2].T)
        if (tails[:, ::2] != ord(self.delimiter)).any() or (digits - ord("0") > 9).any():
            return None
        edges = np.arange(len(ends) + 1)
        columns = [
            arrow.slices(digits[j].tobytes(), edges, None, pa.large_string()) for j in places
        ]
        return pa.Table.from_arrays(columns, list(names))

    def _block(self, span: slice, names: Sequence[str], as_floats: bool) -> pa.Table:
        data = self._bytes(span)
        if as_floats:
            try:
                return self._parsed(data, names, as_floats=True)
            except pa.ArrowInvalid:
                return self._parsed(data, names)
        found = self._from_row_ends(data, span, names)
        return self._parsed(data, names) if found is None else found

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
        edges = np.column_stack([self._starts[whole], self._ends[whole]]).ravel() - first
        with_gaps = arrow.slices(self._bytes(whole), edges, None, pa.large_string())
        return with_gaps.take(arrow.from_numpy(2 * (rows.astype(np.int64) - whole.start)))
