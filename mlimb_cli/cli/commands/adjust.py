from functools import partial
from typing import Any

import click

from mlimb_cli.cli import flags
from mlimb_cli.cli.output import Output, load_for_model, notes
from mlimb_cli.errors import UsageError, reading_of
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import open_output
from mlimb_cli.recipes.specs import parsed_options


@flags.command()
@click.argument("trained", metavar="MODEL", type=flags.FILE)
@flags.model_output
@click.option(
    "--on",
    "file",
    type=flags.FILE,
    metavar="FILE",
    help="Cut on these new labelled rows, not on the held-out ones.",
)
@flags.per_label
@flags.summary
@flags.decision_options
@flags.reading_to_predict
def adjust(
    trained: str,
    output: str,
    file: str | None,
    per_label: bool,
    out: Output,
    options: dict[str, Any],
    reading: Reading,
) -> None:
    """Cut a trained model to another aim, without training.

    A rule is for all labels or, after LABEL:, for one. What you do not name stays as it is.

    \b
    Example:
      mlimb adjust yeast.mlimb -o f1.mlimb --threshold f1
      mlimb adjust f1.mlimb -o safe.mlimb --threshold Class1:recall=0.9 --confidence 0.95
    """
    options = parsed_options(options)
    if not options and file is None:
        raise UsageError("there is nothing to change", "Give --threshold, a cost, or --on FILE.")
    out.prepare(reading, [trained, file], output)

    from mlimb_cli.cli.render.model_views import decision_page
    from mlimb_cli.training.adjusting import adjusted
    from mlimb_cli.training.description import floor_notes, model_summary
    from mlimb_cli.training.model_file import read_model, write_model

    model = read_model(trained)
    with reading_of(trained):
        model = adjusted(model, options)
    if file is not None:
        from mlimb_cli.evaluation.scoring import curves_on

        data = load_for_model(file, reading, model.precedent)
        curves, remarks = curves_on(model.with_encoder_at(reading.embed), data)
        notes(remarks, data.name)
        model = adjusted(model, {}, curves)
    notes(floor_notes(model))
    with open_output(output) as stream:
        write_model(model, stream)
    summary = {"model": output, **model_summary(model)}
    out.show(
        partial(decision_page, summary, per_label, f"Wrote {output}."),
        [summary],
        summary["per_label"],
    )
