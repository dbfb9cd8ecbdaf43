"""Metrics of predictions against true labels. Unknown cells take no part; undefined values are NaN.

A label without both positives and negatives among the rows has no FNR or no FPR, and is left out
of psi, the risks and the macro averages, unless `empty_labels` says otherwise.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix
from mlimb_cli.data.labels import UNKNOWN, Labels, has_both_classes
from mlimb_cli.evaluation.metric_keys import METRICS
from mlimb_cli.evaluation.outcomes import Outcomes
from mlimb_cli.evaluation.ranking_metrics import ranking_metrics
from mlimb_cli.measures.imbalance import mean_of_defined

_NOISE_DRAWS, _NOISE_CELLS = 1000, 1_000_000


class LabelScores(NamedTuple):
    name: str
    positives: int
    negatives: int
    fnr: float
    fpr: float
    f1: float
    precision: float
    recall: float
    auc: float


class Evaluation(NamedTuple):
    rows: int
    metrics: dict[str, float]
    per_label: list[LabelScores]


def _ratio(above: Array, below: Array, otherwise: float | Array = np.nan) -> Array:
    return np.where(below > 0, above / np.maximum(below, 1), otherwise)


def psi(y: Array, decisions: Array, weights: Array) -> float:
    """The largest |FNR - FPR|, with a weight for each row."""
    positives, negatives = weights @ (y == 1), weights @ (y == 0)
    both = has_both_classes(positives, negatives)
    misses, alarms = weights @ ((y == 1) & ~decisions), weights @ ((y == 0) & decisions)
    gaps = np.abs(misses[both] / positives[both] - alarms[both] / negatives[both])
    return float(gaps.max()) if both.any() else np.nan


def psi_noise(risk: Array, positives: Array, negatives: Array) -> float:
    """The expected psi if each label's true FNR and FPR both equalled `risk`, by simulation."""
    rng = np.random.default_rng(0)
    size = len(risk), min(_NOISE_DRAWS, max(20, _NOISE_CELLS // len(risk)))
    fnr, fpr = (
        rng.binomial(n[:, None], risk[:, None], size) / n[:, None] for n in (positives, negatives)
    )
    return float(np.abs(fnr - fpr).max(axis=0).mean())


def _ranking(positive: Array, scores: Array, rest: int) -> tuple[float, float]:
    """The areas under the ROC and precision-recall curves, with `rest` more negatives at 0."""
    own, others = np.sort(scores[positive]), np.sort(scores[~positive])
    below, not_above = (np.searchsorted(others, own, side) for side in ("left", "right"))
    below, not_above = below + rest * (own > 0), not_above + rest * (own >= 0)
    negatives = len(others) + rest
    hits = len(own) - np.searchsorted(own, own)
    precision = hits / (hits + negatives - below)
    return float((below + not_above).mean() / (2 * negatives)), float(precision.mean())


def _by_row(true: Array, predicted: Array) -> dict[str, float]:
    both, trues, claims = ((cells).sum(axis=1) for cells in (true & predicted, true, predicted))
    empty = (trues + claims == 0).astype(float)  # Rightly predicting no label scores 1.
    values = {
        "subset01": (trues + claims > 2 * both).astype(float),
        "f1": _ratio(2 * both, trues + claims, empty),
        "accuracy": _ratio(both, trues + claims - both, empty),
        "precision": _ratio(both, claims, empty),
        "recall": _ratio(both, trues, empty),
    }
    return {name: mean_of_defined(by_row) for name, by_row in values.items()}


def _mcc(hits: Array, alarms: Array, positives: Array, negatives: Array) -> Array:
    """Matthews' correlation for each label, or 0 where a margin of its table is empty."""
    flagged, rows = (hits + alarms).astype(float), positives + negatives
    margins = flagged * (rows - flagged) * positives * negatives
    return _ratio(
        hits * negatives.astype(float) - alarms * positives.astype(float), np.sqrt(margins), 0
    )


def _with_empty_labels(
    metrics: dict[str, float], f1: Array, varying: int, always: int, rule: str
) -> dict[str, float]:
    """The macro averages over all labels with a known cell, some of them `always` positive."""
    found = {"macro_f1": float(np.nan_to_num(f1, nan=rule == "one").mean())}
    if rule == "zero" and varying:
        found["average_precision"] = (metrics["average_precision"] * varying + always) / len(f1)
        found["mcc"] = metrics["mcc"] * varying / len(f1)
    return found


def evaluate(
    truth: Labels,
    decisions: Matrix,
    scores: Matrix | None = None,
    names: Sequence[str] | None = None,
    empty_labels: str = "skip",
) -> Evaluation:
    """Without scores, the metrics of ranking are undefined."""
    cells = Outcomes.of(truth, decisions, scores)
    known, true = cells.y != UNKNOWN, cells.y == 1
    predicted = cells.decisions & known
    positives, hits = cells.by_label(true), cells.by_label(true & predicted)
    negatives = cells.by_label(known) + cells.rest_in_labels - positives
    alarms = cells.by_label(predicted) - hits
    fnr, fpr = _ratio(positives - hits, positives), _ratio(alarms, negatives)
    f1 = _ratio(2 * hits, positives + hits + alarms)
    scored = known.any(axis=1) | (cells.rest_in_rows > 0)

    metrics = dict.fromkeys(METRICS, np.nan) | _by_row(true[scored], predicted[scored])
    if scored.any():
        metrics["hamming"] = float(
            (positives - hits + alarms).sum() / (positives + negatives).sum()
        )
        metrics["micro_f1"] = float(_ratio(2 * hits.sum(), (positives + hits + alarms).sum(), 0))
        if scores is not None:
            metrics |= ranking_metrics(cells)
    both, auc = np.flatnonzero(has_both_classes(positives, negatives)), np.full(len(f1), np.nan)
    if len(both):
        risks = np.maximum(fnr, fpr)[both]
        metrics["psi"] = float(np.abs(fnr - fpr)[both].max())
        metrics["psi_noise"] = psi_noise((fnr + fpr)[both] / 2, positives[both], negatives[both])
        metrics["mean_risk"], metrics["worst_risk"] = float(risks.mean()), float(risks.max())
        metrics["macro_f1"] = float(f1[both].mean())
        metrics["balanced_accuracy"] = float(1 - (fnr + fpr)[both].mean() / 2)
        metrics["gmean"] = float(np.sqrt((1 - fnr[both]) * (1 - fpr[both])).mean())
        metrics["mcc"] = float(_mcc(hits, alarms, positives, negatives)[both].mean())
        if scores is not None:
            areas = [
                _ranking(*own, cells.rest_in_labels[j])
                for own, j in zip(cells.columns(both), both, strict=True)
            ]
            metrics["macro_auc"], metrics["average_precision"] = np.mean(areas, axis=0).tolist()
            auc[both] = [area for area, _ in areas]
    if empty_labels != "skip" and scored.any():
        always = int(((positives > 0) & (negatives == 0)).sum())
        metrics |= _with_empty_labels(
            metrics, f1[positives + negatives > 0], len(both), always, empty_labels
        )
    rates = fnr, fpr, f1, _ratio(hits, hits + alarms), 1 - fnr, auc
    columns = (column.tolist() for column in (positives, negatives, *rates))
    per_label = list(map(LabelScores, names or map(str, range(len(f1))), *columns))
    return Evaluation(len(true), metrics, per_label)


def mean_and_deviation(
    runs: Sequence[dict[str, float]],
) -> tuple[dict[str, float], dict[str, float]]:
    """Of each metric, over the runs in which it is defined."""
    mean, deviation = {}, {}
    for name in METRICS:
        values = np.array([run[name] for run in runs], float)
        values = values[~np.isnan(values)]
        mean[name] = mean_of_defined(values)
        deviation[name] = float(values.std(ddof=1)) if len(values) > 1 else np.nan
    return mean, deviation
