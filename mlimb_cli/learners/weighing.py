"""Several scores to log-odds, by one regression for all labels and a correction for each.

A rare label has too few positives to weigh the scores or to set a slope, so it borrows both from
the others. That needs the scores of all labels on one scale, which their negatives give.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import Array
from mlimb_cli.core.storable import Grid, Storable, Vector, require
from mlimb_cli.data.labels import has_both_classes
from mlimb_cli.learners.scorers import certain_log_odds, sigmoid
from mlimb_cli.learners.task import Task

_CELLS = 45_000  # About this many take part, of all labels together.
_FEWEST_CELLS = 120  # Of each kind, for a label.
_OFFSET_PENALTY, _SLOPE_PENALTY, _INPUT_PENALTY = 5.0, 30.0, 150.0
_LEAST_GAIN = 2.0  # In nats.
_LEAST_WEIGHT = 1e-3  # Held-out scores lean against their own label, which must not be learnt.


def _compressed(scores: Array, mean: Array, spread: Array) -> Array:
    return 2 * np.arcsinh((scores - mean) / (2 * spread))


@dataclass(frozen=True, eq=False)
class Weighing(Storable):
    """The grids are inputs by labels."""

    mean: Grid
    spread: Grid
    weights: Grid
    bias: Vector

    def check(self, inputs: int) -> int:
        shape = inputs, len(self.bias)
        require(self.mean.shape == self.spread.shape == self.weights.shape == shape)
        require((self.spread > 0).all())
        return len(self.bias)

    def log_odds(self, inputs: Sequence[Array]) -> Array:
        kind = inputs[0].dtype
        total = np.zeros(inputs[0].shape, kind) + self.bias.astype(kind)
        grids = (grid.astype(kind) for grid in (self.weights, self.mean, self.spread))
        for own, weights, mean, spread in zip(inputs, *grids, strict=True):
            total += weights * _compressed(own, mean, spread)
        return total


class _Cells(NamedTuple):
    """A sample of one label's rows, weighted to stand for all."""

    u: Array  # Rows by inputs.
    positive: Array
    weights: Array

    @property
    def prior_log_odds(self) -> float:
        return float(np.log(self.weights @ self.positive / (self.weights @ ~self.positive)))


def _sampled(u: Array, y: Array, weights: Array, size: int, rng: np.random.Generator) -> _Cells:
    """Up to `size` each of the positives, of the highest negatives and of the others."""
    negatives = np.flatnonzero(y == 0)
    if len(negatives) > size:
        negatives = negatives[np.argpartition(-u.sum(axis=1)[negatives], size)]
    kinds = [np.flatnonzero(y == 1), negatives[:size], negatives[size:]]
    chosen = [rng.choice(kind, min(size, len(kind)), replace=False) for kind in kinds]
    stands_for = np.repeat(
        [len(kind) / max(1, len(some)) for kind, some in zip(kinds, chosen, strict=True)],
        list(map(len, chosen)),
    )
    rows = np.concatenate(chosen)
    return _Cells(u[rows].astype(float), y[rows] == 1, weights[rows] * stands_for)


def _common_fit(cells: list[_Cells], least: Array) -> Array:
    """For each label, its offset and its inputs' weights, which are at `least` so much.

    These run linearly, by the labels' prior log-odds, from the rarest label's to the commonest's.
    """
    from scipy.optimize import minimize

    priors = np.array([own.prior_log_odds for own in cells])
    place = (priors - priors.min()) / max(np.ptp(priors), 2)
    ends = np.column_stack([1 - place, place])
    label = np.repeat(np.arange(len(cells)), [len(own.u) for own in cells])
    inputs = np.column_stack([np.ones(len(label)), np.concatenate([own.u for own in cells])])
    design = (ends[label, :, None] * inputs[:, None]).reshape(len(label), -1)
    positive = np.concatenate([own.positive for own in cells])
    weights = np.concatenate([c.weights / np.sqrt(c.weights @ c.positive) for c in cells])
    total, offsets = weights @ positive, priors[label]
    start = np.tile(np.append(-0.5, (least > 0) / (1 + (least > 0).sum())), 2)

    def loss(b: Array) -> tuple[float, Array]:
        log_odds = (offsets + design @ b).clip(-80, 80)
        p = sigmoid(log_odds)
        value = -weights @ (np.log(p) - ~positive * log_odds)
        gradient = (weights * (p - positive)) @ design
        pull = 0.2 * (b - start)
        return (value + pull @ (b - start) / 2) / total, (gradient + pull) / total

    bounds = ([(-np.inf, None)] + [(low, None) for low in least]) * 2
    found = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B", tol=1e-6).x
    common = ends @ found.reshape(2, -1)
    common[:, 0] += priors
    return common


