"""Ridge and kernel ridge regression on all labels at once, with exact held-out scores.

One eigendecomposition gives the fit at every penalty and, through the hat matrix, what the fit
would have said of each unit had that unit and its synthetic children been left out.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mlimb_cli import parallel
from mlimb_cli.matrices import Array, Matrix, dense, is_sparse, spans, squared_norms
from mlimb_cli.models.held_out import HeldOut, Targets, by_folds
from mlimb_cli.models.scorers import Kernel, Linear, Similarity
from mlimb_cli.models.task import Task

PENALTIES = 10.0 ** np.arange(-1.5, 3.1, 0.5)  # For rows of about unit length.
LARGEST_SYSTEM = 2500  # An eigendecomposition of this order takes about a second.
_LANDMARK_WORK = 2e10  # Bounds rows times landmarks squared.
_LANDMARKS = 400, 1200
_TUNING_UNITS = 3000

Basis = Callable[[Matrix], Matrix]


class Spectrum(NamedTuple):
    """Directions in which both the penalty and the centred data's scatter are diagonal."""

    values: Array
    directions: Array  # From the basis functions to these directions.
    mean: Array  # Of the basis functions.
    project: Callable[[Array], Array]  # The coordinates of some units.
    moments: Array  # The coordinates' weighted products with the targets.


def _eigh(a: Array, b: Array | None = None) -> tuple[Array, Array]:
    from scipy.linalg import eigh

    values, vectors = eigh(a, b, driver="evd" if b is None else "gvd", check_finite=False)
    kept = values > max(1e-4, 20 * np.finfo(a.dtype).eps * values[-1])
    return values[kept].astype(np.float32), vectors[:, kept].astype(np.float32)


def _exact_spectrum(gram: Array, targets: Targets) -> Spectrum:
    """From the kernel matrix of all units."""
    weights = targets.weights.astype(np.float32)
    root = np.sqrt(weights)[:, None]
    mean = weights @ gram / weights.sum()
    values, vectors = _eigh(
        (gram - mean - mean[:, None] + mean @ weights / weights.sum()) * root * root.T
    )
    coordinates = vectors * np.sqrt(values) / root
    directions = vectors * root / np.sqrt(values)
    # In exact arithmetic each direction sums to zero, which is what centres a new row's kernel.
    directions -= weights[:, None] * directions.sum(axis=0) / weights.sum()
    moments = coordinates.T @ (weights[:, None] * targets.values)
    return Spectrum(values, directions, mean, lambda units: coordinates[units], moments)


def _basis_spectrum(basis: Basis, size: int, penalty: Array | None, targets: Targets) -> Spectrum:
    """From `size` basis functions, a block of units at a time."""
    z, weights = targets.z, targets.weights
    root = np.sqrt(weights)

    def sums(span: slice) -> tuple[Array, Array, Array]:
        b = basis(z[span]) * root[span, None]
        b = b.tocsr() if is_sparse(b) else b
        return dense(b.T @ b), root[span] @ b, b.T @ (root[span, None] * targets.values[span])

    scatter, mean, cross = (
        np.zeros((size, size)),
        np.zeros(size),
        np.zeros((size, len(targets.prior))),
    )
    for parts in parallel.imap(sums, spans(z.shape[0], size, 1 << 23), most=4, ahead=1):
        for total, part in zip((scatter, mean, cross), parts, strict=True):
            total += part
    mean /= weights.sum()
    scatter -= weights.sum() * np.outer(mean, mean)
    values, directions = _eigh(scatter.astype(np.float32) if penalty is None else scatter, penalty)
    centre = (mean @ directions).astype(np.float32)

    def project(units: Array) -> Array:
        return basis(z[units]).astype(np.float32, copy=False) @ directions - centre

    return Spectrum(values, directions, mean, project, (directions.T @ cross).astype(np.float32))


