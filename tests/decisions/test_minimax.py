"""The minimax cut, against a linear program and brute force."""

import numpy as np
import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st
from scipy.optimize import linprog

from mlimb_cli.decisions.minimax import minimax_cut


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=12),
    st.sampled_from([1, 0.2, 3]),
    st.sampled_from([1, 2]),
    st.sampled_from([(0, 1), (0.1, 0.3), (0.7, 0.9), (0.5, 0.5)]),
)
@example([(1, 0), (4, 6), (6, 9)], 1, 1, (0, 1))  # Two scores are adjacent floats.
def test_the_maximum_bayes_risk_equals_a_linear_programs(profiles, a, b, box):
    counts = np.array(profiles, float)
    assume(counts.sum(axis=0).all())
    counts = counts[counts.sum(axis=1) > 0]
    p1, p0 = (counts / counts.sum(axis=0)).T
    size = len(counts)
    # Maximise the sum of v[t] subject to v[t] <= a q p1[t] and v[t] <= b (1 - q) p0[t].
    limits = np.block([[np.eye(size), -a * p1[:, None]], [np.eye(size), b * p0[:, None]]])
    program = linprog(
        [-1] * size + [0], limits, [*0 * p1, *b * p0], bounds=[(0, None)] * size + [box]
    )

    scores = np.repeat(p1 / (p1 + p0), 2)
    cut = minimax_cut(scores, np.tile([True, False], size), counts.ravel(), a, b, box)
    risk = cut.prior * a * cut.fnr + (1 - cut.prior) * b * cut.fpr
    assert risk == pytest.approx(-program.fun, abs=1e-9) and box[0] <= cut.prior <= box[1]
    positive = scores[::2] > cut.threshold
    assert (cut.fnr, cut.fpr) == pytest.approx((p1[~positive].sum(), p0[positive].sum()))


@pytest.mark.parametrize("seed", range(10))
def test_no_cut_has_a_smaller_worst_risk(seed):
    rng = np.random.default_rng(seed)
    positive = np.arange(60) < 12
    scores = (positive + rng.standard_normal(60)).round(seed % 3)
    cut = minimax_cut(scores, positive, np.ones(60))
    risks = [max((scores[positive] <= t).mean(), (scores[~positive] > t).mean()) for t in scores]
    assert max(cut.fnr, cut.fpr) == pytest.approx(min(risks))
