"""Several learners, averaged with the shares that minimise their held-out squared error."""

from functools import partial, reduce

import numpy as np

from mlimb_cli.core import parallel, progress
from mlimb_cli.core.matrices import Array, spans
from mlimb_cli.learners.calibration import Regressor
from mlimb_cli.learners.learner import Member, make_learner
from mlimb_cli.learners.ridge.regression import LARGEST_SYSTEM, kernel_ridge, linear_ridge
from mlimb_cli.learners.scorers import WeightedSum
from mlimb_cli.learners.targets import Targets
from mlimb_cli.learners.task import Task
from mlimb_cli.learners.validation import Validated
from mlimb_cli.recipes.methods import LEARNERS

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


def blend(task: Task, members: list[Member]) -> Validated:
    """Fit the members, and average those that earn a share."""
    targets = Targets(task)
    # On many rows each member fills the cores itself, and they differ too much in cost to share.
    at_once = None if task.holdout.size <= LARGEST_SYSTEM else 1
    fits = parallel.imap(lambda member: member(task, targets), members, at_once, len(members))
    fitted = list(progress.track(fits, "Fitting scorers", len(members)))

    shares = _stacking_shares(task, targets, fitted)
    kept = np.flatnonzero(shares >= _LEAST_SHARE)
    scorer = WeightedSum(tuple(fitted[i].scorer for i in kept), shares[kept])
    return Validated(scorer, reduce(np.add, (float(shares[i]) * fitted[i].scores for i in kept)))


def default_scorer(task: Task) -> Validated:
    """A blend of every learner that the table marks as `blended`, as far as it is affordable."""
    learners = [make_learner(name) for name, entry in LEARNERS.items() if entry.blended]
    return blend(task, [member for learner in learners for member in learner.members(task)])


class Ridges(Regressor):
    """Kernel ridge and linear ridge, blended."""

    def members(self, task: Task) -> list[Member]:
        # A narrow kernel is of use only if every row is a landmark.
        sharpnesses = (1, 4) if task.holdout.size <= LARGEST_SYSTEM else (1.5,)
        return [*(partial(kernel_ridge, sharpness=s) for s in sharpnesses), linear_ridge]

    def regress(self, task: Task) -> Validated:
        return blend(task, self.members(task))
