"""Newton's method and gradient descent, implemented as two step rules for one descent loop."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from .._types import BoolArray, Float64Array
from .._validation import check_integer, check_number
from ._objective import Objective
from ._solution import ROUNDING_TOLERANCE, Function, Solution

SUFFICIENT_DECREASE = 1e-4
MAX_HALVINGS = 60
MAX_PROBED_AXES = 32
MAX_STALLED_STEPS = 10  # consecutive steps without a decrease in f

# Maps the points and their gradients to the proposed steps.
StepRule = Callable[[Float64Array, Float64Array], Float64Array]


def newton_minimize(
    f: Function,
    x0: ArrayLike,
    gradient: Function | None = None,
    hessian: Function | None = None,
    *,
    tol: float = 1e-9,
    max_iter: int = 200,
) -> Solution:
    """Find a local minimum of `f` with Newton's method, x - H⁻¹∇f.

    A backtracking line search shortens each step until f decreases. Steps descend along directions
    of negative curvature, so they escape maxima and saddle points. The result has converged if,
    after the last step, f is no lower at small offsets from x.

    Parameters
    ----------
    f : callable
        The function to minimize. It returns one value per problem.
    x0 : float or array-like
        The initial point: a number or a vector, or an array of them to solve many problems at once.
    gradient : callable or None, default=None
        The gradient of `f`. None uses central differences.
    hessian : callable or None, default=None
        The Hessian of `f`. None uses central differences.
    tol : float, default=1e-9
        Iteration stops at a step smaller than `tol`, relative to x.
    max_iter : int, default=200
        The maximum number of iterations.

    Returns
    -------
    Solution
        The minimizer and its convergence status.

    Examples
    --------
    >>> newton_minimize(lambda w: (w[0] - 1) ** 2 + np.cosh(w[1] + 2), [0, 0]).x.round(6)
    array([ 1., -2.])
    """
    objective = Objective(f, x0, gradient, hessian)

    def decompose_hessian(x: Float64Array) -> tuple[Float64Array, Float64Array]:
        """Return the eigenvalues and eigenvectors of the diagonally scaled Hessian.

        The scaling prevents a variable on a large scale from masking the curvature of another.
        """
        matrix = np.nan_to_num(objective.compute_hessian(x), posinf=0, neginf=0)
        diagonal = np.diagonal(matrix, axis1=1, axis2=2)
        scales = np.sqrt(np.where((diagonal > 0).all(axis=1, keepdims=True), diagonal, 1))
        eigenvalues, eigenvectors = np.linalg.eigh(
            np.nan_to_num(matrix / scales[:, None] / scales[:, :, None])
        )
        return eigenvalues, eigenvectors.swapaxes(1, 2) / scales[:, None]

    def compute_step(x: Float64Array, current_gradient: Float64Array) -> Float64Array:
        eigenvalues, eigenvectors = decompose_hessian(x)
        projections = np.einsum("pij,pj->pi", eigenvectors, current_gradient)
        scale_norms = np.linalg.norm(objective.compute_scale(x), axis=1, keepdims=True)
        reference_lengths = scale_norms / np.linalg.norm(eigenvectors, axis=2)
        zero_threshold = 1e-14 * np.abs(eigenvalues).max(axis=1, keepdims=True)
        lengths = np.where(
            np.abs(eigenvalues) > zero_threshold,
            np.abs(projections / eigenvalues),
            reference_lengths * (projections != 0),
        )
        lengths = np.where(
            eigenvalues < -1e6 * zero_threshold,
            np.maximum(lengths, 0.01 * reference_lengths),
            lengths,
        )
        return np.asarray(np.einsum("pi,pij->pj", -np.copysign(lengths, projections), eigenvectors))

    return _descend(
        objective,
        compute_step,
        lambda x: decompose_hessian(x)[1],
        tol,
        max_iter,
        use_line_search=True,
        allow_slow_convergence=True,
    )


def gradient_descent(
    f: Function,
    x0: ArrayLike,
    gradient: Function | None = None,
    *,
    learning_rate: float | str = "auto",
    tol: float = 1e-10,
    max_iter: int = 10_000,
) -> Solution:
    """Find a local minimum of `f` with gradient descent, x - learning_rate * ∇f.

    The result has converged if, after the last step, f is no lower at small offsets from x.

    Parameters
    ----------
    f : callable
        The function to minimize. It returns one value per problem.
    x0 : float or array-like
        The initial point: a number or a vector, or an array of them to solve many problems at once.
    gradient : callable or None, default=None
        The gradient of `f`. None uses central differences.
    learning_rate : float or "auto", default="auto"
        "auto" computes each rate from the previous step (Barzilai and Borwein 1988), and backtracks
        until f decreases. A number is a constant rate, without line search.
    tol : float, default=1e-10
        Iteration stops at a step smaller than `tol`, relative to x.
    max_iter : int, default=10_000
        The maximum number of iterations.

    Returns
    -------
    Solution
        The minimizer and its convergence status.

    Examples
    --------
    >>> round(gradient_descent(lambda x: (x - 3) ** 2, 0).x, 6)
    3.0
    >>> gradient_descent(lambda x: (x - 3) ** 2, 0, learning_rate=1000).converged
    False
    """
    objective = Objective(f, x0, gradient)
    fixed_rate = (
        None if learning_rate == "auto" else check_number("learning_rate", learning_rate, 1e-300)
    )
    previous: list[Float64Array] = []

    def compute_step(x: Float64Array, current_gradient: Float64Array) -> Float64Array:
        if fixed_rate is not None:
            return -fixed_rate * current_gradient
        scale_norms = np.linalg.norm(objective.compute_scale(x), axis=1)
        rate = 0.1 * scale_norms / np.linalg.norm(current_gradient, axis=1)
        if previous:
            x_change, gradient_change = x - previous[0], current_gradient - previous[1]
            curvature = (x_change * gradient_change).sum(axis=1)
            secant_rate = (x_change * x_change).sum(axis=1) / curvature
            rate = np.where((secant_rate > 0) & (secant_rate < np.inf), secant_rate, rate)
        previous[:] = x, current_gradient
        return np.asarray(np.where(current_gradient == 0, 0, -rate[:, None] * current_gradient))

    def compute_probe_directions(x: Float64Array) -> Float64Array:
        axes = np.eye(min(x.shape[1], MAX_PROBED_AXES), x.shape[1])
        directions = [objective.compute_gradient(x)[:, None], (x - objective.initial_x)[:, None]]
        return np.hstack([*directions, np.broadcast_to(axes, (len(x), *axes.shape))])

    return _descend(
        objective,
        compute_step,
        compute_probe_directions,
        tol,
        max_iter,
        use_line_search=fixed_rate is None,
    )


def _descend(
    objective: Objective,
    compute_step: StepRule,
    compute_probe_directions: Callable[[Float64Array], Float64Array],
    tol: float,
    max_iter: int,
    *,
    use_line_search: bool,
    allow_slow_convergence: bool = False,
) -> Solution:
    """Apply `compute_step` until every problem stops, then test each for a minimum.

    With `allow_slow_convergence`, x is also tested if `max_iter` is reached with steps far below
    the probe radius. Newton's method converges that slowly at a minimum with a singular Hessian.
    """
    tolerance = check_number("tol", tol, 1e-16)
    max_iterations = check_integer("max_iter", max_iter, 0)
    with np.errstate(all="ignore"):
        x = objective.initial_x
        value = objective.evaluate(x)
        active, iterations = np.isfinite(value), 0
        has_stopped, probe_radius = np.zeros_like(active), max(1e-5, tolerance**0.5)
        stall_counts = np.zeros(len(x), int)
        while iterations < max_iterations and active.any():
            iterations += 1
            gradient = objective.compute_gradient(x)
            step = compute_step(x, gradient)
            active &= np.isfinite(x + step).all(axis=1)
            step[~active] = 0
            next_value = objective.evaluate(x + step)
            if use_line_search:
                step, next_value = _backtrack(objective, x, value, gradient, step, next_value)
            active &= np.isfinite(next_value)
            if objective.estimates_gradient:  # which is no more precise than the values of f
                stall_counts = np.where(next_value < value, 0, stall_counts + 1)
                has_stopped |= active & (stall_counts >= MAX_STALLED_STEPS)
            x, value = np.where(active[:, None], x + step, x), np.where(active, next_value, value)
            step_tolerance = (
                max(tolerance, probe_radius / 100)
                if allow_slow_convergence and iterations == max_iterations
                else tolerance
            )
            min_step = step_tolerance * objective.compute_scale(x)
            has_stopped |= active & (np.abs(step) <= min_step).all(axis=1)
            active &= ~has_stopped
        directions = compute_probe_directions(x)
        converged = has_stopped & objective.is_minimum(x, value, directions, probe_radius)
    return objective.make_solution(x, value, converged, iterations)


def _backtrack(
    objective: Objective,
    x: Float64Array,
    value: Float64Array,
    gradient: Float64Array,
    step: Float64Array,
    next_value: Float64Array,
) -> tuple[Float64Array, Float64Array]:
    """Halve each step until it satisfies the Armijo condition, or else set it to zero."""

    def satisfies_armijo() -> BoolArray:
        required_change = SUFFICIENT_DECREASE * (gradient * step).sum(axis=1)
        return np.asarray(
            next_value <= value + required_change + ROUNDING_TOLERANCE * np.abs(value)
        )

    for _ in range(MAX_HALVINGS):
        too_long = ~satisfies_armijo() & step.any(axis=1)
        if not too_long.any():
            return step, next_value
        step[too_long] /= 2
        next_value = objective.evaluate(x + step)
    is_accepted = satisfies_armijo()
    return step * is_accepted[:, None], np.where(is_accepted, next_value, value)
