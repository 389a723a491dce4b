"""The objective of a linear model, in coordinates that make it well conditioned."""

from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .. import _core
from .._runtime import draw_seed
from .._types import DataMatrix, Float64Array
from .._unused_parameters import warn_if_set
from .._validation import check_choice, check_integer, check_number, is_sparse
from ..decomposition._moments import WeightedRows, compute_inverse_std

if TYPE_CHECKING:
    from .._core import _Design

GRADIENT_DESCENT_SOLVERS = ("gd", "sgd", "minibatch")
# scikit-learn's solver names map to solvers that converge to the same optimum.
SOLVER_ALIASES = {
    **dict.fromkeys(["newton-cg", "newton-cholesky", "sparse_cg", "lsqr"], "newton"),
    **dict.fromkeys(["liblinear", "sag", "saga"], "lbfgs"),
}
ITERATIVE_SOLVERS = ("lbfgs", "newton", *GRADIENT_DESCENT_SOLVERS, *SOLVER_ALIASES)
MAX_PRECONDITIONED_COLUMNS = 1500

# The typical second derivative of each loss near an optimum, which scales the data term relative to
# the penalty.
TYPICAL_CURVATURES = {"squared": 1.0, "logistic": 0.05, "softmax": 0.02, "squared_hinge": 0.2}


class SolverOptions(NamedTuple):
    solver: str
    max_iterations: int
    tolerance: float
    batch_size: int = 1
    learning_rate: float = 0
    seed: int = 0

    @classmethod
    def from_estimator(cls, estimator: BaseEstimator, solver: str) -> Self:
        """Return the options of `solver`, validated from the parameters of `estimator`."""
        solver = SOLVER_ALIASES.get(check_choice("solver", solver, ITERATIVE_SOLVERS), solver)
        default_max_iterations = 100_000 if solver == "gd" else 2000
        max_iterations = (
            default_max_iterations
            if estimator.max_iter is None
            else check_integer("max_iter", estimator.max_iter, 0)
        )
        tolerance = check_number("tol", estimator.tol, 0)
        condition = f"with solver={estimator.solver!r}"
        if solver != "minibatch":
            warn_if_set(estimator, "batch_size", condition=condition)
        if solver not in GRADIENT_DESCENT_SOLVERS:
            warn_if_set(estimator, "learning_rate", condition=condition)
            return cls(solver, max_iterations, tolerance)
        batch_size = check_integer("batch_size", estimator.batch_size, 1)
        learning_rate = estimator.learning_rate
        return cls(
            solver,
            max_iterations,
            tolerance,
            {"gd": 2**31, "sgd": 1}.get(solver, batch_size),
            0 if learning_rate == "auto" else check_number("learning_rate", learning_rate, 1e-300),
            draw_seed(estimator.random_state),
        )


class Solution(NamedTuple):
    coefficients: Float64Array  # one row per output
    intercepts: Float64Array
    iterations: int
    converged: bool

    @classmethod
    def stack(cls, solutions: list[Self]) -> Self:
        """Combine single-output solutions into one multi-output solution."""
        coefficients, intercepts, iterations, converged = zip(*solutions, strict=True)
        matrix = np.asfortranarray(np.concatenate(coefficients))
        return cls(matrix, np.concatenate(intercepts), max(iterations), all(converged))


