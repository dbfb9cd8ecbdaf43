from functools import partial
from typing import Any

import click

from mlimb_cli.cli import flags
from mlimb_cli.cli.output import Output, load, notes
from mlimb_cli.errors import UsageError
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import STANDARD

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)


@flags.command()
@click.argument("file", type=flags.FILE)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(),
    metavar="DIR",
    help="The folder for the parts.",
)
@click.option(
    "--test", type=_SHARE, metavar="SHARE", help="The share of rows to test on, such as 0.2."
)
@click.option(
    "--validation", type=_SHARE, metavar="SHARE", help="With --test, the share for a third part."
)
@flags.cv("Write a training and a test file for each of K folds.")
@flags.folds
@flags.seed
@flags.summary
@flags.reading_with_group
def split(
    file: str,
    output: str,
    test: float | None,
    validation: float | None,
    out: Output,
    reading: Reading,
    **settings: Any,
) -> None:
    """Divide the rows into stratified parts.

    Writes DIR/STEM-train, -validation and -test, or DIR/STEM-foldK-train and -test, in the input's
    format. Rows are copied unchanged, and those with equal features stay together. A large file
    is read a block at a time.

    \b
    Example:
      mlimb split yeast.arff -o parts --test 0.2
      mlimb split notes.arff -o folds --cv 5 --group patient
    """
    if (test is None) == (settings["cv"] is None) or (validation and not test):
        raise UsageError("give either --test SHARE, with --validation SHARE if wanted, or --cv K")
    if test is not None and not test + (validation or 0) < 1:
        raise UsageError("--test and --validation leave no rows to train on")
    if output == STANDARD:
        raise UsageError("-o must be a folder, since there are several parts")

    from mlimb_cli.cli.render.data_views import split_page
    from mlimb_cli.evaluation.folds import Divider, Splitting
    from mlimb_cli.formats.parts import PartFolder

    data = load(file, reading)
    folder = PartFolder(output, file, data.source.format)
    instead = "mlimb split ORIGINAL, then mlimb resample its training part --method {method}"
    divider = Divider(data, Splitting.given(**settings), instead)
    notes(divider.notes, data.name)
    data, parts = divider.data, divider.named_parts(test, validation)
    del divider  # What it knows of each row would add to the peak of memory.
    notes(folder.write(list(parts), (data.take(rows()) for rows in parts.values())))
    records = []
    for name, rows in parts.items():
        chosen = rows()
        lacking = (data.labels.counts_among(chosen) == 0) & (data.labels.counts > 0)
        lacks = [label for label, flag in zip(data.label_names, lacking, strict=True) if flag]
        size = {"rows": int(chosen.sum()), "share": float(chosen.mean())}
        records.append({"part": name, "file": folder.path(name), **size, "lacks": lacks})
    out.show(
        partial(split_page, records),
        [{"file": data.name, "rows": len(data), "parts": records}],
        records,
    )
