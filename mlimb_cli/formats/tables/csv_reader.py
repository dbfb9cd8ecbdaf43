"""A CSV or TSV file as a data set."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from mlimb_cli.core.matrices import Array
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import InputError, counted, listed
from mlimb_cli.formats.metadata.sidecar import read_sidecar
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.spreadsheet import unguarded
from mlimb_cli.formats.tables.csv_cells import CsvFile
from mlimb_cli.formats.tables.csv_types import Typer
from mlimb_cli.formats.tables.table import TableSource, Typing, table_dataset
from mlimb_cli.formats.truth import truth

# In the first column and in any other. pandas invents the name when it reads its own file.
_ROW_NAMES = r"(Unnamed: 0)?", r"Unnamed: 0(\.\d+)?"


class CsvSource(TableSource):
    def __init__(self, file: CsvFile, reading: Reading) -> None:
        self.file, self._reading, self.format = file, reading, str(reading.input_format)
        self.names = list(file.places)
        self.row_names = [
            n for n, i in file.places.items() if re.fullmatch(_ROW_NAMES[i > 0], file.names[i])
        ]

    @property
    def table(self) -> pa.Table:
        return self.file.table

    def select(self, names: Sequence[str]) -> pa.Table:
        return self.file.select(names)

    def typing(self, features: Sequence[str]) -> Typing:
        table = self.select(features)
        return Typer(table, self.file.delimiter, self._reading).feature

    def spelling(self, name: str) -> Array:
        return np.array([unguarded(text.strip()) for text in self.single(name).to_pylist()], object)

    def lines(self, rows: Array) -> list[int]:
        return np.array(self.file.lines(), int)[rows].tolist()


def read(path: str, reading: Reading) -> Dataset:
    file = CsvFile(path, reading)
    source = CsvSource(file, reading)
    with file.locating():
        data = table_dataset(path, source, reading, read_sidecar(path))
    if not source.tagged:
        _check_label_columns(data, file, reading)
    if reading.unlabelled and (skipped := file.skipped_rows()):
        note = (
            f"skipped {counted(skipped, 'row')} of empty cells; to get a prediction for such a "
            "row, write ? in one of its cells"
        )
        return replace(data, notes=(*data.notes, note))
    return data


def _check_label_columns(data: Dataset, file: CsvFile, reading: Reading) -> None:
    names, labels = data.label_names, data.labels
    if names and reading.header_line is None and None not in map(truth, names):
        raise InputError(
            f"the labels are named {listed(names)}, so this looks like a row and not a header",
            "Add a header, or pass --header-line 0 if there is none.",
            line=file.header.line,
        )
    only_ticks = not labels.negative_counts.any()
    if only_ticks and labels.counts.any() and labels.unknown_counts.any() and not reading.missing:
        raise InputError(
            "no label cell is 0, so it is not clear whether the empty ones are 0 or unknown",
            "Fill them with 0, or pass --missing '' if they are unknown.",
        )
