"""A large, regular file of JSON Lines, which pyarrow parses a block at a time.

Regular means: each line is a record and nothing else, and every key, with the kind of value that it
has, shows in the first megabyte. Whole numbers and fractions are one kind.
"""

import codecs
import io
import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from mlimb_cli.errors import InputError
from mlimb_cli.formats import arrow
from mlimb_cli.formats.shared_file import SharedFile, line_bounds, whole_lines
from mlimb_cli.formats.tables import indexed
from mlimb_cli.formats.tables.indexed import IndexedTable, IrregularError, RowBounds, row_bounds
from mlimb_cli.formats.tables.json_cells import JsonFile, Path, as_texts, with_nulls_spelt

_NUMBERS = pa.int64(), pa.float64()
_PLAIN = pa.int64(), pa.bool_(), pa.large_string()  # pyarrow and Python spell these alike.
_MINUS_ZEROS = b"-0,", b"-0}", b"-0 ", b"-0\t"  # To Python 0, and to pyarrow the float -0.0.


def _read(data: Any, fields: pa.StructType | None = None, others: str = "infer") -> pa.Table:
    schema = None if fields is None else pa.schema(fields)
    return pyarrow.json.read_json(
        pa.BufferReader(arrow.owned(data)),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
        pyarrow.json.ParseOptions(schema, unexpected_field_behavior=others),
    )


def _kind(guess: pa.DataType, whole: pa.DataType) -> pa.DataType:
    """What pyarrow guessed, with strings in place of dates, and `whole` for whole numbers."""
    if pa.types.is_struct(guess):
        return pa.struct({field.name: _kind(field.type, whole) for field in guess})
    if pa.types.is_list(guess):  # A late fraction would make vectors of its lists.
        return pa.list_(_kind(guess.value_type, pa.int64()))
    if pa.types.is_timestamp(guess) or pa.types.is_string(guess):
        return pa.large_string()
    return whole if pa.types.is_integer(guess) else guess


def _kind_at(kind: pa.DataType, path: Path) -> pa.DataType:
    return _kind_at(kind.field(path[0]).type, path[1:]) if path else kind


def _nested(kinds: Mapping[Path, pa.DataType]) -> pa.DataType:
    """The type of a record that has just these values."""
    if () in kinds:
        return kinds[()]
    inner: dict[str, dict[Path, pa.DataType]] = {}
    for path, kind in kinds.items():
        inner.setdefault(path[0], {})[path[1:]] = kind
    return pa.struct({key: _nested(own) for key, own in inner.items()})


def _value_at(value: Any, path: Path) -> Any:
    return _value_at(value.get(path[0]), path[1:]) if path and value is not None else value


def _is_plain(kind: pa.DataType) -> bool:
    return (kind.value_type if pa.types.is_list(kind) else kind) in _PLAIN


def _spelt(values: arrow.Column) -> arrow.Column | None:
    """As `as_texts` would spell them, or None where that takes escapes."""
    if not pa.types.is_list(values.type):
        return values.cast(pa.large_string())
    items = values.flatten().cast(pa.large_string())
    if items.null_count or pc.any(pc.match_substring_regex(items, r'["\\\x00-\x1f]')).as_py():
        return None
    quote = '"' if values.type.value_type == pa.large_string() else ""
    counts = np.diff(arrow.to_numpy(values.offsets, np.int32).astype(np.int64))
    texts = arrow.glued("[", arrow.joined(arrow.glued(quote, items, quote), counts, ", "), "]")
    return pc.if_else(values.is_null(), pa.nulls(len(texts), texts.type), texts)


class LargeJson(IndexedTable):
    """It has the cells that `JsonFile` would give, or raises `IrregularError`."""

    format = "jsonl"
    delimiter = ","

    def __init__(self, file: SharedFile, holds_tags: Callable[[str], bool]) -> None:
        data = file.read(0, indexed.HEAD_BYTES)
        offset = len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8)
        data = data[offset : whole_lines(data)]
        try:
            head = JsonFile(io.BytesIO(data), holds_tags)
            if head.vectors or not data.startswith(b"{"):
                raise IrregularError
            guess = pa.struct(_read(data).schema)
            self._record = _kind(guess, whole=pa.float64())
            super().__init__(file, row_bounds(file, offset, self._rows_in))
        except (InputError, pa.ArrowException):
            raise IrregularError from None
        self.names, self.paths, self._holds_tags = head.names, head.paths, holds_tags
        exact = _kind(guess, whole=pa.int64())
        self._kinds = {name: _kind_at(exact, path) for name, path in self.paths.items()}

    def _rows_in(self, data: bytes, size: int) -> RowBounds:
        data = data[:size]
        starts, ends = line_bounds(data)
        starts, ends, text = starts[ends > starts], ends[ends > starts], np.frombuffer(data, "S1")
        if (text[starts] != b"{").any() or (text[ends - 1] != b"}").any():
            raise IrregularError
        if len(starts):
            records = _read(data, self._record, others="error")
            records.validate(full=True)  # Its strings are UTF-8.
            if records.num_rows != len(starts):
                raise IrregularError
        return RowBounds(starts, ends)

    def _values(self, data: bytes, kinds: Mapping[str, pa.DataType]) -> dict[str, arrow.Column]:
        table = _read(data, _nested({self.paths[n]: kind for n, kind in kinds.items()}), "ignore")
        while any(map(pa.types.is_struct, table.schema.types)):
            table = table.flatten()
        return {name: table[name].chunk(0) for name in kinds}

    def _parsed(self, data: bytes, names: Sequence[str]) -> pa.Table:
        """Python's parser spells what pyarrow cannot, such as a fraction: 1 and 1.0 differ."""
        cells: dict[str, arrow.Column] = dict.fromkeys(names)
        if plain := {name: self._kinds[name] for name in names if _is_plain(self._kinds[name])}:
            with suppress(pa.ArrowInvalid):
                cells |= {name: _spelt(own) for name, own in self._values(data, plain).items()}
        if rest := [name for name in names if cells[name] is None]:
            records = [json.loads(line) for line in data.splitlines() if line]
            for name in rest:
                cells[name] = as_texts([_value_at(own, self.paths[name]) for own in records])
        lists_tags = [self._holds_tags(n) and pa.types.is_nested(self._kinds[n]) for n in names]
        columns = list(map(with_nulls_spelt, cells.values(), lists_tags))
        return pa.Table.from_arrays(columns, list(names))

    def _block(self, span: slice, names: Sequence[str], as_floats: bool) -> pa.Table:
        data = self._bytes(span)
        are_numbers = as_floats and all(self._kinds[name] in _NUMBERS for name in names)
        if are_numbers and not any(zero in data for zero in _MINUS_ZEROS):
            values = self._values(data, dict.fromkeys(names, pa.float64()))
            return pa.Table.from_arrays(list(values.values()), list(names))
        return self._parsed(data, names)
