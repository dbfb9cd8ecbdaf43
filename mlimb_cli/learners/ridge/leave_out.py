"""Ridge regression's held-out scores, without fitting again.

The fitted values are H t, where the hat matrix is

    H = (U diag(1 / (eigenvalues + penalty)) U' + 1 / total weight) W,

and the second term is the intercept's. Let e = t - H t be the residuals. Had the units G been left
out of the fit, their residuals would have been

    (I - H_GG)^-1 e_G,

which for one unit is e / (1 - H_ii). See Hastie, Tibshirani and Friedman, The Elements of
Statistical Learning (2009), equation 7.51, and for blocks An, Liu and Venkatesh (2007).
"""

import numpy as np

from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import Array, spans
from mlimb_cli.learners.holdout import Holdout
from mlimb_cli.learners.ridge.spectrum import Spectrum
from mlimb_cli.learners.targets import Targets


class LeaveOut:
    """Held-out scores at several `penalties` at once."""

    def __init__(
        self, holdout: Holdout, targets: Targets, spectrum: Spectrum, penalties: Array
    ) -> None:
        self._children, self._targets, self._spectrum = holdout.children, targets, spectrum
        self._total = targets.weights.sum()
        self._shrinkage = (1 / (spectrum.eigenvalues + penalties[:, None])).astype(np.float32)
        # The coefficients of U at each penalty, side by side.
        self._coefficients = np.hstack([row[:, None] * spectrum.moments for row in self._shrinkage])

    def scores(self, units: Array) -> Array:
        """Penalties by units by labels. Each unit is left out with its synthetic children."""
        width = len(self._spectrum.mean) + self._coefficients.shape[1]
        blocks = (units[span] for span in spans(len(units), width))
        scores = np.concatenate(list(parallel.imap(self._alone, blocks)), axis=1)

        parents = np.flatnonzero(np.diff(self._children.indptr)[units])
        family_size = 1 + self._children.nnz // max(1, len(parents))
        for span in spans(len(parents), width * family_size, 1 << 24):
            scores[:, parents[span]] = self._with_children(units[parents[span]])
        return scores

    def _residuals(self, units: Array, u: Array) -> Array:
        """e, as penalties by units by labels. `u` holds the units' rows of U."""
        fitted = (u @ self._coefficients).reshape(len(units), len(self._shrinkage), -1)
        return self._targets.values[units] - fitted.transpose(1, 0, 2)

    def _from_residuals(self, units: Array, residuals: Array, sums: Array, weight: Array) -> Array:
        """Scores, given the `sums` of the targets that were left out, and their `weight`.

        Leaving a row out moves the intercept against its label. That shift is taken back, or a
        label with no signal would seem to have a reversed one.
        """
        shift = sums / np.maximum(self._total - weight, 1e-9)[..., None]
        targets = self._targets
        return (targets.values[units] - residuals + shift + targets.prior).astype(np.float32)

    def _alone(self, units: Array) -> Array:
        u, weights = self._spectrum.coordinates(units), self._targets.weights[units]
        leverage = weights * ((u * u) @ self._shrinkage.T + 1 / self._total).T
        remainder = np.maximum(1 - leverage, 1e-5).astype(np.float32)
        residuals = self._residuals(units, u) / remainder[..., None]
        sums = weights[:, None] * self._targets.values[units]
        return self._from_residuals(units, residuals, sums, weights)

    def _with_children(self, parents: Array) -> Array:
        children, targets = self._children, self._targets
        involved = np.union1d(parents, children[parents].indices)
        coordinates = self._spectrum.coordinates(involved)
        fitted_residuals = self._residuals(involved, coordinates)
        scores = []
        for parent in parents:
            own = children.indices[children.indptr[parent] : children.indptr[parent + 1]]
            family = np.append(parent, own)
            places, weights = np.searchsorted(involved, family), targets.weights[family]
            u = coordinates[places]
            hat = ((u * self._shrinkage[:, None]) @ u.T + 1 / self._total) * weights
            remainder = (1 + 1e-6) * np.eye(len(family)) - hat
            residuals = np.linalg.solve(remainder, fitted_residuals[:, places])
            sums = weights @ targets.values[family]
            scores.append(self._from_residuals(parent, residuals[:, 0], sums, weights.sum()))
        return np.stack(scores, axis=1)
