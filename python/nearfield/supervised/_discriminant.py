"""Linear discriminant analysis."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .._dask import support_dask
from .._estimators import record_input_features, validate_predict_input
from .._runtime import open_execution_context
from .._types import Float64Array
from .._validation import as_matrix, as_weights, check_choice, check_integer, check_number
from ..decomposition._moments import Moments, WeightedRows, compute_inverse_std
from ..decomposition._svd import normalize_signs
from ._base import LinearClassifier, SoftmaxProbabilityMixin, TrainingSet, compute_linear_scores


def _estimate_ledoit_wolf_covariance(rows: Float64Array, weights: Float64Array) -> Float64Array:
    """Return the covariance of centered `rows`, with Ledoit-Wolf (2004) shrinkage.

    The shrinkage is applied to the standardized columns.
    """
    fractions = weights / weights.sum()
    column_scales = compute_inverse_std(fractions @ rows**2)
    rows = rows * column_scales
    covariance = (rows.T * fractions) @ rows
    target = np.trace(covariance) / len(column_scales) * np.eye(len(column_scales))
    distance = np.sum((covariance - target) ** 2)
    noise = (fractions @ np.sum(rows**2, axis=1) ** 2 - np.sum(covariance**2)) / weights.sum()
    shrinkage = np.clip(noise / distance, 0, 1) if distance > 0 else 0
    return np.asarray(
        (covariance + shrinkage * (target - covariance)) / column_scales / column_scales[:, None]
    )


class LinearDiscriminantAnalysis(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, LinearClassifier, SoftmaxProbabilityMixin
):
    """A classifier with Gaussian classes of equal covariance, and Fisher's linear projection.

    Parameters
    ----------
    solver : {"svd", "lsqr", "eigen"}, default="svd"
        All names use the same algorithm. As in scikit-learn, "lsqr" and "eigen" weight the class
        covariances by the priors, and "svd" pools the rows.
    shrinkage : float, "auto" or None, default=None
        The weight, from 0 to 1, of a scaled identity matrix in the covariance estimate. "auto" uses
        the Ledoit-Wolf estimate. Shrinkage improves accuracy when there are few rows.
    priors : array-like of shape (n_classes,), default=None
        The prior probability of each class. None uses the class frequencies.
    n_components : int or None, default=None
        The number of columns that `transform` returns. The maximum, and the default, is
        min(n_classes - 1, n_features).
    tol : float, default=1e-4
        Standardized directions whose within-class standard deviation is below `tol` are ignored.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all CPUs.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    priors_ : ndarray of shape (n_classes,)
        The prior probability of each class.
    means_ : ndarray of shape (n_classes, n_features)
        The mean of each class.
    xbar_ : ndarray of shape (n_features,)
        The mean of `means_`, weighted by `priors_`.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The coefficients, with a single row if there are two classes.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The intercepts.
    scalings_ : ndarray of shape (n_features, rank)
        The discriminant axes.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        The fraction of the between-class variance along each axis.
    n_features_in_ : int
        The number of features passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names passed to `fit`. Defined only if they are all strings.

    Examples
    --------
    >>> model = LinearDiscriminantAnalysis().fit([[0], [2], [6], [8]], [0, 0, 1, 1])
    >>> model.predict_proba([[4]]).round(6)
    array([[0.5, 0.5]])
    """

    # The coefficients and intercepts relative to xbar_, if coef_ and intercept_ are not.
    _centered_model: tuple[Float64Array, Float64Array] | None = None

    def __init__(
        self,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: ArrayLike | None = None,
        n_components: int | None = None,
        *,
        tol: float = 1e-4,
        n_jobs: int | None = -1,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.tol = tol
        self.n_jobs = n_jobs

    def _compute_whitening(
        self, sample: WeightedRows, moments: Moments, priors: Float64Array
    ) -> Float64Array:
        """Return a matrix whose columns are directions of unit within-class variance."""
        totals, means, variances = moments
        fractions = totals / totals.sum() if self.solver == "svd" else priors * (totals > 0)
        weights = sample.weights * (fractions / np.where(totals > 0, totals, 1))[sample.groups]
        data, groups = sample.data, sample.groups
        column_scales = compute_inverse_std(fractions @ variances)
        if self.shrinkage is None and len(data) < data.shape[1]:
            rows = np.asarray(
                (data - means[groups]) * column_scales * np.sqrt(weights)[:, None], np.float64
            )
            eigenvalues, eigenvectors = np.linalg.eigh(rows @ rows.T)
            is_significant = eigenvalues > max(self.tol**2, 1e-13 * eigenvalues[-1])
            return np.asarray(
                column_scales[:, None]
                * (rows.T @ (eigenvectors[:, is_significant] / eigenvalues[is_significant]))
            )
        if self.shrinkage == "auto":
            covariance = sum(
                fractions[label]
                * _estimate_ledoit_wolf_covariance(
                    data[groups == label] - means[label], sample.weights[groups == label]
                )
                for label in np.flatnonzero(fractions)
            )
        else:
            weighted = WeightedRows(sample.execution, data, weights, groups)
            covariance = weighted.compute_scatter(means, np.ones(len(column_scales)))
            if self.shrinkage is not None:
                target = np.trace(covariance) / len(column_scales) * np.eye(len(column_scales))
                covariance += check_number("shrinkage", self.shrinkage, 0, 1) * (
                    target - covariance
                )
        column_scales = compute_inverse_std(np.diagonal(covariance))
        eigenvalues, axes = np.linalg.eigh(covariance * column_scales * column_scales[:, None])
        is_significant = eigenvalues > max(self.tol**2, 1e-13 * eigenvalues[-1])
        return np.asarray(
            column_scales[:, None] * axes[:, is_significant] / np.sqrt(eigenvalues[is_significant])
        )

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the classifier to the rows `X` and the labels `y`.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The class label of each row.
        sample_weight : array-like of shape (n_samples,), default=None
            The non-negative weight of each row. None gives every row a weight of 1.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_choice("solver", self.solver, ("svd", "lsqr", "eigen"))
        check_number("tol", self.tol, 0, 1)
        training = TrainingSet(as_matrix(X), y, sample_weight)
        class_count = len(training.classes)
        component_count = min(class_count - 1, training.data.shape[1])
        if self.n_components is not None:
            component_count = check_integer("n_components", self.n_components, 1, component_count)
        with open_execution_context(self.n_jobs) as execution:
            sample = WeightedRows(
                execution, training.data, training.weights, training.class_indices, class_count
            )
            moments = sample.compute_moments()
            priors = (
                moments.totals
                if self.priors is None
                else as_weights(self.priors, "priors", class_count)
            )
            priors = priors / priors.sum()
            whitening = self._compute_whitening(sample, moments, priors)
        if not whitening.size:
            raise ValueError(
                f"X has no within-class variance above tol={self.tol}, so the covariance is zero"
            )
        self.xbar_ = priors @ moments.means
        centers = (moments.means - self.xbar_) @ whitening
        _, singular_values, axes = np.linalg.svd(
            np.sqrt(priors)[:, None] * centers, full_matrices=False
        )
        scalings = whitening @ axes[: class_count - 1].T
        self.scalings_ = normalize_signs(scalings.T).T
        variance_ratios = singular_values**2 / (np.sum(singular_values**2) or 1)
        self.explained_variance_ratio_ = variance_ratios[:component_count]
        self._n_features_out = min(component_count, scalings.shape[1])

        coefficients = centers @ whitening.T
        intercepts = np.log(np.maximum(priors, 1e-300)) - np.sum(centers**2, axis=1) / 2
        intercepts -= coefficients @ self.xbar_
        self._centered_model = None
        if class_count == 2:
            coefficients, intercepts = np.diff(coefficients, axis=0), np.diff(intercepts)
        elif self.solver != "svd":
            # These solvers do not center in scikit-learn, which adds one term to every class.
            self._centered_model = coefficients, intercepts
            offset = self.xbar_ @ whitening
            coefficients = coefficients + whitening @ offset
            intercepts = intercepts - offset @ offset / 2
        record_input_features(self, X, training.data)
        self.classes_, self.priors_, self.means_ = training.classes, priors, moments.means
        self.coef_, self.intercept_ = coefficients, intercepts
        return self

    def _compute_relative_scores(self, X: ArrayLike) -> Float64Array:
        """Omit the term that all classes share, which cancels digits if X is far from 0."""
        if self._centered_model is None:
            return self.decision_function(X)
        return compute_linear_scores(
            validate_predict_input(self, X), *self._centered_model, self.n_jobs
        )

    @support_dask
    def transform(self, X: ArrayLike) -> Float64Array:
        """Project the rows onto the axes that maximize class separation.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows to transform.

        Returns
        -------
        projection : ndarray of shape (n_samples, n_components)
            The coordinates of each row.
        """
        data, axes = validate_predict_input(self, X), self.scalings_.T[: self._n_features_out]
        return compute_linear_scores(data, axes, -axes @ self.xbar_, self.n_jobs)
