"""The preconditioned conjugate gradient method, for many right-hand sides at once."""

from collections.abc import Callable

import numpy as np

from mlimb_cli.core.matrices import Array

Operator = Callable[[Array], Array]

_TINY = 1e-30


def column_sums(cells: Array) -> Array:
    """Summed in double precision, whatever the cells' own."""
    return cells.sum(axis=0, dtype=np.float64)


def conjugate_gradients(
    multiply: Operator,
    right_sides: Array,
    tolerance: float,
    most_steps: int,
    precondition: Operator = np.copy,
) -> Array:
    """Solve A x = b for each column b of `right_sides`, in single precision.

    This is Algorithm 5.3 of Nocedal and Wright, Numerical Optimization (2006), run on all columns
    together so that one matrix product serves them all. Each column may have an A of its own.

    Parameters
    ----------
    multiply : Gives A p for each column p. Every A must be symmetric and positive definite.
    right_sides : One column for each system.
    tolerance : A column stops once r' M^-1 r, for its residual r, has fallen by this factor.
    most_steps : All columns stop after this many products.
    precondition : Gives M^-1 r for each column r, where M is a cheap stand-in for A.

    Examples
    --------
    >>> a, b = np.float32([[4, 1], [1, 3]]), np.float32([[6], [7]])
    >>> conjugate_gradients(lambda p: a @ p, b, 1e-10, 10).round(4).tolist()
    [[1.0], [2.0]]
    """
    solution, residual = np.zeros_like(right_sides), right_sides.copy()
    direction = precondition(residual)
    error = column_sums(residual * direction)
    goal = tolerance * error
    for _ in range(most_steps):
        running = error > goal
        if not running.any():
            break
        product = multiply(direction)
        curvature = column_sums(direction * product)
        step = np.where(running & (curvature > 0), error / np.maximum(curvature, _TINY), 0)
        step = step.astype(np.float32)
        solution += step * direction
        residual -= step * product

        preconditioned = precondition(residual)
        previous_error = error
        error = np.where(step > 0, column_sums(preconditioned * residual), 0)
        momentum = (error / np.maximum(previous_error, _TINY)).astype(np.float32)
        direction = preconditioned + momentum * direction
    return solution
