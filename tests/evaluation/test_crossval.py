"""Cross-validation lets no test row reach a fit."""

import numpy as np
import pytest
from support import MACHINES, cross_validated, generated, mlimb, result

from mlimb_cli import as_dataset
from mlimb_cli.evaluation import engine
from mlimb_cli.recipes.methods import RESAMPLERS


@pytest.mark.parametrize("method", RESAMPLERS)
@pytest.mark.parametrize("model", ["dmbrc", "mlknn:neighbors=3"])
@pytest.mark.slow
def test_nothing_leaks_through_any_resampler(method, model):
    data = generated(rows=400, labels=10)
    shuffled = as_dataset(data.X, np.random.default_rng(0).permutation(data.Y))
    assert cross_validated(shuffled, f"{method}+{model}", cv=3)["macro_auc"] == pytest.approx(
        0.5, abs=0.05
    )


def test_no_test_row_reaches_a_fit(monkeypatch):
    seen, fit = [], engine.fit
    monkeypatch.setattr(
        engine, "fit", lambda data, *a: seen.append(set(data.source_rows())) or fit(data, *a)
    )
    cross_validated(generated(), "mlsmote+br")
    assert sorted(row for rows in seen for row in set(range(120)) - rows) == list(range(120))


@pytest.mark.slow
def test_cross_validation_output():
    words = "evaluate", MACHINES, "--cv", 3, "--repeats", 2, "--model", "br", "--penalty", "l1"
    found = result(*words)
    psi = [fold["psi"] for fold in found["folds"]]
    assert len(psi) == 6 and found["rows"] == 900 and found["per_label"][0]["positives"] == 360
    assert (found["metrics"]["psi"], found["std"]["psi"]) == pytest.approx(
        (np.mean(psi), np.std(psi, ddof=1))
    )
    assert found["pooled"]["hamming"] == pytest.approx(found["metrics"]["hamming"])
    assert found == result(*words, "--jobs", 1)


@pytest.mark.parametrize(
    "words", [["evaluate", "--cv", 5], ["split", "-o", "d", "--test", 0.2], ["compare"]]
)
@pytest.mark.parametrize("name", ["r.arff", "r.parquet", "r.libsvm", "r.csv"])
@pytest.mark.slow
def test_an_oversampled_file_is_refused(words, name):
    mlimb("resample", MACHINES, "-o", "first.arff", "--percent", 20)
    mlimb("convert", "first.arff", "-o", name)
    error = mlimb(*words, name, status=1).err
    assert (
        "oversampled" in error
        and f"mlimb {words[0]} ORIGINAL" in error
        and "ml-ros:percent=20" in error
    )
