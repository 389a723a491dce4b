"""An adapter that presents a function to minimize as a batch of vector problems."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .._types import BoolArray, Float64Array
from ._solution import (
    DIFFERENCE_STEP,
    MAX_STEP_EXPANSIONS,
    ROUNDING_TOLERANCE,
    STEP_EXPANSION_FACTOR,
    Function,
    Solution,
    compute_scale_floor,
    estimate_derivative,
    validate_finite_array,
    wrap_math_errors,
)


class Objective:
    """Evaluates `f` and its derivatives on an x of shape (n_problems, n_variables).

    The shape of f(x0) determines how the entries of `x0` are grouped into problems.
    """

    def __init__(
        self, f: Function, x0: ArrayLike, gradient: Function | None, hessian: Function | None = None
    ) -> None:
        initial_x = validate_finite_array("x0", x0)
        self._f, self._gradient, self._hessian = f, gradient, hessian
        self.estimates_gradient = gradient is None
        self._shape, self._batch_shape = initial_x.shape, np.shape(f(initial_x[()]))
        if self._batch_shape not in (initial_x.shape, initial_x.shape[:-1]) or initial_x.size == 0:
            raise ValueError(
                f"for x0 of shape {initial_x.shape}, f must return one number per entry or "
                f"per row; got shape {self._batch_shape}"
            )
        self.initial_x = initial_x.reshape(int(np.prod(self._batch_shape)), -1)
        self._scale_floor = compute_scale_floor(np.abs(self.initial_x).max(axis=1, keepdims=True))

    def compute_scale(self, x: Float64Array) -> Float64Array:
        return np.asarray(np.abs(x) + self._scale_floor)

    def evaluate(self, x: Float64Array) -> Float64Array:
        return self._call_with_shape(self._f, x, (len(x),))

    def compute_gradient(self, x: Float64Array) -> Float64Array:
        if self._gradient is not None:
            return self._call_with_shape(self._gradient, x, x.shape)
        value, step_sizes = self.evaluate(x), DIFFERENCE_STEP * self.compute_scale(x)
        derivatives = [
            estimate_derivative(
                partial(self._evaluate_along_axis, self.evaluate, x, axis), value, step_size
            )
            for axis, step_size in enumerate(step_sizes.T)
        ]
        return np.stack(derivatives, axis=1)

    def compute_hessian(self, x: Float64Array) -> Float64Array:
        if self._hessian is not None:
            return self._call_with_shape(self._hessian, x, (*x.shape, x.shape[1]))
        rows = []
        for axis, step_size in enumerate(1e-4 * self.compute_scale(x).T):
            gradient_at_offset = partial(self._evaluate_along_axis, self.compute_gradient, x, axis)
            rows.append(
                (gradient_at_offset(step_size) - gradient_at_offset(-step_size))
                / (2 * step_size[:, None])
            )
        matrix = np.stack(rows, axis=1)
        return np.asarray((matrix + matrix.swapaxes(1, 2)) / 2)

    def is_minimum(
        self, x: Float64Array, value: Float64Array, directions: Float64Array, probe_radius: float
    ) -> BoolArray:
        """Return whether f is no lower at `probe_radius` from x, along plus or minus `directions`.

        The radius is expanded for problems in which all changes are within the rounding error.
        """
        relative_lengths = np.abs(directions / self.compute_scale(x)[:, None]).max(
            axis=2, keepdims=True
        )
        offsets = np.nan_to_num(probe_radius * directions / relative_lengths).swapaxes(0, 1)
        noise = ROUNDING_TOLERANCE * np.abs(value)
        is_lowest, is_flat = np.isfinite(value), np.isfinite(value)
        for _ in range(MAX_STEP_EXPANSIONS):
            increases = (
                np.array([self.evaluate(x + offset) for offset in (*offsets, *-offsets)]) - value
            )
            is_lowest &= ~is_flat | (increases >= -noise).all(axis=0)
            is_flat &= is_lowest & (increases <= 4 * noise).all(axis=0)
            if not is_flat.any():
                break
            offsets = offsets * np.where(is_flat, STEP_EXPANSION_FACTOR, 1)[:, None]
        return is_lowest

    def make_solution(
        self, x: Float64Array, value: Float64Array, converged: BoolArray, iterations: int
    ) -> Solution:
        batch_shape = self._batch_shape
        return Solution._from_arrays(
            x.reshape(self._shape),
            value.reshape(batch_shape),
            converged.reshape(batch_shape),
            iterations,
        )

    def _call_with_shape(
        self, function: Function, x: Float64Array, shape: tuple[int, ...]
    ) -> Float64Array:
        result = np.array(wrap_math_errors(function)(x.reshape(self._shape)[()]), np.float64)
        if result.size != np.prod(shape):  # a constant is broadcast to all problems
            result = np.broadcast_to(result, shape)
        return result.reshape(shape)

    @staticmethod
    def _evaluate_along_axis(
        function: Function, x: Float64Array, axis: int, offset: Float64Array
    ) -> Float64Array:
        shifted_x = x.copy()
        shifted_x[:, axis] += offset
        return np.asarray(function(shifted_x))
