"""Linear regression by maximum likelihood, and by MAP under a Gaussian prior."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin

from .._dask import support_dask
from .._estimators import (
    SparseInputMixin,
    record_input_features,
    validate_predict_input,
    warn_if_not_converged,
)
from .._runtime import RandomState, open_execution_context
from .._types import DataMatrix, Float64Array
from .._validation import as_data, check_choice, check_number, get_compute_dtype, is_sparse
from ..decomposition._moments import WeightedRows, compute_inverse_std, try_cholesky
from ._base import compute_linear_scores, validate_numeric_targets
from ._linear_objective import ITERATIVE_SOLVERS, LinearObjective, Solution, SolverOptions

DIRECT_SOLVERS = ("auto", "direct", "cholesky", "svd")
# solver="auto" converts a sparse matrix to dense if rows * columns is at most this.
MAX_DENSIFIED_SIZE = 2**18


def solve_minimum_norm(A: Float64Array, B: Float64Array, rank_tolerance: float) -> Float64Array:
    """Return the minimum-norm least-squares solution W of A W = B.

    The rank is determined after scaling the columns to unit norm, so it does not depend on their
    units.
    """
    column_scales = compute_inverse_std(np.einsum("ij,ij->j", A, A))
    if len(A) >= A.shape[1] and not np.tril(A, -1).any():
        square = A[: A.shape[1]]
        if linalg.lapack.dtrcon(square * column_scales)[0] > 100 * rank_tolerance:
            return np.asarray(linalg.solve_triangular(square, B[: len(square)]))
    left, singular_values, right = linalg.svd(A * column_scales, full_matrices=False)
    is_significant = singular_values > rank_tolerance * singular_values[0]
    solution = column_scales[:, None] * (
        right[is_significant].T
        @ (left[:, is_significant].T @ B / singular_values[is_significant, None])
    )
    if is_significant.sum() < A.shape[1] and is_significant.any():
        row_space = linalg.qr((right[is_significant] / column_scales).T, mode="economic")[0]
        solution = row_space @ (row_space.T @ solution)
    return np.asarray(solution)


def _solve_dense(
    sample: WeightedRows, center: Float64Array, Y: Float64Array, alpha: float, positive: bool
) -> Float64Array:
    row_count, column_count = sample.data.shape
    if alpha > 0 and row_count < column_count and not positive:  # solve the dual system
        sqrt_weights = np.sqrt(sample.weights)[:, None]
        rows = np.asarray(sample.data - center, np.float64)
        rows *= sqrt_weights
        gram = rows @ rows.T
        if center.any():
            # Centering puts sqrt_weights in the null space of rows.T. Raising its eigenvalue from
            # alpha to the mean improves the conditioning, and does not change the coefficients.
            gram += sqrt_weights * sqrt_weights.T * gram.diagonal().mean() / sample.weights.sum()
        if (factor := try_cholesky(gram + alpha * np.eye(row_count))) is not None:
            return np.asarray(rows.T @ linalg.cho_solve((factor, False), Y * sqrt_weights))
        left, singular_values, right = linalg.svd(rows, full_matrices=False)
        filter_factors = singular_values / (singular_values**2 + alpha)
        return np.asarray(right.T @ (left.T @ (Y * sqrt_weights) * filter_factors[:, None]))
    factor = sample.compute_scatter_root(center, Y, alpha, needs_residual=False)
    A, B = factor[:, :column_count], factor[:, column_count:]
    if positive:
        from scipy.optimize import nnls

        return np.column_stack([nnls(A, column)[0] for column in B.T])
    resolution = 4 * np.finfo(get_compute_dtype(sample.data)).eps * (alpha == 0)
    return solve_minimum_norm(A, B, max(float(resolution), 2e-16 * max(row_count, column_count)))


def _solve_sparse(
    sample: WeightedRows,
    center: Float64Array,
    Y: Float64Array,
    alpha: float,
    tol: float,
    max_iter: int | None,
) -> Solution:
    """Solve by LSQR (minimum norm) if `alpha` is 0, and otherwise by dual conjugate gradients."""
    from scipy.sparse.linalg import LinearOperator, cg, lsqr

    rows, solutions = sample.make_operator(center), []
    kernel = LinearOperator(
        (len(Y), len(Y)), lambda v: rows.matvec(rows.rmatvec(v)) + alpha * v, dtype=np.float64
    )
    for column in Y.T * np.sqrt(sample.weights):
        if max_iter == 0:  # SciPy reports convergence without iterating
            coefficients, iteration_count, failed = np.zeros(len(center)), 0, True
        elif alpha > 0:
            steps: list[int] = []
            duals, failed = cg(
                kernel,
                column,
                rtol=tol**0.5,
                maxiter=max_iter,
                callback=lambda _, steps=steps: steps.append(0),
            )
            coefficients, iteration_count = rows.rmatvec(duals), len(steps)
        else:
            coefficients, stop_reason, iteration_count = lsqr(
                rows, column, atol=100 * tol, btol=100 * tol, iter_lim=max_iter
            )[:3]
            failed = stop_reason == 7
        solutions.append(
            Solution(
                coefficients[None],
                -np.einsum("i,i", coefficients, center)[None],
                iteration_count,
                not failed,
            )
        )
    return Solution.stack(solutions)


class LeastSquares(SparseInputMixin, MultiOutputMixin, RegressorMixin, BaseEstimator):
    """The base class of `LinearRegression` and `Ridge`."""

    _flattens_column_target = False

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        positive: bool = False,
        solver: str = "auto",
        tol: float = 1e-8,
        max_iter: int | None = None,
        batch_size: int = 32,
        learning_rate: float | str = "auto",
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.positive = positive
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _validate_alphas(self, target_count: int) -> list[float]:
        """Return one penalty for all targets, or one for each."""
        return [0]

    def fit(self, X: DataMatrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model to the rows `X` and the targets `y`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The target values.
        sample_weight : array-like of shape (n_samples,), default=None
            The non-negative weight of each row. None gives every row a weight of 1.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        data = as_data(X, min_rows=1)
        targets = validate_numeric_targets(y, data.shape[0], multi_output=True)
        Y = targets.reshape(len(targets), -1)
        alphas = self._validate_alphas(Y.shape[1])
        solver = check_choice("solver", self.solver, (*DIRECT_SOLVERS, *ITERATIVE_SOLVERS))
        # scikit-learn's name for its non-negative solver is "lbfgs".
        is_direct = solver in DIRECT_SOLVERS or (solver == "lbfgs" and bool(self.positive))
        options = SolverOptions.from_estimator(self, "newton" if is_direct else self.solver)
        if self.positive and not is_direct:
            raise ValueError(f"positive=True requires solver='direct'; got {self.solver!r}")
        prefers_dense = (
            self.positive or self.solver != "auto" or np.prod(data.shape) <= MAX_DENSIFIED_SIZE
        )
        with open_execution_context(self.n_jobs) as execution:
            is_densified = is_sparse(data) and is_direct and prefers_dense
            sample = WeightedRows(
                execution, data.toarray() if is_densified else data, sample_weight
            )
            target_means = (
                np.einsum("i,ij", sample.weights, Y) / sample.weights.sum() * self.fit_intercept
            )
            problems = zip(np.hsplit(Y - target_means, len(alphas)), alphas, strict=True)
            solution = Solution.stack(
                [self._solve(sample, *problem, options, is_direct) for problem in problems]
            )
        warn_if_not_converged(solution.converged, self)
        record_input_features(self, X, data)
        self.coef_, self.intercept_ = solution.coefficients, solution.intercepts + target_means
        if targets.ndim == 1:
            self.coef_, self.intercept_ = self.coef_[0], self.intercept_[0]
        elif Y.shape[1] == 1 and self._flattens_column_target:
            self.coef_ = self.coef_[0]
        self.n_iter_ = max(solution.iterations, min(1, options.max_iterations))
        return self

    def _solve(
        self,
        sample: WeightedRows,
        Y: Float64Array,
        alpha: float,
        options: SolverOptions,
        is_direct: bool,
    ) -> Solution:
        data = sample.data
        if not is_direct or (is_sparse(data) and alpha > 0 and data.shape[0] > data.shape[1]):
            objective = LinearObjective(
                sample.execution,
                data,
                sample.weights,
                "squared",
                alpha,
                fit_intercept=self.fit_intercept,
            )
            return Solution.stack([objective.solve(column, 1, options) for column in Y.T])
        center = sample.compute_moments().means[0] * self.fit_intercept
        if is_sparse(data):
            return _solve_sparse(sample, center, Y, alpha, options.tolerance, self.max_iter)
        coefficients = _solve_dense(sample, center, Y, alpha, self.positive).T
        return Solution(coefficients, -coefficients @ center, 0, True)

    @support_dask
    def predict(self, X: DataMatrix) -> Float64Array:
        """Return the predicted targets of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        predictions : ndarray of shape (n_samples,) or (n_samples, n_targets)
            The predicted values.
        """
        return compute_linear_scores(
            validate_predict_input(self, X), self.coef_, self.intercept_, self.n_jobs
        )


class LinearRegression(LeastSquares):
    """Least squares, which is maximum likelihood under Gaussian noise.

    If the solution is not unique, the direct solver returns the one of minimum norm.

    Parameters
    ----------
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    positive : bool, default=False
        Whether to constrain the coefficients to be non-negative. It requires the direct solver,
        which "lbfgs" then also selects.
    solver : {"auto", "direct", "newton", "lbfgs", "gd", "sgd", "minibatch"}, default="auto"
        "direct" computes the closed form from a triangular factor of the data. "auto" is "direct",
        or conjugate gradients for a large sparse matrix.
    tol : float, default=1e-8
        The relative tolerance on the objective for iterative solvers, as in `LogisticRegression`.
    max_iter : int or None, default=None
        The maximum number of iterations of an iterative solver. None uses the default of the
        solver.
    batch_size : int, default=32
        The number of rows per step of the "minibatch" solver.
    learning_rate : float or "auto", default="auto"
        The step size of "gd", "sgd" and "minibatch", on standardized columns. It is reduced after
        any epoch that increases the objective.
    random_state : int, RandomState, Generator or None, default=0
        The seed of the order in which stochastic solvers visit the rows.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all CPUs.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercepts.
    n_iter_ : int
        The number of solver iterations; 1 for the direct solver.
    n_features_in_ : int
        The number of features passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names passed to `fit`. Defined only if they are all strings.

    Examples
    --------
    >>> LinearRegression().fit([[0], [1], [2]], [1, 3, 5]).predict([[10]]).round(6)
    array([21.])
    """


class Ridge(LeastSquares):
    """Least squares plus alpha * |w|^2, which is the MAP estimate under a Gaussian prior.

    Unlike in `LinearRegression`, `coef_` and the predictions are 1-D if `y` has one column, as in
    scikit-learn.

    Parameters
    ----------
    alpha : float or array-like of shape (n_targets,), default=1.0
        The strength of the L2 penalty, for all targets or for each.
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    positive : bool, default=False
        Whether to constrain the coefficients to be non-negative. It requires the direct solver,
        which "lbfgs" then also selects.
    solver : {"auto", "direct", "newton", "lbfgs", "gd", "sgd", "minibatch"}, default="auto"
        "direct" computes the closed form from a triangular factor of the data. "auto" is "direct",
        or conjugate gradients for a large sparse matrix.
    tol : float, default=1e-8
        The relative tolerance on the objective for iterative solvers, as in `LogisticRegression`.
    max_iter : int or None, default=None
        The maximum number of iterations of an iterative solver. None uses the default of the
        solver.
    batch_size : int, default=32
        The number of rows per step of the "minibatch" solver.
    learning_rate : float or "auto", default="auto"
        The step size of "gd", "sgd" and "minibatch", on standardized columns. It is reduced after
        any epoch that increases the objective.
    random_state : int, RandomState, Generator or None, default=0
        The seed of the order in which stochastic solvers visit the rows.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all CPUs.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients.
    intercept_ : float or ndarray of shape (n_targets,)
        The intercepts.
    n_iter_ : int
        The number of solver iterations; 1 for the direct solver.
    n_features_in_ : int
        The number of features passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names passed to `fit`. Defined only if they are all strings.

    Examples
    --------
    >>> Ridge(alpha=2).fit([[0], [1], [2]], [1, 3, 5]).coef_.round(6)
    array([1.])
    """

    _flattens_column_target = True

    def __init__(
        self,
        alpha: float | ArrayLike = 1.0,
        *,
        fit_intercept: bool = True,
        positive: bool = False,
        solver: str = "auto",
        tol: float = 1e-8,
        max_iter: int | None = None,
        batch_size: int = 32,
        learning_rate: float | str = "auto",
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(
            fit_intercept=fit_intercept,
            positive=positive,
            solver=solver,
            tol=tol,
            max_iter=max_iter,
            batch_size=batch_size,
            learning_rate=learning_rate,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.alpha = alpha

    def _validate_alphas(self, target_count: int) -> list[float]:
        alphas = np.asarray(self.alpha, object)
        if alphas.shape not in ((), (1,), (target_count,)):
            raise ValueError(
                f"alpha must be a number or have shape ({target_count},), with one item per "
                f"target; got shape {alphas.shape}"
            )
        return [check_number("alpha", alpha, 0) for alpha in alphas.flat]
