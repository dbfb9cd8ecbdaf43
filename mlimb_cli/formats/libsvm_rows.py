"""The text of a LibSVM file, a block of rows at a time."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlimb_cli.core.matrices import Array
from mlimb_cli.errors import InputError, shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.shared_file import SharedFile, line_bounds
from mlimb_cli.formats.streams import undecodable

BLOCK_BYTES = 1 << 20
_NUMBER = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,9})?|nan|inf(?:inity)?)"
_TAGS, _CELL = r"\d{1,9}(?:\s*,\s*\d{1,9})*,?", rf"\d{{1,9}}:{_NUMBER}"
_ROW = rf"^(?:(?:{_TAGS}|{_CELL})(?:\s+{_CELL})*)?$"
_SIZES = re.compile(r"(\d{1,9}) (\d{1,9}) (\d{1,9})")  # The Extreme Classification Repository's.
_BOM = "\ufeff"


class Header(NamedTuple):
    comments: list[str]
    sizes: tuple[int, ...] | None  # Of rows, features and labels.
    end: int


class Rows(NamedTuple):
    """Rows count from the block's first."""

    starts: Array
    ends: Array
    is_blank: Array
    tag_rows: Array
    tags: Array
    cell_rows: Array
    indices: Array
    values: Array


def _is_row(line: str) -> bool:
    """scikit-learn writes a row with no labels and no features as a space."""
    return bool(line.partition("#")[0].strip()) or line.rstrip("\r\n") == " "


def read_header(lines: Iterator[tuple[int, int, str]]) -> Header:
    comments, sizes, start = [], None, 0
    for _, end, line in lines:
        text, _, comment = (part.strip() for part in line.partition("#"))
        if not sizes and (match := _SIZES.fullmatch(text)):
            sizes = tuple(map(int, match.groups()))
        elif _is_row(line) or (sizes and not comment):
            break
        elif comment:
            comments.append(" " + comment)
        start = end
    return Header(comments, sizes, start)


def text_blocks(file: SharedFile, offset: int) -> Iterator[tuple[int, bytes]]:
    """Whole lines, each block with its offset."""
    return ((start, data[:size]) for start, data, size in file.blocks(offset, BLOCK_BYTES))


def _flags(column: arrow.Column) -> Array:
    return arrow.to_numpy(column.cast(pa.int8()), np.int8) == 1


def _words(texts: arrow.Column) -> tuple[Array, arrow.Column]:
    """Each word's row, and the words."""
    lists = pc.ascii_split_whitespace(texts)
    words = lists.flatten()
    is_word = pc.binary_length(words).cast("bool")
    rows = arrow.to_numpy(pc.list_parent_indices(lists).filter(is_word), np.int64)
    return rows, words.filter(is_word)


def parse_rows(file: SharedFile, block: tuple[int, bytes], blanks_count: bool) -> Rows:
    """With `blanks_count`, a blank line is a row with no labels and no features."""
    offset, data = block
    starts, ends = line_bounds(data)

    def fault(error: InputError, place: int) -> InputError:
        return error.at(file.name, file.lines_at([offset + place])[0])

    try:
        data.decode()
    except UnicodeDecodeError as error:
        raise fault(undecodable(), error.start) from None
    lines = arrow.ranges(data, starts, ends, np.arange(len(starts)))
    lines = lines if data.isascii() else pc.utf8_ltrim(lines, _BOM)
    texts = pc.replace_substring_regex(lines, "#.*", "") if b"#" in data else lines
    texts = pc.utf8_trim_whitespace(texts)
    is_empty = ~_flags(pc.binary_length(texts).cast("bool"))
    blank = pc.match_substring_regex(lines, r"^\s*#?\s*$" if blanks_count else "^ $")
    kept = np.flatnonzero(~is_empty | _flags(blank))
    texts = texts.take(arrow.from_numpy(kept))
    if len(
        wrong := np.flatnonzero(~_flags(pc.match_substring_regex(texts, _ROW, ignore_case=True)))
    ):
        problem = f"{shown(texts[int(wrong[0])].as_py(), 40)} is not a multi-label LibSVM row"
        remedy = "Write label numbers joined by commas, then index:value pairs: 0,3 1:0.5 7:1"
        raise fault(InputError(problem, remedy), int(starts[kept[wrong[0]]]))

    # With its marks as spaces, a row is its label numbers and then two numbers for each colon.
    cells = bytes(arrow.end_to_end(texts))
    edges = np.append(0, np.cumsum(arrow.to_numpy(pc.binary_length(texts), np.int64)))
    pairs = np.diff(
        np.searchsorted(np.flatnonzero(np.frombuffer(cells, np.uint8) == ord(":")), edges)
    )
    spaced = cells.translate(bytes.maketrans(b":,", b"  "))
    rows, words = _words(arrow.slices(spaced, edges, None, pa.large_string()))
    numbers = arrow.floats(pc.ascii_ltrim(words, "+") if b"+" in cells else words)
    first_cell = np.cumsum(np.bincount(rows, minlength=len(kept))) - 2 * pairs
    is_tag = np.arange(len(rows)) < first_cell[rows]
    indices, values = numbers[~is_tag].reshape(-1, 2).T
    return Rows(
        starts[kept] + offset,
        ends[kept] + offset,
        is_empty[kept],
        rows[is_tag],
        numbers[is_tag].astype(np.int64),
        np.repeat(np.arange(len(kept)), pairs),
        indices.astype(np.int64),
        values,
    )
