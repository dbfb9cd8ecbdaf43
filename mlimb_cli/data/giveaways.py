"""Features that are the labels in another form, such as the column that they were made from.

A model would learn nothing else, and score perfectly on all but new rows.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mlimb_cli.core.matrices import Array, dense, pick_columns
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.groups import group_numbers
from mlimb_cli.errors import listed

_WORD = re.compile(r"[^\W_]+")
_NUMBERS = re.compile(r"\[[\d,. ]*\]")
_AGREEING = 0.95  # Of the labelled rows.
_FEWEST_ROWS = 30
_SAMPLE_ROWS = 2000


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _names_labels(cells: list[str], y: Array, words: list[set[str]]) -> bool:
    """Whether each cell says no more than the names of its row's labels."""
    agreeing = [
        cell
        for cell, row in zip(cells, y, strict=True)
        if set() < _words(cell) <= set[str]().union(*(words[j] for j in np.flatnonzero(row)))
    ]
    return len(agreeing) >= _AGREEING * len(cells) and len(set(agreeing)) > 1


def _numbers_labels(cells: list[str], y: Array) -> bool:
    """Whether the cells are lists of numbers, one for each labelset."""
    if not all(map(_NUMBERS.fullmatch, cells)):
        return False
    lists = [tuple(sorted(_WORD.findall(cell))) for cell in cells]
    labelsets = group_numbers(np.array([row.tobytes() for row in y], object)).tolist()
    return any(
        1 < len(set(own)) == len(set(labelsets)) == len(set(zip(own, labelsets, strict=True)))
        for own in (cells, lists)
    )


def _spelt_out(data: Dataset, rows: Array, y: Array) -> Iterator[str]:
    schema = data.schema
    words = [
        {w for w in _words(name) if not w.isdigit()} and _words(name) for name in schema.label_names
    ]
    known = set[str]().union(*words)
    for j in (*schema.usable, *schema.text_columns):
        name, kind, values, *_ = schema.feature_attributes[j]
        if kind == "string":
            cells = [cell or "" for cell in data.text(j)[rows].tolist()]
        elif len(values) > 2 and any(
            _words(v) & known or _NUMBERS.fullmatch(v) for v in values[:50]
        ):
            cells = ["" if code != code else values[int(code)] for code in data.column(name)[rows]]
        else:
            continue
        if _names_labels(cells, y, words) or _numbers_labels(cells, y):
            yield name


def _in_vectors(data: Dataset, rows: Array, y: Array) -> Iterator[list[str]]:
    """The dimensions of each column of vectors that holds the labels' 0s and 1s."""
    vectors: dict[str, list[int]] = {}
    for j in data.schema.usable if not data.source.declared else ():
        if (name := data.schema.feature_names[j]).endswith("]"):
            vectors.setdefault(name.rpartition("[")[0], []).append(j)
    labels = Counter(column.tobytes() for column in y.T if column.any())
    for columns in vectors.values():
        cells = dense(pick_columns(data.features(rows), columns))
        found = Counter(column.tobytes() for column in (cells == 1).T if column.any())
        if np.isin(cells, (0, 1)).all() and found == labels:
            yield [data.schema.feature_names[j] for j in columns]


def without_giveaways(data: Dataset, spared: frozenset[str]) -> Dataset:
    """With such features ignored, and a note, unless they are kept or `spared`."""
    rows = np.flatnonzero(data.labels.positive[: 50 * _SAMPLE_ROWS].any(axis=1))
    if len(rows) < _FEWEST_ROWS:
        return data
    rows = rows[:: len(rows) // _SAMPLE_ROWS + 1]
    y, schema = data.labels.cells(rows) == 1, data.schema
    found = [*_spelt_out(data, rows, y), *(n for own in _in_vectors(data, rows, y) for n in own)]
    if not (found := [name for name in found if name not in schema.kept | spared]):
        return data
    note = f"features that give the labels away are left out: {listed(found)}; "
    note += "pass --keep NAME to learn from one"
    schema = replace(schema, ignored=schema.ignored.union(found))
    return replace(data, schema=schema, notes=(*data.notes, note))
