"""Metrics, against scikit-learn and their definitions."""

import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import binom
from sklearn import metrics as sk

from mlimb_cli import evaluate
from mlimb_cli.evaluation.metrics import psi_noise


@pytest.mark.parametrize("seed", range(5))
def test_metrics_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    y = rng.random((80, 5)) < 0.4
    scores = (0.3 * y + rng.random(y.shape)).round(1)
    p = scores > 0.7
    kept = y.any(axis=1) & p.any(axis=1)
    y, p, scores = y[kept], p[kept], scores[kept]
    fnr, fpr = 1 - sk.recall_score(y, p, average=None), 1 - sk.recall_score(~y, ~p, average=None)
    expected = {
        "psi": np.abs(fnr - fpr).max(),
        "mean_risk": np.maximum(fnr, fpr).mean(),
        "worst_risk": np.maximum(fnr, fpr).max(),
        "hamming": sk.hamming_loss(y, p),
        "subset01": sk.zero_one_loss(y, p),
        "f1": sk.f1_score(y, p, average="samples"),
        "accuracy": sk.jaccard_score(y, p, average="samples"),
        "precision": sk.precision_score(y, p, average="samples"),
        "recall": sk.recall_score(y, p, average="samples"),
        "micro_f1": sk.f1_score(y, p, average="micro"),
        "macro_f1": sk.f1_score(y, p, average="macro"),
        "macro_auc": sk.roc_auc_score(y, scores),
        "average_precision": sk.average_precision_score(y, scores),
    }
    found = evaluate(y, p, scores).metrics
    assert {key: found[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("true", "predicted", "score"), [([0, 0], [0, 0], 1), ([1, 0], [0, 0], 0), ([0, 0], [0, 1], 0)]
)
def test_zero_over_zero_in_a_row(true, predicted, score):
    found = evaluate([true], [predicted]).metrics
    assert [found[key] for key in ("f1", "accuracy", "precision", "recall")] == [score] * 4


def test_a_label_with_one_class_is_left_out():
    found = evaluate([[1, 0, 1], [0, 0, 1]], [[1, 1, 0], [0, 1, 0]])
    assert [found.metrics[key] for key in ("psi", "worst_risk", "macro_f1")] == [0, 0, 1]
    assert math.isnan(found.per_label[1].fnr) and math.isnan(found.per_label[2].fpr)
    assert math.isnan(evaluate([[0, 0]], [[0, 1]]).metrics["psi"])


def test_unknown_cells_are_not_scored():
    y = [[1, -1], [0, 1], [-1, 0], [-1, -1]]
    right, wrong = (evaluate(y, [[1, v], [1, 1], [v, 0], [v, v]]).metrics for v in (0, 1))
    assert right == pytest.approx(wrong, nan_ok=True)
    assert (right["hamming"], right["subset01"]) == pytest.approx((1 / 4, 1 / 3))


def test_psi_noise_equals_the_exact_expectation():
    misses, alarms = np.arange(8)[:, None], np.arange(51)
    exact = (
        binom.pmf(misses, 7, 0.3) * binom.pmf(alarms, 50, 0.3) * np.abs(misses / 7 - alarms / 50)
    ).sum()
    assert psi_noise(np.array([0.3]), np.array([7]), np.array([50])) == pytest.approx(
        exact, abs=0.01
    )


@st.composite
def cells(draw):
    shape = draw(st.integers(1, 6)), draw(st.integers(2, 6))
    y = draw(arrays(np.int8, shape, elements=st.sampled_from([0, 0, 1, 1, -1])))
    assume((y == 0).any())
    return y, draw(arrays(float, shape, elements=st.sampled_from([0, 0.2, 0.7, 1])))


def one_rows_ranking(true, scores):
    """By scikit-learn, and for the top places over every way to break the ties."""
    orders = [sorted(p, key=lambda j: -scores[j]) for p in permutations(range(len(true)))]
    found = {f"precision_at_{k}": np.mean([true[own[:k]] for own in orders]) for k in (1, 3, 5)}
    found["one_error"] = np.mean([not true[own[0]] for own in orders])
    if len(true) == 1:
        return found | {"ranking_loss": 0, "ranking_precision": 1, "coverage": 0}
    return found | {
        "ranking_loss": sk.label_ranking_loss([true], [scores]),
        "ranking_precision": sk.label_ranking_average_precision_score([true], [scores]),
        "coverage": max(0, sk.coverage_error([true], [scores]) - 1),
    }


@settings(max_examples=60)
@given(cells())
def test_ranking_metrics_with_ties_and_unknown_cells(drawn):
    y, scores = drawn
    known = y >= 0
    rows = [
        one_rows_ranking(t[k], s[k]) for t, s, k in zip(y, scores, known, strict=True) if k.any()
    ]
    expected = {key: np.mean([row[key] for row in rows]) for key in rows[0]}
    if (y == 1).any():
        expected["micro_auc"] = sk.roc_auc_score(y[known], scores[known])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mlimb_cli.evaluation.ranking_metrics._BLOCK_CELLS", 12)
        found = evaluate(y, scores > 0.5, scores).metrics
    assert {key: found[key] for key in expected} == pytest.approx(expected)


@settings(max_examples=60)
@given(cells())
def test_the_means_over_labels_for_imbalance(drawn):
    y, scores = drawn
    pairs = [(t[t >= 0], s[t >= 0] > 0.5) for t, s in zip(y.T, scores.T, strict=True)]
    assume(pairs := [(t, p) for t, p in pairs if len(set(t)) == 2])
    found = evaluate(y, scores > 0.5).metrics
    for key, theirs in (
        ("balanced_accuracy", sk.balanced_accuracy_score),
        ("mcc", sk.matthews_corrcoef),
        ("gmean", lambda t, p: np.sqrt(sk.recall_score(t, p, average=None).prod())),
    ):
        assert found[key] == pytest.approx(np.mean([theirs(t, p) for t, p in pairs]))


@pytest.mark.filterwarnings("ignore:No positive class")
@pytest.mark.parametrize(("rule", "value"), [("zero", 0), ("one", 1)])
def test_empty_labels_as_in_scikit_learn_and_mulan(rng, rule, value):
    y = rng.random((50, 6)) < [0, 0, 1, 0.3, 0.3, 0.3]
    scores = rng.random(y.shape) * [0, 1, 1, 1, 1, 1]
    found = evaluate(y, scores > 0.5, scores, empty_labels=rule).metrics
    assert found["macro_f1"] == pytest.approx(
        sk.f1_score(y, scores > 0.5, average="macro", zero_division=value)
    )
    if rule == "zero":
        assert found["average_precision"] == pytest.approx(sk.average_precision_score(y, scores))
