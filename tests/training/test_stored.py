"""Files that a release wrote must open, whole, in every later one. Never rewrite `stored/`."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest
from support import FORMAT_1, FORMAT_2, same

from mlimb_cli import load, load_model
from mlimb_cli.core.matrices import dense
from mlimb_cli.evaluation.results_folder import ResultsFolder

EXPECTED = json.loads((FORMAT_1 / "expected.json").read_text())
EXPECTED_2 = json.loads((FORMAT_2 / "expected.json").read_text())


def test_the_stored_files_are_those_that_were_released():
    stored = FORMAT_1.parent
    pinned = dict(line.split()[::-1] for line in (stored / "SHA256SUMS").read_text().splitlines())
    found = {
        path.relative_to(stored).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in stored.glob("format*/**/*")
        if path.is_file()
    }
    assert found == pinned


@pytest.mark.parametrize("name", EXPECTED["scores"])
@pytest.mark.parametrize("saved_again", [False, True])
def test_models_of_format_1(name, saved_again):
    model, x = load_model(FORMAT_1 / name), np.array(EXPECTED["x"], float)
    if saved_again:
        model.save("again.mlimb")
        model = load_model("again.mlimb")
    np.testing.assert_allclose(model.predict_proba(x), EXPECTED["scores"][name], atol=1e-4)
    assert model.predict(x).tolist() == EXPECTED["decisions"][name]


@pytest.mark.parametrize("name", EXPECTED_2["scores"])
@pytest.mark.parametrize("saved_again", [False, True])
def test_models_of_format_2(name, saved_again):
    model = load_model(FORMAT_2 / name)
    rows = pd.DataFrame(EXPECTED_2["rows"])[list(model.feature_names)]
    if saved_again:
        model.save("again.mlimb")
        model = load_model("again.mlimb")
    scores = dense(model.predict_proba(rows))
    np.testing.assert_allclose(scores, EXPECTED_2["scores"][name], atol=1e-4)
    assert dense(model.predict(rows)).tolist() == EXPECTED_2["decisions"][name]


def origins(x, parents, copies):
    """Each row with what it was made from. Marks in ARFF and LibSVM do not order equal rows."""
    sources = [[] for _ in x]
    for child, parent in parents:
        sources[child].append(("parent", parent))
    for copy, original in zip(*copies, strict=True):
        sources[copy].append(("original", original))
    return sorted(zip(x, sources, strict=True))


@pytest.mark.parametrize("suffix", ["arff", "parquet", "libsvm", "csv", "jsonl"])
def test_data_of_format_2(suffix):
    data, expected = load(FORMAT_2 / f"resampled.{suffix}"), EXPECTED_2["resampled"]
    same(data.X, np.array(expected["x"], float))
    same(data.Y, np.array(expected["y"]))
    assert np.flatnonzero(data.provenance.added).tolist() == expected["added"]
    parents = np.transpose(data.provenance.parents.nonzero()).tolist()
    found = origins(expected["x"], parents, data.provenance.copies.tolist())
    assert found == origins(expected["x"], expected["parents"], expected["copies"])


@pytest.mark.parametrize(
    "name", ["resampled.arff", "resampled.parquet", "resampled.libsvm", "resampled.csv"]
)
def test_data_with_its_marks(name):
    data, expected = load(FORMAT_1 / name), EXPECTED["resampled"]
    same(data.X, np.array(expected["x"], float))
    same(data.Y, np.array(expected["y"]))
    assert np.flatnonzero(data.provenance.added).tolist() == expected["added"]
    assert np.transpose(data.provenance.parents.nonzero()).tolist() == expected["parents"]
    assert data.provenance.copies.tolist() == expected["copies"]
    assert data.provenance.oversampled
    assert data.schema.hierarchy == {"b": "a"}
    assert data.schema.feature_attributes[1].values == ("p", "q", "r")


def test_study_results():
    _, metrics, seconds, *_ = ResultsFolder(str(FORMAT_1)).get("ababae8803d3ea1966a407c47fffabab")
    assert (metrics["psi"], metrics["macro_f1"], seconds) == (
        1.0,
        0.5321294005446852,
        0.008490948000144272,
    )


def test_study_results_of_format_2():
    expected = EXPECTED_2["task"]
    run = ResultsFolder(str(FORMAT_2)).get(expected["key"], needed=["macro_f1", "coverage"])
    assert run.metrics["macro_f1"] == expected["macro_f1"]
