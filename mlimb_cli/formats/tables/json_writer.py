"""A data set as JSON Lines."""

import json
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import Array, dense
from mlimb_cli.data.conventions import Conventions
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.data.schema import Attribute
from mlimb_cli.formats import arrow
from mlimb_cli.formats.dates import format_date
from mlimb_cli.formats.metadata.marks import table_marks
from mlimb_cli.formats.tables import csv_writer, origins
from mlimb_cli.formats.tables.json_cells import JsonFile, cell_text
from mlimb_cli.formats.tables.large_json import LargeJson
from mlimb_cli.formats.tables.patching import Patcher
from mlimb_cli.formats.tables.source import TableSource
from mlimb_cli.formats.tables.tag_lists import tags_in
from mlimb_cli.formats.writing import Writing

_Records = JsonFile | LargeJson

losses = csv_writer.losses


def _own_file(data: Dataset, writing: Writing) -> tuple[TableSource, _Records] | None:
    source = data.source
    if writing.copy and isinstance(source, TableSource) and isinstance(source.table.file, _Records):
        return source, source.table.file
    return None


def _tags_key(data: Dataset) -> str | None:
    """Labels that came from tags go back into a list, if that can say what is unknown."""
    key = next(iter(data.conventions.tags), None)
    if key is None or key in data.schema.feature_names:
        return None
    return key if np.isin(data.labels.known_in_rows, (0, data.labels.width)).all() else None


def marks(data: Dataset, writing: Writing) -> list[str]:
    """For the file's companion."""
    if own := _own_file(data, writing):
        return list(table_marks(data, writing.part, "," if own[0].respelt else None))
    if key := _tags_key(data):
        plain = Conventions(tags=(key,), exact_text=data.conventions.exact_text)
        return list(table_marks(replace(data, conventions=plain), writing.part))
    return list(table_marks(data, writing.part, respelt_with=","))


def _line(record: dict[str, Any]) -> str:
    return json.dumps(record, ensure_ascii=False)


def _chunk(lines: list[str]) -> tuple[int, bytes]:
    return len(lines), "".join(f"{line}\n" for line in lines).encode(errors="backslashreplace")


def chunks(data: Dataset, writing: Writing) -> Iterator[tuple[int, bytes]]:
    if not (own := _own_file(data, writing)):
        return _spelt(data, writing.origins)
    source, file = own
    if source.holds(data):
        return _copied(data, file, writing.origins)
    return _patched(data, source, file, writing.origins)


def _values(attribute: Attribute, cells: Array) -> list[Any]:
    pattern = csv_writer.in_iso_form(attribute).pattern

    def value(cell: float) -> Any:
        if attribute.kind == "date":
            return format_date(cell, pattern)
        if attribute.values == ("false", "true"):
            return bool(cell)
        if attribute.kind == "nominal":
            return attribute.values[int(cell)]
        if math.isinf(cell):  # JSON has no such number.
            return repr(cell)
        return int(cell) if attribute.kind == "integer" and cell.is_integer() else cell

    return [None if math.isnan(cell) else value(cell) for cell in cells.tolist()]


def _spelt(data: Dataset, with_origins: bool) -> Iterator[tuple[int, bytes]]:
    schema, key, labels = data.schema, _tags_key(data), np.array(data.label_names, object)
    order = [*schema.feature_names, key] if key else [a.name for a in schema.attributes]
    whole = {schema.feature_names[j]: data.text(j).tolist() for j in schema.strings}
    if with_origins and (marks := origins.origin_cells(data)) is not None:
        whole[origins.COLUMN] = marks.to_pylist()
        order.append(origins.COLUMN)
    for span, x in data.blocks(densified=True):
        pairs, y = zip(schema.feature_attributes, dense(x).T, strict=True), data.labels.cells(span)
        columns = {a.name: _values(a, cells) for a, cells in pairs if a.kind != "string"}
        columns |= {name: cells[span] for name, cells in whole.items()}
        if key:
            columns[key] = [None if UNKNOWN in row else labels[row == 1].tolist() for row in y]
        else:
            cells = np.where(y == UNKNOWN, None, y.astype(object))  # type: ignore[call-overload]
            columns |= dict(zip(labels, cells.T.tolist(), strict=True))
        rows = zip(*(columns[name] for name in order), strict=True)
        yield _chunk([_line(dict(zip(order, row, strict=True))) for row in rows])


def _like(old: Any, cell: Any, holds_tags: bool) -> Any:
    """A changed cell as the kind of value that the record had in its place."""
    if not isinstance(cell, str):  # A vector.
        return cell
    if isinstance(old, str):
        return cell
    try:
        new = json.loads(cell)
    except ValueError:
        return None if cell in ("", "?") else cell
    if not holds_tags or not isinstance(new, list):
        return new
    tags = tags_in(new)
    if isinstance(old, dict) and all(flag in (0, 1, None) for flag in old.values()):
        kind = next((type(flag) for flag in old.values() if flag is not None), int)
        return {tag: kind(tag in tags) for tag in (*old, *tags)}
    return new


def _copied(data: Dataset, file: _Records, with_origins: bool) -> Iterator[tuple[int, bytes]]:
    """Each record's own text, with its origin before the last brace."""
    rows, marks = data.source_rows(), origins.origin_cells(data) if with_origins else None

    def encode(span: slice) -> tuple[int, bytes]:
        lines = file.texts(rows[span])
        if marks is not None:
            opened = pc.ascii_rtrim_whitespace(pc.utf8_replace_slice(lines, -1, 1 << 62, ""))
            comma = pc.if_else(pc.ends_with(opened, "{"), *arrow.strings(["", ", "]))
            lines = arrow.glued(opened, comma, f'"{origins.COLUMN}": "', marks[span], '"}')
        return len(lines), arrow.as_lines(lines)

    return parallel.imap(encode, file.spans(rows), most=4)


def _patched(
    data: Dataset, source: TableSource, file: _Records, with_origins: bool
) -> Iterator[tuple[int, bytes]]:
    """Each record's own text, unless a resampler changed it or it needs an origin."""
    patcher = Patcher(data, source, with_origins)
    marked = origins.COLUMN in patcher.names
    for span in file.spans(source.table_rows(data.source_rows())):
        columns, table_rows, edited = patcher.patched(span)
        lines = file.texts(table_rows).to_pylist()
        for at in np.flatnonzero(edited | marked | (source.origins is not None)).tolist():
            record = json.loads(lines[at], strict=False)
            record.pop(origins.COLUMN, None)
            for name in columns.keys() - {origins.COLUMN} if edited[at] else ():
                _patch(
                    record,
                    file.paths[name],
                    columns[name][at].as_py(),
                    name in source.conventions.tags,
                )
            if marked:
                record[origins.COLUMN] = columns[origins.COLUMN][at].as_py()
            lines[at] = _line(record)
        yield _chunk(lines)


def _patch(record: dict[str, Any], path: tuple[str, ...], cell: Any, holds_tags: bool) -> None:
    key, *rest = path
    old = record.get(key)
    if rest:
        inner = old if isinstance(old, dict) else {}
        _patch(inner, tuple(rest), cell, holds_tags)
        record |= {key: inner} if inner else {}
    elif cell != cell_text(old) and cell != old:
        record[key] = _like(old, cell, holds_tags)
