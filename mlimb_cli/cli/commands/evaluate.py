from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from mlimb_cli.cli import flags, requirements
from mlimb_cli.cli.output import Output, load, load_for_model, notes
from mlimb_cli.cli.render.page import Page
from mlimb_cli.errors import UsageError, counted
from mlimb_cli.evaluation.metric_keys import LABEL_KEYS, METRICS
from mlimb_cli.formats.reading import Reading
from mlimb_cli.recipes.specs import from_flags
from mlimb_cli.recipes.steps import Recipe

if TYPE_CHECKING:
    from mlimb_cli.data.dataset import Dataset
    from mlimb_cli.evaluation.crossval import OutOfFold
    from mlimb_cli.evaluation.mistakes import Cells


class _Found(NamedTuple):
    title: str
    result: Any  # An Evaluation or a CrossValidation.
    data: "Dataset"
    cells: "Cells"  # With --cv, of the first repeat.
    seen_rows: int | None = None
    out_of_fold: "Sequence[OutOfFold]" = ()


def _trained(file: str, path: str, reading: Reading, allow_seen: bool, empty_labels: str) -> _Found:
    from mlimb_cli.evaluation.scoring import score_model
    from mlimb_cli.training.model_file import read_model

    model = read_model(path).with_encoder_at(reading.embed)
    data = load_for_model(file, reading, model.precedent)
    result, remarks, cells, seen_rows = score_model(model, data, allow_seen, empty_labels)
    notes(remarks, data.name)
    unused = set(data.schema.feature_names) - {own.name for own in model.learnt_attributes}
    data = replace(data, schema=replace(data.schema, ignored=frozenset(unused)))
    title = f"{model.method} on {data.name}, {counted(len(data), 'row')}"
    return _Found(title, result, data, cells, seen_rows)


def _predictions(file: str, path: str, reading: Reading, empty_labels: str) -> _Found:
    from mlimb_cli.evaluation.scoring import score_predictions
    from mlimb_cli.formats.prediction_reader import read_predictions

    data = load(file, reading)
    labels, decisions, scores, about = read_predictions(path, data)
    notes(about, path)
    exact = data.conventions.exact_text
    found = score_predictions(data, labels, decisions, scores, exact, empty_labels=empty_labels)
    notes(found.notes, data.name)
    title = f"{path} against {data.name}, {counted(len(data), 'row')}"
    return _Found(title, found.evaluation, data, found.cells)


def _cross_validated(
    file: str, recipe: Recipe, reading: Reading, empty_labels: str, **settings: Any
) -> _Found:
    import numpy as np

    from mlimb_cli.data.screening import unused_strings
    from mlimb_cli.evaluation.crossval import cross_validate
    from mlimb_cli.evaluation.folds import Divider, Splitting
    from mlimb_cli.evaluation.mistakes import Cells
    from mlimb_cli.training.fitting import forecasts

    splitting, data = Splitting.given(**settings), load(file, reading)
    instead = f"mlimb evaluate ORIGINAL --cv {splitting.cv} --resample {{method}}"
    divider = Divider(data.in_memory(), splitting, instead)
    notes([*unused_strings(divider.data), *divider.notes], data.name)
    notes(forecasts(data, recipe))
    result, held = cross_validate(divider, recipe, empty_labels)
    cells = Cells(
        data.label_names,
        data.labels,
        held[0].decisions,
        held[0].scores,
        np.arange(data.labels.width),
    )
    data = replace(data, schema=divider.data.schema)
    return _Found(f"{recipe} on {data.name}, {divider}", result, data, cells, out_of_fold=held)


def _save(found: _Found, path: str, id_names: tuple[str, ...]) -> None:
    import numpy as np

    from mlimb_cli.core.matrices import dense, stack
    from mlimb_cli.formats.predictions import row_identifiers
    from mlimb_cli.formats.saved_predictions import save_predictions
    from mlimb_cli.training.scale import refuse_too_large

    refuse_too_large(found.data, "--save-predictions")
    names, _, decisions, scores, predicted = found.cells
    ids, numbers = row_identifiers(found.data, id_names), {"row": np.arange(1, len(found.data) + 1)}
    if held := found.out_of_fold:
        repeats, rows = len(held), len(found.data)
        folds, decisions, scores = map(stack, zip(*held, strict=True))
        numbers = {"row": np.tile(numbers["row"], repeats), "fold": folds + 1}
        if repeats > 1:
            numbers["repeat"] = np.repeat(np.arange(1, repeats + 1), rows)
    assert scores is not None
    labels = [names[j] for j in predicted]
    decided, scored = dense(decisions[:, predicted]), dense(scores[:, predicted])
    save_predictions(path, ids, numbers, labels, decided, scored, found.data.schema.feature_names)


