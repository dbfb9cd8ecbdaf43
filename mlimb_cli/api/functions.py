"""Load, save, measure, split and score. None of these imports scikit-learn."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mlimb_cli.api.arrays import as_dataset, is_frame, label_cells, remember, seed_of
from mlimb_cli.core.matrices import Array
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import InputError, MlimbError, UsageError
from mlimb_cli.formats.files import format_of, read_dataset, write_dataset
from mlimb_cli.formats.reading import Reading
from mlimb_cli.formats.streams import Outputs
from mlimb_cli.formats.writing import Writing
from mlimb_cli.measures import summary

if TYPE_CHECKING:
    from mlimb_cli.evaluation.metrics import Evaluation

__all__ = [
    "Dataset",
    "MlimbError",
    "as_dataset",
    "evaluate",
    "load",
    "measure",
    "psi_score",
    "save",
    "stratified_split",
]

_LISTS = ("label_names", "ignore", "missing", "nominal")


def load(path: str | os.PathLike[str], **options: Any) -> Dataset:
    """Read ARFF, CSV, Parquet or LibSVM. Features are parsed when `X` is first used.

    Parameters
    ----------
    path : The file. Its suffix decides the format.
    **options : The input options of the commands, with `_` for `-`: `labels=6`,
        `label_names=["tag_*"]`, `tags="topics"` and so on. See `mlimb measure --help`.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("plants.csv").write_text("size,pests\\n1.5,rust\\n2.5,rust|scab\\n")
    >>> data = load("plants.csv", tags="pests")
    >>> data.label_names, data.Y.tolist()
    (['rust', 'scab'], [[1, 0], [1, 1]])
    """
    options = {{"label_name": "label_names"}.get(name, name): v for name, v in options.items()}
    for name, value in options.items():
        if not hasattr(Reading, name):
            raise UsageError(f"there is no option {name!r}", "See help(load).")
        if name in _LISTS:
            options[name] = tuple(map(str, [value] if np.isscalar(value) else value))
        elif isinstance(value, os.PathLike):
            options[name] = os.fspath(value)
    data = read_dataset(os.fspath(path), Reading(**options))
    if data.provenance.oversampled:
        remember(data.Y, data.provenance)
    return data


def save(
    data: Dataset,
    path: str | os.PathLike[str],
    *,
    to: str | None = None,
    sparse: bool | None = None,
) -> list[str]:
    """Write a data set as `mlimb convert` does. Returns what the format could not hold.

    Parameters
    ----------
    data : What to write.
    path : Its suffix decides the format.
    to : The ARFF dialect, "mulan" or "meka". By default, that of the data's source.
    sparse : Whether ARFF rows are sparse. By default, as the features are stored.

    Examples
    --------
    >>> save(as_dataset([[0.5], [1.5]], [[1, 0], [0, 1]]), "tiny.arff", to="meka")
    []
    >>> load("tiny.arff")
    <Dataset 'tiny.arff': 2 rows, 1 features, 2 labels>
    """
    from mlimb_cli.formats.layout import converted

    if to not in (None, "mulan", "meka"):
        raise UsageError(f"to must be 'mulan' or 'meka', not {to!r}")
    path = os.fspath(path)
    writing = Writing(format_of(path) or "arff", sparse, copy=False)
    with Outputs() as outputs:
        return write_dataset(converted(data, to), path, writing, outputs)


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


def parts_for(
    data: Dataset, shares: Sequence[float], groups: Any, seed: int, repeat: int = 0
) -> Array:
    from mlimb_cli.evaluation.folds import Splitting, divide, group_numbers, refuse_oversampled

    refuse_oversampled(data, "split first, and resample the training part alone")
    if len(shares) < 2 or min(shares) <= 0:
        raise UsageError("there must be at least two parts, each with a share above 0")
    if groups is not None and len(groups := group_numbers(np.asarray(groups))) != len(data):
        raise InputError(f"there are {len(data):,} rows, but {len(groups):,} entries in groups")
    return divide(data.labels, shares, Splitting(seed=seed), groups, repeat)


def stratified_split(
    Y: Any, shares: Sequence[float] = (0.8, 0.2), *, groups: Any = None, random_state: Any = 0
) -> list[Array]:
    """Each part's row numbers, with each label's positives spread in proportion.

    Parameters
    ----------
    Y : A Dataset or a label matrix.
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
    part = parts_for(labelled(Y), shares, groups, seed_of(random_state))
    return [np.flatnonzero(part == k) for k in range(len(shares))]


def evaluate(Y: Any, predictions: Any, scores: Any = None) -> "Evaluation":
    """The `metrics` and `per_label` of `mlimb evaluate`.

    Parameters
    ----------
    Y : The truth: a Dataset or a label matrix. Unknown cells are not scored.
    predictions : 0 or 1 for each row and label. A data frame is matched by its columns' names.
    scores : Likewise, higher for positive. Without them, the ranking metrics are NaN.

    Examples
    --------
    >>> evaluate([[1, 0], [0, 1]], [[1, 0], [1, 1]]).metrics["hamming"]
    0.25
    """
    from mlimb_cli.evaluation import metrics

    data = labelled(Y)

    def in_order(table: Any) -> Any:
        named = is_frame(table) and set(table.columns) == set(data.label_names)
        return table[data.label_names] if named else table

    decisions = label_cells(in_order(predictions))
    scores = None if scores is None else np.asarray(in_order(scores), float)
    if {decisions.shape, (decisions if scores is None else scores).shape} != {data.Y.shape}:
        raise InputError(f"the predictions and scores must have the labels' shape, {data.Y.shape}")
    return metrics.evaluate(data.Y, decisions == 1, scores, data.label_names)


def psi_score(Y: Any, predictions: Any) -> float:
    """The largest gap between a label's false negative and false positive rates.

    Parameters
    ----------
    Y, predictions : As in `evaluate`.

    Examples
    --------
    >>> psi_score([[1], [1], [0], [0]], [[1], [0], [0], [0]])
    0.5
    """
    return evaluate(Y, predictions).metrics["psi"]
