"""A table as a data set: what all formats with named columns have in common."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mlimb_cli.core import limits
from mlimb_cli.data.conventions import Conventions
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.labels import Labels
from mlimb_cli.data.provenance import Provenance
from mlimb_cli.data.schema import Attribute, Schema, label_attribute
from mlimb_cli.data.spellings import folded, positions
from mlimb_cli.errors import InputError, UsageError, listed, shown
from mlimb_cli.formats.metadata.declarations import declare, matches, matching, with_roles
from mlimb_cli.formats.metadata.marks import Marks
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import STANDARD, display_name, split_name
from mlimb_cli.formats.tables import label_columns
from mlimb_cli.formats.tables.columns import whole_column
from mlimb_cli.formats.tables.items import Items, refuse_long_format
from mlimb_cli.formats.tables.missing import Missing
from mlimb_cli.formats.tables.origins import origin_column, read_origins
from mlimb_cli.formats.tables.raw import RawTable
from mlimb_cli.formats.tables.source import TableSource, merged_conventions
from mlimb_cli.formats.tables.tag_columns import read_tags
from mlimb_cli.formats.tables.vectors import with_vectors_spread


def earlier_conventions(reading: Reading, marks: Marks) -> Conventions:
    """How to read a file: as its own marks say, or else as a model's training table was read."""
    if "respelt" in marks:
        return Conventions(
            blank_label="unknown", decimal=".", delimiter="".join(marks.names("respelt")) or None
        )
    if "reading" in marks:
        return marks.conventions()
    return reading.like.conventions if reading.like else Conventions()


def _present(wanted: Sequence[str], names: Sequence[str]) -> list[str]:
    return [names[j] for j in positions(wanted, names) if j is not None]


