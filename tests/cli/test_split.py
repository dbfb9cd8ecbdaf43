import os
from collections import Counter
from pathlib import Path

import pytest
from support import (
    MACHINES,
    TICKETS,
    arff,
    data_lines,
    mlimb,
    result,
    write,
)

from mlimb_cli import load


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
@pytest.mark.slow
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
