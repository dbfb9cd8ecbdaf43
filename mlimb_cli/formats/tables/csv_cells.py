"""The cells of a CSV file as people save it: its delimiter, its header, and rows of text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mlimb_cli import limits, parallel
from mlimb_cli.errors import InputError, counted, shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.spreadsheet import unguarded
from mlimb_cli.formats.streams import open_input, text_lines, undecodable
from mlimb_cli.formats.tables.columns import RowError
from mlimb_cli.matrices import Array

_SAMPLE_RECORDS = 60
_EXCEL_DELIMITER = re.compile(rb'"?sep=(.)"?[,;\t]*(?:\r|\n)', re.IGNORECASE)


class Record(NamedTuple):
    line: int
    last_line: int
    fields: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(field.strip()) for field in self.fields)


class CsvFile:
    """`table` has the cells as text, untrimmed, without the rows that are empty."""

    def __init__(self, path: str, reading: Reading) -> None:
        with open_input(path, reading.encoding) as file:
            self._data = file.read().removeprefix(b"\xef\xbb\xbf")
            if b"\0" in self._data[:100]:
                raise undecodable()
            if not self._data.isascii() or b"\n" not in self._data[: limits.LINE_BYTES]:
                for _ in text_lines(file):  # Raises at a line that is too long or not UTF-8.
                    pass
        csv.field_size_limit(limits.LINE_BYTES)
        declared = _EXCEL_DELIMITER.match(self._data)
        self._skip = max(bool(declared), (reading.header_line or 1) - 1)
        self.delimiter = (
            reading.delimiter
            or (declared[1].decode("latin-1") if declared else None)
            or max("\t,;|" if reading.input_format == "tsv" else ",;\t|", key=self._regularity)
        )
        sample = list(islice(self._records(self.delimiter, self._skip), _SAMPLE_RECORDS))
        if not sample:
            raise InputError("is empty", "Check the command that should have written it.")
        if reading.header_line == 0:
            self.header = Record(0, self._skip, [f"column{i + 1}" for i in range(_width(sample))])
        else:
            self.header = sample[0] if reading.header_line else _below_titles(sample)
        fields = [field.strip() for field in self.header.fields]
        limits.check_attributes(len(fields))
        body = [record for record in sample if record.line > self.header.line]
        quick = self._quickly(len(fields), _width(body))
        self.table = self._slowly(fields) if quick is None else quick
        self.names = list(map(unguarded, fields))

    @cached_property
    def columns(self) -> dict[str, arrow.Column]:
        """By name. One without a name is numbered, or left out if it is empty."""
        columns = {}
        for i, (name, column) in enumerate(zip(self.names, self.table.columns, strict=True)):
            if name in columns:
                raise InputError(
                    f"two columns are named {shown(name)}",
                    "Rename one. If this is not the header, pass --header-line N (0 for none).",
                    line=self.header.line,
                )
            if name or not _blank(column).all():
                columns[name or f"column{i + 1}"] = column.combine_chunks()
        return columns

    def _records(self, delimiter: str, skip: int, strict: bool = False) -> Iterator[Record]:
        """The records that hold anything, after `skip` lines."""
        lines = io.TextIOWrapper(io.BytesIO(self._data), "utf-8", newline="")
        # Stray spaces after a closing quote would offend the strict reader.
        after_quote = re.compile(rf'" +(?={re.escape(delimiter)}|\r|$)')
        tidy = (after_quote.sub('"', line) for line in islice(lines, skip, None))
        reader = csv.reader(tidy, delimiter=delimiter, skipinitialspace=True, strict=strict)
        done = skip
        try:
            for fields in reader:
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
        """The share of records that a delimiter cuts into equally many fields, and that number."""
        sample = list(islice(self._records(delimiter, self._skip), _SAMPLE_RECORDS))
        width = _width(sample)
        if width < 2:
            return 0, 0
        # A delimiter that the header lacks is a decimal comma or separates tags.
        regular = [record for record in sample if abs(len(record.fields) - width) <= (width > 2)]
        return len(regular) / len(sample), width

    def _quickly(self, named: int, width: int) -> pa.Table | None:
        """Read with pyarrow, or give None if the rows are irregular in any way."""
        data = self._data
        if width < 2 or width != named:
            return None
        if b'"' in data and (data.count(b'"') % 2 or self.delimiter.encode() + b' "' in data):
            return None
        lines = io.TextIOWrapper(io.BytesIO(data), "latin-1", newline="")
        start = sum(map(len, islice(lines, self.header.last_line)))
        names = [str(i) for i in range(width)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data)[start:],
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=1 << 23, use_threads=parallel.available() > 1
                ),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=b'"' in data),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
            )
        except pa.ArrowInvalid:
            return None
        empty = np.ones(table.num_rows, bool)
        for column in table.columns:
            if not (empty := empty & _blank(column)).any():
                return table
        return table.take(arrow.from_numpy(np.flatnonzero(~empty)))

    def _slowly(self, names: list[str]) -> pa.Table:
        width = len(names)
        needed = max(i + 1 for i, name in enumerate(names) if name)
        columns: list[list[str]] = [[] for _ in names]
        for line, _, fields in self._records(self.delimiter, self.header.last_line, strict=True):
            if len(fields) < needed or any(field.strip() for field in fields[width:]):
                raise InputError(
                    f"the row has {counted(len(fields), 'cell')}, but the header on line "
                    f"{self.header.line} has {needed:,}",
                    f"Quote cells that hold {shown(self.delimiter)} and remove lines that are not "
                    "data, or pass --delimiter or --header-line.",
                    line=line,
                )
            for column, field in zip(columns, fields + [""] * width, strict=False):
                column.append(field)
        return pa.table([arrow.strings(column) for column in columns], [*map(str, range(width))])

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Give a fault in a row its line."""
        try:
            yield
        except RowError as error:
            error.line = self.lines()[error.row]
            raise

    def lines(self) -> list[int]:
        """The line on which each row starts."""
        return [record.line for record in self._records(self.delimiter, self.header.last_line)]


def _blank(column: arrow.Column) -> Array:
    return ~arrow.flags(
        pc.binary_length(pc.utf8_trim_whitespace(column.combine_chunks())).cast("bool")
    )


def _width(records: list[Record]) -> int:
    widths = Counter(len(record.fields) for record in records)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _below_titles(sample: list[Record]) -> Record:
    """The first record that is not a title or a comment: those fill at most half of the columns."""
    most = max(record.filled for record in sample)
    for record in sample:
        is_comment = record.fields[0].startswith("#") and len(record.fields) != _width(sample)
        if 2 * record.filled > most and not is_comment:
            return record
    return sample[0]
