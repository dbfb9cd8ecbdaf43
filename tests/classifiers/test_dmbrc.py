import tracemalloc

import numpy as np
import pytest
from scipy.sparse import random as sparse_random
from support import (
    MACHINES,
    cross_validated,
    generated,
    mlimb,
    real,
    resampled,
    result,
    trained,
)

from mlimb_cli import as_dataset, evaluate
from mlimb_cli.training.description import label_figures


def on_new_rows(spec, resampling=None):
    data = generated(rows=8000)
    training, new = data.take(np.arange(1000)), data.take(np.arange(1000, 8000))
    model = trained(resampled(training, resampling)[0] if resampling else training, spec)
    return evaluate(new, model.predict(new.X)[0])


@pytest.mark.parametrize(
    "resampling", [None, "ml-ros:percent=50", "mlsmote", "mlsol:percent=50", "remedial"]
)
def test_balance_carries_over_to_new_rows(resampling):
    metrics = on_new_rows("dmbrc", resampling).metrics
    assert metrics["psi"] < 0.2 and metrics["mean_risk"] < 0.27


@pytest.mark.parametrize("partition", ["score", "kmeans", "tree"])
def test_costs_and_the_prior_box_move_the_cut(partition):
    even, costly, boxed = (
        on_new_rows(f"dmbrc:partition={partition},{option}").per_label[0]
        for option in ("", "cost-fn=4", "prior-box=0:0.1")
    )
    assert costly.fnr < even.fnr < boxed.fnr
    assert costly.fpr > even.fpr > boxed.fpr


@pytest.mark.parametrize("partition", ["score", "kmeans", "tree"])
def test_the_rates_that_are_cut_on_stand_in_the_ratio_of_the_costs(partition):
    first = next(
        label_figures(trained(generated(rows=1000), f"dmbrc:partition={partition},cost-fn=4"))
    )
    assert 3 < first["fpr"] / first["fnr"] < 5.5


def test_the_ratio_of_the_costs_carries_over_to_new_rows():
    found = on_new_rows("dmbrc:cost-fn=4").per_label[0]
    assert 2 < found.fpr / found.fnr < 8


def test_rows_that_repeat_by_chance_are_learnt():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(600, 2))
    y = np.column_stack([x[:, 0], x[:, 0] ^ x[:, 1], x[:, 0] & x[:, 1]])
    data = as_dataset(x, y ^ (rng.random(y.shape) < 0.03))
    assert (trained(data, "dmbrc").predict(data.X)[0] == y).all()


def test_a_common_row_is_on_one_side_of_the_cut_in_training_as_in_use():
    data = generated(rows=1500)
    data.X[::3] = 0  # Like empty documents.
    model = trained(data.take(np.arange(750)), "dmbrc")
    new = data.take(np.arange(750, 1500))
    found = evaluate(new, model.predict(new.X)[0]).per_label
    assert [label.fpr for label in found] == pytest.approx(
        [own["fpr"] for own in label_figures(model)], abs=0.1
    )


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize(
    "method", ["remedial", "ml-ros+remedial", "remedial+mltl", "mlsmote+remedial+ml-ros+mlenn"]
)
def test_each_observed_row_that_is_left_counts_once_with_its_rare_labels(method, discrete):
    data = generated(rows=600, noise=0.1)
    data = as_dataset(np.sign(data.X[:, :4]), data.Y) if discrete else data
    after, _ = resampled(data, method)
    observed = np.ones(len(after), bool) if after.made_at is None else after.made_at < 0
    left = set(after.source_rows()[observed & (after.Y[:, -1] == 1)])
    assert trained(after, "dmbrc").classifier.curves.rows[-1] == len(left) > 0


def test_wide_sparse_data_is_never_made_dense():
    x = sparse_random(3000, 50_000, 4e-4, "csr", random_state=np.random.default_rng(0)).sign()
    data = as_dataset(
        x, np.column_stack([x[:, :1500].sum(axis=1) > 0, x[:, -300:].sum(axis=1) > 0])
    )
    tracemalloc.start()
    model = trained(data, "dmbrc")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3000 * 50_000 * 4 / 2
    assert (model.predict(data.X)[0] == data.Y).mean() > 0.8


def test_a_resampled_file_trains_like_resampling_in_memory():
    mlimb("resample", MACHINES, "-o", "r.arff", "--method", "mlsmote")
    from_file = result("train", "r.arff", "-o", "a")
    assert (
        from_file["per_label"]
        == result("train", MACHINES, "-o", "b", "--resample", "mlsmote")["per_label"]
    )
    assert from_file["held_out"] and from_file["per_label"][-1]["positives"] == 27


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "psi", "mean_risk", "f1", "hamming"),
    [
        ("yeast", 0.22, 0.37, 0.53, 0.34),
        ("Scene", 0.08, 0.12, 0.78, 0.105),
        ("CHD_49", 0.38, 0.50, 0.50, 0.44),
        ("Water-quality", 0.17, 0.36, 0.565, 0.33),
        ("tmc2007-500", 0.065, 0.145, 0.56, 0.135),
    ],
)
def test_quality_on_real_data(name, psi, mean_risk, f1, hamming):
    found = cross_validated(real(name), "dmbrc", repeats=2)
    assert found["psi"] <= psi and found["mean_risk"] <= mean_risk
    assert found["f1"] >= f1 and found["hamming"] <= hamming


@pytest.mark.real_data
@pytest.mark.parametrize("resampling", ["ml-ros:percent=25", "mlsmote", "mlsol"])
def test_oversampling_keeps_yeast_balanced(resampling):
    assert cross_validated(real("yeast"), f"{resampling}+dmbrc")["psi"] < 0.30
