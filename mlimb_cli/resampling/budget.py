"""What every resampler must respect."""

import math

import numpy as np

from mlimb_cli.core.matrices import Array
from mlimb_cli.data.labels import Labels

NO_MINORITY = "no label is rarer than the mean (IRLbl above MeanIR)"


def budget(rows: int, percent: float) -> int:
    """Rounded down, but not by a rounding error: 29 percent of 100 rows is 29."""
    return math.floor(round(rows * percent / 100, 6))


def sparing_last_positives(labels: Labels, condemned: Array, most: int) -> Array:
    """The first `most` of the condemned rows that can go without erasing a label."""
    counts = labels.counts.copy()
    if (labels.take(condemned[:most]).counts < counts)[counts > 0].all():
        return condemned[:most]
    deleted: list[int] = []
    for row in condemned.tolist():
        own = labels.present(slice(row, row + 1))[0] == 1
        if len(deleted) < most and (counts[own] > 1).all():
            counts[own] -= 1
            deleted.append(row)
    return np.array(deleted, np.intp)
