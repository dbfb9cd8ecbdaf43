"""A table that is read by blocks is the table that is read whole."""

import io
import json
from contextlib import contextmanager, nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from support import damaged, resampled, same, write

import mlimb_cli as m
from mlimb_cli.formats.files import write_dataset
from mlimb_cli.formats.streams import Outputs
from mlimb_cli.formats.tables import indexed, parquet_reader, raw
from mlimb_cli.formats.writing import Writing

ROWS = 700


@contextmanager
def small_is_large():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(raw, "LARGE_BYTES", 0)
        patch.setattr(indexed, "INDEX_BYTES", 300)
        patch.setattr(indexed, "BLOCK_BYTES", 2000)
        patch.setattr(indexed, "BYTES_PER_COLUMN", 1)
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


def awkward_records(rows=ROWS):
    """With nested and absent keys, dates, late fractions, and tags that need escapes."""
    rng, records = np.random.default_rng(0), []
    for row, cells in enumerate(awkward_frame()[:rows].itertuples()):
        tags = [tag for tag in ("a", "né", "b c") if rng.random() < 0.4]
        record = {
            "size": None if np.isnan(cells.size) else cells.size,
            "count": int(cells.count),
            "late_fraction": 2.5 if row == 28 else row % 7,
            "author": None if row % 5 == 4 else {"age": row % 50, "is_new": row % 3 == 0},
            "day": f"2024-01-{1 + row % 28:02}",
            "colour": cells.colour,
            "codes": [row % 2, 7],
            "tags": {3: None, 9: ['5" nail']}.get(row % 100, tags),
        }
        records.append({key: record[key] for key in record if (key, row % 9) != ("day", 8)})
    return [json.dumps(record, ensure_ascii=row % 2) for row, record in enumerate(records)]


@contextmanager
def short_head():
    with small_is_large(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(indexed, "HEAD_BYTES", 1000)
        yield


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\n\n"])
def test_json_lines_stream_with_the_same_types_and_cells(ending):
    write("t.jsonl", ("\ufeff" + ending.join(awkward_records())).encode())
    expected = outcome("t.jsonl", tags="tags")
    with short_head():
        streamed = m.load("t.jsonl", tags="tags").source.numbers
        assert list(streamed.attributes) == ["size", "count", "author.age"]
        assert outcome("t.jsonl", tags="tags") == expected


@pytest.mark.parametrize(
    "line",
    [
        '{"new": 1, "tags": []}',
        '{"size": "NA", "tags": "a"}',
        '{"size": NaN, "count": 12345678901234567890}',
        '{"size": -0, "count": -0}',
        '{"count": 1} {"count": 2}',
        '{"count": 1, "count": 2}',
        '{"colour": "\\udc00"}',
        '{"codes": [0.5, 1]}',
        ' {"count": 1}',
        "{}",
        "null",
    ],
)
def test_odd_records_are_treated_as_in_a_small_file(line):
    write("t.jsonl", "\n".join([*awkward_records(40), line, *awkward_records(9)]))
    expected = outcome("t.jsonl", tags="tags")
    with short_head():
        assert outcome("t.jsonl", tags="tags") == expected


@given(damaged(["\n".join(awkward_records(12)).encode()]))
def test_damaged_records_have_the_same_outcome(text):
    write("t.jsonl", text)
    expected = outcome("t.jsonl", tags="tags")
    with short_head():
        assert outcome("t.jsonl", tags="tags") == expected


def test_oversampled_records_keep_their_text():
    records = [*awkward_records(), "{}"]
    write("t.jsonl", "\n".join(records))
    with short_head(), Outputs() as outputs:
        data, _ = resampled(m.load("t.jsonl", tags="tags"), "ml-ros")
        write_dataset(data, "out.jsonl", Writing("jsonl"), outputs)
    written = Path("out.jsonl").read_text().splitlines()
    assert [line.partition(', "mlimb_origin"')[0] + "}" for line in written[:ROWS]] == records[:-1]
    assert written[ROWS] == f'{{"mlimb_origin": "row {ROWS + 1}"}}'
    again = m.load("out.jsonl")
    assert again.provenance.copies.tolist() == data.provenance.copies.tolist()
    assert len(again) > len(records)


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


@pytest.mark.parametrize("size", [nullcontext, small_is_large])
def test_a_folder_keeps_every_column_code_and_gap(size):
    frame = awkward_frame()[["size", "y0"]].assign(
        zip=np.resize(["00123", "123"], ROWS), site=np.resize(["a", "b", None], ROWS)
    )
    frame[:400].to_parquet("t.parquet", partition_cols=["zip", "site"], index=False)
    later = frame[400:].assign(new=1.5, y1=1)
    later.to_parquet("t.parquet", partition_cols=["zip", "site"], index=False)
    with size(), Outputs() as outputs:
        data = m.load("t.parquet", label_names=["y*"])
        write_dataset(data, "out.parquet", Writing("parquet"), outputs)
    written = pd.read_parquet("out.parquet")
    assert written["zip"].value_counts().to_dict() == {"00123": 350, "123": 350}
    assert written.isna().sum()[["site", "new", "y1"]].tolist() == [ROWS // 3, 400, 400]
    assert np.isnan(data.column("site")).sum() == ROWS // 3


def test_a_folder_of_parquet_files_streams():
    frame = awkward_frame().assign(site=np.arange(ROWS) % 2)
    frame.to_parquet("t.parquet", partition_cols=["site"], index=False)
    expected = outcome("t.parquet", label_names=["y*"])
    with small_is_large():
        assert m.load("t.parquet", label_names=["y*"]).source.numbers
        assert outcome("t.parquet", label_names=["y*"]) == expected
