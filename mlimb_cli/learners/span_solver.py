"""A linear model's fit, in the span of its rows.

For targets t = +-1 and cell weights w, each column's slopes b and intercept c minimise

    sum of w loss(t, z b + c)  +  penalty * b' C^-1 b,

where C is the slopes' prior covariance. The minimum is at b = C Z' a, where a has a number for each
row. So a is solved for, by nonlinear conjugate gradients, and a step costs one product with the
kernel K = Z C Z'.
"""

import numpy as np

from mlimb_cli.core.conjugate_gradients import Operator
from mlimb_cli.core.matrices import Array

_TINY = np.float32(1e-20)


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->j", a, b)


def minimise(
    kernel: Operator, t: Array, weights: Array, penalty: float, steps: int, hinge: bool
) -> tuple[Array, Array]:
    """a and c, for squared error or for the squared `hinge` loss, which spares wide margins."""

    def active(fitted: Array) -> Array:
        return weights * (t * fitted < 1) if hinge else weights

    def mean(values: Array, own: Array) -> Array:
        return _dot(own, values) / np.maximum(own.sum(axis=0), _TINY)

    intercept = mean(t, weights)
    a, direction, k_direction, k_before = np.zeros((4, *t.shape), np.float32)
    fitted, size_before = a + intercept, np.full(t.shape[1], np.inf, np.float32)
    for _ in range(steps):
        own = active(fitted)
        shift = mean(t - fitted, own)
        fitted += shift
        intercept += shift

        # Polak and Ribiere's direction, in the inner product of K.
        descent = own * (t - fitted) - penalty * a
        k_descent = kernel(descent)
        size = _dot(descent, k_descent)
        momentum = ((size - _dot(descent, k_before)) / np.maximum(size_before, _TINY)).clip(0)
        direction, k_direction = descent + momentum * direction, k_descent + momentum * k_direction
        size_before, k_before = size, k_descent

        # Newton's method along it, with the intercept. For squared error one step is exact.
        centre = mean(k_direction, own)
        change, stiffness = k_direction - centre, penalty * _dot(direction, k_direction)
        for again in range(1 + hinge):
            weighted = (active(fitted) if again else own) * change
            slope = _dot(weighted, t - fitted) - penalty * _dot(a, k_direction)
            step = slope / np.maximum(_dot(weighted, change) + stiffness, _TINY)
            a += step * direction
            fitted += step * change
            intercept -= step * centre
    return a, intercept
