"""Data frames of pandas, polars and pyarrow, and dicts of columns, as tables."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mlimb_cli.core.matrices import rows_holding
from mlimb_cli.data.conventions import Precedent
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import InputError
from mlimb_cli.formats.reading import Reading

TEXT = "text"  # The name of the column that a list of texts becomes.


def is_list_of_texts(x: Any) -> bool:
    """Or an array or a series of them. All may be missing."""
    if hasattr(x, "tocsr") or not (
        isinstance(x, list | tuple) or len(getattr(x, "shape", ())) == 1
    ):
        return False
    if any(isinstance(cell, str) for cell in x):
        return True
    return len(x) > 0 and all(
        cell is None or (isinstance(cell, float) and cell != cell) for cell in x
    )


def is_pandas(x: Any) -> bool:
    return hasattr(x, "iloc") and hasattr(x, "columns")


def is_frame(x: Any) -> bool:
    is_arrow = hasattr(x, "__arrow_c_stream__") and hasattr(x, "columns")
    return is_pandas(x) or is_arrow or (isinstance(x, Mapping) and not hasattr(x, "tocsr"))


def column_names(x: Any) -> list[Any]:
    if isinstance(x, Mapping):
        return list(x)
    return list(x.columns if is_pandas(x) else getattr(x, "column_names", x.columns))


def as_table(x: Any) -> Any:
    """A pyarrow table."""
    import pyarrow as pa

    def array(values: Any) -> Any:
        values = values.sparse.to_dense() if hasattr(values, "sparse") else values
        values = [values] if np.isscalar(values) or values is None else values
        try:
            return pa.array(values, from_pandas=True)
        except (pa.ArrowInvalid, pa.ArrowTypeError):  # Numbers and text in one column.
            return pa.array([None if v is None or v != v else str(v) for v in values])

    try:
        if is_pandas(x):
            columns = [array(x.iloc[:, j]) for j in range(x.shape[1])]
        elif isinstance(x, Mapping):
            columns = list(map(array, x.values()))
        else:
            columns = pa.table(x).columns
        names = list(map(str, column_names(x)))
        table = pa.Table.from_arrays(columns, names)
    except (pa.ArrowException, TypeError) as error:
        raise InputError(f"X cannot be read as a table: {error}") from None
    if len(set(names)) < len(names):
        raise InputError("every feature and label needs a name of its own")
    return table


def frame_features(
    x: Any,
    nominal: Sequence[Any] = (),
    keep: Sequence[str] = (),
    text: Sequence[str] = (),
    like: Precedent | None = None,
) -> Dataset:
    """A data set without labels, typed as a file with these columns would be."""
    from mlimb_cli.formats.tables.raw import MemoryTable
    from mlimb_cli.formats.tables.table import features_only

    names, table = column_names(x), as_table(x)
    chosen = []
    for column in nominal:
        if column not in names and column not in range(len(names)):
            raise InputError(f"nominal names {column!r}, which is no column of X")
        chosen.append(str(column if column in names else names[column]))
    return features_only(
        MemoryTable(table),
        Reading(nominal=tuple(chosen), keep=tuple(keep), text=tuple(text), like=like),
    )


def _pandas_like(x: Any, data: Dataset) -> Any:
    import pandas as pd

    frame = x.iloc[data.source_rows()].reset_index(drop=True)
    if data.made_at is None:
        return frame
    new, places = data.made_at >= 0, list(map(str, x.columns))
    vectors: dict[str, list[int]] = {}
    for j in data.schema.usable:
        attribute, values = data.schema.feature_attributes[j], data.all_features[:, j]
        if attribute.name not in places:
            vectors.setdefault(attribute.name.rpartition("[")[0], []).append(j)
            continue
        place = places.index(attribute.name)
        column = frame.iloc[:, place]
        if attribute.kind == "nominal":
            donors = np.where(
                new, rows_holding(values, data.source.matrix[:, j]), data.source_rows()
            )
            column = x.iloc[donors, place].reset_index(drop=True)
        elif attribute.kind == "date":
            moments = pd.Series(pd.to_datetime(values, unit="ms", utc=True))
            column = column.mask(new, moments.dt.tz_convert(getattr(column.dtype, "tz", None)))
        else:
            made = pd.Series(values[new], np.flatnonzero(new))
            made = pd.to_timedelta(made, "ms") if column.dtype.kind == "m" else made
            column = pd.concat([column[~new], made.astype(column.dtype)]).sort_index()
        frame.isetitem(place, column.astype(x.dtypes.iloc[place]))
    for name, dimensions in vectors.items():
        rows = pd.Series(list(data.all_features[:, dimensions]))
        frame.isetitem(places.index(name), frame.iloc[:, places.index(name)].mask(new, rows))
    return frame


def table_like(original: Any, columns: dict[str, Any]) -> Any:
    """pyarrow or NumPy columns, as the kind of frame that `original` is."""
    import pyarrow as pa

    table = pa.table(columns)
    if isinstance(original, Mapping):
        return table.to_pydict()
    return table if isinstance(original, pa.Table) else type(original)(table)


def frame_like(x: Any, data: Dataset, source: Any) -> Any:
    """The features of a resampled data set as a frame like `x`, whose `source` they are from."""
    from mlimb_cli.formats.tables.patching import Patcher

    if is_pandas(x):
        return _pandas_like(x, data)
    return table_like(x, Patcher(data, source, with_origins=False).columns(slice(0, len(data))))
