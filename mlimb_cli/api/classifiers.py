"""The classifiers as scikit-learn estimators."""

import os
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mlimb_cli import parallel
from mlimb_cli.api.arrays import as_dataset, is_frame, label_array, seed_of
from mlimb_cli.api.estimator import Estimator, parameters
from mlimb_cli.api.predictor import Predictor
from mlimb_cli.dataset import Dataset
from mlimb_cli.errors import InputError
from mlimb_cli.matrices import Array
from mlimb_cli.models.model import train
from mlimb_cli.models.summary import training_summary
from mlimb_cli.recipe import recipe

__all__ = [
    "CLR",
    "DMBRC",
    "HOMER",
    "IBLR",
    "BinaryRelevance",
    "Classifier",
    "ClassifierChain",
    "LabelPowerset",
    "MLkNN",
    "RAkEL",
]


def _two_codes(y: Any) -> Array:
    """Like scikit-learn, take any two whole numbers for negative and positive."""
    cells = label_array(y)
    codes = np.unique(cells) if cells.dtype.kind in "iuf" else np.empty(0)
    recoded = len(codes) == 2 and codes[0] >= 0 and not (codes % 1).any()
    return codes.astype(np.int64) if recoded else np.arange(2)


class _Classifier(ClassifierMixin, Estimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        tags.classifier_tags.multi_label, tags.classifier_tags.multi_class = True, False
        return tags

    def _validated(self, X: Any, reset: bool) -> Any:
        if isinstance(X, Dataset):
            return X
        if is_frame(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """`X` may also be a Dataset, which brings its labels. Sets `model_` and `per_label_`."""
        chosen = recipe(self._spec(), self._flags())
        if y is None and not isinstance(X, Dataset):
            raise InputError("fit requires y to be passed, but the target y is None")
        self._codes = _two_codes(y)
        if self._codes[1] > 1:
            y = label_array(y) == self._codes[1]
        data = as_dataset(self._validated(X, True), y, nominal=self.nominal, weights=sample_weight)
        with parallel.limit(self.n_jobs):
            model, outcomes = train(data, chosen, seed_of(self.random_state))
        self.model_, self._named = Predictor(model), is_frame(X) or isinstance(X, Dataset)
        self.per_label_ = training_summary(data, model, outcomes)["per_label"]
        self.classes_ = np.arange(len(model.labels))
        return self

    def _predictor(self, X: Any) -> tuple[Predictor, Any]:
        check_is_fitted(self)
        X = self._validated(X, False)
        # Columns without names, now or when fitting, can only be matched by position.
        if is_frame(X) and not set(map(str, X.columns)) >= set(self.model_.feature_names):
            named = self._named and all(isinstance(name, str) for name in X.columns)
            X = X if named else X.to_numpy(float)
        return self.model_, X

    def predict(self, X: Any) -> Array:
        """0 or 1 for each row and label."""
        predictor, X = self._predictor(X)
        with parallel.limit(self.n_jobs):
            return self._codes[predictor.predict(X)]

    def predict_proba(self, X: Any) -> Array:
        """Scores from 0 to 1. For DMBRC, CLR and RAkEL they rank rows but are no probabilities."""
        predictor, X = self._predictor(X)
        with parallel.limit(self.n_jobs):
            return predictor.predict_proba(X)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file that the commands and `load_model` read."""
        check_is_fitted(self)
        self.model_.save(path)


@parameters
class Classifier(_Classifier):
    """Any SPEC, with or without resamplers: `Classifier("mlsmote+br:base=tree")`."""

    method: str = "dmbrc"

    def _spec(self) -> str:
        return self.method


@parameters
class _WithTrees(_Classifier):
    _: KW_ONLY
    scale: bool | None = None
    min_leaf: int | None = None
    max_features: str | None = None


@parameters
class DMBRC(_WithTrees):
    """The minimax classifier: equal false negative and false positive rates for each label."""

    spec = "dmbrc"
    _: KW_ONLY
    partition: str | None = None
    profiles: int | None = None
    cost_fn: float | None = None
    cost_fp: float | None = None
    prior_box: tuple[float, float] | None = None


@parameters
class _OnABase(_WithTrees):
    _: KW_ONLY
    base: str | None = None
    class_weight: str | None = None
    penalty: str | None = None
    strength: float | None = None
    prune: bool | None = None


@parameters
class BinaryRelevance(_OnABase):
    """One model for each label."""

    spec = "br"
    _: KW_ONLY
    threshold: float | str | None = None


@parameters
class _ByNeighbours(_Classifier):
    _: KW_ONLY
    neighbors: int | None = None
    scale: bool | None = None


@parameters
class MLkNN(_ByNeighbours):
    """Bayes' rule on the neighbours' labels."""

    spec = "mlknn"
    _: KW_ONLY
    count_self: bool | None = None


class IBLR(_ByNeighbours):
    """Logistic regression on the neighbours' labels."""

    spec = "iblr"


class CLR(_OnABase):
    """Calibrated label ranking: one model for each pair of labels."""

    spec = "clr"


@parameters
class RAkEL(_OnABase):
    """Label powerset on random subsets of the labels."""

    spec = "rakel"
    _: KW_ONLY
    subset_size: int | None = None
    subsets: int | None = None


@parameters
class HOMER(_OnABase):
    """Binary relevance down a balanced tree of labels."""

    spec = "homer"
    _: KW_ONLY
    clusters: int | None = None


class ClassifierChain(_OnABase):
    """Each label's model also sees the earlier labels."""

    spec = "cc"


class LabelPowerset(_OnABase):
    """One class for each labelset."""

    spec = "lp"
