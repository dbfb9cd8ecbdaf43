from functools import partial
from typing import Any

import click

from mlimb_cli.cli import flags
from mlimb_cli.cli.output import Output, load, notes
from mlimb_cli.errors import UsageError, cannot_store
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import open_output
from mlimb_cli.recipes.methods import LEARNERS, MODELS
from mlimb_cli.recipes.specs import from_flags


@flags.command(flags.method_list(MODELS) + "\n\n" + flags.method_list(LEARNERS, "Bases"))
@click.argument("file", type=flags.FILE)
@flags.model_output
@flags.per_label
@flags.seed
@flags.summary
@flags.training_options
@flags.reading_to_train
def train(
    file: str,
    output: str,
    per_label: bool,
    seed: int,
    out: Output,
    options: dict[str, Any],
    reading: Reading,
) -> None:
    """Train a classifier and save it.

    Loads all features; sparse data stays sparse. The default, DMBRC, balances each label's false
    negative and false positive rates. For another aim, give --threshold, or `mlimb adjust` the
    model later.

    \b
    Example:
      mlimb train yeast-train.arff -o yeast.mlimb
      mlimb train yeast-train.arff -o br.mlimb --model br --resample mlsmote
    """
    recipe = from_flags(options)
    if not recipe.can_be_stored:
        raise cannot_store()
    out.prepare(reading, [file], output)

    from mlimb_cli.cli.render.model_views import training_page
    from mlimb_cli.formats.files import format_of
    from mlimb_cli.training import fitting
    from mlimb_cli.training.description import floor_notes
    from mlimb_cli.training.model_file import write_model
    from mlimb_cli.training.overview import training_summary

    if format_of(output):
        raise UsageError(f"{output} is a name for data, not for a model", "End it in .mlimb.")
    data = load(file, reading)
    if recipe.tuning:
        from mlimb_cli.evaluation.engine import tuned

        recipe = tuned(data, recipe, seed)
    notes(fitting.forecasts(data, recipe))
    trained = fitting.train(data, recipe, seed)
    notes(trained.notes, data.name)
    notes(floor_notes(trained.model))
    with open_output(output) as stream:
        write_model(trained.model, stream)
    summary = {"model": output, **training_summary(data, trained)}
    out.show(
        partial(training_page, summary, per_label),
        [summary],
        summary["per_label"] if per_label else None,
    )
