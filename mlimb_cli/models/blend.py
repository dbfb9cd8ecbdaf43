"""DMBRC's scorer: the affordable learners, blended by their held-out loss."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from mlimb_cli import parallel, progress
from mlimb_cli.matrices import spans
from mlimb_cli.models.forest import forest
from mlimb_cli.models.held_out import HeldOut, Targets
from mlimb_cli.models.ridge import LARGEST_SYSTEM, kernel_ridge, linear_ridge
from mlimb_cli.models.scorers import Blend
from mlimb_cli.models.task import Task

_FOREST_WORK = 2e6  # Bounds rows times depth times the features tried at each split.
_LEAST_SHARE = 0.05

Learner = Callable[[Task, Targets], HeldOut]


def blend(task: Task, learners: list[Learner]) -> HeldOut:
    from scipy.optimize import nnls

    targets = Targets(task)
    # On many rows each learner fills the cores itself, and they differ too much in cost to share.
    most = None if task.holdout.size <= LARGEST_SYSTEM else 1
    fits = parallel.imap(lambda learner: learner(task, targets), learners, most, len(learners))
    parts = list(progress.track(fits, "Fitting scorers", len(learners)))

    # Non-negative least squares, by way of the normal equations of [scores, target].
    observed = np.flatnonzero(task.holdout.observed)
    products = 1e-9 * np.eye(len(parts) + 1)
    for span in spans(len(observed), len(targets.prior)):
        units = observed[span]
        columns = [*(part.scores[units] - targets.prior for part in parts), targets.values[units]]
        root = np.sqrt(targets.weights[units, None] * targets.importance)
        cells = np.array([(root * column).ravel() for column in columns])
        products += cells @ cells.T
    values, vectors = np.linalg.eigh(products)
    factor = (vectors * np.sqrt(values.clip(0))).T
    shares = nnls(factor[:, :-1], factor[:, -1])[0]
    # Where nothing predicts, any scorer gives a fair coin.
    shares = shares / shares.sum() if shares.any() else np.eye(len(parts))[-1]
    kept = np.flatnonzero(shares >= _LEAST_SHARE)
    scorer = Blend(tuple(parts[i].scorer for i in kept), shares[kept])
    return HeldOut(scorer, reduce(np.add, (float(shares[i]) * parts[i].scores for i in kept)))


def ridges(task: Task) -> list[Learner]:
    """Kernel ridge and linear ridge. A narrow kernel needs every row as a landmark to be of use."""
    sharpness = (1, 4) if task.holdout.size <= LARGEST_SYSTEM else (1.5,)
    return [*(partial(kernel_ridge, sharpness=s) for s in sharpness), linear_ridge]


def best_affordable(task: Task) -> HeldOut:
    rows, width = task.z.shape
    affordable = rows * np.sqrt(width) * np.log2(rows + 1) <= _FOREST_WORK
    trees: list[Learner] = [partial(forest, min_leaf=2, max_features="sqrt")] * bool(affordable)
    return blend(task, [*trees, *ridges(task)])
