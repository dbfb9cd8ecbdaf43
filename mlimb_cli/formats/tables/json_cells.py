"""JSON Lines, or one JSON array of records, as a table whose cells are typed as in CSV."""

import json
from array import array
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlimb_cli.core import limits
from mlimb_cli.core.matrices import Array, spans
from mlimb_cli.errors import InputError, shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.streams import text_lines
from mlimb_cli.formats.tables.raw import MemoryTable

Path = tuple[str, ...]  # The keys that lead to a value in a record.

_BLOCK_RECORDS = 2000
_BLOCK_CELLS = 1 << 18
_REMEDY = 'Write one record on each line, such as {"text": "...", "tags": ["a", "b"]}.'


def _parsed(text: str, line: int) -> Any:
    try:
        return json.loads(text.rstrip(), strict=False)
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON at column {error.colno:,}: {error.msg}"
        raise InputError(problem, _REMEDY, line=line + error.lineno - 1) from None
    except (ValueError, RecursionError):
        raise InputError("holds a value that is too long or deep", _REMEDY, line=line) from None


def _records(file: BinaryIO) -> Iterator[tuple[int | None, str, Any]]:
    """Each one's line, text and value. A record in an array has no line of its own."""
    with file, closing(text_lines(file)) as lines:
        for number, _, line in lines:
            if line.lstrip().startswith("["):
                whole = _parsed("".join(chain([line], (rest for _, _, rest in lines))), number)
                yield from ((None, json.dumps(record), record) for record in whole)
            elif line.strip():
                yield number, line.strip(), _parsed(line, number)


def cell_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if type(value) in (int, float):
        return repr(value)
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _as_vectors(values: list[Any]) -> arrow.Column | None:
    """Lists of numbers, unless all are whole, as tokens and tags are."""
    if not all(value is None or isinstance(value, list) for value in values):
        return None
    numbers = [number for value in values for number in value or ()]
    kinds = set(map(type, numbers))
    if float not in kinds or not kinds <= {int, float, type(None)}:
        return None
    offsets = np.cumsum([0, *(len(value or ()) for value in values)])
    cells = arrow.from_numpy(np.array(numbers, float))
    return pa.LargeListArray.from_arrays(arrow.from_numpy(offsets), cells)


def as_texts(values: list[Any]) -> arrow.Column:
    cells = arrow.strings([cell_text(value) for value in values])
    is_null = arrow.from_numpy(np.array([value is None for value in values], np.int8)).cast("bool")
    return pc.if_else(is_null, pa.nulls(len(cells), cells.type), cells)


def with_nulls_spelt(cells: arrow.Column, lists_tags: bool) -> arrow.Column:
    """Beside lists, in which [] is no tags, null can only mean that they are unknown."""
    return pc.coalesce(cells, arrow.strings(["?" if lists_tags else ""])[0])


class _Column:
    """The values of one key. They become text a block at a time, unless they may be vectors."""

    def __init__(self, holds_tags: bool) -> None:
        self.waiting: dict[int, Any] = {}  # By row.
        self.holds_tags, self.is_filled = holds_tags, False
        self._has_lists, self._done = False, 0
        self._blocks: list[arrow.Column] = []

    def settle(self, rows: int, at_once: bool = False) -> None:
        """After the first `rows` records."""
        if self._has_lists and not (self.holds_tags or self._blocks or at_once):
            return
        kinds = set(map(type, self.waiting.values())) - {type(None)}
        self.is_filled |= bool(kinds)
        self._has_lists |= not kinds.isdisjoint((list, dict))
        if at_once or self.holds_tags or self._blocks or not kinds <= {list}:
            self._blocks.append(as_texts(list(map(self.waiting.get, range(self._done, rows)))))
            self.waiting, self._done = {}, rows

    def whole(self, rows: int) -> pa.ChunkedArray:
        if not self._blocks and (vectors := _as_vectors(list(map(self.waiting.get, range(rows))))):
            return pa.chunked_array([vectors])
        self.settle(rows, at_once=True)
        lists_tags = self.holds_tags and self._has_lists
        return pa.chunked_array([with_nulls_spelt(block, lists_tags) for block in self._blocks])


class JsonFile(MemoryTable):
    """A record inside a record gives columns such as `author.age`, unless it `holds_tags`."""

    format = "jsonl"
    delimiter = ","

    def __init__(self, file: BinaryIO, holds_tags: Callable[[str], bool]) -> None:
        self._lines = array("q")
        cells: dict[Path, _Column] = {}
        is_whole: dict[Path, bool] = {}

        def enter(record: dict[str, Any], row: int, above: Path) -> None:
            for key, value in record.items():
                own = (*above, key)
                if own not in is_whole:
                    is_whole[own] = holds_tags(".".join(own)) or len(own) > limits.XML_DEPTH
                    limits.check_attributes(len(is_whole))
                if isinstance(value, dict) and not is_whole[own]:
                    enter(value, row, own)
                else:
                    if own not in cells:
                        cells[own] = _Column(holds_tags(".".join(own)))
                    cells[own].waiting[row] = value

        records, texts, rows = _records(file), [], 0
        while block := list(islice(records, _BLOCK_RECORDS)):
            for line, text, record in block:
                if not isinstance(record, dict):
                    raise InputError(f"holds {shown(text)}, which is no record", _REMEDY, line=line)
                enter(record, rows, ())
                rows += 1
                self._lines.extend([] if line is None else [line])
            limits.check_label_cells(rows, len(cells))
            texts.append(arrow.strings([text for _, text, _ in block]))
            for column in cells.values():
                column.settle(rows)
        self._texts = pa.concat_arrays(texts) if texts else arrow.strings([])
        # A record that is null in some rows is no column of its own.
        parents = {own[:end] for own in cells for end in range(1, len(own))}
        used = [own for own in cells if own not in parents or cells[own].is_filled]
        self.paths = {".".join(own): own for own in used}
        if not used:
            raise InputError("is empty", "Check the command that should have written it.")
        if len(self.paths) < len(used):
            raise InputError("a key with a dot has the name of a nested key", "Rename one of them.")
        columns = [cells[own].whole(rows) for own in used]
        super().__init__(pa.Table.from_arrays(columns, list(self.paths)))

    def lines(self, rows: Array) -> list[int] | None:
        return (
            [self._lines[row] for row in rows.tolist()]
            if len(self._lines) == len(self._texts)
            else None
        )

    def spans(self, rows: Array) -> list[slice]:
        return list(spans(len(rows), len(self.names), _BLOCK_CELLS))

    def texts(self, rows: Array) -> arrow.Column:
        """The records' own text."""
        return self._texts.take(arrow.from_numpy(rows))
