"""Kernel and linear ridge, averaged with the shares that minimise their held-out squared error."""

from functools import partial, reduce

import numpy as np

from mlimb_cli.core.matrices import Array, is_sparse, spans
from mlimb_cli.learners.blend import fit_members
from mlimb_cli.learners.calibration import Regressor
from mlimb_cli.learners.learner import Member
from mlimb_cli.learners.ridge.regression import LARGEST_SYSTEM, kernel_ridge, linear_ridge
from mlimb_cli.learners.scorers import WeightedSum
from mlimb_cli.learners.targets import Targets
from mlimb_cli.learners.task import Task
from mlimb_cli.learners.validation import Validated

_LEAST_SHARE = 0.05  # A member with less is not worth its time in predicting.


def _stacking_shares(task: Task, targets: Targets, members: list[Validated]) -> Array:
    """Stacked regression (Breiman 1996): the shares w >= 0 that minimise |S w - t|^2, scaled to 1.

    S has a column of held-out scores for each member, and t holds the targets, both with a row for
    each unit and label. They are too large to hold, but any F with F'F = [S t]'[S t] gives the
    same minimum, and that product can be summed in blocks.
    """
    from scipy.optimize import nnls

    observed = np.flatnonzero(task.holdout.observed)
    gram = 1e-9 * np.eye(len(members) + 1)
    for span in spans(len(observed), len(targets.prior)):
        units = observed[span]
        columns = [member.scores[units] - targets.prior for member in members]
        columns.append(targets.values[units])
        root_weights = np.sqrt(targets.weights[units, None] * targets.importance)
        cells = np.array([(root_weights * column).ravel() for column in columns])
        gram += cells @ cells.T
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    factor = (eigenvectors * np.sqrt(eigenvalues.clip(0))).T
    shares = nnls(factor[:, :-1], factor[:, -1])[0]
    if not shares.any():  # Nothing predicts, so any member gives a fair coin.
        shares[-1] = 1
    return shares / shares.sum()


class Ridges(Regressor):
    """Kernel ridge and linear ridge."""

    def members(self, task: Task) -> dict[str, Member]:
        members: dict[str, Member] = {"linear ridge": linear_ridge}
        few = task.holdout.size <= LARGEST_SYSTEM
        if few or is_sparse(task.z):
            members["kernel ridge"] = partial(kernel_ridge, sharpness=3 if few else 1.5)
        if not is_sparse(task.z):
            members["quantile kernel"] = partial(kernel_ridge, sharpness=1.5, by_rank=True)
        return members

    def regress(self, task: Task) -> Validated:
        # A narrow kernel is of use only if every row is a landmark.
        sharpnesses = (1, 4) if task.holdout.size <= LARGEST_SYSTEM else (1.5,)
        kernels: list[Member] = [partial(kernel_ridge, sharpness=s) for s in sharpnesses]
        targets = Targets(task)
        fitted = fit_members(task, targets, [*kernels, linear_ridge])
        shares = _stacking_shares(task, targets, fitted)
        kept = np.flatnonzero(shares >= _LEAST_SHARE)
        scorer = WeightedSum(tuple(fitted[i].scorer for i in kept), shares[kept])
        return Validated(
            scorer, reduce(np.add, (float(shares[i]) * fitted[i].scores for i in kept))
        )
