"""The contract that every model meets, and the reductions against plain versions."""

import io
import json
import zipfile
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain
from sklearn.neighbors import NearestNeighbors
from support import (
    arff,
    cross_validated,
    generated,
    mlimb,
    needs_real_data,
    read,
    real,
    same,
    trained,
    write,
)

from mlimb_cli import MlimbError, as_dataset, evaluate, parallel
from mlimb_cli.formats.model_file import read_model, write_model
from mlimb_cli.models import MODELS
from mlimb_cli.models.homer import balanced_kmeans
from mlimb_cli.models.model import forecasts
from mlimb_cli.models.powerset import draw_subsets
from mlimb_cli.recipe import recipe

SPECS = [
    *MODELS,
    "dmbrc:partition=kmeans",
    "dmbrc:partition=tree",
    "br:penalty=l1,class-weight=balanced",
    "br:threshold=f1",
    "br:base=tree,class-weight=balanced,threshold=f1",
    "br:base=forest",
    "br:base=kernel,threshold=f1",
    "clr:base=tree",
    "homer:base=kernel",
    "rakel:base=tree,class-weight=balanced",
    "lp:base=forest",
    "lp:penalty=l1",
    "cc:base=tree",
]
every_model = pytest.mark.parametrize("spec", SPECS)


def saved(model):
    write_model(model, content := io.BytesIO())
    return content.getvalue()


@every_model
def test_it_learns_and_survives_its_file(spec):
    data = generated(rows=700, mixed=True, unknown=0.03, noise=0.3)
    training, new = data.take(np.arange(400)), data.take(np.arange(400, 700))
    with parallel.limit(1):
        model = trained(training, spec)
    decisions, scores = model.predict(new.X)
    assert evaluate(new, decisions, scores).metrics["macro_auc"] > 0.66
    assert ((scores >= 0) & (scores <= 1 + 1e-6)).all()
    same(read_model(write("m", saved(model))).predict(new.X)[1], scores)
    with parallel.limit(3):
        assert saved(trained(training, spec)) == saved(model)


@every_model
def test_sparse_storage_changes_no_decision(spec):
    dense, sparse = (generated(mixed=True, sparse=flag) for flag in (False, True))
    assert (
        trained(dense, spec).predict(dense.X)[0] == trained(sparse, spec).predict(sparse.X)[0]
    ).mean() > 0.98


@every_model
@pytest.mark.parametrize("rows", [1, 2, 40])
def test_constant_rare_and_unknown_labels(spec, rows):
    x = generated().X[:rows]
    y = np.zeros((rows, 5), int)
    y[:, 1], y[0, 2], y[:, 3], y[:, 4] = 1, 1, -1, x[:, 0] > 0
    model = read_model(write("m", saved(trained(as_dataset(x, y), spec))))
    decisions, scores = model.predict(generated(1).X)
    assert np.isfinite(scores).all()
    if not spec.startswith("clr"):  # Its votes can tie.
        assert decisions[:, [0, 1, 3]].mean(axis=0).tolist() == [0, 1, 0]


@every_model
def test_features_that_say_nothing(spec):
    data = read(arff(["x numeric", "c {p,q,r}", "s string"], "1,0,?,p,a\n0,1,?,p,b\n" * 6))
    assert np.isfinite(trained(data, spec).predict(np.array([[1e300, 2]]))[1]).all()


@pytest.mark.parametrize("spec", ["br", "br:class-weight=balanced", "rakel", "cc", "clr"])
def test_a_weight_of_two_is_two_rows(spec):
    data = generated()
    times = np.arange(len(data)) % 3
    weighted = trained(replace(data, weights=times.astype(float)), spec)
    repeated = trained(data.take(np.repeat(np.arange(len(data)), times)), spec)
    assert np.abs(weighted.predict(data.X)[1] - repeated.predict(data.X)[1]).mean() < 2e-3


# Neighbours vote unweighted, so these rows cancel out for the two methods that count them.
@pytest.mark.parametrize("spec", [spec for spec in SPECS if spec not in ("mlknn", "iblr")])
def test_heavy_rows_prevail(spec):
    x = np.tile(generated(rows=60).X, (2, 1))
    truth = x[:, :2] > 0
    data = as_dataset(x, truth ^ (np.arange(120) >= 60)[:, None], weights=np.repeat([20, 1], 60))
    assert (trained(data, spec).predict(x)[0] == truth).mean() > 0.7


def neighbour_counts(data, new):
    search = NearestNeighbors(n_neighbors=10).fit(data.X)
    return (data.Y[search.kneighbors(x, return_distance=False)].sum(axis=1) for x in (None, new))


def test_mlknn():
    data, new = generated(), generated(1).X
    own, theirs = neighbour_counts(data, new)
    scores = trained(data, "mlknn:no-scale").predict(new)[1]
    for j, y in enumerate(data.Y.T):
        prior = (1 + y.sum()) / (2 + len(y))
        l1, l0 = (
            (1 + np.bincount(own[y == v, j], minlength=11)) / (11 + (y == v).sum()) for v in (1, 0)
        )
        np.testing.assert_allclose(
            scores[:, j], (prior * l1 / (prior * l1 + (1 - prior) * l0))[theirs[:, j]]
        )


def logistic(x, y, **settings):
    return LogisticRegression(tol=1e-8, max_iter=5000, **settings).fit(x, y)


def test_iblr():
    data, new = generated(rows=300), generated(1).X
    own, theirs = neighbour_counts(data, new)
    expected = [logistic(own / 10, y, C=100).predict_proba(theirs / 10)[:, 1] for y in data.Y.T]
    np.testing.assert_allclose(
        trained(data, "iblr:no-scale").predict(new)[1].T, expected, atol=0.01
    )


