"""Is one method better than another by more than chance? (Demsar 2006; Garcia and Herrera 2008.)"""

import math
from collections.abc import Hashable, Iterable, Sequence
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from mlimb_cli.core.matrices import Array

ALPHA = 0.05
_MOST_EXACT = 500  # Cases. With more, the normal approximation is as good.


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

    @property
    def best(self) -> str:
        return self.wilcoxon.a if self.wilcoxon else self.holm[0].a

    @property
    def leads(self) -> list[Pair]:
        """The best method against each other one, allowing for its having been picked.

        Holm's procedure counts only those comparisons, which is right for a control that was named
        beforehand. Any method might have come out best, so all pairs must count.
        """
        return [self.wilcoxon] if self.wilcoxon else [p for p in self.shaffer if p.a == self.best]

    @property
    def critical_difference(self) -> float:
        """Nemenyi's: the least gap in average rank that tells two methods apart."""
        count = len(self.ranks)
        q = stats.studentized_range.ppf(1 - ALPHA, count, np.inf) / math.sqrt(2)
        return float(q * _rank_error(count, self.cases))


def _rank_error(methods: int, cases: int) -> float:
    return math.sqrt(methods * (methods + 1) / (6 * cases))


def signed_rank_test(gaps: Array) -> tuple[float, float, bool]:
    """Wilcoxon's statistic, its two-sided p, and whether the positive `gaps` outrank the negative.

    Zeros are dropped, and ties share their ranks. p is exact, over all signs that the gaps could
    have. SciPy's choice of method differs between its releases.

    Examples
    --------
    >>> signed_rank_test(np.array([1, 1, 2, 0, 3, 3]))
    (0.0, 0.0625, True)
    """
    gaps = gaps[gaps != 0]
    doubled = np.rint(2 * stats.rankdata(np.abs(gaps))).astype(int)
    above, below = int(doubled[gaps > 0].sum()), int(doubled[gaps < 0].sum())
    least = min(above, below)
    if len(gaps) > _MOST_EXACT:
        p = math.erfc(abs(above - below) / math.sqrt(2 * (doubled.astype(float) ** 2).sum()))
    else:
        chances = np.eye(1, least + 1)[0]  # Of each sum, up to the one that was found.
        for rank in doubled.tolist():
            chances = (chances + np.pad(chances, (rank, 0))[: least + 1]) / 2
        p = min(1.0, 2 * float(chances.sum()))
    return least / 2, p, above > below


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


def complete_table(cells: Iterable[tuple[Hashable, str, float]]) -> tuple[list[str], Array]:
    """From (case, method, score): the methods, and their mean scores as cases by methods.

    Ranks need every method on every case. A method that never worked is dropped, not the cases.
    """
    cases: dict[Hashable, dict[str, list[float]]] = {}
    worked: dict[str, bool] = {}
    for case, method, score in cells:
        cases.setdefault(case, {}).setdefault(method, []).append(score)
        worked[method] = worked.get(method, False) or not math.isnan(score)
    names = [method for method in worked if worked[method]]
    table = np.array(
        [[np.mean(own.get(n, np.nan)) for n in names] for own in cases.values()], ndmin=2
    )
    return names, table[~np.isnan(table).any(axis=1)]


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
        statistic, p, second_leads = signed_rank_test(gaps)
        first, second = methods[::-1] if second_leads else methods
        (pair,) = _adjusted([(first, second, statistic, p)], [1])
        return RankAnalysis(cases, named, None, [], [], pair)
    statistic, p = (0, 1) if all_tied else stats.friedmanchisquare(*losses.T)
    error = _rank_error(count, cases)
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
    """The best method against each other on one data set, adjusted as one of all pairs.

    Folds share training rows, so the variance is corrected as by Nadeau and Bengio (2003).
    """
    tests = []
    for one, other in combinations(sorted(by_fold, key=lambda method: method != best), 2):
        gaps = by_fold[one] - by_fold[other]
        gaps = gaps[~np.isnan(gaps)]
        t, p = 0.0, 1.0
        if len(gaps) > 1 and gaps.any():
            variance = gaps.var(ddof=1) * (1 / len(gaps) + 1 / (folds - 1))
            t = abs(gaps.mean()) / max(math.sqrt(variance), 1e-12)
            p = 2 * stats.t.sf(t, len(gaps) - 1)
        tests.append((one, other, float(t), float(p)))
    pairs = _adjusted(tests, shaffer_multipliers(len(by_fold)))
    return [pair for pair in pairs if pair.a == best]
