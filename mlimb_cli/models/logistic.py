"""Logistic regression with scikit-learn's objective, in which C is 1 / `strength`.

The L2 fit is our own, because one sparse product can then serve many labels at once. That is
several times faster than a scikit-learn fit per label, which the tests hold it equal to.
"""

import threading
import warnings
from collections.abc import Callable

import numpy as np

from mlimb_cli.matrices import Array, Matrix, is_sparse, mapped, spans
from mlimb_cli.models.scorers import CERTAIN, Linear, sigmoid

_NEWTON_STEPS = 60
_CG_STEPS = 200
_TOLERANCE = 2e-2  # On the Newton decrement, in units of log likelihood.
_MOST_AXES = 600
_LIBLINEAR = threading.Lock()  # Its random state is a global: scikit-learn/scikit-learn#8410.


class Design:
    """Centred features and a column of ones. Centring changes no fit, but speeds convergence."""

    def __init__(self, z: Matrix, problems: int) -> None:
        rows, width = z.shape
        self.mean = np.asarray(z.mean(axis=0)).ravel()
        # A sparse matrix is centred implicitly, in the products.
        self._pending = (self.mean if is_sparse(z) else 0 * self.mean).astype(np.float32)
        self._z = (z if is_sparse(z) else z - self.mean).astype(np.float32)
        # SciPy multiplies by a matrix in columns about twice as fast as by one in rows.
        self._by_column = self._z.tocsc() if is_sparse(z) else self._z
        self._axes = None
        # Dense features are often correlated. Their principal axes undo that, where they pay.
        if not is_sparse(z) and width <= min(rows, 100 * problems, _MOST_AXES):
            blocks = (self._z[span].astype(float) for span in spans(rows, width))
            variances, axes = np.linalg.eigh(sum(b.T @ b / rows for b in blocks))
            if variances[-1] < 1e4:  # Otherwise scales differ too much for single precision.
                self._variances, self._axes = (
                    variances.clip(0).astype(np.float32),
                    axes.astype(np.float32),
                )
        if self._axes is None:
            self._squares = mapped(self._z, lambda values, _: values**2)

    def times(self, theta: Array) -> Array:
        margins = self._by_column @ theta[:-1]
        margins += theta[-1] - self._pending @ theta[:-1]
        return margins

    def transposed_times(self, r: Array) -> Array:
        total = np.ones(len(r), np.float32) @ r
        return np.vstack([self._z.T @ r - self._pending[:, None] * total, total])

    def preconditioner(self, ridge: Array, curvature: Array) -> Callable[[Array], Array]:
        """A cheap stand-in for the inverse of each column's Hessian."""
        total, axes = np.ones(len(curvature), np.float32) @ curvature, self._axes
        if axes is None:
            # Damping the diagonal suits sparse features, whose rare columns it would overcorrect.
            scale = 1 / (ridge + 1e-6 + 0.03 * np.vstack([self._squares.T @ curvature, total]))
            return lambda r: scale * r
        scale = 1 / (ridge + 1e-6 + np.append(self._variances, np.float32(1))[:, None] * total)
        return lambda r: np.vstack([axes @ (scale[:-1] * (axes.T @ r[:-1])), scale[-1] * r[-1]])


def _total(cells: Array) -> Array:
    return cells.sum(axis=0, dtype=np.float64)


def _losses(margins: Array, targets: Array) -> Array:
    return np.log1p(np.exp(-np.abs(margins).clip(max=60))) + margins * ((margins > 0) - targets)


def _newton_direction(
    design: Design, ridge: Array, gradient: Array, curvature: Array, free: Array
) -> Array:
    """Preconditioned conjugate gradients on every column's Newton system at once."""
    precondition = design.preconditioner(ridge, curvature)
    direction, residual = np.zeros_like(gradient), -gradient
    search = free * precondition(residual)
    size = _total(residual * search)
    goal = 0.1 * size
    for _ in range(_CG_STEPS):
        if not (running := size > goal).any():
            break
        change = design.times(search)
        change *= curvature
        bent = free * design.transposed_times(change) + ridge * search
        bend = _total(search * bent)
        step = np.where(running & (bend > 0), size / np.maximum(bend, 1e-30), 0).astype(np.float32)
        direction += step * search
        residual -= step * bent
        scaled = free * precondition(residual)
        size, before = _total(scaled * residual) * (step > 0), size
        search = scaled + (size / np.maximum(before, 1e-30)).astype(np.float32) * search
    return direction


def fit_l2(
    design: Design, targets: Array, weights: Array, strength: float, visible: Array
) -> Linear:
    """Log-odds for each column of 0/1 `targets`, with a weight for each cell.

    Column j may use only the first `visible[j]` features.
    """
    # Dividing through by the mean weight keeps single precision and the tolerance in range.
    unit = weights.sum() / max(1, np.count_nonzero(weights)) or 1
    targets, weights = targets.astype(np.float32), (weights / unit).astype(np.float32)
    theta = np.zeros((len(design.mean) + 1, targets.shape[1]), np.float32)
    ridge = np.full((len(theta), 1), strength / unit, np.float32)
    ridge[-1] = 0
    allowed = np.vstack(
        [np.arange(len(design.mean))[:, None] < visible, np.ones(len(visible), bool)]
    )
    yes, no = _total(weights * targets), _total(weights * (1 - targets))
    active = np.flatnonzero((yes > 0) & (no > 0))
    theta[-1] = np.where(yes > 0, CERTAIN, -CERTAIN)
    theta[-1, active] = np.log(yes[active] / no[active])

    for _ in range(_NEWTON_STEPS):
        if not len(active):
            break
        t, w, now, free = (a.take(active, axis=1) for a in (targets, weights, theta, allowed))
        margins = design.times(now)
        p = sigmoid(margins.clip(-30, 30))
        gradient = free * design.transposed_times(w * (p - t)) + ridge * now
        direction = _newton_direction(design, ridge, gradient, w * p * (1 - p), free)
        decrement = -_total(gradient * direction)
        change, before = design.times(direction), _losses(margins, t)
        step = np.ones(len(active), np.float32)
        for _ in range(20):
            moved = step * direction
            gain = _total(w * (before - _losses(margins + step * change, t)))
            gain -= _total(ridge * moved * (now + moved / 2))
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
