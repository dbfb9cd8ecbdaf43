"""Dates as spreadsheets write them."""

import re
from contextlib import suppress
from datetime import datetime
from itertools import product

from mlimb_cli.errors import InputError, shown
from mlimb_cli.formats.dates import parse_date, since_epoch

LIKE_A_DATE = re.compile(
    r"(\d{1,4}([/.-])\d{1,2}\2\d{1,4}|\d{1,2}[ -][a-z]{3,9}[ -]\d{2,4}|[a-z]{3,9} \d{1,2}, \d{4})"
    r"([T ].*)?",
    re.IGNORECASE,
)
_DAYS = {
    "day-first": ["d/M/yyyy", "d/M/yy", "d-M-yyyy"],
    "month-first": ["M/d/yyyy", "M/d/yy", "M-d-yyyy"],
    "plain": [
        *("yyyy-M-d", "yyyy/M/d", "yyyy.M.d", "d.M.yyyy"),
        *("d MMM yyyy", "d MMMM yyyy", "d-MMM-yyyy", "d-MMM-yy", "MMM d, yyyy", "MMMM d, yyyy"),
    ],
}
_TIMES = ["", " H:mm", " H:mm:ss", " h:mm a", " h:mm:ss a"]


def milliseconds(name: str, texts: list[str], order: str | None) -> list[float] | None:
    """The distinct texts of a column as dates, or None if no one form fits them all."""
    with suppress(ValueError):
        return [since_epoch(datetime.fromisoformat(text)) for text in texts]
    readings = {}
    for kind in ("plain", order) if order else _DAYS:
        for day, time in product(_DAYS[kind], _TIMES):
            with suppress(ValueError):
                readings[kind] = [parse_date(text, day + time) for text in texts]
    if len(set(map(tuple, readings.values()))) > 1:
        raise InputError(
            f"the dates in {shown(name)}, such as {shown(texts[0])}, can be read in two ways",
            f"Pass --dates day-first or --dates month-first, or --ignore {shown(name)}.",
        )
    return next(iter(readings.values()), None)
