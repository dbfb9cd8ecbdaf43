"""The cells that a model got most confidently wrong, which are often wrong labels."""

from typing import NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, csr
from mlimb_cli.data.dataset import Dataset
from mlimb_cli.data.labels import UNKNOWN, Labels
from mlimb_cli.formats.predictions import Identifiers


class Cells(NamedTuple):
    """Rows by labels."""

    names: list[str]
    y: Labels
    decisions: Matrix
    scores: Matrix | None
    predicted: Array  # The labels that the model has.


class Mistake(NamedTuple):
    row: int  # From 1.
    id: str | None
    label: str
    kind: str
    score: float
    text: str | None


def worst_mistakes(
    data: Dataset, cells: Cells, count: int, ids: list[Identifiers]
) -> list[Mistake]:
    """By how far the score is from the truth."""
    assert cells.scores is not None
    rows, labels = (csr(cells.decisions, dtype=bool) != cells.y.sparse().astype(bool)).nonzero()
    y = cells.y.at(rows, labels)
    wrong = (y != UNKNOWN) & np.isin(labels, cells.predicted)
    if not wrong.any():
        return []
    rows, labels, y = rows[wrong], labels[wrong], y[wrong]
    scores, texts = cells.scores[rows, labels], data.texts.values()
    order = np.argsort(-np.abs(scores - y), kind="stable")[:count]
    return [
        Mistake(
            row + 1,
            " ".join(filter(None, (own.texts[row] for own in ids))) or None,
            cells.names[j],
            "miss" if truth == 1 else "false alarm",
            score,
            " ".join(filter(None, (column[row] for column in texts))) or None,
        )
        for row, j, truth, score in zip(
            *(own[order].tolist() for own in (rows, labels, y, scores)), strict=True
        )
    ]
