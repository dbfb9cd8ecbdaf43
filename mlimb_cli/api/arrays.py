"""Arrays, sparse matrices and data frames as data sets. Input is validated here, once."""

import numbers
import weakref
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from mlimb_cli.core import limits
from mlimb_cli.core.matrices import Array, Matrix, csr, digest, is_sparse, rows_holding
from mlimb_cli.data.dataset import Dataset, MemorySource
from mlimb_cli.data.labels import UNKNOWN, Labels
from mlimb_cli.data.provenance import Provenance
from mlimb_cli.data.schema import Attribute, Schema, label_attribute
from mlimb_cli.errors import InputError

# A pipeline hands a resampler's Y to the classifier and nothing else, yet DMBRC must know which
# rows are synthetic. So each Y that we return is remembered for as long as it lives unchanged.
_RETURNED: dict[int, tuple[str, Provenance]] = {}


def remember(y: Any, provenance: Provenance) -> None:
    if provenance.oversampled:
        _RETURNED[id(y)] = digest(label_cells(y)), provenance
        weakref.finalize(y, _RETURNED.pop, id(y), None)


def provenance_of(y: Any, cells: Array) -> Provenance:
    if id(y) in _RETURNED and _RETURNED[id(y)][0] == digest(cells):
        return _RETURNED[id(y)][1]
    return Provenance()


def is_frame(x: Any) -> bool:
    return hasattr(x, "iloc") and hasattr(x, "columns")


def positions(names: Sequence[Any], among: Sequence[Any]) -> list[int]:
    place = {name: j for j, name in enumerate(among)}
    return [place[name] for name in names]


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(1 << 31))
    return int(np.random.default_rng(random_state).integers(1 << 31))


def label_array(y: Any) -> Array:
    with suppress(ValueError, TypeError):
        if is_frame(y):
            return y.astype("Float64").to_numpy(float, na_value=np.nan)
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


def matrix_of(x: Any) -> Matrix:
    """Floats, without changing the caller's array."""
    if hasattr(x, "tocsr"):
        x = csr(x, dtype=float, copy=True)
        x.sum_duplicates()
        x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    else:
        x = np.asarray(x, float)
    if x.ndim != 2:
        raise InputError(f"X must have two dimensions, but has the shape {x.shape}")
    return x


def _array_source(x: Any, nominal: Sequence[int]) -> tuple[list[Attribute], MemorySource]:
    whole = getattr(x, "dtype", np.dtype(float)).kind in "biu"
    x = matrix_of(x)
    attributes = [Attribute(f"x{j}", "integer" if whole else "numeric") for j in range(x.shape[1])]
    by_column = x.tocsc() if is_sparse(x) and len(nominal) else x
    for j in nominal:
        codes = by_column[:, [j]].data if is_sparse(x) else x[:, j]
        codes = codes[~np.isnan(codes)]
        if ((codes < 0) | (codes % 1 > 0) | (codes > limits.ATTRIBUTES)).any():
            raise InputError(f"the nominal column {j} must hold codes 0, 1, 2 and so on, or NaN")
        values = tuple(map(str, range(max(2, int(codes.max(initial=0)) + 1))))
        attributes[j] = Attribute(attributes[j].name, "nominal", values)
    return attributes, MemorySource(x)


def _frame_source(x: Any, nominal: Sequence[int | str]) -> tuple[list[Attribute], MemorySource]:
    import pyarrow as pa

    from mlimb_cli.formats.tables.columns import side_by_side, typed_feature

    features = []
    for j, name in enumerate(x.columns):
        series = x.iloc[:, j]
        series = series.sparse.to_dense() if hasattr(series, "sparse") else series
        column = pa.table({"": pa.array(series)})[0].combine_chunks()
        chosen = (j in nominal or name in nominal) and not pa.types.is_dictionary(column.type)
        features.append(typed_feature(str(name), column.dictionary_encode() if chosen else column))
    texts = {j: f.values for j, f in enumerate(features) if f.attribute.kind == "string"}
    source = MemorySource(side_by_side(features, len(x)), texts)
    source.declared = False
    return [feature.attribute for feature in features], source


