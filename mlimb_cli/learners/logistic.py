"""Logistic regression with scikit-learn's objective, in which C is 1 / `strength`."""

import threading
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, spans
from mlimb_cli.learners.learner import Learner, fit_each
from mlimb_cli.learners.newton import Design, fit_l2
from mlimb_cli.learners.scorers import Linear, Scorer, Sigmoid, certain_log_odds, side_by_side
from mlimb_cli.learners.task import Task

_LIBLINEAR = threading.Lock()  # Its random state is a global: scikit-learn/scikit-learn#8410.


@dataclass(frozen=True)
class Logistic(Learner):
    penalty: str
    strength: float

    targets_at_once: ClassVar[int] = 16

    def fit(self, task: Task) -> Scorer:
        count = task.y.shape[1]
        log_odds = side_by_side(self._log_odds(task, np.full(count, task.z.shape[1])))
        return Sigmoid.of(log_odds, count)

    def fit_nested(self, task: Task, visible: Array) -> Sequence[Scorer]:
        if self.penalty == "l1":
            return super().fit_nested(task, visible)
        # The L2 solver can hide features from a target, so all targets share one matrix.
        batches = self._log_odds(task, visible)
        columns = ((batch, k) for batch in batches for k in range(len(batch.bias)))
        return [
            Sigmoid.of(Linear(batch.weights[:width, [k]], batch.bias[[k]]), 1)
            for (batch, k), width in zip(columns, visible, strict=True)
        ]

    def _log_odds(self, task: Task, visible: Array) -> list[Linear]:
        """A scorer for each batch of targets."""
        design = Design(task.z, len(visible)) if self.penalty == "l2" else None

        def fit_batch(span: slice) -> Linear:
            y = task.y[:, span]
            weights = self.cell_weights(task, y)
            if design is None:
                return _fit_l1(task.z, y == 1, weights, self.strength, task.seed())
            return fit_l2(design, y == 1, weights, self.strength, visible[span])

        return fit_each(fit_batch, list(spans(len(visible), 1, self.targets_at_once)))


def _l1_model(strength: float, seed: int) -> Any:
    from sklearn import __version__
    from sklearn.linear_model import LogisticRegression

    version = tuple(map(int, __version__.split(".")[:2]))
    if version >= (1, 10):  # It deprecates C and liblinear.
        return LogisticRegression(alpha=strength, l1_ratio=1, random_state=seed)
    penalty = {"l1_ratio": 1} if version >= (1, 8) else {"penalty": "l1"}
    # liblinear penalises the intercept too. Scaled so, that costs it no more than one row does.
    return LogisticRegression(
        C=1 / strength,
        solver="liblinear",
        intercept_scaling=max(1, strength),
        random_state=seed,
        **penalty,
    )


def _fit_l1(z: Matrix, targets: Array, weights: Array, strength: float, seed: int) -> Linear:
    """One scikit-learn fit for each column of `targets`."""
    from sklearn.exceptions import ConvergenceWarning

    model = _l1_model(strength, seed)
    slopes, bias = np.zeros((z.shape[1], targets.shape[1]), np.float32), np.zeros(targets.shape[1])
    for j, (target, weight) in enumerate(zip(targets.T, weights.T, strict=True)):
        rows = np.flatnonzero(weight)
        if target[rows].all() or not target[rows].any():
            bias[j] = certain_log_odds(target[rows].any())
            continue
        with _LIBLINEAR, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(z if len(rows) == len(target) else z[rows], target[rows], weight[rows])
        slopes[:, j], bias[j] = model.coef_[0], model.intercept_[0]
    return Linear(slopes, bias)
