"""Labels as tags: in one column or in several, and written back the same way."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mlimb_cli.core import limits
from mlimb_cli.core.matrices import Array
from mlimb_cli.data.conventions import Conventions
from mlimb_cli.data.labels import UNKNOWN, Labels
from mlimb_cli.data.spellings import respelling_notes, unified
from mlimb_cli.errors import InputError, listed, shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.spreadsheet import guarded, unguarded
from mlimb_cli.formats.tables.columns import RowError, distinct_texts
from mlimb_cli.formats.tables.missing import Missing
from mlimb_cli.formats.tables.tag_lists import ListStyle, UnreadableList, parse_list, tags_in
from mlimb_cli.formats.tables.tag_separators import find_separator, refuse_compounds, split_tags

_UNKNOWN_TAGS = ("?", "NA", "N/A", "#N/A", "NaN", "nan", "<NA>")
_NO_TAGS = ("None", "NULL", "null", "\\N", "-")
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0*")
_BITS = {"0": 0, "1": 1, "false": 0, "true": 1}

Cells = list[list[str] | None]  # The tags of some cells; None if they are unknown.


class TagLayout(NamedTuple):
    """How a table writes its tags."""

    columns: tuple[str, ...]
    separator: str | None
    style: ListStyle | None
    vector: bool  # A cell has a 0 or a 1 for each label.

    def tags(self, y: Array, names: Sequence[str]) -> list[str] | None:
        """The items of the cell for one row's labels."""
        if (y == UNKNOWN).all():
            return None
        if self.vector:
            return [str(int(cell == 1)) for cell in y]
        return [names[j] for j in np.flatnonzero(y == 1).tolist()]

    def cells(self, tags: list[str] | None, kind: pa.DataType) -> list[object]:
        """One value for each of the columns, whose type is `kind`."""
        if pa.types.is_nested(kind):
            return [tags]
        if tags is None:
            return ["?"] * len(self.columns)
        # The last column takes whatever the others have no room for.
        last = len(self.columns) - 1
        joiner = "" if self.vector and not self.separator else self.separator or "|"
        rest = self.style.spell(tags[last:]) if self.style else joiner.join(tags[last:])
        return [guarded(text) for text in (*tags[:last], *[""] * (last - len(tags)), rest)]


class Tagged(NamedTuple):
    names: list[str]
    labels: Labels
    layout: TagLayout
    notes: list[str]


class _Column:
    """The distinct cells of one column, and each row's position among them."""

    def __init__(self, name: str, column: arrow.Column, missing: Missing, slots: bool) -> None:
        self.name = name
        self.lists: dict[int, list[str] | None] = {}
        self.plain: dict[int, str] = {}
        self.style: ListStyle | None = None
        self.emptied: list[str] = []
        self.doubtful: dict[int, str] = {}  # Such as NA, which may be a tag too.
        self.bare: set[str] = set()
        at = 0
        try:
            if pa.types.is_nested(column.type):
                self.positions = np.arange(len(column))
                for at, value in enumerate(column.to_pylist()):
                    self.lists[at] = None if value is None else tags_in(value)
            else:
                texts, positions = distinct_texts(column)
                self.positions = np.where(positions < 0, len(texts), positions)
                for at, text in enumerate([*texts, ""]):
                    self._read(at, unguarded(text.strip()), missing, slots)
        except UnreadableList:
            row = int((self.positions == at).argmax())
            raise RowError(
                f"{shown(name)} holds {shown(str(column[row].as_py()))}, which is no whole "
                "list of tags",
                'Write it as a list, such as ["a", "b"], or as a|b.',
                row,
            ) from None

    def _read(self, at: int, text: str, missing: Missing, slots: bool) -> None:
        if text in (*_UNKNOWN_TAGS, *_NO_TAGS) and text != "?" and not missing.named(text):
            self.doubtful[at] = text
        if text and (text in _UNKNOWN_TAGS or missing.named(text)):
            self.lists[at] = [] if slots and text != "?" else None
        elif not text or text in _NO_TAGS:
            self.lists[at] = []
            self.emptied += [text] if text else []
        elif (parsed := parse_list(text)) is None:
            self.plain[at] = text
        else:
            tags, style = parsed
            self.lists[at] = tags
            if not style.quote and len(tags) == 1:
                self.bare.update(tags)
            if self.style is None or (len(tags) > 1 and not self.style.quote):
                self.style = style

    def accept(self, tags: set[str]) -> None:
        """A cell such as NA is a tag if it is one among others, as in NA|EU."""
        self.lists |= {at: [text] for at, text in self.doubtful.items() if text in tags}
        self.emptied = [text for text in self.emptied if text not in tags]

    def cells(self, separator: str | None) -> Cells:
        found = self.lists | {at: split_tags(text, separator) for at, text in self.plain.items()}
        return [_tidy(found[at]) for at in range(len(found))]


