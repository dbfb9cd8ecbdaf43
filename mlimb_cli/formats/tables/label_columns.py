"""Labels in a table: one column each, or one column of tags."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa

from mlimb_cli.core import limits
from mlimb_cli.core.matrices import Array
from mlimb_cli.data.labels import UNKNOWN, Labels
from mlimb_cli.errors import InputError, listed, shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.spreadsheet import unguarded
from mlimb_cli.formats.tables.columns import RowError, distinct_texts, is_text
from mlimb_cli.formats.truth import truth

_SEPARATORS = "|;,"
_UNKNOWN_TAGS = ("NA", "N/A", "#N/A", "NaN", "nan", "<NA>")


def is_list(column: arrow.Column) -> bool:
    return pa.types.is_list(column.type) or pa.types.is_large_list(column.type)


def label_cells(name: str, column: arrow.Column, missing: Collection[str]) -> Array:
    if pa.types.is_nested(column.type):
        raise InputError(f"{shown(name)} is no 0/1 column", "If it lists tags, pass --tags NAME.")
    texts, positions = distinct_texts(
        column.cast(pa.int8()) if pa.types.is_null(column.type) else column
    )
    meanings = []
    for at, text in enumerate(texts):
        meaning = UNKNOWN if text.strip().lower() in missing else truth(text.replace(",", "."))
        if meaning is None and (rows := np.flatnonzero(positions == at)).size:
            raise RowError(
                "the header is repeated here"
                if text.strip() == name
                else f"the label {shown(name)} has the value {shown(text)}",
                "A label is 0/1, true/false or yes/no, and empty or ? if unknown. Remove rows "
                "that are not data; for a column of tags, pass --tags NAME.",
                rows[0],
            )
        meanings.append(meaning or 0)
    return np.array([*meanings, UNKNOWN], np.int8)[positions]


def looks_like_tags(column: arrow.Column, missing: Collection[str]) -> bool:
    if is_list(column) or not is_text(column):
        return is_list(column)
    texts = [text for text in distinct_texts(column)[0] if text.strip().lower() not in missing]
    return 2 * sum(truth(text) is None for text in texts) > len(texts)


def _separator(name: str, texts: list[str], known: Collection[str]) -> str:
    if known:  # A model's labels: take whichever separator leaves the fewest strange tags.
        return min(
            _SEPARATORS + " ",
            key=lambda mark: sum(
                tag.strip() not in known for text in texts for tag in text.split(mark)
            ),
        )
    found = [mark for mark in _SEPARATORS if any(mark in text for text in texts)]
    if len(found) > 1 or (not found and any(" " in text for text in texts)):
        raise InputError(
            f"it is not clear what separates the tags in {shown(name)}",
            f"Pass --tag-separator with {listed(found or [' ', '|'])}.",
        )
    return found[0] if found else _SEPARATORS[0]


def _tag_lists(
    name: str, column: arrow.Column, reading: Reading
) -> tuple[list[list[str] | None], Array]:
    """The distinct cells as lists of tags (None if unknown), and each row's position among them."""
    if is_list(column):
        lists = column.to_pylist()
        return [None if v is None else list(map(str, v)) for v in lists], np.arange(len(lists))
    texts, positions = distinct_texts(column)
    unknown = {*_UNKNOWN_TAGS, *reading.missing} - {""}
    texts = ["?" if text.strip() in unknown else unguarded(text.strip()) for text in texts]
    edge, separator = None, reading.tag_separator
    if all(
        re.fullmatch(r"(\[.*\]|\??)", text, re.DOTALL) for text in texts
    ):  # As pandas saves lists.
        texts, edge, separator = [text.strip("[]") for text in texts], " '\"", separator or ","
    separator = separator or _separator(name, texts, set(reading.expected))
    found = [
        None if text == "?" else [t for tag in text.split(separator) if (t := tag.strip(edge))]
        for text in texts
    ]
    return [*found, []], positions


def tag_labels(name: str, column: arrow.Column, reading: Reading) -> tuple[list[str], Labels]:
    """An empty cell has no labels, and `?` or NA leaves all unknown."""
    lists, positions = _tag_lists(name, column, reading)
    names = sorted({tag for tags in lists for tag in tags or ()} | set(reading.expected))
    if not names:
        raise InputError(f"the column {shown(name)} holds no tags", "Name the right column.")
    limits.check_attributes(len(names))
    limits.check_label_cells(len(positions), len(names))
    place = {tag: j for j, tag in enumerate(names)}
    rows = np.repeat(np.arange(len(lists)), [len(tags or ()) for tags in lists])
    columns = np.array([place[tag] for tags in lists for tag in tags or ()], np.int64)
    labels = Labels.from_pairs(rows, columns, (len(lists), len(names)))
    if (unknown := np.array([tags is None for tags in lists], bool)).any():
        everything = np.packbits(np.ones(len(names), bool))
        labels = Labels(labels.positive, unknown[:, None] * everything, len(names))
    return names, labels.take(positions)
