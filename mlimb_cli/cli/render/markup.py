"""A page as Markdown or LaTeX, for a paper. Bars are left out."""

import re

from mlimb_cli.cli.render.page import Cell, Page, Strong, Table, Verbatim
from mlimb_cli.cli.render.text import printable

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


def _without_bars(table: Table) -> list[list[Cell]]:
    bars = table.bar_columns()
    return [[c for j, c in enumerate(row) if j not in bars] for row in (table.header, *table.rows)]


def _markdown_text(cell: Cell) -> str:
    text = re.sub(r"[\\`*\[\]<>|$&~]|^#|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(str(cell)))
    return f"**{text.strip()}**" if isinstance(cell, Strong) else text


def markdown(page: Page) -> str:
    blocks = []
    for item in page:
        if not isinstance(item, Table):
            blocks.append(
                "    " + printable(item).strip()
                if isinstance(item, Verbatim)
                else _markdown_text(item)
            )
            continue
        header, *rows = ([_markdown_text(cell) for cell in row] for row in _without_bars(item))
        rule = ["---", *["---:"] * (len(header) - 1)]
        blocks += [_markdown_text(Strong(item.title))] if item.title else []
        blocks.append("\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows)))
    return "\n\n".join(blocks) + "\n"


def _latex_text(cell: Cell) -> str:
    text = "".join(_LATEX.get(character, character) for character in printable(str(cell)))
    return rf"\textbf{{{text}}}" if isinstance(cell, Strong) else text


def latex(page: Page) -> str:
    """A `tabular` for each table, with everything else as comments."""
    lines = []
    for item in page:
        if not isinstance(item, Table):
            lines.append(f"% {printable(item)}")
            continue
        header, *rows = (" & ".join(map(_latex_text, row)) + r" \\" for row in _without_bars(item))
        columns = "l" + "r" * (len(item.header) - len(item.bar_columns()) - 1)
        lines += [
            f"% {printable(item.title)}",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\hline",
            header,
        ]
        lines += [r"\hline", *rows, r"\hline", r"\end{tabular}", ""]
    return "\n".join(lines) + "\n"
