import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from iterstrat.ml_stratifiers import MultilabelStratifiedKFold
from support import (
    MACHINES,
    TICKETS,
    arff,
    data_lines,
    generated,
    mlimb,
    needs_real_data,
    real,
    result,
    write,
)

from mlimb_cli import load, stratified_split
from mlimb_cli.evaluation import stratify
from mlimb_cli.evaluation.stratify import apportion


def deviation(y, parts):
    return np.mean(
        [np.abs(y[rows].sum(axis=0) - y.sum(axis=0) * len(rows) / len(y)) for rows in parts]
    )


@given(
    st.lists(st.tuples(st.integers(-40, 90), st.integers(0, 30)), min_size=1, max_size=6),
    st.integers(0, 99),
)
def test_apportion_equals_one_at_a_time(parts, count):
    wants, room = np.array(parts).T
    wants, count, given = wants / 3 + np.arange(len(parts)) * 1e-6, min(count, room.sum()), 0 * room
    for _ in range(count):
        given[np.where(given < room, wants - given, -np.inf).argmax()] += 1
    assert apportion(wants, count, room).tolist() == given.tolist()


@given(
    st.integers(0, 99),
    st.integers(20, 200),
    st.integers(1, 12),
    st.lists(st.integers(1, 4), min_size=2, max_size=5),
)
def test_sizes_are_exact_to_one_row(seed, rows, labels, shares):
    parts = stratified_split(generated(seed, rows, labels), shares, random_state=seed)
    assert sorted(np.concatenate(parts)) == list(range(rows))
    assert all(
        abs(len(part) - rows * share / sum(shares)) < 1
        for part, share in zip(parts, shares, strict=True)
    )


def test_as_even_as_the_iterative_stratification_package():
    y = generated(rows=1000, labels=25).Y
    theirs = [test for _, test in MultilabelStratifiedKFold(5).split(y, y)]
    assert deviation(y, stratified_split(y, [1] * 5)) <= deviation(y, theirs)


@needs_real_data
@pytest.mark.parametrize("name", ["yeast", "enron"])
@pytest.mark.parametrize("seed", range(3))
def test_even_on_real_data(name, seed):
    y = real(name).Y
    assert deviation(y, stratified_split(y, [1] * 5, random_state=seed)) < 0.6


def test_a_file_done_in_stretches_is_as_even(monkeypatch):
    monkeypatch.setattr(stratify, "_STRETCH", 333)
    y = generated(rows=1000, labels=12).Y
    parts = stratified_split(y, [7, 2, 1])
    assert [len(rows) for rows in parts] == [700, 200, 100] and deviation(y, parts) < 0.6


def test_groups_stay_together_and_are_stratified():
    y, rng = generated(rows=600).Y, np.random.default_rng(0)
    groups = rng.integers(150, size=600)
    parts = stratified_split(y, [3, 1, 1], groups=groups.astype(str))
    assert sum(len(set(groups[rows])) for rows in parts) == len(set(groups))
    assert [len(rows) for rows in parts] == pytest.approx([360, 120, 120], abs=4)
    assert deviation(y, parts) < 1.5


@pytest.mark.parametrize("path", [MACHINES, TICKETS])
def test_rows_are_copied_unchanged(path):
    found = result("split", path, "-o", "d", "--test", 0.2, "--validation", 0.1)
    names = [f"d/{path.stem}-{part}.arff" for part in ("train", "validation", "test")]
    assert [part["file"] for part in found["parts"]] == names
    assert [len(load(name)) / found["rows"] for name in names] == [0.7, 0.1, 0.2]
    assert Counter(line for name in names for line in data_lines(name)) == Counter(data_lines(path))


def test_folds_groups_and_lacking_labels():
    rows = "".join(f"{i % 2},{int(i == 0)},{i},'patient {i // 3}'\n" for i in range(30))
    write("t.arff", arff(["x numeric", "who string"], rows))
    for folds in ("stratified", "random"):
        assert (
            "has no positives of 'b'"
            in mlimb(
                "split", "t.arff", "-o", "d", "--cv", 5, "--group", "who", "--folds", folds
            ).out
        )
        for k in range(1, 6):
            train, test = (
                load(f"d/t-fold{k}-{side}.arff").column("who") for side in ("train", "test")
            )
            assert (len(train), len(test)) == (24, 6) and not set(train) & set(test)
    assert (
        "10 groups"
        in mlimb("split", "t.arff", "-o", "d", "--cv", 11, "--group", "who", status=1).err
    )


@pytest.mark.parametrize("suffix", [".arff", ".csv", ".parquet", ".libsvm"])
def test_only_our_own_parts_are_replaced_or_removed(suffix):
    mlimb("convert", MACHINES, "-o", f"m{suffix}")
    mlimb("split", f"m{suffix}", "-o", "d", "--cv", 2)
    write(f"d/m-fold9-test{suffix}", "mine")
    mlimb("split", f"m{suffix}", "-o", "d", "--test", 0.2, "--validation", 0.2)
    mlimb("split", f"m{suffix}", "-o", "d", "--test", 0.5)
    stems = {Path(name).stem for name in os.listdir("d") if not name.startswith(".")}
    assert stems == {"m-train", "m-test", "m-fold9-test"} and len(load(f"d/m-test{suffix}")) == 450

    write(f"d/m-test{suffix}", "mine")
    assert (
        "did not write it" in mlimb("split", f"m{suffix}", "-o", "d", "--test", 0.1, status=1).err
    )
    assert (
        Path(f"d/m-test{suffix}").read_text() == "mine" and len(load(f"d/m-train{suffix}")) == 450
    )


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["--test", 0.2, "--cv", 3],
        ["--test", 0.6, "--validation", 0.4],
        ["--test", 20],
        ["--test", "nan"],
    ],
)
def test_usage(words):
    assert "--test" in mlimb("split", MACHINES, "-o", "d", *words, status=2).err


def test_another_files_parts_are_left_alone():
    for name in ("a-fold1.arff", "a.arff"):
        mlimb("split", write(name, TICKETS.read_bytes()), "-o", "d", "--test", 0.5)
    assert len(os.listdir("d")) == 4
