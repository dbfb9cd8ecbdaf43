"""Identifiers are left out, and features that merely have distinct values are not."""

import numpy as np
import pytest
from support import csv, metrics, mlimb, result, table

import mlimb_cli as m
from mlimb_cli.data.groups import with_inferred_group

ROWS = np.arange(600)
RNG = np.random.default_rng(1)


def loaded(name, values, suffix=".csv", first=False, **options):
    frame = table(RNG.normal(size=(600, 3)), RNG.random((600, 2)) < 0.3)
    frame.insert(0 if first else 1, name, values)
    data = m.load(csv("t.csv", frame), labels=-2, for_learning=suffix == ".csv", **options)
    if suffix != ".csv":
        m.save(data, f"u{suffix}")
        data = m.load(f"u{suffix}")
    return data


@pytest.mark.parametrize("suffix", [".csv", ".arff", ".parquet"])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("n", ROWS),
        ("seq", 7000 + RNG.permutation(600)),
        ("OrderID", RNG.choice(10**9, 600, replace=False)),
        ("patient", 100 + 7 * (ROWS // 5)),
        ("customer_no", [f"C{i // 4}" for i in ROWS]),
    ],
)
def test_identifiers_are_left_out_and_named(name, values, suffix):
    data = loaded(name, values, suffix)
    assert data.feature_names == ["x0", "x1", "x2"]
    assert data.X.shape == (600, 3)
    assert name in data.notes[-1]


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("income", RNG.choice(10**5, 600, replace=False)),
        ("price", np.sort(RNG.choice(10**4, 600, replace=False))),
        ("age", RNG.integers(18, 90, 600)),
        ("steps", RNG.integers(600, size=600)),
        ("store_id", RNG.integers(30, size=600)),
        ("paid", RNG.choice(10**5, 600, replace=False)),
        ("index", RNG.normal(size=600)),
    ],
)
def test_features_with_many_values_stay(name, values, first):
    assert name in loaded(name, values, first=first).feature_names


def test_keep_overrules_and_is_remembered_by_parts():
    loaded("n", ROWS)
    mlimb("split", "t.csv", "--labels", -2, "--keep", "n", "-o", "p", "--test", 0.02)
    assert "n" in m.load("p/t-train.csv").feature_names
    assert result("train", "t.csv", "--labels", -2, "-o", "m", "--model", "br")["left_out"] == ["n"]


def test_a_row_number_predicts_nothing(rng):
    frame = table(rng.normal(size=(600, 3)), np.c_[ROWS < 120, ROWS >= 480], id=1000 + ROWS)
    assert metrics(csv("d.csv", frame), "--labels", -2, "--cv", 3)["macro_auc"] < 0.62


def test_a_data_frames_identifier_is_left_out_with_a_warning(rng):
    frame = table(rng.normal(size=(600, 2)), rng.random((600, 2)) < 0.3, id=ROWS)
    x, y = frame[["id", "x0", "x1"]], frame[["a", "b"]]
    with pytest.warns(UserWarning, match="'id'"):
        model = m.BinaryRelevance().fit(x, y)
    assert model.model_.feature_names == ["x0", "x1"]
    with pytest.warns(UserWarning, match="feature names"):
        assert (model.predict(x.to_numpy()) == model.predict(x)).all()
    assert len(m.BinaryRelevance(keep=["id"]).fit(x, y).model_.feature_names) == 3


@pytest.mark.parametrize(
    ("name", "values", "is_group"),
    [
        ("owner", ROWS // 5, True),
        ("patient", ROWS // 50, True),
        ("serial", ROWS, False),
        ("outcome", ROWS % 4, False),
        ("leak", (ROWS // 5) / 7, False),
    ],
)
def test_which_ignored_column_serves_as_the_group(name, values, is_group):
    group = with_inferred_group(loaded(name, values, ignore=name)).schema.group
    assert group == (name if is_group else None)
