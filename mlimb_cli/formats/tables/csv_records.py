"""The text of a CSV file as records: the plain reading, and its delimiter and header."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from mlimb_cli.core import host, limits
from mlimb_cli.data.spellings import folded
from mlimb_cli.errors import InputError
from mlimb_cli.formats import arrow
from mlimb_cli.formats.streams import text_lines, undecodable

_SAMPLE_RECORDS = 60
_CHUNK = 1 << 18
_EXCEL_DELIMITER = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*[\r\n]', re.IGNORECASE)
WHOLLY_QUOTED = r'^\s*"((?:[^"]|"")*)"\s*$'


class Record(NamedTuple):
    line: int
    last_line: int
    fields: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(field.strip()) for field in self.fields)


def unclosed_quote(line: int) -> InputError:
    return InputError(
        "a quote is not closed, or text follows a closing quote",
        'Put the whole cell in quotes and double each quote inside it: "a ""b""".',
        line=line,
    )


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


def _unquoted(field: str) -> str:
    match = re.match(WHOLLY_QUOTED, field)
    return match[1].replace('""', '"') if match else field


class CsvText:
    """A whole file in memory, without its byte order mark."""

    def __init__(self, file: BinaryIO) -> None:
        with file:
            head = file.read(100)
            if b"\0" in head:
                raise undecodable()
            file.seek(0)
            self.quotes, self.has_spaced_quotes = _quotes(file)
            self.data = arrow.whole_file(file)
        if head.startswith(codecs.BOM_UTF8):
            self.data = self.data[len(codecs.BOM_UTF8) :]
        declared = _EXCEL_DELIMITER.match(head.removeprefix(codecs.BOM_UTF8))
        self.declared_delimiter = declared[1].decode() if declared and declared[1] != b'"' else None
        self.preamble_lines = 1 if declared else 0

    def lines(self, encoding: str = "utf-8") -> io.TextIOWrapper:
        return io.TextIOWrapper(pa.BufferReader(self.data), encoding, newline="")

    def records(
        self, delimiter: str, skip: int, strict: bool = False, empty_too: bool = False
    ) -> Iterator[Record]:
        """The records that hold anything, after `skip` lines. A blank line is never one."""
        # Stray spaces after a closing quote would offend the strict reader.
        after_quote = re.compile(
            rf'(?<=[^"{re.escape(delimiter)} ])" +(?={re.escape(delimiter)}|\r|$)'
        )
        lines = (line.removeprefix("\ufeff") for line in islice(self.lines(), skip, None))
        tidy = (after_quote.sub('"', line) if '" ' in line else line for line in lines)
        reader = csv.reader(tidy, delimiter=delimiter, skipinitialspace=True, strict=strict)
        done = skip
        while True:
            try:
                with host.long_csv_fields:
                    fields = next(reader, None)
            except csv.Error:
                raise unclosed_quote(done + 1) from None
            if fields is None:
                return
            first, done = done + 1, skip + reader.line_num
            if any(field.strip() for field in fields) or (empty_too and fields):
                yield Record(first, done, fields)

    def line_records(self, delimiter: str, skip: int) -> Iterator[Record]:
        """The same, if every line is a record and a quote counts only around a whole cell."""
        for number, line in enumerate(islice(self.lines(), skip, None), skip + 1):
            fields = [_unquoted(field) for field in line.rstrip("\r\n").split(delimiter)]
            if any(field.strip() for field in fields):
                yield Record(number, number, fields)

    def sample(self, delimiter: str, skip: int) -> list[Record]:
        return list(islice(self.records(delimiter, skip), _SAMPLE_RECORDS))


def usual_width(records: list[Record]) -> int:
    widths = Counter(len(record.fields) for record in records)
    return max(widths, key=lambda width: (widths[width], width), default=0)


def regularity(sample: list[Record]) -> tuple[float, int]:
    """The share of records that a delimiter cuts into equally many fields, and that number.

    A decimal comma or a separator of tags loses on the header, which lacks it.
    """
    width = usual_width(sample)
    if width < 2:
        return 0, 0
    slack = 1 if width > 2 else 0  # A trailing delimiter may add a field.
    regular = [record for record in sample if abs(len(record.fields) - width) <= slack]
    return len(regular) / len(sample), width


def familiar_header(sample: list[Record], names: Collection[str]) -> Record | None:
    """The first record that has most of the `names`."""
    wanted = set(map(folded, names))
    for record in sample if wanted else ():
        if 2 * len(wanted.intersection(folded(f.strip()) for f in record.fields)) > len(wanted):
            return record
    return None


def below_titles(sample: list[Record]) -> Record:
    """The first record that is no title or comment. A title fills at most half of the columns."""
    most, width = max(record.filled for record in sample), usual_width(sample)
    for record in sample:
        is_comment = record.fields[0].startswith("#") and len(record.fields) != width
        if 2 * record.filled > most and not is_comment:
            return record
    return sample[0]
