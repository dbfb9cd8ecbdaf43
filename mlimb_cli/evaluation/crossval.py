"""Cross-validation of one recipe, for `evaluate --cv`."""

from typing import NamedTuple

import numpy as np

from mlimb_cli.core import progress
from mlimb_cli.core.matrices import Array
from mlimb_cli.evaluation.engine import Batch, folds_of, run_locally
from mlimb_cli.evaluation.folds import Divider
from mlimb_cli.evaluation.metrics import Evaluation, LabelScores, evaluate, mean_and_deviation
from mlimb_cli.recipes.steps import Recipe


class CrossValidation(NamedTuple):
    rows: int
    metrics: dict[str, float]  # The mean over folds.
    std: dict[str, float]
    folds: list[dict[str, float]]
    pooled: dict[str, float]  # Of all held-out predictions together; the mean over repeats.
    per_label: list[LabelScores]  # Likewise.
    chosen: list[str]  # In each fold, if settings were tuned.


class OutOfFold(NamedTuple):
    """The first axis is the repeat, and the second the row."""

    fold: Array
    decisions: Array
    scores: Array


def _mean_per_label(repeats: list[Evaluation]) -> list[LabelScores]:
    """Each label's rates, averaged over the repeats. Its name and counts are the same in all."""
    rates = np.mean([[label[3:] for label in repeat.per_label] for repeat in repeats], axis=0)
    pairs = zip(repeats[0].per_label, rates.tolist(), strict=True)
    return [LabelScores._make([*label[:3], *means]) for label, means in pairs]


def cross_validate(
    divider: Divider, recipe: Recipe, empty_labels: str = "skip"
) -> tuple[CrossValidation, OutOfFold]:
    """Raises the error of any fold that fails."""
    folds = {f"{fold.repeat} {fold.number}": fold for fold in folds_of(divider)}
    data, recipe = divider.data.in_memory(), recipe.tuned_by(None, empty_labels)
    for outside in recipe.outsiders:
        outside.load()
    batches = [Batch(0, fold, {key: recipe}, True, empty_labels) for key, fold in folds.items()]

    decisions = np.zeros((divider.splitting.repeats, *data.Y.shape), bool)
    scores = np.zeros(decisions.shape)
    numbers, metrics, chosen = np.zeros(decisions.shape[:2], int), {}, {}
    for (run,) in progress.track(run_locally([data], batches), "Cross-validating", len(folds)):
        if run.error:
            raise run.error
        assert run.metrics and run.predictions
        fold, metrics[run.key] = folds[run.key], run.metrics
        decisions[fold.repeat, fold.test], scores[fold.repeat, fold.test] = run.predictions
        numbers[fold.repeat, fold.test], chosen[run.key] = fold.number, run.chosen

    by_fold = [metrics[key] for key in folds]
    repeats = [
        evaluate(data.Y, *found, data.label_names, empty_labels)
        for found in zip(decisions, scores, strict=True)
    ]
    pooled, _ = mean_and_deviation([repeat.metrics for repeat in repeats])
    mean, deviation = mean_and_deviation(by_fold)
    specs = list(filter(None, map(chosen.get, folds)))
    found = CrossValidation(
        len(data), mean, deviation, by_fold, pooled, _mean_per_label(repeats), specs
    )
    return found, OutOfFold(numbers, decisions, scores)
