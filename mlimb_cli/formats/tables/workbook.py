"""One sheet of an Excel or OpenDocument workbook, which is read as the CSV file saved from it."""

import csv
import datetime
import io
import re
import zipfile
import zlib
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import InputError, counted, listed, missing_extra, shown
from mlimb_cli.formats.metadata.marks import Marks
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import open_input
from mlimb_cli.formats.tables.csv_reader import read_text

Rows = list[list[Any]]

_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_UNCALCULATED = re.compile(
    rb'<c r="([A-Z]+\d+)"(?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>'
)


def _cells(book: Any, name: str) -> Rows:
    """A cell that is merged downward holds for all its rows."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument.
        return book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False, preserve_errors=True
        )
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _chosen_sheet(book: Any, wanted: str | None) -> Rows:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    sheets = [own for own in book.sheets_metadata if own.typ == SheetTypeEnum.WorkSheet]
    names = [own.name for own in sheets]
    if wanted is not None:
        if wanted not in names:
            raise InputError(f"has no sheet {shown(wanted)}", f"Its sheets are {listed(names)}.")
        return _cells(book, wanted)
    visible = (own.name for own in sheets if own.visible == SheetVisibleEnum.Visible)
    filled = {name: rows for name in visible if len(rows := _cells(book, name)) > 1}
    if not filled:
        raise InputError("has no sheet with a header and rows", "Check the file.")
    if len(filled) > 1:
        raise InputError(
            f"has several sheets with rows: {listed(filled)}", "Name one with --sheet."
        )
    return filled.popitem()[1]


def _refuse_uncalculated(file: BinaryIO) -> None:
    """Libraries write formulas without their values, which would be read as empty cells."""
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            sheets = (name for name in archive.namelist() if _SHEET.fullmatch(name))
            found = next(
                filter(None, (_UNCALCULATED.search(archive.read(n)) for n in sheets)), None
            )
        if found:
            raise InputError(
                f"the formula in {found[1].decode()} was never calculated",
                "Open the workbook in a spreadsheet program, and save it.",
            )
    file.seek(0)


def _sheet_rows(path: str, wanted: str | None) -> Rows:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise missing_extra("Reading a workbook", "excel") from None

    with open_input(path, None) as file:
        try:
            _refuse_uncalculated(file)
            return _chosen_sheet(CalamineWorkbook.from_filelike(file), wanted)
        except (CalamineError, OSError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(
                f"is not a readable workbook ({error})",
                "Is the file whole, and without a password?",
            ) from None


def _is_error(cell: Any) -> bool:
    return type(cell).__name__ == "CellError"


def _text(cell: Any) -> str:
    if _is_error(cell):
        return "?"
    if isinstance(cell, datetime.timedelta):
        cell = 1000 * cell.total_seconds()  # As for Parquet's durations.
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e15 else repr(cell)
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return str(cell).upper() if isinstance(cell, bool) else str(cell)


def read(path: str, reading: Reading) -> Dataset:
    """Rows are written back as CSV. A message gives the sheet's row as its line."""
    rows, text = _sheet_rows(path, reading.sheet), io.StringIO()
    cells = [
        [_text(cell).replace("\r\n", "\n").replace("\r", "\n") for cell in row] for row in rows
    ]
    csv.writer(text, lineterminator="\n").writerows(cells)
    last_lines = np.cumsum([1 + "".join(row).count("\n") for row in cells])

    has_fractions = any(isinstance(c, float) and not c.is_integer() for row in rows for c in row)
    decimal = "." if has_fractions else reading.decimal
    reading = replace(reading, input_format="csv", delimiter=",", decimal=decimal)
    if reading.header_line and 1 < reading.header_line <= len(rows):
        reading = replace(reading, header_line=int(last_lines[reading.header_line - 2]) + 1)
    try:
        data = read_text(
            path, io.BytesIO(text.getvalue().encode(errors="replace")), reading, Marks()
        )
    except InputError as error:
        error.line = error.line and int(np.searchsorted(last_lines, error.line)) + 1
        raise
    if errors := sum(_is_error(cell) for row in rows for cell in row):
        note = f"errors such as #N/A are read as missing or unknown ({counted(errors, 'cell')})"
        return replace(data, notes=(*data.notes, note))
    return data
