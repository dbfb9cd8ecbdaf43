"""Metrics, and `evaluate` and `predict` on files."""

import csv
import io
import json
import math
from pathlib import Path

import arff as liac
import numpy as np
import pytest
from scipy.stats import binom
from sklearn import metrics as sk
from support import MACHINES, arff, cross_validated, generated, mlimb, result, write

from mlimb_cli import as_dataset, evaluate, load, load_model
from mlimb_cli.evaluation import crossval
from mlimb_cli.evaluation.metrics import psi_noise
from mlimb_cli.resampling import RESAMPLERS


@pytest.mark.parametrize("seed", range(5))
def test_metrics_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    y = rng.random((80, 5)) < 0.4
    scores = (0.3 * y + rng.random(y.shape)).round(1)
    p = scores > 0.7
    kept = y.any(axis=1) & p.any(axis=1)
    y, p, scores = y[kept], p[kept], scores[kept]
    fnr, fpr = 1 - sk.recall_score(y, p, average=None), 1 - sk.recall_score(~y, ~p, average=None)
    expected = {
        "psi": np.abs(fnr - fpr).max(),
        "mean_risk": np.maximum(fnr, fpr).mean(),
        "worst_risk": np.maximum(fnr, fpr).max(),
        "hamming": sk.hamming_loss(y, p),
        "subset01": sk.zero_one_loss(y, p),
        "f1": sk.f1_score(y, p, average="samples"),
        "accuracy": sk.jaccard_score(y, p, average="samples"),
        "precision": sk.precision_score(y, p, average="samples"),
        "recall": sk.recall_score(y, p, average="samples"),
        "micro_f1": sk.f1_score(y, p, average="micro"),
        "macro_f1": sk.f1_score(y, p, average="macro"),
        "macro_auc": sk.roc_auc_score(y, scores),
        "average_precision": sk.average_precision_score(y, scores),
    }
    found = evaluate(y, p, scores).metrics
    assert {key: found[key] for key in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("true", "predicted", "score"), [([0, 0], [0, 0], 1), ([1, 0], [0, 0], 0), ([0, 0], [0, 1], 0)]
)
def test_zero_over_zero_in_a_row(true, predicted, score):
    found = evaluate([true], [predicted]).metrics
    assert [found[key] for key in ("f1", "accuracy", "precision", "recall")] == [score] * 4


def test_a_label_with_one_class_is_left_out():
    found = evaluate([[1, 0, 1], [0, 0, 1]], [[1, 1, 0], [0, 1, 0]])
    assert [found.metrics[key] for key in ("psi", "worst_risk", "macro_f1")] == [0, 0, 1]
    assert math.isnan(found.per_label[1].fnr) and math.isnan(found.per_label[2].fpr)
    assert math.isnan(evaluate([[0, 0]], [[0, 1]]).metrics["psi"])


def test_unknown_cells_are_not_scored():
    y = [[1, -1], [0, 1], [-1, 0], [-1, -1]]
    right, wrong = (evaluate(y, [[1, v], [1, 1], [v, 0], [v, v]]).metrics for v in (0, 1))
    assert right == pytest.approx(wrong, nan_ok=True)
    assert (right["hamming"], right["subset01"]) == pytest.approx((1 / 4, 1 / 3))


def test_psi_noise_equals_the_exact_expectation():
    misses, alarms = np.arange(8)[:, None], np.arange(51)
    exact = (
        binom.pmf(misses, 7, 0.3) * binom.pmf(alarms, 50, 0.3) * np.abs(misses / 7 - alarms / 50)
    ).sum()
    assert psi_noise(np.array([0.3]), np.array([7]), np.array([50])) == pytest.approx(
        exact, abs=0.01
    )


@pytest.mark.parametrize("method", RESAMPLERS)
@pytest.mark.parametrize("model", ["dmbrc", "mlknn:neighbors=3"])
def test_nothing_leaks_through_any_resampler(method, model):
    data = generated(rows=400, labels=10)
    shuffled = as_dataset(data.X, np.random.default_rng(0).permutation(data.Y))
    assert cross_validated(shuffled, f"{method}+{model}", cv=3)["macro_auc"] == pytest.approx(
        0.5, abs=0.05
    )


def test_no_test_row_reaches_a_fit(monkeypatch):
    seen, fit = [], crossval.fit
    monkeypatch.setattr(
        crossval, "fit", lambda data, *a: seen.append(set(data.source_rows())) or fit(data, *a)
    )
    cross_validated(generated(), "mlsmote+br")
    assert sorted(row for rows in seen for row in set(range(120)) - rows) == list(range(120))


def test_cross_validation_output():
    words = "evaluate", MACHINES, "--cv", 3, "--repeats", 2, "--model", "br", "--penalty", "l1"
    found = result(*words)
    psi = [fold["psi"] for fold in found["folds"]]
    assert len(psi) == 6 and found["rows"] == 900 and found["per_label"][0]["positives"] == 360
    assert (found["metrics"]["psi"], found["std"]["psi"]) == pytest.approx(
        (np.mean(psi), np.std(psi, ddof=1))
    )
    assert found["pooled"]["hamming"] == pytest.approx(found["metrics"]["hamming"])
    assert found == result(*words, "--jobs", 1)


@pytest.mark.parametrize(
    "words", [["evaluate", "--cv", 5], ["split", "-o", "d", "--test", 0.2], ["compare"]]
)
@pytest.mark.parametrize("name", ["r.arff", "r.parquet", "r.libsvm", "r.csv"])
def test_an_oversampled_file_is_refused(words, name):
    mlimb("resample", MACHINES, "-o", "first.arff", "--percent", 20)
    mlimb("convert", "first.arff", "-o", name)
    error = mlimb(*words, name, status=1).err
    assert (
        "oversampled" in error
        and f"mlimb {words[0]} ORIGINAL" in error
        and "ml-ros:percent=20" in error
    )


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
        (("q", "new"), ["'c'", "'new'"]),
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
    for name in ("own.csv", "swapped.csv", "bare.csv"):
        found = result("evaluate", "t.arff", "--predictions", name)["metrics"]
        assert found == own | {"macro_auc": None, "average_precision": None}
    for content, words in (
        ("a,b\n1,0\n", "has 1 row"),
        ("a,b\n1,0\n0.7,0\n", "line 3"),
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
