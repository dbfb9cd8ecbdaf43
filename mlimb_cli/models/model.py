"""A trained model: the attributes that it expects, its preparation, and its rule."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mlimb_cli import parallel
from mlimb_cli.dataset import Dataset
from mlimb_cli.errors import InputError
from mlimb_cli.labels import UNKNOWN
from mlimb_cli.matrices import Array, Matrix, row_width, spans
from mlimb_cli.models.scorers import Rule
from mlimb_cli.models.task import Task
from mlimb_cli.preparation import Preparation, fit_preparation
from mlimb_cli.recipe import Recipe, Step
from mlimb_cli.resampling.chain import Outcome, resample
from mlimb_cli.schema import Attribute


@dataclass(frozen=True, eq=False)
class Model:
    method: str  # The SPEC that it was trained with.
    features: tuple[Attribute, ...]
    labels: tuple[str, ...]
    preparation: Preparation
    rule: Rule
    conventions: Mapping[str, Any] = field(default_factory=dict)

    def predict(self, x: Matrix) -> tuple[Array, Array]:
        """Decisions and scores for features that are already in the model's order and coding."""

        def block(span: slice) -> tuple[Array, Array]:
            return self.rule.predict(self.preparation.transform(x[span]))

        decisions = np.empty((x.shape[0], len(self.labels)), bool)
        scores = np.empty(decisions.shape)
        blocks = list(spans(x.shape[0], row_width(x) + 8 * len(self.labels)))
        with parallel.serial_blas():
            for span, found in zip(blocks, parallel.imap(block, blocks), strict=True):
                decisions[span], scores[span] = found
        return decisions, scores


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
    with parallel.serial_blas():
        preparation = fit_preparation(x, features, step.scaling, weights)
        task = Task(preparation.transform(x), data.Y, weights, data.provenance, (seed,))
        rule = step.method.function()(task, **options)
    return Model(
        str(step), features, data.schema.label_names, preparation, rule, data.source.conventions
    )


def train(data: Dataset, recipe: Recipe, seed: int) -> tuple[Model, list[Outcome]]:
    data, outcomes = resample(data, recipe.resamplers, seed)
    return replace(fit(data, recipe.model, seed), method=str(recipe)), outcomes


def forecasts(data: Dataset, step: Step) -> Iterator[str]:
    """What the user should hear before training starts."""
    forecast = getattr(step.method.module(), "forecast", None)
    if warning := forecast and forecast(data, **step.options):
        yield warning
