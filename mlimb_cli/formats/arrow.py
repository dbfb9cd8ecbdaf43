"""Between NumPy and pyarrow through buffers: `pa.array` imports pandas if it can."""

import io
from collections.abc import Sequence
from typing import Any, BinaryIO, TypeAlias, cast

import numpy as np
import pyarrow as pa

from mlimb_cli.core.matrices import Array

Column: TypeAlias = Any


def _bitmap(valid: Array | None) -> Any:
    return None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))


def from_numpy(values: Array, null: Array | None = None) -> Column:
    values = np.ascontiguousarray(values)
    kind = pa.from_numpy_dtype(values.dtype)
    buffers = [_bitmap(None if null is None else ~null), pa.py_buffer(values)]
    return pa.Array.from_buffers(kind, len(values), buffers)


def to_numpy(column: Column, dtype: type) -> Array:
    """A view of a fixed-width column. What it holds at a null is arbitrary."""
    if not len(column):
        return np.empty(0, dtype)
    return np.frombuffer(column.buffers()[1], dtype)[column.offset :][: len(column)]


def nulls(column: Column) -> Array:
    if column.null_count in (0, len(column)):  # There may be no bitmap then.
        return np.full(len(column), column.null_count > 0)
    bits = np.unpackbits(np.frombuffer(column.buffers()[0], np.uint8), bitorder="little")
    return bits[column.offset :][: len(column)] == 0


def floats(column: Column) -> Array:
    """A numeric column, NaN at nulls."""
    values = to_numpy(column.cast(pa.float64(), safe=False), np.float64)
    return np.where(nulls(column), np.nan, values) if column.null_count else values


def slices(data: bytes, edges: Array, valid: Array | None, kind: Any = None) -> Column:
    """The bytes between each edge and the next."""
    buffers = [_bitmap(valid), pa.py_buffer(edges.astype(np.int64, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(kind or pa.large_binary(), len(edges) - 1, buffers)


def ranges(data: bytes, starts: Array, ends: Array, chosen: Array) -> Column:
    """The `chosen` ones of some ascending ranges of UTF-8, which may have gaps between them."""
    with_gaps = slices(data, np.column_stack([starts, ends]).ravel(), None, pa.large_string())
    return with_gaps.take(from_numpy(2 * chosen.astype(np.int64)))


def strings(texts: Sequence[str]) -> Column:
    encoded = [text.encode(errors="replace") for text in texts]
    edges = np.cumsum([0, *map(len, encoded)])
    return slices(b"".join(encoded), edges, None, pa.large_string())


def joined(cells: Column, counts: Array, separator: str) -> Column:
    """One string for each run of `counts[i]` cells."""
    import pyarrow.compute as pc

    runs = pa.LargeListArray.from_arrays(from_numpy(np.append(0, np.cumsum(counts))), cells)
    return pc.binary_join(runs, strings([separator])[0])


def glued(*parts: Column | str) -> Column:
    """Columns and constant texts, concatenated row by row."""
    import pyarrow.compute as pc

    pieces = (strings([part])[0] if isinstance(part, str) else part for part in (*parts, ""))
    return pc.binary_join_element_wise(*pieces)


def as_lines(rows: Column) -> bytes:
    if not len(rows):
        return b""
    return joined(rows, np.array([len(rows)]), "\n")[0].as_buffer().to_pybytes() + b"\n"


def concatenated(columns: Sequence[Column]) -> Column:
    """Chunked columns, end to end."""
    return pa.concat_arrays([chunk for column in columns for chunk in column.chunks])


def whole_file(file: BinaryIO) -> Any:
    """A buffer that pyarrow owns. Its threads abort the process if they free Python's at exit."""
    buffer = pa.allocate_buffer(file.seek(0, io.SEEK_END))
    file.seek(0)
    return buffer[: cast(io.BufferedIOBase, file).readinto(memoryview(buffer))]


def owned(data: bytes) -> Any:
    """A copy that pyarrow owns, for the same reason."""
    return whole_file(io.BytesIO(data))


def end_to_end(texts: Column) -> Any:
    """The bytes of all the strings, without a copy."""
    edges = np.frombuffer(texts.buffers()[1], np.int64)[texts.offset :]
    return texts.buffers()[2][int(edges[0]) : int(edges[len(texts)])]


def pandas_index(schema: pa.Schema) -> list[Any]:
    """The names of the columns that hold a data frame's index, or the records of its ranges."""
    try:
        return list(schema.pandas_metadata["index_columns"])
    except (TypeError, KeyError, ValueError):
        return []
