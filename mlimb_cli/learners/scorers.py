"""Fitted functions from prepared features to columns of scores, held as plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mlimb_cli.core.matrices import (
    Array,
    Matrix,
    csr,
    dense,
    is_sparse,
    pick_columns,
    spans,
    squared_norms,
    transposed,
)
from mlimb_cli.core.storable import Grid, Indices, Points, Storable, Vector, require, within

_CERTAIN = 30.0
_LEVELS_AT_ONCE = 4


class Scorer(Storable):
    """A fitted function from prepared features to columns of scores."""

    def scores(self, z: Matrix) -> Array:
        """Rows by outputs. A row's scores never depend on the other rows."""
        raise NotImplementedError


def sigmoid(log_odds: Array) -> Array:
    return 1 / (1 + np.exp(-np.clip(log_odds, -80, 80)))


def logit(probabilities: Array) -> Array:
    inside = np.clip(probabilities, 1e-35, 1 - 1e-15, dtype=float)
    return np.log(inside) - np.log1p(-inside)


def certain_log_odds(positive: Array | np.bool_) -> Array:
    """The log-odds to give targets that were always `positive`, or never."""
    return np.where(positive, _CERTAIN, -_CERTAIN)


@dataclass(frozen=True, eq=False)
class Linear(Scorer):
    """z @ weights + bias, with `weights` as features by outputs."""

    weights: Points
    bias: Vector

    def check(self, inputs: int) -> int:
        require(self.weights.shape == (inputs, len(self.bias)))
        return len(self.bias)

    def scores(self, z: Matrix) -> Array:
        return dense(z @ self.weights) + self.bias


def stairs(z: Matrix, knots: Array | None) -> Matrix:
    """Each column as several, of which each rises from 0 to 1 between two of its `knots`.

    With quantiles for knots, the squared distance between two such rows is about the Manhattan
    distance between their ranks, which outliers cannot sway. It takes only a matrix product.
    """
    if knots is None:
        return z
    z, knots = dense(z), knots.astype(z.dtype)
    ramps = (z[:, None] - knots[:-1]) / np.maximum(np.diff(knots, axis=0), 1e-6)
    return ramps.clip(0, 1, out=ramps).reshape(len(z), -1)


class RbfSimilarity:
    """exp(-gamma |z - l|^2) for each row z and landmark l, from |z|^2 - 2 z.l + |l|^2."""

    def __init__(
        self, landmarks: Matrix, gamma: float, knots: Array | None, dtype: type = np.float32
    ) -> None:
        self._gamma, self._knots, self._dtype = gamma, knots, dtype
        landmarks = stairs(landmarks.astype(dtype), knots)
        self._norms = gamma * squared_norms(landmarks.astype(dtype))
        self._product = transposed(landmarks.astype(dtype) * dtype(2 * gamma))

    def __call__(self, z: Matrix) -> Array:
        z = stairs(z.astype(self._dtype), self._knots)
        exponent = dense(z @ self._product)
        exponent -= self._norms
        exponent -= self._gamma * squared_norms(z)[:, None]
        # The floor keeps clear of denormal numbers, which are a hundred times slower.
        return np.exp(np.clip(exponent, -30, 0, out=exponent), out=exponent)


@dataclass(frozen=True, eq=False)
class Kernel(Scorer):
    """A linear function of the RBF similarities to some landmarks."""

    landmarks: Points
    gamma: float
    output: Linear
    knots: Grid | None = None  # For `stairs`.

    def check(self, inputs: int) -> int:
        require(self.landmarks.shape[1] == inputs, self.gamma > 0)
        require(self.knots is None or (len(self.knots) > 1 and self.knots.shape[1] == inputs))
        return self.output.check(self.landmarks.shape[0])

    @cached_property
    def _similarity(self) -> RbfSimilarity:
        # In double precision, so that a score does not depend on the rows scored with it.
        return RbfSimilarity(self.landmarks, self.gamma, self.knots, np.float64)

    def scores(self, z: Matrix) -> Array:
        blocks = spans(z.shape[0], self.landmarks.shape[0], 1 << 19)
        return np.concatenate([self.output.scores(self._similarity(z[span])) for span in blocks])


