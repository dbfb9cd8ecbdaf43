"""A table of results from any source: a row for each case and a column for each method."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from mlimb_cli.data.conventions import Conventions
from mlimb_cli.errors import InputError, reading_of, shown
from mlimb_cli.formats import AVERAGE_RANK, CASE
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.spreadsheet import unguarded
from mlimb_cli.formats.streams import display_name, open_input
from mlimb_cli.formats.tables.columns import Feature, RowError
from mlimb_cli.formats.tables.csv_cells import CsvFile
from mlimb_cli.formats.tables.text_numbers import NumberStyle
from mlimb_cli.formats.tables.typer import Typer

_SHAPE = "Give a row for each case: its name, then one number for each method."


class Scores(NamedTuple):
    cells: list[tuple[str, str, float]]  # Case, method and score.
    metric: str | None  # If the table says which they are.


def _texts(file: CsvFile, name: str) -> list[str]:
    return [unguarded(cell.strip()) for cell in file.column(name).to_pylist()]


def _numbers(file: CsvFile, reading: Reading, names: list[str], cases: str = "") -> list[Feature]:
    """The column `cases` may hold anything."""
    conventions = Conventions(missing=reading.missing)
    style = NumberStyle(reading.decimal) if reading.decimal else None
    typer = Typer(file.select(names), file.delimiter, conventions, style, ignored=[cases])
    features = typer.features()
    for attribute, *_ in features:
        if attribute.name != cases and attribute.kind not in ("numeric", "integer"):
            raise InputError(f"the column {shown(attribute.name)} does not hold numbers", _SHAPE)
    return features


def _long(file: CsvFile, reading: Reading, metric: str) -> Scores:
    """As `compare --format csv` writes it. A method that failed has no score."""
    if metric not in file.names:
        raise InputError(f"has no column {shown(metric)}", "Name one with --metric.")
    cases = _texts(file, CASE if CASE in file.names else "dataset")
    scores = _numbers(file, reading, [metric])[0].values.tolist()
    return Scores(list(zip(cases, _texts(file, "method"), scores, strict=True)), metric)


def _wide(file: CsvFile, reading: Reading, metrics: Collection[str]) -> Scores:
    first = file.names[0]
    rows = [row for row, name in enumerate(_texts(file, first)) if name != AVERAGE_RANK]
    is_ours = first in metrics
    is_merged = is_ours and CASE in file.names
    cases = _texts(file, CASE) if is_merged else [""] * (max(rows, default=0) + 1)
    features = _numbers(file, reading, [n for n in file.names if not is_merged or n != CASE], first)
    # The first column names the cases, unless it holds fractions like the others.
    features = features if features[0].attribute.kind == "numeric" else features[1:]
    for attribute, values, _ in features:
        if not is_ours and not np.isfinite(values[rows]).all():
            raise RowError(
                f"{shown(attribute.name)} has no score",
                "Ranks need every method on every case: fill the cell or remove the row.",
                rows[np.isfinite(values[rows]).argmin()],
            )
    cells = [
        (cases[row] or str(row), f.attribute.name, float(f.values[row]))
        for row in rows
        for f in features
    ]
    return Scores(cells, first if is_ours else None)


def read_scores(path: str, reading: Reading, metric: str, metrics: Collection[str]) -> Scores:
    """`metric` is the column to take from a table with a row for each data set and method."""
    with reading_of(display_name(path)):
        file = CsvFile(open_input(path, reading.encoding), reading)
        with file.locating():
            if {"dataset", "method"} <= set(file.names):
                return _long(file, reading, metric)
            return _wide(file, reading, metrics)
