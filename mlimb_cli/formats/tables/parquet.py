"""Parquet, with our marks in the file's metadata."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mlimb_cli.dataset import Dataset
from mlimb_cli.errors import InputError
from mlimb_cli.formats import arrow
from mlimb_cli.formats.declarations import matching
from mlimb_cli.formats.marks import Marks, attribute_marks, mark, row_marks, summary_marks
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import open_input
from mlimb_cli.formats.tables.columns import Feature, typed_feature
from mlimb_cli.formats.tables.table import TableSource, table_dataset
from mlimb_cli.formats.writing import Writing
from mlimb_cli.matrices import Array, Matrix, dense, spans
from mlimb_cli.schema import Attribute

_KEY = b"mlimb"
_GROUP_CELLS = 1 << 24


def _marks(schema: pa.Schema) -> Marks:
    return Marks((schema.metadata or {}).get(_KEY, b"").decode(errors="replace").split("\n")[:-1])


def marks_of(path: str) -> Marks:
    try:
        return _marks(pq.read_schema(path))
    except (pa.ArrowException, OSError):
        return Marks()


def read(path: str, reading: Reading) -> Dataset:
    with open_input(path, None) as file:
        try:
            table = pq.ParquetFile(file).read().unify_dictionaries()
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"is not readable Parquet ({error})", "Is the file whole?") from None
    marks = _marks(table.schema)
    columns = {name: table.column(i).combine_chunks() for i, name in enumerate(table.column_names)}
    if len(columns) < table.num_columns:
        raise InputError("two columns have the same name", "Rename one of them.")
    columns.pop("__index_level_0__", None)  # pandas' row numbers.
    weights = [arrow.floats(columns.pop(n)) for n in marks.names("weights") if n in columns]
    if weights and not (np.isfinite(weights[0]) & (weights[0] >= 0)).all():
        raise InputError("a row weight is missing or negative", "Correct the column of weights.")
    declared = {attribute.name: attribute for attribute in marks.attributes()}
    nominal = set(matching(reading.nominal, list(columns), "--nominal"))

    def feature(name: str, column: arrow.Column, ignored: bool) -> Feature:
        column = column.dictionary_encode() if name in nominal else column
        return typed_feature(name, column, declared.get(name))

    source = TableSource(table, "parquet")
    data = table_dataset(path, source, columns, reading, marks, feature)
    return replace(data, weights=weights[0] if weights else None)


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


def _table(data: Dataset, span: slice, x: Matrix, weights: str) -> pa.Table:
    schema = data.schema
    columns = {}
    for j, values in enumerate(np.ascontiguousarray(dense(x).T)):
        attribute = schema.feature_attributes[j]
        if attribute.kind == "string":
            columns[attribute.name] = pa.array(
                data.source.text(j)[data.source_rows(span)], "string"
            )
        else:
            columns[attribute.name] = _column(attribute, values)
    for name, cells in zip(schema.label_names, data.labels.cells(span).T, strict=True):
        columns[name] = arrow.from_numpy(cells, cells < 0)
    names = [attribute.name for attribute in schema.attributes]
    if data.weights is not None:
        columns[weights] = arrow.from_numpy(data.weights[span])
        names.append(weights)
    return pa.Table.from_arrays([columns[name] for name in names], names)


def chunks(data: Dataset, writing: Writing) -> Iterator[tuple[int, bytes]]:
    weights = "weight"
    while weights in {attribute.name for attribute in data.schema.attributes}:
        weights += "_"
    tagged = data.source.tagged and writing.copies(data)
    lines = [
        *data.schema.comments,
        *(m for m in summary_marks(data, writing.part) if not (tagged and "mlimb labels" in m)),
        *attribute_marks(data.schema.feature_attributes),
        *row_marks(data),
        *([] if data.weights is None else [mark("weights", [weights])]),
    ]
    if writing.copies(data) and isinstance(data.source, TableSource):
        tables = iter([data.source.table.take(arrow.from_numpy(data.source_rows()))])
    else:
        groups = list(spans(len(data), len(data.schema.attributes), _GROUP_CELLS)) or [slice(0, 0)]
        tables = (_table(data, span, data.X[span], weights) for span in groups)
    sink, writer = pa.BufferOutputStream(), None
    for table in tables:
        metadata = {**(table.schema.metadata or {}), _KEY: "".join(f"{m}\n" for m in lines)}
        repeating = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
        writer = writer or pq.ParquetWriter(
            sink, table.schema.with_metadata(metadata), use_dictionary=repeating
        )
        writer.write_table(table)
        yield table.num_rows, b""
    if writer:
        writer.close()
    yield 0, sink.getvalue()
