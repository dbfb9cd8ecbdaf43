"""A data set's rows in the layout of the table that it was read from.

Each row starts as the table's own cells, and only those that a resampler changed are replaced.
"""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from mlimb_cli.core.matrices import Array, rows_holding
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.schema import Attribute
from mlimb_cli.errors import OutputError, shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.tables import origins
from mlimb_cli.formats.tables.columns import is_text
from mlimb_cli.formats.tables.source import TableSource
from mlimb_cli.formats.tables.text_dates import spelt_like


def taken(column: pa.ChunkedArray, rows: Array) -> pa.ChunkedArray:
    if pa.types.is_string(column.type) or pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())  # Which can be taken from, at any size.
    return column.take(arrow.from_numpy(rows))


def _replaced(column: pa.ChunkedArray, at: Array, new: pa.ChunkedArray) -> pa.ChunkedArray:
    order = np.arange(len(column))
    order[at] = len(column) + np.arange(len(at))
    return taken(pa.chunked_array([*column.chunks, *new.chunks], column.type), order)


def _cast(name: str, values: arrow.Column, kind: pa.DataType) -> pa.ChunkedArray:
    try:
        if pa.types.is_dictionary(kind):
            values = values.cast(kind.value_type).dictionary_encode()
        return pa.chunked_array([values.cast(kind, safe=False)])
    except pa.ArrowException:
        raise OutputError(
            f"the new rows' values do not fit {shown(name)}, whose type is {kind}",
            "Run `mlimb convert` first.",
        ) from None


class Patcher:
    """Gives the columns of some rows of `data`, by name and in the table's order."""

    def __init__(self, data: Dataset, source: TableSource, with_origins: bool) -> None:
        self._data, self._source = data, source
        names = [name for name in source.table.names if name != source.origins]
        self._columns = dict(zip(names, source.table.select(names).columns, strict=True))
        self._origins = origins.origin_cells(data) if with_origins else None
        self.names = [*names, *([] if self._origins is None else [origins.COLUMN])]

    def columns(self, span: slice) -> dict[str, pa.ChunkedArray]:
        return self.patched(span)[0]

    def patched(self, span: slice) -> tuple[dict[str, pa.ChunkedArray], Array, Array]:
        """Also, for each row, the table's row that it began as, and whether it changed."""
        data, source = self._data, self._source
        rows = np.arange(span.start, span.stop)
        edited = np.zeros(len(rows), bool) if data.edited is None else data.edited[span]
        sources = data.source_rows(rows)
        tags: list[list[str] | None] = []
        if source.tags:
            tags = [source.tags.tags(y, data.label_names) for y in data.labels.cells(rows[edited])]
        table_rows = sources
        if source.items:
            # An unchanged item keeps its lines, and a changed one gets a line for each tag.
            sizes = source.items.sizes[sources]
            sizes[edited] = [max(1, len(own or ())) for own in tags]
            tags = [line for own in tags for line in ([[tag] for tag in own] if own else [own])]
            kept_lines = source.items.rows_of(sources[~edited])
            rows, edited, sources = (np.repeat(a, sizes) for a in (rows, edited, sources))
            table_rows = source.table_rows(sources)
            table_rows[~edited] = kept_lines

        columns = {name: taken(column, table_rows) for name, column in self._columns.items()}
        if len(at := np.flatnonzero(edited)):
            patches = self._tag_cells(tags, columns) if source.tags else {}
            for name, new in patches.items():
                columns[name] = _replaced(columns[name], at, new)
            if not source.tags and source.labels.width:
                self._patch_labels(columns, at, rows[at], sources[at])
            self._patch_features(columns, at, rows[at], sources[at])
        if self._origins is not None:
            columns[origins.COLUMN] = taken(pa.chunked_array([self._origins]), rows)
        return source.table.packed(columns), table_rows, edited

    def _tag_cells(
        self, tags: list[list[str] | None], columns: dict[str, pa.ChunkedArray]
    ) -> dict[str, pa.ChunkedArray]:
        layout = self._source.tags
        assert layout
        kinds = [columns[name].type for name in layout.columns]
        by_column = zip(*(layout.cells(own, kinds[0]) for own in tags), strict=True)
        patches = {}
        for name, kind, cells in zip(layout.columns, kinds, by_column, strict=True):
            if pa.types.is_nested(kind):
                values = pa.array(cells, pa.large_list(pa.string()))
            elif self._source.table.delimiter is None:
                values = pa.array([cell or None for cell in cells], pa.string())
            else:
                values = arrow.strings(cells)
            patches[name] = _cast(name, values, kind)
        return patches

    def _borrowed(self, name: str, wanted: Array, held: Array) -> pa.ChunkedArray | None:
        """Cells of the table that mean the `wanted` values, where its rows mean `held`."""
        donors = rows_holding(wanted, held)
        if (donors < 0).any():
            return None
        return taken(self._columns[name], self._source.table_rows(donors))

    def _patch_labels(
        self, columns: dict[str, pa.ChunkedArray], at: Array, rows: Array, sources: Array
    ) -> None:
        after, before = self._data.labels.cells(rows), self._source.labels.cells()
        for j, name in enumerate(self._data.label_names):
            changed = after[:, j] != before[sources, j]
            if changed.any():
                wanted = after[changed, j]
                new = self._borrowed(name, wanted, before[:, j])
                if new is None:
                    new = _cast(name, arrow.from_numpy(wanted), columns[name].type)
                columns[name] = _replaced(columns[name], at[changed], new)

    def _patch_features(
        self, columns: dict[str, pa.ChunkedArray], at: Array, rows: Array, sources: Array
    ) -> None:
        if self._data.made is None:
            return
        after = self._data.features(rows)
        for j in self._data.schema.usable:
            attribute, before = self._data.schema.feature_attributes[j], self._source.column(j)
            changed = (after[:, j] != before[sources]) & ~np.isnan(after[:, j] + before[sources])
            if attribute.kind == "nominal":
                changed |= np.isnan(after[:, j]) != np.isnan(before[sources])
            if not changed.any():
                continue
            name, values = attribute.name, after[changed, j]
            if attribute.kind == "nominal":
                new = self._borrowed(name, values, before)
            else:
                examples = taken(columns[name], at[changed])
                new = _cast(name, self._spelt(attribute, values, examples), examples.type)
            columns[name] = _replaced(columns[name], at[changed], new)

    def _spelt(
        self, attribute: Attribute, values: Array, examples: pa.ChunkedArray
    ) -> arrow.Column:
        """New numbers or dates, for a column that holds the `examples`."""
        conventions, kind = self._source.conventions, examples.type
        if attribute.kind == "date" and is_text(kind):
            pairs = zip(examples.to_pylist(), values.tolist(), strict=True)
            return arrow.strings([spelt_like(e.strip(), v, conventions.dates) for e, v in pairs])
        if attribute.kind == "date" or pa.types.is_duration(kind):
            unit: Callable[[str], pa.DataType] = (
                pa.duration if pa.types.is_duration(kind) else pa.timestamp
            )
            return arrow.from_numpy(values.round().astype(np.int64)).cast(unit("ms"))
        whole = attribute.kind == "integer" and np.abs(values).max() < 2**63
        numbers = arrow.from_numpy(values.astype(np.int64) if whole else values)
        if not is_text(kind):
            return numbers
        import pyarrow.compute as pc

        return pc.replace_substring(
            numbers.cast(pa.large_string()), ".", conventions.decimal or "."
        )
