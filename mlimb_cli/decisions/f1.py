"""Cuts that maximise each label's F1."""

import numpy as np

from mlimb_cli.core.matrices import Array
from mlimb_cli.learners.scorers import sigmoid

_LOG_ODDS = np.linspace(-8, 8, 321)  # The cuts that are tried.
_HALF_TRUSTED = 20  # With this many positives, a label's own best cut counts half.


def _smoothed_f1(probabilities: Array, y: Array, weights: Array) -> Array:
    """One label's F1 at each cut. The peak of a smoothed curve carries over to new rows better."""
    bins = np.searchsorted(sigmoid(_LOG_ODDS), probabilities)

    def weight_from_each_bin_up(chosen: Array) -> Array:
        return np.bincount(bins, weights * chosen, len(_LOG_ODDS) + 1)[::-1].cumsum()[::-1]

    hits, alarms = weight_from_each_bin_up(y == 1), weight_from_each_bin_up(y == 0)
    # F1 = 2 TP / (positives + TP + FP).
    f1 = 2 * hits[1:] / np.maximum(hits[0] + hits[1:] + alarms[1:], 1e-300)
    return np.convolve(np.pad(f1, 8, mode="edge"), np.hanning(17) / 8, "valid")


def _peak(curve: Array) -> float:
    return float(np.median(_LOG_ODDS[curve >= curve.max() - 1e-9]))


def f1_cuts(probabilities: Array, y: Array, weights: Array) -> Array:
    """Each label's best cut on held-out `probabilities`, shrunk toward the best common one.

    `y` holds the true labels, of which unknown cells take no part, and `weights` the rows'.
    """
    curves = np.array(
        [_smoothed_f1(p, cells, weights) for p, cells in zip(probabilities.T, y.T, strict=True)]
    )
    own, common = np.array([_peak(curve) for curve in curves]), _peak(curves.sum(axis=0))
    positives = (y == 1).sum(axis=0)
    trust = positives / (positives + _HALF_TRUSTED)
    return sigmoid(common + trust * (own - common))
