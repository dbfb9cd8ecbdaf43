"""From a data set and a recipe to a model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlimb_cli.core import host
from mlimb_cli.core.matrices import Array
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.groups import groups_of, with_inferred_group
from mlimb_cli.data.interpolation import with_interpolation_found
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.errors import InputError
from mlimb_cli.features.preparation import fit_preparation
from mlimb_cli.features.texts import fit_texts
from mlimb_cli.learners.task import Task
from mlimb_cli.recipes.specs import Recipe, Step
from mlimb_cli.training.familiarity import TrainingRows
from mlimb_cli.training.model import Model
from mlimb_cli.training.resampler_steps import Outcome, resample

_MOST_ROWS_IN_ONE = 1e6


def informative(data: Dataset) -> Dataset:
    """Without the rows that can teach nothing: those of weight 0, or with no known label."""
    if data.provenance.stale:
        raise InputError(
            "it was rewritten since it was resampled, so its header no longer says which "
            "rows are copies or synthetic",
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


def _relative_weights(data: Dataset) -> Array:
    """Only the ratios of the weights count. Whole multiples of the least are numbers of rows."""
    if data.weights is None:
        return np.ones(len(data))
    multiples = data.weights / data.weights.min()
    if multiples.max() <= _MOST_ROWS_IN_ONE and np.allclose(multiples, multiples.round(), 1e-9):
        return multiples.round()
    # Rounded, so that the last bits, which depend on the scale, break no ties.
    return (data.weights / data.weights.mean()).astype(np.float32).astype(float)


def fit(data: Dataset, step: Step, seed: int) -> Model:
    """Fit the model of one step on rows that are already resampled."""
    data = informative(data)
    x, features = data.usable_features(), data.schema.usable_attributes
    weights = _relative_weights(data)
    options = {name: value for name, value in step.options.items() if name != "scale"}
    with host.serial_blas:
        preparation = fit_preparation(x, features, step.scaling, weights)
        z, texts, layout = preparation.transform(x), None, None
        if data.schema.text_names:
            texts, layout = fit_texts(z, data, step.scaling == "range")
            z = texts.beside(z, list(data.texts.values()), data.embedded)
        labels = data.schema.label_names
        task = Task(z, data.Y, weights, data.provenance, (seed,), groups_of(data), labels, layout)
        classifier = step.method.load()(task, **options)
    ancestry = np.array(data.schema.ancestry()) if data.schema.hierarchy else None
    return Model(
        str(step),
        features,
        labels,
        preparation,
        classifier,
        data.conventions,
        None,
        ancestry,
        texts,
    )


class Trained(NamedTuple):
    model: Model
    data: Dataset  # As it was fitted: resampled, and without the rows that teach nothing.
    outcomes: list[Outcome]  # Of the resamplers.
    notes: tuple[str, ...]  # What was found out about the data on the way.


def train(data: Dataset, recipe: Recipe, seed: int) -> Trained:
    """Find which rows belong together, resample, and fit."""
    given = data
    data.usable_features()  # Parsed once, for all that follows.
    with host.serial_blas:
        data = with_inferred_group(with_interpolation_found(data))
        memory = TrainingRows.of(informative(data))
        data, outcomes = resample(data, recipe.resamplers, seed)
    model = replace(fit(data, recipe.model, seed), method=str(recipe), training_rows=memory)
    return Trained(model, informative(data), outcomes, data.notes[len(given.notes) :])


def forecasts(data: Dataset, step: Step) -> Iterator[str]:
    """What the user should hear before training starts."""
    forecast = getattr(step.method.module(), "forecast", None)
    if forecast and (warning := forecast(data, **step.options)):
        yield warning
