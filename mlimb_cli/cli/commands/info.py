from functools import partial

import click

from mlimb_cli.cli import flags
from mlimb_cli.cli.output import Output, Picture
from mlimb_cli.errors import reading_of
from mlimb_cli.formats.reading import Reading


@flags.command()
@click.argument("trained", metavar="MODEL", type=flags.FILE)
@flags.per_label
@flags.summary_and_pictures
def info(trained: str, per_label: bool, out: Output) -> None:
    """Show what a model is, and what its rules do.

    \b
    Example:
      mlimb info yeast.mlimb --plot curves.png
    """
    out.prepare(Reading(), [trained])

    from mlimb_cli.cli.render.model_views import info_page
    from mlimb_cli.training.adjusting import adjustable
    from mlimb_cli.training.description import model_summary
    from mlimb_cli.training.model_file import read_model

    model = read_model(trained)
    summary = {"model": trained, **model_summary(model)}
    pictures: list[Picture] = []
    if out.plot or out.report:
        with reading_of(trained):
            curves = adjustable(model).curves
        pictures = [("Held-out curves and cuts", "label_curves", (curves, summary["per_label"]))]
    out.show(partial(info_page, summary, per_label), [summary], summary["per_label"], pictures)
