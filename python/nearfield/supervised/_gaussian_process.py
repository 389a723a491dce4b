"""Gaussian-process regression (Rasmussen and Williams 2006, chapters 2 and 5)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import blas, lapack, solve_triangular
from scipy.optimize import minimize
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin, clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils.validation import check_is_fitted

from .._dask import support_dask
from .._estimators import record_input_features, validate_predict_input, warn_if_not_converged
from .._migration import MigratedState
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import Float64Array
from .._validation import as_matrix, check_choice, check_integer, check_squarable
from ._base import validate_numeric_targets
from ._gp_kernels import Covariance, make_named_kernel

MAX_ROWS = 20_000
MAX_KERNEL_VALUES_PER_BATCH = 2**21  # in predict


def _validate_float64_rows(X: ArrayLike) -> Float64Array:
    rows = np.array(as_matrix(X, min_rows=1), np.float64, order="C")
    check_squarable(rows)
    return rows


class GaussianProcessRegressor(MigratedState, MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Gaussian-process regression, with the kernel fitted by maximum marginal likelihood.

    The limit is 20,000 rows. Fitting takes O(n^3) time and O(n^2) memory.

    Parameters
    ----------
    kernel : str, kernel object or None, default=None
        "rbf" (equivalent to None), "matern" (with nu=2.5), "linear", or a sum such as "rbf+linear".
        Each term has an amplitude, "rbf" and "matern" have one length scale per feature, and a
        noise term is added. A kernel from `sklearn.gaussian_process.kernels` is used without
        additions.
    alpha : float or array-like of shape (n_samples,), default=1e-10
        The known noise variance, which is added to the diagonal of the covariance.
    optimizer : "fmin_l_bfgs_b" or None, default="fmin_l_bfgs_b"
        The optimizer of the kernel parameters. None leaves them unchanged.
    n_restarts_optimizer : int, default=0
        The number of additional optimizer runs, from initial values sampled within the bounds.
    normalize_y : bool or "auto", default="auto"
        Whether to standardize the targets. "auto" is True unless `kernel` is a kernel object.
    random_state : int, RandomState, Generator or None, default=None
        The seed of the initial values for restarts.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all CPUs.

    Attributes
    ----------
    kernel_ : kernel object
        The kernel with its fitted parameters.
    log_marginal_likelihood_value_ : float
        The log marginal likelihood of `kernel_`.
    X_train_ : ndarray of shape (n_samples, n_features)
        The training rows.
    y_train_ : ndarray of shape (n_samples,) or (n_samples, n_targets)
        The training targets, after any standardization.
    L_ : ndarray of shape (n_samples, n_samples)
        The lower Cholesky factor of the covariance of `X_train_`.
    alpha_ : ndarray of shape (n_samples,) or (n_samples, n_targets)
        The dual coefficients of the training rows.
    n_features_in_ : int
        The number of features passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names passed to `fit`. Defined only if they are all strings.

    Examples
    --------
    >>> X = np.linspace(0, 6, 20)[:, None]
    >>> GaussianProcessRegressor().fit(X, np.sin(X[:, 0])).predict([[np.pi / 2]]).round(2)
    array([1.])
    """

    def __init__(
        self,
        kernel: str | Kernel | None = None,
        *,
        alpha: ArrayLike = 1e-10,
        optimizer: str | None = "fmin_l_bfgs_b",
        n_restarts_optimizer: int = 0,
        normalize_y: bool | str = "auto",
        random_state: RandomState = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.kernel = kernel
        self.alpha = alpha
        self.optimizer = optimizer
        self.n_restarts_optimizer = n_restarts_optimizer
        self.normalize_y = normalize_y
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the kernel parameters and the posterior to the rows `X` and the targets `y`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The target values.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        rows = _validate_float64_rows(X)
        if len(rows) > MAX_ROWS:
            raise ValueError(f"X has {len(rows):,} rows; the limit is {MAX_ROWS:,}")
        targets = validate_numeric_targets(y, len(rows), multi_output=True)
        if targets.shape[1:] == (1,):
            targets = targets[:, 0]
        noise = np.ravel(self.alpha)
        if noise.size not in (1, len(rows)) or not ((noise >= 0) & (noise < np.inf)).all():
            raise ValueError(
                f"alpha must be a finite, non-negative scalar or have {len(rows):,} such items; "
                f"got {noise}"
            )
        is_named = self.kernel is None or isinstance(self.kernel, str)
        kernel = make_named_kernel(self.kernel or "rbf", rows) if is_named else clone(self.kernel)
        y_mean, y_std = 0 * targets[0], 0 * targets[0] + 1
        if is_named if self.normalize_y == "auto" else self.normalize_y:
            y_mean = targets.mean(axis=0)
            y_std = np.where(np.ptp(targets, axis=0) > 0, targets.std(axis=0), 1)
        Y = (targets - y_mean) / y_std
        with open_execution_context(self.n_jobs) as execution:
            likelihood = MarginalLikelihood(Covariance(execution, kernel), rows, Y, noise)
            if self.optimizer is not None and kernel.n_dims:
                check_choice("optimizer", self.optimizer, ("fmin_l_bfgs_b",))
                self._optimize_kernel(kernel, likelihood)
            value, cholesky, coefficients = likelihood.factorize()
        if cholesky is None or coefficients is None:
            raise ValueError(
                f"the covariance of X under kernel={kernel} is singular; "
                "increase alpha, or add a WhiteKernel"
            )
        record_input_features(self, X, rows)
        self.kernel_, self.log_marginal_likelihood_value_ = kernel, value
        self.X_train_, self.y_train_, self._y_mean, self._y_std = rows, Y, y_mean, y_std
        self.L_, self.alpha_ = cholesky, coefficients.reshape(Y.shape)
        return self

    def _optimize_kernel(self, kernel: Kernel, likelihood: "MarginalLikelihood") -> None:
        def compute_objective(theta: Float64Array) -> tuple[float, Float64Array]:
            kernel.theta = theta
            value, gradient = likelihood.compute_value_and_gradient()
            return -value, -gradient

        bounds, initial_thetas = kernel.bounds, [kernel.theta]
        if restart_count := check_integer("n_restarts_optimizer", self.n_restarts_optimizer, 0):
            if not np.isfinite(bounds).all():
                raise ValueError(
                    f"n_restarts_optimizer={restart_count} requires finite bounds on all "
                    f"parameters of kernel; got {bounds.tolist()}"
                )
            generator = np.random.default_rng(draw_seed(self.random_state))
            initial_thetas += list(
                generator.uniform(bounds[:, 0], bounds[:, 1], (restart_count, len(bounds)))
            )
        results = [
            minimize(compute_objective, theta, method="L-BFGS-B", jac=True, bounds=bounds)
            for theta in initial_thetas
        ]
        best = min(results, key=lambda result: result.fun)
        warn_if_not_converged(best.status != 1, self, "try another kernel")
        kernel.theta = best.x

    def log_marginal_likelihood(
        self, theta: ArrayLike | None = None, eval_gradient: bool = False
    ) -> float | tuple[float, Float64Array]:
        """Return the log marginal likelihood of the training data, and optionally its gradient.

        Parameters
        ----------
        theta : array-like of shape (n_kernel_params,), default=None
            The log-transformed kernel parameters. None uses those of `kernel_`.
        eval_gradient : bool, default=False
            Whether to also return the gradient with respect to `theta`.

        Returns
        -------
        log_likelihood : float
            The log marginal likelihood.
        gradient : ndarray of shape (n_kernel_params,)
            Returned only if `eval_gradient`.
        """
        check_is_fitted(self)
        kernel = self.kernel_ if theta is None else self.kernel_.clone_with_theta(theta)
        with open_execution_context(self.n_jobs) as execution:
            noise = np.ravel(self.alpha)
            likelihood = MarginalLikelihood(
                Covariance(execution, kernel), self.X_train_, self.y_train_, noise
            )
            return (
                likelihood.compute_value_and_gradient()
                if eval_gradient
                else likelihood.factorize()[0]
            )

    @support_dask
    def predict(
        self, X: ArrayLike, return_std: bool = False, return_cov: bool = False
    ) -> Float64Array | tuple[Float64Array, Float64Array]:
        """Return the predictive mean, and optionally its standard deviation or covariance.

        The standard deviation and covariance include the noise term of the kernel, but not `alpha`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows to predict.
        return_std : bool, default=False
            Whether to also return the predictive standard deviation.
        return_cov : bool, default=False
            Whether to also return the predictive covariance. It cannot be combined with
            `return_std`.

        Returns
        -------
        mean : ndarray of shape (n_samples,) or (n_samples, n_targets)
            The predictive mean.
        std : ndarray of shape (n_samples,) or (n_samples, n_targets)
            Returned only if `return_std`.
        covariance : ndarray of shape (n_samples, n_samples) or (n_samples, n_samples, n_targets)
            Returned only if `return_cov`.
        """
        rows = _validate_float64_rows(validate_predict_input(self, X))
        if return_std and return_cov:
            raise ValueError("return_std and return_cov must not both be True")
        batch_size = (
            len(rows) if return_cov else max(64, MAX_KERNEL_VALUES_PER_BATCH // len(self.X_train_))
        )
        means, batch_covariances = [], []
        with open_execution_context(self.n_jobs) as execution:
            covariance = Covariance(execution, self.kernel_)
            for block in np.split(rows, range(batch_size, len(rows), batch_size)):
                cross_covariance = covariance.compute_matrix(block, self.X_train_)
                means.append(np.einsum("ij,j...", cross_covariance, self.alpha_).T)
                if return_std or return_cov:
                    V = solve_triangular(
                        self.L_, cross_covariance.T, lower=True, check_finite=False
                    )
                if return_cov:
                    batch_covariances.append(covariance.compute_matrix(block) - V.T @ V)
                elif return_std:
                    batch_covariances.append(self.kernel_.diag(block) - np.einsum("ij,ij->j", V, V))
        mean: Float64Array = np.concatenate(means) * self._y_std + self._y_mean
        if not batch_covariances:
            return mean
        scaled_covariance = np.multiply.outer(np.concatenate(batch_covariances), self._y_std**2)
        return mean, scaled_covariance if return_cov else np.sqrt(np.maximum(scaled_covariance, 0))

    def sample_y(
        self, X: ArrayLike, n_samples: int = 1, random_state: RandomState = 0
    ) -> Float64Array:
        """Draw samples from the predictive distribution at the rows `X`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The rows at which to evaluate the draws.
        n_samples : int, default=1
            The number of draws.
        random_state : int, RandomState, Generator or None, default=0
            The seed of the draws.

        Returns
        -------
        samples : ndarray of shape (n_rows, n_samples) or (n_rows, n_targets, n_samples)
            The draws, along the last axis.
        """
        mean, covariance = self.predict(X, return_cov=True)
        variances, axes = np.linalg.eigh(np.moveaxis(covariance, (0, 1), (-2, -1)))
        shape = (*variances.shape, check_integer("n_samples", n_samples, 1))
        noise = np.random.default_rng(draw_seed(random_state)).standard_normal(shape)
        draws = axes @ (np.sqrt(np.maximum(variances, 0))[..., None] * noise)
        return np.asarray(mean[..., None] + np.moveaxis(draws, -2, 0))


class MarginalLikelihood:
    """The log marginal likelihood at the current parameters of the kernel."""

    def __init__(
        self, covariance: Covariance, X: Float64Array, y: Float64Array, noise: Float64Array
    ) -> None:
        self._covariance = covariance
        self._X = X
        self._Y = y.reshape(len(X), -1)
        self._noise = noise

    def factorize(
        self, factor_matrices: list[list[Float64Array]] | None = None
    ) -> tuple[float, Float64Array, Float64Array] | tuple[float, None, None]:
        """Return the value, the Cholesky factor and the dual coefficients.

        If the covariance is singular, the result is (-inf, None, None).
        """
        matrix = self._covariance.compute_matrix(self._X, factor_matrices=factor_matrices)
        matrix.flat[:: len(matrix) + 1] += self._noise
        cholesky, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
        if failed or not np.isfinite(cholesky.diagonal()).all():
            return -np.inf, None, None
        coefficients = lapack.dpotrs(cholesky, self._Y, lower=True)[0]
        log_normalizer = np.log(cholesky.diagonal()).sum() + len(cholesky) * np.log(2 * np.pi) / 2
        value = -np.sum(self._Y * coefficients) / 2 - self._Y.shape[1] * log_normalizer
        return float(value), cholesky, coefficients

    def compute_value_and_gradient(self) -> tuple[float, Float64Array]:
        factor_matrices = self._covariance.compute_factor_matrices(self._X)
        value, cholesky, coefficients = self.factorize(factor_matrices)
        if cholesky is None or coefficients is None:
            return value, np.zeros(self._covariance.parameter_count)
        # The gradient is sum((a a' - inverse) * dK) / 2. Both matrices are symmetric, so one
        # triangle suffices.
        inverse = lapack.dpotri(cholesky, lower=True, overwrite_c=True)[0]
        target_count = self._Y.shape[1]
        weights = blas.dsyrk(
            1.0, coefficients, -target_count, inverse, lower=True, overwrite_c=True
        ).T
        weights.flat[:: len(weights) + 1] /= 2
        return value, self._covariance.compute_gradient(self._X, factor_matrices, weights)
