"""MEKA's `-C n` in the relation name."""

import re
from typing import NamedTuple

from mlimb_cli.data.schema import Schema

_COUNT = re.compile(r"(?:^|(?<=[\s:]))-[Cc]\s*(-?\d{1,9})(?=$|[\s-])")
_FILTER = re.compile(r"-(?:weka|meka)\.filters\.([\w.]+)")
# Any other filter may have moved, added or removed attributes since -C was written.
_KEEPS_LAYOUT = re.compile(
    r"\.instance\.|AllFilter|\.(Normalize|Standardize|Center|\w*Discretize|ReplaceMissing\w+"
    r"|NumericToNominal|NumericToBinary|NumericCleaner|StringToNominal|Rename\w+)$"
)
_SPLIT_OPTION = re.compile(r"-split-(?:number|percentage)\s+\S+")


class Declared(NamedTuple):
    labels: int  # As written: negative for the last attributes.
    doubt: str | None  # The filter that makes the count unreliable.


def declared_count(relation: str) -> Declared | None:
    """The label count that a relation name declares."""
    # A -C after the first filter's name is one of that filter's own options.
    match = _COUNT.search(_FILTER.split(relation)[0])
    if match is None or int(match[1]) == 0:
        return None
    doubts = (name for name in _FILTER.findall(relation) if not _KEEPS_LAYOUT.search(name))
    return Declared(int(match[1]), next((name.rpartition(".")[2] for name in doubts), None))


def positions(count: int, attributes: int) -> range:
    return range(count) if count > 0 else range(attributes + count, attributes)


def true_count(schema: Schema) -> int | None:
    """The -C that describes the schema, if its labels come first or last."""
    for count in (len(schema.labels), -len(schema.labels)):
        if tuple(positions(count, len(schema.attributes))) == schema.labels:
            return count
    return None


def relation_to_write(schema: Schema) -> str:
    """The relation with a true -C or none, and no option that counts the old rows."""
    head = _FILTER.split(schema.relation)[0]
    match = _COUNT.search(head)
    count = true_count(schema) if schema.meka else None
    if match is None and count is None:
        # MEKA would take a filter's own -C for a label count.
        return head if _COUNT.search(schema.relation) else schema.relation
    name, options = head, ""
    if match:
        name, _, options = _COUNT.sub("", head).partition(":")
    name = name.replace(":", " ").strip() or "data"
    if count is None:
        return name
    return " ".join([f"{name}: -C {count}", *_SPLIT_OPTION.sub("", options).split()])
