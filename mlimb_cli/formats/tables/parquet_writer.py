"""A data set as Parquet."""

import io
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import Array, Matrix, dense, spans
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.schema import Attribute
from mlimb_cli.formats import arrow
from mlimb_cli.formats.metadata.marks import mark, table_marks
from mlimb_cli.formats.tables import origins
from mlimb_cli.formats.tables.parquet_reader import MARKS_KEY, ParquetTable
from mlimb_cli.formats.tables.patching import Patcher, taken
from mlimb_cli.formats.tables.source import TableSource
from mlimb_cli.formats.writing import Writing

_GROUP_CELLS = 1 << 21
_FEWEST_GROUP_ROWS = 4096  # Each group has a record for every column.


def losses(data: Dataset) -> list[str]:
    return []


def _column(attribute: Attribute, values: Array) -> arrow.Column:
    missing = np.isnan(values)
    if attribute.kind in ("numeric", "integer"):
        return arrow.from_numpy(values, missing)
    whole = np.where(missing, 0, values).round()
    if attribute.kind == "date":
        return arrow.from_numpy(whole.astype(np.int64), missing).cast(pa.timestamp("ms"))
    codes = arrow.from_numpy(whole.astype(np.int32), missing)
    return pa.DictionaryArray.from_arrays(codes, arrow.strings(attribute.values).cast(pa.string()))


def _spelt(data: Dataset, span: slice, x: Matrix) -> dict[str, arrow.Column]:
    schema = data.schema
    columns = {}
    for j, values in enumerate(np.ascontiguousarray(dense(x).T)):
        attribute = schema.feature_attributes[j]
        if attribute.kind == "string":
            texts = data.source.text(j)[data.source_rows(span)]
            columns[attribute.name] = pa.array(texts, "string")
        else:
            columns[attribute.name] = _column(attribute, values)
    for name, cells in zip(schema.label_names, data.labels.cells(span).T, strict=True):
        columns[name] = arrow.from_numpy(cells, cells < 0)
    return {attribute.name: columns[attribute.name] for attribute in schema.attributes}


def _with_range_index(table: pa.Table, file: ParquetTable, rows: Array) -> pa.Table:
    """pandas stores a range of ids as its bounds, which no longer fit once rows are taken."""
    match arrow.pandas_index(file.schema):
        case [{"kind": "range", "name": name, "start": int(start), "step": int(step)}]:
            if (name, start, step) == (None, 0, 1):
                return table
            field = name if name and name not in table.column_names else "__index_level_0__"
            about = file.schema.pandas_metadata
            about["index_columns"] = [field]
            types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
            about["columns"].append({"name": name, "field_name": field, **types})
            table = table.append_column(
                field, arrow.from_numpy(start + step * rows.astype(np.int64))
            )
            return table.replace_schema_metadata(
                {**table.schema.metadata, b"pandas": json.dumps(about)}
            )
    return table


def _streamed_rows(file: ParquetTable, rows: Array) -> Iterator[dict[str, pa.ChunkedArray]]:
    """In one pass. The rows after those that ascend, such as copies, wait in memory."""
    ascending = np.append(np.flatnonzero(rows[1:] < rows[:-1]) + 1, len(rows))[0]
    order = np.argsort(rows[ascending:], kind="stable")
    sides, done, waiting = (rows[:ascending], rows[ascending:][order]), 0, []
    for block in file.each_block(file.names, lambda block: block):
        bounds = done, done + len(block)
        now, later = (own[slice(*np.searchsorted(own, bounds))] - done for own in sides)
        is_whole = np.array_equal(now, np.arange(len(block)))
        yield {name: block[name] if is_whole else taken(block[name], now) for name in file.names}
        waiting.append(pa.table([taken(own, later) for own in block.columns], file.names))
        done += len(block)
    rest, places = pa.concat_tables(waiting), np.argsort(order)
    waiting.clear()
    for span in spans(len(rest), len(file.names), _GROUP_CELLS):
        yield {name: taken(rest[name], places[span]) for name in file.names}


def _in_own_layout(
    data: Dataset, source: TableSource, file: ParquetTable, writing: Writing
) -> Iterator[pa.Table]:
    """The source's own rows in their own types, with the cells that resampling changed."""
    rows, done, marks = data.source_rows(), 0, None
    if source.table.streams and source.holds(data):
        blocks = _streamed_rows(file, rows)
        marks = origins.origin_cells(data) if writing.origins else None
    else:
        blocks = iter([Patcher(data, source, writing.origins).columns(slice(0, len(data)))])
    for columns in blocks:
        fields = [field for field in file.schema if field.name in columns]
        arrays = [columns[field.name].cast(field.type) for field in fields]
        table = pa.Table.from_arrays(arrays, schema=pa.schema(fields, file.schema.metadata))
        span = slice(done, done := done + len(table))
        own = columns.get(origins.COLUMN) if marks is None else marks[span]
        if own is not None and origins.COLUMN not in table.column_names:
            table = table.append_column(origins.COLUMN, own)
        yield table if source.items else _with_range_index(table, file, rows[span])


def _spelt_tables(data: Dataset, writing: Writing) -> Iterator[pa.Table]:
    marks = origins.origin_cells(data) if writing.origins else None
    nothing = [(slice(0, 0), np.empty((0, len(data.schema.features))))]
    for span, x in data.blocks(densified=True) if len(data) else nothing:
        columns = _spelt(data, span, x) | ({} if marks is None else {origins.COLUMN: marks[span]})
        yield pa.Table.from_arrays(list(columns.values()), list(columns))


def _row_groups(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    waiting, rows = [], 0
    for table in tables:
        waiting.append(table)
        rows += len(table)
        if rows >= max(_FEWEST_GROUP_ROWS, _GROUP_CELLS // table.num_columns):
            yield pa.concat_tables(waiting)
            waiting, rows = [], 0
    if waiting:
        yield pa.concat_tables(waiting)


class _Sink(io.RawIOBase):
    """Keeps what pyarrow writes until it is taken."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.pieces.append(data)
        return len(data)

    def taken(self) -> Iterator[tuple[int, bytes]]:
        pieces, self.pieces = self.pieces, []
        return ((0, piece) for piece in pieces)


def chunks(data: Dataset, writing: Writing) -> Iterator[tuple[int, bytes]]:
    source, compression, respelt = data.source, "snappy", True
    file = source.table.file if isinstance(source, TableSource) else None
    if writing.copy and isinstance(source, TableSource) and isinstance(file, ParquetTable):
        tables = _in_own_layout(data, source, file, writing)
        compression, respelt = file.compression, source.respelt
    else:
        tables = _spelt_tables(data, writing)
    weights = "weight"
    while weights in {attribute.name for attribute in data.schema.attributes}:
        weights += "_"
    lines = [
        *data.schema.comments,
        *table_marks(data, writing.part, "" if respelt else None, labels=True),
        *([] if data.weights is None else [mark("weights", [weights])]),
    ]
    sink, writer, done = _Sink(), None, 0
    for table in parallel.prefetched(_row_groups(tables)):
        if data.weights is not None:
            table = table.append_column(
                weights, arrow.from_numpy(data.weights[done:][: len(table)])
            )
        done += len(table)
        metadata = {**(table.schema.metadata or {}), MARKS_KEY: "".join(f"{m}\n" for m in lines)}
        repeating = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
        writer = writer or pq.ParquetWriter(
            sink,
            table.schema.with_metadata(metadata),
            use_dictionary=repeating,
            compression=compression,
        )
        writer.write_table(table)
        yield from sink.taken()
        yield table.num_rows, b""
    if writer:
        writer.close()
    yield from sink.taken()
