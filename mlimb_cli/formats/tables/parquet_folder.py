"""A folder of Parquet files, perhaps in subfolders such as `year=2024`, as one table."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds


def _partition_field(field: pa.Field, paths: Sequence[str]) -> pa.Field:
    """Digits with a leading zero or plus are a code, and not the number that pyarrow sees."""
    is_code = re.compile(rf"[\\/]{re.escape(field.name)}=(-?0[\dxX]|\+)").search
    is_number = pa.types.is_integer(field.type) and not any(map(is_code, paths))
    return field if is_number else field.with_type(pa.string())


class ParquetFolder:
    """It has every column that any file has. The subfolders' values are categories."""

    def __init__(self, path: str, timestamp_unit: str) -> None:
        format = ds.ParquetFileFormat(coerce_int96_timestamp_unit=timestamp_unit)
        found = ds.dataset(path, format=format, partitioning="hive")
        schemas = [part.physical_schema for part in found.get_fragments()] or [found.schema]
        stored = pa.unify_schemas(schemas, promote_options="permissive")
        keys = [field for field in found.schema if field.name not in stored.names]
        partitions = pa.schema([_partition_field(field, found.files) for field in keys])
        self._partitions = partitions.names
        self._dataset = ds.dataset(
            path,
            pa.unify_schemas([stored, partitions]),
            format,
            partitioning=ds.HivePartitioning(partitions),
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
