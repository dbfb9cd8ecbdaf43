"""Predictions as text: written by `predict`, and read from any tool by `evaluate --predictions`."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array
from mlimb_cli.data.dataset import Dataset, MemorySource
from mlimb_cli.data.labels import Labels
from mlimb_cli.data.schema import Attribute, Schema, label_attribute
from mlimb_cli.errors import InputError, counted, listed, shown
from mlimb_cli.formats.arff.tokens import MISSING, quote
from mlimb_cli.formats.arff.writer import header
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.spreadsheet import csv_field, unguarded
from mlimb_cli.formats.streams import display_name

_DECIMALS = 6


class Identifiers(NamedTuple):
    """A column of the input that is copied in front of the predictions."""

    name: str
    texts: Sequence[str | None]


def identifiers(data: Dataset, name: str) -> Identifiers:
    from mlimb_cli.formats.dates import format_date

    values = data.column(name).tolist()
    attribute = data.schema.feature_attributes[data.feature_names.index(name)]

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


def prediction_schema(labels: Sequence[str], scores: bool, ids: Identifiers | None) -> Schema:
    first = [Attribute(ids.name, "string")] if ids else []
    attributes = (*first, *map(Attribute if scores else label_attribute, labels))
    positions = () if scores else tuple(range(len(first), len(attributes)))
    return Schema("scores" if scores else "predictions", attributes, positions, mulan=False)


def prediction_chunks(
    blocks: Iterable[tuple[slice, Array]],
    labels: Sequence[str],
    scores: bool,
    format: str,
    ids: Identifiers | None,
) -> Iterator[bytes]:
    """`format` is csv, tsv, json or arff. Nothing is yielded until the first block exists."""
    schema = prediction_schema(labels, scores, ids)
    delimiter = "\t" if format == "tsv" else ","
    prefixes, ending = [delimiter if ids or j else "" for j in range(len(labels))], "\n"
    if format == "json":
        head, ending = b"", "}\n"
        prefixes = [f"{', ' if ids or j else '{'}{json.dumps(n)}: " for j, n in enumerate(labels)]
    elif format == "arff":
        nothing = Labels.from_cells(np.zeros((0, len(schema.labels))))
        head = header(Dataset("", schema, nothing, MemorySource(np.zeros((0, 0)))))
    else:
        head = (delimiter.join(csv_field(a.name) for a in schema.attributes) + "\n").encode()

    def lead(name: str, text: str | None) -> str:
        if format == "json":
            return json.dumps({name: text})[:-1]
        if format == "arff":
            return MISSING if text is None else quote(text)
        return csv_field(text or "")

    for span, values in blocks:
        lines = _lines(values, prefixes, ending)
        if ids:
            pairs = zip(ids.texts[span], lines, strict=True)
            yield head + b"".join(lead(ids.name, t).encode() + line.tobytes() for t, line in pairs)
        else:
            yield head + lines.tobytes()
        head = b""
    yield head


def read_predictions(path: str, data: Dataset) -> Array:
    """0/1 cells for the labels of `data`: by name, or by position if the file has no header."""
    from mlimb_cli.formats.tables.columns import distinct_texts
    from mlimb_cli.formats.tables.csv_cells import CsvFile
    from mlimb_cli.formats.truth import truth

    names = data.label_names
    try:
        file = CsvFile(path, Reading())
        headless = file.names != names and None not in map(truth, file.names)
        if headless and len(file.names) == len(names):
            columns = file.table.columns
        elif absent := [name for name in names if name not in file.places]:
            raise InputError(
                f"has no column for the labels {listed(absent)}",
                "Give a CSV file whose header names the labels.",
            )
        else:
            headless, columns = False, [file.table[file.places[name]] for name in names]
        decisions = np.zeros((file.table.num_rows + headless, len(names)), bool)
        for j, column in enumerate(columns):
            texts, at = distinct_texts(column.combine_chunks())
            meanings = [truth(text) for text in texts]
            if None in meanings:
                wrong = meanings.index(None)
                raise InputError(
                    f"{shown(names[j])} has the value {shown(texts[wrong])}, which is not 0 or 1",
                    "Give decisions, not scores: run `mlimb predict` without --scores.",
                    line=file.lines()[int((at == wrong).argmax())],
                )
            decisions[int(headless) :, j] = np.array(meanings, bool)[at]
        if headless:
            decisions[0] = list(map(truth, file.names))
        if file.names[0] in data.feature_names:
            theirs = [unguarded(text.strip()) for text in file.table[0].to_pylist()]
            ours = [text or "" for text in identifiers(data, file.names[0]).texts]
            if theirs != ours and sorted(theirs) == sorted(ours):
                raise InputError(
                    f"by {shown(file.names[0])}, its rows are in another order than in {data.name}",
                    "Sort both files alike.",
                )
        if len(decisions) != len(data):
            raise InputError(
                f"has {counted(len(decisions), 'row')}, but {data.name} has {len(data):,}",
                "Give one row of predictions for each row of data, in the same order.",
            )
    except InputError as error:
        raise error.at(display_name(path)) from None
    return decisions
