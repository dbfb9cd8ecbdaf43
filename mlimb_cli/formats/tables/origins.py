"""The column that says which rows of a table a resampler added, and from which.

Only a column survives `cp`, sorting and pandas. Its cells read `row 7`, `row 601 copies 7` and
`row 602 from 7 40`. The numbers are names: they need not be the rows' places any more.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.provenance import Provenance
from mlimb_cli.errors import shown
from mlimb_cli.formats import arrow
from mlimb_cli.formats.tables.columns import RowError
from mlimb_cli.formats.tables.raw import RawTable

COLUMN = "mlimb_origin"
_CELL = re.compile(r"row (\d+)(?: copies (\d+)| from((?: \d+)*))?")


def origin_column(table: RawTable) -> str | None:
    if COLUMN in table.names:
        return COLUMN
    if table.headerless and len(last := table.column(table.names[-1])):
        return table.names[-1] if _CELL.fullmatch(last[0].as_py().strip()) else None
    return None


def origin_cells(data: Dataset) -> arrow.Column | None:
    """None if no row was added."""
    added = np.flatnonzero(data.provenance.added_rows(len(data)))
    if not len(added):
        return None
    original, parents = dict(data.provenance.copies.T.tolist()), data.provenance.parents_by_row()
    endings = [
        f" copies {original[row] + 1}"
        if row in original
        else " from" + "".join(f" {parent + 1}" for parent in parents.get(row, ()))
        for row in added.tolist()
    ]
    ending_of = np.zeros(len(data), np.int64)
    ending_of[added] = np.arange(1, len(added) + 1)
    numbers = arrow.from_numpy(np.arange(1, len(data) + 1)).cast(pa.large_string())
    return arrow.glued(
        "row ", numbers, arrow.strings(["", *endings]).take(arrow.from_numpy(ending_of))
    )


def read_origins(cells: Sequence[Any], steps: tuple[dict[str, Any], ...]) -> Provenance:
    """A row with an empty cell is an observed one that someone appended."""
    rows_named: dict[str, list[int]] = {}
    copied: dict[str, list[int]] = {}
    made: dict[int, list[str]] = {}
    for row, cell in enumerate(cells):
        text = str(cell or "").strip()
        if (match := _CELL.fullmatch(text)) is None:
            if text in ("", "nan", "NA"):
                continue
            raise RowError(
                f"{shown(COLUMN)} holds {shown(text)}, which mlimb did not write",
                "Resample the original file again.",
                row,
            )
        rows_named.setdefault(match[1], []).append(row)
        if match[2] is not None:
            copied.setdefault(match[2], []).append(row)
        elif match[3] is not None:
            made[row] = match[3].split()

    added = np.zeros(len(cells), bool)
    added[list(made)] = True
    copies = []
    for name, rows in copied.items():
        if name not in rows_named:  # The original is gone, and its first copy takes its place.
            rows_named[name], rows = rows[:1], rows[1:]
        added[rows] = True
        if len(rows_named[name]) == 1:  # Files that were joined may have used a name twice.
            copies += [(row, rows_named[name][0]) for row in rows]
    made |= {copy: made[original] for copy, original in copies if original in made}
    parents = [(r, p) for r, names in made.items() for n in names for p in rows_named.get(n, ())]
    return Provenance.from_pairs(steps, added, sorted(copies), parents)
