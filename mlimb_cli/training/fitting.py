"""From a data set and a recipe to a model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mlimb_cli.core import host
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.errors import InputError
from mlimb_cli.features.preparation import fit_preparation
from mlimb_cli.learners.task import Task
from mlimb_cli.recipes.specs import Recipe, Step
from mlimb_cli.training.model import Model
from mlimb_cli.training.resampler_steps import Outcome, resample


def _informative(data: Dataset) -> Dataset:
    """Without the rows that can teach nothing: those of weight 0, or with no known label."""
    if data.provenance.stale:
        raise InputError(
            "rows were added or removed since it was resampled, so its header no longer says "
            "which are copies or synthetic",
            "Edit the original file and resample it again.",
            data.name,
        )
    useful = (data.Y != UNKNOWN).any(axis=1)
    if data.weights is not None:
        if not data.weights.any():
            raise InputError("every row's weight is zero", "Give some rows weight.", data.name)
        useful &= data.weights > 0
    if not useful.any():
        raise InputError("no row has a known label", "Train on labelled rows.", data.name)
    return data if useful.all() else data.take(useful)


def fit(data: Dataset, step: Step, seed: int) -> Model:
    """Fit the model of one step on rows that are already resampled."""
    data = _informative(data)
    x, features = data.usable_features(), data.schema.usable_attributes
    weights = np.ones(len(data)) if data.weights is None else data.weights
    options = {name: value for name, value in step.options.items() if name != "scale"}
    with host.serial_blas:
        preparation = fit_preparation(x, features, step.scaling, weights)
        task = Task(preparation.transform(x), data.Y, weights, data.provenance, (seed,))
        classifier = step.method.load()(task, **options)
    labels = data.schema.label_names
    return Model(str(step), features, labels, preparation, classifier, data.source.conventions)


def train(data: Dataset, recipe: Recipe, seed: int) -> tuple[Model, list[Outcome]]:
    """Resample, then fit. Gives the model, and what each resampler did."""
    data, outcomes = resample(data, recipe.resamplers, seed)
    return replace(fit(data, recipe.model, seed), method=str(recipe)), outcomes


def forecasts(data: Dataset, step: Step) -> Iterator[str]:
    """What the user should hear before training starts."""
    forecast = getattr(step.method.module(), "forecast", None)
    if forecast and (warning := forecast(data, **step.options)):
        yield warning
