"""Rank tests and t-tests."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from support import (
    PUBLISHED,
    mlimb,
    result,
    write,
)

from mlimb_cli.evaluation.significance import (
    corrected_t_tests,
    rank_analysis,
    shaffer_multipliers,
    signed_rank_test,
)


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("table", "ranks", "statistic"),
    [
        ("undersampling", [3.114, 4.227, 5.034, 2.136, 3.023, 3.466], 65.043),
        ("oversampling", [4.830, 4.489, 4.307, 2.284, 2.636, 2.455], 84.837),
    ],
)
def test_published_ranks(table, ranks, statistic):
    found = result("compare", "--scores", PUBLISHED / f"charte2015-{table}-accuracy.csv")
    assert [round(rank, 3) for rank in found["ranks"].values()] == ranks
    assert round(found["friedman"]["statistic"], 3) == statistic
    assert (len(found["holm"]), len(found["shaffer"])) == (5, 15)


def partitions(count, largest):
    if count == 0:
        yield []
    for first in range(1, min(count, largest) + 1):
        yield from ([first, *rest] for rest in partitions(count - first, first))


@pytest.mark.parametrize("methods", range(2, 9))
def test_shaffers_multipliers_by_enumeration(methods):
    possible = {
        sum(size * (size - 1) // 2 for size in sizes) for sizes in partitions(methods, methods)
    }
    pairs = methods * (methods - 1) // 2
    assert shaffer_multipliers(methods) == [
        max(n for n in possible if n <= pairs - i) for i in range(pairs)
    ]


def test_holm_and_shaffer():
    found = rank_analysis(np.tile([0.1, 0.2, 0.3], (10, 1)), "abc", lower_is_better=True)
    near, far = (2 * stats.norm.sf(gap / np.sqrt(12 / 60)) for gap in (1, 2))
    assert [(pair.b, pair.adjusted_p) for pair in found.holm] == [
        ("c", pytest.approx(2 * far)),
        ("b", pytest.approx(near)),
    ]
    assert [pair.adjusted_p for pair in found.shaffer] == pytest.approx([3 * far, near, near])
    assert rank_analysis(np.ones((4, 3)), "abc", False).friedman["p"] == 1


def test_two_methods_use_wilcoxon():
    scores = np.random.default_rng(0).random((12, 2)) + np.array([0, 0.4])
    write(
        "s.csv",
        "case;x;y\n"
        + "".join(f"{i};{a};{b}\n" for i, (a, b) in enumerate(scores)).replace(".", ","),
    )
    found = result("compare", "--scores", "s.csv")
    assert found["friedman"] is None and found["wilcoxon"]["a"] == "y"
    assert found["wilcoxon"]["p"] == pytest.approx(stats.wilcoxon(*scores.T).pvalue)
    assert result("compare", "--scores", "s.csv", "--lower-is-better")["wilcoxon"]["a"] == "x"
    assert (
        "line 3"
        in mlimb("compare", "--scores", write("s.csv", "c,x,y\np,1,2\nq,1,\n"), status=1).err
    )


def test_the_corrected_t_test():
    a, b = np.random.default_rng(0).random((2, 10)) + np.array([[0.3], [0]])
    (pair,) = corrected_t_tests({"a": a, "b": b}, "a", folds=5)
    t = stats.ttest_rel(a, b).statistic * np.sqrt((1 / 10) / (1 / 10 + 1 / 4))
    assert (pair.statistic, pair.p) == pytest.approx((t, 2 * stats.t.sf(t, 9)))


@pytest.mark.parametrize("cases", [6, 20])
def test_equal_methods_seldom_seem_to_differ(rng, cases):
    studies = (rank_analysis(rng.random((cases, 8)), "abcdefgh", False) for _ in range(1000))
    assert np.mean([any(pair.significant for pair in own.leads) for own in studies]) <= 0.06


def test_equal_methods_seldom_seem_to_differ_on_one_file(rng):
    def any_lead(scores):
        by_fold = dict(zip("abcdefgh", scores, strict=True))
        best = max(by_fold, key=lambda method: by_fold[method].mean())
        return any(pair.significant for pair in corrected_t_tests(by_fold, best, folds=1000))

    assert np.mean([any_lead(rng.normal(size=(8, 10))) for _ in range(300)]) <= 0.06


def test_a_clear_winner_is_named():
    table = np.random.default_rng(0).random((30, 4)) + np.array([0, 0, 1, 0])
    write("s.csv", "a,b,c,d\n" + "".join(",".join(map(str, row)) + "\n" for row in table))
    assert result("compare", "--scores", "s.csv")["winner"] == "c"


@pytest.mark.parametrize("seed", range(5))
def test_wilcoxons_p_with_ties_and_zeros_by_enumeration(seed):
    gaps = np.random.default_rng(seed).integers(-2, 5, 10)
    ranks = stats.rankdata(np.abs(gaps[gaps != 0]))
    sums = np.abs(np.array(list(product([-1, 1], repeat=len(ranks)))) @ ranks)
    expected = np.mean(sums >= abs(ranks @ np.sign(gaps[gaps != 0])))
    assert signed_rank_test(gaps)[1] == pytest.approx(expected)


def test_wilcoxons_p_for_very_many_cases(rng):
    gaps = rng.normal(0.05, 1, 800)
    assert signed_rank_test(gaps)[1] == pytest.approx(stats.wilcoxon(gaps).pvalue, abs=1e-3)
