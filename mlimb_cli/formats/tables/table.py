"""A table as a data set: what CSV and Parquet have in common."""

import os
from abc import abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from mlimb_cli.core import limits, parallel
from mlimb_cli.core.matrices import Array, Matrix
from mlimb_cli.data.conventions import Conventions
from mlimb_cli.data.dataset import Dataset, Source
from mlimb_cli.data.labels import Labels
from mlimb_cli.data.schema import Attribute, Schema, label_attribute
from mlimb_cli.errors import InputError, listed, shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.metadata.declarations import declare, ignored, matching
from mlimb_cli.formats.metadata.marks import Marks
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import STANDARD, display_name, split_name
from mlimb_cli.formats.tables.columns import Feature, side_by_side
from mlimb_cli.formats.tables.label_columns import label_cells, looks_like_tags, tag_labels

_MISSING = ("", "?", "na", "n/a", "#n/a", "nan", "null", "none", "<na>")

Typing = Callable[[str, arrow.Column, bool], Feature]  # A name, its column, and if it is ignored.


def missing_words(reading: Reading) -> frozenset[str]:
    """What stands for a missing number or label, in lower case."""
    return frozenset([*_MISSING, *(word.strip().lower() for word in reading.missing)])


class TableSource(Source):
    sparse = False
    declared = False
    names: list[str]  # The columns that are features or labels.
    row_names: Sequence[str] = ()  # Those of them that pandas or R wrote to name the rows.
    features: list[Feature]

    @property
    @abstractmethod
    def table(self) -> pa.Table:
        """Every column as it was read, so that rows can be written back unchanged."""

    @abstractmethod
    def select(self, names: Sequence[str]) -> pa.Table:
        """Some columns, without reading the others if `table` has not done so."""

    @abstractmethod
    def typing(self, features: Sequence[str]) -> Typing:
        """How the given columns become features."""

    @cached_property
    def matrix(self) -> Matrix:
        return side_by_side(self.features, self.table.num_rows)

    def text(self, column: int) -> Array:
        return self.features[column].values

    def single(self, name: str) -> arrow.Column:
        return self.select([name])[0].combine_chunks()


def _tag_column(source: TableSource, reading: Reading) -> str | None:
    if reading.tags:
        return matching([reading.tags], source.names, "--tags")[0]
    if reading.expected_tags in source.names and not reading.names_labels:
        return reading.expected_tags
    # Naming one column of text as the labels can mean nothing else.
    name = reading.label_names[0] if len(reading.label_names) == 1 else None
    if name in source.names and looks_like_tags(source.single(name), missing_words(reading)):
        return name
    return None


def _binary_hint(source: TableSource, missing: Collection[str]) -> str:
    head = source.select(source.names)[:100]

    def is_binary(name: str) -> bool:
        try:
            label_cells(name, head[name].combine_chunks(), missing)
        except InputError:
            return False
        return True

    binary = list(filter(is_binary, source.names))
    found = f" These columns are binary: {listed(binary)}." if binary else ""
    return f" For one column of tags, pass --tags NAME.{found}"


def _from_tags(
    source: TableSource, column: str, reading: Reading, marks: Marks
) -> tuple[Schema, Labels]:
    features = [name for name in source.names if name != column]
    names, labels = tag_labels(column, source.single(column), reading)
    if clash := sorted(set(names) & set(features)):
        raise InputError(f"tags and columns share names: {listed(clash)}", "Rename the columns.")
    attributes = tuple(map(Attribute, [*features, *names]))
    return Schema(
        "",
        attributes,
        tuple(range(len(features), len(attributes))),
        {},
        ignored(features, reading, marks),
    ), labels


def _from_columns(table: pa.Table, missing: Collection[str]) -> Labels:
    y = np.zeros((table.num_columns, table.num_rows), np.int8)
    for j, name in enumerate(table.column_names):
        y[j] = label_cells(name, table[j].combine_chunks(), missing)
    return Labels.from_cells(np.ascontiguousarray(y.T))


def table_dataset(path: str, source: TableSource, reading: Reading, marks: Marks) -> Dataset:
    limits.check_attributes(len(source.names))
    missing = missing_words(reading)
    reading = replace(reading, ignore=(*reading.ignore, *source.row_names))
    everything = None if reading.labels_only else source.select(source.names)
    notes: list[str] = []
    if tags := _tag_column(source, reading):
        schema, labels = _from_tags(source, tags, reading, marks)
        source.tagged = True
    else:
        untyped = list(map(Attribute, source.names))
        schema, notes = declare(
            path, "", untyped, marks, reading, hint=lambda: _binary_hint(source, missing)
        )
        labels = _from_columns(source.select(schema.label_names), missing)

    typed = {attribute.name: attribute for attribute in schema.feature_attributes}
    if everything is not None:
        typing, place = source.typing(list(typed)), {n: j for j, n in enumerate(source.names)}

        def feature(name: str) -> Feature:
            return typing(name, everything[place[name]].combine_chunks(), name in schema.ignored)

        source.features = list(parallel.imap(feature, typed, None if len(labels) > 10_000 else 1))
        typed = {attribute.name: attribute for attribute, _ in source.features}
    schema = replace(
        schema,
        relation="data" if path == STANDARD else os.path.basename(split_name(path)[0]),
        attributes=tuple(typed.get(a.name) or label_attribute(a.name) for a in schema.attributes),
        mulan=True,
        meka=False,
    )
    notes += [f"{shown(name)} holds row names, so models ignore it" for name in source.row_names]
    source.conventions = Conventions(tags, reading.missing, reading.dates)
    provenance = marks.provenance(len(labels))
    return Dataset(display_name(path), schema, labels, source, None, provenance, tuple(notes))
