"""From held-out scores to probabilities, and to thresholds that maximise F1."""

import numpy as np

from mlimb_cli.labels import UNKNOWN
from mlimb_cli.matrices import Array, spans
from mlimb_cli.models.held_out import HeldOut
from mlimb_cli.models.scorers import CERTAIN, Sigmoid, sigmoid
from mlimb_cli.models.task import Task

_SLOPE_PRIOR = 3.0
_OWN_THRESHOLD = 20  # With this many positives, a label's own threshold counts half.
_GRID = np.linspace(-8, 8, 321)  # Candidate thresholds, as log-odds.


def _platt(u: Array, positive: Array, weights: Array) -> tuple[Array, Array]:
    """Logistic regression on each standardised score, with its slope drawn toward 1."""
    yes, total = (weights * positive).sum(axis=0), weights.sum(axis=0)
    slope, offset = np.zeros(u.shape[1]), np.log((yes + 0.5) / (total - yes + 0.5))
    for _ in range(50):
        p = sigmoid(u * slope.astype(u.dtype) + offset.astype(u.dtype))
        error, bend = weights * (p - positive), weights * p * (1 - p)
        g1, g0 = (error * u).sum(axis=0) + _SLOPE_PRIOR * (slope - 1), error.sum(axis=0)
        h0, h10 = bend.sum(axis=0) + 1e-3, (bend * u).sum(axis=0)
        h1 = (bend * u * u).sum(axis=0) + _SLOPE_PRIOR
        d1, d0 = np.array([h0 * g1 - h10 * g0, h1 * g0 - h10 * g1]) / (h0 * h1 - h10**2)
        # No row's log-odds may move far in one step, or Newton's method can overshoot.
        move = np.abs(d1) * np.abs(u).max(axis=0) + np.abs(d0)
        slope, offset = (
            now - d / np.maximum(move / 4, 1) for now, d in ((slope, d1), (offset, d0))
        )
        if move[(yes > 0) & (yes < total)].max(initial=0) < 1e-2:
            break
    return slope, offset


def calibrated(task: Task, fitted: HeldOut, balanced: bool) -> HeldOut:
    """Probabilities by Platt's method; for equally common classes if `balanced`."""
    holdout = task.holdout
    observed, scores = fitted.scores[holdout.observed], fitted.by_row(task)
    mean, spread = observed.mean(axis=0), np.maximum(observed.std(axis=0), 1e-6)
    slope, offset = np.zeros((2, len(mean)))
    weights = (task.weights / task.weights.mean()).astype(np.float32)[:, None]
    for span in spans(len(mean), len(weights)):
        u = (scores[:, span] - mean[span]) / spread[span]
        y = holdout.y[:, span]
        slope[span], offset[span] = _platt(u, y == 1, weights * (y != UNKNOWN))
    slope = np.maximum(slope, 1e-2) / spread
    offset -= slope * mean

    positive, negative = task.class_weights(holdout.y)
    varies = (positive > 0) & (negative > 0)
    # The calibration saw observed rows only; resampling is meant to move the odds, so let it.
    wanted = np.ones((2, len(mean))) if balanced else np.array(task.class_weights())
    odds = (wanted[0] * negative)[varies] / np.maximum(wanted[1] * positive, 1e-300)[varies]
    offset[varies] += np.log(np.maximum(odds, 1e-300))
    slope, offset = slope * varies, np.where(varies, offset, np.where(positive, CERTAIN, -CERTAIN))
    return HeldOut(Sigmoid(fitted.scorer, slope, offset), sigmoid(fitted.scores * slope + offset))


def f1_thresholds(task: Task, probabilities: Array) -> Array:
    """Each label's best threshold on held-out probabilities, shrunk toward the best common one."""
    holdout, cuts = task.holdout, sigmoid(_GRID)
    curves = np.zeros((task.y.shape[1], len(cuts)))
    for j, y in enumerate(holdout.y.T):
        bins = np.searchsorted(cuts, probabilities[:, j])
        hits, alarms = (
            np.bincount(bins, task.weights * (y == value), len(cuts) + 1)[::-1].cumsum()[::-1]
            for value in (1, 0)
        )
        f1 = 2 * hits[1:] / np.maximum(hits[0] + hits[1:] + alarms[1:], 1e-300)
        # The curve is jagged, and the peak of a smoothed one carries over to new rows better.
        curves[j] = np.convolve(np.pad(f1, 8, mode="edge"), np.hanning(17) / 8, "valid")

    def peak(curve: Array) -> float:
        return float(np.median(_GRID[curve >= curve.max() - 1e-9]))

    positives = (holdout.y == 1).sum(axis=0)
    trust = positives / (positives + _OWN_THRESHOLD)
    common = peak(curves.sum(axis=0))
    return sigmoid(common + trust * (np.array([peak(curve) for curve in curves]) - common))
