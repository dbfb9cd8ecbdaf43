"""Added rows stay known, whatever is done to their file or their arrays."""

import gzip
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from support import MACHINES, TICKETS, data_lines, mlimb, resampled, write

import mlimb_cli as m
from mlimb_cli.core.hashing import fingerprints

METHOD = "remedial+ml-ros+mlsol"


def lineage(data):
    """Which features were made from which, and how many rows are added."""
    keys = fingerprints(data.X)
    links = data.provenance.parents_by_row().items()
    return {
        (keys[child], keys[p]) for child, own in links for p in own
    }, data.provenance.added.sum()


@pytest.fixture(scope="module")
def made():
    return resampled(m.load(MACHINES), METHOD)[0]


def with_rows_changed(name, change):
    lines = Path(name).read_text().splitlines(keepends=True)
    head = lines.index("@data\n") + 1 if "arff" in name else sum(line[0] == "#" for line in lines)
    return write(f"changed-{name}", "".join([*lines[:head], *change(lines[head:])]))


@pytest.mark.parametrize("name", ["r.arff", "r.libsvm"])
def test_sorted_lines(made, name):
    m.save(made, name)
    assert lineage(m.load(with_rows_changed(name, sorted))) == lineage(made)


@pytest.mark.parametrize("name", ["r.arff", "r.libsvm"])
def test_trimmed_lines(made, name):
    m.save(made, name)
    trimmed = m.load(with_rows_changed(name, lambda lines: lines[300:-20]))
    expected = made.take(np.arange(300, len(made) - 20))
    # Of equal rows whose original is gone, the first stands in for it.
    found, wanted = (fingerprints(d.X)[~d.provenance.added] for d in (trimmed, expected))
    assert sorted(found) == sorted(wanted)
    lost = lineage(expected)[0] - lineage(trimmed)[0]
    assert all(child == parent for child, parent in lost)  # Equal rows leave together anyway.


def test_a_file_whose_every_row_was_respelt_is_not_trained_on(made):
    m.save(made, "r.arff")
    name = with_rows_changed("r.arff", lambda lines: [line.replace(",", ", ") for line in lines])
    assert "resample it again" in mlimb("train", name, "-o", "m", status=1).err


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_tables_through_pandas_and_compression(made, suffix):
    m.save(made, f"r.{suffix}")
    frame = getattr(pd, f"read_{suffix}")(f"r.{suffix}").sample(frac=1, random_state=0)
    getattr(frame, f"to_{suffix}")(f"plain.{suffix}", index=False)
    name = write(f"copy.{suffix}.gz", gzip.compress(Path(f"plain.{suffix}").read_bytes()))
    data = m.load(name, labels=-6)
    assert len(data.feature_names) == len(made.feature_names)
    assert data.provenance.added.sum() == made.provenance.added.sum()
    assert data.provenance.parents.nnz == made.provenance.parents.nnz
    labels = made.label_names
    assert m.as_dataset(frame.drop(columns=labels), frame[labels]).provenance.oversampled
    assert "oversampled" in mlimb("split", name, "--labels", -6, "-o", "p", "--cv", 2, status=1).err


def test_a_table_without_its_added_rows_may_be_split():
    mlimb("resample", MACHINES, "-o", "r.csv")
    pd.read_csv("r.csv")[:900].to_csv("r.csv", index=False)
    mlimb("split", "r.csv", "-o", "p", "--test", 0.5)
    assert "mlimb_origin" not in Path("p/r-test.csv").read_text()


def test_no_marks_is_for_other_tools():
    mlimb("resample", MACHINES, "-o", "r.csv", "--no-marks")
    assert list(pd.read_csv("r.csv"))[-6:] == m.load(MACHINES).label_names
    mlimb("split", "r.csv", "-o", "p", "--test", 0.5, status=1)
    # Alone, it is split with each copy beside its original.
    shutil.copy("r.csv", "copy.csv")
    mlimb("split", "copy.csv", "--labels", -6, "-o", "p", "--test", 0.5)
    assert pd.read_csv("p/copy-train.csv").merge(pd.read_csv("p/copy-test.csv")).empty
    assert not [name for name in os.listdir() if name.startswith(".")]


@pytest.mark.parametrize("path", [MACHINES, TICKETS])
def test_arrays_that_were_copied_shuffled_and_trimmed(path, rng):
    data = m.load(path)
    x, y = m.MLSMOTE(nominal=data.nominal).fit_resample(data.X, data.Y)
    rows = rng.permutation(len(y))[:-50]
    x = csr_array(x)[rows].astype(np.float32)
    added = m.as_dataset(x, y[rows].tolist()).provenance.added
    assert added[rows >= len(data)].mean() > 0.95
    assert added.sum() <= (rows >= len(data)).sum()
    assert not m.as_dataset(data.X, data.Y).provenance.oversampled


def test_copied_rows_are_marked_without_parsing_features():
    mlimb("resample", TICKETS, "-o", "r.arff")
    data, lines = m.load("r.arff"), data_lines("r.arff")
    assert all(lines[copy] == lines[original] for copy, original in data.provenance.copies.T)
    assert data.provenance.added.sum() == len(data) - len(m.load(TICKETS)) > 0
