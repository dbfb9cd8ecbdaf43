"""What every model must do."""

from dataclasses import replace

import numpy as np
import pytest
from support import (
    arff,
    generated,
    mlimb,
    read,
    same,
    saved,
    trained,
    write,
)

from mlimb_cli import as_dataset, evaluate
from mlimb_cli.core import parallel
from mlimb_cli.recipes.methods import LEARNERS, MODELS
from mlimb_cli.recipes.specs import recipe
from mlimb_cli.training.fitting import forecasts
from mlimb_cli.training.model_file import read_model

SPECS = [
    *MODELS,
    *(f"br:base={base}" for base in LEARNERS if base != "logistic"),
    "dmbrc:partition=kmeans",
    "dmbrc:partition=tree",
    "br:penalty=l1,class-weight=balanced",
    "br:threshold=f1",
    "br:base=tree,class-weight=balanced,threshold=f1",
    "br:base=kernel,threshold=f1",
    "clr:base=tree",
    "homer:base=kernel",
    "rakel:base=tree,class-weight=balanced",
    "lp:base=forest",
    "lp:penalty=l1",
    "cc:base=tree",
]
every_model = pytest.mark.parametrize("spec", SPECS)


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
    pairs = recipe("clr")
    assert "69,751 models" in next(forecasts(generated(labels=373), pairs))
    assert not list(forecasts(generated(), pairs))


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
