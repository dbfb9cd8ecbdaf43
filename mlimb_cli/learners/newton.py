"""L2 logistic regression for many targets at once, by a truncated Newton method.

For each target y with cell weights w, it minimises over the slopes b and the intercept c

    sum of w * log loss(y, sigmoid(z b + c))  +  strength * |b|^2 / 2.

With X = [z 1], p the fitted probabilities and R the diagonal of penalties, the gradient is
X' w (p - y) + R theta, and the Hessian is X' diag(w p (1 - p)) X + R. Each Newton system is solved
roughly by conjugate gradients (Lin, Weng and Keerthi 2008), then the step is halved until it
gains enough. The solver is ours because one product with X can then serve many targets, which is
several times faster than a scikit-learn fit for each. The tests hold the two equal.
"""

import numpy as np

from mlimb_cli.core.conjugate_gradients import Operator, column_sums, conjugate_gradients
from mlimb_cli.core.matrices import Array, Matrix, is_sparse, mapped, spans
from mlimb_cli.data.labels import has_both_classes
from mlimb_cli.learners.scorers import Linear, certain_log_odds, sigmoid

_NEWTON_STEPS = 60
_CG_STEPS = 200
_CG_TOLERANCE = 0.1
_HALVINGS = 20
_SUFFICIENT_GAIN = 1e-2  # Armijo's constant.
_TOLERANCE = 2e-2  # On the Newton decrement, in units of log likelihood.
_MOST_AXES = 600


class Design:
    """X: centred features and a column of ones. Centring changes no fit, but speeds convergence.

    `targets` is how many will be fitted, which decides how much a preconditioner may cost.
    """

    def __init__(self, z: Matrix, targets: int) -> None:
        self.mean = np.asarray(z.mean(axis=0)).ravel()
        if is_sparse(z):
            # It is centred inside the products, so as to stay sparse.
            self._z, self._offset = z.astype(np.float32), self.mean.astype(np.float32)
            # SciPy multiplies by a matrix in columns about twice as fast as by one in rows.
            self._by_column = self._z.tocsc()
        else:
            self._z = self._by_column = (z - self.mean).astype(np.float32)
            self._offset = np.zeros(len(self.mean), np.float32)
        self._principal = self._principal_axes(targets)
        if self._principal is None:
            self._squares = mapped(self._z, lambda values, _: values**2)

    def _principal_axes(self, targets: int) -> tuple[Array, Array] | None:
        """The variances and axes that undo the correlation of dense features, where they pay."""
        rows, width = self._z.shape
        if is_sparse(self._z) or width > min(rows, 100 * targets, _MOST_AXES):
            return None
        blocks = (self._z[span].astype(float) for span in spans(rows, width))
        variances, axes = np.linalg.eigh(sum(block.T @ block / rows for block in blocks))
        if variances[-1] >= 1e4:  # The scales differ too much for single precision.
            return None
        return variances.clip(0).astype(np.float32), axes.astype(np.float32)

    def times(self, theta: Array) -> Array:
        """X theta. The last row of `theta` holds the intercepts."""
        margins = self._by_column @ theta[:-1]
        margins += theta[-1] - self._offset @ theta[:-1]
        return margins

    def transposed_times(self, r: Array) -> Array:
        """X' r."""
        total = np.ones(len(r), np.float32) @ r
        return np.vstack([self._z.T @ r - self._offset[:, None] * total, total])

    def preconditioner(self, penalties: Array, curvature: Array) -> Operator:
        """A cheap stand-in for the inverse of each target's Hessian."""
        total = np.ones(len(curvature), np.float32) @ curvature
        if self._principal is None:
            # Damping the diagonal suits sparse features, whose rare columns it would overcorrect.
            diagonal = np.vstack([self._squares.T @ curvature, total])
            scale = 1 / (penalties + 1e-6 + 0.03 * diagonal)
            return lambda r: scale * r
        # If every row had the mean curvature, the Hessian would be diagonal in these axes.
        variances, axes = self._principal
        scale = 1 / (penalties + 1e-6 + np.append(variances, np.float32(1))[:, None] * total)
        return lambda r: np.vstack([axes @ (scale[:-1] * (axes.T @ r[:-1])), scale[-1] * r[-1]])


def _log_losses(margins: Array, y: Array) -> Array:
    """log(1 + exp(m)) - y m, in a form that cannot overflow."""
    return np.log1p(np.exp(-np.abs(margins).clip(max=60))) + margins * ((margins > 0) - y)


def _newton_step(
    design: Design, theta: Array, y: Array, weights: Array, penalties: Array, free: Array
) -> tuple[Array, Array]:
    """The change to `theta`, and which targets need another. Only `free` coefficients move."""
    margins = design.times(theta)
    p = sigmoid(margins.clip(-30, 30))
    gradient = free * design.transposed_times(weights * (p - y)) + penalties * theta
    curvature = weights * p * (1 - p)
    precondition = design.preconditioner(penalties, curvature)

    def hessian_times(v: Array) -> Array:
        product = design.times(v)
        product *= curvature
        return free * design.transposed_times(product) + penalties * v

    direction = conjugate_gradients(
        hessian_times, -gradient, _CG_TOLERANCE, _CG_STEPS, lambda r: free * precondition(r)
    )
    decrement = -column_sums(gradient * direction)
    unconverged = decrement > _TOLERANCE

    # A backtracking line search.
    margin_change, losses = design.times(direction), _log_losses(margins, y)
    length = np.ones(theta.shape[1], np.float32)
    for _ in range(_HALVINGS):
        step = length * direction
        gain = column_sums(weights * (losses - _log_losses(margins + length * margin_change, y)))
        gain -= column_sums(penalties * step * (theta + step / 2))
        too_long = unconverged & (gain < _SUFFICIENT_GAIN * length * decrement)
        if not too_long.any():
            break
        length[too_long] /= 2
    return length * direction, unconverged & ~too_long


def fit_l2(design: Design, y: Array, weights: Array, strength: float, visible: Array) -> Linear:
    """Log-odds for each column of the 0/1 array `y`, with a weight for each cell.

    Column j may use only the first `visible[j]` features.
    """
    # Dividing through by the mean weight keeps single precision and the tolerance in range.
    mean_weight = weights.sum() / max(1, np.count_nonzero(weights)) or 1
    y, weights = y.astype(np.float32), (weights / mean_weight).astype(np.float32)
    width = len(design.mean)
    penalties = np.full((width + 1, 1), strength / mean_weight, np.float32)
    penalties[-1] = 0
    free = np.vstack([np.arange(width)[:, None] < visible, np.ones(len(visible), bool)])

    positives, negatives = column_sums(weights * y), column_sums(weights * (1 - y))
    active = np.flatnonzero(has_both_classes(positives, negatives))
    theta = np.zeros((width + 1, y.shape[1]), np.float32)
    theta[-1] = certain_log_odds(positives > 0)
    theta[-1, active] = np.log(positives[active] / negatives[active])

    for _ in range(_NEWTON_STEPS):
        if not len(active):
            break
        step, unfinished = _newton_step(
            design,
            theta.take(active, axis=1),
            y.take(active, axis=1),
            weights.take(active, axis=1),
            penalties,
            free.take(active, axis=1),
        )
        theta[:, active] += step
        active = active[unfinished]
    return Linear(theta[:-1], theta[-1] - design.mean @ theta[:-1])
