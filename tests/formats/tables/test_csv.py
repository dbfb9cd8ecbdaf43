"""CSV as people save it gives the clean result, or a message that names the cause."""

import csv
from pathlib import Path

import numpy as np
import pytest
from support import mlimb, read, same, write

from mlimb_cli import MlimbError, as_dataset, load, save

CLEAN = "size,town,a,b\n1.5,Bern,1,0\n1200.25,Graz,0,1\n,Bern,1,1\n-3,Graz,0,0\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        GERMAN,
        GERMAN.replace("1200,25", "1.200,25"),
        GERMAN.replace("1200,25", "1\u00a0200,25").replace("-3", "\u22123"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace("1200.25", '"1,200.25"'),
        CLEAN.replace("1.5", '"1,5"').replace("1200.25", '"1200,25"'),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + GERMAN,
        "Survey of towns\n\n" + CLEAN,
        "Survey, 2020\n" + CLEAN,
        "Survey;;;\n;;;\n" + GERMAN,
        "# exported on a, b, c, d, e\n" + CLEAN,
        CLEAN.replace("\n-3", "\n\n,,,\n  \n-3") + ",,,\n\n",
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ", ").replace("Bern", '"Bern"'),
        CLEAN.replace("\n", ",\n"),
        CLEAN + "1198.75,Total,2,2\n",
        CLEAN + "1198.75,,2,2\n",
        GERMAN + "1.198,75;Summe;2;2\n399,58;Mean;0,5;0,5\n",
        CLEAN.replace("\n,", "\n\ufeffsize,town,a,b\n,"),
        CLEAN.replace(",0", ","),
        CLEAN.replace(",0", ",").replace(",1", ",x"),
        CLEAN.replace(",Bern,1,1", ",BERN,1,1"),
        CLEAN.replace("0\n", "0,\n").replace("1\n", "1,\n"),
        CLEAN.replace("\n,", "\nNA,"),
        CLEAN.replace("\n,", "\n#N/A,"),
        CLEAN.replace(",1", ",TRUE").replace(",0", ",False"),
        CLEAN.replace(",1", ",yes").replace(",0", ",0.0"),
        "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.splitlines()),
    ],
)
def test_ordinary_variants(content):
    data = read(content, "t.csv", label_names=["a", "b"])
    assert data.feature_names == ["size", "town"]
    same(data.X, np.array([[1.5, 0], [1200.25, 1], [np.nan, 0], [-3, 1]]))
    assert data.Y.tolist() == [[1, 0], [0, 1], [1, 1], [0, 0]]


