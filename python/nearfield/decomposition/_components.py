"""PCA and latent semantic analysis: a truncated SVD with and without centering."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._dask import support_dask
from .._estimators import check_finite_scores, record_input_features, validate_predict_input
from .._migration import MigratedState
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import DataMatrix, Float64Array
from .._validation import (
    as_data,
    as_matrix,
    check_choice,
    check_finite,
    check_integer,
    check_number,
    get_compute_dtype,
    is_sparse,
)
from . import _svd
from ._moments import WeightedRows

SVD_SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")
MAX_EXACT_SIZE = 1000  # up to this min(n_samples, n_features), the exact solver is also fast
VARIANCE_RESOLUTION = 1e-14  # relative to the largest variance; smaller ones are rounding error


class Projection(MigratedState, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The base class of linear projections onto right singular vectors."""

    n_oversamples: int
    random_state: RandomState
    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _fit_components(
        self, data: DataMatrix, n_components: int, solver: str, n_iterations: int, is_centered: bool
    ) -> tuple[Float64Array, Float64Array, Float64Array]:
        """Set `components_` and `singular_values_`.

        Return the column means, the mean squared score of each component, and the column variances.
        """
        max_rank = min(data.shape)
        if n_components > max_rank:
            raise ValueError(
                f"n_components={n_components} must be at most the minimum of "
                f"n_samples={data.shape[0]} and n_features={data.shape[1]}"
            )
        n_oversamples = check_integer("n_oversamples", self.n_oversamples, 0, 10_000)
        with open_execution_context(self.n_jobs) as execution:
            weighted_rows = WeightedRows(execution, data)
            mean, variances = weighted_rows.compute_moments().pool()
            center = mean * is_centered
            if solver == "full":
                squares, axes = _svd.solve_full(weighted_rows, center, n_components)
            elif solver == "covariance_eigh" or max_rank <= max(MAX_EXACT_SIZE, 4 * n_components):
                mean_squares = variances + (mean - center) ** 2
                squares, axes = _svd.solve_gram(weighted_rows, center, n_components, mean_squares)
            elif solver == "arpack":
                seed = draw_seed(self.random_state)
                squares, axes = _svd.solve_lanczos(
                    weighted_rows, center, n_components, seed, get_compute_dtype(data)
                )
            else:
                seed = draw_seed(self.random_state)
                squares, axes = _svd.solve_randomized(
                    weighted_rows, center, n_components, n_oversamples, n_iterations + 1, seed
                )
        axes = _svd.normalize_signs(axes)
        self.components_: NDArray[Any] = np.asfortranarray(axes, get_compute_dtype(data))
        self.singular_values_ = np.sqrt(squares)
        return mean, squares / data.shape[0], variances

    def _project(self, data: DataMatrix, shift: Float64Array | None = None) -> NDArray[Any]:
        """Return data @ components_.T - shift."""
        dtype = get_compute_dtype(data)
        if is_sparse(data):
            data = csr_array(data)
            data.check_format()  # SciPy's product does not check the indices
        with np.errstate(invalid="ignore", over="ignore"):
            scores = data.astype(dtype, copy=False) @ self.components_.T.astype(dtype, copy=False)
            if shift is not None:
                scores -= shift.astype(dtype)
        return check_finite_scores(scores, data)

    def _validate_scores(self, X: ArrayLike) -> NDArray[Any]:
        scores = as_matrix(X, min_rows=1)
        check_finite("X", scores)
        if scores.shape[1] != self._n_features_out:
            raise ValueError(
                f"X must have n_components={self._n_features_out} columns; got {scores.shape[1]}"
            )
        return scores


