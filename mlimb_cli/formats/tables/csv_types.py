"""What a column of CSV text holds. Where that is ambiguous, the user is asked."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlimb_cli.core.matrices import Array
from mlimb_cli.errors import shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.metadata.declarations import matching
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.spreadsheet import unguarded
from mlimb_cli.formats.tables import columns
from mlimb_cli.formats.tables.columns import Feature, RowError
from mlimb_cli.formats.tables.csv_dates import LIKE_A_DATE, milliseconds
from mlimb_cli.formats.tables.table import missing_words

_SPACES = " '\u2019\u00a0\u202f"  # Each groups thousands somewhere.
_MINUS = "\u2212"


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    grouped = rf"|[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+" if grouping else ""
    digits = rf"(?:\d+{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+{_MINUS}-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf|infinity)", re.I | re.A)


_GROUPING = {".": "," + _SPACES, ",": "." + _SPACES}
_NUMBERS = {mark: _number_pattern(mark, grouping) for mark, grouping in _GROUPING.items()}
_PLAIN = _number_pattern(".", _SPACES)
# Meant as a number, though we do not guess which: 12%, $1,200, (5), 3 EUR.
_DRESSED = re.compile(
    rf"[(<>~+{_MINUS}-]?\s?[$€£¥]?\s?-?\d[\d.,{_SPACES}]*\s?([%$€£¥)-]|EUR|USD|GBP|CHF)?"
)
_CODE = re.compile(r"0\d+|\d{16,}")  # As a number it would lose zeros or digits.


class Typer:
    """Types the columns of one file, which has one decimal mark."""

    def __init__(self, table: pa.Table, delimiter: str, reading: Reading) -> None:
        self._missing = missing_words(reading)
        self._absent = {"", "?", *(word.strip() for word in reading.missing)}
        self._nominal = set(matching(reading.nominal, table.column_names, "--nominal"))
        self._delimiter, self._dates = delimiter, reading.dates
        self._custom_missing = bool(reading.missing)
        others = {*self._nominal, *reading.ignore}
        named = zip(table.column_names, table.columns, strict=True)
        self._decimal = reading.decimal or _decimal_mark(c for n, c in named if n not in others)

    def feature(self, name: str, column: arrow.Column, ignored: bool) -> Feature:
        if name not in self._nominal and (values := self._plain_numbers(column)) is not None:
            return columns.numeric(name, values)
        found, positions = columns.distinct_texts(pc.utf8_trim_whitespace(column))
        texts = [None if text in self._absent else unguarded(text) for text in found]
        if name in self._nominal:
            declared = sorted({text for text in texts if text is not None})
            return columns.nominal(name, declared, texts, positions)
        known = [text for text in found if text.lower() not in self._missing]
        if known and all(map(LIKE_A_DATE.fullmatch, known)):
            if not ignored and (dates := milliseconds(name, known, self._dates)) is not None:
                value = dict(zip(known, dates, strict=True))
                return columns.dated(
                    name, np.array([value.get(t, np.nan) for t in found])[positions]
                )
            return columns.string(name, texts, positions)
        if known and all(map(str.isdigit, known)) and any(map(_CODE.fullmatch, known)):
            return columns.textual(name, texts, positions)

        numbers = [self._number(text) for text in found]
        wrong = np.array([number is None for number in numbers], bool)[positions]
        if not wrong.any():
            return columns.numeric(name, np.array(numbers, float)[positions])
        meant = [
            text.lower() not in self._missing and (number is not None or _DRESSED.fullmatch(text))
            for text, number in zip(found, numbers, strict=True)
        ]
        like_numbers = np.array([bool(flag) for flag in meant])[positions]
        if ignored or like_numbers.sum() <= (wrong & ~like_numbers).sum():
            return columns.textual(name, texts, positions)
        row = int(wrong.argmax())
        raise self._not_a_number(name, found[positions[row]], row)

    def _plain_numbers(self, column: arrow.Column) -> Array | None:
        """The quick way, for a column with nothing unusual in it."""
        sample = [text.strip() for text in column[:20].to_pylist()]
        doubtful = self._decimal is None and self._delimiter == ";"
        if doubtful or self._custom_missing or any(map(_CODE.fullmatch, sample)):
            return None
        if self._decimal == ",":
            if pc.any(pc.match_substring(column, ".")).as_py():
                return None
            column = pc.replace_substring(column, ",", ".")
        for tidy in (False, True):
            try:
                return arrow.floats(self._without_missing(column) if tidy else column)
            except pa.ArrowInvalid:
                continue
        return None

    def _without_missing(self, column: arrow.Column) -> arrow.Column:
        column = pc.utf8_trim_whitespace(column)
        absent = pc.is_in(pc.ascii_lower(column), arrow.strings(sorted(self._missing)))
        return pc.if_else(absent, pa.nulls(len(column), column.type), column)

    def _is_ambiguous(self, text: str) -> bool:
        return (
            self._decimal is None
            and ("," in text or ("." in text and self._delimiter == ";"))
            and all(pattern.fullmatch(text) for pattern in _NUMBERS.values())
        )

    def _number(self, text: str) -> float | None:
        if text.lower() in self._missing:
            return np.nan
        pattern = _NUMBERS[self._decimal] if self._decimal else _PLAIN
        if not pattern.fullmatch(text) or self._is_ambiguous(text):
            return None
        bare = re.sub(f"[{_GROUPING[self._decimal or '.']}]", "", text)
        return float(bare.replace(",", ".").replace(_MINUS, "-"))

    def _not_a_number(self, name: str, text: str, row: int) -> RowError:
        if any(pattern.fullmatch(text) for pattern in _NUMBERS.values()):
            return RowError(
                f"{shown(name)} has {shown(text)}, and the file leaves in doubt whether its mark "
                "is a decimal or groups thousands",
                "Use one style throughout, and pass --decimal . or --decimal , to say which.",
                row,
            )
        return RowError(
            f"{shown(name)} holds numbers, but {shown(text)} is not a plain number",
            f"Correct it, pass --missing {shown(text)} if it means missing, or pass "
            f"--nominal {shown(name)} if the column holds categories.",
            row,
        )


def _decimal_mark(table: Iterable[arrow.Column]) -> str | None:
    """The mark of the numbers that can be read only one way, if there are any."""
    votes = dict.fromkeys(_NUMBERS, 0)
    for column in table:
        marked = column.filter(pc.or_(*(pc.match_substring(column, mark) for mark in _NUMBERS)))
        for text in marked[:200].to_pylist():
            fits = [mark for mark, pattern in _NUMBERS.items() if pattern.fullmatch(text.strip())]
            if len(fits) == 1:
                votes[fits[0]] += 1
        if max(votes.values()) > 200:
            break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None
