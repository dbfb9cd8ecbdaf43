"""What we record in a data file about itself, as lines of the form `mlimb KEY: JSON`.

ARFF and LibSVM carry the lines as comments, Parquet as metadata, and others in a companion. Stored
files must open in every later release: add keys freely, since unknown ones are skipped, but never
change the meaning of one. `row_marks.py` has those that name added rows.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mlimb_cli.core import limits
from mlimb_cli.data.conventions import Conventions, Precedent
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.provenance import Provenance
from mlimb_cli.data.schema import Attribute
from mlimb_cli.errors import InputError

_MARK = re.compile(r"\s*mlimb ([a-z-]+): ([\[{].*)")


def mark(key: str, value: Any) -> str:
    return f"mlimb {key}: {json.dumps(value, separators=(',', ':'))}"


def damaged(key: str) -> InputError:
    return InputError(
        f"the header comment `mlimb {key}:` is damaged",
        "Write the file again, or delete that line.",
    )


def parse_attribute(item: object) -> Attribute:
    """From its form in JSON, here and in model files."""
    match item:
        case [
            str(name),
            ("numeric" | "integer" | "nominal" | "string" | "date") as kind,
            list(values),
            str(pattern),
        ] if all(isinstance(value, str) for value in values) and (kind == "nominal" or not values):
            return Attribute(name, kind, tuple(values), pattern)
    raise ValueError("not an attribute")


class Marks:
    """The marks among some comment lines, and the other comments."""

    def __init__(self, comments: Iterable[str] = ()) -> None:
        self._values: dict[str, list[str]] = {}
        self.comments: list[str] = []
        for comment in comments:
            if match := _MARK.match(comment):
                self._values.setdefault(match[1], []).append(match[2])
            else:
                self.comments.append(comment)

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def without(self, keys: Iterable[str]) -> "Marks":
        rest = Marks()
        rest._values = {key: lines for key, lines in self._values.items() if key not in keys}
        return rest

    def records(self, key: str, kind: type) -> list[Any]:
        try:
            values = [json.loads(text) for text in self._values.get(key, [])]
        except (ValueError, RecursionError):
            raise damaged(key) from None
        if not all(isinstance(value, kind) for value in values):
            raise damaged(key)
        return values

    def names(self, key: str) -> list[str]:
        names = [name for line in self.records(key, list) for name in line]
        if not all(isinstance(name, str) for name in names):
            raise damaged(key)
        return names

    def label_tree(self) -> dict[str, str | None]:
        """Each label with its parent; empty if the file does not name its labels."""
        tree: dict[str, str | None] = dict.fromkeys(self.names("labels"))
        for line in self.records("hierarchy", dict):
            if not all(isinstance(n, str) and n in tree for pair in line.items() for n in pair):
                raise damaged("hierarchy")
            tree.update(line)
        for name in tree:
            ancestor, depth = tree[name], 0
            while ancestor is not None:
                ancestor, depth = tree[ancestor], depth + 1
                if depth > limits.XML_DEPTH:
                    raise damaged("hierarchy")
        return tree

    def attributes(self) -> list[Attribute]:
        """The declarations that a format without ARFF's types was written from."""
        try:
            return [
                parse_attribute(item) for line in self.records("attributes", list) for item in line
            ]
        except ValueError:
            raise damaged("attributes") from None

    def conventions(self) -> Conventions:
        """Of the table that the file is, or was made from."""
        found = {}
        for record in self.records("reading", dict):
            for name, default in vars(Conventions()).items():
                value = record.get(name, default)
                if isinstance(default, tuple) and isinstance(value, list | tuple):
                    value = tuple(map(str, value))
                elif value != default and not isinstance(value, str if default is None else bool):
                    raise damaged("reading")
                if isinstance(default, tuple) != isinstance(value, tuple):
                    raise damaged("reading")
                found[name] = value
        if not (conventions := Conventions(**found)).sound:
            raise damaged("reading")
        return conventions

    def precedent(self) -> Precedent | None:
        """How the table was typed when it was written, if it says."""
        if "attributes" not in self and "reading" not in self:
            return None
        return Precedent(tuple(self.attributes()), tuple(self.names("labels")), self.conventions())

    def steps(self) -> tuple[dict[str, Any], ...]:
        return tuple(self.records("resampled", dict))

    @property
    def names_rows_by_content(self) -> bool:
        return "copy-rows" in self or "synthetic-rows" in self

    def provenance(self, rows: int) -> Provenance:
        """The steps, and the added rows if format 1 named them by their numbers, from 1."""
        steps = self.steps()
        records = self.records("added", dict)
        if not records:
            return Provenance(steps)
        if records[0].get("of") != rows:
            return Provenance(steps, stale=True)
        try:
            added = np.zeros(rows, bool)
            for first, last in (span for record in records for span in record["rows"]):
                added[first - 1 : last] = True
            pairs = [
                np.array([line["rows"], line["of"]], np.int64)
                for line in self.records("copies", dict)
            ]
            copies = np.hstack([np.empty((2, 0), np.int64), *pairs]) - 1
            if not ((copies >= 0) & (copies < rows)).all():
                raise ValueError
            links = [
                (int(child) - 1, int(parent) - 1)
                for line in self.records("parents", dict)
                for child, parents in line.items()
                for parent in parents
            ]
            return Provenance.from_pairs(steps, added, copies.T.tolist(), links)
        except (KeyError, TypeError, ValueError, OverflowError):
            raise damaged("added") from None


def _in_lines(items: list[Any], size: int) -> Iterator[list[Any]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def summary_marks(data: Dataset, part: str | None = None, labels: bool = True) -> Iterator[str]:
    """The marks that a person may read: the columns' roles, and what was done to rows."""
    for names in _in_lines(data.label_names if labels else [], 1000):
        yield mark("labels", names)
    if labels and data.schema.hierarchy:
        yield mark("hierarchy", dict(sorted(data.schema.hierarchy.items())))
    if data.schema.ignored:
        yield mark("ignored", sorted(data.schema.ignored))
    if data.schema.kept:
        yield mark("kept", sorted(data.schema.kept))
    if data.schema.text_names:
        yield mark("text", list(data.schema.text_names))
    if data.schema.group in data.schema.ignored:  # A text that repeats is found again.
        yield mark("group", [data.schema.group])
    usual = vars(Conventions())
    if unusual := {k: v for k, v in vars(data.conventions).items() if v != usual[k]}:
        yield mark("reading", unusual)
    for step in data.provenance.steps:
        yield mark("resampled", step)
    if part:
        yield mark("part", [part])


def attribute_marks(attributes: Iterable[Attribute]) -> Iterator[str]:
    for line in _in_lines([attribute[:4] for attribute in attributes], 1000):
        yield mark("attributes", line)


STALE = mark("added", {"of": None, "rows": []})  # It has added rows, and no longer knows which.


def table_marks(
    data: Dataset, part: str | None, respelt_with: str | None = None, labels: bool = False
) -> Iterator[str]:
    """For CSV and Parquet. `respelt_with` is the delimiter, if the table's layout is our own.

    An XML names the label columns of a CSV file, so only tags need `labels` there.
    """
    keeps_tags = respelt_with is None and bool(data.conventions.tags)
    yield from summary_marks(data, part, labels or keeps_tags)
    if respelt_with is not None:
        yield mark("respelt", [respelt_with])
    if data.provenance.stale:
        yield STALE
    yield from attribute_marks(data.schema.feature_attributes)
