"""From attributes to numbers that a learner or a distance can use, fitted on training rows only.

There are three steps: tame heavy tails, encode missing values and categories, and scale. What is
done to a column follows from its values and never from how the file stored them, so a dense and a
sparse copy of the same data give the same model.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mlimb_cli.core.matrices import (
    Array,
    Matrix,
    csr,
    dense,
    mapped,
    row_width,
    spans,
    stack,
    with_unit_rows,
)
from mlimb_cli.core.storable import Indices, Storable, Vector, require
from mlimb_cli.data.schema import Attribute
from mlimb_cli.features.encoding import encoded, evened, level_counts, level_shares, means, modes
from mlimb_cli.features.scaling import SCALINGS, ColumnStatistics
from mlimb_cli.features.tails import Warp, fit_warps, warped


@dataclass(frozen=True, eq=False)
class Preparation(Storable):
    """The fitted steps. The fields from `centre` to `sparse` are those of `scaling.Scaling`."""

    fill: Vector  # For each attribute: what replaces a missing or infinite value,
    levels: Indices  # and the number of one-hot columns, or 0.
    centre: Vector
    scale: Vector
    idf: Vector
    text_length: float
    clip: float
    sparse: bool
    shares: Vector | None = None  # Of the categories, if a missing or new one is neutral.
    warps: tuple[Warp, ...] = ()

    def check(self, inputs: int) -> int:
        require(len(self.fill) == len(self.levels) == inputs, (self.levels >= 0).all())
        width = sum(max(1, count) for count in self.levels.tolist())
        require(len(self.centre) == len(self.scale) == len(self.idf) == width)
        coded = self.levels > 0
        require(((self.fill[coded] >= 0) & (self.fill[coded] < self.levels[coded])).all())
        require(self.shares is None or len(self.shares) == self.levels.sum())
        require(*(warp.check(inputs) for warp in self.warps))
        return width

    def transform(self, x: Matrix) -> Matrix:
        """The prepared features of some rows, which are called z elsewhere."""
        x = encoded(warped(x, self.warps), self.fill, self.levels, self.shares)
        if self.sparse:
            width = row_width(x) + int(np.count_nonzero(self.centre))
            blocks = (self._scaled(x[span]) for span in spans(x.shape[0], width))
            return stack([csr((0, x.shape[1])), *blocks])
        z = np.empty(x.shape)
        for span in spans(*x.shape):
            z[span] = self._scaled(x[span])
        return z

    def _scaled(self, x: Matrix) -> Matrix:
        centred = self._centred(x)
        z = mapped(
            centred, lambda v, columns: np.clip(v * self.scale[columns], -self.clip, self.clip)
        )
        if not self.idf.any():
            return z
        words = self._tf_idf(centred)
        return z + (words if self.sparse else dense(words))

    def _centred(self, x: Matrix) -> Matrix:
        if not self.sparse:
            return dense(x) - self.centre
        if not self.centre.any():
            return csr(x)
        return csr(csr(x) - csr(np.ones((x.shape[0], 1))) @ csr(self.centre[None]))

    def _tf_idf(self, x: Matrix) -> Matrix:
        """log(1 + count) times the IDF, with each row brought to `text_length`."""
        words = mapped(
            csr(x), lambda v, columns: np.log1p(np.abs(v)) * np.sign(v) * self.idf[columns]
        )
        return with_unit_rows(words) * self.text_length


def fit_preparation(
    x: Matrix,
    attributes: Sequence[Attribute],
    scaling: str,
    weights: Array | None = None,
    plain: bool = False,
) -> Preparation:
    """Fit the three steps on training rows.

    Parameters
    ----------
    x : The features, with nominal values as codes and NaN for missing.
    attributes : What each column is.
    scaling : A key of `SCALINGS`.
    weights : Of the rows; all 1 by default.
    plain : Do as Mulan does: leave tails alone, and take the commonest category for a missing one.

    Examples
    --------
    >>> x = np.array([[2.0], [np.nan], [6.0]])
    >>> fit_preparation(x, [Attribute("size")], "range").transform(x).tolist()
    [[0.0], [0.5], [1.0]]
    """
    weights = np.ones(x.shape[0]) if weights is None else weights
    warps = () if plain or scaling == "none" else fit_warps(x, attributes)
    x, levels = warped(x, warps), level_counts(attributes)
    fill, shares = means(x, weights), level_shares(x, levels, weights)
    if plain:
        two_valued = np.array([attribute.kind == "nominal" for attribute in attributes], bool)
        fill[two_valued] = fill[two_valued] > 0.5
    fill[levels > 0] = modes(levels, shares)
    if scaling == "range" and len(shares):  # The mean's nearest rows are the commonest category's.
        shares = evened(levels, shares)
    neutral = None if plain or not len(shares) else shares
    columns = ColumnStatistics(encoded(x, fill, levels, neutral), weights, int((levels == 0).sum()))
    return Preparation(fill, levels, *SCALINGS[scaling](columns), neutral, warps)
