from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from mlimb_cli.cli import flags, requirements
from mlimb_cli.cli.output import Output, Picture, notes
from mlimb_cli.core import parallel, progress
from mlimb_cli.errors import InputError
from mlimb_cli.formats.reading import Reading

if TYPE_CHECKING:
    from mlimb_cli.measures.summary import Measures


class _Measured(NamedTuple):
    measures: "Measures"
    extras: dict[str, Any]
    notes: tuple[str, ...]
    picture: Picture


def _show(read: list[_Measured], per_label: bool, out: Output) -> None:
    from mlimb_cli.cli.render.data_views import measures_page

    measures, extras, _, pictures = zip(*read, strict=True)
    by_label = [
        {"file": m.file, **label._asdict()} for m in measures if per_label for label in m.per_label
    ]
    out.show(
        lambda: measures_page(measures, extras, per_label),
        [m._asdict() | extra for m, extra in zip(measures, extras, strict=True)],
        by_label,
        [("Rows for each label", "frequencies", (measures,)), *pictures],
    )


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

    Reads a large file a block at a time, and keeps only its labels in memory.

    \b
    Example:
      mlimb measure yeast.arff
      mlimb measure *.arff --format csv --require 'mean_ir<10'
    """
    from mlimb_cli.formats.files import read_dataset
    from mlimb_cli.measures import combinations, summary

    conditions = requirements.parse(require, summary.Measures._fields[1:-1])
    out.prepare(reading, files)

    def one(path: str) -> _Measured | InputError:
        try:
            data = read_dataset(path, replace(reading, labels_only=True))
        except InputError as error:  # One bad file must not hide the others.
            return error
        extra = {}
        if labelsets:
            extra["top_labelsets"] = combinations.commonest_labelsets(data, labelsets)
        if cooccurrence:
            extra["cooccurrence"] = combinations.commonest_pairs(data, cooccurrence)
        pairs = (data.name, data.labels, data.label_names) if out.report else ()
        picture = ("Co-occurrence", "cooccurring", pairs)
        return _Measured(summary.measure(data), extra, data.notes, picture)

    results = parallel.imap(one, files, most=4)
    found = list(progress.track(results, "Measuring", len(files)) if len(files) > 1 else results)
    errors = [result for result in found if isinstance(result, InputError)]
    read = [result for result in found if isinstance(result, _Measured)]
    measures = [result.measures for result in read]
    for result in read:
        notes(result.notes, result.measures.file)
    # Bad input outranks a condition that is not met.
    with requirements.enforced(
        [] if errors else conditions, ((m.file, m._asdict()) for m in measures)
    ):
        if read:
            _show(read, per_label, out)
    if errors:
        notes(str(error).rstrip(".") for error in errors[1:])
        raise errors[0]
