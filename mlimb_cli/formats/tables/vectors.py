"""A column of ready-made vectors, as a column for each dimension: `emb[0]`, `emb[1]` and so on."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlimb_cli.core import limits
from mlimb_cli.core.matrices import Array
from mlimb_cli.errors import shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.tables.columns import RowError
from mlimb_cli.formats.tables.raw import RawTable


def _dimensions(name: str, column: arrow.Column) -> dict[str, arrow.Column]:
    """A null or an empty list is missing in every dimension."""
    lengths = np.nan_to_num(arrow.floats(pc.list_value_length(column))).astype(np.intp)
    width = int(np.bincount(lengths[lengths > 0], minlength=1).argmax())
    if len(odd := np.flatnonzero((lengths > 0) & (lengths != width))):
        raise RowError(
            f"{shown(name)} holds vectors of {width:,} numbers, but one of {lengths[odd[0]]:,}",
            f"Give them one length, or pass --ignore {shown(name)}.",
            odd[0],
        )
    limits.check_attributes(width)
    cells = np.full((width, len(column)), np.nan)
    if width:
        cells[:, lengths > 0] = arrow.floats(column.flatten()).reshape(-1, width).T
    return {f"{name}[{j}]": arrow.from_numpy(own, np.isnan(own)) for j, own in enumerate(cells)}


class _Spread(RawTable):
    def __init__(self, table: RawTable, vectors: dict[str, dict[str, arrow.Column]]) -> None:
        self._table, self._vectors = table, vectors
        self._dimensions = {name: cells for own in vectors.values() for name, cells in own.items()}
        self.format, self.delimiter, self.row_names = table.format, table.delimiter, table.row_names
        self.names = [own for name in table.names for own in vectors.get(name, [name])]

    @property
    def file(self) -> RawTable:
        return self._table

    def select(self, names: Sequence[str]) -> pa.Table:
        plain = self._table.select([name for name in names if name not in self._dimensions])
        columns = dict(zip(plain.column_names, plain.columns, strict=True)) | self._dimensions
        return (
            pa.Table.from_arrays([columns[name] for name in names], list(names)) if names else plain
        )

    def lines(self, rows: Array) -> list[int] | None:
        return self._table.lines(rows)

    def packed(self, columns: dict[str, pa.ChunkedArray]) -> dict[str, pa.ChunkedArray]:
        columns = dict(columns)
        for name, own in self._vectors.items():
            cells = np.column_stack([arrow.floats(columns.pop(j).combine_chunks()) for j in own])
            absent = np.isnan(cells).all(axis=1)
            offsets = np.append(0, np.cumsum(~absent) * len(own))
            lists = pa.LargeListArray.from_arrays(
                arrow.from_numpy(offsets, np.append(absent, False)),
                arrow.from_numpy(cells[~absent].ravel()),
            )
            columns[name] = pa.chunked_array([lists.cast(self._table.vectors[name])])
        order = [name for name in self._table.names if name in columns]
        return {name: columns[name] for name in (*order, *columns)}


def with_vectors_spread(table: RawTable, but: Collection[str]) -> RawTable:
    found = {
        name: _dimensions(name, table.column(name)) for name in table.vectors if name not in but
    }
    found = {name: own for name, own in found.items() if own and own.keys().isdisjoint(table.names)}
    return _Spread(table, found) if found else table
