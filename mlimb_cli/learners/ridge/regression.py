"""Linear and kernel ridge as members of a blend, each in the form that the data's size allows."""

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, dense, squared_norms
from mlimb_cli.learners.ridge.iterative import iterative_ridge
from mlimb_cli.learners.ridge.leave_out import LeaveOut
from mlimb_cli.learners.ridge.spectrum import Spectrum, dual_spectrum, primal_spectrum
from mlimb_cli.learners.scorers import Kernel, Linear, RbfSimilarity, stairs
from mlimb_cli.learners.targets import Targets
from mlimb_cli.learners.task import Task
from mlimb_cli.learners.validation import Validated

PENALTIES = 10.0 ** np.arange(-1.5, 3.1, 0.5)  # For rows of about unit length.
LARGEST_SYSTEM = 2500  # An eigendecomposition of this order takes about a second.
_LANDMARK_WORK = 2e10  # Bounds rows times landmarks squared.
_LANDMARKS = 400, 1200  # The fewest and the most.
_TUNING_UNITS = 3000
_KNOTS = np.linspace(0.01, 0.99, 6)  # Quantiles.


def _tuned(task: Task, targets: Targets, spectrum: Spectrum) -> tuple[Linear, Array]:
    """The fit at the penalty with the least held-out loss, and each unit's held-out scores."""
    observed = np.flatnonzero(task.holdout.observed)
    by_group = np.argsort(task.holdout.shuffled_groups(task.rng())[observed], kind="stable")
    sample = np.sort(observed[by_group[:_TUNING_UNITS]])
    trials = LeaveOut(task.holdout, targets, spectrum, PENALTIES).scores(sample)
    best = int(np.argmin([targets.loss(sample, trial) for trial in trials]))

    scores = np.zeros(targets.values.shape, np.float32)
    scores[sample] = trials[best]
    rest = np.setdiff1d(observed, sample)
    if len(rest):
        scores[rest] = LeaveOut(task.holdout, targets, spectrum, PENALTIES[[best]]).scores(rest)[0]
    return spectrum.solution(PENALTIES[best], targets.prior), scores


def sample_squared_distances(z: Matrix, rng: np.random.Generator) -> Array:
    """Between some random pairs of different rows."""
    first, second = rng.integers(z.shape[0], size=(2, 1000))
    distances = squared_norms(z[first] - z[second])
    return distances[distances > 0] if distances.any() else np.ones(1)


def kernel_ridge(
    task: Task, targets: Targets, sharpness: float, by_rank: bool = False
) -> Validated:
    """With an RBF kernel that is exp(-sharpness) at the median distance; `by_rank`, on `stairs`.

    With many rows, only some are landmarks (Nystroem's method; Williams and Seeger 2001).
    """
    z, rng = targets.z, task.rng()
    count = z.shape[0]
    knots, sample = None, z
    if by_rank:
        sample = z[rng.permutation(count)[:_TUNING_UNITS]]
        knots = np.quantile(sample, _KNOTS, axis=0)
    gamma = float(sharpness / np.median(sample_squared_distances(stairs(sample, knots), rng)))
    if count <= LARGEST_SYSTEM:
        landmarks = z.astype(np.float32)
        spectrum = dual_spectrum(RbfSimilarity(landmarks, gamma, knots)(landmarks), targets)
    else:
        size = int(np.clip(np.sqrt(_LANDMARK_WORK / count), *_LANDMARKS))
        landmarks = z[np.sort(rng.choice(count, size, replace=False))].astype(np.float32)
        basis = RbfSimilarity(landmarks, gamma, knots)
        spectrum = primal_spectrum(basis, size, basis(landmarks) + 1e-3 * np.eye(size), targets)
    output, scores = _tuned(task, targets, spectrum)
    return Validated(Kernel(landmarks, gamma, output, knots), scores)


def linear_ridge(task: Task, targets: Targets) -> Validated:
    """By whichever of the features' and the rows' products is the smaller matrix."""
    z = targets.z
    count, width = z.shape
    row_length = float(np.sqrt(sample_squared_distances(z, task.rng()).mean() / 2))
    if min(count, width) > LARGEST_SYSTEM:
        return iterative_ridge(task, targets, row_length)
    if width <= count:
        spectrum = primal_spectrum(lambda rows: rows / row_length, width, None, targets)
        output, scores = _tuned(task, targets, spectrum)
        slopes = output.weights / np.float32(row_length)
    else:
        gram = (dense(z @ z.T) / row_length**2).astype(np.float32)
        output, scores = _tuned(task, targets, dual_spectrum(gram, targets))
        slopes = (z.T @ output.weights / row_length**2).astype(np.float32)
    return Validated(Linear(slopes, output.bias), scores)
