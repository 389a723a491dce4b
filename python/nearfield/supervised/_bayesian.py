"""Bayesian linear regression (Bishop 2006, sections 3.3 and 3.5)."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import linalg
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from .._dask import support_dask
from .._estimators import record_input_features, validate_predict_input
from .._migration import MigratedState, make_global_resolver
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import Float64Array, FloatArray
from .._validation import as_matrix, check_integer, check_number
from ..decomposition._moments import WeightedRows
from ._base import compute_linear_scores, validate_numeric_targets

__getattr__ = make_global_resolver(__name__)

MAX_EVIDENCE_ITERATIONS = 1000


class SufficientStatistics(NamedTuple):
    """The statistics of [X, y] that determine the posterior."""

    weight: float
    means: Float64Array  # zero if there is no intercept
    root: Float64Array  # root.T @ root is the scatter matrix about `means`

    def merge(self, other: "SufficientStatistics") -> "SufficientStatistics":
        weight, mean_difference = self.weight + other.weight, other.means - self.means
        between_scatter = math.sqrt(self.weight * other.weight / weight) * mean_difference
        stacked = np.vstack([self.root, other.root, between_scatter])
        root = linalg.qr(stacked, mode="r")[0][: len(mean_difference)]
        return SufficientStatistics(
            weight, self.means + other.weight / weight * mean_difference, root
        )


class BayesianLinearRegression(MigratedState, RegressorMixin, BaseEstimator):
    """Linear regression with a Gaussian prior, Gaussian noise and an exact Gaussian posterior.

    Parameters
    ----------
    prior_precision : float or None, default=None
        The inverse prior variance of each coefficient. None selects the value that maximizes the
        evidence.
    noise_precision : float or None, default=None
        The inverse variance of the noise. None selects the value that maximizes the evidence.
    fit_intercept : bool, default=True
        Whether to fit an intercept, which has a flat prior.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all CPUs.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The posterior mean of the coefficients.
    intercept_ : float
        The posterior mean of the intercept.
    sigma_ : ndarray of shape (n_features, n_features)
        The posterior covariance of the coefficients.
    prior_precision_ : float
        The specified or estimated prior precision.
    noise_precision_ : float
        The specified or estimated noise precision.
    log_evidence_ : float
        The log marginal likelihood of all rows fitted so far.
    n_features_in_ : int
        The number of features passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names passed to `fit`. Defined only if they are all strings.

    Examples
    --------
    >>> model = BayesianLinearRegression(1, 1, fit_intercept=False).fit([[1]], [2])
    >>> [values.round(3) for values in model.predict([[2]], return_std=True)]
    [array([2.]), array([1.732])]
    """

    def __init__(
        self,
        prior_precision: float | None = None,
        noise_precision: float | None = None,
        *,
        fit_intercept: bool = True,
        n_jobs: int | None = -1,
    ) -> None:
        self.prior_precision = prior_precision
        self.noise_precision = noise_precision
        self.fit_intercept = fit_intercept
        self.n_jobs = n_jobs

    def _compute_statistics(
        self, data: NDArray[Any], y: ArrayLike, sample_weight: ArrayLike | None
    ) -> SufficientStatistics:
        targets = validate_numeric_targets(y, len(data))
        with open_execution_context(self.n_jobs) as execution:
            sample = WeightedRows(execution, data, sample_weight)
            (weight,), (center,), _ = sample.compute_moments()
            target_mean = (
                targets[0] + np.einsum("i,i", sample.weights, targets - targets[0]) / weight
            )
            means = np.append(center, target_mean) * self.fit_intercept
            root = sample.compute_scatter_root(
                means[:-1], targets[:, None] - means[-1], 0, needs_residual=True
            )
        return SufficientStatistics(weight, means, root)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Compute the posterior from the prior, the rows `X` and the targets `y`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The target values.
        sample_weight : array-like of shape (n_samples,), default=None
            The non-negative weight of each row. None gives every row a weight of 1.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        data = as_matrix(X, min_rows=1)
        self._update_posterior(self._compute_statistics(data, y, sample_weight))
        record_input_features(self, X, data)
        return self

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Update the posterior with a batch of rows. The result equals `fit` on all batches.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The target values.
        sample_weight : array-like of shape (n_samples,), default=None
            The non-negative weight of each row. None gives every row a weight of 1.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        if not hasattr(self, "coef_"):
            return self.fit(X, y, sample_weight)
        data = as_matrix(validate_predict_input(self, X), min_rows=1)
        self._update_posterior(
            self._statistics.merge(self._compute_statistics(data, y, sample_weight))
        )
        return self

    def _update_posterior(self, statistics: SufficientStatistics) -> None:
        A, b = statistics.root[:, :-1], statistics.root[:, -1]
        left, singular_values, axes = linalg.svd(A, full_matrices=False)
        singular_values[singular_values < 1e-15 * singular_values[0]] = 0
        projection, eigenvalues = left.T @ b, singular_values**2
        residual_error = np.sum((b - left @ projection) ** 2)
        degrees_of_freedom = max(statistics.weight - self.fit_intercept, 0)

        def compute_posterior_mean(prior: float, noise: float) -> tuple[Float64Array, float]:
            """Return the posterior mean in the basis `axes`, and its sum of squared errors."""
            posterior_precisions = prior + noise * eigenvalues
            return (
                noise * singular_values * projection / posterior_precisions,
                residual_error + np.sum((prior * projection / posterior_precisions) ** 2),
            )

        # MacKay's fixed-point updates. The 1e-10 terms keep the precisions finite, at any scale,
        # when the fit is perfect or explains nothing.
        target_variance = (
            b @ b / degrees_of_freedom
            if degrees_of_freedom and b.any()
            else statistics.means[-1] ** 2
        ) or 1.0
        default_precisions = (
            np.array([eigenvalues.sum() / max(degrees_of_freedom, 1) or 1.0, 1]) / target_variance
        )
        fixed_precisions = [self.prior_precision, self.noise_precision]
        is_estimated = np.array([precision is None for precision in fixed_precisions])
        names = ("prior_precision", "noise_precision")
        precisions = np.array(
            [
                default if precision is None else check_number(name, precision, 1e-150, 1e150)
                for name, precision, default in zip(
                    names, fixed_precisions, default_precisions, strict=True
                )
            ]
        )
        for _ in range(MAX_EVIDENCE_ITERATIONS if degrees_of_freedom and is_estimated.any() else 0):
            prior, noise = precisions
            mean, error = compute_posterior_mean(prior, noise)
            effective_parameter_count = np.sum(noise * eigenvalues / (prior + noise * eigenvalues))
            counts = np.array(
                [effective_parameter_count, degrees_of_freedom - effective_parameter_count]
            )
            squared_norms = np.array([mean @ mean, error])
            updated = (counts.clip(0) + 1e-10) / (squared_norms + 1e-10 / default_precisions)
            previous, precisions = precisions, np.where(is_estimated, updated, precisions)
            if np.abs(precisions / previous - 1).max() < 1e-9:
                break

        prior, noise = precisions
        mean, error = compute_posterior_mean(prior, noise)
        self._statistics = statistics
        self._axes = axes
        self._variances = 1 / (prior + noise * eigenvalues)
        self.prior_precision_, self.noise_precision_ = float(prior), float(noise)
        self.coef_ = mean @ axes
        self.intercept_ = float(statistics.means[-1] - statistics.means[:-1] @ self.coef_)
        self.log_evidence_ = (
            float(
                degrees_of_freedom * np.log(noise / (2 * np.pi))
                + np.log(prior * self._variances).sum()
                - (noise * error + prior * mean @ mean)
                - self.fit_intercept * np.log(statistics.weight)
            )
            / 2
        )

    def _multiply_covariance_root(self, rows: FloatArray) -> Float64Array:
        """Return `rows` times the symmetric square root of the posterior covariance."""
        projection = rows @ self._axes.T
        in_span = (projection * np.sqrt(self._variances)) @ self._axes
        if len(self._axes) == self.n_features_in_:
            return np.asarray(in_span)
        return np.asarray(
            in_span + (rows - projection @ self._axes) / np.sqrt(self.prior_precision_)
        )

    @property
    def sigma_(self) -> Float64Array:
        """The posterior covariance of the coefficients, of shape (n_features, n_features)."""
        check_is_fitted(self)
        root = self._multiply_covariance_root(np.eye(self.n_features_in_))
        return root @ root

    def _compute_mean_variance(self) -> float:
        """Return the posterior variance of the prediction at the mean training row."""
        return self.fit_intercept / (self.noise_precision_ * self._statistics.weight)

    @support_dask
    def predict(
        self, X: ArrayLike, return_std: bool = False
    ) -> Float64Array | tuple[Float64Array, Float64Array]:
        """Return the predictive mean of each row, and optionally its standard deviation.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows to predict.
        return_std : bool, default=False
            Whether to also return the predictive standard deviation.

        Returns
        -------
        mean : ndarray of shape (n_samples,)
            The predictive mean.
        std : ndarray of shape (n_samples,)
            The predictive standard deviation, including the noise. Returned only if `return_std`.
        """
        data = validate_predict_input(self, X)
        means = compute_linear_scores(data, self.coef_, self.intercept_, self.n_jobs)
        if not return_std:
            return means
        scaled_rows = self._multiply_covariance_root(data - self._statistics.means[:-1])
        variances = np.einsum("ij,ij->i", scaled_rows, scaled_rows) + self._compute_mean_variance()
        return means, np.sqrt(variances + 1 / self.noise_precision_)

    def sample_posterior(
        self, n_samples: int = 1, random_state: RandomState = 0
    ) -> tuple[Float64Array, Float64Array]:
        """Draw coefficients and intercepts from their joint posterior.

        Parameters
        ----------
        n_samples : int, default=1
            The number of draws.
        random_state : int, RandomState, Generator or None, default=0
            The seed of the draws.

        Returns
        -------
        coefficients : ndarray of shape (n_samples, n_features)
            The coefficients of each draw.
        intercepts : ndarray of shape (n_samples,)
            The intercept of each draw.
        """
        check_is_fitted(self)
        generator = np.random.default_rng(draw_seed(random_state))
        sample_count, means = check_integer("n_samples", n_samples, 1), self._statistics.means
        coefficients = self.coef_ + self._multiply_covariance_root(
            generator.standard_normal((sample_count, len(self.coef_)))
        )
        target_means = generator.normal(
            means[-1], math.sqrt(self._compute_mean_variance()), sample_count
        )
        return coefficients, target_means - coefficients @ means[:-1]

    def sample_y(
        self, X: ArrayLike, n_samples: int = 1, random_state: RandomState = 0
    ) -> Float64Array:
        """Evaluate functions drawn from the posterior at each row, without noise.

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
        values : ndarray of shape (n_rows, n_samples)
            One column per draw.
        """
        data = validate_predict_input(self, X)
        return compute_linear_scores(
            data, *self.sample_posterior(n_samples, random_state), self.n_jobs
        )
