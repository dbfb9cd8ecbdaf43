"""The cells of a CSV file as people save it: its delimiter, its header, and rows of text."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mlimb_cli.core import host, limits, parallel
from mlimb_cli.core.matrices import Array
from mlimb_cli.errors import InputError, counted, shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.spreadsheet import unguarded
from mlimb_cli.formats.streams import open_input, text_lines, undecodable
from mlimb_cli.formats.tables.columns import RowError

_SAMPLE_RECORDS = 60
_CHUNK = 1 << 18
_EXCEL_DELIMITER = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*[\r\n]', re.IGNORECASE)


class Record(NamedTuple):
    line: int
    last_line: int
    fields: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(field.strip()) for field in self.fields)


def _quotes(file: BinaryIO) -> tuple[int, bool]:
    """Check the text. Gives the number of quotes, and whether a space precedes any."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    quotes, spaced, unbroken, tail = 0, False, 0, b""
    try:
        while chunk := file.read(_CHUNK):
            if not chunk.isascii() or decoder.getstate()[0]:
                decoder.decode(chunk)
            unbroken = 0 if b"\n" in chunk or b"\r" in chunk else unbroken + len(chunk)
            if unbroken > limits.LINE_BYTES - 2 * _CHUNK:
                raise ValueError
            if b'"' in chunk:
                quotes += chunk.count(b'"')
                spaced = spaced or b' "' in tail + chunk
            tail = chunk[-1:]
        decoder.decode(b"", final=True)
    except ValueError:
        for _ in text_lines(file):  # Raises at the line that is too long or not UTF-8.
            pass
        return 1, True
    return quotes, spaced


