"""`convert`, and the formats besides ARFF."""

from dataclasses import replace
from pathlib import Path

import arff as liac
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from support import (
    CASES,
    MACHINES,
    TICKETS,
    arff,
    generated,
    mlimb,
    needs_real_data,
    needs_weka,
    read,
    real,
    resampled,
    result,
    same,
    weka_rows,
    write,
)

from mlimb_cli import MlimbError, as_dataset, load, save
from mlimb_cli.matrices import dense
from mlimb_cli.schema import Attribute

TARGETS = [
    ("t.arff", {"to": "mulan", "sparse": True}),
    ("t.arff.bz2", {"to": "meka", "sparse": False}),
    ("t.csv", {}),
    ("t.tsv.gz", {}),
    ("t.parquet", {}),
    ("t.libsvm", {}),
]
every_target = pytest.mark.parametrize(
    ("name", "options"), TARGETS, ids=[name for name, _ in TARGETS]
)
READABLE = [
    p
    for p in sorted(CASES.glob("*/*.arff*"))
    if "error" not in (p.parent / "expected.json").read_text("utf-8")
]


def values(data):
    """Each feature's cells as texts or numbers, whatever their coding."""

    def plain(cell):
        return float(cell) if cell and cell.isdigit() else cell

    columns = {}
    for attribute, column in zip(data.schema.feature_attributes, dense(data.X).T, strict=True):
        cells = [
            None if np.isnan(v) else plain(attribute.values[int(v)]) if attribute.values else v
            for v in column.tolist()
        ]
        columns[attribute.name] = (
            data.column(attribute.name).tolist() if attribute.kind == "string" else cells
        )
    return columns


def round_trip(data, name, options):
    save(data, name, **options)
    again = load(name)
    assert again.label_names == data.label_names and values(again) == values(data)
    same(again.Y, data.Y)
    return again


@needs_real_data
@every_target
@pytest.mark.parametrize("source", ["emotions", "medical", "genbase"])
def test_round_trips_of_real_data(source, name, options):
    round_trip(real(source), name, options)


TEXTS = st.text("ab =+-@'\",;%{}\\é\t", min_size=1, max_size=5).map(lambda text: f"{text}z".strip())


@every_target
@given(
    st.lists(TEXTS, min_size=7, max_size=7, unique=True),
    st.lists(st.floats(), min_size=2, max_size=6),
)
def test_round_trips_of_awkward_names_and_numbers(name, options, texts, numbers):
    rows = np.arange(len(numbers))
    data = as_dataset(
        np.column_stack([numbers, rows % 3]),
        np.column_stack([rows % 2, rows < 1]),
        feature_names=texts[:2],
        label_names=texts[2:4],
    )
    attributes = list(data.schema.attributes)
    attributes[1] = Attribute(texts[1], "nominal", tuple(texts[4:]))
    round_trip(
        replace(data, schema=replace(data.schema, attributes=tuple(attributes))), name, options
    )


RICH = arff(
    ["d date 'dd/MM/yyyy HH:mm'", "s string", "n integer"],
    "1,?,'01/02/2020 10:30','two\\nlines',3,{2}\n0,1,?,?,?\n?,0,'31/12/1969 00:00',x,4\n",
)


@pytest.mark.parametrize(("name", "options"), TARGETS[:5], ids=[name for name, _ in TARGETS[:5]])
def test_dates_strings_unknowns_and_weights(name, options):
    data = read("% Credit where it is due.\n" + RICH, "rich.arff")
    again, lost = round_trip(data, name, options), " ".join(save(data, name, **options))
    if "sv" in name:
        assert "row weights" in lost and "comments" in lost
    else:
        assert again.weights.tolist() == [2, 1, 1] and again.schema.comments == data.schema.comments
        assert again.schema.feature_attributes == data.schema.feature_attributes and not lost


@every_target
def test_no_rows(name, options):
    save(read(arff(["x numeric"], ""), "empty.arff"), name, **options)
    assert load(name).X.shape == (0, 1)


def test_what_a_format_cannot_hold_is_named():
    write("rich.arff", RICH)
    assert "unknown label" in mlimb("convert", "rich.arff", "-o", "t.libsvm", status=1).err
    write("rich.arff", RICH.replace("\n1,?", "\n1,0").replace("\n?,0", "\n0,0"))
    assert "'s' were left out" in mlimb("convert", "rich.arff", "-o", "t.libsvm").err
    assert "mark of an oversampled file" in mlimb("resample", MACHINES, "-o", "t.csv").err


def test_meka_output_reads_right_by_position():
    mlimb("convert", CASES / "sparse-one-zero" / "sparse-one-zero.arff", "-o", "t.arff", "--dense")
    table = np.array(liac.loads(Path("t.arff").read_text(), encode_nominal=True)["data"])
    assert table[:, :3].sum(axis=0).tolist() == [4, 2, 1]
    mlimb("convert", MACHINES, "-o", "m.arff", "--to", "meka")
    loaded = liac.loads(Path("m.arff").read_text())
    assert (loaded["relation"], loaded["attributes"][0][0]) == ("machines: -C 6", "overheating")


