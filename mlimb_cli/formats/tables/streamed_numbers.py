"""The columns of numbers in a large table, which stay in the file until they are wanted."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mlimb_cli.core.matrices import Array
from mlimb_cli.data.schema import Attribute
from mlimb_cli.errors import InputError
from mlimb_cli.formats import arrow
from mlimb_cli.formats.tables import columns
from mlimb_cli.formats.tables.missing import Missing
from mlimb_cli.formats.tables.raw import RawTable
from mlimb_cli.formats.tables.text_numbers import NumberStyle
from mlimb_cli.formats.tables.typer import Typer

_WHOLE = r"^ *-?(0|[1-9]\d{0,14}) *$"  # With leading zeros or more digits, it may be a code.


@dataclass(frozen=True, eq=False)
class StreamedNumbers:
    table: RawTable
    attributes: dict[str, Attribute]
    style: NumberStyle
    missing: Missing
    typer_of: Callable[..., Typer]

    def _values(self, block: pa.Table) -> Array:
        kinds = set(block.schema.types)
        if kinds <= {pa.float64(), pa.float32(), pa.int64(), pa.int32()} and block.num_rows:
            cells = block.combine_chunks().to_batches()[0].to_tensor(null_to_nan=True)
            return self.missing.removed_from(np.asarray(cells.to_numpy(), np.float64))
        typer = self.typer_of(block, style=self.style, known=self.attributes)
        return columns.side_by_side(typer.features(), block.num_rows)

    def blocks(self, names: Sequence[str]) -> Iterator[Array]:
        """Raises at the first cell that is no number."""
        is_plain = self.style.decimal != "," and "." not in self.style.doubtful
        with self.table.locating():
            yield from self.table.each_block(names, self._values, as_floats=is_plain)


def _are_whole(cells: Sequence[pa.ChunkedArray], missing: Missing) -> bool:
    if not columns.is_text(cells[0].type):
        return all(columns.measured("", own.combine_chunks()) for own in cells)
    distinct = pc.unique(arrow.concatenated(cells))
    others = distinct.filter(pc.invert(pc.match_substring_regex(distinct, _WHOLE)))
    return all(missing.as_number(text.strip()) for text in others.to_pylist())


def _not_whole(block: pa.Table, missing: Missing) -> list[str]:
    if _are_whole(block.columns, missing):
        return []
    return [name for name in block.column_names if not _are_whole([block[name]], missing)]


def streamed_numbers(
    table: RawTable,
    names: Sequence[str],
    known: Collection[str],
    missing: Missing,
    typer_of: Callable[..., Typer],
) -> StreamedNumbers | None:
    """Those of `names` that are numbers, if there are any.

    A column is one if an earlier reading knew it so, or if rows from all over the file hold
    fractions in it. Whole numbers may yet be codes or turn out to have fractions, so all are seen.
    """
    typer = typer_of(table.sample(names))
    try:
        sampled = [own.attribute for own in typer.features()]
    except InputError:  # Typing all rows will name the first fault.
        return None
    found = {own.name: own for own in sampled if own.kind in ("numeric", "integer")}
    whole = [name for name, own in found.items() if own.kind == "integer" and name not in known]
    doubts = table.each_block(whole, partial(_not_whole, missing=missing)) if whole else ()
    for name in {name for own in doubts for name in own}:
        del found[name]
    return StreamedNumbers(table, found, typer.style, missing, typer_of) if found else None
