"""The cut of COCOA, ECCRU and EMLSOL: the best F1 on the training rows, in steps of 0.05."""

import numpy as np

from mlimb_cli.core.matrices import Array

_CUTS = np.arange(1, 20) / 20 - 1e-6  # A score that equals a step is positive.


def training_f1_cuts(scores: Array, y: Array, weights: Array) -> Array:
    """The lowest of equally good cuts, or one half for a label that no cut finds.

    Examples
    --------
    >>> scores, y = np.array([[0.1], [0.22], [0.3]]), np.array([[0], [0], [1]])
    >>> training_f1_cuts(scores, y, np.ones(3)).round(2).tolist()
    [0.25]
    """
    positive, negative = weights[:, None] * (y == 1), weights[:, None] * (y == 0)
    f1 = np.zeros((len(_CUTS), y.shape[1]))
    for at, cut in enumerate(_CUTS):
        hits, alarms = ((cells * (scores > cut)).sum(axis=0) for cells in (positive, negative))
        f1[at] = 2 * hits / np.maximum(positive.sum(axis=0) + hits + alarms, 1e-300)
    return np.where(f1.any(axis=0), _CUTS[f1.argmax(axis=0)], 0.5)
