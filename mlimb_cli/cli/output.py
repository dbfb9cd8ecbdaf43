"""How a command delivers its results: the summary, notes, a figure and a report."""

import io
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import click

from mlimb_cli.cli.render.page import Page
from mlimb_cli.cli.render.text import printable
from mlimb_cli.errors import UsageError, listed, missing_extra
from mlimb_cli.formats.streams import STANDARD, Outputs, check_output, is_standard_output

if TYPE_CHECKING:
    from mlimb_cli.data.conventions import Precedent
    from mlimb_cli.data.dataset import Dataset
    from mlimb_cli.formats.reading import Reading

FORMATS = ("table", "json", "csv", "markdown", "latex")
_PLOT_FORMATS = ("png", "svg", "pdf")

# A caption, then the name of a function in render/figures.py and its arguments.
Picture = tuple[str, str, tuple[Any, ...]]


def notes(lines: Iterable[str], about: str = "") -> None:
    prefix = f"Note: {about}: " if about else "Note: "
    for line in lines:
        click.echo(printable(f"{prefix}{line}."), err=True)


def load(path: str, reading: "Reading") -> "Dataset":
    from mlimb_cli.formats.files import read_dataset

    data = read_dataset(path, reading)
    notes(data.notes, data.name)
    if reading.embed is None or reading.like:
        return data
    from mlimb_cli.features.encoder import with_embedding

    return with_embedding(data, reading.embed)


def load_for_model(path: str, reading: "Reading", model: "Precedent") -> "Dataset":
    from mlimb_cli.formats.metadata.declarations import matching

    data = load(path, replace(reading, like=model))
    used = {attribute.name for attribute in model.features}
    if ignored := used.intersection(
        matching(reading.ignore, data.schema.feature_names, "--ignore")
    ):
        raise UsageError(
            f"--ignore cannot take {listed(sorted(ignored))} from a model that was trained on it",
            "Train again with that option.",
        )
    return data


def protect(
    reading: "Reading", inputs: Sequence[str | None], outputs: Sequence[str | None]
) -> None:
    """Before any work: refuse outputs that cannot be written, or would replace an input."""
    if sum(path == STANDARD for path in (*inputs, reading.xml)) > 1:
        raise UsageError("only one input can be standard input (-)")
    paths = [path for path in outputs if path is not None]
    if len({os.path.realpath(path) for path in paths}) < len(paths):
        raise UsageError("two outputs have the same name")
    if paths:
        from mlimb_cli.formats.metadata.mulan_xml import find_xml

        beside = [find_xml(path) for path in inputs if path]
        for path in paths:
            check_output(path, [*inputs, *beside, reading.xml])


class Output:
    def __init__(self, format: str, plot: str | None = None, report: str | None = None) -> None:
        self.format, self.plot, self.report = format, plot, report
        self._stderr = False
        if plot and self._plot_format not in _PLOT_FORMATS:
            raise UsageError("--plot must end in .png, .svg or .pdf")
        if (plot and not find_spec("matplotlib")) or (
            report and not (find_spec("matplotlib") and find_spec("jinja2"))
        ):
            raise missing_extra("--plot" if plot else "--report", "plot")

    @property
    def _plot_format(self) -> str:
        return str(self.plot).rpartition(".")[2].lower()

    def prepare(
        self, reading: "Reading", inputs: Sequence[str | None], output: str | None = None
    ) -> None:
        protect(reading, inputs, [output, self.plot, self.report])
        self._stderr = any(path and is_standard_output(path) for path in (output, self.report))

    def draw(self, page: Callable[[], Page], pictures: Sequence[Picture], outputs: Outputs) -> None:
        """Write the first picture for --plot, and the page with all of them for --report."""
        if not (self.plot or self.report):
            return
        import shlex

        from mlimb_cli.cli.render import figures

        def drawn(picture: Picture, format: str) -> bytes:
            return figures.rendered(partial(getattr(figures, picture[1]), *picture[2]), format)

        if self.plot:
            with outputs.open(self.plot) as file:
                file.write(drawn(pictures[0], self._plot_format))
        if self.report:
            from mlimb_cli.cli.render.html_page import report

            title = click.get_current_context().command_path
            svgs = [(picture[0], drawn(picture, "svg")) for picture in pictures]
            with outputs.open(self.report) as file:
                file.write(report(title, page(), svgs, shlex.join(["mlimb", *sys.argv[1:]])))

    def show(
        self,
        page: Callable[[], Page],
        records: Sequence[Any],
        rows: Sequence[Any] | None = None,
        pictures: Sequence[Picture] = (),
    ) -> None:
        """`records` are for JSON, and also for CSV unless it has `rows` of its own."""
        if pictures:
            with Outputs() as outputs:
                self.draw(page, pictures, outputs)
        if self.format == "table":
            from mlimb_cli.cli.render.terminal import show

            text = show(page(), self._stderr)
        elif self.format in ("markdown", "latex"):
            from mlimb_cli.cli.render import markup

            text = getattr(markup, self.format)(page())
        else:
            from mlimb_cli.cli.render.records import csv_table, json_lines

            text = json_lines(records) if self.format == "json" else csv_table(rows or records)
        stream = sys.stderr if self._stderr else sys.stdout
        if self.format != "table" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding="utf-8", errors="backslashreplace"
            )  # It is a file's content.
        stream.write(text)
