from dataclasses import replace
from typing import Any

import click

from mlimb_cli.cli import flags, requirements
from mlimb_cli.cli.output import Output, Picture, notes
from mlimb_cli.core import parallel, progress
from mlimb_cli.formats.reading import Reading


@flags.command()
@click.argument("files", nargs=-1, required=True, type=flags.FILE, metavar="FILE...")
@flags.per_label
@click.option(
    "--labelsets", type=click.IntRange(1), metavar="N", help="Also list the N commonest labelsets."
)
@click.option(
    "--cooccurrence",
    type=click.IntRange(1),
    metavar="N",
    help="Also list the N commonest pairs of labels.",
)
@flags.require
@flags.summary_and_pictures
@flags.reading
def measure(
    files: tuple[str, ...],
    per_label: bool,
    labelsets: int | None,
    cooccurrence: int | None,
    require: tuple[str, ...],
    out: Output,
    reading: Reading,
) -> None:
    """Show how imbalanced the labels are.

    Reads an ARFF file once and keeps only its labels in memory.

    \b
    Example:
      mlimb measure yeast.arff
      mlimb measure *.arff --format csv --require 'mean_ir<10'
    """
    from mlimb_cli.cli.render.data_views import measures_page
    from mlimb_cli.formats.files import read_dataset
    from mlimb_cli.measures import combinations, summary

    conditions = requirements.parse(require, summary.Measures._fields[1:-1])
    out.prepare(reading, files)

    def one(path: str) -> tuple[summary.Measures, dict[str, Any], tuple[str, ...], Picture]:
        data = read_dataset(path, replace(reading, labels_only=True))
        extra = {}
        if labelsets:
            extra["top_labelsets"] = combinations.commonest_labelsets(data, labelsets)
        if cooccurrence:
            extra["cooccurrence"] = combinations.commonest_pairs(data, cooccurrence)
        pairs = (data.name, data.labels, data.label_names) if out.report else ()
        return summary.measure(data), extra, data.notes, ("Co-occurrence", "cooccurring", pairs)

    results = parallel.imap(one, files, most=4)
    results = progress.track(results, "Measuring", len(files)) if len(files) > 1 else results
    measures, extras, remarks, pictures = zip(*results, strict=True)
    for m, lines in zip(measures, remarks, strict=True):
        notes(lines, m.file)
    out.show(
        lambda: measures_page(measures, extras, per_label),
        [m._asdict() | extra for m, extra in zip(measures, extras, strict=True)],
        [
            {"file": m.file, **label._asdict()}
            for m in measures
            if per_label
            for label in m.per_label
        ],
        [("Rows for each label", "frequencies", (measures,)), *pictures],
    )
    requirements.enforce(conditions, ((m.file, m._asdict()) for m in measures))
