"""The default scorer: its members, and the honesty of what it holds out."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import rankdata
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import mlimb_cli as m
from mlimb_cli.data.provenance import Provenance
from mlimb_cli.learners.boosting import _Binned, _exported
from mlimb_cli.learners.learner import make_learner
from mlimb_cli.learners.scorers import stairs
from mlimb_cli.learners.task import Task


def test_exported_boosted_trees_score_as_scikit_learns(rng):
    x = rng.normal(size=(400, 4)).astype(np.float32)
    x[:, 1] = x[:, 1].round()
    binned = _Binned(x, np.arange(4), rng)
    model = HistGradientBoostingClassifier(max_iter=10)
    model.fit(binned.codes[:300], (x[:, 0] * x[:, 1] > 0.3)[:300])
    trees = [_exported(tree.nodes, binned, 0, 1, 1) for (tree,) in model._predictors]
    rest = model.decision_function(binned.codes) - sum(tree.scores(x) for tree in trees)[:, 0]
    assert np.ptp(rest) < 1e-9


def test_stairs_measure_the_distance_between_ranks(rng):
    x = rng.lognormal(0, 1, (200, 10))
    steps = stairs(x, np.quantile(x, np.linspace(0.01, 0.99, 6), axis=0))
    manhattan = pdist(rankdata(x, axis=0), "cityblock")
    assert np.corrcoef(pdist(steps, "sqeuclidean"), manhattan)[0, 1] > 0.97


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(("rows", "labels"), [(400, 30), (800, 4)])
def test_random_labels_are_not_learnt(rng, rows, labels, grouped):
    groups = np.arange(rows) // (4 if grouped else 1)
    z = rng.normal(size=(rows, 10))[groups] + 0.05 * rng.normal(size=(rows, 10))
    y = (rng.random((rows, labels)) < 0.15)[groups].astype(np.int8)
    task = Task(z, y, np.ones(rows), Provenance(), (0,), groups if grouped else None)
    assert 0.42 < roc_auc_score(y, make_learner("blend").validate(task).by_row(task)) < 0.58


@pytest.mark.slow
def test_a_large_table_gets_boosted_trees(rng):
    x = rng.normal(size=(9000, 30))
    y = np.column_stack([x[:, 0] * x[:, 1] > 1, np.minimum(x[:, 2], x[:, 3]) > 0.8])
    model = m.DMBRC().fit(x[:6000], y[:6000])
    assert m.evaluate(y[6000:], model.predict(x[6000:])).metrics["mean_risk"] < 0.05


@pytest.mark.parametrize("interacting", [False, True])
def test_boosted_trees_are_offered_only_where_they_add_to_the_others(rng, interacting):
    z = rng.normal(size=(4000, 8))
    log_odds = 2 * z[:, :3] - 2
    hidden = 4 * (np.minimum(z[:, [3]], z[:, [4]]) > 0.3) * [0, 0, interacting]
    y = (log_odds + hidden + rng.logistic(size=log_odds.shape) > 0).astype(np.int8)
    task = Task(z, y, np.ones(len(z)), Provenance(), (0,))
    assert bool(make_learner("boost").late_members(task, lambda: log_odds)) == interacting