class PCA(Projection):
    """Principal component analysis of dense or sparse rows. Sparse rows are not densified.

    Parameters
    ----------
    n_components : int, float or None, default=None
        The number of components, or the fraction of the variance to explain. None keeps all.
    whiten : bool, default=False
        Whether to scale each component to unit variance.
    svd_solver : {"auto", "full", "covariance_eigh", "arpack", "randomized"}, default="auto"
        With at most 1,000 rows or columns, the components are always exact. Otherwise "auto" is
        "arpack" for sparse rows and "randomized" for dense rows. "full" is LAPACK's SVD, which also
        resolves variances below 1e-14 times the largest.
    iterated_power : int or "auto", default="auto"
        The number of power iterations of "randomized"; "auto" is 6. More increase accuracy.
    n_oversamples : int, default=10
        The number of extra vectors of "randomized". More increase accuracy and time.
    random_state : int, RandomState, Generator or None, default=0
        The seed of "arpack" and "randomized".
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all CPUs, and None uses one.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The axes, by descending singular value. The largest entry of each is positive.
    explained_variance_ : ndarray of shape (n_components_,)
        The variance of the training rows along each component.
    explained_variance_ratio_ : ndarray of shape (n_components_,)
        The fraction of the total variance along each component.
    singular_values_ : ndarray of shape (n_components_,)
        The singular value of each component.
    mean_ : ndarray of shape (n_features,)
        The column means of the training rows.
    n_components_ : int
        The number of components.
    n_samples_ : int
        The number of training rows.
    noise_variance_ : float
        The mean variance of the discarded components.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if `X` was a DataFrame with string column names.

    Examples
    --------
    >>> PCA(1).fit_transform([[0, 0], [3, 4], [6, 8]]).round(6).ravel() + 0
    array([-5.,  0.,  5.])
    """

    def __init__(
        self,
        n_components: float | None = None,
        *,
        whiten: bool = False,
        svd_solver: str = "auto",
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Compute the components of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : PCA
            The fitted estimator.
        """
        data, requested = as_data(X), self.n_components
        n_rows, n_components, variance_fraction = data.shape[0], min(data.shape), None
        if isinstance(requested, Integral):
            n_components = check_integer("n_components", requested, 1)
        elif requested is not None:
            variance_fraction = check_number("n_components", requested, 0, 1)
        solver = check_choice("svd_solver", self.svd_solver, SVD_SOLVERS)
        if solver == "auto" and is_sparse(data):
            solver = "arpack"
        n_iterations = 6 if self.iterated_power == "auto" else self.iterated_power
        self.mean_, axis_variances, variances = self._fit_components(
            data,
            n_components,
            solver,
            check_integer("iterated_power", n_iterations, 0),
            is_centered=True,
        )
        total_variance, bessel_correction = variances.sum(), n_rows / (n_rows - 1)
        ratios = axis_variances / (total_variance or 1)
        if variance_fraction is not None:
            n_components = min(
                n_components, int(np.searchsorted(ratios.cumsum(), variance_fraction, "right")) + 1
            )
            self.components_ = self.components_[:n_components].copy("F")
        record_input_features(self, X, data)
        self.n_components_, self.n_samples_ = n_components, n_rows
        self.singular_values_ = self.singular_values_[:n_components]
        self.explained_variance_ = axis_variances[:n_components] * bessel_correction
        self.explained_variance_ratio_ = ratios[:n_components]
        residual_variance, n_discarded = (
            max(0.0, total_variance - axis_variances[:n_components].sum()),
            min(data.shape) - n_components,
        )
        self.noise_variance_ = (
            residual_variance * bessel_correction / n_discarded if n_discarded else 0.0
        )
        # Subtracting the mean after the product is faster, but a large mean causes cancellation.
        self._projected_mean = np.einsum("ij,j", self.components_, self.mean_)
        self._has_large_mean = bool(np.sum(self.mean_**2) > 1000 * axis_variances[n_components - 1])
        return self

    def _compute_whitening_std(self) -> Float64Array:
        """Return each component's standard deviation, or the largest if it is rounding error."""
        variances = self.explained_variance_
        min_variance = np.finfo(self.components_.dtype).eps ** 2 * variances[0]
        return np.sqrt(np.where(variances > min_variance, variances, variances[0] or 1))

    @support_dask
    def transform(self, X: ArrayLike) -> NDArray[Any]:
        """Project `X` onto the components.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to project. A Dask collection returns a lazy Dask array.

        Returns
        -------
        scores : ndarray of shape (n_samples, n_components)
            The coordinates of each row.
        """
        data = validate_predict_input(self, X)
        if self._has_large_mean and not is_sparse(data):
            scores = self._project((data - self.mean_).astype(get_compute_dtype(data), copy=False))
        else:
            scores = self._project(data, self._projected_mean)
        if self.whiten:
            scores /= self._compute_whitening_std()
        return scores

    def inverse_transform(self, X: ArrayLike) -> NDArray[Any]:
        """Map component coordinates back to the feature space.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)
            Coordinates, as returned by `transform`.

        Returns
        -------
        rows : ndarray of shape (n_samples, n_features)
            The reconstructed rows.
        """
        scores = self._validate_scores(X) * (self._compute_whitening_std() if self.whiten else 1)
        return np.asarray(scores @ self.components_ + self.mean_)

    def get_covariance(self) -> Float64Array:
        """Return the covariance of the probabilistic PCA model (Tipping and Bishop 1999).

        Returns
        -------
        covariance : ndarray of shape (n_features, n_features)
            The estimated covariance of the features.
        """
        excess = np.maximum(self.explained_variance_ - self.noise_variance_, 0)
        noise = self.noise_variance_ * np.eye(self.n_features_in_)
        return np.asarray((self.components_.T * excess) @ self.components_ + noise)

    def _get_nonzero_axes(self) -> tuple[Float64Array, Float64Array, float]:
        """Return the axes of nonzero variance, their variances, and the threshold for nonzero.

        The axes diagonalize the covariance, whereas forming it would round small variances away.
        """
        variances = np.maximum(self.explained_variance_, self.noise_variance_)
        min_variance = VARIANCE_RESOLUTION * variances[0]
        is_nonzero = variances > min_variance
        return self.components_[is_nonzero].astype(np.float64), variances[is_nonzero], min_variance

    def get_precision(self) -> Float64Array:
        """Return the inverse of `get_covariance`, or its pseudo-inverse if it is singular.

        Returns
        -------
        precision : ndarray of shape (n_features, n_features)
            The estimated precision of the features.
        """
        check_is_fitted(self)
        axes, variances, min_variance = self._get_nonzero_axes()
        noise_precision = 1 / self.noise_variance_ if self.noise_variance_ > min_variance else 0
        correction = (axes.T * (1 / variances - noise_precision)) @ axes
        return np.asarray(noise_precision * np.eye(self.n_features_in_) + correction)

    def score_samples(self, X: ArrayLike) -> Float64Array:
        """Return the log-likelihood of each row under the probabilistic PCA model.

        For a singular covariance, this is the density on its support, and -inf outside it.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to score.

        Returns
        -------
        log_likelihoods : ndarray of shape (n_samples,)
            The log-likelihood of each row.
        """
        data = validate_predict_input(self, X)
        rows = data.toarray() if is_sparse(data) else data
        check_finite("X", rows)
        axes, variances, min_variance = self._get_nonzero_axes()
        centered = np.asarray(rows - self.mean_, np.float64)
        scores = centered @ axes.T
        deviances = np.square(scores) @ (1 / variances) + np.log(2 * np.pi * variances).sum()
        if residual_rank := self.n_features_in_ - len(axes):
            residuals = np.square(centered - scores @ axes).sum(axis=1)
            if self.noise_variance_ > min_variance:
                deviances += residuals / self.noise_variance_
                deviances += residual_rank * np.log(2 * np.pi * self.noise_variance_)
            else:
                epsilon = max(
                    np.finfo(get_compute_dtype(array)).eps for array in (rows, self.components_)
                )
                tolerances = (100.0 * epsilon) ** 2 * np.square(rows, dtype=np.float64).sum(axis=1)
                tolerances += self.n_samples_ * residual_rank * min_variance
                deviances[residuals > tolerances] = np.inf
        return np.asarray(-deviances / 2)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """Return the mean log-likelihood of the rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to score.
        y : None, default=None
            Ignored.

        Returns
        -------
        log_likelihood : float
            The mean of `score_samples`.
        """
        return float(self.score_samples(X).mean())


class LSA(Projection):
    """Latent semantic analysis: a truncated SVD without centering, for counts or TF-IDF.

    It replaces scikit-learn's `TruncatedSVD`.

    Parameters
    ----------
    n_components : int, default=2
        The number of components.
    algorithm : {"randomized", "arpack"}, default="randomized"
        The SVD solver. With at most 1,000 rows or columns, the components are always exact.
    n_iter : int, default=5
        The number of power iterations of "randomized". More increase accuracy.
    n_oversamples : int, default=10
        The number of extra vectors of "randomized". More increase accuracy and time.
    random_state : int, RandomState, Generator or None, default=0
        The seed of "arpack" and "randomized".
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all CPUs, and None uses one.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The axes, by descending singular value. The largest entry of each is positive.
    explained_variance_ : ndarray of shape (n_components,)
        The variance of the training rows along each component.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        The fraction of the total variance along each component.
    singular_values_ : ndarray of shape (n_components,)
        The singular value of each component.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if `X` was a DataFrame with string column names.

    Examples
    --------
    >>> LSA(1).fit([[3, 4], [6, 8]]).components_.round(6)
    array([[0.6, 0.8]])
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        algorithm: str = "randomized",
        n_iter: int = 5,
        n_oversamples: int = 10,
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.n_oversamples = n_oversamples
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Compute the components of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : LSA
            The fitted estimator.
        """
        data = as_data(X, min_rows=1)
        mean, squares, variances = self._fit_components(
            data,
            check_integer("n_components", self.n_components, 1),
            check_choice("algorithm", self.algorithm, ("randomized", "arpack")),
            check_integer("n_iter", self.n_iter, 0),
            is_centered=False,
        )
        record_input_features(self, X, data)
        self.explained_variance_ = np.maximum(
            squares - np.einsum("ij,j", self.components_, mean) ** 2, 0
        )
        self.explained_variance_ratio_ = self.explained_variance_ / (variances.sum() or 1)
        return self

    @support_dask
    def transform(self, X: ArrayLike) -> NDArray[Any]:
        """Project `X` onto the components.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to project. A Dask collection returns a lazy Dask array.

        Returns
        -------
        scores : ndarray of shape (n_samples, n_components)
            The coordinates of each row.
        """
        return self._project(validate_predict_input(self, X))

    def inverse_transform(self, X: ArrayLike) -> NDArray[Any]:
        """Map component coordinates back to the feature space.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)
            Coordinates, as returned by `transform`.

        Returns
        -------
        rows : ndarray of shape (n_samples, n_features)
            The reconstructed rows.
        """
        return np.asarray(self._validate_scores(X) @ self.components_)
