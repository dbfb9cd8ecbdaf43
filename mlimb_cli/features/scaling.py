"""The ways to scale encoded features. Each keeps a column that is mostly zero as it is at zero."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mlimb_cli.core.matrices import Array, Matrix, dense, weighted_sums

_SPARSE_BELOW = 0.25  # The share of non-zero cells under which the output is sparse.
_FEWEST_WORDS = 50
_CLIP = 5.0
_LARGEST = 1e15  # Learners square these in single precision.


class Scaling(NamedTuple):
    """A cell becomes (value - centre) * scale, clipped; or its TF-IDF weight, if it is a word's."""

    centre: Array
    scale: Array
    idf: Array  # 0 for a column that is not a word.
    text_length: float  # Of each row's words together.
    clip: float
    sparse: bool  # Whether the result is stored sparse.


class ColumnStatistics:
    """Of the columns of `x`, in which the one-hot columns follow `plain` others."""

    def __init__(self, x: Matrix, weights: Array, plain: int) -> None:
        self._x, self._weights = x, weights
        self.total = weights.sum()
        self.one_hot = np.arange(x.shape[1]) >= plain
        self.low, self.high = dense(x.min(axis=0)).ravel(), dense(x.max(axis=0)).ravel()
        self.largest = np.maximum(self.high, -self.low)
        # The mean that fills the gaps in a constant column can differ from it by rounding.
        self.varies = self.high - self.low > 1e-12 * self.largest
        self.nonzero = self._average(lambda values, _: values != 0)
        self.mostly_zero = self.nonzero <= 0.5 + 1e-9

        # A 0/1 column that is mostly 1 is scaled as 1 - x, so that {YES,NO} data is sparse too.
        binary = self._average(lambda values, _: (values != 0) & (values != 1)) == 0
        self.inverted = binary & ~self.mostly_zero
        self.stays_sparse = self.mostly_zero | self.inverted
        self.density = np.where(self.inverted, 1 - self.nonzero, self.nonzero)

    def _average(self, function: Callable[[Array, Array], Array]) -> Array:
        return weighted_sums(self._x, self._weights, function) / self.total

    @cached_property
    def mean(self) -> Array:
        return self._average(lambda values, _: values)

    @cached_property
    def deviation(self) -> Array:
        """Summed over the stored cells, then over the zeros, which a sparse matrix leaves out."""
        mean = self.mean
        stored = self._average(lambda v, columns: np.where(v != 0, (v - mean[columns]) ** 2, 0))
        has_zeros = (self.low <= 0) & (self.high >= 0)
        zeros = np.where(has_zeros, (1 - self.nonzero).clip(0), 0)
        return np.sqrt(stored + zeros * mean**2)


def _is_mostly_empty(densities: Array) -> bool:
    return bool(densities.sum() < _SPARSE_BELOW * len(densities))


def _affine(columns: ColumnStatistics, origin: Array, spread: Array) -> Scaling:
    """(x - origin) / spread, where that leaves sparse columns sparse. A constant one becomes 0."""
    centre = np.select([columns.inverted, columns.mostly_zero], [1, 0], origin)
    sign = np.where(columns.inverted, -1, 1)
    scale = np.where(columns.varies, sign / np.where(spread > 0, spread, 1), 0)
    sparse = _is_mostly_empty(np.where(columns.stays_sparse, columns.density, 1))
    return Scaling(centre, scale, np.zeros(len(scale)), 0.0, _LARGEST, sparse)


def unscaled(columns: ColumnStatistics) -> Scaling:
    """The values as they are."""
    zeros = np.zeros(len(columns.low))
    sparse = _is_mostly_empty(np.where(columns.mostly_zero, columns.nonzero, 1))
    return Scaling(zeros, zeros + 1, zeros, 0.0, _LARGEST, sparse)


def by_range(columns: ColumnStatistics) -> Scaling:
    """Mulan's distance: each feature spans 1, and nominal values are 0 or 1 apart."""
    scaling = _affine(columns, columns.low, columns.high - columns.low)
    return scaling._replace(scale=np.where(columns.one_hot, np.sqrt(0.5), scaling.scale))


def standardised(columns: ColumnStatistics) -> Scaling:
    """Mean 0 and deviation 1, but a sparse column is only divided by its largest value."""
    by_largest = columns.one_hot | columns.stays_sparse
    return _affine(columns, columns.mean, np.where(by_largest, columns.largest, columns.deviation))


def bag_of_words(columns: ColumnStatistics) -> Array:
    """Which columns count words: the sparse ones, if they are many and mostly empty."""
    words = columns.stays_sparse & columns.varies & ~columns.one_hot
    if words.sum() >= _FEWEST_WORDS and columns.density[words].mean() < _SPARSE_BELOW:
        return words
    return np.zeros_like(words)


def embedding(columns: ColumnStatistics) -> Scaling:
    """For kernels and clusters: standardised and clipped, with TF-IDF for a bag of words."""
    spread = np.where(columns.one_hot, columns.largest, columns.deviation)
    scaling = _affine(columns, columns.mean, spread)._replace(clip=_CLIP)
    words = bag_of_words(columns)
    if not words.any():
        return scaling
    # scikit-learn's smooth IDF: 1 + ln((1 + rows) / (1 + rows with the word)).
    idf = 1 + np.log((1 + columns.total) / (1 + columns.total * columns.density))
    scale = np.where(words, 0, scaling.scale)
    # The text weighs as much as the other features together, and never next to nothing.
    text_length = float(np.sqrt(max(int(np.count_nonzero(scale)), _FEWEST_WORDS / 2)))
    idf = np.where(words, np.sign(scaling.scale) * idf, 0)
    return scaling._replace(scale=scale, idf=idf, text_length=text_length)


SCALINGS = {"none": unscaled, "range": by_range, "standard": standardised, "embedding": embedding}
