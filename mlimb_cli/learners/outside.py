"""Any scikit-learn classifier as a base. Its scorer holds the objects, so no file can store it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, dense, for_foreign_code
from mlimb_cli.errors import MlimbError, shown
from mlimb_cli.learners.learner import Learner
from mlimb_cli.learners.scorers import Scorer
from mlimb_cli.learners.task import Task
from mlimb_cli.recipes.outside import Outside

_MOST_REPEATS = 10


def _takes_sparse(estimator: Any) -> bool:
    try:
        return bool(estimator.__sklearn_tags__().input_tags.sparse)
    except AttributeError:
        return False


class Fitted:
    """An outside estimator after `fit`."""

    def __init__(self, outside: Outside, seed: int, z: Matrix, y: Array, weights: Array) -> None:
        self._outside, self._seed, self._targets = outside, seed, 1 if y.ndim == 1 else y.shape[1]
        with outside.running(seed):
            self._estimator = outside.fresh(seed)
            extra = {}
            if np.ptp(weights) > 0 and self._takes_weights():
                extra["sample_weight"] = weights / weights.mean()
            elif np.ptp(weights) > 0:
                rows = self._repeated_rows(weights)
                z, y = z[rows], y[rows]
            self._estimator.fit(self._input(z), y.astype(np.int64), **extra)

    def _takes_weights(self) -> bool:
        parameters = inspect.signature(self._estimator.fit).parameters.values()
        return any(p.name == "sample_weight" or p.kind == p.VAR_KEYWORD for p in parameters)

    def _repeated_rows(self, weights: Array) -> Array:
        """Small whole weights, such as a bootstrap's, are numbers of rows."""
        if (weights % 1).any() or weights.mean() > _MOST_REPEATS:
            raise MlimbError(
                f"{shown(self._outside)} takes no sample_weight, but rows have weights"
            )
        return np.repeat(np.arange(len(weights)), weights.astype(int))

    def _input(self, z: Matrix) -> Matrix:
        return for_foreign_code(z, _takes_sparse(self._estimator))

    def _called(self, method: str, z: Matrix) -> Array:
        """Its answer as rows by targets."""
        with self._outside.running(self._seed):
            found = getattr(self._estimator, method)(self._input(z))
            if isinstance(found, list) and np.ndim(found[0]) == 2:  # Both classes of each target.
                found = np.column_stack([own[:, -1] for own in found])
            found = np.asarray(dense(found) if hasattr(found, "toarray") else found, float)
        if self._targets == 1 and found.shape in ((z.shape[0],), (z.shape[0], 2)):
            found = found.reshape(z.shape[0], -1)[:, -1:]
        if found.shape != (z.shape[0], self._targets) or np.isnan(found).any():
            raise MlimbError(
                f"{method} of {shown(self._outside)} gave NaN, or the shape {found.shape}",
                f"It should give {z.shape[0]:,} rows of {self._targets:,} numbers.",
            )
        return found

    def decisions(self, z: Matrix) -> Array:
        found = self._called("predict", z)
        if not np.isin(found, (0, 1)).all():
            raise MlimbError(f"predict of {shown(self._outside)} gave more than 0 and 1")
        return found == 1

    def scores(self, z: Matrix) -> Array:
        """From 0 to 1. A margin keeps its order, with 0 at one half."""
        if hasattr(self._estimator, "predict_proba"):
            found = self._called("predict_proba", z)
            if (np.abs(found - 0.5) > 0.5 + 1e-6).any():
                raise MlimbError(f"predict_proba of {shown(self._outside)} left the range 0 to 1")
            return found.clip(0, 1)
        if hasattr(self._estimator, "decision_function"):
            return 0.5 + np.arctan(self._called("decision_function", z)) / np.pi
        return self.decisions(z).astype(float)


@dataclass(frozen=True, eq=False)
class EachTarget(Scorer):
    parts: tuple[Fitted | float, ...]  # A number for a target with one class.

    def _columns(self, ask: Callable[[Fitted, Matrix], Array], z: Matrix) -> Array:
        found = np.empty((z.shape[0], len(self.parts)))
        for j, part in enumerate(self.parts):
            found[:, j] = ask(part, z)[:, 0] if isinstance(part, Fitted) else part
        return found

    def scores(self, z: Matrix) -> Array:
        return self._columns(Fitted.scores, z)

    def own_decisions(self, z: Matrix) -> Array:
        return self._columns(Fitted.decisions, z) == 1


@dataclass(frozen=True)
class OutsideBase(Learner):
    outside: Outside

    def fit(self, task: Task) -> EachTarget:
        def fit_target(j: int) -> Fitted | float:
            weights = self.cell_weights(task, task.y[:, [j]])[:, 0]
            rows = np.flatnonzero(weights)
            positive = task.y[rows, j] == 1
            if positive.all() or not positive.any():
                return float(positive.any())
            return Fitted(self.outside, task.seed(j), task.z[rows], positive, weights[rows])

        return EachTarget(tuple(map(fit_target, range(task.y.shape[1]))))
