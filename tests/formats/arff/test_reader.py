"""What ARFF files mean."""

import gzip
import json
import lzma
import subprocess

import arff as liac
import numpy as np
import pytest
from support import CASES, REAL, arff, mlimb, needs_weka, read, result, same, write

from mlimb_cli import MlimbError, load
from mlimb_cli.formats.arff import reader
from mlimb_cli.formats.dates import format_date, parse_date

NAN = np.nan


@pytest.mark.parametrize("case", sorted(CASES.iterdir()), ids=lambda case: case.name)
def test_case(case):
    expected = json.loads((case / "expected.json").read_text("utf-8"))
    (path,) = case.glob("*.arff*")
    if "error" in expected:
        done = mlimb("measure", path.name, status=1, cwd=case)
        assert done.out == "" and done.err.count("\n") == 1
        assert all(word in done.err for word in [path.name, *expected["error"]])
        return
    found = result("measure", path)
    assert (found["rows"], found["features"]) == (expected["rows"], expected["features"])
    assert [(e["name"], e["count"]) for e in found["per_label"]] == list(expected["labels"].items())
    unknown = {e["name"]: e["unknown"] for e in found["per_label"] if e["unknown"]}
    assert unknown == expected.get("missing", {})


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["emotions", "enron", "genbase", "medical", "Water-quality"])
def test_values_equal_liac_arffs(name):
    data = load(REAL / f"{name}.arff")
    with open(REAL / f"{name}.arff") as file:
        table = np.array(liac.load(file, encode_nominal=True)["data"], float)
    same(data.X, table[:, data.schema.features])
    same(data.Y, table[:, data.schema.labels])


CLEAN = arff(["x numeric", "c {red,'dark blue'}"], "1,0,1.5,red\n0,1,-2,'dark blue'\n1,1,?,?\n")


@pytest.mark.parametrize(
    "respell",
    [
        lambda t: t.replace("\n", "\r\n"),
        lambda t: t.replace("\n", "\r"),
        lambda t: t.replace("\n", "  \n\n\t"),
        lambda t: t.replace(",", " , "),
        lambda t: t.replace("'", '"'),
        lambda t: t.replace("\n", " % it's {a} note\n"),
        lambda t: t.replace("@attribute", "@ATTRIBUTE").replace("numeric", "REAL [0,9]"),
        lambda t: t.replace("1,0,1.5,red", "'1',\"0\",'+.15e1','red'"),
        lambda t: t.replace("1,0,1.5,red", "{2 1.5d, 0 1}").replace("1,1,?", "1,1,NaN"),
        lambda t: t.replace("'t: -C 2'", "t: -C 2"),
        lambda t: t.replace(" {0,1}", "{0 1} {2}"),
        lambda t: "\ufeff" + t.rstrip(),
    ],
)
def test_spellings_of_one_file(respell):
    data = read(respell(CLEAN))
    same(data.X, np.array([[1.5, 0], [-2, 1], [NAN, NAN]]))
    same(data.Y, np.array([[1, 0], [0, 1], [1, 1]]))


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("t.arff.gz", gzip.compress(CLEAN.encode()), {}),
        ("t.arff.xz", lzma.compress(CLEAN.encode()), {}),
        ("t.arff", CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        ("t.arff", CLEAN.replace("red", "röd").encode("cp1252"), {"encoding": "cp1252"}),
    ],
)
def test_compression_and_encodings(name, content, options):
    same(read(content, name, **options).X, read(CLEAN, "clean.arff").X)


