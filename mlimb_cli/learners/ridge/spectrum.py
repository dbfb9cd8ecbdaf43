"""The eigendecomposition from which ridge regression follows at any penalty."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mlimb_cli.core import parallel
from mlimb_cli.core.eigen import single_precision_eigh
from mlimb_cli.core.matrices import Array, Matrix, dense, is_sparse, spans
from mlimb_cli.learners.scorers import Linear
from mlimb_cli.learners.targets import Targets

Basis = Callable[[Matrix], Matrix]


class Spectrum(NamedTuple):
    """Coordinates U = (f(z) - mean) V, in which U' W U is diagonal and the penalty is |b|^2.

    Attributes
    ----------
    eigenvalues : The diagonal of U' W U.
    directions : V, from the basis functions to the coordinates.
    mean : Of the basis functions.
    coordinates : Gives some rows of U, which may be too large to hold.
    moments : U' W t, with a column for each label.
    """

    eigenvalues: Array
    directions: Array
    mean: Array
    coordinates: Callable[[Array], Array]
    moments: Array

    def solution(self, penalty: float, prior: Array) -> Linear:
        """b = V (U' W t) / (eigenvalues + penalty), as a scorer of the basis functions."""
        shrunk = self.moments / (self.eigenvalues + np.float32(penalty))[:, None]
        weights = self.directions @ shrunk
        return Linear(weights, prior - self.mean.astype(float) @ weights)


def _eigenpairs(a: Array, b: Array | None = None) -> tuple[Array, Array]:
    """The solutions of a v = s b v, without those in which s is lost in rounding."""
    from scipy.linalg import eigh

    if b is None:
        values, vectors = single_precision_eigh(a)
    else:
        values, vectors = eigh(a, b, driver="gvd", check_finite=False)
    kept = values > max(1e-4, 20 * np.finfo(a.dtype).eps * values[-1])
    return values[kept].astype(np.float32), vectors[:, kept].astype(np.float32)


def dual_spectrum(gram: Array, targets: Targets) -> Spectrum:
    """From the kernel matrix of all units, as in kernel PCA (Schoelkopf, Smola and Mueller 1998).

    If K is that matrix after centring, and W^1/2 K W^1/2 = Q S Q', then U = W^-1/2 Q S^1/2 and
    V = W^1/2 Q S^-1/2.
    """
    weights = targets.weights.astype(np.float32)
    root = np.sqrt(weights)[:, None]
    mean = weights @ gram / weights.sum()
    centred = gram - mean - mean[:, None] + mean @ weights / weights.sum()
    eigenvalues, vectors = _eigenpairs(centred * root * root.T)
    coordinates = vectors * np.sqrt(eigenvalues) / root
    directions = vectors * root / np.sqrt(eigenvalues)
    # In exact arithmetic each direction sums to zero, which is what centres a new row's kernel.
    directions -= weights[:, None] * directions.sum(axis=0) / weights.sum()
    moments = coordinates.T @ (weights[:, None] * targets.values)
    return Spectrum(eigenvalues, directions, mean, lambda units: coordinates[units], moments)


def primal_spectrum(basis: Basis, size: int, penalty: Array | None, targets: Targets) -> Spectrum:
    """From `size` basis functions, a block of units at a time.

    V solves C V = P V S, for the centred scatter matrix C and the `penalty` matrix P.
    """
    z, weights = targets.z, targets.weights
    root = np.sqrt(weights)

    def block_sums(span: slice) -> tuple[Array, Array, Array]:
        f = basis(z[span]) * root[span, None]
        f = f.tocsr() if is_sparse(f) else f
        return dense(f.T @ f), root[span] @ f, f.T @ (root[span, None] * targets.values[span])

    scatter, mean = np.zeros((size, size)), np.zeros(size)
    products = np.zeros((size, len(targets.prior)))
    for sums in parallel.imap(block_sums, spans(z.shape[0], size, 1 << 23), most=4, ahead=1):
        scatter += sums[0]
        mean += sums[1]
        products += sums[2]
    mean /= weights.sum()
    scatter -= weights.sum() * np.outer(mean, mean)
    if penalty is None:
        scatter = scatter.astype(np.float32)
    eigenvalues, directions = _eigenpairs(scatter, penalty)
    centre = (mean @ directions).astype(np.float32)

    def coordinates(units: Array) -> Array:
        return basis(z[units]).astype(np.float32, copy=False) @ directions - centre

    moments = (directions.T @ products).astype(np.float32)
    return Spectrum(eigenvalues, directions, mean, coordinates, moments)
