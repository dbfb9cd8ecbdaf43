"""`evaluate` and `predict` on files."""

import csv
import io
import json
from pathlib import Path

import arff as liac
import numpy as np
import pytest
from support import (
    MACHINES,
    arff,
    mlimb,
    result,
    write,
)

from mlimb_cli import load, load_model

TRAINING = arff(["x numeric", "c {p,q,r}"], "1,0,1,p\n0,1,-1,q\n1,1,2,r\n0,0,-2,p\n" * 5)


@pytest.fixture
def model():
    mlimb("train", write("t.arff", TRAINING), "-o", "m", "--model", "br", "--strength", 0.01)
    return "m"


def test_attributes_match_by_name_and_values_by_text(model):
    header = (
        "@relation u\n@attribute c {r,unused,p,q}\n@attribute b {1,0}\n"
        "@attribute id numeric\n@attribute x real\n@attribute a {0,1}\n@data\n"
    )
    write("u.arff", header + "p,0,7,1,1\nq,1,8,-1,0\n{3 2,4 1}\np,0,9,-2,0\n")
    done = mlimb(
        "evaluate", "u.arff", "--trained", model, "--format", "json", "--require", "hamming==0"
    )
    assert "does not use 'id'" in done.err
    assert [label["name"] for label in json.loads(done.out)["per_label"]] == ["b", "a"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("x numeric", "z numeric"), ["'x'", "'z'"]),
        (("b {0,1}", "bee {0,1}"), ["'b'"]),
        (("x numeric", "x date yyyy"), []),
    ],
)
def test_a_mismatch_names_what_differs(model, change, words):
    done = mlimb(
        "evaluate", write("u.arff", TRAINING.replace(*change)), "--trained", model, status=1
    )
    assert done.out == "" and all(word in done.err for word in ["u.arff", *words])


def test_predict_without_labels(model):
    write("absent.arff", "@relation u\n@attribute x real\n@attribute c {p,q,r}\n@data\n1,p\n-1,q\n")
    write("unknown.arff", arff(["x numeric", "c {p,q,r}"], "?,?,1,p\n?,?,-1,q\n"))
    write("table.csv", "c;x\np;1,0\nq;-1\n")
    for name in ("absent.arff", "unknown.arff", "table.csv"):
        assert mlimb("predict", name, "--trained", model).out == "a,b\n1,0\n0,1\n"
    assert "mlimb predict" in mlimb("evaluate", "unknown.arff", "--trained", model, status=1).err
    assert (
        "count as missing"
        in mlimb("predict", write("new.csv", "x,c\n1,z\n"), "--trained", model).err
    )
    assert mlimb("predict", write("none.csv", "x,c\n"), "--trained", model).out == "a,b\n"


@pytest.mark.parametrize("scores", [[], ["--scores"]])
def test_prediction_formats_agree(model, scores):
    for name in ("p.csv", "p.jsonl", "p.arff"):
        mlimb("predict", "t.arff", "--trained", model, "-o", name, "--id", "c", *scores)
    predictor = load_model(model)
    expected = (predictor.predict_proba if scores else predictor.predict)(load("t.arff"))
    tables = [
        list(csv.reader(io.StringIO(Path("p.csv").read_text())))[1:],
        [list(json.loads(line).values()) for line in Path("p.jsonl").read_text().splitlines()],
        liac.loads(Path("p.arff").read_text())["data"],
    ]
    for table in map(np.array, tables):
        assert "".join(table[:4, 0]) == "pqrp"
        np.testing.assert_allclose(table[:, 1:].astype(float), expected, atol=1e-6)


def test_a_late_fault_leaves_no_predictions(model):
    write("u.arff", TRAINING + "1,0,1,p\n" * 400_000 + "1,0,oops,p\n")
    assert mlimb("predict", "u.arff", "--trained", model, status=1).out == ""


def test_predictions_from_any_tool(model):
    own = result("evaluate", "t.arff", "--trained", model)["metrics"]
    mlimb("predict", "t.arff", "--trained", model, "-o", "own.csv")
    y = load("t.arff").Y
    write("swapped.csv", '"",b,a\n' + "".join(f"{i},{b}.0,{a}.0\n" for i, (a, b) in enumerate(y)))
    write("bare.csv", "".join(f"{a},{b}\n" for a, b in y))
    of_scores = ["macro_auc", "micro_auc", "average_precision", "coverage", "one_error"]
    of_scores += [key for key in own if key.startswith(("ranking_", "precision_at_"))]
    for name in ("own.csv", "swapped.csv", "bare.csv"):
        found = result("evaluate", "t.arff", "--predictions", name)["metrics"]
        assert found == own | dict.fromkeys(of_scores)
    for content, words in (
        ("a,b\n1,0\n", "has 1 row"),
        ("a,b\n1,0\n1.7,0\n", "line 3"),
        ("a,z\n1,0\n", "'b'"),
    ):
        assert (
            words
            in mlimb("evaluate", "t.arff", "--predictions", write("p.csv", content), status=1).err
        )


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["--cv", 2, "--trained", "m"],
        ["--trained", "m", "--model", "br"],
        ["--trained", "m", "--repeats", 2],
    ],
)
def test_usage(words):
    assert "--cv" in mlimb("evaluate", MACHINES, *words, status=2).err
