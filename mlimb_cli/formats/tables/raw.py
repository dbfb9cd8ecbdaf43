"""A table before anything is decided about it: named pyarrow columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import MappingProxyType
from typing import TypeVar

import numpy as np
import pyarrow as pa

from mlimb_cli.core.matrices import Array
from mlimb_cli.formats import arrow
from mlimb_cli.formats.tables.columns import RowError, vectors_in, whole_column

T = TypeVar("T")

LARGE_BYTES = 1 << 23


class RawTable(ABC):
    format: str
    names: list[str]
    row_names: Sequence[str] = ()  # The columns that pandas or R wrote to name the rows.
    delimiter: str | None = None  # Only a file whose cells are all text has one.
    paths: Mapping[str, tuple[str, ...]] = MappingProxyType({})  # In JSON: each column's keys.
    headerless = False
    streams = False  # It is too large to hold, so what can be read by blocks should be.

    @property
    def size(self) -> int:
        """The number of rows."""
        return int(self.select(self.names[:1]).num_rows)

    @property
    def vectors(self) -> Mapping[str, pa.DataType]:
        """The columns that hold lists of floats."""
        return {}

    @property
    def file(self) -> "RawTable":
        """The table that this is a view of, or itself."""
        return self

    def packed(self, columns: dict[str, pa.ChunkedArray]) -> dict[str, pa.ChunkedArray]:
        """Columns like this table's, as columns like its `file`'s."""
        return columns

    @abstractmethod
    def select(self, names: Sequence[str]) -> pa.Table:
        """Some columns, without reading the others if that can be avoided."""

    def sample(self, names: Sequence[str]) -> pa.Table:
        """Enough rows to tell what the columns look like."""
        return self.select(names)

    def each_block(
        self, names: Sequence[str], work: Callable[[pa.Table], T], as_floats: bool = False
    ) -> Iterator[T]:
        """`work` on some rows at a time, in order. `as_floats` allows numbers in place of text."""
        yield work(self.select(names))

    @staticmethod
    @contextmanager
    def rows_from(first: int) -> Iterator[None]:
        """Around work on a block, whose faults count rows from its own first."""
        try:
            yield
        except RowError as error:
            error.row += first
            raise

    def column(self, name: str) -> arrow.Column:
        return whole_column(self.select([name])[0])

    def lines(self, rows: Array) -> list[int] | None:
        """The line on which each row starts, if the table has lines."""
        return None

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Give a fault in a row its line, or else its number."""
        try:
            yield
        except RowError as error:
            if lines := self.lines(np.array([error.row])):
                error.line = lines[0]
            else:
                error.problem = f"in row {error.row + 1:,}, {error.problem}"
            raise


class MemoryTable(RawTable):
    """A data frame's columns."""

    format = "parquet"

    def __init__(self, table: pa.Table) -> None:
        self._table, self.names = table, table.column_names

    @property
    def vectors(self) -> Mapping[str, pa.DataType]:
        return vectors_in(self._table.schema)

    def select(self, names: Sequence[str]) -> pa.Table:
        return self._table.select(names)
