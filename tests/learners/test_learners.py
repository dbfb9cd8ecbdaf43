"""The learners, against scikit-learn and against refitting."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.tree import DecisionTreeClassifier
from support import TICKETS, generated, resampled

from mlimb_cli import as_dataset, evaluate, load
from mlimb_cli.learners.learner import make_learner
from mlimb_cli.learners.ridge import regression as ridge
from mlimb_cli.learners.targets import Targets
from mlimb_cli.learners.task import Task
from mlimb_cli.recipes.methods import LEARNERS

close = np.testing.assert_allclose


def task_of(data, weights=None):
    return Task(
        data.X, data.Y, np.ones(len(data)) if weights is None else weights, data.provenance, (0,)
    )


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("class_weight", ["none", "balanced"])
def test_logistic(sparse, class_weight):
    data = generated(sparse=sparse, unknown=0.1, rows=300)
    weights = np.random.default_rng(0).uniform(0.5, 3, len(data))
    scores = (
        make_learner("logistic", class_weight=class_weight, strength=2)
        .fit(task_of(data, weights))
        .scores(data.X)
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
    scores = make_learner("logistic").fit(task_of(as_dataset(x, data.Y))).scores(x)
    centred = x - x.mean(axis=0)
    model = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(centred, data.Y[:, 2])
    close(scores[:, 2], model.predict_proba(centred)[:, 1], atol=3e-3)


def test_l1_sets_weights_to_zero():
    data = load(TICKETS)
    l1, l2 = (
        make_learner("logistic", penalty=penalty).fit(task_of(data)) for penalty in ("l1", "l2")
    )
    assert (l1.scorer.weights == 0).mean() > 0.5 > (l2.scorer.weights == 0).mean()
    assert roc_auc_score(data.Y, l1.scores(data.X)) > 0.9


@pytest.mark.parametrize("sparse", [False, True])
def test_exported_trees(sparse):
    data, new = generated(sparse=sparse), generated(1, sparse=sparse)
    task = task_of(data)
    scores = make_learner("tree", min_leaf=3, prune=False).fit(task).scores(new.X)
    for j, y in enumerate(data.Y.T):
        tree = DecisionTreeClassifier(
            criterion="entropy", min_samples_leaf=3, random_state=task.seed(j)
        )
        close(scores[:, j], tree.fit(data.X, y).predict_proba(new.X)[:, 1], atol=1e-6)


def test_pruning_removes_splits_on_noise_and_keeps_the_signal():
    rng = np.random.default_rng(0)
    x = rng.random((1000, 4))
    task = task_of(as_dataset(x, ((x[:, 0] > 0.5) ^ (rng.random(1000) < 0.05))[:, None]))
    pruned, grown = (make_learner("tree", prune=prune).fit(task) for prune in (True, False))
    assert len(pruned.feature) < len(grown.feature) / 4
    assert ((pruned.scores(x)[:, 0] > 0.5) == (x[:, 0] > 0.5)).mean() > 0.98


def refitted(task, features, penalty):
    """Ridge without a row, its copies and its children, less the shift in the mean.

    Synthetic rows count less in that shift, by the mean leverage.
    """
    holdout, weights = task.holdout, task.weights / task.weights.mean()
    centred = (features - np.average(features, 0, weights)) * np.sqrt(weights)[:, None]
    squares = np.linalg.svd(centred, compute_uv=False) ** 2
    leverage = (squares / (squares + penalty)).sum() / holdout.size
    pulls = weights * np.where(holdout.observed[holdout.unit], 1, 1 - leverage)
    deviations = task.y - np.average(task.y, 0, weights)
    for row in np.flatnonzero(holdout.y[:, 0] >= 0)[::7]:
        kept = holdout.trainable(np.arange(holdout.size) == holdout.unit[row])[holdout.unit]
        model = Ridge(penalty).fit(features[kept], task.y[kept], weights[kept])
        shift = pulls[~kept] @ deviations[~kept] / weights[kept].sum()
        yield holdout.unit[row], model.predict(features[[row]])[0] + shift


@pytest.mark.parametrize("method", ["ml-ros:percent=0.1", "ml-ros:percent=30", "mlsmote+mlsol"])
@pytest.mark.parametrize("learner", ["primal", "dual", "kernel", "landmarks"])
@pytest.mark.parametrize("groups", [None, 30, 3])
def test_closed_form_held_out_scores_equal_refitting(method, learner, groups, monkeypatch):
    monkeypatch.setattr(ridge, "PENALTIES", np.array([0.5]))
    data, _ = resampled(generated(rows=90), method)
    task = task_of(data, np.random.default_rng(0).uniform(0.5, 2, len(data)))
    if groups:
        task = replace(task, groups=data.source_rows() % groups)
    if learner == "dual":
        task = replace(task, z=np.sin(data.X @ np.random.default_rng(0).standard_normal((6, 400))))
    if learner == "landmarks":
        monkeypatch.setattr(ridge, "LARGEST_SYSTEM", 10)
        monkeypatch.setattr(ridge, "_LANDMARKS", (30, 30))
    targets = Targets(task)
    if learner in ("primal", "dual"):
        scorer, scores = ridge.linear_ridge(task, targets)
        features = task.z / np.sqrt(
            ridge.sample_squared_distances(targets.z, task.rng()).mean() / 2
        )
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
@pytest.mark.parametrize("base", LEARNERS)
def test_held_out_scores_know_nothing_of_random_labels(method, base):
    def auc(rng):
        noise = as_dataset(
            rng.standard_normal((400, 30)), rng.random((400, 8)) < ([0.5] * 2 + [0.1] * 6)
        )
        task = task_of(resampled(noise, method)[0])
        scores = make_learner(base).validate(task).scores[task.holdout.unit][:400]
        return roc_auc_score(noise.Y[:, 2:], scores[:, 2:])

    found = [auc(np.random.default_rng(seed)) for seed in range(3)]
    assert max(found) < 0.58
    assert np.mean(found) > 0.42


@pytest.mark.parametrize("base", LEARNERS)
def test_held_out_scores_rank_like_those_of_new_rows(base):
    data = generated(rows=2400, unknown=0.02)
    task, new = task_of(data.take(np.arange(800))), data.take(np.arange(800, 2400))
    validated = make_learner(base).validate(task)
    held_out = evaluate(task.y, task.y == 1, validated.by_row(task)).metrics["macro_auc"]
    on_new = evaluate(new, new.Y == 1, validated.scorer.scores(new.X)).metrics["macro_auc"]
    assert held_out > 0.6
    assert held_out == pytest.approx(on_new, abs=0.06)


def test_copies_made_by_other_tools_are_held_out_together():
    data = generated(noise=100)
    task = task_of(as_dataset(np.tile(data.X, (3, 1)), np.tile(data.Y, (3, 1))))
    assert task.holdout.size == len(data)
    assert (
        roc_auc_score(
            data.Y, make_learner("forest", min_leaf=1, max_features="all").regress(task).scores
        )
        < 0.6
    )
