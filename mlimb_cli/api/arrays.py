"""Arrays, sparse matrices and data frames as data sets. Input is validated here, once."""

import numbers
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mlimb_cli.api import frames, recall
from mlimb_cli.api.frames import column_names, is_frame, is_pandas
from mlimb_cli.core import limits
from mlimb_cli.core.matrices import Array, Matrix, csr, is_sparse
from mlimb_cli.data.dataset import Dataset, MemorySource
from mlimb_cli.data.labels import UNKNOWN, Labels
from mlimb_cli.data.schema import Attribute, Schema, label_attribute
from mlimb_cli.data.screening import screened
from mlimb_cli.errors import InputError


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(1 << 31))
    return int(np.random.default_rng(random_state).integers(1 << 31))


def label_array(y: Any) -> Array:
    with suppress(ValueError, TypeError):
        if is_pandas(y):
            return y.astype("Float64").to_numpy(float, na_value=np.nan)
        if is_frame(y):
            return np.column_stack([np.array(c.to_pylist(), float) for c in frames.as_table(y)])
        y = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
        return y.astype(float) if y.dtype == object else y
    return np.asarray(y, object)


def label_cells(y: Any) -> Array:
    """1, 0, or UNKNOWN for -1 and NaN."""
    y = label_array(y)
    if y.ndim != 2 or not y.shape[1] or y.dtype.kind not in "biuf":
        raise InputError(
            f"Unknown label type: y should be a 2d array with a column of two classes for each "
            f"label, but has the shape {y.shape} and the type {y.dtype}",
            "For lists of tags, see scikit-learn's MultiLabelBinarizer.",
        )
    positive, negative, unknown = y == 1, y == 0, (y == UNKNOWN) | (y != y)
    if not (valid := positive | negative | unknown).all():
        raise InputError(
            f"Unknown label type: y holds {y[~valid][0]}", "Use 0, 1, and -1 or NaN for unknown."
        )
    if positive.any() and not negative.any() and (y == UNKNOWN).any():
        raise InputError("y holds 1 and -1 but no 0, and -1 means unknown", "Pass y > 0.")
    return positive.view(np.int8) - unknown.view(np.int8)


def names_of(y: Any) -> list[str] | None:
    """The labels that a data frame, or a model's predictions, say that their columns are."""
    if is_frame(y):
        names = column_names(y)
        return names if all(isinstance(name, str) for name in names) else None
    return getattr(y, "label_names", None)


def matrix_of(x: Any) -> Matrix:
    """Floats, without changing the caller's array."""
    if hasattr(x, "tocsr"):
        x = csr(x, dtype=float, copy=True)
        x.sum_duplicates()
        x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    else:
        try:
            x = np.asarray(x, float)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"X must hold numbers: {error}", "For text, pass a data frame."
            ) from None
    if x.ndim != 2:
        raise InputError(f"X must have two dimensions, but has the shape {x.shape}")
    return x


def _array_features(x: Any, nominal: Sequence[int]) -> Dataset:
    whole = getattr(x, "dtype", np.dtype(float)).kind in "biu"
    x = matrix_of(x)
    attributes = [Attribute(f"x{j}", "integer" if whole else "numeric") for j in range(x.shape[1])]
    by_column = x.tocsc() if is_sparse(x) and len(nominal) else x
    for j in nominal:
        if j not in range(-x.shape[1], x.shape[1]):
            raise InputError(f"nominal names the column {j!r}, but X has {x.shape[1]:,} columns")
        codes = by_column[:, [j]].data if is_sparse(x) else x[:, j]
        codes = codes[~np.isnan(codes)]
        if ((codes < 0) | (codes % 1 > 0) | (codes > limits.ATTRIBUTES)).any():
            raise InputError(f"the nominal column {j} must hold codes 0, 1, 2 and so on, or NaN")
        values = tuple(map(str, range(max(2, int(codes.max(initial=0)) + 1))))
        attributes[j] = Attribute(attributes[j].name, "nominal", values)
    source = MemorySource(x)
    source.declared = False
    return Dataset(
        "X", Schema("data", tuple(attributes), ()), Labels.unknown_everywhere(x.shape[0], 0), source
    )


