"""The ARFF header: everything up to and including `@data`."""

import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from typing import BinaryIO

from mlimb_cli.core import limits
from mlimb_cli.data.schema import Attribute, Kind
from mlimb_cli.errors import InputError, shown
from mlimb_cli.formats.arff.tokens import quote, tokenize, unquote
from mlimb_cli.formats.dates import DEFAULT_PATTERN
from mlimb_cli.formats.streams import text_lines, undecodable

_KINDS: dict[str, Kind] = {
    "numeric": "numeric",
    "real": "numeric",
    "integer": "integer",
    "string": "string",
    "key": "string",  # Clus's identifier.
    "date": "date",
}


@dataclass
class Header:
    relation: str = ""
    attributes: list[Attribute] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)  # KEEL's way to name the labels.
    inputs: list[str] = field(default_factory=list)  # And the features that may be used.
    hierarchies: dict[int, list[str]] = field(default_factory=dict)  # Clus's, by attribute.
    end: int = 0  # The offset of the first byte after the @data line.


def read_header(file: BinaryIO) -> Header:
    header = Header()
    names: set[str] = set()
    number = 0
    with closing(text_lines(file)) as lines:
        for number, header.end, line in lines:
            try:
                if _read_line(line.strip(), header, names):
                    return header
            except InputError as error:
                error.line = number
                raise
    if number == 0:
        raise InputError("is empty", "Check the command that should have written it.")
    raise InputError("the header has no @data line", "Is the file cut short?", line=number)


def _read_line(line: str, header: Header, names: set[str]) -> bool:
    """Add one line to the header. True if it is the last."""
    if line.startswith("%"):
        header.comments.append(line[1:])
        return False
    if "\0" in line and not names:  # UTF-16 without a BOM is also valid UTF-8.
        raise undecodable()
    keyword, *rest = tokenize(line) or [""]
    match keyword.lower():
        case "":
            pass
        case "@inputs" | "@input":
            header.inputs = list(map(unquote, rest))
        case "@attribute":
            if len(rest) > 1 and rest[1].lower() == "hierarchical":
                header.hierarchies[len(names)] = list(map(unquote, rest[2:]))
                rest = [rest[0], "string"]
            attribute = _attribute(rest)
            if attribute.name in names:
                raise InputError(
                    f"the attribute {shown(attribute.name)} is declared twice",
                    "Rename one of them.",
                )
            names.add(attribute.name)
            header.attributes.append(attribute)
            limits.check_attributes(len(names))
        case "@relation":
            header.relation = " ".join(map(unquote, rest))
        case "@outputs" | "@output":
            header.outputs = list(map(unquote, rest))
        case "@data" if rest or not names:
            problem = "a row follows @data on its line" if rest else "there are no attributes"
            raise InputError(problem, "Put @data on a line of its own, after the @attribute lines.")
        case "@data":
            return True
        case _:
            raise InputError(
                f"expected @relation, @attribute or @data, but found {shown(line, 40)}",
                "Put @data before the rows, and start comments with %."
                if names or header.relation
                else "Start comments with %. If this is not ARFF, pass --input-format.",
            )
    return False


def _attribute(tokens: list[str]) -> Attribute:
    if len(tokens) < 2 or tokens[0] in ("{", "}"):
        raise InputError("an attribute needs a name and a type", "Write @attribute NAME TYPE.")
    name, kind, *rest = tokens
    name, weight = unquote(name), ""
    if not rest and kind in ("numeric", "real"):  # Most attributes of a very wide file.
        return Attribute(name)
    if rest[-3::2] == ["{", "}"]:
        weight, rest = rest[-2], rest[:-3]
    if kind == "{":
        return Attribute(name, "nominal", _nominal_values(name, rest), weight=weight)
    word, bracket, _ = kind.lower().partition("[")
    if word == "relational":
        raise InputError(
            f"the attribute {shown(name)} is relational, which is not supported",
            "Flatten it into ordinary attributes first.",
        )
    if word == "date":
        pattern = " ".join(map(unquote, rest)) or DEFAULT_PATTERN
        return Attribute(name, "date", pattern=pattern, weight=weight)
    # A range such as [0,9] may follow a numeric type. Nobody enforces it.
    if word not in _KINDS or (rest and not bracket and not re.match(r"[\[(]", rest[0])):
        raise InputError(
            f"the attribute {shown(name)} has the unknown type {shown(' '.join(tokens[1:]))}",
            "Use numeric, integer, string, date or {value,value}, and quote a name with spaces.",
        )
    return Attribute(name, _KINDS[word], weight=weight)


def _nominal_values(name: str, tokens: list[str]) -> tuple[str, ...]:
    if "{" in tokens or "}" not in tokens or tokens.index("}") != len(tokens) - 1:
        raise InputError(
            f"the values of {shown(name)} do not end with one closing brace",
            "Write {value,value} on one line, and quote values that hold braces or %.",
        )
    values = tuple(map(unquote, tokens[:-1]))
    if len(set(values)) < len(values):
        raise InputError(
            f"the attribute {shown(name)} declares a value twice",
            "Remove the repeat, and quote values that hold spaces.",
        )
    return values


def declarations(relation: str, attributes: list[Attribute]) -> Iterator[str]:
    """The @relation and @attribute lines, in a spelling that Weka and liac-arff both read."""
    yield f"@relation {quote(relation or 'data')}"
    yield ""
    for name, kind, values, pattern, weight in attributes:
        declared: str = kind
        if kind == "nominal":
            declared = "{" + ",".join(map(quote, values)) + "}"
        elif kind == "date":
            declared = f"date {quote(pattern)}"
        yield f"@attribute {quote(name)} {declared}" + (f" {{{weight}}}" if weight else "")
