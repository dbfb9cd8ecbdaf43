"""A table that is read by blocks is the table that is read whole."""

import io
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from support import damaged, same, write

import mlimb_cli as m
from mlimb_cli.formats.files import write_dataset
from mlimb_cli.formats.streams import Outputs
from mlimb_cli.formats.tables import csv_index, large_csv, parquet_reader, raw
from mlimb_cli.formats.writing import Writing

ROWS = 700


@contextmanager
def small_is_large():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(raw, "LARGE_BYTES", 0)
        patch.setattr(csv_index, "BLOCK_BYTES", 300)
        patch.setattr(large_csv, "BLOCK_BYTES", 2000)
        patch.setattr(large_csv, "_BYTES_PER_COLUMN", 1)
        patch.setattr(parquet_reader, "BLOCK_CELLS", 1)
        yield


def awkward_frame():
    """Some columns show what they are in one row only."""
    rng = np.random.default_rng(0)
    whole = rng.integers(9, size=(3, ROWS)).astype(str).astype(object)
    whole[1, 28], whole[2, 28] = "2.5", "007"
    columns = {
        "size": np.where(rng.random(ROWS) < 0.1, np.nan, rng.normal(size=ROWS).round(3)),
        "count": whole[0],
        "late_fraction": whole[1],
        "late_code": whole[2],
        "colour": rng.choice(["red", 'a "b", c', "two\nlines", "né", ""], ROWS),
    }
    return pd.DataFrame(columns | {f"y{j}": rng.integers(2, size=ROWS) for j in range(3)})


def outcome(path, **options):
    try:
        data = m.load(path, **options)
        return data.schema, data.notes, data.all_features.tobytes(), data.Y.tobytes()
    except m.MlimbError as error:
        return str(error)


SAVED = {
    "plain": {},
    "indexed": {"index": True},
    "excel": {"lineterminator": "\r\n", "encoding": "utf-8-sig", "sep": ";"},
    "quoted": {"quoting": 1},
    "tabs": {"sep": "\t", "na_rep": "null"},
}


@pytest.mark.parametrize("way", SAVED)
def test_a_csv_file_streams_with_the_same_types_and_cells(way):
    awkward_frame().to_csv("t.csv", **{"index": False, **SAVED[way]})
    expected = outcome("t.csv", labels=-3)
    with small_is_large():
        assert list(m.load("t.csv", labels=-3).source.numbers.attributes) == ["size", "count"]
        assert outcome("t.csv", labels=-3) == expected


def test_decimal_commas_stream():
    frame = awkward_frame().drop(columns="late_fraction")
    frame.to_csv("t.csv", index=False, sep=";", decimal=",")
    with small_is_large():
        same(m.load("t.csv", labels=-3).column("size"), frame["size"].to_numpy())


@pytest.mark.parametrize(
    "line",
    ["a,b,y,z", '"a", "b","y","z"', ",,,", '"", ,,', '1,"open,0,1', '1,5" pipe,0,1', "1,2,0"],
)
@pytest.mark.parametrize("last", ["", "Total,,300,300\n", "450,,300,300\n"])
def test_odd_rows_are_treated_as_in_a_small_file(line, last):
    half = "1.5,x,1,1\n" * 150
    write("t.csv", f"a,b,y,z\n{half}{line}\n{half}{last}")
    write("totals.csv", f"a,b,y,z\n{half}{half}{last}")
    expected = [outcome(path, labels=-2) for path in ("t.csv", "totals.csv")]
    with small_is_large():
        assert [outcome(path, labels=-2) for path in ("t.csv", "totals.csv")] == expected


@given(
    damaged(
        [awkward_frame()[:25].to_csv(index=False, **SAVED[w]).encode() for w in ("plain", "tabs")]
    )
)
def test_damage_has_the_same_outcome(text):
    write("t.csv", text)
    expected = outcome("t.csv", labels=-3)
    with small_is_large():
        assert outcome("t.csv", labels=-3) == expected


def test_a_fault_that_the_sample_missed_is_named_with_its_line():
    rows = [f"{row}.5,1,0" for row in range(5000)]
    rows[100] = "oops,1,0"
    write("t.csv", "\n".join(["a,y,z", *rows]))
    with small_is_large():
        assert outcome("t.csv", labels=-2).startswith("t.csv, line 102: 'a' holds numbers, but")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("rows", [np.arange(0, ROWS, 3), np.r_[:ROWS, 650, 2, 2], np.arange(0)])
def test_rows_are_written_as_from_a_small_file(suffix, rows):
    getattr(awkward_frame(), f"to_{suffix}")(f"t.{suffix}", index=False)

    def written():
        with Outputs() as outputs:
            data = m.load(f"t.{suffix}", labels=-3).take(rows)
            write_dataset(data, f"out.{suffix}", Writing(suffix), outputs)
        return getattr(pd, f"read_{suffix}")(io.BytesIO(Path(f"out.{suffix}").read_bytes()))

    expected = written()
    with small_is_large():
        pd.testing.assert_frame_equal(written(), expected)


def test_a_folder_of_parquet_files_streams():
    frame = awkward_frame().assign(site=np.arange(ROWS) % 2)
    frame.to_parquet("t.parquet", partition_cols=["site"], index=False)
    expected = outcome("t.parquet", label_names=["y*"])
    with small_is_large():
        assert m.load("t.parquet", label_names=["y*"]).source.numbers
        assert outcome("t.parquet", label_names=["y*"]) == expected
