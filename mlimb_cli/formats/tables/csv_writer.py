"""A data set as CSV or TSV."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import Matrix, spans
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.schema import Attribute, label_attribute
from mlimb_cli.formats import arrow
from mlimb_cli.formats.dates import DEFAULT_PATTERN
from mlimb_cli.formats.metadata.marks import table_marks
from mlimb_cli.formats.spelling import Speller, whole_rows
from mlimb_cli.formats.spreadsheet import csv_field
from mlimb_cli.formats.tables import origins
from mlimb_cli.formats.tables.csv_cells import CsvFile
from mlimb_cli.formats.tables.large_csv import LargeCsv
from mlimb_cli.formats.tables.patching import Patcher
from mlimb_cli.formats.tables.source import TableSource
from mlimb_cli.formats.writing import Writing


def losses(data: Dataset) -> list[str]:
    present = {
        "row weights": data.weights is not None,
        "header comments": bool(data.schema.comments),
    }
    return [what for what, found in present.items() if found]


def _own_table(data: Dataset, writing: Writing) -> tuple[TableSource, CsvFile] | None:
    """The source, if its layout is to be kept."""
    source = data.source
    if not (isinstance(source, TableSource) and writing.keeps_layout(data)):
        return None
    file = source.table.head if isinstance(source.table, LargeCsv) else source.table
    return (source, file) if isinstance(file, CsvFile) else None


def _delimiter(data: Dataset, writing: Writing) -> str:
    own = _own_table(data, writing)
    if own and data.source.format == writing.format:
        return own[1].delimiter
    return "\t" if writing.format == "tsv" else ","


def marks(data: Dataset, writing: Writing) -> list[str]:
    """For the file's companion."""
    own, delimiter = _own_table(data, writing), _delimiter(data, writing)
    if own is None or own[0].respelt:
        return list(table_marks(data, writing.part, respelt_with=delimiter))
    data = replace(data, conventions=replace(data.conventions, delimiter=delimiter))
    return list(table_marks(data, writing.part))


def chunks(data: Dataset, writing: Writing) -> Iterator[tuple[int, bytes]]:
    delimiter = _delimiter(data, writing)
    if not (own := _own_table(data, writing)):
        return _spelt(data, delimiter, writing.origins)
    source, file = own
    if isinstance(source.table, LargeCsv) and delimiter == file.delimiter and source.holds(data):
        return _copied_bytes(data, source.table, writing.origins)
    return _copied_cells(Patcher(data, source, writing.origins), len(data), file, delimiter)


def in_iso_form(attribute: Attribute) -> Attribute:
    """Dates go out in ISO 8601, the one form that every reader takes the same way."""
    if attribute.kind != "date" or attribute.pattern == "yyyy-MM-dd":
        return attribute
    fraction = ".SSS" if "S" in attribute.pattern else ""
    return attribute._replace(pattern=DEFAULT_PATTERN + fraction)


def _spelt(data: Dataset, delimiter: str, with_origins: bool) -> Iterator[tuple[int, bytes]]:
    labels = set(data.schema.labels)
    attributes = tuple(
        label_attribute(attribute.name) if i in labels else in_iso_form(attribute)
        for i, attribute in enumerate(data.schema.attributes)
    )
    data = replace(data, schema=replace(data.schema, attributes=attributes))
    field = partial(csv_field, delimiter=delimiter)
    names = [field(attribute.name) for attribute in attributes]
    if names[0] == "column1" and names[0] in data.schema.ignored:
        names[0] = ""  # Row names go back without a name, so that they are known again.
    cells = origins.origin_cells(data) if with_origins else None
    if cells is not None:
        names.append(origins.COLUMN)
    yield 0, (delimiter.join(names) + "\n").encode()
    speller = Speller(attributes, field, "")

    def encode(block: tuple[slice, Matrix]) -> tuple[int, bytes]:
        whole, texts = whole_rows(data, *block)
        lines = speller.dense_rows(whole, delimiter, texts)
        if cells is not None:
            lines = arrow.glued(lines, delimiter, cells[block[0]])
        # A row of nothing but missing values must not pass for an empty row.
        return len(lines), arrow.as_lines(
            pc.replace_substring_regex(lines, f"^({delimiter}*)$", r"?\1")
        )

    yield from parallel.imap(encode, data.blocks(densified=True))


def _lines(cells: arrow.Column, width: int, delimiter: str) -> bytes:
    """Cells that are given row by row, quoted only where they must be."""
    special = pc.match_substring_regex(cells, f'["\r\n\\x{{{ord(delimiter):x}}}]')
    if pc.any(special).as_py():
        quoted = arrow.glued('"', pc.replace_substring(cells, '"', '""'), '"')
        cells = pc.if_else(special, quoted, cells)
    return arrow.as_lines(arrow.joined(cells, np.full(len(cells) // width, width), delimiter))


def _header(file: CsvFile, names: list[str], delimiter: str) -> bytes:
    if file.headerless:
        return b""
    titles = {name: file.header.fields[place] for name, place in file.places.items()}
    return _lines(arrow.strings([titles.get(name, name) for name in names]), len(names), delimiter)


def _copied_cells(
    patcher: Patcher, rows: int, file: CsvFile, delimiter: str
) -> Iterator[tuple[int, bytes]]:
    width = len(patcher.names)

    def encode(span: slice) -> tuple[int, bytes]:
        by_column = arrow.concatenated(list(patcher.columns(span).values()))
        order = np.arange(len(by_column)).reshape(width, -1).T.ravel()
        by_row = by_column.take(arrow.from_numpy(order))
        return span.stop - span.start, _lines(by_row, width, delimiter)

    yield 0, _header(file, patcher.names, delimiter)
    yield from parallel.imap(encode, spans(rows, width), ahead=1)


def _copied_bytes(data: Dataset, file: LargeCsv, with_origins: bool) -> Iterator[tuple[int, bytes]]:
    rows, marks = data.source_rows(), origins.origin_cells(data) if with_origins else None

    def encode(span: slice) -> tuple[int, bytes]:
        more = () if marks is None else (file.delimiter, marks[span])
        lines = arrow.glued(file.texts(rows[span]), *more, "\n")
        return len(lines), arrow.end_to_end(lines)

    names = [*file.names, *([] if marks is None else [origins.COLUMN])]
    yield 0, _header(file.head, names, file.delimiter)
    yield from parallel.imap(encode, file.spans(rows), most=4)