def test_strings_dates_and_weights():
    rows = "1,0,'it\\'s\\n\\101','1970-01-02 00:01',{2}\n{2 '?'} {0.5}\n0,0,?,?\n{}\n"
    data = read(arff(["s string", "d date 'yyyy-MM-dd HH:mm'"], rows))
    assert data.column("s").tolist() == ["it's\nA", "?", None, ""]
    same(data.column("d"), np.array([86_460_000, 0, NAN, 0]))
    assert data.weights.tolist() == [2, 0.5, 1, 1]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("1,0,1,5,red", "5 values"),
        ("1,0,,red", "3 values"),
        ("1,0,1,'red", "never closed"),
        ("{0 1,2", "does not end"),
        ("{0 1,2}", "without a value"),
        ("{4 1}", "index '4'"),
        ("{-1 1}", "index '-1'"),
        ("{2 1,2 3}", "twice"),
        ("1,0,1,red,{-1}", "weight"),
        ("1.0,0,1,red", "'a' has the value '1.0'"),
        ("1,0,NA,red", "'x' has the value 'NA'"),
        ("1,0,1_0,red", "'1_0'"),
        ("1,0,1,Red", "'c' has the value 'Red'"),
        ("1,0,1,r\udce9d", "--encoding"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_bad_row_is_named_by_line(row, words, ending, monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_BYTES", 64)
    text = CLEAN + "1,0,1,red\n" * 100 + "% note\n\n" + row + "\n1,0,1,red\n"
    with pytest.raises(MlimbError) as caught:
        _ = read(text.replace("\n", ending).encode(errors="surrogateescape")).X
    assert (caught.value.file, caught.value.line) == ("t.arff", 112)
    assert words in str(caught.value) and caught.value.remedy


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("a,b\n1,0\n", "--input-format"),
        (CLEAN.split("@data")[0], "no @data"),
        (CLEAN.replace("x numeric", "a numeric"), "declared twice"),
        (CLEAN.replace("x numeric", "x relational"), "relational"),
        (CLEAN.replace("x numeric", "my x numeric"), "quote a name"),
        (CLEAN.replace("{red,", "{red,red,"), "a value twice"),
        (CLEAN.replace("-C 2", "-C 9"), "only 4 attributes"),
        (CLEAN.replace(": -C 2", ""), "--labels N"),
        (CLEAN.encode("utf-16"), "--encoding"),
        (CLEAN.encode("utf-16-le"), "--encoding"),
    ],
)
def test_a_bad_header_names_its_cause(content, words):
    with pytest.raises(MlimbError, match=words):
        read(content)


def test_a_truncated_archive_is_refused():
    with pytest.raises(MlimbError, match="unpacked"):
        read(gzip.compress(CLEAN.encode())[:-9], "t.arff.gz")


def test_a_file_that_changes_is_not_mixed_with_its_old_self():
    data = read(CLEAN)
    write("t.arff", CLEAN + "1,0,1,red\n")
    with pytest.raises(MlimbError, match="changed"):
        _ = data.X


def test_measure_skips_features_but_train_checks_them():
    write("t.arff", CLEAN + "1,0,oops,red\n")
    assert result("measure", "t.arff")["rows"] == 4
    assert "line 10" in mlimb("train", "t.arff", "-o", "m", status=1).err


DATES = [
    ("yy-MM-dd", "60-01-02"),
    ("yy-MM-dd", "15-01-02"),
    ("yy-MM-dd", "1915-01-02"),
    ("HH:mm:ss.S", "10:00:01.5"),
    ("MM-dd", "03-01"),
    ("yyyyMMddHHmm", "202002291130"),
    ("EEE, d MMM yyyy h:mm a Z", "Sat, 29 Feb 2020 12:30 AM -0530"),
    ("yyyy-DDD", "2020-061"),
]


@needs_weka
def test_dates_are_read_as_java_reads_them():
    write(
        "Dates.java",
        "class Dates { public static void main(String[] a) throws Exception {"
        " for (int i = 0; i < a.length; i += 2) System.out.println("
        "new java.text.SimpleDateFormat(a[i], java.util.Locale.US).parse(a[i + 1]).getTime()); } }",
    )
    command = [
        "java",
        "-Duser.timezone=UTC",
        "Dates.java",
        *(word for pair in DATES for word in pair),
    ]
    expected = list(map(float, subprocess.check_output(command).split()))
    assert [parse_date(text, pattern) for pattern, text in DATES] == expected
    again = [parse_date(format_date(v, p), p) for v, (p, _) in zip(expected, DATES, strict=True)]
    assert again[3:] == expected[3:]
