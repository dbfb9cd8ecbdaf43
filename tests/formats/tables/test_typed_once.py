"""A table means the same at every step: in its parts, to its model, and to the API."""

import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import csv, metrics, mlimb, read, result, same, write

import mlimb_cli as m

CELLS = {
    "amount": ["8.500", "700", "1.200,5", "3,25", "-999", "", "12"],
    "cover": ["None", "Private", "NA", "private", "", "3"],
    "code": ["250.1", "250.10", "007", "7", "401.9"],
    "day": ["01/02/2020", "13/02/2020", "02/01/2021", "2020-03-04", ""],
}
rows = st.lists(st.tuples(*map(st.sampled_from, CELLS.values())), min_size=1, max_size=6)


def lines(header, body):
    return "".join("\t".join(row) + "\n" for row in [header, *body])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("model") / "t.tsv"
    body = [[*map(rng.choice, CELLS.values()), *rng.choice(["0", "1"], 2)] for _ in range(200)]
    path.write_text(lines([*CELLS, "a", "b"], body))
    return m.BinaryRelevance().fit(m.load(path, labels=-2, missing="-999", nominal="code"))


@settings(max_examples=40)
@given(rows)
def test_a_rows_prediction_never_depends_on_the_other_rows(model, body):
    def scores(some):
        return model.predict_proba(read(lines(CELLS, some), "new.tsv", like=model))

    np.testing.assert_allclose(scores(body), np.concatenate([scores([row]) for row in body]))


COLUMNS = {
    "number": lambda i: str(i / 4),
    "counter": lambda i: str(500 + i),
    "late code": lambda i: "0123" if i == 29 else str(1000 + 7 * i),
    "name": lambda i: f"u{i}",
    "category": lambda i: "pqr"[i % 3],
    "many categories": lambda i: f"c{i % 22}",
    "mostly text": lambda i: ["1", "low", "high"][i % 3],
    "gaps": lambda i: "NA" if i < 25 else str(i),
    "day": lambda i: f"{i % 13 + 1}/2/2020",
}


@settings(max_examples=40)
@given(st.permutations(range(30)), st.lists(st.integers(0, 29), max_size=200))
def test_no_type_depends_on_the_order_of_rows_or_on_copies(order, copies):
    def typed(numbers):
        body = [[*(cell(i) for cell in COLUMNS.values()), str(i % 2)] for i in numbers]
        schema = read(lines([*COLUMNS, "a"], body), "t.tsv", labels=-1).schema
        return schema.attributes, schema.ignored

    attributes, ignored = typed([*copies, *order])
    assert (attributes, ignored) == typed(range(30))
    assert ignored == {"counter"}
    assert [a.name for a in attributes if a.kind == "string"] == ["late code", "name"]


def test_a_model_remembers_its_decimal_mark_and_its_codes(model):
    data = read(lines(CELLS, [["8.500", "None", "250.10", "01/02/2020"]]), "n.tsv", like=model)
    cover, code = (data.schema.attributes[j].values for j in (1, 2))
    february = pd.Timestamp("2020-02-01").timestamp() * 1000
    assert data.X.tolist() == [[8500, cover.index("None"), code.index("250.10"), february]]


def test_a_file_saved_with_another_mark_is_read_or_refused(model):
    header = ",".join(CELLS)
    assert read(f"{header}\n8.25,NA,7,\n", "n.csv", like=model).X[0, 0] == 8.25
    with pytest.raises(m.MlimbError, match="--decimal"):
        read(f"{header}\n8.500,NA,7,\n", "n.csv", like=model)
    with pytest.raises(m.MlimbError, match="--dates"):
        read(f"{header}\n8,NA,7,02/13/2020\n", "n.csv", like=model)


def test_late_codes_keep_their_digits():
    body = "".join(f"{10000 + i},{i},{i % 2},1\n" for i in range(3000))
    write("t.csv", f"zip,key,a,b\n{body}02134,9007199254740993,1,0\n")
    mlimb("convert", "t.csv", "--labels", -2, "-o", "u.csv")
    assert Path("u.csv").read_text().splitlines()[-1] == "02134,9007199254740993,1,0"


@pytest.fixture
def coded(rng):
    x, code = rng.normal(size=600), rng.integers(1, 9, 600)
    cells = np.where(rng.random(600) < 0.1, -999, x.round(3))
    frame = pd.DataFrame({"x": cells, "code": code, "a": (x > 1) * 1, "b": (code % 3 == 0) * 1})
    return [csv("d.csv", frame), "--labels", -2, "--missing", -999, "--nominal", "code"]


def test_parts_remember_how_to_be_read_with_one_visible_companion(coded):
    mlimb("split", *coded, "-o", "p", "--test", 0.3)
    assert sorted(os.listdir("p")) == ["d-test.csv", "d-test.xml", "d-train.csv", "d-train.xml"]
    # Sorted by pandas, and under another name.
    csv("e.csv", pd.read_csv("p/d-train.csv", dtype=float).sort_values("x"))
    shutil.copy("p/d-train.xml", "e.xml")
    mlimb("train", "e.csv", "-o", "m", "--model", "br")
    assert metrics("p/d-test.csv", "--trained", "m")["macro_f1"] > 0.85


