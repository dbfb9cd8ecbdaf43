"""Groups, repeated rows and training rows never flatter a model."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import REAL, csv, generated, metrics, mlimb, result, table, trained

import mlimb_cli as m
from mlimb_cli.evaluation import stratify
from mlimb_cli.evaluation.folds import Divider, Splitting
from mlimb_cli.evaluation.scoring import score_model


def visits(rng, patients=300, signal=1):
    """Five similar visits of each patient, to whom the labels belong."""
    z = rng.normal(size=(patients, 10))
    y = signal * z[:, :2] + rng.normal(size=(patients, 2)) > 1
    who = np.repeat(rng.permutation(patients), 5)
    x = z[who] + 0.2 * rng.normal(size=(len(who), 10))
    return table(x, y[who], who=[f"P{number}" for number in who])


@pytest.mark.parametrize("spec", ["dmbrc", "br:base=tree,threshold=f1", "mlsmote+dmbrc"])
def test_a_models_own_holdout_keeps_groups_together(rng, spec):
    frame = visits(rng, 600)
    training, new = (
        m.load(csv(f"{n}.csv", part), labels=-2, ignore="who")
        for n, part in enumerate([frame[:1500], frame[1500:]])
    )
    model = trained(training, spec)
    found = m.evaluate(new, model.predict(new.X)[0]).metrics
    assert found["macro_f1"] > 0.35
    if "dmbrc" in spec:
        assert found["mean_risk"] < 0.4


def test_groups_in_the_api(rng):
    frame = visits(rng)
    x, y = frame.filter(like="x").to_numpy(), frame[["a", "b"]].to_numpy()
    assert m.DMBRC().fit(x, y).per_label_[0]["fnr"] < 0.1
    assert m.DMBRC().fit(x, y, groups=frame["who"]).per_label_[0]["fnr"] > 0.2


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".arff"])
def test_a_part_remembers_its_groups(rng, suffix):
    mlimb("convert", csv("t.csv", visits(rng, signal=0)), "--labels", -2, "-o", f"d{suffix}")
    mlimb("split", f"d{suffix}", "-o", "p", "--test", 0.3, "--group", "who")
    part = m.load(f"p/d-train{suffix}")
    assert part.schema.group == "who"
    assert "who" not in part.feature_names
    assert metrics(part.name, "--cv", 3, "--model", "mlknn")["macro_auc"] < 0.62


def test_a_patient_who_was_entered_twice_is_on_one_side(rng):
    frame = visits(rng, 40)
    twice = pd.concat([frame, frame.assign(who=frame["who"] + "b")])
    data = m.load(csv("d.csv", twice), labels=-2, group="who")
    part = Divider(data, Splitting()).parts([1, 1])
    assert (part[:200] == part[200:]).all()


@settings(max_examples=40)
@given(st.integers(0, 99), st.integers(0, 150), st.lists(st.integers(1, 4), min_size=2, max_size=4))
def test_repeated_rows_stay_on_one_side_and_sizes_stay_exact(seed, copies, shares):
    rows = np.append(np.arange(200), np.random.default_rng(seed).integers(60, size=copies))
    data = generated(seed, rows=200).take(rows)
    parts = m.stratified_split(data, shares, random_state=seed)
    assert sum(len(set(rows[part])) for part in parts) == 200
    expected = len(rows) * np.array(shares) / sum(shares)
    assert list(map(len, parts)) == pytest.approx(expected, abs=1)


def test_chance_repeats_and_empty_rows_are_spread_over_the_parts(rng):
    discrete = m.as_dataset(rng.integers(2, size=(400, 3)), rng.random((400, 2)) < 0.3)
    assert Divider(discrete, Splitting()).notes == []
    data = generated(rows=400)
    data.X[::4] = 0
    assert [(part % 4 == 0).sum() for part in m.stratified_split(data, [1, 1])] == pytest.approx(
        [50, 50], abs=15
    )


def test_random_folds_stay_the_plain_protocol():
    data = generated().take(np.arange(240) % 120)
    divider = Divider(data, Splitting(folds="random", seed=3))
    plain = stratify.at_random(240, np.full(4, 0.25), np.random.default_rng([3, 0]))
    assert divider.parts([1] * 4).tolist() == plain.tolist()
    assert "120 rows" in divider.notes[0]


def test_training_rows_are_no_test():
    data = generated(rows=400)
    m.save(data.take(np.arange(200)), "train.arff")
    mlimb("train", "train.arff", "-o", "m", "--model", "br", "--resample", "mlsmote")
    for first, seen in ((200, 0), (190, 10)):
        m.save(data.take(np.arange(first, 400)), "test.csv")
        assert result("evaluate", "test.csv", "--trained", "m")["seen_rows"] == seen
    m.save(data.take(np.arange(100, 400)), "test.parquet")
    assert "--allow-seen" in mlimb("evaluate", "test.parquet", "--trained", "m", status=1).err
    assert result("evaluate", "test.parquet", "--trained", "m", "--allow-seen")["seen_rows"] == 100


@pytest.mark.parametrize("values", [2, 6, 10])
def test_new_rows_that_repeat_old_ones_by_chance_are_a_test(rng, values):
    data = m.as_dataset(rng.integers(values, size=(1000, 3)), rng.random((1000, 2)) < 0.3)
    scored = score_model(trained(data.take(np.arange(700)), "br"), data.take(np.arange(700, 1000)))
    assert scored.seen_rows > 100
    assert scored.notes == []


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["yeast", "emotions", "medical"])
def test_official_splits_run(name):
    training, test = (m.load(REAL / f"{name}-{part}.arff") for part in ("train", "test"))
    assert score_model(trained(training, "br"), test).seen_rows < 0.05 * len(test)


@pytest.mark.parametrize("resampler", ["mltl", "mlenn:distance=0.3"])
def test_held_out_rates_count_the_hard_rows_that_were_deleted(resampler):
    data = generated(rows=5000, labels=4, noise=1.2)
    training, new = data.take(np.arange(1000)), data.take(np.arange(1000, 5000))
    model = m.Classifier(f"{resampler}+dmbrc").fit(training)
    promised = np.mean([(label["fnr"] + label["fpr"]) / 2 for label in model.per_label_])
    found = 1 - m.evaluate(new, model.predict(new)).metrics["balanced_accuracy"]
    assert promised == pytest.approx(found, abs=0.03)
