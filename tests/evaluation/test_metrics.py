"""Metrics, against scikit-learn and their definitions."""

import math

import numpy as np
import pytest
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
