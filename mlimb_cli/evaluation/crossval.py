"""Cross-validation of one recipe, for `evaluate --cv`."""

from typing import NamedTuple

import numpy as np

from mlimb_cli.core import progress
from mlimb_cli.core.matrices import Array, Matrix, stack
from mlimb_cli.evaluation.engine import Batch, Fold, Run, folds_of, run_locally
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
    """For each row, in one repeat."""

    fold: Array
    decisions: Matrix
    scores: Matrix


def _joined(parts: list[tuple[Fold, Run]]) -> OutOfFold:
    order = np.argsort(np.concatenate([fold.test for fold, _ in parts]))
    numbers = np.concatenate([np.full(len(fold.test), fold.number) for fold, _ in parts])
    predictions = zip(*(run.predictions or () for _, run in parts), strict=True)
    decisions, scores = (stack(own)[order] for own in predictions)
    return OutOfFold(numbers[order], decisions, scores)


def _mean_per_label(repeats: list[Evaluation]) -> list[LabelScores]:
    """Each label's rates, averaged over the repeats. Its name and counts are the same in all."""
    rates = np.mean([[label[3:] for label in repeat.per_label] for repeat in repeats], axis=0)
    pairs = zip(repeats[0].per_label, rates.tolist(), strict=True)
    return [LabelScores._make([*label[:3], *means]) for label, means in pairs]


def cross_validate(
    divider: Divider, recipe: Recipe, empty_labels: str = "skip"
) -> tuple[CrossValidation, list[OutOfFold]]:
    """Raises the error of any fold that fails."""
    folds = {f"{fold.repeat} {fold.number}": fold for fold in folds_of(divider)}
    data, recipe = divider.data.in_memory(), recipe.tuned_by(None, empty_labels)
    for outside in recipe.outsiders:
        outside.load()
    batches = [Batch(0, fold, {key: recipe}, True, empty_labels) for key, fold in folds.items()]

    runs = {}
    for (run,) in progress.track(run_locally([data], batches), "Cross-validating", len(folds)):
        if run.error:
            raise run.error
        runs[run.key] = run
    by_fold = [metrics for key in folds if (metrics := runs[key].metrics)]
    held = [
        _joined([(fold, runs[key]) for key, fold in folds.items() if fold.repeat == repeat])
        for repeat in range(divider.splitting.repeats)
    ]
    repeats = [evaluate(data.labels, *own[1:], data.label_names, empty_labels) for own in held]
    pooled, _ = mean_and_deviation([repeat.metrics for repeat in repeats])
    mean, deviation = mean_and_deviation(by_fold)
    specs = [spec for key in folds if (spec := runs[key].chosen)]
    found = CrossValidation(
        len(data), mean, deviation, by_fold, pooled, _mean_per_label(repeats), specs
    )
    return found, held