@pytest.mark.parametrize(
    ("content", "message", "remedy"),
    [
        ("x;a;b\n1,234;1;0\n2;0;1\n", "line 2.*--decimal", {"decimal": ","}),
        ("x;a;b\n2;0;1\n1.234;1;0\n", "line 3.*--decimal", {"decimal": "."}),
        (CLEAN.replace("-3", "unknown"), "line 5.*--missing 'unknown'", {"missing": "unknown"}),
        (CLEAN.replace("-3", "more"), "--nominal 'size'", {"nominal": "size"}),
        ("x,a,b\n12%,1,0\n7%,0,1\n", "line 2.*'12%'", {"ignore": "x"}),
        (CLEAN.partition("\n")[2], "--header-line 0", {"header_line": 0}),
        (
            CLEAN.replace("Graz", "Gräz").encode("cp1252"),
            "line 3.*--encoding",
            {"encoding": "cp1252"},
        ),
        ("Made by A, B, and C\n" + CLEAN, "line 2.*--header-line", {"header_line": 2}),
        ("d,a,b\n1/2/2020,1,0\n", "two ways.*--dates", {"dates": "day-first"}),
        (CLEAN + "1,Bern,1\n", "line 6.*3 cells", None),
        (CLEAN + "1,5,Bern,1,0\n", "line 6.*5 cells", None),
        (CLEAN + '1,"Bern,1,0\n', "line 6.*quote", None),
        (CLEAN + "7,Bern,2,2\n", "line 6.*'a' has the value '2'", None),
        (CLEAN.replace("town", "size"), "two columns", None),
        ("", "is empty", None),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(content, message, remedy):
    with pytest.raises(MlimbError, match=f"t.csv.*{message}"):
        read(content, "t.csv", labels=-2)
    if remedy:
        assert load("t.csv", labels=-2, **remedy).Y.shape[1] == 2


@pytest.mark.parametrize(
    "day",
    [
        "1970-01-31",
        "1970-01-31T01:00:00+01:00",
        "31/01/1970",
        "1/31/70 12:00 AM",
        "31.1.1970 0:00",
        "1970/01/31",
        "31 Jan 1970",
        '"January 31, 1970"',
    ],
)
def test_dates(day):
    same(
        read(f"d,a\n{day},1\nNA,0\n", "t.csv", labels=-1).X, np.array([[30 * 86_400_000], [np.nan]])
    )


def test_column_types():
    rows = "".join(f"{i},{i},0{i},2020-01-{i + 1:02},1.2.{i},NA,note {i},1\n" for i in range(25))
    data = read(",n,zip,day,when,region,text,a\n" + rows + "25,0,00,,,EU,x,0\n", "t.csv", labels=-1)
    kinds = [attribute.kind for attribute in data.schema.feature_attributes]
    assert kinds == ["integer", "integer", "string", "date", "string", "nominal", "string"]
    assert [a.name for a in data.schema.usable_attributes] == ["n", "day", "region"]
    assert data.schema.feature_attributes[5].values == ("EU", "NA")


@pytest.mark.parametrize(
    "cells",
    [
        ["red|dark blue", "", "red"],
        ["red; dark blue", " ", "red;"],
        ['"red,dark blue"', "", "red"],
        ["\"['red', 'dark blue']\"", "[]", "['red']"],
    ],
)
def test_tags(cells):
    content = "x,topics\n" + "".join(f"{i},{cell}\n" for i, cell in enumerate(cells))
    for options in ({"tags": "topics"}, {"label_names": "topics"}):
        data = read(content, "t.csv", **options)
        assert (data.label_names, data.Y.tolist()) == (
            ["dark blue", "red"],
            [[1, 1], [0, 0], [0, 1]],
        )


def test_tags_with_spaces_alone_are_ambiguous():
    with pytest.raises(MlimbError, match="--tag-separator"):
        read("x,t\n1,a b\n", "t.csv", tags="t")
    assert load("t.csv", tags="t", tag_separator=" ").label_names == ["a", "b"]


def test_no_labels_suggests_the_binary_columns():
    with pytest.raises(MlimbError, match=r"--tags NAME.*binary: 'a', 'b'"):
        read(CLEAN, "t.csv")


def test_split_keeps_the_cells_text():
    rows = ['007;1,50;"a;b";TRUE;0', "008;2,00;c;FALSE;1"]
    write("t.csv", "Title\nid;x;s;a;b\n" + "\n".join(rows))
    mlimb("split", "t.csv", "--labels", -2, "-o", "d", "--test", 0.5)
    parts = [Path(f"d/t-{part}.csv").read_text().splitlines() for part in ("train", "test")]
    assert sorted(parts) == [["id;x;s;a;b", row] for row in rows]


def test_text_cannot_become_a_formula():
    names = ["=1+1", "+a", "-b", "@c", "\t=d"]
    save(as_dataset(-np.ones((5, 1)), np.eye(5), label_names=names), "t.csv")
    assert load("t.csv").label_names == names
    mlimb("train", "t.csv", "-o", "m", "--model", "br")
    texts = [
        Path("t.csv").read_text(),
        mlimb("measure", "t.csv", "--format", "csv", "--per-label").out,
        mlimb("predict", "t.csv", "--trained", "m").out,
    ]
    for text in texts:
        cells = {cell for row in csv.reader(text.splitlines()) for cell in row}
        assert {f"'{name}" for name in names} <= cells and not cells & set(names)
    assert "\n-1," in texts[0]


@pytest.mark.parametrize("name", ["u.arff", "u.csv", "u.parquet", "u.libsvm"])
def test_row_names_stay_ignored_in_every_format(name):
    mlimb("convert", write("t.csv", ",x,a,b\n0,5,1,0\n1,6,0,1\n"), "--labels", -2, "-o", name)
    assert [attribute.name for attribute in load(name).schema.usable_attributes] == ["x"]
    assert read("x,Unnamed: 0,a\n5,0,1\n", "v.csv", labels=-1).schema.ignored == {"Unnamed: 0"}


def test_a_model_reads_tables_as_its_own_was_read():
    write("t.csv", 'x,tags\n1,"Food, drink|b"\n5,b\n-999,b\n2,NA\n' + '1,"Food, drink"\n5,b\n' * 9)
    words = "--tags", "tags", "--tag-separator", "|", "--missing", -999
    mlimb("train", "t.csv", *words, "-o", "m", "--model", "br")
    write("u.csv", 'x,tags\n1,"Food, drink"\n5,b\n')
    assert mlimb("evaluate", "u.csv", "--trained", "m", "--require", "hamming==0").err == ""
    scores = mlimb(
        "predict", write("v.csv", "x,y\n-999,0\n?,0\n"), "--trained", "m", "--scores"
    ).out
    assert len(set(scores.splitlines()[1:])) == 1


def test_identifiers_and_empty_rows_in_predictions():
    mlimb(
        "train", write("t.csv", "x,a,b\n1,0,1\n5,1,0\n"), "--labels", -2, "-o", "m", "--model", "br"
    )
    write("u.csv", "id,x,a,b\n1.10,1,0,1\n,,,\n1.1,5,1,0\n,,,\n")
    done = mlimb("predict", "u.csv", "--trained", "m", "--id", "id")
    assert done.out == "id,a,b\n1.10,0,1\n1.1,1,0\n" and "skipped 1 row of empty cells" in done.err
    write("p.csv", "id,a,b\n1.1,1,0\n1.10,0,1\n")
    mlimb("evaluate", "u.csv", "--labels", -2, "--predictions", "p.csv", "--require", "hamming==0")


@pytest.mark.parametrize("first, second", [("d.csv", "d.tsv"), ("d.tab", "d.csv")])
def test_an_xml_that_another_table_needs_is_kept(first, second):
    mlimb("convert", write("t.csv", CLEAN), "--labels", -2, "-o", first)
    mlimb("convert", "t.csv", "--labels", -1, "-o", second)
    assert load(first).label_names == ["a", "b"]
    assert load(second).label_names == ["b"]


def test_load_takes_delimiters_as_the_commands_do():
    write("t.csv", "data\ta\n1.5\t1\n2.5\t0\n")
    assert load("t.csv", labels=-1, delimiter="tab").feature_names == ["data"]
    with pytest.raises(MlimbError, match="one ASCII character"):
        load("t.csv", labels=-1, delimiter=";;")
