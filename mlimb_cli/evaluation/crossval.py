"""Cross-validation. Resampling and preparation see only the training part of each fold."""

from functools import partial
from typing import NamedTuple

import numpy as np

from mlimb_cli import parallel, progress
from mlimb_cli.dataset import Dataset
from mlimb_cli.evaluation.folds import Splitting, parts_of, without_group
from mlimb_cli.evaluation.metrics import Evaluation, LabelScores, evaluate, mean_and_deviation
from mlimb_cli.matrices import Array
from mlimb_cli.models.model import fit
from mlimb_cli.recipe import Recipe, Step
from mlimb_cli.resampling.chain import resample


class Fold(NamedTuple):
    repeat: int
    number: int
    test: Array  # The rows that are scored.
    seed: int

    def training_part(self, data: Dataset, resamplers: tuple[Step, ...]) -> Dataset:
        kept = np.ones(len(data), bool)
        kept[self.test] = False
        return resample(data.take(kept), resamplers, self.seed)[0]

    def predict(self, data: Dataset, training: Dataset, step: Step) -> tuple[Array, Array]:
        return fit(training, step, self.seed).predict(data.take(self.test).usable_features())


class CrossValidation(NamedTuple):
    rows: int
    metrics: dict[str, float]  # The mean over folds.
    std: dict[str, float]
    folds: list[dict[str, float]]
    pooled: dict[str, float]  # Of all held-out predictions together; the mean over repeats.
    per_label: list[LabelScores]  # Likewise.


def folds_of(data: Dataset, splitting: Splitting) -> list[Fold]:
    seeds = np.random.default_rng(splitting.seed)
    return [
        Fold(repeat, number, np.flatnonzero(part == number), int(seeds.integers(1 << 31)))
        for repeat, part in enumerate(parts_of(data, [1] * splitting.cv, splitting))
        for number in range(splitting.cv)
    ]


def _run(data: Dataset, recipe: Recipe, fold: Fold) -> tuple[Fold, Array, Array, Evaluation]:
    decisions, scores = fold.predict(
        data, fold.training_part(data, recipe.resamplers), recipe.model
    )
    return fold, decisions, scores, evaluate(data.Y[fold.test], decisions, scores)


def cross_validate(data: Dataset, recipe: Recipe, splitting: Splitting) -> CrossValidation:
    folds = folds_of(data, splitting)
    data = without_group(data, splitting).in_memory()
    decisions = np.zeros((splitting.repeats, *data.Y.shape), bool)
    scores = np.zeros(decisions.shape)
    by_fold = {}
    with parallel.serial_blas():
        results = parallel.as_finished(partial(_run, data, recipe), folds, recipe.needs_processes)
        for fold, decided, scored, result in progress.track(
            results, "Cross-validating", len(folds)
        ):
            decisions[fold.repeat, fold.test], scores[fold.repeat, fold.test] = decided, scored
            by_fold[fold.repeat, fold.number] = result.metrics
    runs = [by_fold[key] for key in sorted(by_fold)]
    pooled = [
        evaluate(data.Y, *found, data.label_names) for found in zip(decisions, scores, strict=True)
    ]
    rates = np.mean([[label[3:] for label in repeat.per_label] for repeat in pooled], axis=0)
    per_label = [
        label._replace(fnr=fnr, fpr=fpr, f1=f1)
        for label, (fnr, fpr, f1) in zip(pooled[0].per_label, rates.tolist(), strict=True)
    ]
    together = mean_and_deviation([repeat.metrics for repeat in pooled])[0]
    return CrossValidation(len(data), *mean_and_deviation(runs), runs, together, per_label)