def test_chain():
    data, new = generated(), generated(1).X
    expected = ClassifierChain(LogisticRegression(tol=1e-8)).fit(data.X, data.Y).predict(new)
    assert (trained(data, "cc:no-scale").predict(new)[0] == expected).mean() > 0.995


def test_clr():
    data, new = generated(), generated(1).X
    votes = np.transpose([logistic(data.X, y).predict(new) for y in data.Y.T])
    virtual = (1 - votes).sum(axis=1, keepdims=True)
    for a, b in combinations(range(6), 2):
        rows = data.Y[:, a] != data.Y[:, b]
        y = data.Y[rows, a]
        won = logistic(data.X[rows], y).predict(new) if y.min() < y.max() else y[0]
        votes[:, a] += won
        votes[:, b] += 1 - won
    assert (trained(data, "clr:no-scale").predict(new)[0] == (votes >= virtual)).mean() > 0.995


@pytest.mark.parametrize(("spec", "size"), [("rakel:no-scale", 3), ("lp:no-scale", 4)])
def test_powersets(spec, size):
    data, new = generated(labels=4), generated(1).X
    votes, voters = np.zeros((len(new), 4)), np.zeros(4)
    for subset in map(list, combinations(range(4), size)):
        sets, classes = np.unique(data.Y[:, subset], axis=0, return_inverse=True)
        votes[:, subset] += sets[
            OneVsRestClassifier(LogisticRegression(tol=1e-8))
            .fit(data.X, classes.ravel())
            .predict(new)
        ]
        voters[subset] += 1
    assert (trained(data, spec).predict(new)[0] == (votes / voters > 0.5)).mean() > 0.99


def test_rakel_covers_every_label_with_different_subsets():
    subsets = draw_subsets(374, 3, 748, np.random.default_rng(0))
    assert len(set(subsets)) == 748 and {len(set(subset)) for subset in subsets} == {3}
    assert np.bincount(np.ravel(subsets), minlength=374).min() >= 5


def test_homer_groups_are_balanced_and_follow_the_labels():
    rng = np.random.default_rng(0)
    points = np.repeat(10 * np.eye(2), [7, 3], axis=0) + rng.random((10, 2))
    cluster = balanced_kmeans(points @ points.T, 2, rng)
    assert np.bincount(cluster).tolist() == [5, 5] and len(set(cluster[7:])) == 1
    data = generated(labels=4)
    same(trained(data, "homer").predict(data.X)[0], trained(data, "br").predict(data.X)[0])


@pytest.mark.parametrize("spec", ["dmbrc", "mlsmote+mlknn", "mlsol+br"])
def test_the_largest_floats_count_as_missing(spec):
    huge, missing = generated(), generated()
    huge.X[:4, 0], missing.X[:4, 0] = [1e308, -1e308, np.inf, 1e200], np.nan
    same(trained(huge, spec).predict(huge.X)[1], trained(missing, spec).predict(missing.X)[1])


@pytest.mark.parametrize("base", ["kernel", "forest"])
def test_a_sub_problem_of_added_rows_alone(base):
    y = np.zeros((30, 3), int)
    y[:, 0], y[:3, 1:], y[2, 2] = 1, 1, 0
    y[2, 0] = 0
    data = as_dataset(generated(rows=30).X, y)
    assert np.isfinite(trained(data, f"remedial+mlsmote+clr:base={base}").predict(data.X)[1]).all()


def test_an_enormous_model_is_announced():
    step = recipe("clr").model
    assert "69,751 models" in next(forecasts(generated(labels=373), step))
    assert not list(forecasts(generated(), step))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (
            ["--partition", "tree", "--profiles", 3],
            "--profiles does not apply to dmbrc with --partition tree",
        ),
        (["--base", "tree"], "--base does not apply"),
        (
            ["--model", "br", "--min-leaf", 3],
            "--min-leaf does not apply to br with --base logistic",
        ),
        (["--percent", 5], "--percent does not apply"),
        (["--resample", "remedial", "--percent", 5], "--percent does not apply"),
        (["--resample", "ml-rus", "--percent", 100], "below 100"),
        (["--prior-box", "0.6:0.4"], "LOW:HIGH"),
        (["--cost-fn", "nan"], "above 0"),
        (["--model", "svm"], "Choose from dmbrc"),
    ],
)
def test_options_that_make_no_sense(words, message):
    assert message in mlimb("train", "absent.arff", "-o", "m", *words, status=2).err


def test_a_newer_model_format_asks_for_an_upgrade():
    with zipfile.ZipFile("m", "w") as archive:
        archive.writestr("manifest.json", json.dumps({"format": "mlimb model", "version": 2}))
    with pytest.raises(MlimbError, match="Upgrade"):
        read_model("m")


@needs_real_data
@pytest.mark.parametrize(
    ("name", "least"),
    [("yeast", 0.50), ("Scene", 0.79), ("emotions", 0.69), ("enron", None), ("medical", None)],
)
def test_tuned_thresholds_on_real_data(name, least):
    data = real(name)
    least = least or cross_validated(data, "br:class-weight=balanced")["macro_f1"] - 0.01
    assert cross_validated(data, "br:base=kernel,threshold=f1")["macro_f1"] >= least


@needs_real_data
@pytest.mark.parametrize(
    ("spec", "published", "margin"),
    [
        ("iblr", 0.5210, 0.02),
        ("clr:base=tree", 0.4698, 0.05),
        ("rakel:base=tree", 0.4338, 0.05),
        ("homer:base=tree", 0.4292, 0.05),
    ],
)
def test_yeast_accuracy_is_near_charte_2015(spec, published, margin):
    found = cross_validated(real("yeast"), spec, folds="random")["accuracy"]
    assert found == pytest.approx(published, abs=margin)
