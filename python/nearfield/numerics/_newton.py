"""Newton's method for roots."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._validation import check_integer, check_number
from ._solution import (
    DIFFERENCE_STEP,
    Function,
    Solution,
    compute_scale_floor,
    estimate_derivative,
    validate_finite_array,
    wrap_math_errors,
)


def newton(
    f: Function,
    x0: ArrayLike,
    derivative: Function | None = None,
    *,
    tol: float = 1e-10,
    max_iter: int = 100,
) -> Solution:
    """Find a root of `f` with Newton's method, x - f(x) / f'(x).

    The result has converged if, after the last step, the magnitude of f is much smaller at x than
    at x plus or minus a small offset.

    Parameters
    ----------
    f : callable
        The function. It may take and return arrays, to solve many problems at once.
    x0 : float or array-like
        The initial point of each problem.
    derivative : callable or None, default=None
        The derivative of `f`. None uses central differences.
    tol : float, default=1e-10
        Iteration stops at a step smaller than `tol`, relative to x.
    max_iter : int, default=100
        The maximum number of iterations.

    Returns
    -------
    Solution
        The root and its convergence status.

    Examples
    --------
    >>> round(newton(lambda x: x * np.log(x) - 16, 1).x, 12)
    7.79274145282
    >>> newton(lambda x: x**4 - x**2 + 1, 0.001).converged
    False
    """
    tolerance = check_number("tol", tol, 1e-16)
    max_iterations = check_integer("max_iter", max_iter, 0)
    initial_x = validate_finite_array("x0", x0)

    def evaluate_at_offset(x: Any, offset: Any) -> Any:
        return f(x + offset)

    with np.errstate(all="ignore"):
        value = np.asarray(f(initial_x[()]), np.float64)
        x = np.broadcast_to(initial_x, np.broadcast_shapes(initial_x.shape, value.shape))[()]
        f, scale_floor, step = wrap_math_errors(f), compute_scale_floor(x), np.full(x.shape, np.inf)
        has_stopped = value == 0
        active, iterations = ~has_stopped, 0
        while iterations < max_iterations and active.any():
            iterations += 1
            min_step = np.abs(x)
            min_step += scale_floor
            min_step *= tolerance
            if derivative is None:
                difference_step = DIFFERENCE_STEP * np.maximum(np.abs(x), 1e-3 * scale_floor)
                # Near a multiple root, a difference step larger than the Newton step overestimates
                # the derivative.
                difference_step = np.fmin(difference_step, np.fmax(np.abs(step), min_step))
                step = value / estimate_derivative(
                    partial(evaluate_at_offset, x), value, difference_step
                )
            else:
                step = value / wrap_math_errors(derivative)(x)
            active &= np.isfinite(next_x := x - step)
            x = (next_x if active.all() else np.where(active, next_x, x))[()]
            value = np.asarray(f(x), np.float64)
            has_stopped |= active & ((np.abs(step) <= min_step) | (value == 0))
            active &= ~has_stopped

        probe_radius = min(1e4 * tolerance, max(0.1, tolerance)) * (np.abs(x) + scale_floor)
        probe_magnitude = np.fmax(np.abs(f(x + probe_radius)), np.abs(f(x - probe_radius)))
        # The strict comparison rejects underflow, where f is also zero at both probes.
        converged = has_stopped & (np.abs(value) < 0.1 * probe_magnitude) & np.isfinite(value)
    return Solution._from_arrays(x, value, converged, iterations)
