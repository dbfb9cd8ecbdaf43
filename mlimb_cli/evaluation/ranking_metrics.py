"""Metrics of how each row ranks its labels, and the AUC of all cells together.

All follow from where the true labels stand, so beyond one sort the work goes with the positives.
Ties count against the scorer, as in scikit-learn, but share the top k places evenly.
"""

import numpy as np

from mlimb_cli.core import parallel
from mlimb_cli.core.matrices import Array, spans
from mlimb_cli.data.labels import UNKNOWN
from mlimb_cli.evaluation.outcomes import Outcomes

_TOPS = 1, 3, 5
_BLOCK_CELLS = 1 << 18


def _count_above(ordered: Array, rows: Array, values: Array, or_equal: bool) -> Array:
    """In those `rows`, which ascend, by a binary search for all `values` at once."""
    width, cells = ordered.shape[1], ordered.ravel()
    ends, count = (rows + 1) * width, np.zeros(len(rows), np.intp)
    for power in reversed(range(width.bit_length())):
        more = np.minimum(count + (1 << power), width)
        found = cells[ends - more]
        count = np.where(found >= values if or_equal else found > values, more, count)
    return count


def _row_sums(y: Array, scores: Array, rest: Array) -> dict[str, float]:
    """Each row has `rest` more negatives, with the score 0."""
    known, true = y != UNKNOWN, y == 1
    scores = np.where(known, np.nan_to_num(scores), -np.inf)
    rows, columns = np.nonzero(true)
    own, ordered = scores[rows, columns], np.sort(scores, axis=1)
    above, rank = (_count_above(ordered, rows, own, equal) for equal in (False, True))
    above, rank = above + rest[rows] * (own < 0), rank + rest[rows] * (own <= 0)
    true_rank = _count_above(np.sort(np.where(true, scores, -np.inf), axis=1), rows, own, True)

    sizes, trues = known.sum(axis=1) + rest, np.bincount(rows, minlength=len(y))
    last = np.ones(len(y), np.intp)
    np.maximum.at(last, rows, rank)
    sums = {
        "ranking_loss": ((rank - true_rank) / (trues * (sizes - trues)).clip(1)[rows]).sum(),
        "ranking_precision": (true_rank / rank / trues[rows]).sum() + (sizes[trues == 0] > 0).sum(),
        "coverage": (last - 1).sum(),
    }
    for k in _TOPS:
        chance = ((k - above) / (rank - above)).clip(0, 1)
        sums[f"precision_at_{k}"] = (chance / np.minimum(sizes, k)[rows]).sum()
    return sums


def ranking_metrics(cells: Outcomes) -> dict[str, float]:
    """Means over the rows that have a known cell, of which there must be one.

    Examples
    --------
    >>> from mlimb_cli.data.labels import Labels
    >>> truth, scores = Labels.from_cells(np.array([[1, 0, 1]])), np.array([[0.9, 0.5, 0.1]])
    >>> found = ranking_metrics(Outcomes.of(truth, scores > 0.5, scores))
    >>> found["ranking_loss"], found["coverage"], found["one_error"], found["micro_auc"]
    (0.5, 2.0, 0.0, 0.5)
    """
    y, scores, rest = cells.y, cells.scores, cells.rest_in_rows
    assert scores is not None
    positives = np.sort(scores[y == 1])

    def of_block(span: slice) -> tuple[dict[str, float], int, float]:
        negatives = np.sort(scores[span][y[span] == 0])
        outranking = sum(
            np.searchsorted(positives, negatives, side).sum() for side in ("left", "right")
        )
        return _row_sums(y[span], scores[span], rest[span]), len(negatives), outranking / 2

    sums, negatives, wrong = zip(
        *parallel.imap(of_block, spans(len(y), y.shape[1], _BLOCK_CELLS)), strict=True
    )
    rows = ((y != UNKNOWN).any(axis=1) | (rest > 0)).sum()
    pairs = len(positives) * (sum(negatives) + float(rest.sum()))
    by_the_rest = float(rest.sum()) * ((positives < 0).sum() + (positives == 0).sum() / 2)
    metrics = {key: float(sum(own[key] for own in sums) / rows) for key in sums[0]}
    metrics["one_error"] = 1 - metrics["precision_at_1"]
    return metrics | {
        "micro_auc": float(1 - (sum(wrong) + by_the_rest) / pairs) if pairs else np.nan
    }
