"""Measure, split and score. None of these imports scikit-learn."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mlimb_cli.api.arrays import (
    as_dataset,
    checked_weights,
    label_array,
    label_cells,
    names_of,
    seed_of,
)
from mlimb_cli.core import host
from mlimb_cli.core.matrices import Array, Matrix, csr, dense, is_sparse, placed
from mlimb_cli.data.alignment import has_open_labels, joint_labels
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.labels import UNKNOWN, Labels
from mlimb_cli.errors import InputError, MlimbError, UsageError
from mlimb_cli.evaluation.metric_keys import EMPTY_LABELS
from mlimb_cli.measures import summary

if TYPE_CHECKING:
    from mlimb_cli.evaluation.folds import Divider
    from mlimb_cli.evaluation.metrics import Evaluation

__all__ = [
    "Dataset",
    "MlimbError",
    "as_dataset",
    "evaluate",
    "measure",
    "psi_score",
    "stratified_split",
]


def labelled(Y: Any) -> Dataset:
    """A data set as it is, or a label matrix as a data set without features."""
    return Y if isinstance(Y, Dataset) else as_dataset(np.empty((len(label_cells(Y)), 0)), Y)


def measure(data: Any) -> summary.Measures:
    """The figures of `mlimb measure`, as a named tuple. Undefined ones are NaN.

    Parameters
    ----------
    data : A Dataset or a label matrix.

    Examples
    --------
    >>> measure([[1, 0], [1, 0], [1, 1]]).mean_ir
    2.0
    """
    return summary.measure(labelled(data))


def divider_for(data: Dataset, groups: Any, seed: int) -> "Divider":
    from mlimb_cli.data.groups import group_numbers
    from mlimb_cli.evaluation.folds import Divider, Splitting

    if groups is not None and len(groups := group_numbers(np.asarray(groups))) != len(data):
        raise InputError(f"there are {len(data):,} rows, but {len(groups):,} entries in groups")
    with host.serial_blas:
        return Divider(data, Splitting(seed=seed), groups=groups)


def check_shares(shares: Sequence[float]) -> None:
    if len(shares) < 2 or min(shares) <= 0:
        raise UsageError("there must be at least two parts, each with a share above 0")


def stratified_split(
    Y: Any, shares: Sequence[float] = (0.8, 0.2), *, groups: Any = None, random_state: Any = 0
) -> list[Array]:
    """Each part's row numbers, with each label's positives spread in proportion.

    Parameters
    ----------
    Y : A label matrix, or a Dataset, whose rows with equal features then stay together.
    shares : The parts' sizes, in any unit.
    groups : A value for each row. Rows with equal values stay together.
    random_state : A seed or a NumPy generator.

    Examples
    --------
    >>> Y = np.array([[1, 0]] * 8 + [[0, 1]] * 4)
    >>> train, test = stratified_split(Y, [0.75, 0.25])
    >>> Y[test].sum(axis=0).tolist()
    [2, 1]
    """
    check_shares(shares)
    part = divider_for(labelled(Y), groups, seed_of(random_state)).parts(shares)
    return [np.flatnonzero(part == k) for k in range(len(shares))]


def evaluate(
    Y: Any, predictions: Any, scores: Any = None, *, empty_labels: str = "skip"
) -> "Evaluation":
    """The `metrics` and `per_label` of `mlimb evaluate`.

    Parameters
    ----------
    Y : The truth: a Dataset or a label matrix. Unknown cells are not scored.
    predictions : 0 or 1 for each row and label. A data frame is matched by its columns' names.
    scores : Likewise, higher for positive. Without them, the ranking metrics are NaN.
    empty_labels : "skip", "zero" or "one", as the command's option.

    Examples
    --------
    >>> evaluate([[1, 0], [0, 1]], [[1, 0], [1, 1]]).metrics["hamming"]
    0.25
    """
    from mlimb_cli.evaluation import metrics

    if empty_labels not in EMPTY_LABELS:
        raise UsageError(f"empty_labels must be one of {', '.join(EMPTY_LABELS)}")
    names, y, decisions, columns = _compared(Y, predictions)
    if scores is not None:
        values = csr(scores) if is_sparse(decisions) else np.asarray(label_array(scores), float)
        if values.shape != (len(y), len(columns)) or (values != values).sum():
            raise InputError("the scores must have a number for each prediction")
        if names_of(scores) and names_of(scores) != names_of(predictions):
            columns = _label_places(labelled(Y), scores)[2]
        scores = placed(values, columns, y.width)
    return metrics.evaluate(y, decisions, scores, names, empty_labels)


def _label_places(data: Dataset, table: Any) -> tuple[list[str], Labels, Array]:
    """As `joint_labels`: by name if both sides have names, and else by position."""
    names = names_of(table)
    if names and set(names) & set(data.label_names):
        return joint_labels(data, tuple(names), exact=True, open_labels=has_open_labels(data))
    return data.label_names, data.labels, np.arange(data.labels.width)


def _compared(Y: Any, predictions: Any) -> tuple[list[str], Labels, Matrix, Array]:
    """All labels' names, true cells and decisions, and the place of each predicted label."""
    names, y, columns = _label_places(labelled(Y), predictions)
    if hasattr(predictions, "tocsr") and np.isin(predictions.tocsr().data, (0, 1)).all():
        decisions = csr(predictions, dtype=bool)
    else:
        cells = label_array(predictions)
        if cells.dtype.kind in "iuf" and ((cells != cells) | (cells == UNKNOWN)).any():
            raise InputError("the predictions hold NaN or -1", "Give 0 or 1 for every cell.")
        decisions = label_cells(cells) == 1
    if decisions.shape != (len(y), len(columns)):
        raise InputError(f"the predictions must have the labels' shape, {(len(y), len(columns))}")
    return names, y, placed(decisions, columns, y.width), columns


def psi_score(Y: Any, predictions: Any, *, sample_weight: Any = None) -> float:
    """The largest gap between a label's false negative and false positive rates.

    Parameters
    ----------
    Y, predictions : As in `evaluate`.
    sample_weight : A weight for each row, for the two rates.

    Examples
    --------
    >>> psi_score([[1], [1], [0], [0]], [[1], [0], [0], [0]])
    0.5
    """
    from mlimb_cli.evaluation.metrics import psi

    _, y, decisions, _ = _compared(Y, predictions)
    weights = checked_weights(sample_weight, len(y))
    return psi(y.cells(), dense(decisions), np.ones(len(y)) if weights is None else weights)
