"""What we record in a data file about itself, as lines of the form `mlimb KEY: JSON`.

ARFF and LibSVM carry the lines as comments, Parquet as metadata, and CSV in a sidecar. Stored files
must open in every later release: add keys freely, since unknown ones are skipped, but never change
the meaning of one. Rows count from 1.
"""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from mlimb_cli.core import limits
from mlimb_cli.core.matrices import csr, spans
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.provenance import Provenance
from mlimb_cli.data.schema import Attribute
from mlimb_cli.errors import InputError

_MARK = re.compile(r"\s*mlimb ([a-z-]+): ([\[{].*)")
_PER_LINE = 10


def mark(key: str, value: Any) -> str:
    return f"mlimb {key}: {json.dumps(value, separators=(',', ':'))}"


def _damaged(key: str) -> InputError:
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

    def _all(self, key: str, kind: type) -> list[Any]:
        try:
            values = [json.loads(text) for text in self._values.get(key, [])]
        except (ValueError, RecursionError):
            raise _damaged(key) from None
        if not all(isinstance(value, kind) for value in values):
            raise _damaged(key)
        return values

    def names(self, key: str) -> list[str]:
        names = [name for line in self._all(key, list) for name in line]
        if not all(isinstance(name, str) for name in names):
            raise _damaged(key)
        return names

    def label_tree(self) -> dict[str, str | None]:
        """Each label with its parent; empty if the file does not name its labels."""
        tree: dict[str, str | None] = dict.fromkeys(self.names("labels"))
        for line in self._all("hierarchy", dict):
            if not all(isinstance(n, str) and n in tree for pair in line.items() for n in pair):
                raise _damaged("hierarchy")
            tree.update(line)
        for name in tree:
            ancestor, depth = tree[name], 0
            while ancestor is not None:
                ancestor, depth = tree[ancestor], depth + 1
                if depth > limits.XML_DEPTH:
                    raise _damaged("hierarchy")
        return tree

    def attributes(self) -> list[Attribute]:
        """The declarations that a format without ARFF's types was written from."""
        try:
            return [
                parse_attribute(item) for line in self._all("attributes", list) for item in line
            ]
        except ValueError:
            raise _damaged("attributes") from None

    def provenance(self, rows: int) -> Provenance:
        steps = tuple(self._all("resampled", dict))
        records = self._all("added", dict)
        if not records:
            return Provenance(steps)
        if records[0].get("of") != rows:
            return Provenance(steps, stale=True)
        try:
            added = np.zeros(rows, bool)
            for first, last in (span for record in records for span in record["rows"]):
                added[first - 1 : last] = True
            pairs = [
                np.array([line["rows"], line["of"]], np.int64) for line in self._all("copies", dict)
            ]
            copies = np.hstack([np.empty((2, 0), np.int64), *pairs]) - 1
            if not ((copies >= 0) & (copies < rows)).all():
                raise ValueError
            links = [
                (int(child) - 1, int(parent) - 1)
                for line in self._all("parents", dict)
                for child, parents in line.items()
                for parent in parents
            ]
            ones = np.ones(len(links), np.int32)
            parents = csr((ones, np.array(links).T), shape=(rows, rows)) if links else None
            return Provenance(steps, added, copies, parents)
        except (KeyError, TypeError, ValueError, OverflowError):
            raise _damaged("added") from None


def _in_lines(items: list[Any], size: int) -> Iterator[list[Any]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def summary_marks(data: Dataset, part: str | None = None, labels: bool = True) -> Iterator[str]:
    """The marks that a person may want to read: the labels and what was done to the rows."""
    for names in _in_lines(data.label_names if labels else [], 1000):
        yield mark("labels", names)
    if labels and data.schema.hierarchy:
        yield mark("hierarchy", dict(sorted(data.schema.hierarchy.items())))
    if data.schema.ignored:
        yield mark("ignored", sorted(data.schema.ignored))
    for step in data.provenance.steps:
        yield mark("resampled", step)
    if part:
        yield mark("part", [part])


def row_marks(data: Dataset) -> Iterator[str]:
    """Which rows are copies or synthetic, and of which rows."""
    provenance = data.provenance
    if provenance.stale:
        yield mark("added", {"of": None, "rows": []})
    if provenance.added is not None:
        edges = np.flatnonzero(np.diff(provenance.added, prepend=False, append=False))
        for runs in _in_lines((edges.reshape(-1, 2) + np.array([1, 0])).tolist(), 1000):
            yield mark("added", {"of": len(data), "rows": runs})
    for span in spans(provenance.copies.shape[1], 1, 1000):
        copies, originals = (provenance.copies[:, span] + 1).tolist()
        yield mark("copies", {"rows": copies, "of": originals})
    if provenance.parents is not None:
        links = provenance.parents.sorted_indices()
        parents = (links.indices + 1).tolist()
        bounds = enumerate(pairwise(links.indptr.tolist()), 1)
        families = [(child, parents[start:end]) for child, (start, end) in bounds if end > start]
        for line in _in_lines(families, _PER_LINE):
            yield mark("parents", dict(line))


def attribute_marks(attributes: Iterable[Attribute]) -> Iterator[str]:
    for line in _in_lines([attribute[:4] for attribute in attributes], 1000):
        yield mark("attributes", line)
