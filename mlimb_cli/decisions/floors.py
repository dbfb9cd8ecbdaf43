"""Cuts that keep recall or precision above a floor, if wanted with some confidence."""

from typing import NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array
from mlimb_cli.decisions.curves import Curve

# Precision is not monotone in the cut, so taking the best of many is like this many tries.
_TRIES = 4
_CLEAR_SIGNAL = 3.5  # In standard errors.


class Floored(NamedTuple):
    cut: float
    holds: bool  # If not, the cut comes as near as any.


def _lower_bounds(successes: Array, failures: Array, risk: float) -> Array:
    """On the rate of success, each wrong with the probability `risk` (Clopper and Pearson 1934)."""
    from scipy.special import betaincinv

    return np.where(successes > 0, betaincinv(successes.clip(1e-9), failures + 1, risk), 0)


def recall_cut(curve: Curve, floor: float, confidence: float | None, cases: int) -> Floored:
    """The highest cut that keeps the floor. `cases` is the number of independent positives."""
    recall = 1 - curve.fnr
    if confidence is not None:
        # Of many fits to noise, training takes the luckiest. So unless the area under the curve is
        # well beyond chance, positives are taken to score no higher than negatives.
        area = float(-np.diff(curve.fpr) @ (recall[1:] + recall[:-1])) / 2
        if (area - 0.5) * np.sqrt(12 * cases) < _CLEAR_SIGNAL:
            recall = np.minimum(recall, curve.fpr)
        recall = _lower_bounds(cases * recall, cases * (1 - recall), 1 - confidence)
    reachable = min(floor, recall[curve.first])
    at = int(np.flatnonzero(recall >= reachable - 1e-12)[-1])
    if curve.first and reachable < floor:  # New positives may score lower than the few seen.
        at = curve.first
    return Floored(float(curve.cuts[at]), bool(reachable == floor))


def precision_cut(curve: Curve, floor: float, confidence: float | None, cases: int) -> Floored:
    """The cut with the most hits that keeps the floor."""
    precision = curve.hits / np.maximum(curve.hits + curve.alarms, 1e-300)
    if confidence is not None:
        scale = cases / curve.hits[0]
        precision = _lower_bounds(
            scale * curve.hits, scale * curve.alarms, (1 - confidence) / _TRIES
        )
    precision[: curve.first] = -1
    reachable = min(floor, precision.max())
    allowed = np.flatnonzero(precision >= reachable - 1e-12)
    cut = float(curve.cuts[allowed[curve.hits[allowed] == curve.hits[allowed[0]]][-1]])
    if curve.first and reachable < floor:
        # Among very many labels, the probabilities that all share say more than a few own rows.
        cut = floor
    return Floored(cut, bool(reachable == floor))
