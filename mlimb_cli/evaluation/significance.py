"""Is one method better than another by more than chance? (Demsar 2006; Garcia and Herrera 2008.)"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from mlimb_cli.core.matrices import Array

ALPHA = 0.05


class Pair(NamedTuple):
    """`a` ranks or scores at least as well as `b`."""

    a: str
    b: str
    statistic: float
    p: float
    adjusted_p: float
    significant: bool


class RankAnalysis(NamedTuple):
    cases: int
    ranks: dict[str, float]
    friedman: dict[str, float] | None
    holm: list[Pair]  # The best method against each other one.
    shaffer: list[Pair]  # All pairs.
    wilcoxon: Pair | None  # In place of the others, for two methods.


@cache
def _possible_true_hypotheses(methods: int) -> int:
    """Shaffer's S(k), as a bit set."""
    possible = int(methods < 2)
    for j in range(1, methods + 1) if methods > 1 else ():
        possible |= _possible_true_hypotheses(methods - j) << math.comb(j, 2)
    return possible


def shaffer_multipliers(methods: int) -> list[int]:
    possible, pairs = _possible_true_hypotheses(methods), math.comb(methods, 2)
    return [(possible & ((2 << (pairs - false)) - 1)).bit_length() - 1 for false in range(pairs)]


def _adjusted(tests: list[tuple[str, str, float, float]], multipliers: Sequence[int]) -> list[Pair]:
    """A step-down procedure. Holm's multipliers count down from the number of tests."""
    pairs, worst = [], 0.0
    for test, multiplier in zip(sorted(tests, key=lambda t: t[3]), multipliers, strict=True):
        worst = min(1.0, max(worst, multiplier * test[3]))
        pairs.append(Pair(*test, worst, worst < ALPHA))
    return pairs


def rank_analysis(scores: Array, methods: Sequence[str], lower_is_better: bool) -> RankAnalysis:
    """`scores` has a row for each independent case and a column for each of two or more methods."""
    cases, count = scores.shape
    losses = scores if lower_is_better else -scores
    ranks = stats.rankdata(losses, axis=1).mean(axis=0)
    order = np.argsort(ranks, kind="stable").tolist()
    named: dict[str, Any] = dict(zip(methods, ranks.tolist(), strict=True))
    all_tied = bool((losses == losses[:, :1]).all())
    if count == 2:
        # Rounding keeps equal differences tied, whatever subtraction did to their last bits.
        gaps = (losses[:, 0] - losses[:, 1]).round(12)
        statistic, p = (0, 1) if all_tied or not gaps.any() else stats.wilcoxon(gaps)
        first, second = np.argsort([stats.rankdata(np.abs(gaps)) @ np.sign(gaps), 0], kind="stable")
        (pair,) = _adjusted([(methods[first], methods[second], float(statistic), float(p))], [1])
        return RankAnalysis(cases, named, None, [], [], pair)
    statistic, p = (0, 1) if all_tied else stats.friedmanchisquare(*losses.T)
    error = math.sqrt(count * (count + 1) / (6 * cases))
    tests = []
    for a, b in combinations(order, 2):
        z = float(ranks[b] - ranks[a]) / error
        tests.append((methods[a], methods[b], z, math.erfc(z / math.sqrt(2))))
    return RankAnalysis(
        cases,
        named,
        {"statistic": float(statistic), "p": float(p)},
        _adjusted(tests[: count - 1], range(count - 1, 0, -1)),
        _adjusted(tests, shaffer_multipliers(count)),
        None,
    )


def corrected_t_tests(by_fold: dict[str, Array], best: str, folds: int) -> list[Pair]:
    """The best method against each other on one data set, with Holm's adjustment.

    Folds share training rows, so the variance is corrected as by Nadeau and Bengio (2003).
    """
    tests = []
    for other in (method for method in by_fold if method != best):
        gaps = by_fold[best] - by_fold[other]
        gaps = gaps[~np.isnan(gaps)]
        t, p = 0.0, 1.0
        if len(gaps) > 1 and gaps.any():
            variance = gaps.var(ddof=1) * (1 / len(gaps) + 1 / (folds - 1))
            t = abs(gaps.mean()) / max(math.sqrt(variance), 1e-12)
            p = 2 * stats.t.sf(t, len(gaps) - 1)
        tests.append((best, other, float(t), float(p)))
    return _adjusted(tests, range(len(tests), 0, -1))
