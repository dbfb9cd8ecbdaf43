"""Labels in a table, one column each."""

import numpy as np
import pyarrow as pa

from mlimb_cli.core.matrices import Array
from mlimb_cli.data.labels import UNKNOWN, Labels
from mlimb_cli.errors import InputError, shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.tables.columns import RowError, distinct_texts, is_text, whole_column
from mlimb_cli.formats.tables.missing import Missing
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


def read_label_columns(
    table: pa.Table, missing: Missing, blank_label: str | None
) -> tuple[Labels, str | None]:
    """The labels, and what a blank cell was taken for; None if nothing had to be decided.

    Someone who writes no 0 at all leaves the negatives blank.
    """
    y = np.zeros((table.num_columns, table.num_rows), np.int8)
    for j, name in enumerate(table.column_names):
        y[j] = _cells(name, whole_column(table[j]), missing)
    blank = y == _BLANK
    if blank.any():
        has_ones = (y == 1).any()
        if blank_label is None and (has_ones or (y == 0).any()):
            only_ones = has_ones and not (y == 0).any() and not missing.named("")
            blank_label = "negative" if only_ones else "unknown"
        y[blank] = 0 if blank_label == "negative" else UNKNOWN
    return Labels.from_cells(np.ascontiguousarray(y.T)), blank_label
