"""From attributes to numbers that a learner or a distance can use, fitted on training rows only.

What is done to a column follows from its values and never from how the file stored them, so a
dense and a sparse copy of the same data give the same model. The scalings:

- `none` imputes and encodes only.
- `range` maps each feature to [0, 1], so that nominal values are 0 or 1 apart (Mulan's distance).
- `standard` standardises, but only divides a mostly-zero column by its largest value.
- `embedding` standardises and clips, and weights a bag of words by TF-IDF to a fixed length.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mlimb_cli.matrices import (
    Array,
    Matrix,
    csr,
    dense,
    entries,
    from_entries,
    is_number,
    is_sparse,
    mapped,
    pick_columns,
    row_width,
    spans,
    stack,
)
from mlimb_cli.schema import Attribute
from mlimb_cli.stored import Indices, Stored, Vector, require

_SPARSE_BELOW = 0.25  # The share of non-zero cells under which the output is sparse.
_FEWEST_WORDS = 50
_CLIP = 5.0
_LARGEST = 1e15  # Learners square these in single precision.


def _imputed(x: Matrix, fill: Array) -> Matrix:
    if is_number(x.data if is_sparse(x) else x).all():
        return x
    return mapped(x, lambda values, columns: np.where(is_number(values), values, fill[columns]))


def _one_hot(x: Matrix, levels: Array) -> Matrix:
    """Other columns, then `levels[j]` columns for each nominal with more than two values.

    The first of those says "not the first value": the distances are those of one-hot coding, and
    a cell that a sparse row omits stays zero.
    """
    wide = np.flatnonzero(levels)
    if not len(wide):
        return x
    rows, columns, codes = entries(pick_columns(x, wide))
    first = (np.cumsum(levels[wide]) - levels[wide])[columns]
    coded = from_entries(
        np.tile(rows, 2),
        np.concatenate([first, first + codes.astype(np.intp)]),
        np.ones(2 * len(rows)),
        (x.shape[0], levels.sum()),
        sparse=is_sparse(x) or levels.sum() > 8 * x.shape[1],
    )
    return stack([pick_columns(x, np.flatnonzero(levels == 0)), coded], axis=1)


@dataclass(frozen=True, eq=False)
class Preparation(Stored, kind="preparation"):
    fill: Vector  # For each attribute: what replaces a missing or infinite value,
    levels: Indices  # and the number of one-hot columns, or 0.
    centre: Vector  # For each encoded column.
    scale: Vector
    idf: Vector  # 0 for a column that is not a word.
    text_length: float
    clip: float
    sparse: bool

    def check(self, inputs: int) -> int:
        require(len(self.fill) == len(self.levels) == inputs, (self.levels >= 0).all())
        width = sum(max(1, count) for count in self.levels.tolist())
        require(len(self.centre) == len(self.scale) == len(self.idf) == width)
        wide = self.levels > 0
        require(((self.fill[wide] >= 0) & (self.fill[wide] < self.levels[wide])).all())
        return width

    def transform(self, x: Matrix) -> Matrix:
        x = _one_hot(_imputed(x, self.fill), self.levels)
        width = row_width(x) + int(np.count_nonzero(self.centre)) if self.sparse else x.shape[1]
        blocks = (self._scaled(x[span]) for span in spans(x.shape[0], width))
        if self.sparse:
            return stack([csr((0, x.shape[1])), *blocks])
        z = np.empty(x.shape)
        for span, block in zip(spans(x.shape[0], width), blocks, strict=True):
            z[span] = block
        return z

    def _scaled(self, x: Matrix) -> Matrix:
        if not self.sparse:
            x = dense(x) - self.centre
        elif self.centre.any():
            x = csr(x) - csr(np.ones((x.shape[0], 1))) @ csr(self.centre[None])
        z = mapped(
            csr(x) if self.sparse else x,
            lambda values, at: np.clip(values * self.scale[at], -self.clip, self.clip),
        )
        if not self.idf.any():
            return z
        words = mapped(csr(x), lambda v, at: np.log1p(np.abs(v)) * np.sign(v) * self.idf[at])
        lengths = np.sqrt(mapped(words, lambda values, _: values**2).sum(axis=1))
        factor = self.text_length / np.maximum(lengths, 1e-12)
        words.data *= np.repeat(factor, np.diff(words.indptr))
        return z + (words if self.sparse else dense(words))


def _column_sums(x: Matrix, weights: Array, function: Any) -> Array:
    sums = np.zeros(x.shape[1])
    for span in spans(x.shape[0], row_width(x), 1 << 18):
        sums += weights[span] @ mapped(x[span], lambda v, at: function(v, at).astype(float))
    return sums


def _fill(x: Matrix, attributes: Sequence[Attribute], weights: Array) -> Array:
    """The mean of a numeric attribute, and the mode of a nominal one."""
    absent = _column_sums(x, weights, lambda values, _: ~is_number(values))
    known = np.maximum(weights.sum() - absent, 1e-12)
    fill = _column_sums(x, weights, lambda v, _: np.where(is_number(v), v, 0)) / known
    nominal = np.array([attribute.kind == "nominal" for attribute in attributes], bool)
    fill[nominal] = fill[nominal] > 0.5
    wide = [j for j, attribute in enumerate(attributes) if len(attribute.values) > 2]
    by_column = x[:, wide].T.tocsr() if is_sparse(x) else x[:, wide].T
    for i, j in enumerate(wide):
        codes = dense(by_column[i : i + 1]).ravel()
        there = is_number(codes)
        fill[j] = np.bincount(codes[there].astype(np.intp), weights[there], minlength=1).argmax()
    return fill


def fit_preparation(
    x: Matrix, attributes: Sequence[Attribute], scaling: str, weights: Array | None = None
) -> Preparation:
    weights = np.ones(x.shape[0]) if weights is None else weights
    total = weights.sum()
    fill = _fill(x, attributes, weights)
    levels = np.array([len(a.values) * (len(a.values) > 2) for a in attributes], np.int64)
    x = _one_hot(_imputed(x, fill), levels)
    one_hot = np.arange(x.shape[1]) >= (levels == 0).sum()

    filled = _column_sums(x, weights, lambda values, _: values != 0) / total
    binary = _column_sums(x, weights, lambda values, _: (values != 0) & (values != 1)) == 0
    low, high = (dense(extreme).ravel() for extreme in (x.min(axis=0), x.max(axis=0)))
    # The mean that fills the gaps in a constant column can differ from it by rounding.
    varies = high - low > 1e-12 * np.maximum(high, -low)
    mostly_zero = filled <= 0.5 + 1e-9
    centre, scale, idf = np.zeros(x.shape[1]), np.ones(x.shape[1]), np.zeros(x.shape[1])
    clip, text_length = _LARGEST, 0.0

    if scaling != "none":
        mean = _column_sums(x, weights, lambda values, _: values) / total
        # A 0/1 column that is mostly 1 is turned over, so that {YES,NO} data is sparse too.
        turned = binary & ~mostly_zero
        centre = np.where(turned, 1, np.where(mostly_zero, 0, low if scaling == "range" else mean))
        filled = np.where(turned, 1 - filled, filled)
        mostly_zero |= turned
        spread = high - low
        if scaling != "range":
            squares = _column_sums(x, weights, lambda v, at: (v != 0) * (v - mean[at]) ** 2)
            zeros = np.where(turned, filled, 1 - filled).clip(0) * (low <= 0) * (high >= 0)
            deviation = np.sqrt(squares / total + zeros * mean**2)
            by_extreme = one_hot | (mostly_zero & (scaling == "standard"))
            spread = np.where(by_extreme, np.maximum(high, -low), deviation)
        scale = np.where(turned, -1, 1) * varies / np.where(varies & (spread > 0), spread, 1)
        if scaling == "range":
            scale[one_hot] = np.sqrt(0.5)
    if scaling == "embedding":
        clip = _CLIP
        words = mostly_zero & varies & ~one_hot
        if words.sum() >= _FEWEST_WORDS and filled[words].mean() < _SPARSE_BELOW:
            idf = words * np.sign(scale) * (1 + np.log((1 + total) / (1 + total * filled)))
            scale[words] = 0
            # The text weighs as much as the other features together, and never next to nothing.
            text_length = float(np.sqrt(max(int(np.count_nonzero(scale)), _FEWEST_WORDS / 2)))
    density = np.where(mostly_zero, filled, 1).mean()
    sparse = bool(density < _SPARSE_BELOW)
    return Preparation(fill, levels, centre, scale, idf, text_length, clip, sparse)
