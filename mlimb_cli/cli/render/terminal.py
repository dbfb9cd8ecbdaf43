"""A page as rich tables. Users' text goes in as `Text`, so it is never taken for markup."""

import math
from collections.abc import Iterator

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from mlimb_cli.cli.render.page import Bar, Best, Cell, Page, Strong, Table, Verbatim
from mlimb_cli.cli.render.text import printable

_ENDS = 15
_GAP = 2
_NAME_WIDTH = 24  # A longer name is folded if room is short.
_BAR_WIDTHS = 6, 30
_EIGHTHS = " ▏▎▍▌▋▊▉"
_RULE_UNDER_HEADER = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")
_ASCII_RULE = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


def _text(cell: Cell, width: int, ascii_only: bool) -> Text:
    if not isinstance(cell, Bar):
        return Text(printable(cell), style="bold" if isinstance(cell, Strong) else "")
    whole, part = divmod(0 if math.isnan(cell.share) else math.ceil(cell.share * width * 8), 8)
    bar = "#" * (whole + bool(part)) if ascii_only else "█" * whole + _EIGHTHS[part].strip()
    return Text(bar, style=cell.colour)


def _starred(table: Table) -> Table:
    rows = [[Strong(f"*{c}") if isinstance(c, Best) else c for c in row] for row in table.rows]
    return table._replace(rows=rows)


def _abridged(table: Table) -> Table:
    if not table.brief or (hidden := len(table.rows) - 2 * _ENDS) <= 0:
        return table
    gap = [f"({hidden:,} more: --per-label)", *[""] * (len(table.header) - 1)]
    return table._replace(rows=[*table.rows[:_ENDS], gap, *table.rows[-_ENDS:]])


def _layouts(table: Table, room: int) -> Iterator[dict[int, int]]:
    """Columns and their widths. No figure is ever cut: bars go first, then the table is split."""
    bars = table.bar_columns()
    widths = {
        j: max(cell_len(printable(str(row[j]))) for row in (table.header, *table.rows))
        for j in range(len(table.header))
        if j not in bars
    }
    name = widths.pop(0)
    least = min(name, _NAME_WIDTH, max(8, room // 2))
    groups: list[dict[int, int]] = [{}]
    for j, width in widths.items():
        if groups[-1] and least + sum(w + _GAP for w in (*groups[-1].values(), width)) > room:
            groups.append({})
        groups[-1][j] = width
    for group in groups:
        spare = room - sum(width + _GAP for width in group.values())
        bar = min((spare - min(name, 40)) // max(1, len(bars)) - _GAP, _BAR_WIDTHS[1])
        if len(groups) == 1 and bar >= _BAR_WIDTHS[0]:
            group |= dict.fromkeys(bars, bar)
            spare -= len(bars) * (bar + _GAP)
        yield {0: max(4, min(name, spare)), **dict(sorted(group.items()))}


def _drawn(table: Table, widths: dict[int, int], ascii_only: bool) -> RichTable:
    drawn = RichTable(
        box=_ASCII_RULE if ascii_only else _RULE_UNDER_HEADER,
        show_header=any(table.header),
        show_edge=False,
        pad_edge=False,
        padding=(0, 0, 0, _GAP - 1),
        border_style="dim",
    )
    left = {0, *table.bar_columns()}
    for j, width in widths.items():
        title = Text(printable(table.header[j]))
        drawn.add_column(
            title, justify="left" if j in left else "right", max_width=width, overflow="fold"
        )
    for row in table.rows:
        drawn.add_row(*(_text(row[j], width, ascii_only) for j, width in widths.items()))
    return drawn


def show(page: Page, stderr: bool) -> str:
    """The page as text for one of the standard streams, in colour if that is a terminal."""
    console = Console(stderr=stderr, highlight=False)
    ascii_only = console.options.ascii_only
    with console.capture() as captured:
        for at, item in enumerate(page):
            if at and (isinstance(item, Table) or isinstance(page[at - 1], Table)):
                console.print()
            if not isinstance(item, Table):
                console.print(_text(item, 0, ascii_only), soft_wrap=isinstance(item, Verbatim))
                continue
            item = _starred(_abridged(item))
            if item.title:
                console.print(_text(Strong(item.title), 0, ascii_only))
            for part, widths in enumerate(_layouts(item, console.width)):
                if part:
                    console.print()
                console.print(_drawn(item, widths, ascii_only))
    text = captured.get().replace("±", "+-") if ascii_only else captured.get()
    return "".join(line.rstrip(" ") + "\n" for line in text.splitlines())