@needs_weka
def test_weka_and_liac_arff_read_every_converted_case():
    for path in READABLE:
        mlimb("convert", path, "-o", f"{path.parent.name}.arff", "--portable")
    names = [f"{path.parent.name}.arff" for path in READABLE]
    assert weka_rows(*names) == [5] * len(names)
    assert [len(liac.loads(Path(name).read_text("utf-8"))["data"]) for name in names] == [5] * len(
        names
    )
    save(read(RICH), "rich.arff", sparse=True)
    assert weka_rows("rich.arff") == [3]


def test_libsvm_agrees_with_scikit_learn():
    data = load(TICKETS)
    save(data, "ours.svm")
    x, tags = load_svmlight_file("ours.svm", multilabel=True, zero_based=False, n_features=200)
    same(x, data.X)
    assert [list(row) for row in tags] == [np.flatnonzero(row).tolist() for row in data.Y]
    data = generated()
    dump_svmlight_file(data.X, data.Y, "theirs.svm", multilabel=True)
    np.testing.assert_allclose(load("theirs.svm").X.toarray(), data.X)
    same(load("theirs.svm").Y, data.Y)


def test_libsvm_files_line_up_without_a_header():
    write("train.svm", "1 1:1\n2 2:1\n3 5:1\n" * 5)
    mlimb("train", "train.svm", "-o", "m", "--model", "br", "--strength", 0.01)
    assert (
        result("evaluate", write("test.svm", "2 2:1\n1 1:1\n"), "--trained", "m")["metrics"][
            "hamming"
        ]
        == 0
    )
    with pytest.raises(MlimbError, match="line 2"):
        read("1 1:1\n1 1=1\n", "bad.svm")


def test_parquet_from_pandas():
    frame = pd.DataFrame(
        {
            "x": [1.5, None, 3],
            "kind": pd.Categorical(["b", "a", None], ["b", "a"]),
            "day": pd.to_datetime(["1970-01-02"] * 3),
            "id": [2**60 + 1, 2, 3],
            "topics": [["p"], [], ["q", "p"]],
        },
        index=[7, 3, 5],
    )
    frame.to_parquet("t.parquet")
    data = load("t.parquet", tags="topics")
    assert data.schema.ignored == {"__index_level_0__"} and values(data) == {
        "__index_level_0__": [7, 3, 5],
        "x": [1.5, None, 3],
        "kind": ["b", "a", None],
        "day": [86_400_000] * 3,
        "id": [str(2**60 + 1), "2", "3"],
    }
    assert data.Y.tolist() == [[1, 0], [0, 0], [1, 1]]
    mlimb("split", "t.parquet", "--tags", "topics", "-o", "d", "--cv", 3)
    parts = pd.concat(pd.read_parquet(f"d/t-fold{k}-test.parquet") for k in (1, 2, 3))
    pd.testing.assert_frame_equal(parts.loc[frame.index], pd.read_parquet("t.parquet"))
    with pytest.raises(MlimbError, match="not readable Parquet"):
        read("x,y\n", "bad.parquet")


def test_formats_through_pipes():
    piped = mlimb("convert", MACHINES, "-o", "-", "--to", "csv").stdout
    assert (
        result("measure", "-", "--input-format", "csv", "--labels", -6, stdin=piped)["rows"] == 900
    )
    mlimb("convert", MACHINES, "-o", "t.csv", "--to", "meka", status=2)


def test_libsvm_rows_are_copied_with_their_own_numbering():
    rows = ["0,2 0:0.50 3:1 # first", "1 1:2"]
    mlimb("split", write("t.svm", "\n".join(rows)), "-o", "d", "--test", 0.5)
    assert (
        sorted(Path(f"d/t-{p}.svm").read_text().splitlines()[-1] for p in ("train", "test")) == rows
    )


def test_names_that_promise_another_format():
    assert ".xlsx files are not" in mlimb("measure", write("t.xlsx", "PK"), status=1).err
    for words in (
        ["convert", "-o", "t.json"],
        ["resample", "-o", "u.xlsx"],
        ["train", "-o", "t.csv"],
    ):
        mlimb(*words, MACHINES, status=2)


@pytest.mark.parametrize("method", ["remedial", "mlsmote"])
def test_resampled_parquet_keeps_its_types_and_rows(method):
    data = generated()
    frame = pd.DataFrame(
        {
            "x": data.X[:, 0].astype("float32"),
            "id": 2**60 + np.arange(120),
            "when": pd.date_range("2020", periods=120, freq="1001us", tz="Europe/Paris"),
            "kind": np.where(data.X[:, 1] > 0, "p", "q"),
            "nothing": None,
            **{name: y == 1 for name, y in zip(data.label_names, data.Y.T, strict=True)},
        }
    )
    frame.to_parquet("t.parquet")
    mlimb("resample", "t.parquet", "--labels", -6, "-o", "u.parquet", "--method", method)
    before, after = pd.read_parquet("t.parquet"), pd.read_parquet("u.parquet")
    pd.testing.assert_frame_equal(after.iloc[:120, :5], before.iloc[:, :5])
    expected, _ = resampled(load("t.parquet", labels=-6), method)
    same(load("u.parquet").Y, expected.Y)
    np.testing.assert_allclose(load("u.parquet").X, expected.X, rtol=1e-6)


def test_a_model_with_names_refuses_libsvm_without_them():
    mlimb("train", TICKETS, "-o", "m", "--model", "br")
    assert "lacks" in mlimb("predict", write("t.svm", "0 1:1\n"), "--trained", "m", status=1).err
