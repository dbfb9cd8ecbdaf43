"""What a test file shares with the training rows, and how predictions find their rows."""

import numpy as np
import pandas as pd
import pytest
from support import csv, mlimb, result

import mlimb_cli as m

LAST = "--labels", -2


def labelled(rng, x):
    y = rng.integers(2, size=(len(x), 2))
    return pd.DataFrame(x).add_prefix("x").assign(a=y[:, 0], b=y[:, 1])


def train(frame, *more):
    mlimb("train", csv("train.csv", frame), *LAST, "-o", "m", "--model", "br", *more)


@pytest.mark.parametrize("spell", [int, "P{}".format])
def test_shared_groups_are_named(rng, spell):
    frame = labelled(rng, rng.normal(size=(200, 3)))
    frame.insert(0, "who", [spell(i // 4) for i in range(200)])
    train(frame[:102], "--group", "who")
    assert (
        "2 rows have a 'who'" in mlimb("evaluate", csv("t.csv", frame[102:]), "--trained", "m").err
    )
    assert "trained on" not in mlimb("evaluate", csv("u.csv", frame[104:]), "--trained", "m").err
    checked = mlimb("check", "train.csv", "t.csv", *LAST, "--ignore", "who")
    assert "shares the 'who' of 2 rows" in checked.out


def test_rows_in_single_precision_are_seen(rng):
    frame = labelled(rng, rng.normal(size=(100, 3)).round(3))
    train(frame)
    frame.astype(dict.fromkeys(frame.columns[:3], "float32")).to_parquet("t.parquet")
    assert "100 of its 100" in mlimb("evaluate", "t.parquet", "--trained", "m", status=1).err


def test_sparse_flags_may_coincide(rng):
    frame = labelled(rng, (rng.random((800, 20)) < 0.1).astype(int))
    train(frame[:500])
    assert result("evaluate", csv("t.csv", frame[500:]), "--trained", "m")["seen_rows"] > 60
    mlimb("evaluate", "train.csv", "--trained", "m", status=1)


def test_ids_under_another_name(rng):
    frame = labelled(rng, rng.normal(size=(50, 2)))
    frame.insert(0, "id", np.arange(1000, 1050))
    shuffled = frame.drop(columns=["x0", "x1"]).sample(frac=1, random_state=0)
    csv("p.csv", shuffled.rename(columns={"id": "ref"}))
    words = "evaluate", csv("t.csv", frame), *LAST, "--predictions", "p.csv"
    assert result(*words)["metrics"]["hamming"] == 0
    shuffled.drop(columns="id").to_csv("p.csv")
    assert "in another order" in mlimb(*words, status=1).err


def test_a_counter_in_tens_is_left_out(rng):
    frame = labelled(rng, np.c_[10 * np.arange(60), rng.normal(size=60)])
    assert m.load(csv("t.csv", frame), labels=-2).feature_names == ["x1"]


@pytest.mark.parametrize("pair", [(False, True), (0, 1)])
def test_yes_and_no_in_other_words(rng, pair):
    flags = rng.integers(2, size=80)
    frame = pd.DataFrame({"on": np.array(["no", "yes"])[flags], "a": flags, "b": 1 - flags})
    train(frame)
    new = csv("t.csv", frame.assign(on=np.array(pair)[flags]))
    assert result("evaluate", new, "--trained", "m")["metrics"]["hamming"] == 0