class CsvFile:
    """Cells are text, untrimmed. Rows that are empty are left out."""

    def __init__(self, path: str, reading: Reading) -> None:
        with open_input(path, reading.encoding) as file:
            head = file.read(100)
            if b"\0" in head:
                raise undecodable()
            file.seek(0)
            self._quotes, self._spaced_quotes = _quotes(file)
            self._data = arrow.whole_file(file)
        if head.startswith(codecs.BOM_UTF8):
            self._data = self._data[len(codecs.BOM_UTF8) :]
        declared = _EXCEL_DELIMITER.match(head.removeprefix(codecs.BOM_UTF8))
        self._skip = max(bool(declared), (reading.header_line or 1) - 1)
        self.delimiter = (
            reading.delimiter
            or (declared[1].decode() if declared and declared[1] != b'"' else None)
            or max("\t,;|" if reading.input_format == "tsv" else ",;\t|", key=self._regularity)
        )
        sample = list(islice(self._records(self.delimiter, self._skip), _SAMPLE_RECORDS))
        if not sample:
            raise InputError("is empty", "Check the command that should have written it.")
        if reading.header_line == 0:
            self.header = Record(0, self._skip, [f"column{i + 1}" for i in range(_width(sample))])
        else:
            self.header = sample[0] if reading.header_line else _below_titles(sample)
        self.names = [unguarded(field.strip()) for field in self.header.fields]
        limits.check_attributes(len(self.names))

    @cached_property
    def places(self) -> dict[str, int]:
        """Each column's position by name. One without a name is numbered, or left out if empty."""
        places = {}
        for i, name in enumerate(self.names):
            if name in places:
                raise InputError(
                    f"two columns are named {shown(name)}",
                    "Rename one. If this is not the header, pass --header-line N (0 for none).",
                    line=self.header.line,
                )
            if name or not _blank(self.table[i]).all():
                places[name or f"column{i + 1}"] = i
        return places

    @cached_property
    def table(self) -> pa.Table:
        table = self._quickly(range(len(self.names)))
        if table is None:
            return self._slowly()
        empty = _empty_rows(table)
        return table.take(arrow.from_numpy(np.flatnonzero(~empty))) if empty.any() else table

    def select(self, names: Sequence[str]) -> pa.Table:
        """Some columns, without the cost of the others if that can be avoided."""
        places = [self.places[name] for name in names]
        if "table" not in self.__dict__ and 0 < len(places) < len(self.names):
            table = self._quickly(places)
            if table is not None and not _empty_rows(table).any():
                return table.rename_columns(list(names))
        return (
            self.table.select(places).rename_columns(list(names))
            if names
            else self.table.select([])
        )

    def _lines(self, encoding: str) -> io.TextIOWrapper:
        return io.TextIOWrapper(pa.BufferReader(self._data), encoding, newline="")

    def _records(self, delimiter: str, skip: int, strict: bool = False) -> Iterator[Record]:
        """The records that hold anything, after `skip` lines."""
        # Stray spaces after a closing quote would offend the strict reader.
        after_quote = re.compile(
            rf'(?<=[^"{re.escape(delimiter)} ])" +(?={re.escape(delimiter)}|\r|$)'
        )
        lines = islice(self._lines("utf-8"), skip, None)
        tidy = (after_quote.sub('"', line) if '" ' in line else line for line in lines)
        reader = csv.reader(tidy, delimiter=delimiter, skipinitialspace=True, strict=strict)
        done = skip
        try:
            while True:
                with host.long_csv_fields:
                    fields = next(reader, None)
                if fields is None:
                    return
                first, done = done + 1, skip + reader.line_num
                if any(field.strip() for field in fields):
                    yield Record(first, done, fields)
        except csv.Error:
            raise InputError(
                "a quote is not closed, or text follows a closing quote",
                'Put the whole cell in quotes and double each quote inside it: "a ""b""".',
                line=done + 1,
            ) from None

    def _regularity(self, delimiter: str) -> tuple[float, int]:
        """The share of records that a delimiter cuts into equally many fields, and that number.

        A decimal comma or a separator of tags loses on the header, which lacks it.
        """
        sample = list(islice(self._records(delimiter, self._skip), _SAMPLE_RECORDS))
        width = _width(sample)
        if width < 2:
            return 0, 0
        # A trailing delimiter may add a field.
        regular = [record for record in sample if abs(len(record.fields) - width) <= (width > 2)]
        return len(regular) / len(sample), width

    def _quickly(self, places: Sequence[int]) -> pa.Table | None:
        """Read with pyarrow, or give None if the rows are irregular in any way."""
        if len(self.names) < 2 or self._quotes % 2:
            return None
        start = sum(map(len, islice(self._lines("latin-1"), self.header.last_line)))
        names = [str(i) for i in range(len(self.names))]
        wanted = [names[i] for i in places]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(self._data[start:]),
                pyarrow.csv.ReadOptions(
                    column_names=names,
                    block_size=max(1 << 20, 4096 * len(names)),
                    use_threads=parallel.available() > 1,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter, newlines_in_values=self._quotes > 0
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(wanted, pa.large_string()),
                    include_columns=wanted,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        # To pyarrow, a quote after a space is part of the cell.
        for column in table.columns if self._spaced_quotes else ():
            if pc.any(pc.match_substring_regex(column, '^ +"')).as_py():
                return None
        return table

    def _slowly(self) -> pa.Table:
        width = len(self.names)
        needed = max(i + 1 for i, name in enumerate(self.names) if name)
        columns: list[list[str]] = [[] for _ in self.names]
        for line, _, fields in self._records(self.delimiter, self.header.last_line, strict=True):
            if len(fields) < needed or any(field.strip() for field in fields[width:]):
                raise InputError(
                    f"the row has {counted(len(fields), 'cell')}, but the header on line "
                    f"{self.header.line} has {needed:,}",
                    f"Name every column, quote cells that hold {shown(self.delimiter)} and remove "
                    "lines that are not data, or pass --delimiter or --header-line.",
                    line=line,
                )
            for column, field in zip(columns, fields + [""] * width, strict=False):
                column.append(field)
        return pa.Table.from_arrays(list(map(arrow.strings, columns)), [*map(str, range(width))])

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Give a fault in a row its line."""
        try:
            yield
        except RowError as error:
            error.line = self.lines()[error.row]
            raise

    def skipped_rows(self) -> int:
        """How many lines above the last row have delimiters and nothing else."""
        gaps = f'{self.delimiter}" \t\r\n'
        skipped = waiting = 0
        for line in islice(self._lines("latin-1"), self.header.last_line, None):
            if line.strip(gaps):
                skipped, waiting = skipped + waiting, 0
            else:
                waiting += self.delimiter in line
        return skipped

    def lines(self) -> list[int]:
        """The line on which each row starts."""
        return [record.line for record in self._records(self.delimiter, self.header.last_line)]


def _blank(column: arrow.Column) -> Array:
    sizes = pc.binary_length(pc.utf8_trim_whitespace(column)).combine_chunks()
    return arrow.to_numpy(sizes, np.int64) == 0


def _empty_rows(table: pa.Table) -> Array:
    empty = np.ones(table.num_rows, bool)
    for column in table.columns:
        if not (empty := empty & _blank(column)).any():
            break
    return empty


def _width(records: list[Record]) -> int:
    widths = Counter(len(record.fields) for record in records)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _below_titles(sample: list[Record]) -> Record:
    """The first record that is no title or comment. A title fills at most half of the columns."""
    most = max(record.filled for record in sample)
    for record in sample:
        is_comment = record.fields[0].startswith("#") and len(record.fields) != _width(sample)
        if 2 * record.filled > most and not is_comment:
            return record
    return sample[0]
