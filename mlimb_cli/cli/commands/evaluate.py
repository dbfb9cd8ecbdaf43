from functools import partial
from typing import Any

import click

from mlimb_cli.cli import flags, requirements
from mlimb_cli.cli.output import Output, load, notes
from mlimb_cli.errors import UsageError, counted
from mlimb_cli.evaluation.metric_keys import METRICS
from mlimb_cli.formats.reading import Reading
from mlimb_cli.recipes.specs import Recipe, from_flags


def _trained(file: str, path: str, reading: Reading) -> tuple[str, Any]:
    from mlimb_cli.evaluation.scoring import evaluate_model
    from mlimb_cli.training.model_file import read_model

    model = read_model(path)
    data = load(file, reading.for_model(model.labels, model.conventions))
    result, remarks = evaluate_model(model, data)
    notes(remarks, data.name)
    return f"{model.method} on {data.name}, {counted(len(data), 'row')}", result


def _predictions(file: str, path: str, reading: Reading) -> tuple[str, Any]:
    from mlimb_cli.evaluation.scoring import evaluate_decisions
    from mlimb_cli.formats.predictions import read_predictions

    data = load(file, reading)
    result = evaluate_decisions(data, read_predictions(path, data))
    return f"{path} against {data.name}, {counted(len(data), 'row')}", result


def _cross_validated(
    file: str, recipe: Recipe, reading: Reading, **settings: Any
) -> tuple[str, Any]:
    from mlimb_cli.evaluation.crossval import cross_validate
    from mlimb_cli.evaluation.folds import Splitting, refuse_oversampled
    from mlimb_cli.training.fitting import forecasts

    splitting = Splitting.given(**settings)
    data = load(file, reading)
    notes(
        refuse_oversampled(
            data, f"mlimb evaluate ORIGINAL --cv {splitting.cv} --resample {{method}}"
        ),
        data.name,
    )
    notes(forecasts(data, recipe.model))
    return f"{recipe} on {data.name}, {splitting}", cross_validate(data, recipe, splitting)


@flags.command()
@click.argument("file", type=flags.FILE)
@click.option("--trained", type=flags.FILE, metavar="MODEL", help="Test this model on FILE.")
@click.option(
    "--predictions", type=flags.FILE, metavar="CSV", help="Score these 0/1 predictions for FILE."
)
@flags.cv("Cross-validate on K folds, with the model and resampler options.")
@flags.repeats
@flags.folds
@flags.group
@flags.per_label
@flags.require
@flags.seed
@flags.summary_and_pictures
@flags.training_options
@flags.reading
def evaluate(
    file: str,
    trained: str | None,
    predictions: str | None,
    per_label: bool,
    require: tuple[str, ...],
    seed: int,
    out: Output,
    options: dict[str, Any],
    reading: Reading,
    **splitting: Any,
) -> None:
    """Score a model, a method or some predictions.

    Give one of --trained, --cv and --predictions. Cross-validation resamples and prepares features
    inside each training fold, and trains K models for each repeat.

    \b
    Example:
      mlimb evaluate yeast-test.arff --trained yeast.mlimb --require 'psi<0.4'
      mlimb evaluate yeast.arff --cv 5 --model br --resample ml-ros
    """
    if [trained, predictions, splitting["cv"]].count(None) != 2:
        raise UsageError("give exactly one of --trained MODEL, --cv K and --predictions CSV")
    if not splitting["cv"]:
        flags.refuse_given({**splitting, **options}, "applies only with --cv")
    conditions = requirements.parse(require, METRICS)
    out.prepare(reading, [file, trained, predictions])
    if trained is not None:
        title, result = _trained(file, trained, reading)
    elif predictions is not None:
        title, result = _predictions(file, predictions, reading)
    else:
        title, result = _cross_validated(file, from_flags(options), reading, seed=seed, **splitting)

    from mlimb_cli.cli.render.model_views import evaluation_page

    spread = {f"{key}_std": value for key, value in getattr(result, "std", {}).items()}
    out.show(
        partial(evaluation_page, title, result, per_label),
        [{"file": file, **result._asdict()}],
        result.per_label
        if per_label
        else [{"file": file, "rows": result.rows, **result.metrics, **spread}],
        [("Error rates for each label", "error_rates", (title, result.per_label))],
    )
    requirements.enforce(conditions, [(file, result.metrics)])
