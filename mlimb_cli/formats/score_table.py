"""A table of results from any source: a row for each case and a column for each method."""

import numpy as np

from mlimb_cli.core.matrices import Array
from mlimb_cli.data.conventions import Conventions
from mlimb_cli.errors import InputError, shown
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import display_name, open_input
from mlimb_cli.formats.tables.columns import RowError
from mlimb_cli.formats.tables.csv_cells import CsvFile
from mlimb_cli.formats.tables.typer import Typer

_SHAPE = "Give a row for each case: its name, then one number for each method."
_MOST_METHODS = 200


def _table(file: CsvFile, reading: Reading) -> tuple[list[str], Array]:
    table = file.select(list(file.places))
    first, conventions = table.column_names[0], Conventions(missing=reading.missing)
    typer = Typer(table, file.delimiter, conventions, reading.decimal, ignored=[first])
    columns = {}
    for attribute, values, _ in typer.features():
        name = attribute.name
        # The first column names the cases, unless it holds fractions like the others.
        if name == first and attribute.kind != "numeric":
            continue
        if attribute.kind not in ("numeric", "integer"):
            raise InputError(f"the column {shown(name)} does not hold numbers", _SHAPE)
        if not np.isfinite(values).all():
            raise RowError(
                f"{shown(name)} has no score",
                "Ranks need every method on every case: fill the cell or remove the row.",
                np.isfinite(values).argmin(),
            )
        columns[name] = values
    if not 2 <= len(columns) <= _MOST_METHODS or file.table.num_rows < 2:
        raise InputError(f"ranking needs 2 to {_MOST_METHODS} methods and at least 2 cases", _SHAPE)
    return list(columns), np.column_stack(list(columns.values()))


def read_scores(path: str, reading: Reading) -> tuple[list[str], Array]:
    """The methods' names, and their scores as cases by methods."""
    try:
        file = CsvFile(open_input(path, reading.encoding), reading)
        with file.locating():
            return _table(file, reading)
    except InputError as error:
        raise error.at(display_name(path)) from None
