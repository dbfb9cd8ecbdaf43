"""Imbalance ratios and SCUMBLE (Charte, Rivera, del Jesus and Herrera, 2014 and 2015).

A label with no positives has no IRLbl. It is NaN here, and left out of every mean.
"""

import numpy as np

from mlimb_cli.core.matrices import Array
from mlimb_cli.data.labels import Labels

ROUNDING = 1e-12  # A ratio that equals a mean must not pass it by a rounding error.


def irlbl(counts: Array) -> Array:
    """The commonest label's count over each label's own, along the last axis."""
    return counts.max(axis=-1, keepdims=True, initial=0) / np.where(counts > 0, counts, np.nan)


def mean_of_defined(values: Array) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


def mean_ir(counts: Array) -> float:
    return mean_of_defined(irlbl(counts))


def minority(counts: Array) -> Array:
    """The labels whose IRLbl is above MeanIR."""
    return irlbl(counts) > mean_ir(counts) * (1 + ROUNDING)


def scumble_by_row(labels: Labels, ratios: Array) -> Array:
    """One minus the geometric over the arithmetic mean of the IRLbl of each row's labels."""
    scumble = np.zeros(len(labels))
    logs = np.log(ratios)
    for span, rows, columns in labels.pairs():
        size = span.stop - span.start
        number = np.maximum(np.bincount(rows, minlength=size), 1)
        arithmetic = np.bincount(rows, ratios[columns], size) / number
        geometric = np.exp(np.bincount(rows, logs[columns], size) / number)
        scumble[span] = 1 - geometric / np.maximum(arithmetic, 1)
    scumble[scumble < ROUNDING] = 0
    return scumble
