"""pyarrow columns as attributes and values."""

from typing import NamedTuple, SupportsInt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlimb_cli.core.matrices import Array
from mlimb_cli.data.schema import Attribute
from mlimb_cli.errors import InputError
from mlimb_cli.formats import arrow
from mlimb_cli.formats.dates import DEFAULT_PATTERN

_EXACT = 2**53  # Past this a float cannot hold every whole number.
_DAY = 86_400_000
_YEARS_1_TO_9999 = -62_135_596_800_000, 253_402_300_799_999


class RowError(InputError):
    """A fault in one row of a table. The reader knows which line that is."""

    def __init__(self, problem: str, remedy: str, row: SupportsInt) -> None:
        super().__init__(problem, remedy)
        self.row = int(row)


class Feature(NamedTuple):
    attribute: Attribute
    values: Array  # Objects for a string attribute, else floats.
    guessed: bool = False  # It is nominal only because its texts recur.

    def rows(self, span: slice) -> "Feature":
        return self._replace(values=self.values[span])


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def vectors_in(schema: pa.Schema) -> dict[str, pa.DataType]:
    lists = pa.ListType, pa.LargeListType, pa.FixedSizeListType
    return {
        field.name: field.type
        for field in schema
        if isinstance(field.type, lists) and pa.types.is_floating(field.type.value_type)
    }


def whole_column(column: pa.ChunkedArray) -> arrow.Column:
    """In one piece. Text gets 64-bit offsets, so that it may exceed 2 GiB."""
    if pa.types.is_string(column.type) or pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())
    return column.combine_chunks()


def distinct_texts(column: arrow.Column) -> tuple[list[str], Array]:
    """The distinct values as text, and each row's position among them, or -1 for a null."""
    if pa.types.is_null(column.type):
        return [], np.full(len(column), -1)
    try:
        encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
        texts = encoded.dictionary.cast(pa.large_string()).to_pylist()
    except pa.ArrowException:  # Bytes or nested values, which only ever name a row or a group.
        cells = [v.hex() if isinstance(v, bytes) else str(v) for v in column.to_pylist()]
        encoded = arrow.strings(cells).dictionary_encode()
        texts = encoded.dictionary.to_pylist()
    positions = arrow.to_numpy(encoded.indices.cast(pa.int64()), np.int64)
    return texts, np.where(arrow.nulls(column), -1, positions)


def nominal(name: str, values: list[str], texts: list[str | None], positions: Array) -> Feature:
    code = {value: float(i) for i, value in enumerate(values)}
    codes = np.array([*(np.nan if text is None else code[text] for text in texts), np.nan])
    return Feature(Attribute(name, "nominal", tuple(values)), codes[positions])


def string(name: str, texts: list[str | None], positions: Array) -> Feature:
    return Feature(Attribute(name, "string"), np.array([*texts, None], object)[positions])


def numeric(name: str, values: Array) -> Feature:
    # Whole numbers are declared so, to stay whole in synthetic rows.
    whole = not any((np.floor(part) < part).any() for part in (values[:64], values))
    kind = "integer" if whole and not np.isinf(values).any() else "numeric"
    return Feature(Attribute(name, kind), values)  # type: ignore[arg-type]


def dated(name: str, values: Array) -> Feature:
    known = values[~np.isnan(values)]
    pattern = DEFAULT_PATTERN + (".SSS" if (known % 1000).any() else "")
    return Feature(
        Attribute(name, "date", pattern=pattern if (known % _DAY).any() else "yyyy-MM-dd"), values
    )


def measured(name: str, column: arrow.Column) -> Feature | None:
    """A feature, if the column's own type is that of a number or a date."""
    kind = column.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        if pa.types.is_date(kind):
            column = column.cast(pa.timestamp("ms"), safe=False)
        ticks = arrow.to_numpy(column, np.int64)
        per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[column.type.unit]
        values = (
            ticks * 1000.0 if per_second == 1 else (ticks // (per_second // 1000)).astype(float)
        )
        # Databases write an infinite time as the largest number that they have.
        earliest, latest = _YEARS_1_TO_9999
        finite = (earliest <= values) & (values <= latest) & (np.abs(ticks + 0.0) < 2.0**63)
        return dated(name, np.where(finite & ~arrow.nulls(column), values, np.nan))
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return Feature(Attribute(name), arrow.floats(column))
    if pa.types.is_duration(kind):
        return Feature(
            Attribute(name),
            arrow.floats(column.cast(pa.duration("ms"), safe=False).cast(pa.int64())),
        )
    if pa.types.is_integer(kind):
        extremes = [abs(value or 0) for value in pc.min_max(column).as_py().values()]
        if max(extremes) <= _EXACT:
            return Feature(Attribute(name, "integer"), arrow.floats(column))
    return None


def side_by_side(features: list[Feature], rows: int) -> Array:
    x = np.zeros((len(features), rows))
    for j, feature in enumerate(features):
        if feature.attribute.kind != "string":
            x[j] = feature.values
    return np.ascontiguousarray(x.T)
