"""Score a trained model, or ready-made decisions, on a labelled data set."""

import numpy as np

from mlimb_cli.core.matrices import Array
from mlimb_cli.data.alignment import Alignment, label_order
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.errors import InputError, listed
from mlimb_cli.evaluation.metrics import Evaluation, evaluate
from mlimb_cli.training.model import Model


def require_known_labels(data: Dataset) -> None:
    if (data.labels.unknown_counts == len(data)).all():
        raise InputError(
            "has no known label cell to score against",
            "To label new rows, use `mlimb predict`.",
            data.name,
        )


def evaluate_decisions(data: Dataset, decisions: Array) -> Evaluation:
    require_known_labels(data)
    return evaluate(data.Y, decisions, None, data.label_names)


def evaluate_model(model: Model, data: Dataset) -> tuple[Evaluation, list[str]]:
    """The evaluation, with labels in the file's order, and notes for the user."""
    columns = np.array(label_order(model.labels, data))
    alignment = Alignment(model.features, data)
    require_known_labels(data)
    decisions, scores = (
        np.empty((len(data), len(columns)), bool),
        np.empty((len(data), len(columns))),
    )
    order = np.argsort(columns)
    for span, decided, scored in model.predict_blocks(alignment):
        decisions[span], scores[span] = decided[:, order], scored[:, order]
    notes = list(alignment.notes)
    if unscored := sorted(set(data.label_names) - set(model.labels)):
        notes.append(
            f"the model does not know the labels {listed(unscored)}, so they are not scored"
        )
    if data.provenance.oversampled:
        notes.append("it was oversampled, so these figures do not describe new data")
    names = [model.labels[j] for j in order]
    return evaluate(data.Y[:, columns[order]], decisions, scores, names), notes
