"""Linear scorers for texts, which have far more terms than rows.

The slopes' prior covariance (see `span_solver`) is C = (I + M) S (I + M'). M holds each word's runs
of letters, so words that are spelt alike get like slopes, as if the features had those runs. S is
diagonal.
"""

import numpy as np

from mlimb_cli.core import parallel, progress
from mlimb_cli.core.matrices import Array, Matrix, csr, dense, mapped, spans, stack
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.learners.scorers import Linear
from mlimb_cli.learners.span_solver import minimise
from mlimb_cli.learners.task import Task
from mlimb_cli.learners.validation import Validated

_FOLDS = 3
_STEPS = 10
_PENALTY = 3.0  # For rows of length 1.
_WELL_KNOWN = 10  # A term's sum of squares, over the penalty, at which its S is halved.
_SMOOTHING = 20  # Rows, at the label's usual rate, that are added to each term's.
_LABELS_AT_ONCE = 32
_MOST_SLOPES = 1_000_000  # Of all labels in one fold. Beyond that, the least are dropped,
_FEWEST_SLOPES = 1000  # but a label keeps this many.


class _Rows:
    """The training rows of one fold."""

    def __init__(self, z: Matrix, spellings: Matrix, is_term: Array, weights: Array) -> None:
        self._z, self._spellings, self._is_term, self._weights = z, spellings, is_term, weights
        self._has, self._spelt_with = (
            mapped(x, lambda v, _: np.abs(np.sign(v))) for x in (z, spellings)
        )
        self._owners = self._count(weights[:, None])
        self._mean = weights @ z / weights.sum()
        squares = weights @ mapped(z, lambda values, _: values**2)
        self._size = np.sqrt(squares)[:, None]
        # The prior hardly matters to a common term, but a wide one would slow the solver.
        self._variance = 1 / (1 + squares[:, None] / (_WELL_KNOWN * _PENALTY))

    def _count(self, weights: Array) -> Array:
        """The weight of the rows that have each term."""
        counts = self._has.T @ weights
        return counts + self._spelt_with.T @ counts

    def _keyword_variance(self, positives: Array) -> Array:
        """Wider for terms that go with the label, after Wang and Manning's NBSVM (2012)."""
        counts = self._count(positives)
        usual = np.maximum(counts.sum(axis=0), 1) / max(self._owners.sum(), 1)
        lift = (counts / usual + _SMOOTHING) / (self._owners + _SMOOTHING)
        width = np.log(np.maximum(lift, 1, out=lift), out=lift) + np.float32(0.5)
        width[~self._is_term] = 1
        return self._variance * width**2

    def fit(self, y: Array, by_keywords: bool, most_slopes: int) -> tuple[Matrix, Array]:
        """The slopes, as terms by labels, and the intercepts."""
        weights, variance = self._weights[:, None] * (y != UNKNOWN), self._variance
        if by_keywords:
            positives = weights * (y == 1)
            variance, total = self._keyword_variance(positives), positives.sum(axis=0)
            odds = np.maximum(weights.sum(axis=0) - total, 1) / np.maximum(total, 1)
            weights += positives * (np.sqrt(odds) - 1)

        def slopes_for(a: Array) -> Array:
            b = self._z.T @ a
            b += self._spellings.T @ b
            b *= variance
            b += self._spellings @ b
            return b

        t = np.where(y == 1, np.float32(1), np.float32(-1))
        a, intercept = minimise(
            lambda a: self._z @ slopes_for(a), t, weights, _PENALTY, _STEPS, hinge=by_keywords
        )
        slopes = slopes_for(a)
        if len(slopes) <= most_slopes:
            return slopes, intercept
        effects = np.abs(slopes) * (self._size + 1)
        sample = np.sort(effects[:: len(slopes) // (4 * _FEWEST_SLOPES) + 1], axis=0)
        kept = csr(slopes * (effects > sample[-1 - most_slopes * len(sample) // len(slopes)]))
        return kept, intercept + self._mean @ slopes - self._mean @ kept


def word_scorer(
    task: Task, spellings: Matrix, is_term: Array, length: float, by_keywords: bool
) -> Validated:
    """The mean of the folds' fits, so the held-out scores cost nothing more.

    It is ridge regression or, `by_keywords`, a support vector machine with weighted classes.
    `length` is that of a row's terms.
    """
    holdout, labels = task.holdout, task.y.shape[1]
    z = task.z * np.float32(1 / length)
    weights = (task.weights / task.weights.mean()).astype(np.float32)
    folds = [fold for fold in holdout.folds(_FOLDS, task.rng()) if holdout.trainable(fold).any()]
    most_slopes = max(_FEWEST_SLOPES, _MOST_SLOPES // labels)
    blocks = list(spans(labels, 1, min(_LABELS_AT_ONCE, max(8, -(-labels // 2)))))

    scores = np.zeros((holdout.size, labels), np.float32)

    def fit_fold(fold: Array) -> tuple[Matrix, Array]:
        rows, held_out = holdout.training_rows(fold), z[holdout.first[fold]]
        training = _Rows(z[rows], spellings, is_term, weights[rows])

        def fit_block(span: slice) -> tuple[Matrix, Array]:
            slopes, intercept = training.fit(task.y[rows, span], by_keywords, most_slopes)
            scores[fold, span] = dense(held_out @ slopes) + intercept
            return slopes, intercept

        slopes, intercepts = zip(*parallel.imap(fit_block, blocks), strict=True)
        return stack(slopes, axis=1), np.concatenate(intercepts)

    fits = list(progress.track(map(fit_fold, folds), "Learning words", len(folds)))
    if not fits:
        return Validated(Linear(np.zeros((z.shape[1], labels)), np.zeros(labels)), scores)
    slopes = sum(own for own, _ in fits) * np.float32(1 / (length * len(fits)))
    return Validated(Linear(slopes, np.mean([own for _, own in fits], axis=0)), scores)