@dataclass(frozen=True, eq=False)
class Trees(Scorer):
    """The sum of the leaves that a row reaches. Children come after their parents."""

    roots: Indices
    feature: Indices  # -1 at a leaf.
    threshold: Vector
    left: Indices
    right: Indices
    values: Points  # Nodes by outputs, sparse.

    def check(self, inputs: int) -> int:
        nodes = len(self.feature)
        sizes = len(self.threshold), len(self.left), len(self.right), self.values.shape[0]
        require(set(sizes) == {nodes}, is_sparse(self.values))
        require(within(self.feature, inputs, -1), within(self.roots, nodes))
        inner = np.flatnonzero(self.feature >= 0)
        for child in (self.left[inner], self.right[inner]):
            require((child > inner).all(), within(child, nodes))
        return self.values.shape[1]

    @cached_property
    def _routes(self) -> tuple[Array, Array, Array]:
        """The features in use, each node's place among them, and its children: itself at a leaf."""
        used, nodes = np.unique(self.feature[self.feature >= 0]), np.arange(len(self.feature))
        children = [np.where(self.feature >= 0, own, nodes) for own in (self.left, self.right)]
        return used, np.searchsorted(used, self.feature), np.column_stack(children).ravel()

    @cached_property
    def _exact_values(self) -> Matrix:
        """Or else each product would convert them all."""
        return self.values.astype(float)

    def _leaves(self, cells: Array) -> Array:
        """Every row goes down every tree at once. Those that have arrived drop out now and then."""
        _, column, children = self._routes
        node = np.tile(self.roots.astype(np.intp), len(cells))
        start = np.repeat(np.arange(len(cells)) * cells.shape[1], len(self.roots))
        moving, flat = np.flatnonzero(self.feature[node] >= 0), cells.ravel()
        while len(moving):
            at, first = node[moving], start[moving]
            for _ in range(_LEVELS_AT_ONCE):
                at = children[at + at + (flat[first + column[at]] > self.threshold[at])]
            node[moving] = at
            moving = moving[self.feature[at] >= 0]
        return node

    def scores(self, z: Matrix) -> Array:
        used, trees = self._routes[0], len(self.roots)
        z = pick_columns(z, used)
        blocks = []
        for span in spans(z.shape[0], len(used) // 8 + trees, 1 << 17):
            # scikit-learn chose the thresholds for single-precision values.
            cells = dense(z[span]).astype(np.float32, order="C")
            node, values = self._leaves(cells), self._exact_values
            bounds = np.arange(len(cells) + 1, dtype=values.indptr.dtype) * trees
            reached = np.ones(len(node)), node.astype(values.indices.dtype), bounds
            blocks.append(dense(csr(reached, (len(cells), len(self.feature))) @ values))
        return np.concatenate(blocks)

    @classmethod
    def combined(cls, parts: Sequence["Trees"], values: Matrix) -> "Trees":
        """The parts' nodes end to end, with `values` for them."""
        offsets = np.cumsum([0, *(len(part.feature) for part in parts)]).tolist()

        def shifted(field: str) -> Array:
            return np.concatenate(
                [getattr(p, field) + at for p, at in zip(parts, offsets, strict=False)]
            )

        feature = np.concatenate([part.feature for part in parts])
        threshold = np.concatenate([part.threshold for part in parts])
        return cls(shifted("roots"), feature, threshold, shifted("left"), shifted("right"), values)


@dataclass(frozen=True, eq=False)
class Sigmoid(Scorer):
    """sigmoid(slope * score + offset), for each output of another scorer."""

    scorer: Scorer
    slope: Vector
    offset: Vector

    def check(self, inputs: int) -> int:
        require(self.scorer.check(inputs) == len(self.slope) == len(self.offset))
        return len(self.slope)

    def scores(self, z: Matrix) -> Array:
        return sigmoid(self.scorer.scores(z) * self.slope + self.offset)

    @classmethod
    def of(cls, log_odds: Scorer, outputs: int) -> "Sigmoid":
        """Probabilities, from a scorer that gives log-odds."""
        return cls(log_odds, np.ones(outputs), np.zeros(outputs))


@dataclass(frozen=True, eq=False)
class WeightedSum(Scorer):
    """Scorers with the same outputs, each times its share."""

    parts: tuple[Scorer, ...]
    shares: Vector

    def check(self, inputs: int) -> int:
        widths = {part.check(inputs) for part in self.parts}
        require(len(widths) == 1, len(self.parts) == len(self.shares))
        return widths.pop()

    def scores(self, z: Matrix) -> Array:
        return np.tensordot(self.shares, [part.scores(z) for part in self.parts], 1)


@dataclass(frozen=True, eq=False)
class Mixture(Scorer):
    """A linear function of another scorer's outputs."""

    scorer: Scorer
    output: Linear

    def check(self, inputs: int) -> int:
        return self.output.check(self.scorer.check(inputs))

    def scores(self, z: Matrix) -> Array:
        blocks = spans(z.shape[0], self.output.weights.shape[0])
        return np.concatenate([self.output.scores(self.scorer.scores(z[span])) for span in blocks])


@dataclass(frozen=True, eq=False)
class OnColumns(Scorer):
    """A scorer that sees only some features, and those dense unless `sparse`."""

    scorer: Scorer
    columns: Indices
    sparse: bool

    @staticmethod
    def picked(z: Matrix, columns: Array, sparse: bool) -> Matrix:
        z = pick_columns(z, columns)
        return z if sparse else dense(z).astype(float)

    def check(self, inputs: int) -> int:
        require(within(self.columns, inputs))
        return self.scorer.check(len(self.columns))

    def scores(self, z: Matrix) -> Array:
        return self.scorer.scores(self.picked(z, self.columns, self.sparse))


@dataclass(frozen=True, eq=False)
class Joined(Scorer):
    """The outputs of several scorers, side by side."""

    parts: tuple[Scorer, ...]

    def check(self, inputs: int) -> int:
        require(self.parts)
        return sum(part.check(inputs) for part in self.parts)

    def scores(self, z: Matrix) -> Array:
        return np.hstack([part.scores(z) for part in self.parts])


def side_by_side(parts: Sequence[Scorer]) -> Scorer:
    """One scorer with all the parts' columns. Parts that are alike merge, which is quicker."""
    if len(parts) == 1:
        return parts[0]
    linear = [part for part in parts if isinstance(part, Linear) and not is_sparse(part.weights)]
    if len(linear) == len(parts):
        return Linear(np.hstack([p.weights for p in linear]), np.hstack([p.bias for p in linear]))
    trees = [part for part in parts if isinstance(part, Trees)]
    if len(trees) == len(parts):
        from scipy.sparse import block_diag

        return Trees.combined(trees, csr(block_diag([part.values for part in trees])))
    sigmoids = [part for part in parts if isinstance(part, Sigmoid)]
    if len(sigmoids) == len(parts):
        slope = np.hstack([part.slope for part in sigmoids])
        offset = np.hstack([part.offset for part in sigmoids])
        return Sigmoid(side_by_side([part.scorer for part in sigmoids]), slope, offset)
    return Joined(tuple(parts))
