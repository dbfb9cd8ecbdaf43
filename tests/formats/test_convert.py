"""`convert`, and the formats besides ARFF."""

from dataclasses import replace
from pathlib import Path

import arff as liac
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import (
    CASES,
    MACHINES,
    arff,
    mlimb,
    needs_weka,
    read,
    real,
    result,
    same,
    values,
    weka_rows,
    write,
)

from mlimb_cli import as_dataset, load, save
from mlimb_cli.data.schema import Attribute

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


def round_trip(data, name, options):
    save(data, name, **options)
    again = load(name)
    assert again.label_names == data.label_names and values(again) == values(data)
    same(again.Y, data.Y)
    return again


@pytest.mark.real_data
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


def test_meka_output_reads_right_by_position():
    mlimb("convert", CASES / "sparse-one-zero" / "sparse-one-zero.arff", "-o", "t.arff", "--dense")
    table = np.array(liac.loads(Path("t.arff").read_text(), encode_nominal=True)["data"])
    assert table[:, :3].sum(axis=0).tolist() == [4, 2, 1]
    mlimb("convert", MACHINES, "-o", "m.arff", "--to", "meka")
    loaded = liac.loads(Path("m.arff").read_text())
    assert (loaded["relation"], loaded["attributes"][0][0]) == ("machines: -C 6", "overheating")


@needs_weka
@pytest.mark.slow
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


def test_formats_through_pipes():
    piped = mlimb("convert", MACHINES, "-o", "-", "--to", "csv").stdout
    assert (
        result("measure", "-", "--input-format", "csv", "--labels", -6, stdin=piped)["rows"] == 900
    )
    mlimb("convert", MACHINES, "-o", "t.csv", "--to", "meka", status=2)


def test_names_that_promise_another_format():
    assert ".zip files are not" in mlimb("measure", write("t.zip", "PK"), status=1).err
    for words in (
        ["convert", "-o", "t.feather"],
        ["resample", "-o", "u.xlsx"],
        ["train", "-o", "t.csv"],
    ):
        mlimb(*words, MACHINES, status=2)
