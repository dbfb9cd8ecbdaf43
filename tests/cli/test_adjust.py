"""`adjust`, `info`, rules for single labels, and predictions as tags."""

import json
from pathlib import Path

import pandas as pd
import pytest
from support import MACHINES, ROOT, generated, mlimb, result, saved, trained

import mlimb_cli as m
from mlimb_cli.recipes.specs import recipe
from mlimb_cli.training.adjusting import recut


@pytest.fixture(scope="module")
def parts():
    data = generated(rows=1800, labels=3)
    return data.take(range(600)), data.take(range(600, 1800))


@pytest.fixture(scope="module")
def model(parts):
    return trained(parts[0], "dmbrc")


@pytest.fixture(autouse=True)
def files(parts, model, tmp_path):
    m.save(parts[0], tmp_path / "train.csv")
    m.save(parts[1], tmp_path / "new.csv")
    (tmp_path / "m").write_bytes(saved(model))


def test_adjusting_equals_training_with_the_rule():
    rules = "--threshold", "f1", "--threshold", "y1:recall=0.8", "--confidence", 0.9
    adjusted = result("adjust", "m", "-o", "a", *rules)["per_label"]
    assert [label["rule"] for label in adjusted] == ["f1", "recall=0.8", "f1"]
    assert adjusted == result("train", "train.csv", "-o", "b", *rules)["per_label"]
    assert adjusted == result("info", "a")["per_label"]
    first, second = (mlimb("predict", "new.csv", "--trained", n, "--scores").out for n in "ab")
    assert first == second
    mlimb("evaluate", "new.csv", "--trained", "a", "--require", "y1:recall>=0.8")
    failed = mlimb(
        "evaluate", "new.csv", "--trained", "a", "--require", "y1:precision>.99", status=3
    )
    assert "y1:precision" in failed.err


def test_rates_on_new_rows_are_those_of_evaluate():
    rules = "--threshold", "precision=0.6"
    cut = result("adjust", "m", "-o", "a", "--on", "new.csv", *rules)["per_label"]
    scored = result("evaluate", "new.csv", "--trained", "a")["per_label"]
    for ours, theirs in zip(cut, scored, strict=True):
        for key in ("positives", "fnr", "fpr", "precision", "f1"):
            assert ours[key] == pytest.approx(theirs[key])


def test_a_cost_for_one_label_moves_no_other():
    before, after = (
        result(*words)["per_label"]
        for words in (["info", "m"], ["adjust", "m", "-o", "a", "--cost-fn", "y0:5"])
    )
    assert after[0]["fnr"] < before[0]["fnr"] and after[1:] == before[1:]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["--threshold", "nope:f1"], 2, "no label"),
        (["--threshold", "recall=90"], 2, "from 0 to 1"),
        (["--confidence", "0.9"], 2, "applies only"),
        ([], 2, "nothing to change"),
        (["--on", "train.csv"], 1, "was trained on"),
    ],
)
def test_refusals(words, status, message):
    assert message in mlimb("adjust", "m", "-o", "a", *words, status=status).err
    assert not Path("a").exists()


def test_a_floor_that_cannot_be_promised_is_named():
    done = mlimb("adjust", "m", "-o", "a", "--threshold", "recall=0.97", "--confidence", 0.95)
    assert "cannot be promised for 'y2':" in done.err  # It alone has under 99 positives.


def test_models_without_curves_say_so():
    for old in sorted((ROOT / "tests" / "stored" / "format1").rglob("*.mlimb"))[:3]:
        assert result("info", old)["adjustable"] is False
    mlimb("train", MACHINES, "-o", "lp", "--model", "lp")
    assert (
        "no held-out curves" in mlimb("adjust", "lp", "-o", "a", "--threshold", "f1", status=1).err
    )


def test_the_curves_are_drawn():
    mlimb("info", "m", "--plot", "c.svg")
    assert "y2" in Path("c.svg").read_text()


@pytest.mark.parametrize("name", ["p.csv", "p.parquet"])
@pytest.mark.parametrize("layout", ["tags", "columns"])
def test_predictions_score_as_the_model_does(name, layout):
    mlimb("predict", "new.csv", "--trained", "m", "--as", layout, "-o", name)
    direct, through = (
        result("evaluate", "new.csv", *words)["metrics"]
        for words in (["--trained", "m"], ["--predictions", name])
    )
    assert (through["hamming"], through["psi"]) == (direct["hamming"], direct["psi"])


def test_tags_in_json_and_parquet_are_lists():
    lines = mlimb("predict", "new.csv", "--trained", "m", "--as", "tags", "--format", "json").out
    mlimb("predict", "new.csv", "--trained", "m", "--as", "tags", "-o", "p.parquet")
    stored = [list(tags) for tags in pd.read_parquet("p.parquet")["tags"]]
    assert [json.loads(line)["tags"] for line in lines.splitlines()] == stored


def test_the_api_adjusts_too(parts):
    model = m.load_model("m").adjust(threshold={None: "top=1"})
    assert (model.predict(parts[1]).sum(axis=1) == 1).all()


@pytest.mark.parametrize("spec", ["br:base=blend,threshold=micro-f1", "dmbrc:cost-fn=3"])
def test_one_fit_serves_every_cut(parts, model, spec):
    assert saved(recut(model, recipe(spec).model)) == saved(trained(parts[0], spec))


def test_copies_promise_no_more_than_their_originals(parts):
    m.save(parts[1].take(list(range(60)) * 20), "copies.csv")
    rules = "--threshold", "recall=0.9", "--confidence", 0.99
    assert len(result("adjust", "m", "-o", "a", "--on", "copies.csv", *rules)["unmet"]) == 3


def test_a_list_of_plain_numbers_is_refused():
    with pytest.raises(m.MlimbError, match="once for all labels"):
        m.load_model("m").adjust(threshold=[0.1, 0.2, 0.3])