@pytest.mark.parametrize("name", ["c.arff", "c.parquet", "c.tsv", "c.libsvm"])
def test_a_model_of_a_converted_file_reads_the_original_table(coded, name):
    mlimb("convert", *coded, "-o", name)
    mlimb("train", name, "-o", "m", "--model", "br")
    own, original = (mlimb("predict", f, "--trained", "m", "--scores").out for f in (name, "d.csv"))
    assert own == original


def test_the_api_reads_as_the_model_does(coded):
    mlimb("train", *coded, "-o", "m", "--model", "br")
    mlimb("predict", "d.csv", "--trained", "m", "--scores", "-o", "p.csv")
    model, expected = m.load_model("m"), pd.read_csv("p.csv").to_numpy()
    frame = pd.read_csv("d.csv")
    for new in (
        m.load("d.csv", labels=-2),
        m.load("d.csv", like=model).X,
        frame,
        frame.astype(str),
    ):
        np.testing.assert_allclose(model.predict_proba(new), expected, atol=1e-6)


def test_a_model_fitted_after_resampling_remembers_its_table():
    body = "".join(f"{i / 4},{'a|b' if i < 4 else 'a'}\n" for i in range(30))
    data = read(f"x,t\n{body}-999,a\n", "t.csv", tags="t", missing="-999")
    model = m.BinaryRelevance().fit(m.MLROS().resample(data))
    again = m.load("t.csv", like=model)
    same(again.X, data.X)
    same(again.Y, data.Y)


def test_a_headerless_file_stays_headerless():
    write("d.tsv", "".join(f"{i}.5\t{['0', '0,1', '0', '0,2'][i % 4]}\n" for i in range(40)))
    mlimb("split", "d.tsv", "--header-line", 0, "--tags", "column2", "--test", 0.5, "-o", "p")
    mlimb("resample", "p/d-train.tsv", "-o", "r.tsv", "--method", "mlsmote")
    assert "column" not in Path("p/d-test.tsv").read_text() + Path("r.tsv").read_text()
    assert m.load("r.tsv").provenance.added.sum() == 10
    mlimb("train", "r.tsv", "-o", "m", "--model", "br")
    assert len(mlimb("predict", write("n.tsv", "1.5\n2.5\n"), "--trained", "m").out.split()) == 3


def test_new_rows_are_written_in_the_files_own_style(rng):
    days = pd.date_range("2020-01-01", periods=60).strftime("%d.%m.%Y")
    frame = pd.DataFrame({"x": rng.normal(size=60), "day": days, "n": rng.integers(9, size=60)})
    frame = frame.assign(a="yes", b=np.where(np.arange(60) % 6, "no", "yes"))
    csv("t.csv", frame, sep=";", decimal=",")
    mlimb("resample", "t.csv", "--labels", -2, "-o", "r.csv", "--method", "mlsmote")
    made = pd.read_csv("r.csv", sep=";", decimal=",")[60:]
    assert (made["x"].dtype, made["n"].dtype, set(made["b"])) == (float, int, {"yes"})
    assert made["day"].str.fullmatch(r"\d\d\.\d\d\.2020").all()


@pytest.mark.parametrize("closing", ['"word', 'word"'])
def test_stray_quotes_swallow_no_rows(closing):
    body = [[{10: '"word', 90: closing}.get(i, "word"), str(i % 2), "1"] for i in range(100)]
    text = lines(["note", "a", "b"], body)
    assert result("measure", write("d.tsv", text), "--labels", -2)["rows"] == 100
    with pytest.raises(m.MlimbError, match=r"line 12.*quote"):
        read(text.replace("\t", ","), "d.csv", labels=-2)


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_cells_with_line_breaks_and_quotes_are_innocent(delimiter):
    notes = ["one, two, three\nfour", 'say "x"', "tab\there", "Total"]
    frame = pd.DataFrame({"note": notes, "a": [1, 0, 1, 1], "b": [0, 1, 1, 0]})
    data = m.load(csv("t.csv", frame, sep=delimiter), labels=-2)
    assert sorted(data.schema.attributes[0].values) == sorted(notes)


def test_a_converted_month_is_as_good_as_its_table():
    body = "".join(f"{i},{'pq'[i % 2]},{['a', 'b', 'a|c'][i % 3]}\n" for i in range(12))
    mlimb("train", write("t.csv", f"x,kind,t\n{body}"), "--tags", "t", "-o", "m", "--model", "br")
    write("u.csv", "x,kind,t\n1.5,new,a\n2.5,p,b|d\n")
    mlimb("convert", "u.csv", "--tags", "t", "-o", "v.arff")
    assert metrics("v.arff", "--trained", "m") == metrics("u.csv", "--trained", "m")
