"""Files that a release wrote must open, whole, in every later one. Never rewrite `stored/`."""

import json

import numpy as np
import pytest
from support import ROOT, same

from mlimb_cli import load, load_model
from mlimb_cli.evaluation.store import Store
from mlimb_cli.stored import Stored

STORED = ROOT / "tests" / "stored"
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED["scores"])
def test_models_of_format_1(name):
    model, x = load_model(STORED / name), np.array(EXPECTED["x"], float)
    np.testing.assert_allclose(model.predict_proba(x), EXPECTED["scores"][name], atol=1e-4)
    assert model.predict(x).tolist() == EXPECTED["decisions"][name]


def test_every_kind_of_piece_is_stored():
    load_model(STORED / "br.mlimb")
    manifests = b"".join(path.read_bytes() for path in STORED.glob("*.mlimb"))
    assert [kind for kind in Stored.kinds if f'"kind": "{kind}"'.encode() not in manifests] == []


@pytest.mark.parametrize(
    "name", ["resampled.arff", "resampled.parquet", "resampled.libsvm", "resampled.csv"]
)
def test_data_with_its_marks(name):
    data, expected = load(STORED / name), EXPECTED["resampled"]
    same(data.X, np.array(expected["x"], float)), same(data.Y, np.array(expected["y"]))
    assert np.flatnonzero(data.provenance.added).tolist() == expected["added"]
    assert np.transpose(data.provenance.parents.nonzero()).tolist() == expected["parents"]
    assert data.provenance.copies.tolist() == expected["copies"]
    assert data.provenance.oversampled and data.schema.hierarchy == {"b": "a"}
    assert data.schema.feature_attributes[1].values == ("p", "q", "r")


def test_study_results():
    (path,) = (STORED / "tasks").iterdir()
    metrics, seconds = Store(str(STORED)).get(path.stem)
    record = json.loads(path.read_text())
    assert (metrics, seconds) == (record["metrics"], record["seconds"])
