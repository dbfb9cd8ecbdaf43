"""Typed pyarrow columns as attributes and values."""

from typing import NamedTuple, SupportsInt

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlimb_cli.core.matrices import Array
from mlimb_cli.data.schema import Attribute
from mlimb_cli.errors import InputError, shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.dates import DEFAULT_PATTERN

EXACT = 2**53  # Past this a float cannot hold every whole number.
_DAY = 86_400_000


class RowError(InputError):
    """A fault in one row of a table. The reader knows which line that is."""

    def __init__(self, problem: str, remedy: str, row: SupportsInt) -> None:
        super().__init__(problem, remedy)
        self.row = int(row)


class Feature(NamedTuple):
    attribute: Attribute
    values: Array  # Objects for a string attribute, else floats.


def is_text(column: arrow.Column) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def distinct_texts(column: arrow.Column) -> tuple[list[str], Array]:
    """The distinct values as text, and each row's position among them, or -1 for a null."""
    encoded = column if pa.types.is_dictionary(column.type) else column.dictionary_encode()
    texts = encoded.dictionary.cast(pa.large_string()).to_pylist()
    positions = arrow.to_numpy(encoded.indices.cast(pa.int64()), np.int64)
    return texts, np.where(arrow.nulls(encoded), -1, positions)


def nominal(name: str, values: list[str], texts: list[str | None], positions: Array) -> Feature:
    code = {value: float(i) for i, value in enumerate(values)}
    codes = np.array([*(np.nan if text is None else code[text] for text in texts), np.nan])
    return Feature(Attribute(name, "nominal", tuple(values)), codes[positions])


def string(name: str, texts: list[str | None], positions: Array) -> Feature:
    return Feature(Attribute(name, "string"), np.array([*texts, None], object)[positions])


def textual(name: str, texts: list[str | None], positions: Array) -> Feature:
    """Nominal if the values recur; otherwise they are identifiers or prose."""
    values = sorted({text for text in texts if text is not None})
    if len(values) > 20 and (
        len(values) > 0.8 * len(positions) or sum(map(len, values)) > 50 * len(values)
    ):
        return string(name, texts, positions)
    return nominal(name, values, texts, positions)


def numeric(name: str, values: Array) -> Feature:
    # Whole numbers are declared so, to stay whole in synthetic rows.
    whole = not any((np.floor(part) < part).any() for part in (values[:64], values))
    return Feature(
        Attribute(name, "integer" if whole and not np.isinf(values).any() else "numeric"), values
    )


def dated(name: str, values: Array) -> Feature:
    known = values[~np.isnan(values)]
    pattern = DEFAULT_PATTERN + (".SSS" if (known % 1000).any() else "")
    return Feature(
        Attribute(name, "date", pattern=pattern if (known % _DAY).any() else "yyyy-MM-dd"), values
    )


def typed_feature(name: str, column: arrow.Column, declared: Attribute | None = None) -> Feature:
    """A feature from the column's own type. `declared` is what we wrote it from, if we did."""
    kind = column.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        moments = column.cast(pa.timestamp("ms", getattr(kind, "tz", None)), safe=False)
        feature = dated(name, arrow.floats(moments.cast(pa.int64())))
    elif pa.types.is_floating(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        feature = Feature(Attribute(name), arrow.floats(column))
    elif pa.types.is_integer(kind) and max(map(abs, _extremes(column))) <= EXACT:
        feature = Feature(Attribute(name, "integer"), arrow.floats(column))
    else:
        return _categorical(name, column, declared)
    fits = declared and (declared.kind == "date") == (feature.attribute.kind == "date")
    if declared and fits and declared.kind not in ("nominal", "string"):
        return Feature(declared, feature.values)
    return feature


def _extremes(column: arrow.Column) -> list[int]:
    return [value or 0 for value in pc.min_max(column).as_py().values()]


def _categorical(name: str, column: arrow.Column, declared: Attribute | None) -> Feature:
    try:
        found, positions = distinct_texts(column)
    except pa.ArrowException:
        raise InputError(
            f"the column {shown(name)} has the type {column.type}, which is not a single value",
            "Pass --tags if it holds the labels; otherwise drop or flatten it.",
        ) from None
    texts: list[str | None] = [*found]
    if pa.types.is_integer(column.type) or (declared and declared.kind == "string"):
        return string(name, texts, positions)
    if declared and declared.kind == "nominal" and set(found) <= set(declared.values):
        return nominal(name, list(declared.values), texts, positions)
    if pa.types.is_boolean(column.type):
        return nominal(name, ["false", "true"], texts, positions)
    if pa.types.is_dictionary(column.type):
        return nominal(name, found, texts, positions)
    return textual(name, texts, positions)


def side_by_side(features: list[Feature], rows: int) -> Array:
    x = np.zeros((len(features), rows))
    for j, (attribute, values) in enumerate(features):
        if attribute.kind != "string":
            x[j] = values
    return np.ascontiguousarray(x.T)
