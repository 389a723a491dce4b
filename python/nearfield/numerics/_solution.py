"""The solvers' result type, input validation and finite differences."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._types import Float64Array

Function = Callable[[Any], Any]

DIFFERENCE_STEP = 6e-6  # the cube root of float64 epsilon, optimal for central differences
ROUNDING_TOLERANCE = 8 * np.finfo(np.float64).eps
STEP_EXPANSION_FACTOR, MAX_STEP_EXPANSIONS = 8, 24  # for a step that leaves f unchanged
# The messages of `math` depend on the Python version.
DOMAIN_ERROR_PREFIXES = ("math domain error", "expected a ")


@dataclass(frozen=True)
class Solution:
    """The result of a root finder or minimizer.

    For an array of problems, `x`, `value` and `converged` are arrays with an entry per problem. The
    constructor takes the attributes in order.

    Attributes
    ----------
    x : int, float or ndarray
        The root or minimizer, or the last iterate if the solver did not converge.
    value : int, float or ndarray
        f(x).
    converged : bool or ndarray of bool
        Whether the values of f confirm a root or minimum at x. A small step is not sufficient.
    iterations : int
        The maximum iteration count over all problems.
    """

    x: Any
    value: Any
    converged: Any
    iterations: int

    @classmethod
    def _from_arrays(cls, x: Any, value: Any, converged: Any, iterations: int) -> Self:
        """Create a solution, converting 0-D NumPy values to Python scalars."""
        x, value, converged = (
            field.item() if getattr(field, "ndim", None) == 0 else field
            for field in (x, value, converged)
        )
        return cls(x, value, converged, iterations)


def validate_finite_array(name: str, values: ArrayLike, *, copy: bool = True) -> Float64Array:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite real numbers; got {values!r}")
    return array.astype(np.float64, copy=copy)


def wrap_math_errors(function: Function) -> Function:
    """Wrap `function` to return NaN if an iterate causes an overflow or a domain error."""

    def call_or_return_nan(x: Any) -> Any:
        try:
            return function(x)
        except (OverflowError, ZeroDivisionError):
            return np.nan
        except ValueError as error:
            if str(error).startswith(DOMAIN_ERROR_PREFIXES):
                return np.nan
            raise

    return call_or_return_nan


def estimate_derivative(
    evaluate_at_offset: Function, value: Float64Array, step_size: Float64Array
) -> Float64Array:
    """Return the central difference of `evaluate_at_offset` at 0, where it equals `value`.

    `step_size` is expanded until the change in value is well above the rounding error.
    """
    forward_value, backward_value = evaluate_at_offset(step_size), evaluate_at_offset(-step_size)
    derivative = np.subtract(forward_value, backward_value) / (2 * step_size)
    for _ in range(MAX_STEP_EXPANSIONS):
        change = np.maximum(np.abs(forward_value - value), np.abs(backward_value - value))
        if not (is_flat := change < 100 * ROUNDING_TOLERANCE * np.abs(value)).any():
            break
        step_size = np.where(is_flat, STEP_EXPANSION_FACTOR * step_size, step_size)
        forward_value = evaluate_at_offset(step_size)
        backward_value = evaluate_at_offset(-step_size)
        expanded_estimate = np.subtract(forward_value, backward_value) / (2 * step_size)
        derivative = np.where(np.isfinite(expanded_estimate), expanded_estimate, derivative)
    return np.asarray(derivative)


def compute_scale_floor(x0: Float64Array) -> Float64Array:
    """Return the magnitude below which x is treated as near zero.

    A small nonzero `x0` indicates a problem on a small scale.
    """
    return np.where(x0 == 0, 1, np.minimum(np.abs(x0), 1))
