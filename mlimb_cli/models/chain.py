"""Classifier chains (Read, Pfahringer, Holmes and Frank 2011), in the order of the header."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mlimb_cli.matrices import Array, Matrix, stack
from mlimb_cli.models.base import Base, fit_all
from mlimb_cli.models.scorers import Linear, Rule, Scorer, Sigmoid
from mlimb_cli.models.task import Task
from mlimb_cli.stored import require


def _extended(z: Matrix, earlier: Array) -> Matrix:
    return stack([z, earlier.astype(float)], axis=1)


@dataclass(frozen=True, eq=False)
class Chain(Rule, kind="chain"):
    links: tuple[Scorer, ...]

    def check(self, inputs: int) -> int:
        require(*(link.check(inputs + j) == 1 for j, link in enumerate(self.links)))
        return len(self.links)

    def predict(self, z: Matrix) -> tuple[Array, Array]:
        scores = np.zeros((z.shape[0], len(self.links)))
        for j, link in enumerate(self.links):
            scores[:, j] = link.scores(_extended(z, scores[:, :j] > 0.5))[:, 0]
        return scores > 0.5, scores


def fit(task: Task, **options: Any) -> Chain:
    base, count = Base(**options), task.y.shape[1]

    if base.base == "logistic" and base.penalty == "l2":
        # All links share one matrix, of which each sees only the labels before its own.
        visible = task.z.shape[1] + np.arange(count)
        fits = base.log_odds(replace(task, z=_extended(task.z, task.y == 1)), visible)
        columns = ((fit, k) for fit in fits for k in range(len(fit.bias)))
        links = (
            Linear(fit.weights[:seen, [k]], fit.bias[[k]])
            for (fit, k), seen in zip(columns, visible, strict=True)
        )
        return Chain(tuple(Sigmoid(linear, np.ones(1), np.zeros(1)) for linear in links))

    def link(j: int) -> Scorer:
        z = _extended(task.z, task.y[:, :j] == 1)
        return base.binary(replace(task.part(j, task.y[:, j : j + 1]), z=z))

    return Chain(tuple(fit_all(link, range(count))))
