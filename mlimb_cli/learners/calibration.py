"""From held-out scores to probabilities, by Platt's method (Platt 1999)."""

from abc import abstractmethod

import numpy as np

from mlimb_cli.core.matrices import Array, spans
from mlimb_cli.data.labels import UNKNOWN, has_both_classes
from mlimb_cli.learners.learner import Learner
from mlimb_cli.learners.scorers import Scorer, Sigmoid, certain_log_odds, sigmoid
from mlimb_cli.learners.task import Task
from mlimb_cli.learners.validation import Validated

_SLOPE_PENALTY = 3.0
_LEAST_SLOPE = 1e-2  # Scores never count against their label.
_NEWTON_STEPS = 50
_LONGEST_STEP = 4  # In log-odds, for any row. Newton's method can overshoot without a bound.


class Regressor(Learner):
    """A learner that estimates the targets by regression, and has cheap held-out scores."""

    validates_freely = True

    @abstractmethod
    def regress(self, task: Task) -> Validated:
        """Scores that rise with each target's probability."""

    def validate(self, task: Task) -> Validated:
        return calibrated(task, self.regress(task), self.class_weight == "balanced")

    def fit(self, task: Task) -> Scorer:
        return self.validate(task).scorer


def platt(u: Array, positive: Array, weights: Array) -> tuple[Array, Array]:
    """For each column of standardised scores u, the slope a and the offset b that minimise

        sum of weight * log loss(sigmoid(a u + b))  +  _SLOPE_PENALTY * (a - 1)^2 / 2.

    The penalty keeps a label with a handful of positives from a wild slope.
    """
    positives, total = (weights * positive).sum(axis=0), weights.sum(axis=0)
    learnable = has_both_classes(positives, total - positives)
    slope = np.zeros(u.shape[1])
    offset = np.log((positives + 0.5) / (total - positives + 0.5))
    for _ in range(_NEWTON_STEPS):
        p = sigmoid(u * slope.astype(u.dtype) + offset.astype(u.dtype))
        error, curvature = weights * (p - positive), weights * p * (1 - p)
        gradient_a = (error * u).sum(axis=0) + _SLOPE_PENALTY * (slope - 1)
        gradient_b = error.sum(axis=0)
        hessian_aa = (curvature * u * u).sum(axis=0) + _SLOPE_PENALTY
        hessian_ab = (curvature * u).sum(axis=0)
        hessian_bb = curvature.sum(axis=0) + 1e-3

        # Newton's step, by Cramer's rule.
        determinant = hessian_bb * hessian_aa - hessian_ab**2
        step_a = (hessian_bb * gradient_a - hessian_ab * gradient_b) / determinant
        step_b = (hessian_aa * gradient_b - hessian_ab * gradient_a) / determinant
        longest_move = np.abs(step_a) * np.abs(u).max(axis=0) + np.abs(step_b)
        damping = np.maximum(longest_move / _LONGEST_STEP, 1)
        slope, offset = slope - step_a / damping, offset - step_b / damping
        if longest_move[learnable].max(initial=0) < 1e-2:
            break
    return slope, offset


def _sigmoid_parameters(task: Task, fitted: Validated) -> tuple[Array, Array]:
    """The slope and the offset that take each label's scores to log-odds, on observed rows."""
    holdout = task.holdout
    observed, scores = fitted.scores[holdout.observed], fitted.by_row(task)
    mean, spread = observed.mean(axis=0), np.maximum(observed.std(axis=0), 1e-6)
    weights = (task.weights / task.weights.mean()).astype(np.float32)[:, None]
    slope, offset = np.zeros((2, len(mean)))
    for span in spans(len(mean), len(weights)):
        standardised = (scores[:, span] - mean[span]) / spread[span]
        y = holdout.y[:, span]
        slope[span], offset[span] = platt(standardised, y == 1, np.where(y == UNKNOWN, 0, weights))
    slope = np.maximum(slope, _LEAST_SLOPE) / spread
    return slope, offset - slope * mean


def calibrated(task: Task, fitted: Validated, balanced: bool) -> Validated:
    """`fitted` with probabilities for scores; for equally common classes if `balanced`."""
    return with_odds_moved(task, fitted, *_sigmoid_parameters(task, fitted), balanced)


def with_odds_moved(
    task: Task, fitted: Validated, slope: Array, offset: Array, balanced: bool
) -> Validated:
    """The same, given the `slope` and the `offset` that make log-odds of its scores."""
    positive, negative = task.class_totals(task.holdout.y)
    varies = has_both_classes(positive, negative)

    # The calibration saw observed rows only, but resampling and class weights are meant to move
    # the odds. By Bayes' rule, new priors add the log of the ratio of the prior odds.
    wanted_positive, wanted_negative = np.ones((2, len(slope))) if balanced else task.class_totals()
    odds_ratio = wanted_positive * negative / np.maximum(wanted_negative * positive, 1e-300)
    offset[varies] += np.log(np.maximum(odds_ratio[varies], 1e-300))

    slope = np.where(varies, slope, 0)
    offset = np.where(varies, offset, certain_log_odds(positive > 0))
    return Validated(Sigmoid(fitted.scorer, slope, offset), sigmoid(fitted.scores * slope + offset))
