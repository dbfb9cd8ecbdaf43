"""Rank tests and t-tests."""

import numpy as np
import pytest
from scipy import stats
from support import (
    PUBLISHED,
    mlimb,
    result,
    write,
)

from mlimb_cli.evaluation.significance import corrected_t_tests, rank_analysis, shaffer_multipliers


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
