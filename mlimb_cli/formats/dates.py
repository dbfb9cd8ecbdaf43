"""Dates in Java's SimpleDateFormat patterns, as milliseconds since 1970 in UTC."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache

DEFAULT_PATTERN = "yyyy-MM-dd'T'HH:mm:ss"

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_PART = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*|.", re.DOTALL)
_MONTHS = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
]
_WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_NUMERIC = "yYMdDHhmsS"
_ZONE = r"(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|Z|UTC|GMT"
_WORDS = {"M": "[a-z]+", "E": "[a-z]+", "a": "am|pm", "Z": _ZONE, "X": _ZONE, "z": _ZONE}


@cache
def _parts(pattern: str) -> list[tuple[str, str]]:
    """Each field's letter and its run of letters; for a literal, no letter and its text."""
    parts = []
    for match in _PART.finditer(pattern):
        if match[2] is None:
            parts.append(("", match[0] if match[1] is None else match[1].replace("''", "'") or "'"))
        elif match[2] in _NUMERIC or match[2] in _WORDS:
            parts.append((match[2], match[0]))
        else:
            raise ValueError(f"unsupported pattern letter {match[2]}")
    return parts


def _is_number(letter: str, run: str) -> bool:
    return bool(letter) and letter in _NUMERIC and not (letter == "M" and len(run) > 2)


@cache
def _expression(pattern: str) -> re.Pattern[str]:
    parts, expressions = _parts(pattern), []
    for (letter, run), following in zip(parts, [*parts[1:], ("", "")], strict=True):
        if not letter:
            expressions.append(r"\s+" if run == " " else re.escape(run))
        elif not _is_number(letter, run):
            expressions.append(f"({_WORDS[letter]})")
        elif _is_number(*following):  # Nothing but its width divides it from the next number.
            expressions.append(rf"(\d{{{len(run)}}})")
        else:
            expressions.append(r"(\d{1,9})")
    return re.compile("".join(expressions), re.IGNORECASE | re.ASCII)


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    for number, name in enumerate(_MONTHS, 1):
        if text.title() in (name, name[:3]):
            return number
    raise ValueError(text)


def _year(text: str, run: str) -> int:
    """As in Java, two digits under `yy` mean a year from 80 before the present to 20 after it."""
    if len(text) != 2 or len(run) > 2:
        return int(text)
    earliest = datetime.now(UTC).year - 80
    return earliest + (int(text) - earliest) % 100


def _offset(zone: str) -> timedelta:
    match = re.search(r"([+-])(\d\d?):?(\d\d)?$", zone)
    if match is None:
        return timedelta()
    size = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
    return -size if match[1] == "-" else size


def since_epoch(moment: datetime) -> float:
    moment = moment.replace(tzinfo=moment.tzinfo or UTC)
    return float((moment - _EPOCH) // timedelta(milliseconds=1))


def parse_date(text: str, pattern: str) -> float:
    """Raises ValueError if the text does not follow the pattern. What it lacks is as in 1970-01-01.

    Examples
    --------
    >>> parse_date("00:00:01.5", "HH:mm:ss.S")  # S counts milliseconds; it is no fraction.
    1005.0
    """
    match = _expression(pattern).fullmatch(text)
    if match is None:
        raise ValueError(text)
    runs = [(letter, run) for letter, run in _parts(pattern) if letter]
    fields = {letter: value for (letter, _), value in zip(runs, match.groups(), strict=True)}
    years = (_year(fields[letter], run) for letter, run in runs if letter in "yY")
    hour = int(fields.get("H", 0))
    if "h" in fields:
        if not 1 <= int(fields["h"]) <= 12:
            raise ValueError(text)
        hour = int(fields["h"]) % 12 + (12 if fields.get("a", "").lower() == "pm" else 0)
    day = next(years, 1970), _month(fields.get("M", "1")), int(fields.get("d", 1))
    moment = datetime(*day, hour, int(fields.get("m", 0)), int(fields.get("s", 0)))
    zone = fields.get("Z") or fields.get("X") or fields.get("z", "")
    rest = timedelta(days=int(fields.get("D", 1)) - 1, milliseconds=int(fields.get("S", "0")[:3]))
    return since_epoch(moment) + (rest - _offset(zone)) // timedelta(milliseconds=1)


def format_date(milliseconds: float, pattern: str) -> str:
    """The inverse of `parse_date`, in UTC."""
    moment = _EPOCH + timedelta(milliseconds=round(milliseconds))
    numbers = {
        **dict.fromkeys("yY", moment.year),
        "M": moment.month,
        "d": moment.day,
        "D": moment.timetuple().tm_yday,
        "H": moment.hour,
        "h": moment.hour % 12 or 12,
        "m": moment.minute,
        "s": moment.second,
        "S": moment.microsecond // 1000,
    }
    names = {"M": _MONTHS[moment.month - 1], "E": _WEEKDAYS[moment.weekday()]}
    words = {"a": "PM" if moment.hour >= 12 else "AM", "Z": "+0000", "X": "Z", "z": "UTC"}

    def spelt(letter: str, run: str) -> str:
        if not _is_number(letter, run):
            name = names.get(letter)
            return words.get(letter, run) if name is None else name if len(run) > 3 else name[:3]
        if letter in "yY" and len(run) == 2:
            return f"{moment.year % 100:02}"
        return f"{numbers[letter]:0{min(len(run), 3) if letter == 'S' else len(run)}}"

    return "".join(spelt(*part) for part in _parts(pattern))