def _tidy(tags: list[str] | None) -> list[str] | None:
    """pandas writes the tag 3 as 3.0 in a column with gaps."""
    if tags is None:
        return None
    tags = [tag.strip() for tag in tags]
    return [m[1] if (m := _WHOLE_FLOAT.fullmatch(tag)) else tag for tag in tags if tag]


def _as_vectors(name: str, cells: Cells, known: Sequence[str]) -> Cells | None:
    """If each cell has a 0 or a 1 for every label: the positions of the ones, as tags."""
    filled = [tags for tags in cells if tags]
    if filled and all(len(tags) == 1 and re.fullmatch("[01]{3,}", tags[0]) for tags in filled):
        if not any(tags[0].startswith("0") for tags in filled) and len(filled[0][0]) != len(known):
            return None  # Codes such as 101 and 110.
        cells = [tags and list(tags[0]) for tags in cells]
        filled = [tags for tags in cells if tags]
    items = {tag.lower() for tags in filled for tag in tags}
    lengths = {len(tags) for tags in filled}
    if not filled or not all(re.fullmatch(r"-?[01]|0\.\d+|true|false", item) for item in items):
        return None
    if items <= _BITS.keys() and len(lengths) == 1 and 1 not in lengths:
        if known and len(known) not in lengths and max(lengths) == 2:
            return None
        return [tags and [str(j) for j, t in enumerate(tags) if _BITS[t.lower()]] for tags in cells]
    if max(lengths) > 2 or any("." in item for item in items):
        raise InputError(
            f"{shown(name)} holds vectors that differ in length, or hold more than 0 and 1",
            "Give each row a 0 or a 1 for every label, or list its tags.",
        )
    return None


def _labels(
    columns: list[_Column], cells: list[Cells], place: dict[str, int], width: int
) -> Labels:
    """A row has the tags of all its cells, and is unknown if one is and none has any."""
    limits.check_attributes(width)
    limits.check_label_cells(len(columns[0].positions), width)
    positive = np.zeros((len(columns[0].positions), (width + 7) // 8), np.uint8)
    unknown = np.zeros(len(positive), bool)
    for column, lists in zip(columns, cells, strict=True):
        rows = np.repeat(np.arange(len(lists)), [len(tags or ()) for tags in lists])
        labels = np.array([place[tag] for tags in lists for tag in tags or ()], np.int64)
        positive |= Labels.from_pairs(rows, labels, (len(lists), width)).positive[column.positions]
        unknown |= np.array([tags is None for tags in lists], bool)[column.positions]
    return Labels.with_unknown_rows(positive, unknown, width)


def read_tags(
    table: dict[str, arrow.Column],
    conventions: Conventions,
    separator: str | None,
    known: Sequence[str],
) -> Tagged:
    """An empty cell has no labels, and `?` or NA leaves all unknown.

    `separator` is the user's. `known` are the labels of an earlier reading, which are all kept.
    """
    title, slots = next(iter(table)), len(table) > 1 or conventions.item is not None
    missing = Missing(conventions.missing)
    columns = [_Column(name, column, missing, slots) for name, column in table.items()]
    in_lists = {tag for column in columns for tags in column.lists.values() for tag in tags or ()}
    if separator is None:
        plain = {text for column in columns for text in column.plain.values()}
        earlier = conventions.tag_separator
        separator = find_separator(title, plain, earlier, {*known, *in_lists}, slots)
        if columns[0].bare and not any(len(t or ()) > 1 for t in columns[0].lists.values()):
            refuse_compounds(title, columns[0].bare, re.compile(r"\s+"))
    split = {t for c in columns for text in c.plain.values() for t in split_tags(text, separator)}
    for column in columns:
        column.accept({*known, *in_lists, *split})
    cells = [column.cells(separator) for column in columns]

    vectors = None if slots else _as_vectors(title, cells[0], known)
    if vectors is None:
        counts: Counter[str] = Counter()
        for column, lists in zip(columns, cells, strict=True):
            rows = np.bincount(column.positions, minlength=len(lists)).tolist()
            for tags, count in zip(lists, rows, strict=True):
                for tag in tags or ():
                    counts[tag] += count
        spellings = unified(counts, known, conventions.exact_text)
        names = sorted({*spellings.values(), *known})
    else:
        width = max(len(tags) if len(tags) > 1 else len(tags[0]) for tags in cells[0] if tags)
        names, cells = [str(j) for j in range(width)], [vectors]
        spellings = dict(zip(names, names, strict=True))
    if not names:
        raise InputError(f"there are no tags in {listed(table)}", "Name the right column.")

    notes = list(respelling_notes(spellings, listed(table)))
    if emptied := sorted({text for column in columns for text in column.emptied}):
        notes.append(f"in {listed(table)}, {listed(emptied)} is read as no tag")
    place = {name: j for j, name in enumerate(names)}
    places = {tag: place[spelling] for tag, spelling in spellings.items()}
    layout = TagLayout(tuple(table), separator, columns[-1].style, vectors is not None)
    return Tagged(names, _labels(columns, cells, places, len(names)), layout, notes)
