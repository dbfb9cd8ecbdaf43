import pickle
from contextlib import suppress
from unittest import SkipTest

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import Pipeline
from scipy.sparse import csc_matrix, csr_array
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator
from support import MACHINES, generated, mlimb, resampled, result, same

import mlimb_cli as m
from mlimb_cli.api import classifiers, functions, predictor, resamplers, selection
from mlimb_cli.models import MODELS
from mlimb_cli.resampling import RESAMPLERS

SAMPLERS = [getattr(m, name) for name in resamplers.__all__ if name != "Resampler"]
CLASSIFIERS = [getattr(m, name) for name in classifiers.__all__ if name != "Classifier"]


def test_exports_match_their_modules_and_are_documented():
    modules = classifiers, functions, predictor, resamplers, selection
    assert m.__all__ == sorted(name for module in modules for name in module.__all__)
    assert all(getattr(m, name).__doc__ for name in m.__all__)


@pytest.mark.parametrize(("classes", "table"), [(SAMPLERS, RESAMPLERS), (CLASSIFIERS, MODELS)])
def test_each_class_takes_its_methods_options(classes, table):
    for cls in classes:
        method = table[cls.spec]
        options = {*method.options, "nominal", "random_state", "n_jobs"}
        for variant in method.variants[1].values() if method.variants else ():
            options |= set(variant.options)
        assert set(cls().get_params()) == options


def frame_of(data):
    frame = pd.DataFrame(data.X, columns=data.feature_names, index=np.arange(len(data))[::-1])
    frame["x3"] = frame["x3"].map({0: "no", 1: "yes"})
    frame["x4"] = pd.Categorical.from_codes(frame["x4"].fillna(-1).astype(int), list("nesw"))
    frame["x5"] = frame["x5"].astype("Int64")
    return frame, pd.DataFrame(data.Y.astype(bool), columns=data.label_names, index=frame.index)


@pytest.mark.parametrize("cls", SAMPLERS)
def test_fit_resample_returns_what_it_was_given(cls):
    data = generated()
    expected, _ = resampled(data, cls.spec)
    for store in (np.asarray, csr_array, csc_matrix):
        sampler = clone(cls())
        x, y = sampler.fit_resample(store(data.X), store(data.Y))
        assert type(x) is type(y) is type(store(data.X)) and y.dtype == data.Y.dtype
        (
            same(x, expected.X),
            same(y, expected.Y),
            same(sampler.sample_indices_, expected.source_rows()),
        )

    data = generated(mixed=True)
    frame, labels = frame_of(data)
    expected = frame_of(resampled(data, cls.spec)[0])
    for found, wanted in zip(cls().fit_resample(frame, labels), expected, strict=True):
        pd.testing.assert_frame_equal(found, wanted.reset_index(drop=True))


def test_dates_unknowns_and_integers_in_new_rows():
    data = generated()
    frame = pd.DataFrame(
        {"when": pd.date_range("2020", periods=120, tz="Europe/Paris"), "x": data.X[:, 0]}
    )
    y = np.where(np.arange(120)[:, None] == 0, np.nan, data.Y)
    x, y = m.MLSMOTE().fit_resample(frame, y)
    assert (
        x["when"].between(frame["when"].min(), frame["when"].max()).all() and np.isnan(y[0]).all()
    )
    assert x["when"].nunique() > 120
    assert m.MLSOL().fit_resample((9 * data.X).astype(np.int16), data.Y)[0].dtype == np.int16


def test_grid_search_over_a_pipeline():
    data = m.load(MACHINES)
    pipeline = Pipeline(
        [("resample", m.MLSMOTE(nominal=data.nominal)), ("model", m.DMBRC(nominal=data.nominal))]
    )
    grid = {"resample__neighbors": [3, 5], "model__cost_fn": [1, 20]}
    search = GridSearchCV(
        pipeline, grid, scoring=m.psi_scorer, cv=m.IterativeStratifiedKFold(3), error_score="raise"
    )
    search.fit(data.X, data.Y)
    assert search.best_params_["model__cost_fn"] == 1 and -0.3 < search.best_score_ < 0
    assert search.predict(data.X).shape == data.Y.shape


