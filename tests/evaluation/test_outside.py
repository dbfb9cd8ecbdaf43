"""Resamplers and classifiers from outside, in studies."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from support import (
    ENVIRONMENT,
    MACHINES,
    POSTS,
    cross_validated,
    csv,
    generated,
    mlimb,
    resampled,
    result,
    same,
    write,
)

import mlimb_cli as m
from mlimb_cli.recipes.outside import Outside
from mlimb_cli.recipes.specs import name_and_spec, recipe
from mlimb_cli.recipes.steps import Step
from mlimb_cli.resampling.parentage import parents_among
from mlimb_cli.training.resampler_steps import resample

MINE = """
import numpy as np
import helper

class Resampler:
    def __init__(self, k=1):
        self.k = k

    def fit_resample(self, X, Y):
        print("resampling")
        rows = np.random.choice(np.flatnonzero(Y[:, -1]), self.k * helper.ROWS)
        return np.vstack([X, X[rows]]), np.vstack([Y, Y[rows]])
"""


@pytest.fixture
def mine():
    write("helper.py", "ROWS = 50\n")
    return write("mine.py", MINE)


class Does:
    def __init__(self, function):
        self.fit_resample = function


def applied(data, function):
    return resample(data, [Step(Outside.of(Does(function), "resampler"), {})], 0)[0]


def folds(found):
    return [own["folds"] for own in found["results"]]


def test_a_resampler_in_the_working_folder_is_repeatable_and_prints_aside(mine):
    words = "compare", MACHINES, "--cv", 2, "--method", "Ours=mine.Resampler(k=2)+br"
    found = result(*words)
    assert [(own["method"], own["spec"]) for own in found["results"]] == [
        ("Ours", "mine.Resampler(k=2)+br")
    ]
    assert folds(result(*words, "--jobs", 1)) == folds(found)
    assert not Path("__pycache__").exists()


def test_the_installed_command_sends_a_module_that_holds_a_lock(mine):
    write("helper.py", "import threading\nROWS, LOCK = 50, threading.Lock()\n")
    command = ["mlimb", "compare", MACHINES, "--cv", "2", "--method", "mine.Resampler+br"]
    assert subprocess.run(command, env=ENVIRONMENT, capture_output=True).returncode == 0


@pytest.mark.slow
def test_an_edit_is_never_served_stale_figures(mine):
    words = (
        "compare",
        MACHINES,
        "--cv",
        2,
        "--jobs",
        1,
        "--method",
        "mine.Resampler+br",
        "-o",
        "study",
    )
    first = folds(result(*words))
    assert "2 of 2 tasks were already finished" in mlimb(*words).err
    write("helper.py", "ROWS = 90\n")
    assert folds(result(*words)) != first


def test_an_error_names_the_users_line(mine):
    write("helper.py", "ROWS = None\n")
    done = mlimb(
        "evaluate", MACHINES, "--cv", 2, "--jobs", 1, "--resample", "mine.Resampler", status=1
    )
    assert "'mine.Resampler' raised TypeError in mine.py, line 11" in done.err


def test_a_resampler_leaves_no_code_in_what_it_writes(mine):
    mlimb("resample", MACHINES, "-o", "more.arff", "--method", "mine.Resampler")
    mlimb("train", MACHINES, "-o", "m.mlimb", "--model", "br", "--resample", "mine.Resampler")
    write("mine.py", "raise SystemExit('imported')")
    assert m.load("more.arff").provenance.added.sum() == 50
    mlimb("train", "more.arff", "-o", "n.mlimb", "--model", "br")
    assert result("info", "m.mlimb")["method"] == "mine.Resampler+br"
    mlimb("predict", MACHINES, "--trained", "m.mlimb")


@pytest.mark.parametrize(
    "words", [["--model", "absent.Forest"], ["--model", "br", "--base", "absent.Tree"]]
)
def test_train_explains_that_it_cannot_store_an_outside_classifier(words):
    assert "cannot store" in mlimb("train", MACHINES, "-o", "m.mlimb", *words, status=2).err


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("absent.Thing", "cannot be imported"),
        ("sklearn.svm.SVC+br", "has no fit_resample"),
        ("sklearn.svm.SVC(C=print(1))", "is no literal"),
        ("sklearn.svm.SVC().fit()", "more than one call"),
    ],
)
def test_a_spec_that_cannot_be_used(spec, message):
    with pytest.raises(m.MlimbError, match=message):
        for outside in recipe(spec).outsiders:
            outside.load()


def test_separators_among_arguments_are_theirs():
    spec = "a.R(how='x+y:z,|', k=(1, 2), e=1e+3):ensemble=2+br:base=b.C(d={'e': 1}),no-scale"
    parsed = recipe(spec)
    assert (len(parsed.resamplers), parsed.ensemble, parsed.tuning) == (1, 2, None)
    assert parsed.model.given == {"base": "b.C(d={'e': 1})", "scale": False}
    assert (str(recipe(str(parsed))), name_and_spec(spec)) == (str(parsed), (spec, spec))
    assert "a" not in sys.modules


@pytest.mark.parametrize(
    "data",
    [generated(mixed=True, unknown=0.05), generated(sparse=True), m.load(POSTS, tags="topics")],
)
def test_returning_the_rows_in_any_order_changes_nothing(data):
    found = applied(data, lambda X, Y: (X[::-1].astype(np.float32), Y[::-1]))
    same(found.X, data.X)
    same(found.Y, data.Y)
    assert found.provenance.added is None


def test_copies_deletions_and_new_labels_are_recognised():
    data = generated()

    def change(X, Y):
        Y[5] = 1 - Y[5]
        return X[[*range(2, 120), 7, 7]], Y[[*range(2, 120), 7, 7]]

    found = applied(data, change)
    assert found.source_rows().tolist() == [*range(2, 120), 7, 7]
    assert found.provenance.copies.tolist() == [[118, 119], [5, 5]]
    same(found.Y[3], 1 - data.Y[5])


def test_rounding_moves_no_row_and_a_nudged_row_stays_observed(rng):
    data = generated()
    rounded = applied(data, lambda X, Y: (X + 1e-7, Y))
    same(rounded.X, data.X)
    nudged = applied(data, lambda X, Y: (X + 1e-3 * Y[:, -1:], Y))
    assert not nudged.provenance.oversampled
    assert not nudged.deleted
    same((nudged.X != data.X).any(axis=1), data.Y[:, -1] == 1)


def test_a_row_that_keeps_only_its_bases_text_has_no_other_parent():
    frame = pd.read_csv(POSTS)
    data = m.load(csv("text.csv", frame[["text", "topics"]]), tags="topics")
    found = applied(
        data, lambda X, Y: (np.vstack([X, 0.8 * X[:1] + 0.2 * X[1:2]]), np.vstack([Y, Y[:1]]))
    )
    assert found.provenance.parents_by_row() == {len(data): [0]}


def test_a_new_row_is_given_the_attributes_own_values():
    data = generated(mixed=True)
    a, b = np.flatnonzero(~np.isnan(data.X).any(axis=1))[:2]
    found = applied(
        data, lambda X, Y: (np.vstack([X, 0.8 * X[a] + 0.2 * X[b]]), Y[[*range(120), a]])
    )
    expected = 0.8 * data.X[a] + 0.2 * data.X[b]
    np.testing.assert_allclose(found.X[-1], [*expected[:3], *data.X[a, 3:5], np.rint(expected[5])])


@pytest.mark.parametrize("shares", [[1], [0.7, 0.3], [0.4, 0.3, 0.3]])
def test_the_parents_of_new_rows_are_found(rng, shares):
    points = rng.normal(size=(400, 60))
    parents = np.array([rng.choice(400, len(shares), replace=False) for _ in range(100)])
    made = np.einsum("k,ikj->ij", shares, points[parents]) + 0.01 * rng.normal(size=(100, 60))
    found = parents_among(points, made)
    assert np.mean([set(a) == set(b) for a, b in zip(found, parents, strict=True)]) > 0.9


def test_an_outside_resampler_does_not_flatter_the_held_out_rates(rng):
    data = m.as_dataset(rng.normal(size=(500, 20)), rng.random((500, 6)) < 0.2)
    more, _ = resampled(data, "mlimb_cli.MLSOL(percent=100)")
    assert more.provenance.added.sum() == 500
    rates = [label["fnr"] + label["fpr"] for label in m.DMBRC().fit(more).per_label_]
    assert np.mean(rates) > 0.9


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda X, Y: (X[:, 1:], Y), "shapes"),
        (lambda X, Y: (X + 1, Y), "none of the rows"),
        (lambda X, Y: (X, Y / 2), "other than 0 and 1"),
    ],
)
def test_a_wrong_answer_is_refused(function, message):
    with pytest.raises(m.MlimbError, match=message):
        applied(generated(), function)


def test_scikit_learns_logistic_regression_as_a_base_equals_ours():
    data = generated(rows=300, mixed=True, unknown=0.05)
    base = "sklearn.linear_model.LogisticRegression(tol=1e-8)"
    for options in ("", ",class-weight=balanced"):
        theirs = cross_validated(data, f"br:base={base}{options}", cv=2)
        assert theirs["macro_auc"] == pytest.approx(
            cross_validated(data, f"br:{options}", cv=2)["macro_auc"], abs=2e-3
        )


@pytest.mark.parametrize("labels", [1, 4])
@pytest.mark.parametrize(
    "spec",
    [
        "sklearn.ensemble.RandomForestClassifier(n_estimators=20)",
        "sklearn.neighbors.KNeighborsClassifier",
        "br:base=sklearn.svm.LinearSVC,threshold=f1",
        "cc:base=sklearn.naive_bayes.GaussianNB",
        "br:base=lightgbm.LGBMClassifier(num_leaves=7)",
    ],
)
def test_outside_classifiers_learn_beside_constant_labels(spec, labels):
    data = generated(rows=400, labels=labels, sparse=True, noise=0.3)
    y = np.column_stack([data.Y, np.zeros(400), np.ones(400)])
    training, new = m.as_dataset(data.X[:300], y[:300]), data.X[300:]
    model = m.Classifier(spec).fit(training)
    assert model.predict(new)[:, -2:].mean(axis=0).tolist() == [0, 1]
    assert (
        m.evaluate(y[300:], model.predict(new), model.predict_proba(new)).metrics["macro_auc"]
        > 0.75
    )
    with pytest.raises(m.MlimbError, match="cannot store"):
        model.save("m.mlimb")


@pytest.mark.slow
def test_the_api_takes_objects_as_the_command_takes_specs():
    forest = "sklearn.ensemble.RandomForestClassifier(n_estimators=10)"
    specs = (
        f"mlsol+{forest}",
        "br:base=sklearn.linear_model.LogisticRegression",
        "ml-ros+dmbrc:cost-fn=2",
    )
    objects = {
        "a": (m.MLSOL(), RandomForestClassifier(10)),
        "b": m.BinaryRelevance(base=LogisticRegression()),
        "c": ("ml-ros", m.DMBRC(cost_fn=2)),
    }
    expected = result("compare", MACHINES, "--cv", 2, *(f"--method={spec}" for spec in specs))
    found = m.compare(MACHINES, objects, cv=2).table()[str(MACHINES)]
    assert list(found.values()) == [own["metrics"]["macro_f1"] for own in expected["results"]]


def test_a_base_that_moves_its_threshold_is_obeyed():
    data, moved = generated(rows=300), FixedThresholdClassifier(LogisticRegression(), threshold=0.1)
    expected = m.BinaryRelevance(base=LogisticRegression(), threshold=0.1).fit(data).predict(data)
    same(m.BinaryRelevance(base=moved).fit(data).predict(data), expected)


def test_a_bootstrap_repeats_rows_for_a_base_that_takes_no_weights():
    spec = "ecc:chains=2,base=sklearn.neighbors.KNeighborsClassifier"
    assert cross_validated(generated(noise=0.3), spec, cv=2)["macro_auc"] > 0.65


class Loose(BaseEstimator):
    def __init__(self, **settings):
        self.settings = settings

    fit = predict = None


class Drawing:
    def __init__(self, random_state=None):
        self.rng = np.random.RandomState(random_state)

    def fit_resample(self, X, Y):
        return X[:KEPT], Y[:KEPT]


KEPT = 10


def test_a_fresh_copy_keeps_its_arguments_and_is_seeded():
    assert Outside.of(Loose(C=3), "base").fresh(0).settings == {"C": 3}

    def draw(text, seed):
        return Outside.named(f"{__name__}.{text}", "resampler").fresh(seed).rng.random()

    assert draw("Drawing", 1) == draw("Drawing", 1) != draw("Drawing", 2)
    assert draw("Drawing(random_state=5)", 1) == np.random.RandomState(5).random()


def test_a_key_follows_the_globals_that_the_code_reads(monkeypatch):
    before = Outside.of(Drawing(0), "resampler").identity
    assert Outside.of(Drawing(0), "resampler").identity == before
    monkeypatch.setitem(globals(), "KEPT", 20)
    assert Outside.of(Drawing(0), "resampler").identity != before


def test_a_key_follows_files_that_are_imported_by_name(mine, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write("late.py", "import importlib\nclass R:\n    fit_resample = None\n")
    before = Outside.named("late.R", "resampler").identity
    write("helper.py", "ROWS = 90\n")
    assert Outside.named("late.R", "resampler").identity != before


def test_the_api_takes_a_fixed_split_of_arrays():
    data = generated()
    halves = (data.X[:80], data.Y[:80]), (data.X[80:], data.Y[80:])
    assert m.compare(halves, "br").results[0].fixed_split
    with pytest.raises(m.MlimbError, match="as a tuple"):
        m.compare([data.X, data.Y], "br")


def test_an_objects_key_follows_its_settings():
    keys = {Outside.of(RandomForestClassifier(n), "model").identity for n in (5, 5, 6)}
    assert len(keys) == 2


@pytest.mark.parametrize(
    "rows, said",
    [
        ("np.arange(len(X))", "added and deleted no rows."),
        ("np.r_[20 : len(X), 30, 31]", "added 2 rows and deleted 20 rows."),
    ],
)
def test_the_summary_says_all_that_a_resampler_did(rows, said):
    code = f"def fit_resample(self, X, Y): return X[{rows}], Y[{rows}]"
    write("mine.py", f"import numpy as np\nclass Some:\n    {code}\n")
    done = mlimb("resample", MACHINES, "-o", "o.arff", "--method", "mine.Some")
    assert f"mine.Some {said}" in done.out
