"""The one place where recipes are trained and scored on folds.

Resampling and preparation see only the training part of a fold. `crossval` summarises one recipe's
runs, and `study` stores and compares those of many.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from mlimb_cli.core import host, parallel, progress
from mlimb_cli.core.matrices import Array
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import MlimbError
from mlimb_cli.evaluation.folds import Divider, Splitting
from mlimb_cli.evaluation.metric_keys import METRICS
from mlimb_cli.evaluation.metrics import evaluate, mean_and_deviation
from mlimb_cli.recipes.steps import Recipe
from mlimb_cli.training.adjusting import recut
from mlimb_cli.training.fitting import fit, fit_ensemble
from mlimb_cli.training.model import Model
from mlimb_cli.training.resampler_steps import resample

_INNER_FOLDS = 3


class Fold(NamedTuple):
    repeat: int
    number: int
    test: Array  # The rows that are scored.
    seed: int


class Batch(NamedTuple):
    """The recipes to run on one fold of one data set. Several have the same resamplers."""

    dataset: int
    fold: Fold
    recipes: dict[str, Recipe]  # By a key of the caller's.
    keep_predictions: bool = False
    empty_labels: str = "skip"


class Run(NamedTuple):
    """One recipe on one fold. It has either `metrics` or an `error`."""

    key: str
    metrics: dict[str, float] | None = None
    seconds: float = 0.0
    predictions: tuple[Array, Array] | None = None  # Decisions and scores, if they were kept.
    error: MlimbError | MemoryError | None = None
    chosen: str | None = None  # The SPEC that tuning chose.


# Runs the batches somewhere, and yields each one's runs as soon as they exist.
Runner = Callable[[Sequence[Dataset], list[Batch]], Iterator[list[Run]]]


def folds_of(divider: Divider) -> list[Fold]:
    """Every fold of every repeat, each with a seed of its own."""
    splitting = divider.splitting
    seeds = np.random.default_rng(splitting.seed)
    parts = (divider.parts([1] * splitting.cv, repeat) for repeat in range(splitting.repeats))
    return [
        Fold(repeat, number, np.flatnonzero(part == number), int(seeds.integers(1 << 31)))
        for repeat, part in enumerate(parts)
        for number in range(splitting.cv)
    ]


def failed(key: str, error: Exception) -> Run:
    """The error is kept in a form that can be sent between processes."""
    if isinstance(error, MlimbError):
        return Run(key, error=error)
    if isinstance(error, MemoryError):
        return Run(key, error=MemoryError("out of memory"))
    return Run(key, error=MlimbError(f"{type(error).__name__}: {error}"))


def sharing_resamples(recipes: dict[str, Recipe]) -> list[dict[str, Recipe]]:
    """The recipes in groups that can be one batch each."""
    groups: dict[str, dict[str, Recipe]] = {}
    for key, recipe in recipes.items():
        shares = recipe.resamples_once and (recipe.resamplers or recipe.model.uses_the_plain_blend)
        groups.setdefault(repr(recipe.settings()[:-1]) if shares else key, {})[key] = recipe
    return list(groups.values())


def tuned(data: Dataset, recipe: Recipe, seed: int) -> Recipe:
    """Its best candidate by cross-validation on `data`, and the first of equally good ones."""
    if recipe.tuning is None:
        return recipe
    _, candidates, metric, empty_labels = recipe.tuning
    instead = "choose the settings on it, and resample with --resample {method}"
    divider = Divider(data.in_memory(), Splitting(_INNER_FOLDS, seed=seed), instead)
    by_key = {str(number): own for number, own in enumerate(candidates)}
    batches = [
        Batch(0, fold, own, empty_labels=empty_labels)
        for fold in folds_of(divider)
        for own in sharing_resamples(by_key)
    ]
    found: dict[str, list[dict[str, float]]] = {key: [] for key in by_key}
    with host.serial_blas:
        finished = parallel.imap(partial(run_batch, divider.data), batches)
        for run in chain.from_iterable(progress.track(finished, "Tuning", len(batches))):
            if run.error:
                raise run.error
            found[run.key] += [run.metrics] if run.metrics else []
    scores = np.array([mean_and_deviation(own)[0][metric] for own in found.values()])
    losses = scores if METRICS[metric][1] else -scores
    return candidates[np.nan_to_num(losses, nan=np.inf).argmin()]


def _fit_whole(training: Dataset, recipe: Recipe, seed: int) -> Model:
    if recipe.ensemble > 1:
        return fit_ensemble(training, recipe, seed)
    return fit(resample(training, recipe.resamplers, seed)[0], recipe.model, seed)


def run_batch(data: Dataset, batch: Batch) -> list[Run]:
    """Resample once, then fit and score each recipe. One that fails loses no other."""
    fold, start = batch.fold, time.perf_counter()
    is_training = np.ones(len(data), bool)
    is_training[fold.test] = False
    training, first = data.take(is_training), next(iter(batch.recipes.values()))
    try:
        if first.resamples_once:
            training, _ = resample(training, first.resamplers, fold.seed)
    except Exception as error:
        return [failed(key, error) for key in batch.recipes]
    test, resampling_seconds = data.take(fold.test), time.perf_counter() - start

    blend: list[tuple[Model, float]] = []  # Once it is fitted, with the seconds that it took.

    def run(key: str, recipe: Recipe) -> Run:
        start, step, chosen = time.perf_counter(), recipe.model, None
        try:
            if not recipe.resamples_once:
                best = tuned(training, recipe, fold.seed)
                model, chosen = _fit_whole(training, best, fold.seed), recipe.tuning and str(best)
            elif blend and step.uses_the_plain_blend:
                model, start = recut(blend[0][0], step), start - blend[0][1]
            else:
                model = fit(training, step, fold.seed)
                if step.uses_the_plain_blend:
                    blend.append((model, time.perf_counter() - start))
            texts = list(test.texts.values())
            predictions = model.predict(test.usable_features(), texts, test.embedded)
            seconds = resampling_seconds + time.perf_counter() - start
            metrics = evaluate(test.labels, *predictions, empty_labels=batch.empty_labels).metrics
        except Exception as error:
            return failed(key, error)
        kept = predictions if batch.keep_predictions else None
        return Run(key, metrics, seconds, kept, chosen=chosen)

    return [run(key, recipe) for key, recipe in batch.recipes.items()]


def _run_pair(pair: tuple[Dataset, Batch]) -> list[Run]:
    return run_batch(*pair)


def run_locally(datasets: Sequence[Dataset], batches: list[Batch]) -> Iterator[list[Run]]:
    """The `Runner` for this machine. The data sets must be in memory."""
    processes = any(r.needs_processes for batch in batches for r in batch.recipes.values())
    pairs = [(datasets[batch.dataset], batch) for batch in batches]
    with host.serial_blas:
        yield from parallel.as_finished(_run_pair, pairs, processes)
