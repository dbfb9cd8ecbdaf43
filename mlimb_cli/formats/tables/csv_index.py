"""Where the rows of a large CSV file are, provided that it is regular.

Regular means: valid UTF-8, LF or CRLF, quotes only around whole cells, the header's number of cells
in every row, and no row that is empty or the header again. Then a row's bytes mean the same in any
company, and can be parsed or copied on their own.
"""

import re

import numpy as np

from mlimb_cli.core.matrices import Array
from mlimb_cli.errors import InputError
from mlimb_cli.formats.shared_file import SharedFile
from mlimb_cli.formats.tables.indexed import IrregularError, RowBounds, row_bounds

_LF, _CR, _QUOTE = b'\n\r"'
_BLANKS = ' \t\r\n"\u00a0\ufeff'


def whole_records(data: bytes) -> int:
    """The length of `data` up to its last line break outside quotes.

    Examples
    --------
    >>> whole_records(b'a,b\\n"c\\nd')
    4
    """
    cut = data.rfind(b"\n") + 1
    quotes = data.count(b'"', 0, cut) if b'"' in data else 0
    while quotes % 2:
        earlier = data.rfind(b"\n", 0, data.rfind(b'"', 0, cut)) + 1
        quotes, cut = quotes - data.count(b'"', earlier, cut), earlier
    return cut


def _counts_before(mask: Array, places: Array) -> Array:
    """How many of `mask` are true before each place, counted 64 at a time."""
    packed = np.packbits(mask, bitorder="little")
    words = np.zeros(len(packed) // 8 + 1, "<u8")
    words.view(np.uint8)[: len(packed)] = packed
    at = places >> 6
    totals = np.cumsum(np.bitwise_count(words), dtype=np.int32)
    return totals[at] - np.bitwise_count(words[at] >> (places & 63).astype(np.uint64))


class _Checker:
    def __init__(self, delimiter: str, header: list[str], headerless: bool) -> None:
        self._delimiter, self._gaps = ord(delimiter), len(header) - 1
        self._blanks = _BLANKS + delimiter
        self._may_be_blank = np.isin(np.arange(256), list(self._blanks.encode()))
        names = [] if headerless else [name.strip().replace('"', '""') for name in header[1:]]
        self._longest_name = max(names, key=len, default="").encode()
        self._ending = (2 * delimiter + header[-1].strip()).encode()[-2:]
        between = f'[ \t"]*{re.escape(delimiter)}[ \t"]*'
        self._header = between.join(map(re.escape, ["", *names])).removeprefix('[ \t"]*').encode()

    def _outside_quotes(self, text: Array, breaks: Array, gaps: Array) -> tuple[Array, Array]:
        """The line breaks that end records, and the delimiters that end cells before each."""
        quotes = np.flatnonzero(text == _QUOTE)
        beside = np.append(text[quotes[::2] - 1], text[quotes[1::2] + 1])
        if len(quotes) % 2 or not np.isin(beside, [self._delimiter, _LF, _CR, _QUOTE]).all():
            raise IrregularError
        passed = np.searchsorted(quotes, breaks)
        is_inside, before = passed % 2 == 1, _counts_before(gaps, breaks)
        is_full = np.diff(before, prepend=0) == self._gaps
        if (is_inside[:-1] & is_full[:-1] & is_full[1:]).any():
            raise IrregularError  # These may be rows that two stray quotes would swallow.
        at_quotes = _counts_before(gaps, quotes)
        quoted = np.append(0, np.cumsum(at_quotes[1::2] - at_quotes[::2]))
        return breaks[~is_inside], (before - quoted[passed // 2])[~is_inside]

    def _has_header(self, data: bytes, text: Array, ends: Array) -> bool:
        """Most blocks are ruled out by the ends of their rows, which is quicker than a search."""
        if not self._longest_name:
            return False
        before, last = text[ends - 2], text[ends - 1]
        ends_alike = (before == self._ending[0]) & (last == self._ending[1])
        if not (ends_alike | self._may_be_blank[last]).any() or self._longest_name not in data:
            return False
        return bool(re.search(self._header, data))

    def _has_empty_row(self, data: bytes, text: Array, rows: RowBounds) -> bool:
        firsts = text[np.minimum(rows.starts[:, None] + np.arange(3), rows.ends[:, None])]
        suspects = np.flatnonzero(self._may_be_blank[firsts].all(axis=1))
        bounds = zip(rows.starts[suspects].tolist(), rows.ends[suspects].tolist(), strict=True)
        return any(not data[start:end].decode().strip(self._blanks) for start, end in bounds)

    def rows(self, data: bytes, size: int) -> RowBounds:
        if data[size - 1] != _LF:  # At the end of the file.
            data, size = data + b"\n", size + 1
        text = np.frombuffer(data, np.uint8, size)
        if not data.isascii():
            try:
                str(memoryview(data)[:size], "utf-8")
            except UnicodeDecodeError:
                raise IrregularError from None
        if b"\r" in data and (text[np.flatnonzero(text == _CR) + 1] != _LF).any():
            raise IrregularError
        breaks, gaps = np.flatnonzero(text == _LF), text == self._delimiter
        if b'"' in data:
            breaks, before = self._outside_quotes(text, breaks, gaps)
        else:
            before = _counts_before(gaps, breaks)
        starts, ends = np.append(0, breaks[:-1] + 1), breaks - (text[breaks - 1] == _CR)
        filled = ends > starts
        rows = RowBounds(starts[filled], ends[filled])
        is_ragged = (np.diff(before, prepend=0)[filled] != self._gaps).any()
        if (
            is_ragged
            or self._has_header(data, text, rows.ends)
            or self._has_empty_row(data, text, rows)
        ):
            raise IrregularError
        return rows


def csv_rows(
    file: SharedFile, offset: int, delimiter: str, header: list[str], headerless: bool
) -> RowBounds:
    """Of the rows from `offset` on. Raises `IrregularError`."""
    if len(header) < 2 or not delimiter.isascii() or delimiter == " ":
        raise IrregularError
    checker = _Checker(delimiter, header, headerless)
    try:
        return row_bounds(file, offset, checker.rows, whole_records)
    except InputError:  # A stray quote makes a row seem endless.
        raise IrregularError from None
