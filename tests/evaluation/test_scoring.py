"""Scores count every label, and match predictions to their rows."""

import numpy as np
import pandas as pd
import pytest
from support import CASES, csv, metrics, mlimb, result, write

from mlimb_cli import BinaryRelevance, MlimbError, as_dataset, evaluate, load

TRUTH = "id,x,a,b\n007,1.5,1,0\n8,2.5,0,1\n9,3.5,1,1\n"


def tagged(rng):
    x = rng.normal(size=(300, 2)).round(3)
    tags = ["|".join(["billing"] * int(u > 0) + ["outage"] * int(v > 1)) for u, v in x]
    return pd.DataFrame({"u": x[:, 0], "v": x[:, 1], "tags": tags})


def test_a_tag_that_the_model_lacks_is_missed(rng):
    mlimb("train", csv("d.csv", tagged(rng)), "--tags", "tags", "-o", "m", "--model", "br")
    csv("new.csv", tagged(rng).replace("outage", "downtime", regex=True))
    labels = {e["name"]: e for e in result("evaluate", "new.csv", "--trained", "m")["per_label"]}
    assert labels["downtime"]["fnr"] == 1
    assert labels["outage"]["fpr"] > 0.05


@pytest.mark.parametrize(
    ("predictions", "micro_f1"),
    [("a,b,c\n1,0,1\n0,1,1\n1,1,1\n1,0,1\n", 10 / 14), ("A\n1\n0\n1\n1\n", 6 / 8)],
)
def test_predicted_tags_and_true_tags_need_not_be_the_same(predictions, micro_f1):
    write("d.csv", "x,tags\n1.5,a\n2.5,b\n3.5,a|b\n4.5,a\n")
    found = metrics("d.csv", "--tags", "tags", "--predictions", write("p.csv", predictions))
    assert found["micro_f1"] == pytest.approx(micro_f1)


@pytest.mark.parametrize(
    "predictions",
    [
        "a,b,id\n1,1,9\n1,0,007\n0,1,8\n",
        ",ID,b,a\n0,9.0,1,1\n1,7.0,0,1\n2,8.0,1,0\n",
        "id,a,b\n9,1,1\n5,0,0\n007,1,0\n8,0,1\n",
        "a,b\n1,0\n0,1\n1,1\n",
    ],
)
def test_predictions_are_matched_by_id(predictions):
    words = write("d.csv", TRUTH), "--labels", -2, "--predictions", write("p.csv", predictions)
    assert metrics(*words)["hamming"] == 0


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ("id,a,b\n1,1,0\n2,0,1\n3,1,1\n", "no prediction for 3 rows"),
        ("id,a,b\n8,0,1\n007,1,0\n9,1,1\n9,0,0\n", "repeats"),
    ],
)
def test_predictions_for_other_rows_are_refused(predictions, message):
    words = write("d.csv", TRUTH), "--labels", -2, "--predictions", write("p.csv", predictions)
    assert message in mlimb("evaluate", *words, status=1).err


@pytest.mark.parametrize("name", ["p.csv", "p.arff"])
def test_our_own_predictions_with_two_ids(name):
    write("d.csv", "patient,visit,x,a,b\n" + "p,1,1,1,0\np,2,-1,0,1\nq,1,2,1,0\n")
    ignoring = "--ignore", "patient", "--ignore", "visit"
    mlimb(
        "train", "d.csv", "--labels", -2, *ignoring, "-o", "m", "--model", "br", "--strength", 0.1
    )
    mlimb("predict", "d.csv", "--trained", "m", "--id", "patient", "--id", "visit", "-o", name)
    csv("e.csv", pd.read_csv("d.csv")[::-1])
    assert metrics("e.csv", "--labels", -2, "--predictions", name)["hamming"] == 0
    if name == "p.arff":
        assert load(name).schema.meka
        assert load(name, xml="p.xml").label_names == ["a", "b"]


def test_no_child_label_is_predicted_without_its_parent(rng):
    data = load(CASES / "hierarchical-xml" / "hierarchical-xml.arff")
    model = BinaryRelevance(class_weight="balanced", base="tree", min_leaf=1, prune=False).fit(data)
    y = model.predict(
        rng.normal(data.X.mean(axis=0), 3 * data.X.std(axis=0), (500, data.X.shape[1]))
    )
    for child, parent in data.schema.ancestry():
        assert y[:, child].any()
        assert (y[:, parent] >= y[:, child]).all()


def test_a_feature_cannot_be_ignored_after_training():
    mlimb("train", write("d.csv", TRUTH), "--labels", -2, "-o", "m", "--model", "br")
    error = mlimb("evaluate", "d.csv", "--trained", "m", "--ignore", "x", status=2).err
    assert "Train again" in error


def test_a_resampled_test_file_is_named():
    write("d.csv", "x,a,b\n" + "".join(f"{i},1,{int(i < 3)}\n" for i in range(20)))
    mlimb("resample", "d.csv", "--labels", -2, "-o", "r.csv")
    assert "resampled" in mlimb("evaluate", "r.csv", "--predictions", "r.csv").err


def test_gaps_in_predictions_are_refused():
    with pytest.raises(MlimbError, match="NaN"):
        evaluate(as_dataset([[1], [2]], [[1], [0]]), [[1], [np.nan]])
