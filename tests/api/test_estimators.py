import inspect
from unittest import SkipTest

import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator
from support import frame_of, generated, same

import mlimb_cli as m
from mlimb_cli.api import classifiers, functions, loading, predictor, resamplers, selection, studies
from mlimb_cli.recipes.methods import MODELS, RESAMPLERS

SAMPLERS = [getattr(m, name) for name in resamplers.__all__ if name != "Resampler"]
CLASSIFIERS = [getattr(m, name) for name in classifiers.__all__ if name != "Classifier"]


def test_exports_match_their_modules_and_are_documented():
    modules = classifiers, functions, loading, predictor, resamplers, selection, studies
    assert m.__all__ == sorted(name for module in modules for name in module.__all__)
    assert all(getattr(m, name).__doc__ for name in m.__all__)


@pytest.mark.parametrize(("classes", "table"), [(SAMPLERS, RESAMPLERS), (CLASSIFIERS, MODELS)])
def test_each_method_has_a_class_that_shows_its_defaults(classes, table):
    assert sorted(cls.spec for cls in classes) == sorted(table)
    for cls in classes:
        assert table[cls.spec].defaults.items() <= cls().get_params().items()


def test_signatures_and_docstrings():
    assert str(inspect.signature(m.MLeNN).parameters["neighbors"]).endswith("= 3")
    assert m.MLROS(25).percent == 25
    for cls in (*SAMPLERS, *CLASSIFIERS, m.Resampler, m.Classifier):
        assert [name for name in cls().get_params() if f"\n{name} : " not in cls.__doc__] == []
    assert [name for name in m.__all__ if ">>> " not in getattr(m, name).__doc__] == []


def test_none_is_an_options_default_and_a_foreign_option_is_refused():
    data = generated()
    explicit = m.BinaryRelevance(base=None, strength=None, threshold=None).fit(data)
    same(explicit.predict_proba(data), m.BinaryRelevance().fit(data).predict_proba(data))
    with pytest.raises(m.MlimbError, match="does not apply"):
        m.BinaryRelevance(base="tree", strength=3).fit(data)


def test_a_subclass_may_have_defaults_of_its_own():
    class Cautious(m.DMBRC):
        def __init__(self, cost_fn=5):
            super().__init__(cost_fn=cost_fn)

    assert Cautious().fit(generated()).model_.method == "dmbrc:cost-fn=5"


def test_labels_cannot_be_changed_behind_a_data_sets_back():
    with pytest.raises(ValueError, match="read-only"):
        generated().Y[0, 0] = 1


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


def estimator_checks():
    for cls in CLASSIFIERS:
        for estimator, check in estimator_checks_generator(cls()):
            name = check.func.__name__
            # This one wants every cut at 0.5, and these two methods choose their own.
            chooses_cuts = name == "check_classifier_multioutput" and cls in (m.COCOA, m.ECCRU3)
            if name not in NOT_APPLICABLE and not chooses_cuts:
                yield pytest.param(estimator, check, id=f"{cls.__name__}-{name}")


@pytest.mark.slow
@pytest.mark.parametrize(("estimator", "check"), list(estimator_checks()))
def test_scikit_learns_estimator_checks(estimator, check):
    try:
        check(estimator)
    except SkipTest as skipped:
        assert "array_api" in str(skipped) or "decision_function" in str(skipped)


def test_named_labels_are_never_compared_by_position():
    frame, labels = frame_of(generated(mixed=True))
    backwards = labels[labels.columns[::-1]]
    assert m.evaluate(labels, backwards).metrics["hamming"] == 0
    model, test = m.BinaryRelevance().fit(frame, labels), m.as_dataset(frame, backwards)
    with pytest.warns(UserWarning, match="follow the model's label_names"):
        predictions, scores = model.predict(test), model.predict_proba(test)
    same(predictions, model.predict(frame))
    expected = m.evaluate(labels, model.predict(frame), model.predict_proba(frame)).metrics
    found = m.evaluate(test, predictions, scores).metrics
    for key in ("hamming", "macro_f1", "macro_auc"):
        assert found[key] == pytest.approx(expected[key])
    assert m.psi_scorer(model, frame, backwards) == pytest.approx(-expected["psi"])
