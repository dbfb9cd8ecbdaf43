"""Every kind of input means the same, and a bad one gets our own error."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn.model_selection import cross_val_score, cross_validate
from support import MACHINES, csv, frame_of, generated, read, same

import mlimb_cli as m
from mlimb_cli.formats.arff import reader

KINDS = {"polars": pl.from_pandas, "pyarrow": pa.table, "dict": lambda f: f.to_dict("list")}


@pytest.mark.parametrize("kind", KINDS)
def test_any_frame_is_matched_by_name(kind):
    frame, labels = (part.reset_index(drop=True) for part in frame_of(generated(mixed=True)))
    frame = frame.astype({"x5": float})
    model, convert = m.BinaryRelevance().fit(frame, labels), KINDS[kind]
    expected, backwards = model.predict_proba(frame), convert(frame[frame.columns[::-1]])
    np.testing.assert_allclose(model.model_.predict_proba(backwards), expected)
    own = m.BinaryRelevance().fit(convert(frame), convert(labels))
    np.testing.assert_allclose(own.predict_proba(backwards), expected, atol=0.02)


@pytest.mark.parametrize("kind", KINDS)
def test_resampling_returns_the_kind_of_frame_that_it_was_given(kind):
    frame, labels = (part.reset_index(drop=True) for part in frame_of(generated(mixed=True)))
    frame, convert = frame[["x0", "x1", "x3"]], KINDS[kind]
    expected = m.MLSMOTE().fit_resample(frame, labels)
    x, y = m.MLSMOTE().fit_resample(convert(frame), convert(labels))
    assert type(x) is type(y) is type(convert(frame))
    np.testing.assert_allclose(np.array(x["x0"], float), expected[0]["x0"])
    same(np.array(y["y5"]) == 1, expected[1]["y5"].to_numpy())


def test_one_row_as_a_dict_with_a_date_in_text():
    days = pd.date_range("2020-01-01", periods=40)
    frame = pd.DataFrame({"day": days.strftime("%d/%m/%Y"), "a": days.month == 2, "b": 1})
    model = m.BinaryRelevance().fit(m.load(csv("t.csv", frame), labels=-2))
    assert model.predict({"day": "08/02/2020"}).tolist() == [[1, 1]]
    assert model.predict(pd.DataFrame({"day": ["2020-01-03"]})).tolist() == [[0, 1]]


def test_like_gives_arrays_with_the_same_codes():
    training = read("c,x,a,b\np,1,1,0\nq,2,0,1\nr,3,1,1\n", "t.csv", labels=-2)
    test = read("id,b,x,a,c\nk1,1,5,0,r\nk2,0,6,1,new\n", "u.csv", like=training)
    same(test.X, np.array([[2, 5], [np.nan, 6]]))
    assert (test.Y.tolist(), test.column("id").size) == ([[0, 1], [1, 0]], 2)
    assert read("x,c\n5,r\n", "v.csv", like=training).Y.tolist() == [[-1, -1]]
    assert m.load("v.csv", unlabelled=True).Y.shape == (1, 0)


@pytest.mark.parametrize(
    "call",
    [
        lambda: m.load(MACHINES, encoding="x"),
        lambda: m.load(MACHINES, decimal=";"),
        lambda: m.load(MACHINES, like="m.mlimb"),
        lambda: m.as_dataset([[1.0]], nominal=[99]),
        lambda: m.as_dataset(pd.DataFrame({"x": [1]}), nominal=["y"]),
        lambda: m.as_dataset([["text"]]),
        lambda: m.as_dataset({"x": [1, 2], "y": [1]}),
    ],
)
def test_bad_arguments(call):
    with pytest.raises(m.MlimbError):
        call()


@pytest.mark.parametrize("labels", [2, 3])
def test_scikit_learns_auc_scorer(labels):
    data = generated(rows=300, labels=labels)
    scores = cross_val_score(
        m.BinaryRelevance(), data.X, data.Y, scoring="roc_auc", error_score="raise"
    )
    assert scores.mean() > 0.8


def test_groups_under_metadata_routing():
    data, groups = generated(), np.arange(120) // 4
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(
            m.BinaryRelevance().set_fit_request(groups=True),
            data.X,
            data.Y,
            cv=m.IterativeStratifiedKFold(3),
            params={"groups": groups},
            return_indices=True,
        )
    for training, test in zip(*found["indices"].values(), strict=True):
        assert not set(groups[training]) & set(groups[test])


def test_psi_takes_weights():
    y, predictions = [[1], [1], [0], [0]], [[1], [0], [0], [0]]
    assert m.psi_score(y, predictions, sample_weight=[3, 1, 1, 1]) == 0.25


def test_fitting_a_data_set_forgets_the_earlier_fit():
    model = m.BinaryRelevance().fit(*frame_of(generated(mixed=True))).fit(m.load(MACHINES))
    assert model.n_features_in_ == 8
    assert not hasattr(model, "feature_names_in_")


def test_an_arff_data_set_can_be_pickled_and_shared_among_threads(monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_BYTES", 256)
    data, expected = m.load(MACHINES), m.load(MACHINES).X
    with ThreadPoolExecutor(8) as pool:
        same(np.transpose(list(pool.map(data.column, data.feature_names))), expected)
    same(pickle.loads(pickle.dumps(data.take([3, 1]))).X, expected[[3, 1]])
