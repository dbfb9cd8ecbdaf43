"""fastText's lines."""

from pathlib import Path

import pytest
from support import POSTS, REAL, mlimb, read, result, same, write

import mlimb_cli as m


def test_labels_may_stand_anywhere_in_a_line():
    data = read("\ufeff__label__a one __label__b two\r\n\r\nthree\n__label__b\tfour\n", "t.txt")
    assert data.Y.tolist() == [[1, 1], [0, 0], [0, 1]]
    assert data.texts["text"].tolist() == ["one two", "three", "four"]


def test_labels_after_a_quote_or_a_comma():
    assert read('"__label__a,__label__b one"\n__label__b two\n', "t.txt").Y.tolist() == [
        [1, 1],
        [0, 1],
    ]


def test_a_pipe_is_recognised():
    assert result("measure", "-", stdin=b"__label__a x\n__label__b y\n")["rows"] == 2


def test_arff_that_mentions_a_label_is_still_arff():
    content = "@relation 't: -C 1'\n@attribute __label__a {0,1}\n@attribute x real\n@data\n1,2\n"
    assert read(content, "t.txt").feature_names == ["x"]


def test_text_never_becomes_a_label():
    data = m.as_dataset(["say __label__b\nnow"], [[1, 0]], label_names=["a a", "b"])
    assert len(m.save(data, "t.ft")) == 2
    assert Path("t.ft").read_text() == "__label__a_a say _label_b now\n"


@pytest.fixture
def lines():
    mlimb("convert", POSTS, "--tags", "topics", "-o", "posts.txt", "--to", "fasttext")
    return "posts.txt"


def test_oversampling_stays_known(lines):
    mlimb("resample", lines, "-o", "more.txt", "--method", "ml-ros+mlsmote")
    expected = m.Resampler("ml-ros+mlsmote").resample(m.load(lines))
    same(m.load("more.txt").Y, expected.Y)
    assert m.load("more.txt").provenance.added.sum() == len(expected) - 600
    assert "oversampled" in mlimb("split", "more.txt", "-o", "d", "--cv", 2, status=1).err


def test_each_plain_line_gets_a_prediction(lines):
    mlimb("split", lines, "-o", ".", "--test", 0.2)
    mlimb("train", "posts-train.txt", "-o", "m.mlimb", "--threshold", "0.5")
    write(
        "new.txt", "My fig: slugs come at night.\n\nHelp with my rose: frozen shoots, any advice.\n"
    )
    found = mlimb("predict", "new.txt", "--trained", "m.mlimb", "--format", "fasttext").out
    assert found == "__label__pests\n\n__label__frost\n"


@pytest.mark.real_data
def test_a_public_file_equals_its_csv():
    ours = m.load(REAL / "text" / "cooking-test.txt.gz")
    theirs = m.load(REAL / "text" / "cooking-test.csv.gz", tags="tags")
    assert ours.label_names == theirs.label_names
    same(ours.Y, theirs.Y)
    same(ours.comparable(), theirs.comparable())
