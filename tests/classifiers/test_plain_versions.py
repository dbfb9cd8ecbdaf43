"""Each classifier against a plain version of it, and against published figures."""

from itertools import combinations

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain
from sklearn.neighbors import NearestNeighbors
from support import (
    cross_validated,
    generated,
    real,
    same,
    trained,
)

from mlimb_cli.classifiers.homer import balanced_kmeans
from mlimb_cli.classifiers.powerset import draw_subsets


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


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "least"),
    [("yeast", 0.50), ("Scene", 0.79), ("emotions", 0.69), ("enron", None), ("medical", None)],
)
def test_tuned_thresholds_on_real_data(name, least):
    data = real(name)
    least = least or cross_validated(data, "br:class-weight=balanced")["macro_f1"] - 0.01
    assert cross_validated(data, "br:base=kernel,threshold=f1")["macro_f1"] >= least


@pytest.mark.real_data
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
