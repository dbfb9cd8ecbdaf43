"""Parquet, against pandas."""

from datetime import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import (
    generated,
    mlimb,
    read,
    resampled,
    result,
    same,
    values,
)

from mlimb_cli import BinaryRelevance, MlimbError, load, save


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


def parquet(name="t.parquet", options=None, **columns):
    labels = {"a": [0, 1, 0, 1], "b": [1, 0, 1, 1]}
    pq.write_table(
        pa.table({"x": [0.5, 1.5, 2.5, 3.5], **columns, **labels}), name, **options or {}
    )
    return name


UNUSUAL = {
    "view": pa.array(list("pqpq"), pa.string_view()),
    "uuid": pa.array([bytes([200 + i] * 16) for i in range(4)], pa.binary(16)),
    "record": pa.array([{"n": i} for i in range(4)]),
    "vector": pa.array([[i, 1.5] for i in range(4)], pa.list_(pa.float32(), 2)),
    "infinite": pa.array([2**63 - 1, 0, 1 - 2**63, 5000], pa.timestamp("us")),
    "duration": pa.array([1, 2, 3, None], pa.duration("s")),
    "decimal": pa.array([Decimal("1.10")] * 4),
}


@pytest.mark.parametrize("kind", UNUSUAL)
def test_any_column_passes_through_split_and_stops_nothing(kind):
    try:
        parquet(odd=UNUSUAL[kind])
    except pa.ArrowNotImplementedError:
        pytest.skip("this pyarrow cannot write it")
    mlimb("split", "t.parquet", "--labels", -2, "-o", "d", "--test", 0.5)
    parts = pa.concat_tables(pq.read_table(f"d/t-{p}.parquet") for p in ("train", "test"))
    assert parts.schema.types == pq.read_schema("t.parquet").types
    data = load("t.parquet", labels=-2)
    assert BinaryRelevance().fit(data).predict(data).shape == (4, 2)
    save(data, "t.csv")


def test_sparks_timestamps_keep_their_year():
    until = pa.array([datetime(9999, 12, 31)] * 4, pa.timestamp("us"))
    parquet(options={"use_deprecated_int96_timestamps": True}, until=until)
    assert (
        "9999-12-31" in mlimb("convert", "t.parquet", "--labels", -2, "--to", "csv", "-o", "-").out
    )


def test_split_keeps_a_range_of_ids_and_the_compression():
    frame = pd.read_parquet(parquet()).set_axis(pd.RangeIndex(100, 108, 2, name="id"))
    frame.to_parquet("t.parquet", compression="zstd")
    mlimb("split", "t.parquet", "--labels", -2, "-o", "d", "--test", 0.5)
    parts = pd.concat(pd.read_parquet(f"d/t-{p}.parquet") for p in ("train", "test"))
    pd.testing.assert_frame_equal(parts.sort_index(), frame, check_index_type=False)
    assert pq.read_metadata("d/t-test.parquet").row_group(0).column(0).compression == "ZSTD"


def test_folders_and_the_names_of_compressed_pages():
    frame = pd.read_parquet(parquet()).assign(year=[2020, 2020, 2021, 2021])
    frame.to_parquet("t.parquet.gzip", compression="gzip")
    frame.to_parquet("folder", partition_cols=["year"])
    for name in ("t.parquet.gzip", "folder", "folder/"):
        same(load(name, label_names=["a", "b"]).Y, frame[["a", "b"]].to_numpy())


def test_convert_names_what_it_simplifies():
    parquet(when=pa.array([0] * 4, pa.timestamp("s", "Europe/Paris")), price=UNUSUAL["decimal"])
    lost = " ".join(result("convert", "t.parquet", "--labels", -2, "-o", "t.csv")["lost"])
    assert "zones of 'when'" in lost
    assert "floats in 'price'" in lost


@pytest.mark.parametrize("cell", [lambda y: np.flatnonzero(y).tolist(), lambda y: y.tolist()])
def test_a_list_column_stays_one_after_resampling(cell):
    data = generated()
    pd.DataFrame({"x": data.X[:, 0], "t": list(map(cell, data.Y))}).to_parquet("t.parquet")
    mlimb("resample", "t.parquet", "--tags", "t", "-o", "r.parquet", "--method", "mlsmote")
    assert pq.read_schema("r.parquet").types[:2] == pq.read_schema("t.parquet").types
    same(load("r.parquet").Y, resampled(load("t.parquet", tags="t"), "mlsmote")[0].Y)


def test_a_folder_that_polars_partitioned():
    frame = pd.read_parquet(parquet())[["a", "b"]].assign(year=[2020, 2020, 2021, 2021])
    pl.from_pandas(frame).write_parquet("folder", partition_by="year")
    assert load("folder", label_names=["a", "b"]).column("year").tolist() == frame["year"].tolist()


def two_files(first, second):
    Path("folder").mkdir()
    first.to_parquet("folder/1.parquet")
    second.to_parquet("folder/2.parquet")
    return "folder"


def test_an_index_that_only_a_later_file_stores_is_no_feature():
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5], "y": [0, 1, 1]})
    assert load(two_files(frame, frame.iloc[[2, 0, 1]]), label_names="y").feature_names == ["x"]


def test_a_file_that_does_not_fit_its_folder_is_named():
    frame = pd.DataFrame({"x": [0.5, 1.5], "y": [0, 1]})
    with pytest.raises(MlimbError, match=r"2\.parquet: does not fit the files before it"):
        load(two_files(frame, frame.assign(x=["p", "q"])), label_names="y")


def test_nothing_is_written_into_an_input_folder():
    frame = pd.DataFrame({"x": np.arange(20) / 3, "y": np.arange(20) % 2})
    words = "split", two_files(frame, -frame.assign(y=0)), "--labels", -1, "--test", 0.5, "-o"
    assert "would be read as a part of the input" in mlimb(*words, "folder/new", status=1).err
    mlimb(*words, "folder-parts")
