from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import click

from mlimb_cli.cli import flags, requirements
from mlimb_cli.cli.output import Output, load, load_for_model, notes
from mlimb_cli.errors import UsageError, counted
from mlimb_cli.evaluation.metric_keys import LABEL_KEYS, METRICS
from mlimb_cli.formats.reading import Reading
from mlimb_cli.recipes.specs import Recipe, from_flags


class _Found(NamedTuple):
    title: str
    result: Any  # An Evaluation or a CrossValidation.
    seen_rows: int | None = None


def _trained(file: str, path: str, reading: Reading, allow_seen: bool) -> _Found:
    from mlimb_cli.evaluation.scoring import score_model
    from mlimb_cli.training.model_file import read_model

    model = read_model(path).with_encoder_at(reading.embed)
    data = load_for_model(file, reading, model.precedent)
    result, remarks, seen_rows = score_model(model, data, allow_seen)
    notes(remarks, data.name)
    return _Found(f"{model.method} on {data.name}, {counted(len(data), 'row')}", result, seen_rows)


def _predictions(file: str, path: str, reading: Reading) -> _Found:
    from mlimb_cli.evaluation.scoring import score_predictions
    from mlimb_cli.formats.prediction_reader import read_predictions

    data = load(file, replace(reading, for_learning=False))
    exact = data.conventions.exact_text
    result, remarks, _ = score_predictions(data, *read_predictions(path, data), exact_text=exact)
    notes(remarks, data.name)
    return _Found(f"{path} against {data.name}, {counted(len(data), 'row')}", result)


def _cross_validated(file: str, recipe: Recipe, reading: Reading, **settings: Any) -> _Found:
    from mlimb_cli.evaluation.crossval import cross_validate
    from mlimb_cli.evaluation.folds import Divider, Splitting
    from mlimb_cli.training.fitting import forecasts

    splitting = Splitting.given(**settings)
    data = load(file, reading).in_memory()
    instead = f"mlimb evaluate ORIGINAL --cv {splitting.cv} --resample {{method}}"
    divider = Divider(data, splitting, instead)
    notes(divider.notes, data.name)
    notes(forecasts(data, recipe.model))
    return _Found(f"{recipe} on {data.name}, {divider}", cross_validate(divider, recipe))


@flags.command()
@click.argument("file", type=flags.FILE)
@click.option("--trained", type=flags.FILE, metavar="MODEL", help="Test this model on FILE.")
@click.option(
    "--predictions", type=flags.FILE, metavar="CSV", help="Score these 0/1 predictions for FILE."
)
@click.option(
    "--allow-seen", is_flag=True, help="Score FILE although many of its rows trained the model."
)
@flags.cv("Cross-validate on K folds, with the model and resampler options.")
@flags.repeats
@flags.folds
@flags.per_label
@flags.require
@flags.seed
@flags.summary_and_pictures
@flags.training_options
@flags.reading_to_train
def evaluate(
    file: str,
    trained: str | None,
    predictions: str | None,
    allow_seen: bool,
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
        flags.refuse_given(
            {**splitting, **options, "group": reading.group}, "applies only with --cv"
        )
    if allow_seen and not trained:
        raise UsageError("--allow-seen applies only with --trained")
    if predictions:
        flags.refuse_given({"embed": reading.embed}, "does not apply to --predictions")
    conditions = requirements.parse(require, METRICS, LABEL_KEYS)
    out.prepare(reading, [file, trained, predictions])
    if trained is not None:
        found = _trained(file, trained, reading, allow_seen)
    elif predictions is not None:
        found = _predictions(file, predictions, reading)
    else:
        found = _cross_validated(file, from_flags(options), reading, seed=seed, **splitting)

    from mlimb_cli.cli.render.model_views import evaluation_page

    title, result, seen_rows = found
    spread = {f"{key}_std": value for key, value in getattr(result, "std", {}).items()}
    flat = {"file": file, "rows": result.rows, **result.metrics, **spread, "seen_rows": seen_rows}
    figures = result.metrics | requirements.label_figures(conditions, result.per_label)
    with requirements.enforced(conditions, [(file, figures)]):
        out.show(
            partial(evaluation_page, title, result, per_label),
            [{"file": file, **result._asdict(), "seen_rows": seen_rows}],
            result.per_label if per_label else [flat],
            [("Error rates for each label", "error_rates", (title, result.per_label))],
        )
