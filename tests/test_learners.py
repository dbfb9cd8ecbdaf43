"""Preparation and the base learners, against scikit-learn and against refitting."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import random as sparse_random
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from support import TICKETS, generated, resampled

from mlimb_cli import as_dataset, load
from mlimb_cli.matrices import dense, is_sparse
from mlimb_cli.models import ridge
from mlimb_cli.models.base import Base
from mlimb_cli.models.forest import forest
from mlimb_cli.models.held_out import Targets
from mlimb_cli.models.task import Task
from mlimb_cli.preparation import fit_preparation

close = np.testing.assert_allclose


def task_of(data, weights=None):
    return Task(
        data.X, data.Y, np.ones(len(data)) if weights is None else weights, data.provenance, (0,)
    )


def prepared(data, scaling):
    return fit_preparation(data.X, data.schema.feature_attributes, scaling).transform(data.X)


@pytest.mark.parametrize("scaling", ["none", "range", "standard", "embedding"])
def test_storage_changes_no_preparation(scaling):
    close(
        dense(prepared(generated(mixed=True, sparse=True), scaling)),
        prepared(generated(mixed=True), scaling),
        atol=1e-12,
    )
    words = load(TICKETS)
    z = prepared(as_dataset(words.X.toarray(), words.Y), scaling)
    assert is_sparse(z)
    close(z.toarray(), prepared(words, scaling).toarray(), atol=1e-12)


def test_scalings_equal_scikit_learns():
    data = generated()
    data.X[:, 0] += 1.7e12  # A date.
    close(prepared(data, "standard"), StandardScaler().fit_transform(data.X), atol=1e-3)
    words = sparse_random(200, 80, 0.1, "csr", random_state=0).sign()
    close(
        prepared(as_dataset(words), "embedding").toarray() / 5,
        TfidfTransformer().fit_transform(words).toarray(),
    )


def test_a_constant_column_with_gaps_stays_constant():
    x = np.tile(np.arange(1, 21) / 10, (97, 1))
    x[::7] = np.nan
    assert not fit_preparation(x, as_dataset(x).schema.attributes, "standard").scale.any()


def test_missing_values_take_the_training_mean_or_mode():
    data = as_dataset(np.array([[1, 2], [3, 2], [np.nan, 0], [np.inf, np.nan]]), nominal=[1])
    assert dense(prepared(data, "none")).tolist() == [
        [1, 1, 0, 1],
        [3, 1, 0, 1],
        [2, 0, 0, 0],
        [2, 1, 0, 1],
    ]


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("class_weight", ["none", "balanced"])
def test_logistic(sparse, class_weight):
    data = generated(sparse=sparse, unknown=0.1, rows=300)
    weights = np.random.default_rng(0).uniform(0.5, 3, len(data))
    scores = (
        Base(class_weight=class_weight, strength=2).binary(task_of(data, weights)).scores(data.X)
    )
    for j, y in enumerate(data.Y.T):
        w = weights[y >= 0]
        if class_weight == "balanced":
            w = w * w.sum() / (2 * np.bincount(y[y >= 0], w)[y[y >= 0]])
        model = LogisticRegression(C=0.5, tol=1e-10, max_iter=1000).fit(
            data.X[y >= 0], y[y >= 0], w
        )
        close(scores[:, j], model.predict_proba(data.X)[:, 1], atol=3e-3)


def test_logistic_on_badly_scaled_features():
    data = generated(rows=300)
    x = data.X * [1e-3, 1, 1e4, 1, 10, 100] + [0, 500, 0, 1e4, 0, 0]
    scores = Base().binary(task_of(as_dataset(x, data.Y))).scores(x)
    centred = x - x.mean(axis=0)
    model = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(centred, data.Y[:, 2])
    close(scores[:, 2], model.predict_proba(centred)[:, 1], atol=3e-3)


def test_l1_sets_weights_to_zero():
    data = load(TICKETS)
    l1, l2 = (Base(penalty=penalty).binary(task_of(data)) for penalty in ("l1", "l2"))
    assert (l1.scorer.weights == 0).mean() > 0.5 > (l2.scorer.weights == 0).mean()
    assert roc_auc_score(data.Y, l1.scores(data.X)) > 0.9


@pytest.mark.parametrize("sparse", [False, True])
def test_exported_trees(sparse):
    data, new = generated(sparse=sparse), generated(1, sparse=sparse)
    task = task_of(data)
    scores = Base("tree", min_leaf=3, prune=False).binary(task).scores(new.X)
    for j, y in enumerate(data.Y.T):
        tree = DecisionTreeClassifier(
            criterion="entropy", min_samples_leaf=3, random_state=task.seed(j)
        )
        close(scores[:, j], tree.fit(data.X, y).predict_proba(new.X)[:, 1], atol=1e-6)


def test_pruning_removes_splits_on_noise_and_keeps_the_signal():
    rng = np.random.default_rng(0)
    x = rng.random((1000, 4))
    task = task_of(as_dataset(x, ((x[:, 0] > 0.5) ^ (rng.random(1000) < 0.05))[:, None]))
    pruned, grown = (Base("tree", prune=prune).binary(task) for prune in (True, False))
    assert len(pruned.feature) < len(grown.feature) / 4
    assert ((pruned.scores(x)[:, 0] > 0.5) == (x[:, 0] > 0.5)).mean() > 0.98


def refitted(task, features, penalty):
    """Ridge without a row, its copies and its children, less the shift in the mean."""
    holdout, weights = task.holdout, task.weights / task.weights.mean()
    for row in np.flatnonzero(holdout.y[:, 0] >= 0)[::7]:
        kept = holdout.trainable(np.arange(holdout.size) == holdout.unit[row])[holdout.unit]
        model = Ridge(penalty).fit(features[kept], task.y[kept], weights[kept])
        shift = np.average(task.y, 0, weights) - np.average(task.y[kept], 0, weights[kept])
        yield holdout.unit[row], model.predict(features[[row]])[0] + shift


@pytest.mark.parametrize("method", ["ml-ros:percent=0.1", "ml-ros:percent=30", "mlsmote+mlsol"])
@pytest.mark.parametrize("learner", ["primal", "dual", "kernel", "landmarks"])
def test_closed_form_held_out_scores_equal_refitting(method, learner, monkeypatch):
    monkeypatch.setattr(ridge, "PENALTIES", np.array([0.5]))
    data, _ = resampled(generated(rows=90), method)
    task = task_of(data, np.random.default_rng(0).uniform(0.5, 2, len(data)))
    if learner == "dual":
        task = replace(task, z=np.sin(data.X @ np.random.default_rng(0).standard_normal((6, 400))))
    if learner == "landmarks":
        monkeypatch.setattr(ridge, "LARGEST_SYSTEM", 10)
        monkeypatch.setattr(ridge, "_LANDMARKS", (30, 30))
    targets = Targets(task)
    if learner in ("primal", "dual"):
        scorer, scores = ridge.linear_ridge(task, targets)
        features = task.z / np.sqrt(ridge._squared_distances(targets.z, task.rng()).mean() / 2)
    else:
        scorer, scores = ridge.kernel_ridge(task, targets, 1)
        marks = scorer.landmarks.astype(float)
        values, vectors = np.linalg.eigh(
            rbf_kernel(marks, gamma=scorer.gamma)
            + 1e-3 * np.eye(len(marks)) * (learner == "landmarks")
        )
        features = rbf_kernel(task.z, marks, scorer.gamma) @ (vectors / np.sqrt(values.clip(1e-9)))
    for unit, expected in refitted(task, features, 0.5):
        close(scores[unit], expected, atol=3e-3)
    whole = Ridge(0.5).fit(features, task.y, task.weights / task.weights.mean())
    close(scorer.scores(task.z), whole.predict(features), atol=3e-3)


def test_iterative_ridge_is_as_good_as_the_exact_one(monkeypatch):
    data = load(TICKETS)
    task = task_of(data)
    exact = ridge.linear_ridge(task, Targets(task))
    monkeypatch.setattr(ridge, "LARGEST_SYSTEM", 10)
    iterative = ridge.linear_ridge(task, Targets(task))
    ours, best = (
        roc_auc_score(data.Y, fit.scores[task.holdout.unit]) for fit in (iterative, exact)
    )
    assert best - 0.03 < ours < best + 0.01


@pytest.mark.parametrize(
    "method", ["ml-ros:percent=100", "mlsmote", "mlsol:percent=100", "remedial+mlsmote"]
)
@pytest.mark.parametrize("base", ["logistic", "tree", "forest", "kernel"])
def test_held_out_scores_know_nothing_of_random_labels(method, base):
    rng = np.random.default_rng(0)
    noise = as_dataset(
        rng.standard_normal((400, 30)), rng.random((400, 8)) < ([0.5] * 2 + [0.1] * 6)
    )
    task = task_of(resampled(noise, method)[0])
    scores = Base(base).held_out(task).scores[task.holdout.unit][:400]
    assert roc_auc_score(noise.Y[:, 2:], scores[:, 2:]) < 0.58


def test_copies_made_by_other_tools_are_held_out_together():
    data = generated(noise=100)
    task = task_of(as_dataset(np.tile(data.X, (3, 1)), np.tile(data.Y, (3, 1))))
    assert task.holdout.size == len(data)
    assert roc_auc_score(data.Y, forest(task, Targets(task), 1, "all").scores) < 0.6
