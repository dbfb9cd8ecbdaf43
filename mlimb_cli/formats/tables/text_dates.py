"""Dates as spreadsheets write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import product

from mlimb_cli.errors import InputError, shown
from mlimb_cli.formats.dates import DEFAULT_PATTERN, format_date, parse_date, since_epoch

LIKE_A_DATE = re.compile(
    r"(\d{1,4}([/.-])\d{1,2}\2\d{1,4}|\d{1,2}[ -][a-z]{3,9}[ -]\d{2,4}|[a-z]{3,9} \d{1,2}, \d{4})"
    r"([T ].*)?",
    re.IGNORECASE,
)
ORDERS = ("day-first", "month-first")
_DAYS = {
    "day-first": ["dd/MM/yy", "dd-MM-yyyy"],
    "month-first": ["MM/dd/yy", "MM-dd-yyyy"],
    None: [
        *("yyyy-MM-dd", "yyyy/MM/dd", "yyyy.MM.dd", "dd.MM.yyyy"),
        *("d MMM yy", "d-MMM-yy", "MMM d, yyyy"),
    ],
}
_TIMES = ["", " HH:mm", " HH:mm:ss", " h:mm a", " h:mm:ss a"]
_YEAR_1000 = since_epoch(datetime(1000, 1, 1))  # Before it, 1.2.3 would pass for a date.


class DateReader:
    """Reads each text on its own. With no `order`, only the forms that need none."""

    def __init__(self, order: str | None) -> None:
        self._patterns = [day + time for day, time in product(_DAYS[order], _TIMES)]
        self._iso = order is None

    def pattern(self) -> str:
        """The one that last fitted."""
        return self._patterns[0]

    def __call__(self, text: str) -> float | None:
        if self._iso:
            with suppress(ValueError):
                return since_epoch(datetime.fromisoformat(text))
        for at, pattern in enumerate(self._patterns):
            with suppress(ValueError):
                if (value := parse_date(text, pattern)) >= _YEAR_1000:
                    self._patterns.insert(0, self._patterns.pop(at))  # The next is likely alike.
                    return value
        return None


def _all_read(texts: Sequence[str], order: str | None) -> list[float] | None:
    readers, values = [DateReader(None), *([DateReader(order)] if order else [])], []
    for text in texts:
        value = readers[0](text)
        if value is None and order:
            value = readers[1](text)
            readers.reverse()
        if value is None:
            return None
        values.append(value)
    return values


def milliseconds(
    name: str, texts: Sequence[str], order: str | None
) -> tuple[list[float], str | None] | None:
    """The distinct texts of a column as dates, and the order that they needed; or None."""
    if (plain := _all_read(texts, None)) is not None:
        return plain, None
    tried = {kind: _all_read(texts, kind) for kind in ([order] if order else ORDERS)}
    readings = [(values, kind) for kind, values in tried.items() if values is not None]
    if len(readings) < 2:
        return next(iter(readings), None)
    if readings[0][0] != readings[1][0]:
        raise InputError(
            f"the dates in {shown(name)}, such as {shown(min(texts))}, can be read in two ways",
            f"Pass --dates day-first or --dates month-first, or --ignore {shown(name)}.",
        )
    return readings[0][0], None


def spelt_like(example: str, value: float, order: str | None) -> str:
    """A date in the form of another cell of its column, to that cell's precision."""
    with suppress(ValueError):
        datetime.fromisoformat(example)
        time = example[10:11].replace("T", "'T'") + "HH:mm:ss" if len(example) > 10 else ""
        zone = "X" if re.search(r":.*[Z+-]", example) else ""
        return format_date(value, "yyyy-MM-dd" + time + (".SSS" if "." in example else "") + zone)
    for reader in map(DateReader, (None, *([order] if order else ORDERS))):
        if reader(example) is not None:
            two_digit_year = not re.search(r"\d{4}", example)
            year = "yy" if two_digit_year else "yyyy"
            return format_date(value, re.sub("y+", year, reader.pattern()))
    return format_date(value, DEFAULT_PATTERN)