def _held_out_scores(
    task: Task, targets: Targets, spectrum: Spectrum, units: Array, penalties: Array
) -> Array:
    """Penalties by units by labels."""
    weights, children = targets.weights, task.holdout.children
    total = weights.sum()
    damping = (1 / (spectrum.values + penalties[:, None])).astype(np.float32)
    coefficients = np.hstack([d[:, None] * spectrum.moments for d in damping])

    def residuals(at: Array, u: Array) -> Array:
        fitted = (u @ coefficients).reshape(len(at), len(penalties), -1)
        return targets.values[at] - fitted.transpose(1, 0, 2)

    def scores(at: Array, residual: Array, left_out: Array, weight: Array) -> Array:
        # Leaving a row out moves the intercept against its label. That shift is taken back, or a
        # label with no signal would seem to have a reversed one.
        shift = left_out / np.maximum(total - weight, 1e-9)[..., None]
        return (targets.values[at] - residual + shift + targets.prior).astype(np.float32)

    def alone(span: slice) -> Array:
        at = units[span]
        u, w = spectrum.project(at), weights[at]
        leverage = w * ((u * u) @ damping.T + 1 / total).T
        residual = residuals(at, u) / np.maximum(1 - leverage, 1e-5).astype(np.float32)[..., None]
        return scores(at, residual, w[:, None] * targets.values[at], w)

    width = len(spectrum.mean) + coefficients.shape[1]
    found = np.concatenate(list(parallel.imap(alone, spans(len(units), width))), axis=1)

    families = np.flatnonzero(np.diff(children.indptr)[units])
    for span in spans(len(families), width * (1 + children.nnz // max(1, len(families))), 1 << 24):
        parents = units[families[span]]
        involved = np.union1d(parents, children[parents].indices)
        coordinates = spectrum.project(involved)
        errors = residuals(involved, coordinates)
        for place, parent in zip(families[span], parents, strict=True):
            at = np.append(
                parent, children.indices[children.indptr[parent] : children.indptr[parent + 1]]
            )
            local, w = np.searchsorted(involved, at), weights[at]
            u = coordinates[local]
            hat = ((u * damping[:, None]) @ u.T + 1 / total) * w
            residual = np.linalg.solve((1 + 1e-6) * np.eye(len(at)) - hat, errors[:, local])[:, 0]
            found[:, place] = scores(parent, residual, w @ targets.values[at], w.sum())
    return found


def _tuned(task: Task, targets: Targets, spectrum: Spectrum) -> tuple[Linear, Array]:
    """The fit at the penalty with the least held-out loss, and each unit's held-out scores."""
    observed = np.flatnonzero(task.holdout.observed)
    sample = np.sort(task.rng().permutation(observed)[:_TUNING_UNITS])
    trials = _held_out_scores(task, targets, spectrum, sample, PENALTIES)
    best = int(np.argmin([targets.loss(sample, trial) for trial in trials]))
    scores = np.zeros(targets.values.shape, np.float32)
    scores[sample] = trials[best]
    if len(rest := np.setdiff1d(observed, sample)):
        scores[rest] = _held_out_scores(task, targets, spectrum, rest, PENALTIES[best : best + 1])[
            0
        ]
    damped = spectrum.moments / (spectrum.values + np.float32(PENALTIES[best]))[:, None]
    weights = spectrum.directions @ damped
    return Linear(weights, targets.prior - spectrum.mean.astype(float) @ weights), scores


def _squared_distances(z: Matrix, rng: np.random.Generator) -> Array:
    first, second = rng.integers(z.shape[0], size=(2, 1000))
    distances = squared_norms(z[first] - z[second])
    return distances[distances > 0] if distances.any() else np.ones(1)


def kernel_ridge(task: Task, targets: Targets, sharpness: float) -> HeldOut:
    """An RBF kernel that is exp(-sharpness) at the median distance.

    With many rows, it is approximated from some of them (Nystroem's method).
    """
    z, rng = targets.z, task.rng()
    count = z.shape[0]
    gamma = float(sharpness / np.median(_squared_distances(z, rng)))
    if count <= LARGEST_SYSTEM:
        landmarks = z.astype(np.float32)
        spectrum = _exact_spectrum(Similarity(landmarks, gamma)(landmarks), targets)
    else:
        size = int(np.clip(np.sqrt(_LANDMARK_WORK / count), *_LANDMARKS))
        landmarks = z[np.sort(rng.choice(count, size, replace=False))].astype(np.float32)
        basis = Similarity(landmarks, gamma)
        spectrum = _basis_spectrum(basis, size, basis(landmarks) + 1e-3 * np.eye(size), targets)
    output, scores = _tuned(task, targets, spectrum)
    return HeldOut(Kernel(landmarks, gamma, output), scores)


def linear_ridge(task: Task, targets: Targets) -> HeldOut:
    z = targets.z
    count, width = z.shape
    length = float(np.sqrt(_squared_distances(z, task.rng()).mean() / 2))
    if min(count, width) > LARGEST_SYSTEM:
        return _iterative_ridge(task, length)
    if width <= count:
        spectrum = _basis_spectrum(lambda rows: rows / length, width, None, targets)
        output, scores = _tuned(task, targets, spectrum)
        return HeldOut(Linear(output.weights / np.float32(length), output.bias), scores)
    gram = (dense(z @ z.T) / length**2).astype(np.float32)
    output, scores = _tuned(task, targets, _exact_spectrum(gram, targets))
    return HeldOut(
        Linear((z.T @ output.weights / length**2).astype(np.float32), output.bias), scores
    )


def _iterative_ridge(task: Task, length: float) -> HeldOut:
    """For many rows and many features: conjugate gradients, with folds for the hat matrix."""

    def fit(part: Task, penalty: float) -> Linear:
        targets = Targets(part)
        z, weights = targets.z.astype(np.float32), targets.weights.astype(np.float32)[:, None]
        mean = (weights.T @ z).ravel() / weights.sum()
        ridge = np.float32(penalty * length**2)

        def solve(span: slice) -> Array:
            residual = z.T @ (weights * targets.values[:, span])
            solution, search = np.zeros_like(residual), residual.copy()
            goal = 1e-4 * (size := squared_norms(residual.T))
            for _ in range(50):
                if (size <= goal).all():
                    break
                bent = z.T @ (weights * (z @ search - mean @ search)) + ridge * search
                step = size / np.maximum(np.einsum("ij,ij->j", search, bent), 1e-30)
                solution += step * search
                residual -= step * bent
                size, before = squared_norms(residual.T), size
                search = residual + size / np.maximum(before, 1e-30) * search
            return solution

        slopes = np.hstack(list(parallel.imap(solve, spans(len(targets.prior), 1, 32))))
        return Linear(slopes, targets.prior - mean @ slopes)

    holdout, targets = task.holdout, Targets(task)
    trial = holdout.folds(5, task.rng(1))[0]
    rows, units = np.flatnonzero(holdout.trainable(trial)[holdout.unit]), np.flatnonzero(trial)
    part = task.part(0, task.y[rows], rows)
    best = min(
        (0.3, 1, 3, 10, 100),
        key=lambda p: targets.loss(units, fit(part, p).scores(targets.z[units])),
    )
    return by_folds(task, lambda part: fit(part, best))
