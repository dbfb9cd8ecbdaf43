"""Parquet, against pandas."""

import numpy as np
import pandas as pd
import pytest
from support import (
    generated,
    mlimb,
    read,
    resampled,
    same,
    values,
)

from mlimb_cli import MlimbError, load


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