def checked_weights(weights: Any, rows: int) -> Array | None:
    if weights is None:
        return None
    weights = np.asarray(weights, float)
    if weights.shape != (rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError(f"the weights must be {rows:,} finite numbers from 0 up")
    return weights


def as_dataset(
    X: Any,
    Y: Any = None,
    *,
    nominal: Sequence[Any] | None = None,
    weights: Any = None,
    feature_names: Sequence[str] | None = None,
    label_names: Sequence[str] | None = None,
    keep: Sequence[str] = (),
    text: Sequence[str] = (),
) -> Dataset:
    """A data set from features and labels in memory.

    Parameters
    ----------
    X : An array, a sparse matrix, a data frame, a dict of columns or a list of texts. A missing
        value is NaN.
    Y : Rows by labels: 0, 1, and -1 or NaN for unknown.
    nominal : The columns of an array that hold category codes. A data frame's types say it.
    weights : A weight from 0 up for each row.
    feature_names, label_names : By default a data frame's own, or else x0, x1 and y0, y1.
    keep : Columns of a data frame to use, though they look like identifiers or giveaways.
    text : Columns of a data frame that are free text, though they look like none.

    Examples
    --------
    >>> as_dataset([[0.5, 2], [1.5, 0]], [[1], [0]], nominal=[1], label_names=["late"])
    <Dataset 'X': 2 rows, 2 features, 1 labels>
    """
    if isinstance(X, Dataset):
        if Y is not None or weights is not None:
            raise InputError("a Dataset brings its own labels and weights", "Pass its X instead.")
        return X
    nominal = [] if nominal is None else list(nominal)
    if frames.is_list_of_texts(X):
        X, text = {frames.TEXT: X}, [frames.TEXT]
    if is_frame(X):
        data = frames.frame_features(X, nominal, keep, text)
    else:
        data = _array_features(X, nominal)
    cells = np.zeros((len(data), 0), np.int8) if Y is None else label_cells(Y)
    if len(cells) != len(data):
        raise InputError(f"X has {len(data):,} rows, but y has {len(cells):,}")

    attributes = data.schema.attributes
    if feature_names is not None:
        if len(feature_names) != len(attributes):
            raise InputError(
                f"X has {len(attributes):,} features, but {len(feature_names):,} names"
            )
        attributes = tuple(
            a._replace(name=n) for a, n in zip(attributes, feature_names, strict=True)
        )
    if label_names is None:
        label_names = names_of(Y) or [f"y{j}" for j in range(cells.shape[1])]
    everything = (*attributes, *map(label_attribute, label_names))
    names = {attribute.name for attribute in everything}
    if len(names) != len(attributes) + cells.shape[1] or len(label_names) != cells.shape[1]:
        raise InputError(
            "every feature and label needs a name of its own", "Is a label among the features?"
        )
    labels = tuple(range(len(attributes), len(everything)))
    data = replace(
        data,
        schema=replace(data.schema, attributes=everything, labels=labels),
        labels=Labels.from_cells(cells),
        weights=checked_weights(weights, len(data)),
    )
    if is_frame(X) and names_of(X):  # Without names, a model must take every column.
        data = screened(data)
    if data.provenance.added is None:
        data = replace(data, provenance=recall.recalled(data))
    return data


def _like(original: Any, values: Matrix) -> Any:
    if hasattr(original, "tocsr"):
        return type(original)(csr(values).astype(original.dtype))
    return values.astype(np.asarray(original).dtype)


def features_like(x: Any, data: Dataset, given: Dataset) -> Any:
    """The features of the resampled `data`, in the type of `x`, from which `given` was made."""
    if frames.is_list_of_texts(x):
        texts = np.array(x, object)[data.source_rows()]
        return texts if isinstance(x, np.ndarray) else type(x)(texts.tolist())
    if is_frame(x):
        return frames.frame_like(x, data, given.source)
    if hasattr(x, "tocsr"):
        return _like(x, data.X)
    # Input rows come from the input, since a float cannot hold every integer.
    out = np.asarray(x)[data.source_rows()]
    if data.made_at is not None:
        out[data.made_at >= 0] = data.features(data.made_at >= 0)
    return out


def labels_like(y: Any, data: Dataset) -> Any:
    cells = data.Y
    if data.labels.unknown is not None and not (label_array(y) == UNKNOWN).any():
        cells = np.where(cells == UNKNOWN, np.nan, cells)
    if is_pandas(y):
        return type(y)(cells, columns=y.columns, copy=True).astype(y.dtypes)
    if is_frame(y):
        return frames.table_like(y, dict(zip(column_names(y), cells.T.copy(), strict=True)))
    return _like(y, cells)
