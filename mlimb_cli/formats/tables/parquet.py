"""Parquet, with our marks in the file's metadata."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import Array, Matrix, dense, rows_holding, spans
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.labels import Labels
from mlimb_cli.data.schema import Attribute
from mlimb_cli.errors import InputError
from mlimb_cli.formats import arrow
from mlimb_cli.formats.metadata.declarations import matching
from mlimb_cli.formats.metadata.marks import Marks, attribute_marks, mark, row_marks, summary_marks
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import open_input
from mlimb_cli.formats.tables.columns import Feature, typed_feature
from mlimb_cli.formats.tables.table import TableSource, Typing, table_dataset
from mlimb_cli.formats.writing import Writing

_KEY = b"mlimb"
_GROUP_CELLS = 1 << 24


def _marks(schema: pa.Schema) -> Marks:
    return Marks((schema.metadata or {}).get(_KEY, b"").decode(errors="replace").split("\n")[:-1])


def _index_columns(schema: pa.Schema) -> list[object]:
    try:
        return list(schema.pandas_metadata["index_columns"])
    except (TypeError, KeyError, ValueError):
        return []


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


class ParquetSource(TableSource):
    format = "parquet"
    labels: Labels

    def __init__(self, path: str, reading: Reading) -> None:
        with open_input(path, None) as file, _decoding():
            spooled = file.name != path
            native = pa.BufferReader(arrow.whole_file(file)) if spooled else pa.OSFile(path)
            self._file = pq.ParquetFile(native)
            schema = self._file.schema_arrow
        if len(set(schema.names)) < len(schema.names):
            raise InputError("two columns have the same name", "Rename one of them.")
        self.marks, self._reading = _marks(schema), reading
        self.weights = [name for name in self.marks.names("weights") if name in schema.names]
        index = _index_columns(schema)
        self.row_names = [name for name in schema.names if name in index]
        # pandas stores its index last, where --labels -N would count it.
        self.names = [
            *self.row_names,
            *(n for n in schema.names if n not in (*self.row_names, *self.weights)),
        ]

    def _read(self, names: Sequence[str] | None) -> pa.Table:
        with _decoding():
            return self._file.read(
                None if names is None else list(names), parallel.available() > 1
            ).unify_dictionaries()

    @cached_property
    def table(self) -> pa.Table:
        return self._read(None)

    def select(self, names: Sequence[str]) -> pa.Table:
        return (self._read(names) if self._reading.labels_only else self.table).select(names)

    def typing(self, features: Sequence[str]) -> Typing:
        declared = {attribute.name: attribute for attribute in self.marks.attributes()}
        nominal = set(matching(self._reading.nominal, features, "--nominal"))

        def feature(name: str, column: arrow.Column, ignored: bool) -> Feature:
            column = column.dictionary_encode() if name in nominal else column
            return typed_feature(name, column, declared.get(name))

        return feature


def read(path: str, reading: Reading) -> Dataset:
    source = ParquetSource(path, reading)
    data = table_dataset(path, source, reading, source.marks)
    source.labels = data.labels
    if not source.weights:
        return data
    with _decoding():
        weights = arrow.floats(source.single(source.weights[0]))
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("a row weight is missing or negative", "Correct the column of weights.")
    return replace(data, weights=weights)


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


def _patched(data: Dataset, source: ParquetSource) -> pa.Table:
    """The source's own rows in their own types, with the cells that resampling changed."""
    table, rows = source.table, data.source_rows()
    if data.edited is None:
        return table.take(arrow.from_numpy(rows))
    columns = {name: table[name].take(arrow.from_numpy(rows)) for name in table.column_names}

    def respell(name: str, before: Array, after: Array, changed: Array) -> None:
        donors = np.where(changed, rows_holding(after, before), rows)
        columns[name] = table[name].take(arrow.from_numpy(donors))

    for name, before, after in zip(
        data.label_names, source.labels.cells().T, data.Y.T, strict=True
    ):
        respell(name, before, after, data.edited)
    made = np.zeros(len(data), bool) if data.made_at is None else data.made_at >= 0
    order = arrow.from_numpy(np.where(made, len(table) + np.cumsum(made) - 1, rows))
    for j in data.schema.usable if made.any() else ():
        old = table[(attribute := data.schema.feature_attributes[j]).name]
        if attribute.kind == "nominal":
            respell(attribute.name, source.matrix[:, j], data.X[:, j], made)
        elif not pa.types.is_null(old.type):
            new = _column(attribute, data.X[made, j]).cast(old.type, safe=False)
            columns[attribute.name] = pa.chunked_array([*old.chunks, new]).take(order)
    return pa.Table.from_arrays(list(columns.values()), schema=table.schema)


def chunks(data: Dataset, writing: Writing) -> Iterator[tuple[int, bytes]]:
    weights = "weight"
    while weights in {attribute.name for attribute in data.schema.attributes}:
        weights += "_"
    tagged = data.source.tagged and writing.copies(data)
    lines = [
        *data.schema.comments,
        *summary_marks(data, writing.part, labels=not tagged),
        *attribute_marks(data.schema.feature_attributes),
        *row_marks(data),
        *([] if data.weights is None else [mark("weights", [weights])]),
    ]
    # New labels cannot be patched into a column of tags.
    if writing.copy and isinstance(data.source, ParquetSource) and tagged == data.source.tagged:
        tables = iter([_patched(data, data.source)])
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
