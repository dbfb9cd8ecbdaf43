"""The column that says which rows of a table a resampler added, and from which.

Only a column survives `cp`, sorting and pandas. Its cells read `row 7`, `row 601 copies 7` and
`row 602 from 7 40`. The numbers are names: they need not be the rows' places any more.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from mlimb_cli.data.provenance import Provenance
from mlimb_cli.errors import shown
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


def origin_cells(provenance: Provenance, rows: int) -> list[str]:
    cells = [f"row {number}" for number in range(1, rows + 1)]
    original, parents = dict(provenance.copies.T.tolist()), provenance.parents_by_row()
    for row in np.flatnonzero(provenance.added_rows(rows)).tolist():
        if row in original:
            cells[row] += f" copies {original[row] + 1}"
        else:
            cells[row] += " from" + "".join(f" {parent + 1}" for parent in parents.get(row, ()))
    return cells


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
