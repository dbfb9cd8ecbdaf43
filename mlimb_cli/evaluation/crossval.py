"""Cross-validation of one recipe, for `evaluate --cv`."""

from typing import NamedTuple

import numpy as np

from mlimb_cli.core import progress
from mlimb_cli.evaluation.engine import Batch, folds_of, run_locally
from mlimb_cli.evaluation.folds import Divider
from mlimb_cli.evaluation.metrics import Evaluation, LabelScores, evaluate, mean_and_deviation
from mlimb_cli.recipes.specs import Recipe


class CrossValidation(NamedTuple):
    rows: int
    metrics: dict[str, float]  # The mean over folds.
    std: dict[str, float]
    folds: list[dict[str, float]]
    pooled: dict[str, float]  # Of all held-out predictions together; the mean over repeats.
    per_label: list[LabelScores]  # Likewise.


def _mean_per_label(repeats: list[Evaluation]) -> list[LabelScores]:
    """Each label's rates, averaged over the repeats. Its name and counts are the same in all."""
    rates = np.mean([[label[3:] for label in repeat.per_label] for repeat in repeats], axis=0)
    pairs = zip(repeats[0].per_label, rates.tolist(), strict=True)
    return [LabelScores._make([*label[:3], *means]) for label, means in pairs]


def cross_validate(divider: Divider, recipe: Recipe) -> CrossValidation:
    """Raises the error of any fold that fails."""
    folds = {f"{fold.repeat} {fold.number}": fold for fold in folds_of(divider)}
    data = divider.data.in_memory()
    batches = [Batch(0, fold, {key: recipe}, keep_predictions=True) for key, fold in folds.items()]

    decisions = np.zeros((divider.splitting.repeats, *data.Y.shape), bool)
    scores = np.zeros(decisions.shape)
    metrics = {}
    for (run,) in progress.track(run_locally([data], batches), "Cross-validating", len(folds)):
        if run.error:
            raise run.error
        assert run.metrics and run.predictions
        fold, metrics[run.key] = folds[run.key], run.metrics
        decisions[fold.repeat, fold.test], scores[fold.repeat, fold.test] = run.predictions

    by_fold = [metrics[key] for key in folds]
    repeats = [
        evaluate(data.Y, *found, data.label_names) for found in zip(decisions, scores, strict=True)
    ]
    pooled, _ = mean_and_deviation([repeat.metrics for repeat in repeats])
    mean, deviation = mean_and_deviation(by_fold)
    return CrossValidation(len(data), mean, deviation, by_fold, pooled, _mean_per_label(repeats))
