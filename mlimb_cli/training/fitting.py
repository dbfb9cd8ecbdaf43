"""From a data set and a recipe to a model."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mlimb_cli.classifiers import many_labels
from mlimb_cli.classifiers.averaged import Averaged
from mlimb_cli.classifiers.fitted import FittedClassifier
from mlimb_cli.core import host, progress
from mlimb_cli.core.matrices import Array, Matrix
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.groups import groups_of, with_inferred_group
from mlimb_cli.data.interpolation import with_interpolation_found
from mlimb_cli.decisions.training_f1 import training_f1_cuts
from mlimb_cli.errors import InputError
from mlimb_cli.features.preparation import fit_preparation
from mlimb_cli.features.texts import fit_texts
from mlimb_cli.learners.task import Task
from mlimb_cli.recipes.outside import Outside
from mlimb_cli.recipes.steps import Recipe, Step
from mlimb_cli.training.familiarity import TrainingRows
from mlimb_cli.training.model import Model
from mlimb_cli.training.resampler_steps import Outcome, resample
from mlimb_cli.training.scale import (
    has_many_labels,
    refuse_too_large,
    uses_shortlists,
    weight_cells,
)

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
    useful = data.labels.known_in_rows > 0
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


def _deleted(data: Dataset) -> list[Dataset]:
    """Rows that can test a model. None if there are groups, since it has seen their relatives."""
    usable = (own if own.weights is None else own.take(own.weights > 0) for own in data.deleted)
    return [own for own in usable if len(own) and data.schema.group is None]


class _Fitter:
    """Prepares features by some rows, and fits the model of a step on those or on resamples."""

    def __init__(self, data: Dataset, step: Step) -> None:
        self._data, self._step = data, step
        x, features = data.usable_features(), data.schema.usable_attributes
        self._is_shortlisted = uses_shortlists(data, step)
        if not self._is_shortlisted:
            refuse_too_large(data, step, weight_cells(data, step))
        scaling = "embedding" if self._is_shortlisted and step.scaling != "none" else step.scaling
        self._preparation = fit_preparation(x, features, scaling, _relative_weights(data))
        self._table = self._preparation.transform(x)
        self._texts, self._layout = None, None
        if data.schema.text_names:
            self._texts, self._layout = fit_texts(self._table, data, step.scaling == "range")

    def _features(self, data: Dataset) -> Matrix:
        z = self._table if data is self._data else self._preparation.transform(data.X)
        return self._texts.beside(z, list(data.texts.values()), data.embedded) if self._texts else z

    def task(self, data: Dataset, seed: int) -> Task:
        z = self._features(data)
        weights, labels = _relative_weights(data), data.schema.label_names
        return Task(
            z, data.Y, weights, data.provenance, (seed,), groups_of(data), labels, self._layout
        )

    def classifier(self, data: Dataset, seed: int) -> FittedClassifier:
        options = {name: value for name, value in self._step.options.items() if name != "scale"}
        if self._is_shortlisted:
            rows, *gone = (
                many_labels.Rows(self._features(own), own.labels, _relative_weights(own))
                for own in (data, *_deleted(data))
            )
            return many_labels.fit(data, rows, gone, seed, self._step.name == "dmbrc", **options)
        task = replace(
            self.task(data, seed), deleted=lambda: [self.task(own, seed) for own in _deleted(data)]
        )
        return self._step.load()(task, **options)

    def model(self, classifier: FittedClassifier) -> Model:
        schema = self._data.schema
        return Model(
            str(self._step),
            schema.usable_attributes,
            schema.label_names,
            self._preparation,
            classifier,
            self._data.conventions,
            ancestry=np.array(schema.ancestry()) if schema.hierarchy else None,
            texts=self._texts,
        )


def fit(data: Dataset, step: Step, seed: int) -> Model:
    """Fit the model of one step on rows that are already resampled."""
    data = informative(data)
    with host.serial_blas:
        fitter = _Fitter(data, step)
        return fitter.model(fitter.classifier(data, seed))


def _is_cut_by_training_f1(step: Step) -> bool:
    return step.name == "br" and "threshold" not in step.given


def fit_ensemble(data: Dataset, recipe: Recipe, seed: int) -> Model:
    """A model after each of several resamples. Plain `br` is cut by training F1, as in EMLSOL."""
    data, step = informative(data), recipe.model
    if has_many_labels(data):
        raise InputError(
            "an ensemble cannot have so many labels", "Leave out --ensemble.", data.name
        )
    seeds = np.random.default_rng(seed).integers(1 << 31, size=recipe.ensemble).tolist()

    def member(own: int) -> FittedClassifier:
        return fitter.classifier(informative(resample(data, recipe.resamplers, own)[0]), own)

    with host.serial_blas:
        fitter = _Fitter(data, step)
        averaged = Averaged(tuple(progress.track(map(member, seeds), "Resamples", len(seeds))))
        if _is_cut_by_training_f1(step):
            task = fitter.task(data, seed)
            cuts = training_f1_cuts(averaged.predict(task.z)[1], task.holdout.y, task.weights)
            averaged = replace(averaged, thresholds=cuts)
    return fitter.model(averaged)


class Trained(NamedTuple):
    model: Model
    data: Dataset  # As it was fitted: resampled, and without the rows that teach nothing.
    outcomes: list[Outcome]  # Of the resamplers.
    notes: tuple[str, ...]  # What was found out about the data on the way.


def train(data: Dataset, recipe: Recipe, seed: int) -> Trained:
    """Find which rows belong together, resample, and fit. Any tuning must be done already."""
    assert recipe.tuning is None
    given, outcomes = data, list[Outcome]()
    data.usable_features()  # Parsed once, for all that follows.
    if data.provenance.undersampled and not data.deleted:
        note = (
            "rows were deleted from it, so held-out rates may be too good; --resample counts them"
        )
        data = replace(data, notes=(*data.notes, note))
    with host.serial_blas:
        data = with_inferred_group(with_interpolation_found(data))
        memory = TrainingRows.of(informative(data))
        if recipe.ensemble > 1:
            model = fit_ensemble(data, recipe, seed)
        else:
            data, outcomes = resample(data, recipe.resamplers, seed)
            model = fit(data, recipe.model, seed)
    model = replace(model, method=str(recipe), training_rows=memory)
    return Trained(model, informative(data), outcomes, data.notes[len(given.notes) :])


def forecasts(data: Dataset, recipe: Recipe) -> Iterator[str]:
    """What the user should hear before training starts."""
    step = recipe.model
    forecast = getattr(step.method.module(), "forecast", None)
    named = {"outside": step.name} if isinstance(step.name, Outside) else {}
    if forecast and (warning := forecast(data, **step.options, **named)):
        yield warning
    elif has_many_labels(data) and not uses_shortlists(data, step):
        yield (
            f"on {data.labels.width:,} labels, {step} may take hours; the default model and "
            "plain br are made for so many"
        )
    if recipe.ensemble > 1 and _is_cut_by_training_f1(step):
        yield "an ensemble of plain br is cut for F1, so its like is br with threshold=f1"
