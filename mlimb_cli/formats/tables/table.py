"""A table as a data set: what CSV and Parquet have in common."""

import os
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from mlimb_cli import limits, parallel
from mlimb_cli.dataset import Dataset, Source
from mlimb_cli.errors import InputError, listed, shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.declarations import declare, matching
from mlimb_cli.formats.marks import Marks
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import STANDARD, display_name, split_name
from mlimb_cli.formats.tables.columns import Feature, side_by_side
from mlimb_cli.formats.tables.label_columns import label_cells, looks_like_tags, tag_labels
from mlimb_cli.labels import Labels
from mlimb_cli.matrices import Array, Matrix
from mlimb_cli.schema import Attribute, Schema, label_attribute

_MISSING = ("", "?", "na", "n/a", "#n/a", "nan", "null", "none", "<na>")


def missing_words(reading: Reading) -> frozenset[str]:
    """What stands for a missing number or label, in lower case."""
    return frozenset([*_MISSING, *(word.strip().lower() for word in reading.missing)])


class TableSource(Source):
    """Keeps the table as it was read, so that rows can be written back unchanged."""

    sparse = False
    declared = False

    def __init__(self, table: pa.Table, format: str) -> None:
        self.table, self.format = table, format
        self.features: list[Feature] = []

    @cached_property
    def matrix(self) -> Matrix:
        return side_by_side(self.features, self.table.num_rows)

    def text(self, column: int) -> Array:
        return self.features[column].values


def _tag_column(columns: dict[str, arrow.Column], reading: Reading) -> str | None:
    if reading.tags:
        return matching([reading.tags], list(columns), "--tags")[0]
    # Naming one column of text as the labels can mean nothing else.
    name = reading.label_names[0] if len(reading.label_names) == 1 else ""
    if name in columns and looks_like_tags(columns[name], missing_words(reading)):
        return name
    return None


def _binary_hint(columns: dict[str, arrow.Column], missing: Collection[str]) -> str:
    def is_binary(name: str) -> bool:
        try:
            label_cells(name, columns[name][:100], missing)
        except (InputError, pa.ArrowException):
            return False
        return True

    binary = list(filter(is_binary, columns))
    found = f" These columns are binary: {listed(binary)}." if binary else ""
    return f" For one column of tags, pass --tags NAME.{found}"


def table_dataset(
    path: str,
    source: TableSource,
    columns: dict[str, arrow.Column],
    reading: Reading,
    marks: Marks,
    feature: Callable[[str, arrow.Column, bool], Feature],
) -> Dataset:
    """`feature(name, column, ignored)` says what a column that is no label holds."""
    limits.check_attributes(len(columns))
    relation = "data" if path == STANDARD else os.path.basename(split_name(path)[0])
    rows, missing = source.table.num_rows, missing_words(reading)
    notes: list[str] = []
    if tags := _tag_column(columns, reading):
        columns = dict(columns)
        names, labels = tag_labels(tags, columns.pop(tags), reading)
        if clash := [name for name in names if name in columns]:
            raise InputError(
                f"tags and columns share names: {listed(clash)}", "Rename the columns."
            )
        schema = Schema(
            relation,
            tuple(map(Attribute, [*columns, *names])),
            tuple(range(len(columns), len(columns) + len(names))),
            ignored=frozenset(matching(reading.ignore, list(columns), "--ignore")),
        )
        source.tagged = True
    else:
        untyped = [Attribute(name) for name in columns]
        schema, notes = declare(
            path, "", untyped, marks, reading, hint=lambda: _binary_hint(columns, missing)
        )
        y = np.zeros((len(schema.labels), rows), np.int8)
        for j, name in enumerate(schema.label_names):
            try:
                y[j] = label_cells(name, columns[name], missing)
            except pa.ArrowException:
                raise InputError(f"{shown(name)} is no 0/1 column", "Try --tags NAME.") from None
        labels = Labels.from_cells(np.ascontiguousarray(y.T))

    features = [attribute.name for attribute in schema.feature_attributes]
    source.features = list(
        parallel.imap(
            lambda name: feature(name, columns[name], name in schema.ignored),
            features,
            most=None if rows > 10_000 else 1,
        )
    )
    typed = {attribute.name: attribute for attribute, _ in source.features}
    attributes = [typed.get(a.name) or label_attribute(a.name) for a in schema.attributes]
    schema = replace(
        schema, relation=relation, attributes=tuple(attributes), mulan=True, meka=False
    )
    provenance = marks.provenance(rows)
    return Dataset(display_name(path), schema, labels, source, None, provenance, tuple(notes))
