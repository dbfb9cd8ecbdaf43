"""Linear ridge for many rows and many features, where no decomposition is affordable."""

import numpy as np

from mlimb_cli.core import parallel
from mlimb_cli.core.conjugate_gradients import conjugate_gradients
from mlimb_cli.core.matrices import Array, spans
from mlimb_cli.learners.scorers import Linear
from mlimb_cli.learners.targets import Targets
from mlimb_cli.learners.task import Task
from mlimb_cli.learners.validation import FOLDS, Validated, by_folds

_PENALTIES = 0.3, 1, 3, 10, 100  # For rows of about unit length.
_LABELS_AT_ONCE = 32


def _fit(task: Task, penalty: float) -> Linear:
    """Solves the normal equations (Z' W Z + penalty I) b = Z' W t, for the centred features Z."""
    targets = Targets(task)
    z, weights = targets.z.astype(np.float32), targets.weights.astype(np.float32)[:, None]
    mean = (weights.T @ z).ravel() / weights.sum()

    def multiply(b: Array) -> Array:
        # Centring one side is enough, since the product then sums to zero over the rows.
        return z.T @ (weights * (z @ b - mean @ b)) + np.float32(penalty) * b

    def solve(labels: slice) -> Array:
        return conjugate_gradients(multiply, z.T @ (weights * targets.values[:, labels]), 1e-4, 50)

    slopes = np.hstack(list(parallel.imap(solve, spans(len(targets.prior), 1, _LABELS_AT_ONCE))))
    return Linear(slopes, targets.prior - mean @ slopes)


def iterative_ridge(task: Task, targets: Targets, row_length: float) -> Validated:
    """One fold chooses the penalty, and cross-validation gives the held-out scores."""
    trial = task.holdout.folds(FOLDS, task.rng(1))[0]
    rows, units = task.holdout.training_rows(trial), np.flatnonzero(trial)
    rest = task.subtask(0, task.y[rows], rows)

    def loss(penalty: float) -> float:
        return targets.loss(units, _fit(rest, penalty).scores(targets.z[units]))

    best = min((penalty * row_length**2 for penalty in _PENALTIES), key=loss)
    return by_folds(task, lambda part: _fit(part, best))