def _moved(cells: _Cells, start: Array, moves: Array, penalties: Array) -> tuple[Array, float]:
    """The offset and weights that are best along the columns of `moves`, and their loss."""
    inputs = np.column_stack([np.ones(len(cells.u)), cells.u])
    design, base, b = inputs @ moves, inputs @ start, np.zeros(len(penalties))
    for _ in range(30):
        p = sigmoid(base + design @ b)
        gradient = (cells.weights * (p - cells.positive)) @ design + penalties * b
        hessian = design.T @ (design * (cells.weights * p * (1 - p))[:, None]) + np.diag(penalties)
        step = np.linalg.solve(hessian, gradient)
        longest = np.abs(design @ step).max()
        b -= step / max(1, longest / 3)
        if longest < 1e-2:
            break
    log_odds = base + design @ b
    loss = cells.weights @ (np.logaddexp(0, log_odds) - cells.positive * log_odds)
    return start + moves @ b, float(loss + penalties @ b**2 / 2)


def _corrected(cells: _Cells, common: Array) -> Array:
    """One label's offset and weights, which stay near the `common` ones unless it has many rows.

    Its offset and its slope may always move. Its inputs' weights move apart only on good evidence,
    or else a label with no signal would pick the inputs that were lucky, and overrate itself.
    """
    each = np.eye(len(common))
    moves = np.column_stack([each[0], np.append(0, common[1:]), each[:, 1:]])
    penalties = np.array([_OFFSET_PENALTY, _SLOPE_PENALTY, *[_INPUT_PENALTY] * cells.u.shape[1]])
    together, loss = _moved(cells, common, moves[:, :2], penalties[:2])
    apart, least_loss = _moved(cells, common, moves, penalties)
    return apart if loss - least_loss > _LEAST_GAIN else together


def fit_weighing(
    task: Task, inputs: Sequence[Array], signed: int = 0, least_share: float = 0
) -> tuple[Weighing, Array]:
    """Gives the weighing of those inputs that earn `least_share`, and which they are.

    Each input holds held-out scores, as units by labels. Only the last `signed` of them may count
    against a label.
    """
    y, weights, unit = task.holdout.y, task.weights / task.weights.mean(), task.holdout.unit
    group = task.holdout.group[unit]
    positives, negatives = (y == 1).sum(axis=0), (y == 0).sum(axis=0)
    learnable = np.flatnonzero(has_both_classes(positives, negatives)).tolist()
    size = max(_FEWEST_CELLS, _CELLS // (3 * max(1, len(learnable))))
    least = np.where(np.arange(len(inputs)) < len(inputs) - signed, _LEAST_WEIGHT, -np.inf)

    mean, spread = np.zeros((len(inputs), y.shape[1])), np.ones((len(inputs), y.shape[1]))

    def cells_of(j: int) -> _Cells:
        column = np.ascontiguousarray(y[:, j])
        scores = np.array([own[:, j] for own in inputs], np.float32).take(unit, axis=1)
        of_negatives = scores.compress(column == 0, axis=1)
        mean[:, j] = centre = of_negatives.mean(axis=1)
        spread[:, j] = width = np.maximum(of_negatives.std(axis=1), 0.1 * scores.std(axis=1) + 1e-6)
        u = _compressed(scores, centre[:, None], width[:, None]).T
        # The positives of one group are one piece of evidence.
        worth = len(np.unique(group[column == 1])) / positives[j]
        return _sampled(u, column, worth * weights, size, task.rng(j))

    cells = list(parallel.imap(cells_of, learnable))
    kept = np.arange(len(inputs))
    bias, found = certain_log_odds(positives > 0), np.zeros(mean.shape)
    if cells:
        common = _common_fit(cells, least)
        shares = np.abs(common[:, 1:]).mean(axis=0)
        kept = np.flatnonzero(shares >= least_share * shares.sum())
        for j, own, start in zip(learnable, cells, common, strict=True):
            fit = _corrected(own._replace(u=own.u[:, kept]), start[np.append(0, kept + 1)])
            bias[j], found[kept, j] = fit[0], fit[1:].clip(least[kept])
    return Weighing(mean[kept], spread[kept], found[kept], bias), kept
