"""Gaussian mixtures."""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._dask import support_dask
from .._estimators import record_input_features, validate_new_input
from .._migration import MigratedState
from .._runtime import RandomState, draw_seed, get_thread_count, open_execution_context
from .._types import DataMatrix, Float64Array, IndexArray
from .._unused_parameters import warn_if_set
from .._validation import (
    as_matrix,
    as_weights,
    check_choice,
    check_integer,
    check_number,
    compute_max_magnitude,
)
from ..neighbors._graph import get_rows
from ._blocks import RowBlocks, get_local_header
from ._centers import check_cluster_count
from ._covariances import DIAGONAL_COVARIANCE_TYPES, count_free_parameters
from ._gaussians import Gaussians, MixtureStatistics, run_e_step
from ._kmeans import SAMPLE_SIZE
from ._lloyd import Lloyd
from ._scaling import AffineScaling

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")
INIT_METHODS = ("kmeans", "k-means++", "random", "random_from_data")
LIKELIHOOD_RESOLUTION = 1e-5  # rounding error of a mean log-likelihood of float32 rows


class EmResult(NamedTuple):
    gaussians: Gaussians
    likelihoods: list[float]  # the last item belongs to `gaussians`
    converged: bool


class GaussianMixture(MigratedState, DensityMixin, BaseEstimator):
    """A Gaussian mixture model, initialized by k-means and fitted by EM.

    Parameters
    ----------
    n_components : int, default=1
        The number of mixture components.
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        The constraint on the covariance matrices, as in scikit-learn.
    tol : float, default=1e-3
        The convergence threshold on the change in mean log-likelihood.
    reg_covar : float or "auto", default="auto"
        The value added to each variance. "auto" is 1e-6 times each feature's variance within the
        initial clusters, which is invariant to feature scale.
    max_iter : int, default=100
        The maximum number of EM iterations per initialization.
    n_init : int, default=1
        The number of initializations; the result with the highest likelihood is used.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}, default="kmeans"
        The initialization: k-means clusters, the rows nearest to k-means++ seeds, random
        responsibilities, or the rows nearest to random rows.
    weights_init : array-like of shape (n_components,), default=None
        The initial weights. None estimates them from the initial clusters.
    means_init : array-like of shape (n_components, n_features), default=None
        The initial means. None uses `init_params`.
    precisions_init : array-like, default=None
        The initial precisions, with the shape of `precisions_`. None estimates them from the
        initial clusters.
    random_state : int, RandomState, Generator or None, default=None
        The random seed for initialization and for `sample`.
    warm_start : bool, default=False
        Whether `fit` continues from the fitted parameters, if there are any, in a single run.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all cores.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        The mixture weights. All fitted arrays are float64.
    means_ : ndarray of shape (n_components, n_features)
        The component means.
    covariances_ : ndarray
        The covariances, with scikit-learn's shape for `covariance_type`.
    precisions_ : ndarray
        The inverse covariances, with the shape of `covariances_`.
    precisions_cholesky_ : ndarray
        The Cholesky factors of the precisions, with the shape of `covariances_`.
    lower_bound_ : float
        The mean log-likelihood of the fitted model.
    lower_bounds_ : list of float
        The mean log-likelihood at initialization and after each iteration. Only `reg_covar` can
        make it decrease.
    converged_ : bool
        Whether EM converged within `max_iter` iterations.
    n_iter_ : int
        The number of iterations run.
    n_features_in_ : int
        The number of features seen during `fit`.

    Examples
    --------
    >>> model = GaussianMixture(2, random_state=0).fit([[0], [1], [10], [11], [12]])
    >>> np.sort(model.weights_).round(2).tolist()
    [0.4, 0.6]
    """

    init_params, warm_start = "kmeans", False  # for pickles of version 0.1.0
    _scaling = AffineScaling()  # for parameters that are assigned instead of fitted

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float | str = "auto",
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: RandomState = None,
        warm_start: bool = False,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def _get_covariance_type(self) -> str:
        """Return the type of the fitted or assigned covariances."""
        return str(vars(self).get("_covariance_type", self.covariance_type))

    def fit(
        self, X: ArrayLike | DataMatrix, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit the mixture to the rows of `X`.

        Parameters
        ----------
        X : {array-like, Dask array} of shape (n_samples, n_features)
            The input rows.
        y : None, default=None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. None means equal weights.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_choice("covariance_type", self.covariance_type, COVARIANCE_TYPES)
        check_choice("init_params", self.init_params, INIT_METHODS)
        if self.means_init is not None and self.init_params != "random":
            warn_if_set(self, "init_params", condition="with means_init")
        check_integer("max_iter", self.max_iter, 0)
        check_number("tol", self.tol, 0)
        run_count, seed = check_integer("n_init", self.n_init, 1), draw_seed(self.random_state)
        blocks = RowBlocks(X, sample_weight)
        component_count = check_cluster_count(self.n_components, blocks.row_count, "n_components")
        data, weights = blocks.sample_rows(max(SAMPLE_SIZE, 100 * component_count), seed)
        scaling = AffineScaling.from_data(as_matrix(data, min_rows=2))

        def fit_once(run_seed: int) -> EmResult:
            centers = self._initialize_centers(data, weights, scaling, run_seed)
            is_random = self.init_params == "random"
            return self._run_em(blocks, centers, scaling, run_seed if is_random else None)

        if self.warm_start and hasattr(self, "means_"):
            self._check_warm_start(data.shape[1])
            best = self._run_em(blocks, self._get_gaussians(scaling), scaling)
        else:
            self._covariance_type = self.covariance_type
            results = map(fit_once, range(seed, seed + run_count))
            best = max(results, key=lambda result: result.likelihoods[-1])
        if not best.converged and self.max_iter > 0:
            message = f"EM did not converge in max_iter={self.max_iter} iterations"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        record_input_features(self, get_local_header(X), data)
        self._set_fitted_attributes(best, scaling)
        return self

    def _check_warm_start(self, feature_count: int) -> None:
        fitted = (self._get_covariance_type(), *self.means_.shape)
        if (requested := (self.covariance_type, self.n_components, feature_count)) != fitted:
            raise ValueError(
                "warm_start=True requires the fitted (covariance_type, n_components, n_features), "
                f"{fitted}; got {requested}"
            )
        self._covariance_type = self.covariance_type

    def _initialize_centers(
        self, data: DataMatrix, weights: Float64Array, scaling: AffineScaling, seed: int
    ) -> Float64Array:
        if self.means_init is not None:
            shape = (self.n_components, data.shape[1])
            return scaling.transform(_validate_array("means_init", self.means_init, shape))
        solver = Lloyd(int(self.n_components))
        if self.init_params != "kmeans":
            seeding = "k-means++" if self.init_params == "k-means++" else "random"
            solver = solver._replace(init=seeding, max_iter=0)
        with open_execution_context(self.n_jobs) as execution:
            return solver.fit(execution, data, weights, scaling, seed).centers

    def _run_em(
        self,
        blocks: RowBlocks,
        init: Gaussians | Float64Array,
        scaling: AffineScaling,
        responsibility_seed: int | None = None,
    ) -> EmResult:
        """Run EM from a model or from centers. A seed selects random initial responsibilities."""
        options = (
            scaling,
            self._covariance_type in DIAGONAL_COVARIANCE_TYPES,
            self.n_jobs if blocks.is_distributed else get_thread_count(self.n_jobs),
        )
        centers = init.means if isinstance(init, Gaussians) else init
        statistics = MixtureStatistics(
            *blocks.sum_blocks(run_e_step, centers, *options, responsibility_seed)
        )
        regularizer = self._compute_regularizer(statistics, centers, scaling)
        if isinstance(init, Gaussians):
            model, has_given_covariances = init, True
        else:
            estimates = statistics.estimate_parameters(centers, self._covariance_type, regularizer)
            model = self._apply_initial_parameters(estimates, centers, scaling)
            has_given_covariances = self.precisions_init is not None
        previous, likelihoods = model, list[float]()
        while True:
            statistics = MixtureStatistics(*blocks.sum_blocks(run_e_step, model, *options))
            likelihood = float(statistics.log_likelihood / statistics.weights.sum())
            gain = likelihood - likelihoods[-1] if likelihoods else np.inf
            # A small decrease means convergence, and the previous model is the better result,
            # unless it holds given covariances, to which reg_covar has not been applied.
            is_regularized = not has_given_covariances or len(likelihoods) > 1
            if -max(self.tol, LIKELIHOOD_RESOLUTION) < gain < 0 and is_regularized:
                return EmResult(previous, likelihoods, True)
            likelihoods.append(likelihood)
            if abs(gain) < self.tol or len(likelihoods) > self.max_iter:
                return EmResult(model, likelihoods, abs(gain) < self.tol)
            estimates = statistics.estimate_parameters(
                model.means, self._covariance_type, regularizer
            )
            previous, model = model, Gaussians.from_covariances(*estimates)

    def _compute_regularizer(
        self, statistics: MixtureStatistics, centers: Float64Array, scaling: AffineScaling
    ) -> Float64Array:
        feature_count = centers.shape[1]
        if not (isinstance(self.reg_covar, str) and self.reg_covar == "auto"):
            return np.full(
                feature_count, check_number("reg_covar", self.reg_covar, 0) * scaling.scale**2
            )
        _, weights, _, second_moments = statistics
        squares = (
            second_moments
            if second_moments.shape[1] == feature_count
            else second_moments[:, :: feature_count + 1]
        )
        is_rounding_error = squares <= 1e-24 * weights[:, None] * centers**2
        # Use the variance within the initial clusters, which a distant outlier does not inflate.
        within_variances = np.where(is_rounding_error, 0, squares).sum(axis=0) / weights.sum()
        between_variances = np.average((centers - np.average(centers, 0, weights)) ** 2, 0, weights)
        is_constant = between_variances <= 1e-24 * np.square(centers).max(axis=0)
        variances = np.where(
            (within_variances > 0) | is_constant, within_variances, between_variances
        )
        return 1e-6 * np.where(variances > 0, variances, variances.max() or 1)

    def _apply_initial_parameters(
        self,
        estimates: tuple[Float64Array, Float64Array, Float64Array],
        centers: Float64Array,
        scaling: AffineScaling,
    ) -> Gaussians:
        weights, means, covariances = estimates
        if self.weights_init is not None:
            weights = as_weights(self.weights_init, "weights_init", len(weights))
        if self.precisions_init is not None:
            precisions = _validate_array(
                "precisions_init", self.precisions_init, self._to_sklearn_shape(covariances).shape
            )
            inverses: NDArray[Any] = (
                np.linalg.inv(precisions) if covariances.ndim == 3 else 1 / precisions
            )
            covariances = self._to_component_shape(inverses, *means.shape) * scaling.scale**2
        return Gaussians.from_covariances(
            weights / weights.sum(), means if self.means_init is None else centers, covariances
        )

    def _to_sklearn_shape(self, matrices: Float64Array) -> Float64Array:
        """Convert per-component matrices to scikit-learn's shape for the covariance type."""
        return np.array(
            {"tied": matrices[0], "spherical": matrices[:, 0]}.get(self._covariance_type, matrices)
        )

    def _to_component_shape(
        self, matrices: Float64Array, component_count: int, feature_count: int
    ) -> Float64Array:
        if self._get_covariance_type() == "spherical":
            return np.repeat(matrices[:, None], feature_count, axis=1)
        return (
            np.broadcast_to(matrices, (component_count, feature_count, feature_count))
            if self._get_covariance_type() == "tied"
            else matrices
        )

    def _set_fitted_attributes(self, result: EmResult, scaling: AffineScaling) -> None:
        model, self._scaling = result.gaussians, scaling
        self.weights_, self.means_ = model.weights, scaling.inverse_transform(model.means)
        self.covariances_ = (
            self._to_sklearn_shape(model.covariances) / scaling.scale / scaling.scale
        )
        self.precisions_cholesky_ = self._to_sklearn_shape(model.factors) * scaling.scale
        offset = model.means.shape[1] * float(np.log(scaling.scale))
        self.lower_bounds_ = [likelihood + offset for likelihood in result.likelihoods]
        self.lower_bound_ = self.lower_bounds_[-1]
        self.converged_ = result.converged
        self.n_iter_ = min(self.max_iter, max(1, len(self.lower_bounds_) - 1))

    @property
    def precisions_(self) -> Float64Array:
        """The inverse covariances, with the shape of `covariances_`."""
        factors = self.precisions_cholesky_
        return (
            factors @ factors.swapaxes(-1, -2)
            if self._get_covariance_type() in ("full", "tied")
            else factors**2
        )

    def _get_gaussians(self, scaling: AffineScaling) -> Gaussians:
        """Return the fitted or assigned parameters in the coordinates of `scaling`."""
        shape, scale = self.means_.shape, scaling.scale
        return Gaussians(
            self.weights_,
            scaling.transform(self.means_),
            self._to_component_shape(self.covariances_ * scale * scale, *shape),
            self._to_component_shape(self.precisions_cholesky_ / scale, *shape),
        )

    def _validate_rows(self, X: ArrayLike | DataMatrix) -> NDArray[Any]:
        check_is_fitted(self, "means_")
        if hasattr(self, "n_features_in_"):
            return as_matrix(validate_new_input(self, get_rows(X)), min_rows=1)
        data = as_matrix(get_rows(X), min_rows=1)
        if data.shape[1] != self.means_.shape[1]:
            raise ValueError(
                f"X has {data.shape[1]} features, but means_ has {self.means_.shape[1]}"
            )
        return data.astype(np.float64, copy=False)  # there is no fitted origin to subtract

    def _compute_posterior(self, X: ArrayLike | DataMatrix) -> tuple[Float64Array, Float64Array]:
        scaling, data = self._scaling, self._validate_rows(X)
        if compute_max_magnitude(data) * scaling.scale > 1e10:
            data = data.astype(np.float64, copy=False)  # the squared values could overflow float32
        model = self._get_gaussians(scaling)
        with open_execution_context(self.n_jobs) as execution:
            log_densities, responsibilities = model.compute_posterior(
                execution, scaling.transform_dense(data)
            )
        return log_densities + data.shape[1] * np.log(scaling.scale), responsibilities.T

    @support_dask
    def score_samples(self, X: ArrayLike | DataMatrix) -> Float64Array:
        """Compute the log density of each row.

        Parameters
        ----------
        X : {array-like, Dask array} of shape (n_samples, n_features)
            The input rows.

        Returns
        -------
        log_densities : ndarray of shape (n_samples,)
            The log densities. A lazy Dask array if `X` is one.
        """
        return self._compute_posterior(X)[0]

    @support_dask
    def predict_proba(self, X: ArrayLike | DataMatrix) -> Float64Array:
        """Compute each component's responsibility for each row.

        Parameters
        ----------
        X : {array-like, Dask array} of shape (n_samples, n_features)
            The input rows.

        Returns
        -------
        responsibilities : ndarray of shape (n_samples, n_components)
            The posterior probabilities. A lazy Dask array if `X` is one.
        """
        return self._compute_posterior(X)[1]

    @support_dask
    def predict(self, X: ArrayLike | DataMatrix) -> IndexArray:
        """Return the most probable component of each row.

        Parameters
        ----------
        X : {array-like, Dask array} of shape (n_samples, n_features)
            The input rows.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The component indices. A lazy Dask array if `X` is one.
        """
        return np.asarray(self._compute_posterior(X)[1].argmax(axis=1))

    def fit_predict(
        self, X: ArrayLike | DataMatrix, y: None = None, sample_weight: ArrayLike | None = None
    ) -> IndexArray:
        """Fit the mixture, and return the most probable component of each row.

        Parameters
        ----------
        X : {array-like, Dask array} of shape (n_samples, n_features)
            The input rows.
        y : None, default=None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. None means equal weights.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The component indices. A lazy Dask array if `X` is one.
        """
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def score(self, X: ArrayLike | DataMatrix, y: None = None) -> float:
        """Compute the mean log density of the rows.

        Parameters
        ----------
        X : {array-like, Dask array} of shape (n_samples, n_features)
            The input rows.
        y : None, default=None
            Ignored.

        Returns
        -------
        log_likelihood : float
            The mean of `score_samples(X)`.
        """
        return float(self.score_samples(X).mean())

    def bic(self, X: ArrayLike | DataMatrix) -> float:
        """Compute the Bayesian information criterion on `X`.

        Parameters
        ----------
        X : {array-like, Dask array} of shape (n_samples, n_features)
            The input rows.

        Returns
        -------
        bic : float
            The criterion. Lower is better.
        """
        log_densities = self.score_samples(X)
        return float(
            self._count_parameters() * np.log(len(log_densities)) - 2 * log_densities.sum()
        )

    def aic(self, X: ArrayLike | DataMatrix) -> float:
        """Compute the Akaike information criterion on `X`.

        Parameters
        ----------
        X : {array-like, Dask array} of shape (n_samples, n_features)
            The input rows.

        Returns
        -------
        aic : float
            The criterion. Lower is better.
        """
        return float(-2 * self.score_samples(X).sum() + 2 * self._count_parameters())

    def _count_parameters(self) -> int:
        component_count, feature_count = self.means_.shape
        return (
            count_free_parameters(self._get_covariance_type(), component_count, feature_count)
            + len(self.weights_)
            - 1
        )

    def sample(
        self, n_samples: int = 1, random_state: RandomState = None
    ) -> tuple[Float64Array, IndexArray]:
        """Generate random rows from the fitted mixture.

        Parameters
        ----------
        n_samples : int, default=1
            The number of rows.
        random_state : int, RandomState, Generator or None, default=None
            The random seed. None uses the estimator's `random_state`.

        Returns
        -------
        X : ndarray of shape (n_samples, n_features)
            The generated rows.
        labels : ndarray of shape (n_samples,)
            The component that generated each row.
        """
        check_is_fitted(self)
        rng = np.random.default_rng(
            draw_seed(self.random_state if random_state is None else random_state)
        )
        component_count, feature_count = self.means_.shape
        labels = rng.choice(
            component_count, check_integer("n_samples", n_samples, 1), p=self.weights_
        )
        rows = rng.standard_normal((n_samples, feature_count))
        for label, covariance in enumerate(
            self._to_component_shape(self.covariances_, component_count, feature_count)
        ):
            noise = rows[labels == label]
            rows[labels == label] = (
                noise @ np.linalg.cholesky(covariance).T
                if covariance.ndim == 2
                else noise * np.sqrt(covariance)
            )
        return rows + self.means_[labels], labels


def _validate_array(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Float64Array:
    array = np.asarray(values, np.float64)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, with shape {shape}; got shape {array.shape}")
    return array
