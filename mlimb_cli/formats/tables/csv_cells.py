"""The cells of a CSV file as people save it: its delimiter, its header, and rows of text."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from mlimb_cli.core import limits, parallel
from mlimb_cli.core.matrices import Array
from mlimb_cli.errors import InputError, counted, shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.spreadsheet import unguarded
from mlimb_cli.formats.tables import csv_records, stray_rows
from mlimb_cli.formats.tables.csv_records import CsvText, Record
from mlimb_cli.formats.tables.raw import RawTable

# In the first column and in any other. pandas invents the name when it reads its own file.
_ROW_NAMES = r"(Unnamed: 0)?", r"Unnamed: 0(\.\d+)?"
_TAIL_BYTES = 1 << 16
_PARTIAL_READS = 4  # Each passes over the whole file, so after these all columns are kept.


class CsvFile(RawTable):
    """Cells are text, untrimmed. Rows that are no data are left out.

    `familiar` are the names that an earlier file's header had, and `headerless` says that it had
    none.
    """

    delimiter: str

    def __init__(
        self,
        file: BinaryIO,
        reading: Reading,
        familiar: Collection[str] = (),
        headerless: bool = False,
    ) -> None:
        self.format = reading.input_format or "csv"
        self._text = text = CsvText(file)
        skip = max(text.preamble_lines, (reading.header_line or 1) - 1)
        choices = reading.delimiter or text.declared_delimiter
        choices = choices or ("\t,;|" if self.format == "tsv" else ",;\t|")
        samples = {delimiter: text.sample(delimiter, skip) for delimiter in choices}
        headers = {
            d: csv_records.familiar_header(sample, familiar) for d, sample in samples.items()
        }

        def merit(delimiter: str) -> tuple[int, float, int]:
            header = headers[delimiter]
            # A header of one familiar name is no reason to cut rows at their decimal commas.
            if header and len(header.fields) == 1:
                return 1, -csv_records.usual_width(samples[delimiter]), 0
            return 2 if header else 0, *csv_records.regularity(samples[delimiter])

        self.delimiter = max(choices, key=merit)
        sample, header = samples[self.delimiter], headers[self.delimiter]
        if not sample:
            raise InputError("is empty", "Check the command that should have written it.")
        unsaid = reading.header_line is None
        self.headerless = reading.header_line == 0 or (unsaid and headerless and not header)
        if self.headerless:
            width = csv_records.usual_width(sample)
            self.header = Record(0, skip, [f"column{i + 1}" for i in range(width)])
        else:
            self.header = (header or csv_records.below_titles(sample)) if unsaid else sample[0]
        self.titles = [unguarded(field.strip()) for field in self.header.fields]
        limits.check_attributes(len(self.titles))
        # pandas writes "" for an empty text that is all of its row, and that needs a prediction.
        self._keeps_empty_rows = reading.unlabelled and len(self.titles) == 1
        self._dropped: dict[str, Array] = {}
        self._kept: Array | None = None
        self._partial_reads = _PARTIAL_READS

    @cached_property
    def places(self) -> dict[str, int]:
        """Each column's position by name. One without a name is numbered, or left out if empty."""
        places = {}
        for i, name in enumerate(self.titles):
            if name in places:
                raise InputError(
                    f"two columns are named {shown(name)}",
                    "Rename one. If this is not the header, pass --header-line N (0 for none).",
                    line=self.header.line,
                )
            if name or len(stray_rows.empty_rows(self.table.select([i]))) < self.table.num_rows:
                places[name or f"column{i + 1}"] = i
        return places

    @cached_property
    def names(self) -> list[str]:  # type: ignore[override]
        return list(self.places)

    @cached_property
    def row_names(self) -> list[str]:  # type: ignore[override]
        return [
            n for n, i in self.places.items() if re.fullmatch(_ROW_NAMES[i > 0], self.titles[i])
        ]

    @cached_property
    def table(self) -> pa.Table:
        """Every column, by position."""
        table = self._quickly(range(len(self.titles)))
        if table is None:
            table = self._slowly()
        elif len(empty := stray_rows.empty_rows(table)):
            table = _without(table, empty)
        rows = np.arange(table.num_rows)
        if not self.headerless and len(again := stray_rows.header_rows(table, self.header.fields)):
            self._dropped["the header again"] = again
            table, rows = _without(table, again), np.delete(rows, again)
        if len(totals := stray_rows.total_rows(table)):
            self._dropped["totals"] = rows[totals]
            table, rows = _without(table, totals), np.delete(rows, totals)
        self._kept = rows
        return table

    def select(self, names: Sequence[str]) -> pa.Table:
        places = [self.places[name] for name in names]
        if self._kept is None and 0 < len(places) < len(self.titles) and self._partial_reads:
            self._partial_reads -= 1
            table = self._quickly(places)
            if table is not None and not self._may_have_stray_rows(table, places):
                return table.rename_columns(list(names))
        selected = self.table.select(places)
        return selected.rename_columns(list(names)) if names else selected

    def _may_have_stray_rows(self, table: pa.Table, places: list[int]) -> bool:
        tail = self._text.data[-min(_TAIL_BYTES, len(self._text.data)) :].to_pybytes()
        last_line = (
            tail.decode(errors="replace").rstrip(f' \t\r\n"{self.delimiter}').splitlines()[-1:]
        )
        header = [self.header.fields[i] for i in places]
        return bool(
            stray_rows.SUMMARY_WORD.search("".join(last_line))
            or len(stray_rows.empty_rows(table))
            or len(stray_rows.header_rows(table, header))
        )

    @cached_property
    def _has_stray_quotes(self) -> bool:
        """Whether quotes are part of the text, as in most TSV files. They would swallow rows.

        That is so if each line, whatever its quotes, has the header's number of cells.
        """
        if not self._text.quotes or len(self.titles) < 2:
            return False
        start, odd = self.header.last_line, None
        lines = enumerate(islice(self._text.lines(), start, None), start + 1)
        for number, line in lines:
            if line.strip() and line.count(self.delimiter) != len(self.titles) - 1:
                return False
            if odd is None and '"' in line and _opens_a_quote(line, self.delimiter):
                odd = None if _is_prose(line, self.delimiter) else number
        if odd is not None and self.delimiter != "\t":
            raise csv_records.unclosed_quote(odd)
        return self.delimiter == "\t"

    def _records(self, strict: bool = False) -> Iterator[Record]:
        if self._has_stray_quotes:
            return self._text.line_records(self.delimiter, self.header.last_line)
        return self._text.records(
            self.delimiter, self.header.last_line, strict, self._keeps_empty_rows
        )

    def _quickly(self, places: Sequence[int]) -> pa.Table | None:
        """Read with pyarrow, or give None if the rows are irregular in any way."""
        text, literal = self._text, self._has_stray_quotes
        if len(self.titles) < 2 or (text.quotes % 2 and not literal):
            return None
        start = sum(map(len, islice(text.lines("latin-1"), self.header.last_line)))
        names = [str(i) for i in range(len(self.titles))]
        wanted = [names[i] for i in places]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(text.data[start:]),
                pyarrow.csv.ReadOptions(
                    column_names=names,
                    block_size=max(1 << 20, 4096 * len(names)),
                    use_threads=parallel.available() > 1,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    quote_char=False if literal else '"',
                    newlines_in_values=text.quotes > 0 and not literal,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(wanted, pa.large_string()),
                    include_columns=wanted,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if literal:
            return pa.Table.from_arrays(list(map(_unquoted, table.columns)), wanted)
        # To pyarrow, a quote after a space is part of the cell.
        for column in table.columns if text.has_spaced_quotes else ():
            if pc.any(pc.match_substring_regex(column, '^ +"')).as_py():
                return None
        if text.quotes and self._spans_lines(table):
            for _ in self._records(strict=True):  # pyarrow lets text follow a closing quote.
                pass
        return table

    def _spans_lines(self, table: pa.Table) -> bool:
        breaks = np.count_nonzero(np.frombuffer(self._text.data, np.uint8) == ord("\n"))
        return bool(breaks > self.header.last_line + table.num_rows + 1)

    def _slowly(self) -> pa.Table:
        width = len(self.titles)
        needed = max(i + 1 for i, name in enumerate(self.titles) if name)
        columns: list[list[str]] = [[] for _ in self.titles]
        for line, _, fields in self._records(strict=True):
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

    def skipped_rows(self) -> int:
        """How many lines above the last row have delimiters, if there are any, and nothing else."""
        gaps = f'{self.delimiter}" \t\r\n'
        skipped = waiting = 0
        for line in islice(self._text.lines("latin-1"), self.header.last_line, None):
            if line.strip(gaps) or (self._keeps_empty_rows and line.strip("\r\n")):
                skipped, waiting = skipped + waiting, 0
            elif self.delimiter in line or self._keeps_empty_rows:
                waiting += 1
        return skipped

    @cached_property
    def _record_lines(self) -> Array:
        return np.array([record.line for record in self._records()], int)

    def lines(self, rows: Array) -> list[int]:
        return self._record_lines[rows if self._kept is None else self._kept[rows]].tolist()

    def notes(self) -> list[str]:
        """About the rows that were left out."""
        notes = []
        for what, rows in self._dropped.items():
            others = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
            notes.append(f"skipped line {self._record_lines[rows[0]]}{others}, which is {what}")
        return notes


def _without(table: pa.Table, rows: Array) -> pa.Table:
    return table.take(arrow.from_numpy(np.delete(np.arange(table.num_rows), rows)))


def _opens_a_quote(line: str, delimiter: str) -> bool:
    cells = (cell.strip() for cell in line.split(delimiter))
    return any(cell.startswith('"') and cell.count('"') % 2 for cell in cells)


def _is_prose(line: str, delimiter: str) -> bool:
    """Whether its delimiters are followed by a space only after its first quote."""
    before, _, after = line.partition('"')
    return f"{delimiter} " in after and f"{delimiter} " not in before


def _unquoted(column: pa.ChunkedArray) -> pa.ChunkedArray:
    quoted = pc.match_substring_regex(column, csv_records.WHOLLY_QUOTED)
    if not pc.any(quoted).as_py():
        return column
    inner = pc.replace_substring_regex(column, csv_records.WHOLLY_QUOTED, r"\1")
    return pc.if_else(quoted, pc.replace_substring(inner, '""', '"'), column)
