"""Predictions as text, as `predict` writes them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array
from mlimb_cli.data.dataset import Dataset, MemorySource
from mlimb_cli.data.identifiers import named_like_an_identifier
from mlimb_cli.data.labels import Labels
from mlimb_cli.data.schema import Attribute, Schema, label_attribute
from mlimb_cli.formats.arff.tokens import MISSING, quote
from mlimb_cli.formats.arff.writer import header
from mlimb_cli.formats.spreadsheet import csv_field

_DECIMALS = 6


class Identifiers(NamedTuple):
    """A column of the input that is copied in front of the predictions."""

    name: str
    texts: Sequence[str | None]


def identifiers(data: Dataset, name: str) -> Identifiers:
    from mlimb_cli.formats.dates import format_date

    values = data.column(name).tolist()
    attribute = data.schema.feature_attributes[data.schema.feature_names.index(name)]

    def text(value: float) -> str:
        if attribute.kind == "date":
            return format_date(value, attribute.pattern)
        return attribute.values[int(value)] if attribute.values else repr(value).removesuffix(".0")

    if attribute.kind != "string":
        values = [None if np.isnan(value) else text(value) for value in values]
    # As numbers, 1.10 and 1.1 would be one identifier.
    if (spelt := data.source.spelling(name)) is not None:
        values = [own or value for own, value in zip(spelt.tolist(), values, strict=True)]
    return Identifiers(name, values)


def row_identifiers(data: Dataset, names: Sequence[str] = ()) -> list[Identifiers]:
    """The columns of those names, or else the left-out ones that name rows or their groups."""
    schema = data.schema
    learnt = {attribute.name for attribute in schema.learnt_attributes}
    left_out = [name for name in schema.feature_names if name not in learnt]
    found = [name for name in left_out if named_like_an_identifier(name) or name == schema.group]
    return [identifiers(data, name) for name in dict.fromkeys(names or found or left_out[:1])]


def _digits(values: Array) -> Array:
    """Rows by columns by characters: 0 or 1 for decisions, and fixed decimals for scores."""
    if values.dtype == bool:
        return values[..., None] + np.uint8(ord("0"))
    scaled = np.rint(np.nan_to_num(values).clip(0, 1) * 10**_DECIMALS).astype(np.uint32)
    characters = np.full((*values.shape, _DECIMALS + 2), ord("."), np.uint8)
    for place in (*range(_DECIMALS + 1, 1, -1), 0):
        scaled, digit = np.divmod(scaled, 10)
        characters[..., place] = digit + ord("0")
    return characters


def _lines(values: Array, prefixes: list[str], ending: str) -> Array:
    """Every line has the same length, so the digits can be dropped into a template."""
    digits = _digits(values)
    cells = [prefix.encode() + b"0" * digits.shape[2] for prefix in prefixes]
    template = np.frombuffer(b"".join(cells) + ending.encode(), np.uint8)
    places = np.cumsum([len(cell) for cell in cells])[:, None] + np.arange(-digits.shape[2], 0)
    lines = np.tile(template, (len(values), 1))
    lines[:, places.ravel()] = digits.reshape(len(values), -1)
    return lines


def prediction_schema(labels: Sequence[str], scores: bool, ids: Sequence[Identifiers]) -> Schema:
    """Decisions are declared as labels, for Mulan and MEKA alike."""
    first = [Attribute(column.name, "string") for column in ids]
    attributes = (*first, *map(Attribute if scores else label_attribute, labels))
    if scores:
        return Schema("scores", attributes, (), mulan=False)
    return Schema("predictions", attributes, tuple(range(len(first), len(attributes))), meka=True)


def prediction_chunks(
    blocks: Iterable[tuple[slice, Array]], schema: Schema, format: str, ids: Sequence[Identifiers]
) -> Iterator[bytes]:
    """`format` is csv, tsv, json or arff. Nothing is yielded until the first block exists."""
    names = [attribute.name for attribute in schema.attributes]
    delimiter = "\t" if format == "tsv" else ","
    # What comes before each cell of a line.
    prefixes, ending = ["", *[delimiter] * (len(names) - 1)], "\n"
    if format == "json":
        head, ending = b"", "}\n"
        prefixes = [f"{', ' if j else '{'}{json.dumps(name)}: " for j, name in enumerate(names)]
    elif format == "arff":
        nothing = Labels.from_cells(np.zeros((0, len(schema.labels))))
        head = header(Dataset("", schema, nothing, MemorySource(np.zeros((0, 0))))) + b"@data\n"
    else:
        head = (delimiter.join(map(csv_field, names)) + "\n").encode()

    def cell(text: str | None) -> str:
        if format == "json":
            return json.dumps(text)
        if format == "arff":
            return MISSING if text is None else quote(text)
        return csv_field(text or "")

    for span, values in blocks:
        lines = _lines(values, prefixes[len(ids) :], ending)
        if ids:
            columns = (
                [prefixes[j] + cell(text) for text in c.texts[span]] for j, c in enumerate(ids)
            )
            leads = map("".join, zip(*columns, strict=True))
            yield head + b"".join(
                a.encode() + b.tobytes() for a, b in zip(leads, lines, strict=True)
            )
        else:
            yield head + lines.tobytes()
        head = b""
    yield head
