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
from mlimb_cli.errors import listed
from mlimb_cli.formats import arrow
from mlimb_cli.formats.dates import DEFAULT_PATTERN
from mlimb_cli.formats.spelling import Speller, whole_rows
from mlimb_cli.formats.spreadsheet import csv_field
from mlimb_cli.formats.tables.csv_reader import CsvSource
from mlimb_cli.formats.writing import Writing

_BESIDE = "; a hidden file beside it does, but a copy or a pipe leaves that behind"


def _nameless(data: Dataset) -> set[str]:
    """Row names, which go back without a name so that they are known again."""
    return {data.schema.attributes[0].name} & {"column1"} & data.schema.ignored


def losses(data: Dataset) -> list[str]:
    from_table = isinstance(data.source, CsvSource)
    typed = [a.name for a in data.schema.feature_attributes if a.kind in ("nominal", "string")]
    ignored = sorted(data.schema.ignored - _nameless(data))
    present = {
        f"the mark of an oversampled file{_BESIDE}": data.provenance.oversampled,
        f"the mark that {listed(ignored)} must be ignored{_BESIDE}": bool(ignored),
        "row weights": data.weights is not None,
        "header comments": bool(data.schema.comments),
        f"the declared types of {listed(typed)}": bool(typed) and not from_table,
    }
    return [what for what, found in present.items() if found]


def chunks(data: Dataset, writing: Writing) -> Iterator[tuple[int, bytes]]:
    if writing.copies(data) and isinstance(data.source, CsvSource):
        return _copied(data, data.source)
    return _spelt(data, "\t" if writing.format == "tsv" else ",")


def _plain(attribute: Attribute) -> Attribute:
    """Dates go out in ISO 8601, the one form that every reader takes the same way."""
    if attribute.kind != "date" or attribute.pattern == "yyyy-MM-dd":
        return attribute
    fraction = ".SSS" if "S" in attribute.pattern else ""
    return attribute._replace(pattern=DEFAULT_PATTERN + fraction)


def _spelt(data: Dataset, delimiter: str) -> Iterator[tuple[int, bytes]]:
    labels = set(data.schema.labels)
    attributes = tuple(
        label_attribute(attribute.name) if i in labels else _plain(attribute)
        for i, attribute in enumerate(data.schema.attributes)
    )
    data = replace(data, schema=replace(data.schema, attributes=attributes))
    field = partial(csv_field, delimiter=delimiter)
    nameless = _nameless(data)
    names = (
        "" if attribute.name in nameless else field(attribute.name) for attribute in attributes
    )
    yield 0, (delimiter.join(names) + "\n").encode()
    speller = Speller(attributes, field, "")

    def encode(block: tuple[slice, Matrix]) -> tuple[int, bytes]:
        whole, texts = whole_rows(data, *block)
        lines = speller.dense_rows(whole, delimiter, texts)
        # A row of nothing but missing values must not pass for an empty row.
        return len(lines), arrow.as_lines(
            pc.replace_substring_regex(lines, f"^({delimiter}*)$", r"?\1")
        )

    yield from parallel.imap(encode, data.blocks(densified=True))


def _copied(data: Dataset, source: CsvSource) -> Iterator[tuple[int, bytes]]:
    """The cells' own text, with the file's delimiter, quoted only where it must be."""
    delimiter, table = source.file.delimiter, source.table

    def lines(cells: arrow.Column, rows: int) -> bytes:
        special = pc.match_substring_regex(cells, f'["\r\n\\x{{{ord(delimiter):x}}}]')
        if pc.any(special).as_py():
            quoted = arrow.glued('"', pc.replace_substring(cells, '"', '""'), '"')
            cells = pc.if_else(special, quoted, cells)
        return arrow.as_lines(arrow.joined(cells, np.full(rows, table.num_columns), delimiter))

    yield 0, lines(arrow.strings(source.file.header.fields), 1)
    for span in spans(len(data), table.num_columns):
        block = table.take(arrow.from_numpy(data.source_rows(span)))
        by_column = arrow.concatenated(block.columns)
        order = np.arange(len(by_column)).reshape(block.num_columns, -1).T.ravel()
        yield block.num_rows, lines(by_column.take(arrow.from_numpy(order)), block.num_rows)
