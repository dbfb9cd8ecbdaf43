"""A data set as Parquet."""

import json
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mlimb_cli.core.matrices import Array, dense, spans
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.schema import Attribute
from mlimb_cli.formats import arrow
from mlimb_cli.formats.metadata.marks import mark, table_marks
from mlimb_cli.formats.tables import origins
from mlimb_cli.formats.tables.parquet_reader import MARKS_KEY, ParquetTable, pandas_index
from mlimb_cli.formats.tables.patching import Patcher
from mlimb_cli.formats.tables.source import TableSource
from mlimb_cli.formats.writing import Writing

_GROUP_CELLS = 1 << 24


def losses(data: Dataset, writing: Writing) -> list[str]:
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


def _spelt(data: Dataset, span: slice) -> dict[str, arrow.Column]:
    schema = data.schema
    columns = {}
    for j, values in enumerate(np.ascontiguousarray(dense(data.all_features[span]).T)):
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
    match pandas_index(file.schema):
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


def _in_own_layout(
    data: Dataset, source: TableSource, file: ParquetTable, writing: Writing
) -> pa.Table:
    """The source's own rows in their own types, with the cells that resampling changed."""
    columns = Patcher(data, source, writing.origins).columns(slice(0, len(data)))
    fields = [field for field in file.schema if field.name in columns]
    arrays = [columns[field.name].cast(field.type) for field in fields]
    table = pa.Table.from_arrays(arrays, schema=pa.schema(fields, file.schema.metadata))
    if origins.COLUMN in columns and origins.COLUMN not in table.column_names:
        table = table.append_column(origins.COLUMN, columns[origins.COLUMN])
    return table if source.items else _with_range_index(table, file, data.source_rows())


def _spelt_tables(data: Dataset, writing: Writing) -> Iterator[pa.Table]:
    cells = None
    if writing.origins and data.provenance.added_rows(len(data)).any():
        cells = arrow.strings(origins.origin_cells(data.provenance, len(data)))
    for span in list(spans(len(data), len(data.schema.attributes), _GROUP_CELLS)) or [slice(0, 0)]:
        columns = _spelt(data, span) | ({} if cells is None else {origins.COLUMN: cells[span]})
        yield pa.Table.from_arrays(list(columns.values()), list(columns))


def chunks(data: Dataset, writing: Writing) -> Iterator[tuple[int, bytes]]:
    source, compression, respelt = data.source, "snappy", True
    file = source.table.file if isinstance(source, TableSource) else None
    if writing.copy and isinstance(source, TableSource) and isinstance(file, ParquetTable):
        tables = iter([_in_own_layout(data, source, file, writing)])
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
    sink, writer, done = pa.BufferOutputStream(), None, 0
    for table in tables:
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
        yield table.num_rows, b""
    if writer:
        writer.close()
    yield 0, sink.getvalue()
