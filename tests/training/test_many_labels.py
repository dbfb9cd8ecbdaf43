"""The way of training for very many labels, brought down to a size that a test can afford."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from support import same

import mlimb_cli as m
from mlimb_cli.cli.group import cli
from mlimb_cli.evaluation import stratify
from mlimb_cli.training import scale

ROWS, LABELS, WORDS = 1500, 150, 600


@pytest.fixture(autouse=True)
def few_labels_are_many(monkeypatch):
    monkeypatch.setattr(scale, "_MANY", ((100, 0),))


@pytest.fixture
def tagged(rng):
    """Each label brings three words of its own, among random ones."""
    y = rng.random((ROWS, LABELS)) < 0.4 / np.arange(1, LABELS + 1)
    signs = np.zeros((LABELS, WORDS))
    signs[np.arange(LABELS).repeat(3), rng.integers(WORDS, size=3 * LABELS)] = 1
    x = (y @ signs > 0) & (rng.random((ROWS, WORDS)) < 0.7) | (rng.random((ROWS, WORDS)) < 0.02)
    return sparse.csr_array(x.astype(float)), y.astype(int)


def mlimb(*words):
    """In this process, which has the lowered limits."""
    done = CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    return done.stdout


def result(*words):
    return json.loads(mlimb(*words, "--format", "json"))


def precision_at_1(y, scores):
    return y[np.arange(len(y)), scores.argmax(axis=1)].mean()


@pytest.mark.filterwarnings("ignore:Label not")
@pytest.mark.parametrize("as_stored", [sparse.csr_array, lambda x: x.toarray()])
def test_it_ranks_as_well_as_a_regression_for_each_label(tagged, as_stored):
    x, y = as_stored(tagged[0]), tagged[1]
    scores = m.DMBRC().fit(x[:1000], y[:1000]).predict_proba(x[1000:])
    assert sparse.issparse(scores)
    plain = OneVsRestClassifier(LogisticRegression(C=10)).fit(tagged[0][:1000], y[:1000])
    expected = precision_at_1(y[1000:], plain.predict_proba(tagged[0][1000:]))
    assert precision_at_1(y[1000:], scores.toarray()) > expected - 0.04


def test_a_saved_model_decides_each_row_alone_as_it_did_among_others(tagged):
    x, y = tagged
    y[:, 5], y[:, 6], y[::3, 7] = 0, 1, -1
    model = m.BinaryRelevance(threshold="f1").fit(x, y)
    model.save("m.mlimb")
    loaded, decisions = m.load_model("m.mlimb"), model.predict(x[:20]).toarray()
    same(np.vstack([loaded.predict(x[[row]]).toarray() for row in range(20)]), decisions)
    assert decisions[:, 5:7].mean(axis=0).tolist() == [0, 1]
    assert (loaded.adjust(threshold="top=2").predict(x[:20]).sum(axis=1) == 2).all()


def test_held_out_rates_promise_nothing_for_random_labels(tagged, rng):
    x, y = tagged
    common = m.DMBRC().fit(x, rng.permutation(y)).per_label_[:8]
    assert np.mean([label["fnr"] + label["fpr"] for label in common]) > 0.9


def test_a_synthetic_row_does_not_give_its_parents_away(tagged, rng):
    noise = rng.normal(size=(ROWS, 200))
    rare = m.Classifier("mlsmote+dmbrc").fit(noise, tagged[1]).per_label_[80:]
    assert np.mean([own["fnr"] + own["fpr"] for own in rare if own["fnr"] is not None]) > 0.9


@pytest.mark.parametrize(
    "spec", ["br:threshold=recall=0.8", "br:threshold=precision=0.001", "dmbrc:cost-fn=20"]
)
def test_no_cut_claims_the_labels_that_are_not_on_a_shortlist(tagged, rng, spec):
    x, y = tagged[0], rng.permutation(tagged[1])
    model = m.Classifier(spec).fit(x[:1000], y[:1000])
    flagged = model.predict(x[1000:]).toarray().mean(axis=0)
    reported = np.array([label["flagged"] for label in model.per_label_], float)
    assert np.nanmean(reported[20:]) == pytest.approx(flagged[20:].mean(), abs=0.05)


def test_rates_on_new_rows_are_those_of_the_decisions_on_them(tagged):
    m.save(m.as_dataset(*tagged), "t.libsvm")
    mlimb("split", "t.libsvm", "-o", ".", "--test", 0.5)
    mlimb("train", "t-train.libsvm", "-o", "m.mlimb")
    cut = result("adjust", "m.mlimb", "-o", "n.mlimb", "--on", "t-test.libsvm", "--threshold", 0.5)
    scored = result("evaluate", "t-test.libsvm", "--trained", "n.mlimb")
    for said, found in zip(cut["per_label"], scored["per_label"], strict=True):
        assert found["fnr"] is None or said["fnr"] == pytest.approx(found["fnr"], abs=1e-5)


def test_a_recall_floor_beyond_the_shortlists_is_unmet(tagged, rng):
    m.save(m.as_dataset(tagged[0], rng.permutation(tagged[1])), "t.libsvm")
    trained = result("train", "t.libsvm", "-o", "m.mlimb", "--threshold", "recall=0.9")
    short = {own["name"] for own in trained["per_label"] if (own["fnr"] or 0) > 0.1 + 1e-6}
    assert len(short) > LABELS / 2
    assert set(trained["unmet"]) == short


@pytest.mark.parametrize("method", ["remedial", "ml-rus", "ml-ros"])
def test_held_out_rates_are_of_the_rows_before_resampling(tagged, method):
    model = m.Classifier(f"{method}+dmbrc").fit(*tagged)
    assert [label["positives"] for label in model.per_label_] == tagged[1].sum(axis=0).tolist()


@pytest.mark.parametrize("seed", range(5))
def test_metrics_of_sparse_predictions_equal_those_of_dense_ones(seed):
    rng = np.random.default_rng(seed)
    y = rng.choice([0, 1, -1], (60, 9), p=[0.7, 0.25, 0.05])
    scores = rng.integers(5, size=y.shape) / 4 * (rng.random(y.shape) < 0.5)
    found = m.evaluate(y, sparse.csr_array(scores > 0.5), sparse.csr_array(scores)).metrics
    assert found == pytest.approx(m.evaluate(y, scores > 0.5, scores).metrics, nan_ok=True)


def test_the_commands_agree_with_each_other(tagged):
    m.save(m.as_dataset(*tagged), "t.libsvm")
    mlimb("split", "t.libsvm", "-o", ".", "--test", 0.3)
    mlimb("train", "t-train.libsvm", "-o", "m.mlimb", "--threshold", "f1")
    mlimb("predict", "t-test.libsvm", "--trained", "m.mlimb", "-o", "p.csv")
    direct = result("evaluate", "t-test.libsvm", "--trained", "m.mlimb")["metrics"]["micro_f1"]
    assert direct > 0.6
    written = result("evaluate", "t-test.libsvm", "--predictions", "p.csv")
    assert written["metrics"]["micro_f1"] == pytest.approx(direct)


@pytest.mark.parametrize("spec", ["cc", "br:strength=5", "mlsmote+br"])
def test_a_method_that_cannot_scale_gives_its_estimate(tagged, monkeypatch, spec):
    monkeypatch.setattr(scale, "_MOST_BYTES", 0)
    with pytest.raises(m.MlimbError, match=r"would need about .* GB for 1,500 rows by 150 labels"):
        m.Classifier(spec).fit(*tagged)


def test_a_scorer_for_each_pair_of_labels_counts_toward_the_estimate(tagged, monkeypatch):
    monkeypatch.setattr(scale, "_MOST_BYTES", 3e7)
    m.Classifier("mlknn").fit(*tagged)
    with pytest.raises(m.MlimbError, match="clr would need about"):
        m.Classifier("clr").fit(*tagged)


def test_stratifying_row_by_row_shares_out_each_label(tagged, monkeypatch):
    monkeypatch.setattr(stratify, "_MANY_LABELS", 100)
    m.save(m.as_dataset(*tagged), "t.libsvm")
    mlimb("split", "t.libsvm", "-o", ".", "--test", 0.25)
    training = m.load("t-train.libsvm")
    test = m.load("t-test.libsvm", like=training)
    assert abs(len(test) - ROWS / 4) <= 1
    gaps = test.Y.sum(axis=0) - (training.Y.sum(axis=0) + test.Y.sum(axis=0)) / 4
    assert np.abs(gaps).mean() < 0.6