def as_dataset(
    X: Any,
    Y: Any = None,
    *,
    nominal: Sequence[Any] | None = None,
    weights: Any = None,
    feature_names: Sequence[str] | None = None,
    label_names: Sequence[str] | None = None,
) -> Dataset:
    """A data set from features and labels in memory.

    Parameters
    ----------
    X : An array, a sparse matrix or a data frame. A missing value is NaN.
    Y : Rows by labels: 0, 1, and -1 or NaN for unknown.
    nominal : The columns of an array that hold category codes. A data frame's types say it.
    weights : A weight from 0 up for each row.
    feature_names, label_names : By default a data frame's own, or else x0, x1 and y0, y1.

    Examples
    --------
    >>> as_dataset([[0.5, 2], [1.5, 0]], [[1], [0]], nominal=[1], label_names=["late"])
    <Dataset 'X': 2 rows, 2 features, 1 labels>
    """
    if isinstance(X, Dataset):
        if Y is not None or weights is not None:
            raise InputError("a Dataset brings its own labels and weights", "Pass its X instead.")
        return X
    attributes, source = (_frame_source if is_frame(X) else _array_source)(
        X, [] if nominal is None else list(nominal)
    )
    rows = source.matrix.shape[0]
    cells = np.zeros((rows, 0), np.int8) if Y is None else label_cells(Y)
    if len(cells) != rows:
        raise InputError(f"X has {rows:,} rows, but y has {len(cells):,}")
    if weights is not None:
        weights = np.asarray(weights, float)
        if weights.shape != (rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
            raise InputError(f"the weights must be {rows:,} finite numbers from 0 up")
    if feature_names is not None:
        attributes = [a._replace(name=n) for a, n in zip(attributes, feature_names, strict=True)]
    if label_names is None:
        named = is_frame(Y) and all(isinstance(name, str) for name in Y.columns)
        label_names = list(Y.columns) if named else [f"y{j}" for j in range(cells.shape[1])]
    everything = (*attributes, *map(label_attribute, label_names))
    if (
        len({a.name for a in everything}) != len(attributes) + cells.shape[1]
        or len(label_names) != cells.shape[1]
    ):
        raise InputError(
            "every feature and label needs a name of its own", "Is a label among the features?"
        )
    schema = Schema("data", everything, tuple(range(len(attributes), len(everything))))
    return Dataset("X", schema, Labels.from_cells(cells), source, weights, provenance_of(Y, cells))


def _frame_like(x: Any, data: Dataset) -> Any:
    import pandas as pd

    frame = x.iloc[data.source_rows()].reset_index(drop=True)
    if data.made_at is None:
        return frame
    new = data.made_at >= 0
    for j in data.schema.usable:
        attribute, values, column = (
            data.schema.feature_attributes[j],
            data.X[:, j],
            frame.iloc[:, j],
        )
        if attribute.kind == "nominal":
            column = x.iloc[rows_holding(values, data.source.matrix[:, j]), j].reset_index(
                drop=True
            )
        elif attribute.kind == "date":
            moments = pd.Series(pd.to_datetime(values, unit="ms", utc=True))
            column = column.mask(new, moments.dt.tz_convert(getattr(column.dtype, "tz", None)))
        else:
            made = pd.Series(values[new], np.flatnonzero(new)).astype(column.dtype)
            column = pd.concat([column[~new], made]).sort_index()
        frame.isetitem(j, column.astype(x.dtypes.iloc[j]))
    return frame


def _like(original: Any, values: Matrix) -> Any:
    if hasattr(original, "tocsr"):
        return type(original)(csr(values).astype(original.dtype))
    return values.astype(np.asarray(original).dtype)


def features_like(x: Any, data: Dataset) -> Any:
    """The features of a resampled data set, in the type that the input had."""
    if is_frame(x):
        return _frame_like(x, data)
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
    out = type(y)(cells, columns=y.columns).astype(y.dtypes) if is_frame(y) else _like(y, cells)
    remember(out, data.provenance)
    return out
