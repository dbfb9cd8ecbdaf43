"""COCOA, ECC, ECCRU3 and ensembles of resamples."""

import numpy as np
import pytest
from sklearn.metrics import f1_score
from support import REAL, generated, same, saved, trained, write

import mlimb_cli as m
from mlimb_cli.decisions.training_f1 import training_f1_cuts
from mlimb_cli.training.model_file import read_model


def test_the_cut_has_the_best_training_f1(rng):
    y = (rng.random((200, 5)) < 0.2).astype(np.int8)
    scores = ((y + 2 * rng.random(y.shape)) / 3).round(1)
    f1 = [
        f1_score(y, scores >= step / 20 - 1e-9, average=None, zero_division=0)
        for step in range(1, 20)
    ]
    same(training_f1_cuts(scores, y, np.ones(200)).round(2), (np.argmax(f1, axis=0) + 1) / 20)


def test_eccru3_gives_rare_labels_more_links():
    data = generated(rows=400)
    orders = trained(data, "eccru3").classifier.scorer.orders
    due = (10 * data.labels.counts.mean() // data.labels.counts).clip(5, 100)
    same(np.bincount(np.concatenate(orders)), due.clip(max=np.sort(due)[-2]))


@pytest.mark.parametrize("spec", ["br:base=tree", "dmbrc", "mlknn"])
def test_an_ensemble_is_the_mean_of_different_members_and_survives_its_file(spec):
    data = generated(rows=300, mixed=True)
    model = read_model(write("m", saved(trained(data, f"mlsol:percent=30,ensemble=3+{spec}"))))
    z = model.preparation.transform(data.X)
    scores = np.array([member.predict(z)[1] for member in model.classifier.members])
    assert len(np.unique(scores, axis=0)) == 3
    same(model.predict(data.X)[1], scores.mean(axis=0))
    assert model.method == f"mlsol:percent=30,ensemble=3+{spec}"


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "mulans"),
    [
        ("emotions", [0.794, 0.830, 0.814]),
        ("yeast", [0.656, 0.664, 0.638]),
        ("medical", [0.797, 0.814, 0.732]),
    ],
)
def test_they_reach_mulans_auc(name, mulans):
    pair = REAL / f"{name}-train.arff", REAL / f"{name}-test.arff"
    specs = ["cocoa", "eccru3", "mlsol:percent=30,ensemble=5+br:base=tree"]
    found = [own.metrics["macro_auc"] for own in m.compare(pair, specs).results]
    assert min(np.subtract(found, mulans)) >= -0.04
