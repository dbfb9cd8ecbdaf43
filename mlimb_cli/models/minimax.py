"""The minimax rule for one label (Madrigal et al. 2024), solved exactly.

Sort rows by a score, and let profiles be intervals of it, pooled until p1/p0 rises. A Bayes rule
is then a cut between profiles, and the Bayes risk V(q) is the lower envelope of the cuts' risk
lines a q FNR + b (1 - q) FPR. It peaks where the lines on both sides of the tied profile meet.
"""

from typing import NamedTuple

import numpy as np

from mlimb_cli.matrices import Array


class Cut(NamedTuple):
    threshold: float  # Rows that score above it are positive.
    prior: float  # The least favourable prior, within the box.
    risk: float  # V at that prior.
    fnr: float
    fpr: float


def least_favourable_prior(miss: Array, alarm: Array) -> float:
    """The q that maximises min(q miss + (1 - q) alarm), for miss rising and alarm falling."""
    low, high = 0, len(miss) - 1
    while True:
        gained, lost = alarm[low] - alarm[high], miss[high] - miss[low]
        if gained + lost <= 0:
            return 0.5
        prior = gained / (gained + lost)
        risks = prior * miss + (1 - prior) * alarm
        best = int(risks.argmin())
        if risks[best] >= risks[low] * (1 - 1e-12):
            return float(prior)
        if miss[best] == alarm[best] == 0:  # Separable: every prior is as good as another.
            return 0.5
        low, high = (best, high) if miss[best] < alarm[best] else (low, best)


def minimax_cut(
    scores: Array,
    positive: Array,
    weights: Array,
    cost_fn: float = 1,
    cost_fp: float = 1,
    prior_box: tuple[float, float] = (0, 1),
) -> Cut:
    """Both classes must occur."""
    order = np.argsort(scores)
    scores, positive, weights = scores[order].astype(float), positive[order], weights[order]
    # Cut k calls the first k distinct scores negative.
    ends = np.append(np.flatnonzero(np.diff(scores)), len(scores) - 1)
    below = [np.append(0, np.cumsum(weights * side)[ends]) for side in (positive, ~positive)]
    fnr, fpr = below[0] / below[0][-1], 1 - below[1] / below[1][-1]
    miss, alarm = cost_fn * fnr, cost_fp * fpr

    free = least_favourable_prior(miss, alarm)
    prior = float(np.clip(free, *prior_box))
    risks = prior * miss + (1 - prior) * alarm
    # Inside the box, cut the tied profile where the risks meet. At its edge, use the Bayes rule.
    allowed = np.flatnonzero((risks <= risks.min() * (1 + 1e-12)) | (prior == free))
    worst = np.maximum(miss, alarm)[allowed].round(12)
    tied = allowed[worst == worst.min()][::-1]
    cut = tied[np.abs(miss - alarm)[tied].argmin()]

    values = scores[ends]
    margin = max(values[-1] - values[0], 1e-3) / 4
    bounds = np.concatenate([[values[0] - margin], values, [values[-1] + margin]])
    threshold = (bounds[cut] + bounds[cut + 1]) / 2
    return Cut(float(threshold), prior, float(risks.min()), float(fnr[cut]), float(fpr[cut]))
