"""What a view shows, whether in a terminal, Markdown, LaTeX or HTML."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias


class Bar(NamedTuple):
    share: float  # Of the column's width.
    colour: str = "cyan"


class Strong(str):
    """Text that stands out."""


class Best(Strong):
    """The best figure of a row. A terminal, which may show no bold, also gives it a star."""


class Verbatim(str):
    """A line that is never wrapped, to copy or to grep."""


Cell: TypeAlias = str | Bar


class Table(NamedTuple):
    """The first column names the rows. A header of empty texts is not shown."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    brief: bool = False  # A terminal shows only both ends of it.

    def bar_columns(self) -> set[int]:
        return {j for row in self.rows for j, cell in enumerate(row) if isinstance(cell, Bar)}


Page: TypeAlias = list[Table | str]
