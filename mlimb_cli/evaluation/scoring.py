"""Score a trained model, or ready-made decisions, on a labelled data set."""

from typing import NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, placed
from mlimb_cli.data.alignment import joint_labels
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.groups import groups_by, groups_of, with_inferred_group
from mlimb_cli.data.interpolation import interpolated_share
from mlimb_cli.data.repeats import copied_rows, first_equal
from mlimb_cli.decisions.curves import Curves, curves_of, sparse_curves
from mlimb_cli.errors import InputError, counted, listed, shown
from mlimb_cli.evaluation.metrics import Evaluation, evaluate
from mlimb_cli.evaluation.mistakes import Cells
from mlimb_cli.training.adjusting import adjustable, with_probabilities
from mlimb_cli.training.model import Model
from mlimb_cli.training.prediction import Prediction


class Scored(NamedTuple):
    evaluation: Evaluation  # With the file's labels first, in its order.
    notes: list[str]
    cells: Cells
    seen_rows: int | None = None  # That the model was trained on, if it remembers.


def _require_known_labels(data: Dataset) -> None:
    if (data.labels.unknown_counts == len(data)).all():
        raise InputError(
            "has no known label cell to score against",
            "To label new rows, use `mlimb predict`.",
            data.name,
        )


def _resampling_notes(data: Dataset) -> list[str]:
    if data.provenance.oversampled or data.provenance.undersampled:
        return ["it was resampled, so these figures do not describe new data"]
    return []


def score_predictions(
    data: Dataset,
    labels: tuple[str, ...],
    decisions: Matrix,
    scores: Matrix | None = None,
    exact_text: bool = False,
    open_labels: bool = False,
    empty_labels: str = "skip",
) -> Scored:
    """A true label that is not among the predicted `labels` is missed in every row."""
    _require_known_labels(data)
    names, y, columns = joint_labels(data, labels, exact_text, open_labels)

    notes = _resampling_notes(data)
    lacking = [names[j] for j in np.setdiff1d(np.flatnonzero(y.counts), columns)]
    if lacking:
        notes.append(f"labels that are never predicted count as missed: {listed(lacking)}")
    scores = None if scores is None else placed(scores, columns, y.width)
    cells = Cells(names, y, placed(decisions, columns, y.width), scores, columns)
    return Scored(evaluate(y, cells.decisions, cells.scores, names, empty_labels), notes, cells)


def score_model(
    model: Model, data: Dataset, allow_seen: bool = False, empty_labels: str = "skip"
) -> Scored:
    """Refuses rows that the model was trained on, if they are enough to spoil the figures."""
    matching = model.conventions.exact_text, bool(model.conventions.tags)
    _require_known_labels(data)
    joint_labels(data, model.labels, *matching)  # Fails before the long work.
    prediction = Prediction(model, data, count_seen=True)
    evaluation, notes, cells, _ = score_predictions(
        data, model.labels, *prediction.whole(len(data)), *matching, empty_labels
    )
    notes += _overlap_notes(model, data, prediction, allow_seen, ", or pass --allow-seen")
    return Scored(evaluation, notes, cells, prediction.tally.seen if model.training_rows else None)


def _related_rows(model: Model, data: Dataset) -> Array:
    """Equal numbers for the rows of one group, or else for copies of one row."""
    name = model.training_rows.group if model.training_rows else None
    if name is not None and name in data.schema.feature_names:
        return groups_by(data, name)
    if (groups := groups_of(with_inferred_group(data))) is not None:
        return groups
    census = data.census()
    copies = copied_rows(first_equal(census.keys), census.sample, data.labels)
    return np.arange(len(data)) if copies is None else copies


def curves_on(model: Model, data: Dataset) -> tuple[Curves, list[str]]:
    """The model's curves on new rows, and notes. A label with one class there keeps its own."""
    _require_known_labels(data)
    if _resampling_notes(data):
        raise InputError("was resampled", "Cut on rows that are like new ones.", data.name)
    matching = model.conventions.exact_text, bool(model.conventions.tags)
    _, y, columns = joint_labels(data, model.labels, *matching)
    prediction = Prediction(with_probabilities(model), data, count_seen=True)
    scores = prediction.whole(len(data))[1]
    notes = _overlap_notes(model, data, prediction, allow_seen=False)
    weights = np.ones(len(data)) if data.weights is None else data.weights
    y, groups = y.in_order(columns), _related_rows(model, data)
    if model.is_sparse:
        curves = sparse_curves(scores, y, weights, groups)
    else:
        curves = curves_of(scores, y.cells(), weights, groups)
    if lacking := [j for j in range(len(columns)) if not curves.varies(j)]:
        curves = curves.with_labels_of(adjustable(model).curves, lacking)
        names = [model.labels[j] for j in lacking]
        notes.append(f"labels with one class here keep their earlier curves: {listed(names)}")
    return curves, notes


def _overlap_notes(
    model: Model, data: Dataset, prediction: Prediction, allow_seen: bool, instead: str = ""
) -> list[str]:
    """After the `prediction` has run. Raises if many rows trained the model."""
    memory, notes = model.training_rows, []
    # Tools append the rows that they make, so the end of a large file will do.
    if not data.provenance.oversampled and interpolated_share(prediction.last_rows()):
        notes.append("rows lie between others, as SMOTE's do, so these figures may be inflated")
    if memory is None:
        return prediction.notes + notes

    seen = prediction.tally.seen
    overlap = (
        f"{seen:,} of its {counted(len(data), 'row')} equal rows that the model was trained on"
    )
    if memory.spoil(prediction.tally) and not allow_seen:
        raise InputError(
            f"{overlap}, which inflates every score",
            f"Use rows that were set aside before training{instead}.",
            data.name,
        )
    if memory.are_notable(prediction.tally):
        notes.append(overlap)
    if related := memory.rows_in_known_groups(data):
        notes.append(
            f"{counted(related, 'row')} have a {shown(str(memory.group))} that the model was "
            "trained on, so these figures do not describe new ones; `mlimb split` keeps them apart"
        )
    return prediction.notes + notes
