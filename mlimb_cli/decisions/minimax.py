"""The minimax rule for one label (Madrigal et al. 2024), solved exactly.

Sort rows by a score, and let profiles be intervals of it, pooled until p1/p0 rises. A Bayes rule
is then a cut between profiles. With the costs a and b and the prior q, a cut has the risk

    a q FNR + b (1 - q) FPR,

a line in q. The Bayes risk V(q) is the lower envelope of those lines, and its peak is the least
favourable prior. There the lines on both sides of one tied profile meet.
"""

from typing import NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array


class Cut(NamedTuple):
    threshold: float  # Rows that score above it are positive.
    prior: float  # The least favourable prior, within the box.
    fnr: float
    fpr: float


def least_favourable_prior(miss: Array, alarm: Array) -> float:
    """The q that maximises min(q miss + (1 - q) alarm), for miss rising and alarm falling.

    It keeps one falling and one rising line. If a third lies below their crossing, it replaces
    the one that slopes the same way; if none does, the crossing is the peak.
    """
    if miss[0] > alarm[0]:  # No line falls, as when most positives get no score.
        return 1.0
    falling, rising = 0, len(miss) - 1
    while True:
        fewer_alarms, more_misses = alarm[falling] - alarm[rising], miss[rising] - miss[falling]
        if fewer_alarms + more_misses <= 0:
            return 0.5
        crossing = fewer_alarms / (fewer_alarms + more_misses)
        risks = crossing * miss + (1 - crossing) * alarm
        lowest = int(risks.argmin())
        if risks[lowest] >= risks[falling] * (1 - 1e-12):
            return float(crossing)
        if miss[lowest] == alarm[lowest] == 0:  # Separable: every prior is as good as another.
            return 0.5
        if miss[lowest] < alarm[lowest]:
            falling = lowest
        else:
            rising = lowest


def _error_rates(scores: Array, positive: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Every cut that divides the rows differently, ascending, with its FNR and its FPR."""
    order = np.argsort(scores)
    scores, positive, weights = scores[order].astype(float), positive[order], weights[order]
    last_of_each = np.append(np.flatnonzero(np.diff(scores)), len(scores) - 1)
    positives_below = np.append(0, np.cumsum(weights * positive)[last_of_each])
    negatives_below = np.append(0, np.cumsum(weights * ~positive)[last_of_each])

    distinct = scores[last_of_each]
    margin = max(distinct[-1] - distinct[0], 1e-3) / 4
    bounds = np.concatenate([[distinct[0] - margin], distinct, [distinct[-1] + margin]])
    # Midway between adjacent floats may round up, and a score must be above its cut.
    cuts = np.minimum((bounds[:-1] + bounds[1:]) / 2, np.nextafter(bounds[1:], -np.inf))
    return cuts, positives_below / positives_below[-1], 1 - negatives_below / negatives_below[-1]


def minimax_cut(
    scores: Array,
    positive: Array,
    weights: Array,
    cost_fn: float = 1,
    cost_fp: float = 1,
    prior_box: tuple[float, float] = (0, 1),
) -> Cut:
    """The cut with the least risk at the worst prior.

    Parameters
    ----------
    scores, positive, weights : One value for each row. Both classes must occur.
    cost_fn, cost_fp : The costs of a false negative and of a false positive.
    prior_box : The least and the greatest prior to guard against.

    Examples
    --------
    >>> cut = minimax_cut(np.arange(4), np.array([False, True, False, True]), np.ones(4))
    >>> cut.threshold, cut.fnr, cut.fpr
    (1.5, 0.5, 0.5)
    """
    return minimax_point(*_error_rates(scores, positive, weights), cost_fn, cost_fp, prior_box)


def minimax_point(
    cuts: Array,
    fnr: Array,
    fpr: Array,
    cost_fn: float,
    cost_fp: float,
    prior_box: tuple[float, float],
) -> Cut:
    """The same, among ascending `cuts` with their error rates."""
    miss, alarm = cost_fn * fnr, cost_fp * fpr
    unboxed = least_favourable_prior(miss, alarm)
    prior = float(np.clip(unboxed, *prior_box))
    risks = prior * miss + (1 - prior) * alarm

    if prior == unboxed:  # Inside the box, the tied profile is cut where the two risks meet.
        allowed = np.arange(len(cuts))
    else:  # At its edge, the Bayes rule is best.
        allowed = np.flatnonzero(risks <= risks.min() * (1 + 1e-12))
    worse_risk = np.maximum(miss, alarm)[allowed].round(12)
    tied = allowed[worse_risk == worse_risk.min()][::-1]
    best = tied[np.abs(miss - alarm)[tied].argmin()]
    return Cut(float(cuts[best]), prior, float(fnr[best]), float(fpr[best]))
