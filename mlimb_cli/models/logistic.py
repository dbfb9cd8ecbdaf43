"""Logistic regression with scikit-learn's objective, in which C is 1 / `strength`.

The L2 fit is our own, because one sparse product can then serve many labels at once. That is
several times faster than a scikit-learn fit per label, which the tests hold it equal to.
"""

import threading
import warnings

import numpy as np

from mlimb_cli.matrices import Array, Matrix, is_sparse, mapped
from mlimb_cli.models.scorers import CERTAIN, Linear, sigmoid, softmax

_NEWTON_STEPS = 60
_CG_STEPS = 200
_TOLERANCE = 1e-2  # On the Newton decrement, in units of log likelihood.
_LIBLINEAR = threading.Lock()  # Its random state is a global: scikit-learn/scikit-learn#8410.


class Design:
    """Centred features and a column of ones. Centring changes no fit, but speeds convergence."""

    def __init__(self, z: Matrix) -> None:
        self.mean = np.asarray(z.mean(axis=0)).ravel()
        # A sparse matrix is centred implicitly, in the products.
        self._pending = (self.mean if is_sparse(z) else 0 * self.mean).astype(np.float32)
        self._z = (z if is_sparse(z) else z - self.mean).astype(np.float32)
        # SciPy multiplies by a matrix in columns about twice as fast as by one in rows.
        self._by_column = self._z.tocsc() if is_sparse(z) else self._z
        self._squares = mapped(self._z, lambda values, _: values**2)

    def times(self, theta: Array) -> Array:
        margins = self._by_column @ theta[:-1]
        margins += theta[-1] - self._pending @ theta[:-1]
        return margins

    def transposed_times(self, r: Array) -> Array:
        total = np.ones(len(r), np.float32) @ r
        return np.vstack([self._z.T @ r - self._pending[:, None] * total, total])

    def diagonal(self, curvature: Array) -> Array:
        return np.vstack([self._squares.T @ curvature, curvature.sum(axis=0)])


class _Binary:
    """Each column is a problem of its own."""

    probabilities = staticmethod(sigmoid)

    @staticmethod
    def total(cells: Array) -> Array:
        return cells.sum(axis=0, dtype=np.float64)

    @staticmethod
    def losses(margins: Array, targets: Array) -> Array:
        return np.log1p(np.exp(-np.abs(margins).clip(max=80))) + margins * ((margins > 0) - targets)

    @staticmethod
    def curved(p: Array, curvature: Array, weights: Array, change: Array) -> Array:
        change *= curvature
        return change


class _Multinomial:
    """The columns are the classes of one problem."""

    probabilities = staticmethod(softmax)

    @staticmethod
    def total(cells: Array) -> Array:
        return np.full(cells.shape[1], cells.sum(dtype=np.float64))

    @staticmethod
    def losses(margins: Array, targets: Array) -> Array:
        return -targets * np.log(softmax(margins) + 1e-30)

    @staticmethod
    def curved(p: Array, curvature: Array, weights: Array, change: Array) -> Array:
        change -= np.einsum("ij,ij->i", p, change)[:, None]
        change *= p
        change *= weights
        return change


def _newton_direction(
    design: Design,
    loss: type[_Binary | _Multinomial],
    ridge: Array,
    gradient: Array,
    p: Array,
    weights: Array,
) -> Array:
    """Preconditioned conjugate gradients on every column's Newton system at once."""
    curvature = weights * p * (1 - p)
    diagonal = design.diagonal(curvature)
    # Damping the diagonal suits sparse features, whose rare columns it would overcorrect.
    scale = 1 / (ridge + 1e-6 + 0.03 * diagonal)
    direction, residual = np.zeros_like(gradient), -gradient
    search = scale * residual
    size = loss.total(residual * search)
    goal = 0.1 * size
    for _ in range(_CG_STEPS):
        if not (running := size > goal).any():
            break
        bent = design.transposed_times(loss.curved(p, curvature, weights, design.times(search)))
        bent += ridge * search
        bend = loss.total(search * bent)
        step = np.where(running & (bend > 0), size / np.maximum(bend, 1e-30), 0).astype(np.float32)
        direction += step * search
        residual -= step * bent
        size, before = loss.total(scale * residual**2) * (step > 0), size
        search = scale * residual + (size / np.maximum(before, 1e-30)).astype(np.float32) * search
    return direction


def fit_l2(
    design: Design, targets: Array, weights: Array, strength: float, exclusive: bool
) -> Linear:
    """Log-odds for 0/1 `targets` with a weight per cell; class margins if they are `exclusive`."""
    loss = _Multinomial if exclusive else _Binary
    # Dividing through by the mean weight keeps single precision and the tolerance in range.
    unit = weights.sum() / max(1, np.count_nonzero(weights)) or 1
    targets, weights = targets.astype(np.float32), (weights / unit).astype(np.float32)
    theta = np.zeros((len(design.mean) + 1, targets.shape[1]), np.float32)
    ridge = np.full((len(theta), 1), strength / unit, np.float32)
    ridge[-1] = 0
    yes, no = ((weights * cells).sum(axis=0) for cells in (targets, 1 - targets))
    varies = (yes > 0) & (no > 0)
    theta[-1] = np.where(yes > 0, CERTAIN, -CERTAIN)
    theta[-1, varies] = np.log(yes[varies] / (1 if exclusive else no[varies]))

    active = np.flatnonzero(varies)
    for _ in range(_NEWTON_STEPS):
        if not len(active):
            break
        t, w, now = (array.take(active, axis=1) for array in (targets, weights, theta))
        margins = design.times(now)
        p = loss.probabilities(margins)
        gradient = design.transposed_times(w * (p - t)) + ridge * now
        direction = _newton_direction(design, loss, ridge, gradient, p, w)
        decrement = -loss.total(gradient * direction)
        change, before = design.times(direction), loss.losses(margins, t)
        step = np.ones(len(active), np.float32)
        for _ in range(20):
            moved = step * direction
            gain = loss.total(w * (before - loss.losses(margins + step * change, t)))
            gain -= loss.total(ridge * moved * (now + moved / 2))
            if not (short := (gain < 1e-2 * step * decrement) & (decrement > _TOLERANCE)).any():
                break
            step[short] /= 2
        theta[:, active] += step * direction
        active = active[(decrement > _TOLERANCE) & ~short]
    return Linear(theta[:-1], theta[-1] - design.mean @ theta[:-1])


def fit_l1(z: Matrix, targets: Array, weights: Array, strength: float, seed: int) -> Linear:
    """One liblinear fit per column."""
    from sklearn import __version__
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    # scikit-learn 1.8 replaced `penalty` with `l1_ratio`.
    newer = tuple(map(int, __version__.split(".")[:2])) >= (1, 8)
    model = LogisticRegression(C=1 / strength, solver="liblinear", random_state=seed)
    model.set_params(**{"l1_ratio": 1} if newer else {"penalty": "l1"})
    slopes, bias = np.zeros((z.shape[1], targets.shape[1]), np.float32), np.zeros(targets.shape[1])
    for j, (target, weight) in enumerate(zip(targets.T, weights.T, strict=True)):
        rows = np.flatnonzero(weight)
        if target[rows].all() or not target[rows].any():
            bias[j] = CERTAIN if target[rows].any() else -CERTAIN
            continue
        with _LIBLINEAR, warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(z if len(rows) == len(target) else z[rows], target[rows], weight[rows])
        slopes[:, j], bias[j] = model.coef_[0], model.intercept_[0]
    return Linear(slopes, bias)
