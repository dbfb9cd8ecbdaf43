"""Ridge regression's held-out scores, without fitting again.

Let A be the coordinates U with a column of ones, and D hold 1 / (eigenvalues + penalty) and, for
the intercept, 1 / total weight. The fitted values are H t, with the hat matrix H = A D A' W, and
the residuals are e = t - H t. Had the units G been left out, their residuals would have been

    (I - H_GG)^-1 e_G,

which for one unit is e / (1 - H_ii). See Hastie, Tibshirani and Friedman, The Elements of
Statistical Learning (2009), equation 7.51, and for blocks An, Liu and Venkatesh (2007). If G has
more units than A has columns, Woodbury's identity gives the same from a smaller system:

    e_G + A_G (D^-1 - A_G' W A_G)^-1 A_G' W e_G.
"""

from collections.abc import Iterator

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
        self._holdout, self._targets, self._spectrum = holdout, targets, spectrum
        self._total = targets.weights.sum()
        self._shrinkage = (1 / (spectrum.eigenvalues + penalties[:, None])).astype(np.float32)
        self._leverage = self._shrinkage @ spectrum.eigenvalues / holdout.size  # A unit's mean.
        # The coefficients of U at each penalty, side by side.
        self._coefficients = np.hstack([row[:, None] * spectrum.moments for row in self._shrinkage])
        self._width = len(spectrum.mean) + self._coefficients.shape[1]

    def scores(self, units: Array) -> Array:
        """Penalties by units by labels. Each unit is left out with its group and their children."""
        group, leaving = self._holdout.group, self._holdout.leaving
        scores = np.empty((len(self._shrinkage), len(units), len(self._targets.prior)), np.float32)
        is_alone = np.diff(leaving.indptr)[group[units]] == 1

        alone = np.flatnonzero(is_alone)
        blocks = [alone[span] for span in spans(len(alone), self._width)]
        found = parallel.imap(lambda places: self._alone(units[places]), blocks)
        for places, block in zip(blocks, found, strict=True):
            scores[:, places] = block

        place = np.full(len(group), -1)
        place[units] = np.arange(len(units))
        batches = list(self._families(np.unique(group[units[~is_alone]])))
        found = parallel.imap(lambda batch: self._together(batch[1]), batches)
        for (groups, families), block in zip(batches, found, strict=True):
            wanted = (place[families] >= 0) & (group[families] == groups[:, None])
            scores[:, place[families[wanted]]] = block[:, wanted]
        return scores

    def _families(self, groups: Array) -> Iterator[tuple[Array, Array]]:
        """Batches of groups, each with the units that leave: equally many for all in a batch."""
        leaving = self._holdout.leaving
        sizes = np.diff(leaving.indptr)[groups]
        for size in np.unique(sizes).tolist():
            alike = groups[sizes == size]
            for span in spans(len(alike), size * self._width * len(self._shrinkage), 1 << 23):
                yield alike[span], leaving[alike[span]].indices.reshape(-1, size)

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

    def _together(self, families: Array) -> Array:
        """Penalties by families by their units by labels."""
        u = self._spectrum.coordinates(families.ravel())
        e = self._residuals(families.ravel(), u).reshape(len(self._shrinkage), *families.shape, -1)
        a = np.column_stack([u, np.ones(len(u), u.dtype)]).reshape(*families.shape, -1)
        weights = self._targets.weights[families]
        a_transposed_w = a.transpose(0, 2, 1) * weights[:, None]
        size, columns = a.shape[1:]
        scatter = a_transposed_w @ a if size > columns else None

        residuals = np.empty(e.shape)
        for p, shrinkage in enumerate(self._shrinkage):
            d = np.append(shrinkage, 1 / self._total)
            if scatter is None:
                remainder = (1 + 1e-6) * np.eye(size) - (a * d) @ a_transposed_w
                residuals[p] = np.linalg.solve(remainder, e[p])
            else:
                remainder = np.diag((1 + 1e-6) / d) - scatter
                residuals[p] = e[p] + a @ np.linalg.solve(remainder, a_transposed_w @ e[p])
        # A synthetic unit repeats its parents. The closer the fit follows single rows, the less
        # that adds to their pull on the intercept.
        repeating = np.where(self._holdout.observed[families], 0, self._leverage[:, None, None])
        sums = (weights * (1 - repeating))[..., None, :] @ self._targets.values[families]
        return self._from_residuals(families, residuals, sums, weights.sum(axis=1, keepdims=True))
