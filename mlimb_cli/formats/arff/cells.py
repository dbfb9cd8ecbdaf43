"""What an ARFF row means: the plain reading, which owns every error message about rows.

The fast reader calls the same converters on each distinct token, and hands any line that it has
doubts about to `split_row`.
"""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.data.schema import Attribute
from mlimb_cli.errors import InputError, counted, listed, shown
from mlimb_cli.formats.arff.tokens import MISSING, unquote
from mlimb_cli.formats.dates import parse_date
from mlimb_cli.formats.truth import label_values

Converter = Callable[[str], Any]

# Java's spellings, and the lower-case nan and inf that NumPy writes.
_NUMBER = re.compile(
    r"([+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|nan|inf(?:inity)?))[df]?", re.I | re.ASCII
)
_KEEL_MISSING = "<null>"


class CellError(ValueError):
    """A token that its attribute cannot hold. Converters are shared, so they know no names."""

    def __init__(self, expected: str, remedy: str) -> None:
        self.expected = expected
        self.remedy = remedy

    def about(self, what: str, token: str) -> InputError:
        return InputError(
            f"{what} has the value {shown(unquote(token))}, which is not {self.expected}",
            self.remedy,
        )


def number(token: str) -> float:
    if token in (MISSING, _KEEL_MISSING):
        return math.nan
    if match := _NUMBER.fullmatch(unquote(token).strip()):
        return float(match[1])
    raise CellError("a number", "Write a number with a decimal point, or ? for a missing value.")


def row_weight(token: str) -> float:
    if not 0 <= (weight := number(token)) < math.inf:
        raise CellError("a finite number from 0 up", "Correct it or remove it.")
    return weight


def _declared(meanings: dict[str, int], missing: float, token: str) -> float:
    if token == MISSING:
        return missing
    if (text := unquote(token)) in meanings:
        return meanings[text]
    if token == _KEEL_MISSING:
        return missing
    raise CellError(
        f"among its declared values ({listed(meanings)})",
        "Correct the value, declare it, or write ? for a missing value.",
    )


def _date(pattern: str, token: str) -> float:
    try:
        return math.nan if token == MISSING else parse_date(unquote(token), pattern)
    except ValueError:
        raise CellError(
            f"a date of the form {shown(pattern)}", "Correct the value or the attribute's pattern."
        ) from None


def _numeric_label(token: str) -> int:
    if math.isnan(value := number(token)):
        return UNKNOWN
    if value not in (0, 1):
        raise CellError("0 or 1", "Labels must be binary; if it is a feature, name the labels.")
    return int(value)


def text(token: str) -> str | None:
    return None if token == MISSING else unquote(token)


def feature_converter(attribute: Attribute) -> Converter:
    match attribute.kind:
        case "nominal":
            return partial(_declared, {v: i for i, v in enumerate(attribute.values)}, math.nan)
        case "date":
            return partial(_date, attribute.pattern)
        case "string":
            return lambda token: 0.0
    return number


def label_converter(attribute: Attribute) -> Converter:
    meanings = label_values(attribute)
    return partial(_declared, meanings, UNKNOWN) if attribute.kind == "nominal" else _numeric_label


def omitted_label(attribute: Attribute) -> int:
    """A cell that a sparse row leaves out has the first declared value, even if that is 1."""
    return next(iter(label_values(attribute).values()), 0)


def split_row(tokens: list[str], width: int) -> tuple[dict[int, str], bool, str | None]:
    """A row's tokens by attribute position, whether it is sparse, and its weight's token."""
    weight = None
    if len(tokens) > 3 and tokens[-3::2] == ["{", "}"] and tokens[-2] not in ("{", "}"):
        weight, tokens = tokens[-2], tokens[:-3]
    sparse = tokens[0] == "{"
    if sparse and tokens[-1] != "}":
        raise InputError("the sparse row does not end with }", "Is the file cut short?")
    values = tokens[1:-1] if sparse else tokens
    if "{" in values or "}" in values:
        raise InputError("the row has a stray brace", "Quote a value that holds one.")
    if sparse:
        return _sparse_cells(values, width), True, weight
    if len(values) != width:
        raise InputError(
            f"the row has {counted(len(values), 'value')}, but the header declares {width:,}",
            "Write ? for a missing value, and quote values that hold %. Is the file cut short?"
            if len(values) < width
            else "Quote values that hold spaces or commas, and use decimal points.",
        )
    return dict(enumerate(values)), False, weight


def _sparse_cells(tokens: list[str], width: int) -> dict[int, str]:
    remedy = "Write {index value, index value}, counting attributes from 0."
    if len(tokens) % 2:
        raise InputError("the sparse row has an index without a value", remedy)
    cells = {}
    for token, value in zip(tokens[::2], tokens[1::2], strict=True):
        if not re.fullmatch(r"[0-9]{1,18}", token) or (index := int(token)) >= width:
            raise InputError(f"the sparse index {shown(token)} is not in 0 to {width - 1}", remedy)
        if index in cells:
            raise InputError(f"the sparse index {index} occurs twice", "Remove one of them.")
        cells[index] = value
    return cells
