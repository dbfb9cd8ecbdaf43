"""JSON Lines, and columns of vectors."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import frame_of, generated, metrics, mlimb, read, same, values, write

import mlimb_cli as m


def jsonl(name, records):
    return write(name, "".join(json.dumps(record) + "\n" for record in records))


def records_in(name):
    return list(map(json.loads, Path(name).read_text("utf-8").splitlines()))


@pytest.mark.parametrize(
    "spell",
    [
        list,
        "|".join,
        lambda tags: {name: name in tags for name in ("a", "value")},
        lambda tags: {name: float(name in tags) for name in ("a", "value")},
        lambda tags: [{"name": tag, "id": 7} for tag in tags],
    ],
)
def test_tags_as_a_list_or_a_map(spell):
    rows = [{"x": j, "t": spell(tags)} for j, tags in enumerate([["a"], ["a", "value"], []])]
    data = m.load(jsonl("t.jsonl", rows), tags="t")
    assert (data.label_names, data.Y.tolist()) == (["a", "value"], [[1, 0], [1, 1], [0, 0]])


def test_absent_tags_are_unknown():
    rows = [{"x": 1, "t": ["a"]}, {"x": 2, "t": None}, {"x": 3}, {"t": []}]
    assert m.load(jsonl("t.jsonl", rows), tags="t").Y.ravel().tolist() == [1, -1, -1, 0]


def test_it_is_typed_as_the_same_csv_is():
    x, y = frame_of(generated(mixed=True))
    frame = pd.concat([x.round(3).assign(day="2024-01-31", code="007"), y], axis=1)
    frame.to_csv("t.csv", index=False)
    frame.to_json("t.jsonl", orient="records", lines=True)
    frame.to_json("t.json", orient="records", indent=2)
    expected = m.load("t.csv", labels=-6)
    for name in ("t.jsonl", "t.json"):
        data = m.load(name, labels=-6)
        assert data.schema.attributes == expected.schema.attributes
        assert values(data) == values(expected)


def test_a_nested_record_gives_columns():
    rows = [{"who": {"age": 30}, "t": ["a"]}, {"who": None, "t": []}]
    data = m.load(jsonl("t.jsonl", rows), tags="t")
    assert values(data) == {"who.age": [30, None]}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"x": 2, "t": [', "not valid JSON"),
        ("7", "no record"),
        ('{"x": "lots", "t": []}', "'lots'"),
    ],
)
def test_a_fault_has_its_line(line, message):
    with pytest.raises(m.MlimbError, match=message) as caught:
        read(f'{{"x": 1, "t": ["a"]}}\n\n{line}\n{{"x": 3, "t": []}}\n', "t.jsonl", tags="t")
    assert caught.value.line == 3


@pytest.fixture
def nested():
    data = generated()
    rows = [
        {
            "size": x[0],
            "more": {"age": x[1], "emb": x[2:]},
            "t": dict(zip("abcdef", y, strict=True)),
        }
        for x, y in zip(data.X.tolist(), data.Y.tolist(), strict=True)
    ]
    return jsonl("t.jsonl", rows)


def test_a_split_copies_the_lines(nested):
    mlimb("split", nested, "--tags", "t", "-o", "parts", "--test", 0.3)
    lines = [Path(f"parts/t-{part}.jsonl").read_text().splitlines() for part in ("train", "test")]
    assert sorted(lines[0] + lines[1]) == sorted(Path(nested).read_text().splitlines())
    mlimb("train", "parts/t-train.jsonl", "-o", "m.mlimb")
    mlimb("predict", "parts/t-test.jsonl", "--trained", "m.mlimb", "--as", "tags", "-o", "p.jsonl")
    expected = metrics("parts/t-test.jsonl", "--trained", "m.mlimb")
    assert metrics("parts/t-test.jsonl", "--predictions", "p.jsonl")["f1"] == expected["f1"]


@pytest.mark.parametrize("method", ["ml-ros", "remedial+mlsmote"])
def test_resampling_keeps_the_layout_and_the_marks(nested, method):
    mlimb("resample", nested, "--tags", "t", "-o", "o.jsonl", "--method", method)
    expected, found = m.Resampler(method).resample(m.load(nested, tags="t")), m.load("o.jsonl")
    same(found.X, expected.X)
    same(found.Y, expected.Y)
    same(found.provenance.added, expected.provenance.added)
    last = records_in("o.jsonl")[-1]
    assert (list(last["t"]), len(last["more"]["emb"])) == (list("abcdef"), 4)


def test_any_data_set_survives_it():
    data = generated(mixed=True, unknown=0.05)
    m.save(data, "t.jsonl")
    found = m.load("t.jsonl")
    assert values(found) == values(data)
    same(found.Y, data.Y)


@pytest.fixture
def with_vectors():
    data = generated()
    x = pd.DataFrame({"emb": list(data.X[:, :5].astype(np.float32)), "size": data.X[:, 5]})
    x.loc[3, "emb"] = None
    return x, pd.DataFrame(data.Y, columns=data.label_names)


def test_a_parquet_column_of_vectors_is_a_block_of_features(with_vectors):
    pd.concat(with_vectors, axis=1).to_parquet("t.parquet")
    data = m.load("t.parquet", labels=-6)
    assert data.feature_names == [*(f"emb[{j}]" for j in range(5)), "size"]
    assert np.isnan(data.X).sum(axis=1).nonzero()[0].tolist() == [3]
    assert m.load("t.parquet", labels=-6, ignore="emb").feature_names == ["size"]

    mlimb("resample", "t.parquet", "--labels", -6, "-o", "o.parquet", "--method", "mlsmote")
    assert pd.read_parquet("o.parquet")["emb"].iloc[-1].dtype == np.float32
    np.testing.assert_allclose(m.load("o.parquet").X, m.MLSMOTE().resample(data).X, 1e-6)


def test_a_data_frame_keeps_its_vectors(with_vectors):
    x, y = m.MLSMOTE().fit_resample(*with_vectors)
    expected = m.MLSMOTE().resample(m.as_dataset(*with_vectors))
    same(m.as_dataset(x, y).X, expected.X)


def test_vectors_of_several_lengths_are_refused():
    rows = [{"v": [0.5] * size, "t": ["a"]} for size in (2, 2, 3)]
    with pytest.raises(m.MlimbError, match="vectors of 2 numbers, but one of 3"):
        m.load(jsonl("t.jsonl", rows), tags="t")


def test_a_model_refuses_longer_vectors(with_vectors):
    x, y = with_vectors
    with pytest.raises(m.MlimbError, match="vectors in 'emb' are longer"):
        m.BinaryRelevance().fit(x, y).predict(x.assign(emb=[np.ones(6)] * len(x)))


def test_convert_says_that_it_flattens_nested_keys():
    write("t.jsonl", '{"u": {"b": 1.5}, "tags": ["a"]}\n{"u": {"b": 2.5}, "tags": []}\n')
    assert (
        "become the columns 'u.b'"
        in mlimb("convert", "t.jsonl", "--tags", "tags", "-o", "o.csv").err
    )
