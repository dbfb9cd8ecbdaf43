"""Numbers as people write them: with either decimal mark, and with grouped thousands."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow.compute as pc

from mlimb_cli.data.conventions import Conventions
from mlimb_cli.formats import arrow

_SPACES = " '\u2019\u00a0\u202f"  # Each groups thousands somewhere.
_MINUS = "\u2212"
_GROUPING = {".": "," + _SPACES, ",": "." + _SPACES}
_ENOUGH_VOTES = 200


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    grouped = rf"|[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+"
    digits = rf"(?:\d+{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+{_MINUS}-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf|infinity)", re.I | re.A)


_NUMBERS = {mark: _number_pattern(mark, grouping) for mark, grouping in _GROUPING.items()}
_UNGROUPED = _number_pattern(".", _SPACES)

# Meant as a number, though we do not guess which: 12%, $1,200, (5), 3 EUR.
DRESSED = re.compile(
    rf"[(<>~+{_MINUS}-]?\s?[$€£¥]?\s?-?\d[\d.,{_SPACES}]*\s?([%$€£¥)-]|EUR|USD|GBP|CHF)?"
)


def is_number_in_some_style(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _NUMBERS.values())


class NumberStyle(NamedTuple):
    """How one file writes numbers."""

    decimal: str | None  # None if nothing tells.
    doubtful: str = ""  # A number such as 1,234 is refused if it holds one of these marks.

    def number(self, text: str) -> float | None:
        """
        Examples
        --------
        >>> NumberStyle(",").number("1.234,5"), NumberStyle(None, ",").number("1,234")
        (1234.5, None)
        """
        pattern = _NUMBERS[self.decimal] if self.decimal else _UNGROUPED
        ambiguous = any(mark in text for mark in self.doubtful) and all(
            either.fullmatch(text) for either in _NUMBERS.values()
        )
        if ambiguous or not pattern.fullmatch(text):
            return None
        bare = re.sub(f"[{_GROUPING[self.decimal or '.']}]", "", text)
        return float(bare.replace(",", ".").replace(_MINUS, "-"))


def _voted_mark(columns: Iterable[arrow.Column]) -> str | None:
    """The mark of most of the distinct numbers that can be read only one way, if there are any."""
    votes = dict.fromkeys(_NUMBERS, 0)
    for column in columns:
        marked = column.filter(pc.or_(*(pc.match_substring(column, mark) for mark in _NUMBERS)))
        texts = pc.utf8_trim_whitespace(pc.unique(marked))
        point, comma = (
            pc.match_substring_regex(texts, f"^(?:{pattern.pattern})$", ignore_case=True)
            for pattern in _NUMBERS.values()
        )
        votes["."] += len(texts.filter(pc.and_not(point, comma)))
        votes[","] += len(texts.filter(pc.and_not(comma, point)))
        if max(votes.values()) > _ENOUGH_VOTES:
            break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def number_style(
    columns: Iterable[arrow.Column], delimiter: str | None, earlier: Conventions
) -> NumberStyle:
    """From a file's text `columns`, and from the `earlier` file that it should be read like.

    If there is an earlier mark, a number means the same whatever rows are beside it, or is refused.
    """
    voted = _voted_mark(columns)
    expected = earlier.decimal
    if delimiter != earlier.delimiter and (expected == "," or delimiter == ";"):
        # It was saved in another way, so its mark may have changed with its delimiter.
        return NumberStyle(voted) if voted else NumberStyle(None, ".,")
    if expected is None:
        return NumberStyle(voted) if voted else NumberStyle(None, ".," if delimiter == ";" else ",")
    return NumberStyle(expected) if voted in (None, expected) else NumberStyle(voted, ".,")
