"""Dates in Java's SimpleDateFormat patterns, as milliseconds since 1970 in UTC."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache

DEFAULT_PATTERN = "yyyy-MM-dd'T'HH:mm:ss"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PIECE = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*|.", re.DOTALL)
# A letter's strptime codes for one, two, three, and four or more repeats.
_CODES = {
    "y": "YyYY",
    "Y": "YyYY",
    "M": "mmbB",
    "E": "aaaA",
    **{java: code * 4 for java, code in zip("dDHhmsSaZXz", "djHIMSfpzzZ", strict=True)},
}


@cache
def _strptime_format(pattern: str) -> str:
    pieces = []
    for match in _PIECE.finditer(pattern):
        if letter := match[2]:
            if letter not in _CODES:
                raise ValueError(f"unsupported pattern letter {letter}")
            pieces.append("%" + _CODES[letter][min(len(match[0]), 4) - 1])
        else:
            literal = match[0] if match[1] is None else match[1].replace("''", "'") or "'"
            pieces.append(literal.replace("%", "%%"))
    return "".join(pieces)


def since_epoch(moment: datetime) -> float:
    return float(
        (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(milliseconds=1)
    )


def parse_date(text: str, pattern: str) -> float:
    """Raises ValueError if the text does not follow the pattern."""
    try:
        moment = datetime.strptime(text, _strptime_format(pattern))
    except re.error as error:  # A pattern that names one field twice.
        raise ValueError(error) from None
    return since_epoch(moment)


def format_date(milliseconds: float, pattern: str) -> str:
    moment = _EPOCH + timedelta(milliseconds=round(milliseconds))
    # strftime neither pads early years nor knows milliseconds.
    fixed = {"%Y": f"{moment.year:04}", "%f": f"{moment.microsecond // 1000:03}"}
    if "X" in pattern:
        fixed["%z"] = "Z"
    return moment.strftime(re.sub("%.", lambda m: fixed.get(m[0], m[0]), _strptime_format(pattern)))
