"""A trained model, for use without scikit-learn."""

import os
from typing import Any

import numpy as np

from mlimb_cli.api.arrays import as_dataset, is_frame, matrix_of, positions
from mlimb_cli.core.matrices import Array, mapped
from mlimb_cli.data.alignment import Alignment
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import InputError
from mlimb_cli.formats.streams import open_output
from mlimb_cli.training.model import Model
from mlimb_cli.training.model_file import read_model, write_model

__all__ = ["Predictor", "load_model"]


class Predictor:
    """A trained model, from `load_model` or a classifier's `model_`. It needs no scikit-learn.

    A Dataset or a data frame is matched to the model by name, and an array by position. The
    columns of a result follow `label_names`, or the order of a Dataset that has the same labels.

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
        self.feature_names = [attribute.name for attribute in model.features]
        self.label_names = list(model.labels)

    def _predicted(self, X: Any) -> tuple[Array, Array]:
        if isinstance(X, Dataset) or is_frame(X):
            data = as_dataset(X)
            x = Alignment(self._model.features, data).features(slice(None), data.X)
            decisions, scores = self._model.predict(x)
            # In the order of the data set's own Y, which is what they will be compared with.
            names = (
                data.label_names
                if set(data.label_names) == set(self.label_names)
                else self.label_names
            )
            order = positions(names, self.label_names)
            return decisions[:, order], scores[:, order]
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

    def predict(self, X: Any) -> Array:
        """0 or 1 for each row and label."""
        return self._predicted(X)[0].astype(np.int64)

    def predict_proba(self, X: Any) -> Array:
        """Scores from 0 to 1. For DMBRC, CLR and RAkEL they rank rows but are no probabilities."""
        # Never quite 0 or 1, so that a log loss is finite.
        return self._predicted(X)[1].clip(1e-12, 1 - 1e-12)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, as `mlimb train` does."""
        with open_output(os.fspath(path)) as file:
            write_model(self._model, file)


def load_model(path: str | os.PathLike[str]) -> Predictor:
    """Open a model file of any release. It holds no pickle, so that runs no code.

    Parameters
    ----------
    path : A file that `mlimb train` or a classifier's `save` wrote.

    Examples
    --------
    >>> from mlimb_cli import BinaryRelevance
    >>> fitted = BinaryRelevance().fit([[0], [1], [8], [9]], [[0], [0], [1], [1]])
    >>> fitted.save("tiny.mlimb")
    >>> load_model("tiny.mlimb").label_names
    ['y0']
    """
    return Predictor(read_model(os.fspath(path)))