@pytest.mark.parametrize("framed", [False, True])
def test_a_pipeline_tells_dmbrc_which_rows_are_synthetic(framed):
    data = generated()
    x, y = (pd.DataFrame(data.X), pd.DataFrame(data.Y)) if framed else (data.X, data.Y)
    pipeline = Pipeline(
        [("a", m.MLSMOTE()), ("b", m.MLSOL()), ("c", StandardScaler()), ("d", m.DMBRC())]
    ).fit(x, y)
    assert [label["positives"] for label in pipeline[-1].per_label_] == data.labels.counts.tolist()
    with pytest.raises(m.MlimbError, match="split first"):
        cross_val_score(m.DMBRC(), *m.MLROS().fit_resample(x, y), cv=m.IterativeStratifiedKFold())


def test_the_api_and_the_commands_agree():
    data = m.load(MACHINES)
    scores = cross_val_score(
        m.BinaryRelevance(nominal=data.nominal),
        data.X,
        data.Y,
        scoring=m.psi_scorer,
        cv=m.IterativeStratifiedKFold(3, n_repeats=2),
    )
    folds = result("evaluate", MACHINES, "--model", "br", "--cv", 3, "--repeats", 2)["folds"]
    assert -scores == pytest.approx([fold["psi"] for fold in folds])

    model = m.Classifier("ml-ros+dmbrc").fit(data)
    model.save("api.mlimb")
    mlimb("train", MACHINES, "-o", "cli.mlimb", "--resample", "ml-ros")
    same(m.load_model("cli.mlimb").predict(data.X), pickle.loads(pickle.dumps(model)).predict(data))
    assert result("evaluate", MACHINES, "--trained", "api.mlimb")["metrics"]["psi"] == m.psi_score(
        data, model.predict(data)
    )


def test_frames_match_by_name_and_category():
    frame, labels = frame_of(generated(mixed=True))
    model = m.BinaryRelevance().fit(frame, labels)
    other = frame.assign(x4=frame["x4"].astype(object))
    same(model.model_.predict(other[other.columns[::-1]]), model.predict(frame))
    assert model.model_.label_names == list(labels.columns)


@pytest.mark.parametrize(
    ("y", "words"),
    [
        ([0, 1], "2d array"),
        ([[0, 2], [1, 0]], "holds 2"),
        ([[1, -1], [-1, 1]], "y > 0"),
        ([[0, 1]], "2 rows"),
    ],
)
def test_bad_labels(y, words):
    with pytest.raises(ValueError, match=words):
        m.DMBRC().fit([[1], [2]], y)


NOT_APPLICABLE = {
    # These fit on one-dimensional targets, or expect the output of a single-label classifier.
    "check_classifiers_classes",
    "check_classifiers_train",
    "check_classifier_not_supporting_multiclass",
    "check_estimator_sparse_array",
    "check_estimator_sparse_matrix",
    "check_class_weight_classifiers",
    # These want seven digits. test_models.py checks the same to the solvers' precision.
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
}


@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_scikit_learns_estimator_checks(cls):
    passed = []
    for estimator, check in estimator_checks_generator(cls()):
        if (name := check.func.__name__) not in NOT_APPLICABLE:
            with suppress(SkipTest):
                check(estimator)
                passed.append(name)
    assert len(passed) > 45 and "check_classifiers_multilabel_output_format_predict" in passed


def test_named_labels_are_never_compared_by_position():
    frame, labels = frame_of(generated(mixed=True))
    backwards = labels[labels.columns[::-1]]
    assert m.evaluate(labels, backwards).metrics["hamming"] == 0
    model, test = m.BinaryRelevance().fit(frame, labels), m.as_dataset(frame, backwards)
    same(model.predict(test), model.predict(frame)[:, ::-1])
