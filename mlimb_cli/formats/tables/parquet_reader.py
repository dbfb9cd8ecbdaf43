"""A Parquet file, or a folder of them, as a data set. Our marks are in its metadata."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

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
from mlimb_cli.formats.tables.columns import vectors_in
from mlimb_cli.formats.tables.raw import RawTable
from mlimb_cli.formats.tables.table import table_dataset

MARKS_KEY = b"mlimb"
_INT96_UNIT = "us"  # Spark's timestamps. As nanoseconds, years after 2262 would wrap around.


def _marks(schema: pa.Schema) -> Marks:
    text = (schema.metadata or {}).get(MARKS_KEY, b"").decode(errors="replace")
    return Marks(text.split("\n")[:-1])


def marks_of(path: str) -> Marks:
    try:
        return _marks(pq.read_schema(path))
    except (pa.ArrowException, OSError):
        return Marks()


def pandas_index(schema: pa.Schema) -> list[Any]:
    """The names of the columns that hold a data frame's index, or the records of its ranges."""
    try:
        return list(schema.pandas_metadata["index_columns"])
    except (TypeError, KeyError, ValueError):
        return []


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"is not readable Parquet ({error})", "Is the file whole?") from None


class ParquetTable(RawTable):
    format = "parquet"

    def __init__(self, path: str, labels_only: bool) -> None:
        self._labels_only, self._file, self.compression = labels_only, None, "snappy"
        with _decoding():
            if os.path.isdir(path):
                self._whole = pq.read_table(path, coerce_int96_timestamp_unit=_INT96_UNIT)
                self.schema = self._whole.schema
            else:
                self._open(path)
        names = self.schema.names
        if len(set(names)) < len(names):
            raise InputError("two columns have the same name", "Rename one of them.")
        self.marks = _marks(self.schema)
        self.weights = [name for name in self.marks.names("weights") if name in names]
        index = pandas_index(self.schema)
        self.row_names = [name for name in names if name in index]
        # pandas stores its index last, where --labels -N would count it.
        others = (name for name in names if name not in (*self.row_names, *self.weights))
        self.names = [*self.row_names, *others]

    @property
    def vectors(self) -> dict[str, pa.DataType]:
        return vectors_in(self.schema)

    def _open(self, path: str) -> None:
        with open_input(path, None) as file:
            spooled = file.name != path
            native = pa.BufferReader(arrow.whole_file(file)) if spooled else pa.OSFile(path)
        self._file = file = pq.ParquetFile(native, coerce_int96_timestamp_unit=_INT96_UNIT)
        self.schema = file.schema_arrow
        if file.num_row_groups and self.schema.names:
            codec = file.metadata.row_group(0).column(0).compression.lower()
            self.compression = {"uncompressed": "none", "lz4_raw": "lz4"}.get(codec, codec)

    def _read(self, names: list[str] | None) -> pa.Table:
        assert self._file
        with _decoding():
            return self._file.read(names, parallel.available() > 1)

    @cached_property
    def _whole(self) -> pa.Table:
        return self._read(None)

    def select(self, names: Sequence[str]) -> pa.Table:
        table = self._read(list(names)) if self._labels_only and self._file else self._whole
        return table.select(names).unify_dictionaries()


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
