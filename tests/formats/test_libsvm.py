"""LibSVM, against scikit-learn."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from support import (
    TICKETS,
    generated,
    mlimb,
    read,
    resampled,
    result,
    same,
    write,
)

from mlimb_cli import BinaryRelevance, MlimbError, evaluate, load, save
from mlimb_cli.formats import libsvm_reader, libsvm_rows


def test_libsvm_agrees_with_scikit_learn():
    data = load(TICKETS)
    save(data, "ours.svm")
    x, tags = load_svmlight_file("ours.svm", multilabel=True, zero_based=False, n_features=200)
    same(x, data.X)
    assert [list(row) for row in tags] == [np.flatnonzero(row).tolist() for row in data.Y]
    data = generated()
    dump_svmlight_file(data.X, data.Y, "theirs.svm", multilabel=True)
    np.testing.assert_allclose(load("theirs.svm").X.toarray(), data.X)
    same(load("theirs.svm").Y, data.Y)


def test_libsvm_files_line_up_without_a_header():
    write("train.svm", "1 1:1\n2 2:1\n3 5:1\n" * 5)
    mlimb("train", "train.svm", "-o", "m", "--model", "br", "--strength", 0.01)
    assert (
        result("evaluate", write("test.svm", "2 2:1\n1 1:1\n"), "--trained", "m")["metrics"][
            "hamming"
        ]
        == 0
    )
    with pytest.raises(MlimbError, match="line 2"):
        read("1 1:1\n1 1=1\n", "bad.svm")


def test_libsvm_rows_are_copied_with_their_own_numbering():
    rows = ["0,2 0:0.50 3:1 # first", "1 1:2"]
    mlimb("split", write("t.svm", "\n".join(rows)), "-o", "d", "--test", 0.5)
    assert (
        sorted(Path(f"d/t-{p}.svm").read_text().splitlines()[-1] for p in ("train", "test")) == rows
    )


def test_a_model_with_names_refuses_libsvm_without_them():
    mlimb("train", TICKETS, "-o", "m", "--model", "br")
    assert "lacks" in mlimb("predict", write("t.svm", "0 1:1\n"), "--trained", "m", status=1).err


def test_resampled_rows_keep_the_files_own_numbers(rng):
    x = rng.normal(size=(200, 4))
    y = np.column_stack([np.zeros(200), x[:, 0] > -1, x[:, 1] > 0, x[:, 2] > 1.3]).astype(int)
    dump_svmlight_file(x, y, "d.svm", multilabel=True, zero_based=True)
    mlimb("resample", "d.svm", "-o", "r.svm", "--method", "mlsmote")
    made, labels = load_svmlight_file("r.svm", multilabel=True, zero_based=True)
    assert {label for row in labels for label in row} == {1, 2, 3}
    np.testing.assert_allclose(made.toarray(), resampled(load("d.svm"), "mlsmote")[0].X.toarray())


def test_scikit_learns_empty_rows_are_rows():
    x, y = np.array([[1, 0], [0, 0], [0, 1], [0, 0]]), np.array([[1, 0], [0, 0], [0, 1], [0, 0]])
    dump_svmlight_file(x, y, "d.svm", multilabel=True)
    write("d.svm", Path("d.svm").read_text() + "\n")
    same(load("d.svm").Y, y)


@pytest.mark.parametrize(
    ("content", "words"),
    [("3 2 2\n0 0:1\n1 1:1\n", "says 3"), ("1 2 2\n2 0:1\n", "label"), ("1 2 2\n1 2:1\n", "index")],
)
def test_the_counts_in_a_first_line_are_checked(content, words):
    with pytest.raises(MlimbError, match=words):
        read(content, "t.svm")


@pytest.mark.parametrize("ending", [b"\n", b"\r\n", b"\r"])
def test_a_file_of_many_blocks_reads_and_copies_as_one(ending, monkeypatch):
    data = generated()
    dump_svmlight_file(data.X, data.Y, "theirs.svm", multilabel=True)
    lines = Path("theirs.svm").read_bytes().splitlines()
    write("theirs.svm", ending.join(lines))
    monkeypatch.setattr(libsvm_rows, "BLOCK_BYTES", 100)
    monkeypatch.setattr(libsvm_reader, "KEPT_BYTES", 0)
    streamed = load("theirs.svm")
    copied = b"".join(text for _, text in streamed.source.copy(np.arange(0, len(data), 3)))
    assert copied.splitlines() == lines[::3]
    np.testing.assert_allclose(streamed.X.toarray(), data.X)
    same(streamed.Y, data.Y)
    write("theirs.svm", ending.join([*lines[:20], b"0 1:x", *lines[20:]]))
    with pytest.raises(MlimbError, match="line 21"):
        load("theirs.svm")


def test_the_api_counts_a_label_that_only_the_test_file_has_as_missed():
    training = load(write("a.svm", "0 1:1\n1 2:1\n" * 5))
    test = load(write("b.svm", "0 1:1\n1,7 2:1\n"), like=training)
    with pytest.warns(UserWarning, match="follow the model's label_names"):
        predicted = BinaryRelevance().fit(training).predict(test)
    assert evaluate(test, predicted).metrics["hamming"] == pytest.approx(1 / 6)
