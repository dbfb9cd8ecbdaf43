"""Rows of a CSV file that are no data: empty ones, the header again, and totals."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlimb_cli.core.matrices import Array
from mlimb_cli.formats import arrow
from mlimb_cli.formats.tables.columns import distinct_texts
from mlimb_cli.formats.tables.text_numbers import NumberStyle

SUMMARY_WORD = re.compile(
    r"\b(?:(?:grand |sub)?totals?|sums?|summe|gesamt\w*|totale|totaal|somme|suma"
    r"|average|mean|avg)\b",
    re.IGNORECASE,
)
_FEWEST_ROWS = 3
_MOST_SUMMARIES = 3


def _rows_of(table: pa.Table, texts: list[str]) -> Array:
    """The rows in which each column has its text, apart from spaces and a byte order mark."""
    rows = np.arange(table.num_rows)
    for column, text in zip(table.columns, texts, strict=True):
        cells = column if len(rows) == len(column) else column.take(arrow.from_numpy(rows))
        trimmed = pc.utf8_trim(cells, " \t\r\n\u00a0\ufeff")
        equal = pc.equal(trimmed, arrow.strings([text])[0]).cast(pa.int8()).combine_chunks()
        rows = rows[arrow.to_numpy(equal, np.int8) == 1]
        if not len(rows):
            break
    return rows


def empty_rows(table: pa.Table) -> Array:
    return _rows_of(table, [""] * table.num_columns)


def header_rows(table: pa.Table, header: list[str]) -> Array:
    """As `cat a.csv b.csv` leaves them."""
    if len(header) < 2:
        return _rows_of(table, [field.strip() for field in header])
    # The first name may follow a byte order mark, inside its quotes or outside.
    return _rows_of(table.select(range(1, len(header))), [field.strip() for field in header[1:]])


def _summarises(column: pa.ChunkedArray) -> bool | None:
    """Whether the last cell is the sum or the mean of the others; None if it is no number."""
    last = column[-1].as_py().strip()
    styles = [style for style in map(NumberStyle, ".,") if style.number(last)]
    if not styles:
        return None
    texts, positions = distinct_texts(column[:-1].combine_chunks())
    for style in styles:
        values = np.array([style.number(text.strip()) for text in texts], float)[positions]
        values = values[~np.isnan(values)]
        decimals = len(last.partition(str(style.decimal))[2])
        stated = style.number(last) or 0
        if len(values) and abs(values.sum() - stated) <= 0.51 * 10**-decimals + 1e-9 * abs(stated):
            return True
        if len(values) and decimals and abs(values.mean() - stated) <= 0.51 * 10**-decimals:
            return True
    return False


def _last_cells(table: pa.Table) -> list[str]:
    return [column[-1].as_py().strip() for column in table.columns]


def _says_summary(cells: list[str]) -> bool | None:
    """By its words; None if it has only numbers and gaps."""
    words = [text for text in cells if re.search(r"[^\W\d]", text)]
    if len(words) == 1 and SUMMARY_WORD.match(words[0]) and len(words[0]) < 20:
        return True
    return False if words or all(cells) else None


def may_be_totals(last: pa.Table, column_of: Callable[[str], pa.ChunkedArray]) -> bool:
    """For the `last` row of a table too large to hold, by two whole columns at most."""
    cells = _last_cells(last)
    if (said := _says_summary(cells)) is not None:
        return said
    filled = [name for name, cell in zip(last.column_names, cells, strict=True) if cell]
    return all(_summarises(column_of(name)) is not False for name in filled[::-1][:2])


def _ends_in_a_summary(table: pa.Table) -> bool:
    if (said := _says_summary(_last_cells(table))) is not None:
        return said and any(map(_summarises, table.columns))
    # Without a word that says so, every number must add up, and there must be two.
    numbers = 0
    for verdict in map(_summarises, table.columns):
        if verdict is False:
            return False
        numbers += verdict is True
    return numbers >= 2 and table.num_rows > _FEWEST_ROWS + 1


def total_rows(table: pa.Table) -> Array:
    """The last rows, if they sum up those above them. A mean may follow a sum."""
    rows = table.num_rows
    for count in range(_MOST_SUMMARIES, 0, -1):
        above = rows - count
        candidates = (
            pa.concat_tables([table[:above], table[row : row + 1]]) for row in range(above, rows)
        )
        if above >= _FEWEST_ROWS - 1 and all(map(_ends_in_a_summary, candidates)):
            return np.arange(above, rows)
    return np.arange(0)
