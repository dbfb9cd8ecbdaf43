"""A CSV or TSV file as a data set."""

from dataclasses import replace
from typing import BinaryIO

from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import InputError, counted, listed
from mlimb_cli.formats.metadata.companion import read_companion
from mlimb_cli.formats.metadata.marks import Marks
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import open_input
from mlimb_cli.formats.tables.csv_cells import CsvFile
from mlimb_cli.formats.tables.indexed import indexed_or_whole
from mlimb_cli.formats.tables.large_csv import LargeCsv
from mlimb_cli.formats.tables.table import earlier_conventions, table_dataset
from mlimb_cli.formats.truth import truth


def read(path: str, reading: Reading) -> Dataset:
    return read_text(path, open_input(path, reading.encoding), reading, read_companion(path))


def read_text(path: str, text: BinaryIO, reading: Reading, marks: Marks) -> Dataset:
    earlier = marks.precedent() or reading.like
    familiar = [attribute.name for attribute in earlier.features] if earlier else []
    headerless = earlier_conventions(reading, marks).headerless

    def whole(stream: BinaryIO) -> CsvFile:
        return CsvFile(stream, reading, familiar, headerless)

    table = indexed_or_whole(path, text, lambda file: LargeCsv(file, whole), whole)
    data = table_dataset(path, table, reading, marks)

    file = table.head if isinstance(table, LargeCsv) else table
    names = data.label_names
    in_columns = names and not data.conventions.tags
    if in_columns and not earlier and reading.header_line is None and None not in map(truth, names):
        raise InputError(
            f"the labels are named {listed(names)}, so this looks like a row and not a header",
            "Add a header, or pass --header-line 0 if there is none.",
            line=file.header.line,
        )
    if table is not file:  # It has no rows to skip.
        return data
    notes = file.notes()
    if reading.unlabelled and (skipped := file.skipped_rows()):
        notes.append(
            f"skipped {counted(skipped, 'row')} of empty cells; to get a prediction for such a "
            "row, write ? in one of its cells"
        )
    return replace(data, notes=(*data.notes, *notes))