class LinearObjective:
    """The sum of weight * loss, plus l2 / 2 * |w|^2 + l1 * |w|_1.

    Columns are centered and scaled as they are read, and the penalties are scaled to match, so the
    optimum is that of the unscaled data. With `intercept_scaling`, the intercept is the penalized
    coefficient of a constant column.
    """

    def __init__(
        self,
        execution: _core.ExecutionContext,
        data: DataMatrix,
        weights: Float64Array,
        loss: str,
        l2: float,
        l1: float = 0,
        *,
        fit_intercept: bool = True,
        intercept_scaling: float | None = None,
    ) -> None:
        self._execution, self._loss, self._total_weight = execution, loss, weights.sum()
        self._sample = WeightedRows(execution, data, weights / self._total_weight)
        mean, variances = self._sample.compute_moments().pool()
        has_unpenalized_intercept = intercept_scaling is None or not fit_intercept
        self._center = mean * (fit_intercept and has_unpenalized_intercept and not is_sparse(data))
        constant = float(fit_intercept) * (intercept_scaling or 1)
        mean_squares = np.append(variances + (mean - self._center) ** 2, constant**2)
        penalty_factors = (
            np.append(np.ones(len(mean)), not has_unpenalized_intercept) / self._total_weight
        )
        # Fully standardizing rare sparse columns would separate the equal eigenvalues of the
        # penalty.
        curvature = TYPICAL_CURVATURES[loss] / (10 if is_sparse(data) else 1)
        self._scales = compute_inverse_std(mean_squares + l2 * penalty_factors / curvature)
        self._bias = constant * self._scales[-1]
        self._l2 = l2 * penalty_factors * self._scales**2
        self._l1 = l1 * penalty_factors * self._scales if l1 else None
        self._preconditioner: Float64Array | None = None

    @property
    def design(self) -> "_Design":
        return self._sample.rows, self._center, self._scales[:-1], self._bias

    def get_penalty(self, precondition: bool = True) -> tuple[Float64Array, Float64Array | None]:
        """Return the L2 penalty of each column, and a preconditioner or None.

        The preconditioner is the inverse covariance of the rows. It is computed only for tall dense
        data, where it saves more time than it costs.
        """
        data = self._sample.data
        is_tall = data.shape[1] <= min(MAX_PRECONDITIONED_COLUMNS, data.shape[0] / 2)
        if precondition and self._preconditioner is None and is_tall and not is_sparse(data):
            constant = np.full((len(data), 1), self._bias)
            gram = self._sample.compute_scatter(
                self._center, self._scales[:-1], constant, allow_float32=True
            )
            jitter = 1e-5 if data.dtype == np.float32 else 1e-9
            gram += np.diag(self._l2 / TYPICAL_CURVATURES[self._loss] + jitter)
            self._preconditioner = np.asarray(np.linalg.inv(gram), np.float64)
        return self._l2, self._preconditioner if precondition else None

    def make_initial_model(
        self, output_count: int, initial_solution: Solution | None = None
    ) -> Float64Array:
        """Return `initial_solution` in scaled coordinates, or zeros if it is None."""
        model = np.zeros((len(self._scales), output_count))
        if initial_solution is not None:
            model[:-1] = initial_solution.coefficients.T / self._scales[:-1, None]
            if self._bias:
                model[-1] = (
                    initial_solution.intercepts + initial_solution.coefficients @ self._center
                ) / self._bias
        return model

    def make_solution(self, model: Float64Array, iterations: int, converged: bool) -> Solution:
        """Convert `model` from scaled coordinates to those of the data."""
        coefficients = (model[:-1] * self._scales[:-1, None]).T
        intercepts = model[-1] * self._bias - np.einsum("kj,j", coefficients, self._center)
        return Solution(coefficients, intercepts, iterations, converged)

    def solve(
        self,
        targets: ArrayLike,
        output_count: int,
        options: SolverOptions,
        initial_solution: Solution | None = None,
        weights: Float64Array | None = None,
    ) -> Solution:
        """Minimize the objective, starting from `initial_solution` or from zero.

        `weights` replaces the constructor's row weights, but does not change the scaling.
        """
        if self._l1 is not None and options.solver != "lbfgs":
            raise ValueError(f"an L1 penalty requires solver='lbfgs'; got {options.solver!r}")
        is_gradient_descent = options.solver in GRADIENT_DESCENT_SOLVERS
        result = _core.fit_linear(
            self._execution,
            self.design,
            self.get_penalty(precondition=self._l1 is None and not is_gradient_descent),
            self.make_initial_model(output_count, initial_solution),
            _core.Loss[self._loss],
            np.ascontiguousarray(targets, np.float64),
            self._sample.weights if weights is None else weights / self._total_weight,
            _core.Solver["descent" if is_gradient_descent else options.solver],
            None if self._l1 is None else np.repeat(self._l1[:, None], output_count, axis=1),
            *options[1:],
        )
        return self.make_solution(*result)
