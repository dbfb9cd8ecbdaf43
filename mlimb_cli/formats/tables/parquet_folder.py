"""A folder of Parquet files, perhaps in subfolders such as `year=2024`, as one table."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.dataset as ds

from mlimb_cli.errors import InputError
from mlimb_cli.formats.arrow import pandas_index

# With a leading zero or a plus, digits are a code.
_NUMBER_OR_NULL = re.compile(r"0|-?[1-9]\d{0,8}|__HIVE_DEFAULT_PARTITION__")


def _partition_types(folder: str, files: Sequence[str]) -> dict[str, pa.DataType]:
    values: dict[str, set[str]] = {}
    for file in files:
        for name in PurePath(os.path.relpath(file, folder)).parent.parts:
            key, is_partition, value = name.partition("=")
            if is_partition:
                values.setdefault(unquote(key), set()).add(value)
    return {
        key: pa.int32() if all(map(_NUMBER_OR_NULL.fullmatch, own)) else pa.string()
        for key, own in values.items()
    }


def _stored_index(schema: pa.Schema) -> list[str]:
    return [name for name in pandas_index(schema) if isinstance(name, str)]


def _unified(schemas: dict[str, pa.Schema]) -> pa.Schema:
    """Every column that any file has."""
    whole = next(iter(schemas.values()))
    for file, schema in schemas.items():
        try:
            whole = pa.unify_schemas([whole, schema], promote_options="permissive")
        except pa.ArrowException as error:
            problem = f"does not fit the files before it ({error})"
            raise InputError(problem, "Give each column one type in all files.", file) from None
    indexed = max(schemas.values(), key=lambda own: len(_stored_index(own)))
    if len(schemas) == 1 or not pandas_index(indexed):
        return whole
    # pandas stores a range of ids as its bounds, and those of one file do not hold for all.
    about = indexed.pandas_metadata | {"index_columns": _stored_index(indexed)}
    return whole.with_metadata({**(whole.metadata or {}), b"pandas": json.dumps(about)})


class ParquetFolder:
    """The subfolders' values are categories, unless the files have such a column themselves."""

    def __init__(self, path: str, timestamp_unit: str) -> None:
        format = ds.ParquetFileFormat(coerce_int96_timestamp_unit=timestamp_unit)
        parts = ds.dataset(path, format=format).get_fragments()
        schemas = {part.path: part.physical_schema for part in parts}
        if not schemas:
            raise InputError("holds no Parquet file", "Names that start with . or _ do not count.")
        self.index = {name for own in schemas.values() for name in _stored_index(own)}
        stored, keys = _unified(schemas), _partition_types(path, list(schemas))
        partitions = pa.schema({key: keys[key] for key in keys if key not in stored.names})
        self._partitions = partitions.names
        self._dataset = ds.dataset(
            path,
            pa.unify_schemas([stored, partitions]),
            format,
            partitioning=ds.HivePartitioning(partitions) if partitions else None,
        )
        self.schema = self._with_categories(self._dataset.schema.empty_table()).schema

    def _with_categories(self, table: pa.Table) -> pa.Table:
        for name in set(self._partitions).intersection(table.column_names):
            place = table.column_names.index(name)
            table = table.set_column(place, name, table[name].dictionary_encode())
        return table

    @property
    def size(self) -> int:
        return int(self._dataset.count_rows())

    def read(self, names: list[str] | None, use_threads: bool) -> pa.Table:
        return self._with_categories(self._dataset.to_table(names, use_threads=use_threads))

    def blocks(self, **options: Any) -> Iterator[pa.Table]:
        """A file at a time, since a scan of them all reads far ahead."""
        for part in self._dataset.get_fragments():
            for batch in part.to_batches(self._dataset.schema, batch_readahead=0, **options):
                yield self._with_categories(pa.Table.from_batches([batch]))
