"""A large, regular CSV file, of which only a few blocks are in memory at a time."""

import codecs
import io
from collections.abc import Callable, Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from mlimb_cli.errors import InputError
from mlimb_cli.formats import arrow
from mlimb_cli.formats.shared_file import SharedFile
from mlimb_cli.formats.tables import indexed, stray_rows
from mlimb_cli.formats.tables.csv_cells import CsvFile
from mlimb_cli.formats.tables.csv_index import csv_rows, whole_records
from mlimb_cli.formats.tables.indexed import IndexedTable, IrregularError


def _head(file: SharedFile, opened: Callable[[BinaryIO], CsvFile]) -> tuple[CsvFile, int]:
    """The first rows, which settle the delimiter and the header; and the offset of the data."""
    data = file.read(0, indexed.HEAD_BYTES)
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


class LargeCsv(IndexedTable):
    """It has the cells that `opened` would give for the whole file, or raises `IrregularError`."""

    delimiter: str

    def __init__(self, file: SharedFile, opened: Callable[[BinaryIO], CsvFile]) -> None:
        self.head, offset = _head(file, opened)
        self.format, self.delimiter = self.head.format, self.head.delimiter
        self.names, self.row_names = self.head.names, self.head.row_names
        self.headerless = self.head.headerless
        bounds = csv_rows(file, offset, self.delimiter, self.head.header.fields, self.headerless)
        super().__init__(file, bounds)
        last = self._parsed(self._bytes(slice(self.size - 1, self.size)), self.names)
        if stray_rows.may_be_totals(last, lambda name: self.select([name])[0]):
            raise IrregularError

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
