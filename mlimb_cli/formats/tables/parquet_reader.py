"""A Parquet file, or a folder of them, as a data set. Our marks are in its metadata."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mlimb_cli.core import parallel
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import InputError
from mlimb_cli.formats import arrow
from mlimb_cli.formats.metadata.marks import Marks
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import open_input
from mlimb_cli.formats.tables import raw
from mlimb_cli.formats.tables.columns import vectors_in
from mlimb_cli.formats.tables.raw import RawTable
from mlimb_cli.formats.tables.table import table_dataset

T = TypeVar("T")

MARKS_KEY = b"mlimb"
BLOCK_CELLS = 1 << 20
_BUFFER_BYTES = 1 << 16
_SAMPLE_ROWS = 500
_INT96_UNIT = "us"  # Spark's timestamps. As nanoseconds, years after 2262 would wrap around.


def _marks(schema: pa.Schema) -> Marks:
    text = (schema.metadata or {}).get(MARKS_KEY, b"").decode(errors="replace")
    return Marks(text.split("\n")[:-1])


def marks_of(path: str) -> Marks:
    try:
        return _marks(pq.read_schema(path))
    except (pa.ArrowException, OSError):
        return Marks()


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"is not readable Parquet ({error})", "Is the file whole?") from None


class ParquetTable(RawTable):
    format = "parquet"

    def __init__(self, path: str, labels_only: bool) -> None:
        self._file: Any = None
        self._folder: Any = None
        self.compression = "snappy"
        with _decoding():
            size = self._open_folder(path) if os.path.isdir(path) else self._open(path)
        self.streams = size >= raw.LARGE_BYTES
        self._reads_on_request = labels_only or self.streams
        names = self.schema.names
        if len(set(names)) < len(names):
            raise InputError("two columns have the same name", "Rename one of them.")
        self.marks = _marks(self.schema)
        self.weights = [name for name in self.marks.names("weights") if name in names]
        index = self._folder.index if self._folder else arrow.pandas_index(self.schema)
        self.row_names = [name for name in names if name in index]
        # pandas stores its index last, where --labels -N would count it.
        others = (name for name in names if name not in (*self.row_names, *self.weights))
        self.names = [*self.row_names, *others]

    @property
    def vectors(self) -> dict[str, pa.DataType]:
        return vectors_in(self.schema)

    @property
    def size(self) -> int:
        with _decoding():
            return int(self._file.metadata.num_rows if self._file else self._folder.size)

    def _open(self, path: str) -> int:
        """Gives about the bytes that its cells would take."""
        with open_input(path, None) as file:
            spooled = file.name != path
            native = pa.BufferReader(arrow.whole_file(file)) if spooled else pa.OSFile(path)
        self._reader = partial(
            pq.ParquetFile,
            native,
            coerce_int96_timestamp_unit=_INT96_UNIT,
            pre_buffer=False,
            buffer_size=_BUFFER_BYTES,
        )
        self._file = file = self._reader()
        self.schema = file.schema_arrow
        if file.num_row_groups and self.schema.names:
            codec = file.metadata.row_group(0).column(0).compression.lower()
            self.compression = {"uncompressed": "none", "lz4_raw": "lz4"}.get(codec, codec)
        return int(max(native.size(), 8 * self.size * len(self.schema)))

    def _open_folder(self, path: str) -> int:
        from mlimb_cli.formats.tables.parquet_folder import ParquetFolder  # It is slow to import.

        self._folder = ParquetFolder(path, _INT96_UNIT)
        self.schema = self._folder.schema
        return 8 * self.size * len(self.schema)

    def _read(self, names: list[str] | None) -> pa.Table:
        threads = parallel.available() > 1
        with _decoding():
            return (self._file or self._folder).read(names, threads)

    @cached_property
    def _whole(self) -> pa.Table:
        return self._read(None)

    def select(self, names: Sequence[str]) -> pa.Table:
        table = self._read(list(names)) if self._reads_on_request else self._whole
        return table.select(names).unify_dictionaries()

    def _batches(self, names: Sequence[str], rows: int) -> Iterator[pa.Table]:
        options = {"batch_size": rows, "columns": [*names], "use_threads": parallel.available() > 1}
        with _decoding():
            if self._file:
                batches = self._reader(metadata=self._file.metadata).iter_batches(**options)
                blocks = (pa.Table.from_batches([own]) for own in batches)
            else:
                blocks = self._folder.blocks(**options)
            yield from (own.select(names) for own in blocks if len(own))

    def sample(self, names: Sequence[str]) -> pa.Table:
        if not (self.streams and names and self.size):
            return self.select(names)
        return next(self._batches(names, _SAMPLE_ROWS))

    def each_block(
        self, names: Sequence[str], work: Callable[[pa.Table], T], as_floats: bool = False
    ) -> Iterator[T]:
        if not (self.streams and names and self.size):
            yield from super().each_block(names, work)
            return
        done = 0
        for block in self._batches(names, max(_SAMPLE_ROWS, BLOCK_CELLS // len(names))):
            with self.rows_from(done):
                result = work(block)
            done += block.num_rows
            yield result


def read(path: str, reading: Reading) -> Dataset:
    table = ParquetTable(path, reading.labels_only)
    data = table_dataset(path, table, reading, table.marks)
    if not table.weights:
        return data
    with _decoding():
        weights = arrow.floats(table.column(table.weights[0]))
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("a row weight is missing or negative", "Correct the column of weights.")
    return replace(data, weights=weights)
