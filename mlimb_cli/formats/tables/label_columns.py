"""Labels in a table, one column each."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa

from mlimb_cli.core.matrices import Array
from mlimb_cli.data.labels import UNKNOWN, Labels
from mlimb_cli.errors import InputError, shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.tables.columns import RowError, distinct_texts, is_text, whole_column
from mlimb_cli.formats.tables.missing import Missing
from mlimb_cli.formats.tables.raw import RawTable
from mlimb_cli.formats.truth import truth

_BLANK = 2
_TICKS = ("x", "\u2713", "\u2714", "\u2611", "\u2705")
_LOCAL_WORDS = {
    **dict.fromkeys(["wahr", "vrai", "verdadero", "ja", "oui"], 1),
    **dict.fromkeys(["falsch", "faux", "falso", "nein", "non"], 0),
}


def _meaning(text: str, missing: Missing) -> int | None:
    text = text.strip().lower()
    if not text:
        return _BLANK
    if missing.as_number(text):
        return UNKNOWN
    return 1 if text in _TICKS else _LOCAL_WORDS.get(text, truth(text.replace(",", ".")))


def _cells(name: str, column: arrow.Column, missing: Missing) -> Array:
    if pa.types.is_nested(column.type):
        raise InputError(f"{shown(name)} is no 0/1 column", "If it lists tags, pass --tags NAME.")
    texts, positions = distinct_texts(column)
    meanings = []
    for at, text in enumerate(texts):
        is_nan = text == "nan" and pa.types.is_floating(column.type)
        meaning = _BLANK if is_nan else _meaning(text, missing)
        if meaning is None and (rows := np.flatnonzero(positions == at)).size:
            raise RowError(
                f"the label {shown(name)} has the value {shown(text)}",
                "A label is 0/1, true/false or yes/no, and ? if unknown. Remove rows that are not "
                "data; for a column of tags, pass --tags NAME.",
                rows[0],
            )
        meanings.append(meaning or 0)
    return np.array([*meanings, _BLANK], np.int8)[positions]


def is_binary(name: str, column: arrow.Column, missing: Missing) -> bool:
    try:
        _cells(name, column, missing)
    except InputError:
        return False
    return True


def looks_like_tags(column: arrow.Column, missing: Missing) -> bool:
    if not is_text(column.type):
        return pa.types.is_nested(column.type)
    meanings = [_meaning(text, missing) for text in distinct_texts(column)[0]]
    return meanings.count(None) > meanings.count(0) + meanings.count(1)


def _zeros_and_ones(column: arrow.Column) -> Array | None:
    """The quick way, for a column that holds nothing else."""
    if column.null_count or not len(column):
        return None
    if pa.types.is_int8(column.type):
        cells = arrow.to_numpy(column, np.uint8)
    elif pa.types.is_large_string(column.type):
        edges = np.frombuffer(column.buffers()[1], np.int64)[column.offset :][: len(column) + 1]
        if (edges[1:] - edges[:-1] != 1).any():
            return None
        cells = np.frombuffer(arrow.end_to_end(column), np.uint8) - ord("0")
    else:
        return None
    return cells if cells.max() <= 1 else None


def _block_of_labels(table: pa.Table, missing: Missing) -> tuple[Labels, Labels]:
    """With blank cells as negative, and as unknown."""
    y = np.zeros((table.num_columns, table.num_rows), np.int8)
    is_plain = not (missing.named("0") or missing.named("1"))
    for j, (name, chunks) in enumerate(zip(table.column_names, table.columns, strict=True)):
        column = whole_column(chunks)
        cells = _zeros_and_ones(column) if is_plain else None
        y[j] = _cells(name, column, missing) if cells is None else cells
    y = np.ascontiguousarray(y.T)
    if not (blank := y == _BLANK).any():
        return (Labels.from_cells(y),) * 2
    as_negative, as_unknown = (np.where(blank, np.int8(cell), y) for cell in (0, UNKNOWN))
    return Labels.from_cells(as_negative), Labels.from_cells(as_unknown)


def read_label_columns(
    table: RawTable, names: Sequence[str], missing: Missing, blank_label: str | None
) -> tuple[Labels, str | None]:
    """The labels, and what a blank cell was taken for; None if nothing had to be decided.

    Someone who writes no 0 at all leaves the negatives blank.
    """
    blocks = list(table.each_block(names, partial(_block_of_labels, missing=missing)))
    as_unknown = Labels.concatenate([second for _, second in blocks])
    if all(first is second for first, second in blocks):
        return as_unknown, blank_label
    has_ones, has_zeros = as_unknown.counts.any(), as_unknown.negative_counts.any()
    if blank_label is None and (has_ones or has_zeros):
        only_ones = has_ones and not has_zeros and not missing.named("")
        blank_label = "negative" if only_ones else "unknown"
    if blank_label == "negative":
        return Labels.concatenate([first for first, _ in blocks]), blank_label
    return as_unknown, blank_label
