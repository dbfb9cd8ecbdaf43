"""The classifiers as scikit-learn estimators."""

import os
import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mlimb_cli.api.arrays import label_array, names_of, seed_of
from mlimb_cli.api.estimator import Estimator, Parameter, runs, runs_any
from mlimb_cli.api.frames import is_frame, is_list_of_texts, is_pandas
from mlimb_cli.api.predictor import Predictor
from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import Array
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.groups import with_groups
from mlimb_cli.errors import InputError
from mlimb_cli.evaluation.engine import tuned
from mlimb_cli.features.encoder import with_embedding
from mlimb_cli.recipes.specs import recipe
from mlimb_cli.training.description import floor_notes
from mlimb_cli.training.fitting import train
from mlimb_cli.training.overview import training_summary

__all__ = [
    "CLR",
    "COCOA",
    "DMBRC",
    "ECC",
    "ECCRU3",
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
    _own_parameters = (
        Parameter(
            "embed", None, "A sentence encoder for the texts: a Hugging Face name or a folder."
        ),
    )
    embed: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        tags.classifier_tags.multi_label, tags.classifier_tags.multi_class = True, False
        return tags

    def _validated(self, X: Any, reset: bool) -> Any:
        if is_pandas(X) and (reset or hasattr(self, "feature_names_in_") or not names_of(X)):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if isinstance(X, Dataset) or is_frame(X) or is_list_of_texts(X):
            if reset:
                self.__dict__.pop("feature_names_in_", None)
            return X
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train. Sets `model_`, a `Predictor`, and `per_label_`, as in `mlimb train`'s JSON.

        Parameters
        ----------
        X : An array, a sparse matrix, a data frame, a list of texts, or a Dataset with labels.
        y : Rows by labels: 0, 1, and -1 or NaN for unknown.
        sample_weight : A weight from 0 up for each row. Only their ratios count.
        groups : A value for each row, such as its patient. Equal ones are held out together.
        """
        chosen = recipe(self._spec(), self._flags())
        if y is None and not isinstance(X, Dataset):
            raise InputError("fit requires y to be passed, but the target y is None")
        self._codes = _two_codes(y)
        if self._codes[1] > 1:
            y = label_array(y) == self._codes[1]
        X = self._validated(X, True)
        data = self._dataset(X, y, sample_weight)
        if groups is not None:
            data = with_groups(data, np.asarray(groups))
        with parallel.limit(self.n_jobs):
            if self.embed is not None:
                data = with_embedding(data, os.fspath(self.embed))
            seed = seed_of(self.random_state)
            trained = train(data, tuned(data, chosen, seed), seed)
        for note in (
            *(data.notes if is_frame(X) else ()),
            *trained.notes,
            *floor_notes(trained.model),
        ):
            warnings.warn(note, stacklevel=2)

        self.model_ = Predictor(trained.model)
        self.per_label_ = training_summary(data, trained)["per_label"]
        self._named = isinstance(X, Dataset) or bool(data.texts or (is_frame(X) and names_of(X)))
        if isinstance(X, Dataset) or not is_pandas(X):
            self.n_features_in_ = len(self.model_.feature_names)
        # Where the model's features are, among the columns of an array like this frame.
        names = list(map(str, X.columns)) if is_pandas(X) else self.model_.feature_names
        self._columns = None
        if len(names) > len(self.model_.feature_names):
            self._columns = [names.index(name) for name in self.model_.feature_names]
        # scikit-learn would take one or two plain classes for those of a single binary target.
        count = data.labels.width
        self.classes_ = np.arange(count) if count > 2 else np.tile([0, 1], (count, 1))
        return self

    def _predictor(self, X: Any) -> tuple[Predictor, Any]:
        check_is_fitted(self)
        X = self._validated(X, False)
        # Columns without names, now or when fitting, can only be matched by position.
        if is_pandas(X) and not set(map(str, X.columns)) >= set(self.model_.feature_names):
            X = X if self._named and names_of(X) else X.to_numpy(float)
        elif is_frame(X) and not is_pandas(X) and not self._named:
            X = label_array(X)
        if (
            self._columns
            and not isinstance(X, Dataset)
            and not is_frame(X)
            and not is_list_of_texts(X)
        ):
            X = X[:, self._columns]
        return self.model_, X

    def predict(self, X: Any) -> Array:
        """0 or 1 for each row and label."""
        predictor, X = self._predictor(X)
        with parallel.limit(self.n_jobs):
            decisions = predictor.predict(X)
        return self._codes[decisions] if self._codes[1] > 1 else decisions

    def predict_proba(self, X: Any) -> Array:
        """Scores from 0 to 1. For DMBRC, CLR and RAkEL they rank rows but are no probabilities."""
        predictor, X = self._predictor(X)
        with parallel.limit(self.n_jobs):
            return predictor.predict_proba(X)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file that the commands and `load_model` read."""
        check_is_fitted(self)
        self.model_.save(path)


@runs_any("dmbrc", "Resamplers and a model joined by +, each with its options.")
class Classifier(_Classifier):
    """Any SPEC, with or without resamplers, which then see only the rows given to `fit`.

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [7], [8], [9], [10]]
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 4
    >>> Classifier("ml-ros+br:base=tree").fit(X, Y).predict([[1.5], [8.5]]).tolist()
    [[1, 0], [0, 1]]
    """


@runs("dmbrc")
class DMBRC(_Classifier):
    """The discrete minimax binary relevance classifier (Madrigal et al. 2024).

    It gives each label equal false negative and false positive rates, so its risk hardly depends
    on how common the label is later.

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [7], [8], [9], [10]]
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 4
    >>> DMBRC(cost_fn=2).fit(X, Y).predict([[1.5], [8.5]]).tolist()
    [[1, 0], [0, 1]]
    """


@runs("br")
class BinaryRelevance(_Classifier):
    """One model for each label.

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [7], [8], [9], [10]]
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 4
    >>> BinaryRelevance(class_weight="balanced").fit(X, Y).predict([[1.5], [8.5]]).tolist()
    [[1, 0], [0, 1]]
    """


@runs("mlknn")
class MLkNN(_Classifier):
    """Bayes' rule on the number of neighbours with each label (Zhang and Zhou 2007).

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [7], [8], [9], [10]]
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 4
    >>> MLkNN(neighbors=3).fit(X, Y).predict([[1.5], [8.5]]).tolist()
    [[1, 0], [0, 1]]
    """


@runs("iblr")
class IBLR(_Classifier):
    """Logistic regression on the neighbours' labels (Cheng and Huellermeier 2009).

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [7], [8], [9], [10]]
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 4
    >>> IBLR(neighbors=3).fit(X, Y).predict([[1.5], [8.5]]).tolist()
    [[1, 0], [0, 1]]
    """


@runs("clr")
class CLR(_Classifier):
    """Calibrated label ranking (Fuernkranz et al. 2008): one model for each pair of labels.

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [7], [8], [9], [10]]
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 4
    >>> CLR().fit(X, Y).predict([[1.5], [8.5]]).tolist()
    [[1, 0], [0, 1]]
    """


@runs("rakel")
class RAkEL(_Classifier):
    """Label powerset on random subsets of the labels (Tsoumakas et al. 2011).

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [7], [8], [9], [10]]
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 4
    >>> RAkEL(subset_size=2).fit(X, Y).predict([[1.5], [8.5]]).tolist()
    [[1, 0], [0, 1]]
    """


@runs("homer")
class HOMER(_Classifier):
    """Binary relevance down a balanced tree of labels (Tsoumakas et al. 2008).

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [7], [8], [9], [10]]
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 4
    >>> HOMER(clusters=2).fit(X, Y).predict([[1.5], [8.5]]).tolist()
    [[1, 0], [0, 1]]
    """


@runs("cc")
class ClassifierChain(_Classifier):
    """Each label's model also sees the earlier labels (Read et al. 2011).

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [7], [8], [9], [10]]
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 4
    >>> ClassifierChain().fit(X, Y).predict([[1.5], [8.5]]).tolist()
    [[1, 0], [0, 1]]
    """


@runs("cocoa")
class COCOA(_Classifier):
    """Undersampled models that couple each label with others (Zhang, Li and Liu 2015).

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [7], [8], [9], [10]]
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 4
    >>> COCOA().fit(X, Y).predict([[0.5], [9.5]]).tolist()
    [[1, 0], [0, 1]]
    """


@runs("ecc")
class ECC(_Classifier):
    """The mean of chains in random orders, each on a bootstrap sample (Read et al. 2011).

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [7], [8], [9], [10]]
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 4
    >>> ECC().fit(X, Y).predict([[0.5], [9.5]]).tolist()
    [[1, 0], [0, 1]]
    """


@runs("eccru3")
class ECCRU3(_Classifier):
    """Chains with undersampled links, and more links for rare labels (Liu and Tsoumakas 2018).

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [7], [8], [9], [10]]
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 4
    >>> ECCRU3().fit(X, Y).predict([[0.5], [9.5]]).tolist()
    [[1, 0], [0, 1]]
    """


@runs("lp")
class LabelPowerset(_Classifier):
    """One class for each labelset of the training rows.

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [7], [8], [9], [10]]
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 4
    >>> LabelPowerset(base="tree").fit(X, Y).predict([[1.5], [8.5]]).tolist()
    [[1, 0], [0, 1]]
    """