def _mistakes(found: _Found, count: int, id_names: tuple[str, ...]) -> list[Any]:
    from mlimb_cli.evaluation.mistakes import worst_mistakes
    from mlimb_cli.formats.predictions import row_identifiers

    if found.cells.scores is None:
        raise UsageError("--errors needs scores", "Write them with `mlimb predict --scores`.")
    return worst_mistakes(found.data, found.cells, count, row_identifiers(found.data, id_names))


@flags.command()
@click.argument("file", type=flags.FILE)
@click.option("--trained", type=flags.FILE, metavar="MODEL", help="Test this model on FILE.")
@click.option(
    "--predictions",
    type=flags.FILE,
    metavar="PATH",
    help="Score these decisions, scores or tags for FILE.",
)
@click.option(
    "--allow-seen", is_flag=True, help="Score FILE although many of its rows trained the model."
)
@flags.cv("Cross-validate on K folds, with the model and resampler options.")
@flags.repeats
@flags.folds
@flags.per_label
@click.option(
    "--all-metrics", is_flag=True, help="Also show ranking loss, coverage, MCC and others."
)
@flags.empty_labels
@click.option(
    "--errors", type=click.IntRange(1), metavar="N", help="List the N most confident mistakes."
)
@click.option(
    "--save-predictions",
    type=flags.FILE,
    metavar="PATH",
    help="Write each row's ids, decisions and scores; with --cv, from the fold that held it out.",
)
@click.option(
    "--id",
    "id_names",
    multiple=True,
    metavar="ATTRIBUTE",
    help="What names a row in those two. Repeatable. [default: its identifiers]",
)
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
    all_metrics: bool,
    empty_labels: str,
    errors: int | None,
    save_predictions: str | None,
    id_names: tuple[str, ...],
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
        raise UsageError("give exactly one of --trained MODEL, --cv K and --predictions PATH")
    if not splitting["cv"]:
        flags.refuse_given(
            {**splitting, **options, "group": reading.group}, "applies only with --cv"
        )
    if allow_seen and not trained:
        raise UsageError("--allow-seen applies only with --trained")
    if predictions:
        flags.refuse_given(
            {"embed": reading.embed, "save_predictions": save_predictions},
            "does not apply to --predictions",
        )
    if not (errors or save_predictions):
        flags.refuse_given({"id": id_names}, "applies only with --errors or --save-predictions")
    conditions = requirements.parse(require, METRICS, LABEL_KEYS)
    out.prepare(reading, [file, trained, predictions], save_predictions)
    if save_predictions:
        from mlimb_cli.formats.saved_predictions import saved_format

        saved_format(save_predictions)
    if trained is not None:
        found = _trained(file, trained, reading, allow_seen, empty_labels)
    elif predictions is not None:
        found = _predictions(
            file, predictions, replace(reading, for_learning=bool(errors)), empty_labels
        )
    else:
        found = _cross_validated(
            file, from_flags(options), reading, empty_labels, seed=seed, **splitting
        )

    from mlimb_cli.cli.render.model_views import evaluation_page, mistakes_page

    title, result, seen_rows = found.title, found.result, found.seen_rows
    listing = {"errors": _mistakes(found, errors, id_names)} if errors else {}
    if save_predictions:
        _save(found, save_predictions, id_names)

    def page() -> Page:
        first = evaluation_page(title, result, per_label, all_metrics, empty_labels == "skip")
        return first + (mistakes_page(listing["errors"]) if errors else [])

    spread = {f"{key}_std": value for key, value in getattr(result, "std", {}).items()}
    flat = {"file": file, "rows": result.rows, **result.metrics, **spread, "seen_rows": seen_rows}
    figures = result.metrics | requirements.label_figures(conditions, result.per_label)
    with requirements.enforced(conditions, [(file, figures)]):
        out.show(
            page,
            [{"file": file, **result._asdict(), "seen_rows": seen_rows, **listing}],
            listing.get("errors") or (result.per_label if per_label else [flat]),
            [("Error rates for each label", "error_rates", (title, result.per_label))],
        )
