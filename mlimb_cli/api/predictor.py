"""A trained model, for use without scikit-learn."""

import os
import warnings
from typing import Any

import numpy as np

from mlimb_cli.api.arrays import matrix_of
from mlimb_cli.api.frames import frame_features, is_frame, is_list_of_texts
from mlimb_cli.core.matrices import Array, Matrix, is_sparse, mapped
from mlimb_cli.data.conventions import Precedent
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import InputError, UsageError, listed
from mlimb_cli.formats.streams import open_output
from mlimb_cli.recipes.methods import DECISION_OPTIONS
from mlimb_cli.recipes.specs import parsed_options
from mlimb_cli.training.adjusting import adjusted
from mlimb_cli.training.description import floor_notes, label_figures
from mlimb_cli.training.model import Model
from mlimb_cli.training.model_file import read_model, write_model
from mlimb_cli.training.prediction import Prediction

__all__ = ["Predictor", "load_model"]


class Labelled(np.ndarray):
    """Predictions that know their columns' labels. Anything computed from them is a plain array."""

    label_names: list[str] | None = None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)


class Predictor:
    """A trained model, from `load_model` or a classifier's `model_`. It needs no scikit-learn.

    A Dataset or a data frame is matched to the model by name, and an array by position. The
    columns of a result follow `label_names`, and `evaluate` matches them to its labels by name.
    With very many labels, results are sparse.

    Attributes
    ----------
    method : The SPEC that it was trained with.
    feature_names, label_names : What it takes and what it gives.

    Examples
    --------
    >>> from mlimb_cli import BinaryRelevance
    >>> fitted = BinaryRelevance().fit([[0], [1], [8], [9]], [[0], [0], [1], [1]])
    >>> fitted.model_.predict([[7]]).tolist()
    [[1]]
    """

    def __init__(self, model: Model) -> None:
        self._model = model
        self.method = model.method
        self.feature_names = [attribute.name for attribute in model.learnt_attributes]
        self.label_names = list(model.labels)

    @property
    def precedent(self) -> Precedent:
        """How its training data was read, for `load(like=...)`."""
        return self._model.precedent

    def _by_name(self, X: Any) -> tuple[Array, Array]:
        if not isinstance(X, Dataset):
            data = frame_features(X, like=self.precedent)
        elif X.source.format in ("csv", "tsv", "jsonl", "parquet"):
            from mlimb_cli.formats.tables.source import as_read_by

            data = as_read_by(self.precedent, X)
        else:
            data = X
        prediction = Prediction(self._model, data)
        found = prediction.whole(len(data))
        for fault in prediction.faults:
            warnings.warn(fault, stacklevel=4)
        return found

    def _predicted(self, X: Any) -> tuple[Array, Array]:
        texts = self._model.texts
        if texts and len(self.feature_names) == 1 and is_list_of_texts(X):
            X = {texts.names[0]: X}
        if isinstance(X, Dataset) or is_frame(X):
            return self._by_name(X)
        if texts:
            raise InputError(
                f"the model reads text from {listed(texts.names)}, which an array does not have",
                "Pass a Dataset or a data frame.",
            )
        x = matrix_of(X)
        if x.shape[1] != len(self.feature_names):
            raise InputError(
                f"X has {x.shape[1]:,} features, but the model expects {len(self.feature_names):,}",
                "Pass a Dataset or a data frame to match them by name.",
            )
        counts = np.array([len(attribute.values) for attribute in self._model.features])

        def seen(values: Array, columns: Any) -> Array:
            known = (values >= 0) & (values < counts[columns]) & (values == np.floor(values))
            return np.where(known | (counts[columns] == 0), values, np.nan)

        return self._model.predict(mapped(x, seen) if counts.any() else x)

    def labelled(self, values: Matrix, X: Any) -> Matrix:
        """With the names of their columns, where those could differ from the truth's."""
        if isinstance(X, Dataset) and X.labels.width and X.label_names != self.label_names:
            warnings.warn(
                "predictions follow the model's label_names, which differ from this data set's; "
                "mlimb's evaluate matches them by name, and load(like=model) gives a Y that fits",
                stacklevel=3,
            )
        elif not is_frame(X):
            return values
        named = values if is_sparse(values) else values.view(Labelled)
        named.label_names = self.label_names
        return named

    def predict(self, X: Any) -> Array:
        """0 or 1 for each row and label."""
        return self.labelled(self._predicted(X)[0].astype(np.int64), X)

    def predict_proba(self, X: Any) -> Array:
        """Scores from 0 to 1. For DMBRC, CLR and RAkEL they rank rows but are no probabilities."""
        # Never quite 0 or 1, so that a log loss is finite.
        scores = mapped(self._predicted(X)[1], lambda values, _: values.clip(1e-12, 1 - 1e-12))
        return self.labelled(scores, X)

    @property
    def per_label(self) -> list[dict[str, Any]]:
        """Each label's rule, cut and held-out rates, as in `mlimb info`'s JSON."""
        return list(label_figures(self._model))

    def adjust(self, **options: Any) -> "Predictor":
        """A copy that is cut by other rules, as `mlimb adjust` makes it.

        The options are `threshold`, `confidence`, `cost_fn`, `cost_fp` and `prior_box`. A rule or a
        cost may be a dict from labels to values, with the key None for all.
        """
        if unknown := options.keys() - set(DECISION_OPTIONS):
            raise UsageError(f"adjust does not take {listed(sorted(unknown))}")
        model = adjusted(self._model, parsed_options(options))
        for note in floor_notes(model):
            warnings.warn(note, stacklevel=2)
        return Predictor(model)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, as `mlimb train` does."""
        with open_output(os.fspath(path)) as file:
            write_model(self._model, file)


def load_model(
    path: str | os.PathLike[str], embed: str | os.PathLike[str] | None = None
) -> Predictor:
    """Open a model file of any release. It holds no pickle, so that runs no code.

    Parameters
    ----------
    path : A file that `mlimb train` or a classifier's `save` wrote.
    embed : Where its sentence encoder is, if not where it was in training.

    Examples
    --------
    >>> from mlimb_cli import BinaryRelevance
    >>> fitted = BinaryRelevance().fit([[0], [1], [8], [9]], [[0], [0], [1], [1]])
    >>> fitted.save("tiny.mlimb")
    >>> load_model("tiny.mlimb").label_names
    ['y0']
    """
    return Predictor(
        read_model(os.fspath(path)).with_encoder_at(None if embed is None else os.fspath(embed))
    )
