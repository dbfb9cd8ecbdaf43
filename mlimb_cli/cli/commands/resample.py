from dataclasses import replace
from functools import partial
from typing import Any

import click

from mlimb_cli.cli import flags
from mlimb_cli.cli.output import Output, load, notes
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import STANDARD, Outputs
from mlimb_cli.recipes.methods import RESAMPLERS
from mlimb_cli.recipes.specs import resampling


@flags.command(flags.method_list(RESAMPLERS))
@click.argument("file", type=flags.FILE)
@click.option(
    "-o", "--output", required=True, type=flags.FILE, help="Its suffix decides the format."
)
@click.option(
    "--method",
    default="ml-ros",
    metavar="METHOD",
    help="Join several with + to apply them in turn. [default: ml-ros]",
)
@click.option(
    "--marks/--no-marks",
    default=True,
    help="In a table, add a column that says which rows are new. [default: marks]",
)
@flags.seed
@flags.summary_and_pictures
@flags.resampler_options
@flags.reading
def resample(
    file: str,
    output: str,
    method: str,
    marks: bool,
    seed: int,
    out: Output,
    options: dict[str, Any],
    reading: Reading,
) -> None:
    """Add or delete rows to reduce imbalance.

    Resample training data only: split first. The random methods copy rows unchanged, a block at a
    time; the neighbour methods load the features.

    \b
    Example:
      mlimb resample yeast-train.arff -o balanced.arff --percent 25
      mlimb resample yeast-train.arff -o - --method remedial+mlsmote
    """
    steps = resampling(method, options)
    out.prepare(reading, [file], output)

    from mlimb_cli.cli.render.data_views import resampling_page
    from mlimb_cli.formats.files import format_of, write_dataset
    from mlimb_cli.formats.writing import Writing
    from mlimb_cli.measures.summary import measure
    from mlimb_cli.training import resampler_steps

    looks_at_features = not all(step.method.labels_only for step in steps)
    data = load(file, replace(reading, for_learning=looks_at_features))
    before = measure(data)
    data, outcomes = resampler_steps.resample(data, steps, seed)
    after = measure(data)._replace(file="standard output" if output == STANDARD else output)
    format = format_of(output) or data.source.format
    page = partial(resampling_page, outcomes, before, after)
    with Outputs(whole=format != data.source.format) as outputs:
        out.draw(page, [("Rows for each label", "before_and_after", (before, after))], outputs)
        lost = write_dataset(data, output, Writing(format, origins=marks), outputs)
    notes(lost, after.file)

    asked = [outcome.asked for outcome in outcomes if outcome.asked is not None]
    record = {
        "method": "+".join(step.name for step in steps),
        "asked": sum(asked) if len(asked) == len(outcomes) else None,
        "changed": sum(outcome.added + outcome.deleted for outcome in outcomes),
        "stopped": "; ".join(outcome.stopped for outcome in outcomes if outcome.stopped) or None,
    }
    sides = {"before": before, "after": after}
    flat = {
        f"{side}_{key}": value for side, m in sides.items() for key, value in m._asdict().items()
    }
    out.show(page, [{**record, "steps": outcomes, **sides}], [record | flat])