class _Reader:
    def __init__(self, path: str, table: RawTable, reading: Reading, marks: Marks) -> None:
        self._path, self._table, self._marks = path, table, marks
        self._origins = origin_column(table)
        self._names = [name for name in table.names if name != self._origins]
        self._reading = replace(reading, ignore=(*reading.ignore, *table.row_names))
        self._own = marks.precedent()
        self._conventions = merged_conventions(reading, earlier_conventions(reading, marks))
        self._missing = Missing(self._conventions.missing)
        self.notes = [f"{shown(n)} holds row names, so models ignore it" for n in table.row_names]

    def _tag_columns(self) -> list[str]:
        reading = self._reading
        if reading.tags:
            if reading.names_labels:
                raise UsageError("--tags excludes --xml, --labels and --label-name", "Pass one.")
            return matching(reading.tags, self._names, "--tags")
        if not reading.names_labels:
            return _present(self._conventions.tags, self._names)
        # Naming one column of text as the labels can mean nothing else.
        name = reading.label_names[0] if len(reading.label_names) == 1 else ""
        if name in self._names and label_columns.looks_like_tags(
            self._table.column(name), self._missing
        ):
            return [name]
        return []

    def _item_column(self) -> str | None:
        if self._reading.item:
            return matching([self._reading.item], self._names, "--item")[0]
        if self._reading.item == "" or not self._conventions.item:
            return None
        return next(iter(_present([self._conventions.item], self._names)), None)

    def _hint(self) -> str:
        head = self._table.sample(self._names)[:100]
        binary = [
            name
            for name, column in zip(self._names, head.columns, strict=True)
            if label_columns.is_binary(name, whole_column(column), self._missing)
        ]
        found = f" These columns are binary: {listed(binary)}." if binary else ""
        return f" For one column of tags, pass --tags NAME.{found}"

    def _from_columns(self, source: TableSource) -> tuple[TableSource, Schema]:
        untyped = list(map(Attribute, self._names))
        schema, notes = declare(
            self._path, "", untyped, self._marks, self._reading, hint=self._hint
        )
        self.notes += notes
        if self._reading.unlabelled:  # Whatever their cells hold, predictions do not depend on it.
            unknown = Labels.unknown_everywhere(self._table.size, len(schema.labels))
            return replace(source, labels=unknown), schema
        before = source.conventions.blank_label
        labels, blank = label_columns.read_label_columns(
            self._table, schema.label_names, self._missing, before
        )
        if blank == "negative" and before is None:
            self.notes.append(
                "no label cell is 0, so the empty ones are read as 0; if they are unknown, pass "
                "--blank-label unknown"
            )
        conventions = replace(source.conventions, tags=(), tag_separator=None, blank_label=blank)
        return replace(source, labels=labels, conventions=conventions), schema

    def _from_tags(self, source: TableSource, columns: list[str]) -> tuple[TableSource, Schema]:
        reading, features = self._reading, [name for name in self._names if name not in columns]
        names: list[str] = []
        if reading.unlabelled:
            source = replace(source, labels=Labels.unknown_everywhere(self._table.size, 0))
        else:
            known = reading.expected or (self._own.labels if self._own else ())
            cells = {name: self._table.column(name) for name in columns}
            names, labels, layout, notes = read_tags(
                cells, source.conventions, reading.tag_separator, known
            )
            self.notes += notes
            if (
                not known
                and reading.item is None
                and not source.conventions.item
                and len(columns) == 1
            ):
                refuse_long_format(self._table, features, labels)
            conventions = replace(
                source.conventions, tags=tuple(columns), tag_separator=layout.separator
            )
            source = replace(source, labels=labels, tags=layout, conventions=conventions)
        if clash := sorted(set(names) & set(features)):
            raise InputError(
                f"tags and columns share names: {listed(clash)}", "Rename the columns."
            )
        attributes = tuple(map(Attribute, [*features, *names]))
        schema = Schema("", attributes, tuple(range(len(features), len(attributes))))
        return source, with_roles(schema, reading, self._marks)

    def _provenance(self, source: TableSource) -> Provenance:
        provenance = self._marks.provenance(len(source.labels))
        if self._origins is None or self._reading.labels_only:
            return provenance
        cells = np.array(self._table.column(self._origins).to_pylist(), object)
        return read_origins(
            cells[source.table_rows(np.arange(len(source.labels)))].tolist(), provenance.steps
        )

    def dataset(self) -> Dataset:
        table, reading = self._table, self._reading
        if not (reading.labels_only or table.streams):
            table.select(table.names)  # Reading all at once is quicker than in two steps.
        item, tags = self._item_column(), self._tag_columns()
        if reading.item and not tags and not reading.unlabelled:
            raise UsageError("--item needs --tags, the column that holds each row's tag")
        conventions = replace(self._conventions, item=item, headerless=table.headerless)
        nothing = Labels.unknown_everywhere(0, 0)
        respelt = "respelt" in self._marks
        source = TableSource(
            display_name(self._path),
            table,
            reading,
            self._own,
            conventions,
            nothing,
            origins=self._origins,
            respelt=respelt,
        )
        source, schema = self._from_tags(source, tags) if tags else self._from_columns(source)

        if item:
            origins = table.column(self._origins) if self._origins else None
            items = Items.named_by(item, table.column(item), origins)
            source = replace(source, items=items, labels=items.merged_labels(source.labels))
            schema = replace(schema, ignored=schema.ignored | {item})
        labels = set(schema.label_names)
        schema = replace(
            schema,
            relation="data"
            if self._path == STANDARD
            else os.path.basename(split_name(self._path)[0]),
            attributes=tuple(
                label_attribute(a.name) if a.name in labels else a for a in schema.attributes
            ),
            mulan=True,
            meka=False,
        )
        if not reading.labels_only:
            source, schema, notes = source.typed(schema)
            self.notes += notes
        # A model of a file that we respelt should read the table that it came from.
        inherited = merged_conventions(reading, self._marks.conventions())
        return Dataset(
            display_name(self._path),
            schema,
            source.labels,
            source,
            provenance=self._provenance(source),
            notes=tuple(self.notes),
            conventions=inherited if respelt else source.conventions,
        )


def _no_features(table: RawTable, reading: Reading, marks: Marks) -> list[str]:
    """The columns of vectors that are labels, ignored, or of no use to the model."""
    tags = reading.tags or earlier_conventions(reading, marks).tags
    patterns = (*tags, *reading.label_names, *reading.ignore, *marks.names("ignored"))
    used = {folded(attribute.name) for attribute in reading.like.features} if reading.like else None
    return [
        name
        for name in table.vectors
        if matches(patterns, name) or (used is not None and folded(f"{name}[0]") not in used)
    ]


def table_dataset(path: str, table: RawTable, reading: Reading, marks: Marks) -> Dataset:
    limits.check_attributes(len(table.names))
    with table.locating():
        if table.vectors:
            table = with_vectors_spread(table, _no_features(table, reading, marks))
        return _Reader(path, table, reading, marks).dataset()


def features_only(table: RawTable, reading: Reading) -> Dataset:
    """For a data frame, whose labels come apart from it."""
    # It has no labels, and its other columns are nothing to a model.
    like = reading.like and reading.like._replace(
        labels=(), conventions=replace(reading.like.conventions, tags=())
    )
    reading = replace(reading, like=like, unlabelled=True)
    return replace(table_dataset(STANDARD, table, reading, Marks()), name="X")
