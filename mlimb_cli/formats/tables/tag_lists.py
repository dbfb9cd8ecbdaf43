"""A list of tags in one cell, as Python, NumPy, R, JSON, SQL and annotation tools print it."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

_OPENING = r"(?:array|c|list|set|frozenset|\w+Array|Array\w+|[\w.]+(?=\(\[))?\s*[\[({]+"
_BRACKETED = re.compile(rf"({_OPENING})(.*?)([\])}}]+)", re.IGNORECASE | re.DOTALL)
_CUT_SHORT = re.compile(rf"{_OPENING}\s*['\"]", re.IGNORECASE)
_ENCLOSED_EACH = re.compile(r"(?:<[^<>]+>\s*)+|(?:\[[^\[\]]+\]\s*){2,}")  # As Stack Exchange's.
_QUOTED = r"""u?'(?:[^'\\]|\\.|'')*'|u?"(?:[^"\\]|\\.)*\""""
_TOKEN = re.compile(rf"{_QUOTED}|[^\s,\[\](){{}}][^,\[\](){{}}]*", re.DOTALL)
_NUMPY_SCALAR = re.compile(rf"np\.\w+\(({_QUOTED}|[^()]*)\)")
_DTYPE = re.compile(r",\s*(?:dtype|device)=[^()]*\)$")
_NUMBERS = re.compile(r"(?:\s*(?:-?\d+\.?\d*(?![\d.])|true|false)\s*,?)*", re.IGNORECASE)
_NOTHING = ("None", "null", "NULL", "nan", "NA")
_TAG_KEYS = ("choices", "labels", "tags", "accept", "taxonomy", "name", "label", "tag", "value")


class UnreadableList(ValueError):
    """A cell that is plainly a structure, but none that we know how to take tags from."""


class ListStyle(NamedTuple):
    """How a cell lists its tags."""

    opening: str
    joiner: str
    closing: str
    quote: str = ""

    def spell(self, tags: Sequence[str]) -> str:
        quote = self.quote
        if not quote and self.opening[-1:] in ("[", "{") and re.search(r"[,'\"]", "".join(tags)):
            quote = '"'
        if quote:
            tags = [quote + re.sub(rf"[\\{quote}]", r"\\\g<0>", tag) + quote for tag in tags]
        if not tags and self.opening == "<":
            return ""
        return self.opening + self.joiner.join(tags) + self.closing


_JSON = ListStyle("[", ", ", "]", '"')


def tags_in(value: Any) -> list[str]:
    """The tags in a parsed value: a list, a map to 0 and 1, or a record that holds either."""
    if value is None:
        return []
    if isinstance(value, list | tuple | set):
        if value and all(isinstance(item, tuple) and len(item) == 2 for item in value):
            return tags_in(dict(value))  # pyarrow's form of a map.
        return [tag for item in value for tag in tags_in(item)]
    if not isinstance(value, dict):
        return [str(value)]
    like_a_record = value and value.keys() <= {"id", *_TAG_KEYS}
    if not like_a_record and all(v in (0, 1, None) for v in value.values()):
        return [str(tag) for tag, flag in value.items() if flag]
    for key in _TAG_KEYS:
        if key in value:
            return tags_in(value[key])
    raise UnreadableList


def _record(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return _literal(text)


def _literal(text: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # Of unknown escapes.
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        raise UnreadableList from None


def _unquoted(token: str) -> str:
    token = token.removeprefix("u")
    if "\\" not in token:
        return token[1:-1].replace("''", "'") if token[0] == "'" else token[1:-1]
    return str(_record(token))


def parse_list(text: str) -> tuple[list[str], ListStyle] | None:
    """The tags and their style, or None for a cell that is not written as a list.

    Examples
    --------
    >>> [parse_list(text)[0] for text in ("['a' 'b, c']", '{a,"b, c"}', '{"choices": ["a"]}')]
    [['a', 'b, c'], ['a', 'b, c'], ['a']]
    """
    if text[-1:] not in ("]", ")", "}", ">") or text == "character(0)":
        if _CUT_SHORT.match(text):
            raise UnreadableList
        return ([], ListStyle("c(", ", ", ")", '"')) if text == "character(0)" else None
    if _ENCLOSED_EACH.fullmatch(text):
        style = ListStyle(text[0], text[-1] + text[0], text[-1])
        return re.findall(r"[<\[](.+?)[>\]]\s*(?=[<\[]|$)", text), style
    match = _BRACKETED.fullmatch(_NUMPY_SCALAR.sub(r"\1", _DTYPE.sub(")", text)))
    if match is None:
        return None
    opening, inner, closing = match.groups()
    if re.search(rf"{{\s*(?:{_QUOTED}|\d+)\s*:", text):
        return tags_in(_record(text)), _JSON
    if _NUMBERS.fullmatch(inner):
        joiner = ", " if "," in inner or len(inner.split()) < 2 else " "
        return inner.replace(",", " ").split(), ListStyle(opening, joiner, closing)

    tokens = [token.strip() for token in _TOKEN.findall(inner)]
    quoted = [token for token in tokens if re.fullmatch(_QUOTED, token, re.DOTALL)]
    if not quoted and (opening == "(" or re.search(r"[\[\]{}]", inner)):
        return None  # A tag in parentheses, or text that only starts and ends with brackets.
    if not quoted:
        tokens = [tag for tag in re.split(r"\s*[,|;]\s*", inner.strip()) if tag]
    if any(
        token.startswith("...") or token.endswith(" ...") for token in tokens if token not in quoted
    ):
        raise UnreadableList  # NumPy and pandas leave out the middle of a long list.
    tags = [_unquoted(t) if t in quoted else t for t in tokens if t not in _NOTHING]
    return tags, ListStyle(opening, ", ", closing, quoted[0][-1] if quoted else "")
